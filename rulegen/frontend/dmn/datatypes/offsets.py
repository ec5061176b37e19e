"""Finds where FEEL would show the offset of a date and time, which rulegen's values do not keep."""

import re

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.types import DATETIME, TEXT, TIME
from rulegen.expr.parsing.syntax import AstNode, join_conditions, make_literal, make_node
from rulegen.frontend.dmn.datatypes.inference import GraphTypes
from rulegen.frontend.dmn.graph import create_unsupported_error

_EXTENDED_YEAR = re.compile(r"(-\d{4}|[1-9]\d{4})\d*-")
_ZONE = re.compile(r"[@\[]")
_OFFSET = re.compile(r":\d\d(\.\d*)?([-+]\d|Z)")
_FRACTION = re.compile(r"\.\d*[1-9]")


def check_literal(function: str, text: str, *, is_compared: bool) -> None:
    """Refuse the constant `text` if `function` would lose a part of it."""
    if _EXTENDED_YEAR.match(text):
        raise create_unsupported_error(f"the year in {quote(text)}, which is not from 1 to 9999")
    if _ZONE.search(text):
        raise create_unsupported_error(f"the named time zone in {quote(text)}")
    if _FRACTION.search(text):
        raise create_unsupported_error(f"the fraction of a second in {quote(text)}")
    is_utc = text.endswith(("Z", "+00:00"))
    if _OFFSET.search(text) and not (function == "datetime" and (is_utc or is_compared)):
        raise create_unsupported_error(f"the offset in {quote(text)}, which would be lost")


def build_offset_test(types: GraphTypes, value: AstNode) -> AstNode:
    """Return the condition that `value` comes from parsed text with an offset.

    Raise if it comes from a constant with one. An input is in UTC, and so has none.
    """
    graph, tests, visited = types.graph, list[AstNode](), set[tuple[AstNode, bool]]()
    pending = [(value, False)]  # Each is an expression, or else a shape.
    while pending:
        node, is_shape = top = pending.pop()
        if top in visited or types.infer(node) not in {DATETIME, TIME}:
            continue
        visited.add(top)
        match node.operator, node.operands:
            case "datetime", [AstNode("constant", _, str(text))] if _OFFSET.search(text):
                raise create_unsupported_error(f"the offset in {quote(text)} in a text result")
            case "datetime", [source] if source.names and types.infer(source) is TEXT:
                if not is_shape:  # No condition can read the variables of a shape.
                    offsets = map(make_literal, ("Z", "+00:00"))
                    tests += (make_node("ends with", source, offset) for offset in offsets)
            case "name", _ if node.value in graph.library.graph.inputs:
                pass
            case "name", _ if formula := graph.find_formula(node):
                pending.append((formula, is_shape))
            case "name", _ if output := graph.find_output(node):
                pending += ((expression, is_shape) for expression in output.expressions)
            case "name", _:
                shape = graph.shapes.columns.get(node.value) or graph.shapes.get(node)
                pending.append((shape, True))
            case "for" | "filter" | "sort" | "path", _:
                pending.append((graph.shapes.get(node), True))
            case _:
                pending += ((operand, is_shape) for operand in node.operands)
    return join_conditions("or", dict.fromkeys(tests)) if tests else make_literal(False)
