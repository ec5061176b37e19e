"""No value in one row aborts a query, and each row gets the answer that `classify` gives."""

import datetime as dt
import json
import random
import re
from decimal import Decimal
from itertools import product
from math import inf, nan
from sys import float_info

import pytest

import rulegen
from tests.conformance.databases import DIALECTS
from tests.conformance.executors import build_sql

MAGNITUDES = [5e-324, 1e-200, 0.4, 1, 3, 25000000.25, 4e9, 2.0**52 + 1, 1e20, 1e200, float_info.max]
NUMBERS = [0, *MAGNITUDES, -1e-200, -2.5, -1e20, -float_info.max, inf, -inf, nan, None]
INTEGERS = [0, 1, -7, 4 * 10**9, 2**53, -(2**63), 10**20, 10**160, 10**308, 0.5, inf, None]
NUMBER_FORMULAS = [
    "a + b",
    "a - b",
    "a * b",
    "a / b",
    "1 / (a * b)",
    "a ** b",
    "a ** 2 / 1e10",
    "a * 0.001 + 1",
    "floor(a) > 1e19",
    "round(a, 12)",
    "decimal(a, -2)",
    "ceiling(b)",
    "min(a, b, 5)",
    "if a < 100 and a > -100 then a * a else b",
    "a > 1e10 or a * a > 5",
    "if a = 3 then 1e200 * 1e200 * b else 0",
    "if a = 3 then 1e-200 * 1e-200 else 1 / (b - 3)",
    "date(a, b, 1)",
]
INTEGER_FORMULAS = ["a * b", "a * b * a * b", "abs(a) - 1", "a / b", "string(a)", "date(a, 1, b)"]


@pytest.fixture(params=[*DIALECTS, pytest.param("spark without ANSI mode", marks=pytest.mark.slow)])
def engine(request):
    database = request.getfixturevalue(request.param.split()[0])
    if request.param.endswith("ANSI mode"):
        database.query("SET spark.sql.ansi.enabled = false")
        request.addfinalizer(lambda: database.query("RESET spark.sql.ansi.enabled"))
    return database


def run_sql(model, database, suffix="sql"):
    """Return the added columns for each row of `cases`, in order."""
    sql = build_sql(model, database.dialect)[f"{model.name}.{database.dialect}.{suffix}"]
    if not model.linked:
        sql = f"SELECT *, {sql} AS outcome FROM cases"
    width = len(database.query("SELECT * FROM cases LIMIT 1")[0])
    return [tuple(row[width:]) for row in sorted(database.query(sql), key=lambda row: row[0])]


def classify_or_none(model, record):
    """Return the outcome as a tuple of columns, or None if `record` is refused."""
    try:
        outcome = model.classify(record)
    except ValueError:
        return None
    column_count = len(model.columns)
    return tuple(outcome or [None] * column_count) if column_count > 1 else (outcome,)


def is_same_value(actual, expected):
    if isinstance(expected, tuple):
        items = json.loads(actual)
        return len(items) == len(expected) and all(map(is_same_value, items, expected, strict=True))
    if isinstance(expected, dt.date):
        return str(actual) == str(expected)
    if type(expected) in {int, float} and actual is not None:
        return float(actual) == pytest.approx(expected, rel=1e-15, abs=0)
    return actual == expected


def assert_matches_classify(model, database, columns, rows):
    """Check the outcomes and the reason of each of `rows`, whose types are `columns`."""
    database.load(columns, rows, "cases")
    results = zip(
        rows, run_sql(model, database), run_sql(model, database, "why-invalid.sql"), strict=True
    )
    mismatches = []
    for row, actual, (reason,) in results:
        expected = classify_or_none(model, dict(zip(columns, row, strict=True)))
        is_same = all(map(is_same_value, actual, expected or [None] * len(actual), strict=True))
        if not is_same or (reason is None) != (expected is not None):
            mismatches.append((row, actual, reason, expected))
    assert mismatches == []


def train_formula(formula, attribute):
    attributes = {name: attribute for name in "ab" if name in re.findall(r"\w+", formula)}
    return rulegen.train({"attributes": attributes, "decisions": {"y": formula}})


