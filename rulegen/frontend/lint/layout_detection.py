"""Recognises a matrix, a scorecard or rules as columns, to name the key that reads it."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, pairwise
from typing import NamedTuple

from rulegen.data.cells.scalars import (
    find_decimal_marks,
    fold_text,
    to_clean_text,
    to_text,
)
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.dispatch import open_by_format
from rulegen.data.sources.file import File
from rulegen.data.sources.header import classify_heading
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.data.sources.row_source import HEADER_SEARCH_ROWS, RowSource
from rulegen.data.sources.workbook.metadata import format_column_name
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.keys import Keys
from rulegen.frontend.lint.rate_tables import format_flags, split_words
from rulegen.frontend.tables.layouts.keywords import (
    ANSWERS,
    MARKS,
    RULE_NAME,
    is_rule_name_row,
    normalize_mark,
)
lazy from rulegen.frontend.lint.matrix_edges import describe_matrix_remedy
lazy from rulegen.frontend.tables.columns import is_label
lazy from rulegen.frontend.tables.conditions import has_only_single_values
lazy from rulegen.frontend.tables.layouts.footnotes import find_first_footnote

_MAX_HINTED_FILE_BYTES = 100_000
_GAP_FILLING_KEYS = {"default", "gaps", "hit_policy", "ignore", "keep"}
_TWO_NAMES = re.compile(r"[^\\]+ \\ [^\\]+")
_NUMBERED = re.compile(r"(.+) (\d+|[A-Z])")
_NUMERIC_START = re.compile(r"\W*\d")
_LIMIT = re.compile(r"[<>≤≥\[(]=? ?-?\d|\d.*\.\.")
_SCORECARD_HEADER = re.compile(
    r"(var|variable|attribute|characteristic|feature|factor|predictor)([ _]?name)?\n"
    r"(.*\n)*(bins?|interval|lower|min|from)([ _].*)?\n(.*\n)*(points?|scores?)\n"
)
_POINTS_HEADING = re.compile(r"\b(points?|scores?|pts)\b")
_INTERVAL_BIN = re.compile(r"[\[(]\s*-?(inf|[\d.]+)\s*[,~]\s*\+?(inf|-?[\d.]+)\s*[\])]", re.I)


class LayoutHint(NamedTuple):
    """A layout that some rows appear to have, and the keys that select it."""

    problem: str
    remedy: str

    def make_examples_error(self, location: SourceLocation) -> RulegenError:
        remedy = f"{self.remedy} To learn from its rows, pass `--as examples`."
        return RulegenError(self.problem, remedy, location)


_COLUMNS_HINT = LayoutHint(
    "the rules of this table seem to be its columns",
    "If each rule is a column, with the names down the left, pass `--layout columns`.",
)


class MatrixSample(NamedTuple):
    """The first rows of a sheet, split into the parts of a matrix."""

    corner: str
    top: list[str]
    side: list[str]
    inside: list[list[str]]

    @property
    def cells(self) -> list[str]:
        return [cell for row in self.inside for cell in row if cell]


def _make_matrix_hint(sample: MatrixSample) -> LayoutHint:
    remedy = describe_matrix_remedy(
        [sample.corner, *sample.top],
        [[first, *rest] for first, rest in zip(sample.side, sample.inside, strict=True)],
    )
    return LayoutHint("this table seems to be a matrix, with an outcome in each cell", remedy)


def _is_scorecard(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether `header` names an attribute, a bin and points, or `rows` have such bins."""
    if _SCORECARD_HEADER.match("".join(f"{fold_text(name)}\n" for name in header if name)):
        return True
    filled = [[*filter(None, row)] for row in rows]
    filled = [row[1:] if len(row) == 4 and row[0].isdecimal() else row for row in filled]
    bins = [(row[0], row[1]) for row in filled if len(row) == 3 and _INTERVAL_BIN.fullmatch(row[1])]
    if len({*bins}) == len(bins) > 1 and 2 * len(bins) >= len(rows):
        return True
    return bool(_list_statistic_columns(header, rows))


