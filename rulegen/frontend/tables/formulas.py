"""Distinguishes the cells of a table that hold formulas from those that hold values."""

import re
from decimal import Decimal

from rulegen.data.cells.dates import is_date_like, parse_time
from rulegen.data.cells.scalars import find_decimal_marks, fold_text, is_missing
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes.cell_syntax import unquote
from rulegen.datatypes.types import CATEGORY
from rulegen.errors import RulegenError
from rulegen.expr.errors import FormulaError
from rulegen.expr.scopes.scope import Scope

_COMPARISON = re.compile(r"[<>=≤≥≠]|!=|not ?\(|duration ?\(|[\[(\]].*\.\.|.*\?")
_HAS_WORDS = re.compile(r"[^\W\d]|\?")
_CONSTANT = re.compile(r'\b(?:date|time) ?\( ?"([^"]*)" ?\)')
_TEXT_LITERAL = r'"(?:[^"\\]|\\.)*+"'
_SEPARATOR = re.compile(rf"{_TEXT_LITERAL}|(\d,\d+)")
_LONG_INTEGER = re.compile(rf"{_TEXT_LITERAL}|`[^`]*+`|(?<![\w.])(\d{{16,}}+)(?![\w.])")


def unwrap_date_literals(cell: str) -> str:
    """Return a cell with FEEL's `date("2030-12-31")` as the plain `2030-12-31`."""
    return _CONSTANT.sub(r"\1", cell)


def can_be_formula(cell: str) -> bool:
    """Whether `cell` is a comparison that has a word or a `?` in it."""
    return bool(_COMPARISON.match(cell) and _HAS_WORDS.search(cell))


def is_formula_condition(cell: str, declaration: ColumnDeclaration, scope: Scope) -> bool:
    """Whether `cell` compares with a formula, as `<= limit`. A declared value is no variable."""
    if declaration.kept or cell == "?" or not can_be_formula(unwrap_date_literals(cell)):
        return False
    try:
        syntax = scope.parse(cell, declaration.name)
    except FormulaError:
        return False
    used = [*syntax.names, *(node.value[0] for node in syntax.walk() if node.operator == "call")]
    if any(node.operator == "duration" for node in syntax.walk()):
        return True
    has_placeholder = "?" in re.sub(r'"[^"]*"', "", cell)
    if not has_placeholder and {*used} <= {declaration.name, "blank"}:
        return False
    has_variable = has_placeholder or not {*used} <= {*declaration.values}
    return bool(used) and cell not in declaration.values and has_variable


def extract_outcome_formula(cell: str, declaration: ColumnDeclaration, scope: Scope) -> str | None:
    """Return the formula in an outcome's cell, if it holds one."""
    if cell in declaration.values or unquote(cell).quoted:
        return None
    if has_equals_sign := cell.startswith("="):
        cell = cell[1:].lstrip()
    elif declaration.type is None or declaration.type.is_enumerated or _is_literal(cell):
        return None
    try:
        scope.parse(cell)
    except FormulaError:
        # Such a cell is text, or an invalid value, which is reported with the other labels.
        is_intended = has_equals_sign or re.search(r"[-+*/(].*\w", cell[1:])
        if declaration.type is CATEGORY or not is_intended:
            return None
    return cell


def _is_literal(cell: str) -> bool:
    is_temporal = is_date_like(cell) or parse_time(cell) is not None
    is_empty = is_missing(cell) or fold_text(cell) in {"blank", "-", "*"}
    return bool(find_decimal_marks(cell)) or is_temporal or is_empty


def refuse_misread_numbers(formula: str, decimal: str | None) -> None:
    """Refuse an integer that a double would round, and a comma as in `max(0, pay - 12,570)`."""
    for match in _LONG_INTEGER.finditer(formula):
        if match[1] and Decimal(match[1]) not in {x := float(match[1]), Decimal(repr(x))}:
            raise FormulaError(
                "this number is too long to be held exactly",
                "If it is a code, put it in quotes and declare its input `text`. Otherwise round "
                "it to 15 significant digits.",
                match.start(),
            )
    for match in _SEPARATOR.finditer(formula):
        if match[1] and (decimal == "," or len(match[1]) == len("0,000")):
            raise FormulaError(
                "this comma could be within a number, or between two",
                "In a formula, write a number as 12570.5, and put a space after any other comma.",
                match.start() + 1,
            )


def add_cell_position(error: RulegenError, cell: str, formula: str) -> RulegenError:
    """Return `error` with its character position in `cell`, which ends with `formula`."""
    if not isinstance(error, FormulaError):
        return error
    column = error.offset + len(cell) - len(formula) + 1
    return RulegenError(f"{error.problem} (character {column})", error.remedy)
