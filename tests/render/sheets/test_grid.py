"""A hand-written table in Chromium: as its author wrote it, filtered, and printed."""

import csv
import re
import shutil
import subprocess

import pytest

import rulegen
from tests.data import saving
from tests.frontend.tables.test_layouts import CLASSIC, MATRIX, RANGES, RATES, TARIFF
from tests.render.sheets.test_page import ENTER, HIDDEN, get_texts

pytestmark = pytest.mark.slow
ROWS = """(selector) => [...document.querySelectorAll(selector)]
    .filter((row) => row.checkVisibility())
    .map((row) => [...row.cells].map((cell) => cell.firstChild?.textContent.trim() ?? ""))"""


def get_visible_rows(page, part="tr"):
    return page.evaluate(ROWS, f".grid {part}")


def test_the_grid_is_the_file(visit, rates, tmp_path):
    rulegen.build(rates, tmp_path, targets=["text"])
    page = visit(rulegen.load(tmp_path / "rates.model.json"))
    assert get_visible_rows(page) == [
        *csv.reader(rates.with_suffix(".csv").read_text().splitlines())
    ]
    page.evaluate(ENTER, ["0.5", "1"])
    assert get_texts(page, "output strong") == ["price = 8.60"]
    assert get_visible_rows(page, "tr.chosen") == [["1", "(0..1]", "1", "8.60"]]
    assert not page.is_visible("li >> nth=5")
    page.click("text=The same rules as IF and THEN")
    assert "zone is 6" in page.inner_text("li >> nth=5")
    assert "THEN price = 8.60" in (tmp_path / "rates.rules.txt").read_text()


def test_a_workbook_s_number_format_is_kept(visit, cli):
    def set_two_decimals(sheet):
        sheet["B2"].number_format = sheet["B3"].number_format = "0.00"

    book = saving.write_xlsx(
        [["size", "price"], ["small", 8.6], ["large", 9.125]], edit=set_two_decimals
    )
    page = visit(rulegen.train(book, kind="table"))
    assert [row[-1] for row in get_visible_rows(page)] == ["price", "8.60", "9.125"]


def test_each_layout_is_shown_as_it_was_written(visit):
    def to_text_rows(rows):
        return [[*map(str, row)] for row in rows]

    page = visit(rulegen.train(RATES, matrix=MATRIX))
    assert get_visible_rows(page, "tbody tr") == to_text_rows(RATES[1:])
    assert get_visible_rows(page)[0] == ["zone", *RATES[0][1:]]
    page.evaluate(ENTER, ["2", 2])
    assert get_texts(page, ".grid .chosen") == ["14"]
    page = visit(rulegen.train(CLASSIC, layout="columns"))
    assert get_visible_rows(page, "tbody tr")[1:] == CLASSIC[1:]
    page = visit(rulegen.train(TARIFF, ranges=RANGES))
    assert [row[1:] for row in get_visible_rows(page)] == to_text_rows(TARIFF)


def test_rules_are_found_by_text_by_outcome_and_by_part_of_a_case(visit, rates):
    page = visit(rulegen.train(rates))

    def get_visible_ids():
        return [int(row[0]) for row in get_visible_rows(page, "tbody tr")]

    page.fill("[type=search]", "(24..25]")
    assert get_visible_ids() == [*range(145, 151)]
    assert page.inner_text(".filter [role=status]") == "Showing 6 of 150 rules."
    page.fill("[type=search]", "")
    page.select_option(".outcomes", "price = 9.70")
    assert get_visible_ids() == [8]
    page.select_option(".outcomes", "")
    page.click("text=partly filled")
    page.fill("[data-tested] >> nth=1", "3")
    assert get_visible_ids() == [*range(3, 151, 6)]
    page.fill("[data-tested] >> nth=0", "2")
    assert get_visible_ids() == [9]
    page.fill("[data-tested] >> nth=0", "99")
    assert len(get_visible_ids()) == 25 and "not valid" in page.inner_text(".filter [role=status]")
    page.evaluate(ENTER, ["25", "6"])
    page.click("output a >> nth=0")
    assert len(get_visible_ids()) == 150 and page.evaluate(HIDDEN, "tr.chosen") == []


def print_pages(page, need, path):
    need(shutil.which("pdftotext"), "Poppler")
    page.pdf(path=path, format="A4", prefer_css_page_size=True)
    return subprocess.check_output(["pdftotext", "-layout", path, "-"]).decode().split("\f")[:-1]


def test_a_long_table_prints_whole_on_few_pages_each_with_its_header(visit, rates, need, tmp_path):
    page = visit(rulegen.train(rates))
    page.fill("[type=search]", "8.60")
    pages = print_pages(page, need, tmp_path / "sheet.pdf")
    rows = [re.findall(r"(?m)^ *(\d+) +\(\d+\.\.", page_text) for page_text in pages]
    assert [int(row) for page_rows in rows for row in page_rows] == [*range(1, 151)]
    assert len(pages) <= 4
    assert all(
        re.search("zone +price", page_text)
        for page_text, page_rows in zip(pages, rows, strict=True)
        if page_rows
    )


@pytest.mark.parametrize("layout", ["rows", "matrix"])
def test_a_wide_table_prints_every_cell_unbroken(visit, need, tmp_path, layout):
    count = {"rows": 16, "matrix": 40}[layout]
    header = ["size", *(f"zone {i}" for i in range(count))]
    rows = [[size, *(f"{n}{i:02}.25" for i in range(count))] for n, size in ((11, "a"), (22, "b"))]
    keys = {"kind": "table", "outcome": header[1:]} if layout == "rows" else {"matrix": MATRIX}
    text = "".join(
        print_pages(visit(rulegen.train([header, *rows], **keys)), need, tmp_path / "a.pdf")
    )
    grid = text[: text.index("Attributes")]
    assert [cell for row in rows for cell in row[1:] if cell not in grid] == []
