"""String literals as Go and C# write them."""

import re

from rulegen.text import is_printable

SURROGATE = re.compile("[\ud800-\udfff]")
_SPECIAL_CHARACTER = re.compile(r'[^ -~]|["\\]')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def quote_text(text: str) -> str:
    """Return `text` in double quotes, with an escape for each character that is not printable."""
    return f'"{_SPECIAL_CHARACTER.sub(_escape_character, text)}"'


def _escape_character(match: re.Match[str]) -> str:
    character, code = match[0], ord(match[0])
    if character in _ESCAPES or is_printable(character):
        return _ESCAPES.get(character, character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
