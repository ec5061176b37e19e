"""Writes classified rows as JSON Lines, or as a JSON array with an object on each line."""

from collections.abc import Iterable, Mapping, Sequence
from typing import IO

import msgspec
import pyarrow as pa

from rulegen.runtime.batch.delimited import to_python_values
from rulegen.runtime.batch.json_text import format_json_array

_encode_object = msgspec.json.Encoder(enc_hook=str).encode


def format_objects(table: pa.Table) -> list[bytes]:
    """Return each row of `table` as a JSON object."""
    names, rows = table.column_names, zip(*map(to_python_values, table.columns), strict=True)
    return [_encode_object(dict(zip(names, row, strict=True))) for row in rows]


def extend_objects(texts: Sequence[str], columns: Mapping[str, pa.Array]) -> list[bytes]:
    """Return each JSON object in `texts` as it is spelled, with a last member for each column."""
    additions = format_json_array(
        pa.StructArray.from_arrays([*columns.values()], [*columns])
    ).to_pylist()
    return [
        (added if (start := text[:-1].rstrip()) == "{" else f"{start}, {added[1:]}").encode()
        for text, added in zip(texts, additions, strict=True)
    ]


def write_lines(blocks: Iterable[list[bytes]], stream: IO[bytes]) -> None:
    for objects in blocks:
        stream.write(b"\n".join([*objects, b""]))


def write_array(blocks: Iterable[list[bytes]], stream: IO[bytes]) -> None:
    stream.write(b"[")
    separator = b"\n"
    for objects in filter(None, blocks):
        stream.write(separator + b",\n".join(objects))
        separator = b",\n"
    stream.write(b"\n]\n")
