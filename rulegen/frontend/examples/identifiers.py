"""Recognises keys, counters and dates by their values alone."""

import re
from math import gcd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells.scalars import to_text
from rulegen.data.columns.attributes import TypedColumn
from rulegen.data.columns.column import Column
from rulegen.datatypes.types import DATE, DataType
from rulegen.frontend.examples.holdout import (
    MANY_VALUES,
    MAX_SHARE,
    MIN_TESTED_VALUES,
    ValueTable,
    find_sparse_values,
)

MIN_IDENTIFIERS = 5
"""Fewer values than this are an ordinary category, even if no two rows share one."""
PREFIX_ROWS = 1000
"""The number of leading rows that are enough to rule most columns out."""
_DATE = re.compile(
    r"(?i)(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d([ _T-]?[0-2]\d([0-5]\d){0,2})?)?"
    r"|(19|20)\d\d([-/][01]?\d|[ -]?(q[1-4]|w[0-5]?\d|m[01]?\d))"
    r"|([01]?\d[-/]|q[1-4][ /-]?)(19|20)\d\d"
    r"|(?=.{0,30}\d).{0,16}\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b[\d\W]*"
)
_TIME_OF_DAY = re.compile(r"(?i)[0-2]?\d(:[0-5]\d){1,2}( ?[ap]m)?")
_UNIX_SECONDS = 1e9, 2.2e9
"""From 2001 to 2039."""
_CALENDAR_CYCLES = range(24), range(1, 32)
"""The hours of a day and the days of a month."""


def is_key(codes: NDArray[Any], table: ValueTable, is_unpruned: bool) -> bool:
    """Whether `codes` are whole numbers that each have the same small number of examples.

    With one example each, cross-validation holds out whole values, unless the method `is_unpruned`.
    """
    sizes = np.bincount(table.ranks, table.counts)
    if len(sizes) < MIN_TESTED_VALUES or sizes.min() < sizes.max() or (codes[table.rows] % 1).any():
        return False
    if sizes[0] == 1:
        return is_unpruned and not _has_even_steps(np.unique(codes[table.rows]))
    return len(sizes) > MANY_VALUES and bool(find_sparse_values(sizes, table.example_total).all())


def is_calendar_cycle(typed: TypedColumn) -> bool:
    """Whether `typed` holds every hour of a day or day of a month, so that no value can be new."""
    if typed.attribute.is_enumerated:
        values = typed.attribute.values
        return bool(values) and all(_TIME_OF_DAY.fullmatch(value) for value in values)
    prefix = typed.codes[:PREFIX_ROWS]
    if ((prefix > 31) | (prefix % 1 > 0)).any():
        return False
    low, high = np.nanmin(typed.codes), np.nanmax(typed.codes)
    return any(
        (low, high) == (cycle[0], cycle[-1])
        and np.array_equal(np.unique(typed.codes[~typed.blanks]), cycle)
        for cycle in _CALENDAR_CYCLES
    )


def has_unix_times(codes: NDArray[Any]) -> bool:
    """Whether `codes` are many Unix timestamps, in seconds, milliseconds or microseconds."""
    start, stop = _UNIX_SECONDS
    if codes.dtype.kind != "f" or (codes[:PREFIX_ROWS] < start).any():
        return False
    low, high = np.nanmin(codes), np.nanmax(codes)
    in_range = any(start * unit <= low and high < stop * unit for unit in (1, 1e3, 1e6))
    return in_range and len(np.unique(codes)) >= MIN_TESTED_VALUES


def is_counter(codes: NDArray[Any]) -> bool:
    """Whether whole numbers hardly repeat, though they are so dense that a measurement would."""
    for sample in (codes[:PREFIX_ROWS], codes):
        if codes.dtype.kind != "f" or (sample % 1 != 0).any():
            return False
        if len(values := np.unique(sample)) < max((1 - MAX_SHARE) * len(sample), MIN_IDENTIFIERS):
            return False
    span, repeat_count = values[-1] - values[0] + 1, len(codes) - len(values)
    expected_pairs = len(codes) * (len(codes) - 1) / 2 / span
    is_dense = expected_pairs > 20 + 10 * repeat_count
    return bool(len(values) == span or (is_dense and not _has_even_steps(values)))


def is_short_counter(codes: NDArray[Any]) -> bool:
    """Whether `codes` are three or four consecutive numbers, too few for `is_counter` to judge."""
    return 3 <= len(codes) < MIN_IDENTIFIERS and bool((np.diff(np.sort(codes)) == 1).all())


def _has_even_steps(values: NDArray[Any]) -> bool:
    """Whether ascending whole `values` lie on a scale with a step above 1, such as 0, 5, 15."""
    return gcd(*map(int, np.diff(values[:PREFIX_ROWS]))) > 1


def has_dates(column: Column, type: DataType) -> bool:
    """Whether `column` has the type `date`, or text such as `20240131`, `2024Q1` or `Jan 31`."""
    texts = (to_text(column.get_cell(row)) for row in range(min(len(column.lines), PREFIX_ROWS)))
    matches = (bool(_DATE.fullmatch(text)) for text in texts if text)
    return type is DATE or (next(matches, False) and all(matches))
