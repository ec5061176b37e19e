"""A drawing of the tree as a Matplotlib figure, and that figure as the bytes of a file."""

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib.style
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from rulegen.errors import RulegenError
from rulegen.language import _, use_locale
from rulegen.model import Model, SingleHit
from rulegen.render.diagram import layout
from rulegen.render.diagram.dependency_graph import lay_out_decisions
from rulegen.render.diagram.fonts import Fonts
from rulegen.render.diagram.layout import Drawing, Shape, Text, lay_out_text
from rulegen.render.diagram.text_metrics import Font, Measure, wrap_text
from rulegen.text import escape_controls

# With no date in them, the same model gives the same files.
_METADATA = {"png": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
# Hinting would make text wider than it was measured to be.
_STYLE = {"svg.hashsalt": "rulegen", "text.hinting": "none"}
_PIXELS_PER_INCH = 96
_POINT = 72 / _PIXELS_PER_INCH
_BORDER = 16
_DPI, _MAX_SIDE_PIXELS, _MAX_PIXELS = 192, 65_000, 80_000_000


class TreeFigure(Figure):
    """A figure that pyplot does not track, and that shows itself in a notebook all the same."""

    def to_bytes(self, kind: str, dpi: int | None = None) -> bytes:
        """Return a PNG, SVG or PDF file. Without `dpi`, a large PNG gets a lower resolution."""
        width, height = self.get_size_inches()
        side_limit, area_limit = _MAX_SIDE_PIXELS / max(width, height), _MAX_PIXELS / width / height
        max_dpi = int(min(side_limit, area_limit**0.5))
        if kind == "png" and max_dpi < (dpi or _PIXELS_PER_INCH // 2):
            raise RulegenError(
                "the picture would have too many pixels",
                f"Use a dpi of at most {max_dpi}, a smaller depth, or SVG or PDF.",
            )
        resolution = (dpi or min(_DPI, max_dpi)) if kind == "png" else 72
        with io.BytesIO() as file, _use_default_style():
            self.savefig(file, format=kind, dpi=resolution, metadata=_METADATA[kind])
            return file.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.to_bytes("png"), {"width": round(self.get_figwidth() * _PIXELS_PER_INCH)}


def draw_model(
    model: Model, ruleset: SingleHit | None, depth: int | None, shape: Shape, font: str | None
) -> tuple[TreeFigure, Fonts]:
    """Return a figure of the tree of `ruleset`, or else of the decisions, and the fonts used."""
    words = (*(x.title, *x.values[:100]) for x in model.variables.values())
    with _use_default_style(), use_locale(model.language):
        fonts = Fonts("".join([model.title, *words, _("Fingerprint"), _("no rule")]), font)
        if ruleset:
            drawing = layout.lay_out_tree(ruleset, depth, shape, fonts.measure)
        else:
            drawing = lay_out_decisions(model, fonts.measure)
        heading, width = _lay_out_heading(model, drawing, fonts.measure)
        return _build_figure(drawing, heading, width, fonts.families), fonts


@contextmanager
def _use_default_style() -> Iterator[None]:
    """Disable the user's style and Matplotlib's font warnings, which `Fonts` summarizes."""
    log = logging.getLogger("matplotlib.font_manager")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            yield
    finally:
        log.setLevel(level)


def _lay_out_heading(model: Model, drawing: Drawing, measure: Measure) -> tuple[list[Text], int]:
    """Return the title and the caption, placed above the drawing, and the width of it all."""
    max_width = min(max(drawing.width, 420), 900) - 12
    title = wrap_text([escape_controls(model.title)], Font(17, bold=True), max_width, 3, measure)
    paragraphs = drawing.caption, f"{_('Fingerprint')} {model.fingerprint}"
    caption = wrap_text(paragraphs, Font(11), max_width, 8, measure)
    top = -caption.height - 10
    heading = lay_out_text(title, 6, top - title.height - 4)
    heading += lay_out_text(caption, 6, top, layout.MUTED)
    return heading, max(drawing.width, title.width + 12, caption.width + 12)


def _build_figure(
    drawing: Drawing, heading: Sequence[Text], width: int, families: list[str]
) -> TreeFigure:
    left, right = -_BORDER, width + _BORDER
    top, bottom = heading[0].y - heading[0].font.size - _BORDER, drawing.height + _BORDER
    figure = TreeFigure(((right - left) / _PIXELS_PER_INCH, (bottom - top) / _PIXELS_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    edges = [mark.line for mark in drawing.marks if mark.line]
    axes.add_collection(LineCollection(edges, colors=layout.LINE, linewidths=_POINT, zorder=1))
    patches = [
        FancyBboxPatch(
            (box.x, box.y),
            box.width,
            box.height,
            f"round,pad=0,rounding_size={box.radius}",
            facecolor=box.fill,
            edgecolor=box.border or "none",
            linestyle=(0, (4, 3)) if box.dashed else "solid",
            linewidth=_POINT,
        )
        for mark in drawing.marks
        for box in mark.boxes
    ]
    axes.add_collection(PatchCollection(patches, match_original=True, zorder=2))
    for text in (*heading, *(*mark.texts for mark in drawing.marks)):
        axes.text(
            text.x,
            text.y,
            text.text,
            color=text.colour,
            family=families,
            horizontalalignment="center" if text.centred else "left",
            parse_math=False,
            size=text.font.size * _POINT,
            weight="bold" if text.font.bold else "normal",
        )
    return figure
