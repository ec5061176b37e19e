"""What a build may and may not do to the files on disk, and what `check` makes of them."""

import errno
import json
import shutil
from pathlib import Path

import pytest

import rulegen
from tests.helpers import DATA

OUT = Path("generated")


@pytest.fixture
def built(cli):
    shutil.copy(DATA / "tennis.tsv", "tennis.tsv")
    assert cli("build", "tennis.tsv").status == 0
    return read_files()


def read_files(directory=OUT):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def edit_file(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")


def edit_examples():
    edit_file("tennis.tsv", "sunny\tcool\tnormal\tfalse\tyes", "sunny\tcool\tnormal\tfalse\tno")


def test_the_default_files(built, cli):
    suffixes = [".model.json", ".py", ".rules.html", ".rules.txt"]
    assert sorted(built) == [*(f"tennis{suffix}" for suffix in suffixes), "test_tennis.py"]
    assert cli("check", "tennis.tsv").status == 0


@pytest.mark.slow
def test_the_bytes_do_not_depend_on_the_directory_or_the_row_order(built, tmp_path):
    header, *rows = Path("tennis.tsv").read_text().splitlines()
    (elsewhere := tmp_path / "a" / "b").mkdir(parents=True)
    (elsewhere / "tennis.tsv").write_text("\n".join([header, *reversed(rows)]))
    rulegen.build(elsewhere / "tennis.tsv", out=tmp_path / "other")
    assert read_files(tmp_path / "other") == built
    assert not any(str(tmp_path).encode() in content for content in built.values())


@pytest.mark.slow
def test_its_own_files_are_replaced_even_with_other_line_ends(built, cli):
    for name, content in built.items():
        (OUT / name).write_bytes(content.replace(b"\n", b"\r\n"))
    assert cli("check", "tennis.tsv").status == 0
    edit_examples()
    assert cli("build", "tennis.tsv").status == 0
    assert read_files()["tennis.py"] != built["tennis.py"]
    assert cli("check", "tennis.tsv").status == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tennis.py", "tennis.rules.txt", "tennis.model.json"])
def test_an_edited_file_is_kept_unless_forced(built, cli, name):
    edit_file(OUT / name, "sunny", "sunlit")
    edited = read_files()
    refused = cli("build", "tennis.tsv")
    assert refused.status == 2
    assert f"{name}: this file was edited" in refused.err and "--force" in refused.err
    assert cli("check", "tennis.tsv").status == 1
    assert read_files() == edited
    assert cli("build", "tennis.tsv", "--force").status == 0
    assert read_files() == built


@pytest.mark.slow
def test_another_specs_files_are_kept(built, cli):
    shutil.copy(DATA / "lenses.tsv", "lenses.tsv")
    Path("other").mkdir()
    shutil.copy(DATA / "lenses.tsv", "other/tennis.tsv")
    for arguments, problem in (
        (["lenses.tsv", "--name", "tennis"], "was generated from tennis.tsv"),
        (["other/tennis.tsv", "-o", OUT], "was generated from tennis.tsv"),
    ):
        refused = cli("build", *arguments)
        assert (refused.status, read_files()) == (2, built)
        assert problem in refused.err


def test_a_spec_with_the_same_name_and_columns_is_another_unless_it_has_moved(cli):
    for directory in ("east", "west"):
        Path(directory).mkdir()
        shutil.copy(DATA / "tennis.tsv", f"{directory}/tennis.tsv")
    edit_file(
        "west/tennis.tsv", "sunny\tcool\tnormal\tfalse\tyes", "sunny\tcool\tnormal\tfalse\tno"
    )
    assert cli("build", "east/tennis.tsv", "-o", OUT).status == 0
    built, refused = read_files(), cli("build", "west/tennis.tsv", "-o", OUT)
    assert (refused.status, read_files()) == (2, built)
    assert "was generated from east/tennis.tsv" in refused.err
    shutil.rmtree("east")
    assert cli("build", "west/tennis.tsv", "-o", OUT).status == 0
    assert cli("check", "west/tennis.tsv", "-o", OUT).status == 0


def test_not_even_force_writes_over_the_input(cli):
    shutil.copy(DATA / "tennis.tsv", "x.rules.txt")
    refused = cli("build", "x.rules.txt", "--name", "x", "-o", ".", "--force")
    assert refused.status == 2 and "its own input" in refused.err
    assert Path("x.rules.txt").read_bytes() == (DATA / "tennis.tsv").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("step", ["write_bytes", "replace"])
@pytest.mark.parametrize(
    ("accident", "status"),
    [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)],
)
def test_an_exception_halfway_changes_nothing(built, cli, monkeypatch, step, accident, status):
    edit_examples()
    real, calls = getattr(Path, step), iter(range(100))

    def fail_third_call(*arguments):
        if next(calls) == 2:
            raise accident
        return real(*arguments)

    monkeypatch.setattr(Path, step, fail_third_call)
    assert cli("build", "tennis.tsv").status == status
    assert read_files() == built


