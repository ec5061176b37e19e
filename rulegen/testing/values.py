"""Valid, invalid and boundary values of one attribute."""

from collections.abc import Callable, Iterable
from math import copysign, inf, nan
from typing import Any

from hypothesis import strategies as st

from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.types import DATE, DATETIME, NUMBER, TIME, DataType
from rulegen.model.quality.precision import is_within_precision_limit

_INVALID_VALUES: list[Any] = [None, nan, True, 1, 0.5, "", "1", "no such value", b"x", []]
_TEMPORAL_STRATEGIES: dict[DataType, Callable[..., Any]] = {
    DATE: st.dates,
    TIME: st.times,
    DATETIME: st.datetimes,
}
_MAX_SHORTENED_MAGNITUDE = 1e10
_THRESHOLD_PLACES = 6


def shorten_number(attribute: Attribute, value: Any) -> Any:
    """Return `value`, or if it is a number past the precision limit, a valid one within that.

    The double next to a threshold moves away from the threshold, and so stays on the same side.
    """
    if not attribute.type.is_numeric or value is None or value != value:
        return value
    if is_within_precision_limit(value):
        return value
    candidates: list[Any] = [attribute.generate_example(attribute.domain)]
    if abs(value) < _MAX_SHORTENED_MAGNITUDE:
        threshold = round(value, _THRESHOLD_PLACES)
        for places in reversed(range(2, _THRESHOLD_PLACES + 1)):
            step = copysign(10**-places, value - threshold)
            candidates.insert(0, round(threshold + step, places))
    valid = (x for x in candidates if is_within_precision_limit(x) and is_valid(attribute, x))
    return next(valid, value)


def make_value_strategy(attribute: Attribute) -> st.SearchStrategy[Any]:
    low: Any = attribute.min
    high: Any = attribute.max
    values: st.SearchStrategy[Any]
    if attribute.is_enumerated:
        values = st.sampled_from(attribute.choices) if attribute.choices else st.nothing()
        if attribute.type.is_categorical and attribute.unknown != "error":
            values |= st.text()
    elif attribute.type.is_temporal:
        first, last = attribute.type.extremes
        values = _TEMPORAL_STRATEGIES[attribute.type](low or first, high or last)
    else:
        numbers = st.integers() | st.integers(-(2**53), 2**53).map(float)
        if attribute.type is NUMBER:
            numbers |= st.floats(low, high, allow_nan=False)
            numbers |= st.integers(-(10**8), 10**8).map(lambda n: n / 10 ** (attribute.places or 2))
        fallback = attribute.generate_example(attribute.domain)
        values = numbers.map(lambda number: number if is_valid(attribute, number) else fallback)
    return values | st.sampled_from([None, nan]) if attribute.optional else values


def list_boundaries(attribute: Attribute, sets: Iterable[ValueSet], within: ValueSet) -> list[Any]:
    """Return the values `within` that lie on either side of each edge of the sets."""
    edges = {edge for values in sets for edge in values.edges if edge != -inf}
    codes = sorted(edges | {attribute.step_down(edge) for edge in edges})
    values = [attribute.decode(code) for code in codes if code in within]
    return ([*values, None] if within.blank else values) or [attribute.generate_example(within)]


def list_invalid_values(attribute: Attribute) -> list[Any]:
    candidates = [*_INVALID_VALUES, DATE.extremes[0]]
    if attribute.is_enumerated:
        candidates += [value.swapcase() for value in attribute.values[:3]]
    elif outside := attribute.unbounded - attribute.domain:
        candidates += list_boundaries(attribute, [attribute.domain], outside)
    return [value for value in candidates if not is_valid(attribute, value)]


def is_valid(attribute: Attribute, value: object) -> bool:
    try:
        attribute.encode(value)
    except ValueError:
        return False
    return True
