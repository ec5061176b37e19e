"""Applies a declared type to an argument or a result.

An engine gives null for a value that does not conform. rulegen refuses the file.
"""

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import AstNode
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.engines import STANDARD
from rulegen.frontend.dmn.feel.composites import CompositeBuilder
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import Entry, Record, TypedValue, Value

_REMEDY = "Correct it, or the type that is declared."


def conform_value(scope: FeelScope, value: Value, item: Item, name: str, element: Element) -> Value:
    """Return `value` converted to `item`, the type that `element` declares for `name`."""
    value = CompositeBuilder(scope).convert(value, item)
    require_components(scope, value, item, name)
    is_list = isinstance(value, AstNode) and scope.graph.is_list(value)
    if item.type and not item.depth and is_list and not scope.graph.find_list_table(value):
        raise RulegenError(f"this is a list, but {quote(name)} is {item.type.noun}", _REMEDY)
    require_type(scope, value, item, name, element)
    return value


def conform_result(
    scope: FeelScope, value: Value, item: Item, name: str, element: Element
) -> Value:
    """Like `conform_value`, for the result of a call, whose type only the standard enforces."""
    is_enforced = scope.dmn_file.engine is STANDARD
    return conform_value(scope, value, item, name, element) if is_enforced else value


def require_type(scope: FeelScope, value: Value, item: Item, name: str, element: Element) -> None:
    """Have `value` checked against `item`, once all types are known."""
    if isinstance(value, Record):
        for key in filter(item.components.__contains__, value.members):
            component = replace(item.get_component(key), type=None)  # Only its values are checked.
            require_type(scope, value.members[key], component, f"{name}.{key}", element)
    elif isinstance(value, AstNode) and (item.type or item.allowed or item.components):
        entry = Entry(value, element.location)
        scope.graph.typed_values.append(TypedValue(scope.decision, name, entry, item))


def require_components(scope: FeelScope, value: Value, item: Item, name: str) -> None:
    """Refuse a context that lacks a component of `item`, under the standard's semantics."""
    if scope.dmn_file.engine is STANDARD and isinstance(value, Record) and not value.table_name:
        for key in (key for key in item.components if key not in value.members):
            problem = f"this context has no {quote(key)}, which the type of {quote(name)} has"
            raise RulegenError(problem, _REMEDY)
