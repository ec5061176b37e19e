"""The syntax of a cell that holds one or both ends of a range, as in `Up to 2 kg` or `0-12570`."""

import re
from collections.abc import Collection
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from rulegen.data.cells.dates import is_date_like, parse_time
from rulegen.data.cells.scalars import fold_text, to_half_width
from rulegen.datatypes.cell_syntax import is_any, try_read_cell
from rulegen.frontend.tables.rates.amounts import split_amount


class Bound(NamedTuple):
    """One end of a range."""

    text: str
    is_included: bool | None = None
    """None if the cell leaves that to the `ranges` key."""
    value: Decimal | date | time | None = None
    """None until its column is parsed, and for a text that has no order, such as a formula."""


class Band(NamedTuple):
    """A range. An end that is None is unbounded."""

    low: Bound | None = None
    high: Bound | None = None

    def format_cell(self) -> str:
        """Return the range in the ordinary syntax of cells."""
        low, high = self
        if low and low == high and low.is_included and low.value is None:
            return low.text  # A message on a text that is no limit then quotes it as written.
        if low and high:
            opening, closing = "[" if low.is_included else "(", "]" if high.is_included else ")"
            return f"{opening}{low.text}..{high.text}{closing}"
        if low:
            return f"{'>=' if low.is_included else '>'} {low.text}"
        return f"{'<=' if high.is_included else '<'} {high.text}" if high else "-"


_MAX_BAND_LENGTH = 100
_UNBOUNDED = re.compile(
    r"[-+]?(∞|inf|infinity)|no limit|unlimited|open|none|null|n/?a|nan|\.\.\.|…|なし"
)
_UNBOUNDED_BELOW = re.compile(
    r"((and|or|&) )?(below|under|less|lower|earlier|before)|up to|min|low|no (minimum|lower limit)"
)
_UNBOUNDED_ABOVE = re.compile(
    r"((and|or|&) )?(above|over|more|up|upwards?|higher|greater|later|after|beyond|onwards?)|\+"
    r"|max|high|no (maximum|upper limit|end|cap)|(to )?(present|date)|current|ongoing|now"
    r"|until further notice|以上|以降|24:00(:00)?"
)
# Each pattern's value says whether it includes the limit. `up to` and `+` are used both ways.
_LOWER_LIMITS = {
    r"(?:>=|≥|≧|at least |on or after )(.+)": True,
    r"(?:>|over |above |more than |greater than |exceeding |after )(.+)": False,
    r"(.+?)(?:(?:and|or|&) (?:above|over|more|up|higher|greater|later)|onwards?|以上|以降)": True,
    r"(.+?)超": False,
    r"(?:from |since )(.+)": None,
    r"(.+?)[+~〜]": None,
}
_UPPER_LIMITS = {
    r"(?:<=|≤|≦|at most |up to and including |not (?:over|exceeding|more than) )(.+)": True,
    r"(?:<|under |below |less than |before )(.+)": False,
    r"(.+?)(?:(?:and|or|&) (?:below|under|less|lower|earlier)|以下|以内|まで)": True,
    r"(.+?)未満": False,
    r"(?:up ?to |until |to |[~〜])(.+)": None,
}
_INTERVAL = re.compile(r"([\[(])(.+?)(?:\.\.|[;~]|, |,(?=[^,]*$))(.+)([\])])")
_SEPARATOR = re.compile(r"(?i)\.\.|[-–—~〜]| (?:up to|to|through|and|but) | |(?<=以上)|(?<=超)")


def is_unbounded(text: str, is_lower: bool) -> bool:
    """Whether `text` says that the lower end, or else the upper end, has no limit."""
    word, one_sided = fold_text(text), _UNBOUNDED_BELOW if is_lower else _UNBOUNDED_ABOVE
    return is_any(text) or bool(_UNBOUNDED.fullmatch(word) or one_sided.fullmatch(word))


def is_limit(text: str) -> bool:
    """Whether `text` is just an amount, a date or a time."""
    return bool(split_amount(text)) or is_date_like(text) or parse_time(text) is not None


@lru_cache(1 << 12)
def parse_band(text: str) -> Band | None:
    """Return the range that `text` states, or None if it is a bare value or anything else."""
    text = " ".join(to_half_width(text).split())
    if len(text) > _MAX_BAND_LENGTH or is_limit(text):
        return None
    if interval := _INTERVAL.fullmatch(text):
        opening, low, high, closing = map(str.strip, interval.groups())
        return _parse_ends(low, high, opening == "[", closing == "]")
    if bound := _match_limit(text, _LOWER_LIMITS):
        return Band(low=bound)
    if bound := _match_limit(text, _UPPER_LIMITS):
        return Band(high=bound)
    for separator in _SEPARATOR.finditer(text, 1):
        low, high = text[: separator.start()].strip(), text[separator.end() :].strip()
        # A space alone separates the ends only before words, as in `over 2 under 5`.
        is_separated = separator[0] != " " or _match_limit(high, _UPPER_LIMITS)
        if is_separated and (band := _parse_ends(low, high, None, None)):
            return band
    return None


def is_band_column(cells: Collection[str]) -> bool:
    """Whether most of the distinct `cells` are ranges."""
    distinct = {*cells}
    return 2 * sum(parse_band(cell) is not None for cell in distinct) > len(distinct)


def needs_ranges_key(text: str) -> bool:
    """Whether `text` is a range that an ordinary cell cannot state, as `0-17` and `< 2 kg` are."""
    cell = try_read_cell(text, digit_commas=True)
    if not (cell and cell.compares):
        return parse_band(text) is not None
    amounts = (split_amount(word.text) for word in cell.words)
    has_units = any(amount and amount.unit for amount in amounts)
    return has_units or not all(is_limit(word.text) for word in cell.words)


def _match_limit(text: str, patterns: dict[str, bool | None]) -> Bound | None:
    for pattern, is_included in patterns.items():
        if (match := re.fullmatch(pattern, text, re.IGNORECASE)) and is_limit(match[1].strip()):
            return Bound(match[1].strip(), is_included)
    return None


def _parse_ends(
    low: str, high: str, includes_low: bool | None, includes_high: bool | None
) -> Band | None:
    start = Bound(low, includes_low) if is_limit(low) else _match_limit(low, _LOWER_LIMITS)
    end = Bound(high, includes_high) if is_limit(high) else _match_limit(high, _UPPER_LIMITS)
    is_valid = (start or is_unbounded(low, True)) and (end or is_unbounded(high, False))
    return Band(start, end) if is_valid else None
