"""Finds the header among the first rows of a file that was laid out for people to read."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from rulegen.data.cells.dates import is_date_like
from rulegen.data.cells.scalars import (
    MISSING,
    find_decimal_marks,
    fold_text,
    to_clean_text,
)
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.headerless import assign_names, refuse_header, refuse_values
from rulegen.data.sources.row_source import NumberedRow
from rulegen.data.sources.stacked import refuse_stacked_tables
from rulegen.data.sources.unsupported import refuse_drools
from rulegen.errors import RulegenError, SourceLocation

_MAX_PREAMBLE_ROWS = 10
_SIDES = {
    "in": r"(input|condition)s?( stubs?)?|causes|if|when|条件桩?|入力|输入",
    "out": r"(expected )?(output|action|result|outcome)s?( stubs?)?|effects|then"
    r"|結果|動作|出力|结果|动作桩?|输出",
}

Row = tuple[int, list[str]]


class Header(NamedTuple):
    """The columns' names, by their position in a row, and where the rows start."""

    names: tuple[str, ...]
    line: int | None
    """None if the file has no header."""
    end: int
    """The last line that is above the rows, or 0."""
    groups: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def classify_heading(heading: str) -> str | None:
    """Return `in` for a heading such as `Conditions`, and `out` for one such as `Actions`."""
    word = re.sub(r"\s*([(:]|/ ?(outcome|result|output|input)).*", "", fold_text(heading))
    return next((side for side, words in _SIDES.items() if re.fullmatch(words, word)), None)


def find_header(head: Sequence[NumberedRow], file: str, options: ReadOptions) -> Header:
    """Return the header, or the names that stand for one."""
    rows = [(line, [*map(to_clean_text, cells)]) for line, cells in head]
    if not (rows := [(line, cells) for line, cells in rows if any(cells)]):
        remedy = "It needs a header that names the columns, and a row for each case."
        raise RulegenError("the file is empty", remedy, SourceLocation(file))
    refuse_drools(rows, file)
    refuse_stacked_tables(rows, file)
    if options.is_headerless:
        first = _count_single_cell_titles([cells for _, cells in rows])
        if not options.is_header(rows[first][1]):
            return _make_synthetic_header(rows, first, file, options)
    return _locate_header(rows, file, options)


def _locate_header(rows: Sequence[Row], file: str, options: ReadOptions) -> Header:
    """Skip titles, metadata and headings of groups, and return the row that comes next."""
    texts = [cells for _, cells in rows]
    index = _count_title_rows(texts)
    index += _count_preamble_rows(rows[index:], file)
    if _is_group_row(texts[index], texts[index + 1 :]):
        index += 1
    line, names = rows[index]
    if options.header is None and not options.columns:
        refuse_values(texts[index:], SourceLocation(file, line))
    just_above = texts[index - 1] if index and rows[index - 1][0] == line - 1 else []
    names, groups = _apply_groups(just_above, names)
    if options.columns and options.header:
        named_rows = [names, *texts[index + 1 :]]
        names = assign_names(named_rows, options.columns, SourceLocation(file, line))
    skipped_count = index - 1 if groups else index
    note = f"Took line {line} of {file} as the header, and skipped what is above it."
    return Header(tuple(names), line, line, groups, (note,) if skipped_count else ())


# Rows that have no header


def _make_synthetic_header(
    rows: Sequence[Row], first: int, file: str, options: ReadOptions
) -> Header:
    texts, location = [cells for _, cells in rows[first:]], SourceLocation(file, rows[first][0])
    names = assign_names(texts, options.columns, location)
    if options.header is None:
        refuse_header(texts, location)
    note = f"Took line {location.line} of {file} as the first row, and skipped what is above it."
    end = rows[first - 1][0] if first else 0
    return Header(tuple(names), None, end, (), (note,) if first else ())


def _count_single_cell_titles(rows: Sequence[Sequence[str]]) -> int:
    """Count the first rows that hold one text each, which no row below has."""
    wide = next((i for i, row in enumerate(rows) if len([*filter(None, row)]) > 1), 0)
    return next((i for i in range(wide) if not _can_be_header(rows[i], rows[wide:])), wide)


# Headings over groups of columns


