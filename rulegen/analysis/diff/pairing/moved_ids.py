"""Finds the rules that both models have under different ids, which changes what a log means."""

from collections.abc import Iterator, Sequence

from rulegen.analysis.diff.pairing.decisions import DecisionPair, pair_decisions, pair_final_results
from rulegen.analysis.diff.results import MovedId
from rulegen.model import Model


def list_moved_ids(old: Model, new: Model, pairs: Sequence[DecisionPair]) -> list[MovedId]:
    """Return those in the `pairs` of decisions, and in the functions that both models have."""
    moved = [*_iter_moved_ids(pairs, None)]
    for name in (name for name in new.functions if name in old.functions):
        bodies = old.functions[name].model, new.functions[name].model
        moved += _iter_moved_ids(pair_decisions(*bodies, pair_final_results(*bodies)), name)
    return moved


def _iter_moved_ids(pairs: Sequence[DecisionPair], function: str | None) -> Iterator[MovedId]:
    for pair in pairs:
        for rules in pair.rules:
            if rules.old and rules.new and rules.old.id != rules.new.id:
                yield MovedId(pair.new.name, rules.old.id, rules.new.id, function)
