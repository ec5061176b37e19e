"""Optimizes a learned tree's rule list by local search, and shortens it to `max_rules`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from math import fsum, sqrt
from typing import Any

import numpy as np

from rulegen.datatypes import ValueSet
from rulegen.learn.dataset.bins import Bins
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.engine import Engine
from rulegen.learn.lists.conversion import convert_to_lists
from rulegen.learn.lists.coverage import CodedClause, Coverage, TestTable
from rulegen.learn.lists.local_search import LocalSearch
from rulegen.learn.lists.pool import collect_candidates
from rulegen.learn.lists.value_limit import ValueLimit
from rulegen.learn.rounding import round_list
from rulegen.learn.size_limits import MAX_RESTART_ROWS, MAX_UNSAMPLED_ROWS
from rulegen.learn.trees.grower import UNLIMITED, ArrayTree, Grower, Hyperparameters
from rulegen.learn.trees.hypotheses import Clause, list_paths, merge_equal_subtrees
from rulegen.model import Leaf, Node
from rulegen.runtime.vector.row_routing import Array

_CONDITION_ALPHA = 0.75
"""What a condition must save, as a share of what a leaf must."""
_MAX_POOLED_LENGTH = 150
"""A longer list is optimized without the candidate pool, which would add little to it."""
_MIN_RESTART_LENGTH = 8
_SAMPLE_SIZE = 25_000
_MIN_ROWS_PER_CELL = 20
"""A sample keeps about this many rows of each outcome in each leaf, however rare."""


class ListEditor:
    """Holds a tree's rule list while it is optimized, shortened and rounded."""

    def __init__(
        self,
        bins: Bins,
        params: Hyperparameters,
        value_limit: ValueLimit,
        tree: Node,
        fold_trees: Sequence[ArrayTree],
        engine: Engine,
    ) -> None:
        cases = self.cases = bins.cases
        self.params, self.fold_trees, self.engine = params, fold_trees, engine
        self.value_limit, self.max_clauses = value_limit, UNLIMITED
        # Until the end, the list need not care where blanks go that no example has.
        seen = {
            name: ValueSet(attribute.domain.edges, attribute.optional and cases.has_blanks(name))
            for name, attribute in cases.attributes.items()
        }
        self.tests = TestTable(bins, seen)
        jobs: list[Callable[[Node], Any]] = [partial(_sample_by_leaf, cases), self._convert_tree]
        (rows, counts), self.initial_lists = engine.map(lambda _, job: job(tree), jobs)
        self.coverage = Coverage(self.tests, rows, counts)
        self.coverage.clauses = self.initial_lists[0]
        # A sample's errors vary more by chance, so a condition must save more of them.
        alpha = max(_CONDITION_ALPHA * params.alpha, cases.observation_weight / 1024)
        alpha *= sqrt(len(cases.rows) / len(rows))
        alpha *= self.coverage.weight_scale
        self.search = LocalSearch(self.coverage, alpha, params.max_depth)

    @cached_property
    def pool(self) -> list[CodedClause]:
        trees = self.fold_trees
        if not trees:
            trees = [Grower(self.tests.bins, self.engine).grow(self.cases.rows, self.params)]
        return collect_candidates(trees, self.tests)

    def optimize(self, *, favour_rare: bool) -> None:
        """Optimize each initial list, and keep the one with the lowest cost."""
        coverage, results = self.coverage, []
        if favour_rare:
            coverage.set_costs(_compute_rarity_costs(self.cases))
        for start in dict.fromkeys([*self.initial_lists, *self._generate_restarts()]):
            coverage.clauses = start
            self.search.optimize(self.pool if len(start) <= _MAX_POOLED_LENGTH else ())
            results.append((self.search.compute_cost(), coverage.clauses))
        coverage.clauses = min(results)[1]

    def _generate_restarts(self) -> Iterator[tuple[CodedClause, ...]]:
        """Yield the lists of the folds' trees, if the list is long and the data is small.

        A short list is left alone: on noisy data, a wider search finds more noise.
        """
        if (
            _MIN_RESTART_LENGTH < len(self.initial_lists[0]) <= _MAX_POOLED_LENGTH
            and len(self.cases.rows) <= MAX_RESTART_ROWS
        ):
            for fold_tree in self.fold_trees:
                yield self._convert_tree(merge_equal_subtrees(fold_tree.to_tree()))[0]

    def _convert_tree(self, tree: Node) -> list[tuple[CodedClause, ...]]:
        seen = self.tests.domain
        lists = convert_to_lists(list_paths(tree, seen), self.cases.attributes, seen, final=False)
        return [tuple(map(self.tests.encode, clauses)) for clauses in lists]

    def repair(self, previous: Sequence[Clause]) -> list[Clause]:
        """Optimize the `previous` list instead. Its unchanged clauses keep their thresholds."""
        coded = {self.tests.encode(clause): clause for clause in previous}
        self.coverage.clauses = [*coded]
        self.search.optimize(self.pool)
        return self.finish(coded)

    def limit(self, size: int) -> None:
        """Shorten the list to at most `size` clauses."""
        self.max_clauses = size
        if len(self.coverage.clauses) > size:
            self._shrink_in_steps(size)
            self.search.optimize(self.pool, size)

    def score_smaller_sizes(self, test_cases: Cases) -> dict[int, Array]:
        """Return the confusion matrix of `test_cases` at each smaller size, consuming the list."""
        coverage = Coverage(self.tests, test_cases.rows, test_cases.counts[test_cases.rows])
        tested, confusion_by_size = test_cases.drop_held_out(), {}
        for size, clauses in self._shrink_in_steps(1).items():
            self.coverage.clauses = clauses
            self.value_limit.enforce(self.search, size)
            coverage.clauses = self.coverage.clauses
            confusion_by_size[size] = tested.count_confusion(coverage.predict())
        return confusion_by_size

    def _shrink_in_steps(self, size: int) -> dict[int, list[CodedClause]]:
        """Shorten the list in steps, so that the rest can adapt. Return the lists by size limit."""
        lists, clauses = {}, self.coverage.clauses
        while len(clauses) > size:
            self.search = self.search.shrink(step := max(size, _get_smaller_size(len(clauses))))
            lists[step] = clauses = self.coverage.clauses
        return lists

    def finish(self, originals: Mapping[CodedClause, Clause] = {}) -> list[Clause]:
        """Return the list with majority labels and round thresholds, or a clause's `originals`."""
        cases, coverage, limit = self.cases, self.coverage, self.value_limit
        if not limit.is_exact:
            limit.enforce(self.search, self.max_clauses)
        clauses = coverage.clauses
        has_limit = self.params.min_count > 1 or (limit.is_exact and limit.can_be_exceeded)
        if has_limit and len(coverage.counts) < len(cases.rows):
            coverage = Coverage(self.tests, cases.rows, cases.counts[cases.rows])
        coverage.set_costs(cases.costs)
        coverage.clauses = clauses
        search = LocalSearch(coverage, 0.0, self.params.max_depth)
        limit.enforce(search, self.max_clauses)
        search.finalize(self.params.min_count)
        rounded = round_list(cases, [*map(self.tests.decode, coverage.clauses)], self.tests.domain)
        return [*map(originals.get, coverage.clauses, rounded, strict=True)]


