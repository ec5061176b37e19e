"""A table in a Markdown document, as a RawSheet.

markdown-it parses the blocks, so that code and comments hold no table. Its own table rule is
replaced, because that pads or truncates a ragged row, and ends a table at a row such as `> 5 | a`.
"""

import html
import re
from typing import NamedTuple

lazy from markdown_it import MarkdownIt
lazy from markdown_it.rules_block import StateBlock

from rulegen.data import limits
from rulegen.data.cells.scalars import build_name_matcher, quote
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.file import File
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.datatypes.formatting import format_list
from rulegen.errors import RulegenError, SourceLocation

_DASHES = re.compile(r"[ \t]*+\|?(?:[ \t]*+:?-++:?[ \t]*+(?:[|+]|$))++[ \t]*")
_OTHER_BLOCK = re.compile(r"#+ +[^| ]|<!--|```|~~~")
_CODE_OR_COMMENT = re.compile(r"^ *(<!--|```|~~~)", re.MULTILINE)
_INLINE_COMMENT = re.compile(r"(`[^`]*+`)|<!--(?:(?!<!--).)*?-->")
_STRIKETHROUGH = re.compile(r"(?<![\\~])~~[^\s~|][^~|]*+~~")
_BAR = re.compile(r"(?<!\\)\|")
_MARKUP = re.compile(r"[*_`\[\\&<]")
_WRAPPED = re.compile(r"(\*{1,3}|_{1,3}|`+)(?![\s*])((?:(?!\1).)+)(?<![\s\\])\1")
_BOLD_OR_LINK = re.compile(r"(?<!\S)\*\*(\w[^*]*+)\*\*(?!\w)|\[([^\[\]]++)\]\([^()\s]*+\)")
_ESCAPE = re.compile(r"\\([!-/:-@[-`{-~])|&(#\d+|#x[\da-f]+|\w+);|<br ?/?>", re.IGNORECASE)


class _Table(NamedTuple):
    heading: str
    """The nearest heading above it."""
    rows: list[tuple[int, str]]
    """The number and source text of its header's line, and of each row's."""
    end: int
    """The number of its last line."""


class _Document(NamedTuple):
    tables: list[_Table]
    hidden_lines: set[int]
    """The numbers of the lines in code blocks and comments."""


def is_markdown(start: str) -> bool:
    """Whether the `start` of a file has a Markdown table, even in code or a comment."""
    lines = (line.lstrip("> ") for line in start.split("\n") if "|" in line)
    if "|" not in start or not any(map(_DASHES.fullmatch, lines)):
        return False
    return bool(_CODE_OR_COMMENT.search(start) or _parse_document(start).tables)


def read_markdown_sheet(file: File, options: ReadOptions) -> RawSheet:
    """Read the only table, or the one that `sheet` names by its heading or its number."""
    with file.open_text(options.encoding) as text:
        source = text.read(limits.MARKDOWN_SIZE.maximum + 1)
    limits.MARKDOWN_SIZE.check(len(source), file.location)
    document = _parse_document(source)
    table = _select_table(document.tables, options.sheet, file.location)
    _refuse_detached_rows(source, document, table, file.name)
    _refuse_strikethrough(table, file.name)
    rows = [(number, _split_cells(line)) for number, line in table.rows]
    broken = (cell for _, cells in rows for cell in cells if "\n" in cell)
    if multiline := {cell.replace("\n", " ").strip(): cell for cell in broken}:
        rows = [(number, [c.replace("\n", " ") for c in cells]) for number, cells in rows]
    return RawSheet(
        file=file.name, rows=rows, dialect="markdown", delimiter="|", multiline_cells=multiline
    )


def _parse_document(source: str) -> _Document:
    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    parser.block.ruler.at("table", _parse_table, {"alt": ["paragraph", "reference"]})
    document, heading = _Document([], set()), ""
    tokens = parser.parse(source)
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type == "table":
            document.tables.append(_Table(heading, token.meta["rows"], end))
        elif token.type in {"fence", "code_block"} or token.content.lstrip().startswith("<!--"):
            document.hidden_lines.update(range(start + 1, end + 1))
    return document


