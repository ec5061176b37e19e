"""What a decision gives, as the attribute that later decisions test."""

from collections.abc import Iterable

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes import Attribute
from rulegen.datatypes.types import CATEGORY, INTEGER, NULL_TYPE, NUMBER, ORDERED, TEXT, DataType
from rulegen.errors import RulegenError, suggest_match
from rulegen.expr.typed_ast import StaticType


def get_attribute_type(static_type: StaticType) -> DataType:
    if static_type.type is TEXT:
        return ORDERED if static_type.ordered else CATEGORY
    return NUMBER if static_type.type is NULL_TYPE else static_type.type


def check_result_type(static_type: StaticType, declaration: ColumnDeclaration) -> None:
    """Raise unless `static_type` fits `declaration`. Bounds are checked by the audit."""
    if declaration.type is None or static_type.type is NULL_TYPE:
        return
    name = quote(declaration.name)
    expected = StaticType.from_attribute(declaration.to_attribute(declaration.type))
    if not replace(static_type, duration=None).is_compatible(expected):
        remedy = "Change the formula, or what the other cells and `attributes` make of it."
        raise RulegenError(f"this gives {static_type.noun}, but {name} is {expected.noun}", remedy)
    if expected.type is INTEGER and static_type.type is not INTEGER:
        remedy = "Round it, as in `round(x, 0)` or `floor(x)`, or declare it a `number`."
        raise RulegenError(f"this may give a fraction, but {name} is a whole number", remedy)
    if expected.values and static_type.values is None:
        remedy = "Declare it `type: text` instead."
        raise RulegenError(f"this may give any text, but {name} lists its `values`", remedy)
    for text in static_type.values or ():
        if expected.values and text not in expected.values:
            remedy = f"{suggest_match(text, declaration.values)}Correct it, or add it to them."
            raise RulegenError(f"{quote(text)} is not among the `values` of {name}", remedy)


def build_result_attribute(
    name: str, static_type: StaticType, declaration: ColumnDeclaration, tested_values: Iterable[str]
) -> Attribute:
    """Return the attribute of the result `name`. For open text, `tested_values` are its values.

    It has no bounds, whatever is declared, so that no later rule relies on them unchecked.
    """
    type = get_attribute_type(static_type)
    is_declared = declaration.is_categorical or declaration.places is not None
    if is_declared or static_type.type is NULL_TYPE:
        type = declaration.type or NUMBER
    is_open = static_type.type is TEXT and static_type.values is None
    values = declaration.values or static_type.values or ()
    if static_type.duration and (text := next(iter(tested_values), None)) is not None:
        problem = f"a cell compares {quote(name)}, which is a duration, with the text {quote(text)}"
        raise RulegenError(problem, 'Write a duration as `duration("P1D")`.')
    if is_open:
        values = tuple(dict.fromkeys((*values, *tested_values)))
    return Attribute(
        name,
        type,
        values if type.is_categorical else (),
        optional=static_type.optional,
        unknown="other" if is_open else "error",
        label=declaration.label,
        places=declaration.places,
    )
