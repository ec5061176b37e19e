"""Groups the totals into bands with increasing rates, by merging similar neighbours."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct

from rulegen.learn.points.intervals import DesignEffects, compute_arcsine_interval
from rulegen.learn.points.logistic import compute_sigmoid, fit_logistic, round_for_comparison
from rulegen.learn.points.validation import ScoreHistogram, merge_by_rank
from rulegen.runtime.vector.row_routing import Array

_MAX_BANDS = 10
"""As in a table of deciles."""
_MIN_Z_SCORE = 1.645
"""A band's rate is so many standard errors above the one before: a one-sided test at 5%."""
_MAX_SELECTION_EFFECT = 5.0
"""A search in noise does not find a band so many standard errors from the overall rate."""
_MAX_CORRECTION = 2.326
"""The rate of such a band stays within so many standard errors of its own count: 98% two-sided."""
_MAX_LOG_ODDS, _BISECTION_STEPS = 40.0, 48


class Band(Struct, frozen=True, kw_only=True):
    """The totals from `low` to `high`, both included."""

    low: int
    high: int
    share: float
    rate: float
    """The rate of its own examples, corrected for overfit. It is never quite 0 or 1."""
    lift: float
    """The rate, as a multiple of that of all cases."""
    recall: float
    """The share of risky cases that the rates put in this band or a higher one."""


def build_bands(
    histogram: ScoreHistogram,
    folds: Sequence[ScoreHistogram],
    cutoff: int,
    slope: float,
    effects: DesignEffects,
) -> tuple[Band, ...]:
    """Return bands that cover the span of the final table's `histogram`, from the lowest.

    One starts at `cutoff`, unless the rate from there up is no higher than the rate below it.
    `folds` has each fold's held-out cases, and `slope` is the result of `fit_calibration_slope`.
    """
    first = int(histogram.totals[0])
    starts = _find_band_starts(histogram, cutoff - first, effects)
    rates = _shrink_rates(histogram, starts, slope, effects)
    # Folds by time hold out only later cases, whose rules the tables of those folds may lack.
    if np.isclose(sum(fold.counts.sum() for fold in folds), histogram.counts.sum()):
        rates = _correct_pure_bands(histogram, starts, rates, folds)
    rates = np.maximum.accumulate(rates).round(9).clip(1e-9, 1 - 1e-9)
    counts = np.add.reduceat(histogram.counts, starts)
    shares = counts / counts.sum()
    lifts = rates / (shares @ rates)
    recalls = (shares * lifts)[::-1].cumsum()[::-1]
    return tuple(
        Band(
            low=first + start,
            high=first + stop - 1,
            share=float(shares[index]),
            rate=float(rates[index]),
            lift=round(float(lifts[index]), 9),
            recall=round(float(recalls[index]), 9),
        )
        for index, (start, stop) in enumerate(pairwise([*starts, len(histogram.totals)]))
    )


def fit_calibration_slope(
    folds: Iterable[tuple[ScoreHistogram, ScoreHistogram]], effects: DesignEffects
) -> float:
    """Return the fraction of a band's log-odds ratio that survives on held-out cases, from 0 to 1.

    Each of `folds` has two histograms of one table: of its training and its held-out cases.
    """
    parts = []
    for training, held_out in folds:
        overall = _estimate_overall_rate(training, effects)
        starts = _find_band_starts(training, -1, effects)
        rates = _compute_rates(training, starts, overall, effects)[0]
        ratios = _compute_log_odds(rates) - _compute_log_odds(overall)
        parts.append([ratios, *_count_outcomes(held_out, starts) / np.array(effects)[:, None]])
    if not parts:
        return 1.0
    ratios, *outcomes = np.concatenate(parts, axis=1)
    is_risky = np.repeat([1.0, 0.0], len(ratios))
    fit = fit_logistic(np.tile(ratios, 2)[None], is_risky, np.concatenate(outcomes))
    return float(np.round(fit.coefficients[1], 3).clip(0, 1))


