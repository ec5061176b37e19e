"""Builds the terms for where a changed result propagates to an outcome, in the two real models."""

from collections.abc import Iterator

from rulegen.analysis.diff.pairing.decisions import DecisionPair
from rulegen.analysis.diff.pairing.model_pair import ModelPair
from rulegen.analysis.smt.query import ModelInstance
from rulegen.analysis.smt.relations import build_not_equal
from rulegen.expr.ir import FALSE, TRUE, IrExpression, make_and, make_or, negate
from rulegen.model import Decision, Rule, RuleSet


class Propagation:
    """Its terms are defined only for the records that both `models` answer."""

    def __init__(self, models: ModelPair) -> None:
        self._models, (self._old, self._new) = models, models.instances
        self._terms: dict[str, IrExpression] = {}

    def get_term(self, pair: DecisionPair) -> IrExpression:
        """Return where each decision on some path from `pair` to an outcome changes its result."""
        if (name := pair.new.name) not in self._terms:
            self._terms[name] = TRUE  # The dependencies of both models together can form a cycle.
            self._terms[name] = make_or(*self._list_result_terms(pair))
        return self._terms[name]

    def _list_result_terms(self, pair: DecisionPair) -> Iterator[IrExpression]:
        if not len(pair.columns) == len(pair.old.results) == len(pair.new.results):
            yield TRUE
        for old_index, new_index in pair.columns:
            names = pair.old.results[old_index].name, pair.new.results[new_index].name
            before, after = self._old.get_variable(names[0]), self._new.get_variable(names[1])
            differs = build_not_equal(before, after)
            yield make_and(differs, make_or(*self._list_dependent_terms(*names)))

    def _list_dependent_terms(self, old_name: str, new_name: str) -> Iterator[IrExpression]:
        """Yield where each dependent of a result propagates a change of that result."""
        if any(old == old_name or new == new_name for old, new in self._models.results):
            yield TRUE
            return
        old_dependents = {d.name for d in self._old.model.decisions.values() if old_name in d.uses}
        new_dependents = {d.name for d in self._new.model.decisions.values() if new_name in d.uses}
        for pair in self._models.decisions:
            if pair.old.name in old_dependents or pair.new.name in new_dependents:
                old_dependents.discard(pair.old.name)
                new_dependents.discard(pair.new.name)
                term = self.get_term(pair)
                if _is_only_tested(pair.old, old_name) and _is_only_tested(pair.new, new_name):
                    term = make_and(term, self._make_matches_differ(pair))
                yield term
        if old_dependents or new_dependents:
            yield TRUE

    def _make_matches_differ(self, pair: DecisionPair) -> IrExpression:
        """Return where some rule of a table matches in only one model."""
        old, new = pair.old, pair.new
        assert isinstance(old, RuleSet) and isinstance(new, RuleSet)
        terms = []
        for rules in pair.rules:
            before = make_match_term(self._old, old, rules.old)
            after = make_match_term(self._new, new, rules.new)
            if before != after:
                terms += [make_and(before, negate(after)), make_and(after, negate(before))]
        return make_or(*terms)


def make_match_term(side: ModelInstance, ruleset: RuleSet, rule: Rule | None) -> IrExpression:
    return side.translate(ruleset.build_match_term(rule)) if rule else FALSE


def _is_only_tested(decision: Decision, name: str) -> bool:
    """Return whether `decision` is a table in which no formula reads `name`."""
    return isinstance(decision, RuleSet) and all(name not in f.names for f in decision.formulas)
