"""Adverse-action reasons: the points by which a record exceeds a points table's minimum total."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from heapq import nsmallest

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.language import use_locale
from rulegen.model.explanation import Reason
from rulegen.model.rule_sets import RuleSet
from rulegen.model.rules.rule import Rule

_MAX_STATES = 1024
"""The beam width of the search for the minimum. A learned table has too few rules to exceed it."""


class RuleComponent:
    """Rules of a points table that share attributes with each other, and with no other rule."""

    def __init__(self, table: RuleSet, indexes: Sequence[int]) -> None:
        self.table = table
        self.indexes = indexes
        """The indexes into `table.rules`, in ascending order."""
        self._points = {i: Decimal(str(table.rules[i].outcome)) for i in indexes}
        self._negations: dict[int, str] = {}

    @cached_property
    def best_matches(self) -> frozenset[int]:
        """The indexes of the rules that match a record with the minimum total.

        This is dynamic programming over the attributes. A state is the bit mask of the rules that
        still match, and that test an attribute which is yet to be assigned.
        """
        rules = [self.table.rules[index] for index in self.indexes]
        planes = _split_into_bit_planes([*self._points.values()])
        names = list(dict.fromkeys(*rule.region for rule in rules))
        completed_at: dict[str, int] = defaultdict(int)
        for bit, rule in enumerate(rules):
            completed_at[max(rule.region, key=names.index)] |= 1 << bit
        states = {(1 << len(rules)) - 1: (0, 0)}
        for name in names:
            successors: dict[int, tuple[int, int]] = {}
            for passing in _list_passing_masks(self.table.by_name[name], rules):
                for pending, (total, matched) in states.items():
                    completed = pending & passing & completed_at[name]
                    state = pending & passing & ~completed
                    points = sum(n * (completed & mask).bit_count() for n, mask in planes)
                    if state not in successors or total + points < successors[state][0]:
                        successors[state] = total + points, matched | completed
            states = dict(nsmallest(_MAX_STATES, successors.items(), key=lambda item: item[1]))
        return frozenset(self.indexes[bit] for bit in _iter_bits(states[0][1]))

    def find_reasons(self, matches: frozenset[int]) -> dict[int, Reason]:
        """Return the reasons by rule index, for a record that matches the rules in `matches`.

        A rule loses points if it adds some that the best record avoids, or subtracts some that
        only the best record gets. A difference in the record's favour is deducted from the loss
        whose rule has the most similar attributes, such as another bin of the same attribute.
        """
        rules, best = self.table.rules, self.best_matches
        differences = {index: self.get_deviation(index) for index in sorted(matches ^ best)}
        losses = {index: points for index, points in differences.items() if points > 0}
        for index, points in differences.items():
            if points >= 0:
                continue
            names = rules[index].region.keys()
            distances = {other: len(names ^ rules[other].region.keys()) for other in losses}
            remainder = -points
            for other in sorted(losses, key=distances.__getitem__):
                deduction = min(remainder, losses[other])
                losses[other] -= deduction
                remainder -= deduction
        return {
            index: Reason(
                rules[index].id, to_int_if_integral(float(points)), self.describe_deviation(index)
            )
            for index, points in losses.items()
            if points > 0
        }

    def get_deviation(self, index: int) -> Decimal:
        """Return the points that a record loses if it differs from the best one on rule `index`."""
        return -self._points[index] if index in self.best_matches else self._points[index]

    def describe_deviation(self, index: int) -> tuple[str, ...]:
        """Return the conditions of rule `index`, or their negation if the best record matches."""
        if index not in self.best_matches:
            return self.table.rules[index].condition_texts
        if index not in self._negations:
            attributes = self.table.by_name
            with use_locale(None):
                self._negations[index] = ", or ".join(
                    attributes[name].describe(attributes[name].domain - values)
                    for name, values in self.table.rules[index].region.items()
                )
        return (self._negations[index],)


def split_into_components(table: RuleSet) -> tuple[RuleComponent, ...]:
    """Return the connected components of the conditional rules of `table`."""
    connected: dict[str, frozenset[str]] = {}
    for names in {frozenset(rule.region) for rule in table.rules}:
        merged = names.union(*(connected.get(name, ()) for name in names))
        connected |= dict.fromkeys(merged, merged)
    groups: dict[frozenset[str], list[int]] = defaultdict(list)
    for index, rule in enumerate(table.rules):
        if rule.region:
            groups[connected[next(iter(rule.region))]].append(index)
    return tuple(RuleComponent(table, indexes) for indexes in groups.values())


def rank_reasons(
    components: Sequence[RuleComponent], rule_ids: Collection[str]
) -> tuple[Reason, ...]:
    """Return the reasons of a record that matches `rule_ids`, by points lost and then by row."""
    reasons: dict[int, Reason] = {}
    for component in components:
        rules = component.table.rules
        matches = frozenset(index for index in component.indexes if rules[index].id in rule_ids)
        reasons |= component.find_reasons(matches)
    return tuple(reasons[i] for i in sorted(reasons, key=lambda i: (-reasons[i].points, i)))


def find_unit(numbers: Iterable[Decimal]) -> int:
    """Return the least power of 10 that makes each of `numbers` whole."""
    exponents = (int(number.normalize().as_tuple().exponent) for number in numbers)
    return int(10 ** -min([0, *exponents]))


def _split_into_bit_planes(points: Sequence[Decimal]) -> list[tuple[int, int]]:
    """Return signed powers of 2, each with the bit mask of the scaled `points` that contain it.

    A total then takes one population count for each power, however many rules match.
    """
    unit, planes = find_unit(points), defaultdict[int, int](int)
    for bit, number in enumerate(points):
        for exponent in _iter_bits(abs(int(number * unit))):
            planes[(1 if number > 0 else -1) << exponent] |= 1 << bit
    return [*planes.items()]


def _list_passing_masks(attribute: Attribute, rules: Sequence[Rule]) -> list[int]:
    """Return the distinct bit masks of the `rules` that one value of `attribute` does not fail.

    A blank counts as a value only if some rule accepts it, as otherwise it is merely unscored.
    """
    untested = blank = 0
    toggles: dict[float, int] = dict.fromkeys(attribute.domain.edges, 0)
    for bit, rule in enumerate(rules):
        if (values := rule.region.get(attribute.name)) is None:
            untested |= 1 << bit
            continue
        blank |= values.blank << bit
        for edge in values.edges:
            toggles[edge] = toggles.get(edge, 0) ^ 1 << bit
    masks, passing = [], untested
    for edge in sorted(toggles):
        passing ^= toggles[edge]
        if edge in attribute.domain:
            masks.append(passing)
    if blank or not masks:
        masks.append(untested | blank)
    return list(dict.fromkeys(masks))


def _iter_bits(mask: int) -> Iterator[int]:
    """Yield the index of each bit that is set in `mask`, from the lowest."""
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1
