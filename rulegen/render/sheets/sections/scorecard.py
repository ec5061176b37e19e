"""A table of points as a scorecard: under each attribute's name, bands that exclude each other."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from rulegen.datatypes import ValueSet
from rulegen.language import _
from rulegen.model import Rule, RuleSet
from rulegen.model.quality.evidence import POINTS
from rulegen.render.sheets.rules import SheetRule, build_sheet_rule
from rulegen.text import escape_controls


def build_sheet_rules(ruleset: RuleSet, rules: Sequence[Rule]) -> tuple[SheetRule, ...]:
    """Return the text of `rules`, which are the first of `ruleset`, with a scorecard's headings."""
    texts = [build_sheet_rule(ruleset, rule) for rule in rules]
    for index, heading in _list_headings(ruleset):
        if index < len(texts):
            texts[index] = replace(texts[index], heading=heading)
    return tuple(texts)


def _list_headings(ruleset: RuleSet) -> Iterator[tuple[int, str]]:
    """Yield the index of each group's first rule with its heading, if `ruleset` is a scorecard."""
    if ruleset.name.rpartition(" ")[2] != POINTS or ruleset.hit_policy != "sum":
        return
    groups = [(name, [*rules]) for name, rules in groupby(ruleset.rules, _get_sole_attribute)]
    names = [name for name, _rules in groups]
    bands = {name: [rule.region[name] for rule in rules] for name, rules in groups if name}
    if not bands or len(names) > len({*names}) or not all(map(_are_disjoint, bands.values())):
        return
    index = 0
    for name, rules in groups:
        if name is None:
            yield index, _("Further rules: each that matches adds its points")
        else:
            attribute = ruleset.by_name[name]
            title = escape_controls(attribute.title)
            is_complete = not (attribute.domain - ValueSet.union(bands[name])).edges
            yield index, title if is_complete else _("{name} (any other value adds 0)", name=title)
        index += len(rules)


def _get_sole_attribute(rule: Rule) -> str | None:
    return next(iter(rule.region)) if len(rule.region) == 1 else None


def _are_disjoint(sets: Sequence[ValueSet]) -> bool:
    covered = ValueSet()
    for values in sets:
        if covered & values:
            return False
        covered |= values
    return True
