"""Operations on columns of lists. Each takes a few NumPy calls, however many lists there are."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.runtime.vector.columns import (
    ListColumn,
    TextColumn,
    broadcast,
    concatenate,
    get_size,
    mask_blanks,
    take,
)
from rulegen.runtime.vector.row_routing import Array
from rulegen.runtime.vector.scalars import mask_equal


def build_lists(operands: Sequence[Any], size: int) -> ListColumn:
    """Return, for each of `size` records, the list of its value in each of `operands`."""
    items = concatenate([broadcast(operand, size) for operand in operands])
    order = np.arange(size * len(operands)).reshape(len(operands), size).T.ravel()
    return ListColumn.from_lengths(np.full(size, len(operands)), take(items, order))


def build_ranges(firsts: Array, lengths: Array) -> ListColumn:
    """Return, for each record, its count of consecutive integers from its first."""
    starts = lengths.cumsum() - lengths
    items = np.arange(lengths.sum(), dtype=np.float64) + (firsts - starts).repeat(lengths)
    return ListColumn(starts, lengths, items)


def sum_by_record(records: Array, numbers: Array, size: int) -> Array:
    """Return the plain sum, in order, of the `numbers` of each of `size` records."""
    return np.bincount(records, numbers, size).astype(np.float64, copy=False)


def sum_exactly(lists: ListColumn) -> Array:
    """Return `math.fsum` of each list.

    Two splits take off high parts that add without error. They leave nothing of most lists, and
    then the one addition of their two sums is the only rounding.
    """
    records, remainders, size = lists.records, lists.flatten(), get_size(lists)
    largest = max(remainders.max(initial=0), -remainders.min(initial=0))
    if largest * len(remainders) < EXACT_INTEGERS and (np.floor(remainders) == remainders).all():
        return sum_by_record(records, remainders, size)  # Such integers add without error.
    totals = np.zeros(size)
    for _ in range(2):
        bounds = (4 * sum_by_record(records, np.abs(remainders), size)).repeat(lists.lengths)
        high_parts = (remainders + bounds) - bounds
        totals += sum_by_record(records, high_parts, size)
        remainders = remainders - high_parts
    inexact = np.unique(records[remainders != 0])
    for record in inexact[np.isfinite(totals.take(inexact))].tolist():
        start = lists.starts[record]
        totals[record] = math.fsum(lists.items[start : start + lists.lengths[record]].tolist())
    return totals


def reduce_lists(function: Any, lists: ListColumn) -> Array:
    result = np.full(get_size(lists), np.nan)
    function.at(result, lists.records, lists.flatten())
    return result


def search_lists(member: Any, lists: ListColumn) -> Array:
    """Return where `member` is in the list. A single list serves all the records."""
    if get_size(lists) != 1:
        records = lists.records
        member = member if get_size(member) == 1 else take(member, records)
        return np.bincount(records, mask_equal(lists.flatten(), member), get_size(lists)) > 0
    items = lists.flatten()
    is_blank_member: Array = mask_blanks(member) & mask_blanks(items).any()
    if type(items) is not type(member):  # One of them has the null type.
        return is_blank_member
    if isinstance(items, TextColumn):
        index = {text: code for code, text in enumerate(items.values)}
        member, items = member.recode(index, -2), items.codes
    return np.isin(member, items) | is_blank_member


def select_by_key(columns: Sequence[ListColumn], keys: ListColumn, key: Any) -> list[ListColumn]:
    """Return the entries of the aligned `columns` at which `keys` has the record's `key`.

    It sorts the items once, however many records share them.
    """
    item_count, values = get_size(keys.items), concatenate([keys.items, key])
    codes = values.codes if isinstance(values, TextColumn) else values
    offsets = np.unique(codes, return_inverse=True)[1] * item_count
    index = np.sort(offsets[:item_count] + np.arange(item_count))
    starts = offsets[item_count:] + keys.starts
    first, stop = index.searchsorted(starts), index.searchsorted(starts + keys.lengths)
    lengths = stop - first
    positions = ListColumn(first, lengths, index).flatten() - starts.repeat(lengths)
    return [
        ListColumn.from_lengths(lengths, take(x.items, x.starts.repeat(lengths) + positions))
        for x in columns
    ]


def compare_lists(one: Any, other: Any) -> Array:
    """Return where two columns of one size and depth differ."""
    if not isinstance(one, ListColumn) or not isinstance(other, ListColumn):
        return np.asarray(~mask_equal(one, other) if get_size(one) else np.zeros(0, bool))
    differs: Array = one.lengths != other.lengths
    one, other = (lists._replace(lengths=lists.lengths * ~differs) for lists in (one, other))
    differs[one.records[compare_lists(one.flatten(), other.flatten())]] = True
    return differs


def flatten_lists(lists: ListColumn) -> ListColumn:
    inner = lists.flatten()
    lengths = np.bincount(lists.records, inner.lengths, get_size(lists)).astype(np.intp)
    return ListColumn.from_lengths(lengths, inner.flatten())


def flatten_fully(column: Any) -> tuple[Any, Array]:
    """Return the scalars in `column` at any depth, and the index of the record of each."""
    records = np.arange(get_size(column))
    while isinstance(column, ListColumn):
        column, records = column.flatten(), records.repeat(column.lengths)
    return column, records


def nest_column(column: Any, lengths: Sequence[Array]) -> Any:
    """Return `column` grouped into lists of `lengths` at each depth, from the outermost."""
    for counts in reversed(lengths):
        column = ListColumn.from_lengths(counts, column)
    return column


def remove_duplicates(lists: ListColumn) -> ListColumn:
    records, items = lists.records, lists.flatten()
    codes = items.codes if isinstance(items, TextColumn) else items
    distinct = np.unique(codes)
    keys = records * len(distinct) + distinct.searchsorted(codes)
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    lengths = np.bincount(records.take(firsts), minlength=get_size(lists))
    return ListColumn.from_lengths(lengths, take(items, firsts))


def sort_lists(keys: ListColumn, lists: ListColumn) -> ListColumn:
    keys, lists = align_lists([keys, lists])
    if isinstance(codes := keys.flatten(), TextColumn):
        codes = codes.recode({text: rank for rank, text in enumerate(sorted(codes.values))}, -1)
    order = np.lexsort((codes, keys.records))
    return ListColumn.from_lengths(lists.lengths, take(lists.flatten(), order))


def align_lists(columns: Sequence[ListColumn], mask: Any = np.True_) -> list[ListColumn]:
    """Return `columns` with equal lengths, which are 0 outside `mask`.

    Only the lists of a refused record can have had different lengths.
    """
    lengths = np.minimum.reduce([lists.lengths for lists in columns]) * mask
    return [lists._replace(lengths=lengths) for lists in columns]
