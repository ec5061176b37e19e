"""Reads one condition column of a hand-written table as an attribute and value sets."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from math import isfinite
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.data.cells import dates, scalars
from rulegen.data.cells.scalars import quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.columns.inference import infer_type
from rulegen.datatypes import Attribute, Value, ValueSet
from rulegen.datatypes.cell_syntax import CellSyntax, is_listed_value, parse_cell, try_read_cell
from rulegen.datatypes.types import BOOLEAN, CATEGORY, DATE, DATETIME, NUMBER, TIME, DataType
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.frontend.lint import ambiguity
from rulegen.frontend.lint.typos import find_suspect_cells
from rulegen.frontend.tables.formulas import unwrap_date_literals
from rulegen.frontend.tables.text import TableText, build_located_column

_DIGIT_COMMA = re.compile(r"\d,\d")
_CATEGORY_REMEDY = "If this column holds text, declare it a `category`."
_FORMAT_REMEDIES = {
    DATE: "Write it as 2030-12-31, or set `date_format`.",
    DATETIME: "Write it as 2030-12-31T07:30, or set `date_format`.",
    TIME: "Write it from 00:00 to 23:59:59. Past midnight, write `>= 22:00, < 06:00`.",
}


class ConditionColumn(NamedTuple):
    """A column's attribute, and the value set or the error of each distinct cell."""

    attribute: Attribute
    value_sets: dict[str, ValueSet]
    errors: dict[str, RulegenError]
    value_cells: frozenset[str]
    """The cells that name some value."""
    negated_cells: frozenset[str]
    notes: list[str]
    unknown_value_notes: dict[str, list[str]] = {}  # noqa: RUF012
    """For each cell, a sentence for each value in it that the tested decision never gives."""


def read_result_conditions(
    result: Attribute,
    counts: Mapping[str, int],
    locations: Mapping[str, SourceLocation],
    table: TableText,
) -> ConditionColumn:
    """Read a column that tests a decision. A value that it never gives is left to the audit."""
    match, unknown_words = scalars.build_name_matcher(result.values), {}
    for text in counts if result.values and result.unknown != "other" else ():
        cell = try_read_cell(text)
        if cell and not cell.compares and not is_listed_value(text, result):
            # In quotes, a word is just that text, and no other spelling of it.
            matches = {
                w.text: result.index.get(w.text) if w.quoted else match(w.text) for w in cell.words
            }
            unknown_words[text] = [word for word, value in matches.items() if value is None]
    extra_values = dict.fromkeys(*words for words in unknown_words.values())
    widened = replace(result, values=(*result.values, *extra_values), optional=True)
    declaration = ColumnDeclaration.from_attribute(widened)
    column = read_conditions(declaration, counts, locations, table, widened)
    value_sets = {text: values & result.domain for text, values in column.value_sets.items()}
    notes = {
        text: [_describe_unknown_value(word, result) for word in words]
        for text, words in unknown_words.items()
        if words
    }
    return column._replace(attribute=result, value_sets=value_sets, unknown_value_notes=notes)


def _describe_unknown_value(word: str, result: Attribute) -> str:
    suggestion = suggest_match(word, result.values)
    return f"{quote(result.name)} never gives {quote(word)}. {suggestion}".rstrip()


def list_cell_values(texts: Iterable[str]) -> list[str]:
    """Return the values that some cells of text name."""
    cells = filter(None, map(try_read_cell, texts))
    return [*dict.fromkeys(word.text for cell in cells for word in cell.words)]


