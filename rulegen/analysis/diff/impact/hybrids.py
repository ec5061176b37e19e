"""Builds a model that is one version of a policy with one part of the other version."""

from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.diff.impact.table_merging import merge_tables
from rulegen.analysis.diff.listing.definitions import collect_calendars
from rulegen.analysis.diff.pairing.decisions import DecisionPair
from rulegen.analysis.documents import merge_shapes
from rulegen.analysis.rebinding import rebind_decision
from rulegen.datatypes import Attribute
from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.shapes import ListShape, RecordShape, prune_shape
from rulegen.datatypes.types import INTEGER, NUMBER, TEXT
from rulegen.errors import RulegenError
from rulegen.expr.typed_ast import StaticType
from rulegen.model import Decision, ForEach, Function, Model, Precondition, RuleSet, Task
from rulegen.model.model import collect_called_functions
from rulegen.model.scopes import build_input_scope


class Exchange(Struct, frozen=True, kw_only=True):
    """The part that a hybrid has in place of its base's."""

    pair: DecisionPair | None = None
    """A decision of the base as `old`, and the donor's as `new`."""
    rule_ids: tuple[str | None, str | None] | None = None
    """The only rule of `pair` to remove, and the only one to add."""
    keeps_rules: bool = False
    """Whether only the settings of `pair` are exchanged."""
    function: Function | None = None
    calendar: Calendar | None = None
    preconditions: tuple[Precondition, ...] | None = None


def build_hybrid(
    base: Model, donor: Model, exchange: Exchange, pairs: Sequence[DecisionPair]
) -> Model | None:
    """Return `base` after `exchange`, or None if the types do not fit, or a cycle results.

    A dependency that `base` lacks is copied from `donor`, unless `pairs` has it under another name
    in `base`.
    """
    try:
        draft, stale = _assemble_draft(base, donor, exchange, pairs)
        calendars = collect_calendars(donor) | collect_calendars(base)
        if exchange.calendar:
            calendars[exchange.calendar.name] = exchange.calendar
        functions: dict[str, Function] = {}
        for name, function in draft.functions.items():
            functions[name] = _rebind_function(function, functions, calendars)
        return _rebind_model(draft, functions, calendars, stale, base, exchange)
    except CycleError, RulegenError:
        return None


def _assemble_draft(
    base: Model, donor: Model, exchange: Exchange, pairs: Sequence[DecisionPair]
) -> tuple[Model, set[str]]:
    """Return the parts of the hybrid, not yet rebound, and the decisions that come from `donor`."""
    renamed = {other.new.name: other.swap_sides() for other in pairs}
    decisions, stale = dict(base.decisions), set()
    preconditions = base.preconditions if exchange.preconditions is None else exchange.preconditions
    pending = [*precondition.formula.names for precondition in preconditions]
    if pair := exchange.pair:
        decisions[pair.old.name] = _rename(pair.new, pair.old, pair.columns)
        stale.add(pair.old.name)
        pending += pair.new.uses
    names = dict.fromkeys(base.input_types)
    while pending:
        if (name := pending.pop()) in names or name in base.owners:
            continue
        if name in donor.input_types:
            names[name] = None
        elif (owner := donor.owners[name]).name not in decisions:
            if (alias := renamed.get(owner.name)) and len(alias.columns) == len(owner.results):
                owner = _rename(alias.new, owner, alias.columns)
            decisions[owner.name] = owner
            stale.add(owner.name)
            pending += owner.uses
    attributes = {**donor.by_name, **base.by_name}
    shapes = (
        prune_shape(merge_shapes(shape, donor.shapes.get(name, shape)), names)
        for name, shape in {**donor.shapes, **base.shapes}.items()
    )
    functions = {**base.functions, **donor.functions, **base.functions}
    if exchange.function:
        functions[exchange.function.name] = exchange.function
    callees = {name: function.model.functions for name, function in functions.items()}
    added_inputs = (name for name in donor.inputs if name in names or name in donor.shapes)
    draft = replace(
        base,
        inputs=tuple(dict.fromkeys((*base.inputs, *added_inputs))),
        attributes=tuple(attributes[name] for name in names if name in attributes),
        shapes={x.name: x for x in shapes if isinstance(x, RecordShape | ListShape)},
        functions={name: functions[name] for name in TopologicalSorter(callees).static_order()},
        preconditions=preconditions,
        decisions=decisions,
        requirements=(),
    )
    return draft, stale


def _rebind_function(
    function: Function, functions: Mapping[str, Function], calendars: Mapping[str, Calendar]
) -> Function:
    model = function.model
    if not any(_is_outdated(task, functions, calendars) for task in model.schedule):
        return function
    return Function(function.name, _rebind_model(model, functions, calendars, set(), model))


