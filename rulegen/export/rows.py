"""A decision's rules as the rows of a table that rulegen reads back to the same rules."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.notation import get_marginal_scale, get_source_layout, get_written_numbers
from rulegen.data.cells.scalars import clean_text, fold_text, parse_boolean
from rulegen.datatypes import Value
from rulegen.datatypes.cell_syntax import format_cell, format_literal, parse_cell, quote
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.types import DATE, DATETIME, NUMBER, TIME
from rulegen.export.evidence import iter_exported_notes
from rulegen.expr.comparison import Comparison
from rulegen.expr.typed_ast import Formula
from rulegen.model import Condition, Model, Rule, RuleSet
from rulegen.model.quality.evidence import WrittenOrigin
from rulegen.model.rules.table import Bracket
from rulegen.model.scopes import build_input_scope

_ANY = "any"
"""Not `-`, with which a spreadsheet starts a formula."""
_MIDDLE_VALUES = {DATE: "2000-01-01", TIME: "12:00", DATETIME: "2000-01-01T00:00"}
_DATE_OR_MONEY = re.compile(
    r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun).{0,20}\d.*"
    r"|[A-Z]{3}[\W\d]+|[A-Z]\w?\W[\W\d]+|.{1,3}\d+年.*"
)
_PLAIN_NUMBERS = re.compile(r"([-<>=\[\]() ]|\.\.|, |\d++(\.(\d\d?|\d{4,})(?!\d))?(?!\.\d))+")
"""Three decimals could be read as thousands."""


def get_default_rule(ruleset: RuleSet) -> Rule | None:
    written = isinstance(ruleset.origin, WrittenOrigin) and len(ruleset.rules) > 1
    return ruleset.rules[-1] if written and ruleset.rules[-1].is_default else None


def get_outcome_headings(model: Model, ruleset: RuleSet) -> list[str]:
    """Return the names of the outcome columns, or the decision's name if a lone one collides."""
    names = [outcome.name for outcome in ruleset.outcomes]
    others = (*model.inputs, *model.owners, *_list_item_names(model, ruleset))
    is_taken = fold_text(names[0]) in map(fold_text, others)
    return [ruleset.name] if is_taken and len(names) == 1 else names


def _list_item_names(model: Model, ruleset: RuleSet) -> Iterable[str]:
    """Return the names that `for_each` adds to the scope of `ruleset`."""
    source = model.decisions[ruleset.name].for_each
    return build_input_scope(model).resolver.list_item_names(source) if source else ()


def list_tested_columns(ruleset: RuleSet) -> set[str]:
    return {*ruleset.by_name, *(comparison.column for comparison in ruleset.comparisons)}


def format_tsv(rows: Iterable[Iterable[str]], needs_quotes: str) -> str:
    """Return `rows` as a TSV file, with quotes on each cell that matches `needs_quotes`."""
    fields = ((quote(x) if re.search(needs_quotes, x) else x for x in row) for row in rows)
    text = "".join("\t".join(row) + "\n" for row in fields)
    # Without a byte order mark, Excel reads UTF-8 as the local code page.
    return text if text.isascii() else "\ufeff" + text


