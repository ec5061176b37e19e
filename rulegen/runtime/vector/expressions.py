"""Computes a term for many records, with the same operations on doubles as for one."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.types import BOOLEAN, NULL_TYPE, SECONDS_PER_DAY, TEXT, DataType, ListType
from rulegen.expr.arithmetic import (
    MAX_MAGNITUDE,
    MAX_RANGE_LENGTH,
    RANGE_TOO_LONG,
    SHORT_SUM_LENGTH,
    TOO_LARGE,
)
from rulegen.expr.interpreter import OPERATORS, find_key_test
from rulegen.expr.ir import POSITIONS, TRUE, Intrinsic, IrExpression
from rulegen.expr.library.prelude import expand_call, is_prelude_call
from rulegen.runtime.vector import lists, scalars
from rulegen.runtime.vector.columns import (
    Column,
    ListColumn,
    TextColumn,
    broadcast,
    cast_column,
    concatenate,
    encode_column,
    get_size,
    mask_blanks,
    take,
)
from rulegen.runtime.vector.row_routing import Array
lazy from rulegen.runtime.vector.evaluator import run_model

_MAX_SCAN_COUNT = 8
"""If a filter would visit each item more often than this, sorting the items is faster."""
MAX_TABLE_ITEMS = 1 << 20
"""The most items that are expanded for several records at once. It bounds nested loops' memory."""


class _TableTooLargeError(Exception):
    """The lists of the current records have more than `MAX_TABLE_ITEMS` items."""


