"""A DMN model as formulas and tables that use each other by name, still in FEEL's meaning.

Contexts and imports have been resolved: each name is an input, or a step's result.
"""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rulegen.data import limits
from rulegen.data.cells.scalars import clean_text, quote
from rulegen.datatypes.formatting import format_count
from rulegen.datatypes.types import DataType
from rulegen.errors import RulegenError, SourceLocation
from rulegen.expr.parsing.syntax import AstNode, make_name, substitute
from rulegen.expr.rewriting import make_unique_name
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.datatypes.shapes import GraphShapes
from rulegen.frontend.dmn.files.xml import Element
lazy from rulegen.frontend.dmn.calls.library import Library

_MAX_ERROR_COUNT = 20


class Record(Struct, frozen=True):
    """A context, or the result of the table `table_name`, which has several outputs."""

    members: Mapping[str, Value]
    table_name: str = ""


class Function(Struct, frozen=True):
    """`call` takes the arguments, and a name for the result. `expand` always inlines the body."""

    name: str
    parameters: tuple[str, ...]
    call: Callable[[list[Value], str], Value]
    expand: Callable[[list[Value], str], Value]


Value = AstNode | Record | Function
Names = Mapping[str, Callable[[], Value]]
"""The names that an expression can use. Nothing is read until it is used."""

REFUSED = AstNode("refused")
"""Replaces an expression with an error, so that reading can report further errors."""
SUBJECT = AstNode("name", value="?")
"""In a cell, the value of its column."""


def get_step_name(result: AstNode) -> str:
    """Return the name in `result`, which is what `Graph.add_formula` returns, or else ""."""
    node = result.operands[1] if result.operator == "nullable" else result
    return str(node.value) if node.operator == "name" else ""


def bind_subject(node: AstNode, column: str) -> AstNode:
    """Return `node`, a part of a cell, with the name `column` in place of `?`."""
    return substitute(node, {"?": make_name(column)})


class InputChangedError(Exception):
    """The file must be read again, with `declaration` for the input `name`.

    That input has turned out to be a list, or to have the name that a decision was given.
    """

    def __init__(self, name: str, declaration: Input) -> None:
        self.name, self.declaration = name, declaration


class InlineOnlyError(Exception):
    """A call has a meaning that the call of a function in a spec cannot have."""


class Input(Struct, frozen=True):
    item: Item
    element: Element
    """Its declaration, or else the first expression that uses it."""
    is_inferred_list: bool = False


class Entry(Struct, frozen=True):
    """An expression, or a cell's tests as the operands of a `group` or of a `not`."""

    syntax: AstNode
    location: SourceLocation
    is_empty: bool = False
    """Whether it is an output entry without text."""


class TypedValue(NamedTuple):
    """An argument or a result in `decision`, for which `name` declares the type `item`."""

    decision: str
    name: str
    entry: Entry
    item: Item
    call_result: AstNode | None = None
    """The value of the call that it belongs to, if that is a part of a larger expression."""


class Column(Struct, frozen=True):
    """An input or an output of a table."""

    name: str
    element: Element
    type: DataType | None
    allowed: Entry | None
    cells: tuple[Entry | None, ...]
    """One for each rule. An input's cell that any value passes is None."""
    default: Entry | None = None

    @property
    def expressions(self) -> list[AstNode]:
        """The distinct entries, with the default."""
        return [*dict.fromkeys(entry.syntax for entry in (*self.cells, self.default) if entry)]

    @property
    def tests(self) -> list[AstNode]:
        """The unary tests in an input's distinct entries, with its name in place of `?`."""
        return [*bind_subject(cell, self.name).operands for cell in self.expressions]

    @property
    def filled_indexes(self) -> list[int]:
        """The indexes of the rules whose entry in this column is not empty."""
        return [index for index, entry in enumerate(self.cells) if entry and not entry.is_empty]


class Step(Struct, frozen=True, kw_only=True):
    """What will be one decision of the policy."""

    name: str
    element: Element
    inputs: tuple[Column, ...] = ()

    @property
    def entries(self) -> Iterator[Entry]:
        raise NotImplementedError

    @property
    def results(self) -> list[str]:
        return [self.name]

    @property
    def uses(self) -> list[str]:
        return [name for entry in self.entries for name in entry.syntax.names if name != "?"]


class FormulaStep(Step, frozen=True, kw_only=True):
    formula: Entry
    type: DataType | None = None

    @property
    def entries(self) -> Iterator[Entry]:
        yield self.formula


