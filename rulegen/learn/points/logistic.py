"""Ridge logistic regression, and the score test of a feature that is not yet in it.

Features are the rows of a matrix and cases are its columns. The intercept is added here.
"""

from functools import cached_property

import numpy as np
from msgspec import Struct

from rulegen.runtime.vector.row_routing import Array

RIDGE = 1.5
"""The precision of each weight's prior: a rule is expected to about double or halve the odds."""
_TOLERANCE = 1e-2
"""Newton's method stops when it expects to gain less deviance than this."""
_JITTER = 1e-7
"""Added to a diagonal, so that features that depend on each other can still be solved for."""


class Regression(Struct, frozen=True, dict=True):
    """A fitted regression. The first feature, and the first coefficient, is the intercept."""

    features: Array
    coefficients: Array
    log_odds: Array
    deviance: float
    """Twice the negative log-likelihood, with the ridge penalty."""
    residuals: Array
    curvature: Array
    """The first derivative of each case's log-likelihood, and minus the second."""
    hessian: Array
    ridge: float

    @cached_property
    def covariance(self) -> Array:
        return np.linalg.inv(self.hessian)

    @cached_property
    def wald(self) -> Array:
        """About how much deviance would be lost without each feature, the intercept aside."""
        statistics: Array = self.coefficients**2 / self.covariance.diagonal()
        return statistics[1:]


def round_for_comparison(scores: Array | float) -> Array:
    """Round scores before comparing them, as linear algebra differs in its last bits by machine."""
    rounded: Array = np.round(np.asarray(scores), 5)
    return rounded


def compute_deviances(log_odds: Array, risky: Array) -> Array:
    """Return each case's deviance."""
    softplus = np.maximum(log_odds, 0) + np.log(1 + np.exp(-np.abs(log_odds)))
    deviances: Array = 2 * (softplus - risky * log_odds)
    return deviances


def compute_sigmoid(log_odds: Array) -> Array:
    """Return the logistic function, in a form that cannot overflow."""
    probabilities: Array = 1 / (1 + np.exp(np.minimum(-log_odds, 700)))
    return probabilities


def fit_logistic(
    features: Array,
    risky: Array,
    weights: Array,
    start: Array | None = None,
    ridge: float = RIDGE,
    tolerance: float = _TOLERANCE,
) -> Regression:
    """Fit by Newton's method, halving any step that overshoots, as it can for a rare outcome."""
    features = np.concatenate([np.ones((1, len(risky))), features])
    # The intercept's slight penalty keeps it finite when all cases have one outcome.
    penalty = np.append(1e-6, np.full(len(features) - 1, ridge))

    def evaluate(coefficients: Array) -> tuple[Array, float]:
        log_odds = coefficients @ features
        deviance = weights @ compute_deviances(log_odds, risky) + penalty @ coefficients**2
        return log_odds, float(deviance)

    coefficients = np.zeros(len(features)) if start is None else start
    log_odds, deviance = evaluate(coefficients)
    while True:
        expected = compute_sigmoid(log_odds)
        residuals, curvature = weights * (risky - expected), weights * expected * (1 - expected)
        scaled = features * np.sqrt(curvature)
        hessian = scaled @ scaled.T + np.diag(penalty)  # BLAS computes only one triangle.
        gradient = features @ residuals - penalty * coefficients
        step = np.linalg.solve(hessian, gradient)
        while round_for_comparison(step @ gradient) > tolerance:
            new_log_odds, new_deviance = evaluate(coefficients + step)
            if round_for_comparison(deviance - new_deviance) > 0:
                coefficients, log_odds, deviance = coefficients + step, new_log_odds, new_deviance
                break
            step = step / 2
        else:
            return Regression(
                features, coefficients, log_odds, deviance, residuals, curvature, hessian, ridge
            )


def run_score_test(fit: Regression, indicators: Array) -> tuple[Array, Array, Array]:
    """Return each indicator's score and its variance, given the features already in the fit.

    Adding one would give it a weight of about score / variance, and gain score² / variance of
    deviance. Also return each indicator's regression on those features, as a column.
    """
    products = np.vstack([fit.features * fit.curvature, fit.residuals]) @ indicators.T
    shared, scores = products[:-1], products[-1]
    explained = fit.covariance @ shared
    return scores, shared[0] - (shared * explained).sum(axis=0) + fit.ridge, explained


def is_independent(features: Array, indicators: Array) -> Array:
    """Return whether each indicator tells cases apart in a way that no sum of the features does.

    One that does not could still lower the ridge penalty, by taking over half of a large weight.
    """
    shared = features @ indicators.T
    explained = np.linalg.solve(features @ features.T + _JITTER * np.eye(len(features)), shared)
    unexplained: Array = shared[0] - (shared * explained).sum(axis=0)
    return unexplained > 100 * _JITTER * len(features)


def is_redundant(features: Array) -> Array:
    """Return whether each feature after the intercept is a weighted sum of those before it."""
    gram = features @ features.T + _JITTER * np.eye(len(features))
    unexplained: Array = np.linalg.cholesky(gram).diagonal()[1:] ** 2
    return unexplained <= 100 * _JITTER * len(features)
