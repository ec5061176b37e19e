"""The expressions of the program IR."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from rulegen.backend.ir.operations import Operator
from rulegen.backend.ir.types import Field, StructType
from rulegen.datatypes.attribute import Limit
from rulegen.datatypes.types import BOOLEAN, DataType
from rulegen.expr.ir import Intrinsic


class Expression(Struct, frozen=True, eq=False):
    type: DataType


class Literal(Expression, frozen=True):
    value: Any


class Variable(Expression, frozen=True):
    name: str


class Apply(Expression, frozen=True):
    operator: Operator
    operands: Sequence[Expression] = ()


class Call(Expression, frozen=True):
    """A call of one of the module's functions."""

    function: str
    arguments: Sequence[Expression]


class MakeStruct(Expression, frozen=True):
    type: StructType
    values: Sequence[Expression]


class MakeObject(Expression, frozen=True):
    """A new JSON object. It and its `values` have the type `JSON`."""

    keys: Sequence[str]
    values: Sequence[Expression]


class GetField(Expression, frozen=True):
    source: Expression
    field: Field


class Loop(Expression, frozen=True):
    """Binds `variables` to the entries of `lists`, which have one length, for each index."""

    variables: Sequence[Variable]
    lists: Sequence[Expression]
    body: Expression


class Comprehension(Loop, frozen=True):
    """The sequence or the list of `body`, for each index at which `condition` holds."""

    condition: Expression | None = None


class Quantifier(Loop, frozen=True):
    """Whether `body` holds for some index or, if `is_universal`, for all."""

    is_universal: bool = False


class Count(Loop, frozen=True):
    """The number of indexes at which `body` holds."""


class Interpolation(Expression, frozen=True):
    """Text that is joined from constants, and from the values of texts and integers."""

    parts: Sequence[str | Expression]


class InSet(Expression, frozen=True):
    """Whether `subject` is one of some constants. Null is no member."""

    subject: Variable
    members: Sequence[Any]
    is_negated: bool = False


class InRange(Expression, frozen=True):
    """Whether `subject` is within one limit, or a lower and an upper."""

    subject: Variable
    limits: Sequence[Limit]
    limit_type: DataType
    """`INTEGER` for a number whose values are likely to be whole. Otherwise the subject's type."""


def make_test(operator: Operator, *operands: Expression) -> Expression:
    return Apply(BOOLEAN, operator, operands)


def make_null_test(value: Expression, *, is_negated: bool = False) -> Expression:
    test = make_test(Intrinsic.IS_BLANK, value)
    return make_test(Intrinsic.NOT, test) if is_negated else test


def join_tests(operator: Intrinsic, tests: Sequence[Expression]) -> Expression:
    """Return the `AND` or the `OR` of at least one test."""
    return Apply(BOOLEAN, operator, tests) if len(tests) > 1 else tests[0]