def iter_table_rows(
    model: Model, ruleset: RuleSet, formatter: CellFormatter
) -> Iterator[list[str]]:
    """Yield the header, and then a row for each rule but a default."""
    scale = get_marginal_scale(ruleset)
    used = list_tested_columns(ruleset) | ({scale.name} if scale else set())
    # An untested column would tie a decision to one that it does not need.
    columns = [name for name in ruleset.columns if name in used or name in model.inputs]
    columns = columns or [name for name in model.inputs if name not in model.shapes][:1]
    names = [*columns, *get_outcome_headings(model, ruleset)]
    others = (*model.inputs, *model.decisions, *_list_item_names(model, ruleset))
    taken = {*map(fold_text, (*names, *others))}
    # With no other column, the ids would be read back as a condition.
    id_heading = next((x for x in formatter.id_headings if x not in taken), "")
    has_ids, has_notes = bool(columns and id_heading), "note" not in taken
    span = slice(0 if has_ids else 1, None if has_notes else -1)
    yield [id_heading, *map(formatter.format_text, names), "note"][span]
    rules = ruleset.rules[: -1 if get_default_rule(ruleset) else None]
    for rule, note in zip(rules, iter_exported_notes(model.decisions, ruleset), strict=False):
        cells = dict.fromkeys(columns, _ANY) | formatter.format_conditions(ruleset, rule)
        outcomes = formatter.format_outcomes(ruleset, rule)
        if scale:
            cells[scale.name], *outcomes = formatter.format_bracket(scale.brackets[rule.id])
        row = [*cells.values(), *outcomes]
        yield [formatter.format_id(rule.id), *row, formatter.format_note(note)][span]


class CellFormatter:
    """Formats cells for a text file.

    A spreadsheet that opens one evaluates `=1+1`, and saves `007` as 7 and `1-2` as a date. So a
    cell that it might read as something other than text is quoted, which makes it literal.
    """

    id_headings = ("id", "rule id")
    """The first that no input or decision has heads the ids."""

    def __init__(self, decimal: str | None) -> None:
        self.decimal = decimal
        self.format_condition = cache(self._format_condition)

    def format_conditions(self, ruleset: RuleSet, rule: Rule) -> dict[str, str]:
        cells = map(self.format_condition, rule.conditions)
        return {column: escape_formula(cell) for column, cell in cells}

    def format_outcomes(self, ruleset: RuleSet, rule: Rule) -> list[str]:
        return [*map(escape_formula, self.format_labels(rule))]

    def format_bracket(self, bracket: Bracket) -> list[str]:
        """Return the range of `bracket`, and then its rates."""
        cell = _ANY if bracket.cell == "-" else bracket.cell
        rates = (self.format_value(to_int_if_integral(float(rate))) for rate in bracket.rates)
        return [*map(self._replace_decimal_mark, (cell, *rates))]

    def format_id(self, text: str) -> str:
        plain = re.fullmatch(r"[\w .-]*", text) and self.format_value(text) == text
        return self.format_text(text) if plain else quote(text)

    def format_labels(self, rule: Rule) -> list[str]:
        return [*map(self._format_label, rule.result.labels)]

    def _format_label(self, label: Any) -> str:
        if label is None or isinstance(label, Formula):
            return "blank" if label is None else f"= {label}"
        if isinstance(label, str):
            return self.format_text(label) or quote(label)
        return self._replace_decimal_mark(self.format_value(label))

    def format_value(self, value: Value) -> str:
        """Return the cell for `value`. Only a short whole number is safe without quotes."""
        if isinstance(value, str):
            return format_literal(value) if _is_spreadsheet_safe(value) else quote(value)
        text = format_value(value)
        return text if isinstance(value, bool) or re.fullmatch(r"\d{1,9}", text) else quote(text)

    def format_text(self, text: str) -> str:
        """Return a name, an id, a note or an outcome."""
        return text if not text or _is_spreadsheet_safe(text) else quote(text)

    def format_note(self, text: str) -> str:
        return self.format_text(text)

    def _format_condition(self, condition: Condition) -> tuple[str, str]:
        """Return the column that a condition stands in, and its cell."""
        attribute, values = condition.attribute, condition.values
        if isinstance(attribute, Comparison):
            return attribute.column, attribute.cells[values.list_indexes()[0]]
        # Written as `any`, a condition that names every value would leave its column unchecked.
        if values == attribute.domain and attribute.is_enumerated:
            attribute = replace(attribute, unknown="other")
        elif values == attribute.domain:
            attribute = replace(attribute, min=None, max=None)
            if values == attribute.domain:
                middle = _MIDDLE_VALUES.get(attribute.type, "0")
                blank = ", blank" if values.blank else ""
                return attribute.name, f"< {middle}, >= {middle}{blank}"
        cell = format_cell(attribute, values, _ANY, self.format_value)
        cell = self._replace_decimal_mark(cell) if attribute.type is NUMBER else cell
        return attribute.name, self._quote_leading_number(cell)

    def _quote_leading_number(self, cell: str) -> str:
        return re.sub(r"^\d+(?=, )", lambda number: quote(number[0]), cell)

    def _replace_decimal_mark(self, numbers: str) -> str:
        return re.sub(r"(?<=\d)\.(?=\d)", self.decimal or ".", numbers)


