"""The tests that clauses are made of, each as a mask on one attribute's bins."""

from typing import Any

import numpy as np

from rulegen.kernels.arrays import BinMatrix, allocate, enlarge
from rulegen.kernels.prelude import (
    Bool,
    Bytes,
    ConstFloats,
    Int,
    Ints,
    Word,
    Words,
    cclass,
    final,
    native,
)


@final
@cclass
class TestMasks:
    """Gives each distinct test an id. The test whose id is an attribute's index is its domain."""

    data: BinMatrix
    count: Int
    attributes: Ints
    hashes: Words
    # Where each mask starts in `masks`. A new one is written after the last, and then interned.
    starts: Ints
    masks: Bytes

    def __init__(self, binned: Any) -> None:
        self.data, self.count = BinMatrix(binned), 0
        self.attributes, self.starts = allocate(1), allocate(1)
        self.hashes, self.masks = allocate(1, np.uint64), allocate(1, np.uint8)

    def add(self, attribute: Int, minima: ConstFloats, values: Any, is_aligned: Bool) -> Int:
        """Return the id of the test that `attribute` is in `values`, given its bins' `minima`.

        Unless it `is_aligned` with the bins, a test is distinct from others with the same mask.
        """
        self.reserve()
        start, edges = self.starts[self.count], values.edges
        self.masks[start] = values.blank
        position: Int = 0
        edge: float = edges[0] if edges else np.nan
        for i in range(len(minima)):
            while edge <= minima[i]:
                position += 1
                edge = edges[position] if position < len(edges) else np.nan
            self.masks[start + 1 + i] = position & 1
        return self.intern(attribute) if is_aligned else self._append(attribute, 0)

    def get_mask(self, test: Int) -> Any:
        """Return the attribute and the mask of `test`."""
        mask = np.asarray(self.masks)[self.starts[test] : self.starts[test + 1]]
        return self.attributes[test], mask

    def reserve(self) -> None:
        """Make room for one more test."""
        if self.is_full():
            self.attributes = enlarge(self.attributes, self.count + 64)
            self.starts = enlarge(self.starts, len(self.attributes))
            self.hashes = enlarge(self.hashes, len(self.attributes))
            self.masks = enlarge(self.masks, self.starts[self.count] + self.data.max_bins)

    @native
    def is_full(self) -> Bool:
        mask_stop = self.starts[self.count] + self.data.max_bins
        return self.count + 2 > len(self.attributes) or mask_stop > len(self.masks)

    @native
    def intern(self, attribute: Int) -> Int:
        """Return the id of the mask that was written after the last, as a test of `attribute`."""
        start, size = self.starts[self.count], self.data.count_bins(attribute)
        digest: Word = 1
        for i in range(size):
            digest += self.masks[start + i] * (i + 1) * (i + 1)
        for test in range(self.count):
            if self.hashes[test] == digest and self.attributes[test] == attribute:
                i = 0
                while i < size and self.masks[start + i] == self.masks[self.starts[test] + i]:
                    i += 1
                if i == size:
                    return test
        return self._append(attribute, digest)

    @native
    def _append(self, attribute: Int, digest: Word) -> Int:
        test = self.count
        self.attributes[test], self.hashes[test] = attribute, digest
        self.starts[test + 1] = self.starts[test] + self.data.count_bins(attribute)
        self.count += 1
        return test
