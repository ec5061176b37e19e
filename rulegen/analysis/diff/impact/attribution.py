"""Defines which records an edit affects. The search for examples and the row counts share it.

An edit affects a record if all of these hold:

1. The two models give the record different outcomes.
2. The edit's decision makes a difference to it: putting the new decision into the old model, or
   the old decision into the new model, changes that model's outcome.
3. The decision's result differs between the two models, and that propagates to an outcome.
4. If the edit is of a rule: a version of the rule decides the record, and the other version does
   not match it or gives another value. An edit of the settings gets what no edited rule does.
5. No other edited rule offsets it by giving the same value in the other model. If all the edits
   of a table are offset and its settings are unchanged, their order is the cause, and all count.

An edit of a `for_each`, a function, a precondition or a calendar is *isolated*. It affects a record
if the two models treat that differently, and so does one of them with only this edit exchanged.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.analysis.diff.impact.hybrids import Exchange, build_hybrid
from rulegen.analysis.diff.impact.isolation import apply_edit
from rulegen.analysis.diff.impact.propagation import Propagation, make_match_term
from rulegen.analysis.diff.pairing.calendars import find_equal_variables
from rulegen.analysis.diff.pairing.decisions import DecisionPair
from rulegen.analysis.diff.pairing.model_pair import ModelPair
from rulegen.analysis.diff.pairing.rules import get_label_key
from rulegen.analysis.diff.results import Diff, Edit, Version
from rulegen.analysis.smt.query import ModelInstance
from rulegen.analysis.smt.relations import build_not_equal, find_shared_variables, is_read_alike
from rulegen.datatypes import Attribute
from rulegen.datatypes.types import INTEGER, ORDERED
from rulegen.expr.comparison import build_values_differ
from rulegen.expr.ir import TRUE, IrExpression, compare, make_and, make_call, make_or, negate
from rulegen.model import Model, MultiHit, Rule, RuleSet, cache_per_model

_HYBRID = "hybrid"


class Experiment(NamedTuple):
    """Two sides that differ in one decision, or by one isolated edit."""

    old: ModelInstance
    new: ModelInstance
    pair: DecisionPair | None
    """That decision on each side, or None for an isolated edit."""
    outcomes_differ: IrExpression

    @property
    def results_differ(self) -> IrExpression:
        if self.pair is None:
            old, new = self.old.model, self.new.model
            results = (name for name in old.variables if name in old.owners)
            names = [(name, name) for name in results if name in new.variables]
        else:
            before, after, columns = self.pair.old, self.pair.new, self.pair.columns
            names = [(before.results[a].name, after.results[b].name) for a, b in columns]
        return _make_difference_term(self.old, self.new, names)

    def list_rule_hits(self, edit: Edit) -> Iterator[RuleHit]:
        """Yield the records that the edit of a rule treats differently, for each version."""
        assert self.pair
        before, after, columns = self.pair.old, self.pair.new, self.pair.columns
        old = _find_rule(self.old, before.name, edit.old)
        new = _find_rule(self.new, after.name, edit.new)
        term = _make_versions_differ(old, new, columns) if old and new else TRUE
        for side, hit in enumerate((old, new)):
            if hit:
                key = tuple(get_label_key(hit.rule.result.labels[c[side]]) for c in columns)
                selected = make_and(term, _make_selected_term(hit))
                yield hit._replace(term=selected, value_key=key, unselected_term=term)


class RuleHit(NamedTuple):
    """The records that `rule` applies to on `side`, and for which `term` holds."""

    side: ModelInstance
    ruleset: RuleSet
    rule: Rule
    position: int
    term: IrExpression = TRUE
    value_key: Hashable = None
    """Equal for rules that give the same values in the paired columns."""
    unselected_term: IrExpression = TRUE
    """`term` without the requirement that the hit policy selects the rule's value."""


