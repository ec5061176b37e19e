"""Compiles the intrinsics that make or take a list."""

from collections.abc import Callable, Mapping

from rulegen.backend.sql.arithmetic import Value
from rulegen.backend.sql.bounds import Bounds
from rulegen.backend.sql.lists.builder import MAX_LENGTH
from rulegen.backend.sql.lists.syntax import Reduction
from rulegen.datatypes.types import INTEGER, NULL_TYPE, NUMBER, ListType
from rulegen.expr.arithmetic import MAX_MAGNITUDE, MAX_RANGE_LENGTH, RANGE_TOO_LONG, TOO_LARGE
from rulegen.expr.ir import POSITIONS, Intrinsic, IrExpression
lazy from rulegen.backend.sql.formulas import FormulaCompiler

type Lowering = Callable[[FormulaCompiler, IrExpression], Value]


def _compile_list(compiler: FormulaCompiler, term: IrExpression) -> Value:
    assert isinstance(term.type, ListType)
    items = compiler.compile_operands(term)
    node = compiler.lists.build_list([item.node for item in items], term.type.item_type)
    bounds = Bounds.merge(item.bounds for item in items) if items else Bounds.from_constant(0)
    return compiler.make_value(node, bounds, *items)


def _compile_range(compiler: FormulaCompiler, term: IrExpression) -> Value:
    graph, (first, last) = compiler.graph, compiler.compile_operands(term)
    span = compiler.add("-", INTEGER, last, first)
    limit = MAX_LENGTH if term.value == POSITIONS else MAX_RANGE_LENGTH
    template = f"CASE WHEN {{0}} BETWEEN 0 AND {limit - 1} THEN {{0:5}} + 1 ELSE 0 END"
    node = compiler.lists.build_range(first.node, graph.add(template, INTEGER, span.node))
    value = Value(node, Bounds(1, max(first.bounds.high, last.bounds.high)), span.errors)
    if term.value == POSITIONS or span.bounds.high < limit:
        return value
    is_long = graph.add_test(f"{{0:5}} >= {MAX_RANGE_LENGTH}", span.node)
    error = compiler.build_if(is_long, compiler.build_constant(RANGE_TOO_LONG).node)
    return value._replace(errors=(*value.errors, error))


def _compile_for(compiler: FormulaCompiler, term: IrExpression) -> Value:
    assert isinstance(term.type, ListType)
    condition_term, body_term, *list_terms = term.operands
    sources = [*map(compiler.compile, list_terms)]
    loop = compiler.lists.open_loop(sources[0].node)
    entries = (Value(loop.bind(source.node), source.bounds) for source in sources)
    inner = compiler.bind_locals(dict(zip(term.value, entries, strict=True)))
    condition, body = inner.compile(condition_term), inner.compile(body_term, term.type.item_type)
    is_filtered = condition_term.operator is not Intrinsic.CONSTANT or not condition_term.value
    node = loop.collect(body.node, condition.node if is_filtered else None)
    errors = compiler.select_errors([condition], [body.errors, ()]) if is_filtered else body.errors
    groups = [*(source.errors for source in sources), compiler.find_first_error(loop, errors)]
    return Value(node, body.bounds, compiler.merge_errors(groups))


def _compile_item(compiler: FormulaCompiler, term: IrExpression) -> Value:
    items, position = compiler.compile_operands(term)
    constant = term.operands[1].value if term.operands[1].operator is Intrinsic.CONSTANT else None
    node = compiler.lists.get_item(items.node, position.node if constant is None else int(constant))
    return compiler.make_value(node, items.bounds, items, position)


def _compile_rearrangement(compiler: FormulaCompiler, term: IrExpression) -> Value:
    """Return an intrinsic whose result has only numbers of its last operand."""
    lists, operands = compiler.lists, compiler.compile_operands(term)
    nodes = [operand.node for operand in operands]
    if term.operator is Intrinsic.SORT:
        node = lists.sort(*nodes)
    elif term.operator is Intrinsic.FLATTEN:
        node = lists.flatten(*nodes)
    else:
        node = lists.remove_duplicates(*nodes)
    return compiler.make_value(node, operands[-1].bounds, *operands)


