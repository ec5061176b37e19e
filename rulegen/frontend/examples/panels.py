"""Recognises the key of a panel, which has several rows for each customer or other subject.

`holdout` misses two kinds of key: one whose values have too many rows to be sparse, and one that
was assigned in the order of the outcome, so that neighbouring values do predict each other.
"""

from collections.abc import Iterable

import numpy as np

from rulegen.frontend.examples.holdout import MANY_VALUES, MAX_SHARE, Array
from rulegen.frontend.examples.identifiers import PREFIX_ROWS

_MAX_SCALE_VALUES = 120
"""Ages and percentages have fewer values than this, so a grid of examples may list them all."""
_MIN_CHANGE_RATE = 0.25
"""A column that is derived from a number changes direction at fewer than this share of steps."""


def is_balanced(sizes: Array) -> bool:
    """Whether many values have the same number of examples, which sampling would not give.

    `sizes` has each value's number of examples. A few values may have another number.
    """
    if len(sizes) <= MANY_VALUES:
        return False
    size = np.median(sizes)
    return bool(size > 1 and (sizes == size).mean() >= 1 - MAX_SHARE)


def is_subject_counter(codes: Array, others: Iterable[Array]) -> bool:
    """Whether `codes` number the subjects of a panel consecutively.

    One of the `others` columns must be constant within each value, as a subject's sex is. A band
    that is derived from a measurement is constant too, so that column must also change irregularly
    from one value to the next, or the panel must be balanced and too large to be a scale.
    """
    # The prefix rules out most columns without a pass over all the rows.
    prefix = codes[:PREFIX_ROWS]
    if (prefix % 1 != 0).any():
        return False
    ranks = np.unique(prefix, return_inverse=True)[1]
    others = [other for other in others if _map_values(ranks, other[:PREFIX_ROWS]) is not None]
    if not others or not codes.max() < codes.min() + len(codes) / 2:
        return False
    offsets = (codes - codes.min()).astype(np.intp)
    sizes = np.bincount(offsets)
    present = sizes > 0
    if present.sum() <= MANY_VALUES or present.mean() < 1 - MAX_SHARE:
        return False
    is_large_panel = len(sizes) > _MAX_SCALE_VALUES and is_balanced(sizes[present])
    for other in others:
        if (by_value := _map_values(offsets, other)) is None:
            continue
        steps = np.sign(np.diff(by_value[present]))
        direction_changes = np.diff(steps[steps != 0]) != 0
        if direction_changes.sum() > _MIN_CHANGE_RATE * len(steps):
            return True
        if is_large_panel and steps.any():
            return True
    return False


def _map_values(offsets: Array, other: Array) -> Array | None:
    """Return the value of `other` for each offset, or None if an offset has several."""
    other = np.nan_to_num(other, nan=-1)
    by_value = np.zeros(offsets.max() + 1)
    by_value[offsets] = other
    return by_value if (by_value[offsets] == other).all() else None
