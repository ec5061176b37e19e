"""The arithmetic operators and numeric functions of formulas, lowered to operations on doubles.

A product or quotient has only relative rounding error, which snapping removes once the value is
compared, rounded or returned. A sum that can cancel is computed on numerators: see `denominators`.
"""

import math
from fractions import Fraction
from functools import reduce

from msgspec.structs import replace

from rulegen.datatypes.types import INTEGER, NUMBER
from rulegen.expr import ir
from rulegen.expr.arithmetic import MAX_MAGNITUDE
from rulegen.expr.denominators import (
    MAX_FACTOR_COUNT,
    ONE,
    Denominator,
    find_common_multiple,
    multiply_terms,
)
from rulegen.expr.errors import FormulaError
from rulegen.expr.grids import Grid
from rulegen.expr.interpreter import evaluate_constant
from rulegen.expr.ir import FALSE, Intrinsic, IrExpression, compare, make_call, make_constant
from rulegen.expr.library.prelude import (
    call_prelude,
    define,
    make_floor,
    make_power_of_ten,
    refuse_if,
    snap_to_decimal,
)
from rulegen.expr.typed_ast import (
    ANY_SIGN,
    NOT_NEGATIVE,
    POSITIVE,
    StaticType,
    TypedExpression,
    combine_places,
    propagate_blanks,
)

MAX_EXPONENT = 1000
MAX_PLACES = 12
MAX_DIVIDEND = 9 * 10**15
"""Just below 2**53, from which a double lacks the last digits that a remainder depends on."""
_MAX_NUMERATOR_SIZE = 4000
_MAX_EXACT_EXPONENT = MAX_FACTOR_COUNT // 2
_INTEGER_ROUNDINGS = {
    "floor": "floor",
    "ceiling": "ceiling",
    "round": "nearest",
    "decimal": "nearest even",
    "round down": "truncate",
    "round up": "away from zero",
    "round half down": "nearest half down",
}
"""For each builtin that rounds, `floor` or the prelude function that does so to a whole number."""

type Ratio = tuple[IrExpression, Denominator]
"""A numerator, which is a terminating decimal up to rounding error, and its denominator."""


def _make_number(
    value: IrExpression,
    sign: int,
    *operands: TypedExpression,
    ratio: Ratio | None,
    undefined: IrExpression = FALSE,
    bound: float = math.inf,
    places: int | None = None,
) -> TypedExpression:
    """Return the number `value`, which equals `ratio`. With no `ratio`, it is approximate."""
    kind, numerator = StaticType(value.type, sign=sign, bound=bound, places=places), None
    if ratio is None or not _is_tractable(ratio, *operands):
        kind, value = replace(kind, recurring=True), replace(value, approximate=True)
    elif ratio[1]:
        kind, numerator = replace(kind, recurring=True, denominator=ratio[1]), ratio[0]
    needs_snap = value.type is not INTEGER and value.operator in {"+", "*", "/", "negate", "power"}
    number = propagate_blanks(kind, value, *operands, undefined=undefined)
    return replace(number, needs_snap=needs_snap, numerator=numerator)


def _is_tractable(ratio: Ratio, *operands: TypedExpression) -> bool:
    numerator, denominator = ratio
    if any(operand.kind.is_approximate for operand in operands):
        return False
    is_too_large = denominator.exceeds_limits or numerator.size > _MAX_NUMERATOR_SIZE
    return not (denominator and is_too_large)


def get_numerator(number: TypedExpression) -> IrExpression:
    if number.numerator is not None:
        return number.numerator
    if number.kind.denominator:
        return call_prelude("numerator", number.value, number.kind.denominator.term)
    return number.value


def _restore_quotient(number: TypedExpression) -> IrExpression:
    """Return the value of `number` without the error that an earlier snap may have added."""
    if number.numerator is not None or not number.kind.denominator:
        return number.value
    return replace(number.kind.denominator.divide(get_numerator(number)), ideal=number.value)


def _snap_sum(value: IrExpression) -> IrExpression:
    """Return the sum or difference `value`, whose operands may be far larger than it is."""
    if value.type is INTEGER:
        return value
    return snap_to_decimal(value, min(reversed(value.operands), key=lambda operand: operand.size))


