"""Functions that are defined in the IR, so that no target needs its own implementation.

Python and JavaScript emit each as a helper function. Other consumers inline it at each call.
"""

import datetime as dt
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.types import DATE, INTEGER, NUMBER, DataType
from rulegen.expr import ir
from rulegen.expr.ir import (
    ZERO,
    Intrinsic,
    IrExpression,
    compare,
    make_call,
    make_constant,
    make_if,
)


class Definition(NamedTuple):
    parameters: dict[str, DataType]
    build: Callable[..., IrExpression]
    doc: str

    @property
    def body(self) -> IrExpression:
        return self.build(*(ir.make_variable(*parameter) for parameter in self.parameters.items()))


DEFINITIONS: dict[str, Definition] = {}
CALENDAR_DEFINITIONS: dict[str, Definition] = {}
"""The functions that exist once for each calendar, which is the `value` of a call.

`build` takes the calendar first, and `doc` is a format string of `calendar`.
"""


def define(
    operator: str, registry: dict[str, Definition] = DEFINITIONS, /, **parameters: DataType
) -> Callable[[Callable[..., IrExpression]], None]:
    """Return a decorator that makes a function the body of the prelude function `operator`."""

    def register(build: Callable[..., IrExpression]) -> None:
        registry[operator] = Definition(parameters, build, build.__doc__ or "")

    return register


def is_prelude_call(term: IrExpression) -> bool:
    return term.operator in DEFINITIONS or term.operator in CALENDAR_DEFINITIONS


def get_definition(call: IrExpression) -> Definition:
    """Return the definition of the prelude function that `call` calls."""
    if call.operator in CALENDAR_DEFINITIONS:
        return bind_calendar(call.operator, call.value)
    return DEFINITIONS[call.operator]


@lru_cache
def bind_calendar(operator: str, calendar: Calendar) -> Definition:
    """Return the definition of `operator`, a key of `CALENDAR_DEFINITIONS`, for `calendar`."""
    parameters, build, doc = CALENDAR_DEFINITIONS[operator]
    return Definition(parameters, partial(build, calendar), doc.format(calendar=calendar))


def call_prelude(operator: str, *operands: IrExpression | float) -> IrExpression:
    """Return a call of the prelude function `operator`."""
    type = DEFINITIONS[operator].body.type
    return IrExpression(ir.FunctionName(operator), type, tuple(map(ir.coerce_operand, operands)))


def expand_call(term: IrExpression) -> IrExpression:
    """Return the body of the prelude function that `term` calls, with its operands inlined."""
    return get_definition(term).build(*term.operands)


def snap_to_decimal(*operands: IrExpression) -> IrExpression:
    return make_call("exact", NUMBER, *operands)


def make_floor(number: IrExpression) -> IrExpression:
    return make_call("floor", INTEGER, number)


def make_power_of_ten(places: IrExpression) -> IrExpression:
    if places.operator == "constant":
        return make_constant(10**places.value)
    return make_call("ten to", INTEGER, places)


def refuse_if(condition: IrExpression, message: str, value: IrExpression) -> IrExpression:
    """Return `value`, but refuse the record with `message` where `condition` holds."""
    return make_if(condition, IrExpression(Intrinsic.REFUSE, value.type, value=message), value)


def make_range_test(value: IrExpression, first: float, last: float) -> IrExpression:
    """Return the condition that `value` is from `first` to `last`."""
    return ir.make_and(compare(value, ">=", first), compare(value, "<=", last))


# Numbers


@define("ceiling", number=NUMBER)
def _build_ceiling(number: IrExpression) -> IrExpression:
    """Return the least whole number that is not below a number."""
    return ZERO - make_floor(-number)


@define("truncate", number=NUMBER)
def _build_truncate(number: IrExpression) -> IrExpression:
    """Return a number without its fraction."""
    return make_if(compare(number, "<", 0), ZERO - make_floor(-number), make_floor(number))


@define("nearest", number=NUMBER)
def _build_nearest(number: IrExpression) -> IrExpression:
    """Return the nearest whole number. A half goes away from zero."""
    if_negative = ZERO - make_floor(make_constant(0.5) - number)
    return make_if(compare(number, "<", 0), if_negative, make_floor(number + 0.5))


@define("away from zero", number=NUMBER)
def _build_away_from_zero(number: IrExpression) -> IrExpression:
    """Return the nearest whole number that is at least as far from zero as a number."""
    return make_if(compare(number, "<", 0), make_floor(number), ZERO - make_floor(-number))


@define("nearest half down", number=NUMBER)
def _build_nearest_half_down(number: IrExpression) -> IrExpression:
    """Return the nearest whole number. A half goes toward zero."""
    if_positive = ZERO - make_floor(make_constant(0.5) - number)
    return make_if(compare(number, "<", 0), make_floor(number + 0.5), if_positive)


@define("nearest even", number=NUMBER)
def _build_nearest_even(number: IrExpression) -> IrExpression:
    """Return the nearest whole number. A half goes to the even one."""
    half = compare(number - make_floor(number), "==", 0.5)
    return make_if(half, make_floor(number / 2 + 0.5) * 2, make_floor(number + 0.5))


@define("round", number=NUMBER, places=INTEGER)
def _build_round(number: IrExpression, places: IrExpression) -> IrExpression:
    """Round to some decimals. A half goes away from zero."""
    scale = make_power_of_ten(places)
    return call_prelude("nearest", snap_to_decimal(number * scale)) / scale


