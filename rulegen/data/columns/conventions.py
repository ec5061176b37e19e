"""Infers a column's decimal mark and date format from its cells, or raises if it is ambiguous."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rulegen.data.cells.dates import infer_date_format
from rulegen.data.cells.scalars import (
    AmbiguityError,
    find_decimal_marks,
    parse_number,
    quote,
    to_half_width,
    to_text,
)
from rulegen.data.columns.column import Column
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes.types import DATE, DATETIME, DataType
from rulegen.errors import RulegenError


class ColumnContext(Struct, frozen=True):
    """The settings of the spec and of the file that apply to reading one column."""

    options: ReadOptions
    delimiter: str | None = None
    unknown: Literal["error", "blank"] = "error"
    proven_marks: Callable[[], set[str]] = set
    """Scans the file's numeric columns. It is called only for a column that proves no mark."""

    @property
    def likely_mark(self) -> str:
        """The decimal mark to try first. A file with semicolons usually has decimal commas."""
        return self.options.decimal or ("," if self.delimiter == ";" else ".")

    def resolve_conventions(self, column: Column, type: DataType) -> tuple[Column, ReadOptions]:
        """Return `column`, and `options` with the decimal mark or date format that it needs."""
        options = self.options
        if type in {DATE, DATETIME}:
            column = strip_times(column, options) if type is DATE else column
            texts, locate = column.iter_texts(), column.locate_cell
            date_format = options.date_format or infer_date_format(column.name, texts, locate)
            return column, replace(options, date_format=date_format)
        if not type.is_numeric:
            return column, options
        if options.decimal:
            return (column if column.marks in options.decimal else column.unparsed), options

        proofs, ambiguous = _count_evidence(column)
        if {*column.marks} - {*proofs} or (column.marks and len(proofs) > 1):
            # The mark that Arrow assumed is unproved. Accept only a point that every numeral has.
            has_points = ("." in text for text in _iter_numerals(column))
            is_fixed_point = column.marks == self.likely_mark == "." and all(has_points)
            if not is_fixed_point or proofs or "," in self.proven_marks():
                return self.resolve_conventions(column.unparsed, type)
        if proofs and not (ambiguous and len(proofs) > 1):
            mark = max(proofs, key=lambda candidate: (proofs[candidate], candidate))
        elif not ambiguous:
            return column, options
        else:
            mark = "" if proofs else _infer_mark(column, ambiguous, self)
        if not mark:
            raise _make_ambiguity_error(column, ambiguous[0])
        return column, replace(options, decimal=mark)


def _infer_mark(column: Column, ambiguous: list[str], context: ColumnContext) -> str:
    """Return the decimal mark of a column of numbers such as 1.234, or "" if it is ambiguous."""
    default_mark, proven = context.likely_mark, context.proven_marks()
    used_marks = {mark for text in ambiguous for mark in ".," if mark in to_half_width(text)}
    if proven == {"."}:
        return "."
    if proven == {","}:
        # To take 1.234 for a thousand, the file needs semicolons as well.
        return "," if default_mark == "," or used_marks == {","} else ""
    # A program that prints 12.5 as 12.500 would print 950 as 950.000, so those are thousands.
    padded = any(text.endswith("0") for text in ambiguous)
    grouped = padded and any("." not in to_half_width(text) for text in _iter_numerals(column))
    return "." if used_marks == {default_mark} == {"."} and not proven and not grouped else ""


def _iter_numerals(column: Column) -> Iterator[str]:
    return (text for text in column.iter_texts() if text != "0" and find_decimal_marks(text))


def strip_times(column: Column, options: ReadOptions) -> Column:
    """Return `column` with timestamps as dates, which have far fewer distinct values."""
    return column if re.search("%[HI]", options.date_format or "") else column.dates_only


def find_proven_marks(numeric: Iterable[Column]) -> set[str]:
    """Return the decimal marks that some cells of these columns can only be read with."""
    return {mark for column in numeric for mark in _count_evidence(column)[0]}


def _count_evidence(column: Column) -> tuple[Counter[str], list[str]]:
    """Count the cells that fit just one decimal mark, and list those that fit both."""
    proofs: Counter[str] = Counter()
    ambiguous = []
    for cell, count in zip(column.cells, column.counts, strict=True):
        if isinstance(cell, str) and ("." in (text := to_half_width(cell)) or "," in text):
            if (marks := find_decimal_marks(text)) == ".,":
                ambiguous.append(cell)
            elif marks:
                proofs[marks] += count
    return proofs, ambiguous


def _make_ambiguity_error(column: Column, text: str) -> RulegenError:
    point, comma = (to_text(parse_number(text, mark)) for mark in ".,")
    return AmbiguityError(
        f"{quote(text)} in {quote(column.name)} could be {point} or {comma}",
        f'Set `decimal: "."` for {point}, or `decimal: ","` for {comma}.',
        column.locate_cell(text),
    )
