"""The list that `for_each` names, and the names that it gives a decision."""

from collections.abc import Iterable

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.shapes import iter_columns
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.expr.errors import FormulaError
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.passes.inclusion import IncludedModel
from rulegen.frontend.passes.inputs import DeclaredInputs, list_prefixes
from rulegen.frontend.passes.parsed import DecisionSpec
from rulegen.frontend.passes.resolved import ExampleColumns, ResolvedDecision
from rulegen.model import Decision


def enter_loop(spec: DecisionSpec, scope: Scope) -> Scope:
    """Return the scope of the formulas and cells of `spec`, given the policy's `scope`."""
    return enter_list(spec.loop, scope, spec.keys.locations.get("for_each"))


def enter_list(path: str, scope: Scope, location: SourceLocation | None) -> Scope:
    """Return the scope of an item of the list `path`, or `scope` itself if `path` is ""."""
    if not path:
        return scope
    if not scope.resolve_path(path):
        remedy = f"{suggest_match(path, scope.lexer.names)}Declare a list with `items`."
        problem = f"`for_each` names {quote(path)}, and there is no such input or decision"
        raise RulegenError(problem, remedy, location)
    try:
        return scope.enter_list(path)
    except FormulaError as error:
        problem, remedy = error.problem, error.remedy
        if (holder := path.rpartition(".")[0]) and path in scope.attributes and scope.is_list(path):
            problem = f"{quote(path)} is a field of each item of a list"
            remedy = f"Name that list, as in `for_each: {holder}`."
        raise RulegenError(f"under `for_each`, {problem}", remedy, location) from None


def refuse_field_names(spec: DecisionSpec, names: Iterable[str], inputs: DeclaredInputs) -> None:
    """Refuse any of `names`, which `spec` adds to each item of its list, that an item has."""
    shape = inputs.shapes.get(inputs.find_root(spec.loop))
    paths = [f"{column.name}." for column in iter_columns(shape)] if shape else []
    for name in names:
        if any(path.startswith(f"{spec.loop}.{name}.") for path in paths):
            problem = f"each item of {quote(spec.loop)} has a field {quote(name)} already"
            remedy = "Rename the decision, as its result becomes a field of each item too."
            raise RulegenError(problem, remedy, spec.location)


def refuse_unknown_columns(decision: ResolvedDecision, item_scope: Scope) -> None:
    """Refuse an undeclared column, which could as well be a field as an input of the policy."""
    for name in decision.columns:
        if not item_scope.resolve_path(name):
            loop, location = quote(decision.spec.loop), decision.spec.location
            problem = f"{quote(name)} is no field of {loop}, and no input or decision"
            remedy = suggest_match(name, item_scope.lexer.names)
            remedy += f"Declare it under the `fields` of {loop}, or under `attributes`."
            if isinstance(decision.body, ExampleColumns):
                remedy += " A column of examples can be listed under `ignore`."
            elif isinstance(decision.body, IncludedModel):
                problem = f"this model's input {problem}"
            raise RulegenError(f"in {quote(decision.name)}, {problem}", remedy, location)


def refuse_hidden_names(original: Decision, included: Decision, spec: DecisionSpec) -> None:
    """Refuse a decision of the `model` of `spec` that reads a field in place of an outer name."""
    for path in included.uses:
        spellings = {path, *(path.removeprefix(f"{p}.") for p in list_prefixes(spec.loop))}
        key = path.rpartition(".")[2]
        if spellings.isdisjoint(original.uses) and key in original.uses:
            problem = f"the field {quote(path)} would hide the {quote(key)} that this model reads"
            remedy = "Rename one of the two, or use the model as a function."
            raise RulegenError(problem, remedy, spec.location)
