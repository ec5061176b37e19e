"""The type `datetime`: its functions on every target, its cells, and its spellings in data."""

import datetime as dt
from functools import cache
from itertools import product

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulegen
from rulegen.errors import RulegenError
from tests.dates.targets import CODE_TARGETS, assert_answers, run_code, run_sql
from tests.dates.test_arithmetic import add_months

DECISIONS = {
    "latest": "max(a, b, 1969-12-31T23:59:59)",
    "day": "date(a)",
    "clock": "time(a)",
    "parts": "a.year + a.month + a.day + a.weekday + a.hour + a.minute + a.second",
    "whole_hours": "hours(a, b)",
    "whole_minutes": "minutes(time(a), 12:00)",
    "shifted": "add hours(add months(a, 1), -25)",
    "band": {
        "table": [
            ["a", "band"],
            ["< 2024-01-01", "old"],
            ["[2024-01-01 00:00..2024-03-31T03:30+01:00]", "middle"],
            ["> 2024-03-31 02:30", "new"],
        ]
    },
}
NAIVE = ["1960-01-31 23:59:59.999999", "2024-03-31 02:30:00.5", "2024-03-31 02:30:01"]
NAIVE += ["2024-10-27 02:30:00", "0001-01-01 00:00:00", "9999-12-31 23:59:59"]
AWARE = ["1960-01-01 00:30:00.9+01:00", "2024-03-30 21:30:00-05:00", "2024-10-27 01:30:00+00:00"]
TIMESTAMP_TYPES = {
    "duckdb": ("timestamp", "timestamptz"),
    "sqlite": ("text", "text"),
    "postgres": ("timestamp", "timestamptz"),
    "spark": ("timestamp_ntz", "timestamp"),
}
"""Without and with a zone."""


@cache
def train_policy():
    return rulegen.train({"attributes": dict.fromkeys("ab", "datetime"), "decisions": DECISIONS})


def list_records(texts):
    values = [*map(dt.datetime.fromisoformat, texts)]
    return [{"a": a, "b": b} for a, b in product(values, values)]


def compute_expected(**record):
    in_utc = (x.astimezone(dt.UTC) if x.tzinfo else x for x in record.values())
    a, b = (x.replace(tzinfo=None, microsecond=0) for x in in_utc)
    return (
        max(a, b, dt.datetime(1969, 12, 31, 23, 59, 59)),
        a.date(),
        a.time(),
        sum(a.timetuple()[:6]) + a.isoweekday(),
        int((b - a) / dt.timedelta(hours=1)),
        int((a.replace(hour=12, minute=0, second=0) - a) / dt.timedelta(minutes=1)),
        dt.datetime.combine(add_months(a.date(), 1), a.time()) - dt.timedelta(hours=25),
        "old" if a.year < 2024 else "new" if a > dt.datetime(2024, 3, 31, 2, 30) else "middle",
    )


@CODE_TARGETS
def test_code_agrees_with_the_standard_library(target, node):
    records = list_records(NAIVE + AWARE)
    assert_answers(run_code(target, train_policy(), records, node), compute_expected, records)


@pytest.fixture
def zoned_database(database):
    """A session whose zone has no 02:30 on 2024-03-31, and two on 2024-10-27."""
    run = database.connection.sql if database.dialect == "spark" else database.connection.execute
    if database.dialect != "sqlite":
        run("SET TIME ZONE 'Europe/Berlin'")
    yield database
    if database.dialect != "sqlite":
        run("SET TIME ZONE LOCAL" if database.dialect != "duckdb" else "RESET TimeZone")


@pytest.mark.slow
def test_sql_ignores_the_zone_of_the_session(zoned_database):
    for texts, type in zip((NAIVE, AWARE), TIMESTAMP_TYPES[zoned_database.dialect], strict=True):
        records = list_records(texts)
        answers = run_sql(train_policy(), records, zoned_database, a=type, b=type)
        assert_answers(answers, compute_expected, records)


MOMENT = dt.datetime(2030, 12, 31, 23, 30, 15)
IN_TOKYO = dt.datetime.fromisoformat("2031-01-01T08:30:15.75+09:00")


