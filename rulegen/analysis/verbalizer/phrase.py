"""A tree of words, which is laid out as one sentence or as an indented outline.

Parentheses stand wherever the words alone could be grouped in two ways.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from itertools import count
from string import Formatter, ascii_uppercase
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.formatting import format_value
from rulegen.language import _, is_english
from rulegen.text import escape_controls, measure_width

_SIGN = re.compile(r"[+−×÷\[\]]|\s(is|whose|if|as|over)\s|^[0-9.]+$")
_MAX_LINE_WIDTH = 90
_MAX_LINE_NESTING = 2
_MIN_PART_WIDTH = 16
"""A narrower group is never moved to a line of its own."""


class Precedence(IntEnum):
    """How tightly a phrase binds, from the loosest."""

    CLAUSE = 0
    """Words with several operands, or with a condition in them."""
    JUNCTION = 1
    PREDICATE = 2
    NOUN = 3
    """Words around one operand, as in "the number of lines"."""
    SUM = 4
    PRODUCT = 5
    SIGNED = 6
    ATOM = 7


class Span(NamedTuple):
    """Plain text on one line."""

    text: str
    function: str = ""
    """The name of the function that `text` is the title of, for a link."""


class Line(NamedTuple):
    """One line of an outline."""

    depth: int
    spans: tuple[Span, ...]

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


class Phrase(Struct, frozen=True, dict=True):
    parts: tuple[Span | Phrase, ...]
    precedence: Precedence = Precedence.ATOM
    is_condition: bool = False
    """Whether it is a statement, rather than the name of a value."""
    is_prefix: bool = False
    """Whether it starts with its own words, so that no words before it can take its operand."""
    is_postfix: bool = False
    """Whether it ends with its own words."""
    is_group: bool = False
    """Whether it stands in parentheses."""
    outline: tuple[Phrase, ...] = ()
    """A heading and the items under it, which replace `parts` if those do not fit on a line."""

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        inner = [*(part.spans if isinstance(part, Phrase) else [part]) for part in self.parts]
        return (Span("("), *inner, Span(")")) if self.is_group else tuple(inner)

    @cached_property
    def width(self) -> int:
        return measure_width(str(self))

    @cached_property
    def nesting(self) -> int:
        """The depth of its parentheses."""
        depths = (part.nesting for part in self.parts if isinstance(part, Phrase))
        return max(depths, default=0) + self.is_group

    def __str__(self) -> str:
        return "".join(span.text for span in self.spans)


def make_atom(text: str, function: str = "") -> Phrase:
    return Phrase((Span(text, function),))


def make_name(title: str, function: str = "") -> Phrase:
    """Return a name or a label, in curly quotes if it could be taken for the words around it."""
    text = escape_controls(title)
    is_plain = format_value(title) == title and not _SIGN.search(title)
    return make_atom(text if is_plain else f"“{text}”", function)


def group(phrase: Phrase, min_precedence: Precedence = Precedence.ATOM) -> Phrase:
    """Return `phrase`, in parentheses if it binds below `min_precedence`."""
    if phrase.precedence >= min_precedence:
        return phrase
    return replace(phrase, precedence=Precedence.ATOM, is_group=True)


def fill_template(template: str, precedence: Precedence, /, **fields: Phrase) -> Phrase:
    """Return the translated `template` with `fields`, which the caller has grouped."""
    parts: list[Span | Phrase] = []
    for text, name, _format, _conversion in Formatter().parse(template):
        if text:
            parts.append(Span(text))
        if name:
            parts.append(fields[name])
    is_prefix, is_postfix = (isinstance(parts[end], Span) for end in (0, -1))
    return Phrase(tuple(parts), precedence, is_prefix=is_prefix, is_postfix=is_postfix)


def apply_template(template: str, /, **fields: Phrase) -> Phrase:
    """Return the translated `template` with `fields`, each in parentheses unless it needs none.

    An operand at an end of the template needs none if its own words face the template's, as in
    "the sum of" before "the values of x".
    """
    precedence = Precedence.NOUN if len(fields) == 1 else Precedence.CLAUSE
    operands = {}
    for name, operand in fields.items():
        is_last, is_first = template.endswith(f"{{{name}}}"), template.startswith(f"{{{name}}}")
        is_first = is_first and not is_english()  # English is not read from the inside out.
        if (is_last and operand.is_prefix) or (is_first and operand.is_postfix):
            operands[name], precedence = operand, min(precedence, operand.precedence)
        else:
            operands[name] = group(operand)
    return fill_template(template, precedence, **operands)


def join_phrases(phrases: Iterable[Phrase], separator: str, precedence: Precedence) -> Phrase:
    parts = [*(Span(separator), phrase) for phrase in phrases]
    return Phrase(tuple(parts[1:]), precedence)


def enumerate_phrases(phrases: Sequence[Phrase], template: str = "{first} and {last}") -> Phrase:
    """Return "a, b and c". It is an atom, so the caller must mark where it starts and ends."""
    if len(phrases) == 1:
        return phrases[0]
    *first, last = map(group, phrases)
    leading = join_phrases(first, _(", "), Precedence.ATOM)
    return Phrase(fill_template(_(template), Precedence.ATOM, first=leading, last=last).parts)


def lay_out_phrase(phrase: Phrase) -> tuple[Line, ...]:
    """Return `phrase` on one line, or else as an outline.

    There a long part is a letter, as in "[A] + 5", and is defined in a line that is indented below.
    """
    letters = (f"[{letter}{n if n > 1 else ''}]" for n in count(1) for letter in ascii_uppercase)
    return tuple(_iter_lines(phrase, (), 0, letters))


def _iter_lines(
    phrase: Phrase, prefix: tuple[Span, ...], depth: int, letters: Iterator[str]
) -> Iterator[Line]:
    phrase = replace(phrase, is_group=False)
    if phrase.width <= _MAX_LINE_WIDTH and phrase.nesting <= _MAX_LINE_NESTING:
        yield Line(depth, (*prefix, *phrase.spans))
        return
    if phrase.outline:
        heading, *items = phrase.outline
        yield Line(depth, (*prefix, *heading.spans))
        for item in items:
            yield from _iter_lines(item, (Span("• "),), depth + 1, letters)
        return
    parts = [*_flatten_parts(phrase)]
    moved = {}
    for index in _select_parts_to_move(parts):
        moved[letter := next(letters)] = parts[index]
        parts[index] = make_atom(letter)
    yield Line(depth, (*prefix, *Phrase(tuple(parts)).spans))
    for letter, part in moved.items():
        yield from _iter_lines(part, (Span(_("{letter}: ", letter=letter)),), depth + 1, letters)


def _flatten_parts(phrase: Phrase) -> Iterator[Phrase]:
    """Yield the text of `phrase`, and the outermost of its parts that can stand by themselves."""
    for part in phrase.parts:
        if isinstance(part, Span):
            yield Phrase((part,))
        elif part.is_group or part.outline:
            yield part
        else:
            yield from _flatten_parts(part)


def _select_parts_to_move(parts: Sequence[Phrase]) -> list[int]:
    """Return the indexes of the parts that are nested too deep, and of the widest until it fits."""
    width, indexes = sum(part.width for part in parts), []
    for index, part in sorted(enumerate(parts), key=lambda pair: -pair[1].width):
        is_movable = (part.is_group or part.outline) and part.width >= _MIN_PART_WIDTH
        if is_movable and (width > _MAX_LINE_WIDTH or part.nesting > _MAX_LINE_NESTING):
            indexes.append(index)
            width -= part.width - len("[A]")
    return sorted(indexes)
