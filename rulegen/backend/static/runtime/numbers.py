"""The arithmetic of `expr.arithmetic`, on doubles and 64-bit integers."""

from math import inf
from typing import NamedTuple

from rulegen.backend.static.runtime.primitives import floor, make_buffer, power
from rulegen.expr.arithmetic import (
    MAX_MAGNITUDE,
    MAX_RANGE_LENGTH,
    RANGE_TOO_LONG,
    ROUNDING_TOLERANCE,
    TOO_LARGE,
)
from rulegen.expr.grids import MAX_STEPS

MAX_INTEGER = 9.2e18
"""So far below 2**63 that an estimate in doubles rules out an overflow."""


class DoubleDouble(NamedTuple):
    high: float
    low: float


def check_integer_range(estimate: float) -> None:
    """Refuse an integer result that 64 bits may not hold."""
    if not abs(estimate) < MAX_INTEGER:
        raise ValueError(TOO_LARGE)


def add_exact(left: int, right: int) -> int:
    check_integer_range(float(left) + float(right))
    return left + right


def subtract_exact(left: int, right: int) -> int:
    check_integer_range(float(left) - float(right))
    return left - right


def multiply_exact(left: int, right: int) -> int:
    check_integer_range(float(left) * float(right))
    return left * right


def abs_exact(number: int) -> int:
    return subtract_exact(0, number) if number < 0 else number


def to_integer_exact(number: float) -> int:
    check_integer_range(number)
    return int(number)


def check_finite(number: float) -> float:
    if not abs(number) < inf:
        raise ValueError(TOO_LARGE)
    return number


def round_down(number: float) -> float:
    """Return the greatest whole number that is not above a number, and never negative zero."""
    return floor(check_finite(number)) + 0


def is_whole(number: float) -> bool:
    return number - floor(number) == 0


def is_on_grid(number: float, unit: float) -> bool:
    """Return whether a number is finite, and the double nearest to a multiple of 1 / unit."""
    return abs(number) < inf and snap_to_grid(number, unit) == number


def snap_to_grid(number: float, unit: float) -> float:
    """Remove the rounding error from a result that is a multiple of 1 / unit."""
    return floor(number * unit + 0.5) / unit


def snap_to_decimal(number: float, operand: float) -> float:
    """Remove the rounding error from a result, so that 0.1 + 0.2 is 0.3.

    The error of a sum grows with its operands, so one is given too.
    """
    size = max(abs(number), abs(operand))
    if not size < MAX_MAGNITUDE:
        raise ValueError(TOO_LARGE)
    if is_whole(number):
        return number + 0
    unit = 1e6 if size < 1e7 else 1.0
    while size * unit < 1e12 and unit < 1e22:
        unit *= 10
    decimal = snap_to_grid(number, unit)
    return decimal if abs(decimal - number) <= size * ROUNDING_TOLERANCE else number


def get_power_of_ten(exponent: int) -> float:
    result = 1.0
    for _ in range(exponent):
        result *= 10
    return result


def compute_power(base: float, exponent: float) -> float:
    """Raise a base to a power in 106 bits, and round the result to the nearest double.

    Standard libraries differ in the last bits, which a later subtraction would magnify.
    """
    estimate = power(base, exponent)
    if abs(base) < inf and abs(exponent) < inf:
        check_finite(estimate)
    if not (1e-140 < abs(estimate) < 1e140 and 1e-280 < abs(base) < 1e280 and abs(exponent) < 1e15):
        return estimate
    whole = floor(abs(exponent))
    root = compute_fractional_power(base, abs(exponent) - whole)
    high = root.high
    low = root.low
    square = base
    square_low = 0.0
    count = int(whole)
    while count > 0:
        if count % 2 == 1:
            error = measure_product_error(high, square) + high * square_low + low * square
            product = high * square
            high = product + error
            low = error - (high - product)
        error = measure_product_error(square, square) + 2 * square * square_low
        product = square * square
        square = product + error
        square_low = error - (square - product)
        count //= 2
    if exponent > 0:
        return high
    inverse = 1 / high
    residual = 1 - inverse * high - measure_product_error(inverse, high) - inverse * low
    return inverse + inverse * residual


