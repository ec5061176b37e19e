"""The functions on working days, each of which makes at most two binary searches.

The *rank* of a day is the number of working days up to it: its *index*, which counts the days that
are not in the weekend, less the holidays among those. A count of working days is a difference of
ranks, and adding some is the inverse of the rank.
"""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from msgspec.structs import replace

from rulegen.datatypes.calendar import CALENDAR, WEEKDAYS, Calendar
from rulegen.datatypes.types import DATE, INTEGER
from rulegen.expr import ir
from rulegen.expr.errors import FormulaError
from rulegen.expr.ir import ZERO, Intrinsic, IrExpression, SortedList, compare, make_call, make_if
from rulegen.expr.library.prelude import (
    CALENDAR_DEFINITIONS,
    bind_calendar,
    call_prelude,
    define,
    get_date_part,
    make_floor,
    make_range_test,
    refuse_if,
)
from rulegen.expr.rewriting import make_let, make_local
from rulegen.expr.typed_ast import StaticType, TypedExpression, propagate_blanks


def make_calendar_constant(calendar: Calendar) -> TypedExpression:
    """Return what the name of `calendar` stands for in a formula."""
    value = IrExpression(Intrinsic.CONSTANT, CALENDAR, value=calendar)
    return TypedExpression(StaticType(CALENDAR), value)


def list_calendars(values: Iterable[object]) -> tuple[Calendar, ...]:
    """Return the distinct calendars among the lowered `values`."""
    terms = (value.value for value in values if isinstance(value, TypedExpression))
    return tuple(dict.fromkeys(x.value for x in terms if isinstance(x.value, Calendar)))


def refuse_calendar_values(terms: Iterable[IrExpression]) -> None:
    """Raise FormulaError if `terms` have a calendar that no function on working days has taken."""
    if any(node.type is CALENDAR for term in terms for node in term.walk()):
        remedy = "Pass it to `add working days`, `working days` or `is working day`."
        raise FormulaError("a calendar is not a value", remedy)


def lower_calendar_call(function: str, *arguments: TypedExpression) -> TypedExpression:
    """Return a call of `function`, whose last argument is a calendar. A blank gives a blank."""
    *operands, calendar = arguments
    if calendar.value.operator is not Intrinsic.CONSTANT:
        remedy = "Put the `if` around the whole call, with one calendar's name in each branch."
        raise FormulaError("a calendar must be given by its name", remedy)
    value = _call(function, calendar.value.value, *(operand.value for operand in operands))
    return propagate_blanks(StaticType(value.type), value, *arguments)


def _call(function: str, calendar: Calendar, *operands: IrExpression) -> IrExpression:
    type = bind_calendar(function, calendar).body.type
    return IrExpression(ir.FunctionName(function), type, operands, calendar)


@define("add working days", CALENDAR_DEFINITIONS, date=DATE, count=INTEGER)
def _build_add(calendar: Calendar, date: IrExpression, count: IrExpression) -> IrExpression:
    """Return the `count`-th working day after `date`, or before it if `count` is negative."""
    # Going back starts from the day before, whose rank is that of the first step's result.
    is_backward = compare(count, "<", 0)
    origin = _shift_if(is_backward, get_date_part("ordinal", date), -1)
    rank = _call("rank day", calendar, origin) + _shift_if(is_backward, count, 1)
    return make_if(compare(count, "==", 0), date, _call("find working day", calendar, rank))


@define("count working days", CALENDAR_DEFINITIONS, start=DATE, end=DATE)
def _build_count(calendar: Calendar, start: IrExpression, end: IrExpression) -> IrExpression:
    """Return the signed count of the working days from `start`, exclusive, to `end`, inclusive."""
    is_backward = compare(end, "<", start)
    first, last = (
        _call("rank day", calendar, _shift_if(is_backward, get_date_part("ordinal", date), -1))
        for date in (start, end)
    )
    return make_if(compare(end, "==", start), ZERO, last - first)


@define("is working day", CALENDAR_DEFINITIONS, date=DATE)
def _build_test(calendar: Calendar, date: IrExpression) -> IrExpression:
    """Return whether `date` is neither a holiday nor in the weekend."""
    ordinal = get_date_part("ordinal", date)
    rank, previous_rank = (_call("rank day", calendar, day) for day in (ordinal, ordinal - 1))
    return compare(rank, ">", previous_rank)


@define("rank day", CALENDAR_DEFINITIONS, ordinal=INTEGER)
def _build_rank_day(calendar: Calendar, ordinal: IrExpression) -> IrExpression:
    """Return the rank of the day `ordinal`, which is the number of working days up to it."""
    # SQL computes every branch, so the conversion to a date gets the checked operand.
    day = _call("check day", calendar, ordinal)
    return _bind_operands(_get_ranks(calendar).build_rank, day=day)


@define("find working day", CALENDAR_DEFINITIONS, rank=INTEGER)
def _build_find_day(calendar: Calendar, rank: IrExpression) -> IrExpression:
    """Return the working day that has `rank`."""
    checked = _call("check rank", calendar, rank)
    return _bind_operands(_get_ranks(calendar).build_day, checked=checked)


