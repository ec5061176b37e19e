"""Escaping and measuring text, with the same result on every version of Python.

`str.isprintable` and the width tables follow the interpreter's Unicode version, so a new emoji
would give other bytes on another machine. The tables here never change.
"""

import re
from unicodedata import ucd_3_2_0

# Controls, format characters, spaces other than the plain one, surrogates and private use.
_UNPRINTABLE = re.compile(
    "[\0-\x1f\x7f-\xa0\xad\u0600-\u0605\u061c\u06dd\u070f\u0890\u0891\u08e2\u1680\u180e"
    "\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3000\ud800-\uf8ff\ufdd0-\ufdef\ufeff\ufff0-\ufffb"
    "\ufffe\uffff\U000110bd\U000110cd\U00013430-\U0001343f\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e00ff\U000e01f0-\U0010ffff]"
)
_SPACING = "\u3000\u200c\u200d"
"""The ideographic space and the joiners are part of how some scripts are written."""
# Emoji and ideographs that are newer than Unicode 3.2, or were made wide after it.
_WIDE = re.compile(
    "[⌚⌛⏩-⏬⏰⏳☔☕⚡⚪⚫⚽⚾⛄⛅⛔✅✊✋✨❌❎❓-❕❗➕-➗⬛⬜⭐⭕\u3040-\u9fff"
    "\U0001f300-\U0001f64f\U0001f680-\U0001f6ff\U0001f7e0-\U0001f7f0\U0001f90c-\U0001f9ff"
    "\U0001fa70-\U0001faff\U00020000-\U0003fffd]"
)


def is_printable(text: str) -> bool:
    """Whether every character shows as itself."""
    return text.isprintable() if text.isascii() else not _UNPRINTABLE.search(text)


def escape_controls(text: str) -> str:
    """Return text on one line, with escapes for line breaks and other control characters."""
    return text if is_printable(text) else _UNPRINTABLE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return match[0] if match[0] in _SPACING else match[0].encode("unicode_escape").decode()


def measure_width(text: str) -> int:
    """Return the columns that text takes in a terminal, where a CJK character takes two."""
    return len(text) if text.isascii() else sum(map(_measure_character, text))


def _measure_character(character: str) -> int:
    if ucd_3_2_0.category(character) == "Cn":
        return 2 if _WIDE.match(character) else 1
    if ucd_3_2_0.combining(character):
        return 0
    return 2 if ucd_3_2_0.east_asian_width(character) in "WF" or _WIDE.match(character) else 1
