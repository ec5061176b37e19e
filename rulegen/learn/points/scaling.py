"""Converts a regression's weights to integer points.

Near the fit, the deviance is a quadratic in the weights, so a rounding is judged without the cases.
"""

from collections.abc import Mapping

import numpy as np

from rulegen.learn.points.logistic import Regression, round_for_comparison
from rulegen.learn.points.monotone import has_allowed_sign
from rulegen.learn.points.sample import Term
from rulegen.learn.points.search import Search, Selection
from rulegen.runtime.vector.row_routing import Array

_MAX_POINTS = 20
"""Of one rule, so that a person can add up the points in their head."""
_DEVIANCE_TOLERANCE = 0.1
"""Smaller points are preferred if they lose no more deviance than this."""


def round_to_points(
    search: Search, selection: Selection, previous: Mapping[Term, int]
) -> list[int]:
    """Return each term's points, which may be 0. `previous` ones stay unless clearly wrong."""
    terms, fit = selection.terms, selection.fit
    if not terms:
        return []
    all_terms, weights = np.arange(len(terms)), fit.coefficients[1:]
    unit = weights / max(np.abs(weights).max(), 1e-9)
    roundings = [np.rint(round_for_comparison(unit * n)) for n in range(1, _MAX_POINTS + 1)]
    lost = round_for_comparison(
        np.array([_measure_rounding(fit, x, all_terms)[0] for x in roundings])
    )
    points = roundings[int((lost <= lost.min() + _DEVIANCE_TOLERANCE).argmax())]
    old = np.array([previous.get(term, 0) for term in terms], np.float64)
    if (updated := _update_points(search, selection, old)) is not None:
        points = updated
    return [*map(int, points * has_allowed_sign(search.get_allowed_signs(terms), points))]


def _measure_rounding(fit: Regression, points: Array, indexes: Array) -> tuple[float, float, Array]:
    """Return the deviance lost if the weights at `indexes` must be proportional to `points`.

    Also return the log-odds of one point, and the weights that all terms would then have.
    """
    covariance, weights = fit.covariance[1:, 1:], fit.coefficients[1:]
    precision = np.linalg.inv(covariance[np.ix_(indexes, indexes)])
    selected_points, selected_weights = points[indexes], weights[indexes]
    weighted = selected_points @ precision
    slope = max(float(weighted @ selected_weights / (weighted @ selected_points + 1e-12)), 0.0)
    errors = slope * selected_points - selected_weights
    gradient = precision @ errors
    return float(errors @ gradient), slope, weights + covariance[:, indexes] @ gradient


def _update_points(search: Search, selection: Selection, old: Array) -> Array | None:
    """Return the `old` points, changed only where needed, or None if their scale does not fit."""
    fit, margin, unchanged = selection.fit, search.warm_start_margin, np.flatnonzero(old)
    if not len(unchanged):
        return None
    lost, slope, weights = _measure_rounding(fit, old, unchanged)
    while (count := len(unchanged)) > 1 and round_for_comparison(lost) > margin + count:
        losses = [_measure_rounding(fit, old, np.delete(unchanged, i))[0] for i in range(count)]
        unchanged = np.delete(unchanged, round_for_comparison(np.array(losses)).argmin())
        lost, slope, weights = _measure_rounding(fit, old, unchanged)
    if round_for_comparison(slope) <= 0:
        return None
    points = np.rint(round_for_comparison(weights / slope))
    penalties = [search.compute_penalty(term) for term in selection.terms]
    useless = round_for_comparison(fit.wald - penalties) < 0
    rounding = _measure_rounding(fit, points, np.arange(len(old)))[0] - lost
    max_points = 2 * max(_MAX_POINTS, *abs(old))
    if round_for_comparison(rounding) > margin or np.abs(points).max() > max_points:
        return None
    points[useless & (old != 0)] = 0
    points[unchanged] = old[unchanged]
    return points
