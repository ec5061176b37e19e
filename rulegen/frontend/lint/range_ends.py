"""Detects columns of plain numbers or dates that hold range bounds rather than exact values.

A table would compile them as equalities, and a learner would replace them with its own thresholds.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import groupby, pairwise, permutations
from math import isfinite

from rulegen.data.cells import dates
from rulegen.data.cells.scalars import parse_number, quote
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.lint.rate_tables import (
    Columns,
    describe_pair_remedy,
    describe_threshold_remedy,
    format_flags,
)
lazy from rulegen.frontend.tables.rates.amounts import split_amount
lazy from rulegen.frontend.tables.rates.bands import parse_band

Span = tuple[Decimal, Decimal]

_BOUND_NAME = re.compile(
    r"(?i)(?:^|[\W_])(from|to|until|min|max|minimum|maximum|start|end|lower|upper|von|bis"
    r"|upto|threshold|effective|since|above|below|not[ _]over|at[ _](?:least|most)"
    r"|(?:or|and)[ _](?:more|less|over|under))"
    r"(?:$|[\W_])|下限|上限|開始|終了|以上|以下|未満"
)
_MAX_NAMED_COLUMNS = 12
_MAX_UNNAMED_STEP_COUNT = 50
_MAX_DAILY_STEP = 4
"""The days from one working day to the next, across a weekend and a holiday."""
_INFINITY = Decimal("Infinity")
_EXACT_VALUE_REMEDY = "If a row is for just that value, write `= ` before its cells."


def find_rate_table_error(
    columns: Columns, header: SourceLocation, *, is_complete: bool
) -> RulegenError | None:
    """Return the error for rows that were taken for examples, if their inputs form a rate table.

    Names alone do not suffice here, because examples have columns such as `min_temperature`.
    Unless `is_complete`, `columns` are the first rows of a longer file.
    """
    if _has_repeated_rows(columns):
        return None
    named = [name for name in columns if is_bound_name(name)][:_MAX_NAMED_COLUMNS]
    for low, high in dict.fromkeys([*pairwise(columns), *permutations(named, 2)]):
        if is_band_pair(columns, low, high, any_order=is_complete):
            return make_pair_error(columns, low, high, header)
    for name in named:
        if _is_threshold_column(columns, name):
            return make_threshold_error(columns, name, header)
    return None


def is_bound_name(name: str) -> bool:
    return bool(_BOUND_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def _has_repeated_rows(columns: Columns) -> bool:
    """Whether over a tenth of the rows repeat the inputs of another, which rules do not."""
    rows = [*zip(*columns.values(), strict=True)]
    return len({*rows}) < 0.9 * len(rows)


@lru_cache(1 << 12)
def _parse_bound(text: str) -> Decimal | None:
    """Return a finite number, or a date's ordinal. Ambiguous separators take either reading."""
    digits = amount.numeral if (amount := split_amount(text)) else text
    for mark in ".,":
        if (value := parse_number(digits, mark)) is not None:
            return Decimal(repr(value)) if isfinite(value) else None
    day = dates.parse_date(text, dates.DAY_FIRST) or dates.parse_date(text, dates.MONTH_FIRST)
    return Decimal(day.toordinal()) if day else None


def _parse_spans(lows: Sequence[str], highs: Sequence[str]) -> list[Span]:
    """Return each row's span, or an empty list unless every low is at most its high.

    A cell that is empty or holds text such as `and above` is an unbounded end.
    """
    spans: list[Span] = []
    bounded_count = 0
    for low_text, high_text in zip(lows, highs, strict=True):
        low, high = _parse_bound(low_text), _parse_bound(high_text)
        bounded_count += low is not None and high is not None
        span = (-_INFINITY if low is None else low, _INFINITY if high is None else high)
        if span[0] > span[1] or (low is high is None and len(spans) > 2 * bounded_count + 2):
            return []
        spans.append(span)
    return spans if 4 * bounded_count >= len(spans) else []


