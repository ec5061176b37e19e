"""`rulegen classify` and `classify_table`, against `Model.classify` and other readers of CSV."""

import csv
import datetime as dt
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen import RulegenError
from rulegen.runtime.batch.delimited import format_lines
from tests.strategies import texts

SPEC = """
outcome: [rate, ok]
gaps: allow
table:
  - [x, kind, rate, ok]
  - ["< 0", "-", 0.5, "false"]
  - ["[0..100)", a, 2, "true"]
  - ["[0..100)", b, 3, "true"]
"""
ROWS = "id\tx\tkind\n007\t-1.50\ta\n008\t5\tb\n"
DECIDED = "id\tx\tkind\trate\tok\trule\n007\t-1.50\ta\t0.5\tfalse\tR1\n008\t5\tb\t3\ttrue\tR3\n"


@pytest.fixture
def classify(cli):
    Path("m.yaml").write_text(SPEC)

    def run(rows, *options):
        Path("rows.txt").write_text(rows)
        return cli("classify", "m.yaml", "rows.txt", *options)

    return run


@pytest.fixture
def model(classify):
    return rulegen.train("m.yaml")


def test_every_format_keeps_the_cells_and_adds_the_answers(classify, cli):
    assert classify(ROWS) == (0, DECIDED, "")
    for name in ("a.tsv", "a.CSV", "a.csv.gz", "a.parquet", "a.json"):
        assert "Wrote 2 rows" in classify(ROWS, "-o", name).out
    assert Path("a.tsv").read_text() == DECIDED
    assert Path("a.CSV").read_text() == DECIDED.replace("\t", ",")
    assert gzip.decompress(Path("a.csv.gz").read_bytes()) == Path("a.CSV").read_bytes()
    typed = pq.read_table("a.parquet").to_pylist()
    assert [*typed[0].values()] == ["007", "-1.50", "a", 0.5, False, "R1"]
    assert json.loads(Path("a.json").read_text()) == typed
    assert json.loads(classify(ROWS, "--json").out)["records"] == typed
    assert classify(ROWS, "-o", "a.xlsx").status == 2

    pq.write_table(pa.table({"x": [1.5], "kind": ["a"], "l": [[1]], "n": [None]}), "in.parquet")
    assert cli("classify", "m.yaml", "in.parquet").out.endswith("1.5\ta\t[1]\t\t2\ttrue\tR2\n")


def test_a_european_csv_stays_one(classify):
    assert classify("x;kind\n-1,5;a\n").out == "x;kind;rate;ok;rule\n-1,5;a;0,5;false;R1\n"


def test_no_rows_and_no_header(classify):
    assert classify("x\tkind\n") == (0, "x\tkind\trate\tok\trule\n", "")
    assert classify("x\tkind\n", "-o", "a.parquet").status == 0
    assert pq.read_table("a.parquet").shape == (0, 5)
    assert "the file is empty" in classify("").err
    assert "no column `kind`" in classify("x\tknid\n1\ta\n").err


def test_invalid_rows_fail_by_line_or_are_marked(classify):
    rows = ROWS + "9\t1\tc\n\n10\t100\ta\n"
    Path("a.tsv").write_text("before")
    status, out, err = classify(rows, "-o", "a.tsv")
    assert (status, out, Path("a.tsv").read_text()) == (2, "", "before")
    assert "rows.txt:4: `kind` must be a or b" in err
    assert "rows.txt:6: no rule covers" in err
    assert [fault["line"] for fault in json.loads(classify(rows, "--json").out)["invalid"]] == [
        4,
        6,
    ]
    assert "not `c` (99 rows)" in classify(ROWS + "9\t1\tc\n" * 99).err

    status, out, err = classify(rows, "--invalid", "mark")
    assert (status, "2 invalid rows" in err) == (0, True)
    assert out.endswith("10\t100\ta\t\t\t\tno rule covers this row\n")


def test_several_batches(classify, monkeypatch):
    monkeypatch.setattr("rulegen.data.sources.delimited.BLOCK_SIZE", 200_000)
    (header, body), (heading, decided) = ROWS.split("\n", 1), DECIDED.split("\n", 1)
    rows = f"{header}\n{body * 25_000}"
    assert classify(rows).out == f"{heading}\n{decided * 25_000}"
    assert classify(rows, "-o", "a.parquet").status == 0
    assert pq.read_table("a.parquet")["rule"].to_pylist() == ["R1", "R3"] * 25_000
    assert "rows.txt:50002:" in classify(rows + "9\tten\ta\n", "-o", "b.tsv").err
    assert not Path("b.tsv").exists()


def test_columns_of_the_same_name_are_kept(classify):
    _, out, err = classify("x\tkind\tRate\trule\n1\ta\t9\tmine\n")
    assert out == "x\tkind\tRate\trule\tdecided_rate\tok\trule_2\n1\ta\t9\tmine\t2\ttrue\tR2\n"
    assert "`decided_rate`" in err


def test_an_input_is_never_written_to(classify):
    Path("link.tsv").symlink_to("rows.txt")
    for name in ("rows.txt", "link.tsv", "m.yaml"):
        assert "would overwrite" in classify(ROWS, "-o", name).err
    assert (Path("rows.txt").read_text(), Path("m.yaml").read_text()) == (ROWS, SPEC)


