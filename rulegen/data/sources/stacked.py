"""Detects a sheet that holds several tables, of which all but one would be skipped or misread."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from rulegen.data.cells.dates import is_date_like
from rulegen.data.cells.scalars import (
    find_decimal_marks,
    fold_text,
    is_missing,
    quote,
    to_clean_text,
)
from rulegen.data.sources.row_source import HEADER_SEARCH_ROWS, NumberedRow
from rulegen.data.sources.workbook.metadata import format_column_name
from rulegen.datatypes.cell_syntax import is_any
from rulegen.datatypes.formatting import format_list
from rulegen.errors import RulegenError, SourceLocation

_CONDITION = re.compile(r"[<>≤≥≦≧=]|!=|[\[(]?\s*-?[\d.]+\s*\.\.")
_METADATA_LABEL = re.compile(
    r"#.*|.*[:：]|(.+ )?(by|on|at|date|version)|(title|author|owner|status|source|report|date"
    r"|created|exported|generated|updated|modified|effective|revision|作成|更新)( .+|[日者])?"
)
_HEADING_DEPTH = 4
"""How many rows can hold titles, headings and the header."""
_MAX_LISTED_TABLES = 6


class _Row(NamedTuple):
    line: int
    cells: dict[int, str]
    """The text of each non-empty cell, by column index."""


class _Block(NamedTuple):
    """Consecutive rows that have several cells each."""

    title: str
    rows: list[_Row]
    continuation: list[_Row]
    """If it starts a table, the rows of the later blocks that belong to that."""

    @property
    def indexes(self) -> set[int]:
        return {index for row in self.rows for index in row.cells}

    def get_column(self, index: int) -> list[str]:
        """Return the non-empty cells of a column, below the first row."""
        return [row.cells[index] for row in self.rows[1:] if index in row.cells]

    def describe(self) -> str:
        name = self.title or ", ".join(self.rows[0].cells.values())
        return f"{quote(name)} from line {self.rows[0].line}"


def refuse_stacked_tables(rows: Sequence[NumberedRow], file: str) -> None:
    """Raise if `rows` hold a table, and further down the header of another."""
    tables: list[_Block] = []
    for block in _split_blocks(_parse_rows(rows)):
        if block.title.startswith("RuleTable"):
            return  # A Drools sheet, which `refuse_drools` names.
        if _is_new_table(_drop_group_headings(block), tables[0]) if tables else _is_table(block):
            tables.append(block)
        elif tables:
            tables[-1].continuation.extend(block.rows)
    if len(tables) > 1:
        first, second, *_ = tables
        ranges = [[*table.rows, *table.continuation] for table in tables]
        raise RulegenError(
            f"there is more than one table here: {first.describe()}, and {second.describe()}",
            f"{_describe_cell_ranges(ranges, rows)} If they are one table, remove the lines "
            "between them.",
            SourceLocation(file, second.rows[0].line),
        )


def _describe_cell_ranges(tables: Sequence[Sequence[_Row]], rows: Sequence[NumberedRow]) -> str:
    """Return how to select each of the `tables`, which were found in `rows`."""
    ranges = []
    for table in tables[:_MAX_LISTED_TABLES]:
        indexes = {index for row in table for index in row.cells}
        left, right = format_column_name(min(indexes)), format_column_name(max(indexes))
        is_open = len(rows) == HEADER_SEARCH_ROWS and table[-1].line == rows[-1][0]
        ranges.append(f"{left}{table[0].line}:{right}{'' if is_open else table[-1].line}")
    flags = format_list([f"`--cell-range {cell_range}`" for cell_range in ranges])
    return (
        f"Select one with {flags}, or with a key such as `cell_range: {ranges[0]}`. A spec's "
        "`decisions` can link them."
    )


def refuse_adjacent_tables(
    rows: Sequence[NumberedRow], file: str, marks_outcomes: Callable[[str], bool]
) -> None:
    """Raise if an empty column separates two groups of columns that could each be a table.

    They are one if they end together, and `marks_outcomes` holds for the second one's heading.
    """
    parsed = [row for row in _parse_rows(rows) if len(row.cells) > 1]
    used = sorted({index for row in parsed for index in row.cells})
    runs = groupby(enumerate(used), lambda pair: pair[1] - pair[0])
    groups = [indexes for _, run in runs if len(indexes := [index for _, index in run]) > 1]
    if len(groups) < 2:
        return
    left, right = groups[:2]
    tables = [_select_columns(parsed, group) for group in groups]
    left_rows, right_rows = tables[:2]
    # One last row without conditions is a catch-all rule.
    end_together = 0 <= len(right_rows) - len(left_rows) <= 1
    headings = (row.cells.get(right[0], "") for row in islice(_parse_rows(rows), _HEADING_DEPTH))
    is_one_table = end_together and any(map(marks_outcomes, headings))
    if min(len(left_rows), len(right_rows)) > 1 and not is_one_table:
        spans = [" to ".join(map(format_column_name, (g[0], g[-1]))) for g in (left, right)]
        raise RulegenError(
            f"there is more than one table here: in columns {spans[0]}, and in columns {spans[1]}",
            f"{_describe_cell_ranges(tables, rows)} If they are one table, remove the empty "
            "column between them, or name the `outcome` columns.",
            SourceLocation(file, right_rows[0].line),
        )


def _select_columns(rows: Sequence[_Row], indexes: Sequence[int]) -> list[_Row]:
    selected = (_Row(line, {i: cells[i] for i in indexes if i in cells}) for line, cells in rows)
    return [row for row in selected if row.cells]


def _parse_rows(rows: Sequence[NumberedRow]) -> Iterator[_Row]:
    for line, cells in rows:
        texts = {i: text for i, cell in enumerate(cells) if (text := to_clean_text(cell))}
        if texts:
            yield _Row(line, texts)


def _split_blocks(rows: Iterator[_Row]) -> Iterator[_Block]:
    """Split at an empty line, at a row of one cell, and where the rows become wider."""
    block, next_lines = _Block("", [], []), {0}
    indexes: set[int] = set()
    for row in rows:
        is_title = len(row.cells) == 1
        is_wider = len(block.rows) > 2 and not row.cells.keys() <= indexes
        if block.rows and (is_title or is_wider or row.line not in next_lines):
            yield block
            block, indexes = _Block("", [], []), set()
        if is_title:
            block = _Block(next(iter(row.cells.values())), [], [])
        else:
            block.rows.append(row)
            indexes.update(row.cells)
        # In a text file, a cell's line breaks count as lines.
        next_lines = {row.line + 1, row.line + 1 + "".join(row.cells.values()).count("\n")}
    if block.rows:
        yield block


def _is_table(block: _Block) -> bool:
    """Whether a block is a header with rows, rather than metadata such as an author and a date."""
    header, *body = block.rows
    if any(_CONDITION.match(text) for row in body for text in row.cells.values()):
        return True
    corner, *names = header.cells.values()
    labels = [fold_text(next(iter(row.cells.values()))) for row in body]
    is_metadata = corner.startswith("#") or any(map(_METADATA_LABEL.fullmatch, labels))
    has_header = _is_name(corner) and (len(names) > 1 or _is_name(names[0]))
    return len(body) > 1 and has_header and not is_metadata


def _drop_group_headings(block: _Block) -> _Block:
    """Return `block` without its first row, if that has names over only some of the columns."""
    first, *rest = block.rows
    is_sparse = bool(block.indexes - first.cells.keys() - {min(block.indexes)})
    has_headings = rest and is_sparse and all(map(_is_name, first.cells.values()))
    return block._replace(rows=rest) if has_headings else block


def _is_new_table(block: _Block, first: _Block) -> bool:
    """Whether the first row of `block` is a header, rather than one more row of `first`."""
    header, first_header = block.rows[0].cells, first.rows[0].cells
    # A header names every column, except perhaps a matrix's corner.
    if len(block.rows) < 2 or block.indexes - header.keys() - {min(block.indexes)}:
        return False
    if [*header.values()][1:] == [*first_header.values()][1:] and _is_name(header[min(header)]):
        return True
    columns = {index: block.get_column(index) for index in header}
    for index, name in header.items():
        if not _is_name(name) or name in columns[index] or name in first.get_column(index):
            return False
    heads_values = any(cells and not any(map(_is_name, cells)) for cells in columns.values())
    shares_name = {*map(fold_text, header.values())} & {*map(fold_text, first_header.values())}
    is_wider = not header.keys() <= first.indexes
    is_narrower = max(block.indexes) < max(first_header) and _is_table(block)
    is_titled = bool(block.title) and _is_table(block)
    # Groups of rules have values in common, if only their outcomes.
    are_disjoint = ({*cells}.isdisjoint(first.get_column(i)) for i, cells in columns.items())
    is_unrelated = _is_table(block) and all(are_disjoint)
    return any((heads_values, shares_name, is_wider, is_narrower, is_titled, is_unrelated))


def _is_name(text: str) -> bool:
    """Whether a cell could be a column's name: it is no number, date, condition or wildcard."""
    is_value = find_decimal_marks(text) or is_date_like(text) or is_missing(text)
    return not (is_value or is_any(text) or _CONDITION.match(text) or fold_text(text) == "blank")