def is_band_pair(columns: Columns, low: str, high: str, *, any_order: bool = True) -> bool:
    """Whether two columns hold spans of which most start where the previous one ends.

    With `any_order`, it suffices that the distinct spans do so, once they are sorted.
    """
    spans = _parse_spans(columns[low], columns[high])
    named = is_bound_name(low) and is_bound_name(high)
    # Small integers are adjacent by chance, so unnamed columns need wider spans.
    wide_count = sum(end - start > (0 if named else 1) for start, end in spans)
    if 2 * wide_count <= len(spans):
        return False
    distinct = sorted({*spans}) if any_order else []
    if named and len(distinct) > 1 and all(a[1] <= b[0] for a, b in pairwise(distinct)):
        return True
    by_group = [*sorted(spans[i] for i in rows) for rows in _group_rows(columns, low, high)]
    for ordering in (spans, spans[::-1], by_group, distinct):
        steps = [*pairwise(span for span, _ in groupby(ordering))]
        if 2 * sum(_is_adjacent(*step) for step in steps) > len(steps):
            return True
    return False


def is_partition(columns: Columns, low: str, high: str) -> bool:
    """Whether each distinct span of two columns starts where the previous one ends."""
    spans = sorted({*_parse_spans(columns[low], columns[high])})
    are_wide = len(spans) > 1 and all(end > start + 1 for start, end in spans)
    return are_wide and all(_is_adjacent(*step) for step in pairwise(spans))


def _is_adjacent(before: Span, after: Span) -> bool:
    """Whether `after` starts at the end of `before`, or 1, 0.1, 0.01 and so on above it."""
    gap = after[0] - before[1]
    return gap == 0 or (0 < gap <= 1 and gap.normalize().as_tuple().digits == (1,))


def _is_threshold_column(columns: Columns, name: str) -> bool:
    """Whether a column is strictly monotonic, overall or among rows whose other inputs agree."""
    values = [_parse_bound(text) for text in columns[name]]
    if 2 * values.count(None) > len(values):
        return False
    for groups in ([[*range(len(values))]], _group_rows(columns, name)):
        differences = _list_differences(values, groups)
        if len(differences) >= max(2, len(values) / 3) and _have_same_sign(differences):
            return True
    return False


def _list_differences(values: Sequence[Decimal | None], groups: list[list[int]]) -> list[Decimal]:
    """Return the differences between consecutive `values` within each group of row indexes."""
    sequences = ([v for i in rows if (v := values[i]) is not None] for rows in groups)
    return [b - a for sequence in sequences for a, b in pairwise(sequence)]


def _have_same_sign(numbers: Sequence[Decimal]) -> bool:
    return {number.compare(0) for number in numbers} in ({1}, {-1})


def is_step_column(columns: Columns, name: str, outcomes: Sequence[str]) -> bool:
    """Whether the column `name` lists the steps of a scale, whatever it is called.

    Among three or more rows whose other inputs agree, it is strictly monotonic, skips whole
    numbers, and has another outcome at nearly every step. No row then says where a limit lies.
    """
    groups = [rows for rows in _group_rows(columns, name) if len(rows) > 2]
    if any(len(rows) > _MAX_UNNAMED_STEP_COUNT for rows in groups):
        return False
    if None in (values := [_parse_bound(text) for text in columns[name]]):
        return False
    differences = _list_differences(values, groups)
    if len(differences) < len(values) / 2 or all(abs(d) == 1 for d in differences):
        return False
    outcome_count = sum(len({outcomes[index] for index in rows}) for rows in groups)
    return _have_same_sign(differences) and 4 * outcome_count > 3 * sum(map(len, groups))


