"""Turns a split with many limits, such as a ladder of thresholds, into a binary search."""

from collections.abc import Mapping, Sequence
from itertools import batched
from math import inf

from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.value_set import BLANK
from rulegen.model import Leaf, Node, Split
from rulegen.model.rules.tree import iter_nodes, unfold

_MAX_LINEAR_BRANCH_COUNT = 64
_SPANS_PER_GROUP = 8
_MAX_GROWTH = 4
"""A branch is copied into each group that has one of its spans, which may grow the code so much."""


def is_ladder(node: Node, attributes: Mapping[str, Attribute]) -> bool:
    """Return whether `node` has too many limits to test in turn, and can be searched instead."""
    if isinstance(node, Leaf) or len(node.children) <= _MAX_LINEAR_BRANCH_COUNT:
        return False
    if attributes[node.attribute].is_enumerated:
        return False
    sizes, (_, branches, _) = [*map(_measure_size, node.children)], node.routes
    groups = batched(branches, _SPANS_PER_GROUP, strict=False)
    return sum(sizes[i] for group in groups for i in {*group}) <= _MAX_GROWTH * sum(sizes)


def balance_ladders(tree: Node, attributes: Mapping[str, Attribute]) -> Node:
    """Return a tree that decides as `tree` does, with a binary search for each ladder."""
    if not any(is_ladder(node, attributes) for node in iter_nodes(tree)):
        return tree

    def expand(node: Node) -> Leaf | tuple[Split, Sequence[Node]]:
        if isinstance(node, Split) and is_ladder(node, attributes):
            node = _balance_split(node)
        return node if isinstance(node, Leaf) else (node, node.children)

    return unfold(tree, expand)


def _measure_size(tree: Node) -> int:
    return sum(len(node.rules) + node.gap for node in iter_nodes(tree) if isinstance(node, Leaf))


def _balance_split(split: Split) -> Node:
    name, (starts, branches, blank) = split.attribute, split.routes

    def get_range(first: int, stop: int) -> ValueSet:
        """Return the values of the spans from `first` to below `stop`, without outer limits."""
        end = starts[stop] if stop < len(starts) else None
        return ValueSet.from_span(starts[first] if first else -inf, end)

    def build_search(first: int, stop: int) -> Node:
        if stop - first > _SPANS_PER_GROUP:
            middle = (first + stop) // 2
            halves = get_range(first, middle), get_range(middle, stop)
            return Split(name, halves, (build_search(first, middle), build_search(middle, stop)))
        values, indexes = get_range(first, stop), dict.fromkeys(branches[first:stop])
        children = tuple(split.children[i] for i in indexes)
        return Split(name, tuple(values & split.values[i] for i in indexes), children)

    search = build_search(0, len(starts))
    if blank is None:
        return search
    return Split(name, (BLANK, get_range(0, len(starts))), (split.children[blank], search))
