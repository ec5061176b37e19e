"""Chooses the total from which cases are flagged, and measures it on rows that did not choose it.

Counts are indexed by *slot*: first the cases that a requirement clears, then one slot for each
total of the table's span, and last the cases that a requirement flags.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulegen.learn.points.intervals import DesignEffects, compute_wilson_interval
from rulegen.learn.points.logistic import fit_logistic, round_for_comparison
from rulegen.model.quality.evidence import Flagging, FlagTarget
from rulegen.runtime.vector.row_routing import Array

_STANDARD_ERRORS = 3.0
"""A cutoff is kept unless it is off by this many. New folds alone can move a figure by two."""
_REPORTED_Z = 1.96
_SELECTION_Z = 2.576
"""A cutoff is chosen by its 99% interval, so that the 95% one clears after bias correction."""


class CutoffProblem(NamedTuple):
    """The inputs of the choice of a cutoff."""

    totals: Array
    """The table's span."""
    training: Array
    """All cases as the final table scores them, in the form of one fold."""
    cost_ratio: float
    """The cost of missing a risky case, divided by that of flagging another."""
    target: FlagTarget | None
    previous: int | None
    """The cutoff of the model that the build started from."""
    effects: DesignEffects


class _Ratio(NamedTuple):
    """A metric's numerator and denominator for each candidate cutoff."""

    hits: Array
    size: Array
    design_effect: Array | float = 1.0

    @property
    def effective_size(self) -> Array:
        return self.size / self.design_effect

    @property
    def value(self) -> Array:
        return _divide(self.hits, self.size)


def fit_cutoff(problem: CutoffProblem, folds: Sequence[Array]) -> Flagging:
    """Return the cutoff for `problem.target`, or else the one with the lowest cost.

    Each of `folds` has two rows of held-out observations by slot: the risky ones, and the others.
    A precision or a recall meets its target only if its whole interval does.
    """
    outcomes = np.sum(folds, axis=0)
    index = _choose_cutoff(problem, outcomes)
    ratios = _compute_ratios(problem, outcomes)
    figures = {name: float(ratio.value[index]) for name, ratio in ratios.items()}
    flagged_count = ratios["precision"].size[index]
    flags_some = 0 < round_for_comparison(flagged_count) < round_for_comparison(outcomes.sum())
    if len(folds) > 1 and flags_some:
        for name, bias in _estimate_selection_bias(problem, folds).items():
            figures[name] = max(figures[name] - bias, 0.0)
    intervals = {}
    for name, figure in figures.items():
        if (size := ratios[name].effective_size[index]) > 0:
            # The estimate of the bias is noisy too, so the upper bound is left uncorrected.
            low = compute_wilson_interval(figure, size, _REPORTED_Z)[0]
            high = compute_wilson_interval(ratios[name].value[index], size, _REPORTED_Z)[1]
            intervals[name] = float(low), float(high)
    met = True
    if (target := problem.target) and target.measure == "share":
        met = bool(_is_within_share(ratios["share"].value, target.value)[index])
    elif target:
        # The folds do not see an earlier table, so the final one must reach the target itself too.
        own_figure = _compute_ratios(problem, problem.training)[target.measure].value[index]
        lower_bound = intervals.get(target.measure, (0, 1))[0]
        met = bool(min(lower_bound, own_figure) >= target.value)
    points = int(problem.totals[0]) + index
    return Flagging(
        line=points,
        share=round(figures["share"], 6),
        precision=round(figures["precision"], 6) if flagged_count else None,
        recall=round(figures["recall"], 6),
        accuracy=round(figures["accuracy"], 6),
        target=target,
        met=met,
        kept=points == problem.previous,
        baseline=round(float(_divide(outcomes.sum(axis=1).max(), outcomes.sum())), 6),
        intervals={
            name: (round(low, 6), round(high, 6)) for name, (low, high) in intervals.items()
        },
    )


def _estimate_selection_bias(problem: CutoffProblem, folds: Sequence[Array]) -> dict[str, float]:
    """Return how much better a cutoff scores on the folds that chose it than on the other one."""
    outcomes = np.sum(folds, axis=0)
    totals = {name: np.zeros((2, 2)) for name in ("precision", "recall", "accuracy")}
    for left_out in folds:
        selecting = (outcomes - left_out).clip(0)
        # At the full sample size, the cutoff gets the same safety margin as the final one.
        index = _choose_cutoff(problem, selecting * len(folds) / (len(folds) - 1))
        for side, counts in enumerate((selecting, left_out)):
            ratios = _compute_ratios(problem, counts)
            for name, total in totals.items():
                total[:, side] += ratios[name].hits[index], ratios[name].size[index]
    return {
        name: max(-float(np.diff(_divide(hits, sizes))[0]), 0.0)
        for name, (hits, sizes) in totals.items()
        if sizes.all()
    }


