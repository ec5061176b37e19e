"""Builds the scope in which a model's formulas can be parsed and compiled again."""

from collections.abc import Iterable, Mapping

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.shapes import ListShape, RecordShape
from rulegen.expr.scopes.functions import UserFunction
from rulegen.expr.scopes.outline import Outline
from rulegen.expr.scopes.scope import Scope
from rulegen.model.decisions import Decision, ForEach, FormulaDecision
from rulegen.model.model import Model


def build_input_scope(
    model: Model, more_names: Iterable[str] = (), calendars: Mapping[str, Calendar] = frozendict()
) -> Scope:
    """Return a scope with all the names of `model`, and the types of its inputs and functions.

    `calendars` replace those of `model` that have their names.
    """
    decisions = {name: decision.innermost for name, decision in model.decisions.items()}
    formulas = {n: d.formula.text for n, d in decisions.items() if isinstance(d, FormulaDecision)}
    loops = {n: d.for_each for n, d in model.decisions.items() if d.iterations}
    outline = Outline(
        shapes=model.shapes,
        functions=[*model.functions],
        function_results={name: function.result for name, function in model.functions.items()},
        loops=loops,
        formulas=formulas,
        calendars={**model.calendars, **calendars},
    )
    scope = Scope([*model.inputs, *model.owners, *more_names], outline)
    bind_inputs(scope, model.attributes, model.shapes.values(), model.functions.values())
    return scope


def bind_inputs(
    scope: Scope,
    attributes: Iterable[Attribute],
    shapes: Iterable[RecordShape | ListShape],
    functions: Iterable[UserFunction],
) -> None:
    """Add to `scope` what a model has before its first decision."""
    for attribute in attributes:
        scope.add(attribute)
    for shape in shapes:
        scope.add_input(shape, scope.attributes)
    for function in functions:
        scope.add_function(function)


def wrap_in_loops(body: Decision, scope: Scope) -> Decision:
    """Return `body` within the loops of the `scope` that it was compiled in."""
    for iteration in reversed(scope.build_iterations(body.parameters)):
        body = ForEach.from_body(iteration, body)
    return body


def build_scope(model: Model) -> Scope:
    """Return a scope that has the type of each input and each decision of `model`."""
    scope = build_input_scope(model)
    for decision in model.decisions.values():
        decision.bind_results(scope)
    return scope
