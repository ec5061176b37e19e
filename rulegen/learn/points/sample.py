"""The rows that a points table is learned from, in an order that depends only on their content."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from rulegen.datatypes import Attribute, ValueSet
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.dataset.folds import sample_by_weight
from rulegen.runtime.vector.row_routing import Array, mask_values

Test = tuple[str, ValueSet]
"""An attribute's name, and the values that pass."""
Term = tuple[Test, ...]
"""A rule before it has points: a test of one attribute, or of two in the order of their names."""

_ROWS_PER_OUTCOME = 20_000
"""This many determine the weights of a table more precisely than integer points can show."""


class Sample(Struct, frozen=True, dict=True):
    """Cases with two outcomes, risky or not."""

    attributes: Mapping[str, Attribute]
    seen: Mapping[str, ValueSet]
    """Each attribute's valid values, with blank only if some case has a blank."""
    columns: Mapping[str, Array]
    risky: Array
    """1.0 for a risky case and 0.0 for any other, or a smoothed target between them."""
    weights: Array
    """In independent observations, so that a gain in deviance is on the scale of chi-squared."""

    @cached_property
    def rate(self) -> float:
        return float(self.weights @ self.risky / self.weights.sum())

    @cached_property
    def _passing(self) -> dict[Test, Array]:
        return {}

    def evaluate_test(self, test: Test) -> Array:
        """Return whether each case passes a test."""
        if test not in self._passing:
            self._passing[test] = mask_values(self.columns[test[0]], test[1])
        return self._passing[test]

    def matches(self, term: Term) -> Array:
        """Return whether each case passes every test of a term."""
        matched: Array = self.evaluate_test(term[0]) & self.evaluate_test(term[-1])
        return matched

    def build_design_matrix(self, terms: Sequence[Term]) -> Array:
        """Return a row of ones and zeros for each term, with a column for each case."""
        matrix = np.empty((len(terms), len(self.risky)))
        for row, term in zip(matrix, terms, strict=True):
            row[:] = self.matches(term)
        return matrix

    def thin_rows(self, min_count: int) -> tuple[Array, Array]:
        """Return every n-th row of each outcome, at least `min_count`, and their new weights."""
        by_outcome = [np.flatnonzero(self.risky == label) for label in (1, 0)]
        steps = [max(len(rows) // min_count, 1) for rows in by_outcome]
        rows = np.concatenate([x[::step] for x, step in zip(by_outcome, steps, strict=True)])
        return rows, self.weights[rows] * np.where(self.risky[rows] == 1, *steps)

    def take_rows(self, rows: Array, weights: Array) -> Sample:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Sample(self.attributes, self.seen, columns, self.risky[rows], weights)

    def negate(self, test: Test) -> Test:
        """Return the opposite test. It lets in blanks only if some case has one."""
        return test[0], self.seen[test[0]] - test[1]


def draw_sample(cases: Cases, risky: Array) -> Sample:
    """Return the cases that are not held out, given whether each is risky.

    Each outcome's weights add up to its own effective sample size, and one with very many cases is
    sampled. As in a case-control study, that moves only the intercept of a logistic regression,
    which points do not use.
    """
    ordered = cases.order[cases.counts[cases.order] > 0]
    parts, weights = [], []
    for rows in (ordered[risky[ordered]], ordered[~risky[ordered]]):
        unit = cases.count_per_observation * cases.compute_relative_effect(rows)
        if len(rows) > _ROWS_PER_OUTCOME:
            design_effect = 1.0
            if cases.design_effect > 1:
                design_effect = unit * cases.events[rows].sum() / cases.counts[rows].sum()
            rows, counts = sample_by_weight(cases, rows, _ROWS_PER_OUTCOME)
            observation_count = cases.events[rows].sum() / design_effect
            weights.append(counts[rows] * (observation_count / counts.sum()))
        else:
            weights.append(cases.counts[rows] / unit)
        parts.append(rows)
    rows = np.concatenate(parts)
    columns = {name: column.take(rows) for name, column in cases.columns.items()}
    seen = {
        name: ValueSet(x.domain.edges, not mask_values(columns[name], ValueSet.from_span()).all())
        for name, x in cases.attributes.items()
    }
    labels = risky[rows].astype(np.float64)
    return Sample(cases.attributes, seen, columns, labels, np.concatenate(weights))
