"""The types of the program IR, besides the scalars of `datatypes` and its `ListType`.

The latter is a list in an outcome.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from rulegen.datatypes.types import DataType, ListType


@dataclass(frozen=True)
class ContainerType(DataType):
    item_type: DataType


class NullableType(ContainerType):
    pass


class IterableType(ContainerType):
    pass


class SequenceType(ContainerType):
    """A list that formulas read, in whichever representation is the quickest to make."""


class BufferType(SequenceType):
    """A sequence that can be appended to."""


class MapType(ContainerType):
    """A map from text to `item_type` that keeps the order of insertion."""


@dataclass(frozen=True)
class GroupsType(ContainerType):
    """A map from `key_type` to `item_type`, which is a sequence."""

    key_type: DataType


@dataclass(frozen=True)
class TupleType(DataType):
    item_types: tuple[DataType, ...]


@dataclass(frozen=True, eq=False)
class EnumType(DataType):
    """Text that is one of `values`, or any text if it `is_open`."""

    identifier: str
    values: tuple[str, ...]
    is_open: bool = False
    source_name: str = ""
    """That of the input or the result which has this type."""

    @property
    def is_listed(self) -> bool:
        """Whether a type may list the values. Type checkers are slow on a union of thousands."""
        return len(self.values) <= 1000


class Field(NamedTuple):
    name: str
    """The name of its column."""
    identifier: str
    type: DataType


@dataclass(frozen=True, eq=False)
class StructType(DataType):
    """A record type that the module declares."""

    identifier: str
    fields: tuple[Field, ...]
    source_name: str = ""
    """That of the input or the result which has this type, if the spec has one."""


class MappingType(StructType):
    """A record of the input. It may have more keys, and lack those whose type is nullable."""


@dataclass(frozen=True)
class RuntimeType(DataType):
    """A type that the target's template or standard library defines."""

    label: str


ANY, ROW, RECORD, STEP, EXPLANATION, ERROR, TEXT_SET = map(
    RuntimeType, ("any", "row", "record", "step", "explanation", "error", "text set")
)
JSON = RuntimeType("json")
"""Any value of the record that `decide_json` returns."""


def make_nullable(type: DataType, is_nullable: bool = True) -> DataType:
    return NullableType(type) if is_nullable else type


def strip_nullable(type: DataType) -> DataType:
    return type.item_type if isinstance(type, NullableType) else type


def erase_nullable_items(type: DataType) -> DataType:
    """Return `type` with `ANY` for a list's nullable items, which no checker can narrow."""
    if not isinstance(type, SequenceType | ListType):
        return type
    is_nullable = isinstance(type.item_type, NullableType)
    return replace(type, item_type=ANY if is_nullable else erase_nullable_items(type.item_type))


def get_item_type(type: DataType) -> DataType:
    """Return the type of an item of a list, a sequence or an iterable."""
    assert isinstance(type, ContainerType | ListType)
    return type.item_type
