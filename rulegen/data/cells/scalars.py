"""Parses one cell's text as a name, a number, a boolean or a blank. Dates are in `dates`."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

from rulegen.datatypes.formatting import format_truncated
from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.datatypes.text_matching import PADDING, SpellingIndex, normalize_text
from rulegen.datatypes.types import get_type_of
from rulegen.errors import RulegenError
from rulegen.text import escape_controls

Cell = str | bool | int | float | dt.date | dt.time | None
"""Text from a file, or a value that a workbook or a table in memory has typed already."""

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "?", "nan", ".nan", "nat", "null", "~", "\\n"}
)
"""The lower-case texts that mean blank in a column that is not text."""
YAML_NULLS = frozenset({"null", "Null", "NULL", "~"})
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|##+")

_SPACES = dict.fromkeys(map(ord, "\u00a0\u2007\u202f"), " ")
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}
_HALF_WIDTH = re.compile("[\uff61-\uff9f]+")
_PLAIN_NUMBER = re.compile(
    r"[-+]?(\d++\.?\d*+|\.\d++)(e[-+]?\d++)?|[-+]?inf(inity)?", re.ASCII | re.I
)
_GROUPED = {
    # The second form is India's 12,34,567.
    ".": re.compile(r"[-+]?[1-9](\d{0,2}([, '’])\d{3}(\2\d{3})*|\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '’])\d{3}(\1\d{3})*(,\d*)?"),
}
_LEADING_ZERO = re.compile(r"0\d+")
_LONG_INTEGER = re.compile(r"[-+]?\d{16,}")


class AmbiguityError(RulegenError):
    """Cells have two interpretations, until a setting or more of their column selects one."""


class FormattedNumber(float):
    """A number that its workbook displays with `places` decimals."""

    places: int

    @classmethod
    def with_places(cls, number: Any, places: int) -> Cell:
        """Return a number with its format, unless that would round it or change its value."""
        if round(number, places) != number or abs(number) >= EXACT_INTEGERS:
            return cast(Cell, number)
        formatted = cls(number)
        formatted.places = places
        return formatted

    def to_text(self, decimal: str | None) -> str:
        return f"{self:.{self.places}f}".replace(".", decimal or ".")


def clean_text(text: str) -> str:
    """Return `text` stripped, in NFC, and with non-breaking spaces as plain ones."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_SPACES))
    return text.strip(PADDING)


def to_half_width(text: str) -> str:
    """Return text with full-width characters and the typographic minus as ASCII."""
    return text if text.isascii() else text.translate(_NARROW)


def fold_text(text: str) -> str:
    """Return `text` in lower case, with half-width Latin letters and full-width kana."""
    return (text if text.isascii() else _normalize_width(text)).lower()


def _normalize_width(text: str) -> str:
    """Return `text` with half-width Latin letters and full-width kana."""
    return _HALF_WIDTH.sub(lambda kana: unicodedata.normalize("NFKC", kana[0]), to_half_width(text))


def to_text(cell: object, decimal: str | None = None) -> str:
    """Return a typed cell as a file would hold it."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    text = get_type_of(cell).format(cell)
    return text.replace(".", decimal) if decimal and isinstance(cell, float) else text


def to_clean_text(cell: object) -> str:
    return clean_text(to_text(cell))


def is_missing(text: str) -> bool:
    """Whether the normalized `text` is a missing-value marker, such as `NA`."""
    return fold_text(text) in MISSING


def parse_boolean(text: str) -> bool | None:
    return {"true": True, "false": False}.get(fold_text(text))


def parse_number(text: str, decimal: str | None = None) -> float | None:
    """Parse the normalized `text` as a number. If `decimal` is None, a comma is invalid."""
    text = to_half_width(text)
    if decimal != "," and _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    if decimal is None and "," in text:
        return None
    mark = decimal or "."
    if _GROUPED[mark].fullmatch(text):
        return float(re.sub(rf"[^-\d{mark}]", "", text).replace(",", "."))
    if mark == "," and "." not in text and _PLAIN_NUMBER.fullmatch(text := text.replace(",", ".")):
        return float(text)
    return None


def find_decimal_marks(text: str) -> str:
    """Return the decimal marks under which text is a number: none, ".", "," or both."""
    if _PLAIN_NUMBER.fullmatch(text) and text[-4:-3] != ".":
        return "." if "." in text else ".,"
    if text[:1].isalpha() and text.isascii():
        return ""
    return "".join(mark for mark in ".," if parse_number(text, mark) is not None)


def parse_spec_number(text: str, decimal: str | None) -> float | None:
    """Parse a number in the spec itself, whose decimal mark may be a point or `decimal`."""
    candidates = {parse_number(text), parse_number(text, decimal)} - {None}
    return candidates.pop() if len(candidates) == 1 else None


def has_leading_zero(text: str) -> bool:
    """Whether text is digits with a leading zero, which reading it as a number would lose."""
    return _LEADING_ZERO.fullmatch(to_half_width(text)) is not None


def is_inexact(text: str) -> bool:
    """Whether text is a whole number so large that a float cannot tell it from the next."""
    text = to_half_width(text)
    return _LONG_INTEGER.fullmatch(text) is not None and abs(float(text)) >= EXACT_INTEGERS


def choose_spellings(counts: Mapping[str, int], *, case_sensitive: bool = False) -> dict[str, str]:
    """Map each text to the commonest of its spellings. A tie goes to the one most in lower case."""
    ranked = sorted(counts, key=lambda text: (counts[text], text == _normalize_width(text), text))
    keys = {text: normalize_text(text) for text in ranked}
    if not case_sensitive:
        keys = {text: key.lower() for text, key in keys.items()}
    canonical = {key: text for text, key in keys.items()}
    return {text: canonical[keys[text]] for text in counts}


def describe_respellings(name: str, canonical: Mapping[str, str]) -> str | None:
    """Return a note on the texts of column `name` that `canonical` changes, or None."""
    changes = sorted((text, value) for text, value in canonical.items() if text != value)
    if not changes:
        return None
    descriptions = [f"{quote(text)} as {quote(value)}" for text, value in changes]
    listed = format_truncated(descriptions, 3)
    return f"In {quote(name)}, read {listed}. Declare `values` to keep them apart."


def build_name_matcher(values: Iterable[str]) -> Callable[[str], str | None]:
    """Return a function from a text to the one of `values` that it equals or uniquely spells."""
    return SpellingIndex(values).find_value


def quote(cell: object) -> str:
    """Return a name or a cell as a message shows it: in backticks, on one line, and short."""
    text = escape_controls(to_text(cell))
    return f"`{text}`" if len(text) <= 80 else f"`{text[:77]}...`"
