"""Lists the edits outside the rules and formulas: titles, inputs, labels, notes, requirements."""

from collections import Counter
from collections.abc import Hashable, Iterator
from pathlib import PurePath

from rulegen.analysis.diff.pairing.nesting import collect_shapes, describe_shapes
from rulegen.analysis.diff.pairing.rules import ConditionKeys
from rulegen.analysis.diff.results import Edit, Version
from rulegen.datatypes import formatting
from rulegen.datatypes.formatting import format_count, format_list, format_value
from rulegen.datatypes.types import ORDERED
from rulegen.language import _
from rulegen.model import Decision, Function, Model, RuleSet
from rulegen.model.names import make_identifier
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.requirement import Requirement, Trend
from rulegen.text import escape_controls

Fields = dict[Hashable, tuple[Hashable, str]]
"""For each property that is set: what is compared, and the line that shows it."""


def compare_fields(old: Fields, new: Fields) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """Return the old and the new lines of the fields that differ, or None if none does."""
    edited = [k for k in {**old, **new} if k not in old or k not in new or old[k][0] != new[k][0]]
    if not edited:
        return None
    before, after = (tuple(side[key][1] for key in edited if key in side) for side in (old, new))
    return before, after


def make_version(fields: Fields, decision: str | None = None) -> Version:
    return Version(tuple(line for _key, line in fields.values()), decision)


def list_model_edits(old: Model, new: Model) -> Iterator[Edit]:
    """Yield the edit of the models' own properties, and then one for each edited input."""
    # Without a `title`, a model has its file's name, and two versions are often two files.
    has_title = any(m.title not in {m.name, PurePath(m.source).stem} for m in (old, new))
    has_name = any(not _is_named_after_source(model) for model in (old, new))
    fields = (_get_model_fields(model, has_title, has_name) for model in (old, new))
    if lines := compare_fields(*fields):
        yield Edit(kind="model", old=Version(lines[0]), new=Version(lines[1]))
    yield from list_input_edits(old, new)


def list_input_edits(old: Model, new: Model) -> Iterator[Edit]:
    """Yield an edit for each input, and each field of one, that is declared differently."""
    old_paths, new_paths = (dict.fromkeys((*m.inputs, *collect_shapes(m))) for m in (old, new))
    for name in new_paths | old_paths:
        fields = (_get_input_fields(*models, name) for models in ((old, new), (new, old)))
        if lines := compare_fields(*fields):
            before = Version(lines[0]) if name in old_paths else None
            after = Version(lines[1]) if name in new_paths else None
            yield Edit(kind="input", subject=escape_controls(name), old=before, new=after)


def _is_named_after_source(model: Model) -> bool:
    return model.name == make_identifier(PurePath(model.source).stem, "rules")


def _get_model_fields(model: Model, has_title: bool, has_name: bool) -> Fields:
    decimal, date_format = model.conventions.decimal, model.conventions.date_format
    outcomes = format_list([*map(escape_controls, model.columns)], "and")
    return _make_fields(
        name=has_name and _("name: {text}", text=escape_controls(model.name)),
        title=has_title and _("title: {text}", text=escape_controls(model.title)),
        version=model.version and f"version: {escape_controls(model.version)}",
        source=model.citation and f"source: {escape_controls(model.citation)}",
        outcome=_("outcome: {names}", names=outcomes),
        language=f"language: {model.language}",
        decimal=decimal and f'decimal: "{decimal}"',
        date_format=date_format and f"date_format: {escape_controls(date_format)}",
    )


def _get_input_fields(model: Model, other: Model, name: str) -> Fields:
    """Return the properties of the input `name` in `model`, to compare with those in `other`."""
    if (shapes := collect_shapes(model).get(name)) is None:
        return _make_fields(values=name in model.inputs and _("no rule tests it"))
    domain = describe_shapes(model, shapes)
    titles = ", ".join(
        escape_controls(x.label) for x in shapes if not isinstance(x, str) and x.label
    )
    fields = _make_fields(values=domain, titles=titles and _("label: {text}", text=titles))
    if (attribute := model.by_name.get(name)) is None:
        return fields
    # The domain of an open input does not name its values, so a new spelling or order shows here.
    listed: tuple[str, ...] = ()
    if attribute.unknown == "other" and (counterpart := other.by_name.get(name)):
        find_value = counterpart.spelling_index.find_value
        listed = tuple(text for text in attribute.values if find_value(text) not in {None, text})
        if sorted(attribute.values) == sorted(counterpart.values):
            listed = attribute.values
    label, question = escape_controls(attribute.label), escape_controls(attribute.question)
    return fields | _make_fields(
        values=_("{values} (in order)", values=domain) if attribute.type is ORDERED else domain,
        unknown=attribute.unknown == "blank" and _("a value that is not listed counts as blank"),
        label=label and _("label: {text}", text=label),
        question=question and _("question: {text}", text=question),
        case_sensitive=attribute.case_sensitive and "type: text",
        changeable=not attribute.changeable and "changeable: false",
        normalize=not attribute.normalize and "normalize: false",
        spellings=bool(listed) and f"values: {format_value(listed)}",
    )


