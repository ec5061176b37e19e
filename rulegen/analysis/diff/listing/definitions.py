"""Lists the edits of what decisions rely on: preconditions and calendars."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rulegen.analysis.diff.results import Edit, Version
from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.formatting import format_list, format_value, format_weekdays
from rulegen.language import _
from rulegen.model import Model
from rulegen.text import escape_controls


def list_precondition_edits(old: Model, new: Model) -> Iterator[Edit]:
    """Yield each precondition that was added, removed or edited. Their order is no edit."""
    before, after = (
        {p.formula.canonical_form: index for index, p in enumerate(model.preconditions)}
        for model in (old, new)
    )
    for form in (form for form in after if form in before):
        one, other = old.preconditions[before[form]], new.preconditions[after[form]]
        # An export states an implied precondition, with its `problem` as the note.
        if (one.note or one.problem) != (other.note or other.problem):
            versions = _make_version(old, before[form]), _make_version(new, after[form])
            yield Edit(kind="precondition", old=versions[0], new=versions[1], effect="none")
    removed = [index for form, index in before.items() if form not in after]
    added = [index for form, index in after.items() if form not in before]
    for old_index, new_index in _pair_by_names(old, new, removed, added):
        versions = _make_version(old, old_index), _make_version(new, new_index)
        yield Edit(
            kind="precondition", old=versions[0], new=versions[1], is_logic=True, effect="unknown"
        )


def _pair_by_names(
    old: Model, new: Model, removed: Sequence[int], added: Sequence[int]
) -> Iterator[tuple[int | None, int | None]]:
    """Pair the indexes of preconditions that read the same variables, and then the others."""
    remaining, unpaired = [*removed], []
    for index in added:
        names = {*new.preconditions[index].formula.names}
        if similar := [i for i in remaining if {*old.preconditions[i].formula.names} == names]:
            remaining.remove(similar[0])
            yield similar[0], index
        else:
            unpaired.append(index)
    yield from zip_longest(remaining, unpaired)


def _make_version(model: Model, index: int | None) -> Version | None:
    if index is None:
        return None
    precondition = model.preconditions[index]
    lines = [escape_controls(precondition.problem or str(precondition.formula))]
    if precondition.note:
        lines.append(_("Note: {note}", note=escape_controls(precondition.note)))
    return Version(tuple(lines), precondition=index)


def collect_calendars(model: Model) -> dict[str, Calendar]:
    """Return the calendars of `model` and of its functions, by name."""
    return {**function.model.calendars for function in model.functions.values()} | model.calendars


def list_calendar_edits(old: Model, new: Model) -> Iterator[Edit]:
    """Yield an edit for the holidays of each calendar, and one for its weekend, if they differ."""
    old_calendars, new_calendars = collect_calendars(old), collect_calendars(new)
    for name in {**new_calendars, **old_calendars}:
        before, after = old_calendars.get(name), new_calendars.get(name)
        if before is None or after is None:
            versions = [_describe_calendar(x) if x else None for x in (before, after)]
            yield Edit(kind="calendar", subject=name, old=versions[0], new=versions[1])
            continue
        for part in ("holidays", "weekend"):
            if getattr(before, part) != getattr(after, part):
                yield Edit(
                    kind=part,
                    subject=name,
                    old=_describe_part(part, before, after),
                    new=_describe_part(part, after, before),
                    is_logic=True,
                    effect="unknown",
                )


def _describe_calendar(calendar: Calendar) -> Version:
    return Version((_describe_holidays(calendar.holidays), _describe_weekend(calendar)))


def _describe_part(part: str, calendar: Calendar, other: Calendar) -> Version:
    """Return the weekend of `calendar`, or those of its holidays that `other` lacks."""
    if part == "weekend":
        return Version((_describe_weekend(calendar),))
    own = sorted({*calendar.holidays} - {*other.holidays})
    return Version((_describe_holidays(own),) if own else ())


def _describe_weekend(calendar: Calendar) -> str:
    days = format_weekdays(calendar.weekend)
    return _("weekend: {days}", days=days) if days else _("no weekend")


def _describe_holidays(holidays: Sequence[object]) -> str:
    return f"{_('holidays')}: {format_list([*map(format_value, holidays)], 'and')}"
