"""The columns of a model: what each may hold, and how its values map to codes and back."""

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import count
from math import ceil, floor, inf, nan, nextafter
from numbers import Real
from typing import Any, Literal, NamedTuple, cast

from msgspec import Struct, field

from rulegen.datatypes.formatting import describe_condition, describe_domain
from rulegen.datatypes.numbers import find_roundest
from rulegen.datatypes.text_matching import PADDING, SpellingIndex
from rulegen.datatypes.types import BOOLEAN, CATEGORY, DATE, INTEGER, NUMBER, DataType, TemporalType
from rulegen.datatypes.value_set import Code, ExclusiveBound, ValueSet, cache_per_attribute

Operator = Literal["<", "<=", ">", ">=", "=="]
Value = str | bool | float | dt.date | dt.time | None
Bound = float | dt.date | dt.time
Label = str | bool | int | float
BOUND_KEYS = {">=": "min", ">": "above", "<=": "max", "<": "below"}
"""The key that declares each kind of limit."""


class Limit(NamedTuple):
    """One end of a span, as it is printed and tested: the `<= 5` of `x <= 5`."""

    operator: Operator
    value: Value


class Attribute(Struct, frozen=True, dict=True):
    """A column that rules can test."""

    name: str
    type: DataType
    values: tuple[str, ...] = ()
    """Those of a category or an ordered attribute."""
    min: Bound | None = None
    max: Bound | None = None
    optional: bool = False
    unknown: Literal["error", "blank", "other"] = "error"
    """What text outside `values` counts as. `other` is one more value, coded after the rest."""
    label: str = ""
    question: str = ""
    changeable: bool = True
    """Whether a consultation may suggest another value for it."""
    places: int | None = None
    """The most decimals that a number has. Its codes are then as discrete as an integer's."""
    case_sensitive: bool = False
    """Whether texts that differ only in letter case are different, as under `type: text`."""
    spellings: tuple[str, ...] = ()
    """The other spellings of `values`, or of blank, that the examples held.

    SQL cannot normalize Unicode, so it lists these. They do not change what the model decides.
    """
    normalize: bool = True
    """If false, text is taken as it is given, as a DMN engine takes it: unstripped, "" included."""
    excludes_min: bool = False
    excludes_max: bool = False
    """Whether the limit itself is invalid. A discrete type has the next value as its limit."""

    @cached_property
    def title(self) -> str:
        return self.label or self.name

    @cached_property
    def is_enumerated(self) -> bool:
        """Whether the values are listed, rather than a range of numbers, dates or times."""
        return self.type.is_enumerated

    @cached_property
    def choices(self) -> tuple[str | bool, ...]:
        """The values of an enumerated attribute, by code."""
        return (False, True) if self.type is BOOLEAN else self.values

    @cached_property
    def index(self) -> dict[str | bool, int]:
        """The code of each choice."""
        return {value: code for code, value in enumerate(self.choices)}

    @cached_property
    def spelling_index(self) -> SpellingIndex:
        return SpellingIndex(
            self.values, case_sensitive=self.case_sensitive, normalize=self.normalize
        )

    @property
    def is_normalized(self) -> bool:
        """Whether it holds text that is stripped, and matched to `values` in any spelling."""
        return self.normalize and self.type.is_categorical

    @property
    def text_options(self) -> tuple[bool, bool]:
        """The settings that say which texts are spellings of one value."""
        return self.case_sensitive and self.normalize, self.normalize

    @property
    def accepts_empty_text(self) -> bool:
        """Whether "" is a value of its own: in a required `text`, or without `normalize`."""
        is_required_text = self.case_sensitive and not self.optional
        return self.unknown == "other" and (is_required_text or not self.normalize)

    @property
    def bounds(self) -> list[Limit]:
        """The declared limits, which every valid value satisfies."""
        low = Limit(">" if self.excludes_min else ">=", self.min)
        high = Limit("<" if self.excludes_max else "<=", self.max)
        return [limit for limit in (low, high) if limit.value is not None]

    @cached_property
    def domain(self) -> ValueSet:
        """Every valid value."""
        if self.is_enumerated:
            code_count = len(self.choices) + (1 if self.unknown == "other" else 0)
            return ValueSet.from_span(0, code_count, self.optional)
        first, last = self.type.extremes
        low = first if self.min is None else self.min
        high = last if self.max is None else self.max
        operators = {limit.operator for limit in self.bounds}
        start = -inf if low is None else self._compute_edge(low, exclusive=">" in operators)
        stop = None if high is None else self._compute_edge(high, exclusive="<" not in operators)
        return ValueSet.from_span(start, stop, self.optional)

    @cached_property
    def unbounded(self) -> ValueSet:
        """Every number, date or time, whatever `min` and `max` say."""
        return Attribute(self.name, self.type, places=self.places).domain

    @cached_property
    def cache(self) -> dict[object, Any]:
        """The results of `cache_per_attribute` functions."""
        return {}

    @cache_per_attribute
    def describe(self, values: ValueSet) -> str:
        """Return a condition: "age is young or pre-presbyopic"."""
        return describe_condition(self, values)

    # From values to codes

    def encode(self, value: object) -> Code:
        """Return the code of a record's `value`, or raise ValueError saying what is allowed."""
        return self.to_code(self.validate(value))

    @cached_property
    def validate(self) -> Callable[[object], Value]:
        """A function from a record's value to what formulas take, which raises as `encode` does."""
        to_code, domain, index = self.to_code, self.domain, self.index
        is_text, is_temporal = self.type.is_categorical, self.type.is_temporal

        def validate(original: Any) -> Any:
            value = original if type(original) in _BUILTIN_TYPES else to_builtin(original)
            if is_text and isinstance(value, str) and value not in index:
                value = self.read_text(value)
            code = to_code(value)
            if code == code and code in domain:
                if code is None:
                    return None
                if self.places is None or self._has_valid_places(code):
                    return self.type.decode(code) if is_temporal else value
            if isinstance(self.type, TemporalType) and isinstance(value, str):
                raise ValueError(f"{self.name} must be {self.type.class_noun}, not {original!r}")
            raise ValueError(f"{self.name} must be {describe_domain(self)}, not {original!r}")

        return validate

    def read_text(self, text: str) -> str | None:
        """Return the listed value that `text` spells, or else `text` stripped, or None if empty.

        Raise ValueError if it could be more than one listed value.
        """
        if not self.normalize:
            return text
        matches = self.spelling_index.find_matches(text) if self.values else ()
        if len(matches) > 1:
            choices = " or ".join(map(repr, matches))
            raise ValueError(f"{self.name} must be spelled as {choices}, not {text!r}")
        if matches:
            return matches[0]
        stripped = text.strip(PADDING)
        return stripped if stripped or self.accepts_empty_text else None

    def _has_valid_places(self, code: float) -> bool:
        if self.places is None or code % 1 == 0:
            return True
        return (code * self.unit + 0.5) // 1 / self.unit == code

    @cached_property
    def unit(self) -> int:
        """How many steps of the last decimal place make 1."""
        return int(10 ** (self.places or 0))

    @cached_property
    def to_code(self) -> Callable[[Any], Code]:
        """A function from a value to its code, whether in range or not, or NaN if it has none."""
        if not self.is_enumerated:
            return self.type.encode
        index: dict[Any, int] = self.index
        python_type = self.type.python_type
        unlisted = {"error": nan, "blank": None, "other": len(self.values)}[self.unknown]

        def to_code(value: Any) -> Code:
            if isinstance(value, python_type):
                return index.get(value, unlisted)
            return None if value is None else nan

        return to_code

    def select(self, operator: Operator, value: Value) -> ValueSet:
        """Return the valid values `x`, blank aside, for which `x <operator> value` holds."""
        start, stop = -inf, None
        if operator in {">", ">=", "=="}:
            start = self._compute_edge(value, exclusive=operator == ">")
        if operator in {"<", "<=", "=="}:
            stop = self._compute_edge(value, exclusive=operator != "<")
        return ValueSet.from_span(start, stop) & self.domain

    def _compute_edge(self, value: Any, exclusive: bool) -> float:
        """Return the first code above `value` if `exclusive`, or else the first at or above it."""
        if self.type is NUMBER:
            if exclusive:
                return ExclusiveBound(self.step_up(value))
            return float(value) if self._has_valid_places(value) else self.step_up(value)
        if self.type is not INTEGER:
            value = self.index[value] if self.is_enumerated else self.type.encode(value)
        return ExclusiveBound(floor(value) + 1) if exclusive else ceil(value)

    # From codes to values

    def decode(self, code: Code) -> Value:
        """Return the value that has this code. For "any other text", generate an unlisted one."""
        if code is None:
            return None
        if not self.is_enumerated:
            return cast(Value, self.type.decode(code))
        if code < len(self.choices):
            return self.choices[int(code)]
        others = ("other" + "_" * n for n in count())
        return next(text for text in others if not self.spelling_index.find_matches(text))

    def step_down(self, code: float) -> float:
        """Return the code just below this one."""
        return 0 - self.step_up(-code) if self.type is NUMBER else code - 1

    def step_up(self, code: float) -> float:
        """Return the code just above this one."""
        if self.type is not NUMBER:
            return code + 1
        if self.places is None or abs(code) == inf:
            return nextafter(code, inf)
        steps = floor(Decimal(repr(float(code))).scaleb(self.places)) + 1
        return max(steps / self.unit, nextafter(code, inf))

    def iter_limits(
        self, values: ValueSet, within: ValueSet | None = None
    ) -> Iterator[list[Limit]]:
        """Yield, for each span of the set, the limits that a value must satisfy to be in that span.

        A limit is left out if every value `within` (by default, every valid value) satisfies it.
        """
        outer = (self.domain if within is None else within).edges
        top = outer[-1] if outer and len(outer) % 2 == 0 else None
        for start, stop in values.iter_spans():
            limits = []
            if not outer or start > outer[0]:
                limits.append(self._make_limit(start, ">=", ">"))
            if stop is not None and (top is None or stop < top):
                limits.append(self._make_limit(stop, "<", "<="))
            if len(limits) == 2 and stop is not None and self.step_down(stop) == start:
                limits = [Limit("==", self.decode(start))]
            yield limits

    def _make_limit(self, edge: float, inclusive: Operator, exclusive: Operator) -> Limit:
        if isinstance(edge, ExclusiveBound):
            return Limit(exclusive, self.decode(self.step_down(edge)))
        return Limit(inclusive, self.decode(edge))

    @cache_per_attribute
    def generate_example(self, values: ValueSet) -> Value:
        """Return a readable member of a set of valid values. It is blank only if it must be."""
        if not values.edges:
            return None
        start, stop = next(values.iter_spans())
        last = inf if stop is None else self.step_down(stop)
        if self.is_enumerated or start == last:
            return self.decode(start)
        if isinstance(self.type, TemporalType):
            return self.decode(self.type.choose_example(start, last))
        if start == -inf and last == inf:
            return 0
        # Near the one limit that there is, rather than near infinity.
        low = max(last - max(abs(last) / 4, 1), -_LARGEST) if start == -inf else start
        high = min(start + max(abs(start) / 4, 1), _LARGEST) if last == inf else last
        if start == -inf and last >= 0:
            low = max(low, 0)
        number = find_roundest(low, high)
        places = 0 if self.type is INTEGER else self.places
        return self.decode(number if places is None else round(number, places))


