"""The proof of a tree that is one long spine takes steps in about proportion to its length."""

import random
import sys

import pytest
from msgspec.structs import replace

from rulegen.datatypes import Attribute, ValueSet, types
from rulegen.model import Condition, Leaf, Split
from rulegen.model.rules.tree import assemble
from tests.helpers import replace_decision
from tests.internals import emit_source, prove_module, prove_rules
from tests.shapes import LABELS, build_model
from tests.strategies import make_rule

FLAG = Attribute("flag", types.BOOLEAN)
SIDES = ValueSet.from_indexes([0]), ValueSet.from_indexes([1])


def build_spine(length, columns, forked, ordered):
    """Each split cuts the least value off one of the columns, with one or two rules for it.

    The rules either count on their order, or state all their conditions and are shuffled.
    """
    numbers = [Attribute(f"x{i}", types.INTEGER) for i in range(columns)]
    nodes, rules, passed = [], [], {}

    def build_leaf(*conditions):
        known = {} if ordered else dict(passed)
        for condition in conditions:
            earlier = known.get(condition.attribute, condition.values)
            known[condition.attribute] = condition.values & earlier
        when = tuple(Condition(*condition) for condition in known.items())
        rules.append(make_rule(f"R{len(rules)}", when, LABELS[len(rules) % 3]))
        return Leaf((rules[-1],))

    for i in range(length):
        x = numbers[i % columns]
        low, rest = Condition(x, x.select("<", i)), x.select(">=", i)
        nodes.append(Split(x.name, (low.values & passed.get(x, x.domain), rest)))
        if forked:
            nodes += [Split(FLAG.name, SIDES), build_leaf(low, Condition(FLAG, SIDES[0]))]
        extra = [Condition(FLAG, SIDES[1])] if forked and not ordered else []
        nodes.append(build_leaf(low, *extra))
        passed[x] = rest
    nodes.append(build_leaf())
    if not ordered:
        random.Random(0).shuffle(rules)
    return build_model([*numbers, FLAG] if forked else numbers, rules, assemble(nodes))


def count_calls(function, *arguments):
    count = 0

    def count_call(frame, event, argument):
        nonlocal count
        count += event == "call"

    sys.setprofile(count_call)
    try:
        assert function(*arguments) is None
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.slow
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("forked", [False, True])
@pytest.mark.parametrize("columns", [1, 3])
def test_four_times_the_length_is_not_sixteen_times_the_steps(columns, forked, ordered):
    def count_steps(length):
        model = build_spine(length, columns, forked, ordered)
        source = emit_source(model)
        return count_calls(prove_rules, model), count_calls(prove_module, source.encode(), model)

    for short, long in zip(count_steps(150), count_steps(600), strict=True):
        assert long < 6 * short


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("index", [0, 77, 198])
def test_a_wrong_rule_anywhere_on_a_spine_is_found(index, ordered):
    model = build_spine(200, 3, False, ordered)
    rules = [replace(rule, id="other") if rule.id == f"R{index}" else rule for rule in model.rules]
    failure = prove_rules(replace_decision(model, rules=tuple(rules)))
    assert failure.message == f"the tree finds R{index}, the list other"
    assert model.explain(failure.record).rule == f"R{index}"
