"""What the static IR adds to the program IR, and how to walk and build both."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import astuple

from rulegen.backend import ir
from rulegen.backend.ir.builders import has_operator, make_literal
from rulegen.datatypes.types import BOOLEAN, NULL_TYPE, DataType
from rulegen.expr.ir import Intrinsic

type Block = Sequence[ir.Statement]


class Primitive(StrEnum):
    """The operators that only statically typed targets have."""

    CONVERT = auto()
    """(value): the value as the node's type. `TypeResolver` replaces it by the next six."""
    WRAP = auto()
    """(value): the nullable that holds it."""
    UNWRAP = auto()
    """(nullable): its value, which is not null."""
    CAST = auto()
    """(an `INDEX`, an integer or a number): as another of those, whose range it is in."""
    ENUM_TO_TEXT = auto()
    TEXT_TO_ENUM = auto()
    """(text): it is one of the values."""
    BOX = auto()
    """(a boolean, an integer, a number, a text, a sequence of `ANY` or a `RECORD`): JSON's."""
    DEFAULT = auto()
    """Any value of the node's type. It is never read."""
    IS_VALID = auto()
    """(value): whether an input is a value of its type, unlike null or an undeclared constant."""
    TO_UNCHECKED = auto()
    """(enum, text, date, time or datetime): an input that may not be `IS_VALID`, as JSON."""
    ADD_SMALL = auto()
    """(integer, integer): an `ADD` that cannot overflow, which is what a backend gets for it."""
    QUOTIENT = auto()
    """(integer, integer): neither is negative, for this and the next."""
    MODULUS = auto()
    FROM_SECONDS = auto()
    """(seconds since midnight): the time."""
    CONCATENATE = auto()
    """(texts)"""
    TO_CODE_POINTS = auto()
    FROM_CODE_POINTS = auto()
    STRIP_CHARACTERS = auto()
    """(text, characters): `characters` are in the BMP."""
    COUNT_CODE_POINTS = auto()
    SLICE_CODE_POINTS = auto()
    """(text, start, end): indexes from 0, in order, which may be past the end of `text`."""
    IS_ASCII = auto()
    TO_ASCII_UPPER_CASE = auto()
    """(text that `IS_ASCII`), for this and the next."""
    TO_ASCII_LOWER_CASE = auto()
    JOIN_TEXTS = auto()
    """(texts, separator)"""
    FORMAT_INTEGER = auto()
    PARSE_INTEGER = auto()
    FORMAT_NUMBER = auto()
    """(finite number): the shortest digits that identify it, with or without an exponent."""
    PARSE_NUMBER = auto()
    """(finite decimal)"""
    MAKE_INDEX = auto()
    """(keys): a map from each key to the index of its first occurrence."""
    FIND_INDEX = auto()
    """(index, key): -1 if the key is absent."""
    MAKE_RECORD = auto()
    """An empty JSON object, to which `Store` adds."""
    MAKE_STEPS = auto()
    """(names): an empty step for each decision."""
    GET_STEP = auto()
    """(steps, name): null if `steps` is."""
    ADD_ITEM_STEP = auto()
    """(step): a new step, which is appended to its items. Null if `step` is."""
    RECORD_RULE = auto()
    """(step, id): appends to its rules, unless `step` is null or `id` is empty."""
    SET_OUTCOME = auto()
    """(step, value of any type)"""
    GET_OUTCOME = auto()
    """(step): what `SET_OUTCOME` was given, which has the node's type."""
    GET_RULES = auto()
    GET_ITEM_STEPS = auto()
    MAKE_INPUT_ERROR = auto()
    """(path, message): what `Raise` takes."""


@dataclass(frozen=True)
class IndexType(ir.ContainerType):
    """A map from `item_type`, which may be nullable or a struct, to an integer."""


STEPS, VOID = map(ir.RuntimeType, ("steps", "void"))
INFERRED: DataType = ir.RuntimeType("inferred")
"""The type of a node that `TypeResolver` has yet to see."""
INDEX: DataType = ir.RuntimeType("index")
"""The language's own type of a length or an index. There is no arithmetic on it."""
REFERENCE_TYPES = ir.ANY, ir.STEP, STEPS, NULL_TYPE
"""The types that can be null without a `NullableType`."""


class Let(ir.Expression, frozen=True):
    """`body`, in which `variable` is `value`."""

    variable: ir.Variable
    value: ir.Expression
    body: ir.Expression


class While(ir.Statement, frozen=True):
    condition: ir.Expression
    body: Block


class Break(ir.Statement, frozen=True):
    pass


class Evaluate(ir.Statement, frozen=True):
    """A call whose value, if it has one, is discarded."""

    value: ir.Expression
    comment: str = ""


class Constant(Struct, frozen=True, eq=False):
    variable: ir.Variable
    value: ir.Expression
    is_lazy: bool = False
    """Whether few calls need it, so that it is best computed on first use."""


RUNTIME_PREFIX = "runtime."
"""What sets the names of the runtime's functions apart. It is no part of their identifiers."""
TRUE, FALSE = ir.Literal(BOOLEAN, True), ir.Literal(BOOLEAN, False)


def apply(
    operator: ir.Operator | Primitive, type: DataType, *operands: ir.Expression | str | int
) -> ir.Apply:
    """Return an `Apply`. An operand that is a `str` or an `int` stands for its literal."""
    return ir.Apply(type, cast(ir.Operator, operator), [*map(_coerce_operand, operands)])


def call(function: str, *arguments: ir.Expression | str | int) -> ir.Call:
    """Return a call, whose type is left to `TypeResolver`."""
    return ir.Call(INFERRED, function, [*map(_coerce_operand, arguments)])


def call_runtime(function: str, *arguments: ir.Expression | str | int) -> ir.Call:
    """Return a call of a function of the package `runtime`."""
    return call(RUNTIME_PREFIX + function, *arguments)


def _coerce_operand(value: ir.Expression | str | int) -> ir.Expression:
    return value if isinstance(value, ir.Expression) else make_literal(value)


def make_else(body: Block) -> ir.If:
    return ir.If(TRUE, body, is_chained=True)


def negate(test: ir.Expression) -> ir.Expression:
    if has_operator(test, Intrinsic.NOT):
        return test.operands[0]
    return ir.make_test(Intrinsic.NOT, test)


def walk(root: object) -> Iterator[ir.Expression | ir.Statement]:
    """Yield the statements and the expressions in a node or a block, in pre-order."""
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, ir.Expression | ir.Statement):
            yield node
            if not isinstance(node, ir.Literal | ir.Variable):
                pending += reversed(astuple(node))
        elif type(node) is list or type(node) is tuple:
            pending += reversed(node)


def map_expressions[N: Struct](node: N, rewrite: Callable[[ir.Expression], ir.Expression]) -> N:
    """Return `node` with `rewrite` applied to each expression that it holds directly."""

    def visit(value: Any) -> Any:
        if isinstance(value, ir.Expression):
            return rewrite(value)
        return [*map(visit, value)] if type(value) in {list, tuple} else value

    if isinstance(node, ir.Literal | ir.Variable):
        return node
    return type(node)(*map(visit, astuple(node)))
