"""Reads a source of rows as a model's inputs, and takes each batch through the model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rulegen.data.read_options import ReadOptions
from rulegen.data.records import RecordBatch, read_records
from rulegen.datatypes import Attribute
from rulegen.expr.arithmetic import TOO_LARGE
from rulegen.model import Model
from rulegen.runtime.vector.columns import Column, ListColumn, TextColumn, to_rule_codes
from rulegen.runtime.vector.evaluator import run_model
from rulegen.runtime.vector.lists import build_ranges, nest_column
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_routing import Array


def read_inputs(
    model: Model, source: Any, options: ReadOptions, **keys: Any
) -> Iterator[RecordBatch]:
    """Return `read_records` of the model's inputs."""
    keys |= {"verbatim": model.verbatim_inputs, "shapes": model.shapes.values()}
    return read_records(source, model.attributes, options, **keys)


def run_records(
    model: Model, records: RecordBatch, writes_json: bool = False
) -> tuple[BatchResult, dict[int, str]]:
    """Return the result for `records`, and by row the reason why it has no outcome.

    JSON has no infinity, so such a result refuses a row that is read from JSON or written to it.
    """
    is_valid = np.ones(len(records.lines), bool)
    is_valid[[*records.invalid]] = False
    inputs = build_input_columns(model, records)
    result = run_model(model, inputs, len(is_valid), is_valid if records.invalid else np.True_)
    if writes_json or records.json_format:
        for name, decision in model.decisions.items():
            for variable in decision.results:
                rows = _find_infinite_rows(result.columns[variable.name])
                result.add_refusals(name, dict.fromkeys(rows.tolist(), TOO_LARGE))
    return result, {**result.reasons, **records.invalid}


def _find_infinite_rows(column: Column) -> Array:
    """Return the index of each record that is infinite in `column`, or has such an item."""
    if isinstance(column, ListColumn):
        rows = _find_infinite_rows(column.flatten())
        return column.records.take(rows) if len(rows) else rows
    return np.flatnonzero(() if isinstance(column, TextColumn) else np.isinf(column))


def build_input_columns(model: Model, records: RecordBatch) -> dict[str, Column]:
    """Return the column of each of the model's `input_types`."""
    columns = {attribute.name: _get_scalars(attribute, records) for attribute in model.attributes}
    for name, lengths in records.lengths.items():
        if name not in model.by_name:  # It holds the positions in a list of records.
            columns[name] = build_ranges(np.ones(len(lengths[-1])), lengths[-1]).items
        columns[name] = nest_column(columns[name], lengths)
    return columns


def get_codes(result: BatchResult, attribute: Attribute) -> Array:
    """Return the scalar input or result `attribute` in its own codes, as `Examples` has them."""
    codes = to_rule_codes(attribute, result.columns[attribute.name])
    return np.asarray(codes, np.intp if attribute.is_enumerated else np.float64)


def _get_scalars(attribute: Attribute, records: RecordBatch) -> Column:
    codes, listed = records.columns[attribute.name], attribute.values
    if not attribute.type.is_categorical:
        return codes
    if attribute.unknown == "other":
        listed = (*listed, str(attribute.decode(len(listed))))
    return TextColumn(codes, records.texts.get(attribute.name, listed))
