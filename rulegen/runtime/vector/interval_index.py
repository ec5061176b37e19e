"""An index of which of many regions hold each value of one attribute.

A set of regions is a bitset, so that one `&` tests them all.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import inf

from rulegen.datatypes import Region, ValueSet
from rulegen.datatypes.value_set import BLANK


def to_bitset(positions: Iterable[int]) -> int:
    """Return the set of the regions at these positions."""
    bitset = 0
    for position in positions:
        bitset |= 1 << position
    return bitset


def build_interval_indexes(
    regions: Sequence[Region], max_buckets: float = inf
) -> dict[str, IntervalIndex]:
    """Index each attribute that `regions` test. Past `max_buckets`, results are approximate."""
    tests: dict[str, dict[ValueSet, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, region in enumerate(regions):
        for name, values in region.items():
            tests[name][values].append(position)
    return {name: IntervalIndex(sets, len(regions), max_buckets) for name, sets in tests.items()}


class IntervalIndex:
    """One attribute's line, cut into buckets at the limits, under a segment tree.

    A node's low bits are the regions that hold some of its values, and its high bits are those
    that lack some.
    """

    def __init__(self, sets: dict[ValueSet, list[int]], count: int, max_buckets: float) -> None:
        self._count = count
        self._all_bits = (1 << count) - 1
        edges = sorted({edge for values in sets for edge in values.edges} - {-inf})
        self.cuts = [-inf, *edges[:: int(len(edges) // max_buckets) + 1]]
        flips, partial = [0] * len(self.cuts), [0] * len(self.cuts)
        inside = blank = self._all_bits
        for values, positions in sets.items():
            members = to_bitset(positions)
            inside ^= members
            blank ^= 0 if values.blank else members
            for edge in values.edges:
                index = bisect_left(self.cuts, edge)
                if index < len(flips):
                    flips[index] ^= members
                if index == len(flips) or self.cuts[index] != edge:
                    partial[index - 1] |= members
        buckets = []
        for flip, partial_bits in zip(flips, partial, strict=True):
            inside ^= flip
            buckets.append(self._pack_node(inside, partial_bits))
        self._blank = self._pack_node(blank, 0)
        self._tree = [0] * len(buckets) + buckets
        for i in reversed(range(1, len(buckets))):
            self._tree[i] = self._tree[2 * i] | self._tree[2 * i + 1]
        self.query = lru_cache(1024)(self._query)

    def _pack_node(self, inside: int, partial_bits: int) -> int:
        return inside | partial_bits | (inside ^ self._all_bits | partial_bits) << self._count

    def list_bucket_bitsets(self) -> list[int]:
        """Return the regions that hold blank, and then those that hold each bucket."""
        return [node & self._all_bits for node in (self._blank, *self._tree[len(self.cuts) :])]

    def get_first_bucket(self, values: ValueSet) -> tuple[ValueSet, int]:
        """Return the part of `values` in their first bucket, and the regions that may meet it."""
        if not values.edges:
            return BLANK, self._blank
        after = bisect_right(self.cuts, values.edges[0])
        bucket = ValueSet.from_span(stop=self.cuts[after] if after < len(self.cuts) else None)
        return values & bucket, self._tree[len(self.cuts) + after - 1]

    def _query(self, values: ValueSet) -> tuple[int, int]:
        """Return the regions that may hold some of the values, and those that may lack some."""
        bitset = self._blank if values.blank else 0
        size = len(self.cuts)
        for start, stop in values.iter_spans():
            low = size + bisect_right(self.cuts, start) - 1
            high = size + (size if stop is None else bisect_left(self.cuts, stop))
            while low < high:
                if low % 2:
                    bitset |= self._tree[low]
                if high % 2:
                    bitset |= self._tree[high - 1]
                low, high = (low + 1) // 2, high // 2
        return bitset & self._all_bits, bitset >> self._count
