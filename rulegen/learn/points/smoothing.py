"""Replaces the labels by a smooth model's probabilities, which are a target with less noise.

The model is a ridge regression on every attribute, and on the pairs that a first search chose.
"""

from math import inf

import numpy as np

from rulegen.learn.points.candidates import AttributeBins, Candidates
from rulegen.learn.points.logistic import (
    Regression,
    compute_sigmoid,
    fit_logistic,
    round_for_comparison,
)
from rulegen.learn.points.sample import Term
from rulegen.runtime.vector.row_routing import Array

_MODEL_SHARE = 0.7
"""The weight of the model's probability in the target. The label has the rest."""
_RIDGES = (64.0, 16.0, 4.0, 1.0, 0.25)
"""They are tried in this order, for as long as Akaike's criterion falls."""
_HARMONIC_COUNT = 4
"""The effect of an ordered attribute is a sum of this many cosines of its rank."""
_VALUE_SCALE, _PAIR_SCALE = 0.7, 1.5
"""The expected effect of one value and of a pair, relative to that of the first cosine."""
_MAX_FEATURE_COUNT = 100
"""A fit takes time quadratic in this, so only the features that correlate most are used."""
_SELECTION_COST = 6.0
"""Akaike's penalty for a term's three parameters: its attribute, its limit and its weight."""
_TOLERANCE = 4.0
"""The deviance that a fit may leave, as the criterion is flat near its minimum."""


def smooth_labels(candidates: Candidates, terms: tuple[Term, ...], fit: Regression) -> Array | None:
    """Return a target from 0 to 1 for each case, given the `fit` of a first search's `terms`.

    Return None if those explain the labels better than the smooth model, as sharp limits do.
    """
    sample = candidates.sample
    pairs = sample.build_design_matrix([term for term in terms if len(term) > 1])
    features = np.vstack([*_build_features(candidates), _PAIR_SCALE * pairs])
    best, lowest = fit, inf
    start = np.append(np.log(sample.rate / (1 - sample.rate)), np.zeros(len(features)))
    for ridge in _RIDGES:
        if best is not fit:
            start = _predict_coefficients(best, ridge)
        model = fit_logistic(features, sample.risky, sample.weights, start, ridge, _TOLERANCE)
        if (criterion := round_for_comparison(_compute_criterion(model))) >= lowest:
            break
        best, lowest = model, float(criterion)
    if lowest >= round_for_comparison(fit.deviance + _SELECTION_COST * len(terms)):
        return None
    probabilities = compute_sigmoid(best.log_odds)
    target: Array = _MODEL_SHARE * probabilities + (1 - _MODEL_SHARE) * sample.risky
    return target


def _predict_coefficients(fit: Regression, ridge: float) -> Array:
    """Return the coefficients after one Newton step from `fit`, under another `ridge`."""
    change = np.append(0, np.full(len(fit.coefficients) - 1, ridge - fit.ridge))
    step = np.linalg.solve(fit.hessian + np.diag(change), change * fit.coefficients)
    coefficients: Array = fit.coefficients - step
    return coefficients


def _compute_criterion(fit: Regression) -> float:
    """Return Akaike's information criterion, with the effective number of parameters."""
    weights, variances = fit.coefficients[1:], fit.covariance.diagonal()[1:]
    parameter_count = len(fit.coefficients) - fit.ridge * variances.sum()
    return float(fit.deviance - fit.ridge * weights @ weights + 2 * parameter_count)


def _build_features(candidates: Candidates) -> list[Array]:
    """Return each attribute's features, a row for each, scaled by their expected effects."""
    sample, bases, scores = candidates.sample, [], []
    residuals = sample.weights * (sample.risky - sample.rate)
    for binned in candidates.binned.values():
        totals = np.bincount(binned.bins, sample.weights, len(binned.values))
        bases.append(basis := _build_basis(binned, totals))
        scores.append(np.abs(basis @ np.bincount(binned.bins, residuals, len(totals))))
    ranks = np.argsort(-round_for_comparison(np.concatenate(scores)), kind="stable").argsort()
    is_used = np.split(ranks < _MAX_FEATURE_COUNT, np.cumsum([*map(len, scores)]))
    return [
        basis[mask].take(binned.bins, axis=1)
        for basis, mask, binned in zip(bases, is_used, candidates.binned.values(), strict=False)
    ]


def _build_basis(binned: AttributeBins, totals: Array) -> Array:
    """Return a row for each feature of an attribute, with its value in each bin."""
    size, filled = len(totals), np.flatnonzero(totals)
    singled = filled[filled == 0] if binned.is_ordered else filled  # Bin 0 has the blanks.
    indicators = _VALUE_SCALE * (singled[:, None] == np.arange(size))
    if not binned.is_ordered:
        return indicators
    frequencies = np.arange(1, min(_HARMONIC_COUNT, size - 2) + 1)[:, None]
    ranks = (np.arange(size) - 0.5) / (size - 1)
    return np.vstack([np.cos(np.pi * frequencies * ranks) / frequencies * (ranks > 0), indicators])
