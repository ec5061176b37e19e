"""Builds a table that is one version of it with one rule, or the settings, of the other."""

from msgspec.structs import replace

from rulegen.analysis.compile.compiler import compile_rules
from rulegen.analysis.diff.pairing.decisions import DecisionPair
from rulegen.analysis.diff.pairing.rules import list_threshold_columns, pair_rules
from rulegen.analysis.rebinding import rebind_decision
from rulegen.errors import RulegenError
from rulegen.expr.scopes.scope import Scope
from rulegen.model import Decision, Rule, RuleSet, SingleHit
from rulegen.model.scopes import wrap_in_loops


def merge_tables(
    decision: Decision,
    scope: Scope,
    pair: DecisionPair,
    rule_ids: tuple[str | None, str | None] | None,
) -> Decision:
    """Return `pair.old` with one rule of `decision`, or without `rule_ids` with its settings.

    `decision` is `pair.new`, bound to `scope`. Raise RulegenError if the two do not fit.
    """
    original = rebind_decision(pair.old, scope, any_spelling=True)
    base, donor = original.innermost, decision.innermost
    assert isinstance(base, RuleSet) and isinstance(donor, RuleSet)
    is_aligned = pair.columns == tuple((i, i) for i in range(len(base.results)))
    loops = [[loop.source for loop in x.iterations] for x in (original, decision)]
    if not is_aligned or len(base.results) != len(donor.results) or loops[0] != loops[1]:
        raise RulegenError("the two tables have different columns or lists", "")
    table = base if rule_ids else donor
    outcomes = tuple(
        replace(own, values=tuple(dict.fromkeys((*one.values, *other.values))))
        for own, one, other in zip(table.outcomes, base.outcomes, donor.outcomes, strict=True)
    )
    attributes = tuple({**base.by_name, **donor.by_name}.values())
    rules = (
        _exchange_rule(base, donor, *rule_ids) if rule_ids else _reorder_rules(base, donor, pair)
    )
    if rule_ids and isinstance(base, SingleHit) and list_threshold_columns(donor):
        rules = _adjust_neighbors(rules, base, donor, pair)
    table = replace(table, rules=rules, attributes=attributes, outcomes=outcomes)
    if isinstance(table, SingleHit):
        table = replace(table, tree=compile_rules(rules, table.domain))
    return wrap_in_loops(table, scope.enter_list(loops[0][-1])) if loops[0] else table


def _exchange_rule(
    base: RuleSet, donor: RuleSet, removed: str | None, added: str | None
) -> tuple[Rule, ...]:
    rules = [rule for rule in base.rules if rule.id != removed]
    if rule := donor.by_id.get(added or ""):
        replaced = base.by_id.get(removed or "")
        index = base.rules.index(replaced) if replaced else donor.rules.index(rule)
        rules.insert(index, replace(rule, id=f"{rule.id} (added)"))
    if not rules:
        raise RulegenError("no rule remains", "")
    return tuple(sorted(rules, key=lambda rule: rule.is_default))


def _adjust_neighbors(
    rules: tuple[Rule, ...], base: RuleSet, donor: RuleSet, pair: DecisionPair
) -> tuple[Rule, ...]:
    """Return `rules` with an added threshold first, and last the rules that fill a removed one."""
    extended = (
        replace(x.new, id=f"{x.new.id} (extended)")
        for x in pair_rules(base, donor, pair.columns)
        if x.old and x.new and not x.is_logic and x.old.region != x.new.region
    )
    added_first = sorted(rules, key=lambda rule: rule.id in base.by_id)
    return tuple(sorted((*added_first, *extended), key=lambda rule: rule.is_default))


def _reorder_rules(base: RuleSet, donor: RuleSet, pair: DecisionPair) -> tuple[Rule, ...]:
    """Return the rules of `base`, with those that `donor` has too in the order of `donor`."""
    paired = [x.old for x in pair_rules(base, donor, pair.columns) if x.old and x.new]
    ids, moved = {rule.id for rule in paired}, iter(paired)
    return tuple(next(moved) if rule.id in ids else rule for rule in base.rules)