class Cause:
    """The edits to the logic of the decision `pair`, or one isolated edit, and its experiments."""

    def __init__(
        self, pair: DecisionPair | None, edits: dict[int, Edit], parent: Attribution
    ) -> None:
        self.pair, self.attribution = pair, parent
        self.edits = edits
        """By their indexes in `Diff.edits`."""
        self.rule_edits = [edit for edit in edits.values() if pair and edit.kind == "rule"]
        self.has_settings_edit = any(edit.kind == "settings" for edit in edits.values())

    def make_propagation_term(self, edit: Edit) -> IrExpression:
        """Return where `edit` can be a cause, among the records that both models decide."""
        attribution = self.attribution
        if self.pair is None or attribution.has_one_cause:
            return TRUE
        before, after, columns = self.pair.old, self.pair.new, self.pair.columns
        term = attribution.propagation.get_term(self.pair)
        if isinstance(before, MultiHit) and isinstance(after, MultiHit):
            old = _find_rule(attribution.old, before.name, edit.old)
            new = _find_rule(attribution.new, after.name, edit.new)
            if old and new and not old.rule.is_default:
                return make_and(term, _make_versions_differ(old, new, columns))
        return term

    def make_offset_terms(
        self, experiment: Experiment, is_exact: bool = True
    ) -> dict[Hashable, IrExpression]:
        """Return, by `value_key`, where edited rules both remove and add that value.

        If `is_exact`, a sum or a list must also lose the value as many times as it gains it.
        """
        changes: dict[Hashable, list[list[IrExpression]]] = defaultdict(lambda: [[], []])
        is_counted = False
        for hit in (*experiment.list_rule_hits(edit) for edit in self.rule_edits):
            is_counted |= hit.ruleset.hit_policy in {"sum", "count", "collect"}
            if not (hit.rule.is_default and isinstance(hit.ruleset, MultiHit)):
                matches = make_match_term(hit.side, hit.ruleset, hit.rule)
                terms = changes[hit.value_key][hit.side is experiment.new]
                terms.append(make_and(matches, hit.unselected_term))
        offsets = {}
        for key, (removed, added) in changes.items():
            if removed and added:
                offsets[key] = make_and(make_or(*removed), make_or(*added))
                if is_counted and is_exact:
                    is_equal = compare(_make_count_term(removed), "==", _make_count_term(added))
                    offsets[key] = make_and(offsets[key], is_equal)
        return offsets

    @cached_property
    def experiments(self) -> list[Experiment]:
        """It is empty if neither version fits into the other model."""
        attribution, pair = self.attribution, self.pair
        old, new, models = attribution.old, attribution.new, attribution.models
        if attribution.has_one_cause:
            return [Experiment(old, new, pair, attribution.outcomes_differ)]
        experiments = []
        if model := self._build_hybrid(is_reversed=False):
            side = ModelInstance(model, _HYBRID, aliases=find_shared_variables(old.model, model))
            term = _make_outcome_term(old, side, [a for a, b in models.results])
            own = pair and replace(pair, new=model.decisions[pair.old.name])
            experiments.append(Experiment(old, side, own, term))
        if model := self._build_hybrid(is_reversed=True):
            side = ModelInstance(model, _HYBRID, aliases=find_shared_variables(old.model, model))
            term = _make_outcome_term(side, new, [b for a, b in models.results])
            own = pair and replace(pair, old=model.decisions[pair.new.name])
            experiments.append(Experiment(side, new, own, term))
        return experiments

    def _build_hybrid(self, is_reversed: bool) -> Model | None:
        """Return the old model with this cause, or if `is_reversed` the new model without it."""
        models, pair, edit = self.attribution.models, self.pair, next(iter(self.edits.values()))
        base, donor, pairs = models.old, models.new, models.decisions
        if is_reversed:
            base, donor, pairs = donor, base, [other.swap_sides() for other in pairs]
            pair, edit = pair and pair.swap_sides(), edit.swap_sides()
        if pair is None:
            return apply_edit(base, donor, edit, pairs)
        return build_hybrid(base, donor, Exchange(pair=pair), pairs)


