"""Reads answers that are given by path or as JSON: in flags, in a file, or in the dialogue."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.consult.answers import resolve_path
from rulegen.analysis.consult.consultation import Consultation
from rulegen.analysis.diff.pairing.nesting import collect_shapes
from rulegen.cli.consult_input import read_answer
from rulegen.data.columns.encoding import JsonEncoder
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import ListShape
from rulegen.errors import RulegenError, SourceLocation
from rulegen.language import _
from rulegen.text import escape_controls


def apply_given_answers(
    case: Consultation, file: str | None, assignments: Sequence[str], options: ReadOptions
) -> Consultation:
    """Return `case` with the answers in the JSON `file`, and then with each `PATH=VALUE`."""
    if file is not None:
        with _report_errors("Give a JSON file with the inputs by name.", SourceLocation(file)):
            document = json.loads(Path(file).read_bytes())
            if not isinstance(document, dict):
                raise ValueError("the answers must be one JSON object")
            paths = collect_shapes(case.original)
            case = case.with_values({k: x for k, x in document.items() if k in paths}, _parse_json)
    for assignment in assignments:
        path, separator, text = assignment.partition("=")
        with _report_errors("Write --answer PATH=VALUE, as in `lines[0].price=5`."):
            if not separator:
                raise ValueError(f"`{assignment}` has no value")
            shape = resolve_path(case.original, path)[0]
            if isinstance(shape, str):
                attribute = case.original.by_name[shape]
                case = case.with_values({path: _read_scalar(path, text, attribute, options)})
            else:
                case = answer_with_json(case, path, text)
    return replace(case, previous=None)


def _read_scalar(path: str, text: str, attribute: Attribute, options: ReadOptions) -> Any:
    try:
        return read_answer(text, attribute, options)
    except RulegenError as error:
        raise RulegenError(f"{escape_controls(path)}: {error.problem}", error.remedy) from None


def is_json_answer(case: Consultation, question: Attribute, text: str) -> bool:
    """Return whether `text` starts the whole list or record that `question` is about."""
    shape = case.original.shapes.get(case.find_slot(question.name)[0])
    bracket = "[" if isinstance(shape, ListShape) else "{"
    return shape is not None and text.lstrip().startswith(bracket)


def answer_with_json(case: Consultation, path: str, text: str) -> Consultation:
    """Return `case` with the JSON `text` at `path`, or raise RulegenError."""
    with _report_errors(_("Give {name} as JSON, on one line.", name=escape_controls(path))):
        return case.with_values({path: json.loads(text)}, _parse_json)


def _parse_json(attribute: Attribute, value: Any) -> Any:
    return JsonEncoder(attribute).parse_cell(value, ReadOptions())


@contextmanager
def _report_errors(remedy: str, location: SourceLocation | None = None) -> Iterator[None]:
    try:
        yield
    except (json.JSONDecodeError, RecursionError) as error:
        raise RulegenError(f"the JSON is malformed: {error}", remedy, location) from None
    except (ValueError, OSError) as error:
        raise RulegenError(escape_controls(str(error)), remedy, location) from None
