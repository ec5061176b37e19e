"""A policy's decisions as boxes, with an arrow to each from those that it uses.

It is drawn in levels, after Sugiyama. An arrow that skips levels has a lane of its own through
them, and each level is sorted by where its arrows come from.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import mean

from rulegen.analysis.verbalizer import describe_loops
from rulegen.datatypes.formatting import format_count
from rulegen.datatypes.shapes import iter_columns
from rulegen.expr.ir import Intrinsic
from rulegen.language import _, join_sentences, message
from rulegen.model import Decision, Model, RuleSet
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.render.diagram.layout import INK, MUTED, TINTS, Box, Drawing, Mark, Point, lay_out_text
from rulegen.render.diagram.nodes import DiagramNode
from rulegen.render.diagram.text_metrics import Font, Measure, TextBlock, estimate_width, wrap_text
from rulegen.text import escape_controls

_MAX_LEVEL_WIDTH = 4
_TEXT_WIDTH, _MARGIN, _PAD, _GAP, _DROP = 170, 6, 8, 22, 40
_STACK_OFFSET = 4
_FUNCTION_PREFIX = " "
"""It keeps a function apart from a decision of the same name, as no name starts with a space."""
_CAPTION = message(
    "Each box is a decision, with the inputs that it takes. An arrow leads to a decision that uses "
    "it. A tinted box is an outcome."
)


def format_inputs(model: Model, decision: Decision) -> str:
    """Return the titles of the inputs that `decision` uses directly. A list or a record is one."""
    inputs = {a.name: a.title for a in model.attributes}
    inputs |= {c.name: shape.title for shape in model.shapes.values() for c in iter_columns(shape)}
    titles = dict.fromkeys(inputs[name] for name in decision.uses if name in inputs)
    return escape_controls(", ".join(titles))


def format_loop(model: Model, decision: Decision) -> str:
    """Return "for each line" or the like, or "" if `decision` is under no `for_each`."""
    paths = [iteration.source for iteration in decision.iterations]
    return describe_loops(model, paths) if paths else ""


def list_calls(model: Model, *decisions: Decision) -> list[str]:
    """Return the names of the functions of `model` that `decisions` call directly."""
    if not model.functions:
        return []
    nodes = (*term.walk() for decision in decisions for term in decision.terms)
    called = {node.value.function.name for node in nodes if node.operator is Intrinsic.CALL}
    return [name for name in model.functions if name in called]


def lay_out_decisions(model: Model, measure: Measure = estimate_width) -> Drawing:
    sources, texts = {}, {}
    for name, function in model.functions.items():
        calls = list_calls(model, *function.model.decisions.values())
        sources[_FUNCTION_PREFIX + name] = [_FUNCTION_PREFIX + called for called in calls]
        texts[_FUNCTION_PREFIX + name] = _wrap_labels(function.title, [_("function")], measure)
    for name, decision in model.decisions.items():
        calls = [_FUNCTION_PREFIX + called for called in list_calls(model, decision)]
        sources[name] = [*model.list_owners(decision.uses), *calls]
        texts[name] = _wrap_labels(decision.title, _list_details(model, decision), measure)
    final, used = model.list_owners(model.final), {*names for names in sources.values()}
    level_of = _assign_levels(sources)
    rows = _order_levels(sources, level_of)

    def measure_box(name: str, level: int) -> int:
        return max(text.width for text in texts[name]) + 2 * _PAD if level_of[name] == level else 0

    spans = [sum(measure_box(name, i) + _GAP for name in row) - _GAP for i, row in enumerate(rows)]
    ends: dict[str, Point] = {}
    marks, top = [], _MARGIN
    for level, row in enumerate(rows):
        own = (name for name in row if level_of[name] == level)
        heights = {name: sum(text.height for text in texts[name]) + 2 * _PAD for name in own}
        left, bottom = _MARGIN + (max(spans) - spans[level]) // 2, top + max(heights.values())
        above = {**ends}
        for name in row:
            width = measure_box(name, level)
            centre = left + width // 2
            if name in heights:
                colours = TINTS[0] if name in final else ("#f1f3f6", INK)
                box = Box(left, top, width, heights[name], *colours, 4)
                marks.append(_draw_decision(name, _build_boxes(model, name, box), texts[name]))
                marks += _draw_arrows(sorted(above[source] for source in sources[name]), box)
                if name in used:
                    marks.append(_draw_line((centre, top + box.height), (centre, bottom)))
            else:
                marks.append(_draw_line(above[name], (centre, top), (centre, bottom)))
            ends[name], left = (centre, bottom), left + width + _GAP
        top = bottom + _DROP
    return Drawing(
        "tree", tuple(marks), _describe_diagram(model), _("The decisions, and which uses which")
    )


def _assign_levels(sources: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Return each decision's level: one that is not full, below its sources and near its users."""
    levels: dict[str, int] = {}
    counts: dict[int, int] = defaultdict(int)
    for name, used in sources.items():
        level = max((levels[source] + 1 for source in used), default=0)
        while counts[level] == _MAX_LEVEL_WIDTH:
            level += 1
        levels[name] = level
        counts[level] += 1
    for name in reversed(levels):
        lowest = min((levels[n] for n, used in sources.items() if name in used), default=0) - 1
        if lowest > levels[name] and counts[lowest] < _MAX_LEVEL_WIDTH and counts[levels[name]] > 1:
            counts[levels[name]] -= 1
            counts[lowest] += 1
            levels[name] = lowest
    return levels


