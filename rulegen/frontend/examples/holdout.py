"""Tests whether a numeric column predicts the outcome for values that it has not seen.

Cross-validation holds out rows. If each value has several rows, as an account number in a panel
has, a held-out row's value is still in the training data, and memorising it counts as a gain. Here
all the rows of a value are held out together, and are predicted from the neighbouring values.
"""

from collections.abc import Iterator, Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.columns.attributes import TypedColumn

type Array = NDArray[Any]

MAX_SHARE = 0.05
"""A sparse value has less than this share of the examples."""
MANY_VALUES = 20
"""A column has many values if it has more than this number."""
_MIN_SPARSE_LIMIT = 50
_SAMPLE_ROWS = 50_000
_MAX_CLASSES = 16
_MAX_SUBSETS = 32
_MAX_SUBSETS_PER_COLUMN = 4
_PRIOR_RANGES = 4
_MIN_CORRELATION = 0.05
"""A lower intraclass correlation of the outcome within values is not worth memorising."""
_SEEN_Z = 5.0
"""The standard errors by which rows of one value must agree on the outcome more than by chance."""
_UNSEEN_Z, _SUBSET_Z = 1.0, 2.0
"""The standard errors that a held-out gain must exceed on all rows, or on one of many subsets."""
_MIN_GAIN = 8
"""The least held-out gain, in mean losses of one value. About 2% of random columns pass."""
MIN_TESTED_VALUES = 10
"""With fewer values, even a perfect threshold may not reach `_MIN_GAIN`."""


def find_sparse_values(example_counts: Array, example_total: float) -> Array:
    """Return whether each value covers few examples, given each value's `example_counts`.

    The limit grows with `example_total`, since more data has more rows for each customer too.
    """
    limit = max(_MIN_SPARSE_LIMIT, sqrt(example_total))
    few = (example_counts <= limit) & (example_counts < MAX_SHARE * example_total)
    sparse: Array = few | (example_counts == 1)
    return sparse


class ValueTable(NamedTuple):
    """The outcomes of a numeric column's rows, by distinct value in ascending order."""

    rows: Array
    """The indexes of the rows. Rows with a blank are excluded."""
    ranks: Array
    """For each of `rows`, the index of its value."""
    labels: Array
    counts: Array
    example_total: float
    """Of all rows, not only of `rows`."""

    def select(self, mask: Array) -> ValueTable:
        """Return the table of the rows that `mask`, which covers all rows, selects."""
        selected = mask[self.rows]
        rows, ranks, labels, counts = (column[selected] for column in self[:4])
        return ValueTable(rows, ranks, labels, counts, self.example_total)

    def count_by_class(self, mask: Array | slice = slice(None)) -> Array:
        """Return the examples by value and class, among the `rows` that `mask` selects."""
        width = int(self.labels.max(initial=0)) + 1
        size = (int(self.ranks.max(initial=0)) + 1) * width
        cells = self.ranks[mask] * width + self.labels[mask]
        table = np.bincount(cells, self.counts[mask], size).reshape(-1, width)
        nonempty: Array = table[table.any(axis=1)]
        return nonempty


