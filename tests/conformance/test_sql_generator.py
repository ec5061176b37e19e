"""One generator writes the SQL of every model, and folds a lone decision into a flat CASE."""

import datetime as dt
from itertools import product

import pytest

import rulegen
from rulegen.backend.sql.formulas import INTRINSICS
from rulegen.expr.ir import Intrinsic
from tests.conformance.test_sql_extremes import assert_matches_classify

ATTRIBUTES = {
    "age": {"type": "integer", "min": 0, "optional": True},
    "plan": {"values": ["basic", "plus"], "optional": True},
}
HEADER = ["age", "plan", "fee", "due"]
ROWS = [["< 18", "-", "0", "2030-01-31"], [">= 18", "plus", "9.5", "blank"]]
DEFAULT_ROW = ["-", "-", "5", "2030-02-28"]
RECORDS = [*product([-1, 0, 17, 18, None], ["basic", "plus", "other", None])]


def make_table(rows, **keys):
    return {"table": [HEADER, *rows], "outcome": HEADER[2:], "hit_policy": "first", **keys}


def build_sql(spec, dialect, directory):
    """Return the model of `spec`, and its SQL files by suffix, without the fingerprint."""
    targets = [f"sql:{dialect}", "tests"]
    model = rulegen.build({"attributes": ATTRIBUTES, **spec}, directory, targets=targets).model
    return model, {
        path.name.split(".", 2)[2]: path.read_text("utf-8").replace(model.fingerprint, "")
        for path in directory.glob("*.sql")
    }


def test_every_intrinsic_has_a_lowering():
    assert set(INTRINSICS) == set(Intrinsic)


@pytest.mark.parametrize("gaps", ["blank", "allow"])
def test_a_gaps_key_does_not_change_the_sql_of_a_complete_table(gaps, tmp_path):
    rows = [ROWS[0], DEFAULT_ROW]
    _, expected = build_sql(make_table(rows), "duckdb", tmp_path / "without")
    _, files = build_sql(make_table(rows, gaps=gaps), "duckdb", tmp_path / "with")
    del expected["self-test.sql"], files["self-test.sql"]
    assert files == expected


@pytest.mark.parametrize("gaps", ["blank", "allow"])
@pytest.mark.parametrize("outcome", ["charge", "charge.due"])
def test_a_policy_of_one_table_is_a_flat_case(database, gaps, outcome, tmp_path):
    spec = {"decisions": {"charge": make_table(ROWS, gaps=gaps)}, "outcome": outcome}
    model, files = build_sql(spec, database.dialect, tmp_path)
    assert "step_1" not in "".join(files.values())
    assert_matches_classify(model, database, {"age": int, "plan": str}, RECORDS)
    assert database.query(files["self-test.sql"]) == []


def test_blank_outcomes_and_gaps_are_folded(database, tmp_path):
    _, files = build_sql(make_table(ROWS, gaps="blank"), database.dialect, tmp_path)
    assert "step_1" not in "".join(files.values())
    database.load({"age": int, "plan": str}, [[9, None], [18, "plus"], [18, "basic"]])
    rows = database.select([files[f"{part}.sql"] for part in ("fee", "due", "rule-id")])
    due = "2030-01-31" if database.dialect == "sqlite" else dt.date(2030, 1, 31)
    assert rows == [(0, due, "R1"), (9.5, None, "R2"), (None, None, None)]
    assert database.select([files["why-invalid.sql"]]) == [(None,)] * 3


def test_a_table_of_labels_gives_dates_as_classify_does(database, tmp_path):
    model, files = build_sql(make_table([ROWS[0], DEFAULT_ROW]), database.dialect, tmp_path)
    database.load({"age": int, "plan": str}, [[9, None]])
    assert model.classify({"age": 9, "plan": None}).due == "2030-01-31"
    assert database.select([files["due.sql"]]) == [("2030-01-31",)]
    assert database.query(files["self-test.sql"]) == []


def test_nested_arithmetic_keeps_its_parentheses(sqlite, tmp_path):
    attributes = {"income": "integer", "rent": "integer"}
    spec = {"attributes": attributes, "decisions": {"margin": "income - (rent + 1) * (3 - 1)"}}
    _, files = build_sql(spec, "sqlite", tmp_path)
    sqlite.load(dict.fromkeys(attributes, int), [[100, 9]], "cases")
    assert sqlite.query(files["sql"]) == [(0, 100, 9, 80)]
