"""Numbers, dates and times as text, defined in the IR like the functions in `prelude`."""

from functools import reduce
from operator import add

from rulegen.datatypes.types import DATE, INTEGER, NUMBER, TEXT, TIME
from rulegen.expr.ir import Intrinsic, IrExpression, compare, make_call, make_constant, make_if
from rulegen.expr.library.dates import get_seconds
from rulegen.expr.library.prelude import call_prelude, define, get_date_part, make_floor, refuse_if
from rulegen.expr.typed_ast import StaticType, TypedExpression, propagate_blanks

DIGITS = 15
"""The most that a numeral can have. A double holds every whole number of that length."""


def lower_numeral(number: TypedExpression) -> TypedExpression:
    """Return the integer `number` as text, or blank if it has more than `DIGITS` digits."""
    is_too_long = compare(make_call("abs", INTEGER, number.value), ">=", 10**DIGITS)
    kind, text = StaticType(TEXT, bound=DIGITS + 1), call_prelude("numeral", number.value)
    return propagate_blanks(kind, text, number, undefined=is_too_long)


def lower_decimal_numeral(number: TypedExpression) -> TypedExpression:
    """Return `number` as text without trailing zeros, or blank as `lower_numeral` is."""
    is_too_long = compare(make_call("abs", NUMBER, number.snapped), ">=", 10**DIGITS)
    text = call_prelude("decimal numeral", call_prelude("check decimals", number.snapped))
    return propagate_blanks(StaticType(TEXT, bound=DIGITS + 2), text, number, undefined=is_too_long)


def lower_time_text(time: TypedExpression) -> TypedExpression:
    text = call_prelude("iso time", time.value)
    return propagate_blanks(StaticType(TEXT, bound=len("07:30:00")), text, time)


def lower_date_text(date: TypedExpression) -> TypedExpression:
    text = call_prelude("iso date", date.value)
    return propagate_blanks(StaticType(TEXT, bound=len("2030-12-31")), text, date)


@define("digit", number=INTEGER)
def _build_digit(number: IrExpression) -> IrExpression:
    """Return a number from 0 to 9 as text."""
    text = make_constant("9")
    for digit in reversed(range(9)):
        text = make_if(compare(number, "==", digit), make_constant(str(digit)), text)
    return text


@define("last digit", number=INTEGER)
def _build_last_digit(number: IrExpression) -> IrExpression:
    """Return the last digit of a whole number above 0, and nothing for 0."""
    last = call_prelude("digit", call_prelude("remainder", number, 10))
    return make_if(compare(number, "==", 0), make_constant(""), last)


@define("two digits", number=INTEGER)
def _build_two_digits(number: IrExpression) -> IrExpression:
    """Return a number from 0 to 99 as text, with any leading zero."""
    units = call_prelude("remainder", number, 10)
    return call_prelude("digit", make_floor(number / 10)) + call_prelude("digit", units)


@define("iso date", date=DATE)
def _build_iso_date(date: IrExpression) -> IrExpression:
    """Return a date as YYYY-MM-DD."""
    year, month, day = (get_date_part(part, date) for part in ("year", "month", "day"))
    numbers = make_floor(year / 100), call_prelude("remainder", year, 100), month, day
    century, year, month, day = (call_prelude("two digits", number) for number in numbers)
    return century + year + make_constant("-") + month + make_constant("-") + day


@define("iso time", time=TIME)
def _build_iso_time(time: IrExpression) -> IrExpression:
    """Return a time as HH:MM:SS."""
    seconds, colon = get_seconds(time), make_constant(":")
    counts = make_floor(seconds / 3600), make_floor(seconds / 60), seconds
    hour, minute, second = (
        call_prelude("two digits", call_prelude("remainder", count, 60)) for count in counts
    )
    return hour + colon + minute + colon + second


@define("numeral", number=INTEGER)
def _build_numeral(number: IrExpression) -> IrExpression:
    """Return a whole number as text."""
    size = make_call("abs", INTEGER, number)
    shifted = (make_floor(size / 10**n) for n in reversed(range(1, DIGITS)))
    digits = [call_prelude("last digit", prefix) for prefix in shifted]
    sign = make_if(compare(number, "<", 0), make_constant("-"), make_constant(""))
    return reduce(add, [sign, *digits, call_prelude("digit", call_prelude("remainder", size, 10))])


@define("count free places", size=NUMBER)
def _build_count_free_places(size: IrExpression) -> IrExpression:
    """Return how many decimals a number that is not negative can have within 15 digits."""
    flags = (
        make_if(compare(size, "<", 10**n), *map(make_constant, (1, 0))) for n in range(1, DIGITS)
    )
    return reduce(add, flags)


def _scale_to_digits(number: IrExpression) -> tuple[IrExpression, IrExpression, IrExpression]:
    """Return the magnitude of `number`, a power of ten, and their product as `DIGITS` digits."""
    size = make_call(Intrinsic.ABS, NUMBER, number)
    scale = make_call(Intrinsic.POWER_OF_TEN, INTEGER, call_prelude("count free places", size))
    return size, scale, make_floor(size * scale + 0.5)


@define("check decimals", number=NUMBER)
def _build_check_decimals(number: IrExpression) -> IrExpression:
    """Return a number, which must have no more than 15 digits."""
    size, scale, digits = _scale_to_digits(number)
    message = f"a formula writes a number of over {DIGITS} digits as text"
    return refuse_if(compare(digits / scale, "!=", size), message, number)


@define("decimal digit", fraction=INTEGER, unit=INTEGER)
def _build_decimal_digit(fraction: IrExpression, unit: IrExpression) -> IrExpression:
    """Return the digit of a number that counts some unit, or nothing if only zeros remain."""
    rest = call_prelude("remainder", fraction, unit * 10)
    digit = call_prelude("digit", make_floor(rest / unit))
    return make_if(compare(rest, "==", 0), make_constant(""), digit)


@define("decimals", fraction=INTEGER)
def _build_decimals(fraction: IrExpression) -> IrExpression:
    """Return a point and the 14 digits of a number, less trailing zeros, or nothing for 0."""
    digits = (call_prelude("decimal digit", fraction, 10**n) for n in reversed(range(DIGITS - 1)))
    text = reduce(add, digits, make_constant("."))
    return make_if(compare(fraction, "==", 0), make_constant(""), text)


@define("decimal numeral", number=NUMBER)
def _build_decimal_numeral(number: IrExpression) -> IrExpression:
    """Return a number of up to 15 digits as text."""
    size, scale, digits = _scale_to_digits(number)
    padding = make_floor(make_constant(10 ** (DIGITS - 1)) / scale)
    fraction = call_prelude("remainder", digits, scale) * padding
    sign = make_if(compare(number, "<", 0), make_constant("-"), make_constant(""))
    return sign + call_prelude("numeral", make_floor(size)) + call_prelude("decimals", fraction)
