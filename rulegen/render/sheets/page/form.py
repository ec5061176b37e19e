"""The fields of the page's form and filters, and the case that the form starts from."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from rulegen.analysis.cases.witnesses import find_witnesses, get_region_table, try_explain
from rulegen.analysis.documents import complete_record
from rulegen.analysis.verbalizer import get_item_noun
from rulegen.datatypes import Attribute, Value, regions
from rulegen.datatypes.formatting import (
    describe_domain,
    describe_length,
    format_value,
    localize_value,
)
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.datatypes.types import CATEGORY, DATE, INTEGER, NUMBER, TIME
from rulegen.expr.comparison import Comparison
from rulegen.language import _
from rulegen.model import Decision, Model, RuleSet
from rulegen.model.expectation import Expectation
from rulegen.render.sheets.sections.inputs import get_declared_input
from rulegen.render.sheets.sections.lookups import is_tabulated
from rulegen.text import escape_controls

MIN_RULES_TO_FILTER = 10
_MAX_OPTION_COUNT, _MAX_HINTED_VALUE_COUNT = 500, 3
_MAX_GENERATED_ITEMS = 2
_MAX_INITIAL_ITEMS = 100
"""A case of `expect` with more items would bury the sheet under its form."""
_INPUT_MODES = {NUMBER: "decimal", INTEGER: "numeric", DATE: "numeric", TIME: "numeric"}


class Field(NamedTuple):
    """One scalar input of the form. Names and choices are JSON, which holds any text unchanged."""

    column: str
    label: str
    type: str
    hint: str
    choices: Sequence[tuple[str, str]]
    start: str
    inputmode: str = "text"
    signed: bool = False
    """Whether it may need a minus sign, which a phone's keypad lacks."""


class RecordField(NamedTuple):
    column: str
    label: str
    optional: bool
    fields: Sequence[FormField]
    type: str = "record"


class ListField(NamedTuple):
    column: str
    label: str
    hint: str
    """Its valid lengths, in words."""
    min_items: int
    max_items: int
    item: FormField
    """Its label is the noun for one item."""
    type: str = "list"


type FormField = Field | RecordField | ListField


def build_form_fields(model: Model, case: Mapping[str, Any]) -> list[FormField]:
    """Return a field for each input. A scalar starts at its value in `case`."""
    return [
        _build_form_field(model, shape, name, case.get(name))
        for name, shape in model.input_shapes.items()
    ]


def _build_form_field(model: Model, shape: Shape, key: str, start: Any = None) -> FormField:
    if isinstance(shape, str):
        attribute = get_declared_input(model, shape)
        return _build_field(model, attribute, attribute.question or attribute.label or key, start)
    column, label = json.dumps(shape.name), escape_controls(shape.label or key)
    if isinstance(shape, RecordShape):
        fields = [_build_form_field(model, field, name) for name, field in shape.fields.items()]
        return RecordField(column, label, shape.optional, fields)
    item = _build_form_field(model, shape.item, "")._replace(label=get_item_noun(model, shape.name))
    return ListField(column, label, describe_length(shape), shape.min_items, shape.max_items, item)


def build_filter_fields(model: Model, decision: Decision) -> list[Field] | None:
    """Return a field for each column of `decision`, or None if it has too few rules to filter."""
    if not isinstance(decision, RuleSet) or len(decision.rules) < MIN_RULES_TO_FILTER:
        return None
    if is_tabulated(decision):  # The search finds a key.
        return []
    tested = (x for x in decision.attributes if not isinstance(x, Comparison))
    return [_build_field(model, attribute, attribute.title, None) for attribute in tested]


def select_initial_case(model: Model, expect: Sequence[Expectation]) -> Mapping[str, Any]:
    """Return the first case of `expect` with the most inputs, and generate any other input."""
    names = {*model.by_name, *model.shapes}
    valid = (case for case in expect if not case.expects_refusal)
    records = ({n: v for n, v in case.record.items() if n in names} for case in valid)
    short = (x for x in records if _count_items(x) <= _MAX_INITIAL_ITEMS)
    record = max(short, key=len, default={})
    if model.input_shapes.keys() <= record.keys():
        return record
    return {**_generate_case(model), **record}


