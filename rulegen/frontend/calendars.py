"""Reads the `calendars` of a spec, with their holidays from a list or from a file."""

import datetime as dt
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple

from rulegen.data import limits
from rulegen.data.cells import dates
from rulegen.data.cells.scalars import fold_text, quote, to_clean_text
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.dispatch import open_by_format
from rulegen.data.sources.file import File
from rulegen.data.sources.raw_sheet import RawSheet, to_raw_sheet
from rulegen.datatypes.calendar import DEFAULT_WEEKEND, WEEKDAYS, Calendar
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import is_path
from rulegen.frontend.declarations import list_entries
from rulegen.frontend.keys import Keys, locate_item
from rulegen.frontend.row_sources import resolve_path
from rulegen.frontend.schema import CALENDAR_KEYS

_WEEKDAY_NAMES = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_WEEKDAY_NUMBERS = {
    spelling: number
    for number, name in zip(WEEKDAYS, _WEEKDAY_NAMES, strict=True)
    for spelling in (name, name[:3], str(number))
}
_WEEKDAY = rf"(?:(?:{'|'.join(name[:3] for name in _WEEKDAY_NAMES)})[a-z]*\.?|[月火水木金土日])"
_WEEKDAY_AFFIX = re.compile(rf"^{_WEEKDAY},? | ?[(（]{_WEEKDAY}[)）]$", re.I)
_COMPACT_DATE = re.compile(r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$")
_PART_OF_DATE = re.compile(r"(?<!\d)(?:\d\d?|\d{5,})(?!\d)")
"""A number that is no year, which tells a mistyped date from a title or a heading."""
_MAX_YEARLY_HOLIDAYS = 240
"""A year with more lists its working days, or all its days."""
_MIN_FULL_YEAR_HOLIDAYS = 5
"""Where a typical year has as many, a year with none is an omission."""


class _Cell(NamedTuple):
    text: str
    location: SourceLocation | None
    row: Sequence[str] = ()


def read_calendars(keys: Keys, spec_path: Path | None) -> tuple[dict[str, Calendar], list[Path]]:
    """Return the calendars that `keys` define by name, and the files that were read for them."""
    calendars, files = {}, []
    entries = list_entries(keys.get("calendars", {}), keys.locations.get("calendars"))
    for name, entry, location in entries:
        own = Keys(CALENDAR_KEYS)
        own.update({key: keys.get(key) for key in ("date_format", "encoding")}, location)
        own.update(entry if isinstance(entry, Mapping) else {"holidays": entry}, location)
        options, holidays = own.build_read_options(), own.get("holidays", ())
        if is_path(holidays):
            files.append(path := resolve_path(own, "holidays", spec_path))
            source = open_by_format(File(path, str(path)), options, table=True)
            holidays = source if isinstance(source, RawSheet) else to_raw_sheet(source)
        if isinstance(holidays, RawSheet):
            cells = _read_column(holidays, options, own.get("column"))
        else:
            cells = _read_list(own, location)
        if not cells:
            problem = f"the calendar {quote(name)} has no holidays, so it covers no year"
            remedy = "Under `holidays`, list some dates as 2030-12-25, or name a file of them."
            raise RulegenError(problem, remedy, location)
        limits.HOLIDAYS.check(len(cells), location)
        days = _parse_holidays(name, cells, options)
        _refuse_several_regions(name, cells, days)
        calendars[name] = Calendar(name, tuple(sorted({*days})), _read_weekend(own))
        _refuse_implausible_years(calendars[name], location)
    return calendars, files


def _refuse_several_regions(name: str, cells: Sequence[_Cell], days: Sequence[dt.date]) -> None:
    """Raise if two values of a column each have a calendar of their own, and those differ.

    Such values span several months, unlike names, and share dates, unlike weekdays or types.
    """
    columns = defaultdict[int, dict[str, set[dt.date]]](lambda: defaultdict(set))
    for cell, day in zip(cells, days, strict=True):
        for index, value in enumerate(cell.row):
            columns[index][value].add(day)
    for groups in columns.values():
        months = {value: [day.month for day in group] for value, group in groups.items() if value}
        regions = [value for value, own in months.items() if max(own) - min(own) > 1]
        for first, second in combinations(regions, 2):
            one, other = groups[first], groups[second]
            # Fewer shared dates than two, or than one a year, may be a coincidence.
            if one == other or len(shared := one & other) < 2:
                continue
            if len(shared) >= len({day.year for day in one} & {day.year for day in other}):
                raise RulegenError(
                    f"the calendar {quote(name)} has separate holidays for {quote(first)} and for "
                    f"{quote(second)}, which differ on {min(one ^ other)}",
                    "Keep only the rows that apply, with a file and a calendar for each region. "
                    "If every row applies, remove the column with those values.",
                    cells[days.index(min(one ^ other))].location,
                )


def _refuse_implausible_years(calendar: Calendar, location: SourceLocation | None) -> None:
    """Raise if `calendar` omits a year among full ones, or nearly all of a year is holidays."""
    subject = f"the calendar {quote(calendar.name)}"
    counts = Counter(holiday.year for holiday in calendar.holidays)
    has_full_years = median_high(counts.values()) >= _MIN_FULL_YEAR_HOLIDAYS
    for earlier, later in pairwise(calendar.holidays):
        if has_full_years and later.year - earlier.year > 1:
            raise RulegenError(
                f"{subject} has no holiday in {earlier.year + 1}, between {earlier} and {later}",
                "Correct a mistyped year, or add the missing holidays. For a year that has none, "
                "list any day of its weekends.",
                location,
            )
    ((year, count),) = counts.most_common(1)
    if count > _MAX_YEARLY_HOLIDAYS:
        remedy = "Every listed date is a holiday, so remove the rows of the working days."
        raise RulegenError(f"{subject} has {count} holidays in {year}", remedy, location)


def _read_weekend(keys: Keys) -> tuple[int, ...]:
    if "weekend" not in keys.values:
        return DEFAULT_WEEKEND
    weekend, location = set(), keys.locations["weekend"]
    text = " ".join(keys.get_names("weekend"))
    for word in () if fold_text(text) == "none" else re.findall(r"[^\s,]+", text):
        if fold_text(word) not in _WEEKDAY_NUMBERS:
            remedy = "Write names such as Saturday, or numbers from 1 for Monday to 7 for Sunday."
            raise RulegenError(f"{quote(word)} in `weekend` is no weekday", remedy, location)
        weekend.add(_WEEKDAY_NUMBERS[fold_text(word)])
    if len(weekend) == len(WEEKDAYS):
        raise RulegenError("`weekend` leaves no working day", "Take a day out of it.", location)
    return tuple(sorted(weekend))


def _read_list(keys: Keys, start: SourceLocation | None) -> list[_Cell]:
    holidays = keys.get("holidays", ())
    if not isinstance(holidays, list | tuple):
        raise keys.make_value_error("holidays", holidays)
    return [_Cell(_to_date_text(entry), locate_item(entry, start)) for entry in holidays]


def _read_column(sheet: RawSheet, options: ReadOptions, heading: str | None) -> list[_Cell]:
    """Return the cells of the column of dates, which has the `heading` if one is given."""
    file, rows = sheet.file, [(line, [*map(_to_date_text, cells)]) for line, cells in sheet.rows]
    rows = [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("#")]
    index = _find_date_column([cells for _, cells in rows], options, heading, SourceLocation(file))
    cells = [
        _Cell("".join(row[index : index + 1]), SourceLocation(file, n), row) for n, row in rows
    ]
    first = next((i for i, cell in enumerate(cells) if _PART_OF_DATE.search(cell.text)), len(cells))
    return cells[first:]


def _find_date_column(
    rows: Sequence[Sequence[str]], options: ReadOptions, heading: str | None, file: SourceLocation
) -> int:
    cells = [*enumerate(row) for row in rows]
    if heading:
        indexes = {index for index, text in cells if fold_text(text) == fold_text(heading)}
        if not indexes:
            raise RulegenError(f"there is no column {quote(heading)}", "Correct `column`.", file)
        return min(indexes)
    indexes = {index for index, text in cells if dates.is_date_like(text, options.date_format)}
    if not indexes:
        remedy = "Write each holiday as 2030-12-25, or set `date_format`."
        raise RulegenError("no column of these holidays has dates", remedy, file)
    if len(indexes) > 1:
        remedy = "Name the one to read with `column`, beside `holidays`, or remove the others."
        raise RulegenError("several columns of these holidays have dates", remedy, file)
    return indexes.pop()


def _to_date_text(cell: Any) -> str:
    """Return `cell` as text. A date loses any name of its weekday, and 20301225 gains dashes."""
    text = to_clean_text(cell)
    simplified = _COMPACT_DATE.sub(r"\1-\2-\3", _WEEKDAY_AFFIX.sub("", text))
    return simplified if simplified != text and dates.is_date_like(simplified) else text


def _parse_holidays(name: str, cells: Sequence[_Cell], options: ReadOptions) -> list[dt.date]:
    locations = {cell.text: cell.location for cell in reversed(cells)}
    date_format = dates.resolve_date_format(name, locations, options.date_format)
    holidays = []
    for text, location, _row in cells:
        holiday = dates.parse_date(text, date_format, allow_time=True)
        if holiday is None or holiday.year == dt.MINYEAR:
            actual = quote(text) if text else "blank"
            problem = f"a holiday of {quote(name)} must be a date, not {actual}"
            raise RulegenError(problem, "Write it as 2030-12-25, or set `date_format`.", location)
        holidays.append(holiday)
    return holidays
