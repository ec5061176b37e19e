"""The tests that a rule can make, and a quick screen of them, alone and in pairs.

Each attribute's values are put into bins, with bin 0 for blanks. A candidate is a run of bins, with
or without the blanks, so one histogram gives the sums of all candidates at once.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import inf

import numpy as np
from msgspec import Struct

from rulegen.datatypes import ValueSet
from rulegen.datatypes.types import ORDERED
from rulegen.learn.dataset.cases import CHUNK_SIZE
from rulegen.learn.points.logistic import RIDGE, Regression, round_for_comparison
from rulegen.learn.points.sample import Sample, Term, Test
from rulegen.learn.points.table import Constraints
from rulegen.runtime.vector.row_routing import Array, find_buckets

_QUANTILES = 32
"""The search bins a number into this many quantiles. Its thresholds are refined afterwards."""
_MIN_CATEGORY_COUNT = 20
"""A category value needs this many cases, or a twentieth of all, to be named in a rule."""
_SHORTLIST = 20
"""This many pairs, and this many single tests, go from the screen to the exact score test."""
_PAIRED_SINGLES = 4
"""This many of the best single tests are tried in pairs before any rule uses them."""


class AttributeBins(Struct, frozen=True):
    """One attribute's bins."""

    bins: Array
    values: list[ValueSet]
    """The values in each bin."""
    runs: list[tuple[int, int, bool]]
    """Each candidate's first bin, the bin after its last, and whether it holds the blanks."""
    is_ordered: bool


