"""Sums over loops of any length, each a symbol that is tied to a few of its terms.

Every aggregate is reduced to sums. In a query, a sum is split into its terms at some *witness*
indexes, which are explicit, and a *remainder*. `induction` relates the remainders by proving
lemmas about the terms at a *generic* index. No fact constrains that index, so what holds of it
holds of every item.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from math import inf
from typing import NamedTuple

from rulegen.analysis.smt.smtlib import SymbolTable, find_symbols, format_if, join_operands
from rulegen.analysis.smt.values import IndexSpace, Loop

_MAX_WITNESS_COUNT = 10
_MAX_INSTANTIATION_ROUNDS = 6


@dataclass(eq=False)
class Sum:
    symbol: str
    loop: Loop
    get_term: Callable[[str], str]
    """From an index to its term, which is 0 outside the loop's bounds."""
    is_count: bool
    """Whether each term is a non-negative integer."""
    witness: str | None = None
    """An index whose term is positive, if the count is."""


@dataclass(eq=False)
class Group:
    """The sums over one index space, within the same enclosing loops.

    None of its sums or its witnesses depends on `generic_index`, as whatever is computed from
    that has this group's space among its enclosing ones.
    """

    space: IndexSpace
    enclosing: tuple[IndexSpace, ...]
    generic_index: str
    sums: dict[str, Sum] = field(default_factory=dict)
    """By their term at the generic index, so that equal sums are one symbol."""
    witnesses: dict[str, None] = field(default_factory=dict)
    """The indexes at which single items are read."""

    def is_within(self, other: Group) -> bool:
        """Return whether its sums may be part of the generic terms of `other`."""
        is_nested = self.enclosing.count(other.space) > other.enclosing.count(other.space)
        return is_nested or other.generic_index in self.space.parent_indexes


class Detail(NamedTuple):
    """Which items a query has explicitly. More of them prove more, but take longer."""

    splits_all: bool = False
    """Whether a sum is also split at its first index, and at the witness of each count."""
    has_probes: bool = False
    """Whether a remainder is bounded by its greatest and its least term."""


class Split(NamedTuple):
    """The sums of one group in one query, without their terms at the witnesses."""

    group: Group
    remainders: list[str]
    generic_terms: list[str]
    is_remaining: str
    """Whether the generic index is none of the witnesses."""
    count_flags: list[bool]


