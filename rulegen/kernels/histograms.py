"""The histograms of the nodes that wait to be split, on a stack.

A histogram has an entry for each slot that holds rows, in ascending order, so the work at a node is
proportional to its occupied bins. A weight is a count times its outcome's cost.
"""

from rulegen.kernels.arrays import BinMatrix, Sorter, allocate
from rulegen.kernels.constants import COUNT, PREFETCH_DISTANCE, SLOT, WEIGHTS
from rulegen.kernels.prelude import (
    Bool,
    Int,
    Int32s,
    IntMatrix,
    Ints,
    Void,
    cclass,
    final,
    find_highest_bit,
    native,
    prefetch,
)


@final
@cclass
class Histograms:
    """A histogram for each level of the stack. A level has at most half the rows of the last."""

    data: BinMatrix
    rows: Int32s
    sorter: Sorter
    stride: Int
    entries: Ints
    # By level: the index in `entries` where each attribute starts, and then where the last ends.
    bounds: IntMatrix
    # The count of each outcome in each slot. All are 0 between uses.
    dense: Ints

    def __init__(self, data: BinMatrix, row_count: Int) -> None:
        self.data, self.sorter = data, Sorter(data.max_bins)
        self.stride = WEIGHTS + data.label_count
        level_count, slot_count = find_highest_bit(row_count + 1) + 3, max(data.offsets)
        capacity = level_count
        for level in range(level_count):
            capacity += min(slot_count, (row_count >> level) * data.attribute_count)
        self.entries = allocate(capacity * self.stride)
        self.bounds = allocate((level_count, data.attribute_count + 1))
        self.dense = allocate(slot_count * data.label_count)

    @native
    def _count_rows(self, start: Int, stop: Int) -> Void:
        """Add rows[start:stop] to `dense`."""
        attribute_count, label_count = self.data.attribute_count, self.data.label_count
        for i in range(start, stop):
            if i + PREFETCH_DISTANCE < stop:
                upcoming = self.rows[i + PREFETCH_DISTANCE]
                self.data.load_bin(upcoming, 0)
                self.data.load_bin(upcoming, attribute_count - 1)
                prefetch(self.data.labels[upcoming])
                prefetch(self.data.counts[upcoming])
            row = self.rows[i]
            label, count = self.data.labels[row], self.data.counts[row]
            for attribute in range(attribute_count):
                slot = self.data.offsets[attribute] + self.data.get_bin(row, attribute)
                self.dense[slot * label_count + label] += count

    @native
    def _move_slot(self, slot: Int, entry: Int, label_count: Int) -> Int:
        """Move `slot` from `dense` to `entry`, and return its count."""
        total: Int = 0
        for label in range(label_count):
            count = self.dense[slot * label_count + label]
            self.dense[slot * label_count + label] = 0
            self.entries[entry + WEIGHTS + label] = count * self.data.costs[label]
            total += count
        self.entries[entry + SLOT], self.entries[entry + COUNT] = slot, total
        return total

    @native
    def fill_root(self, start: Int, stop: Int) -> Void:
        """Make level 0 the histogram of rows[start:stop]."""
        self._count_rows(start, stop)
        entry: Int = 0
        for attribute in range(self.data.attribute_count):
            offset = self.data.offsets[attribute]
            count = self.data.offsets[attribute + 1] - offset
            # ID3 has a root for each node, so visiting every bin would take quadratic time.
            is_sparse: Bool = 24 * (stop - start) < count
            if is_sparse:
                count = stop - start
                for i in range(count):
                    self.sorter.items[i] = self.data.get_bin(self.rows[start + i], attribute)
                self.sorter.sort(count)
            for i in range(count):
                slot = offset + (self.sorter.items[i] if is_sparse else i)
                if self._move_slot(slot, entry, self.data.label_count):
                    entry += self.stride
            self.bounds[0, attribute + 1] = entry

    @native
    def split_off(self, level: Int, start: Int, stop: Int) -> Void:
        """Move rows[start:stop] from the histogram of `level` to that of the next level."""
        self._count_rows(start, stop)
        if self.data.label_count == 2:  # A constant lets the compiler unroll the loops.
            self._subtract_dense(level, 2)
        else:
            self._subtract_dense(level, self.data.label_count)

    @native
    def _subtract_dense(self, level: Int, label_count: Int) -> Void:
        stride = WEIGHTS + label_count
        source: Int = self.bounds[level, 0]
        rest: Int = source
        part: Int = self.bounds[level, self.data.attribute_count]
        self.bounds[level + 1, 0] = part
        for attribute in range(self.data.attribute_count):
            stop = self.bounds[level, attribute + 1]
            while source < stop:
                slot = self.entries[source + SLOT]
                count = self._move_slot(slot, part, label_count)
                remainder = self.entries[source + COUNT] - count
                self.entries[rest + SLOT], self.entries[rest + COUNT] = slot, remainder
                for i in range(WEIGHTS, stride):
                    self.entries[rest + i] = self.entries[source + i] - self.entries[part + i]
                # An empty entry is overwritten by the next. A branch here would be mispredicted.
                part += stride * (count > 0)
                rest += stride * (remainder > 0)
                source += stride
            self.bounds[level, attribute + 1], self.bounds[level + 1, attribute + 1] = rest, part