def _compile_length(compiler: FormulaCompiler, term: IrExpression) -> Value:
    items = compiler.compile(term.operands[0])
    return compiler.make_value(compiler.lists.count_items(items.node), Bounds(1, MAX_LENGTH), items)


def _compile_extreme(compiler: FormulaCompiler, term: IrExpression) -> Value:
    items = compiler.compile(term.operands[0], ListType(term.type))
    loop = compiler.lists.open_loop(items.node)
    reduction = Reduction.MIN if term.operator is Intrinsic.MIN else Reduction.MAX
    return items._replace(node=loop.reduce(reduction, loop.bind(items.node)))


def _compile_membership(compiler: FormulaCompiler, term: IrExpression) -> Value:
    graph, member = compiler.graph, compiler.compile(term.operands[0])
    items = compiler.compile(term.operands[1], ListType(term.operands[0].type))
    loop = compiler.lists.open_loop(items.node)
    template = "{0} IS NULL" if term.operands[0].type is NULL_TYPE else "{0} = {1}"
    is_equal = graph.add_test(template, loop.bind(items.node), member.node)
    one, zero = (compiler.build_constant(number).node for number in (1, 0))
    match_count = loop.reduce(Reduction.SUM, compiler.build_if(is_equal, one, zero))
    return compiler.make_value(graph.add_test("{0} > 0", match_count), Bounds(), member, items)


def _compile_sum(compiler: FormulaCompiler, term: IrExpression) -> Value:
    """Return a sum whose error does not grow with the count.

    Adding and subtracting `shift` rounds each item to a multiple of one power of two. Those add
    exactly in any order, and what they leave is too small for its own rounding to matter.
    """
    graph, items = compiler.graph, compiler.compile(term.operands[0], ListType(NUMBER))
    loop, errors = compiler.lists.open_loop(items.node), items.errors
    item, high = loop.bind(items.node), items.bounds.high
    if high > MAX_MAGNITUDE:
        limit, high = compiler.build_constant(MAX_MAGNITUDE).node, MAX_MAGNITUDE
        is_large = graph.add_test("abs({0:0}) > {1}", item, limit)
        error = compiler.build_if(is_large, compiler.build_constant(TOO_LARGE).node)
        errors += compiler.find_first_error(loop, [error])
        item = compiler.build_if(graph.negate(is_large), item, compiler.build_constant(0).node)
    if term.type is INTEGER:
        node = loop.reduce(Reduction.SUM, item)
    else:
        size = loop.reduce(Reduction.SUM, graph.call("abs", NUMBER, [item]))
        shift = graph.add("({0} * 4)", NUMBER, size)
        rounded = graph.add("({0:5} + {1} - {1})", NUMBER, item, shift)
        parts = rounded, graph.join("-", NUMBER, [item, rounded])
        node = graph.join("+", term.type, [loop.reduce(Reduction.SUM, part) for part in parts])
    low = items.bounds.add(items.bounds).low
    return compiler.make_value(node, Bounds(low, high * MAX_LENGTH), Value(node, errors=errors))


LIST_INTRINSICS: Mapping[Intrinsic, Lowering] = {
    Intrinsic.LIST: _compile_list,
    Intrinsic.RANGE: _compile_range,
    Intrinsic.FOR: _compile_for,
    Intrinsic.ITEM: _compile_item,
    Intrinsic.FLATTEN: _compile_rearrangement,
    Intrinsic.DISTINCT: _compile_rearrangement,
    Intrinsic.SORT: _compile_rearrangement,
    Intrinsic.SUM: _compile_sum,
    Intrinsic.SUM_DECIMALS: lambda compiler, term: compiler.snap_to_decimal(
        _compile_sum(compiler, term)
    ),
}
LIST_OVERLOADS: Mapping[str, Lowering] = {
    Intrinsic.LENGTH: _compile_length,
    Intrinsic.IN: _compile_membership,
    Intrinsic.MIN: _compile_extreme,
    Intrinsic.MAX: _compile_extreme,
}
"""The intrinsics that also take scalars, for when their last operand is a list."""
