"""A policy gets exact regions where they can be decided, and a table keeps them in any form."""

import datetime as dt
import json
import subprocess
import sys

import pytest

import rulegen
from tests.analysis.diff.test_edits import make_variant, run_diff

ATTRIBUTES = {"x": {"type": "integer", "min": 0, "max": 20}, "n": {"type": "integer", "min": 1}}


def make_bands(limit, low="low", high="high"):
    return {"table": [["x", "band"], [f"< {limit}", low], [f">= {limit}", high]]}


def make_policy(attributes=ATTRIBUTES, **decisions):
    return {"attributes": attributes, "decisions": decisions}


def list_changes(old, new):
    """Return the conditions, the outcomes and the exactness of each change."""
    changes = rulegen.diff(old, new).changes
    return [(" and ".join(map(str, c.conditions)), c.old, c.new, c.is_exact) for c in changes]


@pytest.mark.parametrize("flags", [[], ["--markdown"], ["--json"]])
def test_the_form_of_a_table_does_not_change_its_diff(cli, flags):
    def make_specs(limit):
        table, keys = make_bands(limit), {"attributes": {"x": ATTRIBUTES["x"]}}
        return keys | table, keys | table | {"gaps": "blank"}, keys | {"decisions": {"band": table}}

    pairs = zip(make_specs(5), make_specs(8), strict=True)
    (output,) = {run_diff(cli, old, new, *flags).out for old, new in pairs}
    assert "x is from 5 to below 8" in output


def test_a_blank_is_not_a_gap(cli):
    old = {"table": [["x", "y"], ["< 5", "a"]], "gaps": "allow"}
    new = old | {"gaps": "blank"}
    (change,) = json.loads(run_diff(cli, old, new, "--json").out)["changes"]
    assert (change["region"], change["gap"], change["new"]) == ({"x": ">= 5"}, "old", None)
    assert "x is at least 5: (no rule) → blank" in run_diff(cli, old, new).out


def test_linked_tables_have_regions_with_a_trace():
    fees = {"table": [["band", "fee"], ["low", 1], ["high", 4]]}
    old, new = (make_policy(band=make_bands(limit), fee=fees) for limit in (5, 8))
    assert list_changes(old, new) == [("x is from 5 to below 8", 4, 1, True)]
    assert [line[:9] for line in rulegen.diff(old, new).changes[0].through] == [
        "band: hig",
        "fee: 4, b",
    ]


@pytest.mark.parametrize("test", ["x >= {}", "{} <= x", "not(x < {})", "x > {} - 1"])
def test_a_formula_that_only_tests_inputs_has_regions(test):
    old, new = (make_policy(adult=test.format(limit)) for limit in (16, 18))
    (change,) = rulegen.diff(old, new, [{"x": x} for x in range(21)]).changes
    assert (change.is_exact, change.old, change.new, change.rows) == (True, True, False, 2)


@pytest.mark.parametrize(("formula", "is_exact"), [("band * n", True), ("band * (n - 1)", False)])
def test_a_region_under_a_formula_is_exact_only_if_all_of_it_changes(cli, formula, is_exact):
    old, new = (make_policy(band=make_bands(limit, 1, 4), fee=formula) for limit in (5, 8))
    assert list_changes(old, new) == [("x is from 5 to below 8", {}, {}, is_exact)]
    (change,) = json.loads(run_diff(cli, old, new, "--json").out)["changes"]
    assert change["within"] == {"x": "[5..8)"}
    assert change["region"] == (change["within"] if is_exact else None)
    assert ("in some cases" in change["when"]) != is_exact


def test_rows_with_formulas_leave_the_other_rows_their_regions():
    old = {"attributes": ATTRIBUTES, "table": [["x", "y"], ["< 5", 1], [">= 5", "= n * 2"]]}
    new = make_variant(old, ("table", 1, 1, 3), ("table", 2, 1, "= n + 1"))
    assert list_changes(old, new) == [
        ("x is below 5", 1, 3, True),
        ("x is at least 5", {}, {}, False),
    ]


