"""The data types. A scalar type is a singleton, so compare it with `is`. Lists and records nest.

A numeric or temporal type maps its values to *codes* on one number line. The codes of an
enumerated type are indexes into an attribute's values, so `Attribute` computes those.
"""

import datetime as dt
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import ceil, nan
from typing import Any, ClassVar

lazy import pyarrow as pa

from rulegen.datatypes.numbers import EXACT_INTEGERS, to_float, to_int_if_integral
from rulegen.language import message

SECONDS_PER_DAY = 86_400


class DataType:
    """The type of an attribute, an expression or a result."""

    name: ClassVar[str]
    """As specs and model files spell it."""
    python_type: ClassVar[type]
    noun: ClassVar[str]
    """A message that names one value, such as "a whole number"."""
    input_pattern: ClassVar[str] = ""
    """What follows `noun` on a form, if a value's notation is not obvious."""
    input_hint: ClassVar[str] = ""
    """A message that shows the notation, for an answer that cannot be parsed."""
    smt_sort: ClassVar[str] = "Int"
    array_type: ClassVar[str] = "float64"
    """The NumPy type of a column of codes. Blank is NaN, or -1 among integers."""
    arrow_epoch: ClassVar[int] = 0
    """The code of the value that Arrow stores as 0."""
    is_numeric: ClassVar[bool] = False
    is_temporal: ClassVar[bool] = False
    is_categorical: ClassVar[bool] = False
    """Whether its values are texts that an attribute lists."""
    is_enumerated: ClassVar[bool] = False
    """Whether its values are listed, rather than a range."""
    is_ordered: ClassVar[bool] = False
    extremes: ClassVar[tuple[Any, Any]] = None, None
    """The least and the greatest value, or None where there is no limit."""
    limit_phrases: ClassVar[dict[str, str]] = {
        "<": message("below {limit}"),
        "<=": message("at most {limit}"),
        ">": message("above {limit}"),
        ">=": message("at least {limit}"),
        "==": message("{limit}"),
        "=": message("the same as {limit}"),
        "!=": message("not the same as {limit}"),
    }
    """A message for each comparison operator."""
    increase_phrase: ClassVar[str] = message("raising {name}")
    """How a trend names an increase of its input."""
    raises_phrase: ClassVar[str] = message("raises {name}")
    lowers_phrase: ClassVar[str] = message("lowers {name}")

    @property
    def expression_type(self) -> DataType:
        """The type that formulas see for an attribute of this type."""
        return self

    @property
    def base_type(self) -> DataType:
        """The most general type that holds all values of this one."""
        return self

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.from_numpy_dtype(self.python_type)

    def encode(self, value: object) -> float | None:
        """Return the code of `value`: None for a blank, and NaN if it is not of this type."""
        return None if value is None else nan

    def decode(self, code: float) -> Any:
        """Return the value whose code is `code`."""
        return to_int_if_integral(code)

    def format(self, value: Any) -> str:
        """Return `value` as a cell, a sheet or a message spells it."""
        return str(value)

    def to_json(self, value: Any) -> Any:
        """Return `value` as a model file stores it."""
        return value

    def from_json(self, value: Any) -> Any:
        """Return the value that a model file stores as `value`."""
        return value

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Pickle a singleton as the name of its global."""
        module = sys.modules[type(self).__module__]
        return next(name for name, value in vars(module).items() if value is self)


class NumberType(DataType):
    name, python_type, noun, smt_sort = "number", float, message("a number"), "Real"
    is_numeric = is_ordered = True

    def encode(self, value: Any) -> float | None:
        if type(value) is float:
            return value
        if isinstance(value, (float, int)) and type(value) is not bool:
            return to_float(value)
        return super().encode(value)

    def format(self, value: float) -> str:
        return repr(to_int_if_integral(value))


class IntegerType(DataType):
    name, python_type, noun = "integer", int, message("a whole number")
    is_numeric = is_ordered = True

    @property
    def base_type(self) -> DataType:
        return NUMBER

    def encode(self, value: Any) -> float | None:
        if type(value) is int and -EXACT_INTEGERS < value < EXACT_INTEGERS:
            return float(value)
        if isinstance(value, (int, float)) and type(value) is not bool and value % 1 == 0:
            return to_float(value)
        return super().encode(value)


class BooleanType(DataType):
    name, python_type, noun, smt_sort = "boolean", bool, "true or false", "Bool"
    array_type, is_enumerated = "int8", True
    increase_phrase = message("{name} going from false to true")
    raises_phrase = message("turns {name} from false to true")
    lowers_phrase = message("turns {name} from true to false")

    def format(self, value: bool) -> str:
        return "true" if value else "false"


class TextType(DataType):
    """Text in formulas. An attribute that holds text is a category."""

    name, python_type, noun = "text", str, "text"


class CategoryType(DataType):
    name, python_type, noun = "category", str, "text"
    is_categorical = is_enumerated = True

    @property
    def expression_type(self) -> DataType:
        return TEXT


class OrderedType(CategoryType):
    name = "ordered"
    is_ordered = True

    @property
    def base_type(self) -> DataType:
        return CATEGORY


class TemporalType(DataType):
    """A type whose values are stored as ISO 8601 text."""

    python_type: ClassVar[type[dt.date | dt.time]]
    is_temporal = is_ordered = True
    limit_phrases = DataType.limit_phrases | {
        "<": message("before {limit}"),
        "<=": message("at or before {limit}"),
        ">": message("after {limit}"),
        ">=": message("at or after {limit}"),
    }
    increase_phrase = message("a later {name}")
    raises_phrase = message("makes {name} later")
    lowers_phrase = message("makes {name} earlier")

    @property
    def class_noun(self) -> str:
        """What a Python caller must pass instead of text, as in "a datetime.date"."""
        return f"a datetime.{self.python_type.__name__}"

    def format(self, value: Any) -> str:
        return str(value.isoformat())

    def to_json(self, value: Any) -> Any:
        return None if value is None else value.isoformat()

    def from_json(self, value: Any) -> Any:
        return self.python_type.fromisoformat(value) if isinstance(value, str) else value

    def choose_example(self, first: float, last: float) -> float:
        """Return a code from `first` to `last` whose value is easy to read."""
        raise NotImplementedError


class DateType(TemporalType):
    """The code of a date is its ordinal."""

    name, python_type, noun = "date", dt.date, message("a date")
    input_pattern, input_hint = " (YYYY-MM-DD)", message("Write a date as 2030-12-31.")
    extremes, arrow_epoch = (dt.date.min, dt.date.max), dt.date(1970, 1, 1).toordinal()
    limit_phrases = TemporalType.limit_phrases | {
        "<=": message("on or before {limit}"),
        ">=": message("on or after {limit}"),
    }

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.date32()

    def encode(self, value: object) -> float | None:
        return value.toordinal() if isinstance(value, dt.date) else super().encode(value)

    def decode(self, code: float) -> dt.date:
        return dt.date.fromordinal(int(code))

    def choose_example(self, first: float, last: float) -> float:
        return first if first > 1 else min(last, dt.date(2000, 1, 1).toordinal())


class TimeType(TemporalType):
    """The code of a time of day is its count of seconds since midnight."""

    name, python_type, noun = "time", dt.time, message("a time")
    input_pattern, input_hint = " (HH:MM)", message("Write a time as 07:30.")
    extremes = dt.time.min, dt.time.max

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.time32("s")

    def encode(self, value: object) -> float | None:
        if isinstance(value, dt.time) and value.tzinfo is None:
            return value.hour * 3600 + value.minute * 60 + value.second
        return super().encode(value)

    def decode(self, code: float) -> dt.time:
        return dt.time(int(code // 3600), int(code // 60 % 60), int(code % 60))

    def format(self, value: dt.time) -> str:
        return value.isoformat("auto" if value.second or value.microsecond else "minutes")

    def choose_example(self, first: float, last: float) -> float:
        rounded_up = (ceil(first / step) * step for step in (3600, 60, 1))
        return next(code for code in rounded_up if code <= last)


class DateTimeType(TemporalType):
    """The code of a datetime is its count of seconds since 1970, in UTC if it has an offset."""

    name, python_type, noun = "datetime", dt.datetime, message("a date and time")
    input_pattern = " (YYYY-MM-DD HH:MM)"
    input_hint = message("Write a date and time as 2030-12-31 07:30.")
    extremes = dt.datetime.min, dt.datetime.max

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.timestamp("s")

    def encode(self, value: object) -> float | None:
        if not isinstance(value, dt.date):
            return super().encode(value)
        seconds = (value.toordinal() - DateType.arrow_epoch) * SECONDS_PER_DAY
        if isinstance(value, dt.datetime):
            seconds += value.hour * 3600 + value.minute * 60 + value.second
            if offset := value.utcoffset():
                seconds -= int(offset.total_seconds())
        return seconds

    def decode(self, code: float) -> dt.datetime:
        return dt.datetime(1970, 1, 1) + dt.timedelta(seconds=int(code))

    def choose_example(self, first: float, last: float) -> float:
        if self.decode(first) == dt.datetime.min:
            first = max(first, min(last - SECONDS_PER_DAY, self.encode(dt.date(2000, 1, 1)) or 0))
        rounded_up = (ceil(first / step) * step for step in (SECONDS_PER_DAY, 3600, 60, 1))
        return next(code for code in rounded_up if code <= last)


class NullType(DataType):
    """The type of an expression that is always blank."""

    name, python_type, noun = "null", type(None), "null"

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.null()

    def format(self, value: None) -> str:
        return "blank"


class CompositeType(DataType):
    """A type that is made of others. Equal parts make equal types."""

    python_type = tuple
    __reduce__ = object.__reduce__


@dataclass(frozen=True)
class ListType(CompositeType):
    name, noun = "list", "a list"

    item_type: DataType

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.list_(self.item_type.arrow_type)


@dataclass(frozen=True)
class RecordType(CompositeType):
    name, noun = "record", "a record"

    fields: tuple[tuple[str, DataType], ...]
    """The name and the type of each field, in order."""

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.struct([(name, type.arrow_type) for name, type in self.fields])


CATEGORY: DataType = CategoryType()
ORDERED: DataType = OrderedType()
NUMBER: DataType = NumberType()
INTEGER: DataType = IntegerType()
BOOLEAN: DataType = BooleanType()
DATE: DataType = DateType()
TIME: DataType = TimeType()
DATETIME: DataType = DateTimeType()
TEXT: DataType = TextType()
NULL_TYPE: DataType = NullType()

ATTRIBUTE_TYPES: Mapping[str, DataType] = {
    type.name: type for type in (CATEGORY, ORDERED, NUMBER, INTEGER, BOOLEAN, DATE, TIME, DATETIME)
}
"""The types that an attribute can have, by name."""
_SCALAR_TYPES = BOOLEAN, INTEGER, NUMBER, TEXT, DATETIME, DATE, TIME, NULL_TYPE
"""Each stands before the types of its Python base classes, as `bool` does before `int`."""


def convert_to_utc(value: dt.datetime) -> dt.datetime | None:
    """Return `value` to the second and without a zone, or None if UTC has no such year."""
    with suppress(OverflowError):
        return value.replace(microsecond=0, tzinfo=None) - (value.utcoffset() or dt.timedelta())
    return None


def to_json(value: object) -> Any:
    """Return the scalar `value` as JSON holds it. An integral number is an `int`."""
    if isinstance(value, float):
        return to_int_if_integral(value)
    return get_type_of(value).to_json(value)


def get_item_type(type: DataType) -> DataType:
    """Return the type of an item of the list `type`. Any other type is returned unchanged."""
    return type.item_type if isinstance(type, ListType) else type


def get_scalar_type(type: DataType) -> DataType:
    """Return the type within all the lists of `type`."""
    return get_scalar_type(type.item_type) if isinstance(type, ListType) else type


def get_type_of(value: object) -> DataType:
    """Return the type of the scalar `value`. That of any other object is text."""
    python_type: type = type(value)
    return _find_type(python_type)


@cache
def _find_type(python_type: type) -> DataType:
    return next((t for t in _SCALAR_TYPES if issubclass(python_type, t.python_type)), TEXT)
