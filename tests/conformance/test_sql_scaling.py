"""Large policies run on every engine, and their SQL grows no faster than they do."""

from functools import cache

import pytest

import rulegen
from rulegen import RulegenError
from tests.building import build_files
from tests.conformance.test_sql_extremes import assert_matches_classify, run_sql

pytestmark = pytest.mark.slow
ATTRIBUTES = {"band": {"type": "integer", "min": 0}, "amount": "number"}
ROWS = [[0, 10.5], [3, 1234.56], [68, -7.25], [699, 99.99], [5, 1e305], [-1, 1.0]]


def make_long_table(size):
    rows = ([f"= {i}", f"= amount * {(100 + i) / 1e4} + {i % 7 + 1}"] for i in range(size))
    table = [["band", "fee"], *rows, ["-", "0"]]
    return {"fee": {"table": table, "hit_policy": "first"}}


def make_varied_table(size):
    """Return a table in which no two formulas have the same shape."""

    def make_formula(index):
        signs = f"{index:010b}".replace("0", "+").replace("1", "-")
        return f"= amount * 0.3 + ({''.join(f'1 {sign} ' for sign in signs)}{index})"

    table = [["band", "fee"], *([f"= {i}", make_formula(i)] for i in range(size)), ["-", "0"]]
    return {"fee": {"table": table, "hit_policy": "first"}}


def make_long_sum(size):
    rows = ([f">= {i}", f"= amount * {(100 + i) / 1e4} + {i % 7 + 1}"] for i in range(size))
    return {"fee": {"table": [["band", "fee"], *rows], "hit_policy": "sum"}}


def make_chained_rounds(size):
    rounds = {f"s{i + 1}": f"round(s{i} * 1.001 + 0.5, 2)" for i in range(size)}
    return {"s0": "amount + band", **rounds}


def make_chained_tables(size):
    decisions = {"s0": "amount > band"}
    for i in range(size):
        table = [[f"s{i}", "band", f"s{i + 1}"], ["true", f"!= {i}", "true"], ["-", "-", "false"]]
        decisions[f"s{i + 1}"] = {"table": table, "hit_policy": "first"}
    return decisions


def make_many_outcomes(size):
    return {f"s{i}": f"round(amount * {(100 + i) / 1e4} + band, 2)" for i in range(size)}


SIZES = {
    make_long_table: 700,
    make_varied_table: 700,
    make_long_sum: 700,
    make_chained_rounds: 120,
    make_chained_tables: 200,
    make_many_outcomes: 200,
}


@cache
def train_policy(make_decisions, size):
    return rulegen.train({"attributes": ATTRIBUTES, "decisions": make_decisions(size)})


@pytest.mark.parametrize("make_decisions", SIZES)
def test_a_large_policy_runs(database, make_decisions, request):
    size = SIZES[make_decisions]
    if database.dialect == "spark" and size > 200:
        size //= 5  # Its planner takes several seconds for each 100 rows.
    if database.dialect == "postgres" and make_decisions is make_long_sum:
        database.connection.execute("SET jit = off")  # As the manual says.
        request.addfinalizer(lambda: database.connection.execute("RESET jit"))
    model = train_policy(make_decisions, size)
    assert_matches_classify(model, database, {"band": int, "amount": float}, ROWS)


@pytest.mark.parametrize("depth", [2, 3, 4, 9])
@pytest.mark.parametrize("is_expression", [False, True])
def test_chains_on_both_sides_of_the_limit_of_the_spark_analyzer(database, depth, is_expression):
    formula = "amount"
    for _ in range(depth):
        formula = f"round({formula} * 1.1 - band, 2)"
    table = {"table": [["band", "fee"], ["< 100", f"= {formula}"], [">= 100", "0"]]}
    spec = table if is_expression else {"decisions": {"fee": table}}
    model = rulegen.train({"attributes": ATTRIBUTES, **spec})
    assert_matches_classify(model, database, {"band": int, "amount": float}, ROWS)


def test_the_rule_ids_of_a_long_chain(database):
    model = train_policy(make_chained_tables, SIZES[make_chained_tables])
    database.load({"band": int, "amount": float}, [[3, 40.5]], "cases")
    steps = model.explain({"band": 3, "amount": 40.5}).steps
    expected = tuple(steps[ruleset.name].rules[0] for ruleset in model.rulesets)
    assert run_sql(model, database, "rule-id.sql") == [expected]


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "spark"])
@pytest.mark.parametrize("make_decisions", SIZES)
def test_ten_times_the_policy_gives_about_ten_times_the_text(dialect, make_decisions):
    size = SIZES[make_decisions]
    small, large = (
        build_files(train_policy(make_decisions, count), f"sql:{dialect}", "tests")
        for count in (size // 10, size)
    )
    ratios = {name: len(large[name]) / len(small[name]) for name in small if name.endswith(".sql")}
    assert max(ratios.values()) < 15, ratios


def test_more_answers_than_postgres_has_columns_are_refused():
    decisions = {f"s{i}": f"band > {i}" for i in range(1700)}
    model = rulegen.train({"attributes": {"band": "integer"}, "decisions": decisions})
    with pytest.raises(RulegenError, match=r"needs 1,7.. columns at once"):
        build_files(model, "sql:postgres")
