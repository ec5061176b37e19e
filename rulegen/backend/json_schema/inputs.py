"""The schema of the documents that `decide_json` accepts."""

import math
from typing import Any

from msgspec.structs import replace

from rulegen.backend.json_schema.keywords import (
    Schema,
    annotate_schema,
    get_json_type,
    make_nullable,
)
from rulegen.backend.json_schema.patterns import build_iso_pattern, build_out_of_range_pattern
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.datatypes.text_matching import PADDING
from rulegen.datatypes.types import DATE, DATETIME, INTEGER, to_json
from rulegen.model import Model
from rulegen.model.json_documents import ISO_FORMATS, MAX_SAFE_INTEGER, list_used_inputs

_NOT_BLANK = f"[^{PADDING}]"
_MAX_EXAMPLE_COUNT = 20


def build_input_schema(model: Model) -> Schema:
    sentences = ["What decide_json accepts. Other keys are ignored."]
    if messages := [precondition.message for precondition in model.preconditions]:
        sentences.append(f"It also has preconditions: {'; '.join(messages)}.")
    schema = _InputSchemas(model).build_document(list_used_inputs(model))
    return {"description": " ".join(sentences)} | schema


class _InputSchemas:
    """Builds each shape's schema. A model marks every scalar of an optional record optional."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def build_document(self, inputs: dict[str, Shape]) -> Schema:
        """An input with dots in its name stands under that key, or else at that path."""
        schema, conditions = self.build_object(inputs), []
        for name in (name for name in inputs if "." in name):
            nested, is_required = schema["properties"][name], name in schema["required"]
            if is_required:
                schema["required"].remove(name)
                schema["properties"][name] = make_nullable(nested)
            for key in reversed(name.split(".")):
                record = {"type": "object", "properties": {key: nested}}
                optional = {"if": {"type": "object"}, "then": record}
                nested = record | {"required": [key]} if is_required else optional
            conditions.append({"if": {"properties": {name: {"type": "null"}}}, "then": nested})
        return schema | {"allOf": conditions} if conditions else schema

    def build_object(self, fields: dict[str, Shape]) -> Schema:
        return {
            "type": "object",
            "properties": {key: self._build_value(shape) for key, shape in fields.items()},
            "required": [key for key, shape in fields.items() if not self._is_optional(shape)],
        }

    def _is_optional(self, shape: Shape) -> bool:
        if isinstance(shape, str):
            return self._model.by_name[shape].optional and shape not in self._model.required_fields
        return shape.optional

    def _build_value(self, shape: Shape) -> Schema:
        if isinstance(shape, str):
            return _build_scalar(self._model.by_name[shape], self._is_optional(shape))
        if isinstance(shape, ListShape):
            schema: Schema = {"type": "array", "items": self._build_value(shape.item)}
            schema |= {"minItems": shape.min_items} if shape.min_items else {}
            schema |= {"maxItems": shape.max_items}
        else:
            schema = self.build_object({**shape.fields})
        if shape.optional:
            schema = make_nullable(schema)
            if self._has_required_field(shape):
                description = "A record whose fields are all blank counts as null."
                schema = {"anyOf": [schema, {"description": description} | _build_blank(shape)]}
        return annotate_schema(schema, shape.title)

    def _has_required_field(self, shape: Shape) -> bool:
        """Whether `shape` is a record with a scalar that is blank only if the whole record is."""
        if not isinstance(shape, RecordShape):
            return isinstance(shape, str) and shape in self._model.required_fields
        fields = (x for x in shape.fields.values() if isinstance(x, str) or not x.optional)
        return any(map(self._has_required_field, fields))


def _build_blank(shape: Shape) -> Schema:
    """Return the schema of the values of `shape` that hold no scalar."""
    if isinstance(shape, str):
        return {"type": "null"}
    if isinstance(shape, ListShape):
        return {"type": "array", "maxItems": 0}
    properties, required = {}, []
    for key, field in shape.fields.items():
        properties[key] = _build_blank(field)
        if isinstance(field, str) or field.optional:
            properties[key] = make_nullable(properties[key])
        else:
            required.append(key)
    return {"type": "object", "properties": properties, "required": required}


def _build_scalar(attribute: Attribute, is_optional: bool) -> Schema:
    schema = {"type": get_json_type(attribute.type)}
    if attribute.type.is_categorical:
        schema |= _build_text_keywords(attribute, is_optional)
    elif attribute.type.is_numeric:
        schema |= _build_number_keywords(attribute)
    elif attribute.type.is_temporal:
        schema |= _build_temporal_keywords(attribute)
    domain = describe_domain(replace(attribute, optional=is_optional))
    description = f"{attribute.question} Must be {domain}{ISO_FORMATS.get(attribute.type, '')}."
    if attribute.unknown == "blank":
        description += " Any other text counts as blank."
    schema = make_nullable(schema) if is_optional else schema
    return annotate_schema(schema, attribute.title, description.lstrip())


def _build_text_keywords(attribute: Attribute, is_optional: bool) -> Schema:
    if attribute.unknown == "error":
        return {"enum": [*attribute.values]}
    keywords: Schema = {}
    if attribute.values:
        keywords["examples"] = attribute.values[:_MAX_EXAMPLE_COUNT]
    if not is_optional and attribute.read_text("") is None:
        keywords["pattern"] = _NOT_BLANK
    return keywords


def _build_number_keywords(attribute: Attribute) -> Schema:
    """Leave out `multipleOf`: most validators divide doubles, and refuse 19.99 under 0.01."""
    names = {">=": "minimum", ">": "exclusiveMinimum", "<=": "maximum", "<": "exclusiveMaximum"}
    limits: dict[str, Any] = {names[sign]: value for sign, value in attribute.bounds}
    if attribute.type is INTEGER:
        limits["minimum"] = max(limits.get("minimum", -math.inf), -MAX_SAFE_INTEGER)
        limits["maximum"] = min(limits.get("maximum", math.inf), MAX_SAFE_INTEGER)
    keywords = {key: to_json(x) for key, x in limits.items() if math.isfinite(x)}
    return {"type": "integer"} | keywords if attribute.places == 0 else keywords


def _build_temporal_keywords(attribute: Attribute) -> Schema:
    """The formats `time` and `date-time` would require seconds and an offset, so are not used."""
    keywords: Schema = {"format": "date"} if attribute.type is DATE else {}
    keywords["pattern"] = build_iso_pattern(attribute.type)
    if attribute.type is not DATETIME:  # With an offset, such text does not sort as time does.
        limits: tuple[Any, Any] = attribute.min, attribute.max
        if pattern := build_out_of_range_pattern(*limits):
            keywords["not"] = {"type": "string", "pattern": pattern}
    return keywords
