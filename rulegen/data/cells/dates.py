"""Parses dates and times, and infers whether the day or the month comes first."""

import datetime as dt
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from rulegen.data.cells.scalars import AmbiguityError, fold_text, quote, to_half_width
from rulegen.datatypes.types import DATE, TIME, DataType, convert_to_utc
from rulegen.errors import RulegenError, SourceLocation

DAY_FIRST, MONTH_FIRST = "%d/%m/%Y", "%m/%d/%Y"

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_MONTH_NAME = r"(?P<m>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_DATE_PATTERNS = (
    r"(?P<y>\d{4})(?P<s>[-/.])(?P<m>\d\d?)(?P=s)(?P<d>\d\d?)",
    r"(?P<a>\d\d?)(?P<s>[-/.])(?P<b>\d\d?)(?P=s)(?P<y>\d{4})",
    # With a short year, only the forms that a version such as 1.2.10 does not take.
    r"(?P<a>\d\d?)/(?P<b>\d\d?)/(?P<y>\d\d)",
    r"(?P<a>\d\d)\.(?P<b>[01]\d)\.(?P<y>\d\d)",
    rf"{_DAY}[- /]?{_MONTH_NAME},?[- /]?{_YEAR}",
    rf"{_MONTH_NAME}[- /]{_DAY},?[- /]{_YEAR}",
    r"(?P<y>\d{4})[年년] ?(?P<m>\d\d?)[月월] ?(?P<d>\d\d?)[日일]",
)
_TIME = re.compile(
    r"(?:t|,? )(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?) ?(?:z|utc|gmt)?(?P<offset>[-+][\d:]+)?$"
)
_TIMESTAMP = re.compile(r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})[T ]\d\d?:\d\d[\d:.+Z-]*(?: [AP]M| UTC)?")
_ISO_DATETIME = re.compile(r"\d{4}-\d\d-\d\d[T ](?:[01]\d|2[0-3]):\d\d[\d:.+Z-]*")
_MIDNIGHT = re.compile(r"[0:.]+|12[0:.]+ ?am")
_DIRECTIVES = {"YYYY": "%Y", "YY": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "DD": "%d"}
_DIRECTIVES |= {"M": "%m", "D": "%d"}
_TIME_OF_DAY = re.compile(
    r"(?P<h>\d\d?)(?:(?:(?P<colon>:)|\.)(?P<m>\d\d)(?::(?P<s>\d\d)(?:\.\d+)?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_TWO_DIGITS_APART = re.compile(r"\d\D+\d")


def parse_date(
    text: str, date_format: str | None = None, *, allow_time: bool = False
) -> dt.date | None:
    """Parse the normalized `text` as a date. With `allow_time`, a time of day is ignored."""
    if not allow_time and has_time(text):
        return None
    if date_format and (parsed := _parse_with_format(text, date_format)):
        return parsed
    parts = _match_date(text)
    if parts is None or len(parts["y"]) < 4:
        return None
    if "a" in parts:
        if (order := _find_field_order(date_format or "")) is None:
            formats = DAY_FIRST, MONTH_FIRST
            candidates = {parse_date(text, form, allow_time=True) for form in formats} - {None}
            return candidates.pop() if len(candidates) == 1 else None
        parts["d"], parts["m"] = (parts[key] for key in order)
    try:
        return dt.date(int(parts["y"]), _MONTHS.get(parts["m"]) or int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None


def _find_field_order(date_format: str) -> str | None:
    """Return "ab" if `date_format` starts with the day, "ba" if with the month, or else None."""
    first = re.search("%[dmbBYy]", date_format)
    return {"%d": "ab", "%m": "ba", "%b": "ba", "%B": "ba"}.get(first[0]) if first else None


def parse_datetime(text: str, date_format: str | None = None) -> dt.datetime | None:
    """Parse the normalized `text` to the second, in UTC if it has an offset.

    A date alone is its midnight.
    """
    if not date_format and _ISO_DATETIME.fullmatch(text):  # This is ten times as fast.
        with suppress(ValueError):
            return convert_to_utc(dt.datetime.fromisoformat(text))
    if date_format and "%M" in date_format:
        with suppress(ValueError, re.error):
            return convert_to_utc(dt.datetime.strptime(to_half_width(text), date_format))
    if (date := parse_date(text, date_format, allow_time=True)) is None:
        return None
    if (match := _TIME.search(fold_text(text))) is None:
        return dt.datetime.combine(date, dt.time.min)
    if (time := parse_time(match[1])) is None:
        return None
    try:
        zone = dt.time.fromisoformat(f"00:00{match['offset'] or ''}").tzinfo
    except ValueError:
        return None
    return convert_to_utc(dt.datetime.combine(date, time, zone))


def parse_temporal(type: DataType, text: str, date_format: str | None) -> dt.date | dt.time | None:
    """Parse the normalized `text` as a value of `type`. A date must have no time of day."""
    if type is TIME:
        return parse_time(text)
    return parse_date(text, date_format) if type is DATE else parse_datetime(text, date_format)


def is_date_like(text: str, date_format: str | None = None) -> bool:
    """Whether `text` has the shape of a date, even an invalid or ambiguous one."""
    return bool(_match_date(text) or (date_format and _parse_with_format(text, date_format)))


def has_time(text: str) -> bool:
    """Whether text ends in a time of day other than midnight."""
    time = ":" in text and _TIME.search(fold_text(text))
    return bool(time and not _MIDNIGHT.fullmatch(time[1]))


def strip_time(text: str) -> str:
    """Return the date part of `text` if it is a numeric timestamp, and otherwise `text`."""
    stamp = _TIMESTAMP.fullmatch(text)
    return stamp[1] if stamp else text


def resolve_date_format(name: str, locations: Mapping[str, Any], stated: str | None) -> str | None:
    """Return the `stated` format, or else the one that the texts in `locations` prove."""
    return stated or infer_date_format(name, locations, locations.__getitem__)


def infer_date_format(
    name: str, texts: Iterable[str], locate: Callable[[str], SourceLocation]
) -> str | None:
    """Return the order of day and month that `texts` prove, or None if none depends on it."""
    proofs: dict[str, str] = {}
    ambiguous = None
    for text in texts:
        parts = _match_date(text)
        if parts and len(parts["y"]) < 4:
            problem = f"{quote(text)} in {quote(name)} is a date with a two-digit year"
            raise AmbiguityError(problem, _suggest_formats(text), locate(text))
        if parts and "a" in parts:
            first, second = int(parts["a"]), int(parts["b"])
            if (first > 12) != (second > 12):
                proofs.setdefault(DAY_FIRST if first > 12 else MONTH_FIRST, text)
            elif first != second and first <= 12:
                ambiguous = ambiguous or text
    if len(proofs) == 2:
        day, month = proofs[DAY_FIRST], proofs[MONTH_FIRST]
        raise RulegenError(
            f"in {quote(name)}, {quote(month)} has the month first, "
            f"but {quote(day)} at {locate(day)} has the day first",
            "Write all its dates one way. No `date_format` fits both.",
            locate(month),
        )
    if ambiguous and not proofs:
        problem = f"{quote(ambiguous)} in {quote(name)} could have the day or the month first"
        raise AmbiguityError(problem, _suggest_formats(ambiguous), locate(ambiguous))
    return next(iter(proofs), None)


def to_strptime_format(pattern: str) -> str | None:
    """Return `pattern`, such as DD/MM/YYYY, as a `strptime` format, or None if it is invalid."""
    if "%" not in pattern:
        pattern = re.sub("|".join(_DIRECTIVES), lambda m: _DIRECTIVES[m[0]], pattern.upper())
    pattern = pattern.replace("%-", "%")
    day = dt.date(2013, 11, 25)
    with suppress(ValueError):
        if _parse_with_format(day.strftime(pattern), pattern) == day:
            return pattern
    return None


def _match_date(text: str) -> dict[str, str] | None:
    if not 6 <= len(text) <= 48 or not _TWO_DIGITS_APART.search(text):
        return None
    text = _TIME.sub("", fold_text(text))
    matches = (re.fullmatch(pattern, text) for pattern in _DATE_PATTERNS)
    return next((match.groupdict() for match in matches if match), None)


def _parse_with_format(text: str, date_format: str) -> dt.date | None:
    text = to_half_width(text)
    for candidate in dict.fromkeys((text, _TIME.sub("", text.lower()))):
        with suppress(ValueError, re.error):
            parsed = dt.datetime.strptime(candidate, date_format)
            # strptime would take 202411 for the first of January.
            if not candidate.isdigit() or parsed.strftime(date_format) == candidate:
                return parsed.date()
    return None


def _suggest_formats(text: str) -> str:
    """Return a remedy that names each `date_format` under which the ambiguous `text` parses."""
    separators = [*re.findall(r"[-/.]|,? ", text), "", ""]
    orders = ("dmY", "mdY", "dmy", "mdy", "ymd", "dby", "dBy", "bdy", "Bdy")
    formats = (f"%{a}{separators[0]}%{b}{separators[1]}%{c}" for a, b, c in map(list, orders))
    settings = [f'`date_format: "{form}"`' for form in formats if _parse_with_format(text, form)]
    return f"Set {' or '.join(settings) or '`date_format`'}, or declare the column a category."


def parse_time(text: str) -> dt.time | None:
    """Parse the normalized `text` as a time, such as `7:30`, `07:30:15` or `7.30 pm`."""
    if not (match := _TIME_OF_DAY.fullmatch(fold_text(text))):
        return None
    hour, minute, second = (int(match[part] or 0) for part in ("h", "m", "s"))
    if half := match["half"]:
        hour = hour % 12 + (12 if half == "p" else 0) if 1 <= hour <= 12 else 24
    with suppress(ValueError):
        return dt.time(hour, minute, second) if match["colon"] or half else None
    return None
