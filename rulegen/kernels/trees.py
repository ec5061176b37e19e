"""Grows a binary tree greedily, prunes it, and counts its errors on held-out rows."""

from typing import Any

import numpy as np

from rulegen.kernels.arrays import BinMatrix, allocate, enlarge
from rulegen.kernels.constants import (
    ATTRIBUTE,
    BLANK,
    COUNT,
    CUT,
    DEPTH,
    ERRORS,
    FIRST,
    IDLE,
    IDLE_BITS,
    IDLE_SHARE,
    LABEL,
    LAST,
    LEAVES,
    LEFT,
    NODE_COLUMNS,
    PREFETCH_DISTANCE,
    SLOT,
    START,
    STOP,
    SUBTREE_ERRORS,
    SUBTREE_TEST_ERRORS,
    TEST_ERRORS,
    TIE_TOLERANCE,
    VISITS,
    WEIGHTS,
)
from rulegen.kernels.histograms import Histograms
from rulegen.kernels.prelude import (
    INFINITY,
    Bool,
    Bytes,
    Floats,
    Int,
    Int32s,
    IntMatrix,
    Ints,
    Void,
    cclass,
    final,
    native,
    nogil,
)
from rulegen.kernels.splits import SplitScanner


@final
@cclass
class TreeBuilder:
    """The memory to grow trees in, one after another, on up to `row_count` rows.

    Only the rows of the smaller child of a split are counted: the rest of its parent's histogram
    is its sibling's. The smaller is also split first, so the stack has at most log2(rows) levels.
    """

    data: BinMatrix
    histograms: Histograms
    scanner: SplitScanner
    rows: Int32s
    right_rows: Int32s
    goes_left: Bytes
    stack: Ints
    level: Int
    label: Int
    nodes: IntMatrix
    node_count: Int
    members: Ints
    member_count: Int
    max_depth: Int
    max_idle_splits: Int
    alpha: float
    root_attribute: Int
    penalties: Floats
    gains: Floats

    def __init__(self, binned: Any, row_count: Int) -> None:
        self.data = BinMatrix(binned)
        self.histograms = Histograms(self.data, row_count)
        self.scanner = SplitScanner(self.histograms)
        self.right_rows = allocate(row_count + 1, np.int32)
        self.goes_left = allocate(self.data.max_bins, np.uint8)
        self.stack = allocate(len(self.histograms.bounds))
        self.nodes = allocate((min(2 * row_count, 1 << 12) + 3, NODE_COLUMNS))
        self.members = allocate(len(self.nodes) + 8 * self.data.max_bins)

    def grow(
        self, root: Any, rows: Any, counts: Any, params: Any, root_attribute: Int, penalties: Any
    ) -> tuple[Any, Any, Any]:
        """Grow a tree from the node `root`, and put its `rows` in the order of the leaves.

        The root tests `root_attribute`, unless that is -1. Each attribute is charged its item of
        `penalties`. Return the nodes, the members, and each attribute's gain at the root.
        """
        self.rows = self.histograms.rows = rows.data
        self.data.counts, self.penalties = counts.data, penalties.data
        self.max_depth, self.max_idle_splits = params.max_depth, params.max_idle_splits
        self.scanner.min_count, self.scanner.mdl_penalty = params.min_count, params.mdl_penalty
        self.alpha, self.root_attribute = params.alpha, root_attribute
        gains: Any = np.full(len(penalties), -np.inf)
        self.gains = gains.data
        np.asarray(self.nodes)[0] = root
        with nogil:
            self._push_root()
            self._split_nodes()
        while self.level >= 0:
            self.nodes = enlarge(self.nodes, self.node_count + 2)
            self.members = enlarge(self.members, self.member_count + self.data.max_bins)
            with nogil:
                self._split_nodes()
        nodes = np.array(self.nodes[: self.node_count])
        return nodes, np.array(self.members[: self.member_count], np.int64), gains

    @native
    def _push_root(self) -> Void:
        self.stack[0], self.level, self.node_count, self.member_count = 0, 0, 1, 0
        self.histograms.fill_root(self.nodes[0, START], self.nodes[0, STOP])
        stride = self.histograms.stride
        for column in range(stride):
            self.scanner.totals[0, column] = 0
        for i in range(self.histograms.bounds[0, 1] // stride):
            for column in range(COUNT, stride):
                self.scanner.totals[0, column] += self.histograms.entries[i * stride + column]

    @native
    def _split_nodes(self) -> Void:
        """Split the nodes on the stack until there are none, or `nodes` or `members` is full."""
        while (
            self.level >= 0
            and self.node_count + 2 <= len(self.nodes)
            and self.member_count + self.data.max_bins <= len(self.members)
        ):
            node = self.stack[self.level]
            if self._choose_split(node):
                self._record_split(node)
                self._push_children(node, self._partition(node))
            else:
                self.level -= 1

    @native
    def _choose_split(self, node: Int) -> Bool:
        """Label `node`, and leave its best split in the scanner. Return False if it is a leaf."""
        self.nodes[node, ERRORS] = self._count_errors(self.level)
        self.nodes[node, LABEL], weight = self.label, self.scanner.weight
        if self.nodes[node, ERRORS] <= self.alpha or self.nodes[node, DEPTH] >= self.max_depth:
            return False
        information, best = self.scanner.compute_information(), -INFINITY
        is_forced: Bool = node == 0 and self.root_attribute >= 0
        order: Int = 0
        prefix: Int = 0
        attribute_count = self.data.attribute_count
        for attribute in range(attribute_count):
            if not is_forced or attribute == self.root_attribute:
                remainder = self.scanner.score_attribute(attribute)
                gain = information - remainder - self.penalties[attribute]
                if node == 0:
                    self.gains[attribute] = gain
                if gain > best + TIE_TOLERANCE * weight:
                    best, order, prefix = gain, self.scanner.order, self.scanner.prefix
                    self.nodes[node, ATTRIBUTE] = attribute
        naming_bits = self.scanner.compute_xlogx(attribute_count) / attribute_count
        noise = self.scanner.mdl_penalty * (naming_bits + IDLE_BITS)
        is_idle: Bool = best < noise and best < IDLE_SHARE * information and not is_forced
        self.nodes[node, IDLE] = self.nodes[node, IDLE] + 1 if is_idle else 0
        self.scanner.order, self.scanner.prefix = order, prefix
        return prefix > 0 and self.nodes[node, IDLE] <= self.max_idle_splits

    @native
    def _record_split(self, node: Int) -> Void:
        """Write the scanner's split into `node` and `goes_left`, and the left totals a level up.

        Blanks and categories that no example here has go the way that most examples go.
        """
        attribute, level = self.nodes[node, ATTRIBUTE], self.level
        order, prefix, offset = (
            self.scanner.order,
            self.scanner.prefix,
            self.data.offsets[attribute],
        )
        self.scanner.select_attribute(attribute)
        is_ordered = self.scanner.is_ordered
        if not is_ordered:
            self.scanner.sort_categories(order)
        count: Int = 0
        for i in range(prefix):
            count += self.histograms.entries[self.scanner.get_entry(order, i) + COUNT]
        is_heavier: Bool = 2 * count >= self.scanner.totals[level, COUNT]
        below = self.histograms.entries[self.scanner.get_entry(order, prefix - 1) + SLOT] - offset
        above = self.histograms.entries[self.scanner.get_entry(order, prefix) + SLOT] - offset
        # Blank against all the rest has one form, whichever end the blanks were tried at.
        is_prefix_left: Bool = above > 0 if is_ordered else not is_heavier
        self.goes_left[0] = is_heavier and is_ordered
        for i in range(self.scanner.bin_count):
            slot = self.histograms.entries[self.scanner.get_entry(order, i) + SLOT]
            self.goes_left[slot - offset] = (i < prefix) == is_prefix_left
        self.nodes[node, CUT] = (below + above - 1) // 2 if below and above else 0
        self.nodes[node, BLANK], self.nodes[node, FIRST] = self.goes_left[0], self.member_count
        stride = self.histograms.stride
        for column in range(stride):
            self.scanner.totals[level + 1, column] = 0
        for i in range(self.scanner.bin_count):
            entry = self.scanner.first_entry + i * stride
            index = self.histograms.entries[entry + SLOT] - offset
            if self.goes_left[index]:
                for column in range(COUNT, stride):
                    self.scanner.totals[level + 1, column] += self.histograms.entries[
                        entry + column
                    ]
                if not is_ordered:
                    self.members[self.member_count] = index
                    self.member_count += 1
        self.nodes[node, LAST] = self.member_count

    @native
    def _partition(self, node: Int) -> Int:
        """Move the rows of `node` that go left to the front, in order. Return where they stop."""
        attribute, stop = self.nodes[node, ATTRIBUTE], self.nodes[node, STOP]
        middle = self.nodes[node, START]
        right_count: Int = 0
        for i in range(self.nodes[node, START], stop):
            if i + 2 * PREFETCH_DISTANCE < stop:
                self.data.load_bin(self.rows[i + 2 * PREFETCH_DISTANCE], attribute)
            row = self.rows[i]
            is_left = self.goes_left[self.data.get_bin(row, attribute)]
            self.rows[middle] = self.right_rows[right_count] = row
            middle, right_count = middle + is_left, right_count + 1 - is_left
        for i in range(right_count):
            self.rows[middle + i] = self.right_rows[i]
        return middle

    @native
    def _push_children(self, node: Int, middle: Int) -> Void:
        """Replace `node` on the stack by its children, whose rows meet at `middle`."""
        level, left = self.level, self.node_count
        self.nodes[node, LEFT] = left
        for child in range(left, left + 2):
            for column in range(NODE_COLUMNS):
                self.nodes[child, column] = self.nodes[node, column] if column <= IDLE else 0
            self.nodes[child, DEPTH] += 1
        self.nodes[left, STOP] = self.nodes[left + 1, START] = middle
        is_left_smaller: Bool = middle - self.nodes[node, START] <= self.nodes[node, STOP] - middle
        smaller = left if is_left_smaller else left + 1
        for column in range(self.histograms.stride):
            total = self.scanner.totals[level, column]
            left_total = self.scanner.totals[level + 1, column]
            part = left_total if is_left_smaller else total - left_total
            self.scanner.totals[level, column] = total - part
            self.scanner.totals[level + 1, column] = part
        self.stack[level], self.stack[level + 1] = 2 * left + 1 - smaller, smaller
        self.level, self.node_count = level + 1, left + 2
        if self.nodes[left, DEPTH] < self.max_depth and (
            self._count_errors(level) > self.alpha or self._count_errors(level + 1) > self.alpha
        ):
            self.histograms.split_off(level, self.nodes[smaller, START], self.nodes[smaller, STOP])

    @native
    def _count_errors(self, level: Int) -> Int:
        """Select the node at `level`, set `label` to its best, and return its errors as a leaf."""
        self.scanner.select_node(level)
        fewest: Int = -1
        errors: Int
        # Without grades, the heaviest outcome is the best. With them, the weighted median is.
        for i in range(self.scanner.present_count if self.data.has_grades else 1):
            label, errors = self.scanner.present[i], 0
            for k in range(self.scanner.present_count):
                truth = self.scanner.present[k]
                weight = self.scanner.totals[level, WEIGHTS + truth]
                errors += weight * self.data.compute_loss(truth, label)
            if fewest < 0 or errors < fewest:
                fewest, self.label = errors, label
        return fewest


def count_test_errors(data: BinMatrix, nodes: IntMatrix, members: Ints) -> None:
    """Route the rows of `data` down a tree, adding up what each node gets wrong as a leaf."""
    node: Int
    is_right: Bool
    with nogil:
        for row in range(len(data.counts)):
            node, label = 0, data.labels[row]
            weight = data.counts[row] * data.costs[label]
            while weight:
                nodes[node, TEST_ERRORS] += weight * data.compute_loss(label, nodes[node, LABEL])
                if not nodes[node, LEFT]:
                    break
                index = data.get_bin(row, nodes[node, ATTRIBUTE])
                if data.ordered[nodes[node, ATTRIBUTE]]:
                    is_right = index > nodes[node, CUT] if index else nodes[node, BLANK] == 0
                else:
                    low, high = nodes[node, FIRST], nodes[node, LAST] - 1
                    while low < high:
                        middle = (low + high) // 2
                        if members[middle] < index:
                            low = middle + 1
                        else:
                            high = middle
                    is_right = members[low] != index
                node = nodes[node, LEFT] + is_right


def prune(nodes: IntMatrix, alpha: float) -> None:
    """Find the subtree with the least errors + `alpha` x leaves. Its leaves get LEAVES of 1.

    This takes microseconds, which is less than releasing the GIL would cost.
    """
    for node in range(len(nodes) - 1, -1, -1):
        nodes[node, LEAVES] = 1
        nodes[node, SUBTREE_ERRORS] = nodes[node, ERRORS]
        nodes[node, SUBTREE_TEST_ERRORS] = nodes[node, TEST_ERRORS]
        nodes[node, VISITS] = nodes[node, STOP] - nodes[node, START]
        left, right = nodes[node, LEFT], nodes[node, LEFT] + 1
        if left:
            nodes[node, VISITS] += nodes[left, VISITS] + nodes[right, VISITS]
            saved = nodes[node, ERRORS] - nodes[left, SUBTREE_ERRORS] - nodes[right, SUBTREE_ERRORS]
            if float(saved) > alpha * (nodes[left, LEAVES] + nodes[right, LEAVES] - 1):
                for column in range(LEAVES, VISITS):
                    nodes[node, column] = nodes[left, column] + nodes[right, column]
