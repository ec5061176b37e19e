"""The `xlsx` target: a workbook in which text stays text, and which builds again."""

import re
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen import FindingsError
from tests import strategies
from tests.building import build_files, build_text
from tests.data.reading import expect_error
from tests.export.test_table import RISKY, assert_builds_again, build_risky_model, is_readable
from tests.helpers import RULES, compile_source

SPECS = [*sorted(RULES.glob("*.yaml")), RULES / "tennis.tsv"]


def write_workbook(source, directory):
    ((name, content),) = build_files(source, "xlsx").items()
    Path(directory, name).write_bytes(content)
    return Path(directory, name)


@pytest.mark.slow
@given(
    strategies.models(
        text=(strategies.texts | st.sampled_from([*RISKY, "_x000D_", "a\x01b"])).filter(
            is_readable
        ),
        names=st.sampled_from(strategies.EDGE_CASE_TEXTS + RISKY).filter(is_readable),
    )
)
def test_any_model_builds_again_to_the_same_rules(model):
    assert_builds_again(model, write_workbook)


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.name)
def test_each_example_keeps_its_fingerprint_its_cases_and_its_requirements(spec, tmp_path):
    before = compile_source(spec)
    after = compile_source(write_workbook(spec, tmp_path))
    assert after.model.fingerprint == before.model.fingerprint
    assert [*map(str, after.model.requirements)] == [*map(str, before.model.requirements)]
    assert [case.results for case in after.expect] == [case.results for case in before.expect]
    assert after.model.language == before.model.language


def test_every_cell_is_text_in_the_text_format(tmp_path):
    book = openpyxl.load_workbook(write_workbook(build_risky_model(), tmp_path))
    cells = [c for sheet in book for row in sheet.iter_rows() for c in row if c.value is not None]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    assert {"007", "=1+1", "1-2"} <= {cell.value for cell in cells}


def test_the_author_s_numbers_stay_as_they_were_written(tmp_path):
    rows = [["zone", "price"], ["1..2", "8.60"], ["3", "10.00"]]
    model = rulegen.train(
        rows, kind="table", attributes={"zone": {"type": "integer", "min": 1, "max": 3}}
    )
    table = openpyxl.load_workbook(write_workbook(model, tmp_path))["rules"]
    assert [list(row[1:3]) for row in table.iter_rows(values_only=True)] == rows


@pytest.mark.slow
def test_an_owner_edits_it_and_builds_again(cli):
    assert cli("build", RULES / "lending.yaml", "--target", "xlsx", "-o", "out").status == 0
    assert cli("check", RULES / "lending.yaml", "-o", "out").status == 0
    path = Path("out/lending.rules.xlsx")
    assert "a spec already" in cli("init", path).err
    book = openpyxl.load_workbook(path)
    assert book.sheetnames[:4] == ["arrears", "score", "reasons", "decision"]
    book["decision"]["C3"] = "< 1"
    book.save(path)
    with pytest.raises(FindingsError, match=r"lending.rules.xlsx\[decision\] has a gap"):
        rulegen.train(path)
    book["decision"]["C4"] = "1..4"
    book.save(path)
    assert cli("build", path).status == 0
    assert "decline → refer" in cli("diff", RULES / "lending.yaml", path).out
    assert "edited" in cli("build", RULES / "lending.yaml", "--target", "xlsx", "-o", "out").err
    book["attributes"]["B4"] = "nmuber"
    book.save(path)
    assert str(expect_error(rulegen.train, path).place).endswith("xlsx[attributes]:4")


@pytest.mark.slow
def test_it_survives_being_saved_by_a_spreadsheet(tmp_path):
    if not (office := shutil.which("soffice")):
        pytest.skip("LibreOffice is not installed")
    model, profile = build_risky_model(), f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [office, profile, "--headless", "--convert-to", "ods", "--outdir", tmp_path]
    subprocess.run(
        [*command, book := write_workbook(model, tmp_path)], check=True, capture_output=True
    )
    saved, written = (rulegen.train(path).rules for path in (book.with_suffix(".ods"), book))
    assert [(r.region, r.outcome) for r in saved] == [(r.region, r.outcome) for r in written]


def test_a_table_with_no_condition_gains_none(tmp_path):
    model = rulegen.train(
        [["task"], ["call"], ["write"]], kind="table", outcome="task", hit_policy="collect"
    )
    assert rulegen.train(write_workbook(model, tmp_path)).classify({}) == ("call", "write")


def test_decimal_commas_stay_on_the_sheet_and_in_the_workbook(tmp_path):
    model = rulegen.train(
        [["size", "price"], ["s", "3,50"], ["l", "1.234,50"]], kind="table", decimal=","
    )
    assert re.findall(r"THEN (price = [\d.,]+)", build_text(model, "text")) == [
        "price = 3,50",
        "price = 1.234,50",
    ]
    rebuilt = rulegen.train(write_workbook(model, tmp_path))
    assert [(rule.outcome, rule.cells[-2]) for rule in rebuilt.rules] == [
        (3.5, "3,50"),
        (1234.5, "1.234,50"),
    ]


@pytest.mark.slow
def test_a_renamed_sheet_and_a_copied_id_are_errors_and_an_added_sheet_a_note(tmp_path):
    def write_edited(edit):
        book = openpyxl.load_workbook(path := write_workbook(RULES / "lending.yaml", tmp_path))
        edit(book)
        book.save(path)
        return path

    renamed = write_edited(lambda book: setattr(book["require"], "title", "Requirements"))
    assert "no sheet `require`" in expect_error(rulegen.train, renamed).problem
    copied = write_edited(lambda book: book["decision"].append(["R4", "0", ">= 9", "approve"]))
    assert "has this id too" in expect_error(rulegen.train, copied).problem
    assert "`Mine`" in " ".join(
        compile_source(write_edited(lambda book: book.create_sheet("Mine"))).notes
    )
