"""Python source for text, values and comments."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import batched
from textwrap import wrap
from typing import Any

from rulegen.backend.pretty_printer import INDENT, WIDTH, BracketDoc, Doc
from rulegen.text import escape_controls


def format_literal(value: object) -> str:
    """Return source for text, a number, a boolean or None."""
    return format_text(value) if isinstance(value, str) else repr(value).replace("e+", "e")


@lru_cache(4096)  # A table repeats its conditions and its labels.
def format_text(value: str) -> str:
    if '"' not in value and "\\" not in value:
        return f'"{escape_controls(value)}"'
    quote = "'" if value.count('"') > value.count("'") else '"'
    return quote + escape_controls(value.replace("\\", "\\\\").replace(quote, "\\" + quote)) + quote


def escape_docstring(text: str) -> str:
    """Return text that can stand on one line inside triple double quotes."""
    return escape_controls(text.replace("\\", "\\\\")).replace('""', '"\\"')


def format_docstring(paragraphs: Sequence[str]) -> str:
    """Return a function's docstring. A long first paragraph runs on over several lines."""
    texts = (escape_docstring(paragraph) for paragraph in paragraphs)
    first, *rest = (f"{text} " if text.endswith('"') else text for text in texts)
    lines = wrap(first, WIDTH - len(INDENT) - 6, break_long_words=False, drop_whitespace=False)
    text = f"\n\n{INDENT}".join(
        [f"\n{INDENT}".join(map(str.strip, lines)) if lines[1:] else first, *rest]
    )
    return f'{INDENT}"""{text}\n{INDENT}"""' if "\n" in text else f'{INDENT}"""{text}"""'


def format_comment(text: str) -> str:
    """Return a comment that no tool mistakes for an instruction, such as `# type: ignore`."""
    text = escape_controls(text).replace("#", "＃")
    directive = text.lower().startswith(("type:", "noqa", "fmt:", "ruff:", "mypy:", "pragma"))
    return f"# rule {text}" if directive else f"# {text}"


def build_tuple(items: Sequence[Doc]) -> BracketDoc:
    return BracketDoc("(", items, ",)" if len(items) == 1 else ")")


def format_long_tuple(entries: Sequence[Any]) -> str:
    items = [f"{format_literal(entry)}," for entry in entries]
    items_per_line = max((WIDTH - len(INDENT)) // (max(map(len, items)) + 1), 1)
    rows = batched(items, items_per_line, strict=False)
    return "\n".join(["(", *(INDENT + " ".join(row) for row in rows), ")"])
