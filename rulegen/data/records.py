"""Any source of rows, streamed in batches and coded against a model's attributes."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray
lazy import pyarrow as pa

from rulegen.data import limits
from rulegen.data.cells.scalars import AmbiguityError, build_name_matcher, quote, to_text
from rulegen.data.columns.column import Column, build_column
from rulegen.data.columns.conventions import ColumnContext, find_proven_marks
from rulegen.data.columns.encoding import CellEncoder, DocumentEncoder, ExactEncoder, JsonEncoder
from rulegen.data.columns.inference import infer_type
from rulegen.data.columns.outcomes import LabelEncoder
from rulegen.data.columns.weights import read_counts, read_weights
from rulegen.data.documents.splitting import BatchSplitter, Leaf, find_headings
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.dispatch import open_row_source
from rulegen.data.sources.row_source import ABSENT, Batch, Cells, RowSource, is_python_list
from rulegen.datatypes import Attribute, Label, Outcome
from rulegen.datatypes.formatting import format_list, format_truncated
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_nested_value, iter_columns
from rulegen.datatypes.types import DATE, DATETIME, NUMBER
from rulegen.errors import RulegenError
from rulegen.model.optional_keys import MISSPELLED, collect_keys
lazy from rulegen.data.cells.arrow import from_texts, get_null_mask, is_number_array, to_numpy
lazy from rulegen.data.columns.arrow_columns import to_dates
lazy from rulegen.data.sources.json_rows import JsonColumns

_MAX_RESPELLINGS = 3


class RecordBatch(Struct, frozen=True, kw_only=True, dict=True):
    """Some consecutive rows of a source."""

    file: str
    delimiter: str | None
    """The separator, if the source is delimited text."""
    json_format: str | None
    header: tuple[str, ...]
    cells: Sequence[Cells]
    lines: NDArray[np.int64]
    columns: Mapping[str, NDArray[Any]]
    """Each attribute's codes, as in `Examples.columns`. An invalid cell is coded as blank.

    A variable in a list has the codes of all the rows' items in turn.
    """
    lengths: Mapping[str, tuple[NDArray[np.intp], ...]]
    """For each variable in a list, the lengths of the lists at each depth, from the outermost."""
    invalid: Mapping[int, str]
    """The error message of each invalid row, by its index in the batch, in order."""
    labels: Mapping[str, NDArray[Any]]
    """For each outcome asked for, each row's index into `label_values`, or -1 if it has none."""
    label_values: Mapping[str, tuple[Label, ...]]
    """The outcome's own values, and then the others met so far."""
    weights: NDArray[np.float64] | None
    """Each row's weight times its count, or None if neither column was asked for."""
    counts: NDArray[np.int64] | None
    texts: Mapping[str, Sequence[str]]
    """For each `verbatim` attribute, the texts that its codes stand for."""
    notes: tuple[str, ...]
    """On this batch and all before it."""

    @cached_property
    def table(self) -> Any:
        """All the source's columns as an Arrow table. Those that had no one type are text."""
        return self._build_table([None] * len(self.cells))

    @property
    def typed_table(self) -> Any:
        """`table`, in which a JSON key has the type that all its values in the file share."""
        cells = self.cells
        return (
            self._build_table(cells.infer_types()) if isinstance(cells, JsonColumns) else self.table
        )

    def _build_table(self, types: Sequence[Any]) -> Any:
        arrays = [*map(_to_arrow, self.cells, types, strict=True)]
        # A JSON key may hold a lone surrogate, which `from_texts` replaces.
        return pa.Table.from_arrays(arrays, from_texts(self.header).to_pylist())


def read_records(
    source: Any,
    attributes: Sequence[Attribute],
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    outcomes: Sequence[Outcome] = (),
    weight: str | None = None,
    count: str | None = None,
    exact: bool = False,
    verbatim: Collection[str] = (),
    shapes: Collection[RecordShape | ListShape] = (),
) -> Iterator[RecordBatch]:
    """Yield at least one batch. With `exact`, a value counts only as `Model.classify` takes it.

    Open text that formulas read is `verbatim`: each unlisted text has its own code too.
    `shapes` are the records and lists that some of `attributes` stand in.
    """
    with open_row_source(source, options) as rows:
        encoder = _BatchEncoder(
            rows, attributes, shapes, outcomes, weight, count, options, exact, verbatim
        )
        for batch in encoder.source.batches():
            yield encoder.encode(batch if encoder.keep_empty_rows else batch.drop_empty_rows())


