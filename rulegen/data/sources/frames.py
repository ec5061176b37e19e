"""pandas, Polars, Arrow and Parquet tables, as a RowSource. A line number is a row number."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from json import JSONDecodeError
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace
lazy import pyarrow.parquet as pq

from rulegen.data.cells.scalars import clean_text
from rulegen.data.sources.file import File
from rulegen.data.sources.row_source import UNNAMED_INDEX, Batch, Cells, RowSource
from rulegen.errors import RulegenError

_CELLS_PER_BATCH = 2_000_000


def open_frame(frame: Any, file: str) -> RowSource:
    """Return a pandas DataFrame, or anything that can hand Arrow its columns."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        names = [str(name) for name in frame.columns]
        columns = [_from_pandas(series, pandas) for _, series in frame.items()]
        row_count = len(frame)
    else:
        try:
            table = pa.RecordBatchReader.from_stream(frame).read_all()
        except pa.ArrowException as error:
            remedy = "Pass a table that has named columns."
            raise RulegenError(f"cannot read this as a table: {error}", remedy) from None
        names, columns, row_count = table.column_names, table.columns, table.num_rows
    step = _choose_batch_size(len(names))

    def iter_chunks() -> Iterator[Sequence[Cells]]:
        for start in range(0, max(row_count, 1), step):
            yield [cells[start : start + step] for cells in columns]

    return _make_row_source(file, names, iter_chunks)


def open_with_index(frame: Any, file: str) -> RowSource:
    """Return a pandas DataFrame whose index is one of its columns, as in a saved one."""
    names = [name or f"{UNNAMED_INDEX}{level}__" for level, name in enumerate(frame.index.names)]
    source = open_frame(frame.reset_index(names=names, allow_duplicates=True), file)
    return replace(source, index=source.header[: len(names)])


def open_parquet(file: File) -> RowSource:
    @contextmanager
    def open_reader() -> Iterator[Any]:
        try:
            with file.open_binary() as stream:
                # In nanoseconds, Spark's times would wrap round outside the years 1677 to 2262.
                yield pq.ParquetFile(
                    stream, buffer_size=1 << 16, pre_buffer=False, coerce_int96_timestamp_unit="us"
                )
        except (pa.ArrowException, UnicodeError, JSONDecodeError) as error:
            problem = f"cannot read this as Parquet: {error}"
            raise RulegenError(problem, "Export it again.", file.location) from None

    with open_reader() as parquet:
        schema = parquet.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])

    def iter_chunks() -> Iterator[Sequence[Cells]]:
        with open_reader() as parquet:
            batches = parquet.iter_batches(_choose_batch_size(_measure_row_width(parquet)))
            empty = [pa.nulls(0, field.type) for field in schema]
            first = next(batches, None) or pa.record_batch(empty, names=schema.names)
            for batch in chain([first], batches):
                batch.validate(full=True)
                yield batch.columns

    source = _make_row_source(file.name, schema.names, iter_chunks)
    return replace(source, index=tuple(map(str, index)), stored_in_utc=True)


def _make_row_source(
    file: str, names: Sequence[str], iter_chunks: Callable[[], Iterable[Sequence[Cells]]]
) -> RowSource:
    def iter_batches() -> Iterator[Batch]:
        offset = 0
        for chunk in iter_chunks():
            columns = [c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in chunk]
            row_count = len(columns[0]) if columns else 0
            yield Batch(columns, np.arange(offset + 1, offset + row_count + 1))
            offset += row_count

    def read_order(index: int) -> tuple[str, ...]:
        cells = next(iter_batches()).columns[index]
        if not (isinstance(cells, pa.DictionaryArray) and cells.type.ordered):
            return ()
        values = cells.dictionary.to_pylist()
        texts = (clean_text(value) for value in values if isinstance(value, str))
        return tuple(dict.fromkeys(filter(None, texts)))

    header = tuple(map(clean_text, names))
    return RowSource(
        file=file, header=header, batches=iter_batches, typed=True, read_order=read_order
    )


def _choose_batch_size(row_width: int) -> int:
    return max(_CELLS_PER_BATCH // max(row_width, 8), 1)


def _measure_row_width(parquet: Any) -> int:
    """Return the mean count of scalars in a row of the first row group, those in lists included."""
    if not parquet.num_row_groups:
        return 0
    group = parquet.metadata.row_group(0)
    value_count = sum(group.column(index).num_values for index in range(group.num_columns))
    return int(value_count // max(group.num_rows, 1))


def _from_pandas(series: Any, pandas: Any) -> Cells:
    # Arrow would make one type of mixed objects, and so a number of True.
    if series.dtype != object or pandas.api.types.infer_dtype(series) == "string":
        with suppress(pa.ArrowException, TypeError, UnicodeError):
            array = pa.array(series, from_pandas=True)
            if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
                return array
    return series.tolist()
