"""Proves what the generated code relies on without a check.

Some record meets the preconditions and gets past the functions and calendars, each argument is one
that its parameter accepts where the call is reached, and each range is within the limits.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.analysis.audit.items import describe_inputs
from rulegen.analysis.reachability import (
    NodeTest,
    assume_earlier_preconditions,
    bind_if_read,
    build_reach_term,
    build_refusal_term,
    build_task_reach_term,
    make_exists,
)
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.datatypes.shapes import MAX_ITEM_COUNT, ListShape
from rulegen.datatypes.types import INTEGER, NULL_TYPE, NUMBER, ListType
from rulegen.errors import Finding, SourceLocation
from rulegen.expr.arithmetic import MAX_RANGE_LENGTH
from rulegen.expr.ir import (
    FALSE,
    OPPOSITES,
    POSITIONS,
    TRUE,
    Intrinsic,
    IrExpression,
    compare,
    make_and,
    make_call,
    make_constant,
    make_or,
    negate,
)
from rulegen.expr.library.prelude import call_prelude
from rulegen.expr.rewriting import compile_substitution, create_local, make_blank_test, make_local
from rulegen.expr.scopes.functions import Callee
from rulegen.model import Decision, Function, Model, Precondition, Task
from rulegen.text import escape_controls
lazy from rulegen.analysis.smt.search import get_search

MAX_NESTED_ITERATIONS = 1_000_000
_NESTING = f"have nested ranges of more than {MAX_NESTED_ITERATIONS:,} iterations"
_RANGE_REMEDY = "Declare a `max` for what it depends on, or limit it, as in `1..min(n, 50)`."


class Obligation(NamedTuple):
    kind: str
    violation: str
    """What a task must never do, as words that can follow "can"."""
    remedy: str
    test: NodeTest


def check_preconditions(
    model: Model, locate: Callable[[Task], SourceLocation]
) -> Iterator[Finding]:
    """Yield a finding for the first precondition that leaves no record valid, if one does."""
    preconditions = [task for task in model.schedule if isinstance(task, Precondition)]
    if not preconditions or _may_have_records(model):
        return
    for count, precondition in enumerate(preconditions, 1):
        if not _may_have_records(replace(model, preconditions=tuple(preconditions[:count]))):
            location = locate(precondition)
            others = " together with those that are checked before it" if count > 1 else ""
            yield Finding(
                kind="precondition",
                message=f"{location}: no record satisfies this precondition{others}",
                details=(escape_controls(str(precondition.formula)),),
                remedy="Correct it, or what `attributes` declares.",
                places=(location,),
            )
            return


def check_refusals(model: Model, locate: Callable[[Task], SourceLocation]) -> Iterator[Finding]:
    """Yield a finding for the first decision whose functions or calendars refuse every record."""
    for decision in model.decisions.values():
        is_call = (node.operator is Intrinsic.CALL for x in decision.terms for node in x.walk())
        if not (any(formula.calendars for formula in decision.formulas) or any(is_call)):
            continue
        refusal = build_refusal_term(model, decision)
        if refusal != FALSE and not _may_have_records(model, negate(refusal)):
            location = locate(decision)
            yield Finding(
                kind="precondition",
                message=f"{location}: `{escape_controls(decision.name)}` refuses every record",
                remedy="Compare its arguments with the preconditions and gaps of the functions "
                "that it calls, and its dates with the years that its calendars cover.",
                places=(location,),
            )
            return


def _may_have_records(model: Model, term: IrExpression = TRUE) -> bool:
    try:
        return get_search(model).is_satisfiable(term)
    except StepLimitExceededError:
        return True  # No result is wrong for a precondition that nothing satisfies.


def check_obligations(model: Model, locate: Callable[[Task], SourceLocation]) -> list[Finding]:
    """Return a finding for each argument and each range that is not proved to be valid.

    It stops at the first task that has any, as a later one may rely on them.
    """
    queries = [(task, _list_queries(model, task)) for task in model.schedule]
    # A search runs its model on samples, which may not end until the nesting is proved.
    has_nesting = any(x.violation == _NESTING for _, pairs in queries for x, _ in pairs)
    for task, pairs in queries:
        findings = []
        for obligation, term in pairs:
            assumed = assume_earlier_preconditions(model, task)
            if has_nesting:
                assumed = assumed.slice_to_outputs(term.names)
            if finding := _check_obligation(assumed, task, obligation, term):
                location = locate(task)
                message = f"{location}: {finding.message}"
                findings.append(replace(finding, message=message, places=(location,)))
        if findings:
            return findings
    return []


def _list_queries(model: Model, task: Task) -> list[tuple[Obligation, IrExpression]]:
    """Return each obligation that `task` may violate, with the term for its violation."""
    obligations = list_obligations(task.terms)
    pairs = ((x, build_task_reach_term(model, task, x.test)) for x in obligations)
    return [(obligation, term) for obligation, term in pairs if term != FALSE]


def _check_obligation(
    model: Model, task: Task, obligation: Obligation, term: IrExpression
) -> Finding | None:
    kind, violation, remedy, _ = obligation
    subject = (
        f"`{escape_controls(task.name)}`" if isinstance(task, Decision) else "this precondition"
    )
    try:
        example = get_search(model).find_example(term)
    except StepLimitExceededError as error:
        message = f"it could not be proved that {subject} cannot {violation}: {error.problem}"
        return Finding(kind="unproved", message=message, remedy=remedy)
    if example is None:
        return None
    inputs = describe_inputs(model.slice_to_outputs(term.names), example)
    details = (f"for example {inputs}",) if inputs else ()
    message = f"{subject} can {violation}"
    return Finding(kind=kind, message=message, details=details, remedy=remedy, example=example)


def list_obligations(terms: Iterable[IrExpression]) -> Iterator[Obligation]:
    """Yield what must be proved of the calls and the ranges in `terms`."""
    nodes = [*term.walk() for term in terms]
    calls = (node for node in nodes if node.operator is Intrinsic.CALL)
    for function in dict.fromkeys(call.value.function for call in calls):
        for index, name in enumerate(function.input_types):
            violation = (
                f"call `{escape_controls(function.name)}` with an invalid `{escape_controls(name)}`"
                f", which must be {_describe_parameter(function, name)}"
            )
            remedy = "Declare less of the parameter, or call the function only where it applies."
            yield Obligation("range", violation, remedy, partial(_test_argument, function, index))
    if any(map(_is_range, nodes)):
        violation = f"have a range of more than {MAX_RANGE_LENGTH:,} numbers"
        yield Obligation("range", violation, _RANGE_REMEDY, _test_range)
        hoisted = _find_hoisted_ranges(nodes)
        yield Obligation("range", _NESTING, _RANGE_REMEDY, partial(_test_nesting, hoisted, None))


# Ranges


def _is_range(node: IrExpression) -> bool:
    """Return whether `node` is a range that a formula wrote, and not the positions in a list."""
    return node.operator is Intrinsic.RANGE and node.value != POSITIONS


def _find_hoisted_ranges(nodes: Iterable[IrExpression]) -> set[str]:
    """Return the locals that `nodes` bind to a range."""
    return {x.value for x in nodes if x.operator is Intrinsic.LET and _is_range(x.operands[0])}


def _measure_range(node: IrExpression) -> IrExpression:
    first, last = node.operands
    return last - first + 1


def _test_range(node: IrExpression) -> IrExpression:
    if not _is_range(node):
        return FALSE
    first, last = node.operands
    return compare(last - first, ">=", MAX_RANGE_LENGTH)


def _test_nesting(
    hoisted: set[str], outer: IrExpression | None, node: IrExpression
) -> IrExpression:
    """Return that `node` loops too often, within loops over ranges of `outer` iterations in all.

    `hoisted` has the locals that are bound to a range.
    """
    if node.operator is Intrinsic.CALL and outer is not None:
        return _test_call_nesting(outer, node)
    if _is_range(node) and outer is not None:  # `sum(for i in 1..n return i)` has no `FOR` left.
        return compare(outer * _measure_range(node), ">", MAX_NESTED_ITERATIONS)
    if node.operator is not Intrinsic.FOR:
        return FALSE
    condition, body, source, *_ = node.operands
    if _is_range(source):
        count = _measure_range(source)
    elif source.operator is Intrinsic.LOCAL and source.value in hoisted:
        count = make_call("length", INTEGER, source)
    else:
        return FALSE
    count = count if outer is None else outer * count
    test = partial(_test_nesting, hoisted, count)
    inner = make_or(
        build_reach_term(condition, test), make_and(condition, build_reach_term(body, test))
    )
    inner = make_exists(node.value, node.operands[2:], inner)
    return inner if outer is None else make_or(compare(count, ">", MAX_NESTED_ITERATIONS), inner)


def _test_call_nesting(outer: IrExpression, call: IrExpression) -> IrExpression:
    """Return that the function of `call` loops too often, if it is called `outer` times."""
    function, count = call.value.function, create_local("iterations", outer.type)
    violations = []
    for task in function.model.schedule:
        hoisted = _find_hoisted_ranges(*term.walk() for term in task.terms)
        test = partial(_test_nesting, hoisted, count)
        violations.append(build_task_reach_term(function.model, task, test))
    return bind_if_read(count.value, outer, _bind_arguments(make_or(*violations), call))


def _bind_arguments(term: IrExpression, call: IrExpression) -> IrExpression:
    """Return `term`, which is over the variables of the function of `call`, for the caller."""
    function = call.value.function
    arguments = dict(zip(function.input_types, call.operands, strict=True))
    variables = (node for node in term.walk() if node.operator is Intrinsic.NAME)
    locals_by_variable = {x: create_local(x.value, x.type) for x in dict.fromkeys(variables)}
    term = compile_substitution(locals_by_variable)(term)
    for variable, local in locals_by_variable.items():
        name = variable.value
        if (value := arguments.get(name)) is None:  # Only its own decisions are run for a result.
            part = Function(f"{function.name}.{name}", function.model.slice_to_outputs([name]))
            operands = tuple(arguments[key] for key in part.input_types)
            value = IrExpression(Intrinsic.CALL, variable.type, operands, Callee(part, name))
        term = bind_if_read(local.value, value, term)
    return term


# Arguments


def _get_lists(function: Function, name: str) -> Sequence[ListShape]:
    column = function.model.input_columns.get(name)
    return column.lists if column else ()


def _describe_parameter(function: Function, name: str) -> str:
    attribute, lists = function.model.by_name.get(name), _get_lists(function, name)
    sizes = [f"a list of {shape.min_items:,} to {shape.max_items:,} items" for shape in lists]
    return ", each ".join([*sizes, describe_domain(attribute)] if attribute else sizes)


def _test_argument(function: Function, index: int, node: IrExpression) -> IrExpression:
    if node.operator is not Intrinsic.CALL or node.value.function != function:
        return FALSE
    name, argument = [*function.input_types][index], node.operands[index]
    attribute, local = function.model.by_name.get(name), make_local(" argument", argument.type)
    lists = _get_lists(function, name)
    if attribute and not (lists or attribute.optional):  # A blank argument skips the call.
        test = _test_domain(local, attribute)
    else:
        test = _test_value(local, lists, attribute)
    return bind_if_read(local.value, argument, test)


def _test_value(
    value: IrExpression, lists: Sequence[ListShape], attribute: Attribute | None
) -> IrExpression:
    """Return that the local `value` is not `attribute` within `lists`."""
    if not isinstance(value.type, ListType):
        return _test_scalar(value, attribute) if attribute else FALSE
    shape, *inner = lists
    length, item = make_call("length", INTEGER, value), make_local(" item", value.type.item_type)
    is_short = compare(length, "<", shape.min_items) if shape.min_items else FALSE
    is_short = make_and(is_short, compare(length, ">", 0)) if shape.optional else is_short
    is_long = compare(length, ">", shape.max_items) if shape.max_items < MAX_ITEM_COUNT else FALSE
    has_invalid_item = make_exists([item.value], [value], _test_value(item, inner, attribute))
    return make_or(is_short, is_long, has_invalid_item)


def _test_scalar(value: IrExpression, attribute: Attribute) -> IrExpression:
    if value.type is NULL_TYPE:
        return FALSE if attribute.optional else TRUE
    is_blank, is_invalid = make_blank_test(value), _test_domain(value, attribute)
    if attribute.optional:
        return make_and(negate(is_blank), is_invalid)
    return make_or(is_blank, is_invalid)


def _test_domain(value: IrExpression, attribute: Attribute) -> IrExpression:
    """Return that `value`, which is not blank, is outside the domain of `attribute`."""
    if value.type is NULL_TYPE:
        return FALSE
    faults = [compare(value, OPPOSITES[sign], make_constant(x)) for sign, x in attribute.bounds]
    places = 0 if attribute.type is INTEGER else attribute.places
    if places is not None and value.type is NUMBER:
        faults.append(compare(call_prelude("round", value, places), "!=", value))
    if attribute.type.is_categorical and attribute.unknown != "other":
        faults.append(make_and(*(compare(value, "!=", make_constant(x)) for x in attribute.values)))
    return make_or(*faults)
