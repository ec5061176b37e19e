"""The intermediate representation that every formula is lowered to.

An operand is never blank: a test guards whatever could be. So logic has two values here, and each
intrinsic means what it does in any language. `NULL` occurs only in a *result position*: a formula's
result, an item of a list, an argument of a `CALL` or the value that a `LET` binds, and the branches
of an `IF` or the body of a `LET` that stands in one. A list is never blank. There are no records:
see `datatypes.shapes`.
"""

from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import cache, cached_property
from operator import eq, ge, gt, le, lt, ne
from typing import Any, NewType

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.types import BOOLEAN, NULL_TYPE, NUMBER, DataType, get_type_of

COMPARISONS = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
POSITIONS = "positions"
TRIMMED_CHARACTERS = "".join(map(chr, range(1, ord(" ") + 1)))


class Intrinsic(StrEnum):
    """An operator that each consumer of the IR implements. `prelude` defines the others."""

    NAME = "name"
    CONSTANT = "constant"
    LOCAL = "local"
    """The variable `value`, which an enclosing `LET` or `FOR` binds."""
    LET = "let"
    """(bound, body): `body`, in which the local `value` is `bound`. `bound` is always evaluated."""
    CALL = "call"
    """A function of the spec. `value` is a `Callee`, and the operands are its `input_types`."""
    REFUSE = "refuse"
    """Makes the record invalid, with the message `value`."""
    IS_BLANK = "is blank"
    """Whether a `NAME`, a `LOCAL`, an `ITEM` or a `CALL` is blank."""
    NOT = "not"
    AND = "and"
    """`AND`, `OR` and `IF` evaluate only the operands that they need."""
    OR = "or"
    IF = "if"
    EQUAL = "=="
    NOT_EQUAL = "!="
    """On any scalars. The solver and the vector evaluator also take two lists."""
    LESS = "<"
    """The orderings take numbers, dates and times."""
    LESS_EQUAL = "<="
    GREATER = ">"
    GREATER_EQUAL = ">="
    ADD = "+"
    """Arithmetic is on doubles. `ADD` also concatenates text."""
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"
    NEGATE = "negate"
    POWER = "power"
    POWER_OF_TEN = "ten to"
    SNAP = "exact"
    """Removes rounding error: see `arithmetic.snap_to_decimal`."""
    ABS = "abs"
    FLOOR = "floor"
    MIN = "min"
    """`MIN` and `MAX` take several scalars, or one non-empty list."""
    MAX = "max"
    YEAR = "year"
    MONTH = "month"
    DAY = "day"
    TO_ORDINAL = "ordinal"
    """The number of a date, which is 1 on 0001-01-01."""
    FROM_ORDINAL = "date of"
    TO_TIMESTAMP = "timestamp"
    """The seconds from 1970-01-01T00:00 to a datetime."""
    FROM_TIMESTAMP = "datetime of"
    TIME_OF_DAY = "time of"
    """The time of a datetime."""
    TO_SECONDS = "seconds of"
    """The seconds from midnight to a time."""
    BISECT = "bisect"
    """The number of entries of `value`, a `SortedList`, that are at most the operand."""
    SUBSTRING = "slice"
    """(text, start, length): code points from `start`, counted from 1. Neither is below 0."""
    POSITION = "position"
    """(text, part): where `part` first starts, in code points counted from 1, or else 0."""
    REPLACE = "replace"
    """(text, old, new): `new` for each `old`, from the left. Both are constant, `old` not empty."""
    TRIM = "trim"
    """The text without any of `TRIMMED_CHARACTERS` at its ends."""
    STARTS_WITH = "starts with"
    ENDS_WITH = "ends with"
    UPPER_CASE = "upper case"
    LOWER_CASE = "lower case"
    IN = "in"
    """Whether the first operand is in the second. `IN` and `LENGTH` take text or a list."""
    LENGTH = "length"
    SUM = "sum"
    """The double nearest to the exact sum of a list, so its error does not grow with the count."""
    SUM_DECIMALS = "total"
    """The snapped sum of what the rows of a table give: see `arithmetic.sum_decimals`."""
    LIST = "list"
    """The list of its operands."""
    RANGE = "range"
    """(first, last): the integers from `first` to `last`, which is empty if `last` is less.

    If `value` is `POSITIONS`, it is the positions in a list, and its length has no limit to check.
    """
    FOR = "for"
    """(condition, body, *lists): the list of `body` for each index at which `condition` holds.

    The `lists` have one length, and `value` has a local for the entry of each. All are evaluated.
    """
    ITEM = "item"
    """(list, position): the item at a position that the list has, counted from 1."""
    FLATTEN = "flatten"
    """The items of each list in a list."""
    DISTINCT = "distinct"
    """A list of scalars, blank among them, without each later repeat."""
    SORT = "sort"
    """(keys, list): `list` by ascending `keys`, stably. Text is ordered by code point."""


