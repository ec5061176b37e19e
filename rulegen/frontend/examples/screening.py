"""Excludes from the examples whatever a rule could only memorise.

A column of many values that each cover few rows is tested only if it predicts the outcome for
values that it has not seen. A category never does, so its sparse values are pooled as "any other
text". A number does if its order matters, which `holdout` tests. New dates and counter values lie
beyond all those seen, so no threshold among those separates them. A column that the spec declares
is never screened.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rulegen.data.cells.scalars import fold_text, quote, to_text
from rulegen.data.columns.attributes import TypedColumn, read_attribute
from rulegen.data.columns.column import Column
from rulegen.data.columns.conventions import ColumnContext
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.columns.inference import check_numeric_category
from rulegen.data.sources.row_source import is_blank
from rulegen.datatypes.types import CATEGORY, DataType
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.examples import holdout, identifiers
from rulegen.frontend.examples.exclusions import (
    Reason,
    Screened,
    describe_exclusions,
    describe_pooling,
    describe_possible_key,
    suggest_validation,
)
from rulegen.frontend.examples.holdout import MANY_VALUES, ValueTable, is_memorisable
from rulegen.frontend.examples.identifiers import MIN_IDENTIFIERS, PREFIX_ROWS
from rulegen.frontend.examples.panels import is_balanced, is_subject_counter
from rulegen.frontend.settings import MAX_NOISE_FREE_ROWS, NOISE_TOLERANT_METHODS, Method

FEW_EXAMPLES = 10
"""A sparse value with at most this many examples is pooled, even if its column has few of them."""
_CONTAINER_TYPES = {list, tuple, dict, np.ndarray}
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")


class Input(NamedTuple):
    """A column of examples that rules might test."""

    column: Column
    type: DataType
    declared: ColumnDeclaration
    is_declared: bool
    """Whether the spec itself declares it."""


class Screen:
    """Screens the input columns of some examples. `counts` is each row's number of examples."""

    def __init__(
        self,
        labels: NDArray[Any],
        counts: NDArray[Any] | None,
        context: ColumnContext,
        operands: Collection[str] = (),
    ) -> None:
        self.labels, self.counts, self.context = labels, counts, context
        self.example_total = len(labels) if counts is None else int(counts.sum())
        self.operands = operands
        """The columns that derived formulas read, so that rules use them even if excluded."""
        self.withheld: tuple[str, ...] = ()
        self.advice: list[str] = []
        """Notes on the columns that the rules might be validated by."""

    def select_attributes(
        self, inputs: Sequence[Input], method: Method | None, header: SourceLocation
    ) -> tuple[list[TypedColumn], list[str]]:
        """Return the attributes that rules may test, and notes on what was excluded."""
        by_name = {candidate.column.name: candidate for candidate in inputs}
        results = {name: self._check_column(candidate) for name, candidate in by_name.items()}
        tables = {
            name: self._build_value_table(result)
            for name, result in results.items()
            if not by_name[name].is_declared and _can_be_key(result)
        }
        numeric = {name: tables[name] for name in tables if by_name[name].type.is_numeric}
        may_be_exact = method not in NOISE_TOLERANT_METHODS
        is_unpruned = may_be_exact and (bool(method) or self.example_total <= MAX_NOISE_FREE_ROWS)
        results |= self._check_numbers(numeric, results, is_unpruned)
        panel_keys, possible_keys = self._find_keys(tables, results)
        results |= panel_keys

        if self.operands or not results:
            results = {n: r for n, r in results.items() if r.typed or n not in self.operands}
        elif not any(result.typed for result in results.values()):
            name = self._select_sole_input(results, header)
            results[name] = Screened(self._read_whole(by_name[name]))
        elif may_be_exact and (key := self._find_lookup_key(results, is_unpruned)):
            raise _build_key_error(key, header)
        self.withheld = tuple(name for name, result in results.items() if result.withheld)
        categories = {name for name, candidate in by_name.items() if candidate.type is CATEGORY}
        self.advice = [*suggest_validation(results, categories)]
        self.advice += map(describe_possible_key, possible_keys)
        typed = [result.typed for result in results.values() if result.typed]
        notes = [*attribute.notes for attribute in typed]
        return typed, [*notes, *describe_pooling(results), *describe_exclusions(results)]

    def _read_whole(self, candidate: Input) -> TypedColumn:
        """Type a column with all its values."""
        column, type, declared, _ = candidate
        column = column.unparsed if type is CATEGORY else column
        note = check_numeric_category(column) if type is CATEGORY and not declared.type else None
        typed = read_attribute(column, declared, type, self.context)
        typed.notes.extend(filter(None, [note]))
        return typed

    def _check_column(self, candidate: Input) -> Screened:
        """Apply the tests that need no other column."""
        if candidate.is_declared:
            return Screened(self._read_whole(candidate))
        if candidate.type is CATEGORY:
            if not _CONTAINER_TYPES.isdisjoint(map(type, candidate.column.cells)):
                return Screened(None, Reason.NESTED)
            result = self._merge_sparse_values(candidate)
        else:
            result = Screened(self._read_whole(candidate))
        typed, reason, keys, _ = result
        if typed and typed.blanks.all():
            return Screened(None, reason or Reason.EMPTY, keys)
        if typed and (typed.codes == typed.codes[0]).all():
            return Screened(None, reason or Reason.CONSTANT, keys)
        if typed and keys is None:
            keys = typed.codes
        has_dates = identifiers.has_dates(candidate.column, candidate.type)
        if has_dates or (typed and identifiers.has_unix_times(typed.codes)):
            return Screened(None, Reason.DATES, keys)
        if typed and identifiers.is_counter(typed.codes):
            return Screened(None, Reason.COUNTER, keys)
        return result

    def _build_value_table(self, result: Screened) -> ValueTable:
        """Return the table of a column that was not excluded, with its values before pooling."""
        assert result.typed
        codes = result.typed.codes if result.keys is None else result.keys
        codes = codes.astype(np.float64, copy=False)
        return holdout.build_value_table(codes, self.labels, self.counts)

    def _check_numbers(
        self, tables: Mapping[str, ValueTable], results: Mapping[str, Screened], is_unpruned: bool
    ) -> dict[str, Screened]:
        """Return the exclusions among the numeric columns in `tables`.

        The test is applied where the learner's own cross-validation cannot do it: if the rows of a
        value share their outcome or form a panel, or if the method `is_unpruned`.
        """
        inputs = {name: result.typed for name, result in results.items() if result.typed}
        failed: dict[str, Reason] = {}
        memorisable = set()
        find_originals = cache(partial(self._find_original_rows, inputs.values()))
        for name, table in tables.items():
            if is_memorisable(table) and is_memorisable(table.select(find_originals())):
                memorisable.add(name)
            if identifiers.is_short_counter(inputs[name].codes):
                failed[name] = Reason.COUNTER
            elif name in memorisable or identifiers.is_key(inputs[name].codes, table, is_unpruned):
                others = [typed for other, typed in inputs.items() if other != name]
                if not holdout.can_predict_unseen(table, others):
                    failed[name] = Reason.NO_GAIN
        if len(failed) == len(inputs):  # The learner needs a column, so harmless ones stay.
            failed = {name: failed[name] for name in failed if name in memorisable}
        # So few values cannot show every real gain, so they stay if the other columns need them.
        if failed and len(self.labels) <= MANY_VALUES:
            remaining = [typed.codes for name, typed in inputs.items() if name not in failed]
            if self._count_contradictions(remaining):
                return {}
        return {name: Screened(None, failed[name], inputs[name].codes) for name in failed}

    def _find_keys(
        self, tables: Mapping[str, ValueTable], results: Mapping[str, Screened]
    ) -> tuple[dict[str, Screened], list[str]]:
        """Return the exclusions of panel keys among `tables`, and the other possible keys.

        A possible key stays, since the data cannot show whether it holds customers or states.
        """
        inputs = {name: result.typed for name, result in results.items() if result.typed}
        is_table = cache(partial(self._is_table, results.values()))
        find_originals = cache(partial(self._find_original_rows, inputs.values()))
        excluded, possible = {}, []
        for name in filter(inputs.__contains__, tables):
            table, codes = tables[name], inputs[name].codes
            listed = inputs[name].attribute.is_enumerated
            others = [typed for other, typed in inputs.items() if other != name]
            if not listed and is_subject_counter(codes, (typed.codes for typed in others)):
                excluded[name] = Screened(None, Reason.PANEL, codes)
                continue
            if not is_memorisable(table, any_size=True) or is_table():
                continue
            if not is_memorisable(table.select(find_originals()), any_size=True):
                continue
            if not listed and holdout.can_predict_unseen(table, others):
                continue
            if is_balanced(np.bincount(table.ranks, table.counts)):
                excluded[name] = Screened(None, Reason.PANEL, codes)
            else:
                possible.append(name)
        return excluded, possible

    def _find_original_rows(self, inputs: Collection[TypedColumn]) -> NDArray[np.bool_]:
        """Return a mask without the copies of rows, which the folds keep together anyway.

        Equal rows are separate events if rows have counts, or if `inputs` are so coarse that most
        rows repeat, and equal ones disagree. A contradiction among a few copies does not show that.
        """
        groups = _index_rows([typed.codes for typed in inputs])
        is_coarse = 2 * (groups.max() + 1) < len(groups)
        if self.counts is not None or (is_coarse and self._count_contradictions([groups])):
            return np.ones(len(groups), np.bool_)
        originals = np.zeros(len(groups), np.bool_)
        originals[np.unique(_index_rows([groups, self.labels]), return_index=True)[1]] = True
        return originals

    def _merge_sparse_values(self, candidate: Input) -> Screened:
        """Type a category, with its sparse values as the one value "any other text"."""
        column = candidate.column.unparsed
        keys = _index_values(column)
        rare = self._select_pooled_values(keys, listed=bool(candidate.declared.values))
        # An e-mail address is one person's, however many rows have it.
        is_email = [isinstance(cell, str) and bool(_EMAIL.fullmatch(cell)) for cell in column.cells]
        if any(is_email):
            rare[keys[column.map_to_rows(is_email, False, bool)]] = True
        if not rare.any():
            return Screened(self._read_whole(candidate))
        if not candidate.declared.type:
            # Amounts with a unit are rare values too, and must be refused rather than dropped.
            check_numeric_category(column.select_rows(np.arange(len(keys)) < PREFIX_ROWS))
        pooled = rare[keys]
        if pooled.all():
            return Screened(None, Reason.SPARSE, keys)
        declared = replace(candidate.declared, values=())
        column = column.select_rows(~pooled)
        common = self._read_whole(candidate._replace(column=column, declared=declared))
        attribute, codes = common.attribute, np.full(len(keys), -1, common.codes.dtype)
        codes[~pooled] = common.codes
        if attribute.unknown == "error":
            attribute = replace(attribute, unknown="other")
            codes[pooled] = len(attribute.values)
        typed = TypedColumn(attribute, codes, common.notes, pooled=True)
        return Screened(typed, Reason.SPARSE, keys, int(rare.sum()))

    def _select_pooled_values(self, keys: NDArray[Any], listed: bool) -> NDArray[Any]:
        """Return whether to pool each value, given each row's value in `keys`. Value 0 is blank.

        Values that the file has `listed` are its vocabulary, unless most of them are sparse.
        """
        sizes = np.bincount(keys, self.counts)
        sparse = holdout.find_sparse_values(sizes, self.example_total)
        small_share = sizes < holdout.MAX_SHARE * self.example_total
        sparse[0] = False
        pooled: NDArray[Any]
        if sparse.sum() >= MIN_IDENTIFIERS and 2 * sizes[sparse].sum() > sizes[1:].sum():
            # A column that mostly names individuals does so even where one of them has many rows.
            pooled = small_share | (sizes <= FEW_EXAMPLES)
        elif listed:
            pooled = np.zeros_like(sparse)
        elif sparse.sum() > MANY_VALUES:
            pooled = sparse
        else:
            pooled = small_share & (sizes <= FEW_EXAMPLES)
        pooled[0] = False
        return pooled

    def _select_sole_input(self, results: Mapping[str, Screened], header: SourceLocation) -> str:
        """Return the column to keep when all were excluded, or raise if that is ambiguous."""
        varied = [name for name, result in results.items() if result.withheld]
        if not varied:
            return [*results][-1]
        name = varied[0]
        # Alone, a counter is a scale to set limits on, and a short list of keys is a lookup.
        reason = results[name].reason
        max_row_count = MANY_VALUES if reason == Reason.DATES else MAX_NOISE_FREE_ROWS
        if len(varied) > 1 or (len(self.labels) > max_row_count and reason != Reason.COUNTER):
            raise _build_key_error(name, header)
        return name

    def _find_lookup_key(self, results: Mapping[str, Screened], is_unpruned: bool) -> str | None:
        """Return a screened column without which a table of examples would contradict itself."""
        keyed = {name: r.keys for name, r in results.items() if r.keys is not None}
        if not keyed or not self._is_table(results.values()):
            return None
        remaining = [result.typed.codes for result in results.values() if result.typed]
        contradiction_count = self._count_contradictions(remaining)
        for name, keys in keyed.items():
            # A log of days fills a grid too.
            if results[name].reason == Reason.DATES and not is_unpruned:
                continue
            if self._count_contradictions([*remaining, keys]) < contradiction_count:
                return name
        return None

    def _is_table(self, results: Collection[Screened]) -> bool:
        """Whether the rows may have been written as the truth: they are few, or fill a grid."""
        if len(self.labels) <= MAX_NOISE_FREE_ROWS:
            return True
        columns, combination_count = [], 1
        for typed, _, keys, _ in results:
            if (codes := typed.codes if typed and keys is None else keys) is not None:
                columns.append(codes)
                combination_count *= len(np.unique(codes))
            if combination_count >= 2 * len(self.labels):
                return False
        return not self._count_contradictions(columns)

    def _count_contradictions(self, columns: Sequence[NDArray[Any]]) -> int:
        """Count the contradictions among the examples, as far as `columns` tell them apart."""
        return int(_index_rows([*columns, self.labels]).max() - _index_rows(columns).max())


