"""Writes suggested test cases in the syntax of the user's own: JSON, YAML or delimited rows."""

import csv
import datetime as dt
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rulegen.data.cells.scalars import to_text
from rulegen.datatypes.shapes import RecordShape, Shape, get_shape_name
from rulegen.driver.testing import CaseReport
from rulegen.export.rows import escape_formula
from rulegen.frontend.cases.expectations import ID
from rulegen.model import Model
from rulegen.text import escape_controls
lazy from rulegen.analysis.cases.suggestions import Suggestion

_JSON_SUFFIXES = {".json": ",", ".jsonl": "", ".ndjson": ""}
"""What follows each case in a file of that kind."""


def describe_suggestions(report: CaseReport, cases_path: str | None) -> Iterator[str]:
    for suggestion in report.suggestions:
        name = escape_controls(f"Rule {suggestion.rule} of {suggestion.decision}")
        if suggestion.is_unreachable:
            yield f"{name} is unreachable: it decides no valid input."
        elif suggestion.case is None:
            yield f"{name} has no suggestion, as the search was given up."
    if not (found := [x for x in report.suggestions if x.case is not None]):
        return
    target = f"to {escape_controls(cases_path)}" if cases_path else "under `expect`"
    yield f"These cases expect what the rules give now. Check each, and add it {target}:"
    ending = _JSON_SUFFIXES.get(Path(cases_path or "").suffix.lower())
    if cases_path and ending is None:
        yield from _format_rows(report, found)
        return
    for suggestion in found:
        decimal = None if cases_path else report.decimal
        case = convert_case(report.model, _add_id(report.model, suggestion), decimal)
        text = json.dumps(case, ensure_ascii=False)
        yield f"{text}{ending}" if cases_path else f"  - {text}"


def _add_id(model: Model, suggestion: Suggestion) -> dict[str, Any]:
    case = suggestion.case or {}
    is_taken = "id" in (name.lower() for name in (*model.inputs, *model.owners))
    return case if is_taken else {"id": _make_case_id(suggestion), **case}


def _make_case_id(suggestion: Suggestion) -> str:
    return f"{suggestion.decision} {suggestion.rule}"


def _format_rows(report: CaseReport, suggestions: Sequence[Suggestion]) -> Iterator[str]:
    """Yield rows in the columns of the source of cases, after a header if they need more."""
    model, names = report.model, [*report.columns.values()]
    decimal = report.decimal or ("," if report.delimiter == ";" else None)
    rows = []
    for suggestion in suggestions:
        cells = {ID: _make_case_id(suggestion)} if ID in names else {}
        for heading, value in (suggestion.case or {}).items():
            name = model.columns.get(heading, heading)
            cells |= _split_into_cells(model, name, value, names, decimal)
        rows.append(cells)
    missing = [*dict.fromkeys(x for row in rows for x in row if row[x] and x not in names)]
    lines = [[row.get(name, "") for name in (*names, *missing)] for row in rows]
    if missing:
        yield "First add the columns that it lacks of this header."
    for line in [[*report.columns, *missing], *lines] if missing else lines:
        text = io.StringIO()
        csv.writer(text, delimiter=report.delimiter or "\t", lineterminator="").writerow(line)
        yield text.getvalue()


def _split_into_cells(
    model: Model, name: str, value: Any, columns: Sequence[str], decimal: str | None
) -> dict[str, str]:
    """Return the cell of the variable `name`, or one for each field unless it is in `columns`."""
    shape = _get_shape(model, name)
    if isinstance(shape, RecordShape) and name not in columns:
        fields = _to_mapping(shape, value) if value is not None else {}
        paths = {key: get_shape_name(x) for key, x in shape.fields.items()}
        return {
            **_split_into_cells(model, path, fields.get(key), columns, decimal)
            for key, path in paths.items()
        }
    if value is None:
        return {name: "null" if name in model.owners else ""}
    if isinstance(value, Mapping | list | tuple):
        return {name: json.dumps(_convert_value(shape, value, decimal), ensure_ascii=False)}
    return {name: escape_formula(to_text(value, decimal))}


def _get_shape(model: Model, name: str) -> Shape:
    if name in model.owners:
        return model.get_shape(name)
    shapes = [*model.shapes.values()]
    for shape in shapes:
        if shape.name == name:
            return shape
        if isinstance(shape, RecordShape):
            shapes += (field for field in shape.fields.values() if not isinstance(field, str))
    return name


def _to_mapping(shape: RecordShape, value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else dict(zip(shape.fields, value, strict=True))


def convert_case(model: Model, case: Mapping[str, Any] | None, decimal: str | None = None) -> Any:
    """Return `case`, which has inputs and results by column, as JSON values."""
    if case is None:
        return None
    shapes = {key: _get_shape(model, model.columns.get(key, key)) for key in case}
    return {key: _convert_value(shapes[key], value, decimal) for key, value in case.items()}


def _convert_value(shape: Shape, value: Any, decimal: str | None) -> Any:
    """Return `value` as JSON. It may not fit `shape`, as a case can hold anything."""
    if isinstance(shape, RecordShape) and isinstance(value, Mapping | tuple):
        fields = _to_mapping(shape, value).items()
        return {key: _convert_value(shape.fields.get(key, ""), x, decimal) for key, x in fields}
    if isinstance(value, list | tuple):
        return [_convert_value(getattr(shape, "item", ""), item, decimal) for item in value]
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    return to_text(value, decimal) if isinstance(value, float) and decimal == "," else value
