"""Durations, and the arithmetic of dates and times with them.

A duration is stored as its canonical ISO 8601 text, with `StaticType.duration` as its kind. So it
passes through lists, records and decisions as text does. Each operation works on its *count* of
months or seconds, and within a formula that count is never formatted and parsed again.
"""

from functools import cache, reduce
from operator import add

from msgspec.structs import replace

from rulegen.datatypes.durations import DAY_TIME, YEAR_MONTH, DurationType
from rulegen.datatypes.types import DATE, DATETIME, INTEGER, NUMBER, SECONDS_PER_DAY, TEXT, TIME
from rulegen.expr import ir
from rulegen.expr.errors import FormulaError
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import Intrinsic, IrExpression, compare, make_call, make_constant, make_if
from rulegen.expr.library import dates, numeric
from rulegen.expr.library.prelude import (
    call_prelude,
    define,
    make_floor,
    refuse_if,
    snap_to_decimal,
)
from rulegen.expr.library.substrings import has_prefix, has_suffix, has_text, is_text, measure_text
from rulegen.expr.library.text_formatting import DIGITS
from rulegen.expr.library.text_parsing import (
    INVALID,
    UNSUPPORTED,
    define_parser,
    is_invalid,
    parse_code,
)
from rulegen.expr.typed_ast import StaticType, TypedExpression, propagate_blanks
from rulegen.text import escape_controls

_MAX_TEXT_LENGTH = len("-P11574074074DT23H59M59S")


def make_duration(
    type: DurationType, count: IrExpression, *operands: TypedExpression
) -> TypedExpression:
    """Return the duration of `count` months or seconds, which is blank where an operand is."""
    text = _fold_constant(call_prelude(f"format {type.name}", count))
    kind = StaticType(TEXT, bound=_MAX_TEXT_LENGTH, duration=type)
    return propagate_blanks(kind, text, *operands)


def get_count(duration: TypedExpression) -> TypedExpression:
    """Return the months or the seconds of `duration`. Any other value is returned unchanged."""
    if (type := duration.kind.duration) is None:
        return duration

    @cache
    def convert(text: IrExpression) -> IrExpression:
        if text.operator == f"format {type.name}":
            return text.operands[0]
        if text.operator is Intrinsic.IF:
            return make_if(text.operands[0], *map(convert, text.operands[1:]))
        return _fold_constant(call_prelude(f"read {type.name}", text))

    return TypedExpression(StaticType(INTEGER), convert(duration.value), duration.blank)


def _fold_constant(term: IrExpression) -> IrExpression:
    """Return the value of `term`, which cannot refuse, if all its operands are constants."""
    if any(operand.operator is not Intrinsic.CONSTANT for operand in term.operands):
        return term
    return make_constant(evaluate(term, {}))


def _get_type(duration: TypedExpression) -> DurationType:
    assert duration.kind.duration is not None
    return duration.kind.duration


def find_duration_type(text: str) -> DurationType | None:
    """Return the kind of the duration that `text` has in ISO 8601, if it has one."""
    for type in (DAY_TIME, YEAR_MONTH):
        if evaluate(call_prelude(f"read {type.name}", make_constant(text)), {}) < INVALID.value:
            return type
    return None


# Lowering functions


def lower_literal(text: TypedExpression) -> TypedExpression:
    if text.value.operator is not Intrinsic.CONSTANT:
        remedy = "Write `days and time duration(s)` or `years and months duration(s)`."
        raise FormulaError("the kind of this duration is not known from its text", remedy)
    if (type := find_duration_type(text.value.value)) is None:
        remedy = 'Write years and months as in "P1Y6M", or days and whole seconds as in "P2DT12H".'
        raise FormulaError("this is not a duration", remedy)
    return make_duration(type, _fold_constant(call_prelude(f"read {type.name}", text.value)), text)


def lower_parsing(type: DurationType, text: TypedExpression) -> TypedExpression:
    count = parse_code(type.name, text.value)
    duration = make_duration(type, count, text)
    return replace(duration, blank=ir.make_or(text.blank, is_invalid(count)))


def lower_text(duration: TypedExpression) -> TypedExpression:
    return replace(duration, kind=replace(duration.kind, duration=None))


def count_months(start: TypedExpression, end: TypedExpression) -> TypedExpression:
    return make_duration(YEAR_MONTH, call_prelude("months", start.value, end.value), start, end)


def subtract_temporals(end: TypedExpression, start: TypedExpression) -> TypedExpression:
    """Return `end - start` of two dates, two times or two datetimes."""
    if end.kind.type is DATE:
        seconds = call_prelude("days", start.value, end.value) * SECONDS_PER_DAY
    else:
        seconds = dates.get_seconds(end.value) - dates.get_seconds(start.value)
    return make_duration(DAY_TIME, seconds, end, start)


