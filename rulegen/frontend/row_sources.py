"""Finds and opens the rows that a key of a spec gives: in a file, in the spec, or in memory."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from rulegen.data.columns.column import build_column
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources import dispatch
from rulegen.data.sources.cell_range import crop_sheet
from rulegen.data.sources.file import File, require_file
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.data.sources.row_source import Batch, RowSource
from rulegen.errors import RulegenError
from rulegen.files import is_path
from rulegen.frontend.keys import Keys
from rulegen.frontend.loading.document import is_dmn
lazy from rulegen.data.sources.frames import open_with_index


class InlineRows(NamedTuple):
    rows: list[Any]
    file: str


def resolve_path(keys: Keys, key: str, spec_path: Path | None) -> Path:
    """Return the file that `key` names, which is relative to the spec if the key stands there."""
    value, location = keys.get(key), keys.locations[key]
    path = spec_path.parent / value if spec_path and location else Path(value)
    if not require_file(path, location).is_file():
        raise RulegenError(f"{path} is not an ordinary file", "Name a file of rows.", location)
    return path


def find_rows(keys: Keys, key: str, spec_path: Path | None) -> Any:
    """Return what `key` gives: a File, a RawSheet, rows in the spec, or a table in memory."""
    value, location = keys.get(key), keys.locations[key]
    if is_path(value):
        path = resolve_path(keys, key, spec_path)
        if is_dmn(file := File(path, str(path))):
            remedy = "It is a spec by itself. Build it, or name it as a decision's `model`."
            raise RulegenError(f"`{key}` cannot be a DMN file", remedy, location)
        return file
    if key != "expect" and "cell_range" in keys.values and not isinstance(value, File | RawSheet):
        problem = "`cell_range` selects cells of a file, and these rows are in none"
        raise RulegenError(problem, "Remove it.", keys.locations["cell_range"])
    if location is None or isinstance(value, RawSheet):
        return value
    if not isinstance(value, list) or (not value and key != "expect"):
        raise keys.make_value_error(key, value)
    return InlineRows(value, getattr(value, "file", location.file))


def open_rows(rows: Any, options: ReadOptions) -> RowSource:
    if isinstance(rows, File):
        return dispatch.open_file_rows(rows, options)
    if isinstance(rows, InlineRows):
        return dispatch.open_list_rows(*rows, options)
    return rows if isinstance(rows, RowSource) else dispatch.open_memory_rows(rows, options)


def open_table(rows: Any, keys: Keys) -> RowSource | RawSheet:
    if isinstance(rows, RawSheet):
        return crop_sheet(rows, keys.get("cell_range")) if keys.get("cell_range") else rows
    if isinstance(rows, File):
        return dispatch.open_by_format(rows, keys.build_read_options(), table=True)
    if "matrix" in keys.values or keys.get("layout") == "columns":
        if isinstance(rows, InlineRows) and all(isinstance(r, list | tuple) for r in rows.rows):
            numbered = [(getattr(row, "line", i), row) for i, row in enumerate(rows.rows, 1)]
            return RawSheet(file=rows.file, rows=numbered, dialect="lists")
        if hasattr(rows, "iloc"):
            return open_with_index(rows, dispatch.IN_MEMORY)
    return open_rows(rows, keys.build_read_options())


def with_times_of_day(source: RowSource) -> RowSource:
    """Return `source` with each Arrow timestamp as a datetime, which would else be its date."""

    def convert_batch(batch: Batch) -> Batch:
        columns = (build_column("", "", x, batch.lines, keeps_times=True) for x in batch.columns)
        return Batch([[x.values[index] for index in x.index] for x in columns], batch.lines)

    return replace(source, batches=lambda: map(convert_batch, source.batches()))


def open_cases(keys: Keys, spec_path: Path | None) -> RowSource | None:
    """Open the cases under `expect`. Only a file of them can lack a header as the other rows do."""
    if "expect" not in keys.values:
        return None
    rows = find_rows(keys, "expect", spec_path)
    options = replace(keys.build_read_options(), cell_range=None)
    return open_rows(rows, options if isinstance(rows, File) else ReadOptions())
