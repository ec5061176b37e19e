"""The digest of a model's logic. A stored model keeps its own, so what goes in never changes."""

from functools import cache
from hashlib import sha256
from typing import Any

from msgspec import json

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.datatypes.types import ORDERED
from rulegen.datatypes.value_set import ValueSet
from rulegen.expr.typed_ast import Formula
from rulegen.model.decisions import Decision, ForEach, FormulaDecision
from rulegen.model.rule_sets import MultiHit, RuleSet
lazy from rulegen.model.model import Model


def compute_fingerprint(model: Model) -> str:
    inputs = {attribute.name: _encode_input(attribute) for attribute in model.attributes}
    if model.is_label_table and model.rulesets[0].gaps != "blank":
        # Format 1 had only such models, and hashed neither a decision's name nor `final`.
        logic = [inputs, *_encode_rules(model.rulesets[0])]
    else:
        decisions = {name: _encode_decision(d) for name, d in model.decisions.items()}
        logic = [inputs, model.final, decisions]
    if model.shapes or model.functions or model.preconditions:
        shapes = {name: _encode_shape(shape) for name, shape in model.shapes.items()}
        functions = {n: (f.model.inputs, f.model.fingerprint) for n, f in model.functions.items()}
        logic += [shapes, functions, [_encode_formula(p.formula) for p in model.preconditions]]
    if calendars := {*formula.calendars for formula in model.formulas}:
        logic.append({x.name: (x.holidays, x.weekend) for x in calendars})
    return sha256(json.encode(logic, order="sorted")).hexdigest()[:16]


def _encode_input(attribute: Attribute) -> list[Any]:
    places = [] if attribute.places is None else [attribute.places]
    domain = _encode_value_set(attribute.domain)
    return [attribute.type.name, attribute.values, attribute.unknown, domain, *places]


def _encode_shape(shape: Shape) -> Any:
    if isinstance(shape, RecordShape):
        return shape.optional, {key: _encode_shape(field) for key, field in shape.fields.items()}
    if isinstance(shape, ListShape):
        return shape.optional, shape.min_items, shape.max_items, _encode_shape(shape.item)
    return None


def _encode_decision(decision: Decision) -> list[Any]:
    if isinstance(decision, ForEach):
        return [decision.iteration.source, _encode_decision(decision.body)]
    # The values give the codes in later rules their meaning, and an order can be compared.
    results = [(r.type is ORDERED, r.values, r.places) for r in decision.results]
    if isinstance(decision, FormulaDecision):
        return [results, _encode_formula(decision.formula)]
    assert isinstance(decision, RuleSet)
    hits = (decision.hit_policy, bool(decision.default)) if isinstance(decision, MultiHit) else None
    dated = [o.type.name if o.type.is_temporal else "" for o in decision.outcomes]
    return [results, hits, decision.gaps == "blank", dated, *_encode_rules(decision)]


def _encode_rules(ruleset: RuleSet) -> list[Any]:
    keys = {c.name: json.encode(c.formula.canonical_form).decode() for c in ruleset.comparisons}
    encode_set = cache(_encode_value_set)
    rules = []
    for rule in ruleset.rules:
        region = {keys.get(name, name): encode_set(values) for name, values in rule.region.items()}
        labels = [_encode_formula(x) if isinstance(x, Formula) else x for x in rule.result.labels]
        rules.append((region, ruleset.pack_outcome(labels)))
    return [[outcome.name for outcome in ruleset.outcomes], rules]


def _encode_formula(formula: Formula) -> dict[str, Any]:
    return {"formula": formula.canonical_form}


def _encode_value_set(values: ValueSet) -> tuple[list[float], bool]:
    return [edge + 0.0 for edge in values.edges], values.blank
