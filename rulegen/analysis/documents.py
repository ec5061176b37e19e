"""Builds, inspects and changes the records of examples, which may hold lists and records."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from rulegen.datatypes import Attribute, Region, ValueSet
from rulegen.datatypes.shapes import MAX_ITEM_COUNT, ListShape, RecordShape, Shape, iter_columns
from rulegen.datatypes.value_set import BLANK
from rulegen.model import Model

Record = dict[Any, Any]
"""A row as `classify` takes it, in which a record is a dict, and a list is a list."""


def is_decided(model: Model, record: Record) -> bool:
    try:
        model.run(record)
    except ValueError:
        return False
    return True


def complete_record(model: Model, record: Mapping[str, Any]) -> Record:
    """Return the model's inputs from `record`, with a default value for each that it lacks."""
    defaults = build_default_row(model, record)
    return {name: record.get(name, value) for name, value in defaults.items()}


def select_records(model: Model, scalars: Mapping[str, Any]) -> Region:
    """Return the region of the valid records whose inputs have the values in `scalars`."""
    region = dict(model.domain)
    for name, value in scalars.items():
        if (code := (attribute := model.by_name[name]).encode(value)) is None:
            region[name] = BLANK
        elif attribute.is_enumerated:
            region[name] = ValueSet.from_indexes([int(code)])
        else:
            region[name] = attribute.select("==", attribute.validate(value))
    return region


def merge_shapes(one: Shape, other: Shape, max_items: int = MAX_ITEM_COUNT) -> Shape:
    """Return the shape of what fits both, with the fields of either, and at most `max_items`."""
    if isinstance(one, RecordShape) and isinstance(other, RecordShape):
        fields = {
            key: merge_shapes(one.fields.get(key, field), field, max_items)
            for key, field in {**one.fields, **other.fields}.items()
        }
        return replace(one, fields=fields, optional=one.optional and other.optional)
    if isinstance(one, ListShape) and isinstance(other, ListShape):
        least = max(one.min_items, other.min_items)
        most = min(one.max_items, other.max_items, max_items)
        return replace(
            one,
            item=merge_shapes(one.item, other.item, max_items),
            optional=one.optional and other.optional,
            min_items=least,
            max_items=max(least, most),
        )
    return one


def make_record(shape: RecordShape, fields: dict[str, Any]) -> dict[str, Any] | None:
    """Return `fields`, or None if each is blank or empty and the record may be blank."""
    return None if shape.optional and all(map(_is_blank, fields.values())) else fields


def _is_blank(value: Any) -> bool:
    return all(map(_is_blank, value.values())) if isinstance(value, dict) else value in (None, [])


def make_list(shape: ListShape, items: list[Any]) -> list[Any] | None:
    """Return `items`, or None if only a blank can stand for an empty list."""
    return None if shape.optional and shape.min_items and not items else items


def build_default_row(
    model: Model, given: Mapping[str, Any], non_empty: Collection[str] = ()
) -> dict[str, Any]:
    """Return plain inputs for `model`, whose scalars have any values `given` by their paths."""
    shapes = model.input_shapes.items()
    return {name: build_default_value(x, model.by_name, given, non_empty) for name, x in shapes}


def build_default_value(
    shape: Shape,
    attributes: Mapping[str, Attribute],
    given: Mapping[str, Any],
    non_empty: Collection[str] = (),
) -> Any:
    """Return a plain value of `shape`, with short lists. Those in `non_empty` have an item."""
    if isinstance(shape, str):
        attribute = attributes[shape]
        return given[shape] if shape in given else attribute.generate_example(attribute.domain)
    if isinstance(shape, RecordShape):
        fields = {
            key: build_default_value(x, attributes, given, non_empty)
            for key, x in shape.fields.items()
        }
        return make_record(shape, fields)
    count = max(shape.min_items, 1 if shape.name in non_empty else 0)
    return [build_default_value(shape.item, attributes, given, non_empty) for _ in range(count)]


def nest_columns(shape: Shape, columns: Mapping[str, Any]) -> Any:
    """Return the value of `shape` whose variables are `columns`."""
    if isinstance(shape, str):
        return columns[shape]
    if isinstance(shape, RecordShape):
        return make_record(shape, {k: nest_columns(x, columns) for k, x in shape.fields.items()})
    names = [column.name for column in iter_columns(shape)]
    rows = zip(*(columns[name] for name in names), strict=True)
    items = [nest_columns(shape.item, dict(zip(names, row, strict=True))) for row in rows]
    return make_list(shape, items)


def replace_entry(column: Any, positions: Sequence[int], value: Any) -> Any:
    """Return `column` with `value` at `positions`, which count from 1, or raise ValueError."""
    if not positions:
        return value
    if not 0 <= (index := positions[0] - 1) < len(column):
        raise ValueError(f"there is no item at position {positions[0]}")
    entry = replace_entry(column[index], positions[1:], value)
    return (*column[:index], entry, *column[index + 1 :])


def map_scalars(
    shape: Shape,
    value: Any,
    attributes: Mapping[str, Attribute],
    transform: Callable[[Attribute, Any], Any],
) -> Any:
    """Return `value`, which has `shape`, with each scalar `x` as `transform(attribute, x)`."""
    if isinstance(shape, str):
        return transform(attributes[shape], value)
    if value is None:
        return None
    if isinstance(shape, ListShape):
        return [map_scalars(shape.item, item, attributes, transform) for item in value]
    return {k: map_scalars(x, value.get(k), attributes, transform) for k, x in shape.fields.items()}


def count_values(value: Any) -> int:
    """Return the number of scalars, records and lists in `value`."""
    if isinstance(value, dict | list):
        return 1 + sum(map(count_values, value.values() if isinstance(value, dict) else value))
    return 1


def iter_leaves(value: Any) -> Iterator[Any]:
    """Yield each scalar in `value`, which is one or else is nested in tuples, as a result is."""
    if isinstance(value, tuple):
        yield from (*iter_leaves(item) for item in value)
    else:
        yield value


def list_boolean_flags(value: Any) -> tuple[bool, ...]:
    """Return whether each of `iter_leaves(value)` is a boolean, as True equals 1 in Python."""
    return tuple(isinstance(leaf, bool) for leaf in iter_leaves(value))
