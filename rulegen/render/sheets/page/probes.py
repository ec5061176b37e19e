"""Adds decisions that let the page's "why not?" read each value that a rule tests.

The script has the inputs outside lists, and each decision's outcome. A *probe* is one more
decision, whose outcome is a comparison, an item's variable or a field of a result.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.datatypes import Attribute
from rulegen.expr.comparison import list_operand_names
from rulegen.expr.denominators import Denominator
from rulegen.expr.lists.columns import read_variable
from rulegen.expr.typed_ast import Formula
from rulegen.model import Decision, ForEach, FormulaDecision, Model, RuleSet
from rulegen.render.sheets.sections.lookups import is_tabulated
from rulegen.text import escape_controls


class Operand(NamedTuple):
    """A value that the rules of a decision test."""

    title: str
    step: str | None
    """The decision or the probe whose outcome it is. None for an input."""
    loop_count: int = 0
    """The number of item indexes that select it from that outcome."""


def add_probes(model: Model) -> tuple[Model, dict[str, dict[str, Operand]]]:
    """Return `model` with its probes, and each decision's operands by their names within it."""
    decisions, operands = dict(model.decisions), dict[str, dict[str, Operand]]()
    for decision in model.decisions.values():
        own = operands[decision.name] = {}
        for attribute, formula in _iter_tested(model, decision):
            name, title = attribute.name, escape_controls(attribute.title)
            if formula is None:
                own[name] = Operand(title, name if name in model.decisions else None)
            else:
                probe = _build_probe(f" probe {len(decisions)}", attribute, formula, decision)
                decisions[probe.name] = probe
                own[name] = Operand(title, probe.name, len(decision.iterations))
    has_probes = len(decisions) > len(model.decisions)
    return replace(model, decisions=decisions) if has_probes else model, operands


def _iter_tested(model: Model, decision: Decision) -> Iterator[tuple[Attribute, Formula | None]]:
    """Yield each scalar that the rules of `decision` test, with a formula if it needs a probe."""
    body = decision.innermost
    if not isinstance(body, RuleSet) or is_tabulated(body):
        return
    yield from ((comparison, comparison.formula) for comparison in body.comparisons)
    for name in dict.fromkeys(*list_operand_names(tested) for tested in body.attributes):
        outer_name, depth = name, 0
        for iteration in reversed(decision.iterations):
            depth += outer_name in iteration.items
            outer_name = iteration.items.get(outer_name, outer_name)
        if outer_name not in model.variables or model.static_types[outer_name].depth != depth:
            continue
        attribute = replace(model.variables[outer_name], name=name)
        if depth == 0 and (name in model.by_name or name in model.decisions):
            yield attribute, None
        else:
            kind = replace(model.static_types[outer_name], depth=0, denominator=Denominator())
            term = read_variable(name, kind).nullable_value
            yield attribute, Formula(name, (name,), (name,), term, kind)


def _build_probe(name: str, attribute: Attribute, formula: Formula, owner: Decision) -> Decision:
    """Return the decision `name`, which computes `formula` within the loops of `owner`."""
    result = Attribute(name, attribute.type, attribute.values, unknown=attribute.unknown)
    probe: Decision = FormulaDecision(name=name, results=(result,), parts=(formula,))
    for iteration in reversed(owner.iterations):
        probe = ForEach.from_body(iteration, probe)
    return probe
