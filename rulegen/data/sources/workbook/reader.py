"""A sheet of an Excel or OpenDocument workbook, as a RawSheet. Its lines are the row numbers."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rulegen.data import limits
from rulegen.data.cells.scalars import Cell, FormattedNumber, build_name_matcher, quote
from rulegen.data.sources.file import File
from rulegen.data.sources.raw_sheet import MergedRange, RawSheet
from rulegen.data.sources.workbook import ods, xls, xlsx
from rulegen.data.sources.workbook.metadata import (
    SheetMetadata,
    format_column_name,
    parse_column_number,
)
from rulegen.datatypes.formatting import format_count, format_list, format_truncated
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.errors import RulegenError, SourceLocation, suggest_match

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_READ_ERRORS = (*_ZIP_ERRORS, SyntaxError, LookupError, StopIteration)
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>(?!</)')


def read_workbook_sheet(file: File, name: str | None, *, as_shown: bool = False) -> RawSheet:
    """Read the named sheet, or else the only one that holds a table.

    A number `as_shown` keeps the zeros that its format adds, as in 8.60.
    """
    location = file.location
    try:
        import python_calamine as calamine
    except ImportError:
        remedy = "Run `pip install python-calamine`, or save the sheet as CSV."
        raise RulegenError("reading a workbook needs python-calamine", remedy, location) from None
    with file.open_binary() as stream:
        data = io.BytesIO(stream.read())
    try:
        _check_size(data, location)
        is_ods = _is_ods(data)
        sheet = _choose_sheet(calamine.load_workbook(data), name, location, not is_ods)
        rows = _read_rows(sheet)
        metadata = _read_metadata(data, sheet.name, rows, as_shown)
    except RulegenError:
        raise
    except (calamine.CalamineError, *_READ_ERRORS) as error:
        remedy = "Save it again as .xlsx, with no password, or as CSV."
        raise RulegenError(f"cannot read this as a workbook: {error}", remedy, location) from None

    if metadata.uncalculated:
        row, column = metadata.uncalculated[0]
        raise RulegenError(
            f"the formula in cell {format_column_name(column)}{row + 1} has no saved result",
            "Open the workbook in a spreadsheet, recalculate it and save it as .xlsx, or store "
            "the cell as text.",
            SourceLocation(file.name, row + 1),
        )
    _restore_numbers(rows, metadata)
    ranges = metadata.merged if is_ods else sheet.merged_cell_ranges or ()
    merged = [
        MergedRange(range(top + 1, bottom + 2), range(left, right + 1))
        for (top, left), (bottom, right) in ranges
    ]
    notes = tuple(_describe_hidden(metadata, rows, file.name))
    numbered = [*enumerate(rows, 1)]
    return RawSheet(file=file.name, rows=numbered, dialect="workbook", merged=merged, notes=notes)


def _restore_numbers(rows: list[list[Any]], metadata: SheetMetadata) -> None:
    """Give the numbers that are shown as booleans, or with added zeros, that form."""

    def is_number(row: int, column: int) -> bool:
        within = row < len(rows) and column < len(rows[row])
        return within and type(rows[row][column]) in {int, float}

    for row, column in metadata.booleans:
        if is_number(row, column):
            rows[row][column] = bool(rows[row][column])
    for (row, column), places in metadata.places.items():
        if is_number(row, column):
            rows[row][column] = FormattedNumber.with_places(rows[row][column], places)


def _describe_hidden(metadata: SheetMetadata, rows: list[list[Cell]], file: str) -> Iterator[str]:
    """Yield notes on the hidden rows and columns that hold data, since they are read too."""
    lines = [
        str(index + 1)
        for span in metadata.hidden_rows
        for index in range(len(rows))[span]
        if any(cell != "" for cell in rows[index])
    ]
    columns = [
        format_column_name(index)
        for span in metadata.hidden_columns
        for index in range(len(rows[0]) if rows else 0)[span]
        if any(row[index] != "" for row in rows)
    ]
    for noun, names in (("row", lines), ("column", columns)):
        if names:
            yield (
                f"Read {format_count(len(names), f'hidden {noun}')} of {file} like the rest: "
                f"{noun}{'s' if len(names) > 1 else ''} {format_truncated(names, 5)}."
            )


def _check_size(data: io.BytesIO, location: SourceLocation) -> None:
    """Refuse a small file that would unpack to a huge one, as each sheet is held whole."""
    if zipfile.is_zipfile(data):
        with zipfile.ZipFile(data) as archive:
            limits.WORKBOOK_SIZE.check(sum(part.file_size for part in archive.infolist()), location)
            if "content.xml" in archive.namelist():
                limits.SHEET_CELLS.check(ods.count_cells(archive.read("content.xml")), location)
            for name in archive.namelist():
                with archive.open(name) as part:
                    start = part.read(4096)
                # The stated extent is optional, and has the cells that are only formatted too.
                stated = _count_cells(_EXTENT.findall(start))
                if b"worksheet" in start and not 0 < stated <= limits.SHEET_CELLS.maximum:
                    cell_count = _count_cells(_FILLED.findall(archive.read(name)))
                    limits.SHEET_CELLS.check(cell_count, location)
    data.seek(0)


def _count_cells(corners: list[tuple[bytes, bytes]]) -> int:
    """Count the cells of the range from A1 that holds all of some cells."""
    names = {letters for letters, _ in corners}
    columns = max((parse_column_number(name.decode()) for name in names), default=0)
    return columns * max((int(row) for _, row in corners), default=0)


def _is_ods(data: io.BytesIO) -> bool:
    is_ods = zipfile.is_zipfile(data) and "content.xml" in zipfile.ZipFile(data).namelist()
    data.seek(0)
    return is_ods


def _read_metadata(
    data: io.BytesIO, sheet: str, rows: list[list[Cell]], as_shown: bool
) -> SheetMetadata:
    if not zipfile.is_zipfile(data):
        return xls.read_metadata(data.getvalue(), rows)
    with zipfile.ZipFile(data) as archive:
        read = ods.read_metadata if _is_ods(data) else xlsx.read_metadata
        return read(archive, sheet, as_shown)


def _choose_sheet(book: Any, name: str | None, location: SourceLocation, load_merges: bool) -> Any:
    """Return the sheet `name`, or else the only visible one that holds a table."""
    if name is not None:
        if (matched_name := build_name_matcher(book.sheet_names)(name)) is None:
            names = format_list([*map(quote, book.sheet_names)], "and")
            remedy = f"{suggest_match(name, book.sheet_names)}Its sheets are {names}."
            raise RulegenError(f"the workbook has no sheet {quote(name)}", remedy, location)
        return book.get_sheet_by_name(matched_name, load_merged_cells=load_merges)
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [
        book.get_sheet_by_name(entry.name, load_merged_cells=load_merges)
        for entry in book.sheets_metadata
        if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible
    ]
    tables = [s for s in sheets if s.width > 1 and s.height > 1] or [s for s in sheets if s.height]
    if len(tables) > 1:
        remedy = f"Set `sheet` to {format_list([quote(entry.name) for entry in tables])}."
        raise RulegenError("the workbook has several sheets with a table", remedy, location)
    if not tables:
        raise RulegenError("the workbook is empty", "It needs a header and rows.", location)
    return tables[0]


def _read_rows(sheet: Any) -> list[list[Cell]]:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [[cell if type(cell) is str else _convert_cell(cell) for cell in row] for row in rows]


def _convert_cell(value: Any) -> Cell:
    if isinstance(value, float):
        # A spreadsheet shows and compares 15 digits, so its 0.1 + 0.2 is 0.3.
        return to_int_if_integral(value if value % 1 == 0 else float(f"{value:.15g}"))
    if isinstance(value, int | dt.date):
        return value
    return str(getattr(value, "value", value))  # An error such as #N/A, or a time of day.


def list_sheet_names(file: File) -> list[str]:
    """Return the names of a workbook's sheets, or none if it cannot be read as one."""
    with suppress(ImportError):
        import python_calamine as calamine

        with file.open_binary() as stream, suppress(calamine.CalamineError, *_READ_ERRORS):
            _check_size(data := io.BytesIO(stream.read()), file.location)
            return calamine.load_workbook(data).sheet_names
    return []
