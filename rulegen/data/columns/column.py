"""A dictionary-encoded column, so each distinct cell is parsed once. Numbers are read in bulk."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import compress, islice
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from rulegen.data import limits
from rulegen.data.cells.dates import strip_time
from rulegen.data.cells.scalars import clean_text
from rulegen.data.cells.text_columns import TextColumns
from rulegen.data.columns.chunks import (
    ColumnChunk,
    choose_code_dtype,
    encode_distinct,
    make_cell_key,
    read_python_numbers,
    read_text_chunk,
)
from rulegen.data.sources.row_source import Cells, RowSource, is_blank, is_python_list
from rulegen.errors import SourceLocation
from rulegen.kernels.text import TextBlock
from rulegen.threads import get_thread_count, open_thread_pool
lazy from rulegen.data.columns.arrow_columns import read_arrow_chunk


class Column(Struct, frozen=True, kw_only=True, dict=True):
    """Each row holds one of the `values`, or else a finite number that was read in bulk."""

    name: str
    file: str
    lines: NDArray[Any]
    values: Sequence[Any]
    """The distinct cells, unmodified."""
    index: NDArray[Any]
    """Each row's index into `values`, or -1 if it is in `numbers`."""
    numbers: NDArray[np.float64] | None = None
    marks: str = ""
    """The decimal marks that were assumed in parsing `numbers`."""
    reread: Callable[[], Column] | None = None
    locations: Sequence[SourceLocation] = ()
    """Each row's location, if the rows come from several files."""

    @cached_property
    def cells(self) -> list[Any]:
        """The `values`, with their text cleaned."""
        return [clean_text(value) if isinstance(value, str) else value for value in self.values]

    @cached_property
    def counts(self) -> list[int]:
        """How many rows hold each of the `values`."""
        indexes = self.index if self.numbers is None else self.index[self.index >= 0]
        counts: list[int] = np.bincount(indexes, minlength=len(self.values)).tolist()
        return counts

    @cached_property
    def nonblank_counts(self) -> list[int]:
        """The `counts` of the values that are not blank."""
        cells = zip(self.cells, self.counts, strict=True)
        return [n for cell, n in cells if (cell if isinstance(cell, str) else not is_blank(cell))]

    def iter_texts(self) -> Iterator[str]:
        return (cell for cell in self.cells if isinstance(cell, str) and cell)

    # These two do not cache the column itself: that cycle would keep each batch of a stream alive.

    @property
    def unparsed(self) -> Column:
        """The column with all its cells in `values`, for when it is not just numbers."""
        return self._reread or self

    @property
    def dates_only(self) -> Column:
        """The column without times of day, if it starts with a timestamp."""
        return self._without_times or self

    @cached_property
    def _reread(self) -> Column | None:
        return None if self.numbers is None or self.reread is None else self.reread()

    @cached_property
    def _without_times(self) -> Column | None:
        if all(strip_time(text) == text for text in islice(self.iter_texts(), 10)):
            return None
        days = encode_distinct([strip_time(c) if isinstance(c, str) else c for c in self.cells])
        indexes = np.append(days.index, np.int32(-1))
        return replace(self, values=days.values, index=indexes.take(self.index))

    def get_cell(self, row: int) -> Any:
        if self.numbers is not None and self.index[row] < 0:
            return float(self.numbers[row])
        return self.cells[self.index[row]]

    def locate_row(self, row: int) -> SourceLocation:
        if self.locations:
            return self.locations[row]
        return SourceLocation(self.file, int(self.lines[row]))

    def find_first(self, predicate: Callable[[Any], object]) -> tuple[Any, SourceLocation]:
        """Return the first cell that satisfies `predicate`, and its location."""
        matches = [bool(predicate(cell)) for cell in self.cells]
        row = int(self.map_to_rows(matches, False, bool).argmax())
        return self.get_cell(row), self.locate_row(row)

    def locate_cell(self, cell: object) -> SourceLocation:
        return self.find_first(lambda other: other == cell)[1]

    def map_to_rows(self, per_value: Sequence[Any], number_fill: Any, dtype: Any) -> NDArray[Any]:
        """Return each row's item of `per_value`, or `number_fill` if the row is in `numbers`."""
        items: NDArray[Any] = np.array([*per_value, number_fill], dtype).take(self.index)
        return items

    def with_blanks(self, predicate: Callable[[str], bool]) -> Column:
        """Return the column with the texts that satisfy `predicate` as empty cells."""
        pairs = zip(self.values, self.cells, strict=True)
        values = ["" if isinstance(text, str) and predicate(text) else raw for raw, text in pairs]
        return replace(self, values=values)

    def select_rows(self, rows: NDArray[np.bool_]) -> Column:
        """Return the rows in the mask `rows`, with only the values that they hold."""
        index = self.index[rows]
        used = np.zeros(len(self.values) + 1, bool)
        used[index] = True
        renumbered = np.append(used[:-1].cumsum() - 1, -1).astype(index.dtype)
        return replace(
            self,
            lines=self.lines[rows],
            values=[v for v, is_used in zip(self.values, used.tolist(), strict=False) if is_used],
            index=renumbered.take(index),
            numbers=None if self.numbers is None else self.numbers[rows],
            reread=lambda: self.unparsed.select_rows(rows),
        )


