"""Answers a consultation's queries with regions, if one flat table gives the outcome."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.analysis.compare import find_differences
from rulegen.analysis.consult import results
from rulegen.analysis.consult.results import Conclusions, Counterfactual, compute_distance
from rulegen.analysis.documents import Record, select_records
from rulegen.analysis.overlaps import RegionIndex, find_reachable_rules
from rulegen.datatypes import Region, Value, ValueSet, regions
from rulegen.datatypes.regions import Budget, StepLimitExceededError, intersect, subtract
from rulegen.datatypes.value_set import FULL_SET, Code
from rulegen.model import Leaf, Model, Node, Result, Rule, Split
from rulegen.model.explanation import Step
from rulegen.model.rules.tree import FlatTable, unfold

_MAX_SEARCH_STEPS = 100_000
"""For the proof that a question is needless. It is quicker to ask than to spend more."""
_MAX_ASSUMPTION_COST = 3
"""More assumptions than these cost the same, as finding the fewest can take exponential time."""


class _ChainRule(NamedTuple):
    """The rule at `position` in a leaf, which decides wherever no earlier one matches."""

    chain: RegionIndex
    position: int


class RegionSearch:
    """Searches the records that fit `answers`. `table` gives the columns of `model`'s outcome."""

    def __init__(self, model: Model, table: FlatTable, answers: Mapping[str, Value]) -> None:
        self._model, self._table, self._answers = model, table, answers
        self._region = select_records(model, answers)

    def _list_reachable(self) -> Iterator[tuple[Rule | None, Region]]:
        ids = {None, *(rule.id for rule in self._table.rules)}
        return find_reachable_rules(self._table.tree, self._region, ids, Budget())

    def _make_record(self, region: Region, changed: Iterable[str] = ()) -> Record:
        answers = {name: value for name, value in self._answers.items() if name not in changed}
        return regions.generate_example(region, self._model.attributes) | answers

    @cached_property
    def is_settled(self) -> bool:
        outcomes = (rule and rule.result for rule, _ in self._list_reachable())
        first = next(outcomes)
        return all(outcome == first for outcome in outcomes)

    def find_deciding_pair(self, name: str) -> tuple[Record, ...] | None:
        """Return two records that differ in the input `name` only, and in their outcome.

        Return None if there are none, and no records if the search reaches its limit.
        """
        tree, attribute = self._table.tree, self._model.by_name[name]
        value = attribute.generate_example(attribute.domain)
        fixed = _fix_input(tree, self._region, name, attribute.encode(value))
        budget = Budget(_MAX_SEARCH_STEPS)
        with suppress(StepLimitExceededError):
            for difference in find_differences(tree, fixed, self._region, budget):
                return (record := self._make_record(difference.region)), record | {name: value}
            return None
        return ()

    def conclude(self, steps: dict[str, Step]) -> Conclusions:
        """Return the conclusions, given the `steps` whose inputs all have an answer."""
        model = self._model
        parts = {rule and rule.id: region for rule, region in self._list_reachable()}
        rules = [rule for rule in self._table.rules if rule.id in parts]
        ids_by_result: dict[Result, list[str]] = defaultdict(list)
        for rule in rules:
            ids_by_result[rule.result] += [rule.id] if rule.id else []
        open_columns = {
            heading: index
            for index, heading in enumerate(model.columns)
            if len({result.labels[index] for result in ids_by_result}) > 1
        }
        record = self._make_record(parts[rules[0].id]) if rules else None
        if record is not None and not open_columns:
            table = model.owners[model.final[0]]
            step = model.run(record)[1][table.name]
            if not rules[1:] or len(table.results) == len(model.columns):
                steps[table.name] = Step(step.outcome) if rules[1:] else step
        conclusions = Conclusions(
            record=record,
            may_be_refused=None in parts,
            steps=steps,
            open_columns=[*open_columns],
            candidates=[
                results.Candidate({name: result.labels[i] for name, i in open_columns.items()}, ids)
                for result, ids in ids_by_result.items()
                if open_columns
            ],
            rule_ids=[rule.id for rule in rules if rule.id],
        )
        if conclusions.is_settled or not rules:
            current = rules[0].result if rules else None
            with suppress(StepLimitExceededError):
                counterfactual = self.find_counterfactual(lambda result: result != current)
                return replace(conclusions, counterfactual=counterfactual, search="finished")
            return replace(conclusions, search="abandoned")
        return conclusions

    def find_counterfactual(self, is_goal: Callable[[Result], bool]) -> Counterfactual | None:
        """Return the way to a goal result that changes fewest answers, assumes least, moves least.

        The search is best first, and narrowing a region never lowers its cost.
        """
        model, budget = self._model, Budget(10 * _MAX_SEARCH_STEPS)
        answered = {name: self._region[name] for name in self._answers}
        fixed = {name: x for name, x in answered.items() if not model.by_name[name].changeable}
        heap: list[tuple[tuple[int, int, float], int, Region, Node | _ChainRule]] = []
        order = count(0, -1)  # Among equal costs the latest comes first, which is depth first.
        region: Region = {**model.domain, **fixed}
        node: Node | _ChainRule = self._table.tree
        children: Iterable[tuple[Region, Node | _ChainRule]] = [(region, node)]
        while True:
            for region, node in reversed([*children]):
                budget.consume(len(region))
                heappush(heap, (self._compute_cost(region), next(order), region, node))
            if not heap:
                return None
            _, _, region, node = heappop(heap)
            if not isinstance(node, _ChainRule):
                children = _list_children(node, region, is_goal)
                continue
            unchanged = {name: value for name, value in answered.items() if value <= region[name]}
            above = (1 << node.position) - 1
            earlier = node.chain.find_intersecting({**region, **unchanged}, above, budget)
            if (first := next(earlier, None)) is None:
                changed, assumed = self._list_departures(region)
                return Counterfactual(self._make_record(region, changed), changed, assumed, region)
            children = [(piece, node) for piece in subtract(region, node.chain.regions[first])]

    def _list_departures(self, region: Region) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the answered inputs outside `region`, and the unanswered that it restricts."""
        names = [name for name, values in self._region.items() if not values <= region[name]]
        changed = tuple(name for name in names if name in self._answers)
        return changed, tuple(name for name in names if name not in self._answers)

    def _compute_cost(self, region: Region) -> tuple[int, int, float]:
        changed, assumed = self._list_departures(region)
        distance = 0.0
        for name in changed:
            attribute, edges = self._model.by_name[name], region[name].edges
            start = next(iter(self._region[name].edges), None)
            ends = (attribute.step_down(edge) if i % 2 else edge for i, edge in enumerate(edges))
            distance += min((compute_distance(attribute, start, end) for end in ends), default=1)
        return len(changed), min(len(assumed), _MAX_ASSUMPTION_COST), distance


def _list_children(
    node: Node, region: Region, is_goal: Callable[[Result], bool]
) -> Iterator[tuple[Region, Node | _ChainRule]]:
    """Yield a split's branches, or the rules of a leaf whose result `is_goal`."""
    if isinstance(node, Split):
        for index, child in enumerate(node.children):
            if (below := node.narrow(region, index))[node.attribute]:
                yield below, child
        return
    chain = RegionIndex([rule.region for rule in node.rules])
    for position, rule in enumerate(node.rules):
        if is_goal(rule.result) and (inside := intersect(region, rule.region)) is not None:
            yield inside, _ChainRule(chain, position)


def _fix_input(tree: Node, region: Region, name: str, code: Code) -> Node:
    """Return a tree that decides `region` as if the input `name` always had the value `code`."""

    def expand(node: Node) -> Leaf | tuple[Split, list[Node]]:
        while isinstance(node, Split) and node.attribute == name:
            node = node.children[node.find_branch(code)]
        if isinstance(node, Split):
            taken = node.find_branches(region[node.attribute] & ValueSet.union(node.values))
            values = tuple(node.values[i] for i in taken)
            return Split(node.attribute, values), [node.children[i] for i in taken]
        rules = (
            replace(rule, conditions=tuple(c for c in rule.conditions if c.attribute.name != name))
            for rule in node.rules
            if code in rule.region.get(name, FULL_SET)
        )
        return Leaf(tuple(rules), node.gap)

    return unfold(tree, expand)