@define("decimal", number=NUMBER, places=INTEGER)
def _build_decimal(number: IrExpression, places: IrExpression) -> IrExpression:
    """Round to some decimals. A half goes to the even digit."""
    scale = make_power_of_ten(places)
    return call_prelude("nearest even", snap_to_decimal(number * scale)) / scale


@define("numerator", quotient=NUMBER, denominator=NUMBER)
def _build_numerator(quotient: IrExpression, denominator: IrExpression) -> IrExpression:
    """Recover the exact numerator of a quotient that was rounded to a double."""
    return snap_to_decimal(quotient * denominator, quotient * denominator * 3)


@define("difference", left=NUMBER, right=NUMBER)
def _build_difference(left: IrExpression, right: IrExpression) -> IrExpression:
    """Subtract two rounded quotients, giving 0 if they are equal fractions."""
    return snap_to_decimal(left - right, left * 3)


@define("remainder", number=INTEGER, divisor=INTEGER)
def _build_remainder(number: IrExpression, divisor: IrExpression) -> IrExpression:
    """Return what dividing whole numbers leaves over, with the divisor's sign."""
    return number - divisor * make_floor(number / divisor)


@define("modulo", number=NUMBER, divisor=NUMBER)
def _build_modulo(number: IrExpression, divisor: IrExpression) -> IrExpression:
    """Return what a division leaves over, with the divisor's sign."""
    # Whole numbers have no noise, and a snap would round a long quotient up to the next integer.
    is_whole = ir.make_and(
        compare(make_floor(number), Intrinsic.EQUAL, number),
        compare(make_floor(snap_to_decimal(divisor)), Intrinsic.EQUAL, divisor),
    )
    quotient = number / divisor
    denoised = replace(make_if(is_whole, quotient, snap_to_decimal(quotient)), ideal=quotient)
    return snap_to_decimal(number - divisor * make_floor(denoised), number)


# Dates


def get_date_part(part: str, date: IrExpression) -> IrExpression:
    """Return a date's `year`, `month`, `day` or `ordinal`, which is 1 on 0001-01-01."""
    if date.operator != "constant":
        return make_call(part, INTEGER, date)
    return make_constant(date.value.toordinal() if part == "ordinal" else getattr(date.value, part))


@define("days", start=DATE, end=DATE)
def _build_days(start: IrExpression, end: IrExpression) -> IrExpression:
    """Return the days from one date to another."""
    return get_date_part("ordinal", end) - get_date_part("ordinal", start)


@define("months", start=DATE, end=DATE)
def _build_months(start: IrExpression, end: IrExpression) -> IrExpression:
    """Return the whole months from one date to another."""
    years, months, days = (
        get_date_part(n, end) - get_date_part(n, start) for n in ("year", "month", "day")
    )
    # With 32 days to every month, an earlier day of the month takes off just a fraction.
    return call_prelude("truncate", ((years * 12 + months) * 32 + days) / 32)


@define("years", start=DATE, end=DATE)
def _build_years(start: IrExpression, end: IrExpression) -> IrExpression:
    """Return the whole years from one date to another."""
    return call_prelude("truncate", call_prelude("months", start, end) / 12)


@define("weekday", date=DATE)
def _build_weekday(date: IrExpression) -> IrExpression:
    """Return 1 for a Monday, and so on to 7 for a Sunday."""
    return call_prelude("remainder", get_date_part("ordinal", date) - 1, 7) + 1


@define("days to march", year=NUMBER)
def _build_days_to_march(year: IrExpression) -> IrExpression:
    """Return the days from 1 March of the year 0 to 1 March of a year."""
    return year * 365 + make_floor(year / 4) - make_floor(year / 100) + make_floor(year / 400)


@define("day number", year=NUMBER, month=NUMBER, day=NUMBER)
def _build_day_number(year: IrExpression, month: IrExpression, day: IrExpression) -> IrExpression:
    """Return a day's ordinal. Years are counted from March, so that a leap day comes last."""
    early = compare(month, "<", 3)
    since_march = make_floor((make_if(early, month + 9, month - 3) * 153 + 2) / 5)
    return call_prelude("days to march", make_if(early, year - 1, year)) + since_march + day - 306


@define("date", year=NUMBER, month=NUMBER, day=NUMBER)
def _build_date(year: IrExpression, month: IrExpression, day: IrExpression) -> IrExpression:
    """Return the date of a day in a month. A day past its end runs on into the next."""
    ordinal = make_call("max", NUMBER, call_prelude("day number", year, month, day), 1)
    clamped = make_call("min", NUMBER, ordinal, dt.date.max.toordinal())
    return make_call("date of", DATE, make_floor(clamped))


@define("is date", year=NUMBER, month=NUMBER, day=NUMBER)
def _build_is_date(year: IrExpression, month: IrExpression, day: IrExpression) -> IrExpression:
    """Return whether the calendar has such a day."""
    parts = {"year": year, "month": month, "day": day}
    near = (compare(make_call("abs", NUMBER, operand), "<", 10_000) for operand in parts.values())
    date = call_prelude("date", year, month, day)
    same = (compare(get_date_part(part, date), "==", value) for part, value in parts.items())
    return ir.make_and(*near, *same)