class Aggregates:
    def __init__(self, symbols: SymbolTable) -> None:
        self._symbols = symbols
        self._groups: dict[tuple[IndexSpace, tuple[IndexSpace, ...]], Group] = {}
        self._open_spaces: tuple[IndexSpace, ...] = ()
        self._get_probe = cache(lambda *_key: symbols.declare("Int"))

    @contextmanager
    def enter_loops(self, spaces: tuple[IndexSpace, ...]) -> Iterator[None]:
        """Encode as if `spaces` were those of the enclosing loops."""
        outer, self._open_spaces = self._open_spaces, spaces
        try:
            yield
        finally:
            self._open_spaces = outer

    @contextmanager
    def enter_generic_item(self, loop: Loop) -> Iterator[str]:
        """Yield an index that stands for any of `loop`."""
        index = self._get_group(loop.space).generic_index
        with self.enter_loops((*self._open_spaces, loop.space)):
            yield index

    def _get_group(self, space: IndexSpace) -> Group:
        key = space, tuple(other for other in self._open_spaces if not other.encloses(space))
        if key not in self._groups:
            self._groups[key] = Group(*key, self._symbols.declare("Int"))
        return self._groups[key]

    def add_witness(self, loop: Loop, index: str) -> None:
        self._get_group(loop.space).witnesses[index] = None

    def declare_sum(
        self, loop: Loop, get_addend: Callable[[str], str], sort: str, *, is_count: bool = False
    ) -> Sum:
        """Return the sum of `get_addend(index)` over the indexes of `loop`."""
        group, spaces = self._get_group(loop.space), (*self._open_spaces, loop.space)

        @cache
        def get_term(index: str) -> str:
            with self.enter_loops(spaces):
                return format_if(loop.encode_bounds(index), get_addend(index), "0")

        if (term := get_term(group.generic_index)) not in group.sums:
            group.sums[term] = Sum(self._symbols.declare(sort), loop, get_term, is_count)
        return group.sums[term]

    def instantiate(self, goal: str, detail: Detail) -> tuple[str, list[Split]]:
        """Return `goal` with the facts on each sum that it depends on, and the splits of those.

        A term can hold further sums, so this is repeated. To omit a fact loses no solution.
        """
        query, symbols, splits = goal, set[str](), list[Split]()
        for _ in range(_MAX_INSTANTIATION_ROUNDS):
            previous = symbols
            symbols = self._symbols.build_script(query, precise=True, depth=inf)[1]
            if symbols == previous:
                break
            facts, splits = [goal], []
            for group in [*self._groups.values()]:
                if sums := [total for total in group.sums.values() if total.symbol in symbols]:
                    splits.append(self._split_group(group, sums, symbols, facts, detail))
            if not splits:
                break
            query = join_operands("and", facts)
        return query, splits

    def _split_group(
        self,
        group: Group,
        sums: list[Sum],
        symbols: Collection[str],
        facts: list[str],
        detail: Detail,
    ) -> Split:
        """Return the split of `sums`, and append what holds of it to `facts`."""
        loops = {(total.loop.first, total.loop.count): total.loop for total in sums}
        indexes = [index for index in group.witnesses if find_symbols(index).issubset(symbols)]
        free_indexes = [group.generic_index]
        for total in sums:
            if total.witness:
                facts.append(f"(=> (> {total.symbol} 0) (> {total.get_term(total.witness)} 0))")
                (indexes if detail.splits_all else free_indexes).append(total.witness)
        if detail.splits_all:
            indexes += (first for first, _ in loops)
        witnesses = [*dict.fromkeys(indexes)][:_MAX_WITNESS_COUNT]
        lengths = {key: _make_length(loop) for key, loop in loops.items()}
        sums = [*lengths.values(), *sums]
        remainders = {total: self._define_remainder(total, witnesses) for total in sums}
        for total, remainder in remainders.items():
            remaining_count = remainders[lengths[total.loop.first, total.loop.count]]
            facts.append(f"(=> (= {remaining_count} 0) (= {remainder} 0))")
            for one, other in combinations(witnesses, 2):
                terms = total.get_term(one), total.get_term(other)
                facts.append(f"(=> (= {one} {other}) (= {terms[0]} {terms[1]}))")
            for sign in (">", "<") if detail.has_probes and not total.is_count else ():
                free_indexes.append(probe := self._get_probe(remainder, sign))
                facts += self._bound_remainder(total, remainder, remaining_count, probe, sign)
                facts.append(f"(=> (> {remaining_count} 0) {_is_none_of(probe, witnesses)})")
        generic_terms = [total.get_term(group.generic_index) for total in sums]
        facts += (f"(= {term} {term})" for term in generic_terms)  # This brings in their symbols.
        for total, remainder in remainders.items():
            if total.is_count:
                facts.append(f"(>= {remainder} 0)")
                for index in free_indexes:
                    is_bounded = f"(<= {total.get_term(index)} {remainder})"
                    facts.append(f"(=> {_is_none_of(index, witnesses)} {is_bounded})")
        return Split(
            group,
            [*remainders.values()],
            generic_terms,
            _is_none_of(group.generic_index, witnesses),
            [total.is_count for total in sums],
        )

    def _define_remainder(self, total: Sum, witnesses: Sequence[str]) -> str:
        terms = (
            format_if(_is_none_of(index, witnesses[:offset]), total.get_term(index), "0")
            for offset, index in enumerate(witnesses)
        )
        difference = f"(- {total.symbol} {join_operands('+', terms)})"
        return self._symbols.define("Int" if total.is_count else "Real", difference)

    def _bound_remainder(
        self, total: Sum, remainder: str, count: str, probe: str, sign: str
    ) -> Iterator[str]:
        """Yield facts on `probe`, the index of the greatest remaining term if `sign` is `>`."""
        term = total.get_term(probe)
        yield f"(=> (> {count} 0) {total.loop.encode_bounds(probe)})"
        yield f"(=> ({sign} {remainder} 0) ({sign} {term} 0))"
        if limit := total.loop.space.max_count:
            yield f"(=> ({sign} {remainder} 0) ({sign}= (* {limit} {term}) {remainder}))"
        yield self._symbols.define_precise_fact(f"({sign}= (* {count} {term}) {remainder})")


def _make_length(loop: Loop) -> Sum:
    return Sum(loop.count, loop, lambda index: f"(ite {loop.encode_bounds(index)} 1 0)", True)


def _is_none_of(index: str, others: Sequence[str]) -> str:
    return join_operands("and", (f"(distinct {index} {other})" for other in others))
