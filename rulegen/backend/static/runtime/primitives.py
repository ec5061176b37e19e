"""The operators that the runtime calls as functions. Each body says what a backend must do."""

import datetime as dt
import math
from collections.abc import Mapping
from typing import Any

from rulegen.datatypes.types import DATETIME, TIME

type Index[Key] = Mapping[Key, int]


def floor(number: float) -> float:
    return float(math.floor(number))


def power(base: float, exponent: float) -> float:
    return math.pow(base, exponent)


def sort[Item](keys: list[int], items: list[Item]) -> list[Item]:
    return [item for _, item in sorted(zip(keys, items, strict=True), key=lambda pair: pair[0])]


def make_buffer[Item](capacity: int) -> list[Item]:
    return []


def to_code_points(text: str) -> list[int]:
    return [*map(ord, text)]


def from_code_points(points: list[int]) -> str:
    return "".join(map(chr, points))


def slice_code_points(text: str, start: int, end: int) -> str:
    return text[start:end]


def is_ascii(text: str) -> bool:
    return text.isascii()


def to_ascii_upper_case(text: str) -> str:
    return text.upper()


def to_ascii_lower_case(text: str) -> str:
    return text.lower()


def strip_characters(text: str, characters: str) -> str:
    return text.strip(characters)


def starts_with(text: str, prefix: str) -> bool:
    return text.startswith(prefix)


def split_text(text: str, separator: str) -> list[str]:
    return text.split(separator)


def join_texts(texts: list[str], separator: str) -> str:
    return separator.join(texts)


def format_number(number: float) -> str:
    return repr(number)


def parse_integer(text: str) -> int:
    return int(text)


def make_index[Key](keys: list[Key]) -> Index[Key]:
    return {key: index for index, key in reversed([*enumerate(keys)])}


def find_index[Key](index: Index[Key], key: Key) -> int:
    return index.get(key, -1)


def to_ordinal(date: dt.date) -> int:
    return date.toordinal()


def from_ordinal(ordinal: int) -> dt.date:
    return dt.date.fromordinal(ordinal)


def to_seconds(time: dt.time) -> int:
    return int(TIME.encode(time) or 0)


def from_seconds(seconds: int) -> dt.time:
    return dt.time(seconds // 3600, seconds // 60 % 60, seconds % 60)


def to_timestamp(datetime: dt.datetime) -> int:
    return int(DATETIME.encode(datetime) or 0)


def from_timestamp(seconds: int) -> dt.datetime:
    return dt.datetime(1970, 1, 1) + dt.timedelta(seconds=seconds)


def to_text(given: Any) -> str | None:
    return given if isinstance(given, str) else None


def to_boolean(given: Any) -> bool | None:
    return given if isinstance(given, bool) else None


def to_number(given: Any) -> float | None:
    return float(given) if type(given) in {int, float} and not is_missing(given) else None


def is_missing(given: Any) -> bool:
    return given is None or given != given


def read_field(record: dict[str, Any], key: str) -> Any:
    return record.get(key)


def to_sequence(given: Any) -> list[Any] | None:
    return given if isinstance(given, list) else None


def to_record(given: Any) -> dict[str, Any] | None:
    return given if isinstance(given, dict) else None
