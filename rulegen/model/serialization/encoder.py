"""Encodes a Model as the schema objects of its file."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.value_set import ValueSet, cache_per_attribute
from rulegen.expr.comparison import Comparison
from rulegen.expr.typed_ast import Formula
from rulegen.language import SheetWarning
from rulegen.model.decisions import Decision, FormulaDecision
from rulegen.model.model import Model
from rulegen.model.precondition import Precondition
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.requirement import Implication, Requirement
from rulegen.model.rule_sets import RuleSet, SingleHit
from rulegen.model.rules.rule import Condition, Rule
from rulegen.model.rules.tree import Leaf, Node, iter_nodes
from rulegen.model.serialization import schema
from rulegen.model.serialization.schema import StoredFormula


def encode_decision(decision: Decision) -> schema.StoredDecision:
    common: dict[str, Any] = {
        "name": decision.name,
        "label": decision.label,
        "note": decision.note,
        "results": tuple(map(encode_attribute, decision.results)),
        "for_each": decision.for_each,
    }
    decision = decision.innermost
    if isinstance(decision, FormulaDecision):
        return schema.StoredDecision(**common, formula=decision.formula.text)
    assert isinstance(decision, RuleSet)
    tree = iter_nodes(decision.tree) if isinstance(decision, SingleHit) else ()
    return schema.StoredDecision(
        **common,
        source=decision.source,
        origin=encode_origin(decision),
        gaps=decision.gaps,
        columns=decision.columns,
        outcomes=decision.outcomes,
        comparisons=_encode_comparisons(decision.comparisons),
        rules=tuple(map(_encode_rule, decision.rules)),
        tree=tuple(_encode_node(node, decision.by_name) for node in tree),
    )


def encode_precondition(precondition: Precondition) -> schema.StoredPrecondition:
    return schema.StoredPrecondition(
        precondition.formula.text,
        precondition.note,
        precondition.line,
        precondition.problem,
        precondition.required,
    )


def encode_origin(ruleset: RuleSet) -> LearnedOrigin | schema.StoredWrittenOrigin:
    """Return the origin of `ruleset`. That of a table also stores the hit policy."""
    if isinstance(origin := ruleset.origin, LearnedOrigin):
        return origin
    return schema.StoredWrittenOrigin(**asdict(origin), hit_policy=ruleset.hit_policy)


def encode_warning(warning: SheetWarning) -> schema.StoredWarning:
    fields: dict[str, str | schema.StoredWarning] = {
        name: encode_warning(value) if isinstance(value, SheetWarning) else value
        for name, value in warning.fields.items()
    }
    return schema.StoredWarning(warning.template, fields)


def encode_requirement(requirement: Requirement, model: Model) -> schema.StoredRequirement:
    comparisons = [a for a in requirement.attributes if isinstance(a, Comparison)]
    own = (a for a in requirement.attributes if a not in comparisons)
    stored = schema.StoredRequirement(
        attributes=tuple(encode_attribute(a) for a in own if model.variables.get(a.name) != a),
        comparisons=_encode_comparisons(comparisons),
        note=requirement.note,
        line=requirement.line,
        up_to=requirement.up_to,
    )
    if isinstance(requirement, Implication):
        stored.for_each = requirement.for_each
        stored.when, stored.then = map(_encode_conditions, (requirement.when, requirement.then))
    elif requirement.rising:
        stored.higher, stored.never_lowers = requirement.higher.name, requirement.result.name
    else:
        stored.higher, stored.never_raises = requirement.higher.name, requirement.result.name
    return stored


def _encode_comparisons(comparisons: Sequence[Comparison]) -> tuple[schema.StoredComparison, ...]:
    return tuple(schema.StoredComparison(c.column, c.cells[1]) for c in comparisons)


def _encode_conditions(conditions: Sequence[Condition]) -> dict[str, schema.StoredValues]:
    return {c.attribute.name: _encode_values(c.attribute, c.values) for c in conditions}


def encode_attribute(attribute: Attribute) -> schema.StoredAttribute:
    bounds = {key: attribute.type.to_json(getattr(attribute, key)) for key in ("min", "max")}
    return schema.StoredAttribute(**asdict(attribute) | bounds)


@cache_per_attribute
def _encode_values(attribute: Attribute, values: ValueSet) -> schema.StoredValues:
    values &= attribute.domain
    if attribute.is_enumerated:
        choices = attribute.choices
        named = tuple(choices[i] for i in values.list_indexes() if i < len(choices))
        return schema.StoredValues(named, other=len(choices) in values, blank=values.blank)
    to_json, spans = attribute.type.to_json, attribute.iter_limits(values)
    ranges = tuple({sign: to_json(value) for sign, value in limits} for limits in spans)
    return schema.StoredValues(ranges=ranges, blank=values.blank)


def _encode_rule(rule: Rule) -> schema.StoredRule:
    when = _encode_conditions(rule.conditions)
    labels = [StoredFormula(x.text) if isinstance(x, Formula) else x for x in rule.result.labels]
    then = tuple(labels) if len(labels) > 1 else labels[0]
    evidence = rule.support, rule.correct, rule.line, rule.note, rule.column, rule.cells
    return schema.StoredRule(rule.id, when, then, *evidence)


def _encode_node(node: Node, attributes: Mapping[str, Attribute]) -> schema.StoredNode:
    if isinstance(node, Leaf):
        return schema.StoredNode(rules=tuple(rule.id for rule in node.rules), gap=node.gap)
    branches = tuple(_encode_values(attributes[node.attribute], values) for values in node.values)
    if gains := node.gains:  # No value of an unused attribute is stored.
        used = {name: counts for name, counts in gains.branches.items() if name in attributes}
        gains = replace(gains, branches=used)
    return schema.StoredNode(node.attribute, branches, gains)