def _is_group_row(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row holds headings that span columns, and the next one their names."""
    if len(below) < 2 or not _can_be_header(below[0], below[1:]):
        return False
    if {"in", "out"} <= {*map(classify_heading, row)}:
        pairs = pairwise(zip_longest(row, below[0], fillvalue=""))
        return any(left and name and above in {"", left} for (left, _), (above, name) in pairs)
    return _has_merge_gaps(row, below[0])


def _has_merge_gaps(above: Sequence[str], names: Sequence[str]) -> bool:
    """Whether two rows have the gaps that merged cells leave: beside a heading, and below one."""
    pairs = list(zip_longest(above, names, fillvalue=""))
    wide = any(left and name and not heading for (left, _), (heading, name) in pairwise(pairs))
    return wide and any(heading and not name for heading, name in pairs)


def _apply_groups(above: Sequence[str], names: list[str]) -> tuple[list[str], tuple[str, ...]]:
    """Return the names and the heading over each, unless the row above them is only a title."""
    has_merges = _has_merge_gaps(above, names)
    if not has_merges and _is_caption(above):
        return names, ()
    counts, full_names, groups = Counter(names), [], [""]
    for heading, name in zip_longest(above, names, fillvalue=""):
        groups.append((heading or groups[-1]) if name else "")
        qualified = f"{groups[-1]} {name}".strip() if counts[name] > 1 else name
        full_names.append(qualified or (heading if has_merges else ""))
    return full_names, tuple(groups[1:])


def _is_caption(row: Sequence[str]) -> bool:
    """Whether a row holds one text, or a label with its value beside it."""
    filled = [index for index, cell in enumerate(row) if cell]
    pair = len(filled) == 2 and filled[1] - filled[0] == 1 and not classify_heading(row[filled[1]])
    return len(filled) < 2 or pair or any(cell.endswith(":") for cell in row)


# What stands above the header


def _count_title_rows(rows: Sequence[Sequence[str]]) -> int:
    """Count the rows above the header: those with few cells, which leave a dense column empty."""
    filled = [{i for i, cell in enumerate(row) if cell} for row in rows]
    wide = [indexes for indexes in filled if len(indexes) > 1]
    if not wide:
        return 0
    counts = Counter(i for indexes in wide for i in indexes)
    dense_columns = {i for i, count in counts.items() if count * 3 > len(wide)}
    # An index that a program exported has values but no name.
    named = dense_columns - {min(dense_columns, default=0)}

    def is_title(i: int) -> bool:
        is_labelled = len(filled[i]) <= 2 and rows[i][min(filled[i])].endswith(":")
        is_sparse = (
            len(filled[i]) <= max(2, (len(dense_columns) + 1) // 2) and not named <= filled[i]
        )
        return len(filled[i]) == 1 or is_labelled or is_sparse

    first = next((i for i in range(len(rows)) if not is_title(i)), None)
    if first is not None and _can_be_header(rows[first], rows[first + 1 :]):
        return first
    return filled.index(wide[0])


def _count_preamble_rows(rows: Sequence[Row], file: str) -> int:
    """Count the metadata rows that are as wide as the table, but separated from its header."""
    texts = [cells for _, cells in rows]
    for i in range(1, min(len(rows) - 2, _MAX_PREAMBLE_ROWS)):
        is_separated = rows[i][0] > rows[i - 1][0] + 1 or all(
            t[0].startswith("#") for t in texts[:i]
        )
        if is_separated and all(texts[i]) and _can_be_header(texts[i], texts[i + 1 :]):
            below = [[*filter(None, cells)] for cells in zip(*texts[i + 1 :], strict=False)]
            numbers = any(cells and all(map(find_decimal_marks, cells)) for cells in below)
            if numbers or all(len({*cells}) * 4 <= len(cells) for cells in below):
                _refuse_two_headers(rows, i, file)
                return i
    return 0


def _refuse_two_headers(rows: Sequence[Row], header: int, file: str) -> None:
    """Refuse to skip a first row that would do as the header just as well."""
    (first, names), *below = rows
    is_metadata = (cell.startswith("#") or ":" in cell or is_date_like(cell) for cell in names)
    is_as_wide = len([*filter(None, names)]) >= len(rows[header][1])
    texts = [cells for _, cells in below]
    # Unlike a header and its first rules, metadata rows share no value with the rows below.
    upper_rows, lower_rows = texts[: header - 1], texts[header - 1 :]
    may_start_table = header == 1 or any(_has_recurring_cell(row, lower_rows) for row in upper_rows)
    if is_as_wide and may_start_table and not any(is_metadata) and _can_be_header(names, texts):
        raise RulegenError(
            f"either this line or line {rows[header][0]} could be the header",
            "If it is this one, remove the empty line below it. If not, remove this line.",
            SourceLocation(file, first),
        )


def _can_be_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    values = (find_decimal_marks(cell) or fold_text(cell) in MISSING for cell in row if cell)
    return not _has_recurring_cell(row, below) and not any(values)


def _has_recurring_cell(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    return any(cell in other[i : i + 1] for other in below for i, cell in enumerate(row) if cell)