def add_duration(left: TypedExpression, right: TypedExpression) -> TypedExpression:
    """Return `left + right`. One is a duration, and the other may be a date or a time."""
    start, duration = (left, right) if right.kind.duration else (right, left)
    count, value = get_count(duration).value, start.value
    if start.kind.duration:
        total = _check_count(get_count(start).value + count)
        return make_duration(start.kind.duration, total, left, right)
    if duration.kind.duration is YEAR_MONTH and start.kind.type is DATE:
        value = call_prelude("add months", value, count)
    elif duration.kind.duration is YEAR_MONTH:
        date = call_prelude("add months", call_prelude("date part", value), count)
        time = make_call(Intrinsic.TIME_OF_DAY, TIME, value)
        value = call_prelude("join date and time", date, time)
    elif start.kind.type is DATE:
        days = _fold_constant(make_floor(_fold_constant(count / SECONDS_PER_DAY)))
        value = call_prelude("add days", value, days)
    elif start.kind.type is TIME:
        seconds = call_prelude("remainder", dates.get_seconds(value) + count, SECONDS_PER_DAY)
        value = dates.make_time(seconds)
    else:
        seconds = call_prelude("check timestamp", dates.get_seconds(value) + count)
        value = make_call(Intrinsic.FROM_TIMESTAMP, DATETIME, seconds)
    return propagate_blanks(StaticType(start.kind.type), value, left, right)


def subtract_duration(start: TypedExpression, duration: TypedExpression) -> TypedExpression:
    return add_duration(start, negate_duration(duration))


def negate_duration(duration: TypedExpression) -> TypedExpression:
    count = _fold_constant(ir.ZERO - get_count(duration).value)
    return make_duration(_get_type(duration), count, duration)


def take_absolute_value(duration: TypedExpression) -> TypedExpression:
    count = make_call(Intrinsic.ABS, INTEGER, get_count(duration).value)
    return make_duration(_get_type(duration), count, duration)


def multiply_duration(left: TypedExpression, right: TypedExpression) -> TypedExpression:
    type = _get_type(left if left.kind.duration else right)
    return _round_count(type, numeric.multiply_numbers(get_count(left), get_count(right)))


def divide_duration(duration: TypedExpression, divisor: TypedExpression) -> TypedExpression:
    """Return a number if `divisor` is a duration, and else a duration."""
    quotient = numeric.divide_numbers(get_count(duration), get_count(divisor))
    return quotient if divisor.kind.duration else _round_count(_get_type(duration), quotient)


def _round_count(type: DurationType, count: TypedExpression) -> TypedExpression:
    """As in FEEL, a fraction of a month is dropped. One of a second refuses the record."""
    if type is YEAR_MONTH:
        count = numeric.round_to_integer("truncate", count)
    value = count.value if count.kind.type is INTEGER else snap_to_decimal(count.value)
    return make_duration(type, _check_count(value), count)


def select_property(duration: TypedExpression, name: str) -> TypedExpression:
    """Return the property `name` of `duration`, such as `days`. It has the duration's sign."""
    type, count = _get_type(duration), get_count(duration).value
    if name not in type.units:
        remedy = f"It has {', '.join(f'`.{unit}`' for unit in type.units)}."
        raise FormulaError(f"{type.noun} has no property `{escape_controls(name)}`", remedy)
    size = type.units[name]
    if larger := [other for other in type.units.values() if other > size]:
        count = count - call_prelude("truncate", count / larger[-1]) * larger[-1]
    if count.operator is Intrinsic.MULTIPLY and count.operands[1] == make_constant(size):
        value = count.operands[0]
    else:
        value = count if size == 1 else call_prelude("truncate", count / size)
    return propagate_blanks(StaticType(INTEGER), value, duration)


def _check_count(count: IrExpression) -> IrExpression:
    return call_prelude("check duration", count)


@define("check duration", count=NUMBER)
def _build_check_duration(count: IrExpression) -> IrExpression:
    """Return the months or the seconds of a duration, which must be whole and below 1e15."""
    is_too_long = is_invalid(make_call(Intrinsic.ABS, NUMBER, count))
    is_inexact = ir.make_or(is_too_long, compare(make_floor(count), "!=", count))
    message = "a formula's duration has a fraction of a second, or is too long"
    return refuse_if(is_inexact, message, make_floor(count))


# Formatting


@define("format duration field", count=INTEGER, designator=TEXT)
def _build_format_field(count: IrExpression, designator: IrExpression) -> IrExpression:
    """Return a count before its designator, or nothing for 0."""
    text = call_prelude("numeral", count) + designator
    return make_if(compare(count, "==", 0), make_constant(""), text)


@define("format short duration field", count=INTEGER, designator=TEXT)
def _build_format_short_field(count: IrExpression, designator: IrExpression) -> IrExpression:
    """Return a count below 100 before its designator, or nothing for 0."""
    digits = (call_prelude("last digit", prefix) for prefix in (make_floor(count / 10), count))
    return make_if(compare(count, "==", 0), make_constant(""), reduce(add, [*digits, designator]))


