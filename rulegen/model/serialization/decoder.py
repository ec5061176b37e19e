"""Decodes a model file's schema objects. Inconsistent ones raise a built-in exception."""

from collections.abc import Iterable, Mapping
from math import isfinite
from typing import Any, cast

from msgspec import json
from msgspec.structs import asdict, replace

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.types import DataType
from rulegen.datatypes.value_set import ValueSet
from rulegen.expr.scopes.outline import Outline
from rulegen.expr.scopes.scope import Scope
from rulegen.language import SheetWarning
from rulegen.model.decisions import Decision, FormulaDecision, choose_decision_name, make_results
from rulegen.model.functions import Function
from rulegen.model.model import Conventions, Model
from rulegen.model.precondition import Precondition
from rulegen.model.quality.evidence import LearnedOrigin, WrittenOrigin
from rulegen.model.requirement import Requirement, Trend, make_implication
from rulegen.model.rule_sets import MultiHit, SingleHit, get_row_places
from rulegen.model.rules.rule import Condition, Result, Rule
from rulegen.model.rules.table import MULTIPLE_HITS
from rulegen.model.rules.tree import Leaf, Node, Split, assemble, has_gap
from rulegen.model.scopes import bind_inputs, wrap_in_loops
from rulegen.model.serialization import schema

type Attributes = Mapping[str, Attribute]


def decode_model(document: schema.Document, functions: Mapping[str, Function]) -> Model:
    if not document.decisions:
        name = choose_decision_name([o.name for o in document.outcomes], document.inputs)
        table = replace(document, name=name, columns=document.columns or document.inputs)
        document = replace(document, decisions=(table,), linked=False)
    elif document.rules or document.origin:
        raise ValueError("it has both decisions and rules of its own")
    stored = document.decisions
    attributes = tuple(map(_decode_attribute, document.attributes))
    if document.format < 3 and not any(isinstance(d.origin, LearnedOrigin) for d in stored):
        # These formats do not record `type: text`, and their modules told letter case apart.
        attributes = tuple(replace(a, case_sensitive=a.unknown == "other") for a in attributes)
    scope = _create_scope(document, attributes, functions)
    decisions = {}
    for decision in stored:
        item_scope = scope.enter_list(decision.for_each) if decision.for_each else scope
        body = _decode_decision(decision, item_scope)
        decisions[decision.name] = wrap_in_loops(body, item_scope)
        decisions[decision.name].bind_results(scope)
    preconditions = tuple(
        Precondition(scope.compile_condition(x.formula), x.note, x.line, x.problem, x.required)
        for x in document.preconditions
    )
    return Model(
        name=document.name,
        title=document.title,
        source=document.source,
        version=document.version,
        citation=document.citation,
        package=document.package,
        inputs=document.inputs,
        attributes=attributes,
        shapes={shape.name: shape for shape in document.shapes},
        functions=functions,
        preconditions=preconditions,
        decisions=decisions,
        final=document.final or tuple(decisions),
        linked=document.linked,
        requirements=tuple(_decode_requirement(r, scope) for r in document.requirements),
        conventions=document.reading or Conventions(),
        language=document.language,
        warnings=tuple(map(_decode_warning, document.warnings)),
        measurement=document.measurement,
    )


def _create_scope(
    document: schema.Document, attributes: Iterable[Attribute], functions: Mapping[str, Function]
) -> Scope:
    stored = document.decisions
    outline = Outline(
        shapes={shape.name: shape for shape in document.shapes},
        functions=[*functions],
        function_results={name: function.result for name, function in functions.items()},
        calendars={calendar.name: calendar for calendar in document.calendars},
        loops={x.name: x.for_each for x in stored if x.for_each},
        formulas={x.name: x.formula for x in stored if x.formula},
    )
    results = (result.name for decision in stored for result in decision.results)
    scope = Scope([*document.inputs, *(decision.name for decision in stored), *results], outline)
    bind_inputs(scope, attributes, document.shapes, functions.values())
    return scope


def _decode_warning(stored: schema.StoredWarning) -> SheetWarning:
    fields = {
        name: value if isinstance(value, str) else _decode_warning(value)
        for name, value in stored.fields.items()
    }
    return SheetWarning(stored.template, **fields)