@pytest.mark.slow
@pytest.mark.parametrize("formula", NUMBER_FORMULAS)
def test_every_magnitude_of_a_number(engine, formula):
    model = train_formula(formula, {"type": "number", "optional": True})
    assert_matches_classify(model, engine, {"a": float, "b": float}, [*product(NUMBERS, NUMBERS)])


@pytest.mark.slow
@pytest.mark.parametrize("formula", INTEGER_FORMULAS)
def test_every_magnitude_of_an_integer(engine, formula):
    values = [value and float(value) for value in INTEGERS]
    model = train_formula(formula, "integer")
    assert_matches_classify(model, engine, {"a": float, "b": float}, [*product(values, values)])


@pytest.mark.slow
@pytest.mark.parametrize("function", ["upper", "lower"])
def test_every_letter_is_converted_as_in_python_or_refused(database, function):
    letters = [x for x in map(chr, range(0x20000)) if x.upper() != x or x.lower() != x]
    words = ["Straße", "İZMİR", "Éa", "ΟΔΟΣ ΟΔΟΣ", "Σοφία", "Москва"]
    texts = [*words, "ΟΔΟΣ.", "ΟΔΟΣ'Α", "aΣ", "1Σ", "ΑΣΣ", "Α Σ", "ΑΣa", *letters]
    database.load({"row": int, "a": str}, [*map(list, enumerate(texts))], "cases")
    results = run_sql(train_formula(f"{function} case(a)", "text"), database)
    converted = {text: x for text, (x,) in zip(texts, results, strict=True) if x is not None}
    assert converted == {text: getattr(str, function)(text) for text in converted}
    assert converted.keys() >= ({"a", "Z"} if database.dialect == "sqlite" else {"a", *words})


def test_a_product_beyond_64_bits(engine):
    engine.load({"a": int, "b": int}, [[4 * 10**9, 4 * 10**9], [2, 3]], "cases")
    assert run_sql(train_formula("a * b", "integer"), engine) == [(16 * 10**18,), (6,)]


def test_a_bounded_integer_has_an_integer_type(database):
    database.load({"a": int, "b": int}, [[2, 3]], "cases")
    model = train_formula("a * b", {"type": "integer", "min": -1000, "max": 1000})
    assert repr(run_sql(model, database)) == "[(6,)]"


@pytest.mark.parametrize("limits", [{"min": 0, "max": 100}, {"places": 2}])
def test_values_outside_the_declaration(engine, limits):
    model = train_formula("round(a * 2 / 3, 1)", {"type": "number", **limits})
    assert_matches_classify(model, engine, {"a": float}, [[value] for value in NUMBERS])


@pytest.mark.slow
@pytest.mark.parametrize("hit_policy", ["first", "sum", "max", "collect"])
def test_only_the_formulas_of_matching_rows_can_be_too_large(engine, hit_policy):
    table = [["a", "b", "y"], ["< 5", "-", "= b * b"], ["> 1", "> a", "= a"], ["-", "-", "= 7"]]
    attributes = {"a": "number", "b": "number"}
    model = rulegen.train({"attributes": attributes, "table": table, "hit_policy": hit_policy})
    values = [value for value in NUMBERS if value not in {inf, -inf}]
    assert_matches_classify(model, engine, {"a": float, "b": float}, [*product(values, values)])


COLUMN_VALUES = {
    "smallint": [-32768, 32767, 5],
    "integer": [-(2**31), 2**31 - 1, 5],
    "bigint": [-(2**63), 2**63 - 1, 5],
    "real": [-(2.0**127), 2.0**-149, 5, inf, nan],
    "decimal(38, 0)": [Decimal(10**38 - 1), Decimal(1 - 10**38), Decimal(5)],
    "decimal(38, 30)": [Decimal("99999999.25"), Decimal("1e-30"), Decimal(5)],
}
DUCKDB_COLUMN_VALUES = {
    "hugeint": [1 - 2**127, 2**127 - 1, 5],
    "ubigint": [2**64 - 1, 5],
    "uhugeint": [2**128 - 1, 5],
}


