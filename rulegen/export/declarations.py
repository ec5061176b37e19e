"""A model's inputs and results as the entries under a spec's `attributes`."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from rulegen.data.cells.scalars import clean_text, to_text
from rulegen.datatypes import Attribute
from rulegen.datatypes.attribute import BOUND_KEYS
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.shapes import MAX_ITEM_COUNT, RecordShape, Shape
from rulegen.datatypes.types import CATEGORY
from rulegen.model import FormulaDecision, Model

type Declarations = dict[str, dict[str, Any]]


def drop_empty(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}


def declare_inputs(model: Model, decimal: str | None) -> Declarations:
    """Return the declaration of each input, in the order of `model.inputs`."""
    attributes = model.collect_inputs(model.requirements)
    # Undeclared, an unused input could be taken by its name for the rows' ids or notes.
    return {
        name: _declare_shape(model.shapes.get(name, name), attributes, decimal)
        if name in attributes or name in model.shapes
        else {}
        for name in model.inputs
    }


def _declare_shape(
    shape: Shape, attributes: Mapping[str, Attribute], decimal: str | None
) -> dict[str, Any]:
    if isinstance(shape, str):
        return _declare_attribute(attributes[shape], decimal)
    keys = drop_empty(optional=shape.optional, label=shape.label)
    if isinstance(shape, RecordShape):
        fields = {key: _declare_shape(x, attributes, decimal) for key, x in shape.fields.items()}
        return keys | {"fields": fields}
    keys |= drop_empty(min_items=shape.min_items)
    if shape.max_items != MAX_ITEM_COUNT:
        keys["max_items"] = shape.max_items
    return keys | {"items": _declare_shape(shape.item, attributes, decimal)}


def declare_results(model: Model) -> Declarations:
    declared = {}
    for decision in model.decisions.values():
        is_record = isinstance(decision.innermost, FormulaDecision) and decision.has_fields
        for result in decision.results:
            # A spec cannot list empty or padded values, and need not list those of open text.
            is_clean = all(value and value == clean_text(value) for value in result.values)
            is_listed = is_clean and result.unknown != "other"
            exported = replace(result, optional=False, values=result.values if is_listed else ())
            if not is_clean and result.type is CATEGORY:  # Only `text` keeps such cells intact.
                exported = replace(exported, case_sensitive=True, unknown="other")
            if is_record:  # The decision's own `places` rounds the fields.
                exported = replace(exported, places=None)
            declared[result.name] = _declare_attribute(exported, None)
    for ruleset in model.rulesets:
        for result, outcome in zip(ruleset.results, ruleset.outcomes, strict=True):
            if ruleset.hit_policy == "count":  # The declaration is that of the cells.
                declared[result.name] = _declare_attribute(outcome.attribute, None)
            elif ruleset.hit_policy == "priority" and outcome.values:
                declared[result.name]["values"] = [*map(to_text, outcome.values)]
    return declared


def _declare_attribute(attribute: Attribute, decimal: str | None) -> dict[str, Any]:
    keys: dict[str, Any] = {"type": "text" if attribute.case_sensitive else attribute.type.name}
    for sign, bound in attribute.bounds:
        key = BOUND_KEYS[sign]
        if isinstance(bound, int | float) and decimal != ",":
            keys[key] = to_int_if_integral(bound)
        else:
            keys[key] = to_text(bound, decimal)
    keys |= {key: False for key in ("normalize", "changeable") if not getattr(attribute, key)}
    if attribute.places is not None:
        keys["places"] = attribute.places
    if (is_open := attribute.unknown == "other") != attribute.case_sensitive:
        keys["open"] = is_open
    return keys | drop_empty(
        values=list(attribute.values),
        optional=attribute.optional,
        label=attribute.label,
        question=attribute.question,
    )
