"""The JSON Schema of specs, which `rulegen init --schema` prints for editors."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from rulegen.frontend.schema import (
    ATTRIBUTE_KEYS,
    CALENDAR_KEYS,
    DECISION_KEYS,
    FUNCTION_KEYS,
    KEYS,
    PRECONDITION_KEYS,
    REQUIREMENT_KEYS,
    Key,
)


def render_json_schema() -> str:
    """Return the JSON Schema of a spec."""
    attribute = _build_object_schema(ATTRIBUTE_KEYS)
    short_forms = [attribute["properties"][key] for key in ("values", "type")]
    spec, decision, function = map(_build_object_schema, (KEYS, DECISION_KEYS, FUNCTION_KEYS))
    definitions = {
        "declaration": {"anyOf": [attribute, *short_forms, {"type": "null"}]},
        "precondition": {"anyOf": [_build_object_schema(PRECONDITION_KEYS), {"type": "string"}]},
        "requirement": _build_object_schema(REQUIREMENT_KEYS),
    }
    declaration, precondition, requirement = ({"$ref": f"#/$defs/{name}"} for name in definitions)
    attribute["properties"]["items"] |= declaration
    for holder, key in ((spec, "attributes"), (attribute, "fields"), (function, "parameters")):
        holder["properties"][key]["additionalProperties"] = declaration
    for holder in (spec, function):
        holder["properties"]["decisions"]["additionalProperties"] = {"$ref": "#/$defs/decision"}
        holder["properties"]["preconditions"]["items"] = precondition
        holder["properties"]["require"]["items"] = requirement
    for holder in (spec, decision, function):
        holder["properties"]["derive"]["additionalProperties"] = {"$ref": "#/$defs/decision"}
    definitions["decision"] = {"anyOf": [decision, decision["properties"]["formula"]]}
    spec["properties"]["functions"]["additionalProperties"] = function
    calendar = _build_object_schema(CALENDAR_KEYS)
    spec["properties"]["calendars"]["additionalProperties"] = {
        "anyOf": [calendar, calendar["properties"]["holidays"]]
    }
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "rulegen spec",
        **spec,
        "oneOf": [{"required": [key]} for key in ("examples", "table", "decisions")],
        "$defs": definitions,
    }
    return json.dumps(schema, indent=2) + "\n"


def _build_object_schema(keys: Mapping[str, Key]) -> dict[str, Any]:
    properties = {
        name: {"description": key.description, **msgspec.json.schema(key.type)}
        for name, key in keys.items()
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}
