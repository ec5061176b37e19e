"""The scalar functions and properties of FEEL that formulas lack, or have in another form."""

import re
from collections.abc import Callable, Sequence

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.durations import DURATIONS
from rulegen.datatypes.types import DATE, DATETIME
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import NULL, AstNode, is_null, make_literal, make_node
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.feel.composites import CompositeBuilder
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import Input, create_unsupported_error

CLOCKS = {"today": DATE, "now": DATETIME}
_DURATION_PROPERTIES = {*type.units for type in DURATIONS.values()}
_WHITESPACE = "\\s\x1c-\x1f\u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000"
"""Java's, which Camunda's `is blank` tests for."""


def read_clock(builder: CompositeBuilder, function: str, element: Element) -> AstNode:
    """Return the input that stands for a call of `function`, one of `CLOCKS`."""
    graph, item = builder.graph, Item(CLOCKS[function])
    roots = (file.root for file in builder.scope.dmn_file.loaded.values())
    is_taken = any(x.get("name") == function for root in roots for x in root.find_all("inputData"))
    if is_taken or (function in graph.inputs and graph.inputs[function].item != item):
        name = f"clock {function}"
    else:
        name = function
    note = f"`{function}()` is the input {quote(name)}, as rules have no clock."
    graph.notes.append(f"{note} Pass {CLOCKS[function].noun} for it.")
    return graph.add_input(name, Input(item, element))


def read_property(builder: CompositeBuilder, value: AstNode, key: str) -> AstNode | None:
    """Return `value.key` if that is a property of a duration, and not a field."""
    shape = builder.shapes.get(value)
    if builder.shapes.is_composite(value) or builder.shapes.list_open_inputs(shape):
        return None
    if key in {"time offset", "timezone"}:
        raise create_unsupported_error(f"`.{key}`, as its times have no offset and no zone")
    return make_node(f".{key}", value) if key in _DURATION_PROPERTIES else None


def search_list_text(builder: CompositeBuilder, items: AstNode, part: AstNode) -> AstNode:
    """Return whether Java's text for the list `items`, such as `[a, b]`, contains `part`."""
    text = part.value if part.operator == "constant" else None
    if not isinstance(text, str) or re.search(r"[][,]|^ ", text) or text in "null":
        raise create_unsupported_error("`contains` of a list, except for a constant word")

    def read_test(scope: FeelScope) -> AstNode:
        test = make_node("contains", builder.to_node(scope.names["entry"]()), part)
        return make_node("get or else", test, make_literal(False))

    return builder.loop("some", [("entry", lambda _: items)], read_test)


def _read_number(_: CompositeBuilder, operands: Sequence[AstNode]) -> AstNode:
    text, *separators = operands
    values = [x.value if x.operator == "constant" else "" for x in separators] or [None, None]
    if values[0] not in {" ", ",", ".", None} or values[1] not in {",", ".", None}:
        raise create_unsupported_error(
            "a separator of `number` other than a constant ` `, `,`, `.`"
        )
    if values[0] and values[0] == values[1]:
        raise RulegenError("the two separators of `number` are the same", "Change one.")
    for old, new in zip(values, ("", "."), strict=True):
        if old and old != new:
            text = make_node("replace", text, make_literal(f"[{old}]"), make_literal(new))
    return make_node("number", text)


def _read_time(_: CompositeBuilder, operands: Sequence[AstNode]) -> AstNode:
    if operands[3:] and not is_null(operands[3]):
        raise create_unsupported_error("a time with an offset")
    return make_node("time", *operands[:3])


def _read_split(builder: CompositeBuilder, operands: Sequence[AstNode]) -> AstNode:
    text, pattern = operands
    parts = make_node("split", make_node("get or else", text, make_literal("")), pattern)
    return builder.guard([builder.test_null(text)], parts)


def _read_is_defined(builder: CompositeBuilder, operands: Sequence[AstNode]) -> AstNode:
    if builder.shapes.is_composite(operands[0]):
        return builder.compare_with_null("!=", operands[0])
    return make_node("!=", operands[0], NULL)


SCALAR_FUNCTIONS: dict[str, Callable[[CompositeBuilder, Sequence[AstNode]], AstNode]] = {
    "number": _read_number,
    "time": _read_time,
    "split": _read_split,
    "is defined": _read_is_defined,
    "is blank": lambda _, x: make_node("matches", *x, make_literal(f"^[{_WHITESPACE}]*$")),
    "last day of month": lambda _, x: make_node("date", make_node("end of month", *x)),
}
"""Each takes arguments that fit one of the function's signatures in `parameters`."""
