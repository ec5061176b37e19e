"""Gives each field of a nested JSON object a column, under the path that `decide_json` reads."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from rulegen.data.sources.row_source import ABSENT, Batch, RowSource
from rulegen.datatypes.shapes import get_nested_value

_MAX_DEPTH = 8
_MAX_FIELD_COUNT = 500
"""An object with more distinct paths is a map, such as one by id, and stays one column."""

type _Path = tuple[str, ...]


def flatten_objects(source: RowSource) -> RowSource:
    """Return the JSON `source` with each column of objects replaced by those of its fields."""
    paths = _collect_paths(source)
    if not any(paths.values()):
        return source
    columns: dict[str, tuple[int, _Path]] = {}
    for index, key in enumerate(source.header):
        for path in paths.get(index) or [()]:
            if not path or ".".join((key, *path)) not in source.header:
                columns[".".join((key, *path))] = index, path

    def iter_batches() -> Iterator[Batch]:
        for batch in source.batches():
            roots = [*batch.columns]
            fields = [_extract_field(roots[index], path) for index, path in columns.values()]
            yield Batch(fields, batch.lines)

    return replace(source, header=tuple(columns), batches=iter_batches, is_flattened=True)


def _collect_paths(source: RowSource) -> dict[int, list[_Path]]:
    """Return the paths of the fields in each column that has an object in the first batch."""
    first = next(source.batches())
    paths: dict[int, dict[_Path, None]] = {
        index: {}
        for index, cells in enumerate(first.columns)
        if dict in map(type, cells) and "." not in source.header[index]
    }
    for batch in source.batches() if paths else ():
        for index, seen in paths.items():
            for cell in batch.columns[index]:
                if isinstance(cell, dict) and len(seen) <= _MAX_FIELD_COUNT:
                    seen |= dict.fromkeys(islice(_iter_paths(cell), _MAX_FIELD_COUNT + 1))
    return {index: [*seen] for index, seen in paths.items() if len(seen) <= _MAX_FIELD_COUNT}


def _iter_paths(record: dict[str, Any], prefix: _Path = ()) -> Iterator[_Path]:
    """Yield the path of each value in `record` that is not null, if a dotted name can spell it."""
    for key, value in record.items():
        if value is None or not key or "." in key:
            continue
        if isinstance(value, dict) and len(prefix) < _MAX_DEPTH:
            yield from _iter_paths(value, (*prefix, key))
        else:
            yield (*prefix, key)


def _extract_field(cells: Sequence[Any], path: _Path) -> Sequence[Any]:
    return [get_nested_value(cell, path, ABSENT) for cell in cells] if path else cells
