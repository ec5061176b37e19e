"""Operations on columns of scalars that NumPy does not have as the interpreter means them."""

import math
from typing import Any

import numpy as np

from rulegen.datatypes.types import DATE
from rulegen.expr.arithmetic import DIGITS, MAX_DECIMAL_EXPONENT, ROUNDING_TOLERANCE
from rulegen.expr.interpreter import OPERATORS
from rulegen.expr.ir import IrExpression
from rulegen.runtime.vector.columns import TextColumn, encode_column, mask_blanks, take
from rulegen.runtime.vector.row_routing import Array

_UNITS = np.array([10.0**n for n in range(MAX_DECIMAL_EXPONENT + 1)])


def snap_to_decimal(number: Array, size: Array) -> Array:
    """Return `number` without rounding error, which scales with the magnitude `size`."""
    digits = np.nan_to_num(DIGITS - 1 - np.floor(np.log10(size))).clip(0, MAX_DECIMAL_EXPONENT)
    unit = _UNITS.take(digits.astype(np.intp))
    decimal = np.floor(number * unit + 0.5) / unit
    is_close = np.abs(decimal - number) <= size * ROUNDING_TOLERANCE
    return np.where(is_close & (number != np.floor(number)), decimal, number + 0.0)


def map_texts(term: IrExpression, *operands: Array | TextColumn) -> Any:
    """Apply the operator of `term` once to each combination of texts and counts that occurs."""
    dictionaries = [*map(_encode_distinct, operands)]
    indexes = firsts = np.zeros(1, np.int64)
    for codes, values in dictionaries:
        keys = indexes * len(values) + codes
        _, firsts, indexes = np.unique(keys, return_index=True, return_inverse=True)
    arguments = [
        [values[code] for code in np.broadcast_to(codes, len(indexes)).take(firsts).tolist()]
        for codes, values in dictionaries
    ]
    results = [*map(OPERATORS[term.operator], *arguments, strict=True)]
    return take(encode_column(term.type, results), indexes)


def _encode_distinct(column: Array | TextColumn) -> tuple[Array, list[Any]]:
    """Return each record's index into a list of values. A blank is empty text, or 0."""
    if isinstance(column, TextColumn):
        return column.codes.astype(np.int64) + 1, ["", *column.values]
    numbers, codes = np.unique(np.nan_to_num(column), return_inverse=True)
    return codes, numbers.tolist()


def count_entries(term: IrExpression, keys: Array) -> Array:
    """Return how many entries of the `SortedList` of `term` are at most each of `keys`."""
    entries = encode_column(term.operands[0].type, term.value.entries)
    return np.searchsorted(entries, keys, side="right").astype(np.float64)


def _compute_power(base: float, exponent: float) -> float:
    """NumPy's own may differ from the C library's in the last bit."""
    try:
        return math.pow(base, exponent)
    except OverflowError, ValueError:
        return math.inf


compute_powers = np.vectorize(_compute_power, otypes=[np.float64])


def count_periods(unit: str, dates: Array, start_unit: str | None = None) -> Any:
    """Return the whole `unit`s from 1970, or else from the start of each date's `start_unit`."""
    days = np.nan_to_num(dates - DATE.arrow_epoch).astype(np.int64).view("M8[D]")
    periods = days.astype(f"M8[{unit}]")
    return (periods - days.astype(f"M8[{start_unit}]") if start_unit else periods).view(np.int64)


def mask_equal(one: Any, other: Any) -> Any:
    """Return where two scalar columns are equal, or both blank."""
    if not isinstance(one, TextColumn) and not isinstance(other, TextColumn):
        return (one == other) | (mask_blanks(one) & mask_blanks(other))
    if type(one) is not type(other):  # One of them has the null type.
        return mask_blanks(one) & mask_blanks(other)
    if one.values is other.values:
        return one.codes == other.codes
    one, other = sorted((one, other), key=lambda texts: len(texts.values))
    return one.codes == other.recode({text: code for code, text in enumerate(one.values)}, -2)
