"""Converts between a nested value and its columns, as `datatypes.shapes` describes them."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from rulegen.datatypes.shapes import (
    MAX_NESTING,
    ListShape,
    RecordShape,
    Shape,
    iter_columns,
    wrap_in_lists,
)
from rulegen.datatypes.types import NULL_TYPE, ListType
from rulegen.expr import ir
from rulegen.expr.denominators import Denominator, merge_denominators
from rulegen.expr.errors import FormulaError
from rulegen.expr.hoisting import is_expensive, mark_denominator, mark_value
from rulegen.expr.ir import FALSE, NULL, TRUE, Intrinsic, IrExpression
from rulegen.expr.lists.values import (
    ListValue,
    RecordValue,
    Source,
    Value,
    get_data_type,
    is_null,
    iter_scalars,
)
from rulegen.expr.rewriting import compile_substitution, create_local, make_blank_test, make_list
from rulegen.expr.scopes.iteration import is_entry, make_entry
from rulegen.expr.typed_ast import OPEN_LIST_LENGTH, StaticType, TypedExpression, unify_types

MAX_FIELD_COUNT = 1000
MAX_BUILT_ITEM_COUNT = 1_000_000
type Columns = dict[str, TypedExpression]
"""The term of each variable of a shape. That of a list has a list's type, and is never blank."""

_NULL = TypedExpression.from_constant(None)


def read_term(kind: StaticType, term: IrExpression) -> TypedExpression:
    """Return the variable, the item or the call `term`, which may be blank if `kind` says so."""
    if kind.data_type is NULL_TYPE:
        return _NULL
    if not kind.is_list:
        blank = make_blank_test(term) if kind.optional else FALSE
        return TypedExpression(mark_denominator(kind, blank), term, blank)
    if any(map(is_expensive, kind.denominator.factors)):
        kind = mark_denominator(kind, ir.compare(_count_numbers(kind, term), "==", 0))
    return TypedExpression(kind, term)


def read_variable(name: str, kind: StaticType) -> TypedExpression:
    """Return the variable `name` as one term, even if it is a list."""
    return read_term(kind, ir.make_variable(name, kind.data_type))


def read_entry(column: TypedExpression, position: IrExpression | int) -> TypedExpression:
    """Return the item of the list `column` at `position`, which it must have."""
    kind = column.kind.item_kind
    return read_term(kind, ir.make_call(Intrinsic.ITEM, kind.data_type, column.value, position))


def _count_numbers(kind: StaticType, items: IrExpression) -> IrExpression:
    """Return how many scalars that are not blank the list `items`, of type `kind`, holds."""
    while kind.depth > 1:
        kind = kind.item_kind
        items = ir.make_call(Intrinsic.FLATTEN, kind.data_type, items)
    local = create_local("item", kind.type)
    is_present = ir.negate(make_blank_test(local)) if kind.optional else TRUE
    return ListValue({local: Source(items)}, _NULL, is_present).build_count()


# From columns to a value


def join_columns(shape: Shape, columns: Columns, *, has_positions: bool = False) -> Value:
    """Return the value of `shape`. Unless it `has_positions`, those columns give only a length."""
    return _join(shape, columns, {}, has_positions)


def _join(
    shape: Shape,
    columns: Columns,
    entries: Mapping[IrExpression, IrExpression],
    has_positions: bool,
) -> Value:
    """`entries` has the local that each placeholder in a denominator stands for."""
    if isinstance(shape, str):
        return _resolve_entries(columns[shape], entries)
    if isinstance(shape, RecordShape):
        fields = {k: _join(x, columns, entries, has_positions) for k, x in shape.fields.items()}
        blank = ir.make_and(*map(_build_absence_test, fields.values())) if shape.optional else FALSE
        return RecordValue(fields, blank)
    sources, items, entries = {}, {}, dict(entries)
    for name, _, is_position in iter_columns(shape):
        if (column := columns.get(name)) is None or name in items:
            continue
        field = "" if name == shape.name else name.removeprefix(f"{shape.name}.")
        kind = column.kind.item_kind
        local = create_local(field or ("position" if is_position else "item"), kind.data_type)
        is_position = has_positions and is_position and not kind.is_list
        sources[local] = Source(column.value, field, is_position)
        items[name], entries[make_entry(name, local.type)] = read_term(kind, local), local
    length = columns[next(iter(items))].kind.list_lengths()[0]
    return ListValue(sources, _join(shape.item, items, entries, has_positions), TRUE, length)


