"""Turns a spec's examples into cases, by merging equal rows."""

from collections.abc import Sequence
from math import floor, fsum, log10

import numpy as np

from rulegen.frontend.rule_set_spec import Examples, RuleSetSpec
from rulegen.learn.dataset.cases import CHUNK_SIZE, Cases, RowCases, divide_counts, sum_by_group
from rulegen.learn.dataset.repeats import count_events
from rulegen.learn.engine import Engine
from rulegen.runtime.vector.row_routing import Array

_COUNT_DIGITS = 12
_MAX_COST = 1 << 18


def collapse_examples(
    spec: RuleSetSpec, examples: Examples, engine: Engine
) -> tuple[Cases, list[Array]]:
    """Return the cases, and each group of the file's rows that have equal inputs but disagree."""
    pairs = sorted(zip(spec.attributes, examples.columns, strict=True), key=lambda p: p[0].name)
    columns = [column for _, column in pairs]
    example_counts = examples.counts
    if example_counts is None:
        example_counts = np.ones(len(examples.labels), dtype=np.int64)
    example_total = int(example_counts.sum())
    counts, weights, design_effect = example_counts, None, 1.0
    if examples.weights is not None and examples.weights.min() < examples.weights.max():
        weights = _quantize_weights(examples.weights, example_total)
        counts = example_counts * weights
        design_effect = example_total * fsum(counts * weights.astype(np.float64))
        design_effect /= int(counts.sum()) ** 2
    scale = int(counts.sum()) / example_total
    costs = _scale_costs(spec, examples, counts)
    totals = sum_by_group(examples.labels, counts, len(costs))
    ranked = np.lexsort((-totals, -totals * costs))[: np.count_nonzero(totals)]
    ranks = np.zeros(len(costs), dtype=np.int32)
    ranks[ranked] = range(len(ranked))
    labels = ranks.take(examples.labels)

    keys, order, new_inputs, new_case = _group_rows(columns, labels, engine)
    contradictions = _find_marked_runs(order, new_inputs, new_case & ~new_inputs)
    inputs = distinct_rows = _index_runs(order, new_inputs)
    is_listed = [attribute.is_enumerated for attribute, _ in pairs]
    if weights is not None:
        # Rows of different weights stay separate cases, so that each is held out with its weight.
        columns.append(np.unique(weights, return_inverse=True)[1])
        is_listed.append(False)
        keys, order, new_row, new_case = _group_rows(columns, labels, engine)
        distinct_rows = _index_runs(order, new_row)
    validation = examples.validation
    source = RowCases(np.arange(len(order)), counts, validation) if validation else None
    if not new_case.all():
        if source:
            source = source._replace(cases=_index_runs(order, new_case))
        starts = np.flatnonzero(new_case)
        example_counts = np.add.reduceat(example_counts[order], starts)
        counts, rows = np.add.reduceat(counts[order], starts), order[starts]
        columns, labels, keys = [column[rows] for column in columns], labels[rows], keys[rows]
        order, inputs, distinct_rows = np.arange(len(rows)), inputs[rows], distinct_rows[rows]
    events = example_counts
    if examples.counts is None:
        typed = zip(map(_to_bits, columns), is_listed, strict=True)
        events = count_events(typed, distinct_rows, labels, example_counts)
    narrow = labels.astype(np.min_scalar_type(len(ranked))).take(order)  # These sort by radix.
    (outcome,) = spec.outcomes
    cases = Cases(
        attributes={attribute.name: attribute for attribute, _ in pairs},
        columns={pair[0].name: column for pair, column in zip(pairs, columns, strict=False)},
        outcomes=tuple(outcome.values[i] for i in ranked),
        labels=labels,
        counts=counts,
        scale=scale,
        design_effect=design_effect,
        costs=costs[ranked],
        grades=np.take(outcome.grades, ranked) if spec.settings.costs == "distance" else None,
        order=order.astype(np.int32).take(np.argsort(narrow, kind="stable")),
        row_hash=(keys >> 40).astype(np.float32) / (1 << 24),
        inputs=inputs,
        count_per_event=divide_counts(counts, events),
        duplicated=(events == 1) & (example_counts > 1),
        source=source,
    )
    return cases, contradictions


def _group_rows(
    columns: Sequence[Array], labels: Array, engine: Engine
) -> tuple[Array, Array, Array, Array]:
    """Return each row's digest, an order that makes equal rows adjacent, and two masks.

    The masks mark the indexes of that order where `columns` change, and where they or `labels` do.
    """
    keys = _hash_rows(columns, len(labels), engine)
    order, new_inputs = _sort_rows(keys, labels, columns)
    sorted_labels = labels.astype(np.min_scalar_type(labels.max())).take(order)
    new_label = np.append(True, sorted_labels[1:] != sorted_labels[:-1])
    return keys, order, new_inputs, new_inputs | new_label


