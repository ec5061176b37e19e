"""Arithmetic on dates, times and datetimes, defined in the IR like the functions in `prelude`."""

import datetime as dt

from rulegen.datatypes.types import DATE, DATETIME, INTEGER, NUMBER, SECONDS_PER_DAY, TIME
from rulegen.expr import ir
from rulegen.expr.ir import Intrinsic, IrExpression, compare, make_call
from rulegen.expr.library.prelude import (
    call_prelude,
    define,
    get_date_part,
    make_floor,
    make_range_test,
    refuse_if,
)
from rulegen.expr.typed_ast import (
    NOT_NEGATIVE,
    POSITIVE,
    StaticType,
    TypedExpression,
    propagate_blanks,
)

SECONDS_PER_UNIT = {"hour": 3600, "minute": 60, "second": 1}
OUT_OF_RANGE = f"a formula's date is outside the years {dt.MINYEAR} to {dt.MAXYEAR}"


def lower_prelude_call(function: str, *operands: TypedExpression) -> TypedExpression:
    """Return a call of the prelude `function`, which is blank where an operand is."""
    value = call_prelude(function, *(operand.value for operand in operands))
    return propagate_blanks(StaticType(value.type), value, *operands)


def lower_date(*operands: TypedExpression) -> TypedExpression:
    parts = [operand.snapped for operand in operands]
    value, undefined = call_prelude("date", *parts), ir.negate(call_prelude("is date", *parts))
    return propagate_blanks(StaticType(DATE), value, *operands, undefined=undefined)


def lower_date_part(part: str, date: TypedExpression) -> TypedExpression:
    value = call_prelude(part, date.value) if part == "weekday" else get_date_part(part, date.value)
    return propagate_blanks(StaticType(INTEGER, sign=POSITIVE), value, date)


def lower_time_part(unit: str, time: TypedExpression) -> TypedExpression:
    """Return the `hour`, the `minute` or the `second` of `time`."""
    count = make_floor(get_seconds(time.value) / SECONDS_PER_UNIT[unit])
    kind = StaticType(INTEGER, sign=NOT_NEGATIVE, bound=23 if unit == "hour" else 59)
    value = count if unit == "hour" else call_prelude("remainder", count, 60)
    return propagate_blanks(kind, value, time)


def count_time_units(unit: str, start: TypedExpression, end: TypedExpression) -> TypedExpression:
    """Return the whole `unit`s from `start` to `end`, which are two times or two datetimes."""
    seconds = get_seconds(end.value) - get_seconds(start.value)
    value = call_prelude("truncate", seconds / SECONDS_PER_UNIT[unit])
    return propagate_blanks(StaticType(INTEGER), value, start, end)


def get_seconds(value: IrExpression) -> IrExpression:
    """Return the seconds since midnight of a time, or those since 1970 of a datetime."""
    if value.operator is Intrinsic.CONSTANT:
        return ir.make_constant(value.type.encode(value.value))
    operator = Intrinsic.TO_SECONDS if value.type is TIME else Intrinsic.TO_TIMESTAMP
    return make_call(operator, INTEGER, value)


def make_time(seconds: IrExpression) -> IrExpression:
    """Return the time of day that is `seconds`, which is not negative, after midnight."""
    datetime = make_call(Intrinsic.FROM_TIMESTAMP, DATETIME, seconds)
    return make_call(Intrinsic.TIME_OF_DAY, TIME, datetime)


def lower_time(*parts: TypedExpression) -> TypedExpression:
    """Return the time of an hour, a minute and a second. It is blank if a clock has none."""
    values = [part.snapped for part in parts]
    is_valid = ir.make_and(
        *(compare(value, ">=", 0) for value in values),
        *(compare(value, "<", end) for value, end in zip(values, (24, 60, 60), strict=True)),
    )
    time = call_prelude("time", *values)
    return propagate_blanks(StaticType(TIME), time, *parts, undefined=ir.negate(is_valid))


# Dates


@define("check ordinal", ordinal=NUMBER)
def _build_check_ordinal(ordinal: IrExpression) -> IrExpression:
    """Return the ordinal of a date, which must be in the years 1 to 9999."""
    is_valid = make_range_test(ordinal, 1, dt.date.max.toordinal())
    return refuse_if(ir.negate(is_valid), OUT_OF_RANGE, make_floor(ordinal))


def _make_checked_date(ordinal: IrExpression) -> IrExpression:
    # SQL computes every branch, so the conversion gets the checked operand.
    return make_call(Intrinsic.FROM_ORDINAL, DATE, call_prelude("check ordinal", ordinal))


def _get_month_index(date: IrExpression) -> IrExpression:
    return get_date_part("year", date) * 12 + get_date_part("month", date) - 1


