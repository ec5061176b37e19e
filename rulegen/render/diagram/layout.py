"""A tree as boxes, lines and text in pixels, for the sheet's SVG and for Matplotlib.

A tree that fits the page width is drawn top-down. Any other is drawn as an outline, with a row for
each branch, which grows only downwards.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from msgspec import Struct

from rulegen.datatypes.formatting import format_list
from rulegen.language import _, join_sentences
from rulegen.model import SingleHit
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.render.diagram.nodes import DiagramNode, build_diagram_nodes, order_leaves_first
from rulegen.render.diagram.text_metrics import Font, Measure, TextBlock, estimate_width, wrap_text
from rulegen.text import escape_controls

Shape = Literal["auto", "tree", "outline"]
Point = tuple[int, int]
Tints = dict[tuple[str, ...], tuple[str, str]]

INK, MUTED, LINE = "#1b2430", "#556070", "#7d8794"

_PAGE_SIZE = 940
_MARGIN, _PAD_X, _PAD_Y = 6, 10, 5
_GAP, _DROP = 20, 14
_INDENT, _ROW_GAP, _LEADER = 22, 6, 26
_PLAIN, _BOLD, _SMALL = Font(13), Font(13, bold=True), Font(11)
# Fills and borders. Colour only repeats a box's text. Green or red would seem to judge an outcome.
TINTS = (
    ("#dcebfa", "#3573b0"),
    ("#fde9c8", "#a86f0b"),
    ("#f0def3", "#8d4c9b"),
    ("#d2f0f3", "#24808a"),
    ("#e9e1d9", "#7a6450"),
    ("#f7f5c6", "#85801c"),
    ("#dedcf8", "#6259b3"),
)


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    fill: str = "#ffffff"
    border: str | None = None
    radius: int = 0
    dashed: bool = False


class Text(NamedTuple):
    """One line, placed by its baseline."""

    x: int
    y: int
    text: str
    font: Font
    colour: str
    centred: bool


class Mark(Struct, frozen=True):
    """All that is drawn for one node, and the line that leads to it from its parent."""

    node: DiagramNode
    line: tuple[Point, ...]
    boxes: tuple[Box, ...]
    texts: tuple[Text, ...]


class Drawing(Struct, frozen=True):
    """The marks, each before its children. All lines go under all boxes, and those under text."""

    shape: Shape
    marks: tuple[Mark, ...]
    caption: str
    """How to read it."""
    label: str
    """Its name, for assistive technology."""

    @property
    def width(self) -> int:
        return _MARGIN + max(box.x + box.width for mark in self.marks for box in mark.boxes)

    @property
    def height(self) -> int:
        return _MARGIN + max(box.y + box.height for mark in self.marks for box in mark.boxes)


def lay_out_tree(
    ruleset: SingleHit,
    depth: int | None = None,
    shape: Shape = "auto",
    measure: Measure = estimate_width,
) -> Drawing:
    """Lay out the tree of `ruleset`, folded below `depth`, or by default at a legible size."""
    nodes = build_diagram_nodes(ruleset, depth)
    caption = join_sentences(_describe_tree(ruleset, nodes))
    label = _("The decision tree, which decides as the rules do")
    if shape == "tree" or (shape == "auto" and all(node.kind != "chain" for node in nodes)):
        drawing = Drawing("tree", tuple(_lay_out_top_down(nodes, measure)), caption, label)
        if shape == "tree" or max(drawing.width, drawing.height) <= _PAGE_SIZE:
            return drawing
    marks = tuple(_lay_out_outline(order_leaves_first(nodes), measure))
    return Drawing("outline", marks, caption, label)


def _describe_tree(ruleset: SingleHit, nodes: Sequence[DiagramNode]) -> Iterator[str]:
    titles = [f"“{escape_controls(outcome.title)}”" for outcome in ruleset.outcomes]
    kinds = {node.kind for node in nodes}
    yield _(
        "Follow the branches that apply. Each path ends in a value of {names} and its rule.",
        names=format_list(titles, "and"),
    )
    if "chain" in kinds:
        yield _("Among “if” and “else if” branches, take the first that applies.")
    if isinstance(ruleset.origin, LearnedOrigin):
        yield _(
            "“R1: 4 of 5” says that R1 decides 5 of the examples learned from, and 4 of them "
            "rightly."
        )
    if "fold" in kinds:
        yield _("The tree is not drawn in full: a box marked + stands for the rules below it.")


# From the top down


def _lay_out_top_down(nodes: Sequence[DiagramNode], measure: Measure) -> Iterator[Mark]:
    answers = [wrap_text(node.answer, _PLAIN, 125, 6, measure) for node in nodes]
    titles = [_wrap_title(node, 150, measure) for node in nodes]
    notes = [wrap_text(node.note, _SMALL, 120, 3, measure) for node in nodes]
    sizes = [
        (max(title.width, note.width, 36) + 2 * _PAD_X, title.height + note.height + 2 * _PAD_Y)
        for title, note in zip(titles, notes, strict=True)
    ]
    widths = [max(size[0], answer.width) for size, answer in zip(sizes, answers, strict=True)]
    xs = _compute_centres(nodes, widths)

    # Each level is a bar that joins the siblings, then a row of answers, then a row of boxes.
    bars, tops, bottom = [], [], _MARGIN
    for depth in range(max(node.depth for node in nodes) + 1):
        level = [i for i, node in enumerate(nodes) if node.depth == depth]
        bars.append(bottom + _DROP)
        tops.append(bars[-1] + max(answers[i].height for i in level) + 22 if depth else bottom)
        bottom = tops[-1] + max(sizes[i][1] for i in level)

    tints = _assign_tints(nodes)
    for i, node in enumerate(nodes):
        x, bar, top, (width, height) = xs[i], bars[node.depth], tops[node.depth], sizes[i]
        boxes = [_build_box(node, tints, x - width // 2, top, width, height)]
        texts = lay_out_text(titles[i], x, top + _PAD_Y, centred=True)
        texts += lay_out_text(notes[i], x, top + _PAD_Y + titles[i].height, MUTED, centred=True)
        line: tuple[Point, ...] = ()
        if node.parent is not None:
            start, answer = xs[node.parent], answers[i]
            line = ((start, tops[node.depth - 1] + sizes[node.parent][1]), (start, bar))
            line += ((x, bar), (x, top))
            y = (bar + top - answer.height) // 2
            boxes.append(Box(x - answer.width // 2, y, answer.width, answer.height))
            texts += lay_out_text(answer, x, y, centred=True)
        yield Mark(node, line, tuple(boxes), tuple(texts))


def _compute_centres(nodes: Sequence[DiagramNode], widths: Sequence[int]) -> list[int]:
    """Return each node's x: subtrees as close as their edges allow, and parents midway above.

    This is Reingold and Tilford's method. A contour is a subtree's left and right at each level.
    """
    below: list[list[tuple[int, list[Point]]]] = [[] for node in nodes]
    xs = [0] * len(nodes)
    for i in reversed(range(len(nodes))):
        joined: list[Point] = []
        for child, contour in reversed(below[i]):
            overlaps = (a[1] + _GAP - b[0] for a, b in zip(joined, contour, strict=False))
            xs[child] = max(overlaps, default=0)
            levels = zip_longest(joined, _shift_contour(contour, xs[child]))
            joined = [((left or right)[0], (right or left)[1]) for left, right in levels]
        middle = xs[below[i][0][0]] // 2 if below[i] else 0
        for child, _contour in below[i]:
            xs[child] -= middle
        half = (widths[i] + 1) // 2
        contour = [(-half, half), *_shift_contour(joined, -middle)]
        if (parent := nodes[i].parent) is not None:
            below[parent].append((i, contour))
    for i, node in enumerate(nodes):
        xs[i] += _MARGIN - min(contour)[0] if node.parent is None else xs[node.parent]
    return xs


def _shift_contour(contour: Sequence[Point], offset: int) -> list[Point]:
    return [(left + offset, right + offset) for left, right in contour]


# As an outline


def _lay_out_outline(nodes: Sequence[DiagramNode], measure: Measure) -> Iterator[Mark]:
    """Yield a row for each node: its tests on the left, and any outcome on the right."""
    lefts = [_MARGIN + _INDENT * node.depth for node in nodes]
    tests = [
        wrap_text(node.clauses or [_("Start")], _PLAIN, max(500 - left, 260), 12, measure)
        for node, left in zip(nodes, lefts, strict=True)
    ]
    leaves = {i: _wrap_title(n, 200, measure) for i, n in enumerate(nodes) if _is_leaf(n)}
    column = max(lefts[i] + tests[i].width for i in leaves) + 2 * _PAD_X + _LEADER
    end_width = max(title.width for title in leaves.values()) + 2 * _PAD_X

    top, bottoms, tints = _MARGIN, [], _assign_tints(nodes)
    for i, node in enumerate(nodes):
        note = wrap_text(node.note, _SMALL, 120, 3, measure)
        inside = max(tests[i].height, note.height, leaves[i].height if i in leaves else 0)
        middle = top + _PAD_Y + inside // 2
        width, height = tests[i].width + 2 * _PAD_X, tests[i].height + 2 * _PAD_Y
        fill = "#ffffff" if i in leaves else "#f1f3f6"
        boxes = [Box(lefts[i], middle - height // 2, width, height, fill, LINE, 3)]
        texts = lay_out_text(tests[i], lefts[i] + _PAD_X, middle - tests[i].height // 2)
        bottoms.append(boxes[0].y + height)
        line: tuple[Point, ...] = ((lefts[i], middle),)
        if node.parent is not None:
            trunk = lefts[i] - _INDENT // 2
            line = ((trunk, bottoms[node.parent]), (trunk, middle), *line)
        if title := leaves.get(i):
            line += ((column, middle),)
            y, beside = middle - title.height // 2, column + end_width + 8
            end_height = title.height + 2 * _PAD_Y
            boxes.append(_build_box(node, tints, column, y - _PAD_Y, end_width, end_height))
            boxes.append(Box(beside, middle - note.height // 2, note.width, note.height))
            texts += lay_out_text(title, column + _PAD_X, y)
            texts += lay_out_text(note, beside, boxes[-1].y, MUTED)
        yield Mark(node, line, tuple(boxes), tuple(texts))
        top += inside + 2 * _PAD_Y + _ROW_GAP


# What both shapes share


def _is_leaf(node: DiagramNode) -> bool:
    return node.kind not in {"split", "chain"}


def _wrap_title(node: DiagramNode, max_width: int, measure: Measure) -> TextBlock:
    font = _PLAIN if node.kind in {"gap", "fold"} else _BOLD
    return wrap_text(node.title, font, max_width, 6, measure)


def _assign_tints(nodes: Sequence[DiagramNode]) -> Tints:
    """Return a colour for each outcome. They share one if they outnumber `TINTS`."""
    titles = sorted({node.title for node in nodes if node.kind == "outcome"})
    return {title: TINTS[i if len(titles) <= len(TINTS) else 0] for i, title in enumerate(titles)}


def _build_box(node: DiagramNode, tints: Tints, x: int, y: int, width: int, height: int) -> Box:
    if not _is_leaf(node):
        return Box(x, y, width, height, "#f1f3f6", INK, 3)
    if node.kind != "outcome":
        return Box(x, y, width, height, "#ffffff", MUTED, 12, dashed=True)
    fill, border = tints[node.title]
    return Box(x, y, width, height, fill, border, 12)


def lay_out_text(
    text: TextBlock, x: int, top: int, colour: str = INK, centred: bool = False
) -> list[Text]:
    """Return the positioned lines of `text`, starting at `top`."""
    font = text.font
    return [
        Text(x, top + font.size + i * font.leading, line, font, colour, centred)
        for i, line in enumerate(text.lines)
    ]
