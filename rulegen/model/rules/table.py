"""A table of rules as its author wrote it, before it has been audited."""

from typing import Literal

from msgspec import Struct

from rulegen.datatypes.attribute import Attribute, Outcome
from rulegen.errors import CellLocation, SourceLocation
from rulegen.model.rules.ranges import End
from rulegen.model.rules.rule import Result, Rule

HitPolicy = Literal["any", "unique", "first", "priority", "collect", "sum", "count", "min", "max"]
"""What it means if several rules match. Under the first four, just one of them decides."""
MULTIPLE_HITS = ("collect", "sum", "count", "min", "max")
Gaps = Literal["error", "allow", "blank"]
"""What it means if no rule matches: it must not happen, the record is refused, or it is blank."""

UNDECIDED = "?"
"""The outcome of a row that is offered for pasting. No table may keep it."""


Shape = Literal["rows", "columns", "matrix"]
"""What one rule is in a table: a row, a column, or a cell."""
Dialect = Literal["delimited", "workbook", "markdown", "lists", "mappings"]
"""What a table is written in. The last two stand in a YAML spec."""
Role = Literal["id", "condition", "outcome", "note"]


class Slot(Struct, frozen=True):
    """One of the cells that the author writes for each rule."""

    name: str
    """The column of the table that it stands for, or nothing for a cell that is left empty."""
    form: End | Literal["cell", "yes/no", "mark"] = "cell"
    """An `End` is one of a range, and a `mark` is the X that picks an action."""


class Layout(Struct, frozen=True, kw_only=True):
    """The syntax of a table's file, in which a missing rule is suggested for pasting."""

    shape: Shape = "rows"
    slots: tuple[Slot, ...] = ()
    """Those of a row from the left, or of a column from the top. In a matrix, its left edge."""
    top_slots: tuple[Slot, ...] = ()
    """The top edge of a matrix."""
    column_ids: tuple[str, ...] = ()
    """The columns of a matrix, by their letters or numbers."""
    lines: tuple[int, ...] = ()
    """The lines that a whole column takes up, if a column holds rules."""
    dialect: Dialect = "delimited"
    delimiter: str | None = "\t"
    wildcard: str = "-"
    """The author's cell for any value."""
    decimal: str | None = None

    def locate_cell(
        self, file: str, line: int | None, column: str, whole: bool = False
    ) -> SourceLocation:
        """Return the location of a cell, or with `whole` that of its rule."""
        if not column:
            return SourceLocation(file, line)
        cell = self.dialect == "workbook" and not (whole and self.shape == "columns")
        return CellLocation(file, line, f"cell {column}{line}" if cell else f"column {column}")


class Heading(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The heading of one of a rule's `cells`."""

    name: str
    role: Role
    text: str = ""
    """The author's own words, if they are not the name, as for the end of a range."""
    group: str = ""
    ends: tuple[End, ...] = ()
    """The ends of a range that its cells hold. Older files have none for `from` and `to`."""


class Bracket(Struct, frozen=True, forbid_unknown_fields=True):
    """What the formulas of one rule of a `marginal` table were compiled from."""

    cell: str
    """Its range between its boundaries, in the ordinary syntax of cells."""
    rates: tuple[str, ...]
    """A decimal for each outcome."""


class WorkedTerm(Struct, frozen=True, forbid_unknown_fields=True):
    """What one bracket adds in a worked case, as exact decimals."""

    rule: str
    part: str
    rate: str
    amount: str


class MarginalScale(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The brackets of the attribute `name` by rule id, and a worked case for `example`."""

    name: str
    brackets: dict[str, Bracket]
    example: str
    terms: tuple[WorkedTerm, ...]
    per: int = 1
    """The count of units that each rate is for."""

    def __hash__(self) -> int:
        return hash((self.name, self.terms))


class SourceLayout(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The author's headings and orientation, which a sheet reproduces."""

    headings: tuple[Heading, ...]
    shape: Shape = "rows"
    down: int = 0
    """How many of a matrix's conditions run down its side. The others run along its top."""
    marginal: MarginalScale | None = None


class Table(Struct, frozen=True, kw_only=True):
    """Rules in the order of their file, each with its line, and all that an audit must know."""

    file: str
    attributes: tuple[Attribute, ...]
    """One for each column of conditions, tested or not, and then each comparison."""
    outcomes: tuple[Outcome, ...]
    rows: tuple[Rule, ...]
    hit_policy: HitPolicy = "any"
    default: Result | None = None
    gaps: Gaps = "error"
    gap_hint: str = ""
    """Other readings of its columns that may close its gaps, for the first finding of one."""
    undeclared: frozenset[str] = frozenset()
    """The attributes whose type and values were inferred from the cells."""
    partial_bands: frozenset[str] = frozenset()
    """The attributes whose rows may leave a hole in a `sum`, however narrow."""
    negations: frozenset[tuple[str, str]] = frozenset()
    """The row's id and the attribute of each `not` cell, which `open` would widen."""
    ranked: frozenset[str] = frozenset()
    """The outcomes whose values were declared, and so have an order of priority."""
    unreachable_notes: dict[str, list[str]] = {}
    """By a row's id, sentences on the values that it names and that its decisions never give."""
    layout: Layout = Layout()
    source_layout: SourceLayout | None = None

    def locate_rule(self, row: Rule) -> SourceLocation:
        return self.layout.locate_cell(self.file, row.line, row.column, whole=True)
