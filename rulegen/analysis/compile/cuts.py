"""The candidate partitions of one attribute's values, at the limits that rules test."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import inf

from rulegen.datatypes import ValueSet

Branches = tuple[ValueSet, ...]


def split_between_groups(tested: Collection[ValueSet], domain: ValueSet) -> Iterator[Branches]:
    """Yield the finest branches that cut through none of the sets, if there are two or more."""
    groups = _group_overlapping(list(tested))
    branches = [ValueSet.union(group) if len(group) > 1 else group[0] for group in groups]
    branches.sort(key=_get_start)
    if rest := domain - ValueSet.union(branches):
        branches.append(rest)
        if len(rest.edges) <= 2:
            branches.sort(key=_get_start)
    if len(branches) > 1:
        yield tuple(branches)


def _group_overlapping(sets: Sequence[ValueSet]) -> Iterable[list[ValueSet]]:
    """Group the sets that share a value, directly or through others."""
    parents = list(range(len(sets)))

    def find_root(i: int) -> int:
        while parents[i] != i:
            parents[i] = i = parents[parents[i]]
        return i

    spans = [
        (start, inf if stop is None else stop, i)
        for i, values in enumerate(sets)
        for start, stop in values.iter_spans()
    ]
    max_stop, owner = -inf, 0
    for start, stop, i in sorted(spans):
        if start < max_stop or max_stop == inf:
            parents[find_root(i)] = find_root(owner)
        if stop > max_stop:
            max_stop, owner = stop, i
    blanks = [i for i, values in enumerate(sets) if values.blank]
    for i in blanks[1:]:
        parents[find_root(i)] = find_root(blanks[0])
    groups = defaultdict(list)
    for i, values in enumerate(sets):
        groups[find_root(i)].append(values)
    return groups.values()


def split_in_two(counts: Mapping[ValueSet, int], domain: ValueSet) -> Iterator[Branches]:
    """Yield two-way splits: by the commonest set, and at the limit that parts the sets best."""
    sides = [max(counts, key=counts.__getitem__)]
    hulls = [values.edges for values, count in counts.items() if values.edges for _ in range(count)]
    starts = sorted([edges[0] for edges in hulls])
    stops = sorted([inf if len(edges) % 2 else edges[-1] for edges in hulls])

    def measure_imbalance(edge: float) -> int:
        return bisect_left(starts, edge) ** 2 + (len(stops) - bisect_right(stops, edge)) ** 2

    if limits := sorted({edge for values in counts for edge in values.edges} - {*domain.edges}):
        sides.append(ValueSet.from_span(stop=min(limits, key=measure_imbalance)) & domain)
    for side in sides:
        if side and (rest := domain - side):
            yield tuple(sorted((side, rest), key=_get_start))


def _get_start(values: ValueSet) -> float:
    return values.edges[0] if values.edges else inf
