"""The reference `decide_json`: a JSON document in, and an audit record out."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from math import isfinite
from typing import Any

from rulegen.datatypes.attribute import Attribute, to_builtin
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.numbers import EXACT_INTEGERS, to_float
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_nested_value
from rulegen.datatypes.types import DATE, DATETIME, INTEGER, TIME, DataType, to_json
from rulegen.expr.arithmetic import TOO_LARGE
from rulegen.model.documents import is_list
from rulegen.model.evaluator import GapError
from rulegen.model.optional_keys import MISSPELLED, collect_keys
lazy from rulegen.model.model import Model

MAX_ERROR_COUNT = 1000
"""The most invalid fields that one refusal lists."""
MAX_QUOTED_ERRORS = 10
"""How many of those its message repeats."""
NOT_AN_OBJECT = "the document must be an object"
ISO_FORMATS: Mapping[DataType, str] = {
    DATE: " (YYYY-MM-DD)",
    TIME: " (HH:MM or HH:MM:SS)",
    DATETIME: " (YYYY-MM-DDTHH:MM:SS)",
}
"""What an error message adds for a type that is given as text."""
MAX_SAFE_INTEGER = EXACT_INTEGERS - 1
"""Above this magnitude, a JSON parser may read two integers as one double."""
SAFE_INTEGER_RANGE = f"at most {MAX_SAFE_INTEGER} in magnitude (declare a longer id as text)"
"""What an error message says that an `integer` must be, if it is beyond that."""

_UNSAFE_INTEGER = "too large for JSON"
"""What such a value is decoded to. As it is text, every `integer` input refuses it."""
_DATE, _MINUTE = "[0-9]{4}-[0-9]{2}-[0-9]{2}", "([01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_MINUTE}(:[0-5][0-9](\.[0-9]+)?)?"
_OFFSET = "Z|[-+]([01][0-9]|2[0-3]):?([0-5][0-9])?"
ISO_PATTERNS: Mapping[DataType, str] = {
    DATE: _DATE,
    TIME: _TIME,
    DATETIME: f"{_DATE}([T ]{_TIME}({_OFFSET})?)?",
}
"""What the whole text of a value must match. Its day must also exist."""


class DocumentError(ValueError):
    """A document that `decide_json` refuses."""

    errors: list[dict[str, str]]
    """The `path` and the `message` of each invalid field. The path of any other fault is ""."""


def decide_document(model: Model, document: object) -> dict[str, Any]:
    """Return the audit record of `document`, or raise DocumentError."""
    if not isinstance(document, Mapping):
        raise _make_error([("", NOT_AN_OBJECT)])
    public, inputs = model.public, list_used_inputs(model)
    row = decode_document(model, document)
    misspelled = [*_iter_key_errors(document, inputs, "", model)]
    try:
        if misspelled:
            raise ValueError(MISSPELLED)
        values, steps = public.run(row)
        return {
            "fingerprint": model.fingerprint,
            "outcome": {
                key: _encode(values[name], public.get_shape(name))
                for key, name in list_json_outcomes(public).items()
            },
            "steps": {
                name: {
                    "outcome": _encode(step.outcome, public.get_shape(name)),
                    "rules": _encode(step.rules, name),
                }
                for name, step in steps.items()
            },
        }
    except ValueError as error:
        reason = "no rule covers this input" if isinstance(error, GapError) else str(error)
    errors = (*_iter_errors(row[name], shape, name, model) for name, shape in inputs.items())
    raise _make_error([*islice(chain(misspelled, errors), MAX_ERROR_COUNT)] or [("", reason)])


def decode_document(model: Model, document: Mapping[str, Any]) -> dict[str, Any]:
    """Return the inputs in `document` as `classify` takes them. An invalid one stays invalid."""
    inputs = list_used_inputs(model).items()
    return {name: _decode(_find_input(document, name), shape, model) for name, shape in inputs}


def _find_input(document: Mapping[str, Any], name: str) -> Any:
    """Return the value under the key `name`, or if that is null, at the path `name`."""
    value = document.get(name)
    return get_nested_value(document, name.split(".")) if value is None else value


def list_used_inputs(model: Model) -> dict[str, Shape]:
    """Return the shape of each input that `model` reads, in the order of declaration."""
    scalars = {name: name for name in model.by_name if name not in model.input_columns}
    shapes: dict[str, Shape] = {**scalars, **model.shapes}
    return {name: shapes[name] for name in model.inputs if name in shapes}


def list_json_outcomes(model: Model) -> Mapping[str, str]:
    """Return the decision or the result that each key of the record's `outcome` holds."""
    return {name: name for name in model.final} if model.linked else model.columns


def has_json_spelling(attribute: Attribute) -> bool:
    """Return whether a valid value can be ISO text, or an integer that a double cannot hold."""
    if not attribute.type.is_numeric:
        return attribute.type.is_temporal
    limits = attribute.min, attribute.max
    return not all(isinstance(x, int | float) and abs(x) < EXACT_INTEGERS for x in limits)


