"""Aligns two models' attributes on common codes, so that their decisions can be compared.

An attribute may have its values in another order, be an integer in one model only, or accept more.
Decisions are compared on the records that both accept, and the rest is a change of inputs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from math import inf
from operator import and_
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.types import CATEGORY, INTEGER, NUMBER
from rulegen.datatypes.value_set import Code
from rulegen.model import Condition, Result, Rule, RuleSet, SingleHit
from rulegen.model.rules.tree import map_tree

_RESPELLINGS = str.upper, str.lower, str.title, str.swapcase, " {}".format


class AttributePair(Struct, frozen=True):
    """One attribute in two models. Shared values have equal codes in `intersection` and `union`."""

    old: Attribute
    new: Attribute
    intersection: Attribute
    union: Attribute

    def get_accepted_values(self, side: Attribute) -> ValueSet:
        """Return the values of `union` that `side` accepts, ignoring its number of decimals."""
        return make_recoder(side, self.union, any_spelling=True)(side.domain)

    @property
    def differs_in_spelling(self) -> bool:
        """Whether only one model tells texts apart by their letter case, or by their padding."""
        return is_comparable(self.old, self.new) and self.old.text_options != self.new.text_options

    def find_codes(self, texts: Iterable[str]) -> dict[str, int]:
        """Return the code in `union` of each of `texts` that both models read as a listed one."""
        codes = {_encode_text(self.old, self.new, v): i for v, i in self.union.index.items()}
        readings = {text: _encode_text(self.old, self.new, text) for text in texts}
        return {text: codes[reading] for text, reading in readings.items() if reading in codes}


def is_comparable(old: Attribute, new: Attribute) -> bool:
    """Return whether `old` and `new` have types of the same family."""
    return old.type.base_type is new.type.base_type


def get_max_decimals(attribute: Attribute) -> float:
    """Return the maximum number of decimals in a value of `attribute`."""
    if attribute.type is not NUMBER:
        return 0
    return inf if attribute.places is None else attribute.places


def pair_attribute(old: Attribute, new: Attribute, constants: Iterable[str] = ()) -> AttributePair:
    """Return `old` and `new` with their intersection and union, which have the labels of `new`.

    `constants` are the texts to try with padding, if formulas read the attribute.
    """
    if old == new:
        return AttributePair(old, new, new, new)
    intersection = replace(new, optional=old.optional and new.optional)
    union = replace(new, optional=old.optional or new.optional)
    if not is_comparable(old, new):
        intersection = replace(intersection, type=CATEGORY, values=(), unknown="error")
    elif new.type.is_categorical:
        texts = _list_distinct_texts(old, new, constants)
        stricter = max(old, new, key=lambda side: (not side.normalize, side.case_sensitive))
        shared = tuple(t for t in texts if _is_accepted(old, t) and _is_accepted(new, t))
        is_open = [side.unknown != "error" for side in (old, new)]
        intersection = replace(
            copy_text_options(stricter, intersection),
            type=new.type if shared == new.values else CATEGORY,
            values=shared,
            unknown="other" if all(is_open) else "error",
        )
        union = replace(
            copy_text_options(stricter, union),
            type=CATEGORY,
            values=tuple(dict.fromkeys((*shared, *texts))),
            unknown="other" if any(is_open) else "error",
        )
    elif not new.is_enumerated:
        is_mixed = old.type != new.type
        low, high = _select_bound(max, old.min, new.min), _select_bound(min, old.max, new.max)
        intersection = replace(
            intersection,
            type=INTEGER if is_mixed else new.type,
            min=low,
            max=high,
            excludes_min=(">", low) in (*old.bounds, *new.bounds),
            excludes_max=("<", high) in (*old.bounds, *new.bounds),
            places=None if is_mixed else _select_bound(min, old.places, new.places),
        )
        widest = NUMBER if is_mixed else new.type
        union = replace(union, type=widest, min=None, max=None, places=None)
    return AttributePair(old, new, intersection, union)


def copy_text_options(source: Attribute, target: Attribute) -> Attribute:
    """Return `target` with the `text_options` of `source`."""
    return replace(target, case_sensitive=source.case_sensitive, normalize=source.normalize)


def _list_distinct_texts(old: Attribute, new: Attribute, constants: Iterable[str]) -> list[str]:
    """Return one text for each pair of codes that `old` and `new` give to a listed value."""
    texts = [*new.values, *old.values]
    if old.text_options != new.text_options:
        texts += [convert(text) for convert in _RESPELLINGS for text in texts]
        texts += [""] if old.accepts_empty_text != new.accepts_empty_text else []
    by_codes: dict[tuple[Code, ...], str] = {}
    for text in texts:
        by_codes.setdefault(_encode_text(old, new, text), text)
    distinct = [*by_codes.values()]
    if old.normalize != new.normalize:
        # A formula can tell these from the stripped texts, though no rule's cell does.
        distinct += (f" {text}" for text in constants if f" {text}" not in distinct)
    return distinct


def _encode_text(old: Attribute, new: Attribute, text: object) -> tuple[Code, ...]:
    """Return the code of `text` in each attribute, or -1 where it is refused."""
    return tuple(side.encode(text) if _is_accepted(side, text) else -1 for side in (old, new))


def _is_accepted(attribute: Attribute, text: object) -> bool:
    if text in attribute.index:
        return True
    try:
        attribute.encode(text)
    except ValueError:
        return False
    return True


def _select_bound(choose: Callable[..., Any], *bounds: object) -> Any:
    return choose((bound for bound in bounds if bound is not None), default=None)


def make_recoder(
    source: Attribute, target: Attribute, *, any_spelling: bool = False
) -> Callable[[ValueSet], ValueSet]:
    """Return a function from a set in the source's codes to the target's values that fall in it.

    With `any_spelling`, a closed `source` reads the target's values as it reads a record's.
    """
    if not is_comparable(source, target):
        return lambda values: ValueSet(blank=values.blank and target.optional)
    if not source.is_enumerated:
        return lambda values: _recode_spans(values, source, target)
    target_codes: dict[Code, list[int]] = defaultdict(list)
    reads_text = any_spelling or source.unknown != "error"
    for code, value in enumerate(target.choices):
        if value in source.index or (reads_text and _is_accepted(source, value)):
            target_codes[source.encode(value)].append(code)
    if target.unknown == "other" and source.unknown != "error":
        other_code = len(source.values) if source.unknown == "other" else None
        target_codes[other_code].append(len(target.values))

    def recode_choices(values: ValueSet) -> ValueSet:
        codes = [*values.list_indexes(), None] if values.blank else values.list_indexes()
        recoded = (*target_codes.get(code, ()) for code in codes)
        return ValueSet.from_indexes(recoded, values.blank and target.optional)

    return recode_choices


def _recode_spans(values: ValueSet, source: Attribute, target: Attribute) -> ValueSet:
    # Against no bounds, so that the source's own `min` and `max` come out as limits too.
    spans: Iterator[ValueSet] = (
        reduce(and_, (target.select(*limit) for limit in limits), target.domain)
        for limits in source.iter_limits(values & source.domain, source.unbounded)
    )
    return ValueSet(ValueSet.union(spans).edges, values.blank and target.optional)


def recode_ruleset[Table: RuleSet](
    table: Table, attributes: Mapping[str, Attribute], columns: Sequence[int] | None = None
) -> Table:
    """Return the rules and tree of `table` in the codes of those `attributes` that it tests.

    With `columns`, each result is the values of those outcome columns, with dates as objects.
    """
    targets = {name: attributes.get(name, source) for name, source in table.by_name.items()}
    recoders = {
        name: cache(make_recoder(source, targets[name], any_spelling=True))
        for name, source in table.by_name.items()
        if source != targets[name]
    }

    def recode_values(name: str, values: ValueSet) -> ValueSet:
        return recoders[name](values) if name in recoders else values

    @cache
    def select_columns(result: Result) -> Result:
        if columns is None:
            return result
        values: list[Any] = [table.outcomes[i].to_value(result.labels[i]) for i in columns]
        return Result.from_labels(*values)

    def recode_rule(rule: Rule) -> Rule:
        conditions = (Condition(targets[n], recode_values(n, v)) for n, v in rule.region.items())
        return replace(rule, conditions=tuple(conditions), result=select_columns(rule.result))

    if not recoders and all(select_columns(rule.result) == rule.result for rule in table.rules):
        return table
    rules = {rule.id: recode_rule(rule) for rule in table.rules}
    if isinstance(table, SingleHit):
        table = replace(table, tree=map_tree(table.tree, rules, recode_values))
    return replace(table, rules=tuple(rules.values()))
