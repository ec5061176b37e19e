"""What drawn models do not reach: each engine's column types, collations, limits and quoting."""

import datetime as dt
import struct
from decimal import Decimal
from math import inf, nan, nextafter

import pytest

from rulegen import RulegenError
from tests import shapes
from tests.building import build_files
from tests.conformance.executors import (
    REFUSED,
    is_misspelled,
    run_reference,
    run_sql,
    select_records,
)
from tests.helpers import train_table
from tests.strategies import EDGE_CASE_TEXTS


def build_cell_model(declaration, cells, name="x", **keys):
    """Return a Model with a rule for each of `cells`, which test the attribute `name`."""
    rows = [[f"R{i}", cell, f"set {i}"] for i, cell in enumerate(cells)]
    header = ["rule id", name, "y"]
    return train_table([header, *rows], {name: declaration}, default="else", **keys)


def build_conjunction_model(cells, outcome):
    """Return a Model with one rule, which tests each number that `cells` names."""
    rows = [cells | {"y": outcome}]
    return train_table(rows, dict.fromkeys(cells, "number"), default="else")


def assert_matches_reference(model, database, kind, values, to_python=lambda value: value):
    """Check `values` in a column of type `kind`. `to_python` converts each for the reference."""
    (name,) = model.by_name
    actual = select_records(model, database, {name: kind}, [[value] for value in values])
    assert actual == run_reference(
        model, [{name: v if v is None else to_python(v)} for v in values]
    )


def test_thresholds_in_every_numeric_column_type(database):
    limits = [-2.5, 0.1, 0.3, 0.45, 1, 5.4954275816, 7.798651, 2**24 + 1, 1e17]
    cells = [f"{operator} {limit}" for limit in limits for operator in "<="]
    model = build_cell_model({"type": "number", "optional": True}, cells)
    near = [nextafter(limit, side) for limit in limits for side in (-inf, inf)]
    assert_matches_reference(model, database, float, [*limits, *near, None, nan, inf, -inf])
    assert_matches_reference(
        model, database, int, [-3, 0, 1, 2**24, 2**24 + 1, 10**17 - 1, 10**17 + 1, None]
    )
    if database.dialect != "sqlite":
        singles = [struct.unpack("f", struct.pack("f", limit))[0] for limit in limits]
        assert_matches_reference(model, database, "real", [*singles, None, nan])
        decimals = [Decimal(f"{Decimal(str(limit)):f}") for limit in limits] + [
            Decimal("0.10000000000000000001")
        ]
        assert_matches_reference(model, database, "decimal(38, 20)", decimals)


@pytest.mark.parametrize("optional", [False, True])
def test_nan_fractions_and_limits_of_an_integer(database, optional):
    declaration = {"type": "integer", "min": 0, "optional": optional}
    model = build_cell_model(declaration, ["> 9", "< 3, (3..5), > 5"])
    assert_matches_reference(
        model, database, float, [-1, 0, 2.5, 3, 5, 9, 10, 1e30, inf, nan, None]
    )
    assert_matches_reference(model, database, int, [-1, 0, 3, 2**63 - 1, None])


@pytest.mark.parametrize(
    ("values", "unknown"),
    [(("a", "b"), "error"), (("a", "A"), "error"), (("a", "b"), "other"), (("a", "b"), "blank")],
)
def test_a_collation_does_not_change_the_answer(database, values, unknown):
    declaration = {"values": list(values), "optional": True, "open": unknown == "other"}
    keys = {"unknown": "blank"} if unknown == "blank" else {}
    model = build_cell_model(declaration, ["a", "blank"], **keys)
    (x,) = model.attributes
    if database.dialect == "postgres":
        options = "provider = icu, locale = 'und-u-ks-level1', deterministic = false"
        database.connection.execute(f"CREATE COLLATION IF NOT EXISTS nocase ({options})")
    spark = database.dialect == "spark"
    kind = "string COLLATE UTF8_LCASE" if spark else "text COLLATE nocase"
    texts = ["a", "A", "b", "B", "á", "a ", "", None]
    misspelled = [text for text in texts if text and is_misspelled(x, text)]
    assert_matches_reference(
        model, database, kind, [text for text in texts if text not in misspelled]
    )
    answers = select_records(model, database, {"x": kind}, [[text] for text in misspelled])
    assert set(answers) == {REFUSED}


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_an_enum_that_lacks_one_of_the_values(engine, request):
    database = request.getfixturevalue(engine)
    database.connection.execute("CREATE TYPE letter AS ENUM ('a', 'c')")
    model = build_cell_model(["a", "b"], ["b", "a"])
    assert_matches_reference(model, database, "letter", ["a", "c", None])


