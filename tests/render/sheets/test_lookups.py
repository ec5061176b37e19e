"""A lookup on the sheets and in the summary, and the codes that a table may hold."""

import json

import pytest

import rulegen

ROW_COUNT = 1200
ROWS = [(f"{number * 7:08}", f"BANK{number:04}") for number in range(ROW_COUNT)]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("lookup")
    spec = {"table": [("code", "bic"), *ROWS], "default": "unlisted"}
    spec["attributes"] = {"code": {"type": "category", "open": True}}
    (path / "banks.yaml").write_text(json.dumps(spec))
    rulegen.build(
        path / "banks.yaml", path, targets=["python", "tests", "text", "markdown", "html"]
    )
    return path


@pytest.mark.parametrize(("suffix", "row"), [("txt", "R{}  {}  {}"), ("md", "| R{} | {} | {} |")])
def test_a_sheet_has_one_line_for_each_row(directory, suffix, row):
    text = (directory / f"banks.rules.{suffix}").read_text("utf-8")
    lines = {tuple(line.split()) for line in text.splitlines()}
    assert all(tuple(row.format(n, *x).split()) in lines for n, x in enumerate(ROWS, 1))
    assert "THEN" not in text
    assert "Where no rule matches: bic = unlisted" in text
    assert text.count("BANK1100") == 1


def test_the_page_has_every_row_and_no_long_drop_down(directory):
    page = (directory / "banks.rules.html").read_text("utf-8")
    assert page.count("<tr data-rule=") == ROW_COUNT
    assert page.count("<option") < 5
    assert "<li>" not in page


def test_the_module_has_no_long_type_and_its_tests_sample_the_keys(directory):
    assert "Literal" not in (directory / "banks.py").read_text("utf-8")
    assert 100 < (directory / "test_banks.py").read_text("utf-8").count("BANK") < 400


def test_codes_that_differ_in_one_letter_are_no_typos():
    rows = [["branch", "office"], ["north", "DEPOTA11"], ["south", "DEPOTA11"]]
    model = rulegen.train({"table": [*rows, ["east", "DEPOTB11"]]})
    assert model.classify({"branch": "east"}) == "DEPOTB11"


@pytest.mark.slow
def test_the_page_decides_a_typed_key_and_finds_its_row(directory, visit):
    page = visit((directory / "banks.rules.html").read_text("utf-8"))
    page.fill("form input", "00007700")
    assert page.inner_text("output strong") == "bic = BANK1100"
    assert "00007700" in page.text_content("tr.chosen")
    page.fill("form input", "5")
    assert page.inner_text("output strong") == "bic = unlisted"
    page.fill("[type=search]", "bank0007")
    assert page.locator("tr[data-rule]:visible").all_inner_texts() == ["R8\t00000049\tBANK0007"]