@define("check day", CALENDAR_DEFINITIONS, ordinal=INTEGER)
def _build_check_day(calendar: Calendar, ordinal: IrExpression) -> IrExpression:
    """Return `ordinal`, of a day from the eve of {calendar.first_day} to {calendar.last_day}."""
    first, last = calendar.first_day.toordinal() - 1, calendar.last_day.toordinal()
    return _refuse_unless(make_range_test(ordinal, first, last), calendar, ordinal)


@define("check rank", CALENDAR_DEFINITIONS, rank=INTEGER)
def _build_check_rank(calendar: Calendar, rank: IrExpression) -> IrExpression:
    """Return `rank`, of a working day from {calendar.first_day} to {calendar.last_day}."""
    is_covered = make_range_test(rank, *_get_ranks(calendar).compute_range())
    return _refuse_unless(is_covered, calendar, make_floor(rank))


def _refuse_unless(
    is_covered: IrExpression, calendar: Calendar, value: IrExpression
) -> IrExpression:
    message = (
        f"a formula needs a day outside the years {calendar.first_day.year} to "
        f"{calendar.last_day.year}, which the calendar {calendar.name} covers"
    )
    return refuse_if(ir.negate(is_covered), message, value)


@define("rank of day", day=INTEGER, rank=INTEGER)
def _build_rank_of_day(day: IrExpression, rank: IrExpression) -> IrExpression:
    return rank


@define("day of rank", rank=INTEGER, day=DATE)
def _build_day_of_rank(rank: IrExpression, day: IrExpression) -> IrExpression:
    return day


class _Ranks:
    """Builds the terms that convert between the days of `calendar` and their ranks."""

    def __init__(self, calendar: Calendar) -> None:
        self.calendar = calendar
        self.holidays = calendar.weekday_holidays
        """Those that change a rank."""
        indexes = map(self._compute_index, self.holidays)
        self.next_ranks = tuple(index - count for count, index in enumerate(indexes))
        """For each of `holidays`, the rank of the next working day."""

    def compute_range(self) -> tuple[int, int]:
        """Return the ranks of the first and of the last working day that the calendar covers."""
        first = self._compute_index(self.calendar.first_day - dt.timedelta(1)) + 1
        return first, self._compute_index(self.calendar.last_day) - len(self.holidays)

    def build_rank(self, day: IrExpression) -> IrExpression:
        """Return the rank of the ordinal `day`, which is covered or directly precedes those."""
        date = make_call(Intrinsic.FROM_ORDINAL, DATE, day)
        rank = self._build_index(day) - self._bisect("holidays", self.holidays, date)
        return self._annotate("rank of day", day, rank)

    def build_day(self, rank: IrExpression) -> IrExpression:
        """Return the working day that has `rank`, which is covered."""
        index = rank + self._bisect("holiday ranks", self.next_ranks, rank)
        return self._annotate("day of rank", rank, _bind_operands(self._build_date, index=index))

    def _annotate(self, function: str, operand: IrExpression, value: IrExpression) -> IrExpression:
        """Return `value`, which the solver is to know as `function` of `operand`."""
        ideal = replace(call_prelude(function, operand, value), value=self.calendar)
        return replace(value, ideal=ideal)

    def _bisect(self, noun: str, entries: tuple[object, ...], key: IrExpression) -> IrExpression:
        constant = SortedList(f"{self.calendar.name} {noun}", entries)
        return IrExpression(Intrinsic.BISECT, INTEGER, (key,), constant) if entries else ZERO

    def _build_index(self, ordinal: IrExpression) -> IrExpression:
        """Return the number of days up to `ordinal` that are not in the weekend."""
        index = ordinal
        for weekday in self.calendar.weekend:
            index -= make_floor(_add_offset(ordinal, 7 - weekday) / 7)
        return index

    def _compute_index(self, date: dt.date) -> int:
        ordinal = date.toordinal()
        return ordinal - sum((ordinal + 7 - weekday) // 7 for weekday in self.calendar.weekend)

    def _build_date(self, index: IrExpression) -> IrExpression:
        """Return the day that has `index` and is not in the weekend."""
        weekend = self.calendar.weekend
        working = [weekday for weekday in WEEKDAYS if weekday not in weekend]
        # Each run of the weekend's days, by the working days that follow it in its week.
        runs = Counter(sum(other > weekday for other in working) for weekday in weekend)
        ordinal = index
        for following, length in runs.items():
            ordinal += make_floor(_add_offset(index, following - 1) / len(working)) * length
        return make_call(Intrinsic.FROM_ORDINAL, DATE, ordinal)


_get_ranks = cache(_Ranks)


def _shift_if(condition: IrExpression, number: IrExpression, offset: int) -> IrExpression:
    return make_if(condition, _add_offset(number, offset), number)


def _add_offset(number: IrExpression, offset: int) -> IrExpression:
    """Return the sum as generated code should spell it."""
    if offset < 0:
        return number - abs(offset)
    return number + offset if offset else number


def _bind_operands(build: Callable[..., IrExpression], **operands: IrExpression) -> IrExpression:
    """Return `build` of `operands`, each of which is computed once."""
    taken = {*operand.free_locals for operand in operands.values()}
    arguments, bindings = [], {}
    for name, operand in operands.items():
        if operand.operands:
            while name in taken:
                name += "_"
            bindings[name] = operand
            operand = make_local(name, operand.type)
        arguments.append(operand)
    term = build(*arguments)
    for name, bound in reversed(bindings.items()):
        term = make_let(name, bound, term)
    return term