def read_conditions(
    declaration: ColumnDeclaration,
    counts: Mapping[str, int],
    locations: Mapping[str, SourceLocation],
    table: TableText,
    resolved: Attribute | None = None,
) -> ConditionColumn:
    """Read a column, given each distinct cell's row count in `counts` and its first location.

    The attribute is inferred from the cells, unless the policy has `resolved` it already.
    """
    type = declaration.type or _infer_type(declaration.name, counts, locations, table)
    is_text = type.is_categorical
    # Full-width digits and signs are folded only where they cannot be part of a value.
    normalized = {text: text if is_text else _normalize_literals(text) for text in counts}
    cells = {t: cell for t in counts if (cell := try_read_cell(normalized[t], type is NUMBER))}
    other_columns = table.fields.keys() - {declaration.name}
    errors: dict[str, RulegenError] = {}
    spellings: dict[str, str] = {}
    if is_text and not declaration.values and not resolved:
        word_counts: Counter[str] = Counter()
        for text, cell in cells.items():
            word_counts.update({word.text: counts[text] for word in cell.words if not word.quoted})
        spellings = _map_spellings(cells, word_counts, declaration.merges_spellings)
        if not declaration.kept:
            is_declared = declaration.name in table.declarations
            errors |= find_suspect_cells(cells, word_counts, spellings, other_columns, is_declared)
    elif declaration.type is None:
        errors.update(ambiguity.find_versions(counts))
    has_blanks = declaration.optional is None and any(cell.names_blank for cell in cells.values())
    values, unknown = dict.fromkeys(spellings.values()), table.keys.get("unknown", "error")
    attribute = resolved or declaration.to_attribute(
        type, values, blanks=has_blanks, unknown=unknown
    )
    if is_text and not attribute.values:
        # No cell names a value, so none can be wrong.
        attribute = replace(attribute, type=CATEGORY, unknown="other")
    located_words = ((w.text, locations[text]) for text, cell in cells.items() for w in cell.words)
    parse_value = _build_value_parser(attribute, spellings, located_words, table)
    value_sets = {}
    for text in counts:
        try:
            joined = type.is_numeric and _has_commas_in_numbers(normalized[text], table)
            value_sets[text] = parse_cell(attribute, normalized[text], parse_value, joined)
            if type is DATETIME and text in cells:
                _check_bare_dates(cells[text])
        except RulegenError as error:
            words = [word.text for word in cells[text].words] if text in cells else []
            name_errors = ambiguity.find_column_names(words, other_columns)
            errors[text] = next(iter(name_errors.values()), error)
    value_cells = frozenset(text for text in counts if text not in cells or cells[text].items)
    negated = frozenset(text for text, cell in cells.items() if cell.negated and cell.items)
    notes = [*filter(None, [scalars.describe_respellings(declaration.name, spellings)])]
    if spellings and len(attribute.values) == 1 and attribute.unknown == "error":
        notes.append(
            f"The only valid value of {quote(attribute.name)} is {quote(attribute.values[0])}. "
            "Declare its `values`, or `open: true`, to accept others."
        )
    return ConditionColumn(attribute, value_sets, errors, value_cells, negated, notes)


def has_only_single_values(texts: Iterable[str]) -> bool:
    """Whether each of `texts` is one value, with no wildcard, list, comparison or `blank`."""
    cells = map(try_read_cell, texts)
    return all(c and len(c.items) == 1 and not (c.compares or c.names_blank) for c in cells)


def _normalize_literals(text: str) -> str:
    return unwrap_date_literals(scalars.to_half_width(text))


# Types and values


def _infer_type(
    name: str, counts: Mapping[str, int], locations: Mapping[str, SourceLocation], table: TableText
) -> DataType:
    """Return the type of the words, as if each were a cell. Limits need numbers or dates."""
    cells = {t: cell for t in counts if (cell := try_read_cell(_normalize_literals(t), True))}
    if limits := [word.text for cell in cells.values() if cell.compares for word in cell.words]:
        date_count = sum(dates.is_date_like(word, table.options.date_format) for word in limits)
        if 2 * date_count > len(limits):
            return DATETIME if any(map(dates.has_time, limits)) else DATE
        if 2 * sum(dates.parse_time(word) is not None for word in limits) > len(limits):
            return TIME
        if any(re.match(r"\W*\d", word) for word in limits):
            return NUMBER
    if limits or any(word.quoted for cell in cells.values() for word in cell.words):
        return CATEGORY
    uses = [
        (part, locations[text])
        for text, cell in cells.items()
        for word in cell.words
        for part in ([word.text] if scalars.find_decimal_marks(word.text) else word.text.split(","))
        for _ in range(counts[text])
    ]
    return infer_type(build_located_column(name, uses), table.options) if uses else CATEGORY


def _map_spellings(
    cells: Mapping[str, CellSyntax], word_counts: Counter[str], should_merge: bool
) -> dict[str, str]:
    """Map each word, in the order of first use, to the value that it names."""
    words = [*cell.words for cell in cells.values()]
    exact = {word.text: word.text for word in words if word.quoted or not should_merge}
    common = scalars.choose_spellings(word_counts) | exact
    return {word.text: common[word.text] for word in words}


# Words


