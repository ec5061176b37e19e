"""Finds, for each change of inputs, a document that only one of the two models accepts."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.diff.pairing.model_pair import ModelPair
from rulegen.analysis.diff.pairing.nesting import collect_shapes
from rulegen.analysis.diff.results import InputChange
from rulegen.analysis.documents import Record, build_default_row, is_decided
from rulegen.analysis.smt.search import get_search
from rulegen.datatypes.shapes import ListShape, Shape, get_shape_name
from rulegen.expr.ir import TRUE
from rulegen.model import Model


def add_example(models: ModelPair, change: InputChange) -> InputChange:
    """Return `change` with an example, if a plain or a sampled document can be edited into one."""
    model, other = models.old, models.new
    if change.accepted_by == "new":
        model, other = other, model
    # The other model's own inputs are valid, so that `change` is why it refuses the document.
    padding = build_default_row(other, {}, collect_shapes(other))
    is_absent = change.attribute not in collect_shapes(model)
    for document in _iter_documents(model):
        document = _merge_values(padding, document)
        for name, shape in (other if is_absent else model).input_shapes.items():
            document[name] = _edit_value(models, change, shape, document[name])
        if is_decided(model, document) and not is_decided(other, document):
            return replace(change, example=document)
    return change


def _iter_documents(model: Model) -> Iterator[Record]:
    yield build_default_row(model, {}, collect_shapes(model))
    yield from get_search(model).samples.find(TRUE)


def _merge_values(padding: Any, value: Any) -> Any:
    """Return `value`, with the fields that only `padding` has."""
    if isinstance(padding, dict) and isinstance(value, dict):
        return padding | {key: _merge_values(padding.get(key), x) for key, x in value.items()}
    if isinstance(padding, list) and isinstance(value, list) and padding:
        return [_merge_values(padding[0], item) for item in value]
    return value


def _edit_value(models: ModelPair, change: InputChange, shape: Shape, value: Any) -> Any:
    """Return `value`, which has `shape`, with a value of `change` at its path in the first item."""
    name = get_shape_name(shape)
    if name == change.attribute and change.values is None:
        is_retyped = all(name in collect_shapes(model) for model in (models.old, models.new))
        return value if is_retyped else None
    if shape == change.shape and change.values is not None:
        edges = change.values.edges
        return (value or [])[:1] * int(edges[0]) if edges else None
    if isinstance(shape, str):
        return _make_scalar(models, change) if name == change.attribute else value
    if not value:
        return value
    if isinstance(shape, ListShape):
        return [_edit_value(models, change, shape.item, value[0]), *value[1:]]
    fields = shape.fields.items()
    return value | {key: _edit_value(models, change, x, value.get(key)) for key, x in fields}


def _make_scalar(models: ModelPair, change: InputChange) -> Any:
    (pair,) = (pair for pair in models.inputs if pair.union.name == change.attribute)
    assert change.values is not None
    side = pair.old if change.accepted_by == "old" else pair.new
    value: Any = (pair.union if side.is_enumerated else side).generate_example(change.values)
    if change.places is None:
        return value
    return round(value + 10 ** -(change.places + 1), change.places + 1)