def _order_levels(
    sources: Mapping[str, Sequence[str]], level_of: Mapping[str, int]
) -> list[list[str]]:
    """Return each level's decisions, and the lanes of those above whose arrows pass through it."""
    last_use = dict.fromkeys(sources, 0)
    for name, used in sources.items():
        last_use |= {source: max(last_use[source], level_of[name]) for source in used}
    rows: list[list[str]] = []
    for level in range(max(level_of.values()) + 1):
        above = {name: (i + 0.5) / len(rows[-1]) for i, name in enumerate(rows[-1])} if rows else {}
        positions = {name: position for name, position in above.items() if last_use[name] > level}
        for name in (name for name in sources if level_of[name] == level):
            positions[name] = mean([above[source] for source in sources[name]] or [1])
        rows.append(sorted(positions, key=positions.__getitem__))
    return rows


def _list_details(model: Model, decision: Decision) -> list[str]:
    """Return the lines under the title of `decision`: its loop, its kind and its inputs."""
    kind, body = _("formula"), decision.innermost
    if isinstance(body, RuleSet):
        is_learned = isinstance(body.origin, LearnedOrigin)
        kind = format_count(len(body.rules), "learned rule" if is_learned else "rule")
    inputs = format_inputs(model, decision)
    details = format_loop(model, decision), kind, inputs and _("from {inputs}", inputs=inputs)
    return [*filter(None, details)]


def _wrap_labels(title: str, details: Sequence[str], measure: Measure) -> list[TextBlock]:
    return [
        wrap_text([escape_controls(title)], Font(13, bold=True), _TEXT_WIDTH, 3, measure),
        wrap_text(details, Font(11), _TEXT_WIDTH, 6, measure),
    ]


def _describe_diagram(model: Model) -> str:
    sentences = [_(_CAPTION)]
    if any(decision.iterations for decision in model.decisions.values()):
        sentences.append(_("A stack of boxes is decided for each item of a list."))
    if model.functions:
        sentences.append(_("A dashed box is a function, with an arrow to whatever calls it."))
    return join_sentences(sentences)


def _build_boxes(model: Model, name: str, bounds: Box) -> tuple[Box, ...]:
    """Return the boxes for the decision or the function `name`, the one in front last."""
    if name not in model.decisions:
        return (bounds._replace(fill="#ffffff", border=INK, dashed=True),)
    if not model.decisions[name].iterations:
        return (bounds,)
    return bounds._replace(x=bounds.x + _STACK_OFFSET, y=bounds.y + _STACK_OFFSET), bounds


def _draw_decision(name: str, boxes: tuple[Box, ...], texts: Sequence[TextBlock]) -> Mark:
    box = boxes[-1]
    (title, rest), centre = texts, box.x + box.width // 2
    text_lines = lay_out_text(title, centre, box.y + _PAD - 1, centred=True)
    text_lines += lay_out_text(rest, centre, box.y + _PAD + title.height, MUTED, centred=True)
    return Mark(DiagramNode("outcome", (name,)), (), boxes, tuple(text_lines))


def _draw_arrows(starts: Sequence[Point], box: Box) -> Iterator[Mark]:
    for i, start in enumerate(starts, 1):
        x, y = box.x + box.width * i // (len(starts) + 1), box.y
        yield _draw_line(start, (x, y - 10), (x, y), (x - 3, y - 6), (x, y), (x + 3, y - 6))


def _draw_line(*points: Point) -> Mark:
    """Return a line through `points`. Its empty boxes extend the drawing's bounds to them."""
    return Mark(DiagramNode("split", ()), points, tuple(Box(x, y, 0, 0) for x, y in points), ())
