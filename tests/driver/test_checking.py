"""What `check` and `load` verify, and the files that an interrupted build leaves."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import rulegen
from rulegen.files import make_relative
from rulegen.text import escape_controls, is_printable, measure_width
from tests.driver.test_writing import OUT, edit_file, read_files
from tests.helpers import DATA, RULES

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.fixture
def loan(cli):
    for name in ("loan.yaml", "loan.tsv"):
        shutil.copy(RULES / name, name)
    assert cli("build", "loan.yaml").status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        (OUT / "loan.py", "age < 18", "age < 16", "loan.py is not as rulegen wrote it"),
        ("loan.yaml", "title: ", "title: New ", "loan.rules.txt is left from an earlier build"),
    ],
)
def test_check_covers_the_files_of_targets_that_were_built_before(
    loan, cli, file, old, new, problem
):
    edit_file(file, old, new)
    assert cli("build", "loan.yaml", "--target", "sql:postgres").status == 0
    result = cli("check", "loan.yaml")
    assert result.status == 1 and problem in result.out


@pytest.mark.slow
def test_check_covers_the_files_of_an_earlier_name(loan, cli):
    edit_file("loan.yaml", "name: loan", "name: credit")
    assert "credit.py is missing" in cli("check", "loan.yaml").out
    assert cli("build", "loan.yaml").status == cli("check", "loan.yaml").status == 0
    edit_file("loan.yaml", "max: 120", "max: 110")
    assert cli("build", "loan.yaml").status == 0
    result = cli("check", "loan.yaml")
    assert result.status == 1 and "loan.py no longer matches" in result.out
    for path in [*OUT.glob("loan.*"), OUT / "test_loan.py"]:
        path.unlink()
    assert cli("check", "loan.yaml").status == 0


@pytest.mark.slow
def test_each_build_of_one_spec_is_checked_with_its_own_flags(cli):
    for flags in (["--name", "short", "--max-depth", "1"], ["--name", "full"]):
        assert cli("build", DATA / "tennis.tsv", "-o", "out", *flags).status == 0
    assert "10 files" in cli("check", DATA / "tennis.tsv", "-o", "out").out
    edit_file("out/short.rules.txt", "sunny", "sunlit")
    assert cli("check", DATA / "tennis.tsv", "-o", "out").status == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("What one decision gave.", "Our own words.", True),
        ("age > 120", "age > 130", False),
        ("    if _unwrap(given) is None:", "    if not given:", False),
        ("<= value <= 120", "<= value <= 99", False),
    ],
)
def test_an_edited_module_is_said_to_decide_alike_only_if_it_does(loan, cli, old, new, same):
    edit_file(OUT / "loan.py", old, new)
    result = cli("check", "loan.yaml")
    assert result.status == 1 and ("still decide" in result.out) == same


def test_a_model_file_may_be_laid_out_anew_but_not_edited(cli):
    cli("build", DATA / "tennis.tsv", "-o", ".")
    text = Path("tennis.model.json").read_text()
    Path("x.json").write_text(json.dumps(json.loads(text), indent=4))
    assert rulegen.load("x.json") == rulegen.load("tennis.model.json")
    inflated, unsealed = json.loads(text), json.loads(text)
    inflated["decisions"][0]["origin"]["evaluation"]["confusion"] = [[50, 0], [0, 90]]
    del unsealed["seal"]
    swapped = text.replace('"R1"', '"R0"').replace('"R2"', '"R1"').replace('"R0"', '"R2"')
    for edited in (json.dumps(inflated), json.dumps(unsealed), swapped):
        Path("x.json").write_text(edited)
        assert "it was edited" in cli("show", "x.json").err


def run_until_signal(signal_number, rename_count, *arguments):
    """Run a command that gets a signal just before one of its renames."""
    script = f"""
import os, pathlib
from rulegen.cli import main
real, calls = pathlib.Path.replace, iter(range(99))
def replace(*paths):
    if next(calls) == {rename_count}:
        os.kill(os.getpid(), {int(signal_number)})
    return real(*paths)
pathlib.Path.replace = replace
main()
"""
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)


@pytest.mark.slow
@posix
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("statement", ["Wrapper()", "function(0)"])
def test_signal_in_a_finalizer_or_in_ctypes_exits_without_traceback(signal_number, statement):
    script = f"""
import ctypes, signal, time
from rulegen import cli
class Wrapper:
    def from_param(_):
        signal.raise_signal({int(signal_number)})
    __del__ = from_param
function = ctypes.pythonapi.PyLong_FromLong
function.argtypes = [Wrapper]
def wait_for_signal(context):
    {statement}
    for _ in range(1000):
        time.sleep(0.01)
