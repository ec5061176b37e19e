"""JSON Lines, and a JSON array of objects, as a RowSource. Both are read a block at a time.

A row is what `json.loads` gives for it, but a repeated key is an error. msgspec is faster, and
decodes each block that it accepts.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import compress, count
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np

from rulegen.data import limits
from rulegen.data.cells.scalars import quote
from rulegen.data.sources.file import File
from rulegen.data.sources.row_source import ABSENT, Batch, RowSource
from rulegen.errors import RulegenError, SourceLocation
from rulegen.memory import disable_gc
lazy from rulegen.data.sources.json_types import TypeCollector

BLOCK_SIZE = 1 << 20
"""How many characters are read at once."""

_WHITESPACE = " \t\n"
_TOKEN_START = re.compile(r"[^ \t\n]")
_LINE_BREAK = re.compile(r"\n[ \t\n]*")
_LAYOUT_REMEDY = "Write one JSON object on each line, or one array of objects."
_decode_object = msgspec.json.Decoder(dict).decode


class _RepeatedKeyError(ValueError):
    """An object has the key `args[0]` twice."""


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entries := dict(pairs)) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return entries


_STRICT_DECODER = json.JSONDecoder(object_pairs_hook=_build_object)


class JsonColumns(Sequence[list[Any]]):
    """The columns of some JSON objects. Each is extracted only when it is read."""

    def __init__(
        self, block: _Block, keys: Sequence[str], infer_types: Callable[[], list[Any]]
    ) -> None:
        self.objects, self._keys = block.objects, keys
        self.texts = block.texts
        """Each object as the file spells it, without line breaks."""
        self.infer_types = infer_types
        """Returns the Arrow type of each column in the whole file, or None where it has none."""

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        key = self._keys[index]
        return [row.get(key, ABSENT) for row in self.objects]


class _Block(NamedTuple):
    objects: list[dict[str, Any]]
    texts: list[str]
    lines: list[int]


def open_json(file: File, encoding: str | None) -> RowSource:
    """Return the objects in `file`. Its header is every key, which takes one pass to find."""
    with file.open_text(encoding) as text:
        first_line = text.read(BLOCK_SIZE).lstrip().partition("\n")[0].rstrip()
    is_array = first_line.startswith("[")
    has_lines = not is_array and first_line.endswith("}")

    def iter_blocks(keys: _KeyOrder | None = None) -> Iterator[_Block]:
        """Yield at least one block. Lines that add nothing to `keys` may be skipped."""
        with file.open_text(encoding) as text:
            if has_lines:
                yield from _iter_line_blocks(text, file.name, keys)
            else:
                yield from _ObjectScanner(text, file.name).iter_blocks()

    keys = _KeyOrder(file.location)
    for block in iter_blocks(keys):
        keys.add_objects(block.objects)
    header = tuple(keys.names)

    @cache
    def infer_types() -> list[Any]:
        collectors = {key: TypeCollector() for key in header}
        for block in iter_blocks():
            for key, collector in collectors.items():
                collector.add_values([row.get(key) for row in block.objects])
        return [collector.infer_type() for collector in collectors.values()]

    def iter_batches() -> Iterator[Batch]:
        for block in iter_blocks():
            columns = JsonColumns(block, header, infer_types)
            yield Batch(columns, np.array(block.lines, np.int64))

    return RowSource(
        file=file.name,
        header=header,
        batches=iter_batches,
        typed=True,
        keyed=True,
        json_format="json" if is_array else "jsonl",
    )


class _KeyOrder:
    """The keys seen so far. A new key goes before the next known key of its object, or last."""

    def __init__(self, location: SourceLocation) -> None:
        self.names: list[str] = []
        self._known: set[str] = set()
        self._location = location
        self._decoder: Any = None

    def add_objects(self, objects: Sequence[Mapping[str, Any]]) -> None:
        for row in objects:
            if not self._known.issuperset(row):
                self._add_keys([*row])

    def _add_keys(self, keys: Sequence[str]) -> None:
        new_keys: list[str] = []
        for key in keys:
            if key not in self._known:
                new_keys.append(key)
            elif new_keys:
                index = self.names.index(key)
                self.names[index:index], new_keys = new_keys, []
        self.names += new_keys
        self._known.update(keys)
        self._decoder = None
        limits.COLUMNS.check(len(self.names), self._location)

    def has_all_keys(self, text: str) -> bool:
        """Whether the objects in `text` are known to have no new key. Their values are skipped."""
        with suppress(ValueError, RecursionError):
            if self._decoder is None:
                names = {f"field_{index}": name for index, name in enumerate(self.names)}
                fields = [(field, msgspec.Raw, None) for field in names]
                row_type = msgspec.defstruct(
                    "Row", fields, rename=names, forbid_unknown_fields=True, gc=False
                )
                self._decoder = msgspec.json.Decoder(row_type)
            self._decoder.decode_lines(text)
            return True
        return False


def _iter_line_blocks(text: IO[str], file: str, keys: _KeyOrder | None) -> Iterator[_Block]:
    first_line = 1
    while block := text.read(BLOCK_SIZE):
        block += (rest := text.readline(limits.JSON_ROW.maximum + 1))
        line_count = block.count("\n", 0, -1) + 1
        limits.JSON_ROW.check(len(rest), SourceLocation(file, first_line + line_count - 1))
        if keys is None or not keys.has_all_keys(block):
            yield _decode_lines(block, file, first_line)
        first_line += line_count


def _decode_lines(block: str, file: str, first_line: int) -> _Block:
    texts = [line.strip(_WHITESPACE) for line in block.removesuffix("\n").split("\n")]
    lines, texts = [*compress(count(first_line), texts)], [*filter(None, texts)]
    with disable_gc():
        try:
            objects = [*map(_decode_object, texts)]
            # Decoding drops the colon of a repeated key.
            is_complete = msgspec.json.encode(objects).count(b":") == block.count(":")
        except ValueError, RecursionError:
            is_complete = False
        if not is_complete:
            objects = [*map(partial(_decode_line, file), lines, texts, strict=True)]
    return _Block(objects, texts, lines)


def _decode_line(file: str, line: int, text: str) -> dict[str, Any]:
    try:
        value = _STRICT_DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise _make_syntax_error(error, SourceLocation(file, line)) from None
    if not isinstance(value, dict):
        raise _make_row_type_error(text, SourceLocation(file, line))
    return value


class _ObjectScanner:
    """Reads objects that may span or share lines: those of one array, or one after another."""

    def __init__(self, text: IO[str], file: str) -> None:
        self._text, self._file = text, file
        self._buffer, self._offset, self._line = "", 0, 1

    @property
    def _location(self) -> SourceLocation:
        return SourceLocation(self._file, self._line)

    def iter_blocks(self) -> Iterator[_Block]:
        block, size = _Block([], [], []), 0
        for _ in self._iter_row_starts():
            if size > BLOCK_SIZE:
                yield block
                block, size = _Block([], [], []), 0
            block.lines.append(self._line)
            row, text = self._read_object()
            block.objects.append(row)
            block.texts.append(text)
            size += len(text)
        yield block

    def _iter_row_starts(self) -> Iterator[None]:
        """Yield at the start of each row, which the caller must read."""
        if not self._skip_token("["):
            while self._peek_token():
                yield
            return
        is_closed = self._skip_token("]")
        while not is_closed:
            if self._peek_token() == "]":
                problem = "the array has a comma after its last row"
                raise RulegenError(problem, "Remove the comma.", self._location)
            yield
            if not self._skip_token(",") and not (is_closed := self._skip_token("]")):
                problem = "this is not valid JSON: a row must be followed by `,` or `]`"
                remedy = "Add it, or check that the file is complete."
                raise RulegenError(problem, remedy, self._location)
        if self._peek_token():
            raise RulegenError("there is text after the array", _LAYOUT_REMEDY, self._location)

    def _read_object(self) -> tuple[dict[str, Any], str]:
        while True:
            try:
                value, end = _STRICT_DECODER.raw_decode(self._buffer, self._offset)
                break
            except (ValueError, RecursionError) as error:
                # The end of the buffer may have cut the row short.
                if isinstance(error, _RepeatedKeyError) or not self._extend_buffer(error):
                    raise self._locate_syntax_error(error) from None
        text, self._offset = self._buffer[self._offset : end], end
        if not isinstance(value, dict):
            raise _make_row_type_error(text, self._location)
        if "\n" in text:
            self._line += text.count("\n")
            text = _LINE_BREAK.sub("", text)
        return value, text

    def _extend_buffer(self, error: Exception) -> bool:
        """Read another block, unless the row is already past the limit or the file has ended."""
        size = len(self._buffer) - self._offset
        if size > limits.JSON_ROW.maximum:
            is_cut_short = "Unterminated" in str(error) or (
                getattr(error, "pos", 0) > len(self._buffer) - BLOCK_SIZE
            )
            limits.JSON_ROW.check(size if is_cut_short else 0, self._location)
            return False
        if block := self._text.read(BLOCK_SIZE):
            self._buffer, self._offset = self._buffer[self._offset :] + block, 0
        return bool(block)

    def _locate_syntax_error(self, error: Exception) -> RulegenError:
        end = getattr(error, "pos", self._offset)
        line = self._line + self._buffer.count("\n", self._offset, end)
        return _make_syntax_error(error, SourceLocation(self._file, line))

    def _peek_token(self) -> str:
        """Skip whitespace, and return the next character, or "" at the end of the file."""
        while not (token := _TOKEN_START.search(self._buffer, self._offset)):
            self._line += self._buffer.count("\n", self._offset)
            self._buffer, self._offset = self._text.read(BLOCK_SIZE), 0
            if not self._buffer:
                return ""
        self._line += self._buffer.count("\n", self._offset, token.start())
        self._offset = token.start()
        return token[0]

    def _skip_token(self, token: str) -> bool:
        """Skip `token` if it is next, and return whether it was."""
        if is_next := self._peek_token() == token:
            self._offset += 1
        return is_next


def _make_syntax_error(error: Exception, location: SourceLocation) -> RulegenError:
    if isinstance(error, RecursionError):
        return RulegenError("this row is nested too deeply", "Flatten it.", location)
    if isinstance(error, _RepeatedKeyError):
        problem = f"an object in this row has the key {quote(error.args[0])} twice"
        return RulegenError(problem, "Remove one of the two.", location)
    if not isinstance(error, json.JSONDecodeError):
        problem = "this row has an integer with too many digits"
        return RulegenError(problem, "Write it as a string.", location)
    rest = error.doc[error.pos : error.pos + 30].partition("\n")[0]
    cause = error.msg.removesuffix(" at")
    position = quote(rest) if rest else "the end of the line"
    problem = f"this is not valid JSON: {cause[0].lower()}{cause[1:]} at {position}"
    return RulegenError(problem, f"Correct the syntax. {_LAYOUT_REMEDY}", location)


def _make_row_type_error(text: str, location: SourceLocation) -> RulegenError:
    return RulegenError(f"a row must be a JSON object, not {quote(text)}", _LAYOUT_REMEDY, location)
