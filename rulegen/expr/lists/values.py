"""The value of a subexpression while it is lowered: a scalar, a record or a list.

A list is a *view*: a loop that is not yet a term. A path, a filter and a `for` each change the
view, so that `sum(lines[kind = "food"].net)` is one `FOR`, which reads only two columns.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.types import INTEGER, NULL_TYPE, DataType, ListType, RecordType
from rulegen.expr import ir
from rulegen.expr.denominators import ONE, Denominator
from rulegen.expr.ir import FALSE, TRUE, Intrinsic, IrExpression
from rulegen.expr.rewriting import (
    CACHE_SIZE,
    Rewriter,
    compile_substitution,
    create_local,
    get_label,
    make_length,
    make_list,
    make_local,
)
from rulegen.expr.typed_ast import OPEN_LIST_LENGTH, POSITIVE, StaticType, TypedExpression

type Value = TypedExpression | RecordValue | ListValue


class RecordValue(Struct, frozen=True):
    fields: Mapping[str, Value]
    blank: IrExpression = FALSE
    """Where the record as a whole is blank. Each field is then blank too, or an empty list."""


class Source(NamedTuple):
    """A list that a view runs through."""

    term: IrExpression
    field: str = ""
    """The path in the item of the field that it holds."""
    is_position: bool = False
    """Whether its entries are 1, 2, 3 and so on."""


class ListValue(Struct, frozen=True):
    """The list of `item`, for each index of `sources` at which `condition` holds."""

    sources: Mapping[IrExpression, Source]
    """Lists of one length, by the local for the entry of each. The first is the cheapest."""
    item: Value
    condition: IrExpression = TRUE
    length: float = OPEN_LIST_LENGTH
    """See `StaticType.lengths`."""

    @property
    def local_names(self) -> frozenset[str]:
        return frozenset(local.value for local in self.sources)

    def open_loop(self, name: str = "") -> ListValue:
        """Return the view with new locals, for a loop whose item the user calls `name`."""
        renamed = {}
        for local, source in self.sources.items():
            label = get_label(local.value)
            if name and isinstance(self.item, RecordValue) and source.field:
                label = f"{name}.{source.field}"
            elif name and isinstance(self.item, TypedExpression) and self.item.value == local:
                label = name
            renamed[local] = create_local(label, local.type)
        rename = compile_substitution(renamed)
        sources = {renamed[local]: source for local, source in self.sources.items()}
        return ListValue(sources, map_terms(self.item, rename), rename(self.condition), self.length)

    def filter(self, condition: IrExpression) -> ListValue:
        return replace(self, condition=ir.make_and(self.condition, condition))

    def build_loop(self, body: IrExpression) -> IrExpression:
        """Return the list of `body` for each item. Equal loops get equal locals."""
        read, type = self.condition.free_locals | body.free_locals, ListType(body.type)
        used = [local for local in self.sources if local.value in read] or [*self.sources][:1]
        terms = [self.sources[local].term for local in used]
        if any(map(is_empty_list, terms)):
            return make_list(type)
        if self.condition == TRUE and body in self.sources:
            return terms[0]
        height = max(_measure_height(self.condition), _measure_height(body))
        names = tuple(f"{get_label(x.value)}#{height}.{index}" for index, x in enumerate(used))
        rename = compile_substitution(
            {local: make_local(name, local.type) for local, name in zip(used, names, strict=True)}
        )
        return IrExpression(
            Intrinsic.FOR, type, (*map(rename, (self.condition, body)), *terms), names
        )

    def build_column(self, entry: TypedExpression) -> TypedExpression:
        """Return the list of `entry` for each item."""
        kind = entry.result_type
        if not self.local_names.isdisjoint(kind.denominator.term.free_locals):
            kind = replace(kind, denominator=Denominator())
        kind = replace(kind, depth=kind.depth + 1, lengths=(self.length, *kind.list_lengths()))
        term = self.build_loop(_simplify_blank_test(entry.nullable_value))
        return TypedExpression(kind, replace(term, type=kind.data_type))

    def build_count(self) -> IrExpression:
        first_source = next(iter(self.sources.values()))
        return make_length(first_source.term if self.condition == TRUE else self.build_loop(ONE))

    def count_entries(self, column: IrExpression) -> IrExpression:
        """Return the length, given `column`, a list that is built of the items anyway."""
        return self.build_count() if self.condition == TRUE else make_length(column)

    def build_positions(self) -> TypedExpression:
        """Return the list 1, 2, 3 and so on, with an entry for each item."""
        kind = StaticType(INTEGER, sign=POSITIVE, depth=1, lengths=(self.length,))
        for source in self.sources.values() if self.condition == TRUE else ():
            if source.is_position:
                return TypedExpression(kind, source.term)
        ends = ONE, self.build_count()
        positions = IrExpression(Intrinsic.RANGE, kind.data_type, ends, ir.POSITIONS)
        return TypedExpression(kind, positions)


def is_empty_list(term: IrExpression) -> bool:
    return term.operator is Intrinsic.LIST and not term.operands


def is_null(value: Value) -> bool:
    return isinstance(value, TypedExpression) and value.kind.data_type is NULL_TYPE


@lru_cache(CACHE_SIZE)
def _measure_height(term: IrExpression) -> int:
    """Return how deep the loops in `term` are nested."""
    return max(map(_measure_height, term.operands), default=0) + (term.operator is Intrinsic.FOR)


def _simplify_blank_test(term: IrExpression) -> IrExpression:
    """Return `if x is blank then null else x` as `x`, and any other `term` as it is."""
    match term.operator, term.operands:
        case Intrinsic.IF, [IrExpression(Intrinsic.IS_BLANK, _, [subject]), ir.NULL, other]:
            return other if other == subject else term
    return term


def get_data_type(value: Value) -> DataType:
    if isinstance(value, RecordValue):
        return RecordType(tuple((key, get_data_type(x)) for key, x in value.fields.items()))
    if isinstance(value, ListValue):
        return ListType(get_data_type(value.item))
    return value.kind.formula_type


def iter_scalars(value: Value) -> Iterator[TypedExpression]:
    if isinstance(value, TypedExpression):
        yield value
    elif isinstance(value, ListValue):
        yield from iter_scalars(value.item)
    else:
        yield from (*iter_scalars(field) for field in value.fields.values())


def map_scalars(value: Value, convert: Callable[[TypedExpression], TypedExpression]) -> Value:
    if isinstance(value, TypedExpression):
        return convert(value)
    if isinstance(value, ListValue):
        return replace(value, item=map_scalars(value.item, convert))
    return replace(value, fields={k: map_scalars(x, convert) for k, x in value.fields.items()})


def iter_terms(value: Value) -> Iterator[IrExpression]:
    """Yield the terms that make up `value`."""
    if isinstance(value, TypedExpression):
        yield from (value.nullable_value, value.blank)
    elif isinstance(value, ListValue):
        yield from (value.condition, *(source.term for source in value.sources.values()))
        yield from iter_terms(value.item)
    else:
        yield from (*iter_terms(field) for field in value.fields.values())


def map_terms(value: Value, rewrite: Rewriter) -> Value:
    """Return `value` with `rewrite` applied to each of its terms."""
    if isinstance(value, RecordValue):
        fields = {key: map_terms(field, rewrite) for key, field in value.fields.items()}
        return RecordValue(fields, rewrite(value.blank))
    if isinstance(value, ListValue):
        sources = {local: x._replace(term=rewrite(x.term)) for local, x in value.sources.items()}
        item = map_terms(value.item, rewrite)
        return ListValue(sources, item, rewrite(value.condition), value.length)
    return TypedExpression(
        value.kind.map_denominator(rewrite),
        rewrite(value.value),
        rewrite(value.blank),
        value.needs_snap,
        value.truth and (rewrite(value.truth[0]), rewrite(value.truth[1])),
        value.tail and rewrite(value.tail),
        value.numerator and rewrite(value.numerator),
    )
