"""A table whose rules are columns, with the names down the left, as in the classic form."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rulegen.data import limits
from rulegen.data.cells.scalars import build_name_matcher, quote
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.header import classify_heading
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.datatypes.formatting import format_count
from rulegen.datatypes.types import BOOLEAN
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.column_roles import get_annotation_role
from rulegen.frontend.declarations import flatten_declarations, read_attributes
from rulegen.frontend.keys import Keys
from rulegen.frontend.lint.headings import refuse_footnotes
from rulegen.frontend.tables.layouts import normalized, stub
from rulegen.frontend.tables.layouts.marks import (
    find_actions,
    merge_action_rows,
    parse_answers,
    parse_marks,
)
from rulegen.frontend.tables.layouts.normalized import NormalizedTable, SourceColumn, TableField
from rulegen.frontend.tables.layouts.stub import StubEntry
from rulegen.model.rules.table import Layout, Slot


class _ParsedEntry(NamedTuple):
    """An entry with its answers or marks converted to `true` and `false`."""

    entry: StubEntry
    cells: Sequence[str]
    slot: Slot
    is_outcome: bool


def read_columns(sheet: RawSheet, keys: Keys, options: ReadOptions) -> NormalizedTable:
    lines, labels = normalized.read_sheet_rows(sheet, options)
    width = stub.measure_stub_width(lines)
    entries, labels = [*stub.iter_stub_entries(lines, width, sheet.file)], labels[width:]
    if len(entries) < 2 or not labels:
        remedy = "Put the names down the left, and each rule in a column to their right."
        raise RulegenError("this table has no columns of rules", remedy, SourceLocation(sheet.file))
    limits.TABLE_ROWS.check(len(labels), SourceLocation(sheet.file))
    for key in ("ignore", "outcome"):
        keys.split_names(key, (entry.name for entry in entries))

    # With no heading after it, `Conditions` would run on over the outcomes.
    if classify_heading(entries[-1].section) == "in":
        entries = [entry._replace(section="") for entry in entries]
    parsed = [*_parse_entries(entries, keys)]
    layout, fields = _build_layout(sheet, parsed), []
    for index, ((name, line, section, _), cells, _, _) in enumerate(parsed):
        locations = [layout.locate_cell(sheet.file, line.number, label) for label in labels]
        column = SourceColumn(name, line.display_cells, index, section)
        fields.append(TableField(name, cells, locations, (column,)))
    fields, notes = _apply_outcomes(parsed, fields, keys)
    first = entries[0].line.number
    return NormalizedTable(
        location=entries[0].location,
        fields=fields,
        rule_positions=[(first, label) for label in labels],
        layout=layout,
        id_index=0 if entries[0].name == stub.ID_ENTRY_NAME else None,
        notes=(*sheet.notes, *notes),
    )


def _parse_entries(entries: Sequence[StubEntry], keys: Keys) -> Iterator[_ParsedEntry]:
    declarations = flatten_declarations(read_attributes(keys))
    is_ignored = build_name_matcher(keys.get_names("ignore"))
    match_declared = build_name_matcher(declarations)
    candidates = [e for e in entries if e.name != stub.ID_ENTRY_NAME and not is_ignored(e.name)]
    candidates = [entry for entry in candidates if not get_annotation_role(entry.name)]
    refuse_footnotes(candidates)
    actions = _select_actions(candidates, keys.get_names("outcome"))
    action_names = {entry.name for entry in actions}
    condition_names = {entry.name for entry in candidates} - action_names
    marks = {*entry.words for entry in actions}
    answers = {*entry.words for entry in candidates if entry.name in condition_names}
    for entry in entries:
        type = declarations[name].type if (name := match_declared(entry.name)) else None
        is_action = entry.name in action_names
        may_be_boolean = entry.name in condition_names and type in {None, BOOLEAN}
        if is_action and (cells := parse_marks(entry, marks)):
            yield _ParsedEntry(entry, cells, Slot(entry.name, "mark"), is_action)
        elif may_be_boolean and (cells := parse_answers(entry, answers)):
            yield _ParsedEntry(entry, cells, Slot(entry.name, "yes/no"), is_action)
        else:
            yield _ParsedEntry(entry, entry.line.cells, Slot(entry.name), is_action)


def _select_actions(entries: Sequence[StubEntry], outcomes: Sequence[str]) -> list[StubEntry]:
    """Return the entries that decide. If the spec names them all, it must leave out no action."""
    names, is_listed = build_name_matcher(e.name for e in entries), build_name_matcher(outcomes)
    if not outcomes or not all(map(names, outcomes)):
        return find_actions(entries)
    for entry in entries:
        if classify_heading(entry.section) == "out" and not is_listed(entry.name):
            raise RulegenError(
                f"{quote(entry.name)} is under {quote(entry.section)}, but `outcome` leaves it out",
                "Add it to `outcome`, or list it under `ignore`.",
                entry.location,
            )
    return [entry for entry in entries if is_listed(entry.name)]


def _build_layout(sheet: RawSheet, parsed: Sequence[_ParsedEntry]) -> Layout:
    """Return a slot for each line that a new column must fill, headings and empty lines too."""
    lines, slots = [item.entry.line.number for item in parsed], [item.slot for item in parsed]
    by_line = dict(zip(lines, slots, strict=True))
    if len(by_line) == len(lines):  # In a spec, rows can share a line.
        first, last = lines[0], lines[-1]
        lines = [*range(first, last + 1)]
        if sheet.dialect in {"lists", "markdown"}:
            lines = [line for line, _ in sheet.rows if first <= line <= last]
        slots = [by_line.get(line, Slot("")) for line in lines]
    return Layout(
        shape="columns",
        slots=tuple(slots),
        lines=tuple(lines),
        dialect=sheet.dialect,
        delimiter=sheet.delimiter,
    )


def _apply_outcomes(
    parsed: Sequence[_ParsedEntry], fields: list[TableField], keys: Keys
) -> tuple[list[TableField], list[str]]:
    """Set `outcome` if the spec has none. Return the fields, with marks joined, and any note."""
    marked = [f for f, item in zip(fields, parsed, strict=True) if item.slot.form == "mark"]
    outcomes = [item.entry.name for item in parsed if item.is_outcome]
    result = "outcomes that are true or false"
    if merged := merge_action_rows(marked, [f.name for f in fields], keys.get_names("outcome")):
        first, *rest = (field.name for field in marked)
        fields = [merged if f.name == first else f for f in fields if f.name not in rest]
        outcomes = [merged.name if name == first else name for name in outcomes if name not in rest]
        result = f"one outcome, {quote(merged.name)}"
    keys.set_default_outcome(outcomes)
    note = f"Read the {format_count(len(marked), 'row')} of marks as {result}."
    return fields, [note] if marked else []
