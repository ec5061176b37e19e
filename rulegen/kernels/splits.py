"""Finds the best two-way split of one attribute's histogram.

Every two-way split is a prefix of the occupied bins in some order. Numbers keep their own order,
with blanks first and then last. Categories are sorted on each outcome's share in turn, which for
two outcomes is sure to find the best of all groupings.

Information is in bits times weight, so the entropy of weights w that sum to n is
n log n - sum(w log w).
"""

from functools import cache
from typing import Any

import numpy as np

from rulegen.kernels.arrays import Sorter, allocate
from rulegen.kernels.constants import (
    BITS_PER_NAT,
    COUNT,
    LOG_TABLE_BITS,
    LOG_TABLE_SIZE,
    MAX_ORDERS,
    SLOT,
    TIE_TOLERANCE,
    WEIGHTS,
)
from rulegen.kernels.histograms import Histograms
from rulegen.kernels.prelude import (
    INFINITY,
    Bool,
    Floats,
    Int,
    IntMatrix,
    Ints,
    Void,
    cclass,
    final,
    find_highest_bit,
    native,
)


@cache
def build_xlogx_table(size: Int) -> Any:
    """Return n log2 n for n below `size`, by a series that gives the same bits on every machine."""
    numbers = np.arange(LOG_TABLE_SIZE, dtype=np.float64)
    fraction, exponent = np.frexp(np.maximum(numbers, 1))
    ratio = (2 * fraction - 1) / (2 * fraction + 1)
    series = np.zeros(LOG_TABLE_SIZE)
    for odd in np.arange(35, 0, -2):
        series = series * ratio * ratio + 1 / odd
    table = numbers * (exponent - 1 + 2 * BITS_PER_NAT * ratio * series)
    # The rest are exactly what `compute_xlogx` computes from those.
    numbers = np.arange(LOG_TABLE_SIZE, size, dtype=np.float64)
    fraction, exponent = np.frexp(numbers)
    scaled = fraction * LOG_TABLE_SIZE
    whole = scaled.astype(np.int64)
    rest = 2 * BITS_PER_NAT * (scaled - whole) / (scaled + whole)
    return np.append(table, numbers * (table[whole] / whole + rest + (exponent - LOG_TABLE_BITS)))


