"""Sets of one attribute's values.

Every type of attribute is laid out on one number line of *codes*: a number is its own code, a date
its ordinal, a time its second, a category its index. Floats are as discrete as integers are, so
each limit can be written as "the first code on the far side", and a set is just the sorted codes at
which membership flips. Equal sets then have equal edges, and there are no open and closed ends to
get wrong.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from itertools import batched, zip_longest
from math import inf
from operator import itemgetter
from typing import Any, Self, cast

from msgspec import Struct

from rulegen.language import get_locale

Code = float | None
"""A value's position on its attribute's number line. None is blank."""


class ExclusiveBound(float):
    """An edge that was written by the value before it: `<= 17` or `> 17`, rather than `< 18`.

    It equals the plain float, so only printing can tell, and limits keep their author's spelling.
    """

    __slots__ = ()


class ValueSet(Struct, frozen=True, cache_hash=True):
    """The codes from `edges[0]` to below `edges[1]`, from `edges[2]` to below `edges[3]`, ...

    An odd last edge starts a span that has no end.
    """

    edges: tuple[float, ...] = ()
    blank: bool = False

    @classmethod
    def from_span(cls, start: float = -inf, stop: float | None = None, blank: bool = False) -> Self:
        """Return the codes from `start` to below `stop`."""
        if stop is None:
            return cls((start,), blank)
        return cls((start, stop) if start < stop else (), blank)

    @classmethod
    def from_indexes(cls, indexes: Iterable[int], blank: bool = False) -> Self:
        """Return the categories that have these indexes."""
        members = set(indexes)
        return cls(tuple(sorted(members ^ {index + 1 for index in members})), blank)

    @classmethod
    def union(cls, sets: Iterable[ValueSet]) -> Self:
        """Return the union of any number of sets, in one pass."""
        sets = list(sets)
        edges: list[float] = []
        spans = [*batched(values.edges, 2, strict=False) for values in sets]
        for span in sorted(spans, key=itemgetter(0)):
            if not edges or span[0] > edges[-1]:
                edges += span
            elif len(span) == 1 or span[1] > edges[-1]:
                edges[-1:] = span[1:]
            if len(span) == 1:
                break
        return cls(tuple(edges), any(values.blank for values in sets))

    def iter_spans(self) -> Iterator[tuple[float, float | None]]:
        """Yield each span's first code and the first code after it, which is None at the top."""
        edges = iter(self.edges)
        return zip_longest(edges, edges)

    def list_indexes(self) -> list[int]:
        """Return the members of a set of categories."""
        bounds = zip(self.edges[::2], self.edges[1::2], strict=True)
        return [index for start, stop in bounds for index in range(int(start), int(stop))]

    def count(self) -> int:
        """Return how many members a set of categories has, without listing them."""
        return int(sum(self.edges[1::2]) - sum(self.edges[::2]))

    def should_negate(self, within: ValueSet, other: int) -> bool:
        """Whether some of the categories `within` are best given by listing the rest.

        A list of what a value is reads best, until it is far longer than the list of what it is
        not. The code `other`, which stands for any other text, cannot be listed at all.
        """
        if other in within:
            return other in self
        return self.count() > 3 and self.count() > 2 * (within.count() - self.count()) + 1

    def covers(self, other: ValueSet) -> bool | None:
        """Return True if this set has all of `other`, False if none of it, and otherwise None."""
        span = other.edges
        if other.blank or not 0 < len(span) <= 2:
            shared = self & other
            return (shared == other or None) if shared.edges or shared.blank else False
        edges = self.edges
        after = bisect_right(edges, span[0])
        if after == len(edges) or (len(span) == 2 and span[1] <= edges[after]):
            return after % 2 == 1
        return None

    def __contains__(self, code: Code) -> bool:
        return self.blank if code is None else bisect_right(self.edges, code) % 2 == 1

    def __bool__(self) -> bool:
        return self.blank or bool(self.edges)

    def __and__(self, other: ValueSet) -> ValueSet:
        few, many = self.edges, other.edges
        if few and (other.blank or not self.blank):  # Mostly, one span of the other holds it all.
            after = bisect_right(many, few[0])
            if after % 2 and (after == len(many) or (few[-1] <= many[after] and len(few) % 2 == 0)):
                return self
        if len(few) > len(many) + 1:
            few, many = many, few
        edges: list[float] = []
        for i in range(0, len(few), 2):
            first = bisect_right(many, few[i])
            if first % 2:
                edges.append(few[i])
            if i + 1 == len(few):
                edges += many[first:]
                break
            last = bisect_left(many, few[i + 1], first)
            edges += many[first:last]
            if last % 2:
                edges.append(few[i + 1])
        return ValueSet(tuple(edges), self.blank and other.blank)

    def __invert__(self) -> ValueSet:
        from_bottom = self.edges[:1] == (-inf,)
        return ValueSet(self.edges[1:] if from_bottom else (-inf, *self.edges), not self.blank)

    def __or__(self, other: ValueSet) -> ValueSet:
        return ~(~self & ~other)

    def __sub__(self, other: ValueSet) -> ValueSet:
        return self & ~other

    def __le__(self, other: ValueSet) -> bool:
        return self & other == self


def iter_overlaps(sets: Mapping[int, ValueSet]) -> Iterator[tuple[int, int]]:
    """For each of `sets` that overlaps an earlier one, yield the first such key and its own."""
    covered = EMPTY_SET
    for key, values in sets.items():
        if covered & values:
            yield next(other for other in sets if sets[other] & values), key
        covered |= values


def cache_per_attribute[OfSets: Callable[..., Any]](function: OfSets) -> OfSets:
    """Cache the result of `function(attribute, *sets)` in `attribute.cache`.

    A table repeats its cells. The key includes the locale, and equal sets share an entry only if
    the same edges are an `ExclusiveBound`.
    """

    @wraps(function)
    def call_cached(attribute: Any, *sets: ValueSet) -> Any:
        entry = attribute.cache.get(key := (function, sets, get_locale()))
        if entry is not None and (attribute.is_enumerated or _have_same_bounds(entry[0], sets)):
            return entry[1]
        entry = attribute.cache[key] = sets, function(attribute, *sets)
        return entry[1]

    return cast(OfSets, call_cached)


def _have_same_bounds(sets: Sequence[ValueSet], others: Sequence[ValueSet]) -> bool:
    for index, one in enumerate(sets):
        other = others[index]
        if one is not other and [*map(type, one.edges)] != [*map(type, other.edges)]:
            return False
    return True


EMPTY_SET = ValueSet()
BLANK = ValueSet(blank=True)
FULL_SET = ~EMPTY_SET
