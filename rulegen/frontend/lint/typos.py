"""Cells and names that look like typos, and would silently become new values or inputs."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from rulegen.data.cells import scalars
from rulegen.data.cells.scalars import fold_text, quote
from rulegen.data.cells.typos import find_misspellings, is_one_edit_apart, strip_punctuation
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes.cell_syntax import QUOTING_HINT, CellSyntax, unquote
from rulegen.datatypes.types import CATEGORY
from rulegen.errors import RulegenError, SourceLocation
from rulegen.expr.errors import FormulaError
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.lint import ambiguity
from rulegen.frontend.tables.formulas import can_be_formula

_NEGATIVE_PHRASE = re.compile(
    r"Not [^(].*|(?i:not (applicable|available|given|known|provided|required|set|specified|sure))"
)


def find_suspect_cells(
    cells: Mapping[str, CellSyntax],
    word_counts: Mapping[str, int],
    spellings: Mapping[str, str],
    other_columns: Collection[str],
    is_declared: bool,
) -> Iterator[tuple[str, RulegenError]]:
    """Yield the condition `cells` that would make a new value out of what is probably a mistake."""
    counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        counts[spellings[word]] += count
    errors = dict(find_misspellings(counts)) | dict(ambiguity.find_non_values(counts))
    errors |= ambiguity.find_formulas(counts, other_columns)
    errors |= ambiguity.find_column_names(counts, other_columns)
    errors |= {} if is_declared else ambiguity.find_bands(counts)
    affirmed = {spellings[word.text] for c in cells.values() if not c.negated for word in c.words}
    for text, cell in cells.items():
        values = [spellings[word.text] for word in cell.words if not word.quoted]
        yield from ((text, errors[value]) for value in values if value in errors)
        if _NEGATIVE_PHRASE.fullmatch(text) and not affirmed.issuperset(values):
            remedy = f"For any other value, write {quote(f'not({text[4:]})')}. {QUOTING_HINT}"
            yield text, RulegenError("it could be a value, or the negation of one", remedy)


def find_suspect_labels(
    texts: Sequence[str], default: str | None, declaration: ColumnDeclaration, names: Iterable[str]
) -> dict[str, RulegenError]:
    """Do the same for the `texts` of an outcome, `default` included. `names` are those in scope."""
    suspects: dict[str, RulegenError] = {}
    if not declaration.values and not declaration.case_sensitive:
        counts = Counter(map(scalars.choose_spellings(Counter(texts)).__getitem__, texts))
        suspects.update(find_misspellings(counts))
        for text in filter(scalars.SPREADSHEET_ERROR.fullmatch, counts):
            remedy = f"Correct the formula. {QUOTING_HINT}"
            suspects[text] = RulegenError("it is a spreadsheet's error", remedy)
        if default is not None and counts[default] == 1:
            # A default that resembles a row's outcome is probably a typo, even if one row has it.
            suspects.update(find_misspellings({**dict.fromkeys(counts, 2), default: 1}))
            if default in scalars.YAML_NULLS:
                remedy = f"For no default, remove the key. {QUOTING_HINT}"
                suspects[default] = RulegenError("it could be an outcome, or no default", remedy)
    if not declaration.values and declaration.type is not CATEGORY:
        unquoted = {text for text in {*texts} if not unquote(text).quoted}
        suspects |= ambiguity.find_formulas(unquoted, {*names} - {declaration.name})
    return suspects


def find_formula_error(
    cell: str, column: str, scope: Scope, value_error: RulegenError | None
) -> FormulaError | None:
    """Return the error in `cell` as a formula, if it is probably intended as one.

    `value_error` is its error as a plain condition, if it has one.
    """
    if not can_be_formula(cell):
        return None
    try:
        scope.parse(cell, column)
    except FormulaError as error:
        rest = fold_text(cell.lstrip("<>=!≤≥≠ "))
        others = [fold_text(name) for name in scope.lexer.names if name != column]
        is_typo = bool(get_close_matches(rest, others, 1, 0.85))
        if value_error is None:
            return error if is_typo and cell.startswith(("=", "!=", "≠")) else None
        words = {*re.findall(r"[^\W\d]\w*", rest)}
        has_variable = any(words & {*name.split()} for name in others)
        is_literal = re.match(r"\W*[\d.,]+ ?\w", rest) or "blank" in words
        if is_typo or has_variable or (" is not a " in value_error.problem and not is_literal):
            return error
    return None


def refuse_misspelled_columns(
    columns: Iterable[str], unused_names: Iterable[str], header: SourceLocation
) -> None:
    """Refuse any of the undeclared `columns` that resembles one of `unused_names`."""
    candidates = {strip_punctuation(name): name for name in unused_names}
    for column in columns:
        own = strip_punctuation(column)
        for letters, name in candidates.items():
            is_similar = own == letters or (len(letters) > 3 and is_one_edit_apart(own, letters))
            if is_similar and re.findall(r"\d", column) == re.findall(r"\d", name):
                problem = f"there is no input or decision {quote(column)}"
                remedy = f"Did you mean {quote(name)}? If not, declare it under `attributes`."
                raise RulegenError(f"{problem}, and nothing uses {quote(name)}", remedy, header)
