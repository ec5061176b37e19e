"""ARFF's tokens and date patterns, as Weka reads them."""

import datetime as dt
import re

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
"""The pattern of a quoted token, in which a backslash escapes the next character."""

_TOKEN = re.compile(rf"""{QUOTED}|%.*|[{{}},]|[^\0- {{}},%]++""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|u[\da-cefA-CEF][\da-fA-F]{3}|.)")
_CONTROL_CHARACTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_DATE_FIELD = re.compile(r"''|'((?:[^']|'')+)'|([A-Za-z])\2*|.")
_DIRECTIVES = {
    "y": "%Y", "yy": "%y", "yyy": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B",
    "d": "%d", "D": "%j", "E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "m": "%M",
    "s": "%S", "S": "%f", "a": "%p", "z": "%Z", "Z": "%z", "X": "%z",
}  # fmt: skip
"""The `strptime` directive of each `SimpleDateFormat` field, by its shortest spelling."""


def split_tokens(line: str) -> list[str]:
    """Return the words, quoted texts, braces and commas of `line`, without its comment."""
    tokens: list[str] = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def unquote_token(token: str) -> str:
    """Return the text of `token`. Raise ValueError if it opens a quote and does not close it."""
    if not token.startswith(("'", '"')):
        return token
    if not re.fullmatch(QUOTED, token):
        raise ValueError(token)
    return _ESCAPE.sub(_decode_escape, token[1:-1])


def _decode_escape(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROL_CHARACTERS.get(code, code)


def translate_date_pattern(pattern: str) -> str | None:
    """Return the `strptime` format of a Java date `pattern`, or None if a field has none."""
    parts = []
    for field in _DATE_FIELD.finditer(pattern):
        if not field[2]:
            parts.append((field[1] or field[0]).replace("''", "'").replace("%", "%%"))
        elif spellings := [prefix for prefix in _DIRECTIVES if field[0].startswith(prefix)]:
            parts.append(_DIRECTIVES[max(spellings, key=len)])
        else:
            return None
    return "".join(parts)


def is_time_format(date_format: str) -> bool:
    """Whether a `strptime` format has no field of a date."""
    return not re.search("%[YymbBdj]", date_format)


def parse_date(text: str, date_format: str) -> dt.date | dt.time:
    """Return the date in `text` as it is written, or its time if `date_format` has no date."""
    try:
        parsed = dt.datetime.strptime(text, date_format)
    except re.error as error:  # The format repeats a field.
        raise ValueError(text) from error
    return parsed.time().replace(microsecond=0) if is_time_format(date_format) else parsed.date()