class Candidates(Struct, frozen=True, dict=True):
    """Every attribute's candidates, with the bins of all attributes numbered in one sequence."""

    sample: Sample
    binned: dict[str, AttributeBins]
    bins: Array
    """A row for each case and a column for each attribute."""
    owners: Array
    """The index of each candidate's attribute."""
    runs: Array
    """For each candidate: its first bin, the bin after its last, and the same for its blanks."""
    signs: Array
    """The sign that a monotone constraint requires of each candidate's weight, or 0."""

    @cached_property
    def names(self) -> list[str]:
        return list(self.binned)

    @cached_property
    def offsets(self) -> Array:
        """The index of each attribute's first candidate."""
        return np.searchsorted(self.owners, np.arange(len(self.names)))

    @cached_property
    def _tests(self) -> dict[int, Test]:
        return {}

    def get_test(self, index: int) -> Test:
        if index not in self._tests:
            name = self.names[self.owners[index]]
            binned = self.binned[name]
            start, stop, blank = binned.runs[index - self.offsets[self.owners[index]]]
            edges = ValueSet.union(binned.values[start:stop]).edges
            self._tests[index] = name, ValueSet(edges, blank)
        return self._tests[index]

    def sum_by_candidate(self, amounts: Array, rows: Array) -> Array:
        """Return the total amount, among some rows, of the cases that pass each candidate."""
        histogram = np.zeros(1 + sum(len(b.values) for b in self.binned.values()), amounts.dtype)
        width = len(self.names)
        for part in np.array_split(rows, len(rows) * width // CHUNK_SIZE + 1):
            bins = self.bins.take(part, axis=0).astype(np.intp)
            np.add.at(histogram[1:], bins.ravel(), amounts[part].repeat(width))
        start, stop, blanks, after_blanks = histogram.cumsum()[self.runs]
        totals: Array = stop - start + after_blanks - blanks
        return totals


def build_candidates(sample: Sample, constraints: Constraints) -> Candidates:
    """Bin the attributes. Those that have only one value are left out."""
    binned, monotone = {}, constraints.monotone
    for name, attribute in sample.attributes.items():
        ranked = name in monotone or (attribute.type is ORDERED and attribute.unknown != "other")
        if ranked or not attribute.is_enumerated:
            attribute_bins = _bin_ordered(sample, name)
        else:
            attribute_bins = _bin_categorical(sample, name, constraints.max_values)
        if attribute_bins.runs:
            binned[name] = attribute_bins
    bins = np.empty((len(sample.risky), len(binned)), np.int32)
    owners, runs, signs, first = [], [], [], 0
    for index, (name, attribute_bins) in enumerate(binned.items()):
        bins[:, index] = attribute_bins.bins.astype(np.intp) + first
        owners += [index] * len(attribute_bins.runs)
        runs += [
            (first + a, first + b, first, first + blank) for a, b, blank in attribute_bins.runs
        ]
        signs += [monotone.get(name, 0) * (a < b) for a, b, _ in attribute_bins.runs]
        first += len(attribute_bins.values)
    return Candidates(
        sample, binned, bins, np.array(owners, np.intp), np.array(runs, np.intp).T, np.array(signs)
    )


def _bin_ordered(sample: Sample, name: str) -> AttributeBins:
    """Bin the ordered attribute `name`. Its candidates are tests of the form `>= threshold`."""
    column, seen = sample.columns[name], sample.seen[name]
    filled = sample.evaluate_test((name, ValueSet(seen.edges)))
    # Each outcome weighs the same, so that cuts also fall where a rare one lies.
    weights = sample.weights * np.abs(sample.risky - sample.rate)
    cuts = _compute_quantiles(column[filled], weights[filled])
    spans = zip([-inf, *cuts], [*cuts, None], strict=True)
    values = [ValueSet(), *(ValueSet.from_span(*span) & seen for span in spans)]
    runs = [(start, len(values), False) for start in range(2, len(values))]
    if seen.blank and filled.any():
        runs += [(start, stop, True) for start, stop, _ in runs] + [(1, 1, True)]
    return AttributeBins(find_buckets(column, cuts), values, runs, is_ordered=True)


def _compute_quantiles(codes: Array, weights: Array) -> list[float]:
    """Return the least code of each bin but the first."""
    distinct, indexes = np.unique(codes, return_inverse=True)
    starts = np.arange(len(distinct))
    if len(distinct) > _QUANTILES:
        cumulative = np.bincount(indexes, weights).cumsum()
        quantiles = round_for_comparison(np.linspace(0, cumulative[-1], _QUANTILES + 1))
        starts = round_for_comparison(cumulative).searchsorted(quantiles)
        # A value so common that it spans two quantiles is cut off on both sides.
        starts = np.union1d(starts[:-1], starts[1:][starts[1:] == starts[:-1]] + 1)
    cuts: list[float] = distinct[starts[(starts > 0) & (starts < len(distinct))]].tolist()
    return cuts


def _bin_categorical(sample: Sample, name: str, max_values: int) -> AttributeBins:
    """Bin a category. Its candidates are each value, and the values with the highest rates."""
    attribute, seen = sample.attributes[name], sample.seen[name]
    indexes, size = sample.columns[name].astype(np.intp) + 1, len(attribute.choices) + 2
    totals = np.bincount(indexes, sample.weights, size)
    excess = np.bincount(indexes, sample.weights * (sample.risky - sample.rate), size)
    min_count = min(_MIN_CATEGORY_COUNT, len(indexes) / 20)
    common = np.flatnonzero(round_for_comparison(totals[1:]) >= min_count) + 1
    rates = round_for_comparison(excess / (totals + _MIN_CATEGORY_COUNT))
    common = common[np.argsort(rates[common], kind="stable")]
    values = [ValueSet(), *(ValueSet.from_indexes([index - 1]) for index in common.tolist())]
    values.insert(1, ValueSet(seen.edges) - ValueSet.union(values))
    bins = np.ones(size, np.intp)
    bins[0], bins[common] = 0, np.arange(2, len(values))
    top = len(values)  # Bin 1 holds the rare values, and the common ones follow by rate.
    runs = [(start, start + 1, False) for start in range(2, top)]
    spans = [(start, top) for start in range(3, top - 1)]
    if totals[bins == 1].any():
        spans += [(2, stop) for stop in range(4, top)]
    elif not seen.blank and top <= 4:
        runs = runs[1:]  # Of two values, one is the other's opposite.
    if top - 3 > max_values:  # Many values are scored in several groups, of neighbouring rates.
        spans += [(a, a + size) for size in range(2, max_values + 1) for a in range(2, top - size)]
    value_count = attribute.domain.count()
    runs += [
        (start, stop, False)
        for start, stop in dict.fromkeys(spans)
        if min(stop - start, value_count - (stop - start)) <= max_values
    ]
    if seen.blank and totals[1:].any():
        runs += [(start, stop, True) for start, stop, _ in runs] + [(1, 1, True)]
    return AttributeBins(bins[indexes], values, runs, is_ordered=False)


def select_promising_terms(
    candidates: Candidates, fit: Regression, terms: Sequence[Term], *, with_pairs: bool
) -> Iterator[Term]:
    """Yield the terms that seem most worth adding: single tests, and pairs with a good test.

    The gain of splitting a group of cases by a test is found as in a boosted tree, which takes no
    account of the other terms.
    """
    sample = candidates.sample
    # One pass over complex numbers sums both parts, in little more time than one of them takes.
    amounts = fit.residuals + 1j * fit.curvature
    overall_sums = candidates.sum_by_candidate(amounts, np.arange(len(amounts)))
    total = amounts.sum()
    gains = _compute_gains(candidates, overall_sums[None], total[None])
    singles = [candidates.get_test(index) for _, index in _select_best(candidates, gains)]
    yield from ((test,) for test in singles)
    if not with_pairs:
        return

    parents: list[Test] = []
    sums, totals = [], []
    for test in [*(test for term in terms for test in term), *singles[:_PAIRED_SINGLES]]:
        if test not in parents:
            sides = [test, sample.negate(test)]
            if 2 * np.count_nonzero(sample.evaluate_test(test)) > len(amounts):
                sides.reverse()
            rows = np.flatnonzero(sample.evaluate_test(sides[0]))
            inside, part = candidates.sum_by_candidate(amounts, rows), amounts[rows].sum()
            parents += sides
            sums += [inside, overall_sums - inside]
            totals += [part, total - part]
    if not parents:
        return
    gains = _compute_gains(candidates, np.array(sums), np.array(totals))
    for row, (name, _) in zip(gains, parents, strict=True):
        if name in candidates.binned:
            row[candidates.owners == candidates.names.index(name)] = 0
    for parent, index in _select_best(candidates, gains):
        for test in (candidates.get_test(index), sample.negate(candidates.get_test(index))):
            yield tuple(sorted((parents[parent], test), key=lambda operand: operand[0]))


def _compute_gains(candidates: Candidates, sums: Array, totals: Array) -> Array:
    """Return the gain of splitting each group, a row, by each candidate, a column.

    A split the wrong way gains nothing, or it would hide its attribute's best split the right way.
    """
    share = sums.imag / (totals.imag[:, None] + 1e-9)
    scores = sums.real - share * totals.real[:, None]
    scores[scores * candidates.signs < 0] = 0
    return round_for_comparison(scores**2 / (sums.imag * (1 - share) + RIDGE))


def _select_best(candidates: Candidates, gains: Array) -> Iterator[tuple[int, int]]:
    """Yield the best groups and candidates, with at most one for each group and attribute."""
    tops = np.maximum.reduceat(gains, candidates.offsets, axis=1)
    for index in np.argsort(-tops, axis=None, kind="stable")[:_SHORTLIST].tolist():
        group, owner = divmod(index, tops.shape[1])
        if tops[group, owner] > 0:
            yield group, int((gains[group] * (candidates.owners == owner)).argmax())
