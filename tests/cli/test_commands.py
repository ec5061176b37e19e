"""What is true of every command, and `show`."""

import json
import os
import re
import subprocess
import sys

import pytest

import rulegen
from tests.helpers import DATA, RULES

COMMANDS = [
    "build",
    "check",
    "classify",
    "consult",
    "diff",
    "evaluate",
    "explain",
    "init",
    "plot",
    "show",
    "test",
]
RULEGEN = [sys.executable, "-m", "rulegen"]
MISSING = {
    "plot": ["absent.yaml", "-o", "tree.png"],
    "classify": ["absent.yaml", "data.tsv"],
    "evaluate": ["absent.yaml", "data.tsv"],
    "explain": ["absent.yaml", "case.json"],
    "diff": ["absent.yaml", "absent.yaml"],
    "init": ["absent.tsv"],
}


def test_version(cli):
    assert cli("--version") == (0, f"rulegen {rulegen.__version__}\n", "")


def test_help_lists_every_command(cli):
    section = cli("--help").out.split("Commands:\n")[1].split("\n\n")[0]
    assert sorted(re.findall(r"(?m)^  (\w+)", section)) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(cli, command):
    result = cli(command, "--help")
    assert result.status == 0 and f"  rulegen {command} " in result.out and "--json" in result.out


@pytest.mark.parametrize("command", COMMANDS)
def test_unusable_input_and_usage_exit_2(cli, command):
    arguments = MISSING.get(command, ["absent.yaml"])
    result = cli(command, *arguments)
    assert result.status == 2 and result.err.startswith("error: ")
    assert arguments[0] in str(json.loads(cli(command, *arguments, "--json").out)["error"])
    assert cli(command, "--no-such-flag").status == 2
    assert json.loads(cli(command, "--no-such-flag", "--json").out)["ok"] is False


@pytest.mark.slow
def test_several_specs_are_all_built_and_the_worst_status_wins(cli):
    specs = [DATA / "tennis.tsv", "absent.tsv", DATA / "lenses.tsv"]
    result = cli("build", *specs, "-o", "out", "--json")
    assert result.status == 2
    assert [len(entry.get("rules", ())) for entry in json.loads(result.out)] == [5, 0, 7]


def test_a_misspelled_target(cli):
    assert "Did you mean `python`?" in cli("build", DATA / "tennis.tsv", "--target", "pyton").err


def test_show_gains_from_a_model_file(cli):
    model = RULES / "generated" / "tennis.model.json"
    assert cli("show", model, "--gains").out.splitlines()[1:3] == [
        "│  14 examples, entropy 0.9403",
        "│    gain 0.2467  outlook",
    ]
    root = json.loads(cli("show", model, "--gains", "--json").out)["tree"][0]
    assert root["split"] == "outlook"
    assert root["gains"]["humidity"] == pytest.approx(0.1518, abs=1e-4)
    assert cli("show", model).out == (RULES / "generated" / "tennis.rules.txt").read_text("utf-8")


@pytest.mark.slow
def test_the_checked_in_files_are_current(cli):
    specs = [*RULES.glob("*.yaml"), RULES / "tennis.tsv"]
    result = cli("check", *specs, "-o", RULES / "generated")
    assert result.status == 0, result.out + result.err


@pytest.mark.slow
def test_a_small_build_imports_nothing_heavy(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "rulegen", "build", RULES / "lenses.yaml"]
    process = subprocess.run([*command, "-o", tmp_path], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "jinja2" in imported and not imported & {"pandas", "matplotlib", "rich"}


@pytest.mark.slow
def test_a_closed_pipe_is_no_error_message():
    read, write = os.pipe()
    os.close(read)
    command = [*RULEGEN, "show", RULES / "generated" / "tennis.model.json"]
    process = subprocess.run(command, stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (process.returncode, process.stderr) == (141, b"")


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_one_line():
    with open("/dev/full", "w") as full:
        command = [*RULEGEN, "show", RULES / "generated" / "tennis.model.json"]
        process = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert (process.returncode, process.stderr) == (2, b"error: No space left on device\n")


@pytest.mark.slow
def test_piped_output_is_whole_under_any_code_page():
    command = [*RULEGEN, "show", RULES / "generated" / "heatstroke.model.json"]
    process = subprocess.run(
        command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"}
    )
    assert process.returncode == 0 and "気" in process.stdout.decode()
