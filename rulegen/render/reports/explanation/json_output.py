"""The explanation of a case as JSON values, with its words in the current locale."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from rulegen.analysis.explain.case import Case, WhyNot
from rulegen.analysis.explain.evaluations import Evaluation
from rulegen.analysis.explain.missed_rules import MissedRule
from rulegen.expr.parsing.syntax import AstNode
from rulegen.model import Condition, Rule, RuleSet
from rulegen.render.reports.explanation import wording
from rulegen.render.sheets.rules import build_sheet_rule
lazy from rulegen.analysis.explain.changes import Change


def make_case_json(
    case: Case, decided: Mapping[str, Any], why_not: WhyNot | None
) -> dict[str, Any]:
    """Return `decided`, which is what `decide_json` gave or else empty, with its explanation."""
    model = case.model
    evaluations = (*case.iter_evaluations(decision) for decision in case.decisions)
    result = {
        "ok": not case.run.refused_by,
        "title": model.title,
        "version": model.version or None,
        "source": model.citation or None,
        "fingerprint": model.fingerprint,
        "outcome": decided.get("outcome"),
        "steps": decided.get("steps"),
        "refusal": case.run.reason or None,
        "trace": [*map(_make_evaluation_json, evaluations)],
        "reasons": [reason._asdict() for reason in wording.list_reasons(case)],
        "why_not": why_not and _make_why_not_json(why_not),
    }
    return {key: _to_json(value) for key, value in result.items()}


def _to_json(value: Any) -> Any:
    """Return `value` with named tuples as objects, and dates and times as ISO text."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_to_json, value)]
    return msgspec.to_builtins(value)


def _make_evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    phrase = wording.verbalize_evaluation(evaluation)
    return {
        "decision": evaluation.decision.name,
        "item": evaluation.path or None,
        "outcome": evaluation.step and evaluation.step.outcome,
        "formula": phrase and str(phrase),
        "rules": [_make_rule_json(evaluation, rule) for rule in evaluation.rules],
        "calls": [
            {
                "function": call.function.name,
                "arguments": wording.select_arguments(call),
                "trace": [*map(_make_evaluation_json, wording.iter_call_evaluations(call))],
            }
            for call in evaluation.calls
        ],
    }


def _make_rule_json(evaluation: Evaluation, rule: Rule) -> dict[str, Any]:
    ruleset = evaluation.decision.innermost
    assert isinstance(ruleset, RuleSet)
    words = build_sheet_rule(ruleset, rule)
    return {"id": rule.id, "conditions": words.conditions, "then": words.outcome, **rule.evidence}


def _make_why_not_json(why_not: WhyNot) -> dict[str, Any]:
    return {
        "name": why_not.goal.name,
        "value": why_not.goal.value,
        "item": why_not.goal.path or None,
        "status": why_not.status,
        "rules": [
            _make_missed_rule_json(miss.evaluation, rule)
            for miss in why_not.missed
            for rule in miss.rules
        ],
        "branches": [
            _make_failures_json(miss.evaluation, branch)
            for miss in why_not.missed
            for branch in miss.branches
        ],
        "change": why_not.change and _make_change_json(why_not.change),
    }


def _make_missed_rule_json(evaluation: Evaluation, missed: MissedRule) -> dict[str, Any]:
    return {
        **_make_rule_json(evaluation, missed.rule),
        **_make_failures_json(evaluation, missed.failed),
        "overridden_by": [rule.id for rule in missed.overridden_by],
    }


def _make_failures_json(
    evaluation: Evaluation, failed: Iterable[Condition | AstNode]
) -> dict[str, Any]:
    failures = (wording.describe_failure(evaluation, condition) for condition in failed)
    return {
        "item": evaluation.path or None,
        "failed": [{"condition": text, "values": values} for text, values in failures],
    }


def _make_change_json(change: Change) -> dict[str, Any]:
    return {
        "changed": {entry.attribute.name: entry.new for entry in change.inputs},
        "case": change.row,
        "is_smallest": change.is_smallest,
    }