def test_an_edit_of_a_large_scorecard_is_bounded_by_its_row():
    names = [f"c{index}" for index in range(14)]
    rows = [[*("> 0" if n == name else "-" for n in names), 2**i] for i, name in enumerate(names)]
    points = {"table": [[*names, "points"], *rows], "hit_policy": "sum"}
    old = make_policy(dict.fromkeys(names, "integer"), points=points)
    new = make_variant(old, ("decisions", "points", "table", 3, 14, 5))
    assert list_changes(old, new) == [("c2 is above 0", {}, {}, True)]


def test_many_edited_rows_under_a_formula_are_merged():
    def make_rates(increase):
        rows = [[index, index + increase + 1] for index in range(40)]
        rates = {"table": [["x", "rate"], *rows], "default": 1}
        return make_policy(ATTRIBUTES | {"x": "integer"}, rate=rates, fee="rate * n")

    ((conditions, *_outcomes, is_exact),) = list_changes(make_rates(0), make_rates(1))
    assert is_exact and conditions == "x is from 0 to 39"


def test_values_that_python_holds_equal_or_prints_alike_differ():
    def collect(value):
        return {"table": [["x", "y"], ["< 5", value]], "hit_policy": "collect"}

    assert list_changes(collect("1"), collect("true")) == [("x is below 5", (1,), (True,), True)]
    day = make_policy(y='if x < 5 then date("2030-01-01") else date("2031-01-01")')
    table = make_policy(y=make_bands(5, "2030-01-01", "2031-01-01"))
    assert not rulegen.diff(day, table).changes
    text = make_policy(y='if x < 5 then "2030-01-01" else "2031-01-01"')
    assert list_changes(table, text)[0][1:3] == (dt.date(2030, 1, 1), "2030-01-01")


def test_a_gap_outside_the_outcome_is_a_change():
    def make_spec(limit):
        unused = {"table": [["x", "band"], [f"< {limit}", "low"]], "gaps": "allow"}
        requirement = {"when": {"x": "0"}, "then": {"band": "low"}}
        return make_policy(band=unused, y="x > 2") | {"outcome": "y", "require": [requirement]}

    assert list_changes(make_spec(9), make_spec(8)) == [("x is 8", True, None, True)]


@pytest.mark.parametrize("is_open", [False, True])
def test_reordered_values_are_an_edit_but_no_difference(is_open):
    old, new = (
        {"attributes": {"c": {"values": values, "open": is_open}}, "default": "n"}
        | {"table": [["c", "y"], ["a", "y"], ["b", "m"]]}
        for values in (["a", "b", "c"], ["b", "a", "c"])
    )
    diff = rulegen.diff(old, new)
    assert not diff and [(edit.kind, edit.subject) for edit in diff.edits] == [("input", "c")]


@pytest.mark.slow
def test_a_table_in_a_policy_does_not_load_the_solver():
    old, new = (make_policy(band=make_bands(limit) | {"gaps": "blank"}) for limit in (5, 8))
    code = f"import rulegen, sys; assert rulegen.diff({old}, {new}); sys.exit('z3' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_gap_before_a_formula_has_the_region_of_its_edit():
    def make_spec(limit, **decisions):
        rate = {"table": [["x", "rate"], [f"< {limit}", 2]], "gaps": "allow"}
        return make_policy(rate=rate, **(decisions or {"fee": "rate * n"}))

    region = "x is from 5 to below 8"
    assert list_changes(make_spec(8), make_spec(5)) == [(region, {}, None, True)]
    assert list_changes(make_spec(5), make_spec(8)) == [(region, None, {}, True)]

    fee = {"table": [["total", "fee"], ["< 10", 1]], "gaps": "allow"}
    old, new = (make_spec(limit, total="rate * n", fee=fee) for limit in (8, 5))
    (change,) = rulegen.diff(old, new, [{"x": 6, "n": 1}, {"x": 6, "n": 9}]).changes
    assert ([*map(str, change.conditions)], change.is_exact, change.rows) == ([region], False, 1)


def test_a_kind_of_change_omits_the_outcomes_that_no_edit_reaches():
    old, new = (make_policy(net="n * 2", tax=f"n * {rate}") for rate in (3, 4))
    assert [change.kind for change in rulegen.diff(old, new).changes] == ["a change in tax"]
