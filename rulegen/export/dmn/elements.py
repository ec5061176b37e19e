"""The elements of a DMN file, as its template takes them."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from rulegen.datatypes import Attribute
from rulegen.datatypes.types import INTEGER, ORDERED
from rulegen.expr.typed_ast import StaticType

ExtensionAttributes = dict[str, object]
"""Attributes in rulegen's namespace. Those that are None or empty are left out."""


class Output(Struct, frozen=True):
    name: str
    type: str
    values: str
    default: str
    extension: ExtensionAttributes


class Row(Struct, frozen=True):
    id: str
    tests: Sequence[str]
    outputs: Sequence[str]
    note: str


class Table(Struct, frozen=True):
    hit_policy: str
    aggregation: str
    inputs: Sequence[tuple[str, str, str]]
    """The expression, the type and the label of each."""
    outputs: Sequence[Output]
    rows: Sequence[Row]
    extension: ExtensionAttributes


class Node(Struct, frozen=True, kw_only=True):
    tag: Literal["inputData", "businessKnowledgeModel", "decision"]
    name: str
    type: str = ""
    allowed: str = ""
    components: Sequence[Output] = ()
    """The fields of the result, if it is a context or a list of contexts."""
    is_collection: bool = False
    note: str = ""
    requires: Sequence[str] = ()
    logic: Table | str = ""
    parameters: Mapping[str, str] = {}
    """The type of each parameter of a business knowledge model, or "" for any."""
    entries: Sequence[Node] = ()
    """The context entries that its `logic` can use."""
    extension: ExtensionAttributes = {}


class ItemDefinition(Struct, frozen=True):
    name: str
    type: str = ""
    allowed: str = ""
    is_collection: bool = False
    components: Mapping[str, str] = {}
    """The type of each field."""


def get_type_ref(attribute: Attribute, kind: StaticType | None = None) -> str:
    """Return the FEEL type of `attribute`. Only its `kind` tells a duration from text."""
    name = ((kind and kind.duration) or attribute.type.expression_type.base_type).name
    return {"text": "string", "datetime": "date and time"}.get(name, name)


def describe_attribute(attribute: Attribute) -> ExtensionAttributes:
    type = attribute.type.name if attribute.type in {INTEGER, ORDERED} else None
    return {"type": type, "places": attribute.places, "label": attribute.label}
