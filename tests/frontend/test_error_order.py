"""An error in the formula of a list is reported before the name errors that it causes."""

import pytest

import rulegen

ATTRIBUTES = {"lines": {"items": {"fields": {"net": "number", "rate": "number"}}}}
CONSUMERS = [
    {"for_each": "groups", "formula": "rate * 2"},
    {"for_each": "groups", "table": [["rate", "tax"], ["< 1", 0], [">= 1", 1]]},
    "count(groups[rate > 1])",
]


@pytest.mark.parametrize("consumer", CONSUMERS)
@pytest.mark.parametrize("groups", ["max(lines)", "lines + 1", "lines[rate >"])
@pytest.mark.parametrize("order", [list, reversed])
def test_the_error_in_the_list_is_reported(consumer, groups, order):
    decisions = dict(order([("groups", groups), ("tax", consumer)]))
    with pytest.raises(rulegen.RulegenError, match="in `groups`, "):
        rulegen.train({"attributes": ATTRIBUTES, "decisions": decisions})


def test_a_name_error_is_reported_if_the_list_is_valid():
    tax = {"for_each": "groups", "formula": "rat * 2"}
    decisions = {"groups": "lines[net > 0]", "tax": tax, "total": "sum(groups.tax)"}
    with pytest.raises(rulegen.RulegenError, match="in `tax`, there is no input or decision `rat`"):
        rulegen.train({"attributes": ATTRIBUTES, "decisions": decisions})