class VectorEvaluator(Struct, frozen=True):
    """Evaluates terms for `size` records. Each branch is computed for all, and then chosen from.

    A loop's body is evaluated for a table that has a record for each item. The value for a record
    that is refused or not reached is arbitrary.
    """

    columns: Mapping[Any, Column]
    """Each has `size` records, or one that stands for all."""
    size: int
    reached: Any = np.True_
    """A mask of the records for which `classify` would evaluate the current term."""
    refusals: dict[int, str] = {}
    """By index, the first error that `classify` would raise for a record."""
    text_calls: dict[IrExpression, tuple[Any, dict[int, str]]] = {}
    """The column and the refusals of each call on text so far, as if all records reached it."""

    def evaluate(self, term: IrExpression, type: DataType) -> Any:
        """Return the values of `term`, blanks included, as a column of `type`."""
        try:
            with np.errstate(all="ignore"):
                return broadcast(cast_column(type, self._evaluate(term, type)), self.size)
        except _TableTooLargeError:
            halves = np.array_split(np.arange(self.size), 2)
        return concatenate([self.evaluate_rows(term, type, rows) for rows in halves])

    def evaluate_rows(self, term: IrExpression, type: DataType, rows: Array) -> Any:
        """Return what `evaluate` does, for the records at the indexes `rows`."""
        reached = self.reached if self.reached.size == 1 else self.reached.take(rows)
        subset = VectorEvaluator(self._take_columns(term, rows), len(rows), reached)
        column = subset.evaluate(term, type)
        self._add_refusals(subset.refusals, rows)
        return column

    def _take_columns(self, term: IrExpression, rows: Array) -> dict[Any, Column]:
        """Return the records `rows` of each variable that is free in `term`."""
        keys = (*term.names, *((Intrinsic.LOCAL, name) for name in term.free_locals))
        columns = {key: self.columns[key] for key in keys}
        return {key: x if get_size(x) == 1 else take(x, rows) for key, x in columns.items()}

    def _add_refusals(self, refusals: Mapping[int, str], rows: Array) -> None:
        """Refuse the record `rows[index]` for each index in `refusals`, from the lowest."""
        for index in sorted(refusals):
            self.refusals.setdefault(int(rows[index]), refusals[index])

    def _refuse(self, mask: Any, reason: str) -> None:
        if (refused := self.reached & mask).any():
            for row in np.flatnonzero(np.broadcast_to(refused, self.size)).tolist():
                self.refusals.setdefault(row, reason)

    def _evaluate(self, term: IrExpression, null_type: DataType = NULL_TYPE) -> Any:
        """Return a column of one value, or of one for each record. A null has `null_type`."""
        if term.type is NULL_TYPE:
            term = replace(term, type=null_type)
        if not is_prelude_call(term):
            return INTRINSICS[Intrinsic(term.operator)](self, term)
        if not _is_text_call(term):
            return self._evaluate_prelude_call(term)
        # Parsing text is slow, and null tests repeat a call such as `date(s)` many times.
        if term not in self.text_calls:
            unmasked = replace(self, reached=np.True_, refusals={})
            self.text_calls[term] = unmasked._evaluate_prelude_call(term), unmasked.refusals
        column, refusals = self.text_calls[term]
        reached = np.broadcast_to(self.reached, self.size)
        for row in filter(reached.__getitem__, refusals):
            self.refusals.setdefault(row, refusals[row])
        return column

    def _evaluate_prelude_call(self, term: IrExpression) -> Any:
        # Each operand is computed once, however often the definition uses it.
        operands = dict(enumerate(self._evaluate_operands(term)))
        inner = replace(self, columns=operands, text_calls={})
        parameters = tuple(
            x if x.operator is Intrinsic.CONSTANT else IrExpression(Intrinsic.NAME, x.type, value=i)
            for i, x in enumerate(term.operands)
        )
        return inner._evaluate(expand_call(replace(term, operands=parameters)), term.type)

    def _evaluate_operands(self, term: IrExpression) -> list[Any]:
        last = term.operands[-1].type
        null_type = last.item_type if isinstance(last, ListType) else last
        return [self._evaluate(operand, null_type) for operand in term.operands]

    def _evaluate_where(self, mask: Any, term: IrExpression, type: DataType) -> Any:
        return replace(self, reached=self.reached & mask)._evaluate(term, type)

    def _evaluate_connective(self, term: IrExpression) -> Any:
        is_and, undecided = term.operator is Intrinsic.AND, np.True_
        for operand in term.operands:
            holds = self._evaluate_where(undecided, operand, term.type) > 0
            undecided = undecided & (holds == is_and)
        return undecided if is_and else ~undecided

    def _evaluate_if(self, term: IrExpression) -> Any:
        test, then, otherwise = term.operands
        holds = self._evaluate(test) > 0
        one = cast_column(term.type, self._evaluate_where(holds, then, term.type))
        other = cast_column(term.type, self._evaluate_where(~holds, otherwise, term.type))
        if isinstance(one, np.ndarray):
            return np.where(holds, one, other)
        indexes = np.arange((count := get_size(one)) + get_size(other))
        return take(concatenate([one, other]), np.where(holds, indexes[:count], indexes[count:]))

    def _evaluate_let(self, term: IrExpression) -> Any:
        bound, body = term.operands
        columns = {**self.columns, (Intrinsic.LOCAL, term.value): self._evaluate(bound)}
        return replace(self, columns=columns)._evaluate(body, term.type)

    def _evaluate_call(self, term: IrExpression) -> Any:
        function, result = term.value
        arguments = zip(function.input_types.items(), term.operands, strict=True)
        inputs = {
            name: broadcast(cast_column(kind.data_type, self._evaluate(operand)), self.size)
            for (name, kind), operand in arguments
        }
        if any(decision.iterations for decision in function.model.decisions.values()):
            inputs = {name: self._restrict_lists(column) for name, column in inputs.items()}
        batch = run_model(function.model, inputs, self.size, self.reached)
        self._add_refusals(batch.reasons, np.arange(self.size))
        return batch.columns[result]

    def _evaluate_refusal(self, term: IrExpression) -> Any:
        self._refuse(np.True_, term.value)
        return encode_column(term.type, [None])

    def _snap_to_decimal(self, number: Array, operand: Any = 0.0) -> Array:
        size = np.maximum(np.abs(number), np.abs(operand))
        self._refuse(~(size < MAX_MAGNITUDE), TOO_LARGE)
        return scalars.snap_to_decimal(number, size)

    # Lists

    def _restrict_lists(self, column: Any) -> Any:
        """Return `column` for each record, with an empty list for one that is not reached."""
        if not isinstance(column, ListColumn):
            return column
        (column,) = lists.align_lists([broadcast(column, self.size)], self.reached)
        self._check_item_count(column.lengths)
        return column

    def _check_item_count(self, lengths: Array) -> None:
        if self.size > 1 and lengths.sum() > MAX_TABLE_ITEMS:
            raise _TableTooLargeError

    def _evaluate_sources(self, loop: IrExpression) -> list[ListColumn]:
        """Return the lists of `loop`. If many records filter one by a key, only the matches."""
        columns = [broadcast(self._evaluate(x), self.size) for x in loop.operands[2:]]
        sources = lists.align_lists(columns, self.reached)
        if found := find_key_test(loop):
            keys, key = sources[found[0]], found[1]
            if keys.lengths.sum() > _MAX_SCAN_COUNT * get_size(keys.items):
                return lists.select_by_key(sources, keys, broadcast(self._evaluate(key), self.size))
        return sources

    def _evaluate_loop(self, term: Any) -> ListColumn:
        condition, body = term.operands[:2]
        sources = self._evaluate_sources(term)
        self._check_item_count(sources[0].lengths)
        records, lengths = sources[0].records, sources[0].lengths
        scope = replace(term, operands=(condition, body))
        columns = self._take_columns(scope, records)
        for name, source in zip(term.value, sources, strict=True):
            columns[Intrinsic.LOCAL, name] = source.flatten()
        table = VectorEvaluator(columns, len(records))
        if condition == TRUE:
            items = table.evaluate(body, term.type.item_type)
        else:
            kept = np.flatnonzero(table.evaluate(condition, BOOLEAN) > 0)
            items = table.evaluate_rows(body, term.type.item_type, kept)
            lengths = np.bincount(records.take(kept), minlength=self.size)
        self._add_refusals(table.refusals, records)
        return ListColumn.from_lengths(lengths, items)

    def _evaluate_list(self, term: Any) -> Any:
        if not term.operands:
            return encode_column(term.type, [()])
        type = term.type.item_type
        operands = [cast_column(type, self._evaluate(x, type)) for x in term.operands]
        is_shared = all(get_size(operand) == 1 for operand in operands)
        return lists.build_lists(operands, 1 if is_shared else self.size)

    def _evaluate_range(self, term: IrExpression) -> ListColumn:
        first, last = (broadcast(x, self.size) for x in self._evaluate_operands(term))
        is_too_long = (last - first >= MAX_RANGE_LENGTH) & (term.value != POSITIONS)
        self._refuse(is_too_long, RANGE_TOO_LONG)
        first, last = np.trunc(first), np.trunc(last)
        is_listed = self.reached & ~is_too_long & (last - first >= 0)
        lengths = np.where(is_listed, last - first + 1, 0).astype(np.intp)
        self._check_item_count(lengths)
        return lists.build_ranges(first, lengths)

    def _evaluate_item(self, term: IrExpression) -> Any:
        (starts, _, items), position = self._evaluate_operands(term)
        if not (item_count := get_size(items)):
            return encode_column(term.type, [None])
        indexes = np.nan_to_num(starts + position - 1).clip(0, item_count - 1)
        return cast_column(term.type, take(items, indexes.astype(np.intp)))

    def _evaluate_membership(self, term: IrExpression) -> Any:
        part, whole = self._evaluate_operands(term)
        if isinstance(whole, TextColumn):
            return scalars.map_texts(term, part, whole)
        is_shared = get_size(whole) == 1
        return lists.search_lists(part, whole if is_shared else self._restrict_lists(whole))

    def _evaluate_length(self, term: IrExpression) -> Any:
        if isinstance(operand := self._evaluate(term.operands[0]), TextColumn):
            return scalars.map_texts(term, operand)
        return operand.lengths.astype(np.float64)

    def _sum_decimals(self, term: IrExpression) -> Array:
        column = self._restrict_lists(self._evaluate(term.operands[0]))
        records, items = column.records, column.flatten()
        totals, sizes = (lists.sum_by_record(records, x, self.size) for x in (items, np.abs(items)))
        scale = np.maximum(1, column.lengths / SHORT_SUM_LENGTH)
        return self._snap_to_decimal(totals, sizes * scale)


