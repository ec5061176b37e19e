"""Finds the rules that would have met a goal, and why each did not decide."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from rulegen.analysis.explain.evaluations import Evaluation
from rulegen.analysis.explain.goals import Goal
from rulegen.expr.interpreter import evaluate
from rulegen.model import Condition, Result, Rule, RuleSet

TOTAL_HIT_POLICIES = {"sum", "count"}
"""No one rule gives their outcome, so each rule that did not apply bears on a goal."""


class MissedRule(NamedTuple):
    rule: Rule
    failed: Sequence[Condition]
    overridden_by: Sequence[Rule]
    """If no condition failed, the rules that decided in its place."""


def list_missed_rules(evaluation: Evaluation, goal: Goal) -> list[MissedRule]:
    """Return the rules of `evaluation` that give `goal`, from the fewest failed conditions.

    A rule with a formula counts if that computes the goal's value for this record.
    """
    ruleset = evaluation.decision.innermost
    if not isinstance(ruleset, RuleSet):
        return []
    column = [result.name for result in ruleset.results].index(goal.name)

    @cache
    def compute_result(result: Result) -> object:
        # The formula of a rule that does not match may be undefined for this record.
        with suppress(ArithmeticError, TypeError, ValueError, AttributeError):
            return evaluate(ruleset.result_terms[result][column], evaluation.values)
        return result

    winners = evaluation.rules
    if ruleset.hit_policy in TOTAL_HIT_POLICIES:
        applied_ids = {rule.id for rule in winners}
        rules = [rule for rule in ruleset.rules if rule.id not in applied_ids]
    else:
        rules = [rule for rule in ruleset.rules if compute_result(rule.result) == goal.value]
    if evaluation.step and ruleset.hit_policy in {"min", "max"}:
        extreme = ruleset.unpack_outcome(evaluation.step.outcome)[goal.name]
        winners = [rule for rule in winners if compute_result(rule.result) == extreme] or winners
    codes, missed = ruleset.encode_values(evaluation.values), []
    for rule in rules:
        tested = (x for x in rule.conditions if x.attribute.name in rule.region)
        failed = [x for x in tested if codes[x.attribute.name] not in x.values]
        missed.append(MissedRule(rule, failed, () if failed else winners))
    return sorted(missed, key=lambda entry: len(entry.failed))
