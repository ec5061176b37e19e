"""Encodes a rule list for the kernels, which track the clause that decides each example."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rulegen.datatypes import Region, ValueSet
from rulegen.kernels.masks import TestMasks
from rulegen.kernels.matches import Matches
from rulegen.learn.dataset.bins import Bins
from rulegen.learn.trees.hypotheses import Clause
from rulegen.runtime.vector.row_routing import Array

type CodedClause = tuple[tuple[int, ...], int]
"""The ids of a clause's tests, and its label."""


class TestTable:
    """Maps tests to the ids of `masks`, and back."""

    def __init__(self, bins: Bins, domain: Region) -> None:
        self.bins, self.domain, self.masks = bins, domain, TestMasks(bins.binned)
        self._minima = [bins.get_minima(name).data for name in bins.names]
        self._tests: dict[int, tuple[str, ValueSet]] = {}
        self._ids: dict[tuple[str, ValueSet], int] = {}
        self._get_edges = cache(lambda name: {*bins.edges[name].tolist(), *domain[name].edges})
        for name in bins.names:
            self.get_id(name, domain[name])

    def get_id(self, name: str, values: ValueSet) -> int:
        if (test := self._ids.get((name, values))) is None:
            attribute, valid = self.bins.names.index(name), values & self.domain[name]
            if (test := self._ids.get((name, valid))) is None:
                is_aligned = name not in self.bins.edges or self._get_edges(name) >= {*valid.edges}
                test = self.masks.add(attribute, self._minima[attribute], valid, is_aligned)
            self._ids[name, values] = self._ids[name, valid] = test
            self._tests[test] = name, valid
        return test

    def _get_test(self, test: int) -> tuple[str, ValueSet]:
        if test not in self._tests:
            attribute, mask = self.masks.get_mask(test)
            name = self.bins.names[attribute]
            self._tests[test] = name, self.bins.decode_mask(attribute, mask) & self.domain[name]
        return self._tests[test]

    def encode(self, clause: Clause) -> CodedClause:
        """Return `clause` without the tests that exclude nothing."""
        ids = (self.get_id(name, values) for name, values in clause.tests.items())
        return tuple(test for test in ids if test >= len(self._minima)), clause.label

    def decode(self, clause: CodedClause) -> Clause:
        return Clause(dict(map(self._get_test, clause[0])), clause[1])


class Coverage:
    """A list of clauses that ends in an ELSE, and which of them decide each of `rows`."""

    def __init__(self, tests: TestTable, rows: Array, counts: Array) -> None:
        binned, self.tests, self.rows = tests.bins.binned, tests, rows
        self.counts, self.labels, self.label_count = counts, binned.labels[rows], len(binned.costs)
        self.weights = np.zeros(len(rows), np.int64)
        self.weight_scale = 64 if binned.costs.max() == 1 else 1
        """`weights` are this many times the cases', so that costs can have fractions."""
        self.set_costs(binned.costs)
        bins = binned.bins.take(rows, axis=0)
        subset = binned._replace(bins=bins, labels=self.labels, counts=self.weights)
        self.matches = Matches(tests.masks, subset)

    @property
    def clauses(self) -> list[CodedClause]:
        return self.matches.get_clauses()

    @clauses.setter
    def clauses(self, clauses: Sequence[CodedClause]) -> None:
        self.matches.set_clauses(clauses)

    def set_costs(self, costs: Array) -> None:
        scaled_costs = np.rint(costs * self.weight_scale).astype(np.int64)
        self.weights[:] = self.counts * scaled_costs[self.labels]

    def predict(self) -> Array:
        """Return the label that the list gives each row."""
        labels = np.array([label for _, label in self.clauses])
        predicted: Array = labels.take(self.matches.get_first_matches())
        return predicted

    def compute_errors(self) -> Array:
        """Return the weight of each row's error, which is 0 if the list decides it correctly."""
        losses = self.tests.bins.cases.compute_losses(self.labels, self.predict())
        errors: Array = self.weights * losses
        return errors

    def count_errors(self) -> int:
        return int(self.compute_errors().sum())
