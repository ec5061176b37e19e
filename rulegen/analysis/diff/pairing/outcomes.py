"""Pairs the outcomes of two models, and tells a renamed outcome from a dropped and an added one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from rulegen.analysis.diff.results import OutcomePairs
from rulegen.datatypes.formatting import format_list
from rulegen.errors import RulegenError
from rulegen.language import _
from rulegen.model import Model, RuleSet
from rulegen.text import escape_controls


class OutcomeMatch(NamedTuple):
    compared: OutcomePairs
    differences: tuple[str, ...]
    """A sentence for each outcome that was dropped or added."""
    notes: tuple[str, ...]


def match_outcomes(old: Model, new: Model, is_equal: Callable[[str, str], bool]) -> OutcomeMatch:
    """Pair outcomes by name. Two names are a rename only if `is_equal(old_name, new_name)`.

    If each model has one outcome, of the same type and under a name that the other lacks, the two
    are compared in any case.
    """
    old_by_new = {name: name for name in new.columns if name in old.columns}
    # A result that both models compute under one name was not renamed.
    removed = [name for name in old.columns if name not in old_by_new and name not in new.owners]
    added = [name for name in new.columns if name not in old_by_new and name not in old.owners]
    notes = []
    for new_name in added:
        for old_name in (name for name in removed if name not in old_by_new.values()):
            if _is_same_column(old_name, new_name) or is_equal(old_name, new_name):
                old_by_new[new_name] = old_name
                names = {"old": escape_controls(old_name), "new": escape_controls(new_name)}
                notes.append(_("The outcome {old} is now called {new}.", **names))
                break
    differences = [*_describe_unpaired(old.columns, new.columns, old_by_new)]
    has_one_outcome = len(old.columns) == len(new.columns) == 1
    if not old_by_new and has_one_outcome and removed and added and _is_same_type(old, new):
        old_by_new = {added[0]: removed[0]}
        names = {"old": escape_controls(removed[0]), "new": escape_controls(added[0])}
        notes.append(_("The old outcome {old} is compared with the new outcome {new}.", **names))
    old_results = old.variables.keys() - old.by_name.keys()
    if not old_by_new and old_results.isdisjoint(new.owners):
        lists = (format_list([*map(escape_controls, m.columns)], "and") for m in (old, new))
        problem = f"these models decide different things: {' against '.join(lists)}"
        raise RulegenError(problem, "Compare two versions of the same decision.")
    compared = tuple((old_by_new[name], name) for name in new.columns if name in old_by_new)
    for old_name, new_name in compared:
        fields = {b: a for a, b in pair_results(old, new, old_name, new_name)}
        results = list_results(old, old_name), list_results(new, new_name)
        differences += _describe_unpaired(*results, fields)
    return OutcomeMatch(compared, tuple(differences), tuple(notes))


def _is_same_type(old: Model, new: Model) -> bool:
    nouns = [[m.static_types[name].noun for name in m.final_results] for m in (old, new)]
    return nouns[0] == nouns[1]


def _is_same_column(old_name: str, new_name: str) -> bool:
    """Return whether both name the same COLUMN, as NAME.COLUMN does in a policy."""
    return old_name.rpartition(".")[2] == new_name.rpartition(".")[2]


def _describe_unpaired(
    old_names: Iterable[str], new_names: Iterable[str], old_by_new: Mapping[str, str]
) -> Iterator[str]:
    for name in old_names:
        if name not in old_by_new.values():
            yield _("{name} is no longer an outcome", name=escape_controls(name))
    for name in new_names:
        if name not in old_by_new:
            yield _("{name} is now an outcome", name=escape_controls(name))


def expand_results(old: Model, new: Model, compared: OutcomePairs) -> OutcomePairs:
    """Return the pairs of results in `compared`. A record or a list of records has several."""
    return tuple(*pair_results(old, new, *names) for names in compared)


def pair_results(old: Model, new: Model, old_name: str, new_name: str) -> list[tuple[str, str]]:
    """Pair the results of two outcomes by field, or else the columns of two tables by index."""
    before, after = (
        {result.removeprefix(model.columns[name]): result for result in list_results(model, name)}
        for model, name in ((old, old_name), (new, new_name))
    )
    owners = old.owners[old.columns[old_name]], new.owners[new.columns[new_name]]
    if before.keys() == after.keys() or not all(isinstance(owner, RuleSet) for owner in owners):
        return [(before[field], result) for field, result in after.items() if field in before]
    if len(before) != len(after):
        problem = f"`{new_name}` has another number of columns in each model"
        raise RulegenError(problem, "Give both specs the same `outcome`.")
    return [*zip(before.values(), after.values(), strict=True)]


def list_results(model: Model, column: str) -> list[str]:
    """Return the names of the results in one of `model.columns`."""
    name = model.columns[column]
    if name in model.variables:
        return [name]
    return [result.name for result in model.decisions[name].results]
