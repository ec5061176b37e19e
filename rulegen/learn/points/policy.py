"""Learns the scorecard of a spec that has `risk`, and warns of what is suspect in it."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, cast

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.formatting import format_value
from rulegen.frontend.risk import RiskSpec
from rulegen.frontend.rule_set_spec import Examples, RuleSetSpec
from rulegen.frontend.settings import DEFAULT_MAX_VALUES
from rulegen.language import SheetWarning
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.dataset.collapsing import collapse_examples
from rulegen.learn.diagnostics import describe_leak, find_leaks
from rulegen.learn.engine import Engine, Progress
from rulegen.learn.evaluation import make_folds
from rulegen.learn.learner import score_warm_start
from rulegen.learn.points.decisions import DecisionBuilder
from rulegen.learn.points.scorecard import Scorecard, learn_scorecard
from rulegen.learn.points.table import Constraints, PointsRule, PointsTable
from rulegen.model import Rule, RuleSet
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.runtime.vector.matching import mask_region
from rulegen.threads import get_thread_count

_SUSPECT_AUC = 0.98
"""A table on one attribute that ranks better than this suggests a leak."""


class PolicyConstraints(Struct, frozen=True):
    """The constraints that the spec's requirements put on the learner."""

    monotone: Mapping[str, Literal[-1, 1]] = {}
    fixed: tuple[Rule, ...] = ()
    """Rules that decide the outcome whatever the points are."""


class PreviousScorecard(NamedTuple):
    """A previous points table and its cutoff, to change only as far as the examples justify."""

    points: RuleSet
    cutoff: int | None


def learn_policy(
    spec: RuleSetSpec,
    risk: RiskSpec,
    constraints: PolicyConstraints | None = None,
    start: PreviousScorecard | None = None,
    progress: Progress | None = None,
) -> tuple[tuple[RuleSet, RuleSet, RuleSet], tuple[SheetWarning, ...]]:
    """Return the decisions for `points`, `risk` and the outcome, and what is suspect in them."""
    constraints = constraints or PolicyConstraints()
    examples = cast(Examples, spec.data)
    validation = examples.validation
    cases = collapse_examples(spec, examples, Engine(threads=get_thread_count()))[0]
    forced = np.zeros(len(cases.labels), np.int8)
    for rule in reversed(constraints.fixed):
        is_matched = mask_region(rule.region, cases.columns, len(forced))
        forced[is_matched] = 1 if rule.outcome == risk.outcome else -1
    card = learn_scorecard(
        cases,
        risk.outcome,
        Constraints(
            max_rules=spec.settings.max_rules,
            max_values=spec.settings.max_values or DEFAULT_MAX_VALUES,
            monotone=constraints.monotone,
        ),
        target=risk.target,
        folds=make_folds(cases, validation),
        forced=forced,
        groups=validation.ranks if validation and validation.by == "group" else None,
        previous=_to_points_table(start.points) if start else None,
        previous_cutoff=start.cutoff if start else None,
        engine=Engine(progress=progress),
    )
    builder = DecisionBuilder(spec, risk, cases, card)
    points, line = builder.build_points(), builder.build_cutoff(constraints.fixed, forced == 0)
    if start:
        warm_start = score_warm_start(cases, cast(LearnedOrigin, line.origin).missed)
        points, line = (
            replace(x, origin=replace(cast(LearnedOrigin, x.origin), warm_start=warm_start))
            for x in (points, line)
        )
    warnings = tuple(_find_warnings(spec, cases, risk, card, points, line))
    return (points, builder.build_bands(), line), warnings


def _find_warnings(
    spec: RuleSetSpec, cases: Cases, risk: RiskSpec, card: Scorecard, points: RuleSet, line: RuleSet
) -> Iterator[SheetWarning]:
    if len(points.attributes) == 1 and (card.auc or 0) > _SUSPECT_AUC:
        yield describe_leak(spec, points.attributes[0].name)
    else:
        yield from (describe_leak(spec, name) for name in find_leaks(cases, points.rules))
    if not points.attributes:
        yield SheetWarning(
            "No rule tells {outcome} from {other} better than chance would.",
            outcome=format_value(risk.outcome),
            other=format_value(risk.other),
        )
    elif risk.target is None and all(rule.outcome != risk.outcome for rule in line.rules):
        yield SheetWarning(
            "No case is flagged, as {other} is the better guess at every total. To flag the "
            "riskiest anyway, set `flag`, as in `--flag share=5%`.",
            other=format_value(risk.other),
        )


def _to_points_table(points: RuleSet) -> PointsTable:
    rules = (rule for rule in points.rules if rule.conditions)
    return PointsTable(tuple(PointsRule(r.id, r.conditions, int(r.outcome)) for r in rules))
