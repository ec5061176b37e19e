"""The lowering functions of the builtins on comparisons, lists and text.

`numeric` has those on numbers. Each gets arguments that its overload in `builtins` has accepted.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from rulegen.datatypes.formatting import format_truncated, format_value
from rulegen.datatypes.types import BOOLEAN, NULL_TYPE, TEXT, DataType
from rulegen.errors import suggest_match
from rulegen.expr import ir
from rulegen.expr.denominators import select_denominator
from rulegen.expr.errors import FormulaError
from rulegen.expr.ir import FALSE, TRUE, IrExpression, compare, make_call, make_constant
from rulegen.expr.library import durations, numeric
from rulegen.expr.library.prelude import call_prelude
from rulegen.expr.rewriting import get_label
from rulegen.expr.typed_ast import (
    OPEN_TEXT_LENGTH,
    StaticType,
    TypedExpression,
    make_three_valued,
    propagate_blanks,
    unify_types,
)

MAX_TEXT_LENGTH = 100_000
_BOOLEAN = StaticType(BOOLEAN)


def lower_intrinsic(operator: str, type: DataType, *operands: TypedExpression) -> TypedExpression:
    """Return a call of the intrinsic `operator`. Text keeps the length of the first operand."""
    kind = StaticType(type, bound=operands[0].kind.bound) if type is TEXT else StaticType(type)
    value = make_call(operator, type, *(operand.snapped for operand in operands))
    return propagate_blanks(kind, value, *operands)


# Logic and comparisons


def lower_not(typed: TypedExpression) -> TypedExpression:
    if typed.truth:
        return make_three_valued(typed.is_false, typed.is_true, typed)
    value = FALSE if typed.blank == TRUE else ir.negate(typed.value)
    return TypedExpression(_BOOLEAN, value, typed.blank)


def lower_and(operands: Sequence[TypedExpression]) -> TypedExpression:
    """Return the conjunction of `operands`. `false and null` is false, as in FEEL and SQL."""
    if len({operand.blank for operand in operands}) == 1 and operands[0].blank != TRUE:
        value = ir.make_and(*(operand.value for operand in operands))
        return TypedExpression(_BOOLEAN, value, operands[0].blank)
    is_true = ir.make_and(*(operand.is_true for operand in operands))
    is_false = ir.make_or(*(operand.is_false for operand in operands))
    return make_three_valued(is_true, is_false, *operands)


def lower_comparison(sign: str, left: TypedExpression, right: TypedExpression) -> TypedExpression:
    sign = "==" if sign == "=" else sign
    is_equality = sign in {"==", "!="}
    if NULL_TYPE in {left.kind.type, right.kind.type}:
        if not is_equality:
            return TypedExpression.from_constant(None)
        blank = ir.make_and(left.blank, right.blank)
        return TypedExpression(_BOOLEAN, blank if sign == "==" else ir.negate(blank))
    if is_equality or left.kind.ordered or right.kind.ordered:
        _refuse_unknown_text(left, right)
        _refuse_unknown_text(right, left)
    left, right = map(durations.get_count, (left, right))
    one, other = left.snapped, right.snapped
    if not is_equality and not left.kind.type.is_ordered:
        if not (kind := unify_types(left.kind, right.kind)).ordered:
            if kind.type is TEXT and kind.values is None:
                return propagate_blanks(_BOOLEAN, _order_texts(one, sign, other), left, right)
            remedy = "Declare it `type: ordered`, with its `values` in order."
            raise FormulaError(f"`{sign}` needs values that have an order", remedy)
        one, other = lower_rank(one, kind.values or ()), lower_rank(other, kind.values or ())
    if left.kind.recurring and right.kind.recurring:
        # Neither snaps to a decimal, so equal fractions could differ by their rounding errors.
        one, other = numeric.measure_difference(left, right), ir.ZERO
    return propagate_blanks(_BOOLEAN, compare(one, sign, other), left, right)


def _order_texts(one: IrExpression, sign: str, other: IrExpression) -> IrExpression:
    operands = (one, other) if sign in {"<", ">="} else (other, one)
    precedes = call_prelude("precedes", *operands)
    return precedes if sign in {"<", ">"} else ir.negate(precedes)


def _refuse_unknown_text(subject: TypedExpression, other: TypedExpression) -> None:
    text, values = other.value.value, subject.kind.values
    is_variable = subject.value.operator in {"name", "local"}
    is_unknown = other.value.operator == "constant" and text not in (values or ())
    if is_variable and is_unknown and values is not None:
        name = subject.value.value
        name = get_label(name) if subject.value.operator == "local" else name
        known = format_truncated([*map(format_value, values)], 20, "or")
        problem = f"`{format_value(name)}` is never {format_value(text)}"
        raise FormulaError(problem, f"{suggest_match(text, values)}It is {known}.")


def lower_rank(text: IrExpression, values: Sequence[str], start: int = 0) -> IrExpression:
    """Return `start` plus the index of `text` in `values`. Bisection keeps the IR shallow."""
    if not (half := len(values) // 2):
        return make_constant(start)
    is_lower = ir.make_or(*(compare(text, "==", make_constant(value)) for value in values[:half]))
    upper_rank = lower_rank(text, values[half:], start + half)
    return ir.make_if(is_lower, lower_rank(text, values[:half], start), upper_rank)


# Lists


def has_blank(items: TypedExpression) -> IrExpression:
    """Return whether the list `items` has a blank item."""
    return make_call("in", BOOLEAN, ir.NULL, items.value) if items.kind.optional else FALSE


def lower_list_contains(items: TypedExpression, item: TypedExpression) -> TypedExpression:
    if item.kind.type is NULL_TYPE:
        return TypedExpression(_BOOLEAN, has_blank(items))
    _refuse_unknown_text(items, item)
    # Equal fractions can round to different doubles.
    approximate = items.kind.recurring and item.kind.recurring
    test = replace(make_call("in", BOOLEAN, item.snapped, items.value), approximate=approximate)
    return propagate_blanks(_BOOLEAN, test, item)


def lower_extremum(function: str, *operands: TypedExpression) -> TypedExpression:
    """Return the result of `function`, which is `min` or `max`, for scalars."""
    first, kind = operands[0], unify_types(*(operand.kind for operand in operands))
    if function == "max":
        kind = replace(kind, sign=max(operand.kind.sign for operand in operands))
    if kind.denominator:
        quotients = [(operand.snapped, operand.kind.denominator) for operand in operands]
        kind = kind.with_denominator(select_denominator(function, quotients))
    value = make_call(function, kind.type, *(operand.snapped for operand in operands))
    return propagate_blanks(kind, value, *operands) if operands[1:] else first


# Text


def check_text_length(length: float) -> float:
    if length > MAX_TEXT_LENGTH:
        problem = f"this is past rulegen's limit of {MAX_TEXT_LENGTH:,} characters of joined text"
        remedy = f"Join less text. Each use of a text input counts as {OPEN_TEXT_LENGTH}."
        raise FormulaError(problem, remedy)
    return length


def lower_contains(text: TypedExpression, part: TypedExpression) -> TypedExpression:
    return lower_intrinsic("in", BOOLEAN, part, text)


def concatenate_texts(left: TypedExpression, right: TypedExpression) -> TypedExpression:
    length = check_text_length(left.kind.bound + right.kind.bound)
    return propagate_blanks(StaticType(TEXT, bound=length), left.value + right.value, left, right)
