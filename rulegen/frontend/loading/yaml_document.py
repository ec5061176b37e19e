"""Parses YAML into dicts, lists and strings that carry their line numbers.

It is built from the parser's events, so that no scalar is ever typed (`no` and `010` stay text),
nothing is run, and the cells that YAML would silently take for its own syntax are caught.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, NoReturn

import yaml
from yaml import AliasEvent, MappingStartEvent, ScalarEvent, SequenceStartEvent

from rulegen.data import limits
from rulegen.data.cells.scalars import clean_text, quote
from rulegen.data.sources.file import File
from rulegen.datatypes.types import ATTRIBUTE_TYPES
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.schema import ATTRIBUTE_KEYS, KEYS, ROW_KEYS

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_HARMLESS_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool")}
_NUMBER_SIGN = re.compile(r" +#[^\s#][^\s,\]}]*")
# A cut-off value of one of these keys is refused by itself, so a tight comment may follow it.
_TEXT_KEYS = {"title", "version", "source", "package", "default", "label", "question", "values"}
_NON_TEXT_KEYS = {*KEYS, *ATTRIBUTE_KEYS} - _TEXT_KEYS
_QUOTING_REMEDY = (
    'If it is one cell or text, put it in quotes, as in ">= 5", "[1..5]", "a, b" or "*".'
)


class YamlMapping(dict[str, Any]):
    """A mapping with its first line and, unless it is a row, the line of each key."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[str, int]


class YamlSequence(list[Any]):
    """A list with its first line."""

    __slots__ = ("line",)
    line: int


class YamlScalar(str):
    """A formula's text with its source position, so that an error in it gets a column."""

    __slots__ = ("raw", "start")
    raw: str
    """As it was typed, with its quotes and line breaks."""
    start: tuple[int, int]

    @property
    def line(self) -> int:
        return self.start[0]

    def locate_offset(self, offset: int) -> tuple[int, int]:
        """Return the line and column of `offset`, by counting non-whitespace characters."""
        characters = self._iter_characters()
        match = next(islice(characters, len("".join(self[:offset].split())), None), None)
        *above, last = self.raw[: match.start() if match else 0].split("\n")
        return self.start[0] + len(above), len(last) + (1 if above else self.start[1])

    def find_line_starts(self) -> dict[int, int]:
        """Return the column, from 0, of each offset whose character starts a line of `raw`."""
        columns = {}
        offsets = (match.start() for match in re.finditer(r"\S", self))
        indents = {x.end(): len(x[1]) for x in re.finditer(r"\n( *)", self.raw)}
        for offset, character in zip(offsets, self._iter_characters(), strict=False):
            if character.start() in indents:
                columns[offset] = indents[character.start()]
        return columns

    def _iter_characters(self) -> Iterator[re.Match[str]]:
        """Yield each non-whitespace character of the text where it stands in `raw`."""
        opening = re.match(r"""[|>].*\n|["']|""", self.raw)
        escape = {'"': r"\\.|", "'": "''|"}.get(self.raw[:1], "")
        return re.compile(rf"{escape}\S").finditer(self.raw, opening.end() if opening else 0)


def read_yaml(file: File) -> YamlMapping:
    """Return a spec's top mapping."""
    remedy = "Save the spec as UTF-8. Its `encoding` is for the file of rows."
    with file.open_text(None, remedy) as text:
        source = text.read(limits.YAML_SIZE.maximum + 1).replace("\u00a0", " ")
    limits.YAML_SIZE.check(len(source), SourceLocation(file.name))
    try:
        document = _DocumentBuilder(source, file.name).build_document()
    except yaml.YAMLError as error:
        raise _make_syntax_error(error, source, file.name) from None
    if not isinstance(document, YamlMapping):
        problem = "a spec must be a mapping of keys" if document else "the spec is empty"
        remedy = "The least it needs is a line such as `examples: past.tsv`."
        raise RulegenError(problem, remedy, SourceLocation(file.name))
    return document


