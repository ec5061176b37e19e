"""An index of which of many regions intersect or cover another.

A set of regions is a bitset, so that one `&` tests them all.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from rulegen.datatypes import Region
from rulegen.datatypes.regions import Budget, find_open_tests, intersect, iter_uncovered
from rulegen.model import Leaf, Node, Rule
from rulegen.model.rules.tree import walk
from rulegen.runtime.vector.interval_index import IntervalIndex, build_interval_indexes

_MAX_LINEAR_SCAN = 32
"""Up to this many regions, a linear scan is faster than the index."""
_MAX_BUCKETS = 1024
"""A cap on memory. An attribute with more limits gets approximate matches, which are rechecked."""


def is_covered(region: Region, others: Sequence[Region], budget: Budget) -> bool:
    """Return whether `others` together cover `region`."""
    index = RegionIndex(others)
    return index.covers(region, index.all_bits, budget)


def find_uncovered(region: Region, others: Sequence[Region], budget: Budget) -> Iterator[Region]:
    """Yield the parts of `region` outside all of `others`, as disjoint regions."""
    index = RegionIndex(others)
    return index.iter_uncovered(region, index.all_bits, budget)


def find_first_matches(
    rules: Sequence[Rule], region: Region, budget: Budget, rule_ids: Container[Any] | None = None
) -> Iterator[tuple[Rule, Region]]:
    """Yield each rule in `rule_ids` that is the first match in a part of `region`, with a part."""
    index = RegionIndex([rule.region for rule in rules])
    for position, rule in enumerate(rules):
        if rule_ids is None or rule.id in rule_ids:
            part = intersect(region, rule.region)
            if part is not None:
                part = index.find_uncovered_part(part, (1 << position) - 1, budget)
            if part is not None:
                yield rule, part


def find_reachable_rules(
    tree: Node, region: Region, rule_ids: set[str | None], budget: Budget
) -> Iterator[tuple[Rule | None, Region]]:
    """Yield each rule in `rule_ids` that decides a part of `region` once, with such a part.

    None in `rule_ids` stands for a gap. Each id is removed from `rule_ids` when it is found.
    """
    for leaf, part, *_ in walk(tree, region) if rule_ids else ():
        if isinstance(leaf, Leaf):
            for rule, records in find_first_matches(leaf.rules, part, budget, rule_ids):
                rule_ids.remove(rule.id)
                yield rule, records
            if leaf.gap and None in rule_ids:
                gaps = find_uncovered(part, [rule.region for rule in leaf.rules], budget)
                if (gap := next(gaps, None)) is not None:
                    rule_ids.remove(None)
                    yield None, gap


def _get_lowest_bit(bitset: int) -> int:
    return (bitset & -bitset).bit_length() - 1


def _iter_bits(bitset: int) -> Iterator[int]:
    while bitset:
        yield (position := _get_lowest_bit(bitset))
        bitset ^= 1 << position


class RegionIndex:
    """An index of a list of regions. A region in a query must have every attribute."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = regions
        self.all_bits = (1 << len(regions)) - 1

    @cached_property
    def _interval_indexes(self) -> dict[str, IntervalIndex]:
        return build_interval_indexes(self.regions, _MAX_BUCKETS)

    def find_intersecting(self, region: Region, candidates: int, budget: Budget) -> Iterator[int]:
        """Yield, in order, the position of each of `candidates` that intersects `region`."""
        if candidates.bit_count() > _MAX_LINEAR_SCAN:
            candidates, _ = self._filter_candidates(region, candidates)
        for position in _iter_bits(candidates):
            budget.consume(1)
            if find_open_tests(self.regions[position], region) is not None:
                yield position

    def find_superset(self, region: Region, candidates: int) -> int | None:
        """Return the position of one of `candidates` that the index shows to contain `region`."""
        candidates, partial = self._filter_candidates(region, candidates)
        for bitset in partial.values():
            candidates &= ~bitset
        return _get_lowest_bit(candidates) if candidates else None

    def covers(self, region: Region, candidates: int, budget: Budget) -> bool:
        """Return whether `candidates` together cover `region`."""
        return self.find_uncovered_part(region, candidates, budget) is None

    def find_uncovered_part(self, region: Region, candidates: int, budget: Budget) -> Region | None:
        """Return a part of `region` outside all of `candidates`, or None."""
        if not candidates:
            return region
        is_indexed = candidates.bit_count() > _MAX_LINEAR_SCAN
        if is_indexed and (part := self._find_uncovered_corner(region, candidates)):
            return part
        return next(self.iter_uncovered(region, candidates, budget), None)

    def _find_uncovered_corner(self, region: Region, candidates: int) -> Region | None:
        """Return the lowest corner of `region`, if the index shows it outside all `candidates`."""
        corner = dict(region)
        for name, index in self._interval_indexes.items():
            if candidates:
                corner[name], holders = index.get_first_bucket(region[name])
                candidates &= holders
        return None if candidates else corner

    def iter_uncovered(self, region: Region, candidates: int, budget: Budget) -> Iterator[Region]:
        """Yield the parts of `region` outside all of `candidates`, as disjoint regions.

        It splits `region` by the candidate that is closest to containing it, found by the index.
        """
        if candidates.bit_count() <= _MAX_LINEAR_SCAN:
            others = [self.regions[i] for i in _iter_bits(candidates)]
            yield from iter_uncovered(region, others, budget)
            return
        step = 8 + len(self._interval_indexes) * (1 + len(self.regions) // 4000) // 2
        stack = [(region, *self._filter_candidates(region, candidates))]
        while stack:
            region, candidates, partial = stack.pop()
            tests = None
            while candidates and tests is None:
                budget.consume(step)
                closest = _get_lowest_bit(_select_closest(candidates, partial.values()))
                if (tests := find_open_tests(self.regions[closest], region)) is None:
                    candidates ^= 1 << closest
            if tests is None:
                yield region
            elif tests:
                name, values = next(iter(tests.items()))
                # The closest covers the inside of its only test, so that side needs no search.
                inside = [values & region[name]] if len(tests) > 1 else []
                for side in (*inside, region[name] - values):
                    intersecting, lacking = self._interval_indexes[name].query(side)
                    part = {**region, name: side}
                    stack.append((part, candidates & intersecting, {**partial, name: lacking}))

    def _filter_candidates(self, region: Region, candidates: int) -> tuple[int, dict[str, int]]:
        """Return `candidates` that may meet `region`, and by attribute any that may not span it."""
        partial = {}
        for name, index in self._interval_indexes.items():
            if not candidates:
                break
            intersecting, partial[name] = index.query(region[name])
            candidates &= intersecting
        return candidates, partial


def _select_closest(candidates: int, partial_sets: Iterable[int]) -> int:
    """Return the `candidates` that are in fewest of `partial_sets`, counting up to three."""
    once = twice = thrice = 0
    for partial in partial_sets:
        if partial := partial & candidates:
            thrice |= twice & partial
            twice |= once & partial
            once |= partial
    return candidates ^ once or candidates ^ twice or candidates ^ thrice or candidates
