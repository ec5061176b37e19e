"""Compiles an ordered list of rules into a tree that finds the first of them to match.

A full tree can be exponentially larger than its list. So a node is split only while that pays, and
then keeps its rules as a chain: tree and chains together stay within about twice the list's size.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.compile.splitting import LONG_CHAIN, LiveRule, Splitter
from rulegen.analysis.overlaps import find_first_matches, is_covered
from rulegen.datatypes import Region, ValueSet
from rulegen.datatypes.regions import Budget, find_open_tests
from rulegen.datatypes.types import CATEGORY
from rulegen.memory import disable_gc
from rulegen.model import Leaf, Node, Result, Rule, Split
from rulegen.model.rules.tree import unfold

_MAX_GROWTH = 2.0
_MAX_DEPTH = 40
"""Splits that peel off one rule at a time cost a pass each, and read no better than a chain."""
_SHORT_CHAIN = 12


class _Subregion(Struct, frozen=True):
    """A region, the rules that still apply there, and how much further the tree may grow."""

    region: Region
    rules: list[LiveRule]
    max_growth: float = _MAX_GROWTH
    depth: int = 0
    result: Result | None = None
    """What every record here gets, once that is known."""


@disable_gc()
def compile_rules(rules: Sequence[Rule], domain: Region, budget: Budget | None = None) -> Node:
    """Return a tree that decides as the list does. Where no rule matches, a leaf has a gap."""
    budget, splitter = budget or Budget(), Splitter()
    attributes = {test.attribute.name: test.attribute for rule in rules for test in rule.conditions}

    def expand(part: _Subregion) -> Leaf | tuple[Split, list[_Subregion]]:
        if part.result is not None:
            return Leaf(_select_reachable(part, budget))
        best = None
        if part.rules and part.depth < _MAX_DEPTH:
            best = splitter.choose_split(part.rules, part.region, part.max_growth)
        if best is None:
            return Leaf(_select_reachable(part, budget), gap=not _is_complete(part, budget))
        children, max_growth = [], part.max_growth / best.growth
        for i, live in enumerate(best.iter_branch_rules()):
            child = _Subregion(best.split.narrow(part.region, i), live, max_growth, part.depth + 1)
            children.append(_mark_uniform(child, budget))
        name = best.split.attribute
        children = _merge_uniform(children, name, anywhere=attributes[name].type is CATEGORY)
        if len(children) == 1:
            return Leaf(_select_reachable(children[0], budget))
        return Split(name, tuple([child.region[name] for child in children])), children

    root = _Subregion(domain, _select_live_rules(rules, domain))
    return unfold(_mark_uniform(root, budget), expand)


def _select_live_rules(rules: Sequence[Rule], region: Region) -> list[LiveRule]:
    """Return the rules that meet the region, up to the first that covers it."""
    live_rules = []
    for position, rule in enumerate(rules):
        if (tests := find_open_tests(rule.region, region)) is not None:
            tests = {name: values & region[name] for name, values in tests.items()}
            live_rules.append(LiveRule(position, rule, tests))
            if not tests:
                break
    return live_rules


def _is_complete(part: _Subregion, budget: Budget) -> bool:
    """Whether every record of the part matches a rule."""
    if part.rules and not part.rules[-1].tests:
        return True
    return is_covered(part.region, [live.tests for live in part.rules], budget)


def _mark_uniform(part: _Subregion, budget: Budget) -> _Subregion:
    """Set `part.result` if its few rules all give one result and leave no gap."""
    if len(part.rules) <= LONG_CHAIN:
        results = {live.rule.result for live in part.rules}
        if len(results) == 1 and _is_complete(part, budget):
            return replace(part, result=results.pop())
    return part


def _merge_uniform(parts: Sequence[_Subregion], name: str, anywhere: bool) -> list[_Subregion]:
    """Merge those of `parts` that have the same result: adjacent ones only, unless `anywhere`."""
    merged_parts: list[_Subregion] = []
    latest: dict[Result | None, int] = {}
    for part in parts:
        index = None if part.result is None else latest.get(part.result)
        if index is not None and (merged := _merge_pair(merged_parts[index], part, name, anywhere)):
            merged_parts[index] = merged
        else:
            latest[part.result] = len(merged_parts)
            merged_parts.append(part)
    return merged_parts


def _merge_pair(a: _Subregion, b: _Subregion, name: str, anywhere: bool) -> _Subregion | None:
    one, other = a.region[name], b.region[name]
    values = ValueSet.union((one, other))
    rules = {live.position: live for live in (*a.rules, *b.rules)}
    touch = len(values.edges) <= max(len(one.edges), len(other.edges))
    if len(rules) > LONG_CHAIN or not (anywhere or touch):
        return None
    return replace(a, region={**a.region, name: values}, rules=[rules[i] for i in sorted(rules)])


def _select_reachable(part: _Subregion, budget: Budget) -> tuple[Rule, ...]:
    """Return the rules of `part`. A short chain loses those that earlier ones together shadow."""
    rules = [live.rule for live in part.rules]
    if not 1 < len(rules) <= _SHORT_CHAIN:
        return tuple(rules)
    return tuple(rule for rule, _ in find_first_matches(rules, part.region, budget))
