"""Chooses a table's rules by stepwise logistic regression.

The search lowers the deviance plus a penalty for each rule. Each step adds a rule, drops one, or
swaps one for another. Score and Wald tests rank the steps, and a new fit confirms the one taken.
A first search fits the labels. A second goes on from it, on the target that `smoothing` gives.
"""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.formatting import count_named_values
from rulegen.datatypes.types import CATEGORY
from rulegen.learn.points.candidates import Candidates, build_candidates, select_promising_terms
from rulegen.learn.points.grouping import split_values
from rulegen.learn.points.logistic import (
    RIDGE,
    Regression,
    fit_logistic,
    is_independent,
    is_redundant,
    round_for_comparison,
    run_score_test,
)
from rulegen.learn.points.monotone import compute_allowed_signs, has_allowed_sign
from rulegen.learn.points.sample import Sample, Term
from rulegen.learn.points.smoothing import smooth_labels
from rulegen.learn.points.table import Constraints
from rulegen.learn.points.thresholds import refine_thresholds
from rulegen.runtime.vector.row_routing import Array

_SINGLE_PENALTY, _PAIR_PENALTY = 2.5, 18.0
"""The deviance that a rule of one condition, or of two, must gain. The first is near Akaike's 2. A
pair is the best of thousands, of which some gain much by chance."""
_VALUE_PENALTY = 2.0
"""The penalty for each further value that a condition lists, since that choice was fitted too."""
_MIN_DEVIANCE_SHARE = 0.003
"""With many cases all is significant, so a condition must also explain this share of deviance."""
_SMOOTHED_PENALTY_SCALE, _SMOOTHED_RIDGE = 0.1, 0.5
"""A smoothed target has about a tenth of the labels' noise variance, and is already shrunk."""
_SMOOTHED_ROWS_PER_OUTCOME = 1000
"""So few rows of such a target are enough to choose the terms."""
_STEPS = 3
"""This many steps are taken from one shortlist, and this many are tried for each."""


class Selection(Struct, frozen=True):
    """Terms, and the regression on them."""

    terms: tuple[Term, ...]
    fit: Regression


class Search(Struct, frozen=True):
    """What stays the same throughout a search."""

    sample: Sample
    constraints: Constraints
    min_gain: float
    """The least deviance that a condition must explain."""
    is_smoothed: bool = False
    """Whether the target is smoothed. It then has no interaction that the first search missed."""

    @property
    def penalty_scale(self) -> float:
        return _SMOOTHED_PENALTY_SCALE if self.is_smoothed else 1.0

    @property
    def warm_start_margin(self) -> float:
        """The deviance that justifies changing an earlier table."""
        return max(_PAIR_PENALTY, self.min_gain)

    def compute_penalty(self, term: Term) -> float:
        penalty = _SINGLE_PENALTY if len(term) == 1 else _PAIR_PENALTY
        for name, values in term:
            if (attribute := self.sample.attributes[name]).type is CATEGORY:
                listed = min(values.count(), attribute.domain.count() - values.count())
                penalty += _VALUE_PENALTY * max(listed - 1, 0)
        min_gain = self.min_gain * (2 * len(term) - 1)  # An AND reads as one more condition.
        return self.penalty_scale * max(penalty, min_gain)

    def is_readable(self, term: Term) -> bool:
        """Whether no rule for `term` names too many values. A lone test may stand negated."""
        sample, max_values = self.sample, self.constraints.max_values
        sides = [term] if term[1:] else [term, (sample.negate(term[0]),)]
        counts = ([count_named_values(sample.attributes[n], v) for n, v in side] for side in sides)
        return min(map(max, counts)) <= max_values

    def compute_objective(self, selection: Selection) -> float:
        return selection.fit.deviance + sum(map(self.compute_penalty, selection.terms))

    def get_allowed_signs(self, terms: Sequence[Term]) -> Array:
        return compute_allowed_signs(terms, self.sample.attributes, self.constraints.monotone)

    def has_room(self, rules: Array | int, conditions: Array | int) -> Array:
        limits = self.constraints
        max_rules = limits.max_conditions if limits.max_rules is None else limits.max_rules
        return np.asarray((rules <= max_rules) & (conditions <= limits.max_conditions))

    def fit_terms(self, terms: Sequence[Term], start: Array | None = None) -> Selection:
        """Fit the terms. While any is redundant or breaks a constraint, drop the weakest such."""
        sample, terms = self.sample, list(dict.fromkeys(terms))
        ridge = _SMOOTHED_RIDGE if self.is_smoothed else RIDGE
        while True:
            features = sample.build_design_matrix(terms)
            fit = fit_logistic(features, sample.risky, sample.weights, start, ridge)
            signs, weights = self.get_allowed_signs(terms), fit.coefficients[1:]
            is_invalid = ~has_allowed_sign(signs, round_for_comparison(weights))
            is_invalid |= is_redundant(fit.features)
            band_count = sum(len(parts) - 1 for parts in split_values(sample, terms).values())
            pair_count = sum(len(term) > 1 for term in terms)
            has_room = self.has_room(band_count + pair_count, band_count + 2 * pair_count)
            if has_room and not is_invalid.any():
                return Selection(tuple(terms), fit)
            weakest = int(np.lexsort((round_for_comparison(fit.wald), ~is_invalid))[0])
            del terms[weakest]
            start = np.delete(fit.coefficients, weakest + 1)


