"""The columns that hold the ends of a range, which the `ranges` key names."""

from collections.abc import Mapping
from itertools import pairwise

from msgspec.structs import replace

from rulegen.data.cells.scalars import build_name_matcher, fold_text, quote
from rulegen.errors import RulegenError
from rulegen.frontend.keys import Keys
from rulegen.frontend.lint.range_ends import is_band_pair, is_bound_name
from rulegen.frontend.tables.layouts.normalized import NormalizedTable, TableField
from rulegen.frontend.tables.rates.bands import is_limit, parse_band
from rulegen.model.rules.ranges import (
    LOWER_ENDS,
    End,
    describe_shared_end_remedy,
    format_ranges_setting,
)
from rulegen.model.rules.table import Slot


def is_rate_table(keys: Keys) -> bool:
    """Whether `keys` name the ends of a range, or say that the outcomes are rates."""
    has_named_ends = any(isinstance(ends, Mapping) for ends in keys.get("ranges", {}).values())
    return has_named_ends or "marginal" in keys.values


def read_range_columns(keys: Keys) -> dict[str, dict[End, str]]:
    """Return the column of each end, the lower one first, of each range under `ranges`."""
    ranges: dict[str, dict[End, str]] = {}
    for name, ends in keys.get("ranges", {}).items():
        if not isinstance(ends, Mapping):
            ends = {"from": ends[0], "to": ends[1]}
        if not ends or len({end in LOWER_ENDS for end in ends}) < len(ends):
            raise keys.make_value_error("ranges", ends)
        ranges[name] = {end: ends[end] for end in sorted(ends, key=lambda e: e not in LOWER_ENDS)}
    return ranges


def join_ranges(table: NormalizedTable, keys: Keys) -> NormalizedTable:
    """Return `table` with one field in place of the columns of each range."""
    ranges = read_range_columns(keys)
    if (marginal := keys.get("marginal")) and not build_name_matcher(ranges)(marginal):
        _refuse_unknown_brackets(table, marginal, keys)
        ranges[marginal] = {"from": marginal, "to": marginal}
    for name, columns in ranges.items():
        table = _join_range(table, name, columns, keys)
    return table


def _join_range(
    table: NormalizedTable, name: str, columns: Mapping[End, str], keys: Keys
) -> NormalizedTable:
    location = keys.locations.get("ranges")
    positions = table.row_source.find_columns((column, location) for column in columns.values())
    indexes = {end: positions[column] for end, column in columns.items()}
    ends = {i: tuple(end for end in indexes if indexes[end] == i) for i in indexes.values()}
    others = (field.name for index, field in enumerate(table.fields) if index not in ends)
    if fold_text(name) in map(fold_text, others) or any(table.fields[i].end_cells for i in ends):
        problem = f"the range {quote(name)} needs its own columns, and a name that no other has"
        raise RulegenError(problem, "Write it as `age: {from: low, to: high}`.", location)
    first, *dropped = ends
    joined = TableField(
        name,
        table.fields[first].cells,
        table.fields[first].locations,
        tuple(table.fields[i].source_columns[0]._replace(ends=ends[i]) for i in ends),
        end_cells={end: table.fields[index].cells for end, index in indexes.items()},
    )
    fields = [joined if i == first else f for i, f in enumerate(table.fields) if i not in dropped]
    slots = {table.fields[i].name: Slot(name, "cell" if e[1:] else e[0]) for i, e in ends.items()}
    layout = replace(
        table.layout,
        slots=tuple(slots.get(slot.name, slot) for slot in table.layout.slots),
        top_slots=tuple(slots.get(slot.name, slot) for slot in table.layout.top_slots),
    )
    id_index = table.id_index and table.id_index - sum(i < table.id_index for i in dropped)
    return replace(table, fields=fields, layout=layout, id_index=id_index)


def _refuse_unknown_brackets(table: NormalizedTable, name: str, keys: Keys) -> None:
    """Refuse a `marginal` attribute that has no entry in `ranges`, and no column of ranges."""
    cells = {field.name: field.cells for field in table.fields if field.name}
    own = build_name_matcher(cells)(name)
    if own and not all(is_limit(cell) or not cell for cell in cells[own]):
        return
    banded = [column for column in cells if all(map(parse_band, cells[column][:2]))]
    pair = next((ends for ends in pairwise(cells) if is_band_pair(cells, *ends)), ())
    limits = [own] if own else [*pair] or [*filter(is_bound_name, cells)] or [*cells][:1]
    if banded and not own:
        remedy = f"Use {format_ranges_setting(name, {'from': banded[0], 'to': banded[0]})}."
    elif len(limits) > 1:
        remedy = describe_shared_end_remedy(name, *limits[:2])
    else:
        lower = format_ranges_setting(name, {"from": limits[0]})
        upper = format_ranges_setting(name, {"to": limits[0]})
        remedy = f"For lower limits, use {lower}. For upper limits, use {upper}."
    problem = f"`marginal` needs the limits of the brackets of {quote(name)}"
    raise RulegenError(problem, remedy, keys.locations["marginal"] or table.location)
