"""Arrow columns as lines of TSV or CSV, quoted only where they must be.

Arrow's own writer quotes every string or none. Each step here first looks at a column's bytes as a
whole, so that the usual column, which needs nothing done, costs next to nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulegen.data.cells.arrow import from_numpy, from_texts, get_string_buffers, to_numpy
from rulegen.data.cells.scalars import to_text
from rulegen.errors import RulegenError
from rulegen.runtime.batch.json_text import format_json_array

_EMPTY, _QUOTE, _APOSTROPHE, _NEWLINE = from_texts(["", '"', "'", "\n"])

_FORMULA = r"^\s*[-+=@－＋＝＠]"
_NUMBER = r"\d*([.,]\d+|[ '’\xa0\x{202f}]\d{3})*[.,]?(e[-+]?\d+)?%?|inf(inity)?"
_HARMLESS = rf"(?i)^\s*[-+]([-+]*|{_NUMBER})\s*$"
"""A number, or a mark such as `-` or `++`."""

_COULD_START_A_FORMULA = np.zeros(256, bool)
_COULD_START_A_FORMULA[list(b"-+=@ \t\n\r\f" + "＝".encode()[:1])] = True


def format_lines(columns: Sequence[pa.Array], delimiter: str, *, guard: bool) -> memoryview:
    """Return a line for each row. With `guard`, no cell is one that a spreadsheet would run."""
    texts = map(format_text_array, columns)
    cells = [_quote_cells(_escape_formulas(text) if guard else text, delimiter) for text in texts]
    cells[-1] = pc.binary_join_element_wise(cells[-1], _NEWLINE, _EMPTY)
    lines = pc.binary_join_element_wise(*cells, from_texts([delimiter])[0])
    offsets, data = get_string_buffers(lines)
    return data[offsets[0] : offsets[-1]].data


def format_text_array(column: pa.Array) -> pa.Array:
    """Return a column as strings, with the empty one for null. Lists and structs are JSON."""
    try:
        column = (
            format_json_array(column)
            if pa.types.is_nested(column.type)
            else column.cast(pa.string())
        )
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:  # Raw bytes, for one.
        column = from_texts([to_text(cell) for cell in to_python_values(column)])
    return pc.coalesce(column, _EMPTY) if column.null_count else column


def to_python_values(column: pa.Array) -> list[Any]:
    """Return a column's values. Times that Python cannot hold come as text."""
    for readable in (_with_times_as(column.type, None), _with_times_as(column.type, pa.string())):
        with suppress(ValueError, OverflowError):
            values: list[Any] = column.cast(readable).to_pylist(maps_as_pydicts="lossy")
            return values
    raise RulegenError(f"cannot write a column of type {column.type}", "Write Parquet instead.")


def _with_times_as(type: pa.DataType, other: pa.DataType | None) -> pa.DataType:
    """Return a type with its times, however deep, as another type, or else in microseconds."""
    if pa.types.is_list(type) or pa.types.is_large_list(type):
        return pa.large_list(_with_times_as(type.value_type, other))
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_with_times_as(field.type, other)) for field in type])
    if other is not None:
        return other if pa.types.is_temporal(type) else type
    return pa.timestamp("us", type.tz) if pa.types.is_timestamp(type) else type


def _quote_cells(cells: pa.Array, delimiter: str) -> pa.Array:
    offsets, data = get_string_buffers(cells)
    text = data[offsets[0] : offsets[-1]].tobytes()
    special = [char for char in (delimiter, '"', "\n", "\r") if char.encode() in text]
    if not special:
        return cells
    pattern = "|".join(rf"\x{{{ord(character):x}}}" for character in special)
    doubled = pc.replace_substring(cells, '"', '""') if '"' in special else cells
    quoted = pc.binary_join_element_wise(_QUOTE, doubled, _QUOTE, _EMPTY)
    return pc.if_else(pc.match_substring_regex(cells, pattern), quoted, cells)


def _escape_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that a spreadsheet would take for a formula."""
    mask = _mask_possible_formulas(cells)
    if not mask.any():
        return cells
    candidates = cells.filter(from_numpy(mask))
    formulas = pc.match_substring_regex(candidates, _FORMULA)
    mask[mask] = to_numpy(pc.and_not(formulas, pc.match_substring_regex(candidates, _HARMLESS)))
    if not mask.any():
        return cells
    guarded = pc.binary_join_element_wise(_APOSTROPHE, cells, _EMPTY)
    return pc.if_else(from_numpy(mask), guarded, cells)


def _mask_possible_formulas(cells: pa.Array) -> NDArray[np.bool_]:
    """Return a mask of every formula and of few other cells: no plain negative number is in it."""
    offsets, data = get_string_buffers(cells)
    if offsets[0] == offsets[-1]:
        return np.zeros(len(cells), bool)
    first = data.take(offsets[:-1], mode="clip")
    candidates: NDArray[np.bool_] = _COULD_START_A_FORMULA.take(first)
    if not candidates.any():
        return candidates
    negative = (first == ord("-")) & (offsets[1:] > offsets[:-1])
    data = data[: offsets[-1]]
    non_numeric = (data - np.uint8(ord("0")) > 9) & (data != ord("."))
    non_numeric[: offsets[0]] = non_numeric[offsets[:-1][negative]] = False
    negative[np.searchsorted(offsets, np.flatnonzero(non_numeric), side="right") - 1] = False
    candidates[negative] = False
    return candidates
