"""Encodes one batch of a column as its distinct cells, and the numbers that are read in bulk."""

import datetime as dt
from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from rulegen.data.cells.scalars import MISSING, clean_text, find_decimal_marks, fold_text
from rulegen.data.sources.row_source import Absent
from rulegen.datatypes.attribute import to_builtin
from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.kernels.text import TextBlock

SAMPLE_SIZE = 8
"""How many numbers of each batch stay as text, for the column's type to be inferred from."""


class ColumnChunk(Struct, frozen=True):
    """One batch of a column, laid out as `Column` is."""

    values: Sequence[Any]
    index: NDArray[Any]
    numbers: NDArray[np.float64] | None = None
    mark: str = ""


def choose_code_dtype(count: int) -> Any:
    """Return the smallest signed dtype that can index `count` + 1 values."""
    return np.min_scalar_type(-count - 2)


def encode_distinct(cells: Sequence[Any]) -> ColumnChunk:
    """Return the distinct values of `cells`, and each cell's index into them."""
    if {*map(type, cells)} - {str, NoneType, Absent} in (set(), {bool}, {int}):
        keys, values = cells, {cell: cell for cell in dict.fromkeys(cells)}
    else:
        cells = [*map(_to_native, cells)]
        keys = [*map(make_cell_key, cells)]
        values = dict(zip(keys, cells, strict=True))
    indexes = {key: i for i, key in enumerate(values)}
    index = np.fromiter(map(indexes.__getitem__, keys), np.int32, len(keys))
    return ColumnChunk([*values.values()], index)


def build_numeric_chunk(
    numbers: NDArray[np.float64],
    parsed: NDArray[np.bool_],
    encode_rows: Callable[[NDArray[np.intp]], ColumnChunk],
    mark: str = "",
) -> ColumnChunk:
    """Return a chunk with the `parsed` rows as `numbers`, and the others from `encode_rows`."""
    others = np.flatnonzero(~(parsed & (numbers < EXACT_INTEGERS) & (numbers > -EXACT_INTEGERS)))
    rest = encode_rows(others)
    index = np.full(len(numbers), -1, choose_code_dtype(len(rest.values)))
    index[others] = rest.index
    return ColumnChunk(rest.values, index, numbers if len(others) < len(numbers) else None, mark)


def list_decimal_marks(texts: Sequence[str]) -> set[str]:
    """Return `find_decimal_marks` of each of `texts` that is not missing."""
    cleaned = map(clean_text, texts)
    return {find_decimal_marks(text) for text in cleaned if fold_text(text) not in MISSING}


def read_text_chunk(
    block: TextBlock, position: int, row_count: int, decimal: str | None
) -> ColumnChunk | None:
    """Return a column of `block` as `read_arrow_chunk` would, or None if that is needed."""

    def encode_rows(rows: NDArray[np.intp]) -> ColumnChunk:
        return ColumnChunk(*block.encode_cells(position, rows.data))

    rows = np.arange(row_count)
    texts = block.get_texts(position, rows[:SAMPLE_SIZE].data)
    if decimal is None or "" in (marks := list_decimal_marks(texts)):
        return encode_rows(rows)
    mark = next((candidate for candidate in ".," if candidate in marks), decimal)
    if any(text != text.strip() or ".,".replace(mark, "") in text for text in texts):
        return None
    if (result := block.parse_numbers(position, ord(mark))) is None:
        return None
    numbers, mark_count = result
    is_parsed = (rows >= SAMPLE_SIZE) & ~np.isnan(numbers)
    return build_numeric_chunk(numbers, is_parsed, encode_rows, mark if mark_count else "")


def read_python_numbers(cells: Sequence[Any]) -> ColumnChunk | None:
    if not {*map(type, cells)} <= {int, float, NoneType, Absent}:
        return None
    try:
        numbers = np.array(cells, np.float64)
    except OverflowError:
        return None
    return build_numeric_chunk(
        numbers, ~np.isnan(numbers), lambda rows: encode_distinct([cells[i] for i in rows])
    )


def _to_native(value: Any) -> Any:
    """Return a value as a record's would be taken: NumPy's as Python's, and NaN as None."""
    value = to_builtin(value)
    return str.__str__(value) if isinstance(value, str) else value


def make_cell_key(value: Any) -> Any:
    """Return a dictionary key for `value`: True, 1 and 1.0 are equal, and a list has no hash."""
    if isinstance(value, str):
        return value
    if isinstance(value, dt.datetime):  # Equal ones can differ in their date, or in their instant.
        return type(value), value, value.utcoffset()
    return type(value), value if isinstance(value, int | float | dt.date) else repr(value)
