"""Workbooks, Parquet files and tables in memory give what the same rows give as text."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rulegen
from tests.data.reading import expect_error, read_columns, read_line_numbers, write_file

EXPECTED = {
    "job": ["clerk", None, "007", "clerk"],
    "pay": [1.234, None, -7, 40],
    "day": [dt.date(2024, 1, 2), dt.date(2024, 2, 1), None, dt.date(2023, 5, 6)],
    "owner": [True, False, True, None],
    "out": [1, 0, 0, 1],
}
ROWS = [list(row) for row in zip(*EXPECTED.values(), strict=True)]


def write_workbook(directory, *merged, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(directory / "past.xlsx")
    return directory / "past.xlsx"


def write_parquet(directory, frame):
    frame.to_parquet(directory / "past.parquet")
    return directory / "past.parquet"


SOURCES = {
    "mappings": lambda _: [dict(zip(EXPECTED, row, strict=True)) for row in ROWS],
    "lists": lambda _: iter([list(EXPECTED), *ROWS]),
    "a spec as a dict": lambda _: {"examples": pa.table(EXPECTED)},
    "pandas": lambda _: pd.DataFrame(EXPECTED),
    "pandas, typed": lambda _: pd.DataFrame(EXPECTED).astype(
        {"job": "category", "pay": "Float64", "day": "datetime64[ns]", "owner": "boolean"}
    ),
    "records of pandas": lambda _: pd.DataFrame(EXPECTED).to_dict("records"),
    "Polars": lambda _: pl.DataFrame(EXPECTED).with_columns(pl.col("job").cast(pl.Categorical)),
    "Arrow": lambda _: pa.concat_tables([pa.table(EXPECTED)[:1], pa.table(EXPECTED)[1:]]),
    "Parquet": lambda directory: write_parquet(
        directory, pd.DataFrame(EXPECTED, index=[9, 3, 4, 0])
    ),
    "a workbook": lambda directory: write_workbook(
        directory, Notes=[["Read me"]], Data=[[*EXPECTED], *ROWS]
    ),
}


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("decimal", [None, ","])
def test_every_source_gives_the_same_examples(kind, decimal, tmp_path):
    columns = read_columns(SOURCES[kind](tmp_path), decimal=decimal, keep=["day"])
    assert repr(columns) == repr(EXPECTED)


def test_a_saved_index_is_not_the_outcome(tmp_path):
    columns = read_columns(
        write_parquet(tmp_path, pd.DataFrame(EXPECTED).set_index("job")), keep=["day"]
    )
    assert list(columns) == list(EXPECTED)


def test_python_values_keep_their_types_apart():
    cells = [True, 1, np.int64(1), Decimal(2), "many", "many", np.str_("many"), pd.NA]
    columns = read_columns(pd.DataFrame({"x": cells, "out": list("abababab")}))
    assert columns["x"] == ["true", "1", "1", "2", "many", "many", "many", None]


def test_bands_and_periods_of_pandas_are_their_text():
    months = pd.period_range("2020", periods=2, freq="M")
    frame = pd.DataFrame({"a": pd.cut([1, 9], [0, 2]), "b": months, "out": [0, 1]})
    columns = read_columns(frame, keep=["b"])
    assert columns == {
        "a": ["(0.0, 2.0]", None],
        "b": ["2020-01", "2020-02"],
        "out": [0, 1],
    }


def test_a_workbook_laid_out_for_people(tmp_path):
    rows = [
        [None, "Decisions of 2024"],
        [],
        [None, "team", "share", None, "out"],
        [None, "north", 0.1 + 0.2, None, "y"],
        [None, None, "#N/A", None, "n"],
        [],
        [None, 7, "1.5", None, "n"],
    ]
    path = write_workbook(tmp_path, "B1:E1", "B4:B5", Data=rows)
    assert read_columns(path) == {
        "team": ["north", "north", "7"],
        "share": [0.3, None, 1.5],
        "out": ["y", "n", "n"],
    }
    assert read_line_numbers(path) == [4, 5, 7]


def test_several_sheets_of_rows_need_a_choice(tmp_path):
    path = write_workbook(
        tmp_path, Old=[["x", "out"], [1, "y"]], New=[["x", "out"], [2, "n"], [3, "y"]]
    )
    assert "Set `sheet` to `Old` or `New`" in expect_error(rulegen.train, path).remedy
    assert "Did you mean `New`" in expect_error(rulegen.train, path, sheet="Neww").remedy
    assert read_columns(path, sheet="new")["x"] == [2, 3]


def test_a_workbook_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    assert (
        "pip install python-calamine"
        in expect_error(rulegen.train, SOURCES["a workbook"](tmp_path)).remedy
    )


@pytest.mark.parametrize("kind", ["Parquet", "a workbook"])
def test_a_file_cut_short(kind, tmp_path):
    path = SOURCES[kind](tmp_path)
    path.write_bytes(path.read_bytes()[:-100])
    assert "cannot read" in expect_error(rulegen.train, path).problem


@pytest.mark.parametrize(
    "source", [None, 5, {"x": [1]}, [], [1, 2], [{"x": 1}, [1]], pd.Series([1]), pd.DataFrame()]
)
def test_what_is_not_a_table(source):
    assert expect_error(rulegen.train, source).remedy


@pytest.mark.slow
def test_reading_imports_only_what_it_needs(tmp_path):
    small = write_file(tmp_path, "x\tout\n1\ty\n2\tn\n", "small.tsv")
    large = write_file(tmp_path, "x\tz\tout\n" + '1.5\t"a"\ty\n2\tb\tn\n' * 10_000)
    saved = SOURCES["Parquet"](tmp_path)
    script = f"""
import sys
import rulegen
from rulegen.cli import run
rulegen.train({str(small)!r})
assert not {{"pyarrow", "yaml"}} & sys.modules.keys()
for path in {str(small)!r}, {str(large)!r}, {str(saved)!r}:
    assert run(["classify", path, path, "-o", path + ".tsv"]) == 0
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_formula_with_no_saved_result_is_not_a_blank(tmp_path):
    sheets = {"good": [["x", "out"], [1, "a"], [2, "b"]], "bad": [["x", "out"], ["=5", "a"]]}
    path = write_workbook(tmp_path, **sheets)
    assert "cell A2 has no saved result" in str(expect_error(rulegen.train, path, sheet="bad"))
    assert read_columns(path, sheet="good")["x"] == [1, 2]