def _shrink_rates(
    histogram: ScoreHistogram, starts: list[int], slope: float, effects: DesignEffects
) -> Array:
    """Return each band's own rate, with its log-odds ratio multiplied by `slope`."""
    overall = _estimate_overall_rate(histogram, effects)
    rates = _compute_rates(histogram, starts, overall, effects)[0]
    sizes = _count_outcomes(histogram, starts).sum(axis=0) + effects.risky
    log_odds = slope * _compute_log_odds(rates)
    low, high = -_MAX_LOG_ODDS, _MAX_LOG_ODDS
    for _ in range(_BISECTION_STEPS):  # Find the intercept that keeps the overall rate.
        intercept = (low + high) / 2
        if sizes @ compute_sigmoid(log_odds + intercept) < sizes @ rates:
            low = intercept
        else:
            high = intercept
    shrunk = compute_sigmoid(log_odds + intercept)
    risky, sizes = _count_observations(histogram, starts, effects)
    observed = risky / sizes
    z_scores = np.abs(observed - overall) * np.sqrt(sizes / (overall * (1 - overall)))
    bounded = shrunk.clip(*compute_arcsine_interval(observed, sizes, _MAX_CORRECTION))
    return np.where(round_for_comparison(z_scores) > _MAX_SELECTION_EFFECT, bounded, shrunk)


def _correct_pure_bands(
    histogram: ScoreHistogram, starts: list[int], rates: Array, folds: Sequence[ScoreHistogram]
) -> Array:
    """Return `rates`, with that of a band of one outcome averaged with held-out cases of its rank.

    Such a band ends just before the first example of the other outcome, so its count is biased.
    """
    counts = _count_outcomes(histogram, starts)
    held_out = np.zeros_like(counts)
    for fold in folds:
        held_out += _count_outcomes(merge_by_rank(histogram, fold), starts)
    pooled = (rates * counts.sum(axis=0) + held_out[0]) / (counts + held_out).sum(axis=0)
    is_contradicted = ((counts == 0) & (held_out > 0)).any(axis=0)
    return np.where(is_contradicted, pooled, rates)


def _count_outcomes(histogram: ScoreHistogram, starts: list[int]) -> Array:
    """Return a row of each band's risky cases, and a row of its others."""
    counts: Array = np.add.reduceat([histogram.risky, histogram.others], starts, axis=1)
    return counts


def _count_observations(
    histogram: ScoreHistogram, starts: list[int], effects: DesignEffects
) -> tuple[Array, Array]:
    """Return each band's risky cases and all its cases, scaled to its effective sample size."""
    risky, others = _count_outcomes(histogram, starts)
    effect = effects.compute_for_rate(risky / (risky + others))
    return risky / effect, (risky + others) / effect


def _estimate_overall_rate(histogram: ScoreHistogram, effects: DesignEffects) -> float:
    """Return the rate of all cases by Laplace's rule, so that it is neither 0 nor 1."""
    (risky,), (size,) = _count_observations(histogram, [0], effects)
    return float((risky + 1) / (size + 2))


def _compute_log_odds(rates: Array | float) -> Array:
    log_odds: Array = np.log(np.divide(rates, 1 - rates))
    return log_odds


def _compute_rates(
    histogram: ScoreHistogram, starts: list[int], overall: float, effects: DesignEffects
) -> tuple[Array, Array]:
    """Return each band's rate and size, with one more case of the overall rate added to each."""
    risky, sizes = _count_observations(histogram, starts, effects)
    return (risky + overall) / (sizes + 1), sizes + 1


def _find_band_starts(histogram: ScoreHistogram, cutoff: int, effects: DesignEffects) -> list[int]:
    """Return where each band starts, as an index into the totals."""
    overall = _estimate_overall_rate(histogram, effects)
    filled = np.flatnonzero(histogram.risky + histogram.others).tolist()
    # A band reaches down to just above the total before it, so that none is empty.
    starts = [0] + [cutoff if low < cutoff <= high else low + 1 for low, high in pairwise(filled)]
    while len(starts) > 1:
        rates, sizes = _compute_rates(histogram, starts, overall, effects)
        pooled_rates = (rates[1:] * sizes[1:] + rates[:-1] * sizes[:-1]) / (sizes[1:] + sizes[:-1])
        errors = np.sqrt(pooled_rates * (1 - pooled_rates) * (1 / sizes[1:] + 1 / sizes[:-1]))
        rises = round_for_comparison(np.diff(rates) / errors)
        if cutoff in starts[1:]:
            index = starts.index(cutoff) - 1
            if rises[index] <= 0:  # Widen the bands on either side of the line, if there is room.
                rises[max(index - 1, 0) : index + 2] -= 2 * np.abs(rises).max() + 1
            if rises[index] > 0 or len(rises) > 1:
                rises[index] = np.inf
        if rises.min() >= _MIN_Z_SCORE and len(starts) <= _MAX_BANDS:
            break
        del starts[int(rises.argmin()) + 1]
    return starts
