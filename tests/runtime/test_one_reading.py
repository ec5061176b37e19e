"""Data is read as its spec says, in one way, and nothing that was read is written over."""

import datetime as dt
import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulegen
from tests.helpers import DATA, RULES, import_file

EUROPEAN = """
decimal: ","
date_format: DD/MM/YYYY
table:
  - [amount, day, decision]
  - ["< 1.000,50", "< 01/06/2024", old]
  - ["< 1.000,50", ">= 01/06/2024", new]
  - [">= 1.000,50", "-", refer]
"""
DAYS = "table: [[day, y], ['< 2024-04-01', old], ['>= 2024-04-01', new]]"
BLOCKED = """
attributes: {country: {open: true}}
default: allow
table: [[country, decision], [IR, block], [+ve, block]]
"""


def get_column(result, column):
    assert result.status == 0, result.err
    return [row[column] for row in json.loads(result.out)["records"]]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["s.yaml", "generated/s.model.json", "generated/s.table.yaml"])
def test_the_decimal_mark_and_the_date_format_travel_with_the_model(cli, model):
    Path("s.yaml").write_text(EUROPEAN)
    Path("d.tsv").write_text(
        "amount\tday\tdecision\n12.500\t02/07/2024\trefer\n5\t02/07/2024\tnew\n"
    )
    assert cli("build", "s.yaml", "--target", "table").status == 0
    assert not rulegen.diff("s.yaml", model)
    assert get_column(cli("classify", model, "d.tsv", "--json"), "decided_decision") == [
        "refer",
        "new",
    ]
    assert rulegen.evaluate(model, "d.tsv").accuracy == 1
    overridden = cli("classify", model, "d.tsv", "--json", "--decimal", ".")
    assert get_column(overridden, "decided_decision") == ["new", "new"]


def test_a_second_pass_decides_as_the_first_and_respelling_is_reported(cli):
    Path("s.yaml").write_text(BLOCKED)
    Path("d.csv").write_text("k,country\n1,ir\n2,+ve\n3,DE\n")
    assert "read `ir` as `IR`" in cli("classify", "s.yaml", "d.csv", "-o", "once.csv").err
    again = cli("classify", "s.yaml", "once.csv", "--json")
    assert (
        get_column(again, "decision")
        == get_column(again, "decided_decision")
        == ["block", "block", "allow"]
    )


def test_columns_with_no_name_are_kept(cli):
    Path("s.yaml").write_text(BLOCKED)
    Path("d.csv").write_text("a,,,country\n1,keep1,keep2,IR\n")
    (row,) = json.loads(cli("classify", "s.yaml", "d.csv", "--format", "json").out)
    assert [*row.values()][:4] == ["1", "keep1", "keep2", "IR"]
    assert cli("classify", "s.yaml", "d.csv", "-o", "o.parquet").status == 0
    assert pq.read_table("o.parquet").to_pylist() == [row]


def test_rows_that_a_model_was_learned_from_can_be_scored():
    frame = pd.DataFrame({"branch": [7, 8, 7, 9], "y": ["a", "b", "a", "b"]})
    model = rulegen.train(frame, attributes={"branch": "category"})
    assert rulegen.evaluate(model, frame).accuracy == 1


@pytest.mark.slow
@pytest.mark.parametrize("model", ["loan.yaml", "generated/loan.model.json"])
def test_no_source_generated_or_read_only_file_is_an_output(cli, model):
    for name in ("loan.yaml", "loan.tsv"):
        shutil.copy(RULES / name, name)
    cli("build", "loan.yaml")
    Path("d.csv").write_text("fraud,age,score,debt,job\nfalse,40,720,0.4,salaried\n")
    Path("link.tsv").symlink_to("loan.tsv")
    Path("locked.tsv").touch(0o444)
    targets = ["loan.tsv", "link.tsv", "loan.yaml", "locked.tsv"]
    for name in [*targets, "generated/loan.model.json", "generated/loan.rules.txt"]:
        before = Path(name).read_bytes()
        assert cli("classify", model, "d.csv", "-o", name, "--format", "tsv").status == 2
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize("name", sorted(path.name for path in (DATA / "faults").glob("form*")))
def test_only_a_formula_that_was_never_calculated_is_refused(cli, name):
    result = cli("classify", RULES / "loan.yaml", DATA / "faults" / name)
    if name in {"formula_other_sheet.xlsx", "formatted_far.xlsx"}:
        assert result.status == 0 and "salaried" in result.out
    else:
        assert result.status == 2 and "2 has no saved result" in result.err


def test_far_and_endless_times_in_parquet(cli):
    Path("s.yaml").write_text(DAYS)
    far = pa.table({"day": pa.array([dt.datetime(9999, 12, 31)], pa.timestamp("us"))})
    pq.write_table(far, "far.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert get_column(cli("classify", "s.yaml", "far.parquet", "--json"), "y") == ["new"]
    for kind in ("DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS"):
        duckdb.sql(f"COPY (SELECT 'infinity'::{kind} AS day) TO 'x.parquet'")
        assert "must be a date" in cli("classify", "s.yaml", "x.parquet").err
        marked = cli("classify", "s.yaml", "x.parquet", "--invalid", "mark", "--json")
        assert get_column(marked, "y") == [None]


def test_a_time_in_a_zone_never_gets_another_day_than_sql_gives_it(cli):
    Path("s.yaml").write_text(DAYS)
    times = [dt.datetime(2024, 3, 31, hour, tzinfo=dt.UTC) for hour in (10, 20)]
    pq.write_table(
        pa.table({"day": pa.array(times, pa.timestamp("us", "Asia/Tokyo"))}), "t.parquet"
    )
    marked = cli("classify", "s.yaml", "t.parquet", "--invalid", "mark", "--json")
    assert get_column(marked, "y") == ["old", None]
    assert "Asia/Tokyo and on another in UTC" in get_column(marked, "invalid")[1]


@pytest.mark.slow
def test_nanoseconds_are_written_as_json_without_pandas(cli):
    Path("s.yaml").write_text(DAYS)
    times = pa.array([1], pa.timestamp("ns"))
    pq.write_table(
        pa.table({"day": times, "all": pa.ListArray.from_arrays([0, 1], times)}), "t.parquet"
    )
    script = "import sys; sys.modules['pandas'] = None; from rulegen.cli import main; main()"
    command = [sys.executable, "-c", script, "classify", "s.yaml", "t.parquet", "--format=json"]
    (row,) = json.loads(subprocess.check_output(command))
    assert (row["y"], row["day"]) == ("old", row["all"][0]) and row["day"].endswith("000000001")


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_a_numpy_time_is_a_date_and_no_number(unit, tmp_path):
    table = [["day", "x", "y"], ["< 2024-04-01", "> 0", "old"], ["-", "-", "new"]]
    build = rulegen.build(table, tmp_path, kind="table", hit_policy="first")
    time = np.datetime64("2024-03-31T23:00", unit)
    for classify in (build.model.classify, import_file(build.files[0]).classify):
        assert classify({"day": time, "x": 1}) == "old"
        for wrong in (time, np.timedelta64(5, unit)):
            with pytest.raises(ValueError, match="x must be a number"):
                classify({"day": time, "x": wrong})
