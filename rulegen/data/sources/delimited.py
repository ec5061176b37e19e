"""TSV and CSV files, as a RowSource.

`csv` splits the rows, and `_RowReader` rejects an unbalanced quote that would merge rows. A kernel,
or else Arrow, splits each large block on which it provably agrees with `csv`.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import IO
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy from pyarrow import csv as arrow

from rulegen.data import limits
from rulegen.data.cells.scalars import find_decimal_marks, quote
from rulegen.data.cells.text_columns import TextColumns
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.file import SAMPLE_LENGTH, File
from rulegen.data.sources.header import find_header
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.data.sources.row_source import (
    HEADER_SEARCH_ROWS,
    Batch,
    Cells,
    RowSource,
    fit_to_width,
    is_blank,
)
from rulegen.errors import RulegenError, SourceLocation
from rulegen.kernels import IS_COMPILED
from rulegen.kernels.text import TextBlock
lazy from rulegen.data.cells.arrow import from_texts, get_string_buffers

BLOCK_SIZE = 1 << 22
"""How many characters are read at once, unless the file is very wide."""
MIN_ARROW_SIZE = 1 << 16
"""Below this many characters, splitting and typing a block costs less than importing Arrow."""

_SEP_LINE = re.compile(r'"?sep=([^\w"\n])"?[\t,; ]*\n', re.IGNORECASE)
_SPACED_CELL = re.compile(r'"(?:[^"]|"")*+"(?!\S)|\S+')
_QUOTING = 'A cell that starts with a quote must end with one, and doubles any within: "5"" pipe".'


def open_delimited(file: File, options: ReadOptions) -> RowSource:
    """Find a file's separator and header."""
    delimiter, sep_line = _resolve_separator(file, options)
    with file.open_text(options.encoding) as text:
        rows = islice(_RowReader(text, file.name, delimiter).iter_rows(), sep_line, None)
        nonblank = (row for row in rows if not all(map(is_blank, row[1])))
        head = list(islice(nonblank, HEADER_SEARCH_ROWS))
    header = find_header(head, file.name, options)
    width = max(i for i, name in enumerate(header.names, 1) if name)

    def iter_batches(*, use_kernel: bool = False) -> Iterator[Batch]:
        with file.open_text(options.encoding) as text:
            reader = _RowReader(text, file.name, delimiter)
            if end := header.end or sep_line:
                next(row for row in reader.iter_rows() if row[0] == end)
            batches = reader.iter_batches(width, use_kernel=use_kernel)
            is_large = file.path.stat().st_size > BLOCK_SIZE
            yield from _prefetch_batches(batches) if is_large else batches

    return RowSource(
        file=file.name,
        header=header.names[:width],
        header_line=header.line,
        groups=header.groups[:width],
        batches=iter_batches,
        text_batches=partial(iter_batches, use_kernel=True),
        delimiter=delimiter,
        notes=header.notes,
    )


def read_delimited_sheet(file: File, options: ReadOptions) -> RawSheet:
    """Read all of a file that holds a table."""
    delimiter, sep_line = _resolve_separator(file, options)
    with file.open_text(options.encoding) as text:
        rows = []
        for row in islice(_RowReader(text, file.name, delimiter).iter_rows(), sep_line, None):
            if any(row[1]):
                rows.append(row)
                limits.TABLE_ROWS.check(len(rows) - HEADER_SEARCH_ROWS, file.location)
    return RawSheet(file=file.name, rows=rows, dialect="delimited", delimiter=delimiter)


def _resolve_separator(file: File, options: ReadOptions) -> tuple[str, bool]:
    """Return the separator, and whether a first line states one. A space stands for any run."""
    with file.open_text(options.encoding) as text:
        sample = text.read(SAMPLE_LENGTH)
        if "\0" in sample[:20] and sample.count("\0") * 10 > len(sample):
            remedy = "If it is UTF-16 with no BOM, set `encoding: utf-16-le`."
            raise RulegenError("this is not a text file", remedy, file.location)
    sep_line = _SEP_LINE.match(sample)
    separator = options.separator or (sep_line[1] if sep_line else _detect_delimiter(sample))
    return separator, bool(sep_line)