def _is_text_call(term: IrExpression) -> bool:
    """Return whether the call `term` takes or gives text, and depends on no local and no list."""
    if all(node.type is not TEXT for node in (term, *term.operands)) or term.free_locals:
        return False
    return not any(
        isinstance(x.type, ListType) or x.operator is Intrinsic.CALL for x in term.walk()
    )


class _Overloads(Struct):
    """The handler of an intrinsic that needs all its operands. The last one selects the overload.

    By default for text, the interpreter's operator is applied to each distinct value.
    """

    on_arrays: Callable[..., Any] | None = None
    on_lists: Callable[..., Any] | None = None
    on_texts: Callable[..., Any] | None = None

    def __call__(self, evaluator: VectorEvaluator, term: IrExpression) -> Any:
        operands = evaluator._evaluate_operands(term)
        function: Any = self.on_arrays
        if isinstance(operands[-1], ListColumn):
            function, operands = self.on_lists, [*map(evaluator._restrict_lists, operands)]
        elif isinstance(operands[-1], TextColumn):
            function = self.on_texts or partial(scalars.map_texts, term)
        return function(*operands)


def _reduce_operands(on_pair: Any, on_items: Any) -> _Overloads:
    return _Overloads(lambda *x: reduce(on_pair, x), partial(lists.reduce_lists, on_items))


