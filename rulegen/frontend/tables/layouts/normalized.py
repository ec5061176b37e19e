"""A table as text with one rule a row, and the source location of each cell."""

from collections.abc import Mapping, Sequence
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rulegen.data import limits
from rulegen.data.cells.scalars import FormattedNumber, to_text
from rulegen.data.columns.column import build_column
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.data.sources.row_source import (
    ABSENT,
    Cells,
    RowSource,
    fit_to_width,
    is_blank,
    is_python_list,
)
from rulegen.data.sources.workbook.metadata import format_column_name
from rulegen.errors import Finding, SourceLocation
from rulegen.model.rules.ranges import End
from rulegen.model.rules.table import Layout, Slot
lazy from rulegen.frontend.tables.rates.bands import Band


class SourceColumn(NamedTuple):
    """One of the author's columns, or of their rows if the rules are columns."""

    heading: str
    cells: Sequence[str]
    """As the author sees them, for the sheet."""
    slot_index: int
    """Its index among the slots of the layout."""
    group: str = ""
    ends: tuple[End, ...] = ()


class TableField(Struct, frozen=True):
    """One column of the table as it is read. It may have been written as several."""

    name: str
    cells: Sequence[str]
    locations: Sequence[SourceLocation]
    source_columns: tuple[SourceColumn, ...]
    declaration: ColumnDeclaration | None = None
    """What the table's own row of allowed values or marks declares."""
    end_cells: Mapping[End, Sequence[str]] = {}
    """If it is a range, the cells of each end, from which `resolve_ranges` makes its `cells`."""
    bands: Sequence[Band | None] = ()
    """The range of each rule, once that is resolved."""

    def filter_rules(self, mask: Sequence[bool]) -> TableField:
        columns = (c._replace(cells=[*compress(c.cells, mask)]) for c in self.source_columns)
        cells, locations = [*compress(self.cells, mask)], [*compress(self.locations, mask)]
        ends = {end: [*compress(texts, mask)] for end, texts in self.end_cells.items()}
        bands = [*compress(self.bands, mask)]
        return TableField(self.name, cells, locations, (*columns,), self.declaration, ends, bands)


class NormalizedTable(Struct, frozen=True, kw_only=True):
    location: SourceLocation
    """That of its header."""
    fields: Sequence[TableField]
    rule_positions: Sequence[tuple[int, str]]
    """Each rule's line, and its column if it has no line to itself."""
    layout: Layout
    id_index: int | None = None
    """The field that the layout has for the rules' ids."""
    index: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    guessed_sheet: RawSheet | None = None
    """The raw cells, if no key says that each row is a rule."""
    multiline_cells: Mapping[str, str] = {}
    """As in `RawSheet`."""
    long_form: tuple[SourceColumn, ...] = ()
    """The author's columns of attributes and of bins, if it is a scorecard."""
    findings: Sequence[Finding] = ()

    def filter_rules(self, mask: Sequence[bool]) -> NormalizedTable:
        fields = [field.filter_rules(mask) for field in self.fields]
        return replace(self, fields=fields, rule_positions=[*compress(self.rule_positions, mask)])

    @property
    def row_source(self) -> RowSource:
        """Its header and what is known of its columns. The cells stay in `fields`."""
        return RowSource(
            file=self.location.file,
            header=tuple(field.name for field in self.fields),
            header_line=self.location.line,
            groups=tuple(field.source_columns[0].group for field in self.fields),
            batches=lambda: iter(()),
            in_spec=self.layout.dialect in {"lists", "mappings"},
            index=self.index,
            declared={i: f.declaration for i, f in enumerate(self.fields) if f.declaration},
            delimiter=self.layout.delimiter,
            notes=self.notes,
        )


def read_rows(source: RowSource, options: ReadOptions) -> NormalizedTable:
    """Return a table whose rules are its rows."""
    lines: list[int] = []
    columns: list[tuple[list[str], list[str]]] = [([], []) for _ in source.header]
    for batch in source.batches():
        batch = batch if source.typed else batch.drop_empty_rows()
        lines += batch.lines.tolist()
        limits.TABLE_ROWS.check(len(lines), source.location)
        for (texts, display_texts), cells in zip(columns, batch.columns, strict=True):
            formatted = format_cells(cells, source.file, batch.lines, options)
            texts += formatted[0]
            display_texts += formatted[1]
    locations = [SourceLocation(source.file, line) for line in lines]
    groups = source.groups or [""] * len(source.header)
    fields = []
    for index, name in enumerate(source.header):
        texts, display_texts = columns[index]
        column = SourceColumn(name, display_texts, index, groups[index])
        fields.append(TableField(name, texts, locations, (column,), source.declared.get(index)))
    return NormalizedTable(
        location=source.location,
        fields=fields,
        rule_positions=[(line, "") for line in lines],
        layout=Layout(
            slots=tuple(map(Slot, source.header)),
            dialect=("mappings" if source.keyed else "lists") if source.in_spec else "delimited",
            delimiter=source.delimiter,
        ),
        index=source.index,
        notes=source.notes,
    )


def format_cells(
    cells: Cells, file: str, lines: Sequence[int] | np.ndarray, options: ReadOptions
) -> tuple[list[str], list[str]]:
    """Return `cells` as normalized text twice: for parsing, and as the spreadsheet displays it."""
    column = build_column("", file, cells, np.asarray(lines))
    values = ["" if cell is ABSENT else to_text(cell, options.decimal) for cell in column.cells]
    # A spreadsheet needs an apostrophe before `=`, or it would run the formula itself.
    values = [text[1:] if text.startswith("'=") else text for text in values]
    texts = [values[i] for i in column.index.tolist()]
    if not is_python_list(cells) or FormattedNumber not in {*map(type, cells)}:
        return texts, texts
    pairs = zip(cells, texts, strict=True)
    shown = [c.to_text(options.decimal) if isinstance(c, FormattedNumber) else t for c, t in pairs]
    return texts, shown


class SheetRow(NamedTuple):
    """One row of a RawSheet as text, without the columns that are empty throughout."""

    number: int
    cells: list[str]
    display_cells: list[str]
    is_filled: list[bool]
    """Which cells are filled in themselves, and not by being merged with another."""

    def drop_columns(self, width: int) -> SheetRow:
        number, cells, display_cells, is_filled = self
        return SheetRow(number, cells[width:], display_cells[width:], is_filled[width:])


def read_sheet_rows(sheet: RawSheet, options: ReadOptions) -> tuple[list[SheetRow], list[str]]:
    """Return the rows that hold anything, and the letter or number of each of their columns."""
    filled_masks = [[not is_blank(cell) for cell in row] for _, row in sheet.rows]
    used = sorted({*compress(count(), mask) for mask in filled_masks if sum(mask) > 1})
    width, lines = max(used, default=0) + 1, []
    for (number, row), filled in zip(sheet.fill_merged_cells(), filled_masks, strict=True):
        row = [*row, *[""] * width][:width] if sum(filled) < 2 else row
        row = fit_to_width(row, width, sheet.file, number, sheet.delimiter)
        parts: list[list[Any]] = [*format_cells(row, sheet.file, [number] * width, options)]
        parts.append([*filled, *[False] * width])
        lines.append(SheetRow(number, *([part[i] for i in used] for part in parts)))
    labels = [format_column_name(i) if sheet.dialect == "workbook" else str(i + 1) for i in used]
    return [line for line in lines if any(line.cells)], labels
