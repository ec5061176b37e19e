"""A list of rows, from a spec or from Python, as a RowSource."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from string import digits
from typing import Any
lazy from difflib import get_close_matches

import numpy as np

from rulegen.data import limits
from rulegen.data.cells.scalars import fold_text, quote, to_clean_text, to_text
from rulegen.data.cells.typos import find_near_misses
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.headerless import assign_names, refuse_values
from rulegen.data.sources.row_source import ABSENT, HEADER_SEARCH_ROWS, Batch, RowSource
from rulegen.datatypes.formatting import format_count
from rulegen.errors import RulegenError, SourceLocation

_ROWS_PER_BATCH = 50_000
_ROW_FORMS = "Write each row as a mapping, or each as a list after a first that names the columns."


def open_rows(rows: Sequence[Any], file: str, options: ReadOptions, *, typed: bool) -> RowSource:
    """Return mappings, or lists after a header. A row's line is its `line`, or else its number."""
    lines: Sequence[int] = range(1, len(rows) + 1)
    if not typed:
        lines = [getattr(row, "line", number) for number, row in enumerate(rows, 1)]
    has_mappings = not rows or isinstance(rows[0], Mapping)
    row_type: Any = dict | Mapping if has_mappings else list | tuple
    for line, row in zip(lines, rows, strict=True):
        if not isinstance(row, row_type):
            problem = f"{quote(row)} is not a row here"
            raise RulegenError(problem, _ROW_FORMS, SourceLocation(file, line))
        if not has_mappings and len(row) != len(rows[0]):
            raise RulegenError(
                f"this row has {format_count(len(row), 'cell')}, "
                f"but the header names {len(rows[0]):,}",
                'Quote any cell that holds a comma, and write "" for a blank.',
                SourceLocation(file, line),
            )
    keys = _collect_keys(rows) if has_mappings else rows[0]
    names, first = ([*map(to_clean_text, keys)], 0 if has_mappings else 1)
    if not has_mappings:
        head = [[*map(to_clean_text, row)] for row in rows[:HEADER_SEARCH_ROWS]]
        start = SourceLocation(file, lines[0])
        if options.header and options.columns:
            names = assign_names(head, options.columns, start)
        elif options.is_headerless and not options.is_header(names):
            names, first = assign_names(head, options.columns, start), 0
            names += [""] * (len(keys) - len(names))
        elif options.header is None and not typed:
            refuse_values(head, start)

    def iter_batches() -> Iterator[Batch]:
        for start in range(first, max(len(rows), first + 1), _ROWS_PER_BATCH):
            chunk = rows[start : start + _ROWS_PER_BATCH]
            if has_mappings:
                columns = [[row.get(key, ABSENT) for row in chunk] for key in keys]
            else:
                columns = [[row[i] for row in chunk] for i in range(len(keys))]
            yield Batch(columns, np.array(lines[start : start + _ROWS_PER_BATCH], np.int64))

    return RowSource(
        file=file,
        header=tuple(names),
        header_line=lines[0] if rows and not typed and (first or has_mappings) else None,
        batches=iter_batches,
        typed=typed,
        in_spec=not typed,
        keyed=has_mappings,
    )


def _collect_keys(rows: Sequence[Mapping[Any, Any]]) -> list[Any]:
    """Return every key, ending with those of the longest row, as its last is the outcome."""
    longest = max(rows, key=len, default={})
    rest = set(chain.from_iterable(rows)).difference(longest)
    return [*list(longest)[:-1], *sorted(rest, key=to_text), *list(longest)[-1:]]


def check_keys(rows: Sequence[Any], file: str, known: Collection[str]) -> None:
    """Refuse a key that is probably a typo for a more frequent one, unless it is `known`."""
    if not all(isinstance(row, dict | Mapping) for row in rows):
        return
    key_counts = Counter(chain.from_iterable(rows))
    limits.COLUMNS.check(len(key_counts), SourceLocation(file))
    typos = _find_key_typos(key_counts, len(rows))
    if not (intended := {key: other for key, other in typos if key not in known}):
        return
    for number, row in enumerate(rows, 1):
        if misspelled := [key for key in row if key in intended and intended[key] not in row]:
            key = misspelled[0]
            raise RulegenError(
                f"this row has {quote(key)} where others have {quote(intended[key])}",
                f"Did you mean {quote(intended[key])}? If not, add it to `attributes`.",
                SourceLocation(file, getattr(row, "line", number)),
            )


def _find_key_typos(key_counts: Counter[Any], row_count: int) -> Iterator[tuple[Any, Any]]:
    """Yield each suspect key with the one that it may stand for."""
    keys: dict[str, Any] = {}
    for key, _ in key_counts.most_common():
        if (other := keys.setdefault(fold_text(to_text(key)), key)) is not key:
            yield key, other
    counts = {text: key_counts[key] for text, key in keys.items()}
    pairs = list(find_near_misses(counts))
    # A key that most rows have should be in them all, so a lower similarity to it suffices.
    frequent = [text for text, count in counts.items() if row_count / 2 < count < row_count]
    for text in (text for text, count in counts.items() if count == 1 and frequent):
        pairs += ((text, close) for close in get_close_matches(text, frequent, 1, 0.75))
    for text, close in pairs:
        if close.rstrip(digits) != text.rstrip(digits):
            yield keys[text], keys[close]
