"""Proves that a variable keeps to its declared bounds, or to what included rules accept."""

from collections.abc import Iterator
from typing import Any

from rulegen.analysis.audit.items import describe_inputs
from rulegen.analysis.reachability import assume_earlier_preconditions, quantify_items
from rulegen.analysis.rebinding import build_rejection_term
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import describe_domain, format_value
from rulegen.errors import Finding, RulegenError, SourceLocation
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import FALSE
from rulegen.expr.scopes.iteration import Iteration
from rulegen.frontend.passes.resolved import ResolvedDecision
from rulegen.model import Model
from rulegen.text import escape_controls
lazy from rulegen.analysis.smt.search import get_search


def check_range(model: Model, expected: Attribute, decision: ResolvedDecision) -> Iterator[Finding]:
    """Yield a finding if some record gives a variable a value that `expected` does not allow.

    Of a variable that is a list, that is checked for each item.
    """
    variable, domain = expected.name, describe_domain(expected)
    name, actual = f"`{escape_controls(variable)}`", model.variables.get(variable)
    if actual is None or (term := build_rejection_term(expected, actual)) == FALSE:
        return
    if task := model.decisions.get(decision.name):
        model = assume_earlier_preconditions(model, task)
    depth = model.static_types[variable].depth
    loops = [Iteration(variable, variable, {variable: variable})] * depth
    try:
        record = get_search(model).find_example(quantify_items(model, loops, term))
    except RulegenError as error:
        problem = f"{name} cannot be shown to be {domain}: {error.problem}"
        remedy = "Declare less of it, or simplify it."
        raise RulegenError(problem, remedy, decision.spec.location) from None
    if record is None:
        return
    needed = model.slice_to_outputs([variable])
    values: list[Any] = [needed.run(record)[0][variable]]
    for _ in range(depth):
        values = [*items for items in values]
    value = format_value(next((x for x in values if evaluate(term, {variable: x})), values[0]))
    kind, problem = "range", "is declared to be"
    remedy = "Correct the decision, or what is declared of it."
    if model.list_owners([variable]) != [decision.name]:
        kind, problem = "gap", f"is known to `{escape_controls(decision.name)}` only as"
        remedy = "Declare no more than that under `attributes`, or build those rules for more."
    location = decision.spec.location or SourceLocation(model.source)
    yield Finding(
        kind=kind,
        message=f"{location}: {name} {problem} {domain}, but it can be {value}",
        details=(f"for example {describe_inputs(needed, record)}",),
        remedy=remedy,
        places=(location,),
        example=record,
    )
