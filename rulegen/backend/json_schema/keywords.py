"""The keywords that both schemas use."""

from collections.abc import Mapping
from typing import Any

from rulegen.datatypes.types import BOOLEAN, INTEGER, NULL_TYPE, NUMBER, DataType

type Schema = dict[str, Any]

_JSON_TYPES = {BOOLEAN: "boolean", INTEGER: "integer", NUMBER: "number", NULL_TYPE: "null"}


def get_json_type(type: DataType) -> str:
    """Return the JSON type of the scalar `type`."""
    return _JSON_TYPES.get(type, "string")


def make_nullable(schema: Schema) -> Schema:
    """Return `schema`, which has one `type`, so that it accepts null as well."""
    if schema["type"] == "null":
        return schema
    nullable = schema | {"type": [schema["type"], "null"]}
    if "enum" in schema:
        nullable["enum"] = [*schema["enum"], None]
    return nullable


def make_closed_object(properties: Mapping[str, Schema]) -> Schema:
    """Return the schema of an object that has all of `properties`, and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def annotate_schema(schema: Schema, title: str, description: str = "") -> Schema:
    annotations = {"title": title, "description": description}
    return {key: text for key, text in annotations.items() if text} | schema
