"""Weka's ARFF files and KEEL's, as a RowSource with the types and values that they declare.

Commas and whitespace both separate values. Arrow parses each large block that is plain CSV.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import batched, pairwise
from typing import IO, NamedTuple

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import csv

from rulegen.data import limits
from rulegen.data.cells.scalars import Cell, clean_text, parse_boolean, quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources import arff_syntax, delimited
from rulegen.data.sources.arff_syntax import QUOTED, split_tokens, unquote_token
from rulegen.data.sources.file import File
from rulegen.data.sources.row_source import Batch, RowSource
from rulegen.datatypes.formatting import format_count
from rulegen.datatypes.types import BOOLEAN, CATEGORY, DATE, INTEGER, NUMBER, TIME, DataType
from rulegen.errors import RulegenError, SourceLocation

_OUTPUT = re.compile(r"(?i)\s*@outputs?\s+(.+)")
_NOT_CSV = re.compile(r"""['"{%\\ \t]|^\n|\n\n""")
_PLAIN_ROW = re.compile(r"""[^\0- '"{}%]+""")
_BLANKS = frozenset({"?", "<null>", ""})
"""Weka's mark, KEEL's, and nothing between two commas. In quotes, each is text."""
_TYPES: dict[str, DataType] = {
    "numeric": NUMBER,
    "real": NUMBER,
    "integer": INTEGER,
    "string": CATEGORY,
    "date": DATE,
}


class _Attribute(NamedTuple):
    name: str
    type: DataType
    values: tuple[str, ...] | None = None
    date_pattern: str = ""
    """As it is declared, in Java's notation."""

    @property
    def declaration(self) -> ColumnDeclaration:
        if self.values is None:
            return ColumnDeclaration(self.name, self.type)
        listed = tuple(dict.fromkeys(filter(None, map(clean_text, self.values))))
        if len(listed) == 2 and {*map(parse_boolean, listed)} == {True, False}:
            return ColumnDeclaration(self.name, BOOLEAN)
        return ColumnDeclaration(self.name, self.type, listed)


class _Header(NamedTuple):
    attributes: list[_Attribute]
    output: str | None
    """The attribute that KEEL names as the one to decide."""
    end: int
    """The line of `@data`."""


def open_arff(file: File, options: ReadOptions) -> RowSource:
    with file.open_text(options.encoding) as text:
        attributes, output, end = _read_header(text, file.name)
    # The last column is the outcome, unless a spec names another.
    order = sorted(range(len(attributes)), key=lambda position: attributes[position].name == output)

    def iter_batches() -> Iterator[Batch]:
        with file.open_text(options.encoding) as text:
            line = _read_header(text, file.name).end + 1
            while block := _read_block(text, file.location):
                rows = _parse_with_arrow(block, attributes, line)
                rows = rows or _parse_block(block, attributes, file.name, line)
                yield Batch([rows.columns[position] for position in order], rows.lines)
                line += block.count("\n")
            if line == end + 1:
                yield Batch.from_rows([], len(order))

    return RowSource(
        file=file.name,
        header=tuple(attributes[position].name for position in order),
        batches=iter_batches,
        typed=True,
        declared={i: attributes[position].declaration for i, position in enumerate(order)},
    )


# Declarations


def _read_header(text: IO[str], file: str) -> _Header:
    attributes, output = [], None
    for number, line in enumerate(iter(lambda: text.readline(limits.LINE.maximum + 1), ""), 1):
        limits.LINE.check(len(line), location := SourceLocation(file, number))
        keyword = line.lstrip().lower()
        if keyword.startswith("@attribute"):
            attributes.append(_parse_attribute(line, location))
            limits.COLUMNS.check(len(attributes), location)
        elif match := _OUTPUT.match(line):
            name = match[1].strip()
            output = clean_text(unquote_token(name) if re.fullmatch(QUOTED, name) else name)
        elif keyword.startswith("@data") and attributes:
            return _Header(attributes, output, number)
    remedy = "It needs a line `@attribute` for each column, and then `@data` above the rows."
    problem = "this ARFF file has no `@data` below its attributes"
    raise RulegenError(problem, remedy, SourceLocation(file))


def _parse_attribute(line: str, location: SourceLocation) -> _Attribute:
    remedy = f"On one line, give its name and then {', '.join(_TYPES)} or `{{its, values}}`."
    try:
        _, name_token, type_token, *rest = split_tokens(line)
        name = clean_text(unquote_token(name_token))
        if type_token == "{":
            values = (unquote_token(token) for token in rest[: rest.index("}")] if token != ",")
            return _Attribute(name, CATEGORY, tuple(values))
        # KEEL appends a range, as in `real[0, 9]`.
        type = _TYPES.get(type_token.partition("[")[0].lower())
        pattern = " ".join(map(unquote_token, rest)) if type is DATE else ""
    except ValueError:
        raise RulegenError("this `@attribute` is not complete", remedy, location) from None
    if type is None:
        problem = f"rulegen reads no ARFF attribute of type {quote(type_token)}"
        raise RulegenError(problem, remedy, location)
    if (date_format := arff_syntax.translate_date_pattern(pattern)) is None:
        raise RulegenError(
            f"the date format {quote(pattern)} has a field that rulegen does not read",
            f"Use the letters y, M, d, D, E, H, h, m, s, S, a, z, Z and X, or make {quote(name)} "
            "a `string`.",
            location,
        )
    is_time = pattern and arff_syntax.is_time_format(date_format)
    return _Attribute(name, TIME if is_time else type, None, pattern)


# Rows


def _read_block(text: IO[str], location: SourceLocation) -> str:
    """Return some whole lines."""
    block, rest = text.read(delimited.BLOCK_SIZE), text.readline(limits.LINE.maximum + 1)
    limits.LINE.check(len(rest), location)
    return block and (block + rest).removesuffix("\n") + "\n"


def _parse_block(block: str, attributes: Sequence[_Attribute], file: str, start: int) -> Batch:
    """Parse the rows in `block`, whose first line has the number `start`."""
    parsers = [cache(_make_parser(attribute)) for attribute in attributes]
    rows = []
    for number, line in enumerate(block.split("\n"), start):
        try:
            if tokens := _split_row(line, attributes):
                cells = [parse(token) for parse, token in zip(parsers, tokens, strict=True)]
                rows.append((number, cells))
        except RulegenError as error:
            raise RulegenError(error.problem, error.remedy, SourceLocation(file, number)) from None
    return Batch.from_rows(rows, len(attributes))


def _split_row(line: str, attributes: Sequence[_Attribute]) -> list[str]:
    """Return a token for each attribute, or an empty list if `line` is empty or a comment."""
    if _PLAIN_ROW.fullmatch(line):
        values = line.split(",")
    else:
        if not (tokens := split_tokens(line)):
            return []
        if "{" in tokens[1:]:
            raise RulegenError("rulegen reads no row weights", "Remove a weight such as `{2}`.")
        if tokens[0] == "{":
            return _expand_sparse_row(tokens, attributes)
        pairs = pairwise([",", *tokens, ","])
        values = ["" if b == "," else b for a, b in pairs if b != "," or a == ","]
    while len(values) > len(attributes) and not values[-1]:
        values.pop()
    if len(values) != len(attributes):
        raise RulegenError(
            f"this row has {format_count(len(values), 'value')}, but the file declares "
            f"{format_count(len(attributes), 'attribute')}",
            "Write `?` for a blank, and quote any value that holds a space, a comma or `%`.",
        )
    return values


def _expand_sparse_row(tokens: Sequence[str], attributes: Sequence[_Attribute]) -> list[str]:
    """Return the tokens of a row such as `{0 3.5, 2 b}`, which omits zeros and first values."""
    items = [token for token in tokens[1:-1] if token != ","]
    values = dict(batched(items, 2, strict=True)) if len(items) % 2 == 0 else {}
    row = [values.pop(str(i), "") or _get_omitted_token(a) for i, a in enumerate(attributes)]
    if tokens[-1] != "}" or values or len({*items[::2]}) * 2 != len(items):
        raise RulegenError(
            "this sparse row is not a list of distinct indexes, each with one value",
            f"Write it as `{{0 3.5, 2 b}}`, with indexes from 0 to {len(attributes) - 1}.",
        )
    return row


def _get_omitted_token(attribute: _Attribute) -> str:
    if attribute.values:
        return "'" + re.sub(r"['\\]", r"\\\g<0>", attribute.values[0]).replace("\n", r"\n") + "'"
    return "0" if attribute.type.is_numeric else "?"


def _make_parser(attribute: _Attribute) -> Callable[[str], Cell]:
    """Return a function from a token to a cell, which raises RulegenError if it is invalid."""
    name, values = quote(attribute.name), frozenset(attribute.values or ())
    date_format = arff_syntax.translate_date_pattern(attribute.date_pattern)
    is_numeric = attribute.type.is_numeric

    def parse(token: str) -> Cell:
        if token in _BLANKS:
            return None
        try:
            text = unquote_token(token)
        except ValueError:
            raise RulegenError(f"the quote in {quote(token)} is not closed", "Close it.") from None
        if values and text not in values:
            problem = f"the `@attribute` of {name} does not list {quote(text)}"
            raise RulegenError(problem, "Correct the value, or add it to the list.")
        try:
            if is_numeric:
                return float(text)
            return arff_syntax.parse_date(text, date_format) if date_format else text
        except ValueError:
            pattern = quote(attribute.date_pattern)
            expected = "a number" if is_numeric else f"in the format {pattern}"
            problem = f"{quote(text)} in {name} is not {expected}"
            raise RulegenError(problem, "Correct it, or write `?` for a blank.") from None

    return parse


def _parse_with_arrow(block: str, attributes: Sequence[_Attribute], start: int) -> Batch | None:
    """Parse a large block of plain and valid rows, or return None if it is anything else."""
    if len(block) <= delimited.MIN_ARROW_SIZE or _NOT_CSV.search(block := block.replace(", ", ",")):
        return None
    if any(attribute.date_pattern for attribute in attributes):
        return None
    types = {str(i): "double" if a.type.is_numeric else "string" for i, a in enumerate(attributes)}
    try:
        table = csv.read_csv(
            pa.BufferReader(block.encode()),
            csv.ReadOptions(column_names=[*types], use_threads=False),
            convert_options=csv.ConvertOptions(
                column_types=types, null_values=sorted(_BLANKS), strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    for column, attribute in zip(columns, attributes, strict=True):
        if attribute.values and not {*column.unique().to_pylist()} <= {None, *attribute.values}:
            return None
    return Batch(columns, np.arange(start, start + table.num_rows))
