"""What `parse_spec` gives: a spec with checked keys, and with each source of rows opened."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.sources.row_source import RowSource
from rulegen.datatypes.calendar import Calendar
from rulegen.errors import RulegenError, SourceLocation
from rulegen.expr.parsing.lexer import FormulaLexer
from rulegen.frontend.declarations import Declaration, DeclaredShape
from rulegen.frontend.keys import Keys
lazy from rulegen.frontend.loading.yaml_document import YamlScalar
lazy from rulegen.frontend.tables.layouts.normalized import NormalizedTable

type _OptionalTable = NormalizedTable | None
"""Evaluated lazily, so that examples never import the table layouts."""


class FormulaText(NamedTuple):
    subject: str
    """What messages call it."""
    text: str
    raw: Any
    """The value of the key. From YAML, it has the source position of each character."""
    location: SourceLocation | None

    def restore_line_breaks(self, lexer: FormulaLexer) -> str:
        """Return `text` with the line breaks that YAML folded, except within a token."""
        if not (columns := isinstance(self.raw, YamlScalar) and self.raw.find_line_starts()):
            return self.text
        shift, margin = self.raw.find(self.text[:1]), min(columns.values())
        text = self.text
        for offset in sorted({token.offset for token in lexer.tokenize(text)}, reverse=True):
            before = text[:offset].rstrip(" ")
            if offset + shift in columns and before != text[:offset] and before[-1:] != "\n":
                text = f"{before}\n{' ' * (columns[offset + shift] - margin)}{text[offset:]}"
        return text

    def locate_error(self, error: RulegenError) -> RulegenError:
        """Return an error in `text` with its subject, and its line and column in the spec."""
        offset, location = getattr(error, "offset", 0), self.location
        column = offset + 1
        if location and hasattr(self.raw, "locate_offset"):
            line, column = self.raw.locate_offset(self.raw.find(self.text[:1]) + offset)
            location = SourceLocation(location.file, line)
        problem = f"in {self.subject}, {error.problem} (column {column})"
        return RulegenError(problem, error.remedy, location)


class Rows(NamedTuple):
    """A table or examples. Only the header of examples has been read."""

    source: RowSource
    table: _OptionalTable
    is_kind_guessed: bool


DecisionBody = FormulaText | Rows | Path


class DecisionSpec(Struct, frozen=True, eq=False):
    name: str
    """Empty if the spec has no `decisions`, as such a decision is named after its outcome."""
    keys: Keys
    location: SourceLocation | None
    body: DecisionBody
    """A path is that of a `model`."""
    declarations: Mapping[str, ColumnDeclaration]
    """Those under the decision itself."""
    shapes: Mapping[str, DeclaredShape]
    """The records and the lists under it, which belong to the whole policy."""
    expect: RowSource | None
    derived: Sequence[DecisionSpec] = ()
    """The formulas under its `derive`, which are decisions of the policy too."""

    @property
    def loop(self) -> str:
        """The list under `for_each`, or else ""."""
        return str(self.keys.get("for_each", ""))


class PreconditionSpec(NamedTuple):
    formula: FormulaText
    note: str
    problem: str = ""
    required: tuple[str, ...] = ()


class FunctionHeading(NamedTuple):
    """The entry of a function under `functions`."""

    keys: Keys
    location: SourceLocation | None


class ParsedSpec(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    path: Path | None
    """The spec's own file. Rows in memory and standard input have none."""
    files: tuple[Path, ...]
    """Every file that was read, none of which a build may write over."""
    source: str
    """The name of the file that holds the decisions, or else the rows."""
    keys: Keys
    declarations: Mapping[str, Declaration]
    """Those at the top. Those of a function are its parameters."""
    decisions: Sequence[DecisionSpec]
    preconditions: Sequence[PreconditionSpec]
    calendars: Mapping[str, Calendar] = {}
    functions: Sequence[ParsedSpec] = ()
    """Each is a policy. Without `decisions`, it has one decision, of the function's name."""
    function: FunctionHeading | None = None
    expect: RowSource | None = None
    notes: Sequence[str] = ()

    @property
    def location(self) -> SourceLocation | None:
        return SourceLocation(str(self.path)) if self.path else None

    @property
    def is_function(self) -> bool:
        return self.function is not None

    @property
    def included_paths(self) -> list[Path]:
        """The file of each `model` of a decision or a function."""
        bodies = (d.body for spec in (self, *self.functions) for d in spec.decisions)
        return [*dict.fromkeys(body for body in bodies if isinstance(body, Path))]
