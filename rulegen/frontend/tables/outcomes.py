"""Reads an outcome column of a hand-written table: labels, formulas and blanks."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from rulegen.data.cells.scalars import fold_text
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.columns.outcomes import read_labels
from rulegen.datatypes import Outcome, Region
from rulegen.datatypes.cell_syntax import QUOTING_HINT, unquote
from rulegen.datatypes.types import CATEGORY, NULL_TYPE, NUMBER
from rulegen.errors import RulegenError
from rulegen.expr.errors import FormulaError
from rulegen.expr.scopes.scope import Scope
from rulegen.expr.typed_ast import Formula
from rulegen.frontend.lint import ambiguity, typos
from rulegen.frontend.results import check_result_type, get_attribute_type
from rulegen.frontend.tables.formulas import (
    add_cell_position,
    extract_outcome_formula,
    refuse_misread_numbers,
)
from rulegen.frontend.tables.text import CellErrors, LocatedCells, TableText, build_located_column
from rulegen.model.rule_sets import get_row_places
from rulegen.model.rules.ranges import format_yaml_scalar
from rulegen.model.rules.table import UNDECIDED
from rulegen.text import escape_controls


class OutcomeCells(NamedTuple):
    """One outcome's cells, with the default's last. Any that is no formula or label is blank."""

    declaration: ColumnDeclaration
    cells: LocatedCells
    formulas: Mapping[str, str]
    """The formula of each distinct cell that has one."""
    labels: LocatedCells


def scan_outcome(
    table: TableText, declaration: ColumnDeclaration, scope: Scope, errors: CellErrors
) -> OutcomeCells:
    """Separate the formulas of an outcome column from its labels, and check the syntax of both."""
    name, cells = declaration.name, [*table.list_cells(declaration.name)]
    if (default := table.read_defaults().get(name)) is not None:
        cells.append((default, table.locate_default()))
    formulas, non_labels, locations = {}, set(), dict(reversed(cells))
    for text in dict(cells):
        if (formula := extract_outcome_formula(text, declaration, scope)) is not None:
            formulas[text] = formula
            try:
                refuse_misread_numbers(formula, table.options.decimal)
                scope.parse(formula)
            except FormulaError as error:
                if declaration.type is None:
                    error.remedy += f" {QUOTING_HINT}"
                errors.add(name, text, add_cell_position(error, text, formula), locations[text])
        is_blank = fold_text(text) == "blank" or (not text and declaration.optional)
        if text in formulas or (is_blank and text not in declaration.values):
            non_labels.add(text)
    labels = [cell for cell in cells if cell[0] not in non_labels]
    texts = [text for text, _ in labels]
    default_label = None if default in non_labels else default
    suspects = typos.find_suspect_labels(texts, default_label, declaration, scope.lexer.names)
    setting = f"attributes: {{{format_yaml_scalar(name)}: {{optional: true}}}}"
    empty_hint = f"If an empty cell is a blank, set `{escape_controls(setting)}` in a spec."
    for text in {"", "-", "*", UNDECIDED} - {*declaration.values}:
        remedy = "Write what the row decides, or `blank`. " + (QUOTING_HINT if text else empty_hint)
        suspects[text] = RulegenError("every row needs an outcome", remedy)
    for text, location in labels:
        if text in suspects:
            errors.add(name, text, suspects[text], location)
    return OutcomeCells(declaration, cells, formulas, labels)


def read_outcome(
    table: TableText, column: OutcomeCells, regions: Sequence[Region], scope: Scope
) -> tuple[Outcome, list[Any], Sequence[str]]:
    """Return the outcome, what each cell gives within the region of its row, and any notes."""
    declaration, formulas = column.declaration, _compile_formulas(table, column, regions, scope)
    first = next((f.kind for f in formulas.values() if f.kind.type is not NULL_TYPE), None)
    if first and declaration.type is None:
        type = get_attribute_type(replace(first, type=first.type.base_type))
        declaration = replace(declaration, type=type)
    outcome, labels, notes = _read_labels(table, column.labels, declaration)
    errors = CellErrors(table)
    for index, formula in formulas.items():
        try:
            check_result_type(formula.kind, replace(declaration, type=outcome.type))
        except RulegenError as error:
            text, location = column.cells[index]
            errors.add(declaration.name, text, error, location)
    _refuse_mixed_durations(column, formulas, labels, errors)
    errors.raise_all()
    label_of = {text: label for (text, _), label in zip(column.labels, labels, strict=True)}
    values = [formulas.get(i) or label_of.get(text) for i, (text, _) in enumerate(column.cells)]
    return outcome, values, notes


def _refuse_mixed_durations(
    column: OutcomeCells, formulas: Mapping[int, Formula], labels: Sequence[Any], errors: CellErrors
) -> None:
    """Report each cell that does not give the kind of duration that the first duration has."""
    if not (kind := next((x.kind for x in formulas.values() if x.kind.duration), None)):
        return
    cells = [column.cells[i] for i, x in formulas.items() if not x.kind.is_compatible(kind)]
    cells += (cell for cell, label in zip(column.labels, labels, strict=True) if label is not None)
    error = RulegenError(f"other cells give {kind.noun}", 'Write it as `= duration("P1D")`.')
    for text, location in cells:
        errors.add(column.declaration.name, text, error, location)


def _compile_formulas(
    table: TableText, column: OutcomeCells, regions: Sequence[Region], scope: Scope
) -> dict[int, Formula]:
    """Return the formula of each cell that has one, by the cell's index."""
    places = get_row_places(table.hit_policy, column.declaration.places)
    formulas, pending, errors = {}, dict(column.formulas), CellErrors(table)
    for index, (text, _) in enumerate(column.cells):
        if text in pending:
            try:
                region = regions[index] if index < len(regions) else {}
                formulas[index] = scope.compile_formula(pending[text], places, region)
            except FormulaError as error:
                located = add_cell_position(error, text, pending.pop(text))
                location = next(location for cell, location in column.cells if cell == text)
                errors.add(column.declaration.name, text, located, location)
    errors.raise_all()
    return formulas


def _read_labels(
    table: TableText, cells: LocatedCells, declaration: ColumnDeclaration
) -> tuple[Outcome, list[Any], Sequence[str]]:
    name = declaration.name
    if not cells:
        values = declaration.values if declaration.is_categorical else ()
        return Outcome(name, values, declaration.label, declaration.type or NUMBER), [], ()
    words = {text: unquote(text) for text, _ in cells}
    if declaration.case_sensitive and not declaration.values:  # Spellings are not merged.
        values = tuple(dict.fromkeys(word.text for word in words.values()))
        declaration = replace(declaration, values=values)
    declaration = replace(declaration, places=get_row_places(table.hit_policy, declaration.places))
    if table.hit_policy in {"sum", "count"}:  # Its bounds are the total's.
        declaration = replace(declaration, min=None, max=None)
    column = build_located_column(name, [(words[text].text, location) for text, location in cells])
    is_literal = any(word.quoted for word in words.values())
    outcome, labels, notes = read_labels(column, declaration, table.context, literal=is_literal)
    if declaration.type is None and outcome.type is CATEGORY:
        ambiguity.refuse_numbers_as_text(cells, name)
    return outcome, labels, notes