class WorkbookCellFormatter(CellFormatter):
    """Formats cells for a workbook, which stores them as text, so that fewer need quotes."""

    id_headings = ("rule id", "id")

    def format_conditions(self, ruleset: RuleSet, rule: Rule) -> dict[str, str]:
        """Return the condition cells of `rule`, in their source text where that is unambiguous."""
        cells = dict(map(self.format_condition, rule.conditions))
        if (layout := get_source_layout(ruleset)) and not self.decimal:
            written = zip(layout.headings, rule.cells, strict=False)
            texts = {heading.name: cell for heading, cell in written if not heading.text}
            for condition in rule.conditions:
                if _is_equivalent(texts.get(name := condition.attribute.name, ""), condition):
                    cells[name] = texts[name]
        return cells

    def format_outcomes(self, ruleset: RuleSet, rule: Rule) -> list[str]:
        written = get_written_numbers(ruleset, rule).items()
        numbers = {name: cell for name, cell in written if ("," in cell) == (self.decimal == ",")}
        columns = zip(ruleset.outcomes, rule.result.labels, self.format_labels(rule), strict=True)
        return [
            label if _is_declared(label, ruleset) else numbers.get(outcome.name, cell)
            for outcome, label, cell in columns
        ]

    def format_id(self, text: str) -> str:
        return text if _is_bare(text) else quote(text)

    def format_value(self, value: Value) -> str:
        needs_quotes = isinstance(value, str) and not _is_bare(value)
        return quote(str(value)) if needs_quotes else format_literal(value)

    def format_note(self, text: str) -> str:
        """Return a note's cell, quoted if a column of such notes could be read as a condition."""
        is_word = re.search(r"[^\W\d]{2}", text) and not re.search(r"^[<>=≤≥]|\.\.", text)
        return text if is_word and _is_bare(text) else self.format_text(text)

    def _quote_leading_number(self, cell: str) -> str:
        return cell


def _is_equivalent(text: str, condition: Condition) -> bool:
    """Whether a cell of plain numbers or listed values stands for a condition, in any file."""
    attribute = condition.attribute
    numeric = attribute.type.is_numeric and _PLAIN_NUMBERS.fullmatch(text)
    listed = attribute.values and text[:1].isalpha() and condition.values != attribute.domain
    with suppress(ValueError):
        if numeric or listed:
            return parse_cell(attribute, text, str if listed else float) == condition.values
    return False


def _is_declared(label: object, ruleset: RuleSet) -> bool:
    """Whether the spec lists an outcome among its values, so that it is read as just that text."""
    listed = any(label in result.values and result.unknown != "other" for result in ruleset.results)
    return isinstance(label, str) and listed and _is_bare(label) and ruleset.hit_policy != "count"


def _is_bare(text: str) -> bool:
    """Whether reading a cell leaves its text as it is."""
    return bool(text) and text == clean_text(text) and not text.startswith(('"', "'="))


def escape_formula(formula: str) -> str:
    """Return `formula` with a leading apostrophe if a spreadsheet would evaluate it."""
    return f"'{formula}" if formula.startswith("=") else formula


def _is_spreadsheet_safe(text: str) -> bool:
    """Whether a spreadsheet, and then rulegen, will read text as just that text."""
    if not text[:1].isalpha() or text != clean_text(text) or _DATE_OR_MONEY.fullmatch(text):
        return False
    return parse_boolean(text) is None and fold_text(text) != "blank"
