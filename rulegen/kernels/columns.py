"""Loops over whole columns, for which NumPy would need several passes or temporary arrays."""

import numpy as np

from rulegen.kernels.arrays import allocate
from rulegen.kernels.prelude import (
    Array,
    ConstFloats,
    Int,
    Int32s,
    Word,
    Words,
    find_lowest_bit,
    nogil,
)


def find_bins(values: ConstFloats, edges: ConstFloats) -> Array:
    """Return the number of `edges` at or below each of `values`, which is 0 for NaN.

    There is one edge fewer than a power of two, so the binary searches run in step, without
    branches.
    """
    bins: Int32s = allocate(len(values), np.int32)
    step: Int = (len(edges) + 1) >> 1
    with nogil:
        while step:
            for i in range(len(values)):
                bins[i] += step * (edges[step - 1 + bins[i]] <= values[i])
            step >>= 1
    return np.asarray(bins)


def list_set_bits(bitset: Words) -> Array:
    """Return the indexes of the set bits of `bitset`."""
    indexes: Int32s = allocate(int(np.bitwise_count(bitset).sum()), np.int32)
    count: Int = 0
    word: Word
    with nogil:
        for i in range(len(bitset)):
            word = bitset[i]
            while word:
                indexes[count] = 64 * i + find_lowest_bit(word)
                count += 1
                word &= word - 1
    return np.asarray(indexes)
