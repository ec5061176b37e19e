"""The model file of a policy with lists, functions and preconditions."""

import json
from functools import cache

import pytest

import rulegen
from rulegen.analysis.rebinding import rebind_decision
from rulegen.model.scopes import build_scope
from rulegen.model.serialization import dump_model, load_model

LINE = {"price": {"type": "number", "min": 0}, "kind": ["food", "other"], "unused": "text"}
SPEC = {
    "attributes": {
        "customer": {"fields": {"limit": "number"}},
        "lines": {"items": {"fields": LINE}, "max_items": 9},
    },
    "functions": {
        "half": {"parameters": {"x": "number"}, "formula": "x / 2"},
        "quarter": {"parameters": {"x": "number"}, "formula": "half(half(x))", "title": "A fourth"},
    },
    "preconditions": [{"formula": "count(lines) > 0", "note": "Not empty."}],
    "decisions": {
        "fee": {
            "for_each": "lines",
            "table": [["price", "fee"], ["> customer.limit", 1], ["<= customer.limit", 0]],
        },
        "bill": "{day: quarter(sum(lines.fee)), prices: lines.price}",
        "due": "bill.day + 1",
    },
    "require": [
        {"for_each": "lines", "when": {"kind": "food"}, "then": {"fee": "0..1"}, "up_to": 3}
    ],
    "outcome": ["bill", "due"],
}
RECORD = {"customer": {"limit": 1}, "lines": [{"price": 2, "kind": "food"}]}


@cache
def dump_policy():
    return dump_model(rulegen.train(SPEC))


def test_every_part_is_read_back():
    model, copy = rulegen.train(SPEC), load_model(dump_policy())
    assert dump_model(copy) == dump_policy()
    assert copy.classify(RECORD) == ((0.25, (2,)), 1.25)
    for part in ("fingerprint", "shapes", "functions", "preconditions", "requirements"):
        assert getattr(copy, part) == getattr(model, part)
    assert copy.functions["quarter"].title == "A fourth"


def test_a_decision_is_unchanged_by_rebinding_it_to_its_own_model():
    model = load_model(dump_policy())
    for decision in model.decisions.values():
        rebound = rebind_decision(decision, build_scope(model))
        assert (rebound.terms, rebound.iterations) == (decision.terms, decision.iterations)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("shapes",), []),
        (("shapes", 0, "name"), "other"),
        (("shapes", 0, "fields", "limit"), "lines.price"),
        (("shapes", 1, "max_items"), 8),
        (("shapes", 1, "min_items"), -1),
        (("shapes", 1, "item"), "lines"),
        (("functions",), []),
        (("functions", 0, "calls"), ["half"]),
        (("functions", 1, "calls"), []),
        (("functions", 1, "name"), "half"),
        (("functions", 0, "model", "decisions", 0, "formula"), "x / 3"),
        (("preconditions",), []),
        (("preconditions", 0, "formula"), "count(lines)"),
        (("decisions", 0, "for_each"), ""),
        (("decisions", 0, "for_each"), "customer"),
        (("decisions", 0, "for_each"), "due"),
        (("decisions", 1, "formula"), "1"),
        (("requirements", 0, "for_each"), "nothing"),
        (("requirements", 0, "up_to"), -1),
    ],
)
def test_a_damaged_file_is_refused(path, value):
    document = parent = json.loads(dump_policy())
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    with pytest.raises(rulegen.RulegenError, match="this model file is damaged"):
        load_model(json.dumps(document))