def is_effective_date_column(columns: Columns, name: str, outcomes: Sequence[str]) -> bool:
    """Whether the dates in the column `name` could each start a period, whatever it is called.

    Among rows whose other inputs agree, they are in order, and most steps skip several days and
    change the outcome.
    """
    days = [_parse_bound(text) for text in columns[name]]
    steps = [
        (later - earlier, outcomes[first] != outcomes[second])
        for rows in _group_rows(columns, name)
        for first, second in pairwise(rows)
        if (earlier := days[first]) and (later := days[second])
    ]
    change_count = sum(abs(step) > _MAX_DAILY_STEP and is_changed for step, is_changed in steps)
    is_sorted = len({step > 0 for step, _ in steps if step}) == 1
    return is_sorted and change_count > max(1, len(steps) / 2)


def is_zero_based(cells: Sequence[str]) -> bool:
    return min((v for v in map(_parse_bound, cells) if v is not None), default=None) == 0


def _group_rows(columns: Columns, *excluded: str) -> list[list[int]]:
    """Return the indexes of each group of rows that agree in all columns but `excluded`."""
    others = [cells for name, cells in columns.items() if name not in excluded]
    groups = defaultdict(list)
    for index in range(len(columns[excluded[0]])):
        groups[tuple(cells[index] for cells in others)].append(index)
    return [*groups.values()]


def is_named_pair(columns: Columns, low: str, high: str) -> bool:
    """Whether both the headings and the cells of `low` and `high` are those of a range's ends."""
    return is_bound_name(low) and is_bound_name(high) and is_band_pair(columns, low, high)


def describe_ends_remedy(columns: Columns, low: str, high: str) -> str:
    """Return how to read `low` and `high` as a range, which depends on whether spans share ends."""
    spans = _parse_spans(columns[low], columns[high])
    ends = {end for start, end in spans if start < end}
    shares_ends = any(start in ends for start, _ in spans)
    return describe_pair_remedy(columns, low, high, shares_ends=shares_ends)


def make_pair_error(columns: Columns, low: str, high: str, header: SourceLocation) -> RulegenError:
    remedy = describe_ends_remedy(columns, low, high)
    return RulegenError(
        f"{quote(low)} and {quote(high)} could be the ends of one range, or two exact values",
        f"{remedy}\n  {_EXACT_VALUE_REMEDY}",
        header,
    )


def make_threshold_error(
    columns: Columns, name: str, header: SourceLocation, heading: str = ""
) -> RulegenError:
    """Return the error for the column `name`. In a matrix, `heading` is the corner above it."""
    flags = format_flags("--keep", [name]) + " --gaps allow"
    exact = f"If a row is for just that value, use `{flags}`, or write `= ` before its cells."
    return RulegenError(
        f"the cells of {quote(heading or name)} could be limits, or exact values",
        f"{describe_threshold_remedy(columns, name, heading)}\n  {exact}",
        header,
    )


def describe_band_remedy(columns: Columns, name: str) -> str:
    """Return how to read the column `name`, whose cells are ranges such as `0-17`."""
    bands = [band for band in map(parse_band, {*columns[name]}) if band]
    sides = [*zip(*bands, strict=True)]
    lows, highs = ({bound.text for bound in side if bound} for side in sides)
    if max(len(lows), len(highs)) > 1 and all(None in band for band in bands):
        heading = "up to" if len(highs) > len(lows) else "from"
        return describe_threshold_remedy(columns, name, heading)
    starts, ends = ({b.text for b in side if b and b.is_included is None} for side in sides)
    return describe_pair_remedy(columns, name, name, shares_ends=bool(starts & ends))


def refuse_end_as_outcome(columns: Columns, outcome: str, header: SourceLocation) -> None:
    """Refuse a table whose last two columns are the ends of ranges, as in `rate, from, to`."""
    if len(columns) > 2 and [*columns][-1] == outcome and is_bound_name(outcome):
        low = [*columns][-2]
        spans = sorted({*_parse_spans(columns[low], columns[outcome])})
        if len(spans) > 1 and all(_is_adjacent(*step) for step in pairwise(spans)):
            raise make_pair_error(columns, low, outcome, header)
