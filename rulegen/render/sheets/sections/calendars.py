"""Each calendar of a policy as its section of a sheet."""

from itertools import groupby

from msgspec import Struct

from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.formatting import format_weekdays
from rulegen.language import _, join_sentences
from rulegen.model import Model
from rulegen.render.sheets.panel import Panel
from rulegen.text import escape_controls


class CalendarSection(Struct, frozen=True):
    """The text of one calendar's section. Users' templates read its fields."""

    title: str
    summary: str
    holidays: Panel


def build_calendar_sections(model: Model) -> tuple[CalendarSection, ...]:
    """Return a section for each distinct calendar of `model` and of its functions."""
    calendars = dict.fromkeys(*part.calendars.values() for part in model.bodies)
    return tuple(map(_build_calendar_section, calendars))


def _build_calendar_section(calendar: Calendar) -> CalendarSection:
    weekend = format_weekdays(calendar.weekend)
    definition = _("It has no weekend, so every day but these holidays is a working day.")
    if weekend:
        definition = _(
            "Its weekend is {days}. Every other day but these holidays is a working day.",
            days=weekend,
        )
    coverage = _(
        "It covers {first} to {last}. A case that needs a day outside them gets no decision.",
        first=calendar.first_day,
        last=calendar.last_day,
    )
    by_year = groupby(calendar.holidays, lambda day: day.year)
    holidays = {year: _(", ").join(map(str, days)) for year, days in by_year}
    years = range(calendar.first_day.year, calendar.last_day.year + 1)
    rows = tuple((str(year), holidays.get(year) or _("none")) for year in years)
    return CalendarSection(
        _("Calendar {name}", name=escape_controls(calendar.name)),
        join_sentences((definition, coverage)),
        Panel(_("Holidays"), (_("year"), _("holidays")), rows),
    )