def _list_statistic_columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the columns between the bins and the points, if `rows` are such a wide scorecard."""
    if len(header) < 4 or not _POINTS_HEADING.search(split_words(header[-1])):
        return []
    bins = [
        (row[0], row[1])
        for row in rows
        if len(row) == len(header)
        and _INTERVAL_BIN.fullmatch(row[1])
        and all(map(find_decimal_marks, row[2:]))
    ]
    return [*header[2:-1]] if len({*bins}) == len(bins) > 1 else []


def _make_scorecard_hint(header: Sequence[str], rows: Sequence[Sequence[str]]) -> LayoutHint:
    ignored = _list_statistic_columns(header, rows)
    flags = f" {format_flags('--ignore', ignored)}".rstrip()
    keys = "`layout: scorecard` and `ignore`" if ignored else "`layout: scorecard`"
    return LayoutHint(
        "this table seems to be a scorecard, with an attribute, a bin and points in each row",
        f"If it is a scorecard, use `--layout scorecard{flags}` or {keys}.",
    )


def refuse_layout_header(source: RowSource) -> None:
    """Refuse to take `source` for examples if its header shows the layout of a table."""
    refuse_scorecard(source.header, (), source.location)
    if hint := _detect_layout_from_header(source.header):
        raise hint.make_examples_error(source.location)


def refuse_scorecard(
    header: Sequence[str], rows: Sequence[Sequence[str]], location: SourceLocation
) -> None:
    """Refuse to take a scorecard in long form for examples."""
    if _is_scorecard(header, rows):
        raise _make_scorecard_hint(header, rows).make_examples_error(location)


def _detect_scorecard(sheet: RawSheet) -> LayoutHint | None:
    rows = [[*map(to_text, cells)] for _, cells in sheet.rows[:HEADER_SEARCH_ROWS]]
    header, *body = [row for row in rows if len([*filter(None, row)]) > 1] or [[]]
    if not _is_scorecard(header, body):
        return None
    hint = _make_scorecard_hint(header, body)
    if any(cell == "Special" for _, cells in sheet.rows for cell in cells):
        remedy = "Add `--special none`, or list the values of its bin `Special`: `--special=-9,-8`."
        return hint._replace(remedy=f"{hint.remedy} {remedy}")
    return hint


def _detect_footnotes(sheet: RawSheet, error: RulegenError) -> LayoutHint | None:
    """Return the `cell_range` that leaves out the footnotes of `sheet`, if `error` is in them."""
    line = find_first_footnote(sheet)
    if line is None or not error.place or (error.place.line or 0) < line:
        return None
    width = max(len(cells) for number, cells in sheet.rows if number < line)
    cells = f"A1:{format_column_name(width - 1)}{line - 1}"
    remedy = f"If line {line} starts the footnotes, use `--cell-range {cells}` or "
    return LayoutHint("this table seems to have footnotes", f"{remedy}`cell_range: {cells}`.")


def refuse_other_layout(sheet: RawSheet, keys: Keys, header: SourceLocation) -> None:
    """Refuse to read `sheet` as a rule in each row if it seems to have another layout."""
    # Read by rows, a table of another layout is nearly all gaps and fails anyway. So weak
    # evidence is enough to refuse it, unless the spec has a key that fills gaps.
    detect = _detect_layout if _GAP_FILLING_KEYS & keys.values.keys() else _guess_layout
    sample = _sample_as_matrix(sheet, keys.get("attributes", ()))
    if hint := _detect_scorecard(sheet) or (sample and detect(sample)):
        remedy = (
            f"{hint.remedy}\n  If each row is a rule, set `layout: rows`, or name its outcomes "
            "with `--outcome`."
        )
        raise RulegenError(hint.problem, remedy, header)


@contextmanager
def add_layout_hint(source: RawSheet | File | None, options: ReadOptions) -> Iterator[None]:
    """Add to an error the remedy for the layout that a sheet or a small file resembles, if any."""
    try:
        yield
    except RulegenError as error:
        sheet: object = source
        if isinstance(source, File) and source.path.stat().st_size <= _MAX_HINTED_FILE_BYTES:
            with suppress(RulegenError):
                sheet = open_by_format(source, options, table=True)
        if not isinstance(sheet, RawSheet):
            raise
        sample = _sample_as_matrix(sheet)
        hint = _detect_scorecard(sheet) or (sample and _guess_layout(sample))
        hint = hint or _detect_footnotes(sheet, error)
        if hint and hint.remedy not in error.remedy:
            remedy = f"{hint.remedy} Otherwise:\n  {error.remedy}"
            raise type(error)(error.problem, remedy, error.place) from None
        raise


def _detect_layout_from_header(
    header: Sequence[str], sample: MatrixSample | None = None
) -> LayoutHint | None:
    """Return the layout that a header shows: `Rule 1, Rule 2`, `Zone A, Zone B` or `a \\ b`."""
    names = [*filter(None, header)]
    if len(names) < 3 or RULE_NAME.fullmatch(names[0]):
        return None
    corner, *top = names
    if is_rule_name_row(top):
        return _COLUMNS_HINT
    # Where the last column is named like all the others, it is no outcome.
    stems = {match[1] if (match := _NUMBERED.fullmatch(name)) else None for name in top}
    is_series = len(stems) == 1 and None not in stems and not _NUMBERED.fullmatch(corner)
    if is_series or _TWO_NAMES.fullmatch(corner):
        return _make_matrix_hint(sample or MatrixSample(corner, top, [], []))
    return None


def _sample_as_matrix(sheet: RawSheet, declared: Collection[str] = ()) -> MatrixSample | None:
    """Return None if `sheet` can only have a rule in each row, judging by its first column."""
    texts = ([*map(to_clean_text, cells)] for _, cells in sheet.rows)
    rows = [*islice((row for row in texts if len([*filter(None, row)]) > 1), HEADER_SEARCH_ROWS)]
    used = sorted({i for row in rows for i, cell in enumerate(row) if cell})
    if len(rows) < 2 or len(used) < 3:
        return None
    (corner, *top), *body = (["".join(row[i : i + 1]) for i in used] for row in rows)
    names = [row[0] for row in body if row[0] and not classify_heading(row[0])]
    known = {fold_text(str(name)) for name in declared}
    if len({*names}) < len(names) or known & {*map(fold_text, top)}:
        return None
    return MatrixSample(corner, top, [row[0] for row in body], [row[1:] for row in body])


def _detect_layout(sample: MatrixSample) -> LayoutHint | None:
    """Return the layout of `sample`, from evidence that a table of rows hardly ever has."""
    if hint := _detect_layout_from_header([sample.corner or "-", *sample.top], sample):
        return hint
    if _has_marks_across(sample):
        return _COLUMNS_HINT
    return _make_matrix_hint(sample) if _is_rate_card(sample) else None


def _guess_layout(sample: MatrixSample) -> LayoutHint | None:
    """Return the layout that `sample` may have, for use if it is invalid as a table of rows."""
    if hint := _detect_layout(sample):
        return hint
    if _has_kinds_across(sample):
        return _COLUMNS_HINT
    return _make_matrix_hint(sample) if _has_one_kind_inside(sample) else None


def _has_marks_across(sample: MatrixSample) -> bool:
    """Whether some rows hold only answers, and others only marks and empty cells."""
    # Beside a column of sections, the names are in the first column inside.
    start = 1 if len(sample.top) > 2 else 0
    rows = [{*map(normalize_mark, row[start:])} for row in (sample.top, *sample.inside)]
    filled = [words for words in rows if any(words)]
    answers = any(words <= {*ANSWERS, ""} for words in filled)
    return answers and any("" in words and words <= {*MARKS, ""} for words in filled)


def _has_kinds_across(sample: MatrixSample) -> bool:
    """Whether the top repeats a value, or some rows hold only numbers and the rest only words."""
    if any(map(_NUMERIC_START.match, sample.side)):
        return False
    kinds = [
        {bool(_NUMERIC_START.match(c)) for c in row if normalize_mark(c)} for row in sample.inside
    ]
    has_uniform_rows = {True} in kinds and {False} in kinds and {True, False} not in kinds
    return has_uniform_rows or (bool(sample.corner) and len({*sample.top}) < len(sample.top))


def _is_rate_card(sample: MatrixSample) -> bool:
    """Whether limits run along an edge, and everything inside is a number."""
    edges = [sample.top, sample.side] if len(sample.top) > 2 else [sample.top]
    is_numeric = sample.cells and all(map(find_decimal_marks, sample.cells))
    return bool(is_numeric) and any(all(map(_LIMIT.match, edge)) for edge in edges)


def _has_one_kind_inside(sample: MatrixSample) -> bool:
    """Whether the cells are all numbers, or each column shares a value with the next."""
    if len(sample.side) < 2 or is_label(sample.corner) or not has_only_single_values(sample.cells):
        return False
    if not sample.corner:
        return not sample.side[0].isdecimal()
    columns = [{*filter(None, column)} for column in zip(*sample.inside, strict=True)]
    are_similar = all(map(find_decimal_marks, sample.cells)) or all(
        a & b for a, b in pairwise(columns)
    )
    return are_similar and (len(columns) > 2 or all(map(_LIMIT.match, sample.side)))