def _resolve_entries(
    typed: TypedExpression, entries: Mapping[IrExpression, IrExpression]
) -> TypedExpression:
    if not typed.kind.denominator.term.free_locals:
        return typed
    kind = typed.kind.map_denominator(compile_substitution(entries))
    if any(map(is_entry, kind.denominator.term.free_locals)):
        kind = replace(kind, denominator=Denominator())
    return replace(typed, kind=kind)


def _build_absence_test(value: Value) -> IrExpression:
    if isinstance(value, ListValue):
        return ir.compare(value.build_count(), "==", 0)
    if isinstance(value, RecordValue):
        return ir.make_and(*map(_build_absence_test, value.fields.values()))
    return value.blank


def view_column(column: TypedExpression) -> Value:
    """Return a scalar as it is, and a list of scalars as a view."""
    if not column.kind.is_list:
        return column
    return join_columns(wrap_in_lists("", column.kind.depth), {"": column})


# From a value to columns


def find_shape(name: str, *values: Value, level: int = 0) -> Shape:
    """Return the shape called `name` that holds each of `values`. A record has each one's keys."""
    present = [value for value in values if not is_null(value)]
    if len({*map(type, present)}) > 1:
        other = next(x for x in present if type(x) is not type(present[0]))
        raise _create_mixed_error(present[0], other)
    lists = [value for value in present if isinstance(value, ListValue)]
    records = [value for value in present if isinstance(value, RecordValue)]
    if level >= MAX_NESTING and (lists or records):
        problem = f"this is past rulegen's limit of {MAX_NESTING} levels of lists and records"
        raise FormulaError(problem, "Nest them less deeply.")
    if lists:
        item = find_shape(name, *(x.item for x in lists), level=level + 1)
        return ListShape(name=name, item=item)
    if not records:
        return name
    fields = {
        key: find_shape(
            f"{name}.{key}", *(x.fields[key] for x in records if key in x.fields), level=level + 1
        )
        for key in dict.fromkeys(*record.fields for record in records)
    }
    is_optional = len(records) < len(values) or any(x.blank != FALSE for x in records)
    return RecordShape(name=name, fields=fields, optional=is_optional)


def _create_mixed_error(one: Value, other: Value) -> FormulaError:
    nouns = (get_data_type(value).base_type.noun for value in (one, other))
    remedy = "Give the items of a list, or the values of a field, one type."
    return FormulaError(f"this mixes {' and '.join(nouns)}", remedy)


def split_value(value: Value, shape: Shape) -> Columns:
    """Return the columns of `value`. What it lacks of `shape` is blank, or an empty list."""
    if isinstance(shape, str):
        assert isinstance(value, TypedExpression)
        return {shape: value}
    if isinstance(shape, RecordShape):
        fields = value.fields if isinstance(value, RecordValue) else {}
        return {**split_value(fields.get(key, _NULL), x) for key, x in shape.fields.items()}
    view = value if isinstance(value, ListValue) else make_empty_list()
    columns = {name: view.build_column(x) for name, x in split_value(view.item, shape.item).items()}
    if isinstance(shape.item, RecordShape):
        return {shape.name: view.build_positions(), **columns}
    return columns


def make_empty_list() -> ListValue:
    source = Source(make_list(ListType(NULL_TYPE)))
    return ListValue({create_local("item", NULL_TYPE): source}, _NULL, length=0)


