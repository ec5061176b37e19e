"""Names the columns of rows without a header, and distinguishes a first row from a header."""

from collections.abc import Sequence
from itertools import filterfalse, zip_longest
from string import ascii_lowercase
from typing import Literal

from rulegen.data.cells.dates import is_date_like
from rulegen.data.cells.scalars import find_decimal_marks, fold_text, is_missing
from rulegen.data.sources.row_source import PASS_SEPARATOR
from rulegen.datatypes.formatting import format_count
from rulegen.errors import RulegenError, SourceLocation

Rows = Sequence[Sequence[str]]
CellClass = Literal["recurring", "value", "numeral", "name", "name of numbers"]
"""The class of a cell of the first row, given its column. A `numeral` is a name or a value."""

_CONDITION_PREFIXES = ("<", ">", "≤", "≥", "[", "!=")
_MIN_LABELS = 5


class NoHeaderError(RulegenError):
    """A file starts with a row of values, and nothing names its columns."""


def assign_names(rows: Rows, columns: Sequence[str] | None, location: SourceLocation) -> list[str]:
    """Return the name at each position of some rows: from `columns`, or else by number."""
    filled = [i for i, cells in enumerate(zip_longest(*rows)) if any(cells)]
    if columns is None:
        names = {i: f"column {i - filled[0] + 1}" for i in range(filled[0], filled[-1] + 1)}
    elif len(columns) == len(filled):
        names = dict(zip(filled, columns, strict=True))
    elif filled[-1] < len(columns) <= max(map(len, rows)):
        names = dict(enumerate(columns))
    else:
        raise RulegenError(
            f"`columns` has {format_count(len(columns), 'name')}, but the rows have "
            f"{format_count(len(filled), 'column')}",
            PASS_SEPARATOR if len(filled) == 1 else "Give a name for each column, in order.",
            location,
        )
    return [names.get(position, "") for position in range(max(names) + 1)]


def refuse_values(rows: Rows, location: SourceLocation) -> None:
    """Refuse to take a row of values for the header."""
    names, classes = [cell for cell in rows[0] if cell], _classify_first_row(rows)
    if "name of numbers" in classes or (_is_enumeration(names) and {*classes} != {"recurring"}):
        return
    values = classes.count("recurring") + classes.count("value")
    if values > classes.count("name") or (classes and "name" not in classes):
        raise NoHeaderError(
            "there seems to be no header, as this looks like a row of values",
            f"Name the {format_count(len(names), 'column')}, as in `--columns a,b,c`, or pass "
            "`--no-header` to number them. If this line does hold their names, pass `--header`.",
            location,
        )


def _is_enumeration(names: list[str]) -> bool:
    """Whether names run 0, 1, 2 or a, b, c, as programs and textbooks have them."""
    numbers = ([str(i) for i, _ in enumerate(names, start)] for start in (0, 1))
    return names in numbers or fold_text("".join(names)) in ascii_lowercase


def refuse_header(rows: Rows, location: SourceLocation) -> None:
    """Refuse to take a header for a row of values."""
    classes = _classify_first_row(rows)
    if {"name", "name of numbers"} >= {*classes} and classes and len(rows) > _MIN_LABELS:
        raise RulegenError(
            "`columns` says that there is no header, but this line looks like one",
            "Pass `--header` to put those names in its place. If it is a row of values, pass "
            "`--no-header`.",
            location,
        )


def _classify_first_row(rows: Rows) -> list[CellClass]:
    # A header that is repeated further down says nothing of itself.
    others = (row for row in rows[1:] if row != rows[0])
    columns = zip_longest(rows[0], *others, fillvalue="")
    classes = (_classify_cell(first, [*filterfalse(is_missing, rest)]) for first, *rest in columns)
    return [cell_class for cell_class in classes if cell_class]


def _classify_cell(cell: str, below: Sequence[str]) -> CellClass | None:
    if is_missing(cell) or not below:
        return None
    if cell in below:
        return "recurring"
    if cell.startswith(_CONDITION_PREFIXES) and any(map(_is_condition, below)):
        return "value"
    if cell.isdecimal():
        # A year over some amounts is a name.
        return "value" if len(cell) in map(len, filter(str.isdecimal, below)) else "numeral"
    if _is_number_or_date(cell):
        return "value"
    if all(map(_is_number_or_date, below)):
        return "name of numbers"
    return None if len({*below}) == len(below) >= _MIN_LABELS else "name"


def _is_number_or_date(cell: str) -> bool:
    return bool(find_decimal_marks(cell)) or is_date_like(cell)


def _is_condition(cell: str) -> bool:
    return cell.startswith(_CONDITION_PREFIXES) or ".." in cell
