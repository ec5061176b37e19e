"""FEEL's `product` and `string join`, as one operation for each item that a list can have.

The IR has no fold, so a record is invalid if such a list has more than `_MAX_ITEM_COUNT` items.
"""

from collections.abc import Sequence
from math import inf, prod

from rulegen.expr.parsing.syntax import NULL, AstNode, is_null, make_literal, make_node
from rulegen.frontend.dmn.feel.composites import ONE, CompositeBuilder
from rulegen.frontend.dmn.feel.guards import make_empty_test
from rulegen.frontend.dmn.graph import Graph, Value, create_unsupported_error

_MAX_ITEM_COUNT = 100
_EMPTY = make_literal("")


def multiply_items(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> AstNode:
    conditions, items = builder.collect_arguments(arguments)
    if items.operator == "list":
        return builder.guard(conditions, _combine("*", items.operands) if items.operands else NULL)
    factors, items = _list_items(builder, name, items)
    conditions += make_empty_test(items), make_node("list contains", items, NULL)
    product = _combine("*", [make_node("get or else", factor, ONE) for factor in factors])
    return builder.guard(conditions, product)


def join_strings(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> AstNode:
    """Return a `string join`, which skips null items."""
    conditions, items = builder.to_list(arguments[0])
    delimiter = builder.to_node(arguments[1]) if arguments[1:] else NULL
    delimiter = _EMPTY if is_null(delimiter) else make_node("get or else", delimiter, _EMPTY)
    parts = (make_node("+", delimiter, item) for item in _list_items(builder, name, items)[0])
    text = _combine("+", [make_node("get or else", part, _EMPTY) for part in parts] or [_EMPTY])
    start = make_node("+", make_node("string length", delimiter), ONE)
    joined = make_node("get or else", make_node("substring", text, start), _EMPTY)
    return builder.guard(conditions, joined)


def _combine(operator: str, operands: Sequence[AstNode]) -> AstNode:
    """Return `operands` joined by the associative `operator`, as a balanced tree."""
    if not (half := len(operands) // 2):
        return operands[0]
    halves = operands[:half], operands[half:]
    return make_node(operator, *(_combine(operator, part) for part in halves))


def _list_items(
    builder: CompositeBuilder, name: str, items: AstNode
) -> tuple[list[AstNode], AstNode]:
    """Return each item that `items` can have, which is null past its end, and the list itself."""
    if items.operator == "list":
        return [*items.operands], items
    length, items = _find_max_length(builder.graph, items), builder.share(items)
    positions = range(1, max(int(min(length, _MAX_ITEM_COUNT)), 1) + 1)
    first, *others = (make_node("index", items, make_literal(float(i))) for i in positions)
    if length > _MAX_ITEM_COUNT:
        if builder.shapes.find_free_locals(items) or "?" in items.names:
            construct = f"`{name}()` in a loop or a cell, of a list whose length has no limit"
            raise create_unsupported_error(construct)
        is_long = make_node(">", make_node("count", items), make_literal(float(_MAX_ITEM_COUNT)))
        reason = f"`{name}` takes at most {_MAX_ITEM_COUNT} items."
        first = AstNode("checked", (is_long, first), reason)
    return [first, *others], items


def _find_max_length(graph: Graph, node: AstNode) -> float:
    """Return the most items that the list `node` can have, by the file alone."""
    operands = node.operands
    match node.operator:
        case "name" if table := graph.find_list_table(node):
            return len(table.rules)
        case "name" if formula := graph.find_formula(node):
            return _find_max_length(graph, formula)
        case "list":
            return len(operands)
        case "through":
            first, last = (end.operands[0].value for end in operands)
            return last - first + 1 if {type(first), type(last)} == {float} else inf
        case "sublist" if operands[2:] and isinstance(size := operands[2].operands[0].value, float):
            return size
        case "filter" | "sort" | "reverse" | "sublist" | "remove" | "distinct values":
            return _find_max_length(graph, operands[0])
        case "path" if graph.is_list(operands[0]):
            return _find_max_length(graph, operands[0])
        case "append" | "insert before":
            return _find_max_length(graph, operands[0]) + len(operands) - 1
        case "concatenate" | "union":
            return sum(_find_max_length(graph, items) for items in operands)
        case "for":
            return prod(_find_max_length(graph, source) for source in operands[:-1])
        case "if":
            return max(_find_max_length(graph, branch) for branch in operands[1:])
    return inf
