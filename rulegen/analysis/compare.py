"""Finds exactly where two trees decide differently, for the proof and the diff."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from rulegen.analysis.compile.routing import route_along_spine, route_rules
from rulegen.datatypes import Region, ValueSet
from rulegen.datatypes.regions import Budget, find_open_tests, intersect, iter_uncovered
from rulegen.model import Leaf, Node, Rule, Split

RuleKey = Callable[[Rule], Any]
ChainEntry = tuple[Region, Any]
"""A rule of a chain: its undecided tests, and its key."""
_SPINE_DEPTH, _WIDE_BRANCH_COUNT = 24, 8
"""The depth past which a tree is routed along its spine, and the branches of a wide split."""


class Difference(NamedTuple):
    """A region with the key that each tree gives there. None stands for a gap."""

    region: Region
    left: Any
    right: Any


def find_differences(
    left: Node,
    right: Node,
    domain: Region,
    budget: Budget | None = None,
    key: RuleKey = attrgetter("result"),
) -> Iterator[Difference]:
    """Yield disjoint regions that together hold every record on which the trees differ.

    Both trees are descended together, so the work is about that of the regions where their leaves
    meet. `key` maps a rule to the value that is compared.
    """
    budget = budget or Budget()
    stack = [(domain, left, right, 0)]
    while stack:
        region, left, right, depth = stack.pop()
        left, right = _skip_decided_splits(left, region), _skip_decided_splits(right, region)
        if isinstance(left, Split):
            stack += _expand_branches(left, right, region, depth)
        elif isinstance(right, Split):
            branches = _expand_branches(right, left, region, depth)
            stack += ((part, a, b, level) for part, b, a, level in branches)
        else:
            entries = _build_chain(left, region, key), _build_chain(right, region, key)
            budget.consume(len(entries[0]) + len(entries[1]))
            if entries[0] != entries[1]:
                yield from _compare_chains(*entries, region, budget)


def _skip_decided_splits(node: Node, region: Region) -> Node:
    """Descend from `node` through each split of which `region` takes only one branch."""
    while isinstance(node, Split):
        if len(indexes := node.find_branches(region[node.attribute])) != 1:
            break
        node = node.children[indexes[0]]
    return node


def _expand_branches(
    split: Split, other: Node, region: Region, depth: int
) -> list[tuple[Region, Node, Node, int]]:
    """Pair each branch of `split`, last first, with the part of `other` that applies there.

    `depth` counts the splits through which a chain has been distributed one at a time.
    """
    indexes = split.find_branches(region[split.attribute])[::-1]
    if isinstance(other, Split) or len(other.rules) < 2:
        is_wide = len(indexes) > _WIDE_BRANCH_COUNT
        if is_wide and isinstance(other, Split) and other.attribute == split.attribute:
            other = _flatten_split(other, region[split.attribute])
        return [(split.narrow(region, i), split.children[i], other, 0) for i in indexes]
    # The last rule of a leaf with no gap takes all that is left, wherever its own region lies.
    tested, fallback = (other.rules, ()) if other.gap else (other.rules[:-1], other.rules[-1:])
    if depth < _SPINE_DEPTH:
        parts, depth = route_rules(tested, split, region), depth + 1
        branches = [(split.narrow(region, i), split.children[i], parts[i]) for i in indexes]
    else:
        branches, depth = [*route_along_spine(tested, split, region)][::-1], 0
    return [
        (part, node, Leaf((*rules, *fallback), other.gap), depth) for part, node, rules in branches
    ]


def _flatten_split(split: Split, values: ValueSet) -> Split:
    """Return `split` and its descendants on the same attribute as one split of `values`."""
    branches: list[tuple[ValueSet, Node]] = []
    stack: list[tuple[ValueSet, Node]] = [(values, split)]
    while stack:
        values, node = stack.pop()
        if isinstance(node, Split) and node.attribute == split.attribute:
            for i in node.find_branches(values):
                stack.append((node.values[i] & values, node.children[i]))
        else:
            branches.append((values, node))
    sets, children = zip(*reversed(branches), strict=True)
    return Split(split.attribute, sets, children)


def _build_chain(leaf: Leaf, region: Region, key: RuleKey) -> list[ChainEntry]:
    """Return the chain of `leaf`, restricted to `region`. The last entry has no tests."""
    entries: list[ChainEntry] = []
    for rule in leaf.rules if leaf.gap else leaf.rules[:-1]:
        if (tests := find_open_tests(rule.region, region)) is not None:
            entries.append(({name: v & region[name] for name, v in tests.items()}, key(rule)))
            if not tests:
                return entries
    return [*entries, ({}, None if leaf.gap else key(leaf.rules[-1]))]


def _compare_chains(
    left: list[ChainEntry], right: list[ChainEntry], region: Region, budget: Budget
) -> Iterator[Difference]:
    """Remove entries from the front of both chains, comparing each with the rest of the other.

    The complement of an entry is never computed: after n entries it can have 2**n regions.
    """
    done: list[Region] = []
    i = j = 0
    while True:
        if left[i] == right[j]:
            tests = left[i][0]
            i, j = i + 1, j + 1
        elif not right[j][0] or (left[i][0] and left[i] not in right[j:]):
            tests, result = left[i]
            for part, other in _find_disagreements(left[i], right[j:], done, region, budget):
                yield Difference(part, result, other)
            i += 1
        else:
            tests, result = right[j]
            for part, other in _find_disagreements(right[j], left[i:], done, region, budget):
                yield Difference(part, other, result)
            j += 1
        if not tests:
            return
        done.append(tests)


def _find_disagreements(
    entry: ChainEntry, chain: list[ChainEntry], done: list[Region], region: Region, budget: Budget
) -> Iterator[tuple[Region, Any]]:
    """Yield the parts of `entry`, outside `done`, to which `chain` gives another result."""
    tests, result = entry
    if all(other == result for _, other in chain):
        return
    region = {**region, **tests}
    budget.consume(len(done) + len(chain))
    earlier = [rest for other in done if (rest := find_open_tests(other, region)) is not None]
    for tests, other in chain:
        if (rest := find_open_tests(tests, region)) is None:
            continue
        if other != result and (overlap := intersect(region, rest)) is not None:
            yield from ((part, other) for part in iter_uncovered(overlap, earlier, budget))
        if not rest:
            return
        earlier.append(rest)