cli.rulegen.invoke = wait_for_signal
cli.main()
"""
    command = [sys.executable, "-c", script, "check"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 128 + signal_number
    assert "Traceback" not in process.stderr


@pytest.mark.slow
@posix
def test_sigterm_rolls_a_build_back(loan):
    before = read_files()
    edit_file("loan.yaml", "max: 120", "max: 110")
    assert run_until_signal(signal.SIGTERM, 2, "build", "loan.yaml").returncode == 143
    assert read_files() == before


@pytest.mark.slow
@posix
@pytest.mark.parametrize("first", [False, True])
def test_after_sigkill_check_fails_and_the_next_build_recovers(loan, cli, first):
    names = read_files().keys()
    if first:
        shutil.rmtree(OUT)
    edit_file("loan.yaml", "max: 120", "max: 110")
    run_until_signal(signal.SIGKILL, 2, "build", "loan.yaml")
    assert cli("check", "loan.yaml").status == 1
    edit_file("loan.yaml", "max: 110", "max: 100")
    assert cli("build", "loan.yaml").status == cli("check", "loan.yaml").status == 0
    assert read_files().keys() == names


@pytest.mark.slow
@posix
def test_a_stopped_classify_leaves_no_rows_for_others_to_read(cli):
    command = ["classify", DATA / "tennis.tsv", DATA / "tennis.tsv", "-o", "out.tsv"]
    run_until_signal(signal.SIGTERM, 0, *command)
    assert os.listdir() == []
    run_until_signal(signal.SIGKILL, 0, *command)
    assert [path.stat().st_mode & 0o077 for path in Path().iterdir()] == [0]
    assert (cli(*command).status, os.listdir()) == (0, ["out.tsv"])
    Path("usual").touch()
    assert Path("out.tsv").stat().st_mode == Path("usual").stat().st_mode


@pytest.mark.slow
def test_a_locked_file_does_not_stop_the_rollback(loan, cli, monkeypatch):
    before, real = read_files(), Path.replace

    def replace(path, target):
        if target.name == "loan.rules.txt":
            raise PermissionError(13, "The file is in use")
        return real(path, target)

    monkeypatch.setattr(Path, "replace", replace)
    edit_file("loan.yaml", "max: 120", "max: 110")
    assert (cli("build", "loan.yaml").status, read_files()) == (2, before)


@pytest.mark.slow
def test_a_pattern_is_expanded_if_the_shell_did_not(loan, cli):
    assert "No faults" in cli("check", "*.yaml").out


def test_a_path_on_another_drive_is_given_in_full(monkeypatch, tmp_path):
    def relpath(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(os.path, "relpath", relpath)
    assert make_relative(tmp_path, ".") == tmp_path.as_posix()


def test_no_file_is_named_as_a_windows_device(cli):
    shutil.copy(DATA / "tennis.tsv", "aux.tsv")
    assert "aux_rules.py" in cli("build", "aux.tsv").out
    assert cli("build", "aux.tsv", "--name", "CON").status == 2


@pytest.mark.slow
def test_text_is_shown_alike_by_every_version_of_python():
    newer = "🩷\U00031350\U0001fae9"  # From Unicode 15 and 16.
    assert (escape_controls(newer), measure_width(newer)) == (newer, 6)
    hidden = (chr(code) for code in range(0x110000) if not is_printable(chr(code)))
    assert not any(character.isprintable() for character in hidden)
    assert escape_controls("a\x1b\u202e\u2028\xa0") == "a\\x1b\\u202e\\u2028\\xa0"


def test_check_fails_until_a_renamed_spec_is_built(cli):
    Path("fee.yaml").write_text("attributes: {x: integer}\ndecisions: {y: x + 1}\n")
    assert cli("build", "fee.yaml", "--target", "python").status == 0
    Path("charge.yaml").write_text("attributes: {x: integer}\ndecisions: {y: x + 2}\n")
    assert cli("check", "charge.yaml").status == 0
    Path("fee.yaml").unlink()
    result = cli("check", "charge.yaml")
    assert result.status == 1
    assert "fee.model.json was generated from fee.yaml, which is missing" in result.out + result.err

    for command, status in (("check", 1), ("build", 2)):
        result = cli(command, "charge.yaml", "--name", "fee", "--target", "python")
        assert result.status == status
        assert "was generated from fee.yaml" in result.out + result.err
        assert "another `name`" in result.out + result.err
    assert cli("build", "charge.yaml", "--name", "fee", "--force").status == 0
    assert cli("check", "charge.yaml").status == 0
