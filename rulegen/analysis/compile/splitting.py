"""Chooses how to split an ordered list of rules, if any split is worth making.

The split is on the rules' own limits. Of those that do not make the code longer, the one wins that
gains the most information about the rules' outcomes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import log2
from operator import attrgetter
from typing import Any

from msgspec import Struct

from rulegen.analysis.compile.cuts import Branches, split_between_groups, split_in_two
from rulegen.datatypes import Region, ValueSet
from rulegen.model import Result, Rule, Split

LONG_CHAIN = 32
"""A chain of more rules than this is slow to run and to prove, so worth some copying to cut."""
_MAX_UNHALVED_RULES = 4
_MAX_CACHED_CUTS = 4096
"""A cap on memory, for tables whose limits do not repeat."""


class LiveRule(Struct, frozen=True, gc=False):
    """A rule that still applies in a region, its index in the list, and its undecided tests."""

    position: int
    rule: Rule
    tests: Region


class _RuleGroup(Struct, gc=False):
    """Rules that every split of one attribute sends the same way."""

    test: ValueSet | None
    """Their test of the attribute, if they have one."""
    values: ValueSet
    """The values at which they can be the first to match."""
    rules: list[LiveRule]


class _Cut:
    """A split with a cache of its routes, as the same split is tried all over a table."""

    def __init__(self, name: str, branches: Branches) -> None:
        self.split = Split(name, branches)
        self._routes: dict[object, list[tuple[int, ValueSet | None]]] = {}

    def route(self, group: _RuleGroup) -> list[tuple[int, ValueSet | None]]:
        """Return the branches that some rules take, each with what is left of their test there."""
        if (route := self._routes.get(key := (group.test, group.values))) is None:
            indexes, branches = self.split.find_branches(group.values), self.split.values
            route = [(i, _restrict_test(group.test, branches[i])) for i in indexes]
            self._routes[key] = route
        return route


class SplitCandidate(Struct, frozen=True):
    """A split, and the rules of each branch with what is left of their test of its attribute."""

    split: Split
    parts: list[list[tuple[list[LiveRule], ValueSet | None]]]
    growth: float
    """The size of the code with this split, as a share of its size as one chain."""
    is_partition: bool
    """Whether it separates the rules and copies none."""

    def iter_branch_rules(self) -> Iterator[list[LiveRule]]:
        """Yield the rules that still apply in each branch."""
        name = self.split.attribute
        for part in self.parts:
            rules = [_replace_test(live, name, test) for group, test in part for live in group]
            yield sorted(rules, key=attrgetter("position"))


class Splitter:
    """Finds the splits of one list of rules."""

    def __init__(self) -> None:
        self._cuts: dict[object, list[_Cut]] = {}

    def choose_split(
        self, rules: Sequence[LiveRule], region: Region, max_growth: float
    ) -> SplitCandidate | None:
        """Return the split to make, or None if a chain is better.

        To cut a long chain, the code may grow by the factor `max_growth`, and otherwise not at all.
        """
        size = len(rules) + sum([len(live.tests) for live in rules])
        max_growth = max(max_growth, 1) if len(rules) > LONG_CHAIN else 1
        sole_tests = {name for live in rules if len(live.tests) == 1 for name in live.tests}
        groups: dict[str, list[_RuleGroup]] = {}

        def evaluate(names: Iterable[str], get_cuts: Any) -> Iterator[SplitCandidate]:
            for name in names:
                for cut in get_cuts(name, groups[name], region[name]) if groups[name] else ():
                    if candidate := _evaluate_cut(groups[name], cut, size, max_growth):
                        yield candidate

        # A partition beats any other split, and there is none where a rule takes every branch.
        common = set(rules[0].tests).intersection(*[live.tests for live in rules])
        for name in region:
            if name in common or name in sole_tests:
                groups[name] = _group_rules(rules, name, region[name], name in sole_tests)
        names = [n for n in groups if all(group.values != region[n] for group in groups[n])]
        candidates = [*evaluate(names, self._get_group_cuts)]
        if not (best := [x for x in candidates if x.is_partition]):
            for name in region.keys() - groups:
                groups[name] = _group_rules(rules, name, region[name], False)
            candidates += evaluate([n for n in region if n not in names], self._get_group_cuts)
            candidates.sort(key=lambda x: [*region].index(x.split.attribute))
            if len(rules) > _MAX_UNHALVED_RULES and all(x.growth > 1 for x in candidates):
                candidates += evaluate(region, _generate_binary_cuts)
            best = [x for x in candidates if x.is_partition]
            best = best or [x for x in candidates if x.growth <= 1]
        if len(best) > 1:
            # Rounded, so that the last bit of a logarithm cannot break a tie differently elsewhere.
            return min(best, key=lambda x: (round(_compute_entropy(x), 9), x.growth))
        best = best or [x for x in candidates if _can_reach_short_chains(x, len(rules), max_growth)]
        return min(best, key=attrgetter("growth"), default=None)

    def _get_group_cuts(self, name: str, groups: list[_RuleGroup], domain: ValueSet) -> list[_Cut]:
        tested = dict.fromkeys([group.values for group in groups if group.test is not None])
        if (cuts := self._cuts.get(key := (name, domain, frozenset(tested)))) is None:
            cuts = [_Cut(name, branches) for branches in split_between_groups(tested, domain)]
            if len(self._cuts) == _MAX_CACHED_CUTS:
                self._cuts.clear()
            self._cuts[key] = cuts
        return cuts


def _generate_binary_cuts(name: str, groups: list[_RuleGroup], domain: ValueSet) -> list[_Cut]:
    counts: dict[ValueSet, int] = defaultdict(int)
    for group in groups:
        if group.test is not None:
            counts[group.values] += len(group.rules)
    return [_Cut(name, branches) for branches in split_in_two(counts, domain)]


def _can_reach_short_chains(candidate: SplitCandidate, rules: int, max_growth: float) -> bool:
    """Return whether splits like `candidate` would reach short chains within `max_growth`."""
    longest = max(sum(len(members) for members, _ in part) for part in candidate.parts)
    needed = log2(candidate.growth) * log2(rules / LONG_CHAIN)
    return round(log2(rules / longest) * log2(max_growth) - needed, 9) > 0


def _group_rules(
    rules: Sequence[LiveRule], name: str, domain: ValueSet, has_sole_test: bool
) -> list[_RuleGroup]:
    """Group `rules` by their test of `name`. Return no groups if a split would copy most rules."""
    rules_by_test: dict[ValueSet | None, list[LiveRule]] = defaultdict(list)
    for live in rules:
        rules_by_test[live.tests.get(name)].append(live)
    if name not in rules[0].tests and 2 * len(rules_by_test.get(None, ())) > len(rules):
        return []
    if has_sole_test:
        return _group_with_shadowing(rules, name, domain)
    return [_RuleGroup(t, domain if t is None else t, group) for t, group in rules_by_test.items()]


def _group_with_shadowing(rules: Sequence[LiveRule], name: str, free: ValueSet) -> list[_RuleGroup]:
    """Group `rules`, of which some test only `name`, and so shadow those values for later ones."""
    rules_by_test: dict[tuple[ValueSet | None, ValueSet], list[LiveRule]] = defaultdict(list)
    # Subtracting scattered keys from `free` one at a time would take quadratic time.
    atoms, taken = _find_atoms(rules, name) if len(rules) > LONG_CHAIN else (), set[ValueSet]()
    for live in rules:
        test = live.tests.get(name)
        if taken and test not in atoms:
            free, taken = free - ValueSet.union(taken), set()
        if not free:
            break
        if test is None:
            rules_by_test[None, free].append(live)
        elif test not in taken and (remainder := test & free):
            rules_by_test[test, remainder].append(live)
            if len(live.tests) == 1 and test in atoms:
                taken.add(test)
            elif len(live.tests) == 1:
                free -= test
    return [_RuleGroup(*sets, members) for sets, members in rules_by_test.items()]


def _find_atoms(rules: Sequence[LiveRule], name: str) -> set[ValueSet]:
    """Return the tests of `name` that are one span which no test divides. They are disjoint."""
    tests = {live.tests[name] for live in rules if name in live.tests}
    spans = {*pairwise(sorted({*test.edges for test in tests}))}
    return {test for test in tests if test.edges in spans and not test.blank}


def _evaluate_cut(
    groups: Sequence[_RuleGroup], cut: _Cut, size: int, max_growth: float
) -> SplitCandidate | None:
    """Route `groups` through `cut`. Return None once the copies exceed `size * max_growth`."""
    parts: list[list[tuple[list[LiveRule], ValueSet | None]]] = [[] for _ in cut.split.values]
    new_size, is_partition = len(parts) - 1, True
    for group in groups:
        rules, route = group.rules, cut.route(group)
        tests = len(rules) if group.test is None else 0
        for live in rules:
            tests += len(live.tests)
        for i, remainder in route:
            parts[i].append((rules, remainder))
            new_size += tests if remainder is None else tests + len(rules)
        is_partition = is_partition and len(route) == 1
        if new_size > size * max_growth and not is_partition:
            return None
    new_size += (empty := parts.count([]))
    if is_partition and len(parts) - empty > 1:
        return SplitCandidate(cut.split, parts, min(new_size / size, 1), True)
    is_allowed = new_size <= size * max_growth
    return SplitCandidate(cut.split, parts, new_size / size, False) if is_allowed else None


def _restrict_test(test: ValueSet | None, branch: ValueSet) -> ValueSet | None:
    """Return `test` restricted to `branch`, or None if it holds in all of `branch`."""
    return None if test is None or test.covers(branch) else test & branch


def _replace_test(live: LiveRule, name: str, values: ValueSet | None) -> LiveRule:
    if live.tests.get(name) is values:
        return live
    tests = dict(live.tests)
    if values is None:
        del tests[name]
    else:
        tests[name] = values
    return LiveRule(live.position, live.rule, tests)


def _compute_entropy(candidate: SplitCandidate) -> float:
    """Return the entropy of the rules' outcomes after a split. The least is the greatest gain."""
    bits, total = 0.0, 0
    for part in candidate.parts:
        counts: dict[Result, int] = {}
        size = 0
        for rules, _ in part:
            size += len(rules)
            for live in rules:
                result = live.rule.result
                counts[result] = counts.get(result, 0) + 1
        total += size
        for count in counts.values():
            bits += count * log2(size / count)
    return bits / total
