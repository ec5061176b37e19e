"""Signatures: keys that are equal only for decisions or terms that compute the same values.

They ignore the names of locals, functions and parameters, and an order of rules that has no effect.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import cache
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.smt.query import ModelInstance
from rulegen.expr.ir import Intrinsic, IrExpression, split_operands
from rulegen.model import (
    Decision,
    ForEach,
    FormulaDecision,
    Model,
    MultiHit,
    Rule,
    RuleSet,
    cache_per_model,
)

_BOUND_TAG = "bound"
_NAMING_OPERATORS = {Intrinsic.LET, Intrinsic.FOR, Intrinsic.CALL}
_UNORDERED_HIT_POLICIES = {"unique", "any", "sum", "count", "min", "max"}


def build_signature(decision: Decision, instance: ModelInstance) -> Hashable:
    """Return all that the results of `decision` depend on, with the keys of `instance`."""
    if isinstance(decision, FormulaDecision):
        return tuple(build_term_signature(term, instance) for term in decision.terms)
    if isinstance(decision, ForEach):
        iteration = decision.iteration
        level = len(decision.iterations)
        bound: dict[str, Hashable] = {
            name: ("item", level, instance.get_key(column))
            for name, column in iteration.items.items()
        }
        for name, term in iteration.invariants.items():
            bound[name] = "invariant", build_term_signature(term, instance)
        body_instance = _bind_names(instance, bound, decision.body.parameters)
        body = build_signature(decision.body, body_instance)
        return instance.get_key(iteration.column), frozenset(bound.values()), body
    assert isinstance(decision, RuleSet)
    rows: Any = tuple(_build_row_signature(decision, instance, rule) for rule in decision.rules)
    if decision.hit_policy in _UNORDERED_HIT_POLICIES:
        rows = frozenset(Counter(rows).items())
    aggregation = decision.hit_policy if isinstance(decision, MultiHit) else None
    places = tuple(result.places for result in decision.results)
    return aggregation, decision.gaps == "blank", places, rows


def _bind_names(
    instance: ModelInstance, bound: Mapping[str, Any], names: Iterable[str]
) -> ModelInstance:
    """Return an instance that has the keys `bound`, and those of `instance` for other `names`."""
    keys = {name: instance.get_key(name) for name in names}
    return replace(instance, tag=_BOUND_TAG, aliases={**keys, **bound})


def _build_row_signature(ruleset: RuleSet, instance: ModelInstance, rule: Rule) -> Hashable:
    tests = split_operands(build_term_signature(ruleset.build_match_term(rule), instance), "and")
    results = (build_term_signature(term, instance) for term in ruleset.result_terms[rule.result])
    return rule.is_default, frozenset(tests), *results


def build_term_signature(term: IrExpression, instance: ModelInstance) -> IrExpression:
    """Return `term` with the keys of `instance`, numbered locals, and each callee's signature."""

    @cache
    def visit(node: IrExpression, scope: tuple[str, ...]) -> IrExpression:
        value, scopes = node.value, [scope] * len(node.operands)
        match node.operator:
            case Intrinsic.LOCAL if value in scope:
                value = scope.index(value)
            case Intrinsic.LET:
                value, scopes[1] = None, (node.value, *scope)
            case Intrinsic.FOR:
                value, scopes[:2] = None, [(*node.value, *scope)] * 2
            case Intrinsic.CALL:
                body = value.function.model
                value = _build_function_signature(body), [*body.static_types].index(value.result)
        operands = tuple(map(visit, node.operands, scopes, strict=True))
        return replace(node, operands=operands, value=value, ideal=None)

    term = instance.translate(term)
    return visit(term, ()) if any(x.operator in _NAMING_OPERATORS for x in term.walk()) else term


@cache_per_model
def _build_function_signature(model: Model) -> Hashable:
    """Return the signature of the function whose body is `model`."""
    keys: dict[str, Any] = {name: ("variable", i) for i, name in enumerate(model.static_types)}
    instance = ModelInstance(model, _BOUND_TAG, aliases=keys)
    return (
        tuple(build_signature(decision, instance) for decision in model.decisions.values()),
        frozenset(build_term_signature(p.formula.term, instance) for p in model.preconditions),
    )