def _decode_decision(stored: schema.StoredDecision, scope: Scope) -> Decision:
    results = tuple(map(_decode_attribute, stored.results))
    results = results or make_results(stored.name, stored.outcomes)
    parts: dict[str, Any] = {"name": stored.name, "label": stored.label, "note": stored.note}
    if stored.formula is not None:
        decimals = next((result.places for result in results if result.places is not None), None)
        shape, formulas = scope.compile_value(stored.formula, stored.name, decimals)
        if [*formulas] != [result.name for result in results]:
            raise ValueError(f"the results of {stored.name} are not those of its formula")
        parts |= {"results": results, "parts": tuple(formulas.values()), "outcome_shape": shape}
        return FormulaDecision(**parts)
    if (origin := stored.origin) is None:
        raise ValueError(f"{stored.name} has no formula and no origin")
    tested = {*rule.when for rule in stored.rules}
    attributes = {name: scope.attributes[name] for name in stored.columns if name in tested}
    attributes |= _decode_comparisons(stored.comparisons, scope)
    places = [get_row_places(origin.hit_policy, result.places) for result in results]
    rules = {rule.id: _decode_rule(rule, attributes, scope, places) for rule in stored.rules}
    if not isinstance(origin, LearnedOrigin) and origin.measured:
        rules = {id: replace(rule, is_measured=True) for id, rule in rules.items()}
    if len(rules) != len(stored.rules) or not rules:
        raise ValueError("its rule ids are not as rulegen writes them")
    parts |= {
        "results": results,
        "source": stored.source,
        "columns": stored.columns,
        "attributes": tuple(attributes.values()),
        "outcomes": stored.outcomes,
        "rules": tuple(rules.values()),
        "hit_policy": origin.hit_policy,
        "origin": origin,
    }
    if not isinstance(origin, LearnedOrigin):
        fields = (getattr(origin, name) for name in WrittenOrigin.__struct_fields__)
        parts["origin"] = WrittenOrigin(*fields)
    if origin.hit_policy in MULTIPLE_HITS:
        return MultiHit(**parts, gaps=stored.gaps or "error")
    tree = assemble([_decode_node(node, attributes, rules) for node in stored.tree])
    gaps = stored.gaps or ("allow" if has_gap(tree) else "error")
    return SingleHit(**parts, tree=tree, gaps=gaps)


def _decode_requirement(stored: schema.StoredRequirement, scope: Scope) -> Requirement:
    declared = {a.name: _decode_attribute(a) for a in stored.attributes}
    if stored.for_each:
        scope = scope.enter_list(stored.for_each)
    attributes = scope.attributes | declared
    if stored.higher is not None:
        result = attributes[stored.never_lowers or stored.never_raises or ""]
        rising = stored.never_lowers is not None
        return Trend(
            attributes[stored.higher], result, rising, stored.note, stored.line, stored.up_to
        )
    for name in attributes.keys() - scope.attributes.keys():
        scope.add(attributes[name])
    attributes |= _decode_comparisons(stored.comparisons, scope)
    when, then = (_decode_conditions(side, attributes) for side in (stored.when, stored.then))
    implication = make_implication(when, then, scope, stored.note, stored.line)
    return replace(implication, up_to=stored.up_to)


def _decode_comparisons(stored: Iterable[schema.StoredComparison], scope: Scope) -> Attributes:
    comparisons = (scope.compile_comparison(c.column, c.cell)[0] for c in stored)
    return {comparison.name: comparison for comparison in comparisons}


def _decode_conditions(
    stored: Mapping[str, schema.StoredValues], attributes: Attributes
) -> tuple[Condition, ...]:
    return tuple(Condition(attributes[n], _decode_values(stored[n], attributes[n])) for n in stored)


def _decode_attribute(stored: schema.StoredAttribute) -> Attribute:
    bounds = {key: _decode_bound(stored.type, getattr(stored, key)) for key in ("min", "max")}
    return Attribute(**asdict(stored) | bounds)


def _decode_bound(type: DataType, value: schema.StoredBound | None) -> Any:
    if isinstance(value, str) != (type.is_temporal and value is not None):
        raise ValueError(f"{value!r} is no limit for a {type}")
    if isinstance(value, float) and not isfinite(value):
        raise ValueError("a limit is not finite")
    return type.from_json(value)


def _decode_values(stored: schema.StoredValues, attribute: Attribute) -> ValueSet:
    """Decode `stored`, and return one shared object however often a table repeats it."""
    if cached := attribute.cache.get(key := json.encode(stored)):
        return cast(ValueSet, cached)
    codes = [attribute.index[value] for value in stored.values]
    if stored.other:
        codes.append(len(attribute.choices))
    parts = [ValueSet.from_indexes(codes, stored.blank)]
    for limits in stored.ranges:
        span = ValueSet(attribute.domain.edges)
        for operator, value in limits.items():
            span = attribute.select(operator, _decode_bound(attribute.type, value)) & span
        parts.append(span)
    attribute.cache[key] = values = ValueSet.union(parts) & attribute.domain
    return values


def _decode_rule(
    stored: schema.StoredRule, attributes: Attributes, scope: Scope, places: list[int | None]
) -> Rule:
    conditions = _decode_conditions(stored.when, attributes)
    labels: list[Any] = [*stored.then] if isinstance(stored.then, tuple) else [stored.then]
    for index, (label, label_places) in enumerate(zip(labels, places, strict=True)):
        if isinstance(label, schema.StoredFormula):
            region = {condition.attribute.name: condition.values for condition in conditions}
            labels[index] = scope.compile_formula(label.formula, label_places, region)
    evidence = stored.support, stored.correct, stored.line, stored.note, stored.column, stored.cells
    return Rule(stored.id, conditions, Result.from_labels(*labels), *evidence)


def _decode_node(node: schema.StoredNode, attributes: Attributes, rules: dict[str, Rule]) -> Node:
    if node.split is None:
        return Leaf(tuple(rules[name] for name in node.rules), node.gap)
    values = tuple(_decode_values(branch, attributes[node.split]) for branch in node.branches)
    return Split(node.split, values, gains=node.gains)