@define("month offset", index=INTEGER)
def _build_month_offset(index: IrExpression) -> IrExpression:
    """Return the ordinal of the day before a month. The index of January of the year 0 is 0."""
    month = call_prelude("remainder", index, 12) + 1
    return call_prelude("day number", make_floor(index / 12), month, 0)


@define("shift months", date=DATE, count=INTEGER)
def _build_shift_months(date: IrExpression, count: IrExpression) -> IrExpression:
    """Return the ordinal of the same day some months later, or else of that month's last."""
    index = _get_month_index(date) + count
    same_day = call_prelude("month offset", index) + get_date_part("day", date)
    return make_call(Intrinsic.MIN, NUMBER, same_day, call_prelude("month offset", index + 1))


@define("add days", date=DATE, count=INTEGER)
def _build_add_days(date: IrExpression, count: IrExpression) -> IrExpression:
    """Return the date some days later."""
    return _make_checked_date(get_date_part("ordinal", date) + count)


@define("add months", date=DATE, count=INTEGER)
def _build_add_months(date: IrExpression, count: IrExpression) -> IrExpression:
    """Return the date some months later. A day that the month lacks becomes its last."""
    return _make_checked_date(call_prelude("shift months", date, count))


@define("add years", date=DATE, count=INTEGER)
def _build_add_years(date: IrExpression, count: IrExpression) -> IrExpression:
    """Return the date some years later. 29 February becomes the 28th in a common year."""
    return call_prelude("add months", date, count * 12)


@define("end of month", date=DATE)
def _build_end_of_month(date: IrExpression) -> IrExpression:
    """Return the last day of a date's month."""
    ordinal = call_prelude("month offset", _get_month_index(date) + 1)
    return make_call(Intrinsic.FROM_ORDINAL, DATE, make_floor(ordinal))


@define("day of year", date=DATE)
def _build_day_of_year(date: IrExpression) -> IrExpression:
    """Return 1 for 1 January, and so on."""
    offset = call_prelude("day number", get_date_part("year", date), 1, 0)
    return make_floor(get_date_part("ordinal", date) - offset)


@define("week of year", date=DATE)
def _build_week_of_year(date: IrExpression) -> IrExpression:
    """Return the week in ISO 8601, which is that of its Thursday."""
    ordinal = get_date_part("ordinal", date) + 4 - call_prelude("weekday", date)
    thursday = make_call(Intrinsic.FROM_ORDINAL, DATE, ordinal)
    return make_floor((call_prelude("day of year", thursday) + 6) / 7)


# Times and datetimes


@define("time", hour=NUMBER, minute=NUMBER, second=NUMBER)
def _build_time(hour: IrExpression, minute: IrExpression, second: IrExpression) -> IrExpression:
    """Return the time of an hour, a minute and a second, which must be whole numbers."""
    has_fraction = ir.make_or(*(compare(make_floor(x), "!=", x) for x in (hour, minute, second)))
    seconds = make_call(Intrinsic.MIN, NUMBER, hour * 3600 + minute * 60 + second, SECONDS_PER_DAY)
    clamped = make_floor(make_call(Intrinsic.MAX, NUMBER, seconds, 0))
    return make_time(
        refuse_if(has_fraction, "a formula's time has a part with a fraction", clamped)
    )


@define("date part", value=DATETIME)
def _build_date_part(value: IrExpression) -> IrExpression:
    """Return the date of a datetime."""
    ordinal = make_floor(get_seconds(value) / SECONDS_PER_DAY) + DATE.arrow_epoch
    return make_call(Intrinsic.FROM_ORDINAL, DATE, ordinal)


@define("join date and time", date=DATE, time=TIME)
def _build_join(date: IrExpression, time: IrExpression) -> IrExpression:
    """Return the datetime of a date and a time."""
    midnight = (get_date_part("ordinal", date) - DATE.arrow_epoch) * SECONDS_PER_DAY
    return make_call(Intrinsic.FROM_TIMESTAMP, DATETIME, midnight + get_seconds(time))


@define("check timestamp", seconds=INTEGER)
def _build_check_timestamp(seconds: IrExpression) -> IrExpression:
    """Return the seconds from 1970 to a datetime, which must be in the years 1 to 9999."""
    first, last = (DATETIME.encode(extreme) or 0 for extreme in DATETIME.extremes)
    return refuse_if(ir.negate(make_range_test(seconds, first, last)), OUT_OF_RANGE, seconds)


@define("add minutes", value=DATETIME, count=INTEGER)
def _build_add_minutes(value: IrExpression, count: IrExpression) -> IrExpression:
    """Return the datetime some minutes later."""
    seconds = call_prelude("check timestamp", get_seconds(value) + count * 60)
    return make_call(Intrinsic.FROM_TIMESTAMP, DATETIME, seconds)
