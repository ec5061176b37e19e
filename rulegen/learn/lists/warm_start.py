"""Warm start: changes a previous rule list only as far as the examples justify."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from math import sqrt

import numpy as np

from rulegen.analysis.alignment import is_comparable, make_recoder
from rulegen.datatypes import Attribute, ValueSet
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.trees.hypotheses import (
    Clause,
    count_conditions,
    iter_first_matches,
    predict_with_list,
)
from rulegen.model import Condition, Rule
from rulegen.runtime.vector.row_routing import Array

_STANDARD_ERRORS = 3
"""The fresh list is the best of many on these very examples, so the usual two are too few."""


def translate_condition(condition: Condition, attribute: Attribute) -> ValueSet:
    """Return the values of `condition` in the codes of `attribute`, whose categories may differ."""
    if not is_comparable(condition.attribute, attribute):
        return ValueSet()
    return make_recoder(condition.attribute, attribute)(condition.values) & attribute.domain


def to_clause(rule: Rule, cases: Cases) -> Clause | None:
    """Return `rule` as a clause on the attributes of `cases`, or None if it cannot apply."""
    tests: dict[str, ValueSet] = {}
    for condition in rule.conditions:
        new = cases.attributes.get(condition.attribute.name)
        if new is None or not (values := translate_condition(condition, new)):
            return None
        tests |= {new.name: values} if values != new.domain else {}
    known = rule.outcome in cases.outcomes
    return Clause(tests, cases.outcomes.index(rule.outcome)) if known else None


def ensure_default(clauses: Iterable[Clause]) -> list[Clause]:
    """Return clauses up to the first ELSE. If there is none, the commonest outcome is that."""
    result = []
    for clause in (*clauses, Clause({}, 0)):
        result.append(clause)
        if not clause.tests:
            break
    return result


def select_least_changed(
    cases: Cases,
    candidates: Iterable[list[Clause]],
    fresh: Sequence[Clause],
    is_allowed: Callable[[Sequence[Clause]], bool],
    alpha: float | None,
) -> Sequence[Clause]:
    """Return the first candidate that the fresh list does not clearly beat, or else the fresh one.

    A condition is worth `alpha` errors. With no alpha there is no noise, and any error counts.
    """
    fresh_losses = cases.compute_losses(cases.labels, predict_with_list(cases, fresh))
    for clauses in filter(is_allowed, candidates):
        losses = cases.compute_losses(cases.labels, predict_with_list(cases, clauses))
        changes = losses.astype(np.int64) - fresh_losses
        slack = 0.0
        if alpha is not None:
            # McNemar's test, after the fresh list has paid for any more conditions that it has.
            slack = _compute_margin(cases, cases.weights, changes)
            slack += alpha * max(count_conditions(fresh) - count_conditions(clauses), 0)
        if cases.weights @ changes <= slack and not _has_minority_label(cases, clauses):
            return clauses
    return fresh


def _has_minority_label(cases: Cases, clauses: Sequence[Clause]) -> bool:
    """Whether another outcome significantly outweighs some clause's label among its rows."""
    for clause, rows in zip(clauses, iter_first_matches(cases, clauses), strict=True):
        weights = cases.sum_weights_by_label(rows)
        best, labels = cases.score_labels(weights).argmax(), np.arange(len(weights))
        own_losses, best_losses = (
            cases.compute_losses(labels, np.full_like(labels, x)) for x in (clause.label, best)
        )
        gains = own_losses.astype(np.int64) - best_losses
        if weights @ gains > _compute_margin(cases, weights, gains):
            return True
    return False


def _compute_margin(cases: Cases, weights: Array, changes: Array) -> float:
    """Return how far from 0 `weights @ changes` can be by chance."""
    return _STANDARD_ERRORS * sqrt(int(weights @ changes**2) * cases.observation_weight)


def generate_ids_after(previous_ids: Iterable[str]) -> Iterator[str]:
    """Return an infinite sequence of ids, numbered from the highest of `previous_ids`."""
    numbers = (int(number) for id in previous_ids for number in re.findall(r"\d+$", id))
    return (f"R{number}" for number in count(max(numbers, default=0) + 1))


def assign_ids(
    clauses: Sequence[Clause], previous_rules: Sequence[Rule], cases: Cases
) -> Iterator[str]:
    """Yield the id in `previous_rules` of each unchanged clause, and a new id for any other."""
    ids_by_clause: dict[object, deque[str]] = defaultdict(deque)
    for rule in previous_rules:
        if clause := to_clause(rule, cases):
            ids_by_clause[frozenset(clause.tests.items()), clause.label].append(rule.id)
    unused = generate_ids_after(rule.id for rule in previous_rules)
    for tests, label in clauses:
        same = ids_by_clause[frozenset(tests.items()), label]
        yield same.popleft() if same else next(unused)
