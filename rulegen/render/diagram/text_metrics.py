"""Measuring a drawing's text, and breaking it into lines that fit."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from math import ceil
from typing import NamedTuple

from msgspec import Struct

Measure = Callable[[str, bool], float]
"""The width of a character, plain or bold, as a share of the font's size."""

_WIDTHS = {
    0.29: " !',./:;I[\\]fijlt|",
    0.36: '"()-`r{}',
    0.52: "Jcksvxyz",
    0.59: "#$*+0123456789<=>?L^_abdeghnopqu~",
    0.74: "&ABCDEFHKNPRSTUVXYZw",
    0.85: "GMOQm",
    1.02: "%@W",
}


class Font(NamedTuple):
    size: int
    bold: bool = False

    @property
    def leading(self) -> int:
        return self.size + 4


class TextBlock(Struct, frozen=True):
    """Wrapped lines of text, and their size in pixels."""

    lines: tuple[str, ...]
    font: Font
    width: int

    @property
    def height(self) -> int:
        return len(self.lines) * self.font.leading


@cache
def estimate_width(character: str, bold: bool) -> float:
    """Return a little more than a character's width in Arial and its look-alikes.

    A page cannot know its reader's fonts, and must not depend on those where it was built.
    """
    if unicodedata.category(character) in {"Mn", "Me", "Cf"}:
        return 0
    if unicodedata.category(character) == "So" or character > "\uffff":
        return 1.4  # Emoji
    if unicodedata.east_asian_width(character) in "WF":
        return 1.02
    base = unicodedata.normalize("NFD", character)[0]
    other = 1.02 if character > "\u052f" else 0.85 if character.isupper() else 0.68
    width = next((width for width, characters in _WIDTHS.items() if base in characters), other)
    return width + 0.05 if bold else width


def wrap_text(
    paragraphs: Iterable[str], font: Font, max_width: int, max_lines: int, measure: Measure
) -> TextBlock:
    """Wrap `paragraphs` to `max_width`. An ellipsis replaces the lines after `max_lines`."""

    def measure_text(text: str) -> float:
        return font.size * sum(measure(character, font.bold) for character in text)

    wrapped = (*_wrap_paragraph(text, max_width, measure_text) for text in paragraphs)
    lines = list(islice(wrapped, max_lines + 1))
    if len(lines) > max_lines:
        lines[max_lines - 1 :] = [f"{lines[max_lines - 1]} …"]
    return TextBlock(tuple(lines), font, ceil(max(map(measure_text, lines), default=0)))


def _wrap_paragraph(
    text: str, max_width: int, measure_text: Callable[[str], float]
) -> Iterator[str]:
    """Break at a space if the line has one, and otherwise where it is full, as CJK text needs."""
    start, used = 0, 0.0
    for i, character in enumerate(text):
        used += (step := measure_text(character))
        if used > max_width and step and i > start:
            space = text.rfind(" ", start + 1, i + 1)
            if text.endswith(" at", start, max(space, 0)):  # Keep "at most" together.
                space -= len(" at")
            yield text[start : i if space < 0 else space]
            start = i if space < 0 else space + 1
            used = measure_text(text[start : i + 1])
    if start < len(text):
        yield text[start:]
