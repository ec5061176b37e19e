"""`differences` against trying a record from every cell of the grid."""

from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulegen.analysis import compare
from rulegen.analysis.compare import find_differences
from rulegen.analysis.compile.routing import attach_rules
from rulegen.datatypes import Attribute, Outcome, regions, types
from rulegen.model import Condition, Leaf, Result
from tests.helpers import enumerate_records
from tests.strategies import attributes, make_list_model, make_rule, rule_lists

SMALL = st.sampled_from([0, 1, 10])


def find_first_result(rules, codes):
    return next((rule.result for rule in rules if rule.matches(codes)), None)


@pytest.mark.slow
@given(st.data())
def test_differences_are_exact_and_disjoint(data):
    columns = [data.draw(attributes(name)) for name in "xyz"]
    domain = regions.build_domain(columns)
    first = data.draw(rule_lists(columns, st.sampled_from("ab")))
    second = data.draw(rule_lists(columns, st.sampled_from("ab")) | st.permutations(first))
    models = [
        make_list_model(columns, [Outcome("o", ("a", "b"))], rules) for rules in (first, second)
    ]
    trees = [
        m.rulesets[0].tree if data.draw(st.booleans()) else Leaf(m.rules, gap=True) for m in models
    ]
    # Small trees must take the ways of deep and wide ones too.
    with patch.multiple(
        compare, _SPINE_DEPTH=data.draw(SMALL), _WIDE_BRANCH_COUNT=data.draw(SMALL)
    ):
        actual = list(find_differences(*trees, domain))
    for record in enumerate_records(columns, *models):
        codes = {column.name: column.encode(record[column.name]) for column in columns}
        results = find_first_result(first, codes), find_first_result(second, codes)
        hits = [d[1:] for d in actual if all(codes[n] in v for n, v in d.region.items())]
        assert hits == ([results] if results[0] != results[1] else [])


@pytest.mark.slow
@given(st.data())
def test_any_list_can_be_attached_to_any_tree(data):
    columns = [data.draw(attributes(name)) for name in "xy"]
    domain = regions.build_domain(columns)
    shape, rules = (data.draw(rule_lists(columns, st.sampled_from("ab"), False)) for _ in "12")
    tree = attach_rules(
        make_list_model(columns, [Outcome("o", ("a", "b"))], shape).rulesets[0].tree, rules, domain
    )
    assert not list(
        find_differences(tree, Leaf(tuple(rules), True), domain, key=lambda rule: rule.id)
    )


def test_long_chains_are_compared_without_listing_what_falls_through():
    columns = [Attribute(f"x{i}", types.NUMBER) for i in range(120)]
    tests = [Condition(column, column.select(">", 0)) for column in columns]
    rules = [make_rule(f"R{i}", (tests[i], tests[i + 60]), "yes") for i in range(60)]
    otherwise = make_rule("else", (), "no")
    chain, domain = Leaf((*rules, otherwise)), regions.build_domain(columns)
    budget = regions.Budget(100_000)
    assert not list(find_differences(chain, Leaf((*rules[::-1], otherwise)), domain, budget))
    difference = next(find_differences(chain, Leaf((*rules[:-1], otherwise)), domain, budget))
    assert (difference.left, difference.right) == (
        Result.from_labels("yes"),
        Result.from_labels("no"),
    )
