"""Checks a model against the cases under `expect`.

An input that a case leaves out may have any value, and the results must hold for them all.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rulegen.analysis.cases.coverage import Trace, slice_to_case, trace_rules
from rulegen.analysis.cases.witnesses import get_region_table
from rulegen.analysis.compare import find_differences
from rulegen.analysis.documents import (
    Record,
    complete_record,
    is_decided,
    list_boolean_flags,
    select_records,
)
from rulegen.analysis.reachability import (
    assume_earlier_preconditions,
    build_decided_term,
    list_refusing_decisions,
    quantify_items,
)
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.relations import build_value_test
from rulegen.data.cells.scalars import quote
from rulegen.datatypes import regions
from rulegen.datatypes.formatting import format_list, format_record, format_result, format_truncated
from rulegen.datatypes.types import INTEGER, NUMBER
from rulegen.errors import Finding
from rulegen.expr.arithmetic import QUOTIENT_TOLERANCE
from rulegen.expr.ir import IrExpression, compare, make_and, make_call, negate
from rulegen.expr.lists.columns import read_entry
from rulegen.expr.typed_ast import TypedExpression
from rulegen.model import Decision, Leaf, Model, Rule, RuleSet
from rulegen.model.expectation import Expectation
from rulegen.text import escape_controls
lazy from rulegen.analysis.smt.search import Search, get_search

_MAX_LISTED_INPUTS = 10


class CaseResult(NamedTuple):
    """A case, with the run that fails it, or else its first run."""

    case: Expectation
    trace: Trace
    mismatch: str = ""
    """If it fails, what was expected and what came instead."""

    @property
    def message(self) -> str:
        name = f"case {quote(self.case.id)} " if self.case.id else ""
        return f"{self.case.location}: {name}expected {self.mismatch}"

    @property
    def omitted_inputs(self) -> list[str]:
        return [name for name in self.trace.record if name not in self.case.record]


def describe_inputs(record: Mapping[str, Any], omitted: Sequence[str]) -> Iterator[str]:
    """Yield the lines that show the `record` of a failed case, which has no `omitted` inputs."""
    yield f"for {format_record(record)}"
    if omitted:
        names = format_truncated([*map(quote, omitted)], _MAX_LISTED_INPUTS)
        yield f"The case omits {names}, so it must hold for every value. For a blank, write null."


def run_case(model: Model, case: Expectation, function: str = "") -> CaseResult:
    """Run `case` on `model`, which is the body of `function` if that is named."""
    if case.expects_refusal:
        return _run_invalid_case(model, case, function)
    if case.problem:
        trace = Trace(case.record, refusal=case.problem)
        return CaseResult(case, trace, _describe_mismatch(model, trace, case.results))
    part, traces = slice_to_case(model, case), []
    for record in _generate_candidates(model, part, case):
        traces.append(trace := trace_rules(part, record, function))
        if mismatch := _describe_mismatch(part, trace, case.results):
            return CaseResult(case, trace, mismatch)
    return CaseResult(case, traces[0] if traces else Trace(case.record))


def check_expectation(model: Model, case: Expectation) -> Finding | None:
    """Return a finding unless the model decides a case as expected."""
    result = run_case(model, case)
    if not result.mismatch:
        return None
    return Finding(
        kind="expectation",
        message=result.message,
        details=tuple(describe_inputs(result.trace.record, result.omitted_inputs)),
        remedy="Correct the case, or what the rules come from.",
        places=(case.location,),
        example={**complete_record(model, {}), **result.trace.record},
    )


def _run_invalid_case(model: Model, case: Expectation, function: str) -> CaseResult:
    """Run a case that must be refused, whatever the inputs that it leaves out."""
    trace = trace_rules(model, complete_record(model, case.record) | case.record, function)
    given, fixed, is_complete = _split_inputs(model, case.record)
    if trace.refusal and not is_complete and _has_valid_inputs(model, trace.record):
        decided = build_decided_term(model, model.decisions.values())
        term = make_and(_build_fitting_term(model, fixed), decided)
        if (record := _find_open_case(model, given, term)) is not None:
            trace = trace_rules(model, complete_record(model, record) | case.record, function)
    if trace.refusal:
        return CaseResult(case, trace)
    actual = {name: trace.values[name] for name in model.final}
    return CaseResult(case, trace, f"a refusal, but it gets {_format_results(actual)}")


def _has_valid_inputs(model: Model, record: Mapping[str, Any]) -> bool:
    try:
        model.read_inputs(record)
    except ValueError:
        return False
    return True


def _split_inputs(model: Model, record: Record) -> tuple[Record, Record, bool]:
    """Return the nested and the scalar inputs in `record`, and whether they are all of them."""
    nested = {name: x for name, x in record.items() if name in model.shapes}
    scalars = {name: x for name, x in record.items() if name in model.by_name}
    return nested, scalars, model.input_shapes.keys() <= record.keys()


def _build_fitting_term(model: Model, scalars: Record) -> IrExpression:
    """Return that each input in `scalars` has its value there."""
    get_variable = ModelInstance(model).get_variable
    values = ((name, model.by_name[name].validate(x)) for name, x in scalars.items())
    return make_and(*(build_value_test(get_variable(name), x) for name, x in values))


def align_expected_results(
    model: Model, expected: Mapping[str, Any], actual: Mapping[str, Any]
) -> dict[str, Any]:
    """Return `expected`, with each quotient taken from `actual` if only rounding error differs.

    The last digits of a non-terminating quotient depend on the order of the operations.
    """
    return {
        name: _align_quotient(value, actual[name])
        if any(kind.recurring for kind in model.owners[name].static_types)
        else value
        for name, value in expected.items()
    }


def _align_quotient(expected: Any, actual: Any) -> Any:
    if isinstance(expected, tuple) and isinstance(actual, tuple) and len(expected) == len(actual):
        return tuple(map(_align_quotient, expected, actual, strict=True))
    if _is_fractional(expected) and _is_fractional(actual):
        return actual if abs(actual - expected) <= abs(expected) * QUOTIENT_TOLERANCE else expected
    return expected


def _is_fractional(value: Any) -> bool:
    return isinstance(value, float) and not value.is_integer()


def _generate_candidates(model: Model, part: Model, case: Expectation) -> Iterator[Record]:
    """Yield records that fit `case`, until one fails it. If any record does, one of these does."""
    given, fixed, is_complete = _split_inputs(part, case.record)
    if is_complete:
        yield case.record
        return
    first = {**complete_record(part, case.record), **case.record}
    expected = _unpack_results(model, case.results)
    if table := get_region_table(part):
        yield first
        # `first` has passed, so its rule gives what is expected.
        rules = tuple(table.by_id[rule_id] for rule_id in part.run(first)[1][table.name].rules)
        indexes = [i for i, result in enumerate(table.results) if result.name in expected]

        def get_labels(rule: Rule) -> list[Any]:
            return [rule.result.labels[index] for index in indexes]

        domain, passing = select_records(part, fixed), Leaf(rules, gap=not rules)
        for region, *_ in find_differences(table.tree, passing, domain, key=get_labels):
            yield {**regions.generate_example(region, part.attributes), **case.record}
        return
    get_variable = ModelInstance(model).get_variable
    fitting = _build_fitting_term(model, fixed)
    passes = make_and(*(_build_result_test(get_variable(n), x) for n, x in expected.items()))
    # If the defaults make `first` invalid, that is a fault only if no other values would do.
    can_refuse = part.preconditions or list_refusing_decisions(part)
    is_suspect = can_refuse and not is_decided(part, first)
    if not is_suspect or _find_open_case(model, given, make_and(fitting, passes)) is None:
        yield first
    queries = [(model, negate(passes))]
    for decision in part.decisions.values():
        if isinstance(body := decision.innermost, RuleSet) and body.rejects_gaps:
            gap = quantify_items(model, decision.iterations, body.gap_term)
            queries.append((assume_earlier_preconditions(model, decision), gap))
    for assumed, term in queries:
        if record := _find_open_case(assumed, given, make_and(fitting, term)):
            yield {**complete_record(part, record), **case.record}


def _find_open_case(model: Model, given: Record, term: IrExpression) -> Record | None:
    """Return a record that has the nested inputs `given`, and for which `term` holds."""
    context = QueryContext(model.by_name, [ModelInstance(model)], given)
    return (Search(context) if given else get_search(model)).find_example(term)


def _unpack_results(model: Model, results: Mapping[str, Any]) -> dict[str, Any]:
    unpacked: dict[str, Any] = {}
    for name, value in results.items():
        decision = model.decisions.get(name)
        unpacked |= decision.unpack_outcome(value) if decision else {name: value}
    return {name: value for name, value in unpacked.items() if name in model.variables}


def _build_result_test(result: TypedExpression, value: Any) -> IrExpression:
    """Return that `result` is `value`."""
    if result.kind.is_list:
        has_length = compare(make_call("length", INTEGER, result.value), "==", len(value))
        entries = (_build_result_test(read_entry(result, i), x) for i, x in enumerate(value, 1))
        return make_and(has_length, *entries)
    if result.kind.recurring and _is_fractional(value):
        error = make_call("abs", NUMBER, result.value - value)
        return make_and(negate(result.blank), compare(error, "<=", abs(value) * QUOTIENT_TOLERANCE))
    return build_value_test(result, value)


def _describe_mismatch(model: Model, trace: Trace, results: Mapping[str, Any]) -> str:
    """Return the expected `results` and those in `trace`, or "" if they are the same."""
    if trace.refusal:
        reason = re.sub(r"(?s)^(no rule of .*?) covers .*", r"\1 applies", trace.refusal)
        return f"{_format_results(results)}, but {reason}"
    mismatches = []
    for name, value in align_expected_results(model, results, trace.values).items():
        actual = trace.values[name]
        if actual != value or list_boolean_flags(actual) != list_boolean_flags(value):
            decision = model.owners[name]
            rules = model.run(trace.record)[1][decision.name].rules
            cause = "it gives" if decision.iterations else _describe_cause(decision, rules)
            expected = _format_results({name: results[name]})
            mismatches.append(f"{expected}, but {cause} {format_result(actual)}")
    return "; and ".join(mismatches)


def _format_results(results: Mapping[str, Any]) -> str:
    return ", ".join(f"{escape_controls(name)} = {format_result(x)}" for name, x in results.items())


def _describe_cause(decision: Decision, rules: tuple[str, ...]) -> str:
    if not rules:
        return "no rule applies, which gives" if decision.rules else "its formula gives"
    ids = format_list([*map(escape_controls, rules)], "and")
    return f"rules {ids} give" if rules[1:] else f"rule {ids} gives"