@cache
def train_identity(formula="t"):
    return rulegen.train({"attributes": {"t": "datetime"}, "decisions": {"same": formula}})


def write_workbook(path):
    workbook = openpyxl.Workbook()
    for row in (["t", "same"], [MOMENT, MOMENT]):
        workbook.active.append(row)
    workbook.save(path)
    return path


def write_parquet(path, type):
    pq.write_table(pa.table(dict.fromkeys(("t", "same"), pa.array([IN_TOKYO], type))), path)
    return path


SOURCES = {
    "workbook": lambda path: write_workbook(path / "rows.xlsx"),
    "parquet": lambda path: write_parquet(path / "rows.parquet", pa.timestamp("ns", "Asia/Tokyo")),
    "pandas": lambda _: pd.DataFrame({"t": [IN_TOKYO], "same": [MOMENT]}),
    "polars": lambda _: pl.DataFrame({"t": [IN_TOKYO], "same": [MOMENT]}),
}


@pytest.mark.slow
@pytest.mark.parametrize("source", SOURCES)
def test_a_timestamp_keeps_its_time(source, tmp_path):
    rows = SOURCES[source](tmp_path)
    assert rulegen.evaluate(train_identity(), rows).accuracy == 1
    assert rulegen.evaluate(train_identity("add minutes(t, 1)"), rows).accuracy == 0


@pytest.mark.parametrize(
    "text",
    [
        "2030-12-31T23:30:15Z",
        "2030-12-31 23:30:15.999 UTC",
        "2031-01-01 08:30:15+09",
        "2030-12-31 18:30:15 -0500",
        "31/12/2030 23:30:15",
        "12/31/2030 11:30:15 PM",
        "2030/12/31 23:30:15",
    ],
)
def test_a_spelling_in_a_text_file_is_read(text, tmp_path):
    (path := tmp_path / "rows.csv").write_text(f"t,same\n{text},{MOMENT}\n")
    assert rulegen.evaluate(train_identity(), path).accuracy == 1


def test_a_frame_gets_a_column_of_timestamps():
    result = train_identity().classify_table(pl.DataFrame({"t": [IN_TOKYO]}))
    assert result["same"].to_list() == [MOMENT]


@pytest.mark.slow
@pytest.mark.parametrize(("declared", "expected"), [({}, "date"), ({"t": "datetime"}, "datetime")])
def test_examples_have_datetimes_only_if_declared(declared, expected):
    times = pd.date_range("2030-01-01", periods=40, freq="7h")
    frame = pd.DataFrame({"t": times, "out": ["early"] * 24 + ["late"] * 16})
    model = rulegen.train(frame, attributes=declared, keep=["t"])
    assert model.by_name["t"].type.name == expected
    assert [model.classify({"t": time}) for time in times] == [*frame["out"]]


@pytest.mark.slow
def test_a_table_in_a_frame_keeps_its_times():
    rows = {"from": [MOMENT], "to": [MOMENT + dt.timedelta(hours=1)], "out": ["open"]}
    keys = {"ranges": {"t": ["from", "to"]}, "attributes": {"t": "datetime"}, "default": "shut"}
    model = rulegen.train({"table": pd.DataFrame(rows)} | keys)
    times = MOMENT - dt.timedelta(seconds=1), MOMENT
    assert [model.classify({"t": time}) for time in times] == ["shut", "open"]


def test_a_date_that_could_mean_its_whole_day_is_refused():
    rows = [["t", "out"], ["<= 2030-12-31", "a"], ["> 2030-12-31", "b"]]
    with pytest.raises(RulegenError, match="its midnight or the whole day"):
        rulegen.train({"table": rows, "attributes": {"t": "datetime"}})


def test_a_bound_is_a_datetime():
    attributes = {"t": {"type": "datetime", "min": "2030-01-01", "max": "2030-01-02 12:00"}}
    model = rulegen.train({"attributes": attributes, "decisions": {"same": "t"}})
    assert model.classify({"t": dt.date(2030, 1, 2)}) == dt.datetime(2030, 1, 2)
    with pytest.raises(ValueError, match="t must be"):
        model.classify({"t": dt.datetime(2030, 1, 2, 12, 0, 1)})
