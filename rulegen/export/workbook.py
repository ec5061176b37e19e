"""The `xlsx` target: a workbook with a worksheet for each table, which is a spec by itself.

Its parts come from templates and are stored unpacked, so that its bytes are the same on every
machine, as `check` needs. No library promises that.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from rulegen.data.sources.workbook.metadata import format_column_name
from rulegen.errors import RulegenError
from rulegen.export.keys import build_spec_keys, list_separate_functions
from rulegen.export.worksheets import Rows, SheetStorage
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.model.names import make_identifiers
from rulegen.templating import get_environment
from rulegen.text import measure_width

_MAX_CELL_LENGTH, _MAX_COLUMNS = 32_767, 16_384
_MAX_COLUMN_WIDTH = 60
# XML cannot hold these as they are, and a spreadsheet reads the likes of `_x000D_` as one of them.
_ESCAPED = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_PARTS = {
    "[Content_Types].xml": "content_types",
    "_rels/.rels": "package_links",
    "xl/workbook.xml": "workbook",
    "xl/_rels/workbook.xml.rels": "workbook_links",
    "xl/styles.xml": "styles",
}


class _Column(NamedTuple):
    letter: str
    width: int
    is_outcome: bool


def emit(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, bytes]:
    """Return the workbook, and one more for each function that needs a spec of its own."""
    stems, functions = make_identifiers(model.functions), list_separate_functions(model)
    names = {x.name: f"{model.name}.rules.{stems[x.name]}.xlsx" for x in functions}
    storage = SheetStorage(model.conventions, names)
    storage.add_spec(build_spec_keys(model, expect, storage))
    files = {f"{model.name}.rules.xlsx": _pack_workbook(storage)}
    for function in functions:
        storage = SheetStorage(model.conventions, names)
        keys = build_spec_keys(function.model, function.expect, storage)
        del keys["name"]
        storage.add_spec(keys)
        files[names[function.name]] = _pack_workbook(storage)
    return files


def _pack_workbook(storage: SheetStorage) -> bytes:
    sheets, outcomes = storage.sheets, storage.outcome_counts
    parts: Any = get_environment().get_template("workbook.xml.j2").module
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for path, macro in _PARTS.items():
            _store_part(archive, path, getattr(parts, macro)([*map(_escape_text, sheets)]))
        for number, (name, rows) in enumerate(sheets.items(), 1):
            columns = _lay_out_columns(name, rows, outcomes.get(name, 0))
            texts = ([*map(_escape_text, row)] for row in rows)
            _store_part(archive, f"xl/worksheets/sheet{number}.xml", parts.sheet(columns, texts))
    return stream.getvalue()


def _store_part(archive: zipfile.ZipFile, path: str, xml: str) -> None:
    entry = zipfile.ZipInfo(path)
    entry.create_system = 0
    archive.writestr(entry, xml)


def _escape_text(text: str) -> Markup:
    return escape(_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text))


def _lay_out_columns(name: str, rows: Rows, outcome_count: int) -> list[_Column]:
    size = max(map(len, rows))
    if size > _MAX_COLUMNS or any(len(cell) > _MAX_CELL_LENGTH for row in rows for cell in row):
        raise RulegenError(
            f"the worksheet `{name}` is past a spreadsheet's limit of {_MAX_COLUMNS:,} columns, "
            f"or of {_MAX_CELL_LENGTH:,} characters in a cell",
            "Use the `table` target in place of `xlsx`.",
        )
    end = size - (rows[0][-1] == "note")
    columns = []
    for i in range(size):
        width = max(8, *(measure_width(row[i]) + 2 for row in rows if row[i:]))
        is_outcome = end - outcome_count <= i < end
        columns.append(_Column(format_column_name(i), min(width, _MAX_COLUMN_WIDTH), is_outcome))
    return columns
