"""Lists and JSON in SQLite, in which a list is the text of a JSON array.

A value of a document is an SQL number, text or NULL where JSON has that. An array, an object,
`true` and `false` are their JSON text as a BLOB, which no other value is.
"""

from collections.abc import Sequence
from typing import ClassVar

from rulegen.backend.sql.lists.syntax import DATE_PATTERN, JSON, Reduction, SubquerySyntax
from rulegen.datatypes.types import BOOLEAN, NUMBER, TEXT, DataType, ListType

_JSON_VALUE = (
    "CASE WHEN type IN ('true', 'false') THEN CAST(type AS BLOB)"
    " WHEN atom IS NULL THEN CAST(value AS BLOB) ELSE atom END"
)
"""The value of a row of `json_each`."""
_JOIN = "'[' || coalesce(group_concat({0}, ', '), '') || ']'"


def _test_container(bracket: str) -> str:
    return f"substr({{0}}, 1, 1) = x'{ord(bracket):x}'"


class SQLiteLists(SubquerySyntax):
    length = "CAST(json_array_length({0:0}) AS REAL)"
    item = "json_extract({0:0}, '$[' || ({1} - 1) || ']')"
    repeat = "('[' || substr(replace(hex(zeroblob({0:0})), '00', ',0'), 2) || ']')"
    reductions: ClassVar = {
        Reduction.COLLECT: _JOIN,
        Reduction.SUM: "total({0})",
        Reduction.MIN: "min({0})",
        Reduction.MAX: "max({0})",
        Reduction.JOIN: _JOIN,
    }

    json_text = "CASE WHEN json_valid({x}, 8) THEN json({x}) ELSE CAST({x} AS TEXT) END"
    parse_json = (
        "CASE WHEN json_valid({0}) AND instr({0}, char(0)) = 0"
        f" THEN (SELECT {_JSON_VALUE} FROM json_each('[' || {{0}} || ']')) END"
    )
    json_field = (
        f"CASE WHEN {_test_container('{')} THEN (SELECT {_JSON_VALUE}"
        " FROM json_each(CAST({0} AS TEXT)) WHERE key = {1} ORDER BY id DESC LIMIT 1) END"
    )
    any_json_key = (
        f"CASE WHEN {_test_container('{')} THEN EXISTS (SELECT 1 FROM"
        " (SELECT key AS json_key FROM json_each(CAST({0} AS TEXT))) WHERE TEST) END"
    )
    json_items = f"CASE WHEN {_test_container('[')} THEN CAST({{0}} AS TEXT) END"
    json_scalars: ClassVar = {
        NUMBER: "CASE WHEN typeof({0}) IN ('integer', 'real') THEN CAST({0} AS REAL) END",
        BOOLEAN: "CASE {0} WHEN CAST('true' AS BLOB) THEN 1 WHEN CAST('false' AS BLOB) THEN 0 END",
        TEXT: "CASE WHEN typeof({0}) = 'text' THEN {0} END",
    }
    parse_date = (
        f"CASE WHEN {{0}} GLOB '{DATE_PATTERN}' AND date({{0}}, '+0 days') = {{0}} THEN {{0}} END"
    )
    is_json_null = "{0} IS NULL"
    is_json_object = _test_container("{")
    json_source = "iif(typeof({0}) = 'text', json_quote({0}), CAST({0} AS TEXT))"

    def format_type(self, type: DataType) -> str:
        return ""

    def format_list(self, entries: Sequence[str], item_type: DataType) -> str:
        return f"('[' || concat_ws(', ', {', '.join(entries)}) || ']')" if entries else "'[]'"

    def format_entry(self, item_type: DataType) -> str:
        if isinstance(item_type, ListType):
            return "coalesce({0}, 'null')"
        if item_type.is_numeric or item_type is BOOLEAN:
            return "lower(quote({0}))"  # It keeps every digit of a double.
        # Concatenation stops text that was built as JSON from being embedded as JSON.
        return "json_quote({0} || '')"

    def format_item(self, entry: str, item_type: DataType) -> str:
        return _JSON_VALUE if item_type is JSON else entry

    def format_rows(self, lists: Sequence[tuple[str, DataType, str]], index: str) -> str:
        """`json_each` has no index to join on, so several lists are grouped by their keys."""
        if len(lists) == 1:
            ((array, type, name),) = lists
            item = self.format_item("value", type)
            return f"SELECT {item} AS {name}, key + 0.0 AS {index} FROM json_each({array})"
        entries = "\n    UNION ALL ".join(
            f"SELECT {number} AS list, key, {self.format_item('value', type)} AS item"
            f" FROM json_each({array})"
            for number, (array, type, _) in enumerate(lists)
        )
        items = (f"max(iif(list = {i}, item, NULL)) AS {x}" for i, (*_, x) in enumerate(lists))
        return (
            f"SELECT {', '.join(items)}, key + 0.0 AS {index}"
            f"\n  FROM (\n    {entries}\n  ) GROUP BY key ORDER BY key"
        )

    def format_flatten(self, item_type: DataType) -> str:
        joined = _JOIN.format("substr(value, 2, length(value) - 2)")
        return f"(SELECT {joined} FROM json_each({{0}}) WHERE value <> '[]')"

    def format_distinct(self, item_type: DataType) -> str:
        rows = "SELECT value AS item, min(key) AS position FROM json_each({0}) GROUP BY value"
        return self._collect_rows(rows, item_type, "position")

    def format_sort(self, key_type: DataType, item_type: DataType) -> str:
        rows = self.format_rows(
            [("{0}", key_type, "pair"), ("{1}", item_type, "entry")], "position"
        )
        return self._collect_rows(rows, item_type, "pair, position", "entry")

    def _collect_rows(self, rows: str, item_type: DataType, order: str, item: str = "item") -> str:
        entry = self.format_entry(item_type).format(item)
        joined = f"'[' || coalesce(group_concat({entry}, ', ' ORDER BY {order}), '') || ']'"
        return f"(SELECT {joined} FROM ({rows}))"
