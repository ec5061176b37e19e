"""Pairs the decisions of two models, and the results of each pair."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from rulegen.analysis.diff.listing.logic import get_column_name, list_logic_edits
from rulegen.analysis.diff.pairing.rules import RulePair, pair_rules
from rulegen.analysis.diff.results import OutcomePairs
from rulegen.model import Decision, Model, RuleSet


class DecisionPair(Struct, frozen=True, dict=True):
    """One decision in both models."""

    old: Decision
    new: Decision
    columns: tuple[tuple[int, int], ...]
    """The old and the new index of each result that both have."""

    @cached_property
    def rules(self) -> list[RulePair]:
        """Each rule beside its other version, if both versions are rule sets."""
        old, new = self.old.innermost, self.new.innermost
        if isinstance(old, RuleSet) and isinstance(new, RuleSet):
            return pair_rules(old, new, self.columns)
        return []

    def swap_sides(self) -> DecisionPair:
        return DecisionPair(self.new, self.old, tuple((new, old) for old, new in self.columns))


def pair_decisions(old: Model, new: Model, results: OutcomePairs) -> list[DecisionPair]:
    """Pair decisions by name, by compared `results`, by equal logic, or by a common dependent."""
    old_by_new = {name: name for name in new.decisions if name in old.decisions}

    def make_pair(old_name: str, new_name: str) -> DecisionPair:
        before, after = old.decisions[old_name], new.decisions[new_name]
        return DecisionPair(before, after, tuple(_pair_columns(before, after, results)))

    def list_unpaired_old() -> list[str]:
        paired = {*old_by_new.values()}
        return [name for name in old.decisions if name not in paired]

    for old_result, new_result in results:
        old_name, new_name = old.owners[old_result].name, new.owners[new_result].name
        if new_name not in old_by_new and old_name in list_unpaired_old():
            old_by_new[new_name] = old_name
    for new_name in (name for name in new.decisions if name not in old_by_new):
        for old_name in list_unpaired_old():
            candidate = make_pair(old_name, new_name)
            if candidate.columns and not any(e.is_logic for e in list_logic_edits(candidate)):
                old_by_new[new_name] = old_name
                break
    # Dependents come first, so that a chain of renamed decisions is paired from its outcome.
    for dependent in reversed([*new.decisions]):
        if dependent not in old_by_new:
            continue
        old_dependencies = _list_dependencies(old, old_by_new[dependent])
        for new_name in _list_dependencies(new, dependent):
            candidates = [
                make_pair(name, new_name)
                for name in old_dependencies
                if new_name not in old_by_new and name in list_unpaired_old()
            ]
            if candidates := [pair for pair in candidates if _is_similar(old, new, pair)]:
                nearest = min(candidates, key=lambda pair: len([*list_logic_edits(pair)]))
                old_by_new[new_name] = nearest.old.name
    return [make_pair(old_by_new[name], name) for name in new.decisions if name in old_by_new]


def _list_dependencies(model: Model, decision_name: str) -> list[str]:
    return model.list_owners(model.decisions[decision_name].uses)


def _is_similar(old: Model, new: Model, pair: DecisionPair) -> bool:
    """Return whether both decisions have the same class and result types, and a common input."""
    old_inputs, new_inputs = (
        model.slice_to_outputs([result.name for result in decision.results]).by_name.keys()
        for model, decision in ((old, pair.old), (new, pair.new))
    )
    old_types, new_types = pair.old.static_types, pair.new.static_types
    return (
        type(pair.old) is type(pair.new)
        and len(pair.columns) == len(old_types) == len(new_types)
        and all(old_types[a].noun == new_types[b].noun for a, b in pair.columns)
        and (old_inputs == new_inputs or not old_inputs.isdisjoint(new_inputs))
    )


def _pair_columns(old: Decision, new: Decision, results: OutcomePairs) -> Iterator[tuple[int, int]]:
    for new_index, after in enumerate(new.results):
        for old_index, before in enumerate(old.results):
            if (
                len(old.results) == len(new.results) == 1
                or (before.name, after.name) in results
                or get_column_name(old, old_index) == get_column_name(new, new_index)
            ):
                yield old_index, new_index
                break


def pair_final_results(old: Model, new: Model) -> OutcomePairs:
    """Return the results that both versions of a function give."""
    return tuple((name, name) for name in new.final_results if name in old.final_results)
