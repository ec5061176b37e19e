"""DMN's types: those that FEEL and Camunda have, and item definitions."""

import re
from collections.abc import Mapping

from msgspec import Struct

from rulegen.datatypes.durations import DAY_TIME, YEAR_MONTH
from rulegen.datatypes.types import BOOLEAN, DATE, DATETIME, INTEGER, NUMBER, TEXT, TIME, DataType
from rulegen.frontend.dmn.files.definitions import Definitions
from rulegen.frontend.dmn.files.xml import Element

SCALARS = {
    "string": TEXT, "boolean": BOOLEAN, "date": DATE, "time": TIME,
    **dict.fromkeys(("dateandtime", "datetime"), DATETIME),
    **dict.fromkeys(("number", "double", "decimal", "float"), NUMBER),
    **dict.fromkeys(("integer", "long", "int"), INTEGER),
    **dict.fromkeys(("daysandtimeduration", "daytimeduration"), DAY_TIME),
    **dict.fromkeys(("yearsandmonthsduration", "yearmonthduration"), YEAR_MONTH),
}  # fmt: skip
_UNSUPPORTED = {"function": "a function", "range": "a range"}


class Item(Struct, frozen=True):
    """A type. Of `Any`, and of a type that the file does not define, nothing is known."""

    type: DataType | None = None
    allowed: Element | None = None
    components: Mapping[str, Element] = {}
    dmn_file: Definitions | None = None
    """The file in which its components' types are named."""
    unsupported: str = ""
    """What it is, if no input can be of this type."""
    depth: int = 0
    """The number of lists around the value that the other fields describe."""

    def get_component(self, name: str) -> Item:
        assert self.dmn_file is not None
        return _read_item_definition(self.dmn_file, self.components[name], ())


def resolve_type_ref(dmn_file: Definitions, element: Element | None) -> Item:
    """Return the type that an element's `typeRef` names."""
    return _resolve_type_name(dmn_file, element.get("typeRef"), ()) if element else Item()


def resolve_type_name(dmn_file: Definitions, name: str) -> Item:
    return _resolve_type_name(dmn_file, name, ())


def resolve_result_type(dmn_file: Definitions, variable: Element | None) -> Item:
    """Return the result type of the function type that the `typeRef` of `variable` names."""
    definition = variable and dmn_file.items.get(variable.get("typeRef"))
    function = definition and definition.find("functionItem")
    return resolve_type_name(dmn_file, function.get("outputTypeRef")) if function else Item()


def _resolve_type_name(dmn_file: Definitions, name: str, ancestors: tuple[Element, ...]) -> Item:
    # DMN 1.1 writes `feel:string`, and some editors `{namespace}string`.
    local = name if name in dmn_file.items else re.split(r"[:}]", name)[-1]
    if local in dmn_file.items and dmn_file.items[local] not in ancestors:
        return _read_item_definition(dmn_file, dmn_file.items[local], ancestors)
    plain = local.removeprefix("feel.").replace(" ", "").lower()
    if plain == "list":
        return Item(depth=1)
    if not plain or plain == "any" or plain in SCALARS or plain in _UNSUPPORTED:
        return Item(SCALARS.get(plain), unsupported=_UNSUPPORTED.get(plain, ""))
    for imported in dmn_file.imports:
        prefix = imported.get("name") and f"{imported.get('name')}."
        if local.startswith(prefix) and imported not in ancestors:
            file = dmn_file.load_import(imported)
            return _resolve_type_name(file, local.removeprefix(prefix), (*ancestors, imported))
    return Item()


def _read_item_definition(
    dmn_file: Definitions, definition: Element, ancestors: tuple[Element, ...]
) -> Item:
    name = definition.find_text("typeRef") or definition.get("typeRef")
    base = _resolve_type_name(dmn_file, name, (*ancestors, definition))
    components = {child.get("name"): child for child in definition.find_all("itemComponent")}
    allowed = definition.find("allowedValues", "typeConstraint")
    return Item(
        base.type,
        allowed if allowed and allowed.find_text("text") else base.allowed,
        components or base.components,
        dmn_file if components else base.dmn_file,
        base.unsupported,
        base.depth + (definition.get("isCollection") in {"true", "1"}),
    )
