"""A cross-table: conditions down its side and along its top, and an outcome in each cell."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from rulegen.data import limits
from rulegen.data.cells.scalars import quote
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.keys import Keys
from rulegen.frontend.lint import headings
from rulegen.frontend.lint.matrix_edges import refuse_end_as_column
from rulegen.frontend.tables.layouts.normalized import (
    NormalizedTable,
    SheetRow,
    SourceColumn,
    TableField,
    read_sheet_rows,
)
from rulegen.frontend.tables.layouts.ranges import read_range_columns
from rulegen.frontend.tables.rates.bands import is_limit
from rulegen.model.rules.table import Layout, Slot


def read_matrix(sheet: RawSheet, keys: Keys, options: ReadOptions) -> NormalizedTable:
    """Return a rule for each cell that is filled in. An empty one is a gap."""
    row_names, column_names, outcome = _read_matrix_names(keys)
    lines, labels = read_sheet_rows(sheet, options)
    top = _find_top_edge(lines, len(row_names), len(column_names), sheet.file)
    edge, body = lines[top : top + len(column_names)], lines[top + len(column_names) :]
    # In a text file, a merged cell has its text in its first column only.
    edge[:-1] = (_fill_merged_cells(line, len(row_names)) for line in edge[:-1])
    column_indexes = range(len(row_names), len(labels))
    layout = Layout(
        shape="matrix",
        slots=tuple(map(Slot, row_names)),
        top_slots=tuple(map(Slot, column_names)),
        column_ids=tuple(labels[len(row_names) :]),
        lines=tuple(line.number for line in (*edge, *body)),
        dialect=sheet.dialect,
        delimiter=sheet.delimiter,
    )

    def locate(line: SheetRow, index: int) -> SourceLocation:
        return layout.locate_cell(sheet.file, line.number, labels[index])

    top_cells = [(line, index) for line in edge for index in column_indexes]
    for line, index in (*top_cells, *((line, 0) for line in body)):
        headings.refuse_matrix_remarks(line.cells[index], locate(line, index))
    if len(row_names) == 1:
        refuse_end_as_column(edge[-1].cells, [line.cells for line in body], locate(edge[-1], 1))
    ranges = read_range_columns(keys).values()
    range_columns = {*columns.values() for columns in ranges}
    if len(row_names) == 1 and row_names[0] not in {*keys.get("attributes", ()), *range_columns}:
        side = [line.cells[0] for line in body]
        headings.refuse_threshold_corner(edge[-1].cells[0], row_names[0], side, locate(edge[-1], 0))
    # The threshold of an empty cell ends the range before it, so `resolve_ranges` drops those.
    keeps_empty = any(len(columns) == 1 for columns in ranges)
    body = [line for line in body if any(line.cells[len(row_names) :]) or is_limit(line.cells[0])]
    cells = [(line, i) for line in body for i in column_indexes if line.cells[i] or keeps_empty]
    limits.TABLE_ROWS.check(len(cells), SourceLocation(sheet.file))
    sources = [
        *([(line, i) for line, _ in cells] for i in range(len(row_names))),
        *([(line, index) for _, index in cells] for line in edge),
        cells,
    ]
    fields: list[TableField] = []
    for name, source in zip((*row_names, *column_names, outcome), sources, strict=True):
        locations = [locate(line, index) for line, index in source]
        texts = [line.cells[index] for line, index in source]
        if "" in texts and name not in {*range_columns, outcome}:
            remedy = "Write its condition, or `-` for any value. Remove a row of notes or totals."
            problem = f"this cell of the edge for {quote(name)} is empty"
            raise RulegenError(problem, remedy, locations[texts.index("")])
        display_cells = [line.display_cells[index] for line, index in source]
        column = SourceColumn(name, display_cells, len(fields))
        fields.append(TableField(name, texts, locations, (column,)))
    keys.set_default_outcome([outcome])
    note = f"Took line {edge[0].number} of {sheet.file} as the top of the matrix."
    return NormalizedTable(
        location=SourceLocation(sheet.file, edge[-1].number),
        fields=fields,
        rule_positions=[(line.number, labels[index]) for line, index in cells],
        layout=layout,
        notes=(*sheet.notes, note) if top else sheet.notes,
    )


def _read_matrix_names(keys: Keys) -> tuple[Sequence[str], Sequence[str], str]:
    matrix = keys.get("matrix")
    row_names, column_names, cells = (
        [value] if isinstance(value := matrix.get(part, ()), str) else value
        for part in ("rows", "columns", "cells")
    )
    names = [*row_names, *column_names, *cells]
    if not (row_names and column_names and len(cells) == 1 and len({*names} - {""}) == len(names)):
        raise keys.make_value_error("matrix", matrix)
    return row_names, column_names, cells[0]


def _find_top_edge(lines: Sequence[SheetRow], side_width: int, height: int, file: str) -> int:
    """Return the first line of the top edge. Only titles may stand above it."""
    for top in range(len(lines) - height):
        edge, body = lines[top : top + height], lines[top + height :]
        mask = edge[-1].is_filled[side_width:]
        if mask and all(mask) and all(line.is_filled[side_width] for line in edge):
            headings.refuse_second_edge(edge[0], body, side_width, file)
            return top
        # If an edge with an empty cell were taken for a title, the first rules would be the edge.
        may_be_edge = height == 1 or headings.has_only_numbers(body[0].cells[side_width:])
        if may_be_edge and not _is_title(edge[-1], body[0], side_width):
            break
    raise RulegenError(
        "this matrix has no top edge with a condition over every column",
        "Head each column of outcomes with its condition, and remove any column of notes or "
        "titles. If an edge has several lines or columns, give `matrix` a name for each.",
        SourceLocation(file, lines[0].number if lines else None),
    )


def _is_title(line: SheetRow, below: SheetRow, side_width: int) -> bool:
    """Whether a line that leaves some column empty is a title, or a heading over the edge."""
    side, count = line.cells[:side_width], sum(line.is_filled[side_width:])
    if not count or not any(below.is_filled[:side_width]) or any(c.endswith(":") for c in side):
        return True
    # The name of the top edge may stand over it, but then a corner follows, and not a limit.
    corner = not any(re.search(r"\d", cell) for cell in below.cells[:side_width])
    return count == 1 and not any(side) and corner


def _fill_merged_cells(line: SheetRow, start: int) -> SheetRow:
    def fill_forward(cells: Sequence[str]) -> list[str]:
        rest: Iterator[str] = accumulate(cells[start:], lambda left, cell: cell or left)
        return [*cells[:start], *rest]

    cells, display_cells = fill_forward(line.cells), fill_forward(line.display_cells)
    return line._replace(cells=cells, display_cells=display_cells)
