"""Reads the columns that `weight` and `count` name."""

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells.scalars import quote
from rulegen.data.columns.column import Column
from rulegen.data.columns.encoding import CellEncoder
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes import Attribute
from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.datatypes.types import INTEGER, NUMBER
from rulegen.errors import RulegenError

MAX_TOTAL_COUNT = 10**12
"""The learner multiplies counts by costs of up to 2 ** 18, and sums them in int64."""


def read_weights(column: Column, options: ReadOptions) -> NDArray[np.float64]:
    """Return each row's weight, or raise at the first cell that is not a non-negative number."""
    remedy = "A `weight` is a number of at least 0 that says how much its row matters."
    weights = CellEncoder(Attribute(column.name, NUMBER, min=0)).encode_all(column, options, remedy)
    if weights.max(initial=0) >= EXACT_INTEGERS:
        row = int(weights.argmax())
        problem = f"the weight {quote(column.get_cell(row))} is too large to count exactly"
        raise RulegenError(problem, "Scale the weights down.", column.locate_row(row))
    return weights


def read_counts(column: Column, options: ReadOptions) -> NDArray[np.int64]:
    """Return each row's count, or raise at the first cell that is not a non-negative integer."""
    remedy = (
        "A `count` is the number of cases that its row stands for. If the column says how much "
        "a row matters, name it as `weight` instead."
    )
    counts = CellEncoder(Attribute(column.name, INTEGER, min=0)).encode_all(column, options, remedy)
    if counts.sum() > MAX_TOTAL_COUNT:
        problem = f"the counts in {quote(column.name)} add up to more than {MAX_TOTAL_COUNT:,}"
        raise RulegenError(problem, remedy, column.locate_row(int(counts.argmax())))
    return counts.astype(np.int64)
