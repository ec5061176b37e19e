"""Turns cases into the small integers that the kernels count, and bins back into values."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from rulegen.datatypes import ValueSet
from rulegen.datatypes.types import ORDERED
from rulegen.kernels.columns import find_bins
from rulegen.learn.dataset.cases import CHUNK_SIZE, Cases
from rulegen.learn.engine import Engine
from rulegen.runtime.vector.row_routing import Array

_MIN_BINS, _MAX_BINS = 63, 255
"""The range of a number's coarse bin count, which falls as the data grows."""
_BINNED_CELLS = 8_000_000
_MAX_FINE_BINS = 1024
"""The most bins that are added to a number around its thresholds."""
_SAMPLE_SIZE = 20_000
"""Coarse bins are the quantiles of about this many rows."""


class BinnedRows(NamedTuple):
    """The arrays of a `kernels.arrays.BinMatrix`."""

    bins: Array
    """By row, then attribute. Bin 0 is blank."""
    labels: Array
    counts: Array
    costs: Array
    """The weight of one example of each outcome."""
    grades: Array
    """The grade of each outcome, or all 0 if every miss costs the same."""
    offsets: Array
    """Each attribute's first slot, and then the number of slots."""
    ordered: Array
    """Whether each attribute is split at a threshold, rather than into groups of values."""


class Bins(Struct, frozen=True):
    """Binned cases."""

    cases: Cases
    names: tuple[str, ...]
    edges: Mapping[str, Array]
    """For each attribute that is split at thresholds, the least code of bin 1, bin 2, ..."""
    binned: BinnedRows

    def decode_range(self, attribute: int, low: int, high: int, blank: bool) -> ValueSet:
        """Return the values of the bins above `low` and up to `high`."""
        name = self.names[attribute]
        edges = self.edges[name]
        start, stop = (float(edges[i]) if i < len(edges) else None for i in (low, high))
        span = ValueSet(blank=blank) if start is None else ValueSet.from_span(start, stop, blank)
        return span & self.cases.attributes[name].domain

    def get_minima(self, name: str) -> Array:
        """Return the least code of each bin of attribute `name`, from bin 1."""
        attribute = self.cases.attributes[name]
        minima = np.array(self.edges.get(name, range(len(attribute.choices) + 1)), np.float64)
        minima[0] = attribute.domain.edges[0]
        return minima

    def decode_mask(self, attribute: int, mask: Array) -> ValueSet:
        """Return the values of the bins in `mask`. Ordered bins must be contiguous."""
        if self.names[attribute] not in self.edges:
            return self.decode_categories(attribute, np.flatnonzero(mask).tolist())
        inside = np.flatnonzero(mask[1:])
        low, high = (int(inside[0]), int(inside[-1]) + 1) if len(inside) else (0, 0)
        return self.decode_range(attribute, low, high, bool(mask[0]))

    def decode_categories(self, attribute: int, bins: list[int]) -> ValueSet:
        """Return the values of some bins of a listed attribute."""
        return ValueSet.from_indexes((index - 1 for index in bins if index), blank=0 in bins)


def bin_cases(cases: Cases, engine: Engine, *, exact: bool, ranks: bool = True) -> Bins:
    """Bin the cases: numbers by quantile, or if `exact` with a bin for each value.

    Ordered attributes are split at thresholds, unless `ranks` is false.
    """
    rows = cases.rows if exact else _sample_rows(cases, _SAMPLE_SIZE)
    coarse = _BINNED_CELLS // (len(cases.rows) * len(cases.attributes))
    max_bins = len(rows) if exact else min(max(coarse, _MIN_BINS), _MAX_BINS)
    edges = {}
    for name, attribute in cases.attributes.items():
        if not attribute.is_enumerated:
            edges[name] = _compute_quantiles(cases.columns[name].take(rows), max_bins)
        elif ranks and attribute.type is ORDERED and attribute.unknown != "other":
            edges[name] = np.arange(len(attribute.choices), dtype=np.float64)
    return _fill_bins(cases, edges, engine)


