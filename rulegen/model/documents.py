"""Splits a nested input into its variables, and joins variables into a nested outcome."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rulegen.datatypes.attribute import Attribute, to_builtin
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name, iter_columns
from rulegen.datatypes.types import DataType, ListType, RecordType
from rulegen.expr.interpreter import Values
from rulegen.expr.typed_ast import StaticType
from rulegen.model.explanation import make_record_type
from rulegen.model.names import make_field_names, make_identifier, to_camel_case
from rulegen.model.optional_keys import MISSPELLED, collect_keys

type Reader = Callable[[Any, str], Sequence[Any]]
"""From a value and its path to the value of each of its variables. It raises ValueError."""


def compile_input_reader(
    shape: RecordShape | ListShape, attributes: Mapping[str, Attribute]
) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    """Return a function from a row to the checked variables of its input `shape`.

    A row that lacks a record's own key may have a key for each field, such as `customer.tier`.
    """
    names, read = [c.name for c in iter_columns(shape)], _compile_reader(shape, attributes)
    return lambda row: dict(zip(names, read(_find_input(row, shape), shape.name), strict=True))


def _find_input(row: Mapping[str, Any], shape: Shape) -> Any:
    name = get_shape_name(shape)
    if name in row:
        return row[name]
    if isinstance(shape, RecordShape) and any(column.name in row for column in iter_columns(shape)):
        return {key: _find_input(row, field) for key, field in shape.fields.items()}
    raise ValueError(f"the record has no {name!r}")


def _compile_reader(shape: Shape, attributes: Mapping[str, Attribute]) -> Reader:
    if isinstance(shape, RecordShape):
        return _compile_record_reader(shape, attributes)
    if isinstance(shape, ListShape):
        return _compile_list_reader(shape, attributes)
    validate = attributes[shape].validate

    def read_scalar(value: Any, path: str) -> Sequence[Any]:
        try:
            return (validate(value),)
        except ValueError as error:
            raise ValueError(path + str(error).removeprefix(shape)) from None

    return read_scalar


def _compile_record_reader(shape: RecordShape, attributes: Mapping[str, Attribute]) -> Reader:
    fields = [(key, _compile_reader(field, attributes)) for key, field in shape.fields.items()]
    blanks = [() if column.lists else None for column in iter_columns(shape)]
    keys = collect_keys(shape.fields, attributes)

    def read_record(value: Any, path: str) -> Sequence[Any]:
        if isinstance(value, Mapping):
            if misspelled := keys.list_misspelled(value):
                raise ValueError(f"{path}.{misspelled[0]} {MISSPELLED}")
            return [*read(value.get(key), f"{path}.{key}") for key, read in fields]
        if shape.optional and to_builtin(value) is None:
            return blanks
        raise ValueError(f"{path} must be a record, not {type(value).__name__}")

    return read_record


def _compile_list_reader(shape: ListShape, attributes: Mapping[str, Attribute]) -> Reader:
    read_item, column_count = _compile_reader(shape.item, attributes), len([*iter_columns(shape)])

    def read_list(value: Any, path: str) -> Sequence[Any]:
        if not is_list(value):
            if shape.optional and to_builtin(value) is None:
                return [()] * column_count
            raise ValueError(f"{path} must be a list, not {type(value).__name__}")
        if not shape.min_items <= len(value) <= shape.max_items:
            limits = f"from {shape.min_items} to {shape.max_items}"
            raise ValueError(f"{path} must have {limits} items, not {len(value)}")
        rows = [read_item(item, f"{path}[{index}]") for index, item in enumerate(value)]
        if not rows:
            return [()] * column_count
        positions = [tuple(range(1, len(rows) + 1))] if isinstance(shape.item, RecordShape) else []
        return [*positions, *zip(*rows, strict=True)]

    return read_list


def is_list(value: object) -> bool:
    """Whether `value` is a list, a tuple or an array."""
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) >= 1


def compile_packer(shape: Shape) -> Callable[[Values], Any]:
    """Return a function from the variables of `shape` to its value, in tuples and named tuples."""
    if isinstance(shape, str):
        return lambda values: values[shape]
    if isinstance(shape, RecordShape):
        type_name = to_camel_case(make_identifier(shape.name))
        record_type = make_record_type(type_name, make_field_names(shape.fields))
        fields = [*map(compile_packer, shape.fields.values())]
        return lambda values: record_type(*(pack(values) for pack in fields))
    pack_item, names = compile_packer(shape.item), list_scalar_names(shape)

    def pack_list(values: Values) -> tuple[Any, ...]:
        rows = zip(*(values[name] for name in names), strict=True)
        return tuple(pack_item(dict(zip(names, row, strict=True))) for row in rows)

    return pack_list


def unpack_value(shape: Shape, value: Any) -> dict[str, Any]:
    """Return the variables of the outcome `value`. Each field of a blank record is blank."""
    if isinstance(shape, str):
        return {shape: value}
    if isinstance(shape, RecordShape):
        fields = enumerate(shape.fields.values())
        return {**unpack_value(field, value and value[index]) for index, field in fields}
    items = [unpack_value(shape.item, item) for item in value or ()]
    return {name: tuple(item[name] for item in items) for name in list_scalar_names(shape)}


def list_scalar_names(shape: Shape) -> list[str]:
    """Return the variables of `shape` less its positions, which an outcome does not have."""
    return [column.name for column in iter_columns(shape) if not column.is_position]


def get_data_type(shape: Shape, types: Mapping[str, StaticType]) -> DataType:
    """Return the type of a value of `shape`, whose variables have `types`."""
    if isinstance(shape, str):
        return types[shape].type
    if isinstance(shape, ListShape):
        return ListType(get_data_type(shape.item, types))
    return RecordType(tuple((k, get_data_type(field, types)) for k, field in shape.fields.items()))
