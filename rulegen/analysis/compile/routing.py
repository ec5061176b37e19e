"""Routes a list of rules through a tree, to find which of them can apply in each part."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from rulegen.datatypes import Region, ValueSet
from rulegen.datatypes.regions import find_open_tests, intersect
from rulegen.datatypes.value_set import FULL_SET
from rulegen.model import Leaf, Node, Rule, Split
from rulegen.model.rules.tree import count_leaves, unfold

type _Seed = tuple[Node, Region, Sequence[Rule]]


def route_rules(rules: Sequence[Rule], split: Split, region: Region) -> list[list[Rule]]:
    """Return the rules that matter in each branch, given those that meet the split's region.

    They include all that can be the first to match there.
    """
    name, free = split.attribute, region[split.attribute]
    parts: list[list[Rule]] = [[] for _ in split.values]
    routes: dict[ValueSet, list[int]] = {}
    for rule in rules:
        values = rule.region.get(name, FULL_SET)
        if (branches := routes.get(values)) is None:
            branches = routes[values] = split.find_branches(values & free)
        for branch in branches:
            parts[branch].append(rule)
        # A rule that takes several branches whole hides them, or rising limits would be quadratic.
        if len(branches) > 2 and (find_open_tests(rule.region, region) or {}).keys() == {name}:
            free -= values
            routes.clear()
    return parts


def route_along_spine(
    rules: Sequence[Rule], tree: Split, region: Region
) -> Iterator[tuple[Region, Node, list[Rule]]]:
    """Yield each subtree beside a tree's spine and at its end, with the rules that matter there.

    The spine follows the largest branch of each split. Distributing all the rules at each step
    would be quadratic, so a rule is left alone for as long as it lies wholly on the spine.
    """
    steps = _trace_spine(tree, region)
    exits = defaultdict(list)
    for position, rule in enumerate(rules):
        if (overlap := intersect(region, rule.region)) is not None:
            exits[_find_exit_level(overlap, steps)].append(position)
    pending: list[int] = []
    for level, (split, current, child_region, _) in enumerate(steps):
        for position in exits[level]:
            heappush(pending, position)
        name, taken = split.attribute, []
        off_spine = current[name] - child_region[name]
        while pending and off_spine:
            rule = rules[position := heappop(pending)]
            if (tests := find_open_tests(rule.region, current)) is not None:
                taken.append(position)
                if tests.keys() <= {name}:
                    off_spine -= tests.get(name, FULL_SET)
        parts = route_rules([rules[position] for position in taken], split, current)
        for i in split.find_branches(current[name] - child_region[name]):
            yield split.narrow(current, i), split.children[i], parts[i]
        for position in taken:
            heappush(pending, position)
    remaining = sorted(pending + exits[len(steps)])
    yield steps[-1].child_region, steps[-1].child, [rules[position] for position in remaining]


class _SpineStep(NamedTuple):
    """A split on a spine, the records that reach it, and those that go on along the spine."""

    split: Split
    region: Region
    child_region: Region
    child: Node


def _trace_spine(tree: Split, region: Region) -> list[_SpineStep]:
    node: Node = tree
    sizes, steps = count_leaves(tree), []
    while isinstance(node, Split):
        taken = node.find_branches(region[node.attribute])
        _, largest = max((sizes[id(node.children[i])], i) for i in taken)
        steps.append(_SpineStep(node, region, node.narrow(region, largest), node.children[largest]))
        _, _, region, node = steps[-1]
    return steps


def _find_exit_level(records: Region, steps: Sequence[_SpineStep]) -> int:
    """Return the first step at which some of the records leave a spine."""
    return bisect_left(
        steps, True, key=lambda step: find_open_tests(step.child_region, records) != {}
    )


def _truncate_at_cover(rules: Sequence[Rule], region: Region) -> Sequence[Rule]:
    """Drop the rules that come after one which covers the whole region."""
    for i, rule in enumerate(rules):
        if find_open_tests(rule.region, region) == {}:
            return rules[: i + 1]
    return rules


def attach_rules(tree: Node, rules: Sequence[Rule], domain: Region) -> Node:
    """Return a tree of the same shape whose leaves hold a list of rules that has no gaps.

    Each leaf gets the rules that meet it, up to the first that covers it. Some of those may be
    hidden there by several earlier rules together, which costs a test but changes no answer.
    """

    def expand(seed: _Seed) -> Leaf | tuple[Split, list[_Seed]]:
        node, region, live = seed
        if isinstance(node, Leaf):
            return Leaf(tuple(_truncate_at_cover(live, region)))
        parts = route_rules(live, node, region)
        return node, [(c, node.narrow(region, i), parts[i]) for i, c in enumerate(node.children)]

    return unfold((tree, domain, rules), expand)
