"""The statements of the program IR."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from rulegen.backend.ir.expressions import Expression, Variable
from rulegen.datatypes.types import DataType


class Statement(Struct, frozen=True, eq=False):
    pass


class Declare(Statement, frozen=True):
    """Binds one variable, or each item of a tuple. None discards the value or an item."""

    variables: Sequence[Variable | None]
    value: Expression
    is_mutable: bool = False
    is_narrowed: bool = False
    """Whether it may be read where a type checker cannot rule out null."""


class Assign(Statement, frozen=True):
    variable: Variable
    value: Expression


class Validate(Assign, frozen=True):
    """Replaces an input by its checked value. Where calls are slow, a backend may skip that.

    `value` equals the input if that is null and `is_null_valid`, or else has the representation of
    one of `native_types` and meets all `constraints`. If `INTEGER` precedes `NUMBER` there,
    integers are the likelier and all meet the constraints.
    """

    native_types: Sequence[DataType]
    constraints: Sequence[Expression]
    is_null_valid: bool = False


class Store(Statement, frozen=True):
    """Adds an entry to a map."""

    map: Variable
    key: str
    value: Expression
    comment: str = ""


class Append(Statement, frozen=True):
    buffer: Variable
    value: Expression


class If(Statement, frozen=True):
    condition: Expression
    body: Sequence[Statement]
    is_chained: bool = False
    """Whether it is the `else if` of the statement before."""


class Switch(Statement, frozen=True):
    """Returns the constant for the values of `subjects`, if it has one. A pass replaces it."""

    subjects: Sequence[Variable]
    cases: Mapping[tuple[Any, ...], Expression]


class ForEach(Statement, frozen=True):
    variable: Variable
    items: Expression
    body: Sequence[Statement]
    index: Variable | None = None
    """It counts from 0. A loop that has one may assign to `variable`."""


class Return(Statement, frozen=True):
    value: Expression
    comment: str = ""


class Raise(Statement, frozen=True):
    error: Expression
