"""`distinct values` and `sort`, whose items each depend on all the others."""

from collections.abc import Hashable, Sequence
from functools import cache

from rulegen.analysis.smt.lists.operations import ListEncoder
from rulegen.analysis.smt.smtlib import Facts, format_cases, format_if, join_operands
from rulegen.analysis.smt.values import BLANK_VALUE, Loop, Permutation, SmtList, SmtText, SmtValue
from rulegen.datatypes.types import BOOLEAN, INTEGER, DataType

_MAX_VALUE_COUNT = 16
_MAX_SORTED_LENGTH = 32


def encode_distinct(lists: ListEncoder, items: SmtList, type: DataType) -> SmtList:
    """Return `items`, which have `type`, without each later repeat."""
    if items.items is not None:
        return _drop_repeats(lists, items.items)
    key = "distinct", lists.compute_signature(items)
    if (values := _list_possible_values(lists, items, type)) is not None:
        members = (v._replace(present=lists.encode_membership(items, v)) for v in values)
        return SmtList([Permutation(key, SmtList(members))])
    anchor = lists.get_unknown("Bool", key)
    result = _filter_by_unknowns(lists, items, anchor, key)
    is_empty = (f"(= {lists.encode_length(x)} 0)" for x in (items, result))
    lists.symbols.set_facts(anchor, Facts([f"(= {' '.join(is_empty)})"]))
    return result


def _drop_repeats(lists: ListEncoder, items: Sequence[SmtValue]) -> SmtList:
    is_seen, kept = dict[SmtValue, str](), []
    for item in items:
        value = SmtValue(item.value, item.blank)
        if is_seen.get(value) == "true":
            continue
        repeats = (
            join_operands("and", [present, lists.encoder.encode_sameness(value, other)])
            for other, present in is_seen.items()
        )
        is_first = f"(and {item.present} (not {join_operands('or', repeats)}))"
        kept.append(value._replace(present=lists.symbols.define("Bool", is_first)))
        is_seen[value] = join_operands("or", [is_seen.get(value, "false"), item.present])
    return SmtList(kept)


def _list_possible_values(
    lists: ListEncoder, items: SmtList, type: DataType
) -> list[SmtValue] | None:
    """Return constants among which each of `items` is, or None if they are not few."""
    encoder, values = lists.encoder, dict[SmtValue, None]()
    for item in lists.iter_generic_items(items):
        choices: Sequence[object] | None = ()
        if isinstance(item.value, SmtText):
            choices = item.value.values and [*map(encoder.encode_constant, item.value.values)]
        elif type is BOOLEAN:
            choices = "false", "true"
        elif item.value is not None:
            choices = encoder.refinements.choices.get(item.value)
            if choices is None and type is INTEGER:
                bound = encoder.find_upper_bound(f"(abs {item.value})", _MAX_VALUE_COUNT)
                numbers = range(-bound, bound + 1) if bound is not None else ()
                constants = map(encoder.encode_constant, numbers)
                choices = [c for c in constants if encoder.is_possible(f"(= {item.value} {c})")]
        if not choices and item.value is not None:
            return None
        values |= dict.fromkeys(map(SmtValue, choices or ()))
        if item.blank != "false":
            values[BLANK_VALUE] = None
    return [*values] if len(values) <= _MAX_VALUE_COUNT else None


def _filter_by_unknowns(lists: ListEncoder, items: SmtList, anchor: str, key: Hashable) -> SmtList:
    """Return some of `items`. Each test for being kept brings in the facts of `anchor`."""

    def filter_segment(offset: int, segment: object) -> Loop | Permutation | SmtValue:
        if isinstance(segment, Loop):

            @cache
            def get_items(index: str) -> SmtList:
                inner = segment.get_items(index)
                return _filter_by_unknowns(lists, inner, anchor, (key, offset, index))

            return Loop(segment.space, segment.first, segment.count, get_items)
        if isinstance(segment, Permutation):
            inner = _filter_by_unknowns(lists, segment.items, anchor, (key, offset))
            return Permutation(segment.key, inner)
        assert isinstance(segment, SmtValue)
        is_kept = lists.get_unknown("Bool", key, offset)
        lists.symbols.set_facts(is_kept, Facts([anchor]))
        return SmtValue(segment.value, segment.blank, f"(and {segment.present} {is_kept})")

    return SmtList(filter_segment(*pair) for pair in enumerate(items.segments))


def encode_sort(
    lists: ListEncoder, keys: SmtList, items: SmtList, types: Sequence[DataType]
) -> SmtList:
    """Return `items` by ascending `keys`. `types` has the type of a key and that of an item."""
    pairs = lists.zip_items([keys, items], types, lambda *pair: SmtList([SmtValue(pair)]))
    slots = pairs.items
    ranks = [_encode_sort_key(lists, slot.value[0], types[0]) for slot in slots or ()]
    if slots is None or None in ranks or len(slots) > _MAX_SORTED_LENGTH:
        return SmtList([Permutation(("sort", lists.compute_signature(keys)), items)])
    indexes = []
    for offset, rank in enumerate(ranks):
        before = (
            f"(ite (and {slot.present} ({'<=' if i < offset else '<'} {ranks[i]} {rank})) 1 0)"
            for i, slot in enumerate(slots)
            if i != offset
        )
        indexes.append(lists.symbols.define("Int", join_operands("+", before)))
    result = []
    for target in range(len(slots)):
        pairs_by_index = zip(slots, indexes, strict=True)
        cases = [(f"(and {slot.present} (= {i} {target}))", slot) for slot, i in pairs_by_index]
        item = lists.encoder.select_case([(test, slot.value[1]) for test, slot in cases], types[1])
        item = item._replace(present=join_operands("or", (test for test, _ in cases)))
        if any(slot.multiplicities for slot in slots):
            counts = [(test, f"(* 1 {' '.join(slot.multiplicities)})") for test, slot in cases]
            count = lists.symbols.define("Int", format_cases(counts, "1"))
            item = item._replace(multiplicities=(count,))
        result.append(item)
    return SmtList(result)


def _encode_sort_key(lists: ListEncoder, key: SmtValue, type: DataType) -> str | None:
    """Return a number with the order of `key`, or None for open text."""
    if not isinstance(key.value, SmtText):
        return format_if(key.value or "false", "1", "0") if type is BOOLEAN else key.value or "0"
    if key.value.values is None:
        return None
    # The ranks of two keys must agree, so each is among all the texts that are known.
    encoder = lists.encoder
    if not encoder.known_texts.keys() >= {*key.value.values}:
        return None
    ranks = {text: str(rank) for rank, text in enumerate(sorted(encoder.known_texts))}
    return encoder.tabulate_text(key.value, ranks.__getitem__) if key.value.values else "0"
