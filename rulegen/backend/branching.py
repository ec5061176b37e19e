"""A tree as nested `if`s over tests of single attributes, for code and for users' templates."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from rulegen.datatypes import Attribute, Region, Value, ValueSet
from rulegen.datatypes.attribute import Limit
from rulegen.datatypes.value_set import BLANK, cache_per_attribute
from rulegen.model import Leaf, Node, Rule, RuleSet, SingleHit
from rulegen.model.rules.tree import count_leaves


class Test(Struct, frozen=True):
    """A test of one attribute's checked value, without what is known already.

    A value that is not blank passes if it is among the `members` or keeps all the limits of one of
    the `spans`; if `negated`, it passes if it does not. So no members, negated, is "not blank".
    """

    attribute: Attribute
    members: tuple[Value, ...] = ()
    spans: tuple[tuple[Limit, ...], ...] = ()
    negated: bool = False
    blank: bool | None = None
    """Whether blank passes, or None if the value cannot be blank here."""


class TreeFlattener[Statement]:
    """Makes the statements that go down `tree`, which is by default that of `ruleset`.

    `make_answer` gets rules with one result: none in a gap, and otherwise just one if `by_rule`.
    """

    def __init__(
        self,
        ruleset: SingleHit,
        make_if: Callable[[Sequence[Test], list[Statement]], Statement],
        make_answer: Callable[[Sequence[Rule]], Statement],
        *,
        by_rule: bool = False,
        tree: Node | None = None,
    ) -> None:
        self.ruleset, self.by_rule = ruleset, by_rule
        self.make_if, self.make_answer = make_if, make_answer
        self.sizes = count_leaves(tree or ruleset.tree)

    def flatten(self, node: Node, region: Region) -> list[Statement]:
        """Return the block for `node`. Every block answers, so there is no `else`.

        A split's largest branch comes last and needs no block of its own, so each block holds at
        most half of the leaves around it.
        """
        statements = []
        while not isinstance(node, Leaf):
            attribute, remaining = self.ruleset.by_name[node.attribute], region[node.attribute]
            _, last = max((self.sizes[id(child)], i) for i, child in enumerate(node.children))
            # Blanks go first, so that no later test needs to mind them.
            for i, values in sorted(enumerate(node.values), key=lambda item: not item[1].blank):
                if i != last:
                    body = self.flatten(node.children[i], node.narrow(region, i))
                    statements.append(
                        self.make_if([build_test(attribute, values, remaining)], body)
                    )
                    # A later test need not repeat a limit, but a category is clearest in full.
                    remaining -= values & BLANK if attribute.is_enumerated else values
            region, node = node.narrow(region, last), node.children[last]
        for open_tests, _, rules in node.list_branches(region, by_rule=self.by_rule):
            tests, answer = build_tests(self.ruleset, open_tests, region), self.make_answer(rules)
            statements.append(self.make_if(tests, [answer]) if tests else answer)
        return statements


def build_tests(ruleset: RuleSet, region: Region, within: Region | None = None) -> list[Test]:
    """Return the tests for `region`, given that the record is valid, or is `within` another."""
    within = within or ruleset.domain
    return [build_test(ruleset.by_name[n], values, within[n]) for n, values in region.items()]


@cache_per_attribute
def build_test(attribute: Attribute, values: ValueSet, within: ValueSet) -> Test:
    """Return the shortest test for `values`, given that the value is `within` a set."""
    values &= within
    blank = values.blank if within.blank else None
    if values.edges == within.edges:
        return Test(attribute, negated=True, blank=blank)
    if attribute.is_enumerated:
        negated = values.should_negate(within, len(attribute.choices))
        codes = (within - values if negated else values).list_indexes()
        return Test(attribute, tuple(map(attribute.decode, codes)), (), negated, blank)
    spans = tuple(map(tuple, attribute.iter_limits(values, within)))
    if len(spans) > 1:
        excluded = tuple(map(tuple, attribute.iter_limits(within - values)))
        if points := _list_points(excluded):
            return Test(attribute, points, (), True, blank)
    if points := _list_points(spans):
        return Test(attribute, points, blank=blank)
    return Test(attribute, spans=spans, blank=blank)


def _list_points(spans: tuple[tuple[Limit, ...], ...]) -> tuple[Value, ...]:
    """Return the values of `spans` if each span is a single value."""
    are_points = all(len(limits) == 1 and limits[0].operator == "==" for limits in spans)
    return tuple(limits[0].value for limits in spans) if are_points else ()
