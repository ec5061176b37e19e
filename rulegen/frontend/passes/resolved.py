"""What the second pass gives: decisions with the names that they use, in dependency order."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from msgspec import Struct

from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.sources.row_source import RowSource
from rulegen.datatypes.shapes import ListShape, RecordShape
from rulegen.errors import RulegenError
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.column_roles import ColumnRoles
from rulegen.frontend.passes.inclusion import IncludedModel
from rulegen.frontend.passes.optional_records import OptionalRecord
from rulegen.frontend.passes.parsed import DecisionSpec, FormulaText, ParsedSpec
lazy from rulegen.frontend.tables.reader import ScannedTable
lazy from rulegen.frontend.tables.text import TableText

Declarations = Mapping[str, ColumnDeclaration]
type Body = FormulaText | IncludedModel | ExampleColumns | TableText | ScannedTable
"""A `type` statement is evaluated lazily, so that examples never import the table reader."""


class ExampleColumns(NamedTuple):
    source: RowSource
    roles: ColumnRoles
    computed: Sequence[str]
    """The results to learn on that are no columns, and so have to be computed for each row."""
    is_kind_guessed: bool


class ResolvedDecision(Struct, frozen=True, eq=False):
    spec: DecisionSpec
    name: str
    body: Body
    """A TableText stands here only until the policy's names are known, and it can be scanned."""
    results: Sequence[str]
    declarations: Declarations
    """Of its results. The fields of a formula's records are not known yet."""
    columns: Sequence[str] = ()
    """The inputs and the results that it tests, which under `for_each` include short names."""
    header: Sequence[str] = ()
    """Every column of its rows."""
    is_outcome_guessed: bool = False
    """Whether it is named after its last column, as nothing names it or its outcome."""
    input_paths: Mapping[str, str] = {}
    """The path of each of `columns` that is a scalar of the inputs."""
    formula_names: Sequence[str] = ()
    uses: Sequence[str] = ()
    """The inputs and the results that it needs, with each record or list as one."""
    carried: Sequence[str] = ()
    """The `for_each` decisions that are fields of the items that its formula gives."""
    calls: Sequence[str] = ()
    error: RulegenError | None = None
    """An error in resolving it, to be raised once the formula that gives its list has compiled."""

    @property
    def table(self) -> ScannedTable | None:
        is_table = not isinstance(self.body, FormulaText | IncludedModel | ExampleColumns)
        return cast("ScannedTable", self.body) if is_table else None


class ResolvedSpec(Struct, frozen=True):
    parsed: ParsedSpec
    decisions: Sequence[ResolvedDecision]
    """In dependency order."""
    names: Scope
    """It parses the policy's formulas, and has no types."""
    inputs: tuple[str, ...]
    shapes: Mapping[str, RecordShape | ListShape]
    optional_records: Sequence[OptionalRecord]
    declarations: Declarations
    operands: frozenset[str]
    """The names that formulas use, those of preconditions too."""
    calls: Sequence[str]
    outputs: tuple[str, ...]
    notes: Sequence[str]
