"""Converts between Arrow, NumPy and lists through buffers: Arrow's converters import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """Return a view of numbers, or a copy of booleans. The value at a null is undefined."""
    if pa.types.is_boolean(array.type):
        return _unpack_bits(array, array.buffers()[1])
    kind = "f" if pa.types.is_floating(array.type) else "i"
    kind = "u" if pa.types.is_unsigned_integer(array.type) else kind
    return _view_buffer(array, 1, f"{kind}{array.type.byte_width}", len(array))


def is_number_array(array: pa.Array) -> bool:
    return bool(pa.types.is_integer(array.type) or pa.types.is_floating(array.type))


def get_null_mask(array: pa.Array) -> NDArray[np.bool_]:
    """Return which elements are null."""
    if not array.null_count:
        return np.zeros(len(array), bool)
    return ~_unpack_bits(array, array.buffers()[0])


def from_numpy(array: NDArray[Any]) -> pa.Array:
    """Return numbers or booleans as an Arrow array."""
    data = np.packbits(array, bitorder="little") if array.dtype == bool else array
    buffers = [None, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), buffers)


def from_texts(texts: Sequence[str | None]) -> pa.Array:
    """Return texts as an Arrow array of strings."""
    encoded = [text.encode(errors="replace") if text else b"" for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    valid = np.packbits(np.array([text is not None for text in texts], bool), bitorder="little")
    buffers = [pa.py_buffer(buffer) for buffer in (valid, offsets, b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def from_string_buffers(offsets: NDArray[np.int32], data: Any) -> pa.Array:
    """Return the strings that start at `offsets` in the bytes `data`."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def get_string_buffers(array: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return the offsets of the strings in `array`, and their bytes."""
    offsets = _view_buffer(array, 1, "i4", len(array) + 1)
    return offsets, np.frombuffer(array.buffers()[2] or b"", np.uint8)


def _view_buffer(array: pa.Array, buffer: int, dtype: str, count: int) -> NDArray[Any]:
    if not len(array):
        return np.zeros(count, dtype)
    offset = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[buffer], dtype, count, offset)


def _unpack_bits(array: pa.Array, buffer: pa.Buffer | None) -> NDArray[np.bool_]:
    byte, bit = divmod(array.offset, 8)
    packed = np.frombuffer(buffer or b"", np.uint8)[byte:]
    return np.unpackbits(packed, count=bit + len(array), bitorder="little")[bit:].view(bool)