def test_a_timestamp_counts_as_its_day(database):
    model = build_cell_model({"type": "date", "max": "2024-03-01"}, ["<= 2024-02-29"])
    times = [dt.datetime(2024, 2, 29, 23, 59) + dt.timedelta(days) for days in range(3)]
    assert_matches_reference(model, database, "timestamp", [*times, None])


@pytest.mark.parametrize(("kind", "wrong"), [("boolean", "a"), ("number", "1"), ("date", 5)])
def test_the_wrong_type_where_only_blank_is_tested(database, kind, wrong):
    model = build_cell_model({"type": kind, "optional": True}, ["blank"])
    assert run_sql(model, [{"x": wrong}], database) == [REFUSED]


def test_sqlite_refuses_what_only_looks_right(sqlite):
    model = build_cell_model("date", ["< 2024-01-01"])
    texts = ["2023-02-30", "2023-2-3", "now", "2460000", "0000-01-01", "2023-01-01x", "", 2023]
    assert set(select_records(model, sqlite, {"x": ""}, [[text] for text in texts])) == {REFUSED}

    model = build_cell_model("number", ["> 5"])
    assert select_records(model, sqlite, {"x": "text"}, [["10"], [""]]) == [REFUSED] * 2
    with pytest.raises(sqlite.error, match="no such column: x"):
        select_records(model, sqlite, {"z": ""}, [[1]])

    model = build_cell_model(["007", "7"], ["007"])
    assert select_records(model, sqlite, {"x": "integer"}, [[7]]) == [REFUSED]


def test_awkward_text_in_names_values_outcomes_and_comments(database):
    texts = [
        *EDGE_CASE_TEXTS,
        "${spark.master}",
        "\\${x}",
        "''",
        "\U000e0001",
        "a\r\nb",
        "?",
        ":x",
        ";",
    ]
    model = shapes.build_verbatim_model('it\'s "a" `b`\\\n%s {x} --', texts, title="ends in \\")
    assert_matches_reference(model, database, str, [*texts, "other"])


@pytest.mark.slow
def test_more_conditions_than_sqlite_can_nest(database):
    count = 150 if database.dialect == "spark" else 1100
    cells = {f"x{i}": "> 0" for i in range(count)}
    model = build_conjunction_model(cells, "all")
    rows = [[1] * count, [1] * (count - 1) + [0], [1] * (count - 1) + [None]]
    actual = select_records(model, database, dict.fromkeys(cells, "smallint"), rows)
    assert actual == [("all", "R1"), ("else", "default"), REFUSED]


@pytest.mark.slow
def test_thousands_of_rules_and_spans(database):
    count = 400 if database.dialect == "spark" else 2000
    spans = ", ".join(f"[{-i}..{0.5 - i})" for i in range(1, count))
    model = build_cell_model("number", [spans, *(f"= {i}" for i in range(count))])
    assert_matches_reference(model, database, float, [1 - count, -1.5, -1, 0, count - 1, count])


def test_a_column_called_true(database):
    model = build_cell_model("number", ["> 5"], name="true")
    assert_matches_reference(model, database, int, [0, 9, None])


