"""Which of an attribute's values a text stands for. Every reader and every target follows this.

A text is a listed value if it differs from that value only in padding, Unicode form, character
width, line breaks, a spreadsheet's escaping apostrophe or letter case.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

PADDING = (
    " \t\n\r\v\f\0\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u200b\u200e\u200f\u2028\u2029\u202f\u205f\u3000\ufeff"
)
"""What is stripped from both ends of a text: Unicode's White_Space, and some invisible marks."""
COMPATIBILITY_FORMS = "[\xa0\u2007\u202f\uff01-\uff5e\uff61-\uff9f]+"
"""No-break spaces and width variants. NFKC of other characters would equate `10²` and `102`."""
FORMULA_SIGNS = "-+=@"
ESCAPE_PREFIX = f"^' *(?=[{FORMULA_SIGNS}])"
"""The apostrophe that keeps a spreadsheet from running a cell, which is no part of the text."""


def normalize_text(text: str) -> str:
    """Return the form that all spellings of `text` with the same letter case have in common."""
    text = text.strip(PADDING).replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        text = re.sub(COMPATIBILITY_FORMS, lambda run: unicodedata.normalize("NFKC", run[0]), text)
        text = unicodedata.normalize("NFC", text).replace("\u2212", "-")
    return re.sub(ESCAPE_PREFIX, "", text) if text.startswith("'") else text


class SpellingIndex:
    """Looks up listed values by any of their spellings, or without `normalize` only as listed."""

    def __init__(
        self, values: Iterable[str], *, case_sensitive: bool = False, normalize: bool = True
    ) -> None:
        self._values = dict.fromkeys(values)
        self._case_sensitive, self._normalize = case_sensitive, normalize

    @cached_property
    def _by_lower_case(self) -> dict[str, list[str]]:
        """It is built at the first text that is not spelled as listed, and most are."""
        groups = defaultdict(list)
        for value in sorted(self._values) if self._normalize else ():
            groups[normalize_text(value).lower()].append(value)
        return groups

    def find_matches(self, text: str) -> Sequence[str]:
        """Return the values closest in spelling to `text`. More than one means it is ambiguous."""
        if text in self._values:
            return (text,)
        normalized = normalize_text(text)
        matches = self._by_lower_case.get(normalized.lower(), [])
        same_case = [value for value in matches if normalize_text(value) == normalized]
        return same_case if same_case or self._case_sensitive else matches

    def find_value(self, text: str) -> str | None:
        """Return the value that `text` stands for, or None if there is none or more than one."""
        matches = self.find_matches(text)
        return matches[0] if len(matches) == 1 else None