class Attribution:
    """The two sides of a diff, and the causes of their differences."""

    def __init__(self, models: ModelPair, diff: Diff) -> None:
        self.models, (self.old, self.new) = models, models.instances
        compared = [(a, b) for a, b in models.results if models.equal_variables.get(b) != a]
        self.outcomes_differ = _make_difference_term(self.old, self.new, compared)
        self.propagation = Propagation(models)
        edits: dict[tuple[bool, str | None], dict[int, Edit]] = defaultdict(dict)
        self.causes = []
        for index, edit in enumerate(diff.edits):
            if edit.is_logic and edit.decision is not None and edit.function is None:
                edits[edit.new is not None, edit.decision][index] = edit
            elif edit.is_logic:
                self.causes.append(Cause(None, {index: edit}, self))
        for pair in models.decisions:
            pair_edits = edits[True, pair.new.name] | edits[False, pair.old.name]
            if pair.old.iterations or pair.new.iterations:
                self.causes += (Cause(None, {i: edit}, self) for i, edit in pair_edits.items())
            elif pair_edits:
                self.causes.append(Cause(pair, pair_edits, self))

    @cached_property
    def has_one_cause(self) -> bool:
        """Whether only one cause can make outcomes differ, so that no hybrid is needed."""
        old, new = self.old.model, self.new.model
        if len(old.decisions) == len(new.decisions) == len(self.causes) == 1:
            return True
        return len(self.causes) == 1 and all(
            _get_order(attribute) == _get_order(old.variables[name])
            and is_read_alike(attribute, old.variables[name])
            for name, attribute in new.variables.items()
            if name in old.variables
        )


def _make_count_term(conditions: Sequence[IrExpression]) -> IrExpression:
    """Return how many of `conditions` hold, as a sum of logarithmic depth."""
    if len(conditions) == 1:
        return make_call("if", INTEGER, conditions[0], 1, 0)
    middle = len(conditions) // 2
    return _make_count_term(conditions[:middle]) + _make_count_term(conditions[middle:])


def _get_order(attribute: Attribute) -> tuple[str, ...] | None:
    return attribute.values if attribute.type is ORDERED else None


def _make_difference_term(
    old: ModelInstance, new: ModelInstance, results: Sequence[tuple[str, str]]
) -> IrExpression:
    """Return the term that is true where some pair of `results` differs."""
    return make_or(*(build_not_equal(old.get_variable(a), new.get_variable(b)) for a, b in results))


def _make_outcome_term(old: ModelInstance, new: ModelInstance, names: list[str]) -> IrExpression:
    """Return where one of the results `names` differs, for the records that both sides decide."""
    equal = find_equal_variables(old.model, new.model)
    return _make_difference_term(old, new, [(x, x) for x in names if equal.get(x) != x])


def _make_versions_differ(
    old: RuleHit, new: RuleHit, columns: Sequence[tuple[int, int]]
) -> IrExpression:
    """Return where a version of a rule does not match, or the two give different values."""
    value_terms = (
        build_values_differ(_get_value(old, old_index), _get_value(new, new_index))
        for old_index, new_index in columns
        if get_label_key(old.rule.result.labels[old_index])
        != get_label_key(new.rule.result.labels[new_index])
    )
    matches = (make_match_term(hit.side, hit.ruleset, hit.rule) for hit in (old, new))
    return make_or(*map(negate, matches), *value_terms)


def _find_rule(side: ModelInstance, decision_name: str, version: Version | None) -> RuleHit | None:
    """Return None if the rule is absent. A hybrid lacks a rule that cannot apply in it."""
    ruleset = side.model.decisions[decision_name]
    assert isinstance(ruleset, RuleSet)
    position = _index_rules(side.model, decision_name).get(version.rule if version else None)
    return None if position is None else RuleHit(side, ruleset, ruleset.rules[position], position)


@cache_per_model
def _index_rules(model: Model, decision_name: str) -> dict[str | None, int]:
    return {rule.id: index for index, rule in enumerate(model.decisions[decision_name].rules)}


def _get_value(hit: RuleHit, index: int) -> IrExpression:
    return hit.side.translate(hit.ruleset.result_terms[hit.rule.result][index])


def _make_selected_term(hit: RuleHit) -> IrExpression:
    """Return where a matching rule contributes: under `min` and `max`, if it has the extreme."""
    ruleset = hit.ruleset
    if ruleset.hit_policy not in {"min", "max"}:
        return TRUE
    terms = []
    for index, result in enumerate(ruleset.results):
        if result.places is not None:
            return TRUE
        extreme = hit.side.get_variable(result.name)
        is_other = build_values_differ(_get_value(hit, index), extreme.value)
        terms.append(make_or(extreme.blank, negate(is_other)))
    return make_or(*terms)
