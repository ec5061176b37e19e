"""Opens any source of rows as a RowSource. A file's first bytes identify its format."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
lazy import shutil
lazy import tempfile

from msgspec.structs import replace

from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.cell_range import crop_sheet
from rulegen.data.sources.delimited import open_delimited, read_delimited_sheet
from rulegen.data.sources.file import SAMPLE_LENGTH, ZIP, File, require_file
from rulegen.data.sources.json_detection import is_json
from rulegen.data.sources.markdown import is_markdown, read_markdown_sheet
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.data.sources.row_source import RowSource
from rulegen.data.sources.rows import open_rows
from rulegen.data.sources.unsupported import refuse_model_format, refuse_names_file
from rulegen.errors import RulegenError
from rulegen.files import is_path
lazy from rulegen.data.sources.arff import open_arff
lazy from rulegen.data.sources.frames import open_frame, open_parquet
lazy from rulegen.data.sources.json_rows import open_json
lazy from rulegen.data.sources.workbook.reader import read_workbook_sheet

STANDARD_INPUT = "<stdin>"
IN_MEMORY = "<data>"
_ARFF = re.compile(r"(?:\s*+%.*+)*+\s*@relation\s", re.IGNORECASE)


@contextmanager
def open_file(source: str | os.PathLike[str]) -> Iterator[File]:
    """Yield a path, or "-", as a file that can be read twice. A pipe is copied to disk."""
    if source != "-" and require_file(Path(source)).is_file():
        yield File(Path(source), os.fspath(source))
        return
    with tempfile.TemporaryDirectory(prefix="rulegen-") as directory:
        copy = Path(directory, "input")
        with copy.open("wb") as target:
            if source == "-":
                shutil.copyfileobj(sys.stdin.buffer, target)
            else:
                with File(Path(source), os.fspath(source)).open_binary() as pipe:
                    shutil.copyfileobj(pipe, target)
        yield File(copy, STANDARD_INPUT if source == "-" else os.fspath(source))


def is_workbook(file: File) -> bool:
    return file.read_start(4) in {ZIP, b"\xd0\xcf\x11\xe0"}


def open_by_format(
    file: File, options: ReadOptions, *, table: bool = False
) -> RowSource | RawSheet:
    """Open a file by its format. A `table` is read whole, and as its author sees it."""
    if options.cell_range:
        sheet = open_by_format(file, replace(options, cell_range=None), table=True)
        if not isinstance(sheet, RawSheet):
            problem = "`cell_range` selects cells of a worksheet or a text file"
            raise RulegenError(problem, "Remove it.", file.location)
        return crop_sheet(sheet, options.cell_range)
    start = file.read_start(8)
    if is_workbook(file):
        return read_workbook_sheet(file, options.sheet, as_shown=table)
    if start.startswith(b"PAR1") and not start[4:5].isalnum() and start[4:5] not in b"\t,;_ ":
        return open_parquet(file)
    refuse_names_file(file, options.encoding)
    with file.open_text(options.encoding) as text:
        sample = text.read(SAMPLE_LENGTH)
    suffix = Path(file.name).suffix.lower()
    if suffix != ".md":
        refuse_model_format(sample, file.name)
    if is_json(sample, suffix):
        return open_json(file, options.encoding)
    # The start of these two can be any amount of prose, so their names count as well.
    if suffix == ".arff" or _ARFF.match(sample):
        return open_arff(file, options)
    if options.separator in {None, "|"} and (suffix == ".md" or is_markdown(sample)):
        return read_markdown_sheet(file, options)
    return read_delimited_sheet(file, options) if table else open_delimited(file, options)


def to_row_source(source: RowSource | RawSheet, options: ReadOptions) -> RowSource:
    """Return a source's rows under their header, or under the names that stand for it."""
    if isinstance(source, RawSheet):
        return source.to_row_source(options)
    if source.delimiter or not (options.columns or options.is_headerless):
        return source
    if options.header and len(options.columns or ()) == len(source.header):
        return replace(source, header=tuple(options.columns or ()))
    if options.is_header(source.header):
        return source
    raise RulegenError(
        "these rows name their own columns",
        "Leave out `columns` and `header`. To rename them all, set `header: true` too.",
        source.location,
    )


def open_file_rows(file: File, options: ReadOptions) -> RowSource:
    return to_row_source(open_by_format(file, options), options)


def open_list_rows(rows: Sequence[Any], file: str, options: ReadOptions) -> RowSource:
    """Return rows that are written out in a spec, or that a program has listed."""
    source = open_rows(rows, file, options, typed=file == IN_MEMORY)
    return to_row_source(source, options) if source.keyed else source


def open_memory_rows(source: Any, options: ReadOptions) -> RowSource:
    if hasattr(source, "__arrow_c_stream__") or hasattr(source, "iloc"):
        return to_row_source(open_frame(source, IN_MEMORY), options)
    if isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        return open_list_rows(source if isinstance(source, list) else [*source], IN_MEMORY, options)
    raise RulegenError(
        f"cannot read rows from an object of type {type(source).__name__}",
        "Pass a path, a pandas, Polars or Arrow table, or a list of mappings.",
    )


@contextmanager
def open_row_source(source: Any, options: ReadOptions) -> Iterator[RowSource]:
    """Open a path, "-" for standard input, a table in memory, a list of rows, or a RowSource."""
    if isinstance(source, RowSource):
        yield source
    elif is_path(source):
        with open_file(source) as file:
            yield open_file_rows(file, options)
    else:
        yield open_memory_rows(source, options)