class _DocumentBuilder:
    def __init__(self, source: str, file: str) -> None:
        self.source = source
        self.file = file
        self.next_event: Any = _LOADER(source).get_event
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.tight_comments = {m.start(): m[0] for m in _NUMBER_SIGN.finditer(source)}
        self.normalize_key = cache(clean_text)
        self.value_count = 0
        self.max_value_count = limits.YAML_VALUES.maximum
        self.aliased_value_count = 0
        self.in_setting = self.in_decisions = self.in_preconditions = False
        self.unused_anchors: dict[str, Any] = {}

    def build_document(self) -> Any:
        self.next_event()
        if isinstance(self.next_event(), yaml.StreamEndEvent):
            return None
        document = self.build_node(self.next_event(), 0, None)
        self.next_event()
        if not isinstance(self.next_event(), yaml.StreamEndEvent):
            extra = self.next_event()
            if not isinstance(extra, ScalarEvent) or extra.value:
                self.refuse(extra, "a second YAML document starts here", "Keep one spec a file.")
        if self.unused_anchors:
            name, event = next(iter(self.unused_anchors.items()))
            self.refuse(event, f"YAML takes {quote('&' + name)} for an anchor, and would drop it")
        return document

    def build_node(self, event: Any, depth: int, cell_depth: int | None) -> Any:
        """Build the node that `event` starts. In rows, cells are `cell_depth` levels below."""
        start_count = self.value_count = self.value_count + 1
        if start_count > self.max_value_count:
            limits.YAML_VALUES.check(start_count, self.locate_event(event))
        if self.tight_comments and type(event) is ScalarEvent:
            self.check_not_truncated(event)
        if type(event) is ScalarEvent and event.value and not (event.tag or event.anchor):
            return event.value
        if type(event) is AliasEvent:
            return self.resolve_alias(event, cell_depth)
        if event.tag and event.tag not in _HARMLESS_TAGS:
            self.refuse(event, f"YAML takes {quote(event.tag)} for a tag, and would drop it")
        value: Any
        if type(event) is ScalarEvent:
            value = event.value or self.check_empty_scalar(event)
            if event.anchor:
                self.unused_anchors[event.anchor] = event
        else:
            if cell_depth == 0:
                kind = "list" if type(event) is SequenceStartEvent else "mapping"
                self.refuse(event, f"YAML takes this cell for a {kind}")
            if depth > limits.YAML_DEPTH.maximum:
                limits.YAML_DEPTH.check(depth, self.locate_event(event))
            if type(event) is MappingStartEvent:
                value = self.build_mapping(event, depth + 1, cell_depth and cell_depth - 1)
            else:
                value = self.build_sequence(depth + 1, cell_depth and cell_depth - 1)
            value.line = event.start_mark.line + 1
        if event.anchor:
            self.anchors[event.anchor] = value, self.value_count - start_count + 1
        return value

    def build_sequence(self, depth: int, cell_depth: int | None) -> YamlSequence:
        items = YamlSequence()
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            item = self.build_node(event, depth, cell_depth)
            is_formula = self.in_preconditions and isinstance(item, str)
            items.append(self.attach_location(item, event) if is_formula else item)
        return items

    def build_mapping(self, start: Any, depth: int, cell_depth: int | None) -> YamlMapping:
        items, merged = YamlMapping(), {}
        lines = {}
        while type(key_event := self.next_event()) is not yaml.MappingEndEvent:
            key = self.normalize_key(self.build_node(key_event, depth, 0))
            if key in items:
                problem = f"the key {quote(key)} is here twice"
                self.refuse(key_event, problem, "Remove or rename one of them.")
            event = self.next_event()
            if key == "<<" and type(event) is AliasEvent:
                merged = self.resolve_alias(event, None)
                if not isinstance(merged, YamlMapping):
                    self.refuse(event, "`<<` needs a mapping", "Name a mapping's anchor.")
                continue
            self.in_setting = (
                cell_depth is None
                and type(event) is ScalarEvent
                and not (self.in_decisions and depth == 2)
                and (key in _NON_TEXT_KEYS or event.value in ATTRIBUTE_TYPES)
            )
            if depth == 1:
                self.in_decisions = key in {"decisions", "functions"}
            if is_spec_key := depth == 1 or (depth == 3 and self.in_decisions):
                self.in_preconditions = key == "preconditions"
            holds_rows = is_spec_key and key in ROW_KEYS
            # The cells of a case can be records and lists.
            rows_depth = limits.YAML_DEPTH.maximum if key == "expect" else 2
            value = self.build_node(event, depth, rows_depth if holds_rows else cell_depth)
            is_formula = self.in_preconditions or (self.in_decisions and depth <= 3)
            if is_formula and isinstance(value, str):
                value = self.attach_location(value, event)
            items[key], self.in_setting = value, False
            if value == "" and start.flow_style and not self.is_followed_by_colon(key_event):
                self.refuse_missing_value(key_event, key)
            if cell_depth is None:
                lines[key] = key_event.start_mark.line + 1
        if merged:
            items = YamlMapping(merged | items)
        if cell_depth is None or start.anchor:
            items.lines = lines
        return items

    def attach_location(self, text: str, event: Any) -> YamlScalar:
        scalar, start = YamlScalar(text), event.start_mark
        scalar.raw = self.source[start.index : event.end_mark.index]
        scalar.start = start.line + 1, start.column + 1
        return scalar

    def resolve_alias(self, event: Any, cell_depth: int | None) -> Any:
        if event.anchor not in self.anchors:
            self.refuse(event, f"YAML takes {quote('*' + event.anchor)} for an alias")
        value, size = self.anchors[event.anchor]
        self.unused_anchors.pop(event.anchor, None)
        self.value_count += size
        self.aliased_value_count += size
        limits.YAML_ALIASES.check(self.aliased_value_count, self.locate_event(event))
        if cell_depth is not None and not _is_within_depth(value, cell_depth):
            self.refuse(event, "this alias puts a list or a mapping in a cell")
        return value

    def check_empty_scalar(self, event: Any) -> str:
        """Return "" for an empty scalar. Raise if YAML took the cell's text for syntax."""
        start, end = event.start_mark.index, event.end_mark.index
        if event.style in {">", "|"} or event.anchor:
            cell = self.source[start:end].strip()
            self.refuse(event, f"YAML would read {quote(cell)} as an empty cell")
        after = self.source[end : end + 80].partition("\n")[0].lstrip(" ")
        if not event.style and after.startswith("#") and after[1:2].strip():
            self.refuse(event, f"YAML takes {quote(after)} for a comment")
        return ""

    def check_not_truncated(self, event: Any) -> None:
        """Refuse `Class #1`, of which YAML keeps `Class`."""
        rest = self.tight_comments.get(event.end_mark.index)
        if rest and not (event.style or self.in_setting):
            problem = f"YAML takes {quote(rest.strip())} for a comment"
            self.refuse(event, problem, f"{_QUOTING_REMEDY} If not, put a space after the `#`.")

    def is_followed_by_colon(self, key: Any) -> bool:
        end = key.end_mark.index
        return self.source[end : end + 80].lstrip().startswith(":")

    def refuse_missing_value(self, event: Any, text: str) -> NoReturn:
        if ":" in text:
            self.refuse(event, f"{quote(text)} has no value", "Put a space after the colon.")
        self.refuse(event, f"the comma before {quote(text)} ends a cell in YAML")

    def locate_event(self, event: Any) -> SourceLocation:
        return SourceLocation(self.file, event.start_mark.line + 1)

    def refuse(self, event: Any, problem: str, remedy: str = _QUOTING_REMEDY) -> NoReturn:
        column = event.start_mark.column + 1
        raise RulegenError(f"{problem} (column {column})", remedy, self.locate_event(event))