@pytest.mark.slow
@pytest.mark.parametrize("attribute", ["integer", {"type": "number", "places": 2, "min": -1000}])
@pytest.mark.parametrize("result", ["2", "= a * 3"])
def test_the_extremes_of_every_numeric_column_type(engine, attribute, result):
    table = [["a", "y"], ["-5, 1000", "0"], ["> 7", result], ["-", "1"]]
    model = rulegen.train({"attributes": {"a": attribute}, "table": table, "hit_policy": "first"})
    types = COLUMN_VALUES | (DUCKDB_COLUMN_VALUES if engine.dialect == "duckdb" else {})
    for column_type, values in types.items():
        if engine.dialect != "sqlite" or not column_type.startswith("decimal"):
            assert_matches_classify(model, engine, {"a": column_type}, [[x] for x in values])


@pytest.mark.slow
@pytest.mark.parametrize("result", ["2", "= a * 2"])
def test_a_postgres_numeric_beyond_doubles_is_invalid(postgres, result):
    table = [["a", "y"], ["> 0.5", result], ["-", "0"]]
    attributes = {"a": {"type": "number", "optional": True}}
    model = rulegen.train({"attributes": attributes, "table": table, "hit_policy": "first"})
    texts = ["1.8e308", "-1e400", "1e-400", "1", "0.00", "NaN", "-Infinity", None]
    postgres.load({"a": "numeric"}, [[text] for text in texts], "cases")
    assert [y for (y,) in run_sql(model, postgres)] == [None, None, None, 2, 0, 0, 0, 0]


EXTREME_DATES = {
    "duckdb": {
        "date": ["5877641-06-25", "5877642-06-25 (BC)", "infinity", "-infinity"],
        "timestamp": ["294246-12-31 23:00:00", "290308-12-22 (BC) 00:00:00", "infinity"],
        "timestamptz": ["294246-12-31 23:00:00+00", "-infinity"],
    },
    "postgres": {
        "date": ["5874897-12-31", "4713-01-01 BC", "infinity", "-infinity"],
        "timestamp": ["294276-12-31 23:00:00", "infinity"],
        "timestamptz": ["294276-12-31 23:00:00+00", "-infinity"],
    },
    "spark": {
        "date": ["+5881580-07-11", "-5877641-06-23"],
        "timestamp": ["+294246-12-31 23:00:00", "-290307-01-01 00:00:00"],
    },
    "sqlite": {"text": ["0000-01-01", "99999-01-01", "2030-02-30"]},
}


def test_dates_outside_the_calendar_are_invalid(engine):
    model = train_formula('days(a, date("2030-01-03")) + a.weekday + a.year', "date")
    sql = build_sql(model, engine.dialect)[f"rules.{engine.dialect}.sql"]
    for column_type, texts in EXTREME_DATES[engine.dialect].items():
        engine.load({"a": column_type}, [[text] for text in [*texts, "2030-01-01"]], "cases")
        rows = engine.query(f"SELECT row_number_, y FROM ({sql}) AS answers ORDER BY 1")
        assert [y for _, y in rows] == [*(None for _ in texts), 2 + 2 + 2030]


def test_a_blob_in_sqlite_has_a_readable_reason(sqlite):
    sqlite.load({"a": ""}, [[b"\xff\xfe"]], "cases")
    ((reason,),) = run_sql(train_formula("a + 1", "number"), sqlite, "why-invalid.sql")
    assert reason.endswith('not "FFFE" of type blob')


def test_several_numeric_answers_keep_every_digit_in_sqlite(sqlite):
    spec = {"attributes": {"a": "number"}, "decisions": {"same": "a", "negative": "a < 0"}}
    generator = random.Random(1)
    values = [generator.uniform(-1, 1) * 10.0 ** generator.randint(-30, 30) for _ in range(2000)]
    values += [7.798651, 0.1 + 0.2, 5e-324, float_info.max, inf, -inf]
    sqlite.load({"a": float}, [[value] for value in values], "cases")
    assert run_sql(rulegen.train(spec), sqlite) == [(value, value < 0) for value in values]