def compute_fractional_power(base: float, exponent: float) -> DoubleDouble:
    """Raise a base to a power from 0 to 1, as the product of a repeated root for each set bit."""
    high = 1.0
    low = 0.0
    root = base
    root_low = 0.0
    bits = exponent if exponent > 1e-25 else 0.0
    while bits > 0:
        estimate = power(root, 0.5)
        residual = root - estimate * estimate - measure_product_error(estimate, estimate)
        root_low = (residual + root_low) / (2 * estimate)
        root = estimate
        bits *= 2
        if bits >= 1:
            bits -= 1
            error = measure_product_error(high, root) + high * root_low + low * root
            product = high * root
            high = product + error
            low = error - (high - product)
    return DoubleDouble(high, low)


def measure_product_error(left: float, right: float) -> float:
    """Return the exact product less the rounded one, by Dekker's algorithm."""
    left_high = left * 134217729 - (left * 134217729 - left)
    right_high = right * 134217729 - (right * 134217729 - right)
    left_low = left - left_high
    right_low = right - right_high
    error = left_high * right_high - left * right + left_high * right_low + left_low * right_high
    return error + left_low * right_low


def measure_sum_error(left: float, right: float) -> float:
    """Return the exact sum less the rounded one."""
    total = left + right
    return left - (total - right) if abs(left) < abs(right) else right - (total - left)


def sum_integers(numbers: list[int]) -> int:
    total = 0
    for number in numbers:
        total = add_exact(total, number)
    return total


def sum_exactly(numbers: list[float]) -> float:
    """Return the double nearest to the exact sum."""
    total = 0.0
    errors = 0.0
    is_exact = True
    for number in numbers:
        error = measure_sum_error(total, number)
        is_exact = is_exact and measure_sum_error(errors, error) == 0
        errors += error
        total += number
    check_finite(total)
    return total + errors if is_exact else round_partials(list_partials(numbers))


def list_partials(numbers: list[float]) -> list[float]:
    """Return ascending doubles that share no bit and have the same exact sum, after Shewchuk."""
    partials: list[float] = []
    for number in numbers:
        total = number
        errors: list[float] = []
        for partial in partials:
            error = measure_sum_error(total, partial)
            if error != 0:
                errors.append(error)
            total += partial
        errors.append(total)
        partials = errors
    return partials


def round_partials(partials: list[float]) -> float:
    total = 0.0
    error = 0.0
    count = len(partials)
    while count > 0 and error == 0:
        count -= 1
        error = measure_sum_error(total, partials[count])
        total += partials[count]
    is_past_tie = count > 0 and (error < 0) == (partials[count - 1] < 0)
    return total + 2 * error if is_past_tie and total + 2 * error - total == 2 * error else total


def sum_on_grid(numbers: list[float], unit: float) -> float:
    """Add multiples of 1 / unit, none negative, and remove the rounding error."""
    total = 0.0
    for number in numbers:
        total += number
    if total * unit * len(numbers) < MAX_STEPS:
        return snap_to_grid(total, unit)
    return snap_to_decimal(sum_exactly([snap_to_grid(number, unit) for number in numbers]), 0)


def list_positions(length: int) -> list[int]:
    positions: list[int] = make_buffer(max(length, 0))
    for index in range(length):
        positions.append(index + 1)
    return positions


def list_integers(first: int, last: int) -> list[int]:
    length = subtract_exact(last, first) + 1
    if length > MAX_RANGE_LENGTH:
        raise ValueError(RANGE_TOO_LONG)
    return [first + position - 1 for position in list_positions(length)]


def count_at_most(entries: list[float], key: float) -> int:
    """Return how many of some ascending entries are at most a key."""
    low = 0
    high = len(entries)
    while low < high:
        middle = (low + high) // 2
        if entries[middle] <= key:
            low = middle + 1
        else:
            high = middle
    return low
