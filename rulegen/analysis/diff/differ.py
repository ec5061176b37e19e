"""Compares two models: their outcomes, their inputs, and each edit with its effect."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.analysis.diff.changes import ChangeFinder
from rulegen.analysis.diff.formatting import get_number_format
from rulegen.analysis.diff.impact.region_effects import find_effects_in_regions
from rulegen.analysis.diff.listing.revisions import list_edits
from rulegen.analysis.diff.pairing.inputs import list_input_changes, list_notes
from rulegen.analysis.diff.pairing.model_pair import ModelPair, compare_flattened
from rulegen.analysis.diff.pairing.moved_ids import list_moved_ids
from rulegen.analysis.diff.pairing.outcomes import list_results, match_outcomes, pair_results
from rulegen.analysis.diff.results import Diff
from rulegen.analysis.smt.query import ModelInstance
from rulegen.analysis.smt.signatures import build_signature
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.model import Model
lazy from rulegen.analysis.diff.impact.effects import find_effects
lazy from rulegen.analysis.diff.input_examples import add_example
lazy from rulegen.analysis.smt.difference import DifferenceQuery


class UnsettledDiff(NamedTuple):
    """A comparison that reached a limit before it found a change. Only data can still show one."""

    diff: Diff
    error: StepLimitExceededError


def diff_models(old: Model, new: Model) -> Diff | UnsettledDiff:
    """Return what `new` does that `old` does not, however each is worded or arranged."""
    outcomes = match_outcomes(old, new, partial(_is_same_outcome, old, new))
    models = ModelPair(old, new, outcomes.compared)
    inputs = [*list_input_changes(models.old, models.new, models.inputs)]
    if models.old.shapes or models.new.shapes:
        inputs = [add_example(models, change) for change in inputs]
    diff = Diff(
        compared=outcomes.compared,
        number_formats={
            b: (get_number_format(old, old.columns[a]), get_number_format(new, new.columns[b]))
            for a, b in outcomes.compared
        },
        inputs=tuple(inputs),
        outcomes=outcomes.differences,
        notes=(*list_notes(old, new, models.inputs, models.disjoint_inputs), *outcomes.notes),
        attributes=tuple(pair.union for pair in models.inputs),
        edits=tuple(list_edits(old, new, models.decisions)),
        moved_ids=tuple(list_moved_ids(old, new, models.decisions)),
    )
    if models.disjoint_inputs:
        return diff
    finder = ChangeFinder(models)
    diff = replace(
        diff,
        changes=tuple(finder.changes),
        complete=finder.complete,
        is_abandoned=finder.is_abandoned,
    )
    if finder.failure:
        return UnsettledDiff(diff, finder.failure)
    edits = find_effects_in_regions(models, diff, finder.differences)
    return replace(diff, edits=find_effects(models, diff) if edits is None else edits)


def _is_same_outcome(old: Model, new: Model, old_name: str, new_name: str) -> bool:
    """Return whether two outcomes have the same definition, or are proved always equal."""
    results = list_results(old, old_name), list_results(new, new_name)
    if not len(results[0]) == len(results[1]) == len(pair_results(old, new, old_name, new_name)):
        return False
    models = ModelPair(old, new, ((old_name, new_name),))
    if models.disjoint_inputs:
        return False
    if all(_get_definition(old, a) == _get_definition(new, b) for a, b in models.results):
        return True
    try:
        differences = compare_flattened(models.outcome_flatteners, models.domain)
        if differences and next(differences, None) is None:
            return True
        if differences and not any(d.formulas for m in (old, new) for d in m.decisions.values()):
            return False
        query = DifferenceQuery(models.attributes, models.instances, models.results)
        return query.find_changed_result() is None
    except StepLimitExceededError:
        return False


def _get_definition(model: Model, result_name: str) -> object:
    """Return how a result is computed from the names that it uses."""
    decision = model.owners[result_name]
    index = decision.results.index(model.variables[result_name])
    return build_signature(decision, ModelInstance(model)), index