def refine_bins(bins: Bins, thresholds: Iterable[tuple[str, float]], engine: Engine) -> Bins:
    """Return `bins` with finer bins around `thresholds`. The old array is overwritten."""
    cases, edges = bins.cases, dict(bins.edges)
    cuts_by_name: dict[str, set[int]] = {}
    for name, threshold in thresholds:
        if not cases.attributes[name].is_enumerated:
            cuts_by_name.setdefault(name, set()).add(int(np.searchsorted(edges[name], threshold)))
    rows = _sample_rows(cases, 10 * _SAMPLE_SIZE)
    coarse_bins = bins.binned.bins.take(rows, axis=0)
    for name, cuts in cuts_by_name.items():
        coarse = edges[name]
        is_refined = np.zeros(len(coarse) + 2, dtype=np.bool_)
        is_refined[[cut + side for cut in cuts for side in (0, 1)]] = True
        inside = rows.compress(is_refined.take(coarse_bins[:, bins.names.index(name)]))
        max_bins = min(len(cases.rows) // 32 + 64, _MAX_FINE_BINS)
        finer = _compute_quantiles(cases.columns[name].take(inside), max_bins)
        edges[name] = _deduplicate(np.sort(np.concatenate([coarse, finer])))
    return _fill_bins(cases, edges, engine, bins.binned.bins, cuts_by_name)


def _sample_rows(cases: Cases, size: int) -> Array:
    """Return about `size` of the rows, or all of them if there are fewer."""
    return cases.rows.compress(cases.row_hash.take(cases.rows) < size / len(cases.rows))


def _compute_quantiles(values: Array, max_bins: int) -> Array:
    """Return the edges of at most `max_bins` bins with about equal numbers of `values`."""
    values = np.sort(values[~np.isnan(values)])
    edges = _deduplicate(values)
    if len(edges) > max_bins:
        edges = _deduplicate(values[np.arange(max_bins) * len(values) // max_bins])
    return np.append(-inf, edges[1:])


def _deduplicate(ascending: Array) -> Array:
    return np.append(ascending[:1], ascending[1:][ascending[1:] != ascending[:-1]])


def _fill_bins(
    cases: Cases,
    edges: Mapping[str, Array],
    engine: Engine,
    old: Array | None = None,
    changed: Iterable[str] = (),
) -> Bins:
    """Bin every attribute, or only those that have changed since the `old` bins were made."""
    names = tuple(cases.attributes)
    sizes = [
        len(edges[n]) + 1 if n in edges else len(cases.attributes[n].choices) + 2 for n in names
    ]
    dtype = np.uint16 if max(sizes) <= 1 << 16 else np.uint32
    bins = np.empty((len(cases.labels), len(names)), dtype=dtype) if old is None else old
    pending = [(i, name) for i, name in enumerate(names) if old is None or name in changed]
    padded = {name: _pad_edges(edges[name]).data for _, name in pending if name in edges}

    def fill(_: Engine, start: int) -> None:
        chunk = bins[start : start + CHUNK_SIZE]
        for i, name in pending:
            codes = np.ascontiguousarray(cases.columns[name][start : start + CHUNK_SIZE])
            if cases.attributes[name].is_enumerated:
                np.add(codes, 1, out=chunk[:, i], dtype=dtype, casting="unsafe")
            else:
                chunk[:, i] = find_bins(codes.data, padded[name])

    engine.map(fill, range(0, len(bins), CHUNK_SIZE))
    ordered = np.array([name in edges for name in names])
    offsets = np.cumsum([0, *sizes], dtype=np.int64)
    grades = np.zeros_like(cases.costs) if cases.grades is None else cases.grades
    binned = BinnedRows(bins, cases.labels, cases.counts, cases.costs, grades, offsets, ordered)
    return Bins(cases, names, edges, binned)


def _pad_edges(edges: Array) -> Array:
    return np.append(edges, np.full((1 << len(edges).bit_length()) - 1 - len(edges), np.nan))
