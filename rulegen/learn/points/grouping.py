"""Converts between overlapping terms, which the search takes, and bands that exclude each other."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf

from rulegen.datatypes import ValueSet
from rulegen.datatypes.formatting import count_named_values
from rulegen.learn.points.sample import Sample, Term

type Points = Mapping[Term, int]


def split_values(sample: Sample, terms: Sequence[Term]) -> dict[str, list[ValueSet]]:
    """Return, for each attribute that a term tests alone, the sets that those tests tell apart."""
    parts: dict[str, list[ValueSet]] = {}
    for ((name, values),) in (term for term in terms if len(term) == 1):
        old = parts.get(name) or [sample.seen[name] | values]
        parts[name] = [side for part in old for side in (part & values, part - values) if side]
    return parts


def group_terms(sample: Sample, points: Points, max_values: float = inf) -> dict[Term, int]:
    """Return terms with the same totals but for a constant: each attribute's bands, then the pairs.

    An attribute's lowest band has 0 points. A band that would name over `max_values` values has 0
    instead, and is left out. The attributes whose points differ most come first.
    """
    groups: list[tuple[int, dict[Term, int]]] = []
    for name, parts in sorted(split_values(sample, [*points]).items()):
        attribute = sample.attributes[name]
        tests = _list_lone_tests(points, name)
        totals = {part: sum(x for values, x in tests if part <= values) for part in parts}
        unnamed = [part for part in parts if count_named_values(attribute, part) > max_values]
        base = totals[unnamed[0]] if unnamed else min(totals.values())
        parts = sorted(parts, key=lambda part: part.edges or (inf,))
        if not attribute.type.is_ordered:
            parts.sort(key=totals.__getitem__)
        parts = [part for part in parts if part not in unnamed[:1]]
        spread = max(totals.values()) - min(totals.values())
        groups.append((spread, {((name, part),): totals[part] - base for part in parts}))
    grouped: dict[Term, int] = {}
    for spread, bands in sorted(groups, key=lambda group: -group[0]):
        grouped |= bands if spread else {}
    pairs = sorted((term for term in points if len(term) > 1), key=_get_sort_key)
    return grouped | {term: points[term] for term in pairs}


def ungroup_terms(sample: Sample, points: Points) -> dict[Term, int]:
    """Return independent terms with the totals of `points` but for a constant.

    An ordered attribute gets a term for each limit, whose sign a monotone constraint can fix.
    """
    terms = {term: x for term, x in points.items() if len(term) > 1}
    grouped = group_terms(sample, points)
    for name in split_values(sample, [*grouped]):
        bands = _list_lone_tests(grouped, name)
        if sample.attributes[name].type.is_ordered:
            bands = [*_list_steps(bands)]
        else:  # The largest band is the one that the search leaves implicit.
            base = max(bands, key=lambda band: band[0].count())[1]
            bands = [(values, x - base) for values, x in bands]
        terms |= {((name, values),): x for values, x in bands if x}
    return terms


def _list_lone_tests(points: Points, name: str) -> list[tuple[ValueSet, int]]:
    """Return the values and the points of each term that tests only the attribute `name`."""
    return [(term[0][1], x) for term, x in points.items() if len(term) == 1 and term[0][0] == name]


def _list_steps(bands: Sequence[tuple[ValueSet, int]]) -> Iterator[tuple[ValueSet, int]]:
    """Yield the values from each of `bands` upwards, and the points that they add to the last."""
    filled = [band for band in bands if band[0].edges]
    for index, ((_, below), (_, points)) in enumerate(pairwise(filled), 1):
        yield ValueSet.union(values for values, _ in filled[index:]), points - below
    for values, points in bands[len(filled) :]:
        yield values, points - filled[0][1]


def _get_sort_key(term: Term) -> tuple[object, ...]:
    return tuple((name, values.edges, values.blank) for name, values in term)