def _prefetch_batches(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Parse the next batch on another thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(next, batches, None)
        while (batch := future.result()) is not None:
            future = pool.submit(next, batches, None)
            yield batch


def _detect_delimiter(sample: str) -> str:
    """Return the separator that splits the most lines into the same number of cells."""
    unquoted = re.sub(r'(?:^|(?<=[\t,;|])) *"(?:[^"]++|"")*+"', "x", sample, flags=re.MULTILINE)
    lines = [line for line in unquoted.split("\n") if line.strip()][:HEADER_SEARCH_ROWS]
    if sum("\t" in line.strip() for line in lines) * 2 > len(lines):
        return "\t"

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        counts = Counter(line.count(delimiter) for line in lines if delimiter in line)
        return max(((rows, count) for count, rows in counts.items()), default=(0, 0))

    best = max("\t;,|", key=score_delimiter)
    if best in "".join(lines[:1]):
        return best
    # Either there is a title, or the file has one column and some of its cells hold a comma.
    rows = [line for line in lines if best in line]
    return best if len(rows) > 1 and not find_decimal_marks(rows[0].strip()) else "\t"


class _RowReader:
    """Splits text into rows and cells, and tracks the line number."""

    def __init__(self, text: IO[str], file: str, delimiter: str) -> None:
        self.text = text
        self.file = file
        self.separator = delimiter
        self.delimiter = "\t" if delimiter == " " else delimiter
        """The delimiter after each run of spaces has been replaced by a tab."""
        self.line = 0
        escaped = re.escape(self.delimiter)
        self.quoted = re.compile(rf'(?<![^{escaped}]) *("(?:[^"]++|"")*+)(?:"([^{escaped}\n]*))?')
        """A cell that starts with a quote: its text, and what follows the quote that ends it."""

    def read_line(self, before: str = "") -> str:
        """Return the next line, or the rest of one whose start has been read."""
        line = self.text.readline(limits.LINE.maximum + 1)
        limits.LINE.check(len(line), SourceLocation(self.file))
        return _replace_spaces(before + line) if self.separator == " " else before + line

    def iter_batches(self, width: int, *, use_kernel: bool) -> Iterator[Batch]:
        """Yield the rest of the text."""
        size = BLOCK_SIZE * min(1 + width // 250, 8)
        block = self.read_line(self.text.read(size))
        while True:
            if len(block) <= MIN_ARROW_SIZE:
                yield self._parse_with_csv(block, width)
            else:
                batch = self._parse_with_kernel(block, width) if use_kernel else None
                batch = batch or self._parse_with_arrow(block, width)
                yield batch or _as_arrow(self._parse_with_csv(block, width))
            if not (block := self.read_line(self.text.read(size))):
                return

    def iter_rows(self) -> Iterator[tuple[int, list[str]]]:
        return self.parse_lines(iter(self.read_line, ""))

    def parse_lines(self, lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that starts in these lines, with its line. Empty lines are no rows."""
        for text in lines:
            start = self.line = self.line + 1
            if '"' in text:
                cells = self._unquote(text, chain(lines, iter(self.read_line, "")))
            elif self.delimiter in text or not is_blank(text.replace("\x1a", "")):
                cells = text.removesuffix("\n").split(self.delimiter)
            else:
                continue
            if start != self.line or len(text) > limits.COLUMNS.maximum:
                limits.COLUMNS.check(len(cells), SourceLocation(self.file, start))
                limits.CELL.check(max(map(len, cells)), SourceLocation(self.file, start))
            yield start, cells

    def _unquote(self, text: str, next_lines: Iterator[str]) -> list[str]:
        """Split a row that has quotes, reading on for as long as one is open."""
        start = opened = SourceLocation(self.file, self.line)
        lines = [text]

        def normalize_quoted(cell: re.Match[str]) -> str:
            """Return a quoted cell without spaces around it. Raise if text follows its quote."""
            nonlocal opened
            opened = SourceLocation(self.file, self.line) if cell.start() else opened
            if not (cell[2] or "").strip():
                return cell[1] if cell[2] is None else cell[1] + '"'
            # Only between tabs, and within one cell, is `"Best" buy` plainly just text.
            if self.delimiter == "\t" and "\t" not in cell[0] and opened.line == self.line:
                return '"' + cell[0].replace('"', '""') + '"'
            first = quote(cell[0].split(self.delimiter)[0])
            which = f"starts {first}" if opened.line == self.line else "opens here"
            problem = f"the quote that {which} does not end with the cell"
            raise RulegenError(problem, _QUOTING, opened)

        def iter_lines() -> Iterator[str]:
            yield self.quoted.sub(normalize_quoted, text)
            size = len(text)
            for line in next_lines:
                self.line += 1
                lines.append(line)
                limits.LINE.check(size := size + len(line), start)
                yield self.quoted.sub(normalize_quoted, f'"{line}')[1:]  # It starts inside a quote.
            raise RulegenError("a quote opens here and is never closed", _QUOTING, opened)

        try:
            cells = next(csv.reader(iter_lines(), delimiter=self.delimiter))
        except csv.Error:  # A cell is past the limit of `csv`, which is above rulegen's.
            if len(lines) == 1:
                limits.CELL.check(csv.field_size_limit(), start)
            maximum = limits.CELL.maximum
            problem = f"a quote opens here and is not closed within {maximum:,} characters"
            raise RulegenError(problem, _QUOTING, opened) from None
        if len(lines) > 1 and self._has_merged_rows("".join(lines), len(cells)):
            problem = f"a quote that opens here takes in the rows up to line {self.line}"
            raise RulegenError(problem, _QUOTING, start)
        return cells

    def _has_merged_rows(self, text: str, width: int) -> bool:
        """Whether each line of the row `text` has `width` cells, as if stray quotes joined them."""
        lines = text.removesuffix("\n").split("\n")
        # In prose, a space follows a comma.
        delimiter_counts = {
            line.count(self.delimiter) - line.count(f"{self.delimiter} ") for line in lines
        }
        minimum = 1 if self.delimiter == "\t" else 3
        return delimiter_counts == {width - 1} and (width - 1) * len(lines) >= minimum

    def _parse_with_csv(self, block: str, width: int) -> Batch:
        rows = self.parse_lines(io.StringIO(block, newline="\n"))
        fitted = [(n, fit_to_width(row, width, self.file, n, self.separator)) for n, row in rows]
        return Batch.from_rows(fitted, width)

    def _parse_with_kernel(self, block: str, width: int) -> Batch | None:
        """Split a block of unquoted rows of `width` cells, or return None for any other block."""
        if not IS_COMPILED or '"' in block or not self.delimiter.isascii():
            return None
        text = TextBlock((block if block.endswith("\n") else block + "\n").encode(), width)
        row_count = text.split(ord(self.delimiter), limits.CELL.maximum)
        lines = self.line + 1 + np.arange(row_count)
        self.line += row_count
        return Batch(TextColumns(text, width), lines) if row_count else None

    def _parse_with_arrow(self, block: str, width: int) -> Batch | None:
        """Parse a block of whole rows, one a line, or return None if it is anything else."""
        if block.startswith("\ufeff") or not self.delimiter.isascii():
            return None
        block += "" if block.endswith("\n") else "\n"
        data = block.encode()
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        lengths = np.diff(ends, prepend=-1) - 1
        # In a file of one column, Arrow would take a line of spaces for a row.
        if (width == 1 and " " in block) or ('"' in block and not self._has_simple_quotes(block)):
            return None
        first = re.sub('"[^"]*"', "", block[: block.index("\n")])
        names = [str(i) for i in range(max(first.count(self.delimiter) + 1, width))]
        types = dict.fromkeys(names, pa.string())
        try:
            table = arrow.read_csv(
                pa.BufferReader(data),
                arrow.ReadOptions(column_names=names, use_threads=False, block_size=len(data)),
                arrow.ParseOptions(delimiter=self.delimiter),
                arrow.ConvertOptions(check_utf8=False, column_types=types),
            )
        except pa.ArrowInvalid:
            return None
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        limit = limits.CELL.maximum
        has_long_cell = lengths.max() > limit and max(map(_measure_longest, columns)) > limit
        if has_long_cell or any(map(_measure_longest, columns[width:])):
            return None
        lines = self.line + 1 + np.flatnonzero(lengths)
        self.line += len(ends)
        return Batch(columns[:width], lines)

    def _has_simple_quotes(self, block: str) -> bool:
        """Whether each quote either wraps a whole cell on one line, or is in the middle of one."""
        escaped = rf"\x{ord(self.delimiter):02x}"
        cell = rf'"(?:[^"\n]|"")*"| *(?:[^" {escaped}\n][^{escaped}\n]*)?'
        pattern = rf"^(?:(?:{cell})[{escaped}\n])*$"
        return bool(pc.match_substring_regex(from_texts([block]), pattern)[0].as_py())


def _replace_spaces(text: str) -> str:
    """Return lines with a tab in place of each run of spaces between two cells."""
    cells = _SPACED_CELL.findall if '"' in text else str.split
    return "\n".join("\t".join(cells(line)) for line in text.split("\n"))


def _as_arrow(batch: Batch) -> Batch:
    """Return a batch whose numbers Arrow can cast, which is far quicker than reading each."""
    return Batch([*map(from_texts, batch.columns)], batch.lines)


def _measure_longest(cells: Cells) -> int:
    return int(np.diff(get_string_buffers(cells)[0]).max(initial=0))
