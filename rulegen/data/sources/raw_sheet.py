"""A source that is held whole, with each cell where its author put it and no header found yet."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from rulegen.data import limits
from rulegen.data.cells.scalars import Cell
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.header import find_header
from rulegen.data.sources.row_source import (
    HEADER_SEARCH_ROWS,
    UNNAMED_INDEX,
    Batch,
    NumberedRow,
    RowSource,
    fit_to_width,
    is_blank,
    to_python_list,
)
from rulegen.model.rules.table import Dialect


class MergedRange(NamedTuple):
    """A merged cell: its lines, and its positions in a row."""

    lines: range
    positions: range


class RawSheet(Struct, frozen=True, kw_only=True):
    """A worksheet, a Markdown table, or all of a text file."""

    file: str
    rows: Sequence[NumberedRow]
    dialect: Dialect
    delimiter: str | None = None
    merged: Sequence[MergedRange] = ()
    notes: tuple[str, ...] = ()
    multiline_cells: Mapping[str, str] = {}
    """For each Markdown cell in which `<br>` was read as a space, its text with line breaks."""

    def fill_merged_cells(self, after: int = -1) -> list[tuple[int, list[Cell]]]:
        """Return the rows below a line, with each cell that is merged there in all its range."""
        below = [(line, list(cells)) for line, cells in self.rows if line > after]
        rows = dict(below) if self.merged else {}
        for lines, positions in (merge for merge in self.merged if merge.lines.start in rows):
            start, stop = positions.start, positions.stop
            value = rows[lines.start][start : start + 1]
            for row in (rows[line] for line in lines[: len(rows)] if line in rows):
                row[start:stop] = value * len(row[start:stop])
        return below

    def to_row_source(self, options: ReadOptions) -> RowSource:
        """Return the rows under their header, without the columns that hold nothing."""
        head = (row for row in self.rows if not all(map(is_blank, row[1])))
        # A title that is merged across the table must not look like a full row, so merge later.
        header = find_header([*islice(head, HEADER_SEARCH_ROWS)], self.file, options)
        names, body = header.names, self.fill_merged_cells(header.end)
        if self.dialect == "workbook":
            unmerged = zip(*(row for line, row in self.rows if line > header.end), strict=True)
            nonblank = [i for i, cells in enumerate(unmerged) if not all(map(is_blank, cells))]
            used = sorted({*nonblank, *(i for i, name in enumerate(names) if name)})
            lines = [(line, [cells[i] for i in used]) for line, cells in body]
        else:
            width = max(i for i, name in enumerate(names, 1) if name)
            used = list(range(width))
            lines = [(n, fit_to_width(row, width, self.file, n, self.delimiter)) for n, row in body]
        return RowSource(
            file=self.file,
            header=tuple("".join(names[i : i + 1]) for i in used),
            header_line=header.line,
            groups=tuple("".join(header.groups[i : i + 1]) for i in used),
            batches=lambda: iter([Batch.from_rows(lines, len(used))]),
            delimiter=self.delimiter,
            notes=(*self.notes, *header.notes),
        )


def to_raw_sheet(source: RowSource) -> RawSheet:
    """Return `source` as raw cells, with its header as the first row.

    A DataFrame's index goes to the left, where it is printed, unless it only numbers the rows.
    """
    lines, columns = [source.header_line or 0], [[name] for name in source.header]
    for batch in source.batches():
        lines += batch.lines.tolist()
        limits.TABLE_ROWS.check(len(lines) - 1, source.location)
        for column, cells in zip(columns, batch.columns, strict=True):
            column += to_python_list(cells)
    index = []
    for name, *cells in (column for column in columns if column[0] in source.index):
        if not name.startswith(UNNAMED_INDEX):
            index.append([name, *cells])
        elif not all(isinstance(cell, int) for cell in cells):
            index.append(["", *cells])
    columns = index + [column for column in columns if column[0] not in source.index]
    rows = zip(lines, zip(*columns, strict=True), strict=False)
    return RawSheet(file=source.file, rows=[*rows], dialect="lists")
