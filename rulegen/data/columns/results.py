"""Reads a cell that states what a decision should give, as under `expect` or in labelled rows."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from rulegen.data.cells.scalars import YAML_NULLS, fold_text
from rulegen.data.columns.encoding import CellEncoder
from rulegen.data.columns.outcomes import parse_spec_cell
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.model import Model, RuleSet
from rulegen.model.documents import compile_packer, list_scalar_names


def read_result(
    cell: Any, name: str, model: Model, options: ReadOptions, *, is_json: bool = False
) -> Any:
    """Convert `cell` to a value of the result `name`. An unreadable cell is returned as it is.

    With `is_json`, no computed text stands for a blank, as JSON has null for that.
    """
    read_scalar = partial(_read_scalar, model=model, options=options, is_json=is_json)
    return _read_value(cell, model.get_shape(name), model, read_scalar)


def _read_value(
    cell: Any, shape: Shape, model: Model, read_scalar: Callable[[Any, str], Any]
) -> Any:
    if isinstance(shape, ListShape):
        items = _parse_list(cell)
        items = items if isinstance(items, list | tuple) else [items]
        return tuple(_read_value(item, shape.item, model, read_scalar) for item in items)
    if isinstance(shape, RecordShape):
        if not isinstance(record := _parse_list(cell), Mapping):
            if cell not in (None, "", [], *YAML_NULLS, "blank"):
                return cell
            owner = model.owners[list_scalar_names(shape)[0]]
            if isinstance(owner.innermost, RuleSet):
                return None
            record = {}  # A formula's record is blank if each of its fields is.
        values = {
            key: _read_value(record.get(key), field, model, read_scalar)
            for key, field in shape.fields.items()
        }
        return compile_packer(replace(shape, fields={key: key for key in values}))(values)
    return read_scalar(cell, shape)


def _read_scalar(cell: Any, name: str, model: Model, options: ReadOptions, is_json: bool) -> Any:
    encoder = CellEncoder(model.variables[name])
    if isinstance(cell, str):
        is_null_word = cell in YAML_NULLS or fold_text(cell) in {"blank", ""}
        is_open = encoder.attribute.unknown == "other"
        if is_null_word and encoder.find_value(cell) is None and not (is_json and is_open):
            return None
        if is_open:  # Computed text may differ in its case alone.
            return cell
    return encoder.parse_cell(parse_spec_cell(cell, encoder, options), options)


def _parse_list(cell: Any) -> Any:
    """Return a list that is written as JSON, or with commas."""
    if getattr(cell, "ndim", 0):
        return cell.tolist()
    if not isinstance(cell, str):
        return [] if cell is None else cell
    with suppress(ValueError, RecursionError):
        if cell.startswith(("[", "{")):
            return json.loads(cell)
    return [item.strip() for item in cell.split(",")] if cell else []
