"""Parses text as a number, a date, a time or a datetime, in functions like those in `prelude`.

Each `read` function returns a code, `INVALID` for text that FEEL reads as null, or `UNSUPPORTED`
for text that an engine may read as a value which no type here can hold.
"""

import datetime as dt
from functools import reduce

from rulegen.datatypes.types import (
    BOOLEAN,
    DATE,
    DATETIME,
    INTEGER,
    NUMBER,
    SECONDS_PER_DAY,
    TEXT,
    TIME,
    DataType,
    convert_to_utc,
)
from rulegen.expr import ir
from rulegen.expr.errors import FormulaError
from rulegen.expr.ir import Intrinsic, IrExpression, compare, make_call, make_constant, make_if
from rulegen.expr.library import dates
from rulegen.expr.library.prelude import (
    call_prelude,
    define,
    make_floor,
    make_range_test,
    refuse_if,
)
from rulegen.expr.library.substrings import (
    find_text,
    has_prefix,
    has_suffix,
    is_text,
    measure_text,
    slice_text,
)
from rulegen.expr.library.text_formatting import DIGITS
from rulegen.expr.typed_ast import StaticType, TypedExpression, propagate_blanks

INVALID, UNSUPPORTED = make_constant(10**DIGITS), make_constant(10**DIGITS + 1)


def define_parser(noun: str, type: DataType, unsupported: str) -> None:
    """Define the check on the result of `read NOUN`. `unsupported` says what it refuses."""
    message = f"a formula reads a {noun} from text that has {unsupported}"

    @define(f"check {noun} text", code=type)
    def _build_check(code: IrExpression) -> IrExpression:
        """Return what was read from text, unless that is a value which cannot be held exactly."""
        return refuse_if(compare(code, "==", UNSUPPORTED), message, code)


def parse_code(noun: str, text: IrExpression) -> IrExpression:
    """Return the code of the `noun` in `text`, or `INVALID`. See `define_parser`."""
    return call_prelude(f"check {noun} text", call_prelude(f"read {noun}", text))


def is_invalid(code: IrExpression) -> IrExpression:
    return compare(code, ">=", INVALID)


def lower_temporal(type: DataType, text: TypedExpression) -> TypedExpression:
    """Return the value of `type` that `text` has in ISO 8601. A constant must be valid."""
    if text.value.operator is Intrinsic.CONSTANT and text.blank == ir.FALSE:
        return _parse_literal(type.python_type, text)
    # SQL computes every branch, so the conversion gets a valid code on each.
    if type is DATE:
        code = parse_code("date", text.value)
        value = make_call(
            Intrinsic.FROM_ORDINAL, DATE, _clamp_to_maximum(code, dt.date.max.toordinal())
        )
    elif type is TIME:
        code = parse_code("time", text.value)
        value = dates.make_time(_clamp_to_maximum(code, SECONDS_PER_DAY))
    else:
        code = parse_code("datetime", text.value)
        seconds = _clamp_to_maximum(code, DATETIME.encode(dt.datetime.max) or 0)
        value = make_call(Intrinsic.FROM_TIMESTAMP, DATETIME, seconds)
    return propagate_blanks(StaticType(type), value, text, undefined=is_invalid(code))


def _parse_literal(type: type[dt.date | dt.time], text: TypedExpression) -> TypedExpression:
    """Return the date or the time that the constant `text` has in ISO 8601."""
    try:
        value = type.fromisoformat(text.value.value)
    except ValueError:
        value = None
    if isinstance(value, dt.datetime):
        value = convert_to_utc(value)
    if value is None or getattr(value, "tzinfo", None) or getattr(value, "microsecond", 0):
        remedy = 'Write `date("2030-12-31")`, `date(year, month, day)` or `time("07:30")`.'
        if type is dt.datetime:
            remedy = 'Write `datetime("2030-12-31T07:30")`, or `datetime(date, time)`.'
        raise FormulaError(f"this is not a {type.__name__}", remedy)
    return TypedExpression.from_constant(value)


def lower_number(text: TypedExpression) -> TypedExpression:
    code = parse_code("number", text.value)
    kind = StaticType(NUMBER, bound=INVALID.value)
    return propagate_blanks(kind, code, text, undefined=is_invalid(code))


def _clamp_to_maximum(code: IrExpression, maximum: float) -> IrExpression:
    return make_call(Intrinsic.MIN, INTEGER, code, maximum)


def has_character_in(text: IrExpression, position: int, characters: str) -> IrExpression:
    """Return whether `text` has one of `characters`, of which none is `_`, at `position`."""
    return compare(find_text(f"_{characters}", slice_text(text, position, 1)), ">", 1)


