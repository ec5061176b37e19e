"""The `cell_range` setting, which selects one table of several on a sheet."""

import re

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.data.sources.raw_sheet import MergedRange, RawSheet
from rulegen.data.sources.row_source import is_blank
from rulegen.data.sources.workbook.metadata import parse_column_number
from rulegen.errors import RulegenError, SourceLocation

_CELL_RANGE = re.compile(r"([A-Z]{1,3})(\d{0,9}):([A-Z]{1,3})(\d{0,9})")


def crop_sheet(sheet: RawSheet, cell_range: str) -> RawSheet:
    """Return `sheet` with only the cells in `cell_range`, each of which keeps its location."""
    if not (match := _CELL_RANGE.fullmatch(cell_range.replace("$", "").upper())):
        remedy = "Write its first and last cell, as in `D2:E9`, or `D2:E` to read to the end."
        raise RulegenError(f"{quote(cell_range)} is not a `cell_range`", remedy)
    start, stop = parse_column_number(match[1]) - 1, parse_column_number(match[3])
    lines = range(int(match[2] or 0), int(match[4] or 10**9) + 1)
    rows = [(line, cells[start:stop]) for line, cells in sheet.rows if line in lines]
    if all(is_blank(cell) for _, cells in rows for cell in cells):
        problem = f"the `cell_range` {quote(cell_range)} holds no cells"
        remedy = "Write the top left cell of the table, and then the bottom right one."
        raise RulegenError(problem, remedy, SourceLocation(sheet.file))
    merged = [
        MergedRange(merge.lines, range(merge.positions.start, min(merge.positions.stop, stop)))
        for merge in sheet.merged
        if merge.lines.start in lines and start <= merge.positions.start < stop
    ]
    return replace(sheet, rows=[(n, [*[""] * start, *cells]) for n, cells in rows], merged=merged)