def create_search(sample: Sample, constraints: Constraints) -> Search:
    null = fit_logistic(sample.build_design_matrix(()), sample.risky, sample.weights)
    return Search(sample, constraints, _MIN_DEVIANCE_SHARE * null.deviance)


def select_terms(search: Search, previous: Sequence[Term] = ()) -> tuple[Search, Selection]:
    """Return the best terms that the search finds, with round limits, and the search for them.

    It starts from any `previous` terms, and then takes only steps that gain a clear margin.
    """
    candidates = build_candidates(search.sample, search.constraints)
    current = _improve_terms(search, candidates, ())
    target = smooth_labels(candidates, current.terms, current.fit) if current.terms else None
    if target is not None:
        rows, weights = search.sample.thin_rows(_SMOOTHED_ROWS_PER_OUTCOME)
        search = replace(search, sample=replace(search.sample, risky=target), is_smoothed=True)
        sample = search.sample.take_rows(rows, weights)
        candidates = replace(candidates, sample=sample, bins=candidates.bins[rows])
    if previous:
        previous = [*filter(search.is_readable, previous)]
        return search, _improve_terms(search, candidates, previous, is_warm=True)
    # Even on the labels, rounding the limits can make a term needless, or another worth having.
    return search, _improve_terms(search, candidates, current.terms)


def _improve_terms(
    search: Search, candidates: Candidates, terms: Sequence[Term], *, is_warm: bool = False
) -> Selection:
    """Take steps from `terms` on the rows of `candidates`. Then round the limits, on all rows."""
    stepping = replace(search, sample=candidates.sample)
    current, margin = stepping.fit_terms(terms), search.warm_start_margin if is_warm else 0.0
    while candidates.names and (better := _run_round(stepping, candidates, current, margin)):
        current = better
    if candidates.sample is not search.sample:
        current = search.fit_terms(current.terms, current.fit.coefficients)
    fixed = [term for term in current.terms if is_warm and term in terms]
    return search.fit_terms(refine_thresholds(search.sample, current.terms, current.fit, fixed))


def _run_round(
    search: Search, candidates: Candidates, current: Selection, margin: float
) -> Selection | None:
    """Take a few steps with the terms of one shortlist. Return None if no step helps."""
    # A warm start does not begin with the first search's pairs, and so must find them again.
    with_pairs = not search.is_smoothed or margin > 0
    promising = select_promising_terms(
        candidates, current.fit, current.terms, with_pairs=with_pairs
    )
    listed = [*filter(search.is_readable, dict.fromkeys(promising))]
    new = is_independent(current.fit.features, search.sample.build_design_matrix(listed))
    halves = [(test,) for term in current.terms if len(term) > 1 for test in term]
    pool = list(dict.fromkeys([*compress(listed, new), *halves]))
    indicators, best = search.sample.build_design_matrix(pool), None
    for _ in range(_STEPS if with_pairs else 2 * _STEPS):
        goal = search.compute_objective(current) - margin
        for step in _generate_steps(search, current, pool, indicators, margin):
            selection = search.fit_terms(*step)
            if round_for_comparison(goal - search.compute_objective(selection)) > 0:
                best = current = selection
                break
        else:
            break
    return best


def _generate_steps(
    search: Search, current: Selection, pool: list[Term], indicators: Array, margin: float
) -> Iterator[tuple[list[Term], Array]]:
    """Yield the most promising steps, each as its terms and a guess at their coefficients.

    In the matrices, a row is the term that leaves and a column the one that enters. The first row
    and the last column stand for none.
    """
    terms, fit = current.terms, current.fit
    scores, variances, explained = run_score_test(fit, indicators)
    # Dropping a term hands back the part of each indicator that this term explained.
    precisions = np.append(0, 1 / fit.covariance.diagonal()[1:])[:, None]
    scores = scores + explained * fit.coefficients[:, None] * precisions
    variances = variances + explained**2 * precisions
    entering = scores**2 / variances - [search.compute_penalty(term) for term in pool]
    usable = has_allowed_sign(search.get_allowed_signs(pool), round_for_comparison(scores))
    usable &= np.array([term not in terms for term in pool], bool)
    leaving = np.append(0, [search.compute_penalty(term) for term in terms] - fit.wald)
    gains = np.pad(np.where(usable, entering, -np.inf), ((0, 0), (0, 1))) + leaving[:, None]
    gains -= margin
    # A swap has many more ways to gain by chance.
    gains[1:, :-1] -= search.penalty_scale * _SINGLE_PENALTY

    lost, added = np.array([0, *map(len, terms)])[:, None], np.array([*map(len, pool), 0])
    rules = len(terms) - np.sign(lost) + np.sign(added)
    gains[~search.has_room(rules, lost.sum() - lost + added)] = 0
    # The limit is on conditions, so steps are ranked by their gain for each that they add.
    gains = round_for_comparison(gains / np.maximum(added - lost, 1))
    for index in np.argsort(-gains, axis=None, kind="stable")[:_STEPS].tolist():
        old, new = divmod(index, len(added))
        if gains[old, new] > 0:
            # The guess is one Newton step, for which the tests have computed all that it needs.
            start, weight = fit.coefficients, scores[old, new:][:1] / variances[old, new:][:1]
            start = start - explained[:, new : new + 1] @ weight
            if old:
                start = np.delete(start - fit.covariance[old] * start[old] * precisions[old], old)
            stepped = [term for i, term in enumerate(terms, 1) if i != old] + pool[new : new + 1]
            yield stepped, np.append(start, weight)