def _parse_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The block rule for a table at line `start`. If `silent`, it tests within a paragraph."""

    def get_line(index: int) -> str:
        return state.src[state.bMarks[index] + state.tShift[index] : state.eMarks[index]]

    def is_row(index: int) -> bool:
        if index >= end or state.sCount[index] < state.blkIndent:
            return False
        return "|" in (line := get_line(index)) and not _OTHER_BLOCK.match(line)

    if state.is_code_block(start) or not (is_row(start) and is_row(start + 1)):
        return False
    if not _DASHES.fullmatch(get_line(start + 1)):
        return False
    if silent:
        # Below a line that is a row itself, the dashes are wildcards.
        above = get_line(start - 1)
        return "|" not in above or (get_line(start).startswith("|") and not above.startswith("|"))
    state.line = start + 2
    while is_row(state.line):
        state.line += 1
    token = state.push("table", "table", 0)
    token.map = [start, state.line]
    token.meta["rows"] = [(i + 1, get_line(i)) for i in range(*token.map) if i != start + 1]
    return True


def _select_table(tables: list[_Table], sheet: str | None, location: SourceLocation) -> _Table:
    if not tables:
        remedy = (
            "Separate its cells with `|`, and put a line such as `|---|---|` under its header. A "
            "table in a code block, an HTML block or a comment is not read."
        )
        raise RulegenError("the document has no table", remedy, location)
    if len(tables) == 1:
        return tables[0]
    numbered = {str(number): table for number, table in enumerate(tables, 1)}
    named: dict[str, _Table] = {}
    for number, table in numbered.items():
        named[table.heading if table.heading and table.heading not in named else number] = table
    if (name := build_name_matcher(numbered | named)(sheet or "")) is None:
        remedy = f"Set `sheet` to {format_list([*map(quote, named)])}."
        raise RulegenError("the document has several tables", remedy, location)
    return (numbered | named)[name]


def _refuse_detached_rows(source: str, document: _Document, table: _Table, file: str) -> None:
    """Raise if an empty line or a comment separates rows from `table`, as they would be lost."""
    lines = enumerate(source.split("\n")[table.end :], table.end + 1)
    candidates = (
        (number, line.lstrip("> \t"))
        for number, line in lines
        if "|" in line and number not in document.hidden_lines and not _OTHER_BLOCK.match(line)
    )
    number, row = next(candidates, (0, ""))
    if not row or any(other.rows[0][0] == number for other in document.tables):
        return
    header = table.rows[0][1]
    same_width = len(_split_cells(row)) == len(_split_cells(header))
    if same_width and row.startswith("|") == header.startswith("|"):
        raise RulegenError(
            f"this row is cut off from the table that ends on line {table.end}",
            "Remove the lines between them, or remove the row.",
            SourceLocation(file, number),
        )


def _refuse_strikethrough(table: _Table, file: str) -> None:
    """Raise if `table` has text that is struck through, which its author no longer means."""
    for number, line in table.rows:
        if "~~" in line and (match := _STRIKETHROUGH.search(_INLINE_COMMENT.sub("", line))):
            raise RulegenError(
                f"{quote(match[0])} is struck through",
                "Delete that text, or its row. If the tildes are part of a value, write `\\~`.",
                SourceLocation(file, number),
            )


def _split_cells(line: str) -> list[str]:
    if "<!--" in line:
        line = _INLINE_COMMENT.sub(r"\1", line)
    cells = _BAR.split(line.strip().removeprefix("|"))
    return [_strip_markup(cell.strip()) for cell in cells[: -1 if cells[-1] == "" else None]]


def _strip_markup(cell: str) -> str:
    """Return what a cell shows. Stars within words stay, as `a*b*c` is a formula."""
    if not _MARKUP.search(cell):
        return cell
    while wrapped := _WRAPPED.fullmatch(cell):
        if wrapped[1].startswith("`"):
            return wrapped[2].replace("\\|", "|")
        cell = wrapped[2]
    return _ESCAPE.sub(_decode_escape, _BOLD_OR_LINK.sub(r"\1\2", cell))


def _decode_escape(match: re.Match[str]) -> str:
    return match[1] or (html.unescape(match[0]) if match[2] else "\n")
