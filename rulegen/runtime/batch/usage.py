"""Counts what each rule decides in some rows, beside what it decided when it was learned."""

from collections.abc import Iterator, Mapping
from math import hypot, sqrt

import numpy as np

from rulegen.datatypes import Label
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.model import Model, RuleSet
from rulegen.model.quality.evidence import RuleUsage
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_routing import Array

_STANDARD_ERRORS = 3
"""With a line for each of many rules, the usual two would mark some of them by chance."""
_MIN_RELATIVE_SHIFT = 0.1
"""As a part of the share itself, or of what it lacks of 1 if that is less."""


class UsageCounter:
    """Adds up batches of rows. Only the `scored` decisions and `risks` get a hit rate."""

    def __init__(self, model: Model, scored: set[str], risks: Mapping[str, Label | None]) -> None:
        self.rulesets = model.rulesets
        self.risks = risks
        """The decisions whose hits are the risky rows, and the outcome that those have."""
        self.item_totals = {name: 0.0 for name, d in model.decisions.items() if d.iterations}
        """For each `for_each` decision, the total weight of the items, which are its rows."""
        self.scored = {*scored, *self.risks} - self.item_totals.keys()
        self.sums = {ruleset.name: np.zeros((2, len(ruleset.rules))) for ruleset in self.rulesets}
        self.total = 0.0
        self.case_count = 0
        self.weight_norm = 0.0
        """The Euclidean norm of the cases' weights."""

    @property
    def effective_size(self) -> float:
        """Kish's effective sample size, which equals `case_count` if the weights are equal."""
        return round((self.total / self.weight_norm) ** 2, 3)

    def add(
        self, batch: BatchResult, weights: Array, counts: Array | None, correct: Array, risky: Array
    ) -> None:
        """Add a batch, given each row's total weight and its number of cases (by default, 1).

        A row that is left out has a weight of 0.
        """
        self.total += float(weights.sum())
        if largest := float(weights.max(initial=0)):
            included = weights > 0
            squares = (weights[included] / largest) ** 2  # Unscaled, tiny weights would underflow.
            if counts is None:
                self.case_count += len(squares)
            else:
                self.case_count += int(counts[included].sum())
                squares /= counts[included]
            self.weight_norm = hypot(self.weight_norm, largest * sqrt(squares.sum()))
        for name, sums in self.sums.items():
            records, rules = batch.hits[name]
            if name in self.item_totals:
                self.item_totals[name] += _sum_item_weights(batch, name, weights)
            is_hit = risky if name in self.risks else correct
            for line, amounts in zip(sums, (weights, weights * is_hit), strict=True):
                line += np.bincount(rules, amounts.take(records), len(line))

    def list_usages(self, population: UsageCounter) -> Iterator[RuleUsage]:
        """Yield each rule's hit rate in these rows, and its share of those of `population`."""
        for ruleset in self.rulesets:
            for index in range(len(ruleset.rules)):
                yield self._build_usage(ruleset, index, population)

    def _build_usage(self, ruleset: RuleSet, index: int, population: UsageCounter) -> RuleUsage:
        name, rule = ruleset.name, ruleset.rules[index]
        scored_rows, correct = self.sums[name][:, index].tolist()
        rows = float(population.sums[name][0, index])
        share = rows and rows / population.item_totals.get(name, population.total)
        hit_rate = correct / scored_rows if scored_rows and name in self.scored else None
        figures = name, rule.id, to_int_if_integral(rows), share, hit_rate
        examples, events = ruleset.origin.reference_size, population.effective_size
        scored_events = scored_rows / self.total * self.effective_size
        if not examples or rule.support is None:
            return RuleUsage(*figures, None, None, ())
        trained = rule.support / examples
        shifts = ["share"] if _has_shifted(trained, examples, share, events) else []
        if (
            hit_rate is not None
            and rule.confidence is not None
            and _has_shifted(rule.confidence, rule.support, hit_rate, scored_events)
        ):
            shifts.append("hit_rate")
        return RuleUsage(*figures, trained, rule.confidence, tuple(shifts), rule.is_measured)


def _sum_item_weights(batch: BatchResult, decision: str, weights: Array) -> float:
    """Return the total weight of the items that `decision` is made for, given their rows'."""
    if items := batch.item_results.get(decision):
        return _sum_item_weights(items, decision, weights.take(items.records))
    return float(weights.sum())


def _has_shifted(old_share: float, old_count: float, new_share: float, new_count: float) -> bool:
    """Return whether `old_share` and `new_share`, of those row counts, differ significantly."""
    pooled = (old_share * old_count + new_share * new_count) / (old_count + new_count)
    sizes = 1 / old_count + 1 / new_count
    variance = max(pooled * (1 - pooled), 0)
    noise = _STANDARD_ERRORS * sqrt(variance * sizes) + sizes / 2  # With Yates's correction.
    min_shift = _MIN_RELATIVE_SHIFT * min(old_share, 1 - old_share)
    return abs(new_share - old_share) > max(noise, min_shift)
