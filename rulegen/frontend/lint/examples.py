"""Refuses rows that could be read as examples, but are something else."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells.dates import is_date_like
from rulegen.data.cells.scalars import find_decimal_marks, fold_text, quote, to_half_width, to_text
from rulegen.data.columns.column import Column
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.columns.outcomes import MAX_NUMERIC_LABELS, make_continuous_error
from rulegen.data.sources.row_source import is_blank
from rulegen.datatypes import Outcome
from rulegen.datatypes.cell_syntax import WILDCARDS, try_read_cell
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.lint import range_ends
from rulegen.frontend.lint.ambiguity import TOTAL_LABEL, find_bands
from rulegen.frontend.lint.layout_detection import refuse_scorecard
from rulegen.frontend.settings import MAX_NOISE_FREE_ROWS
lazy from rulegen.frontend.tables.rates.bands import is_band_column

_MAX_RULE_COUNT = 500
_MAX_COLUMN_COUNT = 30
_MAX_BAND_TABLE_COLUMNS = 3
_FEW_NUMBERS = 4
_KIND_REMEDY = (
    "Pass `--as table` to compile the rows exactly as written, or `--as examples` to learn rules "
    "from them."
)
# A currency, a number with no leading zero, and a unit. `A12` and `007` are codes.
_AMOUNT = re.compile(r"-?([$€£¥₹] ?|[A-Z]{3} |)-?(?!0\d)\d[\d,. ']*(?<=\d)( ?[^\d\s]{1,4}|)")


def refuse_rule_table(inputs: Collection[Column], outcome: Column, header: SourceLocation) -> None:
    """Refuse to learn from a bare file that looks like a table of rules."""
    _refuse_conditions(inputs)
    if len(inputs) <= _MAX_COLUMN_COUNT:
        _refuse_rate_table(inputs, outcome, header)
    _refuse_empty_for_any(inputs)


def _refuse_conditions(inputs: Collection[Column]) -> None:
    """Refuse to learn from a bare file whose cells look like conditions."""
    # In one column, `any` may well be a value.
    wildcards = WILDCARDS if sum("any" in column.cells for column in inputs) > 1 else ("-", "*")
    for column in inputs:
        if any(wildcard in column.cells for wildcard in wildcards):
            cell, location = column.find_first(lambda cell: cell in wildcards)
        elif column.numbers is None and _has_mostly_comparisons(column):
            cell, location = column.find_first(lambda c: isinstance(c, str) and _is_comparison(c))
        else:
            continue
        raise make_table_error(f"{quote(column.name)} has the cell {quote(cell)}", location)


def make_table_error(evidence: str, location: SourceLocation, hint: str = "") -> RulegenError:
    remedy = f"{hint}\n  {_KIND_REMEDY}" if hint else _KIND_REMEDY
    return RulegenError(f"this looks like a table of rules, as {evidence}", remedy, location)


def _refuse_rate_table(inputs: Collection[Column], outcome: Column, header: SourceLocation) -> None:
    """Refuse to learn from a bare file that lists the bounds of ranges, or the steps of a scale."""
    row_count = len(outcome.lines)
    rows, is_complete = range(min(row_count, _MAX_RULE_COUNT)), row_count <= _MAX_RULE_COUNT
    columns = {column.name: [to_text(column.get_cell(row)) for row in rows] for column in inputs}
    outcomes = [to_text(outcome.get_cell(row)) for row in rows]
    if is_complete:
        refuse_scorecard(
            [*columns, outcome.name], [*zip(*columns.values(), outcomes, strict=True)], header
        )
        range_ends.refuse_end_as_outcome(columns | {outcome.name: outcomes}, outcome.name, header)
    error = range_ends.find_rate_table_error(columns, header, is_complete=is_complete)
    if not error and row_count > 2 and is_complete:
        for name, cells in columns.items():
            if range_ends.is_step_column(columns, name, outcomes):
                error = range_ends.make_threshold_error(columns, name, header)
                break
            if len(columns) <= _MAX_BAND_TABLE_COLUMNS and _has_distinct_bands(cells):
                hint = (
                    range_ends.describe_band_remedy(columns, name) if is_band_column(cells) else ""
                )
                raise make_table_error(f"each row has a band of {quote(name)}", header, hint)
    if error:
        raise RulegenError(error.problem, f"{error.remedy}\n  {_KIND_REMEDY}", header)


def _has_distinct_bands(cells: Sequence[str]) -> bool:
    """Whether no cell repeats, and most are texts such as `0-59` or `10+`."""
    band_count = sum(bool(find_bands([cell])) and not is_date_like(cell) for cell in cells)
    return len({*cells}) == len(cells) < 2 * band_count


def _refuse_empty_for_any(inputs: Collection[Column]) -> None:
    """Refuse to learn from a bare file that makes sense as rules whose empty cells mean `any`."""
    row_count = len(next(iter(inputs)).lines)
    if row_count > _MAX_RULE_COUNT or not all(map(_is_short_list, inputs)):
        return
    rows = [[column.get_cell(row) for column in inputs] for row in range(row_count)]
    empty = [sum(map(is_blank, row)) for row in rows]
    if sum(map(bool, empty)) < 2 or 8 * sum(empty) < row_count * len(inputs):
        return
    # Nobody writes a rule that an earlier one hides.
    for earlier, later in combinations(rows, 2):
        if all(is_blank(a) or a == b for a, b in zip(earlier, later, strict=True)):
            return
    column = next(column for column in inputs if any(map(is_blank, column.cells)))
    raise RulegenError(
        f"the empty cells in {quote(column.name)} could mean any value, or a missing one",
        "Pass `--as table` if the rows are rules and an empty cell means any value, or "
        "`--as examples` to learn from them with such cells as blanks.",
        column.find_first(is_blank)[1],
    )


def _is_short_list(column: Column) -> bool:
    """Whether a column holds words or a few whole numbers, as one of a rule table would."""
    texts = [to_text(cell) for cell in column.cells]
    numbers = [text for text in texts if find_decimal_marks(text) or is_date_like(text)]
    few = len(numbers) <= _FEW_NUMBERS and all(map(str.isdecimal, numbers))
    return few and column.numbers is None


def refuse_uninformative_outcome(
    outcome: Outcome, labels: NDArray[Any], declared: ColumnDeclaration, header: SourceLocation
) -> None:
    """Refuse an outcome that never varies or never repeats, as it is the wrong column."""
    rows, name = np.bincount(labels), quote(outcome.name)
    if np.count_nonzero(rows) == 1 and not declared.values:
        problem = f"the outcome {name} is {quote(outcome.values[labels[0]])} in every row"
    elif not declared.type and MAX_NOISE_FREE_ROWS < len(labels) < 2 * (rows == 1).sum():
        problem = f"the outcome {name} has another value in nearly every row"
    else:
        return
    remedy = (
        "Name the column to decide with `outcome`. If it is this one, declare its `values`. If "
        "each row is a rule, read the file as a `table`: `--as table`."
    )
    raise RulegenError(f"{problem}, so there is nothing to learn", remedy, header)


def refuse_formatted_amounts(outcome: Outcome, location: SourceLocation) -> None:
    """Refuse a text `outcome` of many amounts, such as `$1,200`, `35 kg`, or numbers and `n/a`."""
    matches = (_AMOUNT.fullmatch(to_half_width(str(label))) for label in outcome.values)
    units = Counter((match[1].strip(), match[2].strip()) for match in matches if match)
    amount_count = max(units.values(), default=0)
    if amount_count > MAX_NUMERIC_LABELS and 2 * amount_count > len(outcome.values):
        remedy = (
            "Group the amounts into bands, name another `outcome`, or declare this one a category "
            "if each amount is a label."
        )
        raise make_continuous_error(
            outcome.name, f"{amount_count:,} different amounts", remedy, location
        )


def _has_mostly_comparisons(column: Column) -> bool:
    """Whether a column's cells are comparisons, but for fewer numbers: `< 5`, `5` and `> 5`."""
    balance = 0
    for text in (to_text(cell) for cell in column.cells if not is_blank(cell)):
        if _is_comparison(text):
            balance += 1
        elif find_decimal_marks(text):
            balance -= 1
        elif fold_text(text) not in {*WILDCARDS, "blank"}:
            return False
    return balance > 0


