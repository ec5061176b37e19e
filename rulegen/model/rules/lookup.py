"""A long table of plain keys, as a map from each key to its rule."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple, cast

from rulegen.datatypes.attribute import Attribute, Value
from rulegen.datatypes.value_set import Code, ValueSet
from rulegen.expr.typed_ast import Formula
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.tree import Leaf
lazy from rulegen.model.rule_sets import SingleHit

MIN_KEY_COUNT = 100
"""A table with fewer keys reads better as rules, and is about as fast."""
_MAX_OTHER_RULE_COUNT = 32


class Lookup(NamedTuple):
    """The rule that decides each key, and the few rules that decide every other record."""

    attributes: Sequence[Attribute]
    rules: dict[tuple[float, ...], Rule]
    """By the code of each of `attributes`. Each gives constants."""
    fallback: Leaf

    def decode_key(self, codes: Sequence[Code]) -> tuple[Value, ...]:
        return tuple(map(Attribute.decode, self.attributes, codes, strict=True))


def find_lookup(ruleset: SingleHit) -> Lookup | None:
    """Return `ruleset` as a lookup, if nearly every rule names one value in every column."""
    if len(ruleset.rules) < MIN_KEY_COUNT or ruleset.comparisons:
        return None
    names = [*ruleset.by_name]
    rules: dict[tuple[float, ...], Rule] = {}
    others: list[Rule] = []
    for rule in ruleset.rules:
        if (key := _find_key(rule, ruleset.attributes)) is None:
            others.append(rule)
            if len(others) > _MAX_OTHER_RULE_COUNT:
                return None
        elif not any(other.matches(dict(zip(names, key, strict=True))) for other in others):
            rules.setdefault(key, rule)
    if len(rules) < MIN_KEY_COUNT:
        return None
    if not (others or ruleset.has_gaps):  # A leaf without a gap needs a rule.
        others.append(next(reversed(rules.values())))
    return Lookup(ruleset.attributes, rules, Leaf(tuple(others), ruleset.has_gaps))


def _find_key(rule: Rule, attributes: Sequence[Attribute]) -> tuple[float, ...] | None:
    """Return the only codes that `rule` matches, unless there are more or it has a formula."""
    key = tuple([_find_only_code(x, rule.region.get(x.name, x.domain)) for x in attributes])
    has_formula = any(isinstance(label, Formula) for label in rule.result.labels)
    return None if None in key or has_formula else cast(tuple[float, ...], key)


def _find_only_code(attribute: Attribute, values: ValueSet) -> Code:
    """Return the code of the one value in `values`. Blank and unlisted text are no keys."""
    if values.blank or len(values.edges) != 2:
        return None
    start, stop = values.edges
    is_unlisted = attribute.is_enumerated and start == len(attribute.choices)
    is_single = isfinite(start) and attribute.step_up(start) == stop
    return start if is_single and not is_unlisted else None
