"""The operations on symbolic lists. They are exact on a list that is unrolled.

A result that cannot be expressed is a new symbol, which is the same for the same operands.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

from rulegen.analysis.smt.lists.aggregates import Aggregates
from rulegen.analysis.smt.smtlib import Facts, format_call, format_if, join_operands
from rulegen.analysis.smt.values import (
    BLANK_VALUE,
    IndexSpace,
    Loop,
    Permutation,
    SmtList,
    SmtValue,
)
from rulegen.datatypes.types import NULL_TYPE, DataType, get_item_type
lazy from rulegen.analysis.smt.terms import TermEncoder

_MAX_UNROLLED_RANGE = 128
_MAX_UNROLLED_INTEGERS = 2000
"""For all the ranges of one encoder, as nested ranges multiply."""

type Transform = Callable[..., SmtList]
type Predicate = Callable[[SmtValue], str]


class ListEncoder:
    def __init__(self, encoder: TermEncoder) -> None:
        self.encoder, self.symbols = encoder, encoder.symbols
        self.aggregates = Aggregates(self.symbols)
        self.multiplicity_bits: dict[str, Sequence[str]] = {}
        """The binary digits of a multiplicity, by which a product with it is linear."""
        self.get_unknown = cache(lambda sort, *_key: self.symbols.declare(sort))
        self.encode_range = cache(self._encode_range)
        self.encode_length = cache(self._encode_length)
        self.max_range_length: int | None = None
        """If set, a range that has no small bound is taken to have this one."""
        self.is_truncated = False
        """Whether some list has been limited to fewer cases than are valid."""
        self._unrolled_count = 0

    # Structure

    def compute_signature(self, items: SmtList, *, with_values: bool = True) -> Hashable:
        """Return a key that only equal lists share, or else only lists with aligned items."""
        parts: list[Hashable] = []
        for segment in items.segments:
            if isinstance(segment, Loop):
                with self.aggregates.enter_generic_item(segment) as index:
                    body = self.compute_signature(segment.get_items(index), with_values=with_values)
                parts.append((index, segment.first, segment.count, body))
            elif isinstance(segment, Permutation):
                body = self.compute_signature(segment.items, with_values=with_values)
                parts.append((segment.key, body))
            elif not with_values:
                parts.append(segment._replace(value=None, blank="false"))
            elif isinstance(segment.value, SmtList):
                parts.append(segment._replace(value=self.compute_signature(segment.value)))
            else:
                parts.append(segment)
        return tuple(parts)

    def iter_generic_items(self, items: SmtList) -> Iterator[SmtValue]:
        """Yield values that together stand for every item of `items`."""
        for segment in items.segments:
            if isinstance(segment, Loop):
                with self.aggregates.enter_generic_item(segment) as index:
                    inner = [*self.iter_generic_items(segment.get_items(index))]
                yield from inner
            elif isinstance(segment, Permutation):
                yield from self.iter_generic_items(segment.items)
            else:
                yield segment

    def map_items(self, items: SmtList, transform: Transform) -> SmtList:
        """Return the concatenation of `transform(item)` for each of `items`."""
        return self.zip_items([items], [NULL_TYPE], transform)

    def map_scalars(self, value: SmtValue, transform: Callable[[SmtValue], SmtValue]) -> SmtValue:
        """Return `value` with `transform` applied to each scalar, within any lists."""
        if not isinstance(items := value.value, SmtList):
            return transform(value)
        return SmtValue(self.map_items(items, lambda x: SmtList([self.map_scalars(x, transform)])))

    def zip_items(
        self, lists: Sequence[SmtList], types: Sequence[DataType], transform: Transform
    ) -> SmtList:
        """Return `map_items` over `lists` of one length, whose items have `types`."""
        if lists[1:] and len({self.compute_signature(x, with_values=False) for x in lists}) > 1:
            return self._zip_by_position(lists, types, transform)
        segments: list[Any] = []
        for parts in zip(*(items.segments for items in lists), strict=True):
            segments += self._zip_segments(parts, types, transform).segments
        return SmtList(segments)

    def _zip_segments(
        self, parts: Sequence[Any], types: Sequence[DataType], transform: Transform
    ) -> SmtList:
        if isinstance(first := parts[0], Permutation):
            items = self.zip_items([part.items for part in parts], types, transform)
            return SmtList([Permutation(first.key, items)])
        if isinstance(first, Loop):

            @cache
            def get_items(index: str) -> SmtList:
                return self.zip_items([part.get_items(index) for part in parts], types, transform)

            return SmtList([Loop(first.space, first.first, first.count, get_items)])
        result = transform(*(SmtValue(part.value, part.blank) for part in parts))
        return result.restrict(first.present, first.multiplicities)

    def _zip_by_position(
        self, lists: Sequence[SmtList], types: Sequence[DataType], transform: Transform
    ) -> SmtList:
        def transform_position(position: SmtValue) -> SmtList:
            pairs = zip(lists, types, strict=True)
            return transform(*(self.select_item(x, position.value, type) for x, type in pairs))

        positions = self.encode_range("1", self.encode_length(lists[0]))
        for loop in (items.segments[0] for items in lists if len(items.segments) == 1):
            if isinstance(loop, Loop) and loop.space.path and self._is_dense(loop):
                positions = make_index_list(loop.space, loop.first, loop.count)
        return self.map_items(positions, transform_position)

    def _is_dense(self, loop: Loop) -> bool:
        """Return whether `loop` has exactly one item for each index."""
        with self.aggregates.enter_generic_item(loop) as index:
            return self.encode_length(loop.get_items(index)) == "1"

    def _encode_range(self, first: str, last: str) -> SmtList:
        count = self.symbols.define("Int", f"(ite (< {last} {first}) 0 (+ (- {last} {first}) 1))")
        limit = min(_MAX_UNROLLED_RANGE, _MAX_UNROLLED_INTEGERS - self._unrolled_count)
        bound = self.encoder.find_upper_bound(count, limit)
        if bound is None and self.max_range_length and self.max_range_length <= limit:
            bound, self.is_truncated = self.max_range_length, True
            length, count = count, self.symbols.declare("Int")
            self.symbols.set_facts(count, Facts([f"(= {count} {length})", f"(<= {count} {bound})"]))
        if bound is None:
            return make_index_list(IndexSpace(), first, count)
        self._unrolled_count += bound
        numbers = (
            str(int(first) + offset) if first.isdigit() else f"(+ {first} {offset})"
            for offset in range(bound)
        )
        return SmtList(SmtValue(n, present=f"(> {count} {i})") for i, n in enumerate(numbers))

    # Aggregates

    def _encode_length(self, items: SmtList) -> str:
        addends = []
        for segment in items.segments:
            if isinstance(segment, Permutation):
                addends.append(self.encode_length(segment.items))
            elif isinstance(segment, SmtValue):
                addends.append(self._weigh_item(segment, "1"))
            elif self._is_dense(segment):
                addends.append(segment.count)
            else:
                addends.append(self._count_loop(segment, self.encode_length, has_witness=True))
        return self.encoder.abbreviate("Int", join_operands("+", addends))

    def _count_loop(self, loop: Loop, count: Callable[[SmtList], str], *, has_witness: bool) -> str:
        total = self.aggregates.declare_sum(
            loop, lambda index: count(loop.get_items(index)), "Int", is_count=True
        )
        if has_witness and not total.witness:
            total.witness = self.symbols.declare("Int")
        return total.symbol

    def _weigh_item(self, item: SmtValue, number: str, sort: str = "Int") -> str:
        """Return `number` times the number of occurrences of `item`."""
        for multiplicity in item.multiplicities:
            if number != "1" and (bits := self.multiplicity_bits.get(multiplicity)):
                number = self.symbols.define(sort, number)
                addends = (f"(ite {bit} (* {2**i} {number}) 0)" for i, bit in enumerate(bits))
                number = join_operands("+", addends)
            else:
                number = multiplicity if number == "1" else f"(* {multiplicity} {number})"
        return format_if(item.present, number, "0")

    def encode_sum(self, items: SmtList, sort: str) -> str:
        addends = []
        for segment in items.segments:
            if isinstance(segment, Permutation):
                addends.append(self.encode_sum(segment.items, sort))
            elif isinstance(segment, Loop):
                addends.append(self._sum_loop(segment, sort))
            elif segment.value is not None:
                addends.append(self._weigh_item(segment, segment.value, sort))
        total = self.encoder.abbreviate(sort, join_operands("+", addends))
        if items.items is not None and sort == "Int":
            return total
        refinements = self.encoder.refinements
        refinements.add_sum(total, [item.symbol for item in self.iter_generic_items(items)])
        if items.items is None and sort != "Int" and (scale := refinements.scales.get(total)):
            total = self.symbols.define(sort, total, f"(is_int (* {scale}.0 {total}))")
            refinements.scales[total] = scale
        return total

    def _sum_loop(self, loop: Loop, sort: str) -> str:
        return self.aggregates.declare_sum(
            loop, lambda index: self.encode_sum(loop.get_items(index), sort), sort
        ).symbol

    def encode_some(self, items: SmtList, holds: Predicate, *, has_witness: bool = True) -> str:
        """Return that an item of `items` satisfies `holds`. If negated, it needs no witness."""

        def count(inner: SmtList) -> str:
            return format_if(self.encode_some(inner, holds, has_witness=has_witness), "1", "0")

        tests = []
        for segment in items.segments:
            if isinstance(segment, Permutation):
                tests.append(self.encode_some(segment.items, holds, has_witness=has_witness))
            elif isinstance(segment, Loop):
                tests.append(f"(> {self._count_loop(segment, count, has_witness=has_witness)} 0)")
            else:
                tests.append(join_operands("and", [segment.present, holds(segment)]))
        return join_operands("or", tests)

    def encode_membership(self, items: SmtList, member: SmtValue) -> str:
        return self.encode_some(items, lambda item: self.encoder.encode_sameness(item, member))

    def encode_extremum(self, items: SmtList, sign: str, sort: str) -> str:
        """Return the greatest of `items` if `sign` is `>`, or else the least."""
        result = self.get_unknown(sort, sign, self.compute_signature(items))

        def compare_with_result(operator: str) -> Predicate:
            return lambda item: f"({operator} {item.value or 0} {result})"

        is_attained = self.encode_some(items, compare_with_result("="))
        is_exceeded = self.encode_some(items, compare_with_result(sign), has_witness=False)
        is_empty = f"(= {self.encode_length(items)} 0)"
        facts = [f"(or {is_empty} {is_attained})", f"(not {is_exceeded})"]
        self.symbols.set_facts(result, Facts(facts))
        values = [item.symbol for item in self.iter_generic_items(items)]
        self.encoder.refinements.add_sum(result, values)
        return result

    # Positions

    def select_item(self, items: SmtList, position: str, type: DataType) -> SmtValue:
        """Return the item at `position`, counted from 1, or any value if there is none."""
        cases, offset = [], "0"
        for segment in items.segments:
            inner = position if offset == "0" else f"(- {position} {offset})"
            item = self._select_in_segment(segment, inner, type)
            length = self.encode_length(SmtList([segment]))
            if offset.isdigit() and length.isdigit():
                offset = str(int(offset) + int(length))
            else:
                offset = self.symbols.define("Int", f"(+ {offset} {length})")
            is_reached = f"(<= {position} {offset})"
            if position.isdigit() and offset.isdigit():
                is_reached = "true" if int(position) <= int(offset) else "false"
            cases.append((is_reached, item))
        return self.encoder.select_case(cases, type) if cases else BLANK_VALUE

    def _select_in_segment(self, segment: Any, position: str, type: DataType) -> SmtValue:
        if isinstance(segment, SmtValue):
            return SmtValue(segment.value, segment.blank)
        if isinstance(segment, Loop) and self._is_dense(segment):
            index = position if segment.first == "1" else f"(+ {segment.first} (- {position} 1))"
            index = index if index.isalnum() else self.symbols.define("Int", index)
            self.aggregates.add_witness(segment, index)
            return self.select_item(segment.get_items(index), "1", type)
        whole = SmtList([segment])
        key = self.compute_signature(whole, with_values=False), position
        index, inner_position = (self.get_unknown("Int", role, key) for role in ("index", "inner"))
        if isinstance(segment, Loop):
            self.aggregates.add_witness(segment, index)
            inner, in_bounds = segment.get_items(index), segment.encode_bounds(index)
        else:
            inner, in_bounds = segment.items, "true"
        exists = f"(<= 1 {position} {self.encode_length(whole)})"
        is_item = f"(and {in_bounds} (<= 1 {inner_position} {self.encode_length(inner)}))"
        for symbol in (index, inner_position):
            self.symbols.set_facts(symbol, Facts([f"(=> {exists} {is_item})"]))
        return self.select_item(inner, inner_position, type)

    def encode_inequality(self, one: SmtList, other: SmtList, types: Sequence[DataType]) -> str:
        """Return that two lists of `types` differ. It may be asserted, but not negated."""
        if self.compute_signature(one) == self.compute_signature(other):
            return "false"
        item_types = [*map(get_item_type, types)]
        slots = [*(one.items or ()), *(other.items or ())]
        is_plain = not any(slot.multiplicities for slot in slots)
        if is_plain and one.items is not None and other.items is not None:
            return self._encode_unrolled_inequality(one.items, other.items, item_types)
        position = self.symbols.declare("Int")
        lengths = self.encode_length(one), self.encode_length(other)
        differs = self._encode_difference(
            self.select_item(one, position, item_types[0]),
            self.select_item(other, position, item_types[1]),
            item_types,
        )
        at_position = f"(and (<= 1 {position} {lengths[0]}) {differs})"
        inequality = f"(or {format_call('distinct', *lengths)} {at_position})"
        return join_operands("and", [inequality, self._encode_slot_change(one, other, item_types)])

    def _encode_difference(self, one: SmtValue, other: SmtValue, types: Sequence[DataType]) -> str:
        if isinstance(one.value, SmtList) and isinstance(other.value, SmtList):
            return self.encode_inequality(one.value, other.value, types)
        return f"(not {self.encoder.encode_sameness(one, other)})"

    def _encode_slot_change(self, one: SmtList, other: SmtList, types: Sequence[DataType]) -> str:
        """Return what follows if two lists differ: so does a pair of their segments."""
        if len(one.segments) != len(other.segments):
            return "true"
        changes = []
        for a, b in zip(one.segments, other.segments, strict=True):
            if isinstance(a, Loop) and isinstance(b, Loop) and a.space == b.space:
                index = self.symbols.declare("Int")
                self.aggregates.add_witness(a, index)
                inner = self._encode_slot_change(a.get_items(index), b.get_items(index), types)
                changes.append(f"(and {a.encode_bounds(index)} {inner})")
                changes.append(
                    f"(or (distinct {a.first} {b.first}) (distinct {a.count} {b.count}))"
                )
            elif isinstance(a, SmtValue) and isinstance(b, SmtValue):
                changes.append(f"(distinct {self._weigh_item(a, '1')} {self._weigh_item(b, '1')})")
                changes.append(f"(and {a.present} {self._encode_difference(a, b, types)})")
            elif isinstance(a, Permutation) and isinstance(b, Permutation) and a.key == b.key:
                changes.append(self._encode_slot_change(a.items, b.items, types))
            else:
                return "true"
        return join_operands("or", changes)

    def _encode_unrolled_inequality(
        self, one: list[SmtValue], other: list[SmtValue], types: Sequence[DataType]
    ) -> str:
        for end in (0, -1):
            while one and other and one[end] == other[end]:
                one, other = (items[:-1] if end else items[1:] for items in (one, other))
        index = self.symbols.declare("Int")
        lengths, groups = zip(*(self._index_list(x, index) for x in (one, other)), strict=True)
        differences = (
            f"(and {has_x} {has_y} {self._encode_difference(x, y, types)})"
            for (x, has_x), (y, has_y) in product(*groups)
        )
        return join_operands("or", [format_call("distinct", *lengths), *differences])

    def _index_list(self, items: list[SmtValue], index: str) -> tuple[str, list[Any]]:
        """Return the list's length, and each distinct item with the test that it is at `index`."""
        length, tests = "0", dict[SmtValue, list[str]]()
        for item in items:
            test = f"(and {item.present} (= {index} {length}))"
            tests.setdefault(SmtValue(item.value, item.blank), []).append(test)
            length = self.symbols.define("Int", f"(+ {length} (ite {item.present} 1 0))")
        return length, [(item, join_operands("or", group)) for item, group in tests.items()]


def make_index_list(space: IndexSpace, first: str, count: str) -> SmtList:
    """Return the list of `count` indexes of `space`, from `first`."""
    return SmtList([Loop(space, first, count, lambda index: SmtList([SmtValue(index)]))])
