"""A drawing of the tree as SVG, for the sheet or for a notebook."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from rulegen.language import _
from rulegen.render.diagram.layout import LINE, Drawing, Mark, Point
from rulegen.templating import render

_ROWS_PER_SLICE = 3


class _Slice(NamedTuple):
    top: int
    height: int
    marks: Sequence[tuple[Mark, str]]
    label: str


def render_svg(drawing: Drawing, live: bool) -> Markup:
    """Return `drawing` as SVG. If `live`, it is for the sheet: it can highlight a path, and print.

    A browser would break one tall image through its text at the end of a page. So an outline is
    a stack of slices of a few rows each, which share one set of lines.
    """
    marks = [(mark, _format_path(mark.line)) for mark in drawing.marks]
    step = _ROWS_PER_SLICE if live and drawing.shape == "outline" else len(marks)
    starts = range(0, len(marks), step)
    cuts = [min(box.y for box in drawing.marks[i].boxes) - 3 for i in starts[1:]]
    continued = _("The tree, continued")
    slices = [
        _Slice(top, bottom - top, marks[i : i + step], continued if i else drawing.label)
        for i, (top, bottom) in zip(starts, pairwise([0, *cuts, drawing.height]), strict=True)
    ]
    lines = "".join(path for mark, path in marks)
    context = {"slices": slices, "lines": lines, "width": drawing.width, "colour": LINE}
    return Markup(render("tree.svg.j2", **context, live=live))


def _format_path(line: Sequence[Point]) -> str:
    return "M" + " ".join(f"{x},{y}" for x, y in line) if line else ""
