"""Adds the answers to a DataFrame or an Arrow table, and returns the same kind of table."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from rulegen.data.read_options import ReadOptions
from rulegen.files import is_path
from rulegen.model import Model
from rulegen.runtime.batch import Invalid
from rulegen.runtime.batch.classification import ClassifiedBatch, classify_batches
from rulegen.runtime.batch.execution import read_inputs


def classify_frame(
    model: Model,
    table: Any,
    options: ReadOptions | None,
    invalid: Invalid,
    steps: bool,
    reasons: int,
) -> Any:
    """Return `table` with the answers. Without `options`, values count as `classify` takes them.

    The table's own columns are shared, not converted, so their types and any index are kept.
    A path gives an Arrow table, and so does any other source of Arrow batches.
    """
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")

    def iter_batches(source: Any) -> Iterator[ClassifiedBatch]:
        records = read_inputs(model, source, options or ReadOptions(), exact=options is None)
        return classify_batches(model, records, invalid, steps, reasons)

    def classify(source: Any) -> pa.Table:
        if getattr(source, "shape", ())[1:] == (0,):  # No column is there to count the rows by.
            source = [{}] * source.shape[0]
        return pa.concat_tables(pa.table(batch.added) for batch in iter_batches(source))

    if pandas and isinstance(table, pandas.DataFrame):
        # Otherwise one row with no outcome would turn whole numbers into floats.
        nullable = {pa.int64(): pandas.Int64Dtype(), pa.bool_(): pandas.BooleanDtype()}
        types = (*decision.static_types for decision in model.decisions.values())
        blanks = invalid == "mark" or any(type.optional for type in types)
        result = table.copy(deep=False)
        for name, column in _get_columns(classify(table)).items():
            if pa.types.is_nested(column.type):
                result[name] = pandas.Series(column.to_pylist(), dtype=object).array
            else:
                result[name] = column.to_pandas(types_mapper=nullable.get if blanks else None).array
        return result
    if polars and isinstance(table, polars.DataFrame):
        return table.hstack(polars.from_arrow(classify(table)))
    if is_path(table):
        parts = (append_columns(x.records.typed_table, x.added) for x in iter_batches(table))
        return pa.concat_tables(parts)
    if isinstance(table, pa.RecordBatch):
        columns = _get_columns(classify(table))
        return append_columns(table, {name: x.combine_chunks() for name, x in columns.items()})
    if hasattr(table, "__arrow_c_stream__"):
        table = pa.table(table)
        return append_columns(table, _get_columns(classify(table)))
    rows = list(table) if isinstance(table, Iterator) else table
    if isinstance(rows, list | tuple) and not rows:
        return []
    return [{**row, **added} for added, row in zip(classify(rows).to_pylist(), rows, strict=True)]


def append_columns(table: Any, columns: Mapping[str, Any]) -> Any:
    """Return an Arrow table or batch with more columns."""
    for name, column in columns.items():
        table = table.append_column(name, column)
    return table


def _get_columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))
