"""Reads an Arrow array as a chunk of a Column, with Arrow's compute kernels."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulegen.data.cells import arrow
from rulegen.data.cells.arrow import to_numpy
from rulegen.data.cells.scalars import quote
from rulegen.data.columns import chunks
from rulegen.data.columns.chunks import ColumnChunk
from rulegen.datatypes.types import DATE, DATETIME, SECONDS_PER_DAY
from rulegen.errors import RulegenError

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_INFINITE_TICKS = 2**63 - 1
_MAX_SECONDS = 3_000_000 * SECONDS_PER_DAY
"""Seconds from 1970 that reach past the years 1 to 9999."""

_GROUP_SEPARATORS = {".": ",", ",": "."}
"""What separates thousands, for each decimal mark."""


def read_arrow_chunk(array: pa.Array, decimal: str | None, keeps_times: bool) -> ColumnChunk:
    """Return `array` as a chunk. If the mark `decimal` is given, numbers are parsed in bulk.

    A timestamp is its date, or with `keeps_times` its date and time in UTC.
    """
    array = _simplify_array(array, keeps_times)
    if decimal is not None:
        if arrow.is_number_array(array):
            numbers = to_numpy(array).astype(np.float64, copy=False)
            is_valid = ~arrow.get_null_mask(array)
            return chunks.build_numeric_chunk(numbers, is_valid, _make_row_encoder(array))
        if pa.types.is_string(array.type) and (chunk := _cast_text(array, decimal)):
            return chunk
    return _encode_dictionary(array)


def _simplify_array(array: pa.Array, keeps_times: bool) -> pa.Array:
    """Cast `array` to the simplest Arrow type that gives a record the same values."""
    if pa.types.is_dictionary(array.type):
        return _simplify_array(array.dictionary, keeps_times).take(array.indices)
    if pa.types.is_large_string(array.type) or pa.types.is_string_view(array.type):
        return array.cast(pa.string())
    if pa.types.is_timestamp(array.type):
        return array if keeps_times else to_dates(array)
    return array.cast(pa.float64()) if pa.types.is_float16(array.type) else array


def to_dates(times: pa.Array) -> pa.Array:
    """Return the date of each timestamp, in the zone of its column."""
    ticks = to_numpy(times.view(pa.int64()))
    second = _TICKS_PER_SECOND[times.type.unit]
    if offset := re.fullmatch(r"([-+])(\d\d):?(\d\d)", times.type.tz or ""):
        shift = int(f"{offset[1]}1") * (3600 * int(offset[2]) + 60 * int(offset[3]))
        seconds = ticks // second + shift
    elif times.type.tz not in {None, "UTC"}:
        # An engine's `infinity` is the largest number that fits, which a shift would overflow.
        clipped = arrow.from_numpy(np.clip(ticks // second, -_MAX_SECONDS, _MAX_SECONDS))
        try:
            local = pc.local_timestamp(clipped.view(pa.timestamp("s", times.type.tz)))
        except pa.ArrowInvalid:
            problem = f"the time zone {quote(times.type.tz)} is not known on this machine"
            raise RulegenError(problem, "Store the column as dates, or without a zone.") from None
        seconds = to_numpy(local.view(pa.int64()))
    else:
        seconds = ticks // second
    day_numbers = np.clip(seconds, -_MAX_SECONDS, _MAX_SECONDS) // SECONDS_PER_DAY
    if second == _TICKS_PER_SECOND["ns"]:  # There, infinity would pass for a day in the year 2262.
        day_numbers[np.abs(ticks) == _INFINITE_TICKS] = _MAX_SECONDS // SECONDS_PER_DAY
    dates = arrow.from_numpy(day_numbers.astype(np.int32)).view(pa.date32())
    return pc.if_else(times.is_valid(), dates, pa.nulls(len(times), pa.date32()))


def _decode_day(day: int | None) -> dt.date | str | None:
    """Return the date of a day since 1970, or text that no date column takes."""
    if day is None:
        return None
    ordinal = day + DATE.arrow_epoch
    if 1 <= ordinal <= dt.date.max.toordinal():
        return dt.date.fromordinal(ordinal)
    return "infinity" if day > 0 else "-infinity"


def _decode_timestamp(ticks: int | None, unit: str) -> dt.datetime | str | None:
    """Return the datetime of `ticks` since 1970, or text that no datetime column takes."""
    if ticks is None:
        return None
    with suppress(OverflowError):
        if abs(ticks) < _INFINITE_TICKS:
            value: dt.datetime = DATETIME.decode(ticks // _TICKS_PER_SECOND[unit])
            return value
    return "infinity" if ticks > 0 else "-infinity"


def _encode_dictionary(array: pa.Array) -> ColumnChunk:
    if pa.types.is_null(array.type):
        return chunks.encode_distinct([None] * len(array))
    try:
        encoded = array.dictionary_encode(null_encoding="encode")
    except pa.ArrowNotImplementedError:
        return chunks.encode_distinct(array.to_pylist())
    index = to_numpy(encoded.indices)
    if pa.types.is_date32(array.type):
        values = [*map(_decode_day, encoded.dictionary.view(pa.int32()).to_pylist())]
    elif pa.types.is_timestamp(array.type):
        ticks = encoded.dictionary.view(pa.int64()).to_pylist()
        values = [_decode_timestamp(count, array.type.unit) for count in ticks]
    else:
        values = encoded.dictionary.to_pylist()
    if pa.types.is_string(array.type):
        return ColumnChunk(values, index)
    merged = chunks.encode_distinct(values)
    return ColumnChunk(merged.values, merged.index.take(index))


def _cast_text(array: pa.Array, decimal: str) -> ColumnChunk | None:
    """Cast the cells that start as plain numbers do, unless one of them is not a number."""
    texts = [text or "" for text in array[: chunks.SAMPLE_SIZE].to_pylist()]
    marks = chunks.list_decimal_marks(texts)
    if "" in marks:
        return None
    if any(text != text.strip() for text in texts):
        array = pc.ascii_trim_whitespace(array)
    if not (plain := _mask_number_prefixes(array)).any():
        return None
    mark = next((candidate for candidate in ".," if candidate in marks), decimal)
    cells = array
    grouped = mark in marks and any(_GROUP_SEPARATORS[mark] in text for text in texts)
    if grouped:
        whole = rf"\d*|[1-9]\d{{0,2}}([{_GROUP_SEPARATORS[mark]}]\d\d\d)+"
        plain &= to_numpy(pc.match_substring_regex(array, rf"^-?({whole})([{mark}]\d*)?$"))
        cells = pc.replace_substring(array, _GROUP_SEPARATORS[mark], "")
    if not plain.all():
        cells = cells.filter(arrow.from_numpy(plain))
    offsets, data = arrow.get_string_buffers(cells)
    text = data[offsets[0] : offsets[-1]].tobytes()
    if mark == ",":
        if b"." in text:
            return None
        cells = arrow.from_string_buffers(offsets - offsets[0], text.replace(b",", b"."))
    try:
        numbers = cast = to_numpy(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if len(cast) < len(array):
        numbers = np.zeros(len(array))
        numbers[plain] = cast
    plain[: chunks.SAMPLE_SIZE] = False
    used_mark = mark if grouped or mark.encode() in text else ""
    return chunks.build_numeric_chunk(numbers, plain, _make_row_encoder(array), used_mark)


def _mask_number_prefixes(array: pa.Array) -> NDArray[np.bool_]:
    offsets, data = arrow.get_string_buffers(array)
    if not len(data):
        return np.zeros(len(array), bool)
    starts, lengths = offsets[:-1], np.diff(offsets)
    first = data.take(starts, mode="clip")
    plain = ~arrow.get_null_mask(array)
    plain &= (lengths > 0) & (_is_digit(first) | (first == ord("-")))
    # A leading zero marks a code, such as 007.
    zeros = np.flatnonzero((first == ord("0")) & (lengths > 1))
    plain[zeros] &= ~_is_digit(data[starts[zeros] + 1])
    return plain


def _is_digit(data: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (data >= ord("0")) & (data <= ord("9"))


def _make_row_encoder(array: pa.Array) -> Callable[[NDArray[np.intp]], ColumnChunk]:
    return lambda rows: _encode_dictionary(array.take(arrow.from_numpy(rows)))
