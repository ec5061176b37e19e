"""Finds the rows of a table that overlap, are hidden or repeat others, and its gaps.

Nothing is sampled. `findings` formats the results.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from rulegen.analysis.compile.compiler import compile_rules
from rulegen.analysis.compile.splitting import LONG_CHAIN
from rulegen.analysis.overlaps import RegionIndex, find_reachable_rules, find_uncovered
from rulegen.datatypes import Region
from rulegen.datatypes.regions import Budget, StepLimitExceededError, find_open_tests
from rulegen.model import Leaf, Node, Result, Rule
from rulegen.model.rules.tree import walk
from rulegen.runtime.vector.interval_index import to_bitset

MAX_LISTED_ROWS = 8
"""The most rows that one finding names as its cause."""
_MAX_ADJACENT_ROWS = 50
"""The most rows that are examined to explain a gap."""


class RowAnalysis:
    """A first-match list of rows, and the tree and the index that answer questions about it."""

    def __init__(
        self, rows: Sequence[Rule], default: Rule | None, domain: Region, budget: Budget
    ) -> None:
        self.rows = rows
        self.rules = [*rows, default] if default else rows
        self.domain = domain
        self.budget = budget

    @cached_property
    def tree(self) -> Node:
        """If the search for splits gives up, the rules stay one chain, which is still right."""
        try:
            return compile_rules(self.rules, self.domain, self.budget)
        except StepLimitExceededError:
            return Leaf(tuple(self.rules), gap=all(rule.region for rule in self.rules[-1:]))

    def find_earlier_overlaps(self, rule: Rule) -> Iterator[Rule]:
        """Yield the earlier rows that overlap `rule`."""
        region = self.get_region(rule) or self.domain
        candidates = (1 << min(self._positions[rule.id], len(self.rows))) - 1
        return (self.rows[i] for i in self._index.find_intersecting(region, candidates, Budget()))

    def find_overlaps(self, include_agreeing: bool) -> Iterator[tuple[Rule, Region, list[Rule]]]:
        """Yield each row and its region, with the earlier rows that overlap it and disagree.

        With `include_agreeing`, they need not disagree.
        """
        for position, row in enumerate(self.rows):
            candidates = self._get_candidates(position) & (1 << position) - 1
            if not include_agreeing:
                candidates &= ~self._by_result[row.result]
            if candidates and (region := self.get_region(row)) is not None:
                yield row, region, [*self._find_intersecting(region, candidates)]

    def find_unreachable(self, rules: Sequence[Rule]) -> Iterator[Rule]:
        """Return those of `rules` that are never the first to match."""
        pending: set[str | None] = {rule.id for rule in rules}
        parts = find_reachable_rules(self.tree, self.domain, pending, self.budget)
        reached = {rule.id for rule, _ in parts if rule}
        return (rule for rule in rules if rule.id not in reached)

    def find_shadowing_rows(self, row: Rule) -> list[Rule]:
        """Return some of the earlier rows that shadow `row`."""
        return self._find_covering_rows(row, (1 << self._positions[row.id]) - 1)

    def find_redundant_rows(self) -> Iterator[tuple[Rule, Region, list[Rule]]]:
        """Yield rows that can all be deleted, last first, each with rows that make it redundant."""
        remaining = dict(self._by_result)
        for position, row in reversed(list(enumerate(self.rows))):
            others = self._get_candidates(position) & (remaining[row.result] ^ 1 << position)
            region = self.get_region(row) if others else None
            if region is not None and self._index.covers(region, others, self.budget):
                remaining[row.result] ^= 1 << position
                yield row, region, self._find_covering_rows(row, others)

    def find_gaps(self) -> Iterator[Region]:
        """Yield the records that no rule covers, as disjoint regions. There may be very many."""
        for leaf, region in self._leaves:
            if leaf.gap:
                yield from find_uncovered(region, [rule.region for rule in leaf.rules], self.budget)

    def find_adjacent_rows(self, gap: Region) -> list[Rule]:
        """Return the rows that border on a gap and are most like it, in the table's order."""
        distances = {}
        for name, all_values in self.domain.items():
            if gap[name] != all_values:
                line = self._find_intersecting({**gap, name: all_values}, self._index.all_bits)
                for row in islice(line, _MAX_ADJACENT_ROWS):
                    distance = sum(row.region.get(n, v) != gap[n] for n, v in self.domain.items())
                    touches = not {*row.region[name].edges}.isdisjoint(gap[name].edges)
                    distances[self._positions[row.id]] = (distance, not touches)
        least = min(distances.values(), default=None)
        return [self.rows[i] for i in sorted(distances) if distances[i] == least]

    def get_region(self, row: Rule) -> Region | None:
        """Return the valid records that a row matches, if there are any."""
        return None if row.id in self.empty_ids else {**self.domain, **row.region}

    @cached_property
    def empty_ids(self) -> set[str]:
        """The ids of the rows that have a cell which no valid value matches."""
        return {row.id for row in self.rows if not all(row.region.values())}

    @cached_property
    def _index(self) -> RegionIndex:
        return RegionIndex([row.region for row in self.rows])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {rule.id: position for position, rule in enumerate(self.rules)}

    @cached_property
    def _by_result(self) -> dict[Result, int]:
        positions = defaultdict(list)
        for position, row in enumerate(self.rows):
            positions[row.result].append(position)
        return {outcome: to_bitset(indexes) for outcome, indexes in positions.items()}

    @cached_property
    def _leaves(self) -> list[tuple[Leaf, Region]]:
        visits = walk(self.tree, self.domain)
        return [(node, region) for node, region, *_ in visits if isinstance(node, Leaf)]

    @cached_property
    def _leaf_groups(self) -> tuple[dict[int, list[int]], int]:
        """The rows that lie wholly in one leaf, each with that leaf's rows, and the other rows."""
        groups = {}
        for leaf, region in self._leaves:
            group = [i for rule in leaf.rules if (i := self._positions[rule.id]) < len(self.rows)]
            bounds = {n: values for n, values in region.items() if values is not self.domain[n]}
            for position in group:
                if find_open_tests(bounds, {**self.domain, **self.rows[position].region}) == {}:
                    groups[position] = group
        return groups, to_bitset(i for i in range(len(self.rows)) if i not in groups)

    def _get_candidates(self, position: int) -> int:
        """Return the bitset of rows that may overlap row `position`. Other leaves' rows cannot."""
        groups, spanning = self._leaf_groups
        if (group := groups.get(position)) and len(group) <= LONG_CHAIN:
            return to_bitset(group) | spanning
        return self._index.all_bits

    def _find_intersecting(self, region: Region, candidates: int) -> Iterator[Rule]:
        positions = self._index.find_intersecting(region, candidates, self.budget)
        return (self.rows[position] for position in positions)

    def _find_covering_rows(self, row: Rule, candidates: int) -> list[Rule]:
        """Return one of `candidates` that covers `row` alone, or else some that overlap it."""
        region = self.get_region(row) or self.domain
        if (single := self._index.find_superset(region, candidates)) is not None:
            return [self.rows[single]]
        return list(islice(self._find_intersecting(region, candidates), MAX_LISTED_ROWS + 1))