def _get_smaller_size(size: int) -> int:
    """Return the largest of 1, 2, 3, 4, 6, 8, 16, 32, ... that is below a size."""
    return {4: 3, 7: 6, 8: 6}.get(size) or 1 << (size - 1).bit_length() - 1


def _compute_rarity_costs(cases: Cases) -> Array:
    """Return costs that slightly favour rare outcomes, whose rules would else be dropped first.

    They are the eighth root of the rarity, and average 1 over the examples.
    """
    totals = np.maximum(cases.sum_weights_by_label(cases.rows), 1)
    costs: Array = np.sqrt(np.sqrt(np.sqrt(totals.max() / totals)))
    costs *= totals.sum() / fsum(costs * totals)
    return costs


def _sample_by_leaf(cases: Cases, tree: Node) -> tuple[Array, Array]:
    """Return the rows to search on, and the counts that they stand for.

    They go leaf by leaf, so that a rule's rows lie in few words of the kernels' sets of rows.
    """
    leaves = [rows for node, rows in cases.route_rows(tree) if isinstance(node, Leaf)]
    if len(cases.rows) <= MAX_UNSAMPLED_ROWS:
        rows = np.concatenate(leaves)
        return rows, cases.counts[rows]
    share, samples, counts = np.float32(_SAMPLE_SIZE / cases.weights.sum()), [], []
    for rows in leaves:
        labels = cases.labels.take(rows)
        floors = _MIN_ROWS_PER_CELL / np.maximum(np.bincount(labels), 1)
        probabilities = np.maximum(cases.weights.take(rows) * share, floors.take(labels))
        selected = np.flatnonzero(cases.row_hash.take(rows) < probabilities)
        samples.append(rows[selected])
        counts.append(cases.counts[samples[-1]] / np.minimum(probabilities[selected], 1))
    return np.concatenate(samples), np.rint(np.concatenate(counts)).astype(np.int64)