def build_value_table(codes: Array, labels: Array, counts: Array | None) -> ValueTable:
    """Group the rows by their float64 `codes`. Of large data, use a sample of whole values."""
    if len(codes) > _SAMPLE_ROWS:
        hashes = codes.view(np.uint64) * 0x9E3779B97F4A7C15
        rows = np.flatnonzero(hashes < 2**64 * _SAMPLE_ROWS // len(codes))
    else:
        rows = np.arange(len(codes))
    rows = rows[~np.isnan(codes[rows])]
    row_counts = np.ones(len(rows)) if counts is None else counts[rows].astype(np.float64)
    class_sizes = np.bincount(labels[rows], row_counts)
    class_ranks = np.argsort(np.argsort(-class_sizes, kind="stable"))
    return ValueTable(
        rows,
        np.unique(codes[rows], return_inverse=True)[1],
        np.minimum(class_ranks, _MAX_CLASSES - 1)[labels[rows]],
        row_counts,
        len(codes) if counts is None else float(counts.sum()),
    )


def is_memorisable(table: ValueTable, *, any_size: bool = False) -> bool:
    """Whether there are many values, and the rows of sparse ones share their outcomes.

    With `any_size`, every value below `MAX_SHARE` counts as sparse, however many examples it has.
    """
    class_counts = table.count_by_class()
    if len(class_counts) <= MANY_VALUES:
        return False
    sizes = class_counts.sum(axis=1)
    sparse = find_sparse_values(sizes, table.example_total)
    if any_size:
        sparse |= sizes < MAX_SHARE * table.example_total
    # For a row with a value of its own, holding out the row already holds out the whole value.
    if sparse.sum() < MIN_TESTED_VALUES or 2 * sizes[sparse & (sizes > 1)].sum() <= sizes.sum():
        return False
    class_counts = class_counts[sparse]
    # Each range of values has its own prior, so that a real trend does not count as agreement.
    ranges = np.array_split(class_counts, _PRIOR_RANGES)
    agreement, variance, maximum = np.sum([*map(_measure_agreement, ranges)], axis=0)
    return bool(agreement > max(_SEEN_Z * sqrt(variance), _MIN_CORRELATION * maximum, 1e-6))


def _measure_agreement(class_counts: Array) -> tuple[float, float, float]:
    """Return the sum of the residuals' products over the pairs of rows that share a value.

    Also return its variance if the rows are independent, and its mean if they always agree.
    """
    sizes = class_counts.sum(axis=1)
    prior = class_counts.sum(axis=0) / sizes.sum()
    covariance = np.diag(prior) - np.outer(prior, prior)
    agreement = (
        (class_counts - np.outer(sizes, prior)) ** 2
    ).sum() - sizes.sum() * covariance.trace()
    pair_count = (sizes * (sizes - 1)).sum()
    return agreement, 2 * pair_count * (covariance**2).sum(), pair_count * covariance.trace()


def can_predict_unseen(table: ValueTable, others: Sequence[TypedColumn]) -> bool:
    """Whether the column has a held-out gain, alone or in combination with one of `others`."""
    if _has_held_out_gain(table.count_by_class(), _UNSEEN_Z):
        return True
    subset_counts = map(table.count_by_class, _select_subsets(table, others))
    return any(_has_held_out_gain(class_counts, _SUBSET_Z) for class_counts in subset_counts)


def _has_held_out_gain(class_counts: Array, min_z: float) -> bool:
    """Whether neighbouring values predict a held-out value better than all other values do.

    The gain is the decrease in Brier score. It must exceed `min_z` standard errors and `_MIN_GAIN`
    for some window of 1, 2, 4, ... values on either side. A value's rows are neither independent
    nor identical, so its weight is the square root of their number.
    """
    value_count = len(class_counts)
    if value_count < 3:
        return False
    sizes = class_counts.sum(axis=1, keepdims=True)
    shares, weights = class_counts / sizes, np.sqrt(sizes)
    weighted = shares * weights
    cumulative = np.vstack([np.zeros(shares.shape[1]), weighted.cumsum(axis=0)])
    indexes = np.arange(value_count)

    def compute_losses(radius: int) -> Array:
        start, stop = (indexes - radius).clip(min=0), (indexes + radius + 1).clip(max=value_count)
        window = cumulative[stop] - cumulative[start] - weighted
        predicted = window / window.sum(axis=1, keepdims=True)
        losses: Array = (weights * (shares - predicted) ** 2).sum(axis=1)
        return losses

    baseline = compute_losses(value_count)
    for power in range((value_count // 2).bit_length()):
        gains = (baseline - compute_losses(1 << power)).round(9)
        if gains.sum() > max(min_z * sqrt((gains**2).sum()), _MIN_GAIN * baseline.mean()):
            return True
    return False


def _select_subsets(table: ValueTable, others: Sequence[TypedColumn]) -> list[Array]:
    """Return masks over `table.rows`, each a test of one of `others`, the best first."""
    totals = np.bincount(table.labels, table.counts)

    def measure_association(mask: Array) -> float:
        inside = np.bincount(table.labels[mask], table.counts[mask], len(totals))
        return float(np.abs(inside - totals * inside.sum() / totals.sum()).sum())

    by_name = sorted(others, key=lambda typed: typed.attribute.name)
    masks = [mask for typed in by_name for mask in _split_rows(typed, table)]
    return sorted(masks, key=measure_association, reverse=True)[:_MAX_SUBSETS]


def _split_rows(typed: TypedColumn, table: ValueTable) -> Iterator[Array]:
    """Yield a mask for each of a category's commonest values, or for each side of the median."""
    codes = typed.codes[table.rows]
    values, ranks = np.unique(codes, return_inverse=True)
    sizes = np.bincount(ranks, table.counts)
    if typed.attribute.is_enumerated or len(values) <= _MAX_SUBSETS_PER_COLUMN:
        for rank in np.argsort(-sizes, kind="stable")[:_MAX_SUBSETS_PER_COLUMN]:
            yield ranks == rank
    else:
        lower = ranks <= np.abs(sizes.cumsum() - sizes.sum() / 2).argmin()
        yield from (lower, ~lower)
