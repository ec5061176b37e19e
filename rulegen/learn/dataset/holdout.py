"""Holds examples out by their group or by their time, as a spec's `validate` says."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rulegen.learn.dataset.cases import Cases, RowCases, sum_by_group
from rulegen.runtime.vector.row_routing import Array


class Fold(NamedTuple):
    """The counts of the cases to learn from, and of those to test on."""

    train_counts: Array
    test_counts: Array
    test_rows: Array | None = None
    """Which of the file's rows are tested, if they were chosen by `validate`."""
    train_rows: Array | None = None

    def select_training(self, cases: Cases) -> Cases:
        """Return the part of `cases` to learn from, which can be split by `validate` again."""
        if source := cases.source:
            source = source._replace(counts=source.counts * self.train_rows)
        return replace(cases, counts=self.train_counts, source=source)


def split_by_column(cases: Cases, source: RowCases, fold_count: int) -> list[Fold]:
    """Return up to `fold_count` folds of `cases`. A single fold tests about a fifth of them."""
    ranks, validation = source.validation.ranks, source.validation
    counts = source.counts * (cases.counts > 0).take(source.cases)
    sizes = sum_by_group(ranks, counts, int(ranks.max()) + 1)
    if validation.by == "group":
        row_folds = _assign_groups(sizes, max(fold_count, 5))[ranks]
        parts = [(row_folds != fold, row_folds == fold) for fold in range(fold_count)]
    else:
        shares = np.linspace(0.5, 1, fold_count + 1)[:-1] if fold_count > 1 else [0.8]
        cuts = _find_time_cuts(sizes, shares)
        ends = zip(cuts, [*cuts[1:], len(sizes)], strict=True)
        parts = [(ranks < start, (start <= ranks) & (ranks < stop)) for start, stop in ends]

    # The counts of a sample of the cases are scaled up.
    scales = cases.counts / sum_by_group(source.cases, counts, len(cases.counts)).clip(1)

    def count_cases(rows: Array) -> Array:
        totals = sum_by_group(source.cases[rows], counts[rows], len(cases.counts))
        scaled: Array = np.rint(totals * scales).astype(np.int64)
        return scaled

    return [
        Fold(count_cases(train_rows), count_cases(test_rows), test_rows, train_rows)
        for train_rows, test_rows in parts
        if counts[test_rows].any() and counts[train_rows].any()
    ]


def _assign_groups(sizes: Array, fold_count: int) -> Array:
    """Return each group's fold: in serpentine order by size, so that folds are about equal."""
    turns = np.arange(len(sizes)) % (2 * fold_count)
    folds = np.empty(len(sizes), np.intp)
    folds[np.argsort(-sizes, kind="stable")] = np.minimum(turns, 2 * fold_count - 1 - turns)
    return folds


def _find_time_cuts(sizes: Array, shares: Array | list[float]) -> list[int]:
    """Return the first time rank after each of `shares`. Equal times stay in one fold."""
    cuts = np.searchsorted(np.cumsum(sizes), np.multiply(shares, sizes.sum()) - 0.5) + 1
    return sorted({*cuts.clip(1, len(sizes) - 1).tolist()})


def estimate_effective_size(groups: Array, counts: Array, is_correct: Array) -> float:
    """Return the number of independent rows that estimate an accuracy as well as `groups` do."""
    total = np.bincount(groups, counts)
    hits, total = np.bincount(groups, counts * is_correct)[total > 0], total[total > 0]
    share, size = hits.sum() / total.sum(), len(total)
    variance = ((hits - share * total) ** 2).sum() / total.sum() ** 2 * size / max(size - 1, 1)
    return max(float(share * (1 - share) / variance), 1) if variance else size