def _format_fields(type: DurationType, count: IrExpression) -> IrExpression:
    magnitude = make_call(Intrinsic.ABS, INTEGER, count)
    parts = [make_if(compare(count, "<", 0), make_constant("-P"), make_constant("P"))]
    function, rest = "format duration field", magnitude
    for unit, size in type.units.items():
        if unit == "hours":
            parts.append(make_if(compare(rest, ">", 0), make_constant("T"), make_constant("")))
        field = make_floor(rest / size) if size > 1 else rest
        parts.append(call_prelude(function, field, make_constant(unit[0].upper())))
        function, rest = "format short duration field", call_prelude("remainder", magnitude, size)
    return make_if(compare(count, "==", 0), make_constant(type.zero), reduce(add, parts))


@define(f"format {YEAR_MONTH.name}", months=INTEGER)
def _build_format_months(months: IrExpression) -> IrExpression:
    """Return some months as a duration in ISO 8601, such as P1Y6M."""
    return _format_fields(YEAR_MONTH, months)


@define(f"format {DAY_TIME.name}", seconds=INTEGER)
def _build_format_seconds(seconds: IrExpression) -> IrExpression:
    """Return some seconds as a duration in ISO 8601, such as P2DT12H."""
    return _format_fields(DAY_TIME, seconds)


# Parsing


@define("read duration field", text=TEXT, designator=TEXT)
def _build_read_field(text: IrExpression, designator: IrExpression) -> IrExpression:
    """Return the count before a designator, or 0 if there is none. It is negative if invalid."""
    count = call_prelude("read whole number", call_prelude("substring before", text, designator))
    return make_if(has_text(text, designator), count, ir.ZERO)


@define("skip duration field", text=TEXT, designator=TEXT)
def _build_skip_field(text: IrExpression, designator: IrExpression) -> IrExpression:
    """Return the text after a designator, or all of it if there is none."""
    rest = call_prelude("substring after", text, designator)
    return make_if(has_text(text, designator), rest, text)


@define("add duration field", total=INTEGER, count=INTEGER, size=INTEGER)
def _build_add_field(total: IrExpression, count: IrExpression, size: IrExpression) -> IrExpression:
    """Return a total plus some units of a size, or 1e15 if either is invalid or that is less."""
    # The limit on `count` keeps the product within a 64-bit integer.
    limited = make_call(Intrinsic.MIN, INTEGER, count, make_floor(INVALID / size) + 1)
    result = make_call(Intrinsic.MIN, INTEGER, total + limited * size, INVALID)
    return make_if(compare(count, "<", 0), INVALID, result)


def _read_fields(text: IrExpression, units: dict[str, int], total: IrExpression) -> IrExpression:
    """Return `total` plus the fields that make up `text`, or else `INVALID`."""
    for unit, size in units.items():
        designator = make_constant(unit[0].upper())
        count = call_prelude("read duration field", text, designator)
        total = call_prelude("add duration field", total, count, size)
        text = call_prelude("skip duration field", text, designator)
    return make_if(is_text(text, ""), total, INVALID)


@define("read months", fields=TEXT)
def _build_read_months(fields: IrExpression) -> IrExpression:
    """Return the months of what follows the P of a duration, or else 1e15."""
    return _read_fields(fields, YEAR_MONTH.units, ir.ZERO)


@define("read seconds", fields=TEXT)
def _build_read_seconds(fields: IrExpression) -> IrExpression:
    """Return the seconds of what follows the P of a duration, or else 1e15."""
    separator, (day_unit, *time_units) = make_constant("T"), DAY_TIME.units.items()
    days = call_prelude("substring before", fields + separator, separator)
    time = call_prelude("substring after", fields, separator)
    return _read_fields(time, dict(time_units), _read_fields(days, dict([day_unit]), ir.ZERO))


@define("finish duration", text=TEXT, count=INTEGER)
def _build_finish_duration(text: IrExpression, count: IrExpression) -> IrExpression:
    """Return the count that the fields of a duration make, with its sign, if it is well formed."""
    is_negative = has_prefix(text, "-P")
    is_shaped = ir.make_and(
        ir.make_or(has_prefix(text, "P"), is_negative),
        *(ir.negate(has_suffix(text, designator)) for designator in "PT"),
    )
    is_inexact = ir.make_or(
        has_text(text, "."), has_text(text, "W"), compare(measure_text(text), ">=", DIGITS - 2)
    )
    signed = make_if(is_negative, ir.ZERO - count, count)
    code = make_if(is_invalid(count), make_if(is_inexact, UNSUPPORTED, INVALID), signed)
    return make_if(is_shaped, code, INVALID)


def _define_reader(type: DurationType, function: str) -> None:
    @define(f"read {type.name}", text=TEXT)
    def _build_read(text: IrExpression) -> IrExpression:
        """Return the count of a duration, or 1e15 if it is none, or 1 more if it is not exact."""
        fields = call_prelude("substring after", text, make_constant("P"))
        return call_prelude("finish duration", text, call_prelude(function, fields))

    define_parser(type.name, INTEGER, "weeks, a fraction or too many characters")


_define_reader(YEAR_MONTH, "read months")
_define_reader(DAY_TIME, "read seconds")
