"""Grows a greedy binary tree by calling the kernels, and reads their result."""

from collections.abc import Iterator
from heapq import heappop, heappush
from math import ceil
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from rulegen.frontend.settings import Settings
from rulegen.kernels import constants as column
from rulegen.kernels.trees import TreeBuilder, prune
from rulegen.learn.dataset.bins import Bins
from rulegen.learn.dataset.cases import CHUNK_SIZE
from rulegen.learn.engine import Engine
from rulegen.learn.trees.hypotheses import make_leaf
from rulegen.learn.trees.parallel import Tables, grow_on_threads
from rulegen.model import Leaf, Node, Split
from rulegen.model.rules.tree import unfold
from rulegen.runtime.vector.row_routing import Array

UNLIMITED = 1 << 40
_MAX_ATTRIBUTE_PENALTY = 1.5
"""In bits, for an attribute that gains nothing."""
_ROWS_PER_THRESHOLD = 400


class Hyperparameters(NamedTuple):
    """The limits and penalties with which a tree is grown."""

    max_depth: int = UNLIMITED
    min_count: int = 1
    """The fewest examples that a branch may have."""
    alpha: float = 0.0
    """The weight of errors that one more leaf must save."""
    mdl_penalty: float = 0.0
    """The weight of one independent example, or 0 if splits pay nothing for their choices."""
    max_idle_splits: int = UNLIMITED
    """How many splits in a row may gain no more than chance would."""