class TableStep(Step, frozen=True, kw_only=True):
    hit_policy: str
    """One of rulegen's, or `output order`."""
    outputs: tuple[Column, ...]
    rules: tuple[Element, ...]
    without_match: Literal["list", "null", "default"] = "list"
    """What other decisions read in place of the table's list if no rule matches."""

    @property
    def entries(self) -> Iterator[Entry]:
        for column in self.inputs:
            yield Entry(make_name(column.name), column.element.location)
        for column in (*self.inputs, *self.outputs):
            yield from filter(None, (*column.cells, column.default))

    @property
    def results(self) -> list[str]:
        return [f"{self.name}.{x.name}" for x in self.outputs] if self.outputs[1:] else [self.name]

    @property
    def returns_list(self) -> bool:
        return self.hit_policy in {"collect", "output order"}

    @property
    def has_unconditional_rule(self) -> bool:
        indexes = range(len(self.rules))
        return any(not any(column.cells[index] for column in self.inputs) for index in indexes)

    def select_rules(self, indexes: Sequence[int]) -> TableStep:
        """Return the table with only the rules at `indexes`, in that order."""

        def select_cells(column: Column) -> Column:
            return replace(column, cells=tuple(column.cells[index] for index in indexes))

        inputs = map(select_cells, self.inputs)
        return replace(
            self,
            inputs=tuple(column for column in inputs if any(column.cells)),
            outputs=tuple(map(select_cells, self.outputs)),
            rules=tuple(self.rules[index] for index in indexes),
        )


class Options(NamedTuple):
    """The spec keys that change how a file is read."""

    gaps: str | None
    is_lenient: bool
    """Whether an input that is not allowed counts as blank, rather than being refused."""
    is_export: bool
    """Whether the `dmn` target wrote the file, whose values then need no further checks."""