FunctionName = NewType("FunctionName", str)
"""A key of `prelude.DEFINITIONS`. No consumer needs its own implementation of one."""


class SortedList(Struct, frozen=True, cache_hash=True):
    """A constant that stands once in a generated file, however many terms search it."""

    name: str
    """Words from which a target makes an identifier."""
    entries: tuple[Any, ...]
    """One or more numbers or dates, ascending."""


class IrExpression(Struct, frozen=True, cache_hash=True, dict=True):
    """An operator and its operands. Python's arithmetic operators build larger expressions."""

    operator: Intrinsic | FunctionName
    type: DataType
    operands: tuple[IrExpression, ...] = ()
    value: Any = None
    """A constant's value, or the name that is looked up."""
    ideal: IrExpression | None = None
    """A simpler term that is equal in exact arithmetic, which the solver takes instead."""
    approximate: bool = False
    """Whether its value has no known denominator, so that rounding error can remain."""

    @cached_property
    def size(self) -> int:
        """The node count as a tree, in which a shared subexpression counts at each use."""
        return 1 + sum(operand.size for operand in self.operands)

    @cached_property
    def depth(self) -> int:
        """The levels that a consumer recurses through, which go on into a called function."""
        depth = 1 + max((operand.depth for operand in self.operands), default=0)
        return max(depth, self.value.function.depth) if self.operator is Intrinsic.CALL else depth

    def walk(self) -> Iterator[IrExpression]:
        """Yield each distinct subexpression once, in pre-order."""
        seen, stack = set(), [self]
        while stack:
            if id(term := stack.pop()) not in seen:
                seen.add(id(term))
                yield term
                stack += reversed(term.operands)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.value for term in self.walk() if term.operator == "name"))

    @cached_property
    def free_locals(self) -> frozenset[str]:
        """The locals that it reads and does not bind."""
        if self.operator is Intrinsic.LOCAL:
            return frozenset([self.value])
        inner = [operand.free_locals for operand in self.operands]
        if self.operator is Intrinsic.LET:
            inner[1] -= {self.value}
        elif self.operator is Intrinsic.FOR:
            inner[:2] = (names.difference(self.value) for names in inner[:2])
        return frozenset[str]().union(*inner)

    @property
    def has_variables(self) -> bool:
        """Whether it reads a name, or a local that it does not bind."""
        return bool(self.names or self.free_locals)

    def rename(self, get_key: Callable[[Any], Any]) -> IrExpression:
        """Return the term with each name replaced by `get_key(name)`."""

        @cache
        def visit(term: IrExpression) -> IrExpression:
            if term.operator == "name":
                return replace(term, value=get_key(term.value))
            operands, ideal = tuple(map(visit, term.operands)), term.ideal and visit(term.ideal)
            return replace(term, operands=operands, ideal=ideal)

        return visit(self)

    def __add__(self, other: IrExpression | float) -> IrExpression:
        return _make_arithmetic(Intrinsic.ADD, self, other)

    def __sub__(self, other: IrExpression | float) -> IrExpression:
        return _make_arithmetic(Intrinsic.SUBTRACT, self, other)

    def __mul__(self, other: IrExpression | float) -> IrExpression:
        return _make_arithmetic(Intrinsic.MULTIPLY, self, other)

    def __truediv__(self, other: IrExpression | float) -> IrExpression:
        return IrExpression(Intrinsic.DIVIDE, NUMBER, (self, coerce_operand(other)))

    def __neg__(self) -> IrExpression:
        if self.operator == "constant":
            return make_constant(0 - self.value)
        return IrExpression(Intrinsic.NEGATE, self.type, (self,))


