"""What the workbook reader leaves out of a sheet, and how a sheet names its cells."""

from msgspec import Struct

CellIndex = tuple[int, int]
"""A row and a column, each from 0."""


class SheetMetadata(Struct):
    uncalculated: list[CellIndex] = []
    """Formula cells with no cached result, which would be read as blank or 0."""
    hidden_rows: list[slice] = []
    hidden_columns: list[slice] = []
    merged: list[tuple[CellIndex, CellIndex]] = []
    """Each by its first and its last cell."""
    booleans: list[CellIndex] = []
    """Cells that are `TRUE` or `FALSE`, but are stored as 1 or 0."""
    places: dict[CellIndex, int] = {}
    """How many decimals each formatted number is shown with."""


def parse_column_number(cell: str) -> int:
    """Return 2 for `B7`."""
    letters = cell.rstrip("0123456789")
    return sum((ord(letter) - 64) * int(26**i) for i, letter in enumerate(reversed(letters)))


def format_column_name(column: int) -> str:
    """Return `B` for column 1."""
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(65 + letter) + letters
    return letters
