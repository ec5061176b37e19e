"""Java's names, literals and comments. A file is ASCII, so it compiles in any source encoding."""

import html
import re
import textwrap
from collections.abc import Sequence
from unicodedata import normalize

from rulegen.backend.static.library import split_text
from rulegen.backend.static.printing.naming import to_pascal_case
from rulegen.text import escape_controls

KEYWORDS = frozenset(
    """
    _ abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package private protected public return short static strictfp super switch
    synchronized this throw throws transient true try void volatile while
    """.split()  # noqa: SIM905
)
IMPORTS = {
    "java.time": "LocalDate LocalDateTime LocalTime ZoneOffset",
    "java.util": "ArrayList Arrays Collections HashMap LinkedHashMap List Map Objects Optional",
}
MEMBER_NAMES = frozenset(
    """
    clone equals finalize getClass hashCode notify notifyAll toString wait yield copyList getField
    rejectNulls setField BY_TEXT
    """.split()  # noqa: SIM905
)
"""`Object`'s methods, and what the body of a record or of an enum refers to."""
TYPE_NAMES = frozenset(
    """
    AssertionError Boolean Comparable Double IllegalArgumentException InputException
    Integer JsonReader Long Math Number Object Override Runnable Step String StringBuilder
    SuppressWarnings System WideRecord
    """.split()  # noqa: SIM905
).union(*map(str.split, IMPORTS.values()))
"""Those that the templates use, and that a generated class must therefore not hide."""
_MAX_TYPE_NAME_LENGTH = 80
_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), 127)} | str.maketrans(
    {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
)
_LATIN_SPELLINGS = str.maketrans("øØłŁđĐðÐħĦ\u0131", "oOlLdDdDhHi") | str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"}
)
"""For the Latin letters that have no accent to remove."""
_NON_ASCII = re.compile("[^\0-\x7f]")


def to_type_name(name: str) -> str:
    """Return an ASCII name. Even a nested class is a file, and in the C locale javac crashes on
    any other name."""
    unaccented = "".join(c for c in normalize("NFD", name) if not "\u0300" <= c < "\u0370")
    identifier = to_pascal_case(unaccented.translate(_LATIN_SPELLINGS))
    return _NON_ASCII.sub(lambda x: f"U{ord(x[0]):04x}", identifier)[:_MAX_TYPE_NAME_LENGTH]


def escape_unicode(source: str) -> str:
    """Return `source` with an escape for each UTF-16 unit beyond ASCII."""

    def escape(match: re.Match[str]) -> str:
        return "\\u" + match[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")

    return _NON_ASCII.sub(escape, source)


def format_text(text: str) -> str:
    """Return an expression for `text`. One too long for a constant is joined at run time."""
    parts = [f'"{part.translate(_ESCAPES)}"' for part in split_text(text) or [""]]
    return f'String.join("", {", ".join(parts)})' if parts[1:] else parts[0]


def format_comment(text: str) -> str:
    """Return a line comment. Backslashes are doubled, as javac reads `\\u000a` even there."""
    return "// " + escape_controls(text).replace("\\", "\\\\")


def wrap_paragraph(text: str) -> list[str]:
    words = " ".join(map(escape_controls, text.split()))
    return textwrap.wrap(words, 92, break_long_words=False, break_on_hyphens=False)


def format_javadoc(paragraphs: Sequence[str]) -> str:
    """Return a documentation comment, in which no text is a tag, an escape or the comment's end."""
    blocks = ("\n * ".join(map(_escape_javadoc, wrap_paragraph(x))) for x in paragraphs)
    text = "\n *\n * <p>".join(filter(None, blocks))
    return f"/**\n * {text}\n */" if "\n" in text else f"/** {text} */"


def _escape_javadoc(line: str) -> str:
    return re.sub(r"[@\\]|(?<=\*)/", lambda x: f"&#{ord(x[0])};", html.escape(line, quote=False))
