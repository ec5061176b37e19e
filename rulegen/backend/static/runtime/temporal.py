"""Dates and times as ISO 8601 text."""

import datetime as dt
from typing import Any

from rulegen.backend.static.runtime.primitives import (
    from_code_points,
    from_ordinal,
    from_seconds,
    from_timestamp,
    parse_integer,
    starts_with,
    to_code_points,
    to_seconds,
    to_text,
    to_timestamp,
)
from rulegen.backend.static.runtime.text import slice_text
from rulegen.datatypes.types import SECONDS_PER_DAY

_MAX_ORDINAL = dt.date.max.toordinal()
_EPOCH_SECONDS = dt.date(1970, 1, 1).toordinal() * SECONDS_PER_DAY


def get_time_of_day(moment: dt.datetime) -> dt.time:
    return from_seconds((to_timestamp(moment) + _EPOCH_SECONDS) % SECONDS_PER_DAY)


def pad_digits(number: int, width: int) -> str:
    return slice_text(f"{number + 10000}", 6 - width, width)


def format_date(date: dt.date) -> str:
    return f"{pad_digits(date.year, 4)}-{pad_digits(date.month, 2)}-{pad_digits(date.day, 2)}"


def format_time(time: dt.time) -> str:
    seconds = to_seconds(time)
    hours = pad_digits(seconds // 3600, 2)
    return f"{hours}:{pad_digits(seconds // 60 % 60, 2)}:{pad_digits(seconds % 60, 2)}"


def format_datetime(moment: dt.datetime) -> str:
    date = from_ordinal((to_timestamp(moment) + _EPOCH_SECONDS) // SECONDS_PER_DAY)
    return f"{format_date(date)}T{format_time(get_time_of_day(moment))}"


def mask_digits(text: str) -> str:
    """Return a text with 0 for each digit."""
    return from_code_points([48 if 48 <= point <= 57 else point for point in to_code_points(text)])


def read_digits(text: str, start: int, length: int) -> int:
    return parse_integer(slice_text(text, start, length))


def parse_ordinal(text: str) -> int:
    """Return the ordinal of the date YYYY-MM-DD, or -1 if there is no such day."""
    if mask_digits(text) != "0000-00-00":
        return -1
    month = read_digits(text, 6, 2)
    day = read_digits(text, 9, 2)
    year = read_digits(text, 1, 4) - (1 if month < 3 else 0)
    since_march = ((month + 9) % 12 * 153 + 2) // 5
    ordinal = year * 365 + year // 4 - year // 100 + year // 400 + since_march + day - 306
    if 1 <= month <= 12 and 1 <= ordinal <= _MAX_ORDINAL and from_ordinal(ordinal).day == day:
        return ordinal
    return -1


def measure_time(text: str) -> int:
    """Return the length of the HH:MM, with any seconds and fraction, that starts a text."""
    mask = mask_digits(text)
    if not starts_with(mask, "00:00:00"):
        return 5
    if not starts_with(mask, "00:00:00.0"):
        return 8
    points = to_code_points(mask)
    length = 10
    while length < len(points) and points[length] == 48:
        length += 1
    return length


def parse_seconds(text: str) -> int:
    """Return the seconds from midnight to the time that starts a text, or -1 if none does."""
    if not starts_with(mask_digits(text), "00:00"):
        return -1
    hours = read_digits(text, 1, 2)
    minutes = read_digits(text, 4, 2)
    seconds = read_digits(text, 7, 2) if measure_time(text) > 5 else 0
    if hours > 23 or minutes > 59 or seconds > 59:
        return -1
    return hours * 3600 + minutes * 60 + seconds


def parse_offset(text: str) -> int | None:
    """Return the seconds by which a zone, such as Z or +05:30, is ahead of UTC."""
    if text == "" or text == "Z":
        return 0
    mask = mask_digits(slice_text(text, 2, len(text)))
    has_minutes = mask == "0000" or mask == "00:00"
    if not (has_minutes or mask == "00" or mask == "00:"):
        return None
    minutes = slice_text(text, len(text) - 1, 2) if has_minutes else "00"
    seconds = parse_seconds(f"{slice_text(text, 2, 2)}:{minutes}")
    if seconds >= 0 and starts_with(text, "+"):
        return seconds
    return -seconds if seconds >= 0 and starts_with(text, "-") else None


def parse_date(given: Any) -> dt.date | None:
    text = to_text(given)
    ordinal = -1 if text is None else parse_ordinal(text)
    return None if ordinal < 0 else from_ordinal(ordinal)


def parse_time(given: Any) -> dt.time | None:
    text = to_text(given)
    seconds = -1 if text is None or measure_time(text) != len(text) else parse_seconds(text)
    return None if seconds < 0 else from_seconds(seconds)


def parse_datetime(given: Any) -> dt.datetime | None:
    """Return ISO text to the second, in UTC if it has an offset. A date is its midnight."""
    text = to_text(given)
    if text is None:
        return None
    ordinal = parse_ordinal(slice_text(text, 1, 10))
    separator = slice_text(text, 11, 1)
    time = "00:00" if separator == "" else slice_text(text, 12, len(text))
    seconds = parse_seconds(time)
    offset = parse_offset(slice_text(time, measure_time(time) + 1, len(time)))
    if ordinal < 0 or seconds < 0 or offset is None:
        return None
    if separator != "" and separator != "T" and separator != " ":
        return None
    total = ordinal * SECONDS_PER_DAY + seconds - offset
    if total < SECONDS_PER_DAY or total // SECONDS_PER_DAY > _MAX_ORDINAL:
        return None
    return from_timestamp(total - _EPOCH_SECONDS)
