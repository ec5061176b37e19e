"""Lowers the operations that build a list, or that choose among lists and records."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from rulegen.datatypes.shapes import ListShape
from rulegen.datatypes.types import INTEGER, NULL_TYPE
from rulegen.expr import ir
from rulegen.expr.errors import FormulaError
from rulegen.expr.hoisting import guard_term
from rulegen.expr.ir import FALSE, Intrinsic, IrExpression, compare, make_call, make_if
from rulegen.expr.lists import columns
from rulegen.expr.lists.values import ListValue, Value, get_data_type, is_empty_list, is_null
from rulegen.expr.rewriting import make_list
from rulegen.expr.typed_ast import ANY_SIGN, OPEN_LIST_LENGTH, POSITIVE, StaticType, TypedExpression


def require_list(value: Value, user: str) -> ListValue:
    """Return `value`, which `user`, a part of the syntax, takes as a list."""
    if not isinstance(value, ListValue):
        problem = f"{user} takes a list, not {get_data_type(value).base_type.noun}"
        raise FormulaError(problem, "Declare a list with `items`, or write one as `[a, b]`.")
    return value


def require_integer(value: Value, role: str, *, may_be_blank: bool = False) -> TypedExpression:
    """Return `value`, which is a whole number in the given `role`."""
    if not isinstance(value, TypedExpression) or value.kind.type is not INTEGER:
        problem = f"{role} must be a whole number, not {get_data_type(value).noun}"
        raise FormulaError(problem, "Declare the input `type: integer`, or write `floor(x)`.")
    if value.blank != FALSE and not may_be_blank:
        remedy = "A list cannot be blank, so give a default, as in `get or else(n, 0)`."
        raise FormulaError(f"{role} may be blank", remedy)
    return value


def build_list(items: Sequence[Value]) -> ListValue:
    """Return the list literal of `items`."""
    if not items:
        return columns.make_empty_list()
    shape, aligned = columns.align_columns(items)
    built = {}
    for name, entries in aligned.items():
        kind, terms = columns.unify_columns(entries)
        kind = replace(kind, depth=kind.depth + 1, lengths=(len(items), *kind.list_lengths()))
        built[name] = TypedExpression(kind, make_list(kind.data_type, *terms))
    return require_list(columns.join_columns(ListShape(name="", item=shape), built), "")


def build_range(first: Value, last: Value) -> ListValue:
    """Return the integers from `first` up to `last`."""
    start, end = (require_integer(x, "the end of a range") for x in (first, last))
    length: float = OPEN_LIST_LENGTH
    if start.value.operator == end.value.operator == Intrinsic.CONSTANT:
        length = end.value.value - start.value.value + 1
    if length < 1:
        remedy = f"Write `reverse(for i in {end.value.value}..{start.value.value} return i)`."
        raise FormulaError("a range cannot count down", remedy)
    bound = end.kind.bound if start.kind.sign else max(start.kind.bound, end.kind.bound)
    kind = StaticType(INTEGER, sign=start.kind.sign, depth=1, bound=bound, lengths=(length,))
    numbers = make_call(Intrinsic.RANGE, kind.data_type, start.value, end.value)
    return require_list(columns.view_column(TypedExpression(kind, numbers)), "")


def flatten_once(lists: ListValue) -> ListValue:
    """Return the items of each list in `lists`."""
    shape = columns.find_shape("", lists)
    assert isinstance(shape, ListShape)
    flat = {}
    for name, column in columns.split_value(lists, shape).items():
        outer, inner, *others = column.kind.list_lengths()
        kind = replace(column.kind.item_kind, lengths=(outer * inner, *others))
        term = make_call(Intrinsic.FLATTEN, kind.data_type, column.value)
        if column.value.operator is Intrinsic.LIST:
            parts = [part for part in column.value.operands if not is_empty_list(part)]
            term = replace(term, operands=(replace(column.value, operands=tuple(parts)),))
            term = term if parts[1:] else next(iter(parts), make_list(kind.data_type))
        flat[name] = TypedExpression(kind, term)
    return require_list(columns.join_columns(shape.item, flat), "")


def concatenate_lists(*lists: ListValue) -> ListValue:
    return replace(flatten_once(build_list(lists)), length=sum(items.length for items in lists))


def select_item(items: ListValue, position: TypedExpression) -> Value:
    """Return the item at `position`, which counts from the end if it is negative."""
    shape = columns.find_shape("", items)
    assert isinstance(shape, ListShape)
    selected = {}
    for name, column in columns.split_value(items, shape).items():
        kind, length = column.kind.item_kind, items.count_entries(column.value)
        is_missing = ir.make_or(position.blank, is_out_of_range(position, length))
        item = columns.read_entry(column, count_from_start(position, length))
        if kind.is_list:
            selected[name] = replace(item, value=guard_term(ir.negate(is_missing), item.value))
        else:
            tail = None if kind.type is NULL_TYPE else make_if(is_missing, ir.NULL, item.value)
            selected[name] = replace(item, blank=ir.make_or(is_missing, item.blank), tail=tail)
    item_value = columns.join_columns(shape.item, selected)
    if isinstance(item_value, ListValue | TypedExpression):
        return item_value
    is_missing = ir.make_or(position.blank, is_out_of_range(position, items.build_count()))
    return replace(item_value, blank=ir.make_or(is_missing, item_value.blank))


def count_from_start(position: TypedExpression, length: IrExpression) -> IrExpression:
    """Return `position`, which counts from the end if it is negative, as one from the start."""
    if (index := position.value) == ir.ZERO:
        raise FormulaError("there is no position 0", "The first item is 1, and the last is -1.")
    if index.operator is Intrinsic.CONSTANT and index.value < 0:
        return length - (-index.value - 1) if index.value < -1 else length
    if index.operator is Intrinsic.CONSTANT or position.kind.sign != ANY_SIGN:
        return index
    return make_if(compare(index, "<", 0), length + index + 1, index)


def is_out_of_range(position: TypedExpression, length: IrExpression) -> IrExpression:
    index = position.value
    if index.operator is Intrinsic.CONSTANT:
        return compare(length, "<", abs(index.value))
    is_zero = FALSE if position.kind.sign == POSITIVE else compare(index, "==", 0)
    size = index if position.kind.sign != ANY_SIGN else make_call(Intrinsic.ABS, INTEGER, index)
    return ir.make_or(is_zero, compare(length, "<", size))


def choose_value(
    condition: IrExpression,
    branches: Sequence[Value],
    choose_scalar: Callable[[IrExpression, TypedExpression, TypedExpression], TypedExpression],
) -> Value:
    """Return the `if` of two `branches` that are lists or records, column by column."""
    if any(map(is_null, branches)) and any(isinstance(x, ListValue) for x in branches):
        raise FormulaError("a list cannot be blank", "Write `[]`, the empty list, for `null`.")
    shape, aligned = columns.align_columns(branches)
    chosen = {}
    for name, (then, otherwise) in aligned.items():
        if then.kind.is_list:
            kind, terms = columns.unify_columns((then, otherwise))
            term = make_if(condition, *terms)
            if term.operator is Intrinsic.IF:
                term = replace(term, type=kind.data_type)
            chosen[name] = TypedExpression(kind, term)
        else:
            chosen[name] = choose_scalar(condition, then, otherwise)
    return columns.join_columns(shape, chosen)
