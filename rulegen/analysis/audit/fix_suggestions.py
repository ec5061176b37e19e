"""What to add to a table to close a gap, written as its author writes it and ready to paste."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from itertools import product
from typing import get_args

from rulegen.datatypes import Attribute, Region, ValueSet
from rulegen.datatypes.formatting import format_list, format_truncated, format_value
from rulegen.datatypes.types import NUMBER
from rulegen.expr.comparison import Comparison
from rulegen.model.rules.ranges import LOWER_ENDS, End
from rulegen.model.rules.table import UNDECIDED, Layout, Slot, Table

_MAX_LISTED_CELLS = 8


class _OpenRangeError(Exception):
    """A range of numbers includes or excludes an end, where its columns do the opposite."""


def suggest_gap_fix(table: Table, gap: Region, cells: Mapping[str, str]) -> str:
    """Return the end of the remedy "Set a `default`, or ...". `cells` has the cells of `gap`."""
    layout = table.layout
    inputs = (column.name for column in table.attributes if not isinstance(column, Comparison))
    outcomes = dict.fromkeys((outcome.name for outcome in table.outcomes), UNDECIDED)
    defaults = dict.fromkeys(inputs, layout.wildcard) | dict(cells) | outcomes
    try:
        if layout.shape == "matrix":
            return _suggest_matrix_fix(table, gap, defaults)
        rules = _build_rule_cells(table, layout.slots, gap, defaults)
    except _OpenRangeError as error:
        return (
            f"declare the `places` or the type of `{error}`, as its columns cannot hold the ends "
            "of this gap. To refuse such an input, set `gaps: allow`."
        )
    if layout.shape == "columns":
        marks = any(slot.form == "mark" for slot in layout.slots)
        return _suggest_columns(layout, rules, "X or nothing" if marks else "the outcome")
    return _suggest_rows(layout, rules, "the outcome")


def _suggest_matrix_fix(table: Table, gap: Region, defaults: Mapping[str, str]) -> str:
    layout = table.layout

    def find_intersecting(edge: Sequence[Slot]) -> list[tuple[int | None, str]]:
        names = {slot.name for slot in edge} & gap.keys()
        rows = (r for r in table.rows if all(r.region.get(n, gap[n]) & gap[n] for n in names))
        return [(row.line, row.column) for row in rows]

    lines = sorted({line or 0 for line, _ in find_intersecting(layout.slots)})
    intersected = {column for _, column in find_intersecting(layout.top_slots)}
    if not lines:
        rows = _build_rule_cells(table, layout.slots, gap, defaults)
        return _suggest_rows(layout, [_build_matrix_row(layout, row) for row in rows], "an outcome")
    if not intersected:
        below = [UNDECIDED] * (len(layout.lines) - len(layout.top_slots))
        headings = _build_rule_cells(table, layout.top_slots, gap, defaults)
        columns = [heading + below for heading in headings]
        return _suggest_columns(layout, columns, "an outcome")
    filled = {(row.line, row.column) for row in table.rows}
    cells = product(lines, (column for column in layout.column_ids if column in intersected))
    empty = (cell for cell in cells if cell not in filled)
    if locations := [str(layout.locate_cell(table.file, *position)) for position in empty]:
        return f"write an outcome or `blank` in {format_truncated(locations, _MAX_LISTED_CELLS)}."
    names = [f"line {line}" for line in lines[:_MAX_LISTED_CELLS]]
    return f"widen the edges of {format_list(names)}."


def _build_matrix_row(layout: Layout, side: Sequence[str]) -> list[str]:
    """Return a new row of a matrix. In a text file, it has the empty columns of the others."""
    if layout.dialect == "workbook":
        return [*side, *[UNDECIDED] * len(layout.column_ids)]
    columns = {*map(int, layout.column_ids)}
    first, last = min(columns), max(columns)
    rest = (UNDECIDED if index in columns else "" for index in range(first, last + 1))
    return [*[""] * (first - 1 - len(side)), *side, *rest]


def _build_rule_cells(
    table: Table, slots: Sequence[Slot], gap: Region, defaults: Mapping[str, str]
) -> list[list[str]]:
    """Return the cells of each rule that is needed. Two columns hold only one range each."""
    ranged = [
        a for a in table.attributes if any(Slot(a.name, end) in slots for end in get_args(End))
    ]
    ends = [_format_range_ends(a, gap.get(a.name, a.domain), table.layout) for a in ranged]

    def format_slot(slot: Slot, chosen: Mapping[str, tuple[str, str]]) -> str:
        text = UNDECIDED if slot.form == "mark" else defaults.get(slot.name, "")
        if slot.form in get_args(End) and slot.name in chosen:
            return chosen[slot.name][slot.form not in LOWER_ENDS]
        return {"true": "Y", "false": "N"}.get(text, text) if slot.form == "yes/no" else text

    choices = (dict(zip((a.name for a in ranged), pairs, strict=True)) for pairs in product(*ends))
    return [[format_slot(slot, chosen) for slot in slots] for chosen in choices]


def _format_range_ends(
    attribute: Attribute, values: ValueSet, layout: Layout
) -> list[tuple[str, str]]:
    wildcard, ends = layout.wildcard, []
    if values == attribute.domain:
        return [(wildcard, wildcard)]
    forms = {
        slot.form for slot in (*layout.slots, *layout.top_slots) if slot.name == attribute.name
    }
    # The signs that its columns cannot express.
    others = {"from": ">", "above": ">=", "to": "<", "below": "<="}
    missing = {sign for end, sign in others.items() if end in forms}
    for (start, stop), limits in zip(
        values.iter_spans(), attribute.iter_limits(values), strict=True
    ):
        signs = {*((">=", "<=") if x.operator == "==" else (x.operator,)) for x in limits}
        if attribute.type is NUMBER and attribute.places is None and signs & missing:
            raise _OpenRangeError(attribute.name)
        low = high = wildcard
        if signs & {">", ">="}:
            code = attribute.step_down(start) if "above" in forms else start
            low = format_value(attribute.decode(code))
        if stop is not None and signs & {"<", "<="}:
            code = stop if "below" in forms else attribute.step_down(stop)
            high = format_value(attribute.decode(code))
        mark = layout.decimal if attribute.type is NUMBER else None
        ends.append((low.replace(".", mark or "."), high.replace(".", mark or ".")))
    return [*ends, ("blank", "blank")] if values.blank else ends


def _suggest_rows(layout: Layout, rules: Sequence[Sequence[str]], outcome: str) -> str:
    subject = "these rows" if rules[1:] else "this row"
    lines = "\n".join(_format_line(layout, cells) for cells in rules)
    return f"add {subject} with {outcome} in place of `{UNDECIDED}`:\n{lines}"


def _suggest_columns(layout: Layout, rules: Sequence[Sequence[str]], outcome: str) -> str:
    subject = "these columns" if rules[1:] else "this column"
    plain = Layout(delimiter=layout.delimiter if layout.dialect == "delimited" else None)
    rows = zip(*rules, strict=True)
    lines = "\n".join(_format_line(plain, cells) if any(cells) else "" for cells in rows)
    start = f"from line {layout.lines[0]} down"
    return f"add {subject} {start}, with {outcome} in place of `{UNDECIDED}`:\n{lines}"


def _format_line(layout: Layout, cells: Sequence[str]) -> str:
    """Return cells as a line of the table's own file."""
    if layout.dialect in {"lists", "mappings"}:
        keyed = dict(zip((slot.name for slot in layout.slots), cells, strict=False))
        row = keyed if layout.dialect == "mappings" else cells
        return f"  - {json.dumps(row, ensure_ascii=False)}"
    if layout.dialect == "markdown":
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
    line = io.StringIO()
    empty = " " if layout.delimiter == " " else ""
    csv.writer(line, delimiter=layout.delimiter or "\t").writerow(cell or empty for cell in cells)
    return line.getvalue().removesuffix("\r\n")
