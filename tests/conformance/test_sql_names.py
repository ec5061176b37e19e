"""No name of an input or a decision collides with one that the SQL makes up."""

import pytest

import rulegen
from rulegen import RulegenError
from tests.building import build_files
from tests.conformance.executors import build_sql
from tests.conformance.test_sql_extremes import assert_matches_classify

GENERATED_NAMES = [
    *("row", "original", "cases", "row of cases", "one_case", "answers", "decided", "made_up"),
    *("invalid", "why_invalid", "error", "value", "value_2", "size", "unit", "constant", "column1"),
    *(
        "step_1",
        "step_2",
        "step",
        "state",
        "key",
        "type",
        "json",
        "rowid",
        "true",
        "want_1",
        "got_1",
    ),
]


def check_policy(database, inputs, decisions):
    spec = {"attributes": dict.fromkeys(inputs, "number"), "decisions": decisions}
    model = rulegen.train({**spec, "outcome": [*decisions]})
    rows = [[scale * (i + 1.25) for i in range(len(inputs))] for scale in (1, -3, 1e300)]
    assert_matches_classify(model, database, dict.fromkeys(inputs, float), rows)
    files = build_files(model, f"sql:{database.dialect}", "tests")
    assert database.query(files[f"rules.{database.dialect}.self-test.sql"]) == []


@pytest.mark.slow
def test_inputs_with_generated_names(database):
    total = " + ".join(f"`{name}`" for name in GENERATED_NAMES)
    check_policy(database, GENERATED_NAMES, {"y": f"round({total}, 1)", "z": "round(y * 0.7, 1)"})


@pytest.mark.slow
def test_decisions_with_generated_names(database):
    pairs = zip(GENERATED_NAMES, ["a", *GENERATED_NAMES], strict=False)
    check_policy(database, ["a"], {name: f"`{operand}` * 1.5" for name, operand in pairs})


def test_unused_columns_with_generated_names(database):
    model = rulegen.train({"attributes": {"row": "integer"}, "decisions": {"price": "50 - row"}})
    columns = dict.fromkeys((name for name in GENERATED_NAMES if name != "row of cases"), int)
    assert_matches_classify(model, database, columns, [[7] * len(columns)])


def test_an_added_column_does_not_repeat_the_name_of_an_input(database):
    model = rulegen.train({"attributes": {"invalid": "integer"}, "decisions": {"y": "invalid + 1"}})
    database.load({"invalid": int}, [[7]], "cases")
    sql = build_sql(model, database.dialect)[f"rules.{database.dialect}.why-invalid.sql"]
    rows = database.query(f"SELECT invalid, _invalid FROM ({sql}) AS answers")
    assert [*map(tuple, rows)] == [(7, None)]


TABLE = {"table": [["a", "y"], ["< 1", "1"], [">= 1", "2"]]}


@pytest.mark.parametrize(
    ("inputs", "decisions"),
    [
        (["a"], {"貸" * 21 + "甲": "a + 1", "貸" * 21 + "乙": "a + 2"}),
        (["貸" * 21 + "甲"], {"貸" * 21 + "乙": "貸" * 21 + "甲 + 1"}),
        (
            ["a"],
            {
                **{"x" * 63 + suffix: {**TABLE, "outcome": "y"} for suffix in "12"},
                "z": f"{'x' * 63}1 + {'x' * 63}2",
            },
        ),
    ],
)
def test_answers_that_postgres_truncates_to_one_name(inputs, decisions):
    model = rulegen.train({"attributes": dict.fromkeys(inputs, "number"), "decisions": decisions})
    with pytest.raises(RulegenError, match=r"(?s)cannot hold both the columns .*Rename"):
        build_files(model, "sql:postgres")
    assert build_files(model, "sql:duckdb")