class ArrayTree(Struct, frozen=True):
    """A tree as the kernels keep it. See `kernels.constants` for the columns of `nodes`."""

    bins: Bins
    nodes: Array
    members: Array
    gains: Array
    """Each attribute's gain at the root, less its penalties, or -inf if it has no split."""
    rows: Array

    def count_leaves(self, node: int = 0) -> int:
        return int(self.nodes[node, column.LEAVES])

    def get_label(self, node: int) -> int:
        return int(self.nodes[node, column.LABEL])

    def compute_cost(self, alpha: float, node: int = 0) -> float:
        """Return the errors + alpha x leaves of a node's subtree, as it was last pruned."""
        return int(self.nodes[node, column.SUBTREE_ERRORS]) + alpha * self.count_leaves(node)

    def estimate_work(self, node: int) -> int:
        """Return about how many cells were visited to grow a node's subtree."""
        return int(self.nodes[node, column.VISITS]) * len(self.bins.names)

    def get_children(self, node: int) -> tuple[int, int]:
        left = int(self.nodes[node, column.LEFT])
        return left, left + 1

    def get_rows(self, node: int) -> Array:
        return self.rows[self.nodes[node, column.START] : self.nodes[node, column.STOP]]

    def get_attribute(self, node: int) -> int:
        return int(self.nodes[node, column.ATTRIBUTE])

    def to_tree(self) -> Node:
        """Return the pruned tree as the Model's nodes."""

        def expand(node: int) -> Leaf | tuple[Split, tuple[int, int]]:
            if self.count_leaves(node) == 1:
                return make_leaf(self.get_label(node))
            return self.get_split(node), self.get_children(node)

        return unfold(0, expand)

    def find_largest_splits(self, limit: int) -> list[int]:
        """Return the splits of the pruned tree that have the most rows, parents first."""
        splits: list[int] = []
        heap = [(0, 0)]
        while heap and len(splits) < limit:
            if self.count_leaves(node := heappop(heap)[1]) > 1:
                splits.append(node)
                for child in self.get_children(node):
                    heappush(heap, (-len(self.get_rows(child)), child))
        return splits

    def iter_thresholds(self) -> Iterator[tuple[str, float]]:
        """Yield the attribute and the edge of the pruned tree's main thresholds."""
        for node in self.find_largest_splits(len(self.rows) // _ROWS_PER_THRESHOLD + 12):
            name, cut = self.bins.names[self.get_attribute(node)], self.nodes[node, column.CUT]
            if cut and name in self.bins.edges:
                yield name, float(self.bins.edges[name][cut])

    def get_split(self, node: int) -> Split:
        """Return the test of `node`. Its two branches partition the attribute's domain."""
        row = self.nodes[node].tolist()
        attribute, cut, blank, first, last = row[column.ATTRIBUTE : column.LAST + 1]
        name = self.bins.names[attribute]
        if name in self.bins.edges:
            left = self.bins.decode_range(attribute, 0, cut, bool(blank))
        else:
            left = self.bins.decode_categories(attribute, self.members[first:last].tolist())
        return Split(name, (left, self.bins.cases.attributes[name].domain - left))


def make_unpruned_params(bins: Bins, settings: Settings) -> Hyperparameters:
    """Return the hyperparameters for growing until the examples or the spec's limits say stop."""
    min_count = ceil(round((settings.min_examples or 0) * bins.cases.scale, 6))
    depth = UNLIMITED if settings.max_depth is None else min(settings.max_depth, UNLIMITED)
    return Hyperparameters(depth, min(max(min_count, 1), 1 << 62))


class Grower:
    """Grows trees on binned cases, in memory that it keeps. Each thread needs its own."""

    def __init__(self, bins: Bins, engine: Engine) -> None:
        self.bins, self.engine = bins, engine
        self._builder = TreeBuilder(bins.binned, len(bins.binned.labels))
        self._penalties = np.zeros(len(bins.names))

    def grow(
        self, rows: Array, params: Hyperparameters, attribute: int = -1, counts: Array | None = None
    ) -> ArrayTree:
        """Grow a tree greedily and prune it. The root tests `attribute`, unless that is -1."""
        binned, rows = self.bins.binned, rows.copy()
        counts = binned.counts if counts is None else counts

        def grow_subtree(node: Array, max_depth: int) -> Tables:
            limits, depth = params._replace(max_depth=max_depth), node[column.DEPTH]
            size = int(node[column.STOP] - node[column.START])
            builder = TreeBuilder(binned, size) if depth else self._builder
            forced = -1 if depth else attribute
            return builder.grow(node, rows, counts, limits, forced, self._penalties)

        root = np.zeros(column.NODE_COLUMNS, np.int64)
        root[column.STOP] = len(rows)
        # Another thread needs histograms of its own, which pays only if the rows outnumber those.
        threads = self.engine.threads
        if threads > 1 and len(rows) > max(CHUNK_SIZE, binned.offsets[-1] * len(binned.costs)):
            tables = grow_on_threads(grow_subtree, root, params.max_depth, threads)
        else:
            tables = grow_subtree(root, params.max_depth)
        prune(tables[0].data, params.alpha)
        return ArrayTree(self.bins, *tables, rows)

    def grow_stump(
        self, rows: Array, params: Hyperparameters, counts: Array | None = None
    ) -> ArrayTree:
        """Return the tree of the best single split."""
        return self.grow(rows, params._replace(max_depth=min(params.max_depth, 1)), counts=counts)

    def set_attribute_penalties(
        self, rows: Array, params: Hyperparameters, counts: Array | None = None
    ) -> None:
        """Penalize each attribute in later trees by how little it gains on all of `rows`.

        Deep in a tree, many attributes have similar gains by chance. This breaks such ties.
        """
        stump = self.grow_stump(rows, params._replace(alpha=0.0, mdl_penalty=0.0), counts)
        if (gains := stump.gains.clip(0)).any():
            shortfalls = 1 - np.sqrt(gains / gains.max())
            self._penalties = _MAX_ATTRIBUTE_PENALTY * params.mdl_penalty * shortfalls

    def compute_gains(self, rows: Array, params: Hyperparameters) -> dict[str, float]:
        """Return the gain in bits of the best two-way split of each attribute that has one."""
        bits = self.grow_stump(rows, params).gains / self.bins.cases.weights[rows].sum()
        return {n: b for n, b in zip(self.bins.names, bits.tolist(), strict=True) if b > -np.inf}