class _BatchEncoder:
    """Encodes batches in order. Each column keeps the conventions that are first inferred."""

    def __init__(
        self,
        source: RowSource,
        attributes: Sequence[Attribute],
        shapes: Collection[RecordShape | ListShape],
        outcomes: Sequence[Outcome],
        weight: str | None,
        count: str | None,
        options: ReadOptions,
        exact: bool,
        verbatim: Collection[str],
    ) -> None:
        self.weight, self.count, self.exact, self.verbatim = weight, count, exact, verbatim
        encoder_class = ExactEncoder if exact else CellEncoder
        self.encoders = {a.name: encoder_class(a, strict=source.typed) for a in attributes}
        json_encoder_class = DocumentEncoder if source.is_json else JsonEncoder
        self.json_encoders = {a.name: json_encoder_class(a) for a in attributes}
        self.shapes, self.quote_path = shapes, str if exact else quote
        self.nested = {c.name: c.lists for shape in shapes for c in iter_columns(shape)}
        """The lists around each variable of `shapes`."""
        self.label_encoders = {outcome.name: LabelEncoder(outcome) for outcome in outcomes}
        self.types = {name: NUMBER for name in (weight, count) if name}
        self.types |= {outcome.name: outcome.type for outcome in outcomes}
        self.types |= {attribute.name: attribute.type for attribute in attributes}
        headings = [name for name in self.types if name not in self.nested]
        headings += (*find_headings(shape, source, exact=exact) for shape in shapes)
        if source.typed and not source.header and not any(len(b.lines) for b in source.batches()):
            # An empty list has no keys to lack.
            empty = [Batch.from_rows([], len(headings))]
            source = replace(source, header=tuple(headings), batches=lambda: iter(empty))
        self.source = source
        inputs = {*headings}.difference(self.label_encoders, [weight, count])
        self.json_keys = inputs if source.is_json else set()
        """The inputs of JSON rows. Each is an exact key or a path, which every row may lack."""
        self.positions = source.find_columns((n, None) for n in headings if n not in self.json_keys)
        self.positions |= {n: i for i, n in enumerate(source.header) if n in self.json_keys}
        self.attributes = {attribute.name: attribute for attribute in attributes}
        fields: dict[str, Shape] = {n: n for n in self.attributes if n not in self.nested}
        self.row_keys = collect_keys(fields | {x.name: x for x in shapes}, self.attributes)
        self._refuse_misspelled_keys()
        self.column_options = dict.fromkeys(self.types, options)
        self.options, self.context = options, ColumnContext(options, source.delimiter)
        self.respellings: dict[str, dict[str, str]] = {name: {} for name in self.encoders}
        # A row of bare separators is layout, unless it could be a record with every value blank.
        optional = [lists[0].optional for lists in self.nested.values() if lists]
        optional += (a.optional for a in attributes if not self.nested.get(a.name))
        all_blank = all(optional) and not (outcomes or weight or count)
        self.keep_empty_rows = source.typed or (all_blank and source.delimiter is not None)

    def encode(self, batch: Batch) -> RecordBatch:
        splitter = self._split_batch(batch)
        leaves, invalid = splitter.leaves, splitter.invalid
        columns = {name: self._build_column(name, leaves[name], batch) for name in self.types}
        if not self.exact:
            get_file_marks = cache(lambda: self._find_proven_marks(batch))
            context = replace(self.context, proven_marks=get_file_marks)
            for name in (name for name in self.types if not leaves[name].is_json):
                columns[name] = self._resolve_conventions(columns[name], context)
        codes = {}
        for name, encoder in self.encoders.items():
            column, leaf = columns[name], leaves[name]
            encoder = self.json_encoders[name] if leaf.is_json else encoder
            codes[name], indexes = encoder.encode(column, self.column_options[name])
            indexes = leaf.level.keep_first_per_row(indexes)
            reasons = encoder.describe_invalid_rows(column, indexes, self.column_options[name])
            problems = dict(zip(indexes.tolist(), reasons, strict=True))
            if len(self.respellings[name]) <= _MAX_RESPELLINGS and not self.exact:
                self.respellings[name] |= encoder.find_respellings(column)
            if self.source.stored_in_utc and encoder.attribute.type is DATE:
                problems = _find_zone_conflicts(name, leaf.cells) | problems
            invalid = self._locate_problems(name, leaf, problems) | invalid
        texts = {}
        for name in self.verbatim:
            column, encoder = columns[name], self.encoders[name]
            text_codes: dict[str, int] = {}
            cell_texts = (to_text(encoder.parse_cell(cell, self.options)) for cell in column.values)
            cell_codes = [text_codes.setdefault(text, len(text_codes)) for text in cell_texts]
            texts[name] = list(text_codes)
            row_codes = column.map_to_rows(cell_codes, -1, np.int32)
            codes[name] = np.where(codes[name] < 0, -1, row_codes)
        labels = {name: self._encode_labels(columns[name].unparsed) for name in self.label_encoders}
        weights = counts = None
        if self.weight:
            weights = read_weights(columns[self.weight], self.column_options[self.weight])
        if self.count:
            counts = read_counts(columns[self.count], self.column_options[self.count])
            weights = counts.astype(np.float64) if weights is None else weights * counts
        return RecordBatch(
            file=self.source.file,
            delimiter=self.source.delimiter,
            json_format=self.source.json_format,
            header=self.source.header,
            cells=batch.columns,
            lines=batch.lines,
            columns=codes,
            lengths={
                n: leaves[n].level.list_lengths() for n, lists in self.nested.items() if lists
            },
            invalid=dict(sorted(invalid.items())),
            labels=labels,
            label_values={name: tuple(e.values) for name, e in self.label_encoders.items()},
            weights=weights,
            counts=counts,
            texts=texts,
            notes=(*self.source.notes, *self._describe_respellings()),
        )

    def _split_batch(self, batch: Batch) -> BatchSplitter:
        row_count, is_json = len(batch.lines), self.source.is_json
        columns: dict[str, Cells] = dict.fromkeys(self.json_keys, [ABSENT] * row_count)
        columns |= {name: batch.columns[position] for name, position in self.positions.items()}
        for name in self.json_keys:
            root, *keys = name.split(".")
            if keys and root in self.source.header:
                records = batch.columns[self.source.header.index(root)]
                columns[name] = [
                    get_nested_value(record, keys, cell) if cell is None or cell is ABSENT else cell
                    for cell, record in zip(columns[name], records, strict=True)
                ]
        splitter = BatchSplitter(
            columns,
            self.attributes,
            row_count,
            self.quote_path,
            self._describe_absent,
            is_json=is_json,
        )
        if is_json and isinstance(batch.columns, JsonColumns) and self._may_misspell_keys:
            for row, record in enumerate(batch.columns.objects):
                if paths := self.row_keys.list_misspelled(record):
                    splitter.invalid[row] = f"{self.quote_path(paths[0])} {MISSPELLED}"
        for shape in self.shapes:
            splitter.split_input(shape)
        return splitter

    def _locate_problems(self, name: str, leaf: Leaf, problems: dict[int, str]) -> dict[int, str]:
        """Return by row the first of `problems`, with the cell's path in place of `name`."""
        if leaf.level.parent is None and not leaf.is_json:
            return problems
        located = {}
        for index, message in sorted(problems.items(), reverse=True):
            path = self.quote_path(leaf.level.format_path(name, index))
            if is_python_list(leaf.cells) and leaf.cells[index] is ABSENT:
                message = self._describe_absent(name, path)
            else:
                subject = name if message.startswith(name) else quote(name)
                message = path + message.removeprefix(subject)
            located[int(leaf.level.rows[index])] = message
        return located

    @cached_property
    def _may_misspell_keys(self) -> bool:
        """Whether the keys of the whole file allow that a row misspells an optional one."""
        keys = self.row_keys
        others = dict.fromkeys(key for key in self.source.header if key not in keys.known)
        return bool(keys.nested or keys.list_misspelled(others))

    @cached_property
    def _quoted_keys(self) -> str:
        return format_truncated([*map(quote, self.source.header)], 12)

    def _describe_absent(self, name: str, path: str) -> str:
        """Return the error for the absent key `name`, with the file's keys if no row has it."""
        if name in self.positions or not self.source.header:
            return f"the record has no {path}"
        return f"the record has no {path}. The file's keys are {self._quoted_keys}"

    def _refuse_misspelled_keys(self) -> None:
        """Refuse JSON rows that have an input only in another spelling, as it would be blank."""
        for name in sorted(self.json_keys.difference(self.positions)):
            if key := build_name_matcher(self.source.header)(name):
                problem = f"the rows have the key {quote(key)}, but the input is {quote(name)}"
                remedy = "Rename the key, as JSON keys are matched exactly."
                raise RulegenError(problem, remedy, self.source.location)

    def _describe_respellings(self) -> Iterator[str]:
        for name, respellings in self.respellings.items():
            descriptions = [f"{quote(old)} as {quote(new)}" for old, new in respellings.items()]
            if len(descriptions) > _MAX_RESPELLINGS:
                descriptions[_MAX_RESPELLINGS:] = ["others likewise"]
            if descriptions:
                yield f"In {quote(name)}, read {format_list(descriptions, 'and')}."

    def _build_column(self, name: str, leaf: Leaf, batch: Batch) -> Column:
        cells, is_item = leaf.cells, leaf.level.parent is not None
        is_numeric = self.types[name].is_numeric and name not in self.label_encoders
        if self.exact and not self.source.is_json:  # Text must not be read as numbers.
            is_numeric &= is_item if is_python_list(cells) else is_number_array(cells)
        mark = self.column_options[name].decimal or self.context.likely_mark
        lines = batch.lines.take(leaf.level.rows) if is_item else batch.lines
        decimal, keeps_times = mark if is_numeric else None, self.types[name] is DATETIME
        return build_column(name, self.source.file, cells, lines, decimal, keeps_times=keeps_times)

    def _find_proven_marks(self, batch: Batch) -> set[str]:
        """Scan every column of `batch`, used or not, as was done for the examples."""
        mark = self.context.likely_mark
        columns = (build_column("", self.source.file, c, batch.lines, mark) for c in batch.columns)
        return find_proven_marks(c for c in columns if infer_type(c, self.options).is_numeric)

    def _resolve_conventions(self, column: Column, context: ColumnContext) -> Column:
        """Resolve the options of `column`, from other batches if its own cells are ambiguous."""
        name, type = column.name, self.types[column.name]
        context = replace(context, options=self.column_options[name])
        try:
            column, self.column_options[name] = context.resolve_conventions(column, type)
        except AmbiguityError:
            # A file sorted by date may run for many batches before any day is past the 12th.
            for batch in self.source.batches():
                with suppress(AmbiguityError):
                    other = self._build_column(name, self._split_batch(batch).leaves[name], batch)
                    _, options = context.resolve_conventions(other, type)
                    if options != self.options:
                        self.column_options[name] = options
                        context = replace(context, options=options)
                        return context.resolve_conventions(column, type)[0]
            raise
        return column

    def _encode_labels(self, column: Column) -> NDArray[Any]:
        encoder, options = self.label_encoders[column.name], self.column_options[column.name]
        indexes = [encoder.encode(cell, options) for cell in column.values]
        if indexes and encoder.closed:
            unknown_count = len(encoder.values) - encoder.known_count
            limits.OUTCOMES.check(unknown_count, column.locate_row(0), column.name)
        return column.map_to_rows(indexes, -1, np.int32)


def _find_zone_conflicts(name: str, cells: Cells) -> dict[int, str]:
    """Return an error message for each timestamp in `cells` whose date differs in UTC."""
    if is_python_list(cells) or getattr(cells.type, "tz", None) is None:
        return {}
    in_utc = cells.view(pa.timestamp(cells.type.unit))
    local_days, utc_days = (to_numpy(to_dates(array).view(pa.int32())) for array in (cells, in_utc))
    reason = (
        f"{quote(name)} falls on one day in {cells.type.tz} and on another in UTC, where SQL would "
        "see it. Store the column as dates, or as times without a zone"
    )
    differs = (local_days != utc_days) & ~get_null_mask(cells)
    return dict.fromkeys(np.flatnonzero(differs).tolist(), reason)


def _to_arrow(cells: Cells, type: Any) -> Any:
    """Return `cells` as an Arrow array. Python objects are text, unless they have a `type`."""
    if type is not None:
        return pa.array([None if cell is ABSENT else cell for cell in cells], type)
    return from_texts([*map(_to_text, cells)]) if is_python_list(cells) else cells


def _to_text(cell: Any) -> str | None:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return None if cell is None or cell is ABSENT else to_text(cell)
