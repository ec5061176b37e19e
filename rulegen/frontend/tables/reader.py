"""Reads a hand-written table's text as attributes, outcomes and a Rule for each row.

`scan_table` finds the names that the table uses, and the type that its cells suggest for each
input. `read_table` reads the rows, once the policy has typed those names. Each reads all the cells
before it raises, so that one run names all the mistyped ones.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.data.cells.scalars import build_name_matcher, quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes import Attribute, Outcome, ValueSet
from rulegen.datatypes.cell_syntax import unquote
from rulegen.datatypes.types import CATEGORY
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.expr.errors import FormulaError
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.lint import ambiguity, typos
from rulegen.frontend.lint.table_columns import check_input_columns, describe_gap_hint
from rulegen.frontend.rule_set_spec import TypedRows
from rulegen.frontend.tables.columns import build_source_layout, detect_wildcard, read_rule_ids
from rulegen.frontend.tables.conditions import (
    ConditionColumn,
    list_cell_values,
    read_conditions,
    read_result_conditions,
)
from rulegen.frontend.tables.formulas import (
    add_cell_position,
    is_formula_condition,
    refuse_misread_numbers,
)
from rulegen.frontend.tables.outcomes import OutcomeCells, read_outcome, scan_outcome
from rulegen.frontend.tables.rates.bins import (
    find_bin_gaps,
    is_zero_result,
    refuse_bin_gaps,
    refuse_overlapping_bins,
)
from rulegen.frontend.tables.rates.marginal import compile_brackets
from rulegen.frontend.tables.rates.reader import resolve_amounts
from rulegen.frontend.tables.text import CellErrors, TableText
from rulegen.model import Condition, Result, Rule
from rulegen.model.rules.table import Table


class ScannedTable(NamedTuple):
    """A table whose formulas are separated from its values, and whose syntax is valid."""

    text: TableText
    ids: Sequence[str]
    wildcard: str
    value_cells: Mapping[str, Counter[str]]
    """For each condition column, the row count of each cell that holds no formula."""
    formula_cells: Sequence[tuple[str, str]]
    """The column and the text of each other distinct condition."""
    inferred: Mapping[str, ConditionColumn]
    """The columns that test inputs, typed from this table alone."""
    outcomes: Sequence[OutcomeCells]

    def list_formulas(self) -> Iterator[tuple[str, str | None]]:
        """Yield the text of each formula, with its column if it is a condition."""
        yield from ((text, name) for name, text in self.formula_cells)
        for outcome in self.outcomes:
            yield from ((formula, None) for formula in outcome.formulas.values())

    def list_values(self, column: str) -> list[str]:
        """Return the texts that the cells of `column` name."""
        return list_cell_values(self.value_cells.get(column, ()))

    def suggest_inputs(self) -> Iterator[Attribute]:
        """Yield each input that has a type, or a cell that names a value or a blank."""
        for name, column in self.inferred.items():
            is_typed = self.text.get_declaration(name).type is not None
            if column.value_cells or column.attribute.optional or is_typed:
                yield column.attribute


def scan_table(
    table: TableText, outcomes: Iterable[ColumnDeclaration], scope: Scope, results: Collection[str]
) -> ScannedTable:
    """Scan `table`, given its `outcomes`, and the `results` in `scope`, which are no inputs."""
    table = resolve_amounts(table, outcomes := [*outcomes])
    errors = CellErrors(table)
    wildcard = detect_wildcard(table, errors)
    value_cells, formula_cells, inferred = {}, [], {}
    for name in table.inputs:
        counts, declaration = Counter(table.columns[name]), table.get_declaration(name)
        for text in [text for text in counts if is_formula_condition(text, declaration, scope)]:
            formula_cells.append((name, text))
            del counts[text]
        value_cells[name] = counts
        if name not in results:
            column = read_conditions(declaration, counts, table.locate_first_uses(name), table)
            inferred[name] = _check_cells(table, declaration, counts, column, scope, errors)
    check_input_columns(table, inferred, errors)
    scanned = [scan_outcome(table, declaration, scope, errors) for declaration in outcomes]
    ids = read_rule_ids(table, errors)
    errors.raise_all()
    return ScannedTable(table, ids, wildcard, value_cells, formula_cells, inferred, scanned)


def read_table(scanned: ScannedTable, scope: Scope, *, is_per_item: bool = False) -> TypedRows:
    """Return the rules of a table. `scope` must have the type of every name that it uses."""
    table, ids, errors = scanned.text, scanned.ids, CellErrors(scanned.text)
    columns = {name: _read_typed_column(scanned, name, scope, errors) for name in table.inputs}
    tests = {name: _build_conditions(column) for name, column in columns.items()}
    for name, text in scanned.formula_cells:
        try:
            refuse_misread_numbers(text, table.options.decimal)
            comparison, expected = scope.compile_comparison(name, text)
            tests[name][text] = Condition(comparison, ValueSet.from_indexes([expected]))
        except FormulaError as error:
            location = table.locate_first_uses(name)[text]
            errors.add(name, text, add_cell_position(error, text, text), location)
    errors.raise_all()
    by_row = zip(*(map(tests[name].get, table.columns[name]) for name in tests), strict=True)
    conditions = [tuple(filter(None, row)) for row in by_row] or [()] * len(ids)
    outcome_cells, scale = scanned.outcomes, None
    if marginal := table.keys.get("marginal"):
        attribute = _get_marginal_attribute(table, marginal, columns)
        compiled = compile_brackets(table, attribute, ids, conditions, outcome_cells)
        conditions, outcome_cells, scale = compiled
    regions = [{test.attribute.name: test.values for test in row} for row in conditions]
    if table.long_form:
        refuse_overlapping_bins(table, (column.attribute for column in columns.values()), regions)
    read = (read_outcome(table, column, regions, scope) for column in outcome_cells)
    outcomes, labels, label_notes = zip(*read, strict=True)
    _check_hit_policy(scanned, outcomes)
    results = [*map(Result.from_labels, *labels, strict=True)]
    default = results[-1] if "default" in table.keys.values else None
    if table.long_form and default and is_zero_result(default):
        default = None  # A sum adds 0 for a value in no bin, so this needs no rule.
    elif table.long_form and (is_per_item or table.keys.get("gaps") != "allow"):
        gaps = find_bin_gaps(table, (column.attribute for column in columns.values()), regions)
        refuse_bin_gaps(gaps, is_per_item=is_per_item)
    notes = table.columns.get(table.annotations.get("note", ""), [""] * len(ids))
    source_layout, cells = build_source_layout(table)
    rows = zip(ids, conditions, results, table.rule_positions, notes, cells, strict=False)
    attributes = {name: column.attribute for name, column in columns.items()}
    attributes |= {t.attribute.name: t.attribute for c in tests.values() for t in c.values()}
    negations, unreachable_notes = set(), dict[str, list[str]]()
    for name, column in columns.items():
        for id, cell in zip(ids, table.columns[name], strict=True):
            if cell in column.negated_cells:
                negations.add((id, name))
            if cell in column.unknown_value_notes:
                unreachable_notes.setdefault(id, []).extend(column.unknown_value_notes[cell])
    data = Table(
        file=table.location.file,
        attributes=tuple(attributes.values()),
        outcomes=outcomes,
        rows=tuple(
            Rule(id, when, then, None, None, line, unquote(note).text, column, display_cells)
            for id, when, then, (line, column), note, display_cells in rows
        ),
        hit_policy=table.hit_policy,
        gaps=table.keys.get("gaps", "error"),
        gap_hint=describe_gap_hint(table, scanned.inferred),
        default=default,
        undeclared=frozenset(n for n in scanned.inferred if not table.get_declaration(n).type),
        # The gaps of a scorecard have been refused or allowed above.
        partial_bands=frozenset(
            columns if table.long_form else table.keys.get_names("partial_bands")
        ),
        negations=frozenset(negations),
        ranked=frozenset(c.declaration.name for c in scanned.outcomes if c.declaration.values),
        unreachable_notes=unreachable_notes,
        layout=replace(table.layout, wildcard=scanned.wildcard, decimal=table.options.decimal),
        source_layout=replace(source_layout, marginal=scale),
    )
    all_notes = (table.notes, *(column.notes for column in scanned.inferred.values()), *label_notes)
    return TypedRows(tuple(columns), data.attributes, outcomes, data, [*x for x in all_notes])


def _get_marginal_attribute(
    table: TableText, name: str, columns: Mapping[str, ConditionColumn]
) -> Attribute:
    if (column := build_name_matcher(columns)(name)) is None:
        problem = f"`marginal` names {quote(name)}, which is no condition of this table"
        raise RulegenError(problem, "Remove it from `ignore` and `outcome`.", table.location)
    return columns[column].attribute


def _check_hit_policy(scanned: ScannedTable, outcomes: Sequence[Outcome]) -> None:
    policy = scanned.text.hit_policy

    def refuse(problem: str, remedy: str) -> None:
        raise RulegenError(f"`hit_policy: {policy}` {problem}", remedy, scanned.text.location)

    for outcome in outcomes:
        is_invalid = not outcome.type.is_numeric if policy == "sum" else outcome.type.is_enumerated
        if policy in {"sum", "min", "max"} and is_invalid:
            remedy = "Write numbers there, or set `hit_policy: collect` or `priority`."
            refuse(f"needs numbers, and {quote(outcome.name)} holds others", remedy)
    if policy == "count" and (scanned.text.keys.get("default") or outcomes[1:]):
        refuse("takes one outcome column and no `default`", "With no row, it gives 0.")
    ranked = [column for column in scanned.outcomes if column.declaration.values]
    if policy == "priority" and (not ranked or any(column.formulas for column in ranked)):
        name = quote(outcomes[0].name)
        remedy = f"List the `values` of {name} under `attributes`, highest first."
        refuse("needs an outcome whose values are declared, and are no formulas", remedy)


def _read_typed_column(
    scanned: ScannedTable, name: str, scope: Scope, errors: CellErrors
) -> ConditionColumn:
    """Read the column `name` against the attribute that it has in `scope`."""
    table, attribute = scanned.text, scope.attributes.get(name)
    if attribute is None or scope.types[name].is_list:
        raise _make_column_error(name, scope, table.location)
    if (inferred := scanned.inferred.get(name)) and inferred.attribute == attribute:
        return inferred
    counts, locations = scanned.value_cells[name], table.locate_first_uses(name)
    declaration = ColumnDeclaration.from_attribute(attribute)
    if inferred:
        column = read_conditions(declaration, counts, locations, table, attribute)
    else:
        column = read_result_conditions(attribute, counts, locations, table)
    return _check_cells(table, declaration, counts, column, scope, errors)


def _make_column_error(name: str, scope: Scope, location: SourceLocation | None) -> RulegenError:
    """Return the error for a column `name` that is no scalar of `scope`."""
    holder, _, field = name.rpartition(".")
    prefix = f"{name}."
    fields = [key.removeprefix(prefix) for key in scope.attributes if key.startswith(prefix)]
    if scope.is_list(name):
        problem = f"{quote(name)} is a list, so no cell can test it"
        remedy = f"Add a decision such as `count({name})`, and test that."
        if holder and scope.is_list(holder):
            remedy += f" To test each item, set `for_each: {holder}` and name the column `{field}`."
        else:
            column = fields[0] if fields else "item"
            remedy += f" To test each item, set `for_each: {name}` and name a column `{column}`."
    elif fields:
        problem = f"{quote(name)} has several fields or outcome columns, so no cell can test it"
        remedy = f"Test one, as `{name}.{fields[0]}`."
    else:
        problem = f"{quote(holder)} has no field {quote(field)}"
        suggestion = suggest_match(name, scope.attributes)
        remedy = f"{suggestion}Name a field that it has, or add this one."
    return RulegenError(problem, remedy, location)


def _check_cells(
    table: TableText,
    declaration: ColumnDeclaration,
    texts: Iterable[str],
    column: ConditionColumn,
    scope: Scope,
    errors: CellErrors,
) -> ConditionColumn:
    """Add to `errors` the likeliest cause for each invalid one of `texts`, and return `column`."""
    name, values = declaration.name, declaration.values
    is_open = column.attribute.type is CATEGORY and not values and not declaration.kept
    locations = table.locate_first_uses(name)
    for text in texts:
        if (error := column.errors.get(text)) or is_open:
            error = typos.find_formula_error(text, name, scope, error) or error
        display_text = table.multiline_cells.get(text, text)
        if not (display_text.isprintable() or text in values):
            error = ambiguity.find_multiline_error(display_text) or error
        if error:
            errors.add(name, text, add_cell_position(error, text, text), locations[text])
    return column


def _build_conditions(column: ConditionColumn) -> dict[str, Condition]:
    """Return the condition of each cell that rules anything out.

    Where no cell does, as with only `yes` and `-`, those that name values are conditions all
    the same. Otherwise the column would go unchecked, and `no` would pass for `yes`.
    """
    attribute, sets = column.attribute, column.value_sets
    texts = [text for text in sets if sets[text] != attribute.domain] or column.value_cells
    return {text: Condition(attribute, sets[text]) for text in texts if text in sets}
