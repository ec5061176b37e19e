"""Lists every edit between two models, with each rule and formula as it was written."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rulegen.analysis.diff.listing import declarations
from rulegen.analysis.diff.listing.declarations import (
    compare_fields,
    get_decision_fields,
    make_version,
)
from rulegen.analysis.diff.listing.definitions import list_calendar_edits, list_precondition_edits
from rulegen.analysis.diff.listing.logic import get_logic_fields, list_added_rules, list_logic_edits
from rulegen.analysis.diff.pairing.decisions import DecisionPair, pair_decisions, pair_final_results
from rulegen.analysis.diff.results import Edit, Effect, Version
from rulegen.model import Decision, Function, Model


def list_edits(old: Model, new: Model, decision_pairs: Sequence[DecisionPair]) -> list[Edit]:
    """Return all edits. The effect of one that `is_logic` is still `unknown`."""
    return [
        *declarations.list_model_edits(old, new),
        *list_calendar_edits(old, new),
        *(*_list_function_edits(old, new, name) for name in {**new.functions, **old.functions}),
        *_list_body_edits(old, new, decision_pairs),
    ]


def _list_function_edits(old: Model, new: Model, name: str) -> list[Edit]:
    before, after = old.functions.get(name), new.functions.get(name)
    if before and after:
        edits = [*_compare_functions(before, after)]
    else:
        function = before or new.functions[name]
        version = make_version(declarations.get_function_fields(function))
        edits = [Edit(kind="function", old=None, new=version)]
        edits += (*_list_added(decision) for decision in function.model.decisions.values())
        edits = edits if after else [edit.swap_sides() for edit in edits]
    return [replace(edit, function=name) for edit in edits]


def _compare_functions(old: Function, new: Function) -> Iterator[Edit]:
    if lines := compare_fields(*map(declarations.get_function_fields, (old, new))):
        # Under the same names in another order, a call by position passes other values.
        is_logic = old.model.inputs != new.model.inputs and {*old.parameters} == {*new.parameters}
        before, after = map(Version, lines)
        effect: Effect = "unknown" if is_logic else "none"
        yield Edit(kind="function", old=before, new=after, is_logic=is_logic, effect=effect)
    yield from declarations.list_input_edits(old.model, new.model)
    pairs = pair_decisions(old.model, new.model, pair_final_results(old.model, new.model))
    yield from _list_body_edits(old.model, new.model, pairs)


def _list_body_edits(old: Model, new: Model, decision_pairs: Sequence[DecisionPair]) -> list[Edit]:
    """Return the edits of the preconditions, decisions and requirements of a model or function."""
    edits = [*list_precondition_edits(old, new)]
    pairs = {pair.new.name: pair for pair in decision_pairs}
    for name, decision in new.decisions.items():
        if pair := pairs.get(name):
            # The name of an outcome is listed as an edit of the model's `outcome`.
            named = not any(result.name in new.final_results for result in decision.results)
            fields = (get_decision_fields(side, named) for side in (pair.old, pair.new))
            if lines := compare_fields(*fields):
                before, after = Version(lines[0], pair.old.name), Version(lines[1], name)
                edits.append(Edit(kind="decision", old=before, new=after, effect="none"))
            edits += list_logic_edits(pair)
        else:
            edits += _list_added(decision)
    paired = {pair.old.name for pair in decision_pairs}
    for name, decision in old.decisions.items():
        if name not in paired:
            edits += map(Edit.swap_sides, _list_added(decision))
    return [*edits, *declarations.list_requirement_edits(old, new)]


def _list_added(decision: Decision) -> Iterator[Edit]:
    """Yield the edits that add `decision`. Its effect is that of the edits that use it."""
    fields = get_logic_fields(decision) | get_decision_fields(decision, named=False)
    yield Edit(kind="decision", old=None, new=make_version(fields, decision.name), effect="unknown")
    yield from list_added_rules(decision)
