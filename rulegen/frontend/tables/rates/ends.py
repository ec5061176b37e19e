"""Parses the columns that hold the ends of a range as one Band for each rule."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from rulegen.data.cells import dates
from rulegen.data.cells.scalars import fold_text, is_inexact, quote
from rulegen.data.columns.conventions import ColumnContext
from rulegen.errors import Finding, RulegenError, SourceLocation
from rulegen.frontend.tables.formulas import unwrap_date_literals
from rulegen.frontend.tables.layouts.normalized import TableField
from rulegen.frontend.tables.rates.amounts import format_number_cell, parse_amounts
from rulegen.frontend.tables.rates.bands import Band, Bound, is_limit, is_unbounded, parse_band
from rulegen.model.rules.ranges import INCLUDED_ENDS, LOWER_ENDS, End

type Bands = Sequence[Band | None]
"""None is a rule whose cell is `blank`."""


def read_bands(
    field: TableField, context: ColumnContext, ordered_values: Sequence[str] = ()
) -> tuple[Bands, str]:
    """Return the range that each rule of `field` states by itself, and the unit of its limits."""
    ends = [*field.end_cells]
    is_one_column = len(ends) > len(field.source_columns)
    bands: list[Band | None] = []
    for location, *cells in zip(field.locations, *field.end_cells.values(), strict=True):
        if all(fold_text(cell) == "blank" for cell in cells):
            bands.append(None)
        elif is_one_column and is_limit(cells[0]):
            bands.append(Band(Bound(cells[0], True), Bound(cells[0], True)))
        else:
            texts = dict(zip(ends, map(unwrap_date_literals, cells), strict=True))
            bands.append(_merge_ends(texts, location, is_listed=bool(ordered_values)))
    locations = {
        bound.text: location
        for band, location in zip(bands, field.locations, strict=True)
        for bound in band or ()
        if bound
    }
    limits: Mapping[str, tuple[str, Any]]
    if ordered_values:
        limits, unit = {text: (text, Decimal(i)) for i, text in enumerate(ordered_values)}, ""
    else:
        limits, unit = _parse_limits(field.name, locations, context)
    return [band and _attach_values(band, limits) for band in bands], unit


def _merge_ends(texts: Mapping[End, str], location: SourceLocation, *, is_listed: bool) -> Band:
    """Return the range of one rule. A cell's own words win over the end that it stands under."""
    lows: list[Bound] = []
    highs: list[Bound] = []
    for end, text in texts.items():
        is_lower = end in LOWER_ENDS
        if is_listed and text.isalpha():
            (lows if is_lower else highs).append(Bound(text))
        elif not is_unbounded(text, is_lower):
            bare = Band(low=Bound(text)) if is_lower else Band(high=Bound(text))
            low, high = (None if is_listed else parse_band(text)) or bare
            lows += filter(None, [low])
            highs += filter(None, [high])

    def choose_bound(bounds: Sequence[Bound], excluding_end: End) -> Bound | None:
        if len({bound.text for bound in bounds}) > 1:
            problem = f"{quote(bounds[0].text)} and {quote(bounds[1].text)} are the same end"
            raise RulegenError(problem, "Write each end of a range once.", location)
        stated = [bound for bound in bounds if bound.is_included is not None]
        implied = [bound._replace(is_included=excluding_end not in texts) for bound in bounds]
        return next(iter(stated or implied), None)

    return Band(choose_bound(lows, "above"), choose_bound(highs, "below"))


def _parse_limits(
    name: str, locations: Mapping[str, SourceLocation], context: ColumnContext
) -> tuple[Mapping[str, tuple[str, Decimal | date | time]], str]:
    """Return the canonical text and the value of each limit that has one, and their unit."""
    options = context.options
    if 2 * sum(dates.is_date_like(x, options.date_format) for x in locations) > len(locations):
        date_format = dates.resolve_date_format(name, locations, options.date_format)
        parsed = {text: dates.parse_datetime(text, date_format) for text in locations}
        return {text: (_format_iso(text, x), x) for text, x in parsed.items() if x}, ""
    times = {text: (text, value) for text in locations if (value := dates.parse_time(text))}
    if 2 * len(times) > len(locations):
        return times, ""
    exact = {text: location for text, location in locations.items() if not is_inexact(text)}
    numbers, unit = parse_amounts(name, exact, context)
    return {text: (format_number_cell(n, options.decimal), n) for text, n in numbers.items()}, unit


def _format_iso(text: str, value: datetime) -> str:
    """Return `value`, which `text` spells, without its time if that is midnight in both."""
    has_time = dates.has_time(text) or value.time() != time.min
    return (value if has_time else value.date()).isoformat()


def _attach_values(band: Band, limits: Mapping[str, tuple[str, Any]]) -> Band:
    def attach_value(bound: Bound | None) -> Bound | None:
        if bound is None or bound.text not in limits:
            return bound
        text, value = limits[bound.text]
        return Bound(text, bound.is_included, value)

    return Band(*map(attach_value, band))


def refuse_unread_brackets(field: TableField, bands: Bands) -> None:
    """Raise unless each limit in `bands`, which are the brackets of `field`, has a value."""
    for band, location in zip(bands, field.locations, strict=True):
        unread = [x.text for x in band if x and x.value is None] if band else ["blank"]
        if unread:
            raise RulegenError(
                f"{quote(unread[0])} in {quote(field.name)} is not a bracket",
                "Write its limits as plain numbers or dates, each counted from zero, as in "
                "`0-500` or `> 500`.",
                location,
            )


def _spans_midnight(band: Band) -> bool:
    """Whether `band` is a range of times such as from 23:00 to 07:00."""
    low, high = (bound and bound.value for bound in band)
    return isinstance(low, time) and isinstance(high, time) and high < low


def is_reversed(band: Band | None) -> bool:
    """Whether `band` holds no value, as its lower end is not below its upper end."""
    if not (band and band.low and band.high) or None in (band.low.value, band.high.value):
        return False
    low: Any = band.low.value
    is_closed = band.low.is_included and band.high.is_included
    if low == band.high.value:
        return not is_closed
    return bool(low > band.high.value and not _spans_midnight(band))


def report_reversed_ranges(field: TableField, bands: Bands) -> Iterator[Finding]:
    for band, location in zip(bands, field.locations, strict=True):
        if band and is_reversed(band):
            remedy = "Correct its ends, so that the lower one is first."
            if band.low and band.high and band.low.value == band.high.value:
                included = " and ".join(map(quote, INCLUDED_ENDS))
                remedy = f"Correct its ends. For a range of one value, name them {included}."
            cell = quote(band.format_cell())
            message = f"{location}: the range {cell} of {quote(field.name)} holds nothing"
            yield Finding(kind="reversed", message=message, remedy=remedy, places=(location,))


def format_band_cell(band: Band | None) -> str:
    """Return the cell of `band`. A reversed one is a finding, and must not be an error too."""
    if band is None:
        return "blank"
    if _spans_midnight(band):
        return f"{Band(low=band.low).format_cell()}, {Band(high=band.high).format_cell()}"
    return (Band(low=band.low) if is_reversed(band) else band).format_cell()