def _compute_ratios(problem: CutoffProblem, outcomes: Array) -> dict[str, _Ratio]:
    true_positives, false_positives = map(_count_flagged, outcomes)
    risky, others = outcomes.sum(axis=1)
    flagged, ones = true_positives + false_positives, np.ones(len(true_positives))
    precision_effect = problem.effects.compute_for_rate(_divide(true_positives, flagged))
    training = problem.training
    return {
        "share": _Ratio(_count_flagged(training.sum(axis=0)), ones * training.sum()),
        "precision": _Ratio(true_positives, flagged, precision_effect),
        "recall": _Ratio(true_positives, ones * risky, problem.effects.risky),
        "accuracy": _Ratio(true_positives + others - false_positives, ones * (risky + others)),
    }


def _count_flagged(counts: Array) -> Array:
    """Return how many of `counts` each candidate cutoff flags. The last is above every total."""
    flagged: Array = counts[::-1].cumsum()[::-1][1:]
    return flagged


def _divide(numerator: Array, denominator: Array) -> Array:
    quotients: Array = np.round(numerator / np.where(denominator > 0, denominator, 1), 9)
    return quotients


def _is_within_chance(difference: float, variance: float) -> bool:
    return bool(round_for_comparison(difference - _STANDARD_ERRORS * variance**0.5) <= 0)


def _choose_cutoff(problem: CutoffProblem, outcomes: Array) -> int:
    """Return the index of the chosen cutoff among the candidates."""
    first, previous = int(problem.totals[0]), None
    if problem.previous is not None and first <= problem.previous <= problem.totals[-1] + 1:
        previous = problem.previous - first
    if (target := problem.target) is None:
        return _choose_cheapest(problem, outcomes, previous)
    ratio = _compute_ratios(problem, outcomes)[target.measure]
    best = _choose_for_target(ratio, target)
    if previous is None:
        return best
    values = ratio.value
    distance = min(abs(values[previous] - target.value), abs(values[previous] - values[best]))
    variance = target.value * (1 - target.value) / max(ratio.effective_size[previous], 1)
    return previous if _is_within_chance(distance, variance) else best


def _choose_cheapest(problem: CutoffProblem, outcomes: Array, previous: int | None) -> int:
    """Return `previous`, or else the break-even point of a logistic curve through the rates.

    The curve has less variance than the counts, which overrule either only if significantly.
    """
    size, cost_ratio = len(problem.totals), problem.cost_ratio
    weights = outcomes[:, 1:-1].ravel()
    curve = fit_logistic(np.tile(problem.totals, 2)[None], np.repeat([1.0, 0.0], size), weights)
    is_worthwhile = round_for_comparison(curve.log_odds[:size] + np.log(cost_ratio)) > 0
    smooth = int(np.flatnonzero(np.append(True, ~is_worthwhile))[-1])
    true_positives, false_positives = map(_count_flagged, outcomes)
    best = int(round_for_comparison(false_positives - cost_ratio * true_positives).argmin())
    for cutoff in [smooth] if previous is None else [previous, smooth]:
        extra_true = true_positives[cutoff] - true_positives[best]
        extra_false = false_positives[cutoff] - false_positives[best]
        variance = abs(extra_false) + cost_ratio**2 * abs(extra_true)
        if _is_within_chance(extra_false - cost_ratio * extra_true, variance):
            return cutoff
    return best


def _is_within_share(shares: Array, limit: float) -> Array:
    within: Array = (shares <= limit) & ((shares > 0) | (limit == 0))
    return within


def _choose_for_target(ratio: _Ratio, target: FlagTarget) -> int:
    """Return the highest cutoff that has the recall, or the lowest with the share or precision.

    If no interval clears `target`, take the best lower bound, preferring estimates that do.
    """
    values = ratio.value
    if target.measure == "share":
        within = _is_within_share(values, target.value)
        return int(within.argmax() if within.any() else np.abs(values - target.value).argmin())
    bounds = compute_wilson_interval(values, ratio.effective_size, _SELECTION_Z)[0]
    if (values >= target.value).any():
        bounds = np.where(values >= target.value, bounds, -1)
    candidates = np.flatnonzero(bounds >= min(target.value, bounds.max()))
    return int(candidates[-1 if target.measure == "recall" else 0])
