"""Merges disjoint regions into fewer, greedily."""

from collections.abc import Sequence
from contextlib import suppress

from rulegen.datatypes import Region, ValueSet
from rulegen.datatypes.regions import (
    Budget,
    StepLimitExceededError,
    iter_uncovered,
    merge,
    subtract,
)

_MAX_REGROWN_REGIONS = 60


def minimize_regions(regions: Sequence[Region], domain: Region, budget: Budget) -> list[Region]:
    """Return sorted, disjoint regions with the same union as `regions`, each over all of `domain`.

    Once `budget` is exhausted, only regions that differ in one attribute are merged.
    """
    merged = _merge_in_domain(regions, domain)
    if 2 < len(merged) <= _MAX_REGROWN_REGIONS:
        with suppress(StepLimitExceededError):  # Only brevity is at stake.
            regrown = _regrow_regions(merged, domain, budget)
            merged = min(merged, _merge_in_domain(regrown, domain), key=len)
    return sorted(merged, key=lambda region: [(v.blank, v.edges) for v in region.values()])


def _merge_in_domain(regions: Sequence[Region], domain: Region) -> list[Region]:
    return [{**domain, **region} for region in merge(regions)]


def _regrow_regions(regions: Sequence[Region], domain: Region, budget: Budget) -> list[Region]:
    """Repartition `regions`: grow the widest one as far as possible, subtract it, and repeat.

    Unlike `merge`, this can join a region with parts of several others.
    """
    grown = []
    while regions:
        region = max(regions, key=lambda other: sum(other[name] == domain[name] for name in domain))
        for name, all_values in domain.items():
            if region[name] != all_values:
                outside = iter_uncovered({**region, name: all_values}, regions, budget)
                region = {**region, name: all_values - ValueSet.union(r[name] for r in outside)}
        grown.append(region)
        regions = [piece for other in regions for piece in subtract(other, region)]
    return grown