def _can_be_key(result: Screened) -> bool:
    """Whether a column is still tested, and has numbers or many values that may be new."""
    if not result.typed or identifiers.is_calendar_cycle(result.typed):
        return False
    codes = result.typed.codes if result.keys is None else result.keys
    return not result.typed.attribute.is_enumerated or bool(codes.max() >= MANY_VALUES)


def _index_rows(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Number the distinct rows of `columns` from 0."""
    groups = np.zeros(len(columns[0]), np.int64)
    for codes in columns:
        values, indexes = np.unique(codes, return_inverse=True)
        groups = np.unique(groups * len(values) + indexes, return_inverse=True)[1]
    return groups


def _index_values(column: Column) -> NDArray[Any]:
    """Number each row's value from 1, however it is spelled. Blank is 0."""
    numbers = {"": 0}
    texts = ("" if is_blank(cell) else fold_text(to_text(cell)) for cell in column.cells)
    indexes = [numbers.setdefault(text, len(numbers)) for text in texts]
    return column.map_to_rows(indexes, 0, np.int32)


def _build_key_error(name: str, header: SourceLocation) -> RulegenError:
    return RulegenError(
        f"{quote(name)} could be the key of a lookup table, or just a label of the rows",
        "If rules should test it, pass it to `--keep`, or declare it under `attributes`. "
        "If not, pass it to `--ignore`.",
        header,
    )
