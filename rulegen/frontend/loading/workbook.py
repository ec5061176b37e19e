"""Reads a workbook that is a whole spec, as the `xlsx` target writes one, into that spec's keys."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from rulegen.data.cells.scalars import fold_text, quote, to_clean_text, to_text
from rulegen.data.sources.file import File
from rulegen.data.sources.raw_sheet import RawSheet
from rulegen.datatypes.formatting import format_truncated
from rulegen.errors import RulegenError, SourceLocation
lazy from rulegen.data.sources.workbook.reader import list_sheet_names, read_workbook_sheet

KEYS_SHEET = "rulegen"
"""The worksheet whose name says that a workbook is a spec. Each row is a key and its value."""
SHEET_KEYS = (
    *("decisions", "functions", "parameters", "attributes"),
    *("calendars", "preconditions", "require", "expect"),
)
"""The keys whose value, there or in a function's row, names a worksheet, as `table` does."""
ITEM_SUFFIX = "[]"
"""After the name of a list, it names the row that declares the item."""
_NESTED = re.compile(r"(when|then) ?: ?(.+)", re.IGNORECASE | re.DOTALL)


class KeyRow(dict[str, Any]):
    """A mapping of keys, with its source location and the line of each key."""

    def __init__(self, place: SourceLocation) -> None:
        self.place, self.line, self.lines = place, place.line, dict[str, int]()


class KeyRows(list[KeyRow]):
    """The rows of one worksheet."""

    def __init__(self, rows: Iterable[KeyRow], file: str) -> None:
        super().__init__(rows)
        self.file = file


def read_workbook(file: File) -> tuple[KeyRow, list[str]] | None:
    """Return the keys and any notes, or None if the file is not such a workbook."""
    unread = {fold_text(name): name for name in list_sheet_names(file)}
    if KEYS_SHEET not in unread:
        return None
    notes: list[str] = []

    def read_sheet(name: str, as_shown: bool = False) -> RawSheet:
        path = f"{file.name}[{name}]"
        sheet = read_workbook_sheet(file._replace(name=path), name, as_shown=as_shown)
        unread.pop(fold_text(name), None)
        notes.extend(() if as_shown else sheet.notes)  # A table reports its own.
        return replace(sheet, file=path)

    def read_named_sheets(entry: KeyRow) -> None:
        """Replace each name of a worksheet in `entry` by what that holds."""
        for key in filter(entry.__contains__, SHEET_KEYS):
            sheet = read_sheet(to_text(entry[key]))
            entry[key] = _parse_rows(key, [*_read_records(sheet, key)], sheet.file)
            if key in {"decisions", "functions", "calendars"} and entry is keys:
                for row in entry[key].values():
                    read_named_sheets(row)
        for key in filter(entry.__contains__, ("table", "holidays")):
            entry[key] = read_sheet(to_text(entry[key]), as_shown=key == "table")

    keys = _read_settings(read_sheet(unread[KEYS_SHEET]))
    read_named_sheets(keys)
    if unread:
        names = format_truncated([*map(quote, unread.values())], 5)
        notes.append(f"Left out what no key or decision names: the sheet {names}.")
    return keys, notes


def _iter_text_rows(sheet: RawSheet) -> Iterator[tuple[int, list[str]]]:
    for line, cells in sheet.fill_merged_cells():
        if any(texts := [*map(to_clean_text, cells)]):
            yield line, texts


def _read_settings(sheet: RawSheet) -> KeyRow:
    keys = KeyRow(SourceLocation(sheet.file, 1))
    for line, (key, *cells) in _iter_text_rows(sheet):
        if key in keys or not key:
            problem, location = "this row has no key of its own", SourceLocation(sheet.file, line)
            raise RulegenError(problem, "Name each key once, in the first column.", location)
        if fold_text(key) != "key":
            keys[key], keys.lines[key] = _unwrap_single([*filter(None, cells)]), line
    return keys


def _read_records(sheet: RawSheet, key: str) -> Iterator[KeyRow]:
    """Yield each row as a mapping. Cells with no heading extend the list at their left."""
    lines = _iter_text_rows(sheet)
    first, header = next(lines, (1, []))
    if header and (not header[0] or len({*header} - {""}) < len([*filter(None, header)])):
        problem = "this header leaves its first column unnamed, or names one twice"
        raise RulegenError(problem, "Give each its own name.", SourceLocation(sheet.file, first))
    for line, cells in lines:
        items: dict[str, list[str]] = {}
        for heading, cell in zip(header, cells, strict=True):
            items.setdefault(heading or next(reversed(items)), []).extend(filter(None, [cell]))
        row = KeyRow(SourceLocation(sheet.file, line))
        for name, values in items.items():
            if values:
                is_list = name == "values" and key != "expect"
                row[name] = values if is_list else _unwrap_single(values)
        yield row


def _unwrap_single(cells: list[str]) -> str | list[str]:
    return cells if cells[1:] else "".join(cells)


def _parse_rows(key: str, rows: list[KeyRow], file: str) -> KeyRows | dict[str, KeyRow]:
    """Return the value of `key`, which names the worksheet `file` that has `rows`."""
    match key:
        case "attributes" | "parameters":
            return _nest_declarations(_index_by_name(rows))
        case "preconditions":
            return KeyRows(rows, file)
        case "require":
            return KeyRows(map(_parse_requirement, rows), file)
        case "expect":
            return KeyRows(map(_parse_case, rows), file)
    return _index_by_name(rows)


def _nest_declarations(rows: dict[str, KeyRow]) -> dict[str, KeyRow]:
    """Move `lines[]` into the row `lines` of type list, and `a.b` into the record `a`."""
    lists = {name for name, row in rows.items() if row.get("type") == "list"}
    records = {name for name, row in rows.items() if row.get("type") == "record"}
    for name in (*lists, *records):
        del rows[name]["type"]
        if name in records:
            rows[name]["fields"] = {}
        elif name + ITEM_SUFFIX not in rows:
            remedy = f"Add a row named {quote(name + ITEM_SUFFIX)}, with the item's `type`."
            raise RulegenError(f"the list {quote(name)} has no item", remedy, rows[name].place)
    outermost = {}
    for name, row in rows.items():
        holder, _, field = name.rpartition(".")
        if name.endswith(ITEM_SUFFIX) and name.removesuffix(ITEM_SUFFIX) in lists:
            rows[name.removesuffix(ITEM_SUFFIX)]["items"] = row
        elif holder in records:
            rows[holder]["fields"][field] = row
        else:
            outermost[name] = row
    return outermost


def _index_by_name(rows: list[KeyRow]) -> dict[str, KeyRow]:
    entries: dict[str, KeyRow] = {}
    for row in rows:
        name = to_text(row.pop("name", ""))
        if not name or name in entries:
            problem = f"{quote(name)} is here twice" if name else "this row has no `name`"
            raise RulegenError(problem, "Give each row its own name.", row.place)
        entries[name] = row
    return entries


def _parse_requirement(row: KeyRow) -> KeyRow:
    for heading in [*row]:
        if nested := _NESTED.fullmatch(heading):
            row.setdefault(nested[1].lower(), {})[nested[2]] = row.pop(heading)
    return row


def _parse_case(row: KeyRow) -> KeyRow:
    for name, cell in row.items():
        if isinstance(cell, str) and cell[0] in '"[{':
            with suppress(ValueError, RecursionError):
                row[name] = json.loads(cell)
    return row
