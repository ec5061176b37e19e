"""Infers the type of an undeclared column."""

import datetime as dt
import re
from collections import Counter
from typing import Any

from rulegen.data.cells import scalars
from rulegen.data.cells.dates import is_date_like
from rulegen.data.cells.scalars import find_decimal_marks, fold_text, is_missing, quote, to_text
from rulegen.data.cells.typos import is_one_edit_apart
from rulegen.data.columns.column import Column
from rulegen.data.columns.conventions import strip_times
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.row_source import is_blank
from rulegen.datatypes.types import BOOLEAN, CATEGORY, DATE, NUMBER, DataType, get_type_of
from rulegen.errors import RulegenError

_MAX_OUTLIER_RATIO = 0.05
_FEW_VALUES = 5
_INFERRED_TYPES = NUMBER, DATE, BOOLEAN

_AMOUNT = re.compile(r"[-+]?([$€£¥₹] ?)?([-+]?\d[\d.,' ]*?)( ?(?:[^\d\s.,]|[^\d.,]{2,7}\.?))?")
_ACCOUNTING = re.compile(r"\((\d[\d., ]*)\)|(\d[\d., ]*)-")


def infer_type(column: Column, options: ReadOptions) -> DataType:
    """Return the type of most cells, if the others are so few that they must be mistakes."""
    row_count = len(column.lines)
    column = strip_times(column, options)
    if _is_boolean_column(column):
        return BOOLEAN
    kinds: Counter[DataType | str] = Counter({NUMBER: row_count - sum(column.counts)})
    for cell, count in zip(column.cells, column.counts, strict=True):
        kinds[_classify_cell(cell, options)] += count
        if kinds["word"] > max(1, row_count * _MAX_OUTLIER_RATIO):
            return CATEGORY
    nonblank_count = row_count - kinds["blank"]
    if kinds["code"]:
        return CATEGORY
    for type in _INFERRED_TYPES:
        outlier_count = nonblank_count - kinds[type]
        is_single_outlier = outlier_count == 1 and kinds[type] > 1 and type is not BOOLEAN
        if is_single_outlier or outlier_count < nonblank_count * _MAX_OUTLIER_RATIO:
            return type
    return CATEGORY


def _classify_cell(cell: Any, options: ReadOptions) -> DataType | str:
    if not isinstance(cell, str):
        type = DATE if isinstance(cell, dt.date) else get_type_of(cell).base_type
        return type if type in _INFERRED_TYPES else "blank" if is_blank(cell) else "word"
    # A spreadsheet's errors are no reason to retype a column, however many there are.
    if is_missing(cell) or scalars.SPREADSHEET_ERROR.fullmatch(cell):
        return "blank"
    numeric = find_decimal_marks(cell)
    if (options.date_format or not numeric) and is_date_like(cell, options.date_format):
        return DATE
    if numeric:
        return "code" if scalars.has_leading_zero(cell) else NUMBER
    return "word" if scalars.parse_boolean(cell) is None else BOOLEAN


def _is_boolean_column(column: Column) -> bool:
    """Whether every cell other than `true` and `false` is a typo for one, such as `ture`."""
    cells = zip(column.cells, column.counts, strict=True)
    words: Counter[str] = Counter()
    for cell, count in (pair for pair in cells if not is_blank(pair[0])):
        word = fold_text(to_text(cell))
        # A word with a letter more, such as `truce`, is another word.
        candidates = (w for w in ("true", "false") if len({*word}) <= len(w))
        if not any(is_one_edit_apart(word, candidate) for candidate in candidates):
            return False
        words[word] += count
    # A typo occurs once. A word that recurs, such as `tree`, is intended.
    typo_counts = [count for word, count in words.items() if scalars.parse_boolean(word) is None]
    return max(typo_counts, default=1) == 1 and len(typo_counts) < len(words)


def _check_leading_zeros(column: Column) -> None:
    """Refuse a column of ordinary numbers that a rare leading zero would turn into text."""
    cells = zip(column.cells, column.counts, strict=True)
    numerals = {text: n for text, n in cells if isinstance(text, str) and find_decimal_marks(text)}
    codes = {text for text in numerals if scalars.has_leading_zero(text)}
    nonblank_count = sum(column.nonblank_counts)
    is_numeric = sum(numerals.values()) > nonblank_count * (1 - _MAX_OUTLIER_RATIO)
    are_rare = 0 < sum(numerals[code] for code in codes) < nonblank_count * _MAX_OUTLIER_RATIO
    if is_numeric and are_rare and len({*map(len, numerals)}) > 1:
        cell, location = column.find_first(lambda cell: isinstance(cell, str) and cell in codes)
        raise RulegenError(
            f"{quote(cell)} has a leading zero, so {quote(column.name)} could be codes or numbers",
            "Declare its type: `category` keeps the zeros, and `number` drops them.",
            location,
        )


def check_numeric_category(column: Column) -> str | None:
    """Raise, or return a note, if the inferred category `column` may be intended otherwise."""
    _check_leading_zeros(column)
    name = quote(column.name)
    all_texts = {to_text(cell) for cell in column.cells if not is_blank(cell)}
    texts = sorted(text for text in all_texts if not is_missing(text))
    words = [text for text in texts if not find_decimal_marks(text)]
    remedy = f"Write plain numbers, or declare {name} a category."
    if words and len(words) < len(texts) and all(map(_ACCOUNTING.fullmatch, words)):
        problem = f"{quote(words[0])} in {name} looks like a negative number"
        raise RulegenError(problem, remedy, column.locate_cell(words[0]))
    if len(words) > max(1, len(texts) / 2) and _has_common_unit(words):
        if len(words) <= _FEW_VALUES:
            return f"Read {name} as a category, since its numbers have a unit: {quote(words[0])}."
        problem = f"the numbers in {name} have a unit or a sign with them, as in {quote(words[0])}"
        raise RulegenError(problem, remedy, column.locate_cell(words[0]))
    if len(texts) - len(words) > max(2 * _FEW_VALUES, len(words)):
        causes = (text for text in texts if text in words[:1] or scalars.has_leading_zero(text))
        cause = next(causes, None)
        return cause and f"Read {name} as a category, not as numbers, because of {quote(cause)}."
    return None


def _has_common_unit(words: list[str]) -> bool:
    units = set()
    for word in words:
        amount = _AMOUNT.fullmatch(scalars.to_half_width(word)) if len(word) < 40 else None
        if amount is None or not find_decimal_marks(amount[2].strip()):
            return False
        units.add(((amount[1] or "").strip(), (amount[3] or "").strip()))
    return len(units) == 1
