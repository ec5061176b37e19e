"""Names the settings that read a matrix, from the headings and the cells of its left edge."""

from collections.abc import Sequence

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.lint.range_ends import describe_ends_remedy, is_named_pair
from rulegen.frontend.lint.rate_tables import (
    Columns,
    describe_threshold_remedy,
    format_matrix_setting,
)
from rulegen.frontend.tables.rates.bands import is_limit, parse_band

type _Rows = Sequence[Sequence[str]]


def describe_matrix_remedy(header: Sequence[str], rows: _Rows) -> str:
    """Return how to read `header` and `rows` as a matrix, and its left edge if that has limits."""
    if ends := _find_range_columns(header, rows):
        low, high = ends
        setting = format_matrix_setting([low, high], header[2:])
        ranges = describe_ends_remedy(ends, low, high)
        return f"If it is a matrix, use {setting}, and one more setting:\n  {ranges}"
    name, _, column_name = (_remove_delimiters(part) for part in header[0].partition("\\"))
    name, side = name or "row", [row[0] for row in rows]
    remedy = f"If it is a matrix, use {format_matrix_setting([name], header[1:], column_name)}."
    if side and all(map(is_limit, side)):
        thresholds = describe_threshold_remedy({name: side}, name, name)
        remedy += f" If a row is for just its value, add `--gaps allow`.\n  {thresholds}"
    return remedy


def refuse_end_as_column(header: Sequence[str], rows: _Rows, location: SourceLocation) -> None:
    """Refuse a matrix with one name for its left edge, if that edge has both ends of a range."""
    if _find_range_columns(header, rows):
        problem = f"{quote(header[1])} could be the upper end of a range, or a column of outcomes"
        remedy = describe_matrix_remedy(header, rows)
        raise RulegenError(problem, f"{remedy}\n  If it has outcomes, rename it.", location)


def _find_range_columns(header: Sequence[str], rows: _Rows) -> Columns:
    """Return the first two columns by name if they are the ends of a range, or else none."""
    names = [*map(_remove_delimiters, header[:2])]
    columns = {name: [row[index] for row in rows] for index, name in enumerate(names)}
    is_pair = len(header) > 2 and len(columns) == 2 and not any(map(parse_band, header[:2]))
    return columns if is_pair and is_named_pair(columns, *columns) else {}


def _remove_delimiters(heading: str) -> str:
    """Return `heading` without the characters that separate the names of `--matrix`."""
    return " ".join(heading.replace(",", " ").replace("=", " ").split())