@pytest.mark.slow
def test_a_failed_expectation_changes_nothing(built, cli):
    Path("tennis.yaml").write_text(
        "examples: tennis.tsv\nexpect:\n"
        "  - {outlook: overcast, play: yes}\n"
        "  - {outlook: sunny, play: yes}\n"
    )
    failed = cli("build", "tennis.yaml", "--force")
    assert (failed.status, read_files()) == (1, built)
    assert failed.out.startswith("tennis.yaml:4: expected play = yes, but rule")
    assert "outlook=sunny humidity=high" in failed.out


@pytest.mark.slow
def test_check_gives_a_counterexample_for_an_edited_module(built, cli):
    edit_file(OUT / "tennis.py", 'return "yes"', 'return "no"')
    (finding,) = json.loads(cli("check", "tennis.tsv", "--json").out)["findings"]
    assert finding["kind"] == "edited"
    assert rulegen.train("tennis.tsv").classify(finding["example"]) == "yes"
    assert "the module gives no but the spec gives yes" in cli("check", "tennis.tsv").out


@pytest.mark.slow
def test_check_finds_stale_and_missing_files(built, cli):
    edit_examples()
    (OUT / "test_tennis.py").unlink()
    result = cli("check", "tennis.tsv")
    assert result.status == 1
    assert "tennis.py no longer matches the spec" in result.out
    assert "test_tennis.py is missing" in result.out


@pytest.mark.slow
def test_check_reuses_the_recorded_flags(cli):
    shutil.copy(DATA / "tennis.tsv", "tennis.tsv")
    flags = ["--name", "game", "--ignore", "windy", "--target", "markdown", "--max-depth", "1"]
    assert cli("build", "tennis.tsv", "-o", "out", *flags).status == 0
    assert "2 files in out" in cli("check", "tennis.tsv", "-o", "out").out
    assert cli("check", "tennis.tsv", "-o", "out", "--max-depth", "2").status == 1


def test_check_of_a_spec_that_was_never_built(cli):
    shutil.copy(DATA / "tennis.tsv", "tennis.tsv")
    assert cli("check", "tennis.tsv").status == 0
    assert cli("check", "tennis.tsv", "-o", "nowhere").status == 1
    assert [path.name for path in Path().iterdir()] == ["tennis.tsv"]


@pytest.mark.slow
def test_files_of_dropped_targets_are_kept_and_reported_once_out_of_date(built, cli):
    assert "left from" not in cli("build", "tennis.tsv", "--target", "text").out
    assert cli("check", "tennis.tsv").status == 0
    edit_examples()
    assert "tennis.py is left from" in cli("build", "tennis.tsv", "--target", "text").out
    assert read_files()["tennis.py"] == built["tennis.py"]
    assert cli("check", "tennis.tsv").status == 1
    assert cli("build", "tennis.tsv").status == cli("check", "tennis.tsv").status == 0


@pytest.mark.slow
def test_a_model_builds_as_its_spec_does(built):
    model = rulegen.train("tennis.tsv", evaluate=True)
    rulegen.build(model, "again")
    assert {**read_files(Path("again")), "tennis.model.json": 0} == {
        **built,
        "tennis.model.json": 0,
    }
    files = rulegen.build(model, "again", name="game", targets=["text"]).files
    assert [path.name for path in files] == ["game.rules.txt", "game.model.json"]
    with pytest.raises(rulegen.RulegenError, match="`method` applies to a spec"):
        rulegen.build(model, method="id3")
