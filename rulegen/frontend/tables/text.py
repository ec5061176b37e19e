"""A hand-written table as columns of text, and the errors that are found in its cells."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.data.columns.column import Column, build_column
from rulegen.data.columns.conventions import ColumnContext
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.row_source import RowSource
from rulegen.datatypes.formatting import format_count, format_list
from rulegen.errors import Finding, RulegenError, SourceLocation, suggest_match
from rulegen.frontend.column_roles import ColumnRoles, make_unnamed_column_error
from rulegen.frontend.keys import Keys
from rulegen.frontend.tables.layouts.normalized import NormalizedTable, SourceColumn, TableField
from rulegen.model.rules.table import HitPolicy, Layout, Role, Slot
lazy from rulegen.frontend.lint.headings import is_row_counter

LocatedCells = Sequence[tuple[str, SourceLocation]]

_MAX_REPORTED_ERRORS = 20


class TableText(Struct, frozen=True, kw_only=True, dict=True):
    """A table with its layout and its file's quoting removed, and no cell interpreted yet."""

    location: SourceLocation
    """That of its header."""
    keys: Keys
    options: ReadOptions
    fields: Mapping[str, TableField] = {}
    """By name, in the spec's spelling, without the ignored columns."""
    rule_positions: Sequence[tuple[int, str]] = ()
    """Each rule's line, and its column if it has no line to itself."""
    declarations: Mapping[str, ColumnDeclaration] = {}
    """What the spec declares of some columns, outcomes included."""
    layout: Layout = Layout()
    multiline_cells: Mapping[str, str] = {}
    """As in `RawSheet`."""
    inputs: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    annotations: Mapping[Role, str] = {}
    """The columns of ids and of notes. `classify_columns` completes these three roles."""
    notes: Sequence[str] = ()
    long_form: tuple[SourceColumn, ...] = ()
    """As in `NormalizedTable`."""
    findings: Sequence[Finding] = ()
    """The faults of its thresholds and ranges."""

    @cached_property
    def columns(self) -> Mapping[str, Sequence[str]]:
        return {name: field.cells for name, field in self.fields.items()}

    @property
    def hit_policy(self) -> HitPolicy:
        return self.keys.get("hit_policy") or "any"

    @property
    def context(self) -> ColumnContext:
        return ColumnContext(self.options, self.layout.delimiter)

    def get_declaration(self, name: str) -> ColumnDeclaration:
        return self.declarations.get(name) or ColumnDeclaration(name)

    def list_cells(self, name: str) -> LocatedCells:
        return [*zip(self.columns[name], self.fields[name].locations, strict=True)]

    def locate_first_uses(self, name: str) -> dict[str, SourceLocation]:
        return dict(reversed(self.list_cells(name)))

    def filter_rules(self, mask: Sequence[bool]) -> TableText:
        fields = {name: field.filter_rules(mask) for name, field in self.fields.items()}
        return replace(self, fields=fields, rule_positions=[*compress(self.rule_positions, mask)])

    def locate_default(self) -> SourceLocation:
        return self.keys.locations["default"] or SourceLocation(self.location.file)

    def read_defaults(self) -> dict[str, str]:
        """Return the text of the `default` for each outcome, if the table has one."""
        if (default := self.keys.get("default")) is None:
            return {}
        default = (default,) if isinstance(default, str) else default
        outcomes, location = self.outcomes, self.keys.locations["default"]
        names = format_list([*map(quote, outcomes)], "and")
        if isinstance(default, Mapping):
            if unknown := [name for name in default if name not in outcomes]:
                remedy = f"{suggest_match(unknown[0], outcomes)}Give a value for {names}."
                raise RulegenError(f"{quote(unknown[0])} is not an outcome", remedy, location)
            default = [default[name] for name in outcomes if name in default]
        elif len(default) == 1 < len(outcomes):
            default = [value.strip() for value in default[0].split(",")]
        if len(default) != len(outcomes):
            problem = f"`default` has {format_count(len(default), 'value')}"
            raise RulegenError(problem, f"Give one value each for {names}.", location)
        return dict(zip(outcomes, default, strict=True))


