"""Cells of a hand-written table that could mean two things.

Compiled as plain text or as equality, each would give a sheet that reads as its author meant and
code that does something else. So each is an error that gives both readings.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from math import isclose

from rulegen.data.cells.scalars import (
    MISSING,
    SPREADSHEET_ERROR,
    find_decimal_marks,
    fold_text,
    has_leading_zero,
    parse_number,
    quote,
    to_half_width,
)
from rulegen.data.cells.typos import DECLARE_VALUES_REMEDY
from rulegen.datatypes.cell_syntax import QUOTING_HINT, try_read_cell
from rulegen.datatypes.formatting import format_truncated
from rulegen.errors import RulegenError, SourceLocation

Errors = dict[str, RulegenError]

TOTAL_LABEL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|summe|gesamt|合計|総計|合计|总计")
_SEPARATOR = re.compile(r"\s+or\s+|\s*[;|/、，]\s*", re.IGNORECASE)
_CJK_COMMA = re.compile(r"[、，]")
_IDIOMS = {
    r"else|otherwise|\(any\)|all( others?)?|(any|every) ?(thing|value)( else)?|any \w+"
    r"|don'?t care|does(n't| not) matter|'[-*]|--+|\*\*+|ー": "For any value, write `-`.",
    r"(all |any )?(except|other than) .+": "For any other value, write `not(a, b)`.",
    r"(on or )?(before|after|since|until) \d.*": "For a limit, write `<` or `>=` before the value.",
    r"[(<\[](blank|empty|null|none)[)>\]]|is (blank|empty|null|missing)|nil": (
        "For a missing value, write `blank`."
    ),
    r"is not (blank|empty|null|missing)": "For any value that is there, write `not blank`.",
    "|".join(map(re.escape, sorted(MISSING - {""}))): (
        "For a missing value, write `blank`, and for any value `-`."
    ),
    r"〃|\'\'|ditto|同上": "Write out the cell that it stands for.",
    r".*\w.*[*＊].*|[*＊^].*\w.*|[^\W\d]\w*%|%[\w.]+%?|\d+xx+"
    r"|((starts?|begins?|ends?) with|contains) .+": (
        "A cell cannot be a pattern. List the values, or declare the column `text` and write"
        ' a test such as `starts with(?, "BT")`.'
    ),
    SPREADSHEET_ERROR.pattern: "Correct the spreadsheet's formula, or type the cell as text.",
}
_IDIOM = re.compile("|".join(_IDIOMS), re.IGNORECASE)
_BAND = re.compile(
    r"\d\d?:\d\d ?[-–~〜]|(?i:under |over |above |below |up to "
    r"|less than |more than |at least |at most )[$€£¥₹]?\d"
    r"|[$€£¥₹]?\d[\d.,]*\s*([-–~〜～+%]|to |(or|and) (more|less|over|under)|以[上下]|未満)"
)
_ARITHMETIC = re.compile(r"(?:[-+*/×÷^%()\s\d.,\0]|[a-z]+(?=\()| (?:of|x)\b)+")
_CURRENCY = re.compile(r"(?:[A-Z]{1,2})?[$€£¥₹₩￥円元]|\b(?:USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR)\b")
_AS_TEXT = "If it is a value, pass the column to `--keep`, or declare its `values`."


# Cells


def find_non_values(words: Collection[str]) -> Iterator[tuple[str, RulegenError]]:
    """Yield the words of a column of conditions that seem meant as syntax, such as `else`."""
    for word in words:
        parts = _SEPARATOR.split(word)
        if len(parts) > 1 and (_CJK_COMMA.search(word) or all(part in words for part in parts)):
            remedy = f"For a list, write {quote(', '.join(parts))}. {DECLARE_VALUES_REMEDY}"
            yield word, RulegenError(f"{quote(word)} looks like a list of values", remedy)
        elif len(word) < 200 and _IDIOM.fullmatch(word):
            remedy = next(r for idiom, r in _IDIOMS.items() if re.fullmatch(idiom, word, re.I))
            yield word, RulegenError("it does not look like a value", f"{remedy} {_AS_TEXT}")


def find_bands(words: Iterable[str]) -> Errors:
    """Return the first of the words such as `0-17` and `65+`, which would match only as text."""
    remedy = (
        "To test numbers, write cells such as `18..64` and `>= 65`. If callers pass this very "
        "text, declare the column a `category`, or pass it to `--keep`."
    )
    band = next((word for word in words if _BAND.match(to_half_width(word))), None)
    return {band: RulegenError("it could be a range of numbers, or text", remedy)} if band else {}


def find_versions(cells: Collection[str]) -> Errors:
    """Return an exact value such as `3.10` that stands beside the likes of `3.9`."""
    exact = [cell for cell in cells if re.fullmatch(r"\d+\.\d+", cell)]
    shortest = min((len(cell.partition(".")[2]) for cell in exact), default=0)
    padded = (c for c in exact if c.endswith("0") and len(c.partition(".")[2]) > shortest)
    remedy = "Declare it a `number` or a `category`."
    return dict.fromkeys(padded, RulegenError("it could be a number, or a code", remedy))


def find_column_names(words: Iterable[str], others: Collection[str]) -> Errors:
    """Return the words that are the names of other columns."""
    names = {fold_text(name): name for name in others}
    return {
        word: RulegenError(
            f"it could be text, or the column {quote(names[fold_text(word)])}",
            f"To compare the two, write {quote(f'= {word}')}. {_AS_TEXT}",
        )
        for word in words
        if fold_text(word) in names
    }


def find_formulas(texts: Iterable[str], others: Collection[str]) -> Errors:
    """Return the texts that are arithmetic on other columns, or start as a formula does."""
    if not (texts := [*filter(re.compile(r"[-+*/×÷^%(=]").search, texts)]):
        return {}
    spellings = {fold_text(n).replace(" ", space) for n in others for space in (" ", "_")}
    longest_first = sorted(spellings, key=len, reverse=True)
    named = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")
    remedy = f"For a formula, start it with `=`. {QUOTING_HINT}"
    errors = {}
    for text in texts:
        rest, names = named.subn("\0", fold_text(text)) if others else (text, 0)
        computes = names and _ARITHMETIC.fullmatch(rest) and (names > 1 or re.search(r"\d", rest))
        if computes or re.match(r"=\s*[\w(\0]", rest):
            errors[text] = RulegenError("it could be a formula, or text", remedy)
    return errors


def find_multiline_error(text: str) -> RulegenError | None:
    """Return an error if a condition has an unquoted word that spans several lines."""
    cell = try_read_cell(text)
    words = [word.text for word in cell.words if not word.quoted] if cell else [text]
    if all(len(word.splitlines()) == 1 for word in words):
        return None
    items = [item for line in text.splitlines() if (item := line.strip(" ,"))]
    return RulegenError(
        "its lines could be a list of values, or one value",
        f"For a list, write {quote(', '.join(items))}. For one value, remove the line break.",
    )


# Columns


def refuse_numbers_as_text(cells: Sequence[tuple[str, SourceLocation]], name: str) -> None:
    """Raise if some `cells` would turn the amounts in the outcome `name` into text."""
    texts = [text for text, _ in cells]
    distinct = {*texts}
    numbers = {text for text in distinct if find_decimal_marks(text)}
    prices = {t for t in distinct - numbers if find_decimal_marks(_CURRENCY.sub("", t, 1).strip())}
    amounts = numbers | prices
    if numbers == distinct or any(map(has_leading_zero, numbers)):
        return
    # A few integers among words, such as the grades `1`, `pass` and `fail`, are labels.
    amount_count = sum(text in amounts for text in texts)
    is_majority = 2 * len(amounts) >= len(distinct) or 2 * amount_count >= len(texts)
    has_fraction = any(re.search(r"[.,]\d", text) for text in numbers)
    if not (prices or has_fraction or (len(amounts) > 1 and is_majority)):
        return
    others = [(text, location) for text, location in cells if text not in numbers]
    listed = format_truncated([f"{quote(text)} at {location}" for text, location in others], 5)
    raise RulegenError(
        f"{quote(name)} holds amounts, but these cells would make all of it text: {listed}",
        f"To drop a currency sign, declare {quote(name)} a `number`. Write `blank` where there is "
        f"no value, and remove any remarks. If the outcomes are text, declare {quote(name)} a "
        "`category`.",
        others[0][1],
    )


def find_total_labels(cells: Sequence[str], outcomes: Sequence[str]) -> Errors:
    """Return the `cells` such as `Total`, if their rows' `outcomes` add up those of the others."""
    labels = {cell for cell in {*cells} if TOTAL_LABEL.fullmatch(fold_text(cell))}
    if not labels or 3 * sum(cell in labels for cell in cells) > len(cells):
        return {}
    for mark in ".,":
        sums = {True: 0.0, False: 0.0}
        for cell, outcome in zip(cells, outcomes, strict=True):
            sums[cell in labels] += parse_number(outcome, mark) or 0
        # The cells may be rounded.
        if sums[True] and isclose(sums[True], sums[False], rel_tol=0.01):
            problem = "its outcomes are the sums of the others, so it is a total and not a rule"
            return dict.fromkeys(labels, RulegenError(problem, f"Remove the total. {QUOTING_HINT}"))
    return {}
