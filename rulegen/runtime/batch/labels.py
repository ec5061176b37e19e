"""Compares the labels of some rows with the outcomes that a model gives for them."""

import datetime as dt
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from rulegen.data.cells.arrow import to_numpy
from rulegen.data.cells.scalars import build_name_matcher
from rulegen.data.columns.column import build_column
from rulegen.data.columns.results import read_result
from rulegen.data.read_options import ReadOptions
from rulegen.data.records import RecordBatch
from rulegen.data.sources.row_source import RowSource, is_blank
from rulegen.datatypes import Outcome
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.expr.arithmetic import QUOTIENT_TOLERANCE
from rulegen.model import Model, Result, SingleHit
from rulegen.runtime.batch.arrays import build_result_array
from rulegen.runtime.batch.json_text import format_json_array
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_routing import Array

Pair = tuple[Result, Result]
"""A true result and a decided one."""
_Coded = tuple[Array, list[Any]]
"""Each row's index into some labels."""


class LabelComparison(NamedTuple):
    """The true and the decided outcomes of a batch, by column."""

    truths: list[_Coded]
    decided: list[_Coded]
    labelled: Array
    """Which rows have their outcomes."""
    weights: Array | None

    def count_pairs(self, rows: Array) -> Iterator[tuple[Pair, float]]:
        """Add up some rows by their pair."""
        groups = firsts = np.zeros(len(rows), np.int64)
        for codes, labels in (*self.truths, *self.decided):
            keys = groups * len(labels) + codes.take(rows)
            _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        amounts = np.bincount(groups, None if self.weights is None else self.weights.take(rows))
        for row, amount in zip(rows.take(firsts).tolist(), amounts.tolist(), strict=True):
            truth, actual = (
                Result.from_labels(*(x[c[row]] for c, x in side))
                for side in (self.truths, self.decided)
            )
            yield (truth, actual), amount

    def mask_correct(self) -> Array:
        """Return which rows are given all their true outcomes."""
        correct = self.labelled.copy()
        for (true, truths), (actual, labels) in zip(self.truths, self.decided, strict=False):
            indexes = {Result.from_labels(label): i for i, label in enumerate(labels)}
            recoded = np.array([indexes.get(Result.from_labels(x), -1) for x in truths])
            correct &= recoded.take(true) == actual
        return correct


class LabelReader:
    """Reads the true outcomes: lists and records here, and scalars with the other columns."""

    def __init__(
        self, model: Model, source: RowSource, options: ReadOptions, columns: Mapping[str, str]
    ) -> None:
        self.model, self.options, self.decided = model, options, columns
        match = build_name_matcher(source.header)
        self.columns = {heading: name for heading, name in columns.items() if match(heading)}
        """Those of the outcome `columns` that `source` has."""
        nested = [h for h, n in self.columns.items() if not isinstance(model.get_shape(n), str)]
        self.nested = source.find_columns((heading, None) for heading in nested)
        self.outcomes = [self._build_outcome(h) for h in self.columns if h not in nested]

    def _build_outcome(self, heading: str) -> Outcome:
        result = self.model.variables[self.columns[heading]]
        if isinstance(table := self.model.owners[result.name], SingleHit) and table.has_only_labels:
            return replace(table.outcomes[table.results.index(result)], name=heading)
        return Outcome(heading, result.choices, stated_type=result.type)

    def compare(self, batch: RecordBatch, result: BatchResult) -> LabelComparison:
        truths, labelled = [], np.ones(result.size, bool)
        for heading, name in self.columns.items():
            codes, labels = self._read_expected(batch, heading, name)
            # Where the model can give blank, an empty cell says that it should.
            if heading in self.nested or not self.model.static_types[name].optional:
                labelled &= codes >= 0
            truths.append((codes % (len(labels) + 1), [*labels, None]))
        names = (self.columns or self.decided).values()
        decided = [self._read_actual(result, name) for name in names]
        for index, name in enumerate(self.columns.values()):
            if (kind := self.model.static_types.get(name)) and kind.recurring:
                truths[index] = _align_quotients(truths[index], decided[index])
        return LabelComparison(truths, decided, labelled, batch.weights)

    def _read_expected(self, batch: RecordBatch, heading: str, name: str) -> _Coded:
        if heading not in self.nested:
            return batch.labels[heading].astype(np.int64), [*batch.label_values[heading]]
        column = build_column(heading, batch.file, batch.cells[self.nested[heading]], batch.lines)
        codes = [-1 if is_blank(cell) else i for i, cell in enumerate(column.cells)]
        labels = [self._format_cell(cell, name) for cell in column.cells]
        return column.map_to_rows(codes, -1, np.int64), labels

    def _read_actual(self, result: BatchResult, name: str) -> _Coded:
        array = build_result_array(self.model, result, name, np.ones(result.size, bool))
        is_nested = pa.types.is_nested(array.type)
        array = format_json_array(array) if is_nested else array
        distinct = array.dictionary_encode(null_encoding="encode")
        values = distinct.dictionary.to_pylist()
        labels = [self._format_cell(x, name) if is_nested else _to_label(x) for x in values]
        return to_numpy(distinct.indices), labels

    def _format_cell(self, cell: Any, name: str) -> str:
        return _format_nested(read_result(cell, name, self.model, self.options))


def _format_nested(value: Any) -> str:
    """Return a list in brackets, and a record in parentheses."""
    if not isinstance(value, tuple):
        return format_value(value)
    items = ", ".join(map(_format_nested, value))
    return f"({items})" if hasattr(value, "_fields") else f"[{items}]"


def _align_quotients(truth: _Coded, decided: _Coded) -> _Coded:
    """Return `truth`, with the `decided` label in rows where only rounding error differs."""
    expected, actual = (
        np.array([x if isinstance(x, float) and x % 1 else np.nan for x in labels]).take(codes)
        for codes, labels in (truth, decided)
    )
    is_close = np.abs(actual - expected) <= np.abs(expected) * QUOTIENT_TOLERANCE
    return np.where(is_close, decided[0] + len(truth[1]), truth[0]), [*truth[1], *decided[1]]


def _to_label(value: Any) -> Any:
    if isinstance(value, dt.date | dt.time):
        return format_value(value)
    return to_int_if_integral(value) if isinstance(value, float) else value