@final
@cclass
class SplitScanner:
    """Scores the splits of one node at a time."""

    histograms: Histograms
    entries: Ints
    sorter: Sorter
    table: Floats
    min_count: Int
    mdl_penalty: float
    # By level: the sum of an attribute's entries, which is the same for each attribute.
    totals: IntMatrix
    # The node: its level, its weight, and the outcomes that it has, the heaviest first.
    level: Int
    weight: Int
    present: Ints
    present_count: Int
    left_weights: Ints
    # The attribute: the index of its first entry, and the number of its entries.
    first_entry: Int
    bin_count: Int
    is_ordered: Bool
    # The best split that `score_attribute` found: an order of the bins, and a prefix's length.
    order: Int
    prefix: Int

    def __init__(self, histograms: Histograms) -> None:
        self.histograms, self.entries = histograms, histograms.entries
        is_large = len(histograms.data.labels) > LOG_TABLE_SIZE
        self.table = build_xlogx_table(16 * LOG_TABLE_SIZE if is_large else LOG_TABLE_SIZE).data
        self.sorter = Sorter(max(histograms.data.max_bins, histograms.stride))
        self.totals = allocate((len(histograms.bounds), histograms.stride))
        self.present, self.left_weights = allocate(histograms.stride), allocate(histograms.stride)

    @native
    def compute_xlogx(self, n: Int) -> float:
        """Return n log2 n."""
        if n < len(self.table):
            return self.table[n]
        shift = find_highest_bit(int(float(n))) + 1 - LOG_TABLE_BITS
        divisor: Int = 1
        scaled = float(n) / (divisor << shift)
        whole: Int = int(scaled)
        rest = 2 * BITS_PER_NAT * (scaled - whole) / (scaled + whole)
        return n * (self.table[whole] / whole + rest + shift)

    @native
    def select_node(self, level: Int) -> Void:
        """Make the node at `level` current."""
        self.level, self.weight, self.present_count = level, 0, 0
        for label in range(self.histograms.data.label_count):
            weight = self.totals[level, WEIGHTS + label]
            if weight:
                self.sorter.items[self.present_count] = label
                self.sorter.keys[self.present_count] = -float(weight)
                self.weight += weight
                self.present_count += 1
        self.sorter.sort(self.present_count)
        for i in range(self.present_count):
            self.present[i] = self.sorter.items[i]

    @native
    def compute_information(self) -> float:
        """Return the entropy of the node's outcomes, times its weight."""
        bits = 0.0
        for label in range(self.histograms.data.label_count):
            bits -= self.compute_xlogx(self.totals[self.level, WEIGHTS + label])
        return bits + self.compute_xlogx(self.weight)

    @native
    def select_attribute(self, attribute: Int) -> Void:
        """Make `attribute` current."""
        self.first_entry = self.histograms.bounds[self.level, attribute]
        size = self.histograms.bounds[self.level, attribute + 1] - self.first_entry
        self.bin_count = size // self.histograms.stride
        self.is_ordered = self.histograms.data.ordered[attribute] > 0

    @native
    def sort_categories(self, order: Int) -> Void:
        """Put the entries in `sorter.items`, by the share of the node's outcome number `order`."""
        for i in range(self.bin_count):
            entry = self.first_entry + i * self.histograms.stride
            self.sorter.items[i] = entry
            weight = self.entries[entry + WEIGHTS + self.present[order]]
            self.sorter.keys[i] = float(weight) / self.entries[entry + COUNT]
        if self.bin_count > 2:
            self.sorter.sort(self.bin_count)

    @native
    def get_entry(self, order: Int, index: Int) -> Int:
        """Return the entry at `index` in an order. Order 1 of a number has the blanks last."""
        if not self.is_ordered:
            return self.sorter.items[index]
        return self.first_entry + (index + order) % self.bin_count * self.histograms.stride

    @native
    def score_attribute(self, attribute: Int) -> float:
        """Return the information that the best split of `attribute` leaves, with its penalty."""
        self.select_attribute(attribute)
        order_count: Int = 1
        if self.bin_count < 2:
            order_count = 0
        elif self.bin_count > 2 and self.is_ordered:
            if self.entries[self.first_entry + SLOT] == self.histograms.data.offsets[attribute]:
                order_count = 2
        elif self.bin_count > 2 and self.present_count > 2:
            order_count = min(self.present_count, MAX_ORDERS)
        best = INFINITY
        best_order: Int = 0
        best_prefix: Int = 0
        for order in range(order_count):
            if not self.is_ordered:
                self.sort_categories(order)
            if self.is_ordered and self.present_count == 2:
                bits = self._scan_two_outcomes(order)
            else:
                bits = self._scan(order)
            if bits < best - TIE_TOLERANCE * self.weight:
                best, best_order, best_prefix = bits, order, self.prefix
        self.order, self.prefix = best_order, best_prefix
        return best

    @native
    def _compute_penalty(self, prefix: Int) -> float:
        """Return the bits that a split is charged for having been picked from many.

        That is about half the log of the number of thresholds, or of groups of that size. Among
        many values, chance alone gains the whole log, so there the penalty rises to above that.
        """
        count = self.bin_count
        if self.is_ordered or count == 2:
            return self.mdl_penalty * (0.5 * self.compute_xlogx(count - 1) / (count - 1))
        bits = self.compute_xlogx(count) - self.compute_xlogx(prefix)
        bits = bits - self.compute_xlogx(count - prefix) - 1
        return self.mdl_penalty * (bits * (0.4 + 0.8 * count / (count + 24)))

    @native
    def _scan(self, order: Int) -> float:
        """Return the least information that a prefix of `order` leaves, and set `prefix`."""
        level, weight, stride = self.level, self.weight, self.histograms.stride
        tolerance, max_count = TIE_TOLERANCE * weight, self.totals[level, COUNT] - self.min_count
        for k in range(self.present_count):
            self.left_weights[k] = 0
        best, penalty = INFINITY, self._compute_penalty(1)
        count: Int = 0
        left_weight: Int = 0
        for i in range(self.bin_count - 1):
            if self.is_ordered:
                entry = self.first_entry + (i + order) * stride
            else:
                entry, penalty = self.sorter.items[i], self._compute_penalty(i + 1)
            count += self.entries[entry + COUNT]
            bits = 0.0
            for k in range(self.present_count):
                column = WEIGHTS + self.present[k]
                left_weight += self.entries[entry + column]
                self.left_weights[k] += self.entries[entry + column]
                right = self.totals[level, column] - self.left_weights[k]
                bits -= self.compute_xlogx(self.left_weights[k]) + self.compute_xlogx(right)
            right = weight - left_weight
            bits += self.compute_xlogx(left_weight) + self.compute_xlogx(right) + penalty
            if bits < best - tolerance and self.min_count <= count <= max_count:
                best, self.prefix = bits, i + 1
        return best

    @native
    def _scan_two_outcomes(self, order: Int) -> float:
        """`_scan` for an ordered attribute and two outcomes, whose sums fit in registers."""
        level, weight, stride = self.level, self.weight, self.histograms.stride
        tolerance, max_count = TIE_TOLERANCE * weight, self.totals[level, COUNT] - self.min_count
        major, minor = WEIGHTS + self.present[0], WEIGHTS + self.present[1]
        major_total, minor_total = self.totals[level, major], self.totals[level, minor]
        best, penalty = INFINITY, self._compute_penalty(1)
        count: Int = 0
        major_left: Int = 0
        minor_left: Int = 0
        entry = self.first_entry + order * stride
        for prefix in range(1, self.bin_count):
            count += self.entries[entry + COUNT]
            major_left += self.entries[entry + major]
            minor_left += self.entries[entry + minor]
            entry += stride
            left = major_left + minor_left
            bits = self.compute_xlogx(left) + self.compute_xlogx(weight - left) + penalty
            bits -= (
                self.compute_xlogx(major_left) + self.compute_xlogx(major_total - major_left)
            ) + (self.compute_xlogx(minor_left) + self.compute_xlogx(minor_total - minor_left))
            if bits < best - tolerance and self.min_count <= count <= max_count:
                best, self.prefix = bits, prefix
        return best
