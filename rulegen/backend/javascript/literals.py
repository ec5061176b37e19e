"""JavaScript source for text and values. All of it is safe in a comment and in a web page."""

import json
import re

from rulegen.datatypes.types import to_json
from rulegen.text import escape_controls, is_printable

RESERVED = frozenset(
    """
    arguments await break case catch class const continue debugger default delete do else enum eval
    export extends false finally for function if implements import in instanceof interface let new
    null package private protected public return static super switch this throw true try typeof
    undefined var void while with yield
    """.split()  # noqa: SIM905
)
# `</script` and `<!--` act on a page's parser even within a string, and `*/` ends a JSDoc comment.
_CLOSERS = re.compile(r"[<*](?=/)|<(?=!)")
_PLAIN = re.compile(r"[\w .,:;()%+-]*", re.ASCII)


def format_literal(value: object) -> str:
    """Return source for text, a number, a boolean, None, or a date or a time, which is text."""
    if type(value) is int or (isinstance(value, str) and _PLAIN.fullmatch(value)):
        return f'"{value}"' if isinstance(value, str) else str(value)
    value = to_json(value)
    if not isinstance(value, str):
        return json.dumps(value)
    source = json.dumps(value, ensure_ascii=False)
    if not is_printable(source):
        source = "".join(c if is_printable(c) else json.dumps(c)[1:-1] for c in source)
    return _CLOSERS.sub(lambda match: f"\\u{ord(match[0]):04x}", source)


def format_key(name: str) -> str:
    """Return the key of an object literal. A plain `__proto__` would set the prototype."""
    return f"[{format_literal(name)}]" if name == "__proto__" else format_type_key(name)


def format_type_key(name: str) -> str:
    """Return the key of an object type."""
    return name if name.isascii() and name.isidentifier() else format_literal(name)


def format_comment(text: str) -> str:
    """Return a comment that no tool mistakes for an instruction, such as `// @ts-ignore`."""
    text = _CLOSERS.sub(r"\g<0> ", escape_controls(text))
    return f"// {text}" if text[:1].isalnum() else f"// - {text}"
