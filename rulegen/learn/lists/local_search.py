"""Local search on a rule list, for few errors + alpha x conditions.

The moves: drop a rule; drop, add or adjust a condition; insert a rule from a pool, or replace one.
A move that is picked from many must win by a margin, because the best of many always looks better
on the examples than it is.
"""

from collections.abc import Sequence
from functools import cached_property
from math import inf

import numpy as np
from msgspec import Struct

from rulegen.kernels.constants import SIZE
from rulegen.kernels.lists import ListMoves
from rulegen.learn.dataset.cases import sum_by_group
from rulegen.learn.lists.coverage import CodedClause, Coverage

_ROUNDS = 3
_NEW_RULE_MARGIN = 2.0
"""In multiples of a condition's cost."""
_SHORTLIST = 24


class LocalSearch(Struct, frozen=True, dict=True):
    """Changes a list wherever that saves more errors than `alpha` for each condition added."""

    coverage: Coverage
    alpha: float
    max_tests: int

    @cached_property
    def _moves(self) -> ListMoves:
        return ListMoves(self.coverage.matches, self.alpha, self.max_tests)

    def compute_cost(self) -> float:
        condition_count = sum(len(tests) for tests, _ in self.coverage.clauses)
        return self.coverage.count_errors() + self.alpha * condition_count

    def optimize(self, pool: Sequence[CodedClause], max_clauses: float = inf) -> None:
        """Make moves until none gains. New rules come from `pool`."""
        for _ in range(_ROUNDS if pool else 2):
            before = self.coverage.clauses
            self.simplify()
            if pool:
                self._insert_candidates(pool, max_clauses)
            if self.coverage.clauses == before:
                return
        if pool:
            self.simplify()

    def simplify(self) -> None:
        """Go once through the moves that need no new rule."""
        self._moves.drop_useless()
        self._moves.adjust_tests()
        self._update_labels()
        self._moves.drop_useless()

    def drop_clauses(self, max_clauses: int) -> None:
        """Drop the clauses that do not pay, and the cheapest down to `max_clauses`. Keep tests."""
        self._moves.drop_useless()
        self._moves.truncate(max_clauses)

    def _update_labels(self) -> None:
        """Give each clause the best label for its rows. The first with no tests is the ELSE."""
        coverage, clauses, width = self.coverage, self.coverage.clauses, self.coverage.label_count
        length = next(i for i, (tests, _) in enumerate(clauses, 1) if not tests)
        groups = coverage.matches.get_first_matches() * width + coverage.labels
        totals = sum_by_group(groups, coverage.weights, length * width).reshape(-1, width)
        table = coverage.tests.bins.cases.score_labels(totals).tolist()
        updated = [
            (tests, label if scores[label] == max(scores) else scores.index(max(scores)))
            for (tests, label), scores in zip(clauses, table, strict=False)
        ]
        if updated != clauses:
            coverage.clauses = updated

    def _insert_candidates(self, pool: Sequence[CodedClause], max_clauses: float) -> None:
        """Insert the clauses of `pool` that gain more than they cost, best first."""
        table, candidates = self.coverage.matches.encode(pool), np.arange(len(pool))
        fees = (table[:, SIZE] + _NEW_RULE_MARGIN) * self.alpha
        while len(candidates):
            gains, indexes, replaces = self._moves.score_candidates(table[candidates].data)
            gains, clauses = gains - fees[candidates], self.coverage.clauses
            if len(clauses) >= max_clauses:
                gains[replaces == 0] = 0
            ranked = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
            if len(ranked):
                best = ranked[0]
                clauses[indexes[best] : indexes[best] + replaces[best]] = [pool[candidates[best]]]
                self.coverage.clauses = clauses
                self._moves.drop_useless()
            # A move changes what the others would gain, so the best of them are scored again.
            candidates = candidates[ranked[1:_SHORTLIST]]

    def shrink(self, size: int) -> LocalSearch:
        """Drop the clauses that lose least until there are at most `size`, and adapt the rest.

        Return the search that adapted them, whose `alpha` is higher as the list is short.
        """
        alpha = max(self.alpha, self._moves.truncate(size) / 4)
        stricter = LocalSearch(self.coverage, alpha, self.max_tests)
        stricter.simplify()
        return stricter

    def finalize(self, min_count: int) -> None:
        """Ensure that each clause has the majority label, is useful, and decides `min_count`."""
        coverage, before = self.coverage, None
        while coverage.clauses != before:
            before = coverage.clauses
            self._update_labels()
            self._moves.drop_useless()
            clauses, first_matches = coverage.clauses, coverage.matches.get_first_matches()
            support = sum_by_group(first_matches, coverage.counts, len(clauses))
            if len(clauses) > 1 and support.min() < min_count:
                del clauses[support.argmin()]
                # If that was the ELSE, the clause before it takes over.
                coverage.clauses = [*clauses[:-1], ((), clauses[-1][1])]