def _index_runs(order: Array, starts: Array) -> Array:
    """Return the index of each row's run in `order`, given a mask of where the runs start."""
    run_indexes = np.empty(len(order), dtype=np.int32)
    run_indexes[order] = np.cumsum(starts, dtype=np.int32) - 1
    return run_indexes


def _quantize_weights(weights: Array, example_total: int) -> Array:
    """Return positive integers in proportion to `weights`, exactly if those have few digits."""
    max_digits = _COUNT_DIGITS - floor(log10(weights.max()) + log10(example_total)) - 1
    for digits in range(min(max_digits, 0), max_digits + 1):
        scaled = weights * float(f"1e{min(digits, 308)}")
        rounded = np.rint(scaled)
        if np.allclose(rounded, scaled, rtol=1e-13, atol=0):
            break
    integers = np.maximum(rounded, 1).astype(np.int64)
    reduced: Array = integers // np.gcd.reduce(integers)
    return reduced


def _scale_costs(spec: RuleSetSpec, examples: Examples, counts: Array) -> Array:
    """Return integers in proportion to the outcomes' costs."""
    size = len(spec.outcomes[0].values)
    if spec.settings.costs == "balanced":
        totals = sum_by_group(examples.labels, counts, size)
        costs = 1 / np.where(totals, totals, totals.max())
    else:
        costs = np.array(examples.costs or [1.0] * size)
    if costs.max() > _MAX_COST or (costs % 1).any():
        costs = costs / costs.max() * _MAX_COST
    integers = np.maximum(np.rint(costs), 1).astype(np.int64)
    reduced: Array = integers // np.gcd.reduce(integers)
    return reduced


def _hash_rows(columns: Sequence[Array], size: int, engine: Engine) -> Array:
    """Return a 64-bit hash of each row of `columns`."""
    keys = np.ones(size, dtype=np.uint64)

    def hash_chunk(_: Engine, start: int) -> None:
        part = keys[start : start + CHUNK_SIZE]
        for column in columns:
            part += _to_bits(column[start : start + CHUNK_SIZE])
            part ^= part >> 32
            part *= 0x9E3779B97F4A7C15
        part ^= part >> 29
        part *= 0xBF58476D1CE4E5B9

    engine.map(hash_chunk, range(0, size, CHUNK_SIZE))
    return keys


def _to_bits(column: Array) -> Array:
    """Return `column` as integers, with one value for all NaNs and one for 0 and -0."""
    codes = np.fmin(column + 0.0, np.inf) if column.dtype.kind == "f" else column.astype(np.int64)
    return codes.view(np.uint64)


def _sort_rows(keys: Array, labels: Array, columns: Sequence[Array]) -> tuple[Array, Array]:
    """Return the order of the rows by hash and label, and a mask of where the inputs change.

    `sort` is much faster than `argsort`, so the row index replaces the low bits of each hash. The
    few rows that then tie are sorted again by their full hash.
    """
    shift, low = int(labels.max()).bit_length(), np.uint64((1 << len(keys).bit_length()) - 1)
    tagged = keys & ~low
    tagged |= np.arange(len(keys), dtype=np.uint64)
    tagged.sort()
    is_new = np.append(True, tagged[1:] ^ tagged[:-1] > low)
    order = np.bitwise_and(tagged, low, out=tagged).view(np.int64)
    tied = np.flatnonzero(~(is_new & np.roll(is_new, -1)))
    rows = order[tied]
    order[tied] = rows[np.argsort(keys[rows] >> shift << shift | labels[rows].astype(np.uint64))]
    duplicates = np.flatnonzero(~is_new)
    current, previous = order[duplicates], order[duplicates - 1]
    for column in columns:
        is_new[duplicates[_to_bits(column[current]) != _to_bits(column[previous])]] = True
    return order, is_new


def _find_marked_runs(order: Array, starts: Array, marked: Array) -> list[Array]:
    """Return the runs of `order` that contain a `marked` index. `starts` masks the run starts."""
    if not marked.any():
        return []
    bounds = np.append(np.flatnonzero(starts), len(order))
    runs = np.flatnonzero(np.logical_or.reduceat(marked, bounds[:-1]))
    return [order[bounds[run] : bounds[run + 1]] for run in runs]
