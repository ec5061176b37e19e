"""The parameters of a function, and the order in which functions call each other."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.frontend.passes.inclusion import IncludedModel
from rulegen.frontend.passes.parsed import ParsedSpec
from rulegen.frontend.passes.resolved import ExampleColumns, ResolvedDecision, ResolvedSpec


def resolve_parameters(
    function: ParsedSpec, decisions: Sequence[ResolvedDecision], inputs: Sequence[str]
) -> list[str]:
    """Return the parameters of `function`, whose `decisions` have `inputs`.

    Without `parameters`, they are the inputs of its model, or the columns of its rows.
    """
    assert function.function is not None
    (keys, location), first, name = function.function, decisions[0], quote(function.name)
    body, results = first.body, {*decision.results for decision in decisions}
    if "parameters" not in keys.values:
        ordered = body.model.inputs if isinstance(body, IncludedModel) else first.input_paths
        return [*dict.fromkeys((*ordered, *inputs))]
    if clash := next((key for key in function.declarations if key in results), None):
        problem = f"{quote(clash)} is both a parameter of {name} and what it gives"
        raise RulegenError(problem, "Rename one of the two.", location)
    if missing := next((key for key in inputs if key not in function.declarations), None):
        problem = f"the function {name} reads {quote(missing)}, which is not one of its parameters"
        remedy = "Add it to `parameters`, and pass it in each call."
        if isinstance(body, ExampleColumns):
            remedy += " A column of examples can be listed under `ignore`."
        raise RulegenError(problem, remedy, location)
    return [*function.declarations]


def sort_by_calls(functions: Mapping[str, ResolvedSpec]) -> list[ResolvedSpec]:
    """Return `functions`, each after those that it calls. Refuse recursion."""
    calls = {n: [c for c in spec.calls if c in functions] for n, spec in functions.items()}
    try:
        return [functions[name] for name in TopologicalSorter(calls).static_order()]
    except CycleError as error:
        first, *others = reversed(error.args[1])
        cycle = f"{quote(first)} calls {', which calls '.join(map(quote, others))}"
        remedy = "Take one of these calls out. To repeat a step, write `for i in 1..n return ...`."
        location = functions[first].decisions[0].spec.location
        raise RulegenError(f"a function cannot be recursive: {cycle}", remedy, location) from None
