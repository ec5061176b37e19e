"""Trees and rule lists during learning, and their predictions.

A tree is made of the Model's own nodes. Each leaf holds one rule without an id, whose outcome is
an index into the cases' outcomes. A list is of clauses, and the last has no tests.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce
from itertools import starmap
from math import inf
from typing import NamedTuple, cast

import numpy as np

from rulegen.datatypes import Region, ValueSet
from rulegen.kernels.arrays import pack_bits
from rulegen.kernels.columns import list_set_bits
from rulegen.learn.dataset.cases import Cases
from rulegen.model import Leaf, Node, Result, Rule, Split
from rulegen.model.rules.tree import iter_nodes
from rulegen.runtime.vector.row_routing import Array, mask_values

_CACHE_SIZE = 200
"""Rules share tests and thresholds, so the rows that pass are kept for this many of each."""
_MAX_SHARED_EDGES = 12


class Clause(NamedTuple):
    """A rule before it has a name and evidence."""

    tests: Region
    label: int


def count_conditions(clauses: Sequence[Clause]) -> int:
    return sum(len(clause.tests) for clause in clauses)


@cache
def make_leaf(label: int) -> Leaf:
    return Leaf((Rule("", (), Result.from_labels(label)),))


def _get_leaf_label(node: Leaf) -> int:
    return cast(int, node.rules[0].outcome)


def list_paths(tree: Node, domain: Region) -> list[Clause]:
    """Return a clause for each leaf, with its tests in the order that the path first makes them."""
    clauses = []
    stack: list[tuple[Node, Region]] = [(tree, {})]
    while stack:
        node, tests = stack.pop()
        if isinstance(node, Leaf):
            clauses.append(Clause(tests, _get_leaf_label(node)))
            continue
        reachable = tests.get(node.attribute, domain[node.attribute])
        for values, child in zip(reversed(node.values), reversed(node.children), strict=True):
            stack.append((child, {**tests, node.attribute: values & reachable}))
    return clauses


def predict_with_tree(cases: Cases, tree: Node) -> Array:
    """Return the label that `tree` gives each case."""
    labels = np.zeros(len(cases.labels), dtype=np.int32)
    for node, rows in cases.route_rows(tree):
        if isinstance(node, Leaf):
            labels[rows] = _get_leaf_label(node)
    return labels


class UnmatchedRows:
    """The rows that no clause of a list has matched so far, as a bitset."""

    def __init__(self, cases: Cases) -> None:
        self.remaining = pack_bits(cases.counts > 0)
        self._cases = cases
        self._evaluate_test = lru_cache(_CACHE_SIZE)(self._compute_test)
        self._get_rows_from = lru_cache(_CACHE_SIZE)(
            lambda name, edge: pack_bits(cases.columns[name] >= edge)
        )

    def _compute_test(self, name: str, values: ValueSet) -> Array:
        """Return the rows in `values`, from the rows above each edge, which tests share."""
        if len(values.edges) > _MAX_SHARED_EDGES:
            return pack_bits(mask_values(self._cases.columns[name], values))
        is_enumerated = self._cases.attributes[name].is_enumerated
        filled = self._get_rows_from(name, 0 if is_enumerated else -inf)
        rows = ~filled if values.blank else np.zeros_like(filled)
        for edge in values.edges:
            rows ^= self._get_rows_from(name, int(max(edge, 0)) if is_enumerated else edge)
        return rows

    def find_matches(self, tests: Region) -> Array:
        """Return the remaining rows that pass `tests`."""
        return list_set_bits(self._intersect_tests(tests).data)

    def remove_matches(self, tests: Region) -> None:
        """Remove the rows that pass `tests`."""
        self.remaining ^= self._intersect_tests(tests)

    def _intersect_tests(self, tests: Region) -> Array:
        return reduce(np.bitwise_and, starmap(self._evaluate_test, tests.items()), self.remaining)


def iter_first_matches(cases: Cases, clauses: Sequence[Clause]) -> Iterator[Array]:
    """Yield the rows that each clause is the first to match."""
    unmatched = UnmatchedRows(cases)
    for clause in clauses:
        yield unmatched.find_matches(clause.tests)
        unmatched.remove_matches(clause.tests)


def predict_with_list(cases: Cases, clauses: Sequence[Clause]) -> Array:
    """Return the label that the first-match list `clauses` gives each case."""
    labels = np.zeros(len(cases.labels), dtype=np.int32)
    for clause, rows in zip(clauses, iter_first_matches(cases, clauses), strict=True):
        labels[rows] = clause.label
    return labels


def merge_equal_subtrees(tree: Node) -> Node:
    """Join a split's branches that have equal subtrees, and drop splits with one branch left."""
    stack: list[Node] = []
    interned: dict[object, Node] = {}  # Equal subtrees become one object, so `id` compares them.
    for node in reversed(list(iter_nodes(tree))):
        if isinstance(node, Split):
            branches_by_child: dict[int, tuple[Node, list[ValueSet]]] = {}
            for values in node.values:
                child = stack.pop()
                branches_by_child.setdefault(id(child), (child, []))[1].append(values)
            branches = [(ValueSet.union(sets), child) for child, sets in branches_by_child.values()]
            branches.sort(key=lambda branch: (not branch[0].edges, branch[0].edges[:1]))
            key = (node.attribute, *((values, id(child)) for values, child in branches))
            sets, children = zip(*branches, strict=True)
            split = Split(node.attribute, sets, children)
            node = interned.setdefault(key, split) if len(sets) > 1 else children[0]
        stack.append(node)
    return stack[0]