class CellErrors(list[RulegenError]):
    """Collects the errors in the cells of `table`, so that one run reports them all."""

    def __init__(self, table: TableText) -> None:
        self.prefix = "column " if table.layout.shape == "rows" else ""
        self.hint = ""
        """A setting that may fix them all."""

    def add(self, name: str, text: str, error: RulegenError, location: SourceLocation) -> None:
        cell = quote(text) if text else "the empty cell"
        problem = f"{cell} in {self.prefix}{quote(name)}: {error.problem}"
        self.append(RulegenError(problem, error.remedy, location))

    def raise_all(self) -> None:
        """Raise the first error, if any, with each other distinct problem after its remedy."""
        by_problem: dict[str, list[RulegenError]] = {}
        for error in sorted(self, key=lambda error: (error.place and error.place.line) or 0):
            by_problem.setdefault(error.problem, []).append(error)
        merged = []
        for problem, (first, *repeats) in by_problem.items():
            suffix = f" ({len(repeats) + 1:,} rows have such a cell)" if repeats else ""
            merged.append(RulegenError(problem + suffix, first.remedy, first.place))
        if merged:
            first, *rest = merged
            remedy = f"{self.hint}\n  Otherwise: {first.remedy}" if self.hint else first.remedy
            lines = [remedy, *map(str, rest[:_MAX_REPORTED_ERRORS])]
            if hidden := rest[_MAX_REPORTED_ERRORS:]:
                lines.append(f"... and {format_count(len(hidden), 'more cell')}")
            raise RulegenError(first.problem, "\n".join(lines), first.place)


def build_table_text(
    table: NormalizedTable, source: RowSource, roles: ColumnRoles, keys: Keys
) -> TableText:
    """Return the columns that have a role, and the rules that have anything in those."""
    notes = []
    for index in roles.unnamed_indexes:
        field = table.fields[index]
        if index == 0 and is_row_counter(field.cells):  # An index that pandas or R saved.
            notes.append("Left out the first column, which has no name and only numbers the rows.")
            continue
        for cell, location in zip(field.cells, field.locations, strict=True):
            if cell:
                raise make_unnamed_column_error(index, cell, location)
    fields = {name: table.fields[index] for name, index in roles.indexes.items()}
    source_cells = (column.cells for field in fields.values() for column in field.source_columns)
    if not any(mask := [*map(any, zip(*source_cells, strict=True))]):
        raise RulegenError("the table has no rows", "Add a row for each rule.", source.location)
    names = {field.name: name for field, name in zip(table.fields, roles.header, strict=True)}
    slots, top_slots = (
        tuple(Slot(names.get(slot.name, slot.name), slot.form) for slot in slots)
        for slots in (table.layout.slots, table.layout.top_slots)
    )
    id_column = None if table.id_index is None else roles.header[table.id_index]
    conditions = {name: ColumnDeclaration(name) for name in source.conditions}
    text = TableText(
        location=source.location,
        keys=keys,
        options=keys.build_read_options(),
        fields=fields,
        rule_positions=table.rule_positions,
        declarations=conditions | roles.declarations,
        layout=replace(table.layout, slots=slots, top_slots=top_slots),
        multiline_cells=table.multiline_cells,
        notes=notes,
        long_form=table.long_form,
        findings=table.findings,
        outcomes=roles.outcomes,
        annotations={"id": id_column} if id_column and id_column in fields else {},
    )
    return text if all(mask) else text.filter_rules(mask)


def build_located_column(name: str, cells: LocatedCells) -> Column:
    """Return texts from anywhere in a spec or its table as a column, to be typed as one."""
    column = build_column(name, "", [text for text, _ in cells], np.arange(len(cells)))
    return replace(column, locations=[location for _, location in cells])
