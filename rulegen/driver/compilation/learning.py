"""Learns one decision, or the three of `risk`, constrained by the spec's requirements."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import cast

from msgspec.structs import replace

from rulegen.datatypes import Attribute
from rulegen.datatypes.types import INTEGER, NUMBER
from rulegen.driver.compilation.trends import Sign, extend_trends
from rulegen.driver.compilation.warm_start import describe_rule_changes, describe_scorecard_changes
from rulegen.driver.diagnostics import Diagnostic, add_subject
from rulegen.errors import Finding, RulegenError, SourceLocation
from rulegen.expr.typed_ast import StaticType
from rulegen.frontend.keys import Keys
from rulegen.frontend.passes.resolved import ExampleColumns, ResolvedDecision
from rulegen.frontend.requirements import get_requirements_file, read_requirements
from rulegen.frontend.results import build_result_attribute
from rulegen.frontend.risk import RiskSpec, make_risk_names, read_risk
from rulegen.frontend.rule_set_spec import Examples, RuleSetSpec
from rulegen.frontend.settings import FIXED_RULE_PREFIX
from rulegen.language import SheetWarning
from rulegen.learn import learn
from rulegen.learn.engine import Progress
from rulegen.model import Model, Result, Rule, RuleSet
from rulegen.model.requirement import Implication, Requirement, Trend
from rulegen.model.scopes import build_input_scope
from rulegen.runtime.vector.row_digest import RowDigest
from rulegen.text import escape_controls
lazy from rulegen.learn.points.policy import PolicyConstraints, PreviousScorecard, learn_policy
lazy from rulegen.render.sheets.sections.ranking import get_target_warning


def learn_rule_set(
    decision: ResolvedDecision,
    rows: RuleSetSpec,
    inputs: Model,
    earlier: RuleSet | None,
    evaluate: bool,
    progress: Progress | None,
) -> tuple[RuleSet, Sequence[str]]:
    """Return the rules and any notes, given a model of the `inputs` and rules to start from."""
    fixed: list[Rule] = []
    outcome = _build_outcome(decision, rows)
    for requirement in _read_constraints(decision.spec.keys, inputs, [outcome]):
        fixed += filter(None, [_build_fixed_rule(requirement, rows, len(fixed) + 1)])
    rows = replace(rows, settings=replace(rows.settings, fixed_rules=tuple(fixed)))
    rules = earlier.rules if earlier else ()
    ruleset, notes = learn(rows, evaluate=evaluate, progress=progress, previous_rules=rules)
    ruleset = _add_examples_digest(ruleset, rows)
    return ruleset, (*notes, describe_rule_changes(rules, ruleset.rules)) if rules else notes


def learn_risk_decisions(
    decision: ResolvedDecision,
    rows: RuleSetSpec,
    policy_keys: Keys,
    inputs: Model,
    earlier: tuple[RuleSet, int] | None,
    progress: Progress | None,
) -> tuple[Sequence[RuleSet], Sequence[Diagnostic]]:
    """Return the points, the risk and the outcome, with the notes and warnings on them.

    `earlier` is a table of points to start from, with its cutoff.
    """
    assert isinstance(decision.body, ExampleColumns)
    keys, outcome = decision.spec.keys, _build_outcome(decision, rows)
    names = make_risk_names(decision.spec.name)
    risk = read_risk(keys, rows, decision.body.source.location, names)
    results = Attribute(names.points, INTEGER), Attribute(names.risk, NUMBER), outcome
    read = _read_own_constraints if decision.spec.name else _read_constraints
    signs: dict[str, Sign] = {}
    fixed: list[Rule] = []
    warnings = []
    for requirement in read(policy_keys, inputs, results):
        location = SourceLocation(get_requirements_file(policy_keys), requirement.line)
        if isinstance(requirement, Trend):
            name, sign = requirement.higher.name, _compute_trend_sign(requirement, risk, rows)
            if signs.setdefault(name, sign) != sign:
                problem = f"the points cannot both rise and fall with `{escape_controls(name)}`"
                remedy = "Keep one of the requirements, or `ignore` the column."
                raise RulegenError(problem, remedy, location)
        elif rule := _build_fixed_rule(requirement, rows, len(fixed) + 1):
            fixed.append(rule)
        else:
            warnings.append(_describe_unenforced_requirement(location, outcome))
    rows, signs, omissions = extend_trends(rows, inputs, signs, fixed)
    previous = PreviousScorecard(*earlier) if earlier else None
    constraints = PolicyConstraints(signs, tuple(fixed))
    (points, bands, flag), cautions = learn_policy(rows, risk, constraints, previous, progress)
    points = _add_examples_digest(points, rows)
    if missed := get_target_warning(flag):
        where = keys.locations["flag"]
        message = add_subject(str(where), missed) if where else missed
        remedy, places = "Choose another target from the table of bands.", (where,) if where else ()
        warnings.append(Finding(kind="target", message=message, remedy=remedy, places=places))
    notes: list[str] = [*omissions, *cautions]
    if previous:
        notes.append(describe_scorecard_changes(previous.points, points))
    return (points, bands, replace(flag, results=(outcome,))), (*notes, *warnings)


def _add_examples_digest(ruleset: RuleSet, rows: RuleSetSpec) -> RuleSet:
    """Return `ruleset` with a digest of the columns of `rows` that it tests, if it tests any."""
    examples = cast(Examples, rows.data)
    pairs = zip(rows.attributes, examples.columns, strict=True)
    if not (columns := [pair for pair in pairs if pair[0].name in ruleset.by_name]):
        return ruleset
    digest = str(RowDigest.from_columns(columns, examples.counts))
    return replace(ruleset, origin=replace(ruleset.origin, examples_digest=digest))


def _build_outcome(decision: ResolvedDecision, rows: RuleSetSpec) -> Attribute:
    static_type = StaticType.from_attribute(rows.outcomes[0].attribute)
    return build_result_attribute(
        decision.name, static_type, decision.declarations[decision.name], ()
    )


def _read_constraints(
    keys: Keys, inputs: Model, results: Sequence[Attribute]
) -> Iterator[Requirement]:
    """Yield what `keys` require of `results`, before there are any rules."""
    if "require" in keys.values:
        scope = build_input_scope(inputs, (result.name for result in results))
        for decision in inputs.decisions.values():
            decision.bind_results(scope)
        for attribute in results:
            scope.add(attribute)
        earlier = (*decision.results for decision in inputs.decisions.values())
        model = inputs.with_stub_decisions((*earlier, *results))
        for requirement in read_requirements(keys, scope, model):
            subjects = (
                [requirement.result]
                if isinstance(requirement, Trend)
                else [test.attribute for test in requirement.then]
            )
            if any(subject.name not in inputs.owners for subject in subjects):
                yield requirement


def _read_own_constraints(
    keys: Keys, inputs: Model, results: Sequence[Attribute]
) -> Iterator[Requirement]:
    """Yield the entries of a policy's `require` that name no decision after `results`.

    The others cannot be read yet. Any error in one is raised when the whole policy is checked.
    """
    entries, single = keys.get("require", ()), keys.copy()
    for entry in entries if isinstance(entries, list | tuple) else ():
        single.values["require"] = [entry]
        with suppress(RulegenError):
            yield from _read_constraints(single, inputs, results)


def _build_fixed_rule(requirement: Requirement, rows: RuleSetSpec, number: int) -> Rule | None:
    """Return `requirement` as a rule, if its `when` tests only inputs and it allows one outcome."""
    if not isinstance(requirement, Implication):
        return None
    when, (then, *others), (outcome,) = requirement.when, requirement.then, rows.outcomes
    tests_only_inputs = all(test.attribute in rows.attributes and test.values for test in when)
    is_restrictive = any(test.values != test.attribute.domain for test in when)
    if others or not (tests_only_inputs and is_restrictive) or then.attribute.name != rows.decision:
        return None
    labels = [
        x for x in outcome.values if then.attribute.to_code(outcome.to_value(x)) in then.values
    ]
    if len(labels) != 1:
        return None
    id = f"{FIXED_RULE_PREFIX}{number}"
    return Rule(id, when, Result.from_labels(*labels), note=requirement.note)


def _compute_trend_sign(trend: Trend, risk: RiskSpec, rows: RuleSetSpec) -> Sign:
    """Return how the points must move as the input rises. The risky outcome may be the lower."""
    rises = True
    if trend.result.name not in risk.names:
        values = map(rows.outcomes[0].to_value, (risk.outcome, risk.other))
        risky, other = (trend.result.to_code(value) or 0 for value in values)
        rises = risky > other
    return 1 if rises == trend.rising else -1


def _describe_unenforced_requirement(location: SourceLocation, outcome: Attribute) -> Finding:
    return Finding(
        kind="unsteered",
        message=SheetWarning(
            "{location}: `risk` cannot learn to keep this requirement, so it is only checked",
            location=str(location),
        ),
        remedy="It can if `when` has only plain cells of inputs, and `then` only one value of "
        f"`{escape_controls(outcome.name)}`.",
        places=(location,),
    )