class Outcome(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, dict=True):
    """A column that the rules decide, and the labels that it can take. Dates are ISO text."""

    name: str
    values: tuple[Label, ...]
    label: str = ""
    stated_type: DataType | None = field(name="type", default=None)
    """Its type, if the values alone would suggest another."""

    @property
    def title(self) -> str:
        return self.label or self.name

    @cached_property
    def type(self) -> DataType:
        if self.stated_type:
            return self.stated_type
        if any(isinstance(label, str) for label in self.values):
            return DATE if all(map(_is_iso_date, self.values)) else CATEGORY
        return BOOLEAN if all(isinstance(label, bool) for label in self.values) else NUMBER

    @cached_property
    def attribute(self) -> Attribute:
        """The outcome as a column that data can hold, or that other rules can test."""
        values = tuple(map(str, self.values)) if self.type.is_categorical else ()
        return Attribute(self.name, self.type, values, label=self.label)

    @cached_property
    def grades(self) -> tuple[int, ...]:
        """The index of each of `values` in their order, which is as listed if they are texts."""
        ordered: Any = self.values
        ordered = ordered if self.type.is_categorical else sorted(ordered)
        indexes = {label: index for index, label in enumerate(ordered)}
        return tuple(indexes[label] for label in self.values)

    def to_value(self, label: Label | None) -> Value:
        """Return a label as formulas and later rules take it."""
        return cast(Value, self.type.from_json(label))


def _is_iso_date(label: Label) -> bool:
    with suppress(ValueError):
        return dt.date.fromisoformat(str(label)).isoformat() == label
    return False


_LARGEST = nextafter(inf, 0)
_BUILTIN_TYPES = frozenset({str, int, bool, dt.date, dt.time, type(None)})


def to_builtin(value: Any) -> object:
    """Return a NumPy scalar, Decimal or Fraction as Python's own, and any blank as None."""
    if type(value) is float or type(value) in _BUILTIN_TYPES:
        return value if value == value else None
    if hasattr(value, "dtype") and getattr(value, "shape", None) == ():
        if getattr(value, "mask", False):
            return None
        # In nanoseconds, NumPy would give a time as a plain number.
        kind = getattr(value.dtype, "kind", None)
        value = (value.astype(f"{kind}8[us]") if kind in {"M", "m"} else value).item()
    if isinstance(value, Decimal | Real) and not isinstance(value, int):
        value = float(value)
    if isinstance(value, float | dt.date) and value != value:  # NaN or pandas.NaT
        return None
    return None if type(value).__name__ == "NAType" else value
