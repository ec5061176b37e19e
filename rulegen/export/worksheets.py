"""A spec's keys and rows as the worksheets that `frontend/loading/workbook.py` reads back."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rulegen.data.cells.scalars import clean_text, to_text
from rulegen.datatypes.calendar import Calendar
from rulegen.export.keys import list_holiday_rows
from rulegen.export.rows import CellFormatter, WorkbookCellFormatter, iter_table_rows
from rulegen.frontend import schema
from rulegen.frontend.loading.workbook import ITEM_SUFFIX, KEYS_SHEET, SHEET_KEYS
from rulegen.model import Function, Model, RuleSet
from rulegen.model.model import Conventions

_MAX_NAME_LENGTH = 31
_ENTRY_KEYS = {
    "decisions": schema.DECISION_KEYS,
    "functions": schema.FUNCTION_KEYS,
    "calendars": schema.CALENDAR_KEYS,
}

Rows = Sequence[Sequence[str]]


class SheetStorage:
    """Collects the `sheets` of one workbook. `function_files` has each separate function's."""

    def __init__(self, conventions: Conventions, function_files: Mapping[str, str]) -> None:
        self.conventions, self._function_files = conventions, function_files
        self.formatter: CellFormatter = WorkbookCellFormatter(conventions.decimal)
        self.sheets: dict[str, Rows] = {}
        self.outcome_counts: dict[str, int] = {}
        """The number of outcome columns in each sheet that is a table."""
        self._taken = {KEYS_SHEET, *SHEET_KEYS, "history", "null"}

    def find_spec(self, function: Function) -> str | None:
        return self._function_files.get(function.name)

    def add_table(self, model: Model, ruleset: RuleSet, function: Function | None) -> str:
        rows = [*iter_table_rows(model, ruleset, self.formatter)]
        name = self._add_sheet(ruleset.name if model.linked else "rules", rows)
        self.outcome_counts[name] = len(ruleset.outcomes)
        return name

    def add_holidays(self, calendar: Calendar) -> str:
        return self._add_sheet(f"{calendar.name} holidays", list_holiday_rows(calendar))

    def add_spec(self, keys: Mapping[str, Any]) -> None:
        for key in filter(keys.__contains__, SHEET_KEYS):
            self.sheets[key] = self._build_rows(key, keys[key])
        settings = ([key, *_format_items(key if key in SHEET_KEYS else keys[key])] for key in keys)
        self.sheets[KEYS_SHEET] = [["key", "value"], *settings]

    def _build_rows(self, key: str, value: Any) -> Rows:
        """Return the sheet that holds the `value` of `key`, one of `SHEET_KEYS`."""
        match key:
            case "attributes" | "parameters":
                entries = [*_flatten_declaration(*entry) for entry in value.items()]
                return _build_record_rows(entries, schema.ATTRIBUTE_KEYS)
            case "preconditions":
                return _build_record_rows(value, schema.PRECONDITION_KEYS)
            case "require":
                requirements = [dict(_flatten_requirement(entry)) for entry in value]
                return _build_record_rows(requirements, schema.REQUIREMENT_KEYS)
            case "expect":
                cases = [{name: _format_expected_value(x[name]) for name in x} for x in value]
                return _build_record_rows(cases)
        entries = [{"name": name, **entry} for name, entry in value.items()]
        for entry in entries:
            for own_key in filter(entry.__contains__, SHEET_KEYS):
                rows = self._build_rows(own_key, entry[own_key])
                entry[own_key] = self._add_sheet(f"{entry['name']} {own_key}", rows)
        return _build_record_rows(entries, _ENTRY_KEYS[key])

    def _add_sheet(self, title: str, rows: Rows) -> str:
        """Add `rows` under a name that a spreadsheet allows, and that no other sheet has."""
        stem = clean_text(re.sub(r"[^\w -]+", " ", title)) or "table"
        # A spreadsheet counts in UTF-16, where a character may take two.
        max_length = (_MAX_NAME_LENGTH - 6) // (2 if max(stem) > "\uffff" else 1)
        name, number = clean_text(stem[:max_length]), 1
        while name.casefold() in self._taken:
            name = f"{clean_text(stem[:max_length])} {(number := number + 1)}"
        self._taken.add(name.casefold())
        self.sheets[name] = rows
        return name


def _flatten_declaration(path: str, entry: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a row for `entry`, and then one for its item or for each of its fields."""
    row = {"name": path, **entry}
    if "items" in row:
        item = row.pop("items")
        yield row | {"type": "list"}
        yield from _flatten_declaration(path + ITEM_SUFFIX, item)
    elif "fields" in row:
        fields = row.pop("fields")
        yield row | {"type": "record"}
        for key, field in fields.items():
            yield from _flatten_declaration(f"{path}.{key}", field)
    else:
        yield row


def _build_record_rows(records: Sequence[Mapping[str, Any]], known: Iterable[str] = ()) -> Rows:
    """Return a row for each record. A list takes a cell for each item, so the longest go last."""
    if not records:
        return [["name"]]
    ranks = {key: rank for rank, key in enumerate(known)}
    sizes: dict[str, int] = {}
    for key, value in (*record.items() for record in records):
        sizes[key] = max(len(_format_items(value)), sizes.get(key, 1))
    order = sorted(sizes, key=lambda key: (sizes[key], ranks.get(key.partition(":")[0], -1)))

    def build_row(record: Mapping[str, Any]) -> list[str]:
        items = {key: _format_items(record.get(key, "")) for key in order}
        return [*(items[key] + [""] * (sizes[key] - len(items[key]))) for key in order]

    return [build_row({key: key for key in order}), *map(build_row, records)]


def _format_items(value: Any) -> list[str]:
    return [*map(to_text, value if isinstance(value, list) else [value])]


def _flatten_requirement(requirement: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, value in requirement.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}: {name}", cell) for name, cell in value.items())
        else:
            yield key, value


def _format_expected_value(value: Any) -> str:
    """Return the cell for `value`: JSON for a list or a blank, as an empty cell omits the value."""
    if isinstance(value, str) and value[:1] not in '"[{':
        return value
    return json.dumps(value, ensure_ascii=False)
