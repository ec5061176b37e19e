"""Lowers the builtins that give a list."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from rulegen.datatypes.types import BOOLEAN, INTEGER, NULL_TYPE
from rulegen.expr import ir
from rulegen.expr.errors import FormulaError
from rulegen.expr.hoisting import mark_term, mark_value
from rulegen.expr.ir import FALSE, Intrinsic, IrExpression, compare, make_call
from rulegen.expr.library import durations, operations
from rulegen.expr.lists import aggregates, columns, construction
from rulegen.expr.lists.construction import require_integer, require_list
from rulegen.expr.lists.values import ListValue, RecordValue, Source, Value, get_data_type, is_null
from rulegen.expr.rewriting import create_local
from rulegen.expr.typed_ast import POSITIVE, StaticType, TypedExpression

_POSITION = "#position"
"""The key under which a record carries its position."""


def _add_index(items: ListValue) -> tuple[ListValue, IrExpression]:
    """Return `items` with one more local, which is the position of each item."""
    items, index = aggregates.remove_condition(items), create_local("position", INTEGER)
    positions = Source(items.build_positions().value, is_position=True)
    return replace(items, sources={**items.sources, index: positions}), index


def _find_index(items: ListValue, position: Value, role: str) -> tuple[IrExpression, IrExpression]:
    """Return `position` counted from the start of `items`, and whether it is out of range."""
    typed, length = mark_value(require_integer(position, role)), mark_term(items.build_count())
    return construction.count_from_start(typed, length), construction.is_out_of_range(typed, length)


def lower_index_of(items: ListValue, element: Value) -> ListValue:
    items, index = _add_index(items)
    position = TypedExpression(StaticType(INTEGER, sign=POSITIVE), index)
    return replace(aggregates.find_matches(items, element), item=position)


def lower_sublist(items: ListValue, start: Value, length: Value | None = None) -> ListValue:
    items, index = _add_index(items)
    first, is_outside = _find_index(items, start, "the start of `sublist`")
    items = items.filter(ir.make_and(ir.negate(is_outside), compare(index, ">=", first)))
    if length is None:
        return items
    count = mark_value(require_integer(length, "the length of `sublist`"))
    return items.filter(compare(index, "<", first + count.value))


def lower_remove(items: ListValue, position: Value) -> ListValue:
    items, index = _add_index(items)
    return items.filter(compare(index, "!=", _find_index(items, position, "a position")[0]))


def lower_insert_before(items: ListValue, position: Value, element: Value) -> ListValue:
    items, index = _add_index(items)
    first = _find_index(items, position, "a position")[0]
    before, after = (items.filter(compare(index, sign, first)) for sign in ("<", ">="))
    joined = construction.concatenate_lists(before, construction.build_list([element]), after)
    return replace(joined, length=items.length + 1)


def lower_append(items: ListValue, *elements: Value) -> ListValue:
    return construction.concatenate_lists(items, construction.build_list(elements))


def lower_flatten(items: ListValue) -> ListValue:
    while isinstance(items.item, ListValue):
        items = construction.flatten_once(items)
    return items


def lower_distinct_values(items: ListValue) -> Value:
    if not isinstance(items.item, TypedExpression):
        return _remove_repeated_records(items)
    column = items.build_column(items.item)
    term = make_call(Intrinsic.DISTINCT, column.value.type, column.value)
    # Equal fractions can round to different doubles.
    term = replace(term, approximate=column.kind.recurring)
    return columns.view_column(replace(column, value=term))


def _remove_repeated_records(items: ListValue) -> ListValue:
    """Return those of `items`, which are records of scalars, that equal no earlier one."""
    items, index = _add_index(items)
    record = items.item
    if not isinstance(record, RecordValue) or not all(
        isinstance(field, TypedExpression) for field in record.fields.values()
    ):
        problem = "each item here must be a single value, or a record of single values"
        raise FormulaError(problem, "Make one of each item, as in `{kind: line.kind}`.")
    if record.blank != FALSE:
        raise FormulaError("the records here may be blank", "Write `list[item != null]`.")
    position = TypedExpression(StaticType(INTEGER, sign=POSITIVE), index)
    rows = replace(items, item=RecordValue({**record.fields, _POSITION: position}))
    groups = _list_groups(require_list(columns.mark_columns(rows), ""), [*record.fields], {})
    assert isinstance(groups.item, RecordValue)
    fields = dict(groups.item.fields)
    position = aggregates.build_scalar_list(fields.pop(_POSITION))
    return _reorder(replace(groups, item=RecordValue(fields)), position.value)


def _list_groups(rows: ListValue, keys: Sequence[str], fixed: Mapping[str, Value]) -> ListValue:
    """Return each combination of the fields `keys` in `rows`, with its first position.

    `fixed` has the value of each earlier key, which all of `rows` share.
    """
    if not keys:
        column = aggregates.build_scalar_list(_select_field(rows.open_loop(), _POSITION))
        first = TypedExpression(column.kind.item_kind, make_call("min", INTEGER, column.value))
        return construction.build_list([RecordValue({**fixed, _POSITION: first})])
    key, *other_keys = keys
    distinct = lower_distinct_values(_select_field(rows.open_loop(), key))
    values, group = require_list(distinct, "").open_loop(key), rows.open_loop()
    own, value = map(aggregates.get_scalar_item, (_select_field(group, key), values))
    # This is the equality of `DISTINCT`, so no group is empty.
    are_equal = ir.make_and(
        ir.negate(own.blank), ir.negate(value.blank), compare(own.value, "==", value.value)
    )
    group = group.filter(ir.make_or(ir.make_and(own.blank, value.blank), are_equal))
    inner = _list_groups(group, other_keys, {**fixed, key: value})
    return construction.flatten_once(replace(values, item=inner))


def _select_field(rows: ListValue, key: str) -> ListValue:
    assert isinstance(rows.item, RecordValue)
    return replace(rows, item=rows.item.fields[key])


def lower_union(*lists: ListValue) -> Value:
    return lower_distinct_values(construction.concatenate_lists(*lists))


def _reorder(items: ListValue, key: IrExpression, is_approximate: bool = False) -> ListValue:
    """Return `items` by ascending `key`, which is a term of its locals."""
    keys = items.build_loop(key)

    def sort_column(column: TypedExpression) -> TypedExpression:
        term = make_call(Intrinsic.SORT, column.value.type, keys, column.value)
        return replace(column, value=replace(term, approximate=is_approximate))

    return require_list(columns.map_columns(items, sort_column), "")


def lower_reverse(items: ListValue) -> ListValue:
    items, index = _add_index(items)
    return _reorder(items, -index)


def sort_by_key(items: ListValue, key: Value, *, is_descending: bool = False) -> ListValue:
    """Return `items` in the order of `key`, a value of its locals. Equal keys keep their order."""
    if is_null(key):
        return items
    if not isinstance(key, TypedExpression) or key.kind.type in {BOOLEAN, NULL_TYPE}:
        remedy = "Sort by a number, a date or text: `sort(list, function(a, b) a.x < b.x)`."
        raise FormulaError(f"`sort` cannot order by {get_data_type(key).noun}", remedy)
    if key.blank != FALSE:
        remedy = "Filter the blanks out first, as in `list[x != null]`, or use `get or else`."
        raise FormulaError("the key of `sort` may be blank", remedy)
    term = (
        operations.lower_rank(key.snapped, key.kind.values or ())
        if key.kind.ordered
        else durations.get_count(key).snapped
    )
    if not is_descending or term.type.is_numeric:
        return _reorder(items, -term if is_descending else term, key.kind.recurring)
    # Only a number has a negative, and reversing twice keeps the sort stable.
    pair = RecordValue({"key": TypedExpression(StaticType(term.type), term), "item": items.item})
    pairs = lower_reverse(replace(items, item=pair))
    assert isinstance(pairs.item, RecordValue)
    key, item = pairs.item.fields.values()
    return lower_reverse(sort_by_key(replace(pairs, item=item), key))


def lower_sort(items: ListValue) -> ListValue:
    return sort_by_key(items, items.item)
