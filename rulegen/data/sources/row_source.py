"""The common interface of all sources: a header, and batches of cells with line numbers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
lazy import pyarrow.compute as pc

from rulegen.data import limits
from rulegen.data.cells.scalars import Cell, build_name_matcher, clean_text, quote
from rulegen.data.cells.text_columns import TextColumns
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes.formatting import format_count, format_list
from rulegen.errors import RulegenError, SourceLocation, suggest_match
lazy from rulegen.data.cells.arrow import from_numpy, to_numpy

Cells = Any
"""Part of a column: a list or tuple of `Cell`, or an Arrow array."""

NumberedRow = tuple[int, Sequence[Cell]]
"""A row, after the number of the line that it starts on."""

HEADER_SEARCH_ROWS = 60
"""How many rows are sampled to find the header."""
UNNAMED_INDEX = "__index_level_"
"""How pandas starts the name of an index that has none, when it saves one."""
PASS_SEPARATOR = (
    "If spaces or another character separate the cells, pass `--separator space` or that."
)
_SEPARATORS: dict[str | None, str] = {"\t": "tab", ",": "comma", ";": "semicolon", " ": "space"}


class Absent:
    """The cell of a key that a mapping does not have."""

    def __float__(self) -> float:
        """Return NaN, so that NumPy converts a column of numbers with such cells in bulk."""
        return np.nan


ABSENT = Absent()


class Batch(NamedTuple):
    """Some consecutive rows, by column."""

    columns: Sequence[Cells]
    lines: NDArray[np.int64]

    @classmethod
    def from_rows(cls, rows: Sequence[NumberedRow], width: int) -> Batch:
        columns = list(zip(*(cells for _, cells in rows), strict=True)) or [()] * width
        return cls(columns, np.array([line for line, _ in rows], np.int64))

    def drop_empty_rows(self) -> Batch:
        if isinstance(self.columns, TextColumns):
            return self
        empty = np.ones(len(self.lines), bool)
        for cells in reversed(self.columns):
            empty[empty] = _mask_blanks(select_cells(cells, empty))
            if not empty.any():
                return self
        return Batch([select_cells(cells, ~empty) for cells in self.columns], self.lines[~empty])


class RowSource(Struct, frozen=True, kw_only=True):
    """A source of rows that can be iterated more than once."""

    file: str
    header: tuple[str, ...]
    """The columns' clean names. One that has none has the empty text."""
    header_line: int | None = None
    groups: tuple[str, ...] = ()
    """The heading that stands over each column's name, if there is a row of those."""
    batches: Callable[[], Iterator[Batch]]
    """Yields at least one batch, which may be empty."""
    text_batches: Callable[[], Iterator[Batch]] | None = None
    """Yields the same rows, as `TextColumns` where it can, for a caller that needs no Arrow."""
    typed: bool = False
    """Whether a program made it, so that each row is a record and each value means its type."""
    in_spec: bool = False
    """Whether the rows stand in a YAML spec."""
    keyed: bool = False
    """Whether each row is a mapping."""
    json_format: Literal["json", "jsonl"] | None = None
    """Whether the rows are JSON objects in an array, or one after another."""
    is_flattened: bool = False
    """Whether the fields of nested JSON objects have columns of their own."""
    index: tuple[str, ...] = ()
    """The columns that were a DataFrame's index, which pandas saves after the others."""
    conditions: tuple[str, ...] = ()
    """The columns that the header marks as conditions."""
    declared: Mapping[int, ColumnDeclaration] = {}
    """The source's own declarations, by column position. A spec's declarations override them."""
    read_order: Callable[[int], tuple[str, ...]] | None = None
    """Returns the values of the column at an index, if it is an ordered categorical of texts."""
    stored_in_utc: bool = False
    """Whether other programs see its times in UTC, whatever zone a column names."""
    delimiter: str | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        limits.COLUMNS.check(len(self.header), self.location)
        for name, count in Counter(filter(None, self.header)).items():
            limits.CELL.check(len(name), self.location)
            if count > 1:
                problem = f"the header has {count} columns called {quote(name)}"
                remedy = "Give each column its own name."
                if self.header_line:
                    remedy += " If this is a row of values, name the columns with `--columns`."
                raise RulegenError(problem, remedy, self.location)

    @property
    def location(self) -> SourceLocation:
        return SourceLocation(self.file, self.header_line)

    @property
    def is_json(self) -> bool:
        """Whether each row is a JSON object, whose inputs are read as `decide_json` reads them."""
        return self.json_format is not None

    def find_columns(self, names: Iterable[tuple[str, SourceLocation | None]]) -> dict[str, int]:
        """Return the position of each named column, whatever its case in the header."""
        positions = {name: i for i, name in enumerate(self.header) if name}
        match = build_name_matcher(positions)
        indexes: dict[str, int] = {}
        for name, location in names:
            if (heading := match(name)) is None:
                listed = [*map(quote, list(positions)[:12])]
                if len(positions) > 12:
                    listed.append("more")
                suggestion = suggest_match(name, positions)
                remedy = f"{suggestion}Its columns are {format_list(listed, 'and')}."
                if self.delimiter and len(positions) == 1:
                    remedy += f" {PASS_SEPARATOR}"
                if self.header_line and not self.in_spec and not indexes:
                    remedy += " If those are values, name the columns with `--columns`."
                problem = f"{self.file} has no column {quote(name)}"
                raise RulegenError(problem, remedy, location or self.location)
            indexes[name] = positions[heading]
        return indexes


def is_python_list(cells: Cells) -> bool:
    """Whether cells are Python's objects, rather than an Arrow array."""
    return isinstance(cells, list | tuple)


def to_python_list(cells: Cells) -> Sequence[Any]:
    values: Sequence[Any] = cells if is_python_list(cells) else cells.to_pylist()
    return values


def select_cells(cells: Cells, mask: NDArray[np.bool_]) -> Cells:
    """Return the `cells` of the rows in `mask`."""
    if mask.all():
        return cells
    if is_python_list(cells):
        return list(compress(cells, mask.tolist()))
    return cells.filter(from_numpy(mask))


def is_blank(cell: object) -> bool:
    return not clean_text(cell) if isinstance(cell, str) else cell is None or cell is ABSENT


def _mask_blanks(cells: Cells) -> NDArray[np.bool_]:
    if is_python_list(cells):
        return np.fromiter(map(is_blank, cells), bool, len(cells))
    return np.asarray(to_numpy(pc.binary_length(pc.utf8_trim_whitespace(cells))) == 0)


def fit_to_width(
    cells: list[Any], width: int, file: str, line: int, delimiter: str | None
) -> list[Any]:
    """Return a row of text without its trailing separators, or raise if it is ragged."""
    if len(cells) == width:
        return cells
    if all(map(is_blank, cells)):
        return [""] * width
    if len(cells) > width and all(map(is_blank, cells[width:])):
        return cells[:width]
    if cells[0].startswith("```"):
        problem = "this line closes a Markdown code fence"
        raise RulegenError(problem, "Remove the fence's lines.", SourceLocation(file, line))
    name = _SEPARATORS.get(delimiter, "separator")
    if len(cells) > width:
        remedy = f"Name every column in the header, and quote any cell that holds a {name}."
    elif name == "space":
        remedy = 'Write a blank cell as "".'
    else:
        remedy = f"Keep the {name} of each blank cell."
    problem = f"this row has {format_count(len(cells), 'cell')}, but the header names {width:,}"
    raise RulegenError(problem, remedy, SourceLocation(file, line))
