"""Converts a scorecard to three decisions: the points, the risk and the outcome."""

from collections.abc import Sequence
from math import floor, log10
from typing import Any, cast

import numpy as np
from msgspec.structs import replace

from rulegen.analysis.compile.compiler import compile_rules
from rulegen.datatypes import Attribute, Label, Outcome, ValueSet
from rulegen.datatypes.regions import build_domain
from rulegen.datatypes.types import INTEGER
from rulegen.frontend.risk import RiskSpec
from rulegen.frontend.rule_set_spec import Examples, RuleSetSpec
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.evaluation import describe_validation
from rulegen.learn.learner import list_costs
from rulegen.learn.points.scorecard import Scorecard
from rulegen.model import Condition, Result, Rule, RuleSet
from rulegen.model.decisions import make_results
from rulegen.model.quality.evidence import POINTS, BandMetrics, LearnedOrigin, Ranking
from rulegen.model.rule_sets import MultiHit, SingleHit
from rulegen.runtime.vector.distributions import compute_input_shares
from rulegen.runtime.vector.matching import mask_region
from rulegen.runtime.vector.row_routing import Array


def _list_labels(rules: Sequence[Rule]) -> tuple[Label, ...]:
    return tuple(sorted({rule.outcome for rule in rules}))


def _round_rate(rate: float) -> float:
    """Round to three decimals, or to more if that leaves a rate near 0 or 1 under two digits."""
    return round(rate, max(3, 1 - floor(log10(min(rate, 1 - rate)))))


def _make_range_condition(
    total: Attribute, low: int | None, high: int | None
) -> tuple[Condition, ...]:
    """Return the condition `low <= total <= high`, or none if it always holds."""
    values = ValueSet(total.domain.edges)
    if low is not None:
        values &= total.select(">=", low)
    if high is not None:
        values &= total.select("<=", high)
    return (Condition(total, values),) if values != total.domain else ()


class DecisionBuilder:
    """Builds the decisions of a scorecard, with the support of each rule."""

    def __init__(self, spec: RuleSetSpec, risk: RiskSpec, cases: Cases, card: Scorecard) -> None:
        self.spec, self.risk, self.cases, self.card = spec, risk, cases, card
        self.totals = card.table.compute_totals(cases.columns, len(cases.labels))
        self.total = Attribute(risk.names.points, INTEGER)
        self.columns = {**cases.columns, self.total.name: self.totals.astype(np.float64)}
        measured = describe_validation(card.folds, cast(Examples, spec.data).validation)
        self.ranking = Ranking(risk.outcome, measured if card.folds else "")

    def build_points(self) -> RuleSet:
        rules = [
            Rule(r.id, r.conditions, Result.from_labels(r.points)) for r in self.card.table.rules
        ]
        rules = [*map(self._with_support, rules or [Rule("R0", (), Result.from_labels(0))])]
        outcome = Outcome(self.total.name, _list_labels(rules), stated_type=INTEGER)
        ranking, (target,) = replace(self.ranking, auc=self.card.auc), self.spec.outcomes
        if self.total.name != POINTS:
            ranking = replace(ranking, column=target.name, labels=target.values)
        origin = self._build_origin("points", ranking)
        origin = replace(origin, never_blank=self.cases.find_never_blank(rules))
        table = self._build_rule_set(self.total.name, outcome, self.spec.inputs, rules, origin)
        shares = compute_input_shares(table, self.cases.columns, self.cases.counts)
        return replace(table, origin=replace(origin, input_shares=shares))

    def build_bands(self) -> RuleSet:
        bands, rules = self.card.bands[::-1], []
        for number, band in enumerate(bands, 1):
            low, high = band.low if band != bands[-1] else None, band.high if number > 1 else None
            rate = Result.from_labels(_round_rate(band.rate))
            rule = Rule(f"B{number}", _make_range_condition(self.total, low, high), rate)
            rules.append(self._with_support(rule))
        figures = (BandMetrics(*(round(x, 6) for x in (b.share, b.lift, b.recall))) for b in bands)
        outcome = Outcome(self.risk.names.risk, _list_labels(rules))
        ranking = replace(self.ranking, bands=tuple(figures), slope=self.card.slope)
        origin = self._build_origin("bands", ranking)
        return self._build_rule_set(outcome.name, outcome, (self.total.name,), rules, origin)

    def build_cutoff(self, fixed: Sequence[Rule], free: Array) -> RuleSet:
        """Return the outcome's decision. A side of the cutoff with no example gets no rule."""
        cutoff, risk = self.card.cutoff, self.risk
        above = self.totals[free] >= cutoff.line
        condition = _make_range_condition(self.total, cutoff.line, None)
        sides = [Rule("L1", condition, Result.from_labels(risk.outcome))]
        sides.append(Rule("L2", (), Result.from_labels(risk.other)))
        if not above.any():
            del sides[0]
        elif above.all():
            sides = [replace(sides[0], conditions=())]
        rules, unmatched = [], np.ones(len(free), np.bool_)
        for rule in (*fixed, *sides):
            rules.append(self._with_support(rule, unmatched, rule.outcome))
            unmatched &= ~mask_region(rule.region, self.columns, len(unmatched))
        origin = replace(
            self._build_origin("line", replace(self.ranking, flagging=cutoff)),
            missed=self.cases.count_missed(rules),
            costs=list_costs(self.spec, self.cases),
        )
        tested = {condition.attribute.name for rule in fixed for condition in rule.conditions}
        columns = (*(name for name in self.spec.inputs if name in tested), self.total.name)
        (outcome,) = self.spec.outcomes
        return self._build_rule_set(self.spec.decision, outcome, columns, rules, origin)

    def _with_support(
        self, rule: Rule, row_mask: Array | bool = True, label: Label | None = None
    ) -> Rule:
        """Return `rule` with its support in `row_mask`, and the count of `label` or of the risk."""
        cases, label = self.cases, self.risk.outcome if label is None else label
        is_matched = mask_region(rule.region, self.columns, len(self.totals)) & row_mask
        counts = cases.counts * is_matched
        correct = cases.to_example_count(counts @ (cases.labels == cases.outcomes.index(label)))
        return replace(rule, support=cases.to_example_count(counts.sum()), correct=correct)

    def _build_origin(self, method: str, ranking: Ranking) -> LearnedOrigin:
        examples, data = self.cases.example_count, cast(Examples, self.spec.data)
        return LearnedOrigin(
            method, examples, 0, count=data.count, weight=data.weight, ranking=ranking
        )

    def _build_rule_set(
        self,
        name: str,
        outcome: Outcome,
        columns: tuple[str, ...],
        rules: Sequence[Rule],
        origin: LearnedOrigin,
    ) -> RuleSet:
        tested = {c.attribute.name: c.attribute for rule in rules for c in rule.conditions}
        parts: dict[str, Any] = {
            "name": name,
            "results": make_results(name, [outcome]),
            "source": self.spec.source,
            "columns": columns,
            "attributes": tuple(tested[column] for column in columns if column in tested),
            "outcomes": (outcome,),
            "rules": tuple(rules),
            "origin": origin,
        }
        if origin.hit_policy == "sum":
            return MultiHit(**parts, hit_policy="sum")
        return SingleHit(**parts, tree=compile_rules(rules, build_domain(parts["attributes"])))
