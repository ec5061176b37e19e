"""Finds the rules that a record uses: in any decision, for any item, and in any function call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rulegen.analysis.documents import complete_record, iter_leaves
from rulegen.model import Model, Rule, RuleSet, cache_per_model
from rulegen.model.expectation import Expectation
from rulegen.model.explanation import Step
from rulegen.model.functions import Call, record_calls

type RuleKey = tuple[str, str]
"""A `CoverageTable.name`, and the id of a rule."""


class CoverageTable(NamedTuple):
    """A rule set of a policy, or of its `function`."""

    ruleset: RuleSet
    function: str = ""

    @property
    def name(self) -> str:
        return _qualify_name(self.function, self.ruleset.name)

    def get_key(self, rule: Rule) -> RuleKey:
        return self.name, rule.id


class Trace(NamedTuple):
    """One run of a model."""

    record: Mapping[str, Any]
    values: Mapping[str, Any] = frozendict()
    hits: Sequence[RuleKey] = ()
    """The rules that applied, in order, each as often as it did."""
    refusal: str = ""
    """Why the model refuses `record`, if it does."""


def list_coverage_tables(model: Model) -> list[CoverageTable]:
    """Return each rule set of `model`, and then each of its functions."""
    called = ((x, name) for name, f in model.functions.items() for x in f.model.rulesets)
    return [*map(CoverageTable, model.rulesets), *(CoverageTable(*pair) for pair in called)]


def trace_rules(model: Model, record: Mapping[str, Any], function: str = "") -> Trace:
    """Run `model`, which is the body of `function` if that is named, on `record`."""
    with record_calls() as calls:
        try:
            values, steps = model.run(record)
        except ValueError as error:
            return Trace(record, refusal=str(error))
    return Trace(record, values, [*_iter_hits(function, steps, calls)])


def _iter_hits(
    function: str, steps: Mapping[str, Step], calls: Sequence[Call]
) -> Iterator[RuleKey]:
    for callee, values in calls:
        with record_calls() as inner_calls:
            inner_steps = callee.model.run_decisions(dict(values))
        yield from _iter_hits(callee.name, inner_steps, inner_calls)
    for name, step in steps.items():
        for rule_id in iter_leaves(step.rules):
            yield _qualify_name(function, name), rule_id


def slice_to_case(model: Model, case: Expectation) -> Model:
    """Return the part of `model` that the expected results of `case` depend on."""
    return _slice_to_results(model, tuple(case.results))


@cache_per_model
def _slice_to_results(model: Model, results: tuple[str, ...]) -> Model:
    return model.slice_to_outputs(results)


def collect_covered_rules(
    model: Model, cases: Sequence[Expectation], function: str = ""
) -> set[RuleKey]:
    """Return the rules that the expected results of `cases` depend on, without checking those."""
    parts = ((slice_to_case(model, case), case.record) for case in cases if case.results)
    return {*trace_rules(part, complete_record(part, x), function).hits for part, x in parts}


def _qualify_name(function: str, decision: str) -> str:
    return decision if function in {"", decision} else f"{function}.{decision}"
