"""Classifying a source into a file or a stream, one batch at a time: TSV, CSV, Parquet or JSON."""

import gzip
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import IO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct
lazy from pyarrow.parquet import ParquetWriter

from rulegen.data.cells.arrow import from_numpy, from_texts
from rulegen.data.cells.scalars import find_decimal_marks
from rulegen.data.records import RecordBatch
from rulegen.data.sources.json_rows import JsonColumns
from rulegen.datatypes.formatting import format_value
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import write_atomically
from rulegen.model import Model, SingleHit
from rulegen.runtime.batch.classification import ClassifiedBatch
from rulegen.runtime.batch.delimited import format_lines, format_text_array
from rulegen.runtime.batch.frames import append_columns
from rulegen.runtime.batch.json_output import (
    extend_objects,
    format_objects,
    write_array,
    write_lines,
)

type _Batches = Iterable[ClassifiedBatch]

_FORMATS = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".csv": "csv",
    ".parquet": "parquet",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}


class OutputOptions(Struct, frozen=True):
    """How to write the rows."""

    format: str | None = None
    """If None, JSON of the input's kind, or text with the input's separator, or else with tabs."""
    guard: bool = True
    """Whether text that a spreadsheet would run gets an apostrophe."""
    decimal: str | None = None


class Summary(Struct, frozen=True):
    """What was written."""

    rows: int
    invalid: int
    columns: tuple[str, ...]
    """The names of those that were added."""
    outcomes: dict[str, int]
    """How many rows had each, the commonest first."""
    notes: tuple[str, ...]


def infer_format(path: Path) -> str | None:
    """Return the format that a file's name asks for."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in {*_FORMATS, ".txt", ""}:
        remedy = "Name it .tsv, .csv, .parquet, .json or .jsonl, or give --format."
        raise RulegenError(f"cannot write a {suffix} file", remedy, SourceLocation(str(path)))
    return _FORMATS.get(suffix)


@contextmanager
def open_output(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that appears only when it is whole, gzipped if it is so named."""
    with write_atomically(path) as temp_path, temp_path.open("wb") as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
            yield cast(IO[bytes], packed)


def write_batches(
    model: Model, batches: Iterator[ClassifiedBatch], stream: IO[bytes], options: OutputOptions
) -> Summary:
    """Write each batch's own columns and those added."""
    first = last = next(batches)
    rows = decided_count = 0
    outcomes: Counter[str] = Counter()

    def count_batches() -> Iterator[ClassifiedBatch]:
        nonlocal last, rows, decided_count
        for last in chain([first], batches):
            rows, decided_count = rows + last.result.size, decided_count + int(last.decided.sum())
            outcomes.update(_count_outcomes(model, last))
            yield last

    match options.format or first.records.json_format:
        case "parquet":
            _write_parquet(count_batches(), stream)
        case "json":
            write_array(map(_format_objects, count_batches()), stream)
        case "jsonl":
            write_lines(map(_format_objects, count_batches()), stream)
        case _:
            _write_delimited(count_batches(), stream, options)
    return Summary(
        rows=rows,
        invalid=rows - decided_count,
        columns=tuple(first.added),
        outcomes=dict((+outcomes).most_common()),
        notes=(*last.records.notes, *first.notes),
    )


def _count_outcomes(model: Model, batch: ClassifiedBatch) -> Counter[str]:
    """Count the rows that have each value of the first outcome, if it has only a few."""
    counter, table = Counter[str](), model.decisions.get(model.final[0])
    name = next(iter(model.columns.values()))
    if isinstance(table, SingleHit) and table.has_only_labels:
        records, rules = batch.result.hits[table.name]
        counts = np.bincount(rules[batch.decided.take(records)], minlength=len(table.rules))
        for rule, row_count in zip(table.rules, counts.tolist(), strict=True):
            counter[str(rule.result)] += row_count
    elif name in model.static_types and model.static_types[name].is_label:
        column = next(iter(batch.added.values())).filter(from_numpy(batch.decided))
        for entry in column.value_counts().to_pylist():
            counter[format_value(entry["values"])] = entry["counts"]
    return counter


def _write_delimited(batches: _Batches, stream: IO[bytes], options: OutputOptions) -> None:
    for i, (records, added, *_) in enumerate(batches):
        if i == 0:
            delimiter = _choose_delimiter(records, options.format)
            comma = (options.decimal or _detect_decimal_mark(records)) == ","
            header = [from_texts([name]) for name in (*records.header, *added)]
            stream.write(format_lines(header, delimiter, guard=options.guard))
        columns = [column.chunk(0) for column in records.table.columns]
        for column in added.values():
            if comma and pa.types.is_floating(column.type):
                column = pc.replace_substring(format_text_array(column), ".", ",")
            columns.append(column)
        stream.write(format_lines(columns, delimiter, guard=options.guard))


def _choose_delimiter(records: RecordBatch, format: str | None) -> str:
    if format == "csv":
        return ";" if records.delimiter == ";" else ","
    return "\t" if format or records.delimiter == " " else records.delimiter or "\t"


def _detect_decimal_mark(records: RecordBatch) -> str:
    """Return the mark that the first rows of a text file use, for outcomes to use too."""
    head = records.table.slice(0, 20).columns if records.delimiter else []
    marks = {find_decimal_marks(cell) for column in head for cell in column.to_pylist()}
    return "," if "," in marks and "." not in marks else "."


def _build_named_table(batch: ClassifiedBatch) -> pa.Table:
    """Return a batch with its answers, for a format in which each column needs its own name."""
    table = append_columns(batch.records.typed_table, batch.added)
    names = table.column_names
    for i in (i for i, name in enumerate(names) if not name):
        spare = (f"column {i + 1}" + "_" * n for n in count())
        names[i] = next(name for name in spare if name not in names)
    return table.rename_columns(names)


def _write_parquet(batches: _Batches, stream: IO[bytes]) -> None:
    tables = map(_build_named_table, batches)
    first = next(tables)
    with ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _format_objects(batch: ClassifiedBatch) -> list[bytes]:
    if isinstance(cells := batch.records.cells, JsonColumns):
        return extend_objects(cells.texts, batch.added)
    return format_objects(_build_named_table(batch))