def _is_comparison(text: str) -> bool:
    if find_decimal_marks(text := to_half_width(text)):
        return False
    if cell := try_read_cell(text):
        return cell.compares or text.startswith(("!=", "≠", "= "))
    return text.startswith(("=<", "=>"))


def refuse_repeated_header(columns: Collection[Column]) -> None:
    """Refuse the header of a second file that was appended to the first."""
    repeated = None
    for column in sorted(columns, key=lambda column: len(column.values)):
        if not any(same := _match_header(column)):
            return
        rows = column.map_to_rows(same, False, bool)
        if repeated is not None and (rows != repeated).any():
            return
        repeated = rows
    if repeated is not None and len(columns) > 1 and repeated.mean() < 0.25:
        location = column.locate_row(int(repeated.argmax()))
        raise RulegenError("this row repeats the header", "Remove it.", location)


def _match_header(column: Column) -> list[bool]:
    name = fold_text(column.name)
    return [isinstance(cell, str) and fold_text(cell) == name for cell in column.cells]


def refuse_total(columns: Collection[Column]) -> None:
    """Refuse a last row that adds up the others."""
    last = [column.get_cell(-1) for column in columns]
    for column, cell in zip(columns, last, strict=True):
        if isinstance(cell, str) and TOTAL_LABEL.fullmatch(fold_text(cell)):
            others = (to_text(other) for other in last if other is not cell and not is_blank(other))
            is_unique = column.counts[column.index[-1]] == 1
            if is_unique and len(last) > 1 and all(map(find_decimal_marks, others)):
                problem = f"the last row, {quote(cell)}, looks like a total and not an example"
                raise RulegenError(problem, "Remove it.", column.locate_row(-1))
