"""A whole column of examples, as an attribute and its codes."""

import re
from collections import Counter
from math import inf
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rulegen.data import limits
from rulegen.data.cells import scalars
from rulegen.data.cells.dates import MONTH_FIRST, has_time
from rulegen.data.cells.scalars import fold_text, quote, to_text
from rulegen.data.columns.column import Column
from rulegen.data.columns.conventions import ColumnContext
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.columns.encoding import CellEncoder
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.row_source import is_blank
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import format_count
from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.datatypes.types import CATEGORY, DATE, DataType
from rulegen.errors import RulegenError

_MAX_SPELLING_COUNT = 1000
"""How many other spellings of its values an attribute records, from the commonest."""


class TypedColumn(NamedTuple):
    attribute: Attribute
    codes: NDArray[Any]
    notes: list[str]
    pooled: bool = False
    """Whether its rare values were read as one."""

    @property
    def blanks(self) -> NDArray[np.bool_]:
        return self.codes < 0 if self.attribute.is_enumerated else np.isnan(self.codes)


def read_attribute(
    column: Column, declaration: ColumnDeclaration, type: DataType, context: ColumnContext
) -> TypedColumn:
    """Encode `column` as `type`, or raise at its first invalid cell."""
    if not type.is_numeric:
        column = column.unparsed
    has_times = type is DATE and any(has_time(to_text(cell)) for cell in column.cells)
    column, options = context.resolve_conventions(column, type)
    notes = _describe_conventions(quote(column.name), context.options, options, has_times)
    values: list[str] = []
    if type is CATEGORY and not declaration.values:
        counts = _count_texts(column)
        if declaration.normalize:
            canonical = scalars.choose_spellings(counts, case_sensitive=declaration.case_sensitive)
        else:
            canonical = {text: text for text in counts}
        values = sorted(set(canonical.values()), key=_make_natural_sort_key)
        limits.VALUES.check(len(values), column.locate_row(0), column.name)
        notes += filter(None, [scalars.describe_respellings(column.name, canonical)])
    elif type.is_numeric:
        _check_numbers(column, options)

    def make_attribute(blanks: bool) -> Attribute:
        return declaration.to_attribute(type, values, blanks=blanks, unknown=context.unknown)

    lenient = make_attribute(blanks=declaration.optional is not False)
    codes = CellEncoder(lenient).encode_all(column, options, _suggest_remedy(declaration))
    typed = TypedColumn(lenient, codes, notes)
    if lenient.values and (unknown := sum(column.nonblank_counts) - int((~typed.blanks).sum())):
        cells = format_count(unknown, "cell")
        notes.append(f"In {quote(column.name)}, read {cells} outside `values` as blank.")
    other_spellings = _list_other_spellings(column, lenient) if lenient.values else ()
    resolved = replace(make_attribute(blanks=bool(typed.blanks.any())), spellings=other_spellings)
    return typed._replace(attribute=resolved)


def _list_other_spellings(column: Column, attribute: Attribute) -> tuple[str, ...]:
    """Return the cells of `column` that are read as a listed value or as blank, but differ."""
    row_counts = {
        cell: row_count
        for cell, row_count in zip(column.values, column.counts, strict=True)
        if isinstance(cell, str) and cell and cell not in attribute.index
    }
    known = {None, *attribute.values}
    texts = [text for text in row_counts if attribute.read_text(text) in known]
    texts.sort(key=lambda text: (-row_counts[text], text))
    return tuple(sorted(texts[:_MAX_SPELLING_COUNT]))


def _count_texts(column: Column) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, count in zip(column.cells, column.counts, strict=True):
        if not is_blank(cell):
            counts[to_text(cell)] += count
    return counts


def _make_natural_sort_key(text: str) -> tuple[str, str]:
    """Sort without regard to case, and `a2` before `a10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), fold_text(text)), text


def _check_numbers(column: Column, options: ReadOptions) -> None:
    """Raise if `column` has an infinite number, or an integer that a float cannot hold."""
    name = quote(column.name)
    for cell in column.cells:
        value = scalars.parse_number(cell, options.decimal) if isinstance(cell, str) else cell
        if not isinstance(value, int | float) or abs(value) < EXACT_INTEGERS:
            continue
        if isinstance(cell, int) or (isinstance(cell, str) and scalars.is_inexact(cell)):
            problem = f"{quote(cell)} in {name} has too many digits to be held exactly"
            remedy = "If it is a code, declare the column a category, or `ignore` it."
        elif abs(value) == inf:
            problem = f"{quote(cell)} in {name} is not a finite number"
            remedy = "Leave the cell empty, or put a large number there."
        else:
            continue
        raise RulegenError(problem, remedy, column.locate_cell(cell))


def _describe_conventions(
    name: str, requested: ReadOptions, resolved: ReadOptions, has_times: bool
) -> list[str]:
    notes = []
    if resolved.decimal == "," and requested.decimal is None:
        notes.append(f"Read {name} with a decimal comma.")
    if resolved.date_format != requested.date_format:
        first = "month" if resolved.date_format == MONTH_FIRST else "day"
        notes.append(f"Read the dates in {name} with the {first} first.")
    if has_times:
        notes.append(f"Read {name} as dates, without the time of day.")
    return notes


def _suggest_remedy(declaration: ColumnDeclaration) -> str:
    requires_value = declaration.optional is False
    if declaration.type is None and not (requires_value and declaration.location):
        empty = "" if requires_value else " or leave it empty"
        return f"Correct the cell{empty}, or declare {quote(declaration.name)} a category."
    where = f" at {declaration.location}" if declaration.location else ""
    return f"Correct the cell, or change what the spec declares{where}."
