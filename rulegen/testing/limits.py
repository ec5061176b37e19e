"""Finds the values of inputs and the lengths of lists at which a model's answer may change."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulegen.datatypes import ValueSet
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.expr.scopes.iteration import Iteration, resolve_item_name
from rulegen.model import Model, SingleHit, Split
from rulegen.model.model import collect_called_functions
from rulegen.model.rules.tree import iter_nodes
from rulegen.testing.values import is_valid, list_boundaries

MAX_DRAWN_LENGTH = 100


def list_input_boundaries(model: Model) -> dict[str, list[Any]]:
    """Return, for each scalar input, the valid values on either side of each limit on it."""
    sets = {attribute.name: {attribute.domain} for attribute in model.attributes}
    for name, values in (*_iter_rule_limits(model), *_iter_formula_limits(model)):
        sets.get(name, set()).add(values)
    return {a.name: list_boundaries(a, sets[a.name], a.domain) for a in model.attributes}


def list_boundary_lengths(model: Model) -> list[int]:
    """Return the lengths around each small integer that a count of items may be compared with."""
    constants = (*_list_constants(model, model.terms), *_list_rule_constants(model))
    counts = {int(x) for x in constants if type(x) in {int, float} and 0 < x < MAX_DRAWN_LENGTH}
    return sorted({*(count - 1, count, count + 1) for count in counts})


def _iter_rule_limits(model: Model) -> Iterator[tuple[str, ValueSet]]:
    for ruleset in model.rulesets:
        tests = [*rule.region.items() for rule in ruleset.rules]
        nodes = iter_nodes(ruleset.tree) if isinstance(ruleset, SingleHit) else ()
        tests += ((x.attribute, v) for x in nodes if isinstance(x, Split) for v in x.values)
        iterations = model.decisions[ruleset.name].iterations
        yield from ((resolve_item_name(iterations, name), values) for name, values in tests)


def _iter_formula_limits(model: Model) -> Iterator[tuple[str, ValueSet]]:
    """Yield each input that a formula uses, with each constant of that formula as a limit on it."""
    for term, iterations in _iter_terms(model):
        constants = _list_constants(model, [term])
        names = (resolve_item_name(iterations, name) for name in term.names)
        for attribute in (model.by_name[name] for name in names if name in model.by_name):
            valid = (x for x in constants if x is not None and is_valid(attribute, x))
            if not attribute.is_enumerated:
                yield from ((attribute.name, attribute.select("==", x)) for x in valid)


def _iter_terms(model: Model) -> Iterator[tuple[IrExpression, Sequence[Iteration]]]:
    for decision in model.decisions.values():
        yield from ((term, decision.iterations) for term in decision.terms)
    yield from ((precondition.formula.term, ()) for precondition in model.preconditions)


def _list_constants(model: Model, terms: Sequence[IrExpression]) -> list[Any]:
    """Return the constants in `terms`, and those of the functions that they call."""
    called = [model.functions[name].model for name in sorted(collect_called_functions(terms))]
    terms = [*terms, *(*callee.terms for callee in called)]
    nodes = (*term.walk() for term in terms)
    constants = [node.value for node in nodes if node.operator is Intrinsic.CONSTANT]
    return [*constants, *(*_list_rule_constants(callee) for callee in called)]


def _list_rule_constants(model: Model) -> list[Any]:
    conditions = (*rule.conditions for rule in model.rules)
    ranges = (condition for condition in conditions if not condition.attribute.is_enumerated)
    limits = (*condition.attribute.iter_limits(condition.values) for condition in ranges)
    return [limit.value for span in limits for limit in span]
