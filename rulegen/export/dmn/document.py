"""The `dmn` target, which writes any model as DMN 1.3 with a diagram."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import mean

from rulegen.errors import RulegenError
from rulegen.export.dmn.elements import Node
from rulegen.export.dmn.embedded_spec import format_embedded_spec
from rulegen.export.dmn.nodes import build_graph
from rulegen.expr.errors import FormulaError
from rulegen.frontend.dmn.files.embedded_spec import compute_digest
from rulegen.frontend.dmn.files.xml import NAMESPACE, parse_xml
from rulegen.model import Model
from rulegen.templating import render
from rulegen.text import escape_controls

WIDTH, HEIGHT, INPUT_HEIGHT = 170, 70, 50
_COLUMN_PITCH, _ROW_PITCH, _MARGIN = 200, 170, 40
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_IN_TEXT = str.maketrans(_ENTITIES)
_IN_QUOTES = str.maketrans(_ENTITIES | {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})


def emit(model: Model) -> dict[str, str]:
    for name in filter(_NOT_XML.search, (*model.inputs, *model.input_columns, *model.owners)):
        problem = f"XML cannot hold the name `{escape_controls(name)}`"
        raise RulegenError(problem, "Take the control character out of it.")
    try:
        graph = build_graph(model)
    except FormulaError as error:
        problem = f"the `dmn` target cannot write a formula, since in FEEL {error.problem}"
        raise RulegenError(problem, error.remedy) from None
    has_unknown_blank = any(attribute.unknown == "blank" for attribute in model.attributes)
    extension = {
        "version": model.version,
        "source": model.citation,
        "form": None if model.linked else "table",
        "outcome": "\n".join(graph.final) if model.linked else None,
        "unknown": "blank" if has_unknown_blank else None,
        "document": "true" if graph.has_lists else None,
    }
    spec = format_embedded_spec(model) if graph.has_lists else ""
    render_file = partial(
        render,
        "model.dmn.j2",
        model=model,
        namespace=NAMESPACE,
        extension=extension,
        nodes=graph.nodes,
        by_name={node.name: node for node in graph.nodes},
        ids={node.name: f"{node.tag}_{i}" for i, node in enumerate(graph.nodes, 1)},
        boxes=_lay_out_nodes(graph.nodes),
        types=graph.types,
        spec=spec,
        text=_escape_text,
        attributes=_format_attributes,
    )
    file_name, text = f"{model.name}.dmn", render_file(digest="")
    if spec:
        root, _ = parse_xml(text.encode(), file_name)
        text = render_file(digest=compute_digest(root, _escape_text(spec, {})))
    return {file_name: text}


def _escape_text(text: str, escapes: Mapping[int, str] = _IN_TEXT) -> str:
    """Escape `text` for XML. A character that XML forbids becomes a FEEL escape."""
    return _NOT_XML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).translate(escapes)


def _format_attributes(extension: Mapping[str, object] | None = None, **standard: object) -> str:
    """Format the non-empty attributes, each after a space. `extension` has rulegen's own."""
    attributes = standard | {f"rulegen:{name}": value for name, value in (extension or {}).items()}
    return "".join(
        f' {name}="{_escape_text(str(value), _IN_QUOTES)}"'
        for name, value in attributes.items()
        if value not in (None, "")
    )


def _lay_out_nodes(nodes: Sequence[Node]) -> dict[str, tuple[int, int, int, int]]:
    """Return the bounds of each of `nodes`, which is drawn below the nodes that require it."""
    dependents: dict[str, list[str]] = defaultdict(list)
    depths: dict[str, int] = {}
    for node in reversed(nodes):
        below = (depths[dependent] + 1 for dependent in dependents[node.name])
        depths[node.name] = max(below, default=0 if node.tag == "decision" else 1)
        for name in node.requires:
            dependents[name].append(node.name)
    rows: dict[int, list[Node]] = defaultdict(list)
    for node in nodes:
        rows[depths[node.name]].append(node)
    max_row_length, boxes = max(map(len, rows.values())), {}
    lefts: dict[str, int] = {}
    for depth, row in sorted(rows.items()):
        right = max_row_length * _COLUMN_PITCH
        row.sort(key=lambda node: mean([lefts[x] for x in dependents[node.name]] or [right]))
        for i, node in enumerate(row):
            lefts[node.name] = _MARGIN + (max_row_length - len(row) + 2 * i) * _COLUMN_PITCH // 2
            height = HEIGHT if node.tag == "decision" else INPUT_HEIGHT
            boxes[node.name] = lefts[node.name], _MARGIN + depth * _ROW_PITCH, WIDTH, height
    return boxes
