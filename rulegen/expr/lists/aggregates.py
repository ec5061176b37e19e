"""Lowers the builtins that make one value of a list, and the equality of lists and records."""

from functools import reduce

from msgspec.structs import replace

from rulegen.datatypes.types import BOOLEAN, INTEGER, NULL_TYPE, NUMBER
from rulegen.expr import ir
from rulegen.expr.errors import FormulaError
from rulegen.expr.ir import FALSE, Intrinsic, IrExpression, compare, make_call
from rulegen.expr.library import durations, numeric, operations
from rulegen.expr.lists import columns
from rulegen.expr.lists.values import (
    ListValue,
    RecordValue,
    Value,
    is_null,
    iter_scalars,
    map_scalars,
)
from rulegen.expr.typed_ast import (
    ANY_SIGN,
    NOT_NEGATIVE,
    StaticType,
    TypedExpression,
    make_three_valued,
    propagate_blanks,
)
from rulegen.text import escape_controls

_BOOLEAN = StaticType(BOOLEAN)


def get_scalar_item(items: ListValue) -> TypedExpression:
    assert isinstance(items.item, TypedExpression)
    return items.item


def build_scalar_list(value: Value) -> TypedExpression:
    """Return a scalar as it is, and a list of scalars as one term."""
    if isinstance(value, ListValue):
        return value.build_column(build_scalar_list(value.item))
    assert isinstance(value, TypedExpression)
    return value


def lower_count(items: ListValue) -> TypedExpression:
    return TypedExpression(StaticType(INTEGER, sign=NOT_NEGATIVE), items.build_count())


def lower_extremum(function: str, *operands: Value) -> TypedExpression:
    """Return the result of `function`, which is `min` or `max`, for scalars or for one list."""
    scalars = (scalar for operand in operands for scalar in iter_scalars(operand))
    if type := next(filter(None, (scalar.kind.duration for scalar in scalars)), None):
        count = lower_extremum(function, *(map_scalars(x, durations.get_count) for x in operands))
        return durations.make_duration(type, count.value, count)
    if not isinstance(items := operands[0], ListValue):
        return operations.lower_extremum(function, *map(build_scalar_list, operands))
    if is_null(items.item):
        return TypedExpression.from_constant(None)
    column = build_scalar_list(items)
    is_empty = compare(items.count_entries(column.value), "==", 0)
    kind = replace(column.kind.item_kind, optional=False)
    value = make_call(function, kind.type, column.value)
    return TypedExpression(kind, value, ir.make_or(is_empty, operations.has_blank(column)))


def lower_sum(*operands: Value) -> TypedExpression:
    if not isinstance(items := operands[0], ListValue):
        return reduce(numeric.add_numbers, map(build_scalar_list, operands))
    column = build_scalar_list(items)
    if (kind := column.kind).type is NULL_TYPE:
        blank = compare(items.build_count(), ">", 0)
        return replace(TypedExpression.from_constant(0), blank=blank)
    addends = column.value
    if kind.denominator:
        addends = items.build_loop(numeric.get_numerator(get_scalar_item(items)))
    magnitudes = None
    if kind.type is not INTEGER and (kind.sign == ANY_SIGN or kind.denominator.factors):
        view = columns.view_column(TypedExpression(StaticType(NUMBER, depth=1), addends))
        assert isinstance(view, ListValue)
        magnitudes = view.build_loop(make_call(Intrinsic.ABS, NUMBER, get_scalar_item(view).value))
    is_empty = compare(items.count_entries(addends), "==", 0)
    total = numeric.sum_addends(column, addends, magnitudes, is_empty)
    return replace(total, blank=operations.has_blank(column))


def _has_item(items: ListValue, condition: IrExpression) -> IrExpression:
    return compare(items.filter(condition).build_count(), ">", 0)


def lower_some(items: ListValue) -> TypedExpression:
    """Return the disjunction of `items`, which are conditions. It is false for an empty list."""
    item = get_scalar_item(items)
    is_false = ir.negate(_has_item(items, ir.negate(item.is_false)))
    return make_three_valued(_has_item(items, item.is_true), is_false, item)


def lower_every(items: ListValue) -> TypedExpression:
    failures = replace(items, item=operations.lower_not(get_scalar_item(items)))
    return operations.lower_not(lower_some(failures))


def lower_list_contains(items: ListValue, element: Value) -> TypedExpression:
    if isinstance(items.item, TypedExpression) and isinstance(element, TypedExpression):
        columns.align_columns((items.item, element))
        if is_null(items.item) and not is_null(element):
            return propagate_blanks(_BOOLEAN, FALSE, element)
        return operations.lower_list_contains(build_scalar_list(items), element)
    return TypedExpression(_BOOLEAN, compare(find_matches(items, element).build_count(), ">", 0))


def find_matches(items: ListValue, element: Value) -> ListValue:
    """Return those of `items` that equal `element`."""
    return items.filter(_test_identity(items.item, columns.mark_columns(element)))


def lower_equality(left: Value, right: Value) -> TypedExpression:
    """Return `left = right`, of which at least one is a list or a record."""
    blanks = [FALSE if isinstance(x, ListValue) else x.blank for x in (left, right)]
    if is_null(left) or is_null(right):
        return TypedExpression(_BOOLEAN, ir.make_and(*blanks))
    return TypedExpression(_BOOLEAN, _test_identity(left, right), ir.make_or(*blanks))


def _test_identity(left: Value, right: Value) -> IrExpression:
    """Return whether two items or fields are the same. As in FEEL, two blanks are."""
    if is_null(left) or is_null(right):
        return lower_equality(left, right).value
    if isinstance(left, RecordValue) and isinstance(right, RecordValue):
        if differing := left.fields.keys() ^ right.fields.keys():
            problem = f"only one of these records has the field `{escape_controls(min(differing))}`"
            raise FormulaError(problem, "Compare the fields that both have, one by one.")
        return ir.make_and(*(_test_identity(x, right.fields[k]) for k, x in left.fields.items()))
    if isinstance(left, ListValue) and isinstance(right, ListValue):
        one, other = (remove_condition(items).open_loop() for items in (left, right))
        pairs = replace(one, sources={**one.sources, **other.sources})
        differs = _has_item(pairs, ir.negate(_test_identity(one.item, other.item)))
        return ir.make_and(
            compare(one.build_count(), "==", other.build_count()), ir.negate(differs)
        )
    columns.align_columns((left, right))
    scalars = [*map(build_scalar_list, (left, right))]
    are_blank = ir.make_and(*(scalar.blank for scalar in scalars))
    return ir.make_or(are_blank, operations.lower_comparison("=", *scalars).is_true)


def remove_condition(items: ListValue) -> ListValue:
    """Return `items` as a view that has an item for each index of its sources."""
    if items.condition == ir.TRUE:
        return items
    dense = columns.map_columns(items, lambda column: column)
    assert isinstance(dense, ListValue)
    return dense
