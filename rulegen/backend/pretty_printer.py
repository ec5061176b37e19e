"""Lays out source code for every target, on lines of at most 88 columns where it can.

A target spells its code as nested pieces, and never as text with brackets that it has to match
itself. Long lines are broken the way that ruff and Black break them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rulegen.text import measure_width

WIDTH = 88
INDENT = "    "
_BREAK = "\0"
"""No target has this character in its source, where it is always escaped."""


class BracketDoc(NamedTuple):
    """Items between brackets, with commas: a call, a set or a subscript."""

    opening: str
    items: Sequence[Doc]
    closing: str
    trailing: str = ","
    """What follows each item that stands on a line of its own."""


class InfixDoc(NamedTuple):
    """Operands with operators between them. Within another, they get parentheses."""

    operator: str | tuple[str, ...]
    """The one operator, or that of each gap."""
    items: Sequence[Doc]
    tight: bool = False
    """Whether it binds more tightly than what it stands in, and so needs no parentheses."""

    def format_operator(self, index: int) -> str:
        """Return the operator that comes before an operand, with its space."""
        if not index or not self.operator:
            return ""
        return f"{self.operator if isinstance(self.operator, str) else self.operator[index - 1]} "


Doc = str | BracketDoc | InfixDoc


def join_operands(operator: str, items: Sequence[Doc]) -> Doc:
    """Return the operands of `and` or `or`, without needless nesting."""
    flat: list[Doc] = []
    for item in items:
        flat += item.items if isinstance(item, InfixDoc) and item.operator == operator else [item]
    return flat[0] if len(flat) == 1 else InfixDoc(operator, flat)


def add_prefix(prefix: str, doc: Doc) -> Doc:
    """Return `doc` after `prefix`, such as a keyword argument's name, and still breakable."""
    if isinstance(doc, BracketDoc):
        return doc._replace(opening=prefix + doc.opening)
    return prefix + format_inline(doc)


def add_suffix(doc: Doc, suffix: str) -> Doc:
    """Return `doc` before `suffix`, such as a subscript, and still breakable."""
    if isinstance(doc, BracketDoc):
        return doc._replace(closing=doc.closing + suffix)
    return format_operand(doc) + suffix


def format_inline(doc: Doc) -> str:
    """Return the source with no line breaks."""
    if isinstance(doc, str):
        return doc
    if isinstance(doc, BracketDoc):
        return doc.opening + ", ".join(map(format_inline, doc.items)) + doc.closing
    if doc.operator and isinstance(doc.operator, str):
        operands = [item if isinstance(item, str) else format_operand(item) for item in doc.items]
        return f" {doc.operator} ".join(operands)
    return " ".join(
        doc.format_operator(i) + format_operand(item) for i, item in enumerate(doc.items)
    )


def format_operand(doc: Doc) -> str:
    """Return the source on one line, in parentheses if it has an operator of its own."""
    return f"({format_inline(doc)})" if _needs_parentheses(doc) else format_inline(doc)


def _needs_parentheses(doc: Doc) -> bool:
    return isinstance(doc, InfixDoc) and not doc.tight


def wrap(
    doc: Doc, depth: int = 0, before: str = "", after: str = "", *, enclosed: bool = False
) -> str:
    """Return `before`, the source and `after` as an indented statement, on one line if it fits.

    With `enclosed`, `before` and `after` hold parentheses around the source already.
    """
    margin = INDENT * depth
    line = margin + before + format_inline(doc) + after
    if isinstance(doc, str) or measure_width(line) <= WIDTH:
        return line
    if isinstance(doc, InfixDoc) and enclosed:
        return "\n".join([margin + before, *_wrap_operands(doc, depth + 1), margin + after])
    if isinstance(doc, InfixDoc) and len(doc.items) == 2:
        # Of two operands, a second that has brackets of its own is broken inside those.
        first, last = doc.items
        head = f"{before}{format_inline(first)} {doc.format_operator(1)}"
        opening = last.opening if isinstance(last, BracketDoc) else "("
        fits = measure_width(margin + head + opening) <= WIDTH
        if (
            fits
            and not isinstance(first, InfixDoc)
            and (isinstance(last, BracketDoc) or _needs_parentheses(last))
        ):
            assert not isinstance(last, str)
            return _format_multiline(last, depth, head, after)
    return _format_multiline(doc, depth, before, after)


def _format_multiline(doc: BracketDoc | InfixDoc, depth: int, before: str, after: str) -> str:
    if isinstance(doc, InfixDoc):
        inside, opening, closing = _wrap_operands(doc, depth + 1), "(", ")"
    else:
        inside = [_format_argument(item, depth + 1, doc.trailing) for item in doc.items]
        opening, closing = doc.opening, doc.closing.removeprefix(",")
    margin = INDENT * depth
    return "\n".join([margin + before + opening, *inside, margin + closing + after])


def _format_argument(doc: Doc, depth: int, trailing: str) -> str:
    """Return an argument on lines of its own, which need no parentheses."""
    if isinstance(doc, InfixDoc):
        return "\n".join(_wrap_operands(doc, depth, WIDTH - len(trailing))) + trailing
    return wrap(doc, depth, after=trailing)


def _wrap_operands(doc: InfixDoc, depth: int, max_width: int = WIDTH) -> list[str]:
    margin = INDENT * depth
    if measure_width(line := margin + format_inline(doc)) <= max_width:
        return [line]
    lines = []
    for i, item in enumerate(doc.items):
        before = doc.format_operator(i)
        if isinstance(item, str) or (isinstance(item, InfixDoc) and item.tight):
            lines.append(margin + before + format_inline(item))
        elif isinstance(item, InfixDoc):
            lines.append(wrap(item, depth, f"{before}(", ")", enclosed=True))
        else:
            lines.append(wrap(item, depth, before))
    return lines


def fill(doc: Doc, depth: int, before: str, after: str) -> str:
    """Return one entry of a table of data, with as many items on each line as fit."""
    first, *items = f"{before.rstrip()}{_BREAK}{_mark_breaks(doc)}{after}".split(_BREAK)
    lines, line, margin = [], INDENT * depth + first, INDENT * (depth + 1)
    measure = len if all(map(str.isascii, (first, *items))) else measure_width
    for item in items:
        longer = line + item if line.isspace() else f"{line} {item}"
        if measure(longer) > WIDTH:
            lines.append(line)
            longer = margin + item
        line = longer
    return "\n".join([*lines, line])


def _mark_breaks(doc: Doc) -> str:
    """Return the source on one line, with a mark after each comma at which it may be broken."""
    if not isinstance(doc, BracketDoc):
        return format_inline(doc)
    items = [item if isinstance(item, str) else _mark_breaks(item) for item in doc.items]
    return doc.opening + f",{_BREAK}".join(items) + doc.closing