class ColumnBuilder:
    """Joins the batches of one column.

    `decimal` is the expected decimal mark of numbers in text. If it is None, none is parsed.
    Unless it `keeps_times`, an Arrow timestamp is read as its date.
    """

    def __init__(self, name: str, file: str, decimal: str | None, keeps_times: bool) -> None:
        self.keeps_times = keeps_times
        self.name = name
        self.file = file
        self.decimal = decimal
        self.value_indexes: dict[Any, int] = {}
        self.values: list[Any] = []
        self.indexes: list[NDArray[Any]] = []
        # It has spare capacity, as concatenating arrays would hold every number twice.
        self.numbers = np.zeros(0)
        self.row_count = 0
        self.marks: set[str] = set()

    def add(self, cells: Cells) -> None:
        if is_python_list(cells):
            chunk = (self.decimal and read_python_numbers(cells)) or encode_distinct(cells)
        else:
            chunk = read_arrow_chunk(cells, self.decimal, self.keeps_times)
        self.add_chunk(chunk)

    def add_chunk(self, chunk: ColumnChunk) -> None:
        indexes = self._index_values(chunk.values)
        dtype = choose_code_dtype(len(self.values))
        if indexes == [*range(len(indexes))]:
            self.indexes.append(chunk.index.astype(dtype))
        else:
            self.indexes.append(np.array([*indexes, -1], dtype).take(chunk.index))
        start, self.row_count = self.row_count, self.row_count + len(chunk.index)
        if chunk.numbers is not None:
            self._ensure_capacity(3 * self.row_count if start else self.row_count)
            self.numbers[start : self.row_count] = chunk.numbers
            self.marks.add(chunk.mark)

    def _ensure_capacity(self, size: int) -> None:
        """Move the numbers to a longer array if necessary. Its unwritten part takes no memory."""
        if len(self.numbers) < self.row_count:
            old, self.numbers = self.numbers, np.zeros(size)
            self.numbers[: len(old)] = old

    def build(self, lines: NDArray[Any], reread: Callable[[], Column] | None = None) -> Column:
        if self.marks:
            self._ensure_capacity(self.row_count)
        column = Column(
            name=self.name,
            file=self.file,
            lines=lines,
            values=self.values,
            index=np.concatenate(self.indexes),
            numbers=self.numbers[: self.row_count] if self.marks else None,
            marks="".join(self.marks),
            reread=reread,
        )
        longest = max((text for text in self.values if isinstance(text, str)), key=len, default="")
        if len(longest) > limits.CELL.maximum:
            limits.CELL.check(len(longest), column.locate_cell(clean_text(longest)))
        return column

    def _index_values(self, values: Sequence[Any]) -> list[int]:
        """Return the index of each of the distinct `values` in `self.values`, adding new ones."""
        keys = values if set(map(type, values)) == {str} else [*map(make_cell_key, values)]
        known = self.value_indexes
        indexes = [known.setdefault(key, len(known)) for key in keys]
        self.values += compress(values, map(len(self.values).__le__, indexes))
        return indexes


def build_column(
    name: str,
    file: str,
    cells: Cells,
    lines: NDArray[Any],
    decimal: str | None = None,
    *,
    keeps_times: bool = False,
) -> Column:
    """Return a column that is all in one batch."""
    builder = ColumnBuilder(name, file, decimal, keeps_times)
    builder.add(cells)
    return builder.build(lines, lambda: build_column(name, file, cells, lines))


def read_columns(
    source: RowSource,
    requests: Mapping[str, tuple[int, str | None]],
    datetime_names: Collection[str] = (),
) -> dict[str, Column]:
    """Read whole columns. `requests` has each one's position, and the `decimal` of its builder."""
    builders = {
        name: ColumnBuilder(name, source.file, requests[name][1], name in datetime_names)
        for name in requests
    }
    line_chunks = []
    for batch in (source.text_batches or source.batches)():
        columns, lines = batch if source.typed else batch.drop_empty_rows()
        line_chunks.append(lines)
        pending = [(builders[name], position) for name, (position, _) in requests.items()]
        if isinstance(columns, TextColumns):
            pending = _add_text_block(columns.block, len(lines), pending)
        for builder, position in pending:
            builder.add(columns[position])
    lines = np.concatenate(line_chunks)
    if arrow := sys.modules.get("pyarrow"):  # It would keep the batches' memory for itself.
        arrow.default_memory_pool().release_unused()

    def read_again(name: str) -> Column:
        return read_columns(source, {name: (requests[name][0], None)})[name]

    # Popping frees each column's batches as soon as they are joined.
    return {name: builders.pop(name).build(lines, partial(read_again, name)) for name in requests}


def _add_text_block(
    block: TextBlock, row_count: int, targets: Sequence[tuple[ColumnBuilder, int]]
) -> list[tuple[ColumnBuilder, int]]:
    """Add the columns of `block` to their builders, and return the `targets` that need Arrow."""

    def try_adding(target: tuple[ColumnBuilder, int]) -> bool:
        builder, position = target
        if chunk := read_text_chunk(block, position, row_count, builder.decimal):
            builder.add_chunk(chunk)
        return chunk is not None

    with open_thread_pool(get_thread_count()) as pool:
        added = [*pool.map(try_adding, targets)]
    return [target for target, is_added in zip(targets, added, strict=True) if not is_added]
