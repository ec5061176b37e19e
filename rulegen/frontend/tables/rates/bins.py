"""Checks the bins of a scorecard: a value in none would add 0, and one in two would count twice."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from math import inf
from typing import NamedTuple

from rulegen.data.cells.scalars import parse_number, quote
from rulegen.datatypes import Attribute, Region, ValueSet
from rulegen.datatypes.cell_syntax import format_cell
from rulegen.datatypes.types import NUMBER
from rulegen.datatypes.value_set import iter_overlaps
from rulegen.errors import Finding, FindingsError, SourceLocation
from rulegen.frontend.tables.text import TableText
from rulegen.model import Result
from rulegen.model.rules.ranges import describe_shared_end_remedy

_ZERO_REMEDY = "If they score 0, use `--default 0` or `default: 0`."


class BinGap(NamedTuple):
    """The `values` of `attribute` that are in no bin. `location` is that of its first bin."""

    attribute: Attribute
    values: ValueSet
    location: SourceLocation


def find_bin_gaps(
    table: TableText, attributes: Iterable[Attribute], regions: Sequence[Region]
) -> Iterator[BinGap]:
    """Yield the gap of each of `attributes` that has bins. `regions` has one for each row."""
    for attribute in attributes:
        if (field := table.fields.get(attribute.name)) is None:
            continue
        mask = [name == field.source_columns[0].heading for name in table.long_form[0].cells]
        bins = [region.get(attribute.name, attribute.domain) for region in compress(regions, mask)]
        if bins and (values := attribute.domain - ValueSet.union(bins)):
            yield BinGap(attribute, values, field.locations[mask.index(True)])


def is_zero_result(result: Result) -> bool:
    return all(parse_number(str(label)) == 0 for label in result.labels)


def refuse_bin_gaps(gaps: Iterable[BinGap], *, is_per_item: bool) -> None:
    """Raise a finding for each of `gaps`. Under `for_each`, no key refuses just those values."""
    remedy = _ZERO_REMEDY
    if not is_per_item:
        remedy = f"To refuse such values, use `--gaps allow` or `gaps: allow`. {remedy}"
    if findings := [_report_gap(gap, remedy) for gap in gaps]:
        raise FindingsError(findings)


def _report_gap(gap: BinGap, remedy: str) -> Finding:
    attribute, values, location = gap
    name, cell = quote(attribute.name), format_cell(attribute, values)
    remedy += f"\n  Or add a row with the bin {quote('Missing' if cell == 'blank' else cell)}."
    if not attribute.is_enumerated and values.edges:
        keys = "`min`, `max` or type `integer`" if attribute.type is NUMBER else "`min` or `max`"
        remedy += f" If {name} cannot have them, declare its {keys}."
    return Finding(
        kind="gap",
        message=f"{location}: the bins of {name} have a gap",
        details=(f"no bin holds {cell}",),
        remedy=remedy,
        places=(location,),
        region={attribute.name: cell},
    )


def refuse_overlapping_bins(
    table: TableText, attributes: Iterable[Attribute], regions: Sequence[Region]
) -> None:
    """Raise if two of the `regions`, one for each row, share a value of an attribute."""
    if findings := [*_report_overlaps(table, attribute, regions) for attribute in attributes]:
        raise FindingsError(findings)


def _report_overlaps(
    table: TableText, attribute: Attribute, regions: Sequence[Region]
) -> Iterator[Finding]:
    name = attribute.name
    bins = {index: region[name] for index, region in enumerate(regions) if name in region}
    cells, locations = table.columns[name], table.fields[name].locations
    for first, second in iter_overlaps(bins):
        remedy = "Narrow one of them."
        start, stop, *_ = *(bins[first] & bins[second]).edges, inf, inf
        if ".." in cells[first] + cells[second] and attribute.step_up(start) == stop < inf:
            columns = [c for c in table.long_form if c.ends] or table.long_form[1:]
            remedy = describe_shared_end_remedy("bin", columns[0].heading, columns[-1].heading)
        places = locations[first], locations[second]
        message = (
            f"{places[0]} and {places[1]}: the bins {quote(cells[first])} and "
            f"{quote(cells[second])} of {quote(name)} overlap"
        )
        yield Finding(kind="conflict", message=message, remedy=remedy, places=places)
