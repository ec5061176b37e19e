"""Finds the values that a table of points skips between two of its ranges."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice, pairwise
from typing import NamedTuple

from rulegen.analysis.audit.context import TableContext
from rulegen.analysis.documents import Record
from rulegen.analysis.overlaps import RegionIndex
from rulegen.datatypes import Attribute, Region, ValueSet
from rulegen.datatypes.regions import Budget
from rulegen.datatypes.types import DATETIME, TIME
from rulegen.datatypes.value_set import ExclusiveBound
from rulegen.model import Rule


class Hole(NamedTuple):
    attribute: Attribute
    region: Region
    example: Record
    adjacent: list[Rule]
    is_accidental: bool


def find_holes(rows: Sequence[Rule], context: TableContext) -> Iterator[Hole]:
    """Yield each hole that no row fills between two rows that differ in one attribute alone."""
    domain = context.ruleset.domain
    for name, attribute in context.ruleset.by_name.items():
        if attribute.is_enumerated:
            continue
        tested_rows = [row for row in rows if name in row.region and all(row.region.values())]
        index, scales = RegionIndex([row.region for row in tested_rows]), defaultdict(list)
        for row in tested_rows:
            scales[frozenset(test for test in row.region.items() if test[0] != name)].append(row)
        for others, scale in scales.items():
            for values, adjacent in _find_skipped_ranges(scale, name):
                hole = {**domain, **dict(others), name: values}
                for region in islice(index.iter_uncovered(hole, index.all_bits, Budget()), 1):
                    if (example := context.find_example(region)) is not None:
                        is_accidental = _is_accidental(attribute, values, adjacent)
                        yield Hole(attribute, region, example, adjacent, is_accidental)


def _is_accidental(attribute: Attribute, hole: ValueSet, adjacent: Sequence[Rule]) -> bool:
    """Whether the limits around `hole` are equal, or differ by 1 in their last written digit.

    That is so of `< 5` then `> 5`, and of `<= 9.9` then `>= 10`, but not of two single values.
    """
    spans = (*row.region[attribute.name].iter_spans() for row in adjacent)
    if all(stop == attribute.step_up(start) for start, stop in spans):
        return False
    low, high = (
        Decimal(repr(float(attribute.step_down(x) if isinstance(x, ExclusiveBound) else x)))
        for x in hole.edges
    )
    start, stop = hole.edges
    if isinstance(stop, ExclusiveBound) and not isinstance(start, ExclusiveBound):
        return low == high  # Both limits are in the hole, as with `< 1` and `> 2`.
    if attribute.type in {TIME, DATETIME}:
        return high - low <= 60
    exponents = (int(limit.normalize().as_tuple().exponent) for limit in (low, high))
    return high - low <= Decimal(1).scaleb(min(0, *exponents))


def _find_skipped_ranges(rows: list[Rule], name: str) -> Iterator[tuple[ValueSet, list[Rule]]]:
    ending = {stop: row for row in rows for _, stop in row.region[name].iter_spans()}
    starting = {start: row for row in rows for start, _ in row.region[name].iter_spans()}
    covered = ValueSet.union(row.region[name] for row in rows)
    for (_, stop), (start, _) in pairwise(covered.iter_spans()):
        if stop is not None and ending[stop] is not starting[start]:
            yield ValueSet((stop, start)), [ending[stop], starting[start]]
