"""Finds the results that a calendar leaves as they were if it only gains or loses whole years."""

from rulegen.analysis.diff.impact.hybrids import Exchange, build_hybrid
from rulegen.analysis.diff.listing.definitions import collect_calendars
from rulegen.analysis.smt.relations import find_shared_variables
from rulegen.datatypes.calendar import Calendar
from rulegen.model import Model


def find_equal_variables(old: Model, new: Model) -> dict[str, str]:
    """Return the variables of `new` that equal one of `old` for each record that both decide.

    Such a record needs only days that both versions of a calendar cover. If the two agree on
    those, either serves for both models. Without such a calendar, the result is empty.
    """
    hybrid, calendars = new, collect_calendars(new)
    for name, calendar in collect_calendars(old).items():
        revised = calendars.get(name, calendar)
        if revised != calendar and _agree_on_common_years(calendar, revised):
            hybrid = build_hybrid(hybrid, old, Exchange(calendar=calendar), ()) or hybrid
    return {} if hybrid is new else find_shared_variables(old, hybrid)


def _agree_on_common_years(one: Calendar, other: Calendar) -> bool:
    first, last = max(one.first_day, other.first_day), min(one.last_day, other.last_day)
    changed = set(one.weekday_holidays) ^ set(other.weekday_holidays)
    return one.weekend == other.weekend and not any(first <= day <= last for day in changed)
