"""Finds a test case for a rule that no case covers, or shows that no valid record reaches it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from rulegen.analysis.cases.coverage import (
    CoverageTable,
    RuleKey,
    list_coverage_tables,
    trace_rules,
)
from rulegen.analysis.cases.witnesses import get_region_table
from rulegen.analysis.documents import Record, complete_record
from rulegen.analysis.overlaps import find_reachable_rules
from rulegen.analysis.reachability import (
    CallTest,
    build_decided_term,
    build_hit_term,
    build_task_reach_term,
    quantify_items,
)
from rulegen.analysis.smt.search import get_search
from rulegen.datatypes.regions import Budget, StepLimitExceededError, generate_example
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import FALSE, Intrinsic, IrExpression, make_and, make_or
from rulegen.model import Function, Model

_MAX_STEPS = 30_000_000


class Suggestion(NamedTuple):
    """A case that covers one rule, and expects what the rules give now."""

    decision: str
    rule: str
    case: dict[str, Any] | None
    """Its inputs and results by column, or None if no case was found."""
    is_unreachable: bool = False
    """Whether there is proved to be none."""


def suggest_cases(
    model: Model, uncovered: Collection[RuleKey], preferred: Sequence[str]
) -> Iterator[Suggestion]:
    """Yield a suggestion for each of the `uncovered` rules of `model`.

    It expects the `preferred` results if those depend on its rule, and otherwise the outcome.
    """
    parts = [model.slice_to_outputs(preferred), model] if preferred else [model]
    if single_table := get_region_table(model):
        rule_ids: set[str | None] = {rule_id for _, rule_id in uncovered}
        search = find_reachable_rules(single_table.tree, model.domain, rule_ids, Budget(_MAX_STEPS))
        regions = {rule.id: region for rule, region in search if rule}
        for key in uncovered:
            region = regions.get(key[1])
            record = None if region is None else generate_example(region, model.attributes)
            yield _make_suggestion(parts, key, record)
        return
    for table in list_coverage_tables(model):
        for index, key in enumerate(map(table.get_key, table.ruleset.rules)):
            if key in uncovered:
                try:
                    yield _make_suggestion(parts, key, _find_record(model, table, index))
                except StepLimitExceededError:
                    yield Suggestion(*key, None)


def _make_suggestion(parts: Sequence[Model], key: RuleKey, record: Record | None) -> Suggestion:
    """Expect the outcome of the first of `parts` that uses the rule. The last is all of it."""
    if record is None:
        return Suggestion(*key, None, is_unreachable=True)
    record = complete_record(parts[-1], record)
    for part in parts:
        if key in (trace := trace_rules(part, record)).hits:
            columns = dict(part.columns) if part is parts[-1] else {x: x for x in part.final}
            if key[0] in part.decisions.keys() - part.collect_dependencies(part.final):
                columns[key[0]] = key[0]  # Only a requirement or a precondition uses this decision.
            return Suggestion(*key, record | {x: trace.values[columns[x]] for x in columns})
    return Suggestion(*key, None)


def _find_record(model: Model, table: CoverageTable, index: int) -> Record | None:
    """Return a record that `model` decides, and for which rule `index` of `table` applies."""
    search = get_search(model)
    sampled = search.samples.witnesses.get(table.get_key(table.ruleset.rules[index]))
    # A sampled document may have long lists, which `find_example` shortens.
    if sampled and not model.shapes and search.samples.is_decided(*sampled):
        return search.samples.get_record(*sampled)
    is_hit = _HitTerms(table, index).build_term(model, "")
    return search.find_example(
        make_and(is_hit, build_decided_term(model, model.decisions.values()))
    )


class _HitTerms:
    """Builds the conditions under which rule `index` of `table` applies."""

    def __init__(self, table: CoverageTable, index: int) -> None:
        self.table, self.index = table, index
        self.key = table.get_key(table.ruleset.rules[index])
        self._get_call_test = cache(lambda function: _HitTest(function, self))

    def build_term(self, model: Model, function: str) -> IrExpression:
        """Return that a run of `model`, the policy or the body of `function`, uses the rule."""
        ruleset = self.table.ruleset
        if function == self.table.function:
            is_hit = build_hit_term(ruleset, ruleset.rules[self.index], self.index)
            return quantify_items(model, model.decisions[ruleset.name].iterations, is_hit)
        return make_or(*(build_task_reach_term(model, x, self._test_call) for x in model.schedule))

    def _test_call(self, node: IrExpression) -> IrExpression:
        if node.operator is not Intrinsic.CALL:
            return FALSE
        function = node.value.function
        if self.table.function not in {function.name, *function.model.functions}:
            return FALSE
        return self._get_call_test(function).build_call(node.operands)


class _HitTest(CallTest):
    """Gives whether a call of `function` uses the rule of `terms`."""

    def __init__(self, function: Function, terms: _HitTerms) -> None:
        super().__init__(function, f"{function.name} uses {terms.key}")
        self._term = terms.build_term(function.model, function.name)

    def list_conditions(self) -> Sequence[IrExpression]:
        return [self._term]

    def evaluate(self, arguments: Sequence[Any]) -> Mapping[str, Any]:
        values = self.function.evaluate(arguments)
        return {self.name: evaluate(self._term, values)}
