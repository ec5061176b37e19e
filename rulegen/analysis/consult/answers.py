"""Splits a nested value into the answers of a consultation, each under its path."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rulegen.analysis.consult.unrolling import get_presence_key, get_record_key
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.model import Model

type Answers = Iterator[tuple[str, Any]]
type ScalarParser = Callable[[Attribute, Any], Any]

_INDEX = re.compile(r"\[(0|[1-9][0-9]{0,8})\]")


def resolve_path(model: Model, path: str) -> tuple[Shape, dict[str, bool]]:
    """Return the shape at `path`, and the answers that the items and records on its way exist.

    Raise ValueError if `model` reads nothing at `path`.
    """
    shape: Shape = RecordShape(name="", fields=model.input_shapes)
    prefix, implied = "", dict[str, bool]()
    while prefix != path:
        if isinstance(shape, ListShape) and (match := _INDEX.match(path, len(prefix))):
            if (index := int(match[1])) >= shape.max_items:
                raise ValueError(f"{prefix} has at most {shape.max_items} items, counted from 0")
            implied |= {get_presence_key(f"{prefix}[{i}]"): True for i in range(index + 1)}
            shape, prefix = shape.item, path[: match.end()]
            continue
        fields = shape.fields if isinstance(shape, RecordShape) else {}
        paths = {f"{prefix}.{key}" if prefix else key: field for key, field in fields.items()}
        matches = [x for x in paths if path == x or path.startswith((f"{x}.", f"{x}["))]
        if not matches:
            raise ValueError(f"the rules read no input `{path}`")
        if isinstance(shape, RecordShape) and shape.optional:
            implied[get_record_key(prefix)] = True
        prefix = max(matches, key=len)
        shape = paths[prefix]
    return shape, implied


def split_value(model: Model, shape: Shape, path: str, value: Any, parse: ScalarParser) -> Answers:
    """Yield the answers in `value`, which is at `path`. An absent field stays unanswered.

    `parse` converts each scalar. Raise ValueError, which names the path, if one is invalid.
    """
    if isinstance(shape, str):
        attribute = model.by_name[shape]
        try:
            attribute.encode(value := parse(attribute, value))
        except ValueError as error:
            raise ValueError(path + str(error).removeprefix(shape)) from None
        yield path, value
    elif value is None and shape.optional:
        yield from _list_blanks(shape, path)
    elif isinstance(shape, RecordShape):
        if not isinstance(value, Mapping):
            raise ValueError(f"{path} must be a record, not {type(value).__name__}")
        if shape.optional:
            yield get_record_key(path), True
        for key in (key for key in shape.fields if key in value):
            yield from split_value(model, shape.fields[key], f"{path}.{key}", value[key], parse)
    else:
        if not isinstance(value, list):
            raise ValueError(f"{path} must be a list, not {type(value).__name__}")
        if not shape.min_items <= len(value) <= shape.max_items:
            limits = f"from {shape.min_items} to {shape.max_items}"
            raise ValueError(f"{path} must have {limits} items, not {len(value)}")
        for index, item in enumerate(value):
            yield get_presence_key(f"{path}[{index}]"), True
            yield from split_value(model, shape.item, f"{path}[{index}]", item, parse)
        yield get_presence_key(f"{path}[{len(value)}]"), False


def _list_blanks(shape: Shape, path: str) -> Answers:
    if isinstance(shape, str):
        yield path, None
    elif isinstance(shape, ListShape):
        yield get_presence_key(f"{path}[0]"), False
    else:
        yield get_record_key(path), False
        yield from (*_list_blanks(field, f"{path}.{key}") for key, field in shape.fields.items())
