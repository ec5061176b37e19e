"""Symbolic values. A scalar is SMT-LIB text, and a list is a sequence of segments."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulegen.analysis.smt.smtlib import format_if, join_operands


class SmtText(NamedTuple):
    smt: str
    values: tuple[str, ...] | None = None
    """All that it can be, if it is not open. It is then a number, whatever the others are."""


class SmtValue(NamedTuple):
    """A variable, or one item of a list."""

    value: Any
    """SMT-LIB, an SmtText or an SmtList. It may be None if it is always blank."""
    blank: str = "false"
    present: str = "true"
    """For an item, whether it is in its list."""
    multiplicities: tuple[str, ...] = ()
    """For an item, the factors of the number of times that it is repeated."""

    @property
    def symbol(self) -> str:
        return self.value.smt if isinstance(self.value, SmtText) else str(self.value)


BLANK_VALUE = SmtValue(None, "true")


class IndexSpace(NamedTuple):
    """What a loop's index selects: the items of one input list, or else the integers."""

    path: tuple[Any, ...] = ()
    """The keys of the input list and of those around it, from the outermost."""
    parent_indexes: tuple[str, ...] = ()
    max_count: int | None = None

    def encloses(self, other: IndexSpace) -> bool:
        """Return whether `other` is a list within an item of this one."""
        return 0 < len(self.path) < len(other.path) and other.path[: len(self.path)] == self.path


@dataclass(frozen=True, eq=False)
class Loop:
    """The concatenation of `get_items(index)` for `count` indexes from `first`."""

    space: IndexSpace
    first: str
    count: str
    get_items: Callable[[str], SmtList]

    def encode_bounds(self, index: str) -> str:
        """Return that `index` is one of the loop's."""
        return f"(and (<= {self.first} {index}) (< {index} (+ {self.first} {self.count})))"


class Permutation(NamedTuple):
    """`items` in an unknown order, which `key` determines."""

    key: Hashable
    items: SmtList


type Segment = SmtValue | Loop | Permutation


class SmtList:
    """It is compared by identity, so that a long list is cheap as part of a cache key."""

    def __init__(self, segments: Iterable[Segment]) -> None:
        self.segments = tuple(segments)
        items = [segment for segment in self.segments if isinstance(segment, SmtValue)]
        self.items = items if len(items) == len(self.segments) else None
        """Its segments if the list is unrolled, which is if each is one item."""

    def restrict(self, present: str, multiplicities: tuple[str, ...] = ()) -> SmtList:
        """Return the list that is empty unless `present`, and has each item repeated."""
        if present == "true" and not multiplicities:
            return self
        return SmtList(_restrict(segment, present, multiplicities) for segment in self.segments)


def _restrict(segment: Segment, present: str, multiplicities: tuple[str, ...]) -> Segment:
    if isinstance(segment, Permutation):
        return segment._replace(items=segment.items.restrict(present, multiplicities))
    if isinstance(segment, Loop):
        return Loop(
            segment.space,
            segment.first,
            format_if(present, segment.count, "0"),
            lambda index: segment.get_items(index).restrict("true", multiplicities),
        )
    return segment._replace(
        present=join_operands("and", [present, segment.present]),
        multiplicities=(*multiplicities, *segment.multiplicities),
    )
