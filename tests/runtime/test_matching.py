"""The vectorised core against the first-match reading of the rules, one row at a time."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rulegen.datatypes import Attribute, Outcome, ValueSet, types
from rulegen.model import Condition, Leaf, Split
from rulegen.runtime.vector.matching import GAP, RuleMatcher, mask_region
from rulegen.testing import boundary_records
from tests.strategies import make_rule, make_tree_model, tree_models

OUTCOMES = [Outcome("y", ("a", "b"))]


def as_columns(model, rows):
    def build_column(attribute):
        blank, kind = (-1, np.int16) if attribute.is_enumerated else (np.nan, np.float64)
        codes = (row[attribute.name] for row in rows)
        return np.array([blank if code is None else code for code in codes], kind)

    return {attribute.name: build_column(attribute) for attribute in model.attributes}


def find_first_matches(model, rows):
    return [next((i for i, r in enumerate(model.rules) if r.matches(row)), GAP) for row in rows]


def with_rules(attributes, rules, tree):
    return make_tree_model(tree, rules, attributes, OUTCOMES, [a.name for a in attributes], "Drawn")


@pytest.mark.slow
@given(st.data())
def test_trees_chains_and_regions_agree_with_the_rules(data):
    model = data.draw(tree_models())
    records = data.draw(st.lists(boundary_records(model), min_size=8, max_size=8))
    rows = [{a.name: a.encode(record[a.name]) for a in model.attributes} for record in records]
    columns = as_columns(model, rows)
    for ruleset in (
        model.rulesets[0],
        replace(model.rulesets[0], tree=Leaf(model.rules, gap=True)),
    ):
        assert RuleMatcher(ruleset)(columns, 8).tolist() == find_first_matches(model, rows)
    for rule in model.rules:
        inside = [rule.matches(row) for row in rows]
        assert mask_region(rule.region, columns, 8).tolist() == inside
        for name, values in rule.region.items():
            outside = [row[name] not in values for row in rows]
            assert mask_region({name: ~values}, columns, 8).tolist() == outside


@pytest.mark.slow
@pytest.mark.parametrize("count", [63, 64, 65, 1024, 1300])
def test_long_chain_in_several_batches(count):
    draw = random.Random(count)
    x = Attribute("x", types.NUMBER, optional=True)
    c = Attribute("c", types.CATEGORY, tuple(map(str, range(60))), optional=True)
    rules = []
    for i in range(count):
        span = ValueSet.from_span(low := draw.randrange(count), low + 9, blank=i % 50 == 9)
        categories = ValueSet.from_indexes(draw.sample(range(60), 9), blank=i % 3 == 0)
        rules.append(make_rule(f"R{i}", (Condition(x, span), Condition(c, categories)), "a"))
    model = with_rules([x, c], rules, Leaf(tuple(rules), gap=True))
    decide = RuleMatcher(model.rulesets[0])
    for _ in range(2):
        xs, cs = [None, *range(count)], [None, *range(60)]
        rows = [{"x": draw.choice(xs), "c": draw.choice(cs)} for _ in range(60)]
        actual = decide(as_columns(model, rows * 50), 3000)
        assert actual.tolist() == find_first_matches(model, rows) * 50


@pytest.mark.slow
def test_deep_and_wide_trees():
    x = Attribute("x", types.INTEGER, min=0, max=2999)
    rules = [make_rule(f"R{i}", (Condition(x, x.select("==", i)),), "a") for i in range(3000)]
    deep = Leaf((rules[-1],))
    for i in reversed(range(2999)):
        deep = Split("x", (x.select("==", i), x.select(">", i)), (Leaf((rules[i],)), deep))
    wide = Split("x", tuple(r.region["x"] for r in rules), tuple(Leaf((r,)) for r in rules))
    codes = np.random.default_rng(0).integers(0, 3000, 5000)
    for tree in (deep, wide):
        model = with_rules([x], rules, tree)
        assert (RuleMatcher(model.rulesets[0])({"x": codes.astype(float)}, 5000) == codes).all()
        assert len(RuleMatcher(model.rulesets[0])({"x": np.empty(0)}, 0)) == 0
