"""Decimal arithmetic on doubles.

A double has a relative error of 1e-16 against the decimal that it represents, and each operation
adds as much. A result within that error of a decimal of 13 digits is snapped to that decimal. Any
other, such as a third, is unchanged: see `denominators`.

Each target has these functions in its own language, with the same operations in the same order.
"""

import math
from collections.abc import Iterable, Sequence

DIGITS = 13
ROUNDING_TOLERANCE = 4e-15
"""The relative error that 36 roundings can accumulate."""
QUOTIENT_TOLERANCE = 3 * ROUNDING_TOLERANCE
"""The relative difference within which two doubles stand for the same non-terminating quotient."""
SHORT_SUM_LENGTH = 32
"""The most addends whose error `ROUNDING_TOLERANCE` covers. A longer sum's grows linearly."""
MAX_DECIMAL_EXPONENT = 22
"""The last power of ten that a double holds exactly."""
MAX_MAGNITUDE = 1e300
MAX_RANGE_LENGTH = 10_000
"""The most integers in `for i in first..last`. The build proves that no range has more."""
RANGE_TOO_LONG = f"a range has more than {MAX_RANGE_LENGTH:,} numbers"
TOO_LARGE = "a formula's result is too large to compute"


def snap_to_decimal(number: float, operand: float = 0) -> float:
    """Return `number` without rounding error. For a sum, that scales with its `operand` too."""
    size = max(abs(number), abs(operand))
    if not size < MAX_MAGNITUDE:
        raise ValueError(TOO_LARGE)
    if number % 1 == 0:
        return number + 0  # Never -0.0.
    unit = 10.0 ** min(max(DIGITS - 1 - math.floor(math.log10(size)), 0), MAX_DECIMAL_EXPONENT)
    decimal = math.floor(number * unit + 0.5) / unit
    return decimal if abs(decimal - number) <= size * ROUNDING_TOLERANCE else number


def sum_decimals(numbers: Iterable[float]) -> float:
    """Add in order, as `sum` does not in every version of Python."""
    result = size = count = 0.0
    for number in numbers:
        result += number
        size += abs(number)
        count += 1
    return snap_to_decimal(result, size * max(1, count / SHORT_SUM_LENGTH))


def sum_exactly(numbers: Sequence[float]) -> float:
    """Return the double nearest to the sum of `numbers`, or an `int` if each is one."""
    if {*map(type, numbers)} <= {int}:
        return sum(numbers)
    try:
        return math.fsum(numbers)
    except ValueError:  # It has infinities of both signs.
        raise ValueError(TOO_LARGE) from None


def list_integers(first: float, last: float) -> tuple[int, ...]:
    if last - first >= MAX_RANGE_LENGTH:
        raise ValueError(RANGE_TOO_LONG)
    return tuple(range(int(first), int(last) + 1))


def compute_power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        raise ValueError(TOO_LARGE) from None