def _generate_case(model: Model) -> Mapping[str, Any]:
    if not get_region_table(model):
        records = [record for _rule, record in find_witnesses(model)]
        short = (x for x in map(_shorten_lists, records) if try_explain(model, x))
        return next(chain(short if model.shapes else (), records), complete_record(model, {}))
    longest_rule = max(model.rules, key=lambda rule: len(rule.conditions))
    return regions.generate_example(longest_rule.region, model.attributes)


def _count_items(value: Any) -> int:
    """Return the number of items in all the lists within `value`."""
    if isinstance(value, Mapping):
        return sum(map(_count_items, value.values()))
    return len(value) + sum(map(_count_items, value)) if isinstance(value, list | tuple) else 0


def _shorten_lists(value: Any) -> Any:
    """Return `value` with at most `_MAX_GENERATED_ITEMS` in each list."""
    if isinstance(value, Mapping):
        return {key: _shorten_lists(field) for key, field in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_shorten_lists, value[:_MAX_GENERATED_ITEMS])]
    return value


def encode_case(model: Model, case: Mapping[str, Any]) -> dict[str, str]:
    """Return the state of the form for `case`, by path, as the page's address holds it."""
    shapes = model.input_shapes
    return dict(*_iter_state(model, x, name, case.get(name)) for name, x in shapes.items())


def _iter_state(model: Model, shape: Shape, path: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield the text of a scalar, the length of a list, or whether a record is there."""
    if isinstance(shape, str):
        yield path, _format_start(model, model.by_name[shape], value)
    elif isinstance(shape, ListShape):
        yield path, str(len(value or ()))
        for index, item in enumerate(value or ()):
            yield from _iter_state(model, shape.item, f"{path}[{index}]", item)
    else:
        yield path, json.dumps(value is not None)
        for key, field in shape.fields.items():
            yield from _iter_state(model, field, f"{path}.{key}", (value or {}).get(key))


def _is_typed(model: Model, attribute: Attribute) -> bool:
    """Return whether the value of `attribute` is typed, rather than selected."""
    is_verbatim = attribute.unknown == "other" and attribute.name in model.verbatim_inputs
    has_many_values = attribute.type is CATEGORY and len(attribute.values) > _MAX_OPTION_COUNT
    return not attribute.is_enumerated or is_verbatim or has_many_values


def _format_start(model: Model, attribute: Attribute, value: Value) -> str:
    """Return `value` as the text of its field, or as the `value` of its option."""
    if not _is_typed(model, attribute):  # All unlisted text shares one option.
        return json.dumps(None if value is None else attribute.decode(attribute.encode(value)))
    text = "" if value is None else value if isinstance(value, str) else format_value(value)
    return text.replace(".", model.conventions.decimal or ".") if attribute.type is NUMBER else text


def _build_field(model: Model, attribute: Attribute, label: str, value: Value) -> Field:
    column, label, type = json.dumps(attribute.name), escape_controls(label), attribute.type
    start = _format_start(model, attribute, value)
    if _is_typed(model, attribute):
        signed = type.is_numeric and attribute.domain.edges[0] < 0
        hint = describe_domain(attribute, _MAX_HINTED_VALUE_COUNT) + type.input_pattern
        input_mode = _INPUT_MODES.get(type, "text")
        return Field(column, label, type.name, hint, (), start, input_mode, signed)
    choices = [(json.dumps(value), _format_option(value)) for value in attribute.choices]
    if attribute.unknown == "other":
        other = attribute.decode(len(attribute.choices))
        choices.append((json.dumps(other), _("(any other text)")))
    if attribute.optional:
        choices.append(("null", _("(blank)")))
    return Field(column, label, type.name, "", choices, start)


def _format_option(value: str | bool) -> str:
    """Return the text of an `<option>`, quoted only if a browser would hide part of `value`."""
    if not isinstance(value, str) or value[:1] in '"(（':
        return localize_value(value)
    return value if value == " ".join(escape_controls(value).split()) else localize_value(value)
