"""Cases in words: each value by its label, and each item of a list by its number from 1."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from rulegen.analysis.verbalizer.symbols import Symbol, get_symbols, list_keys
from rulegen.datatypes.formatting import describe_result
from rulegen.language import _
from rulegen.model import Model
from rulegen.text import escape_controls

_INDEX = re.compile(r"\[([0-9]+)\]\.?")


class RecordText(NamedTuple):
    assignments: list[str]
    """Each of its own values, as in "credit score = 720"."""
    parts: list[str]
    """Each record within it at any depth, as in "line 1: price = 5; kind = food"."""


def describe_path(model: Model, path: str) -> str:
    """Return "price of line 1" for the `path` `lines[0].price`."""
    symbols = get_symbols(model)
    if path in model.variables and model.variables[path].label:
        return escape_controls(model.variables[path].label)
    if path in symbols:
        return escape_controls(symbols[path].title)
    symbol, titles = Symbol(fields=dict(symbols)), list[str]()
    for position, part in enumerate(_INDEX.split(path)):
        if position % 2:
            titles[-1] = _name_item(symbol, titles[-1], int(part) + 1)
            symbol = symbol.item or Symbol()
        elif part:
            for key in list_keys(symbol.fields, part):
                symbol = symbol.get_field(key)
                titles.append(escape_controls(symbol.title))
    owner = ""
    for title in titles:
        owner = _add_owner(title, owner)
    return owner


def describe_record(models: Sequence[Model], record: Mapping[str, Any]) -> RecordText:
    """Return `record` with the labels of the last of `models` that has each input."""
    symbols = {name: x for model in models for name, x in get_symbols(model).items()}
    return _describe_fields(Symbol(fields=symbols), record, "")


def _describe_fields(symbol: Symbol, record: Mapping[str, Any], owner: str) -> RecordText:
    text = RecordText([], [])
    for key, value in record.items():
        field = symbol.get_field(key)
        title = escape_controls(field.title)
        if _has_records(value):
            text.parts.extend(_iter_parts(field, value, title, owner))
        else:
            text.assignments.append(f"{title} = {describe_result(value)}")
    return text


def _iter_parts(symbol: Symbol, value: Any, title: str, owner: str) -> Iterator[str]:
    """Yield a line for each record in `value`. A run of equal items is given once."""
    if isinstance(value, Mapping):
        name = _add_owner(title, owner)
        assignments, parts = _describe_fields(symbol, value, name)
        if assignments or not parts:
            yield _("{name}: {x}", name=name, x=_("; ").join(assignments) or "…")
        yield from parts
    elif not _has_records(value):
        yield f"{_add_owner(title, owner)} = {describe_result(value)}"
    else:
        count = 0
        for item, run in groupby(value):
            first, count = count + 1, count + len([*run])
            numbers = _("{low} to {high}", low=first, high=count) if count > first else count
            name = _name_item(symbol, title, numbers)
            yield from _iter_parts(symbol.item or Symbol(), item, name, owner)


def _has_records(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_records, value))
    return isinstance(value, Mapping)


def _name_item(symbol: Symbol, title: str, number: int | str) -> str:
    """Return "line 2" for the list `symbol`, or if that has no noun, "item 2 of" its `title`."""
    if symbol.noun:
        return _("{item} {n}", item=escape_controls(symbol.noun), n=number)
    return _add_owner(_("{item} {n}", item=_("item"), n=number), title)


def _add_owner(name: str, owner: str) -> str:
    return _("{inner} of {outer}", inner=name, outer=owner) if owner else name
