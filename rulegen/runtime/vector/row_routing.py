"""Takes many rows through tests and trees at once, for the learner and for batch decisions.

A listed attribute's column has signed integers with -1 for blank, and any other has float64 with
NaN. A node costs a few NumPy calls, however many rows reach it.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.datatypes import ValueSet
from rulegen.model import Node, Split

Array = NDArray[Any]
Columns = Mapping[str, Array]

_MAX_LINEAR_EDGES = 24
"""Up to here, comparing with each edge beats a binary search."""


def find_buckets(codes: Array, cuts: Sequence[float]) -> Array:
    """Return each code's bucket: 0 for blank, 1 below the first cut, and one more for each cut."""
    edges = [-inf, *cuts] if codes.dtype.kind == "f" else [0, *(int(max(c, 0)) for c in cuts)]
    if len(edges) > _MAX_LINEAR_EDGES:
        indexes: Array = np.searchsorted(edges, codes, side="right") * (codes >= edges[0])
        return indexes
    indexes = (codes >= edges[0]).view(np.uint8)
    for edge in edges[1:]:
        indexes += (codes >= edge).view(np.uint8)
    return indexes


def mask_values(codes: Array, values: ValueSet) -> Array:
    """Return whether each code is one of some values."""
    indexes = find_buckets(codes, values.edges)
    inside: Array = (indexes & 1) == 0
    return inside if values.blank else inside & (indexes > 0)


def partition_rows(split: Split, columns: Columns, rows: Array) -> list[Array]:
    """Return the rows that take each branch."""
    codes, count = columns[split.attribute].take(rows), len(split.values)
    if count == 2:
        first = mask_values(codes, split.values[0])
        return [rows.compress(first), rows.compress(~first)]
    starts, branches, blank = split.routes
    routes = np.array([blank or 0, *branches], np.min_scalar_type(count))
    taken = routes.take(find_buckets(codes, starts[1:]))
    rows = rows.take(taken.argsort(kind="stable"))
    ends = np.bincount(taken, minlength=count).cumsum().tolist()
    return [rows[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def route_rows(
    tree: Node, columns: Columns, rows: Array, *, include_empty: bool = True
) -> Iterator[tuple[Node, Array]]:
    """Yield each node with its rows, in preorder. Nodes with no rows need `include_empty`."""
    stack = [(tree, rows)]
    while stack:
        node, rows = stack.pop()
        if include_empty or len(rows):
            yield node, rows
            if isinstance(node, Split):
                parts = partition_rows(node, columns, rows)
                stack += zip(reversed(node.children), reversed(parts), strict=True)
