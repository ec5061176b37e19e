"""Finds the rule that decides each row of some columns of codes."""

from collections.abc import Mapping, Sequence

import numpy as np

from rulegen.datatypes import Region
from rulegen.model import Leaf, Rule, SingleHit
from rulegen.model.rules.tree import FlatTable
from rulegen.runtime.vector.interval_index import build_interval_indexes
from rulegen.runtime.vector.row_routing import Array, Columns, find_buckets, mask_values, route_rows

GAP = -1
"""Stands for the deciding rule of a row that no rule matches."""

_BLOCK_RULES = 1024  # A block's tables grow with the square of this.
_BLOCK_WORDS = 1 << 15  # The rows' bit sets are worked on in pieces that stay in the CPU's cache.


def mask_region(region: Region, columns: Columns, size: int) -> Array:
    """Return a mask of the rows that lie in a region."""
    mask = np.ones(size, bool)
    for name, values in region.items():
        mask &= mask_values(columns[name], values)
    return mask


class RuleMatcher:
    """Gives each row's index among the rules, or GAP. It keeps its tables from batch to batch."""

    def __init__(self, ruleset: SingleHit | FlatTable) -> None:
        self._tree = ruleset.tree
        self._indexes = {rule.id: i for i, rule in enumerate(ruleset.rules)}
        self._chains: dict[int, list[_RuleBlock]] = {}

    def __call__(self, columns: Columns, size: int) -> Array:
        decided = np.empty(size, np.int32)
        for node, rows in route_rows(self._tree, columns, np.arange(size), include_empty=False):
            if isinstance(node, Leaf):
                decided[rows] = GAP if node.gap else self._indexes[node.rules[-1].id]
                for block in self._get_blocks(node):
                    indexes = block.find_first_match(columns, rows)
                    matched = indexes != GAP
                    decided[rows[matched]] = indexes[matched]
                    rows = rows[~matched]
        return decided

    def _get_blocks(self, leaf: Leaf) -> list[_RuleBlock]:
        if id(leaf) not in self._chains:
            rules = leaf.rules if leaf.gap else leaf.rules[:-1]
            blocks = (rules[i : i + _BLOCK_RULES] for i in range(0, len(rules), _BLOCK_RULES))
            self._chains[id(leaf)] = [_RuleBlock(block, self._indexes) for block in blocks]
        return self._chains[id(leaf)]


class _RuleBlock:
    """Consecutive rules of a chain, all tested at once.

    Each value has a bit set of the rules that allow it. A row matches the rules whose bits survive
    in all its values, and the lowest bit is the first of them. One more bit, for no match, is
    always set.
    """

    def __init__(self, rules: Sequence[Rule], indexes: Mapping[str, int]) -> None:
        self._indexes = np.array([*(indexes[rule.id] for rule in rules), GAP], np.int32)
        self._words = len(rules) // 64 + 1
        self._tables = {}
        for name, index in build_interval_indexes([*(rule.region for rule in rules), {}]).items():
            bitsets = index.list_bucket_bitsets()
            data = b"".join(bits.to_bytes(8 * self._words, "little") for bits in bitsets)
            self._tables[name] = index.cuts[1:], np.frombuffer(data, "<u8").reshape(-1, self._words)

    def find_first_match(self, columns: Columns, rows: Array) -> Array:
        indexes = np.empty(len(rows), np.int32)
        step = _BLOCK_WORDS // self._words
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            bits = np.full((len(chunk), self._words), ~np.uint64(0))
            for name, (cuts, table) in self._tables.items():
                bits &= table.take(find_buckets(columns[name].take(chunk), cuts), axis=0)
            indexes[start : start + step] = self._indexes.take(_find_lowest_bits(bits))
        return indexes


def _find_lowest_bits(bits: Array) -> Array:
    """Return the position of the lowest bit that is set in each row of 64-bit words."""
    first = (bits != 0).argmax(axis=1)
    word = bits[np.arange(len(bits)), first]
    positions: Array = first * 64 + np.bitwise_count(~word & (word - 1))
    return positions
