"""What the code of a `for_each` decision needs. A loop over any column needs no positions."""

from typing import Any

from msgspec.structs import replace

from rulegen.expr.grids import is_only_summed, match_grid_snap
from rulegen.expr.typed_ast import StaticType
from rulegen.model.decisions import Decision, ForEach, FormulaDecision
from rulegen.model.model import Model
from rulegen.model.rule_sets import SingleHit


def list_loop_columns(decision: ForEach) -> dict[str, str]:
    """Return the lists that `decision` loops over, at least one, by their entry's name."""
    iteration, read = decision.iteration, list_parameters(decision.body)
    columns = {name: column for name, column in iteration.items.items() if name in read}
    return columns or {" item": iteration.column}  # No other name starts with a space.


def list_parameters(decision: Decision) -> tuple[str, ...]:
    """Return `decision.parameters`, less the positions that no loop needs."""
    if not isinstance(decision, ForEach):
        return decision.parameters
    columns = list_loop_columns(decision)
    iteration = replace(decision.iteration, column=next(iter(columns.values())), items=columns)
    return iteration.list_outer_names(list_parameters(decision.body))


def defer_snap(model: Model, decision: Decision) -> tuple[Decision, int | None]:
    """Return `decision` without the snap of its items, and the unit of their grid, if it can wait.

    A sum on a grid removes the rounding error of its addends too. So if nothing else reads the
    items, only the step of an explanation needs them snapped.
    """
    body = decision.body if isinstance(decision, ForEach) else None
    if not isinstance(body, FormulaDecision) or body.shape != body.name:
        return decision, None
    snap = match_grid_snap(body.formula.term)
    if not snap or snap.is_sum or not _is_only_summed(model, decision.name):
        return decision, None
    body = replace(body, parts=(replace(body.formula, term=snap.operand),))
    return replace(decision, body=body), snap.unit


def _is_only_summed(model: Model, name: str) -> bool:
    readers = [x for x in model.decisions.values() if name in x.parameters]
    if name in model.final or not all(isinstance(x, FormulaDecision) for x in readers):
        return False
    terms = [*(*x.terms for x in readers), *(x.formula.term for x in model.preconditions)]
    return all(is_only_summed(name, term) for term in terms)


def tabulate_items(decision: ForEach) -> dict[str, Any] | None:
    """Return the constant for each value of a category, if `decision` reads no more of an item."""
    rules = decision.body
    if not isinstance(rules, SingleHit) or rules.formulas or rules.has_gaps or rules.outcomes[1:]:
        return None
    if len(rules.attributes) != 1 or rules.attributes[0].name not in decision.iteration.items:
        return None
    (attribute,) = rules.attributes
    kind = StaticType.from_attribute(attribute)
    if not kind.values or kind.optional:
        return None
    return {value: rules.decide({attribute.name: value}).outcome for value in kind.values}


def tabulate_rule_ids(model: Model, decision: Decision) -> tuple[str, dict[str, str]] | None:
    """Return the input that `tabulate_items` is keyed by, and the rule for each of its values."""
    if not isinstance(decision, ForEach) or not (constants := tabulate_items(decision)):
        return None
    ((name, column),) = list_loop_columns(decision).items()
    if column not in model.input_types:
        return None
    return column, {value: decision.body.decide({name: value}).rules[0] for value in constants}