def get_function_fields(function: Function) -> Fields:
    """Return the properties of `function` besides its decisions and what its parameters accept."""
    return _make_fields(
        parameters=escape_controls(f"{function.name}({', '.join(function.parameters)})"),
        label=function.label and _("title: {text}", text=escape_controls(function.label)),
        note=function.note and _("Note: {note}", note=escape_controls(function.note)),
    )


def get_decision_fields(decision: Decision, named: bool) -> Fields:
    """Return the properties of `decision` besides its logic. Its name is one if `named`."""
    fields = _make_fields(
        name=named and _("name: {text}", text=escape_controls(decision.name)),
        label=decision.label and _("title: {text}", text=escape_controls(decision.label)),
        note=decision.note and _("Note: {note}", note=escape_controls(decision.note)),
        origin=_describe_origin(decision.innermost),
    )
    for result, kind in zip(decision.results, decision.inferred_types, strict=True):
        column = result.name.removeprefix(decision.name).removeprefix(".")
        prefix = f"{escape_controls(column)}, " if column else ""
        if result.label and result.label != decision.label:
            label = prefix + _("label: {text}", text=escape_controls(result.label))
            fields[column, "label"] = label, label
        if result.type is ORDERED:
            values = format_list([*map(format_value, result.values)])
            order = prefix + _("{values} (in order)", values=values)
            fields[column, "order"] = order, order
        # A value that some rule gives is listed with that rule.
        elif kind.values and (unused := tuple(sorted({*result.values} - {*kind.values}))):
            line = prefix + _("declared but never given: {values}", values=format_value(unused))
            fields[column, "unused"] = line, line
    return fields


def _describe_origin(decision: Decision) -> str:
    origin = decision.origin if isinstance(decision, RuleSet) else None
    if not isinstance(origin, LearnedOrigin):
        return ""
    examples = format_count(origin.examples, "example")
    template = _("learned by `{method}` from {examples}, with {missed} missed")
    if origin.ranking:  # Points reproduce no outcome, so they miss none.
        template = _("learned by `{method}` from {examples}")
    missed = formatting.format_amount(origin.missed)
    return template.format(method=origin.method, examples=examples, missed=missed)


def _make_fields(**lines: str | bool | None) -> Fields:
    """Return a field for each of `lines` that is text and not empty."""
    return {key: (line, line) for key, line in lines.items() if line and isinstance(line, str)}


def list_requirement_edits(old: Model, new: Model) -> Iterator[Edit]:
    """Yield each requirement that was added or dropped, or whose conditions or note differ."""
    old_attributes, new_attributes = (
        {a.name: a for requirement in model.requirements for a in requirement.attributes}
        for model in (old, new)
    )
    keys = ConditionKeys(old_attributes, new_attributes)

    def get_key(requirement: Requirement) -> Hashable:
        if isinstance(requirement, Trend):
            names = requirement.higher.name, requirement.result.name
            return names, requirement.rising, requirement.up_to
        parts = requirement.when, requirement.then
        tests = (frozenset(map(keys.get_shared_key, conditions)) for conditions in parts)
        return *tests, *(loop.source for loop in requirement.iterations), requirement.up_to

    def list_unmatched(model: Model, other: Model) -> Iterator[Requirement]:
        remaining = Counter((get_key(item), item.note) for item in other.requirements)
        for requirement in model.requirements:
            remaining[key := (get_key(requirement), requirement.note)] -= 1
            if remaining[key] < 0:
                yield requirement

    removed = [*list_unmatched(old, new)]
    for added in list_unmatched(new, old):
        names = [attribute.name for attribute in added.attributes]
        similar = (item for item in removed if [a.name for a in item.attributes] == names)
        if before := next(similar, None):
            removed.remove(before)
        yield Edit(
            kind="requirement", old=_describe_requirement(before), new=_describe_requirement(added)
        )
    for requirement in removed:
        yield Edit(kind="requirement", old=_describe_requirement(requirement), new=None)


def _describe_requirement(requirement: Requirement | None) -> Version | None:
    if requirement is None:
        return None
    note = requirement.note and _("Note: {note}", note=escape_controls(requirement.note))
    return Version((str(requirement), note) if note else (str(requirement),))
