"""A calendar of working days."""

import datetime as dt

from msgspec import Struct

from rulegen.datatypes.types import DataType

WEEKDAYS = range(1, 8)
"""Monday is 1 and Sunday 7."""
DEFAULT_WEEKEND = 6, 7


class Calendar(Struct, frozen=True, cache_hash=True):
    """A day is a working day unless it is in `holidays`, or its weekday is in `weekend`."""

    name: str
    holidays: tuple[dt.date, ...]
    """One or more, ascending. It covers the years from the first to the last."""
    weekend: tuple[int, ...] = DEFAULT_WEEKEND
    """Fewer than all of `WEEKDAYS`, ascending."""

    def __post_init__(self) -> None:
        if not self.holidays or [*self.holidays] != sorted({*self.holidays}):
            raise ValueError("`holidays` must be one or more distinct dates, ascending")
        if self.holidays[0].year == dt.MINYEAR:
            raise ValueError("`holidays` must be after the year 1")
        if not {*self.weekend} < {*WEEKDAYS} or [*self.weekend] != sorted({*self.weekend}):
            raise ValueError("`weekend` must be at most 6 distinct numbers from 1 to 7, ascending")

    @property
    def first_day(self) -> dt.date:
        return dt.date(self.holidays[0].year, 1, 1)

    @property
    def last_day(self) -> dt.date:
        return dt.date(self.holidays[-1].year, 12, 31)

    @property
    def weekday_holidays(self) -> tuple[dt.date, ...]:
        """The holidays that are not in the weekend."""
        return tuple(day for day in self.holidays if day.isoweekday() not in self.weekend)


class CalendarType(DataType):
    """The type of a calendar's name in a formula. No value has it once the formula is lowered."""

    name, python_type, noun = "calendar", Calendar, "a calendar"


CALENDAR: DataType = CalendarType()
