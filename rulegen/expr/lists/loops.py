"""Lowers the syntax that binds names: records, filters, `for`, `some`, `every` and `sort`."""

from collections.abc import Sequence

from msgspec.structs import replace

from rulegen.datatypes.types import BOOLEAN, NULL_TYPE
from rulegen.expr.errors import FormulaError
from rulegen.expr.lists import aggregates, construction, functions, values
from rulegen.expr.lists.construction import require_integer, require_list
from rulegen.expr.lists.values import ListValue, RecordValue, Value, get_data_type
from rulegen.expr.parsing.syntax import ORDERINGS, AstNode
from rulegen.expr.typed_ast import TypedExpression
lazy from rulegen.expr.lowering import Lowering


def lower_record(lowering: Lowering, node: AstNode) -> RecordValue:
    """Lower a record literal, in which each field sees those before it."""
    fields: dict[str, Value] = {}
    for key, operand in zip(node.value, node.operands, strict=True):
        if not key.strip() or "." in key:
            problem = "the key of a record cannot be empty, or have a dot"
            raise FormulaError(problem, "Rename it, or nest a record: `{a: {b: 1}}`.")
        fields[key] = lowering.bind(fields).lower_value(operand)
    return RecordValue(fields)


def lower_filter(lowering: Lowering, source: AstNode, test: AstNode) -> Value:
    """Lower `source[test]`, where `test` is a condition on the item, or a position."""
    items = require_list(lowering.lower_value(source), "`[...]`").open_loop()
    fields = items.item.fields if isinstance(items.item, RecordValue) else {}
    inner = lowering.enter_loop(items, {"item": items.item, **fields})
    value = inner.lower_value(test)
    if get_data_type(value).is_numeric:
        position = require_integer(value, "a position", may_be_blank=True)
        if any(items.local_names & term.free_locals for term in values.iter_terms(position)):
            remedy = "To filter, write a condition, as in `list[quantity > 0]`."
            raise FormulaError("a position cannot depend on the item", remedy, test.offset)
        return construction.select_item(require_list(lowering.hoist_list(items), ""), position)
    condition = _require_condition(value, "a filter", test).is_true
    item = values.map_scalars(items.item, inner.assume(condition).narrow)
    return replace(items.filter(condition), item=item)


def _require_condition(value: Value, user: str, node: AstNode) -> TypedExpression:
    if not isinstance(value, TypedExpression) or value.kind.type not in {BOOLEAN, NULL_TYPE}:
        problem = f"{user} takes a condition, not {get_data_type(value).base_type.noun}"
        raise FormulaError(problem, 'Write a comparison, such as `kind = "food"`.', node.offset)
    return value


def lower_loop(lowering: Lowering, node: AstNode) -> Value:
    """Lower a `for`, a `some` or an `every`. One with several sources is as many nested loops."""
    (name, *other_names), (source, *rest) = node.value, node.operands
    items = _lower_source(lowering, source, node.operator).open_loop(name)
    body = replace(node, operands=tuple(rest), value=tuple(other_names)) if other_names else rest[0]
    value = lowering.enter_loop(items, {name: items.item}).lower_value(body)
    if node.operator == "for":
        items = replace(items, item=value)
        return construction.flatten_once(items) if other_names else items
    items = replace(items, item=_require_condition(value, "`satisfies`", body))
    lower = aggregates.lower_some if node.operator == "some" else aggregates.lower_every
    return lower(items)


def _lower_source(lowering: Lowering, source: AstNode, keyword: str) -> ListValue:
    try:
        is_closed_range = source.operator == "range" and source.value == (">=", "<=")
        if source.operator == "through" or is_closed_range:
            return construction.build_range(*map(lowering.lower_value, source.operands))
        if source.operator == "range":
            raise FormulaError("a loop takes both ends of a range", "Write `for i in 1..n`.")
        return require_list(lowering.lower_value(source), f"`{keyword}`")
    except FormulaError as error:
        error.offset = error.offset or source.offset
        raise


def lower_sort(lowering: Lowering, source: AstNode, precedes: AstNode) -> ListValue:
    """Lower `sort(source, precedes)`, where `precedes` compares one key of two items."""
    items = require_list(lowering.lower_value(source), "`sort`").open_loop()
    body = precedes.operands[0] if precedes.operator == "lambda" else precedes
    while body.operator == "group" and len(body.operands) == 1:
        body = body.operands[0]
    if precedes.operator == "lambda" and len(precedes.value) == 2 and body.operator in ORDERINGS:
        inner = lowering.enter_loop(items, dict.fromkeys(precedes.value, items.item))
        key, other_key = map(inner.lower_value, body.operands)
        order = _find_parameters(body.operands, precedes.value)
        if key == other_key and sorted(order) == [(0,), (1,)]:
            is_descending = body.operator.startswith(">") == (order[0] == (0,))
            return functions.sort_by_key(items, key, is_descending=is_descending)
    remedy = "Write `function(a, b) a.price < b.price`. For two keys, sort by the lesser one first."
    raise FormulaError("`sort` must compare the same key of two items", remedy, precedes.offset)


def _find_parameters(sides: Sequence[AstNode], parameters: Sequence[str]) -> list[tuple[int, ...]]:
    """Return the indexes of those `parameters` that each of `sides` names."""
    roots = ({*side.names, *(name.partition(".")[0] for name in side.names)} for side in sides)
    return [tuple(i for i, name in enumerate(parameters) if name in names) for names in roots]