def test_a_model_that_tests_nothing(database):
    model = build_cell_model("number", ["-"])
    assert not model.attributes
    assert select_records(model, database, {}, [[]]) == [("set 0", "R0")]


@pytest.mark.parametrize(
    ("names", "refusing"),
    [
        (["age", "Age"], {"duckdb", "sqlite", "spark"}),
        (["été", "ÉTÉ"], {"spark"}),
        (["é" * 32 + "a", "é" * 32 + "b"], {"postgres"}),
        (["${x}"], {"spark"}),
        (["a\0b"], {"duckdb", "sqlite", "postgres", "spark"}),
    ],
)
def test_names_that_an_engine_cannot_hold(database, names, refusing):
    model = build_conjunction_model({name: f"= {i}" for i, name in enumerate(names)}, "a")
    if database.dialect in refusing:
        with pytest.raises(RulegenError, match=r"(?s)cannot hold .*Rename"):
            build_files(model, f"sql:{database.dialect}")
    else:
        rows = [range(len(names))]
        assert select_records(model, database, dict.fromkeys(names, int), rows) == [("a", "R1")]


@pytest.mark.slow
def test_a_long_name_and_a_nul_in_postgres(postgres):
    name = "long " * 19 + "name"
    assert_matches_reference(build_cell_model(["a", "b"], ["a"], name), postgres, str, ["a", "b"])
    model = build_cell_model(["a", "b\0c"], ["a"], name)
    with pytest.raises(RulegenError, match="PostgreSQL cannot hold the value"):
        build_files(model, "sql:postgres")


def select_reasons(model, database, kind, values):
    database.load({"x": kind}, [[value] for value in values])
    text = build_files(model, f"sql:{database.dialect}")[
        f"{model.name}.{database.dialect}.why-invalid.sql"
    ]
    return [reason for (reason,) in database.select([text])]


def test_the_reason_names_the_column_the_value_and_its_type(database):
    model = build_cell_model({"type": "category", "values": ["no", "yes"]}, ["no"])
    fine, padded, blank = select_reasons(model, database, str, ["no", "no ", None])
    assert (fine, blank) == (None, "x must be no or yes (as text), not blank")
    assert padded.startswith('x must be no or yes (as text), not "no " of type ')
    if database.dialect in {"duckdb", "postgres"}:
        assert select_reasons(model, database, bool, [True])[0].lower().endswith("of type boolean")


@pytest.mark.slow
def test_a_wide_decimal_on_a_limit(duckdb):
    limits = [n / 100 for n in range(101, 300)]
    model = build_cell_model("number", [f"= {limit}" for limit in limits])
    assert_matches_reference(
        model, duckdb, "decimal(38, 18)", [Decimal(str(limit)) for limit in limits]
    )


def test_sqlite_takes_the_day_as_it_is_written(sqlite):
    model = build_cell_model("date", ["< 2024-01-01"])
    ends = [" 01:00:00+09", "T01:00+09:00", " 01:00:00.5Z", ""]
    actual = select_records(model, sqlite, {"x": ""}, [[f"2024-01-01{end}"] for end in ends])
    assert actual == [("else", "default")] * 4


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark"])
def test_no_answer_depends_on_the_time_zone_of_the_session(engine, request):
    database = request.getfixturevalue(engine)
    model = build_cell_model("date", ["< 2024-01-01"])
    kind = "timestamp" if engine == "spark" else "timestamptz"
    rows = [["2023-12-31 10:00:00+00:00"], ["2023-12-31 20:00:00+00:00"]]
    run = database.connection.sql if engine == "spark" else database.connection.execute
    run("SET TIME ZONE 'Asia/Tokyo'")
    try:
        assert select_records(model, database, {"x": kind}, rows) == [("set 0", "R0"), REFUSED]
    finally:
        run("SET TIME ZONE 'UTC'")
    assert select_records(model, database, {"x": kind}, rows) == [("set 0", "R0")] * 2