class Graph:
    """The `steps` are in topological order."""

    def __init__(self, library: Library) -> None:
        self.library, self.options = library, library.options
        self.typed_values: list[TypedValue] = []
        self.inputs: dict[str, Input] = {}
        self.parameters: Collection[str] = ()
        """In the graph of a function, the inputs that its definition names."""
        self.steps: dict[str, Step] = {}
        self.owners: dict[str, Step] = {}
        """Each step, by its own name and by those of its results."""
        self.decision_elements: dict[str, Element] = {}
        """The decision of the file that a step gives the value of."""
        self.fallback_steps: set[str] = set()
        """The steps that read an input only if no rule sets the variable of that name."""
        self.copied_records: set[str] = set()
        """The inputs that are copied whole, field by field, so that a null one would be lost."""
        self.calendars: dict[str, dict[str, list[str]]] = {}
        """The keys of each decision that is a calendar, and so no step."""
        self.shapes = GraphShapes(self)
        self.null_conditions: dict[str, AstNode] = {}
        """Where each step whose list can be null in FEEL has that value."""
        self.null_outputs: dict[str, SourceLocation] = {}
        """A null entry in an output of contexts, by the name of the result that has its index."""
        self.reserved: dict[str, None] = {}
        self.errors: dict[str, RulegenError] = {}
        self.notes: list[str] = []

    def reserve_name(self, stem: str) -> str:
        """Reserve and return an unused name that starts with `stem`."""
        stem = clean_text(stem).replace("`", "'") or "decision"
        name = make_unique_name(stem, ChainMap[str, Any](self.reserved, self.inputs, self.owners))
        self.reserved[name] = None
        return name

    def add(self, step: Step) -> AstNode:
        """Add `step`, or replace the step of the same name."""
        self.steps[step.name] = step
        limits.DECISIONS.check(len(self.steps), step.element.location)
        self.owners |= dict.fromkeys((step.name, *step.results), step)
        return make_name(step.name)

    def add_input(self, name: str, declaration: Input) -> AstNode:
        """Return the input `name`, which gets `declaration` if it is new."""
        if (name := clean_text(name)) in self.parameters:
            raise InlineOnlyError
        if name not in self.inputs:
            if name in self.owners or name in self.reserved:
                raise InputChangedError(name, declaration)
            self.inputs[name] = declaration
        return make_name(name)

    def add_table(self, step: TableStep) -> Value:
        """Add `step`, and return its one result, or else a record of its results."""
        result = self.add(step)
        keys = (x.element.get("name") or x.element.get("label") for x in step.outputs)
        members = dict(zip(keys, map(make_name, step.results), strict=True))
        return Record(members, step.name) if step.outputs[1:] else result

    def add_formula(
        self, name: str, syntax: AstNode, element: Element, type: DataType | None = None
    ) -> AstNode:
        """Add the step `name`, and return its result. A null list or record keeps its guard."""
        is_guarded = syntax.operator == "nullable" and self.shapes.is_composite(syntax)
        condition = syntax.operands[0] if is_guarded else None
        if condition and self.is_list(syntax):
            self.null_conditions[name], syntax = syntax.operands
        self.shapes.add_step(name, syntax)
        formula = Entry(syntax, element.location)
        result = self.add(FormulaStep(name=name, element=element, formula=formula, type=type))
        return AstNode("nullable", (condition, result)) if condition else result

    def find_formula(self, node: AstNode) -> AstNode | None:
        """Return the formula of the step that `node` names, if it has one."""
        step = self.steps.get(node.value) if node.operator == "name" else None
        return step.formula.syntax if isinstance(step, FormulaStep) else None

    def find_output(self, node: AstNode) -> Column | None:
        """Return the output of a table that `node` names, if the result is one of its entries."""
        step = self.owners.get(node.value) if node.operator == "name" else None
        if isinstance(step, TableStep) and step.hit_policy not in {"sum", "count"}:
            return dict(zip(step.results, step.outputs, strict=True)).get(node.value)
        return None

    def allows_gaps(self, table: TableStep) -> bool:
        """Return whether `table` gives null if no rule matches, rather than a finding."""
        return (self.options.gaps or table.element.get_own("gaps")) == "blank"

    def find_list_table(self, value: Value) -> TableStep | None:
        """Return the table that collects `value`, if `value` is a list."""
        if isinstance(value, Record):
            value = make_name(value.table_name)
        if not isinstance(value, AstNode) or value.operator != "name":
            return None
        step = self.owners.get(value.value)
        return step if isinstance(step, TableStep) and step.returns_list else None

    def is_list(self, syntax: AstNode) -> bool:
        return self.shapes.is_list(syntax)

    def list_used_inputs(self) -> dict[str, None]:
        """Return the inputs that the steps name, in order."""
        names = (
            *(*step.uses for step in self.steps.values()),
            *(*condition.names for condition in self.null_conditions.values()),
        )
        return dict.fromkeys(filter(self.inputs.__contains__, names))

    def prune(self, names: Iterable[str]) -> None:
        """Remove the steps on which none of the results `names` depends."""
        needed = {self.owners[name].name for name in names}
        for step in reversed(self.steps.values()):
            if step.name in needed:
                uses = (*step.uses, *self.null_conditions.get(step.name, REFUSED).names)
                needed.update(self.owners[n].name for n in uses if n in self.owners)
        self.steps = {name: step for name, step in self.steps.items() if name in needed}

    @contextmanager
    def collect_errors(self, decision: str, location: SourceLocation) -> Iterator[None]:
        """Record a RulegenError raised in the block as an error of `decision`, and continue."""
        try:
            yield
        except RulegenError as error:
            problem = f"in {quote(decision)}, {error.problem}"
            located = RulegenError(problem, error.remedy, error.place or location)
            self.errors.setdefault(str(located), located)

    def raise_errors(self) -> None:
        """Raise the recorded errors as one. A repeated error is listed once, with its lines."""
        by_problem: dict[str, list[RulegenError]] = {}
        for error in sorted(self.errors.values(), key=_get_line):
            by_problem.setdefault(error.problem, []).append(error)
        errors, seen_remedies = [], set()
        for first, *others in by_problem.values():
            lines = ", ".join(str(_get_line(error)) for error in others[:8])
            lines += ", ..." if others[8:] else ""
            suffix = f" (also on {'lines' if others[1:] else 'line'} {lines})" if others else ""
            remedy = "" if first.remedy in seen_remedies else first.remedy
            errors.append(RulegenError(first.problem + suffix, remedy, first.place))
            seen_remedies.add(remedy)
        if errors:
            more = [*map(str, errors[1:_MAX_ERROR_COUNT])]
            if omitted_count := len(errors[_MAX_ERROR_COUNT:]):
                more.append(f"... and {format_count(omitted_count, 'more fault')}")
            remedy = "\n".join([errors[0].remedy, *more])
            raise RulegenError(errors[0].problem, remedy, errors[0].place)


def _get_line(error: RulegenError) -> int:
    return (error.place and error.place.line) or 0


def create_unsupported_error(
    construct: str, location: SourceLocation | None = None
) -> RulegenError:
    remedy = "Rewrite it, make its value an input, or name other decisions with `--outcome`."
    return RulegenError(f"rulegen does not support {construct}", remedy, location)
