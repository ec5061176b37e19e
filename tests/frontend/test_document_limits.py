"""Nested calls and nested lists are refused at a stated limit, and work up to it."""

import math

import pytest

import rulegen
from rulegen.errors import RulegenError


def make_call_chain(function_count, template):
    """Return a spec in which each function calls the previous one, as `f` in `template`."""
    formulas = ["a + 1", *(template.replace("f(", f"f{i}(") for i in range(function_count - 1))]
    functions = {
        f"f{index}": {"parameters": {"a": "number"}, "formula": formula}
        for index, formula in enumerate(formulas)
    }
    decisions = {"result": f"f{function_count - 1}(n)"}
    return {"attributes": {"n": "number"}, "functions": functions, "decisions": decisions}


def test_calls_that_double_in_each_function_are_refused():
    with pytest.raises(RulegenError, match=r"`f10` is past .* 2,000 calls within a function"):
        rulegen.train(make_call_chain(40, "f(a) + f(a + 0.5)"))


@pytest.mark.parametrize(("function_count", "template"), [(480, "f(a)"), (8, "f(a)" + " + a" * 55)])
def test_levels_are_counted_through_calls(function_count, template):
    with pytest.raises(RulegenError, match="150 levels, with those of the functions that it calls"):
        rulegen.train(make_call_chain(function_count, template))


@pytest.mark.slow
@pytest.mark.parametrize(("function_count", "addend_count"), [(24, 1), (3, 30)])
def test_calls_near_the_limit_on_levels_run_everywhere(function_count, addend_count, tmp_path):
    spec = make_call_chain(function_count, "f(a)" + " + a" * addend_count)
    spec["require"] = [{"higher": "n", "never_lowers": "result"}]
    targets = ["python", "javascript", "sql:duckdb"]
    model = rulegen.build(spec, out=tmp_path, name="chain", targets=targets).model
    expected = 2 + (function_count - 1) * addend_count
    assert model.classify({"n": 1}) == expected
    assert model.classify_table([{"n": 1}])[0]["result"] == expected


@pytest.mark.parametrize(
    "item",
    [
        {"items": "integer", "min_items": 1000},
        {"fields": {"cells": {"items": "integer", "min_items": 1000}}},
    ],
)
def test_required_items_are_multiplied_through_nested_lists(item):
    attributes = {"rows": {"items": item, "min_items": 101}}
    with pytest.raises(RulegenError, match=r"`rows` is past .* 100,000 items that nested lists"):
        rulegen.train({"attributes": attributes, "decisions": {"row count": "count(rows)"}})


def test_a_sum_of_opposite_infinities_is_too_large():
    spec = {"attributes": {"xs": {"items": "number"}}, "decisions": {"total": "sum(xs)"}}
    with pytest.raises(ValueError, match="too large to compute"):
        rulegen.train(spec).classify({"xs": [math.inf, -math.inf]})