def needs_safe_range(attribute: Attribute) -> bool:
    """Return whether `attribute` is an integer whose limits do not imply `MAX_SAFE_INTEGER`."""
    return attribute.type is INTEGER and has_json_spelling(attribute)


def is_unsafe_integer(value: object, attribute: Attribute) -> bool:
    """Return whether `value` is a number that `SAFE_INTEGER_RANGE` rules out for `attribute`."""
    number = to_builtin(value) if attribute.type is INTEGER else None
    is_large = isinstance(number, int | float) and abs(number) > MAX_SAFE_INTEGER
    return is_large and needs_safe_range(attribute)


def parse_iso_text(text: str, type: DataType) -> dt.date | dt.time | None:
    """Return the value of the temporal `type` that `text` spells, if it spells one."""
    if re.fullmatch(ISO_PATTERNS[type], text):
        with suppress(ValueError):
            value: dt.date | dt.time = type.from_json(text.removesuffix(":"))
            return value
    return None


def _decode(value: Any, shape: Shape, model: Model) -> Any:
    """Return `value` as `classify` takes it. A part that is invalid stays invalid."""
    if isinstance(shape, RecordShape) and isinstance(value, Mapping):
        fields = shape.fields
        return {k: _decode(value[k], fields[k], model) if k in fields else value[k] for k in value}
    if isinstance(shape, ListShape) and is_list(value) and len(value) <= shape.max_items:
        return [_decode(item, shape.item, model) for item in value]
    return decode_scalar(value, model.by_name[shape]) if isinstance(shape, str) else value


def decode_scalar(value: Any, attribute: Attribute) -> Any:
    """Return the JSON `value` as `classify` takes it for `attribute`, or one that it refuses."""
    if isinstance(value, str):
        return (attribute.type.is_temporal and parse_iso_text(value, attribute.type)) or value
    if is_unsafe_integer(value, attribute):
        return _UNSAFE_INTEGER
    return to_float(value) if isinstance(value, int) and abs(value) > EXACT_INTEGERS else value


def _encode(value: Any, shape: Shape) -> Any:
    """Return the outcome `value`, which has `shape`, as JSON values."""
    if isinstance(value, tuple) and isinstance(shape, RecordShape):
        pairs = zip(shape.fields.items(), value, strict=True)
        return {key: _encode(item, field) for (key, field), item in pairs}
    if isinstance(value, tuple):
        return [_encode(x, shape.item if isinstance(shape, ListShape) else shape) for x in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        value = to_float(value)
        if not isfinite(value):
            raise ValueError(TOO_LARGE)
    return to_json(value)


def describe_json_value(shape: Shape, model: Model) -> str:
    """Return what a document must hold for `shape`, such as "a number from 0 to 1"."""
    if isinstance(shape, str):
        attribute = model.by_name[shape]
        return describe_domain(attribute) + ISO_FORMATS.get(attribute.type, "")
    noun = "an object"
    if isinstance(shape, ListShape):
        noun = f"an array of {shape.min_items} to {shape.max_items} items"
    return f"{noun}, or blank" if shape.optional else noun


def _iter_errors(value: Any, shape: Shape, path: str, model: Model) -> Iterator[tuple[str, str]]:
    """Yield the path and the message of each invalid part of the decoded `value`."""
    if value is _UNSAFE_INTEGER:
        yield path, f"{path} must be {SAFE_INTEGER_RANGE}"
    elif not _is_valid(value, shape, model):
        verb = "is required, and must be" if value is None else "must be"
        yield path, f"{path} {verb} {describe_json_value(shape, model)}"
    elif isinstance(shape, RecordShape) and isinstance(value, Mapping):
        yield from _iter_key_errors(value, shape.fields, f"{path}.", model)
        for key, field in shape.fields.items():
            yield from _iter_errors(value.get(key), field, f"{path}.{key}", model)
    elif isinstance(shape, ListShape) and is_list(value):
        for index, item in enumerate(value):
            yield from _iter_errors(item, shape.item, f"{path}[{index}]", model)


def _iter_key_errors(
    record: Mapping[str, Any], fields: Mapping[str, Shape], prefix: str, model: Model
) -> Iterator[tuple[str, str]]:
    for path in collect_keys(fields, model.by_name).list_misspelled(record):
        yield prefix + path, f"{prefix}{path} {MISSPELLED}"


def _is_valid(value: Any, shape: Shape, model: Model) -> bool:
    """Return whether `value` is valid, whatever its fields or its items are."""
    if isinstance(shape, str):
        try:
            model.by_name[shape].validate(value)
        except ValueError:
            return False
        return True
    if to_builtin(value) is None:
        return shape.optional
    if isinstance(shape, RecordShape):
        return isinstance(value, Mapping)
    return is_list(value) and shape.min_items <= len(value) <= shape.max_items


def _make_error(errors: list[tuple[str, str]]) -> DocumentError:
    error = DocumentError("; ".join(message for _, message in errors[:MAX_QUOTED_ERRORS]))
    error.errors = [{"path": path, "message": message} for path, message in errors]
    return error