def iter_leaf_terms(value: Value) -> Iterator[IrExpression]:
    """Yield, lazily, a term for the length of each list in `value` and for each scalar."""
    if isinstance(value, TypedExpression):
        yield value.value
    elif isinstance(value, RecordValue):
        yield from (*iter_leaf_terms(field) for field in value.fields.values())
    else:
        if isinstance(value.item, RecordValue):
            yield value.build_count()
        yield from map(value.build_loop, iter_leaf_terms(value.item))


def map_columns(value: Value, convert: Callable[[TypedExpression], TypedExpression]) -> Value:
    """Return the value whose columns are those of `value` after `convert`."""
    shape = find_shape("", value)
    return join_columns(shape, {k: convert(x) for k, x in split_value(value, shape).items()})


def mark_columns(value: Value) -> Value:
    """Return `value`, marked for use in a loop that it does not depend on."""
    return map_columns(value, mark_value)


# Values of one shape


def align_columns(values: Sequence[Value]) -> tuple[Shape, dict[str, list[TypedExpression]]]:
    """Return the shape of `values`, and for each of its variables, the column of each value."""
    shape = find_shape("", *values)
    rows = [split_value(value, shape) for value in values]
    aligned = {name: [row[name] for row in rows] for name in rows[0]}
    for columns in aligned.values():
        scalars = [TypedExpression(replace(x.kind, depth=0), NULL) for x in columns]
        first = next((scalar for scalar in scalars if not is_null(scalar)), _NULL)
        if other := next((x for x in scalars if not x.kind.is_compatible(first.kind)), None):
            raise _create_mixed_error(first, other)
    return shape, aligned


def unify_columns(columns: Sequence[TypedExpression]) -> tuple[StaticType, list[IrExpression]]:
    """Return the type of any one of `columns`, and the term of each with that type."""
    if not (depth := columns[0].kind.depth):
        kind = unify_types(*(column.result_type for column in columns))
        quotients = [(ir.negate(x.blank), x.kind.denominator) for x in columns]
        kind = kind.with_denominator(merge_denominators(quotients)) if kind.recurring else kind
        return kind, [column.nullable_value for column in columns]
    kinds = [column.kind for column in columns]
    filled = [kind for kind in kinds if all(kind.list_lengths())] or kinds
    lengths = tuple(map(max, zip(*(kind.list_lengths() for kind in kinds), strict=True)))
    kind = replace(unify_types(*filled), depth=depth, lengths=lengths)
    if kind.denominator.factors and len({x.denominator for x in filled}) > 1:
        # A list's denominator is undefined where it has no numbers.
        kind = replace(kind, denominator=Denominator())
    typed = (replace(x.value, type=kind.data_type) if _is_untyped(x) else x.value for x in columns)
    return kind, [*typed]


def _is_untyped(column: TypedExpression) -> bool:
    return column.kind.type is NULL_TYPE and column.value.operator is not Intrinsic.NAME


def check_size(value: Value) -> None:
    """Refuse `value` if it has too many fields, or may have too many items."""
    if any(index >= MAX_FIELD_COUNT for index, _ in enumerate(iter_scalars(value))):
        problem = f"this is past rulegen's limit of {MAX_FIELD_COUNT:,} fields in a value"
        raise FormulaError(problem, "Give only the fields that are needed.")
    if _count_items(value) > MAX_BUILT_ITEM_COUNT:
        problem = f"this is past rulegen's limit of {MAX_BUILT_ITEM_COUNT:,} items in a built list"
        remedy = f"Join fewer lists. Each use of a list input counts as {OPEN_LIST_LENGTH} items."
        raise FormulaError(problem, remedy)


def _count_items(value: Value) -> float:
    if isinstance(value, ListValue):
        return value.length * _count_items(value.item)
    fields = value.fields.values() if isinstance(value, RecordValue) else ()
    return max(map(_count_items, fields), default=1)
