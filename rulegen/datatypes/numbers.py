"""Choosing numbers that people can read, and printing them without loss."""

from math import floor, inf, log10

EXACT_INTEGERS = 2**53
"""Below this, a float holds every whole number."""


def find_roundest(low: float, high: float) -> float:
    """Return the roundest number from `low` to `high`, both finite and both included.

    Fewer digits are rounder, and so is a final 5. Among equals, the most central wins.
    """
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    coarsest = -floor(log10(max(abs(low), abs(high))))
    for digits in range(coarsest, coarsest + 17):
        for halves in (1, 2):
            try:
                candidate = round(middle * halves, digits) / halves
            except OverflowError:
                continue
            if low <= candidate <= high:
                return candidate
    return low


def to_int_if_integral(number: float) -> float:
    """Return a whole number as an `int`, so that it prints as `5` rather than `5.0`."""
    return int(number) if abs(number) < EXACT_INTEGERS and number % 1 == 0 else float(number)


def to_float(number: float) -> float:
    """Return the nearest float, which for a huge integer is infinite."""
    try:
        return float(number)
    except OverflowError:
        return inf if number > 0 else -inf
