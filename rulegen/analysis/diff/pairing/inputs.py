"""Pairs the inputs of two models, and lists the values that only one of them accepts."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from rulegen.analysis import alignment
from rulegen.analysis.alignment import AttributePair
from rulegen.analysis.diff.pairing.nesting import (
    collect_shapes,
    is_nested_in,
    list_retyped_paths,
    list_shape_changes,
)
from rulegen.analysis.diff.results import InputChange
from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.formatting import describe_domain, describe_values, format_count, format_list
from rulegen.datatypes.types import CATEGORY, TEXT
from rulegen.language import _, is_english
from rulegen.model import Model
from rulegen.model.quality.precision import describe_precision_limit
from rulegen.text import escape_controls


def pair_inputs(old: Model, new: Model) -> list[AttributePair]:
    """Pair the attributes by name. A model that does not test one accepts anything in it."""
    pairs = []
    for name in dict.fromkeys((*new.inputs, *old.inputs, *new.by_name, *old.by_name)):
        if tested := new.by_name.get(name) or old.by_name.get(name):
            before, after = (m.by_name.get(name) or _make_unrestricted(tested) for m in (old, new))
            constants = (*_list_text_constants(model, name) for model in (old, new))
            pairs.append(alignment.pair_attribute(before, after, constants))
    return pairs


def _list_text_constants(model: Model, input_name: str) -> Iterator[str]:
    """Yield the texts that `model` names and one more, if its formulas read the open input."""
    if input_name in model.verbatim_inputs:
        terms = (*decision.terms for decision in model.decisions.values())
        nodes = (*term.walk() for term in terms)
        yield from (x.value for x in nodes if x.operator == "constant" and x.type is TEXT)
        yield from (*attribute.values for attribute in model.variables.values())
        yield "other"


def _make_unrestricted(attribute: Attribute) -> Attribute:
    """Return an attribute that accepts every value of its kind."""
    if attribute.type.is_categorical:
        return replace(attribute, optional=True, unknown="other")
    base_type = attribute.type.base_type
    return replace(attribute, type=base_type, min=None, max=None, optional=True, places=None)


def list_input_changes(
    old: Model, new: Model, pairs: Sequence[AttributePair]
) -> Iterator[InputChange]:
    """Yield the values that only one model accepts."""
    yield from list_shape_changes(old, new)
    unpaired = {
        *list_retyped_paths(old, new),
        *_list_own_shapes(old, new),
        *_list_own_shapes(new, old),
    }
    for pair in pairs:
        if pair.union.name not in unpaired and not is_nested_in(pair.union.name, unpaired):
            yield from _list_scalar_changes(pair)


def _list_own_shapes(model: Model, other: Model) -> list[str]:
    """Return the paths of the lists and records that `model` uses and `other` does not."""
    shapes = collect_shapes(model)
    own = (path for path in shapes if path not in collect_shapes(other))
    return [path for path in own if not isinstance(shapes[path][0], str)]


def _list_scalar_changes(pair: AttributePair) -> Iterator[InputChange]:
    """Yield the values of an input that only the old model accepts, and then only the new."""
    sides: dict[Literal["old", "new"], Attribute] = {"old": pair.old, "new": pair.new}
    for (version, side), other in zip(sides.items(), (pair.new, pair.old), strict=True):
        if not alignment.is_comparable(side, other):
            accepted = replace(side, optional=side.optional > other.optional)
            yield InputChange(side.name, version, describe_domain(accepted))
            continue
        values, other_values = pair.get_accepted_values(side), pair.get_accepted_values(other)
        if only := values - other_values:
            yield InputChange(side.name, version, _describe_values(pair.union, only), only)
        shared = ValueSet((values & other_values).edges)
        places = alignment.get_max_decimals(other)
        if shared and places < alignment.get_max_decimals(side):
            finer = _("numbers with more than {decimals}", decimals=format_count(places, "decimal"))
            description = finer if places else _("numbers that are not whole")
            yield InputChange(side.name, version, description, shared, int(places))


def _describe_values(attribute: Attribute, values: ValueSet) -> str:
    if not attribute.is_enumerated:
        noun = f"{attribute.type}s " if attribute.type.is_temporal else "numbers "
        return (noun if values.edges and is_english() else "") + describe_values(attribute, values)
    listed = tuple(value for code, value in enumerate(attribute.values) if code in values)
    parts = [describe_domain(Attribute(attribute.name, CATEGORY, listed))] if listed else []
    if len(attribute.choices) in values:
        parts.append(_("text that is not listed"))
    return _(", or ").join([*parts, _("blank")] if values.blank else parts)


def list_notes(
    old: Model, new: Model, pairs: Sequence[AttributePair], disjoint: Sequence[str]
) -> Iterator[str]:
    if old.fingerprint != new.fingerprint and (limit := describe_precision_limit(old, new)):
        yield limit
    if added := [name for name in new.by_name if name not in old.by_name]:
        names = _format_names(added)
        yield _("A record now needs {names}, which the old rules do not test.", names=names)
    if dropped := [name for name in old.by_name if name not in new.by_name]:
        yield _("A record no longer needs {names}.", names=_format_names(dropped))
    if respelled := [pair.intersection.name for pair in pairs if pair.differs_in_spelling]:
        yield _(
            "Only one model ignores letter case or padding in {names}. A value that is shown in"
            " another spelling than was declared stands for all such spellings.",
            names=_format_names(respelled),
        )
    if disjoint:
        template = _("No value of {names} is valid for both, so no decision can be compared.")
        yield template.format(names=_format_names(disjoint))


def _format_names(names: Sequence[str]) -> str:
    return format_list([escape_controls(name) for name in names], "and")
