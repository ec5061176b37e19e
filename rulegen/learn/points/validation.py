"""Scores cases by tables that were learned without them, and credits that to the final table.

Each fold has rules and a scale of its own, so its totals cannot be compared with the final table's.
Ranks can: what a fold's riskiest tenth held is expected of the final table's riskiest tenth.
"""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from rulegen.learn.dataset.cases import Cases, sum_by_group
from rulegen.learn.points.table import PointsTable
from rulegen.runtime.vector.row_routing import Array


class ScoreHistogram(Struct, frozen=True):
    """The cases at each total in a table's span, in independent observations."""

    totals: Array
    counts: Array
    """Of all cases, and in the cases' own counts."""
    risky: Array
    """The held-out cases that had the risky outcome."""
    others: Array

    @property
    def auc(self) -> float | None:
        """The chance that a risky case has more points than another, with a tie counting half."""
        pairs = self.risky.sum() * self.others.sum()
        won = (self.risky * (self.others.cumsum() - self.others / 2)).sum()
        return float(won / pairs) if pairs else None


def count_by_total(
    cases: Cases,
    risky: Array,
    table: PointsTable,
    test_counts: Array,
    row_mask: Array | bool = True,
) -> ScoreHistogram:
    """Count the cases in `row_mask`, and the `test_counts` of each outcome, by total."""
    span, counts, test_counts = table.span, cases.counts * row_mask, test_counts * row_mask
    indexes = table.compute_totals(cases.columns, len(risky)) - span.start
    tested = sum_by_group(indexes + len(span) * risky, test_counts, 2 * len(span))
    negatives, positives = tested.reshape(2, -1) / cases.count_per_observation
    totals = sum_by_group(indexes, counts, len(span))
    return ScoreHistogram(np.array(span), totals, positives, negatives)


def merge_by_rank(final: ScoreHistogram, fold: ScoreHistogram) -> ScoreHistogram:
    """Return the `final` histogram with the held-out outcomes of `fold`, matched to it by rank."""
    ranks, fold_ranks = _compute_cumulative(final.counts), _compute_cumulative(fold.counts)
    risky, others = (
        np.diff(np.interp(ranks, fold_ranks, _compute_cumulative(counts))).round(9).clip(0)
        for counts in (fold.risky, fold.others)
    )
    return ScoreHistogram(final.totals, final.counts, risky, others)


def compute_mean_auc(histograms: Iterable[ScoreHistogram]) -> float | None:
    """Return the folds' AUC, weighted by their size, or None if none has both outcomes."""
    scored = [
        (auc, t.risky.sum() + t.others.sum()) for t in histograms if (auc := t.auc) is not None
    ]
    if not scored:
        return None
    aucs, sizes = zip(*scored, strict=True)
    return round(float(np.average(aucs, weights=sizes)), 4)


def _compute_cumulative(counts: Array) -> Array:
    return np.append(0, counts.cumsum())
