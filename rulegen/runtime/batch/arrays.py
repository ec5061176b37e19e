"""What a model gave for a batch of rows, as Arrow arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.data.cells.arrow import from_numpy, from_texts
from rulegen.datatypes.shapes import RecordShape, Shape
from rulegen.datatypes.types import INTEGER, TEXT, DataType
from rulegen.model import Model, RuleSet, SingleHit
from rulegen.model.documents import list_scalar_names
from rulegen.runtime.vector.columns import TextColumn, mask_blanks, merge_pieces
from rulegen.runtime.vector.lists import align_lists
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_routing import Array

(_COMMA,) = from_texts([", "])


def build_result_array(model: Model, batch: BatchResult, name: str, decided: Array) -> pa.Array:
    """Return the outcome of the decision or the result `name`. It is null unless `decided`."""
    return _build_array(model, model.get_shape(name), batch.columns, decided)


def _build_array(model: Model, shape: Shape, columns: Mapping[str, Any], decided: Any) -> pa.Array:
    if isinstance(shape, str):
        return _to_arrow(model.static_types[shape].type, columns[shape], decided)
    if isinstance(shape, RecordShape):
        fields = [_build_array(model, field, columns, decided) for field in shape.fields.values()]
        return _mask_array(pa.StructArray.from_arrays(fields, [*shape.fields]), decided)
    names = list_scalar_names(shape)
    lists = align_lists([columns[name] for name in names], decided)
    items = {name: column.flatten() for name, column in zip(names, lists, strict=True)}
    return build_list_array(
        lists[0].lengths, _build_array(model, shape.item, items, np.True_), decided
    )


def build_rule_array(batch: BatchResult, decision: RuleSet, decided: Any) -> pa.Array:
    """Return the ids of the rules that applied, joined by commas: under `for_each`, in a list."""
    if items := batch.item_results.get(decision.name):
        return build_list_array(items.lengths, build_rule_array(items, decision, np.True_), decided)
    records, rules = batch.hits[decision.name]
    ids = [rule.id for rule in decision.rules]
    if isinstance(decision, SingleHit):
        if len(records) < batch.size:
            rules = merge_pieces(np.full(batch.size, -1), [(records, rules)])
        return _to_arrow(TEXT, TextColumn(rules, ids), decided)
    lengths = np.bincount(records, minlength=batch.size)
    lists = build_list_array(lengths, _to_arrow(TEXT, TextColumn(rules, ids), np.True_), decided)
    return pc.binary_join(lists, _COMMA)


def build_list_array(lengths: Array, items: pa.Array, decided: Any = np.True_) -> pa.Array:
    """Return `items` as consecutive lists of `lengths`, which are null unless `decided`."""
    offsets = np.append(0, lengths.cumsum()).astype(np.int32)
    return _mask_array(pa.ListArray.from_arrays(from_numpy(offsets), items), decided)


def _to_arrow(type: DataType, column: Any, decided: Any) -> pa.Array:
    """Return the scalars `column` as an array that is null where it is blank or not `decided`."""
    present = ~mask_blanks(column) & decided
    if isinstance(column, TextColumn):
        codes, texts = column
        codes = codes if present.all() else np.where(present, codes, len(texts))
        return from_texts([*texts, None]).take(from_numpy(codes))
    codes = np.where(present, column, 0)
    if type.is_temporal:
        codes = (codes - type.arrow_epoch).astype(f"i{type.arrow_type.byte_width}")
        return _mask_array(from_numpy(codes).view(type.arrow_type), present)
    overflows = type is INTEGER and np.abs(codes).max(initial=0) >= 2**63
    return _mask_array(from_numpy(codes if overflows else codes.astype(type.python_type)), present)


def _mask_array(array: pa.Array, present: Array) -> pa.Array:
    if present.all():
        return array
    rows = np.where(present, np.arange(len(array)), len(array))
    return pa.concat_arrays([array, pa.nulls(1, array.type)]).take(from_numpy(rows))
