"""Proves each requirement for every record that gets an outcome, or shows one that breaks it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.audit.items import find_item
from rulegen.analysis.audit.obligations import list_obligations
from rulegen.analysis.cases.trace import compare_traces, trace_record
from rulegen.analysis.documents import Record
from rulegen.analysis.reachability import build_reach_term, quantify_items
from rulegen.analysis.smt.query import ModelInstance, QueryContext
from rulegen.analysis.smt.relations import (
    build_input_variable,
    build_less_than,
    build_varied_instance,
)
from rulegen.analysis.smt.search import Search, SolverUnknownError
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import format_record, format_value
from rulegen.datatypes.types import CATEGORY, INTEGER
from rulegen.errors import Finding, SourceLocation
from rulegen.expr.ir import (
    TRUE,
    IrExpression,
    compare,
    make_and,
    make_call,
    make_or,
    make_variable,
    negate,
)
from rulegen.expr.library.numeric import add_numbers
from rulegen.expr.library.operations import lower_comparison
from rulegen.expr.lists.columns import read_entry
from rulegen.expr.scopes.iteration import resolve_item_name
from rulegen.expr.typed_ast import TypedExpression
from rulegen.model import Model
from rulegen.model.requirement import Implication, Requirement, Trend
from rulegen.text import escape_controls

_REMEDY = "Correct the rules, or the requirement."
_POSITION = Attribute("position", INTEGER, min=1)
_VIOLATION = Finding(kind="requirement", message="does not hold", remedy=_REMEDY)


def check_requirements(
    model: Model, requirements: Sequence[Requirement], file: str, *, allow_vacuous: bool = False
) -> Iterator[Finding]:
    """Yield a finding for each requirement that is not proved.

    One that no record or pair of records is subject to is a finding too, unless `allow_vacuous`.
    """
    implications = [item for item in requirements if isinstance(item, Implication)]
    terms = [*implication.terms for implication in implications]
    inputs, instances = model.collect_inputs(implications), [ModelInstance(model, must_decide=True)]

    @cache
    def get_search(max_items: int | None) -> Search:
        return Search(QueryContext(inputs, instances, query_terms=terms, max_items=max_items))

    for requirement in requirements:
        try:
            if isinstance(requirement, Implication):
                search = get_search(requirement.up_to)
                finding = _check_cells(model, search, requirement) or _check_implication(
                    model, search, requirement, allow_vacuous
                )
            else:
                finding = _check_trend(model, requirement, allow_vacuous)
        except SolverUnknownError as error:
            remedy = "Bound its inputs with `min` and `max`, or state it of an earlier decision."
            if any(column.lists for column in model.input_columns.values()):
                up_to = requirement.up_to
                limit = f"a lower `up_to` than {up_to}" if up_to else "`up_to: 3`"
                remedy += f" To claim it only of short lists, give it {limit}."
            message = f"could not be proved: {error.problem}"
            finding = Finding(kind="unproved", message=message, remedy=remedy)
        if finding:
            location = SourceLocation(file, requirement.line)
            note = [f"Note: {escape_controls(requirement.note)}"] if requirement.note else []
            message = f"{location}: this requirement {finding.message}"
            details = str(requirement), *note, *finding.details
            yield replace(finding, message=message, details=details, places=(location,))


def find_directions(model: Model, higher: Attribute, result: Attribute) -> set[int]:
    """Return 1 if `result` can rise as the input `higher` does, and -1 if it can fall.

    Both are returned if it has no order, can become blank or cease to be, or defeats the solver.
    """
    if result.type is CATEGORY:
        return {-1, 1}
    context, rises, _ = _build_trend_terms(model, Trend(higher, result, rising=True))
    first, second = (instance.get_variable(result.name) for instance in context.instances)
    flips = make_or(
        make_and(first.blank, negate(second.blank)), make_and(negate(first.blank), second.blank)
    )
    changes = {1: build_less_than(first, second), -1: build_less_than(second, first)}
    search = Search(context)
    try:
        return {
            sign
            for sign, change in changes.items()
            if search.find_example(make_and(rises, make_or(change, flips))) is not None
        }
    except SolverUnknownError:
        return {-1, 1}


def _build_trend_terms(
    model: Model, trend: Trend
) -> tuple[QueryContext, IrExpression, IrExpression]:
    """Return a context of pairs, that the input rises, and that the result goes the wrong way."""
    name, result = trend.higher.name, trend.result.name
    first = ModelInstance(model, must_decide=True)
    in_one_item = name in model.input_columns and bool(model.input_columns[name].lists)
    second, key = build_varied_instance(model, name, in_one_item=in_one_item)
    inputs: dict[Any, Attribute] = {**model.collect_inputs([trend]), key: trend.higher}
    results = first.get_variable(result), second.get_variable(result)
    low, high = (build_input_variable(input_key, trend.higher) for input_key in (name, key))
    has_item = TRUE
    if in_one_item:
        positions = second.item_keys[name][1:]
        inputs |= dict.fromkeys(positions, _POSITION)
        low, has_item = _select_entry(first.get_variable(name), positions)
    rises = build_less_than(low, high)
    if trend.higher.places:
        # This says no more, but it keeps the solver from rises that are too small to be valid.
        step = TypedExpression.from_constant(1 / trend.higher.unit)
        rises = lower_comparison(">=", high, add_numbers(low, step)).is_true
    falls = build_less_than(*(results[::-1] if trend.rising else results))
    context = QueryContext(inputs, [first, second], max_items=trend.up_to)
    return context, make_and(has_item, rises), falls


def _select_entry(
    column: TypedExpression, position_keys: Sequence[Any]
) -> tuple[TypedExpression, IrExpression]:
    """Return the entry of `column` at some positions, and the term for its having one there."""
    exists = TRUE
    for key in position_keys:
        position, length = make_variable(key, INTEGER), make_call("length", INTEGER, column.value)
        exists = make_and(exists, compare(position, "<=", length))
        column = read_entry(column, position)
    return column, exists


def _check_cells(model: Model, search: Search, requirement: Implication) -> Finding | None:
    """Return a finding if a cell of `requirement` can reach an invalid argument or range."""
    for kind, violation, remedy, test in list_obligations(requirement.terms):
        reached = build_reach_term(make_and(*requirement.terms), test)
        term = quantify_items(model, requirement.iterations, reached)
        if (record := search.find_example(term)) is not None:
            part = model.slice_to_outputs([x for x in term.names if x in model.static_types])
            details = (_describe_inputs(part, record, [*term.names]),) if term.names else ()
            message = f"can {violation}"
            return Finding(
                kind=kind, message=message, details=details, remedy=remedy, example=record
            )
    return None


def _check_implication(
    model: Model, search: Search, requirement: Implication, allow_vacuous: bool
) -> Finding | None:
    (when, then), iterations = requirement.terms, requirement.iterations
    violation = make_and(when, negate(then))
    term = quantify_items(model, iterations, violation)
    if (record := search.find_example(term)) is not None:
        names = [attribute.name for attribute in requirement.attributes]
        outer = (*term.names, *(resolve_item_name(iterations, name) for name in names))
        part = model.slice_to_outputs([name for name in outer if name in model.static_types])
        details = [_describe_inputs(part, record, outer), *trace_record(part, record)]
        if iterations and (item := find_item(iterations, record | part.run(record)[0], violation)):
            details.append(f"it fails for {escape_controls(item.path)}")
        return replace(_VIOLATION, details=tuple(details), example=record)
    if not allow_vacuous and not search.is_satisfiable(quantify_items(model, iterations, when)):
        remedy = "Check its `when`: as it stands, the requirement says nothing."
        message = "is about no case, as its `when` can never hold"
        return replace(_VIOLATION, message=message, remedy=remedy)
    return None


def _check_trend(model: Model, trend: Trend, allow_vacuous: bool) -> Finding | None:
    name, part = trend.higher.name, model.slice_to_outputs([trend.result.name])
    if name not in part.by_name:
        return None
    context, rises, falls = _build_trend_terms(model, trend)
    search = Search(context)
    if (pair := search.find_example(make_and(rises, falls))) is None:
        return None if allow_vacuous else _check_rise(model, trend)
    record = {key: value for key, value in pair.items() if isinstance(key, str)}
    second = context.instances[1]
    higher = record | second.build_row(pair)
    key, *position_keys = second.item_keys.get(name) or (second.get_input_key(name),)
    path, end, lists = "", 0, model.input_columns[name].lists if position_keys else ()
    for position_key, shape in zip(position_keys, lists, strict=True):
        path, end = f"{path}{shape.name[end:]}[{pair[position_key] - 1}]", len(shape.name)
    details = [
        _describe_inputs(part, record),
        f"raising {escape_controls(path + name[end:])} to {format_value(pair[key])} changes",
        *(f"  {line}" for line in compare_traces(part, record, higher)),
    ]
    return replace(_VIOLATION, details=tuple(details), example=record, compared_with=higher)


def _check_rise(model: Model, trend: Trend) -> Finding | None:
    """Return a finding if the preconditions let no record have a higher `trend.higher` alone."""
    name = trend.higher.name
    if not any(function.model.preconditions for function in model.functions.values()):
        if not model.preconditions:
            return None
        # The decisions that no precondition reads would only slow the solver down.
        model, trend = model.slice_to_outputs([name]), replace(trend, result=trend.higher)
    context, rises, _falls = _build_trend_terms(model, trend)
    with suppress(SolverUnknownError):  # The trend is proved whatever the answer.
        if not Search(context).is_satisfiable(rises):
            subject = f"`{escape_controls(name)}`"
            message = f"is about no case, as no valid record stays valid if only {subject} rises"
            remedy = (
                "Remove the requirement, or the precondition that ties this input to others. "
                "An input that follows from others can be a decision instead."
            )
            return replace(_VIOLATION, message=message, remedy=remedy)
    return None


def _describe_inputs(model: Model, record: Record, others: Sequence[str] = ()) -> str:
    """Return the inputs in `record` that `model` uses, or that are among `others`."""
    names = {*model.input_shapes, *others}
    return f"for {format_record({name: value for name, value in record.items() if name in names})}"
