"""Compares how two models nest their inputs: their records, their lists and the lists' lengths."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from rulegen.analysis.diff.results import InputChange
from rulegen.datatypes import ValueSet
from rulegen.datatypes.formatting import describe_domain, describe_length
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name, iter_shapes
from rulegen.datatypes.value_set import BLANK
from rulegen.language import _
from rulegen.model import Model, cache_per_model


@cache_per_model
def collect_shapes(model: Model) -> dict[str, list[Shape]]:
    """Return the shapes at each used path, from the outermost: an item has its list's path."""
    by_path = defaultdict(list)
    for shape in (*iter_shapes(root) for root in model.input_shapes.values()):
        by_path[get_shape_name(shape)].append(shape)
    return dict(by_path)


def flatten_records(model: Model, other: Model) -> Model:
    """Return `model` with a record's fields as inputs, where `other` has them by dotted names.

    Such a row is valid for `model` too, so an example can be run through both.
    """

    def split_shape(shape: Shape) -> list[Shape]:
        if not isinstance(shape, RecordShape) or shape.name in other.shapes:
            return [shape]
        if not any(path.startswith(f"{shape.name}.") for path in collect_shapes(other)):
            return [shape]
        return [*split_shape(field) for field in shape.fields.values()]

    parts = [*split_shape(model.shapes.get(name, name)) for name in model.inputs]
    inputs = tuple(get_shape_name(part) for part in parts)
    if inputs == model.inputs:
        return model
    shapes = {part.name: part for part in parts if not isinstance(part, str)}
    return replace(model, inputs=inputs, shapes=shapes)


def list_retyped_paths(old: Model, new: Model) -> list[str]:
    """Return the paths that are a list or a record in one model, and otherwise in the other."""
    before, after = collect_shapes(old), collect_shapes(new)
    shared = (path for path in after if path in before)
    return [path for path in shared if [*map(type, before[path])] != [*map(type, after[path])]]


def list_disjoint_lists(old: Model, new: Model) -> list[str]:
    """Return the paths of the lists that have no length which both models accept."""
    before, after = collect_shapes(old), collect_shapes(new)
    return [
        path
        for path in after
        for one, other in zip(before.get(path, ()), after[path], strict=False)
        if isinstance(one, ListShape) and isinstance(other, ListShape)
        if not (_get_lengths(one) & _get_lengths(other) or (one.optional and other.optional))
    ]


def _get_lengths(shape: ListShape) -> ValueSet:
    return ValueSet.from_span(shape.min_items, shape.max_items + 1)


def list_shape_changes(old: Model, new: Model) -> Iterator[InputChange]:
    """Yield the lists and records that only one model accepts, whatever their scalars hold."""
    retyped = list_retyped_paths(old, new)
    sides: dict[Literal["old", "new"], Model] = {"old": old, "new": new}
    for (version, model), other in zip(sides.items(), (new, old), strict=True):
        own, others = collect_shapes(model), collect_shapes(other)
        for path, shapes in others.items():
            if path in retyped:
                yield InputChange(path, version, describe_shapes(model, own[path]))
            elif path in own:
                for pair in zip(own[path], shapes, strict=True):
                    yield from _compare_shapes(version, *pair)
            elif not isinstance(shapes[0], str) and not is_nested_in(path, others.keys() - own):
                values = _("anything other than {values}", values=describe_shapes(other, shapes))
                yield InputChange(path, version, values)


def is_nested_in(path: str, paths: set[str]) -> bool:
    """Return whether `path` is a field, at any depth, of one of `paths`."""
    return any(path[:index] in paths for index, letter in enumerate(path) if letter == ".")


def _compare_shapes(
    version: Literal["old", "new"], shape: Shape, other: Shape
) -> Iterator[InputChange]:
    """Yield what `shape` accepts and `other` does not. Both are of one kind."""
    if isinstance(shape, str) or isinstance(other, str):
        return
    if shape.optional and not other.optional:
        yield InputChange(shape.name, version, _("blank"), BLANK, shape=shape)
    if isinstance(shape, ListShape) and isinstance(other, ListShape):
        edges = (_get_lengths(shape) - _get_lengths(other)).edges
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            only = replace(shape, min_items=int(start), max_items=int(stop) - 1)
            description = _("a list of {values}", values=describe_length(only))
            yield InputChange(shape.name, version, description, _get_lengths(only), shape=shape)


def describe_shapes(model: Model, shapes: Sequence[Shape]) -> str:
    """Return the valid values at the path that has `shapes`, without those of any fields."""
    shape, *inner = shapes
    if isinstance(shape, str):
        return describe_domain(model.by_name[shape], max_count=None)
    if isinstance(shape, RecordShape):
        return _("a record, or blank") if shape.optional else _("a record")
    item = describe_shapes(model, inner)
    words = _("a list of {length}, each {item}", length=describe_length(shape), item=item)
    return _("{values}; a blank is an empty list", values=words) if shape.optional else words
