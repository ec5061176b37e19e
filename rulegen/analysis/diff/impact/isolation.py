"""Applies one edit alone to a model: of a function, a `for_each`, a precondition or a calendar.

An item or a call has no result of its own among a model's variables, so the rule that decided it
cannot be tested as `attribution` tests those of other tables.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from rulegen.analysis.diff.impact.hybrids import Exchange, build_hybrid
from rulegen.analysis.diff.listing.definitions import collect_calendars
from rulegen.analysis.diff.pairing.decisions import DecisionPair, pair_decisions, pair_final_results
from rulegen.analysis.diff.results import Edit
from rulegen.model import Function, Model


def apply_edit(
    base: Model, donor: Model, edit: Edit, pairs: Sequence[DecisionPair]
) -> Model | None:
    """Return `base` with `edit.old` replaced by `edit.new` of `donor`, or None if it does not fit.

    `pairs` has the decisions of `base` as `old`.
    """
    exchange = _make_exchange(base, donor, edit, pairs)
    return build_hybrid(base, donor, exchange, pairs) if exchange else None


def _make_exchange(
    base: Model, donor: Model, edit: Edit, pairs: Sequence[DecisionPair]
) -> Exchange | None:
    if edit.function is not None:
        function = _edit_function(base.functions[edit.function], donor, edit)
        return Exchange(function=function) if function else None
    if edit.kind in {"holidays", "weekend"}:
        calendar, other = (collect_calendars(model)[edit.subject] for model in (base, donor))
        return Exchange(calendar=replace(calendar, **{edit.kind: getattr(other, edit.kind)}))
    if edit.kind == "precondition":
        removed, added = (x.precondition if x else None for x in (edit.old, edit.new))
        kept = [p for index, p in enumerate(base.preconditions) if index != removed]
        if added is not None:
            kept.insert(added, donor.preconditions[added])
        return Exchange(preconditions=tuple(kept))
    (pair,) = (p for p in pairs if (p.new if edit.new else p.old).name == edit.decision)
    if edit.kind == "rule":
        old_id, new_id = (x.rule if x else None for x in (edit.old, edit.new))
        return Exchange(pair=pair, rule_ids=(old_id, new_id))
    return Exchange(pair=pair, keeps_rules=edit.kind == "settings")


def _edit_function(function: Function, donor: Model, edit: Edit) -> Function | None:
    other = donor.functions[function.name]
    if edit.kind == "function":
        return other
    base, body = function.model, other.model
    pairs = pair_decisions(base, body, pair_final_results(base, body))
    model = apply_edit(base, body, replace(edit, function=None), pairs)
    return Function(function.name, model) if model else None
