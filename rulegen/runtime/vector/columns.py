"""The values of one variable for many records.

Numbers, dates and times are float64 codes, with NaN for blank. A boolean is 0 or 1, or -1 for
blank. Text and lists have the forms below.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rulegen.datatypes import Attribute
from rulegen.datatypes.types import BOOLEAN, TEXT, DataType, ListType
from rulegen.runtime.vector.row_routing import Array


class TextColumn(NamedTuple):
    codes: Array
    """Each record's index into `values`, or -1 for blank."""
    values: Sequence[str]
    """They are distinct."""

    def recode(self, index: dict[Any, int], other: int) -> Array:
        """Return each record's code in `index`, or `other` for a text that `index` lacks."""
        return np.array([*(index.get(value, other) for value in self.values), -1]).take(self.codes)


class ListColumn(NamedTuple):
    """Each record's list, as a slice of `items`. Slices may overlap, so `take` copies no item."""

    starts: Array
    lengths: Array
    items: Any
    """A column of any form."""

    @classmethod
    def from_lengths(cls, lengths: Array, items: Any) -> ListColumn:
        """Return the lists that partition `items` in order."""
        return cls(lengths.cumsum() - lengths, lengths, items)

    @property
    def records(self) -> Array:
        """The index of the record for each item of `flatten`."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    def flatten(self) -> Any:
        """Return the column of the items of each list in turn."""
        ends = self.lengths.cumsum()
        shifts, item_count = self.starts - (ends - self.lengths), int(self.lengths.sum())
        if item_count == get_size(self.items) and not shifts.any():
            return self.items
        return take(self.items, np.arange(item_count) + shifts.repeat(self.lengths))


Column = Array | TextColumn | ListColumn


def encode_column(type: DataType, values: Sequence[Any]) -> Any:
    """Return Python `values` of `type` as a column."""
    if isinstance(type, ListType):
        lists = [value or () for value in values]
        items = encode_column(type.item_type, [*items for items in lists])
        return ListColumn.from_lengths(np.array([*map(len, lists)], np.intp), items)
    if type is TEXT:
        index: dict[Any, int] = {}
        codes = [-1 if value is None else index.setdefault(value, len(index)) for value in values]
        return TextColumn(np.array(codes, np.int32), [*index])
    blank = np.nan if np.dtype(type.array_type).kind == "f" else -1
    encode: Any = type.encode if type.is_temporal else lambda value: value
    numbers = [blank if value is None else encode(value) for value in values]
    return np.array(numbers, type.array_type)


def decode_column(type: DataType, column: Any) -> list[Any]:
    """Return a column as Python's values. A list is a tuple."""
    if isinstance(type, ListType):
        items, ends = decode_column(type.item_type, column.flatten()), column.lengths.cumsum()
        spans = zip((ends - column.lengths).tolist(), ends.tolist(), strict=True)
        return [tuple(items[start:end]) for start, end in spans]
    if isinstance(column, TextColumn):
        return [None if code < 0 else column.values[code] for code in column.codes.tolist()]
    decode = bool if type is BOOLEAN else type.decode
    pairs = zip(column.tolist(), mask_blanks(column).tolist(), strict=True)
    return [None if is_blank else decode(code) for code, is_blank in pairs]


def cast_column(type: DataType, column: Any) -> Any:
    """Return `column` in the form of `type`. It may have the null type's form, which is NaNs."""
    if isinstance(column, ListColumn) and isinstance(type, ListType):
        return column._replace(items=cast_column(type.item_type, column.items))
    if isinstance(column, ListColumn | TextColumn):
        return column
    if type is TEXT or isinstance(type, ListType):
        return broadcast(encode_column(type, [None]), len(column))
    if type is BOOLEAN and column.dtype.kind == "f":
        column = np.nan_to_num(column, nan=-1)
    return column.astype(type.array_type, copy=False)


def get_size(column: Column) -> int:
    """Return the number of records in `column`."""
    return len(column[0] if isinstance(column, ListColumn | TextColumn) else column)


def mask_blanks(column: Array | TextColumn) -> Array:
    codes = column.codes if isinstance(column, TextColumn) else column
    mask: Array = np.isnan(codes) if codes.dtype.kind == "f" else codes < 0
    return mask


def take(column: Any, rows: Array) -> Any:
    """Return the records of `column` at the indexes `rows`."""
    if isinstance(column, ListColumn):
        return ListColumn(column.starts.take(rows), column.lengths.take(rows), column.items)
    if isinstance(column, TextColumn):
        return TextColumn(column.codes.take(rows), column.values)
    return column.take(rows)


def broadcast(column: Any, size: int) -> Any:
    """Return `column`, which has one record or `size` of them, with `size` records."""
    return column if get_size(column) == size else take(column, np.zeros(size, np.intp))


def concatenate(columns: Sequence[Any]) -> Any:
    """Return the records of each of `columns`, which have one form, in turn."""
    if isinstance(first := columns[0], ListColumn):
        offsets = np.cumsum([0, *(get_size(lists.items) for lists in columns[:-1])])
        starts = [lists.starts + offset for lists, offset in zip(columns, offsets, strict=True)]
        lengths, items = ([lists[field] for lists in columns] for field in (1, 2))
        return ListColumn(np.concatenate(starts), np.concatenate(lengths), concatenate(items))
    if not isinstance(first, TextColumn):
        return np.concatenate(columns)
    if all(texts.values is first.values for texts in columns):
        return TextColumn(np.concatenate([texts.codes for texts in columns]), first.values)
    values = [*dict.fromkeys(*texts.values for texts in columns)]
    index = {text: code for code, text in enumerate(values)}
    return TextColumn(np.concatenate([texts.recode(index, -1) for texts in columns]), values)


def merge_pieces(column: Any, pieces: Sequence[tuple[Array, Any]]) -> Any:
    """Return a column, which may be changed, with each piece's values put in the piece's rows."""
    if isinstance(column, np.ndarray):
        for rows, piece in pieces:
            column[rows] = piece
        return column
    indexes = np.arange(end := get_size(column))
    for rows, piece in pieces:
        indexes[rows] = np.arange(end, end := end + get_size(piece))
    return take(concatenate([column, *(piece for _, piece in pieces)]), indexes)


def to_rule_codes(attribute: Attribute, column: Array | TextColumn) -> Array:
    """Return a column as the codes that rules test."""
    if isinstance(column, TextColumn):
        same = column.values is attribute.values
        return column.codes if same else column.recode(attribute.index, len(attribute.values))
    return column