def _build_value_parser(
    attribute: Attribute,
    spellings: Mapping[str, str],
    located_words: Iterable[tuple[str, SourceLocation]],
    table: TableText,
) -> Callable[[str], Value]:
    if attribute.type is BOOLEAN:
        return _parse_boolean
    if attribute.is_enumerated:
        match = scalars.build_name_matcher(attribute.values)
        return lambda word: spellings.get(word) or match(word) or word
    words = dict(located_words)
    if attribute.type.is_temporal:
        date_format = dates.resolve_date_format(attribute.name, words, table.options.date_format)
        return partial(_parse_temporal, attribute.type, date_format)
    # `_has_commas_in_numbers` resolves commas. A point, as in 1.000, is resolved as in examples.
    numerals = {word: location for word, location in words.items() if "," not in word}
    column = build_located_column(attribute.name, [*numerals.items()])
    return partial(_parse_number, table.context.resolve_conventions(column, NUMBER)[1].decimal)


def _parse_boolean(word: str) -> Value:
    if (value := scalars.parse_boolean(word)) is None:
        raise RulegenError(f"{quote(word)} is neither true nor false", _CATEGORY_REMEDY)
    return value


def _parse_temporal(type: DataType, date_format: str | None, word: str) -> Value:
    if (value := dates.parse_temporal(type, word, date_format)) is None:
        remedy = f"{_FORMAT_REMEDIES[type]} {_CATEGORY_REMEDY}"
        raise RulegenError(f"{quote(word)} is not {type.noun}", remedy)
    return value


def _check_bare_dates(cell: CellSyntax) -> None:
    """Refuse a date among datetimes, unless its midnight and its whole day give the same test."""
    for sign, word in (limit for item in cell.items for limit in item):
        if sign not in {">=", "<"} and ":" not in word.text:
            raise RulegenError(
                f"{quote(word.text)} could be its midnight or the whole day",
                "Add a time, as in 2030-12-31T23:59:59, or use `>=` or `<` with a date.",
            )


def _parse_number(decimal: str | None, word: str) -> Value:
    value, quoted = scalars.parse_number(word, decimal), quote(word)
    if value is None:
        remedy = "Write a number, a limit such as `>= 5`, or a range such as `[5..10)`. "
        if span := re.fullmatch(r"([\d.,]+)\s*(?:[-–~]|to)\s*([\d.,]+)", word):
            remedy = f"For a range, write `{span[1]}..{span[2]}`. "
        elif limit := re.fullmatch(r"([\d.]+)\s*(\+|以上|以下|未満)", word):
            sign = {"以下": "<=", "未満": "<"}.get(limit[2], ">=")
            remedy = f"For a limit, write `{sign} {limit[1]}`. "
        elif re.fullmatch(r"[$€£¥₹]\s*[\d.,]+|[\d.,]+\s*([%$€£]|[^\W\d]{2,}|[^\0-\x7f])", word):
            remedy = "Write it without its unit, as callers will pass it. "
        elif scalars.fold_text(word) in scalars.MISSING:
            remedy = "Write `-` for any value, or `blank` for a missing one. "
        elif mark := scalars.find_decimal_marks(word):
            remedy = f"If the decimal mark is `{mark}`, say so with `decimal`. "
        raise RulegenError(f"{quoted} is not a number", remedy + _CATEGORY_REMEDY)
    if not isfinite(value):
        raise RulegenError(f"{quoted} is not finite", "For a range with one end, write `>= 5`.")
    if scalars.is_inexact(word):
        raise RulegenError(f"{quoted} is too long to be held exactly as a number", _CATEGORY_REMEDY)
    return value


def _has_commas_in_numbers(text: str, table: TableText) -> bool:
    """Whether the commas between a cell's digits are inside numbers, rather than between them."""
    if not _DIGIT_COMMA.search(text) or not (cell := try_read_cell(text, True)):
        return False
    joined = [w.text for w in cell.words if "," in w.text and scalars.find_decimal_marks(w.text)]
    if joined and table.options.decimal is None:
        raise RulegenError(
            f"{quote(joined[0])} could be one number or a list",
            'For a list, put a space after the comma. For a number, set `decimal: ","` if the '
            'comma is its decimal mark, or `decimal: "."` if it groups thousands.',
        )
    numbers = [scalars.parse_number(word, table.options.decimal) is not None for word in joined]
    return bool(joined) and (cell.compares or all(numbers))
