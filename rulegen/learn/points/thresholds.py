"""Moves each limit on a number or a date to the roundest value that fits about as well as any."""

from collections.abc import Collection, Sequence
from math import inf, isfinite

import numpy as np

from rulegen.datatypes import ValueSet
from rulegen.learn.points.logistic import Regression, compute_deviances, round_for_comparison
from rulegen.learn.points.sample import Sample, Term
from rulegen.learn.rounding import find_round_edge
from rulegen.runtime.vector.row_routing import Array

_QUANTILES = (0.05, 0.35, 0.65, 0.95)
"""A limit lies between the inner two of these quantiles of its posterior, or to be rounder it can
go towards the outer two."""
_MAX_SHIFT_SHARE = 0.01
"""But only past this share of the cases, as among few cases the posterior is very wide."""


def refine_thresholds(
    sample: Sample, terms: Sequence[Term], fit: Regression, fixed_terms: Collection[Term] = ()
) -> list[Term]:
    """Return the terms with round limits. Terms that share a limit go on sharing it.

    The limits of `fixed_terms` do not move.
    """
    terms, log_odds = list(terms), fit.log_odds
    fixed = _collect_thresholds(sample, fixed_terms)
    for name, edge in sorted(_collect_thresholds(sample, terms) - fixed):
        others = [x for tested, x in _collect_thresholds(sample, terms) if tested == name]
        low = max((other for other in others if other < edge), default=-inf)
        high = min((other for other in others if other > edge), default=inf)
        column = sample.columns[name]
        rows = np.flatnonzero((column >= low) & (column < high))
        rows = rows[np.argsort(column[rows], kind="stable")]
        # What a case's log-odds gain by being above the limit, rather than below it.
        jump = np.zeros(len(log_odds))
        for term, weight in zip(terms, fit.coefficients[1:], strict=True):
            for test, other in zip(term, reversed(term), strict=True):
                if test[0] == name and edge in test[1].edges:
                    rest = sample.evaluate_test(other) if len(term) > 1 else 1
                    jump += (weight if edge in test[1] else -weight) * rest
        below = log_odds - jump * (column >= edge)
        risky, above = sample.risky[rows], below[rows] + jump[rows]
        change = compute_deviances(below[rows], risky) - compute_deviances(above, risky)
        new_edge = _find_best_edge(sample, name, column[rows], sample.weights[rows] * change)
        if new_edge is None:  # No case lies between it and a neighbouring limit, so they are one.
            new_edge = high if (column[rows] < edge).any() else low
        if isfinite(new_edge):
            log_odds = below + jump * (column >= new_edge)
            terms = [_replace_edge(term, name, edge, new_edge) for term in terms]
    return terms


def _collect_thresholds(sample: Sample, terms: Collection[Term]) -> set[tuple[str, float]]:
    return {
        (name, edge)
        for term in terms
        for name, values in term
        if not sample.attributes[name].is_enumerated
        for edge in values.edges
        if isfinite(edge) and edge not in sample.attributes[name].domain.edges
    }


def _find_best_edge(sample: Sample, name: str, codes: Array, changes: Array) -> float | None:
    """Return a round limit, given what each case adds to the deviance if it falls below it.

    The maximum-likelihood limit is noisy, so this takes the middle of the posterior.
    """
    gaps = np.flatnonzero(codes[1:] != codes[:-1])
    if not len(gaps):
        return None
    deviances = changes.cumsum()[gaps]
    posterior = np.exp((deviances.min() - deviances) / 2).cumsum()
    quantiles = round_for_comparison(posterior / posterior[-1]).searchsorted(_QUANTILES)
    lowest, low, high, highest = gaps[quantiles]
    max_shift = int(_MAX_SHIFT_SHARE * len(sample.risky))
    first, last = max(lowest, low - max_shift), min(highest, high + max_shift)
    attribute, below, above = sample.attributes[name], float(codes[first]), float(codes[last + 1])
    if above - below == 1 and above.is_integer():  # Bands of a count then all read "from n".
        return attribute.select(">=", attribute.decode(above)).edges[0]
    return find_round_edge(attribute, below, above)


def _replace_edge(term: Term, name: str, old: float, new: float) -> Term:
    return tuple(
        (test_name, ValueSet(tuple(new if e == old else e for e in values.edges), values.blank))
        if test_name == name
        else (test_name, values)
        for test_name, values in term
    )