def _combine(sign: str, left: TypedExpression, right: TypedExpression) -> TypedExpression:
    """Return the sum or the difference of `left` and `right`, as `sign` is `+` or `-`."""
    operator = IrExpression.__add__ if sign == "+" else IrExpression.__sub__
    signs = left.kind.sign, right.kind.sign
    cancels = sign == "-" or ANY_SIGN in signs
    common = find_common_multiple(left.kind.denominator, right.kind.denominator)
    numerator = operator(
        *((common // x.kind.denominator).multiply(get_numerator(x)) for x in (left, right))
    )
    if not cancels:
        value = operator(_restore_quotient(left), _restore_quotient(right))
    else:
        numerator, value = _snap_sum(numerator), _snap_sum(operator(left.value, right.value))
        if common and _is_tractable((numerator, common), left, right):
            value = replace(common.divide(numerator), ideal=operator(left.value, right.value))
    result_sign, bound = ANY_SIGN if cancels else max(signs), left.kind.bound + right.kind.bound
    ratio, places = (numerator, common), combine_places(max, left.kind, right.kind)
    return _make_number(value, result_sign, left, right, ratio=ratio, bound=bound, places=places)


def add_numbers(left: TypedExpression, right: TypedExpression) -> TypedExpression:
    return _combine("+", left, right)


def subtract_numbers(left: TypedExpression, right: TypedExpression) -> TypedExpression:
    return _combine("-", left, right)


def multiply_numbers(left: TypedExpression, right: TypedExpression) -> TypedExpression:
    value = _restore_quotient(left) * _restore_quotient(right)
    numerator = multiply_terms(get_numerator(left), get_numerator(right))
    bound = left.kind.bound * right.kind.bound
    may_overflow = value.type is INTEGER and not bound < MAX_MAGNITUDE
    if may_overflow and left.value.has_variables and right.value.has_variables:
        # Python's integers never overflow, so snapping must refuse what a double cannot hold.
        value = replace(make_floor(snap_to_decimal(value)), ideal=value)
    ratio = numerator, left.kind.denominator * right.kind.denominator
    sign, places = min(left.kind.sign, right.kind.sign), combine_places(sum, left.kind, right.kind)
    return _make_number(value, sign, left, right, ratio=ratio, bound=bound, places=places)


def _divide_ratio(dividend: Ratio, divisor: Ratio) -> Ratio:
    numerator, denominator = divisor[1].multiply(dividend[0]), dividend[1]
    if (factor := divisor[0]).operator != "constant" or not factor.value:
        return numerator, denominator * Denominator(1, (factor,))
    decimal = Fraction(str(factor.value))
    if 10**40 % decimal.numerator == 0:
        return numerator / factor, denominator
    scale = make_constant(decimal.denominator if decimal > 0 else -decimal.denominator)
    return multiply_terms(numerator, scale), denominator * Denominator(abs(decimal.numerator))


def _get_ratio(number: TypedExpression) -> Ratio:
    return get_numerator(number), number.kind.denominator


def _is_zero(number: TypedExpression) -> IrExpression:
    return FALSE if number.kind.sign == POSITIVE else compare(number.value, "==", 0)


def divide_numbers(left: TypedExpression, right: TypedExpression) -> TypedExpression:
    is_constant = right.value.operator == "constant" and right.value.value
    sign = min(left.kind.sign, right.kind.sign, POSITIVE if is_constant else NOT_NEGATIVE)
    value = _restore_quotient(left) / _restore_quotient(right)
    ratio = _divide_ratio(_get_ratio(left), _get_ratio(right))
    return _make_number(value, sign, left, right, ratio=ratio, undefined=_is_zero(right))


def raise_to_power(base: TypedExpression, exponent: TypedExpression) -> TypedExpression:
    power = exponent.snapped
    if not power.has_variables and exponent.blank == FALSE:
        power = make_constant(evaluate_constant(power))
        if abs(power.value) > MAX_EXPONENT:
            problem = f"this is past rulegen's limit of {MAX_EXPONENT:,} for an exponent"
            raise FormulaError(problem, "Write a smaller power.")
    negative = compare(base.snapped, "<", 0) if base.kind.sign == ANY_SIGN else FALSE
    fractional = make_constant(power.type is not INTEGER)
    if power.type is not INTEGER and power.operator != "constant":
        fractional = compare(power, "!=", make_floor(snap_to_decimal(power)))
    inverse = compare(power, "<", 0) if exponent.kind.sign == ANY_SIGN else FALSE
    undefined = ir.make_or(ir.make_and(negative, fractional), ir.make_and(_is_zero(base), inverse))
    sign = min(base.kind.sign, POSITIVE if power.value in {0, 1, 2, 3} else NOT_NEGATIVE)
    radix = _restore_quotient(base) if base.kind.denominator else base.snapped
    value = make_call("power", NUMBER, radix, power)
    ratio: Ratio | None = None
    if power.type is INTEGER and inverse == FALSE and not base.kind.recurring:
        ratio = value, Denominator()
    elif power.operator == "constant" and power.type is INTEGER:
        ratio = _raise_ratio(_get_ratio(base), power.value)
    return _make_number(value, sign, base, exponent, ratio=ratio, undefined=undefined)


def _raise_ratio(base: Ratio, exponent: int) -> Ratio | None:
    if abs(exponent) > _MAX_EXACT_EXPONENT:
        return None
    if exponent < 0:
        # Invert first: as one divisor, the power of a nonzero `base` could underflow to 0.
        base = _divide_ratio((ONE, Denominator()), base)
    numerator = reduce(multiply_terms, [base[0]] * abs(exponent), ONE)
    return numerator, reduce(Denominator.__mul__, [base[1]] * abs(exponent), Denominator())


def negate_number(number: TypedExpression) -> TypedExpression:
    ratio = -get_numerator(number), number.kind.denominator
    value = -_restore_quotient(number)
    bound, places = number.kind.bound, number.kind.places
    return _make_number(value, ANY_SIGN, number, ratio=ratio, bound=bound, places=places)


def take_absolute_value(number: TypedExpression) -> TypedExpression:
    kind = replace(number.kind, sign=max(number.kind.sign, NOT_NEGATIVE))
    return propagate_blanks(kind, make_call("abs", number.value.type, number.snapped), number)


def round_to_integer(function: str, number: TypedExpression) -> TypedExpression:
    """Return `number` after `function`, which is `floor` or a prelude function."""
    if number.kind.type is INTEGER:
        return number
    value = number.value if number.value.operator == "exact" else snap_to_decimal(number.value)
    kind = StaticType(INTEGER, sign=min(number.kind.sign, NOT_NEGATIVE))
    return propagate_blanks(kind, _call_rounding(function, value), number)


def _call_rounding(function: str, number: IrExpression) -> IrExpression:
    return make_floor(number) if function == "floor" else call_prelude(function, number)


def round_number(
    function: str, number: TypedExpression, places: TypedExpression | None = None
) -> TypedExpression:
    """Return `number` after `function`, which is a key of `_INTEGER_ROUNDINGS`."""
    count = places.value if places else make_constant(0)
    if count.operator != "constant" or count.type is not INTEGER or abs(count.value) > MAX_PLACES:
        remedy = f"Write a whole number up to {MAX_PLACES}, as in `{function}(x, 2)`."
        raise FormulaError(f"the places of `{function}` must be a plain number", remedy)
    if places and places.blank != FALSE:
        number = replace(number, blank=ir.make_or(number.blank, places.blank), tail=None)
    rounding = _INTEGER_ROUNDINGS[function]
    if count.value == 0 or (count.value > 0 and number.kind.type is INTEGER):
        return round_to_integer(rounding, number)
    if count.value < 0:
        unit = make_power_of_ten(-count)
        value = _call_rounding(rounding, snap_to_decimal(number.value / unit)) * unit
    elif function in {"round", "decimal"}:
        value = call_prelude(function, number.value, count)
    else:
        scale = make_power_of_ten(count)
        value = _call_rounding(rounding, snap_to_decimal(number.value * scale)) / scale
    decimals = None if value.type is INTEGER else count.value
    kind = StaticType(value.type, sign=min(number.kind.sign, NOT_NEGATIVE), places=decimals)
    return propagate_blanks(kind, value, number)


def _build_dividend_check(number: IrExpression) -> IrExpression:
    """Return a number, which must be small enough for its remainder to be exact."""
    is_too_large = compare(make_call(Intrinsic.ABS, number.type, number), ">=", MAX_DIVIDEND)
    message = "a formula takes the remainder of a number of 9e15 or more, which is not exact"
    return refuse_if(is_too_large, message, number)


define("check dividend", number=NUMBER)(_build_dividend_check)
define("check integer dividend", number=INTEGER)(_build_dividend_check)


def compute_modulo(number: TypedExpression, divisor: TypedExpression) -> TypedExpression:
    sign = min(divisor.kind.sign, NOT_NEGATIVE)
    if number.kind.recurring or divisor.kind.recurring:
        quotient = round_to_integer("floor", divide_numbers(number, divisor))
        remainder = subtract_numbers(number, multiply_numbers(divisor, quotient))
        return replace(remainder, kind=replace(remainder.kind, sign=sign))
    is_integer = number.kind.type == divisor.kind.type == INTEGER
    dividend = number.snapped
    if not number.kind.bound < MAX_DIVIDEND:
        check = "check integer dividend" if dividend.type is INTEGER else "check dividend"
        dividend = replace(call_prelude(check, dividend), ideal=dividend)
    value = call_prelude("remainder" if is_integer else "modulo", dividend, divisor.snapped)
    kind = StaticType(value.type, sign=sign)
    return propagate_blanks(kind, value, number, divisor, undefined=_is_zero(divisor))


def sum_addends(
    items: TypedExpression,
    addends: IrExpression,
    magnitudes: IrExpression | None,
    is_empty: IrExpression,
) -> TypedExpression:
    """Return the sum of the list `items`, of any length, given that no item is blank.

    `addends` has their numerators, and `magnitudes` the absolute values of those that can cancel.
    """
    kind, ideal = items.kind, make_call("sum", items.kind.type, items.value)
    total = numerator = make_call("sum", kind.type, addends)
    if magnitudes is not None:
        size = make_call("sum", NUMBER, magnitudes)
        total = numerator = replace(snap_to_decimal(total, size), ideal=total)
    elif kind.type is not INTEGER:
        grid = Grid(kind.grid_unit, is_sum=True) if kind.grid_unit else None
        total = numerator = replace(snap_to_decimal(total), value=grid)
    denominator = kind.map_denominator(lambda x: ir.make_if(is_empty, ONE, x)).denominator
    if denominator:
        total = replace(denominator.divide(numerator), ideal=ideal)
    sign = min(kind.sign, NOT_NEGATIVE)
    return _make_number(total, sign, items, ratio=(numerator, denominator), places=kind.places)


def sum_rows(items: TypedExpression) -> TypedExpression:
    """Return the sum of `items`, which the rows of a table give, if no item is blank."""
    kind = items.kind
    total = make_call("sum" if kind.type is INTEGER else "total", kind.type, items.value)
    ratio = total, kind.denominator
    if kind.denominator:
        # Each item was rounded, so the error of the numerator follows from the largest item.
        count, extremes = make_call("length", INTEGER, items.value), ("max", "min")
        magnitudes = (make_call("abs", NUMBER, make_call(x, NUMBER, items.value)) for x in extremes)
        size = make_call("max", NUMBER, *magnitudes) * count * 2
        snapped = snap_to_decimal(*map(kind.denominator.multiply, (total, size)))
        ratio = ir.make_if(compare(count, "==", 0), ir.ZERO, snapped), kind.denominator
        total = replace(kind.denominator.divide(ratio[0]), ideal=total)
    return _make_number(total, min(kind.sign, NOT_NEGATIVE), items, ratio=ratio, places=kind.places)


def measure_difference(left: TypedExpression, right: TypedExpression) -> IrExpression:
    """Return `left - right` of two rounded quotients, which is 0 if they are equal fractions."""
    difference = call_prelude("difference", left.value, right.value)
    return replace(difference, ideal=left.value - right.value)
