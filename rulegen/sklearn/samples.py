"""Converts scikit-learn's samples and classes to columns and labels."""

from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.utils import check_array

from rulegen.data.cells.scalars import to_text
from rulegen.datatypes import Label
from rulegen.datatypes.attribute import to_builtin
from rulegen.runtime.vector.row_routing import Array


def to_arrow(cells: Any) -> pa.Array:
    """Return a column as Arrow. Objects of several types are numbers if all are, or else text."""
    try:
        column = cells if isinstance(cells, pa.ChunkedArray) else pa.array(cells, from_pandas=True)
    except pa.ArrowException, TypeError, OverflowError:
        values: list[Any] = list(map(to_builtin, cells))
        kind = float if all(isinstance(value, Real | None) for value in values) else str
        column = pa.array([None if value is None else kind(value) for value in values])
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if not pa.types.is_dictionary(column.type):
        return column
    # A categorical's values are names, be they numbers, dates or intervals.
    categories = getattr(getattr(cells, "dtype", None), "categories", None)
    listed = column.dictionary.to_pylist() if categories is None else categories
    names = pa.array([to_text(to_builtin(value)) for value in listed], pa.string())
    return pa.DictionaryArray.from_arrays(column.indices, names, ordered=column.type.ordered)


def declare_column(column: pa.Array) -> dict[str, Any]:
    """Declare an ordered categorical, whose order its cells alone do not show."""
    if pa.types.is_dictionary(column.type) and column.type.ordered:
        return {"type": "ordered", "values": column.dictionary.to_pylist()}
    return {}


def is_text(column: pa.Array) -> bool:
    tests = ("is_dictionary", "is_string", "is_large_string", "is_string_view")
    return any(getattr(pa.types, test)(column.type) for test in tests)


def check_sample_values(values: Any, key: str, sample_total: int) -> Array:
    """Return `sample_weight` or `sample_count`, as `key` says, as one float for each sample."""
    checked: Array = check_array(values, ensure_2d=False, dtype=np.float64)
    if checked.shape != (sample_total,):
        raise ValueError(
            f"sample_{key} has shape {checked.shape}, and there are {sample_total} samples"
        )
    if not checked.any():
        raise ValueError(f"sample_{key} must have at least one {key} that is not zero")
    return checked


def make_unique_name(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name


def to_label(value: Any) -> Label:
    value = to_builtin(value)
    return value if isinstance(value, str | int | float) else str(value)