@pytest.mark.slow
def test_standard_input_and_a_closed_pipe(classify):
    command = [sys.executable, "-m", "rulegen", "classify", "m.yaml", "-"]
    Path("rows.txt").write_text(ROWS + "1\t1\ta\n" * 50_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with open("rows.txt") as rows, subprocess.Popen(command, stdin=rows, **pipes) as process:
        assert process.stdout.readline() == b"id\tx\tkind\trate\tok\trule\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_formulas_stay_text_and_numbers_stay_numbers(classify):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "-1-1", "＝1", "-cmd|x"]
    harmless = ["-5", "-0.5", "+3", "-1e-05", "-1,5", "-5%", "-", "++", "-inf", "", "a=b", "-7"]
    rows = "x\tkind\t=note\n" + "".join(f"1\ta\t{cell}\n" for cell in formulas + harmless)

    def read_notes(*options):
        return [line.split("\t")[2] for line in classify(rows, *options).out.splitlines()]

    assert read_notes() == ["'=note", *(f"'{cell}" for cell in formulas), *harmless]
    assert read_notes("--verbatim") == ["=note", *formulas, *harmless]


@pytest.mark.slow
@given(st.lists(st.tuples(texts, texts | st.just("")), min_size=2), st.sampled_from("\t,;"))
def test_any_text_reads_back_the_same(rows, delimiter):
    columns = [pa.array(column)[1:] for column in zip(*rows, strict=True)]
    text = bytes(format_lines(columns, delimiter, guard=False)).decode()
    assert [*map(tuple, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))] == rows[1:]


def test_a_table_comes_back_as_its_own_kind(model):
    cells = {"x": [-1, 5], "kind": ["a", "b"]}
    expected = cells | {"rate": [0.5, 3], "ok": [False, True], "rule": ["R1", "R3"]}
    frame = pd.DataFrame(cells, index=[7, 7]).astype({"x": "int8", "kind": "category"})
    result = model.classify_table(frame)
    assert result.to_dict("list") == expected
    pd.testing.assert_frame_equal(result[["x", "kind"]], frame)
    assert model.classify_table(pl.DataFrame(cells)).to_dict(as_series=False) == expected
    for table in (pa.table(cells), pa.record_batch(cells)):
        result = model.classify_table(table)
        assert (type(result), result.to_pydict()) == (type(table), expected)
    assert model.classify_table(frame[:0]).shape == (0, 5)
    assert model.classify_table([]) == []


@pytest.mark.parametrize(("x", "kind"), [(1, "z"), (1, " "), ("1", "a"), (True, "a"), (100, "a")])
def test_a_table_refuses_what_one_record_would(model, x, kind):
    frame = pd.DataFrame({"x": [x], "kind": [kind]})
    with pytest.raises(RulegenError, match="<data>:1"):
        model.classify_table(frame)
    marked = model.classify_table(frame, invalid="mark")
    assert marked[["rate", "ok", "rule"]].isna().all(axis=None)


def test_a_path_gets_its_reasons(tmp_path):
    points = [["x", "points"], ["< 5", 0], [">= 5", 3]]
    model = rulegen.train({"table": points, "hit_policy": "sum"})
    (path := tmp_path / "rows.csv").write_text("x\n1\n7\n")
    expected = model.classify_table(pa.table({"x": [1, 7]}), reasons=1)["reason 1"].to_pylist()
    assert expected[1] and model.classify_table(path, reasons=1)["reason 1"].to_pylist() == expected


@pytest.mark.parametrize("gaps", ["error", "blank"])
def test_a_frame_is_nullable_only_if_a_result_can_be_blank(gaps):
    table = {"table": [["x", "y"], ["< 5", 1], [">= 5", 2]], "gaps": gaps}
    partial = {"table": table["table"][:2], "gaps": "blank"}
    frame = pd.DataFrame({"x": [1]})
    for spec, expected in [(table, "int64"), (partial, "Int64")]:
        for source in (spec, {"decisions": {"y": spec}}):
            assert rulegen.train(source).classify_table(frame)["y"].dtype == expected


def test_rows_with_one_of_several_outcomes_are_scored_on_it(model):
    scores = rulegen.evaluate(
        model, pa.table({"x": [-1, 5], "kind": ["a", "b"], "ok": [True, True]})
    )
    assert scores.accuracy == 0.5
    assert scores.notes == ("The rows have no `rate`, so only the rest was scored.",)


def test_dates_in_a_table():
    spec = {"table": [["day", "y"], ["< 2024-03-01", "old"], [">= 2024-03-01", "new"]]}
    model = rulegen.train(spec)
    times = pd.DataFrame({"day": [dt.datetime(2024, 2, 29, 23, 59), dt.datetime(2024, 3, 1)]})
    assert [*model.classify_table(times)["y"]] == ["old", "new"]
    text = pd.DataFrame({"day": ["01/03/2024"]})
    with pytest.raises(RulegenError, match="date_format"):
        model.classify_table(text)
    assert [*model.classify_table(text, date_format="%d/%m/%Y")["y"]] == ["new"]


def test_a_repeated_parse_refuses_only_the_rows_that_reach_it():
    formula = "if n = 1 then number(s) else if n = 2 then number(s) * 2 else 0"
    spec = {"attributes": {"n": "integer", "s": "text"}, "decisions": {"y": formula}}
    rows = [{"n": n, "s": s} for s in ("4", "1e5") for n in (1, 2, 3)]
    table = rulegen.train(spec).classify_table(rows, invalid="mark")
    assert [row["y"] for row in table] == [4, 8, 0, None, None, 0]
    assert [bool(row["invalid"]) for row in table] == [False] * 3 + [True, True, False]