def _is_outdated(
    task: Task,
    functions: Mapping[str, Function],
    calendars: Mapping[str, Calendar],
) -> bool:
    """Return whether `task` was compiled with other versions of `functions` or `calendars`."""
    nodes = (*term.walk() for term in task.terms)
    called = (node.value.function for node in nodes if node.operator == "call")
    named = (*formula.calendars for formula in task.formulas)
    has_old_function = any(functions[function.name] != function for function in called)
    return has_old_function or any(calendars[calendar.name] != calendar for calendar in named)


def _rebind_model(
    draft: Model,
    functions: Mapping[str, Function],
    calendars: Mapping[str, Calendar],
    stale: set[str],
    base: Model,
    exchange: Exchange | None = None,
) -> Model:
    """Return `draft` with the decisions `stale`, and all that is outdated, compiled again."""
    uses = {name: decision.uses for name, decision in draft.decisions.items()}
    pair = exchange.pair if exchange and (exchange.rule_ids or exchange.keeps_rules) else None
    if pair:
        uses[pair.old.name] += pair.old.uses
    results = {result.name for decision in draft.decisions.values() for result in decision.results}
    if {*draft.final_results, *(*names for names in uses.values())} - {
        *draft.input_types,
        *results,
    }:
        raise RulegenError("a result is missing", "")
    graph = {name: draft.list_owners(names) for name, names in uses.items()}
    scope = build_input_scope(replace(draft, functions=functions), calendars=calendars)
    ordered: dict[str, Decision] = {}
    for name in TopologicalSorter(graph).static_order():
        decision = draft.decisions[name]
        if stale & {name, *graph[name]} or _is_outdated(decision, functions, calendars):
            stale.add(name)
            decision = rebind_decision(decision, scope, any_spelling=True)
            if exchange and pair and name == pair.old.name:
                decision = merge_tables(decision, scope, pair, exchange.rule_ids)
            decision = _map_body(decision, lambda body: _relax_decision(body, base))
        ordered[name] = decision
        decision.bind_results(scope)
    preconditions = tuple(
        replace(x, formula=scope.compile_condition(x.formula.text)) for x in draft.preconditions
    )
    tasks: list[Task] = [*ordered.values(), *preconditions]
    called = collect_called_functions(*task.terms for task in tasks)
    functions = {name: function for name, function in functions.items() if name in called}
    return replace(draft, functions=functions, preconditions=preconditions, decisions=ordered)


def _map_body(decision: Decision, transform: Callable[[Decision], Decision]) -> Decision:
    """Return `decision` with `transform` applied within any `for_each`."""
    if isinstance(decision, ForEach):
        return ForEach.from_body(decision.iteration, _map_body(decision.body, transform))
    return transform(decision)


def _rename(decision: Decision, original: Decision, columns: Sequence[tuple[int, int]]) -> Decision:
    """Return `decision` with the name of `original`, and its names for the paired results."""
    names = {index: original.results[other].name for other, index in columns}
    results = tuple(
        replace(result, name=names.get(index, result.name))
        for index, result in enumerate(decision.results)
    )
    return _map_body(decision, lambda body: replace(body, name=original.name, results=results))


def _relax_decision(decision: Decision, base: Model) -> Decision:
    """Return the rebound `decision` with results that hold whatever it now gives."""
    if len(decision.results) != len(decision.inferred_types):
        raise RulegenError(f"`{decision.name}` now has other fields", "")
    if isinstance(decision, RuleSet) and decision.gaps == "error":
        # The audit proved its gaps unreachable only in the policy that it came from.
        decision = replace(decision, gaps="allow")
    results = (
        _widen(result, inferred, base.variables.get(result.name, result))
        for result, inferred in zip(decision.results, decision.inferred_types, strict=True)
    )
    return replace(decision, results=tuple(results))


def _widen(result: Attribute, inferred: StaticType, expected: Attribute) -> Attribute:
    """Return `result` with every value of `inferred`, and the texts of `expected`."""
    declared = replace(StaticType.from_attribute(result), depth=inferred.depth)
    if not inferred.is_compatible(declared):
        raise RulegenError(f"`{result.name}` is now {inferred.noun}", "")
    result = replace(result, optional=result.optional or inferred.optional)
    if result.type is INTEGER and inferred.type is NUMBER:
        return replace(result, type=NUMBER)
    if inferred.type is not TEXT:
        return result
    texts = (*result.values, *expected.values, *(inferred.values or ()))
    unknown = "other" if inferred.values is None else result.unknown
    return replace(result, values=tuple(dict.fromkeys(texts)), unknown=unknown)