INTRINSICS: Mapping[Intrinsic, Callable[[VectorEvaluator, IrExpression], Any]] = {
    Intrinsic.NAME: lambda self, term: self.columns[term.value],
    Intrinsic.CONSTANT: lambda _, term: encode_column(term.type, [term.value]),
    Intrinsic.LOCAL: lambda self, x: cast_column(x.type, self.columns[Intrinsic.LOCAL, x.value]),
    Intrinsic.LET: VectorEvaluator._evaluate_let,
    Intrinsic.CALL: VectorEvaluator._evaluate_call,
    Intrinsic.REFUSE: VectorEvaluator._evaluate_refusal,
    Intrinsic.IS_BLANK: _Overloads(mask_blanks, on_texts=mask_blanks),
    Intrinsic.NOT: _Overloads(lambda operand: operand <= 0),
    Intrinsic.AND: VectorEvaluator._evaluate_connective,
    Intrinsic.OR: VectorEvaluator._evaluate_connective,
    Intrinsic.IF: VectorEvaluator._evaluate_if,
    Intrinsic.EQUAL: _Overloads(np.equal, lambda *x: ~lists.compare_lists(*x), scalars.mask_equal),
    Intrinsic.NOT_EQUAL: _Overloads(
        np.not_equal, lists.compare_lists, lambda *x: ~scalars.mask_equal(*x)
    ),
    **{
        operator: _Overloads(OPERATORS[operator])
        for operator in map(Intrinsic, ("<", "<=", ">", ">=", "+", "-", "*", "/", "negate", "abs"))
    },
    Intrinsic.POWER: _Overloads(scalars.compute_powers),
    Intrinsic.POWER_OF_TEN: _Overloads(partial(scalars.compute_powers, 10)),
    Intrinsic.SNAP: lambda self, term: self._snap_to_decimal(*self._evaluate_operands(term)),
    Intrinsic.FLOOR: _Overloads(np.floor),
    Intrinsic.MIN: _reduce_operands(np.minimum, np.fmin),
    Intrinsic.MAX: _reduce_operands(np.maximum, np.fmax),
    Intrinsic.YEAR: _Overloads(lambda dates: scalars.count_periods("Y", dates) + 1970.0),
    Intrinsic.MONTH: _Overloads(lambda dates: scalars.count_periods("M", dates) % 12 + 1.0),
    Intrinsic.DAY: _Overloads(lambda dates: scalars.count_periods("D", dates, "M") + 1.0),
    Intrinsic.TO_ORDINAL: _Overloads(lambda dates: dates),
    Intrinsic.FROM_ORDINAL: _Overloads(lambda ordinals: ordinals),
    Intrinsic.TO_TIMESTAMP: _Overloads(lambda datetimes: datetimes),
    Intrinsic.FROM_TIMESTAMP: _Overloads(lambda timestamps: timestamps),
    Intrinsic.TIME_OF_DAY: _Overloads(lambda datetimes: datetimes % SECONDS_PER_DAY),
    Intrinsic.TO_SECONDS: _Overloads(lambda times: times),
    Intrinsic.BISECT: lambda self, x: scalars.count_entries(x, *self._evaluate_operands(x)),
    Intrinsic.SUBSTRING: lambda self, x: scalars.map_texts(x, *self._evaluate_operands(x)),
    Intrinsic.POSITION: _Overloads(),
    Intrinsic.REPLACE: _Overloads(),
    Intrinsic.STARTS_WITH: _Overloads(),
    Intrinsic.ENDS_WITH: _Overloads(),
    Intrinsic.TRIM: _Overloads(),
    Intrinsic.UPPER_CASE: _Overloads(),
    Intrinsic.LOWER_CASE: _Overloads(),
    Intrinsic.IN: VectorEvaluator._evaluate_membership,
    Intrinsic.LENGTH: VectorEvaluator._evaluate_length,
    Intrinsic.SUM: _Overloads(on_lists=lists.sum_exactly),
    Intrinsic.SUM_DECIMALS: VectorEvaluator._sum_decimals,
    Intrinsic.LIST: VectorEvaluator._evaluate_list,
    Intrinsic.RANGE: VectorEvaluator._evaluate_range,
    Intrinsic.FOR: VectorEvaluator._evaluate_loop,
    Intrinsic.ITEM: VectorEvaluator._evaluate_item,
    Intrinsic.FLATTEN: _Overloads(on_lists=lists.flatten_lists),
    Intrinsic.DISTINCT: _Overloads(on_lists=lists.remove_duplicates),
    Intrinsic.SORT: _Overloads(on_lists=lists.sort_lists),
}
