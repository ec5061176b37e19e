"""Allocation, sorting, and the matrix of bins that the other kernels share."""

from typing import Any

import numpy as np

from rulegen.kernels.prelude import (
    Array,
    Bool,
    Bytes,
    Floats,
    Int,
    Int32s,
    Ints,
    UInt16Matrix,
    UInt32Matrix,
    Void,
    cclass,
    final,
    native,
    prefetch,
)


def allocate(shape: Any, dtype: Any = np.int64) -> Any:
    """Return a memoryview of zeros."""
    return np.zeros(shape, dtype).data


def pack_bits(mask: Any) -> Array:
    """Return `mask` as a bitset: an array of 64-bit words, padded with zeros."""
    packed = np.zeros((len(mask) + 63) // 64 * 8, np.uint8)
    packed[: (len(mask) + 7) // 8] = np.packbits(mask, bitorder="little")
    return packed.view("<u8").astype(np.uint64, copy=False)


def enlarge(array: Any, length: Int) -> Any:
    """Return a memoryview that starts with `array` and has at least `length` rows."""
    old = np.asarray(array)
    if len(old) >= length:
        return old.data
    new = np.zeros((2 * length, *old.shape[1:]), old.dtype)
    new[: len(old)] = old
    return new.data


@final
@cclass
class Sorter:
    """Sorts a buffer of `items` by their `keys`, and then by themselves."""

    items: Ints
    keys: Floats

    def __init__(self, size: Int) -> None:
        self.items, self.keys = allocate(size), allocate(size, np.float64)

    @native
    def sort(self, count: Int) -> Void:
        """Shell sort the first `count` items and their keys."""
        gap = count
        while gap > 1:
            gap = gap * 3 // 8 if gap > 8 else 1
            for i in range(gap, count):
                item, key, j = self.items[i], self.keys[i], i
                while j >= gap and (
                    self.keys[j - gap] > key
                    or (self.keys[j - gap] == key and self.items[j - gap] > item)
                ):
                    self.items[j], self.keys[j] = self.items[j - gap], self.keys[j - gap]
                    j -= gap
                self.items[j], self.keys[j] = item, key


@final
@cclass
class BinMatrix:
    """Binned examples. A *slot* numbers a bin among those of all attributes. Bin 0 is blank."""

    narrow_bins: UInt16Matrix
    wide_bins: UInt32Matrix
    is_wide: Bool
    labels: Int32s
    counts: Ints
    costs: Ints
    grades: Ints
    has_grades: Bool
    offsets: Ints
    ordered: Bytes
    attribute_count: Int
    label_count: Int
    max_bins: Int

    def __init__(self, binned: Any) -> None:
        self.is_wide = binned.bins.dtype == np.uint32
        if self.is_wide:
            self.wide_bins = binned.bins.data
        else:
            self.narrow_bins = binned.bins.data
        self.labels, self.counts = binned.labels.data, binned.counts.data
        self.costs, self.offsets = binned.costs.data, binned.offsets.data
        self.grades, self.has_grades = binned.grades.data, bool(binned.grades.any())
        self.ordered = binned.ordered.view(np.uint8).data
        self.attribute_count, self.label_count = len(binned.ordered), len(binned.costs)
        self.max_bins = int(np.diff(binned.offsets).max())

    @native
    def get_bin(self, row: Int, attribute: Int) -> Int:
        return self.wide_bins[row, attribute] if self.is_wide else self.narrow_bins[row, attribute]

    @native
    def compute_loss(self, truth: Int, label: Int) -> Int:
        """Return the errors that it counts as to give `label` to an example of `truth`."""
        loss: Int = truth != label
        if self.has_grades:
            loss = self.grades[truth] - self.grades[label]
        return max(loss, -loss)

    @native
    def load_bin(self, row: Int, attribute: Int) -> Void:
        """Prefetch a bin."""
        if not self.is_wide:
            prefetch(self.narrow_bins[row, attribute])

    @native
    def count_bins(self, attribute: Int) -> Int:
        return self.offsets[attribute + 1] - self.offsets[attribute]