# Numbers


@define("read digit", text=TEXT, position=INTEGER)
def _build_read_digit(text: IrExpression, position: IrExpression) -> IrExpression:
    """Return the digit at a position of a text, or else a negative number."""
    return find_text("_0123456789", slice_text(text, position, 1)) - 2


@define("append digit", number=INTEGER, digit=INTEGER)
def _build_append_digit(number: IrExpression, digit: IrExpression) -> IrExpression:
    """Return a number with one more digit, or -1 if either is negative."""
    is_valid = ir.make_and(compare(number, ">=", 0), compare(digit, ">=", 0))
    return make_if(is_valid, number * 10 + digit, make_constant(-1))


def _read_digits(text: IrExpression, start: int, count: int) -> IrExpression:
    """Return the number that `count` digits of `text` make from `start`, or else a negative."""
    digits = (call_prelude("read digit", text, start + offset) for offset in range(count))
    return reduce(lambda number, digit: call_prelude("append digit", number, digit), digits)


@define("read padded digits", text=TEXT)
def _build_read_padded_digits(text: IrExpression) -> IrExpression:
    """Return the number that the first 15 characters make, or -1 unless all are digits."""
    return _read_digits(text, 1, DIGITS)


@define("read whole number", text=TEXT)
def _build_read_whole_number(text: IrExpression) -> IrExpression:
    """Return the number that 1 to 15 digits make, or -1 for any other text."""
    length = measure_text(text)
    padded = slice_text(make_constant("0" * DIGITS) + text, length + 1, DIGITS)
    is_short = make_range_test(length, 1, DIGITS)
    return make_if(is_short, call_prelude("read padded digits", padded), make_constant(-1))


@define("scale digits", digits=INTEGER, places=INTEGER)
def _build_scale_digits(digits: IrExpression, places: IrExpression) -> IrExpression:
    """Return a whole number with a decimal point before its last digits."""
    return digits / make_call(Intrinsic.POWER_OF_TEN, INTEGER, _clamp_to_maximum(places, DIGITS))


@define("read decimal", digits=TEXT, places=INTEGER)
def _build_read_decimal(digits: IrExpression, places: IrExpression) -> IrExpression:
    """Return the number that some digits make, of which the last are decimals."""
    number = call_prelude("read whole number", digits)
    mantissa = call_prelude("substring before", digits + make_constant("e"), make_constant("e"))
    mantissa = call_prelude("substring before", mantissa + make_constant("E"), make_constant("E"))
    is_numeral = compare(
        call_prelude("read whole number", slice_text(mantissa, 1, DIGITS)), ">=", 0
    )
    failure = make_if(is_numeral, UNSUPPORTED, INVALID)
    return make_if(compare(number, "<", 0), failure, call_prelude("scale digits", number, places))


@define("read magnitude", text=TEXT)
def _build_read_magnitude(text: IrExpression) -> IrExpression:
    """Return the number that digits make, with or without a decimal point."""
    point = make_constant(".")
    decimals = call_prelude("substring after", text, point)
    digits = call_prelude("substring before", text + point, point) + decimals
    return call_prelude("read decimal", digits, measure_text(decimals))


@define("apply sign", code=NUMBER, is_negative=BOOLEAN)
def _build_apply_sign(code: IrExpression, is_negative: IrExpression) -> IrExpression:
    """Return what was read from text with its sign, unless it stands for a failure."""
    return make_if(ir.make_and(is_negative, ir.negate(is_invalid(code))), ir.ZERO - code, code)


@define("read number", text=TEXT)
def _build_read_number(text: IrExpression) -> IrExpression:
    """Return the number in a text, or 1e15 if it has none, or 1 more if it is not exact here."""
    unsigned = make_if(has_character_in(text, 1, "+-"), slice_text(text, 2), text)
    magnitude = call_prelude("read magnitude", unsigned)
    return call_prelude("apply sign", magnitude, has_prefix(text, "-"))


define_parser("number", NUMBER, f"an exponent or over {DIGITS} digits")


# Dates and times


@define("encode date", year=INTEGER, month=INTEGER, day=INTEGER)
def _build_encode_date(year: IrExpression, month: IrExpression, day: IrExpression) -> IrExpression:
    """Return the ordinal of a day, or 1e15 if the calendar has no such day."""
    index = year * 12 + month - 1
    ordinal = make_floor(call_prelude("month offset", index)) + day
    is_valid = ir.make_and(
        compare(year, ">=", 1),
        make_range_test(month, 1, 12),
        compare(day, ">=", 1),
        compare(ordinal, "<=", call_prelude("month offset", index + 1)),
    )
    return make_if(is_valid, ordinal, INVALID)


