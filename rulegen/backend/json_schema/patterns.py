"""Regular expressions for ISO 8601 text, in the subset that all validators implement."""

import datetime as dt
from collections.abc import Iterator

from rulegen.datatypes.types import DATE, DataType
from rulegen.model.json_documents import ISO_PATTERNS

_YEAR = "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_DAY_OF_YEAR = (
    "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
)
_MULTIPLE_OF_4 = "(0[48]|[2468][048]|[13579][26])"
_EXISTING_DATE = f"({_YEAR}-{_DAY_OF_YEAR}|([0-9]{{2}}{_MULTIPLE_OF_4}|{_MULTIPLE_OF_4}00)-02-29)"


def build_iso_pattern(type: DataType) -> str:
    """Return the pattern of the temporal `type`. It matches only days that exist."""
    return f"^{ISO_PATTERNS[type].replace(ISO_PATTERNS[DATE], _EXISTING_DATE)}$"


def build_out_of_range_pattern(
    minimum: dt.date | dt.time | None, maximum: dt.date | dt.time | None
) -> str | None:
    """Return the pattern of the dates or times before `minimum` or after `maximum`, if any are."""
    prefixes: list[str] = []
    if minimum is not None:
        prefixes += _iter_prefixes(minimum.isoformat(), is_before=True)
        if isinstance(minimum, dt.time) and minimum.second:
            prefixes.append(f"{minimum:%H:%M}$")
    if maximum is not None:
        prefixes += _iter_prefixes(maximum.isoformat(), is_before=False)
    return f"^({'|'.join(prefixes)})" if prefixes else None


def _iter_prefixes(limit: str, *, is_before: bool) -> Iterator[str]:
    """Yield a pattern for each digit of `limit` at which a text can first differ from it."""
    for index, digit in enumerate(limit):
        if digit.isdigit():
            low, high = (0, int(digit) - 1) if is_before else (int(digit) + 1, 9)
            if low <= high:
                yield limit[:index] + (f"[{low}-{high}]" if low < high else str(low))
