"""Builds the nodes of the program IR that several lowerings need."""

from typing import TypeGuard

from rulegen.backend.ir.expressions import Apply, Expression, GetField, Literal, make_test
from rulegen.backend.ir.operations import Operation, Operator
from rulegen.backend.ir.statements import Raise, Statement
from rulegen.backend.ir.types import ANY, ERROR, Field, StructType, strip_nullable
from rulegen.datatypes.types import INTEGER, DataType, get_type_of
from rulegen.expr.ir import Intrinsic


def has_operator(node: object, operator: Operator) -> TypeGuard[Apply]:
    return isinstance(node, Apply) and node.operator is operator


def make_literal(value: object) -> Literal:
    return Literal(get_type_of(value), value)


def make_refusal(message: Expression) -> Statement:
    return Raise(Apply(ERROR, Operation.MAKE_ERROR, [message]))


def make_struct_type(identifier: str, /, **types: DataType) -> StructType:
    return StructType(identifier, tuple(Field(name, name, type) for name, type in types.items()))


def get_length(items: Expression) -> Expression:
    return Apply(INTEGER, Intrinsic.LENGTH, [items])


def get_fields(type: DataType) -> tuple[Field, ...]:
    """Return the fields of a struct, which may be nullable."""
    struct = strip_nullable(type)
    assert isinstance(struct, StructType)
    return struct.fields


def get_field(source: Expression, *path: str) -> Expression:
    """Return the field at `path` within the struct `source`."""
    for name in path:
        field = next(field for field in get_fields(source.type) if field.name == name)
        source = GetField(field.type, source, field)
    return source


def read_field(record: Expression, key: str) -> Expression:
    """Return the unchecked value of `key` in a caller's `record`."""
    return Apply(ANY, Operation.READ_FIELD, [record, make_literal(key)])


def test_key(record: Expression, key: str) -> Expression:
    """Return whether a caller's `record` or row has `key`."""
    return make_test(Operation.HAS_COLUMN, record, make_literal(key))