@define("read leading date", text=TEXT)
def _build_read_leading_date(text: IrExpression) -> IrExpression:
    """Return the ordinal of the date YYYY-MM-DD that a text starts with, or else 1e15."""
    is_shaped = ir.make_and(*(is_text(slice_text(text, position, 1), "-") for position in (5, 8)))
    fields = (_read_digits(text, start, count) for start, count in ((1, 4), (6, 2), (9, 2)))
    return make_if(is_shaped, call_prelude("encode date", *fields), INVALID)


@define("read date", text=TEXT)
def _build_read_date(text: IrExpression) -> IrExpression:
    """Return the ordinal of a date, or 1e15 if it is none, or 1 more if it has a time."""
    # Drools takes the date of a date and time, and other engines give null.
    failure = make_if(is_text(slice_text(text, 11, 1), "T"), UNSUPPORTED, INVALID)
    is_date = compare(measure_text(text), "==", 10)
    return make_if(is_date, call_prelude("read leading date", text), failure)


@define("encode time", hour=INTEGER, minute=INTEGER, second=INTEGER, rest=TEXT)
def _build_encode_time(
    hour: IrExpression, minute: IrExpression, second: IrExpression, rest: IrExpression
) -> IrExpression:
    """Return the seconds since midnight of a time that some more text follows."""
    limits = (hour, 24), (minute, 59), (second, 59)
    is_valid = ir.make_and(*(make_range_test(field, 0, last) for field, last in limits))
    is_exact = ir.make_and(
        compare(hour, "<", 24),
        has_prefix(make_constant(".000000000"), rest),
        ir.negate(is_text(rest, ".")),
    )
    is_time = ir.make_or(is_text(rest, ""), has_character_in(rest, 1, ".Zz+-@["))
    seconds = hour * 3600 + minute * 60 + second
    code = make_if(is_exact, seconds, make_if(is_time, UNSUPPORTED, INVALID))
    return make_if(is_valid, code, INVALID)


@define("read time", text=TEXT)
def _build_read_time(text: IrExpression) -> IrExpression:
    """Return the seconds of the time HH:MM:SS, or 1e15 if it is none, or 1 more if not exact."""
    has_seconds = is_text(slice_text(text, 6, 1), ":")
    second = make_if(has_seconds, _read_digits(text, 7, 2), ir.ZERO)
    rest = make_if(has_seconds, slice_text(text, 9), slice_text(text, 6))
    hour, minute = (_read_digits(text, start, 2) for start in (1, 4))
    code = call_prelude("encode time", hour, minute, second, rest)
    return make_if(is_text(slice_text(text, 3, 1), ":"), code, INVALID)


@define("remove utc offset", text=TEXT)
def _build_remove_utc_offset(text: IrExpression) -> IrExpression:
    """Return a text without a final Z or +00:00."""
    result = text
    for offset in ("Z", "+00:00"):
        length = make_call(Intrinsic.MAX, INTEGER, measure_text(text) - len(offset), 0)
        result = make_if(has_suffix(text, offset), slice_text(text, 1, length), result)
    return result


@define("encode datetime", ordinal=INTEGER, seconds=INTEGER)
def _build_encode_datetime(ordinal: IrExpression, seconds: IrExpression) -> IrExpression:
    """Return the seconds since 1970 of a date and a time, or else the failure of either."""
    timestamp = (ordinal - DATE.arrow_epoch) * SECONDS_PER_DAY + seconds
    return make_if(is_invalid(ordinal), ordinal, make_if(is_invalid(seconds), seconds, timestamp))


@define("read datetime", text=TEXT)
def _build_read_datetime(text: IrExpression) -> IrExpression:
    """Return the seconds since 1970 of a text, or 1e15 if it has none, or 1 more if not exact."""
    time = call_prelude("read time", call_prelude("remove utc offset", slice_text(text, 12)))
    time = make_if(is_text(slice_text(text, 11, 1), "T"), time, INVALID)
    seconds = make_if(compare(measure_text(text), "==", 10), ir.ZERO, time)
    return call_prelude("encode datetime", call_prelude("read leading date", text), seconds)


define_parser("date", INTEGER, "a time")
define_parser("time", INTEGER, "an offset, a zone, a fraction of a second or the hour 24")
define_parser("datetime", INTEGER, "an offset, a zone, a fraction of a second or the hour 24")
