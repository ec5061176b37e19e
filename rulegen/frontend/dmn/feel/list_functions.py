"""FEEL's functions on lists, as the rulegen builtins under the conditions that make them null."""

from collections.abc import Callable, Sequence

from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import NULL, ORDERINGS, AstNode, make_name, make_node
from rulegen.frontend.dmn.datatypes.shapes import get_item_shape, is_list_shape
from rulegen.frontend.dmn.engines import STANDARD
from rulegen.frontend.dmn.feel.composites import ONE, ZERO, CompositeBuilder, list_range_errors
from rulegen.frontend.dmn.feel.folds import join_strings, multiply_items
from rulegen.frontend.dmn.feel.guards import make_empty_test
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.graph import Function, Value, create_unsupported_error

type ListFunction = Callable[[CompositeBuilder, str, Sequence[Value]], Value]
"""Takes the function's name and its arguments."""

_NULL_IF_EMPTY = {"sum", "mean", "min", "max", "median", "stddev"}


def _call_with_list(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> AstNode:
    """Return a call whose first argument is a list."""
    conditions, items = builder.to_list(arguments[0])
    return builder.guard(conditions, make_node(name, items, *map(builder.to_node, arguments[1:])))


def _aggregate(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> AstNode:
    """Return a call that takes one list, or else its items."""
    first, *others = nodes = [*map(builder.to_node, arguments)]
    if not others and not builder.shapes.is_list(first):
        builder.shapes.infer_list(first)
    is_table = name in _NULL_IF_EMPTY and builder.graph.find_list_table(first)
    if others or is_table or not builder.shapes.is_list(first):
        return make_node(name, *nodes)
    return _call_with_list(builder, name, nodes)


def _test_contains(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> AstNode:
    """Return a call of `list contains`."""
    (conditions, items), element = builder.to_list(arguments[0]), builder.to_node(arguments[1])
    shapes, scalars = builder.shapes, (element, *items.operands)
    if items.operator == "list" and items.operands and not any(map(shapes.is_composite, scalars)):
        test = make_node("in", element, make_node("group", *items.operands))
        return builder.guard(conditions, test)
    has_lists = is_list_shape(get_item_shape(shapes.get(items)))
    # An engine may take a list of one item for that item here. In the standard, they differ.
    if shapes.is_list(element) and not has_lists and builder.engine is STANDARD:
        return builder.guard(conditions, make_node("<", make_node("count", items), ZERO))
    return builder.guard(conditions, make_node(name, items, element))


def _join_lists(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> AstNode:
    conditions, lists = zip(*map(builder.to_list, arguments), strict=True)
    return builder.guard((*tests for tests in conditions), make_node(name, *lists))


def _flatten(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> AstNode:
    """The items of a rulegen list have one depth, so each part of a literal is flattened alone."""

    def flatten(node: AstNode) -> AstNode:
        if not builder.shapes.is_list(node):
            return make_node("list", node)
        if node.operator in {"list", "append", "concatenate"}:
            if any(map(builder.shapes.is_list, node.operands)):
                return make_node("concatenate", *map(flatten, node.operands))
            return node
        tests, items = builder.split_guard(node)
        flat = make_node(name, items)
        return make_node("if", tests[0], make_node("list", NULL), flat) if tests else flat

    conditions, items = builder.to_list(arguments[0])
    if items.operator in {"list", "append", "concatenate"}:
        return builder.guard(conditions, flatten(items))
    if not is_list_shape(get_item_shape(builder.shapes.get(items))):
        builder.shapes.infer_list(make_node("index", items, ONE))
    return builder.guard(conditions, make_node(name, items))


def _call_with_position(
    builder: CompositeBuilder, name: str, arguments: Sequence[Value]
) -> AstNode:
    """Return a call of `sublist`, `remove` or `insert before`, which take a position."""
    conditions, items = builder.to_list(arguments[0])
    tests, position = builder.to_position(builder.to_node(arguments[1]))
    conditions, count = [*conditions, *tests], make_node("count", items)
    if builder.engine.clamps_positions:
        is_before_start = make_node("<", make_node("+", position, count), ZERO)
        conditions += make_node("=", position, ZERO), is_before_start
    else:
        conditions += list_range_errors(items, position)
    others = [*map(builder.to_node, arguments[2:])]
    if name == "sublist" and others:
        tests, others[0] = builder.to_position(others[0])
        conditions += tests
        if not builder.engine.clamps_positions:
            remaining = make_node("count", make_node(name, items, position))
            conditions += make_node("<", others[0], ONE), make_node(">", others[0], remaining)
    return builder.guard(conditions, make_node(name, items, position, *others))


def _sort(builder: CompositeBuilder, name: str, arguments: Sequence[Value]) -> AstNode:
    """Return a `sort`, which is null if a key is."""
    conditions, items = builder.to_list(arguments[0])
    shape = get_item_shape(builder.shapes.get(items))
    first, second = (builder.shapes.add_local(stem, shape) for stem in "ab")
    order = make_node("<", first, second)
    if arguments[1:]:
        if not isinstance(precedes := arguments[1], Function) or len(precedes.parameters) != 2:
            remedy = "Write `sort(list, function(a, b) a.price < b.price)`."
            raise RulegenError("`sort` takes a function of two parameters", remedy)
        order = builder.to_node(precedes.expand([first, second], ""))
    names, result = (first.value, second.value), items
    for comparison in reversed(_split_order(order)):  # A sort is stable, so the last one leads.
        key = (comparison.operands or [comparison])[0]
        parameters = [local for local in names if local in key.names]
        if comparison.operator not in ORDERINGS or len(parameters) != 1:
            raise create_unsupported_error("a `sort` that does not compare keys of two items")
        if (sign := comparison.operator).endswith("=") and key != make_name(parameters[0]):
            problem = f"with `{sign}`, engines differ on the order of equal keys in `sort`"
            raise RulegenError(problem, f"Write `{sign[0]}`.")
        conditions.append(AstNode("some", (items, make_node("is null", key)), (*parameters,)))
        result = make_node(name, result, AstNode("lambda", (comparison,), names))
    return builder.guard(conditions, result)


def _split_order(order: AstNode) -> list[AstNode]:
    """Return the comparison of each key in the lexicographic `order`, the leading key first."""
    match order.operator, order.operands:
        case (
            ("or", [first, AstNode("and", [AstNode("=", keys), rest])])
            | ("if", [AstNode("=", keys), rest, first])
            | ("if", [AstNode("!=", keys), first, rest])
        ) if first.operator in {"<", ">"} and {*first.operands} == {*keys}:
            return [first, *_split_order(rest)]
    return [order]


def _find_modes(builder: CompositeBuilder, _: str, arguments: Sequence[Value]) -> AstNode:
    conditions, items = builder.collect_arguments(arguments)
    values, shape = make_node("distinct values", items), get_item_shape(builder.shapes.get(items))
    value, item = (builder.shapes.add_local(stem, shape) for stem in ("value", "item"))
    counts = [make_node("count", make_node("index of", items, local)) for local in (value, item)]
    highest = make_node("max", AstNode("for", (values, counts[0]), (value.value,)))
    modes = AstNode("filter", (values, make_node(">=", counts[1], highest)), (item.value,))
    conditions.append(make_node("list contains", items, NULL))
    return builder.guard(conditions, _sort(builder, "sort", [modes]))


def _replace_item(builder: CompositeBuilder, _: str, arguments: Sequence[Value]) -> AstNode:
    """Return a `list replace`, which takes a position or a function of an item and the new item."""
    source, match, new_item = arguments[0], arguments[1], builder.to_node(arguments[2])
    if isinstance(match, Function) and len(match.parameters) == 2:

        def choose_item(scope: FeelScope) -> AstNode:
            item = builder.to_node(scope.names["item"]())
            return builder.choose(builder.to_node(match.call([item, new_item], "")), new_item, item)

        return builder.loop("for", [("item", lambda scope: source)], choose_item)
    conditions, items = builder.to_list(source)
    tests, position = builder.to_position(builder.to_node(match))
    conditions += (*tests, *list_range_errors(items, position))
    from_start = make_node("+", make_node("+", position, make_node("count", items)), ONE)
    start = make_node("if", make_node("<", position, ZERO), from_start, position)
    remaining = make_node("remove", items, position)
    return builder.guard(conditions, make_node("insert before", remaining, start, new_item))


def _test_empty(builder: CompositeBuilder, _: str, arguments: Sequence[Value]) -> AstNode:
    conditions, items = builder.to_list(arguments[0])
    return builder.guard(conditions, make_empty_test(items))


LIST_FUNCTIONS: dict[str, ListFunction] = {
    **dict.fromkeys((*_NULL_IF_EMPTY, "all", "any"), _aggregate),
    **dict.fromkeys(("count", "reverse", "distinct values", "append", "index of"), _call_with_list),
    **dict.fromkeys(("concatenate", "union"), _join_lists),
    **dict.fromkeys(("sublist", "remove", "insert before"), _call_with_position),
    "list contains": _test_contains,
    "flatten": _flatten,
    "sort": _sort,
    "mode": _find_modes,
    "list replace": _replace_item,
    "product": multiply_items,
    "string join": join_strings,
    "is empty": _test_empty,
}
