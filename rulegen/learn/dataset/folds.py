"""Splits cases into stratified folds and samples, independently of the row order."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from rulegen.learn.dataset.cases import Cases, divide_counts
from rulegen.runtime.vector.row_routing import Array


def split_stratified(cases: Cases, fold_count: int, seed: int = 0) -> Iterator[Array]:
    """Yield each fold's counts. Every outcome is spread evenly, and no fold is empty or whole.

    The events of a case that has several are assigned at random, as separate rows would be.
    An even split of them would make each fold a copy of the others. Each `seed` gives another
    partition.
    """
    order = cases.order
    # Unlike NumPy's newer generators, RandomState is promised never to change.
    if seed:
        shuffled = np.random.RandomState(seed).permutation(order)
        order = shuffled[np.argsort(cases.labels[shuffled], kind="stable")]
    kinds = np.minimum(cases.events, 2).astype(np.int8).take(order)
    singles, shared = order.compress(kinds == 1), order.compress(kinds == 2)
    events, counts = cases.events[shared], cases.counts[shared]
    random = np.random.RandomState(fold_count + seed) if len(shared) else None
    for fold in range(fold_count):
        test_counts = np.zeros_like(cases.counts)
        test_counts[singles[fold::fold_count]] = cases.counts[singles[fold::fold_count]]
        if random:
            drawn_events = random.binomial(events, 1 / (fold_count - fold))
            test_counts[shared] = np.where(
                drawn_events == events, counts, counts // np.maximum(events, 1) * drawn_events
            )
            events, counts = events - drawn_events, counts - test_counts[shared]
        if 0 < test_counts.sum() < cases.counts.sum():
            yield test_counts


def sample_by_weight(cases: Cases, rows: Array, size: int) -> tuple[Array, Array]:
    """Return about `size` of `rows`, and their counts scaled up to estimate all of `rows`.

    A row's inclusion probability is proportional to its weight, so that no heavy row is lost.
    """
    weights = cases.weights.take(rows)
    probabilities = np.minimum(weights * (size / weights.sum()), 1)
    selected = np.flatnonzero(cases.row_hash.take(rows) < probabilities)
    sample, counts = rows[selected], np.zeros(len(cases.counts), dtype=np.int64)
    counts[sample] = np.rint(cases.counts[sample] / probabilities[selected])
    return sample, counts


def sample_cases(cases: Cases, size: int) -> Cases:
    """Return a sample of about `size` cases, with counts scaled up and event counts unchanged."""
    counts = sample_by_weight(cases, cases.rows, size)[1]
    count_per_event = divide_counts(counts, cases.events).clip(1)
    return replace(cases, counts=counts, count_per_event=count_per_event)
