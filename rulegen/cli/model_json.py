"""A model or a build as `--json` prints it."""

from typing import Any

from msgspec.structs import asdict

from rulegen.analysis.notation import describe_conditions
from rulegen.driver import Build
from rulegen.expr.typed_ast import Formula
from rulegen.model import Decision, FormulaDecision, Model, Rule, RuleSet
from rulegen.model.functions import Function
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.quality.precision import describe_precision_limit
from rulegen.model.serialization.encoder import encode_origin
from rulegen.render.sheets.sections.quality import (
    measure_size,
)
from rulegen.render.sheets.sections.requirements import (
    describe_requirement,
)


def make_model_json(model: Model) -> dict[str, Any]:
    """Return a model as `--json` prints it."""
    header: dict[str, Any] = {key: getattr(model, key) for key in ("name", "title", "fingerprint")}
    if model.version:
        header["version"] = model.version
    if model.citation:
        header["citation"] = model.citation
    if model.requirements:
        header["requirements"] = [describe_requirement(model, x) for x in model.requirements]
    if limit := describe_precision_limit(model):
        header["precision_limit"] = limit
    if measurement := model.measurement:
        evaluation, ranking = measurement.evaluation, measurement.ranking
        figures = {"accuracy": evaluation and evaluation.accuracy, "auc": ranking and ranking.auc}
        header["measurement"] = figures | asdict(measurement)
    if model.preconditions:
        header["preconditions"] = [
            precondition.formula.text for precondition in model.preconditions
        ]
    if model.functions:
        header["functions"] = [*map(_make_function_json, model.functions.values())]
    if not model.linked:
        return header | _make_decision_json(model.rulesets[0])
    return header | _make_policy_json(model)


def _make_policy_json(model: Model) -> dict[str, Any]:
    decisions = []
    for name, decision in model.decisions.items():
        loop = {"for_each": decision.for_each} if decision.iterations else {}
        logic = _make_decision_json(decision.innermost)
        decisions.append({"name": name, "uses": decision.uses, **loop, **logic})
    return {"outcome": model.final, "decisions": decisions}


def _make_function_json(function: Function) -> dict[str, Any]:
    model = function.model
    return {
        "name": function.name,
        "parameters": [*function.parameters],
        "preconditions": [precondition.formula.text for precondition in model.preconditions],
        "requirements": [describe_requirement(model, x) for x in model.requirements],
        **_make_policy_json(model),
    }


def _make_decision_json(decision: Decision) -> dict[str, Any]:
    if not isinstance(decision, RuleSet):
        assert isinstance(decision, FormulaDecision)
        return {"formula": decision.formula.text}
    rules = [_make_rule_json(decision, rule) for rule in decision.rules]
    result: dict[str, Any] = {"origin": encode_origin(decision), "rules": rules}
    if isinstance(decision.origin, LearnedOrigin):
        result["size"] = measure_size(decision)
    if isinstance(decision.origin, LearnedOrigin) and (evaluation := decision.origin.evaluation):
        scores = ("accuracy", "interval", "baseline", "balanced_accuracy")
        distances = ("mean_distance", "baseline_distance") if evaluation.grades else ()
        result |= {score: getattr(evaluation, score) for score in (*scores, *distances)}
    return result


def _make_rule_json(ruleset: RuleSet, rule: Rule) -> dict[str, Any]:
    labels = [{"formula": x.text} if isinstance(x, Formula) else x for x in rule.result.labels]
    return {
        "id": rule.id,
        "conditions": describe_conditions(ruleset, rule, rule.condition_texts),
        "outcome": ruleset.pack_outcome(labels),
        **{key: getattr(rule, key) for key in ("support", "confidence", "line", "note")},
    }


def make_build_json(build: Build) -> dict[str, Any]:
    """Return a build, or a check that passed, as `--json` prints it."""
    details = {"files": build.files, "notes": build.notes, "warnings": build.warnings}
    return {"ok": True, **make_model_json(build.model), "case_count": build.case_count, **details}
