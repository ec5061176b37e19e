"""Makes an example easy to read: with short lists, repeated items and round numbers."""

import datetime as dt
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import groupby
from typing import Any

from rulegen.analysis.documents import Record, count_values
from rulegen.analysis.smt.query import QueryContext, make_sibling_key
from rulegen.datatypes import Attribute, Value
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.expr.ir import IrExpression

_MAX_EVALUATED_VALUES = 1_500_000
"""For all the trials of one example, each of which runs the models on all its items."""
_MAX_SHORT_RUN_LENGTH = 32
_MERGE_FACTORS = (10_000, 1_000, 100, 10, 5, 2)

type Update = Callable[[Any], Any]
"""From a part of an input to the whole input with that part in its place."""


def simplify_record(context: QueryContext, term: IrExpression, record: Record) -> Record:
    """Return a plainer record than `record` for which `term` still holds."""
    defaults, needed = context.build_default_record(), context.list_inputs(term)
    record = {key: record[key] if key in needed else defaults[key] for key in defaults}
    shrinker = _Shrinker(context, term, record)
    date_keys = [key for key in needed if type(record[key]) is dt.date]
    shrinker.apply_first_change(_generate_typical_dates(date_keys))
    for _ in range(2 if context.shapes else 1):  # Plainer values can make items redundant.
        for key in needed:
            if key in context.shapes:
                shrinker.simplify_part(key, context.shapes[key], shrinker.record[key], lambda x: x)
            else:
                preferred = [] if key in date_keys else [defaults[key]]
                values = dict.fromkeys(
                    [*preferred, *_generate_rounder_values(shrinker.record[key])]
                )
                shrinker.apply_first_change({key: value} for value in values)
    return shrinker.record


class _Shrinker:
    def __init__(self, context: QueryContext, term: IrExpression, record: Record) -> None:
        self._context, self._term, self.record = context, term, record
        self._budget = _MAX_EVALUATED_VALUES
        self._position_keys = [
            *keys[1:] for instance in context.instances for keys in instance.item_keys.values()
        ]

    def apply_first_change(self, changes: Iterable[Record]) -> bool:
        """Apply the first of `changes` that keeps the term true. Return whether one does."""
        for change in changes:
            trial = self.record | change
            if self._context.shapes:
                if self._budget < 0:
                    return False
                self._budget -= count_values(trial)
            if self._context.is_solution(trial, self._term):
                self.record = trial
                return True
        return False

    def simplify_part(self, key: Any, shape: Shape, value: Any, update: Update) -> Any:
        """Simplify `value`, which is a part of the input `key`, and return what it becomes."""
        if isinstance(shape, str):
            if make_sibling_key(key, shape) in self._context.fixed:
                return value
            for plainer in _generate_plainer_values(self._context.fields[shape], value):
                if self.apply_first_change([{key: update(plainer)}]):
                    return plainer
        elif isinstance(shape, ListShape) and value:
            return self._simplify_list(key, shape, value, update)
        elif isinstance(shape, RecordShape) and value:
            for name, field in shape.fields.items():
                update_field = partial(_update_field, update, value, name)
                value = value | {name: self.simplify_part(key, field, value[name], update_field)}
        return value

    def _merge_items(
        self, shape: ListShape, items: list[Any], key: Any, update: Update
    ) -> list[Any]:
        """Replace each long run by fewer items that have larger numbers, and the same sum."""
        runs = [[*run] for _, run in groupby(items)]
        for index, run in enumerate(runs):
            if len(run) > _MAX_SHORT_RUN_LENGTH:
                for merged in _generate_merged_runs(shape.item, run):
                    trial = [*part for part in (*runs[:index], merged, *runs[index + 1 :])]
                    if self.apply_first_change([{key: update(trial)}]):
                        runs[index] = merged
                        break
        return [*run for run in runs]

    def _simplify_list(self, key: Any, shape: ListShape, items: list[Any], update: Update) -> Any:
        """Shorten each run of equal items, merge it with the one before, or simplify its item."""
        runs = [[*run] for _, run in groupby(self._merge_items(shape, items, key, update))]

        def build_input(index: int, run: list[Any]) -> Any:
            return update([*part for part in (*runs[:index], run, *runs[index + 1 :])])

        def try_run(index: int, run: list[Any]) -> bool:
            change, removed_count = {key: build_input(index, run)}, len(runs[index]) - len(run)
            shifts = ({k: self.record[k] - removed_count} for k in self._position_keys)
            if is_kept := self.apply_first_change([change, *(change | x for x in shifts)]):
                runs[index] = run
            return is_kept

        def try_prefix(index: int, run: list[Any], length: int) -> bool:
            return try_run(index, run[:length])

        def build_input_with_item(index: int, item: Any) -> Any:
            return build_input(index, [item] * len(runs[index]))

        for index, run in enumerate(runs):
            if not try_run(index, []):
                bisect_left(range(len(run)), True, 1, key=partial(try_prefix, index, run))
        runs = [run for run in runs if run]
        for index, run in enumerate(runs):
            if not (index and try_run(index, runs[index - 1][:1] * len(run))):
                update_item = partial(build_input_with_item, index)
                runs[index] = [self.simplify_part(key, shape.item, run[0], update_item)] * len(run)
        return [*run for run in runs]


def _generate_merged_runs(shape: Shape, run: list[Any]) -> Iterator[list[Any]]:
    """Yield shorter lists in which one number has the sum that it has in `run`, shortest first."""
    for factor in (len(run), *(factor for factor in _MERGE_FACTORS if factor < len(run))):
        count, remainder = divmod(len(run), factor)
        merged, last = (_generate_scaled_items(shape, run[0], x) for x in (factor, remainder))
        for item, last_item in zip(merged, last, strict=True):
            yield [item] * count + [last_item] * bool(remainder)


def _generate_scaled_items(shape: Shape, item: Any, factor: int) -> Iterator[Any]:
    """Yield `item` with each of its numbers in turn multiplied by `factor`."""
    if isinstance(shape, RecordShape) and item:
        for name, field in shape.fields.items():
            yield from (item | {name: x} for x in _generate_scaled_items(field, item[name], factor))
    elif type(item) in (int, float) and item:
        yield to_int_if_integral(float(Decimal(repr(item)) * factor))


def _update_field(update: Update, record: dict[str, Any], name: str, value: Any) -> Any:
    return update(record | {name: value})


def _generate_plainer_values(attribute: Attribute, value: Value) -> Iterator[Value]:
    if (default := attribute.generate_example(attribute.domain)) != value:
        is_date = type(value) is dt.date
        yield dt.date(2020, 1, 1) if is_date else default
        yield from _generate_rounder_values(value)


def _generate_typical_dates(keys: Sequence[Any]) -> Iterator[Record]:
    """Yield dates that are some years apart, in the order in which they are declared."""
    for apart in (30, 10, 20, 70, 1, 0) if 0 < len(keys) < 10 else ():
        yield {key: dt.date(2020 - apart * i, 1, 1) for i, key in enumerate(reversed(keys))}


def _generate_rounder_values(value: Value) -> Iterator[Value]:
    """Yield values near one that are easier to read, the easiest first."""
    if isinstance(value, dt.date):
        firsts = value.replace(month=1, day=1), value.replace(day=1)
        yield from (first for first in firsts if first != value)
    elif isinstance(value, str):
        yield "".join(character if character.isprintable() else "x" for character in value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield from (power for power in (1, 10, 100, 1000) if power < value)
        for digits in range(1, 13):
            if (rounded := float(f"{value:.{digits}g}")) == value:
                return
            yield int(rounded) if rounded % 1 == 0 else rounded