def _is_within_depth(value: Any, max_depth: int) -> bool:
    """Whether `value` nests lists and mappings no deeper than `max_depth`."""
    if isinstance(value, str):
        return True
    children = value.values() if isinstance(value, YamlMapping) else value
    return max_depth > 0 and all(_is_within_depth(item, max_depth - 1) for item in children)


def _make_syntax_error(error: yaml.YAMLError, source: str, file: str) -> RulegenError:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        unprintable = yaml.reader.Reader.NON_PRINTABLE.search(source)
        line = source.count("\n", 0, unprintable.start()) + 1 if unprintable else None
        problem = "YAML does not allow a control character that is here"
        return RulegenError(problem, "Remove it.", SourceLocation(file, line))
    mark = error.problem_mark
    text = source[max(mark.index - mark.column, 0) :][:1000].partition("\n")[0]
    remedy = f"{_QUOTING_REMEDY} If not, check the indentation and brackets."
    if text.lstrip(" ").startswith("\t"):
        remedy = "Indent with spaces, not tabs."
    elif text.startswith("```"):
        remedy = "Remove the lines of the Markdown code fence."
    context = ""
    if error.context_mark and error.context_mark.line != mark.line:
        context = f", {error.context} that starts on line {error.context_mark.line + 1}"
    problem = f"this is not valid YAML: {error.problem} (column {mark.column + 1}){context}"
    return RulegenError(problem, remedy, SourceLocation(file, mark.line + 1))
