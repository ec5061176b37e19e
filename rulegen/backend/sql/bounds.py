"""Static bounds on the magnitude of a double, which show where an operation needs no guard."""

from collections.abc import Iterable
from math import inf, ulp
from sys import float_info
from typing import NamedTuple

from rulegen.datatypes import Attribute
from rulegen.datatypes.numbers import to_float
from rulegen.datatypes.types import NUMBER

SMALLEST_DOUBLE = ulp(0.0)


class Bounds(NamedTuple):
    """The least nonzero magnitude and the greatest. Only an infinite `high` admits NaN.

    Rounding is monotonic, so an operation on the bounds is a bound on the operation.
    """

    low: float = SMALLEST_DOUBLE
    high: float = inf

    @classmethod
    def from_constant(cls, number: float) -> Bounds:
        magnitude = abs(to_float(number))
        return cls(magnitude or inf, magnitude)

    @classmethod
    def from_attribute(cls, attribute: Attribute) -> Bounds:
        """Return the bounds on the valid values of a numeric `attribute`."""
        minimum, maximum = (
            to_float(limit) if isinstance(limit, int | float) else default
            for limit, default in ((attribute.min, -inf), (attribute.max, inf))
        )
        low, high = max(minimum, -maximum, SMALLEST_DOUBLE), max(abs(minimum), abs(maximum))
        if attribute.type is NUMBER and attribute.places is None:
            return cls(low, high)
        return cls(max(low, 1 / attribute.unit), min(high, float_info.max))

    @classmethod
    def merge(cls, alternatives: Iterable[Bounds]) -> Bounds:
        lows, highs = zip(*alternatives, strict=True)
        return cls(min(lows), max(highs))

    def add(self, other: Bounds) -> Bounds:
        """Return the bounds on a sum or a difference, which can cancel to the last bit."""
        return Bounds(ulp(min(self.low, other.low)), self.high + other.high)

    def multiply(self, other: Bounds) -> Bounds:
        """Return the bounds on a product. `low` is 0 if it can underflow."""
        high = inf if inf in {self.high, other.high} else self.high * other.high
        return Bounds(self.low * other.low, high)

    def divide(self, other: Bounds) -> Bounds:
        """Return the bounds on a quotient by a nonzero divisor. `low` is 0 if it can underflow."""
        low = self.low / min(other.high or 1, float_info.max)
        return Bounds(low, inf if self.high == inf else self.high / other.low)