def make_constant(value: Any) -> IrExpression:
    """Return `value` as an IR constant. A float without a fraction becomes an integer."""
    if type(value) is float and value % 1 == 0 and abs(value) < 2**53:
        value = int(value)
    return IrExpression(Intrinsic.CONSTANT, get_type_of(value), value=value)


TRUE, FALSE, NULL, ZERO = map(make_constant, (True, False, None, 0))


def make_variable(text: str, type: DataType) -> IrExpression:
    return IrExpression(Intrinsic.NAME, type, value=text)


def make_call(operator: str, type: DataType, *operands: IrExpression | float) -> IrExpression:
    """Return a call of `operator`. Raise ValueError unless that is an `Intrinsic`."""
    return IrExpression(Intrinsic(operator), type, tuple(map(coerce_operand, operands)))


def find_common_type(*types: DataType) -> DataType:
    """Return the supertype of `types`, which must be compatible."""
    non_null = [type for type in types if type is not NULL_TYPE]
    return NUMBER if NUMBER in non_null else next(iter(non_null), NULL_TYPE)


def coerce_operand(operand: IrExpression | float) -> IrExpression:
    return operand if isinstance(operand, IrExpression) else make_constant(operand)


def _make_arithmetic(
    operator: Intrinsic, left: IrExpression, right: IrExpression | float
) -> IrExpression:
    right = coerce_operand(right)
    return IrExpression(operator, find_common_type(left.type, right.type), (left, right))


# Logic, which is simplified as it is built


def compare(left: IrExpression, operator: str, right: IrExpression | float) -> IrExpression:
    right = coerce_operand(right)
    if left.operator == right.operator == "constant":
        return make_constant(COMPARISONS[operator](left.value, right.value))
    if right.type is BOOLEAN and right.operator == "constant":
        return left if right.value == (operator == "==") else negate(left)
    return make_call(operator, BOOLEAN, left, right)


def negate(term: IrExpression) -> IrExpression:
    match term.operator:
        case "constant":
            return make_constant(not term.value)
        case "not":
            return term.operands[0]
        case "and" | "or":
            return (make_or if term.operator == "and" else make_and)(*map(negate, term.operands))
        case operator if operator in OPPOSITES:
            return make_call(OPPOSITES[operator], BOOLEAN, *term.operands)
    return IrExpression(Intrinsic.NOT, BOOLEAN, (term,))


def make_and(*terms: IrExpression) -> IrExpression:
    return _join("and", terms, TRUE, FALSE)


def make_or(*terms: IrExpression) -> IrExpression:
    return _join("or", terms, FALSE, TRUE)


def split_operands(term: IrExpression, operator: str) -> tuple[IrExpression, ...]:
    """Return the operands of `term` if it is an `operator` node, or else `term` alone."""
    return term.operands if term.operator == operator else (term,)


def _join(
    operator: str, terms: tuple[IrExpression, ...], identity: IrExpression, absorbing: IrExpression
) -> IrExpression:
    operands = dict.fromkeys(part for term in terms for part in split_operands(term, operator))
    operands.pop(identity, None)
    if absorbing in operands:
        return absorbing
    if len(operands) > 1:
        return make_call(operator, BOOLEAN, *operands)
    return next(iter(operands), identity)


def drop_blank_branches(term: IrExpression) -> IrExpression:
    """Return the result expression `term` without its `NULL` branches."""
    if term.operator != "if":
        return term
    condition, *branches = term.operands
    present = [branch for branch in map(drop_blank_branches, branches) if branch != NULL] or [NULL]
    return make_if(condition, present[0], present[-1])


def make_if(condition: IrExpression, then: IrExpression, otherwise: IrExpression) -> IrExpression:
    if condition.operator == "constant" or then == otherwise:
        return otherwise if condition == FALSE else then
    if (then, otherwise) == (TRUE, FALSE):
        return condition
    return make_call("if", find_common_type(then.type, otherwise.type), condition, then, otherwise)
