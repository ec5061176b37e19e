"""Entropy and information gain as the textbooks define them, for any labels."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from rulegen.runtime.vector.row_routing import Array

_MAX_BATCH_CELLS = 1 << 18
"""A table with more cells than this is taken row by row, to save memory."""


def entropy(labels: Iterable[Hashable], weights: Any = None) -> float:
    """Return the entropy of some labels, in bits. Each counts once, or by its weight."""
    return float(_compute_row_entropies(_encode_items(labels), weights)[0])


def information_gain(
    values: Iterable[Hashable], labels: Iterable[Hashable], weights: Any = None
) -> Any:
    """Return the bits of the labels' entropy that are gained by knowing each one's value.

    Given a table of unsigned integers, with a row for each attribute, return a gain for each.
    """
    values, labels = _encode_items(values), _encode_items(labels)
    if values.shape[-1] != len(labels):
        raise ValueError(f"there are {values.shape[-1]} values but {len(labels)} labels")
    if values.ndim == 2 and values.size > _MAX_BATCH_CELLS:
        return np.array([information_gain(row, labels, weights) for row in values])
    pairs = values.astype(np.uint64) * (int(labels.max(initial=0)) + 1) + labels
    remainder = _compute_row_entropies(pairs, weights) - _compute_row_entropies(values, weights)
    gain = np.maximum(entropy(labels, weights) - remainder, 0)
    return gain if values.ndim == 2 else float(gain[0])


def _encode_items(items: Iterable[Hashable]) -> Array:
    """Return a number for each item, the same for equal ones. NaN and None are one blank."""
    if isinstance(items, np.ndarray) and items.dtype.kind == "u" and items.itemsize <= 4:
        return items
    numbers: dict[Hashable, int] = {}
    cleaned = (None if isinstance(item, float) and item != item else item for item in items)
    return np.array([numbers.setdefault(item, len(numbers)) for item in cleaned], np.uint32)


def _compute_row_entropies(numbers: Array, weights: Any) -> Array:
    """Return the entropy of each row of numbers."""
    table = np.atleast_2d(numbers)
    width = int(table.max(initial=0)) + 1
    if width > 4 * table.shape[1] + 64:  # The numbers are too sparse to count as they are.
        distinct, indexes = np.unique(table, return_inverse=True)
        table, width = indexes.reshape(table.shape), len(distinct)
    keys = (table.astype(np.int64) + np.arange(len(table))[:, None] * width).ravel()
    tiled = None if weights is None else np.tile(weights, len(table))
    counts = np.bincount(keys, tiled, len(table) * width).reshape(-1, width)
    shares = counts / (counts[0].sum() or 1)
    bits: Array = -(shares * np.log2(shares + (shares == 0))).sum(axis=1) + 0.0
    return bits
