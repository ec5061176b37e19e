"""Rebinds rules from the learner, or from another model, to a policy's attributes."""

from functools import cache
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.alignment import get_max_decimals, is_comparable, make_recoder
from rulegen.analysis.compile.compiler import compile_rules
from rulegen.datatypes import Attribute, regions
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.value_set import BLANK
from rulegen.errors import RulegenError
from rulegen.expr.comparison import Comparison, lower_condition, make_attribute_variable
from rulegen.expr.ir import FALSE, IrExpression, compare, make_and, make_or, negate
from rulegen.expr.library.prelude import call_prelude
from rulegen.expr.scopes.scope import Scope
from rulegen.expr.typed_ast import Formula
from rulegen.model import Condition, Decision, FormulaDecision, Result, Rule, RuleSet, SingleHit
from rulegen.model.decisions import ForEach
from rulegen.model.rule_sets import get_row_places
from rulegen.model.rules.tree import map_tree
from rulegen.model.scopes import wrap_in_loops
from rulegen.text import escape_controls


def rebind_decision(decision: Decision, scope: Scope, *, any_spelling: bool = False) -> Decision:
    """Return `decision` over the attributes of `scope`, with the same result for each value."""
    if isinstance(decision, ForEach):
        item_scope = scope.enter_list(decision.for_each)
        body = rebind_decision(decision.innermost, item_scope, any_spelling=any_spelling)
        return wrap_in_loops(body, item_scope)
    if isinstance(decision, FormulaDecision):
        text, places = decision.formula.text, decision.formula.canonical_form[1]
        shape, parts = scope.compile_value(text, decision.name, places)
        return replace(decision, parts=tuple(parts.values()), outcome_shape=shape)
    assert isinstance(decision, RuleSet)
    sources = decision.by_name
    targets = {name: _resolve_attribute(source, scope) for name, source in sources.items()}
    if targets == sources and not decision.terms:
        return decision
    recoders = {
        name: cache(make_recoder(source, targets[name], any_spelling=any_spelling))
        for name, source in sources.items()
    }
    places = [get_row_places(decision.hit_policy, result.places) for result in decision.results]

    def rebind_rule(rule: Rule) -> Rule:
        region = {c.attribute.name: recoders[c.attribute.name](c.values) for c in rule.conditions}
        labels = (
            scope.compile_formula(label.text, decimals, region)
            if isinstance(label, Formula)
            else label
            for label, decimals in zip(rule.result.labels, places, strict=True)
        )
        tests = tuple(Condition(targets[name], values) for name, values in region.items())
        return replace(rule, conditions=tests, result=Result.from_labels(*labels))

    rules = {new.id: new for new in map(rebind_rule, decision.rules) if all(new.region.values())}
    if not rules:
        raise RulegenError("none of its rules can apply here", "Check what `attributes` declares.")
    fields: dict[str, Any] = {"attributes": tuple(targets.values()), "rules": tuple(rules.values())}
    if isinstance(decision, SingleHit):
        if all(map(_has_same_codes, sources.values(), targets.values(), strict=True)):
            fields["tree"] = map_tree(decision.tree, rules, lambda _, values: values)
        else:
            fields["tree"] = compile_rules(fields["rules"], regions.build_domain(targets.values()))
    return replace(decision, **fields)


def _resolve_attribute(attribute: Attribute, scope: Scope) -> Attribute:
    if isinstance(attribute, Comparison):
        return scope.compile_comparison(attribute.column, attribute.cells[1])[0]
    return find_compatible_attribute(attribute, scope)


def find_compatible_attribute(attribute: Attribute, scope: Scope, depth: int = 0) -> Attribute:
    """Return the policy's attribute of that name: the same kind of value, within `depth` lists."""
    target = scope.attributes.get(attribute.name)
    if (
        target is None
        or scope.types[target.name].depth != depth
        or not is_comparable(attribute, target)
    ):
        name, domain = escape_controls(attribute.name), describe_domain(attribute)
        problem = f"it takes `{name}` as {domain}, which it is not here"
        raise RulegenError(problem, "Declare it so under `attributes`, or rename one of the two.")
    return target


def _has_same_codes(one: Attribute, other: Attribute) -> bool:
    one = replace(one, label=other.label, question=other.question, changeable=other.changeable)
    return one == other


def build_rejection_term(own: Attribute, shared: Attribute) -> IrExpression:
    """Return the term that is true where `shared` has a value that `own` rejects."""
    outside = shared.domain - make_recoder(own, shared)(own.domain)
    finer = FALSE
    if (places := get_max_decimals(own)) < get_max_decimals(shared):
        number = make_attribute_variable(shared)
        finer = compare(call_prelude("round", number, int(places)), "!=", number)
        finer = make_and(negate(lower_condition(shared, BLANK)), finer)
    return make_or(lower_condition(shared, outside) if outside else FALSE, finer)
