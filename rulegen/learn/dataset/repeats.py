"""Distinguishes rows that recur because their values are common from duplicated rows.

The first kind will recur in new data too, so their examples are separate events and belong in
different folds. Copies in different folds would let the learner be tested on what it had seen.
This applies only to identical rows in a file. A `count` column states its number of events.
"""

from collections.abc import Iterable

import numpy as np

from rulegen.runtime.vector.row_routing import Array

_MIN_EXPECTED_SHARE = 0.05
"""A case's events are separate if its expected count is at least this share of its count."""
_COMMON_FACTOR = 10
"""They are also separate if most cases occur once or twice and it has this multiple of that."""
_UNSEEN_MARGIN = 0.2
_MIN_DISTINCT_INPUTS = 20
"""Fewer distinct inputs than this, or about one per category value, are taken to be the whole
population of inputs and not a sample."""


def count_events(
    columns: Iterable[tuple[Array, bool]], inputs: Array, labels: Array, counts: Array
) -> Array:
    """Return, for each distinct case, how many independent events its examples are.

    Each of `columns` is paired with whether it is categorical.
    """
    if counts.max() < 2:
        return counts
    total = counts.sum()
    probabilities = np.ones(len(counts))  # Of each case's inputs, if the columns were independent.
    leave_out_probabilities = np.ones(len(counts))
    min_distinct = _MIN_DISTINCT_INPUTS
    for column, listed in columns:
        values, value_indexes = np.unique(column, return_inverse=True)
        value_counts = np.bincount(value_indexes, counts)[value_indexes]
        probabilities *= value_counts / total
        min_distinct = max(min_distinct, 2 * len(values) * listed)
        # Among many numbers, a row's own copies are no evidence that its value is common.
        is_discrete = listed or (len(values) ** 2 <= total and len(values) <= 20)
        leave_out_probabilities *= (value_counts if is_discrete else value_counts - counts) / total
    unseen = 1 - probabilities[np.unique(inputs, return_index=True)[1]].sum()
    # Examples that disagree are separate events, so a factor that all counts share is copying.
    has_conflicts = inputs.max() + 1 < len(inputs)
    common_factor = int(np.gcd.reduce(counts)) if has_conflicts else 1

    copies = np.full(len(counts), common_factor)
    for rows in (labels == label for label in range(labels.max() + 1)):
        # In a true sample, the share of examples that occur once is about the share of new cases
        # that would be unseen (Good-Turing). Far fewer means that the rows were multiplied.
        singleton_share = counts[rows & (counts < 2 * common_factor)].sum() / counts[rows].sum()
        if 2 * singleton_share + _UNSEEN_MARGIN < unseen and inputs.max() >= min_distinct:
            copies[rows] = max(int(np.median(counts[rows])), common_factor)
    common = (counts >= _COMMON_FACTOR * copies) & (copies <= 2 * common_factor)
    separate = (leave_out_probabilities * total >= _MIN_EXPECTED_SHARE * counts) | common
    event_counts: Array = np.where(separate, np.maximum(counts // copies, 1), 1)
    return event_counts
