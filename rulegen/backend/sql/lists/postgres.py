"""Lists and JSON in PostgreSQL. Its arrays are rectangular, so an inner list is stored as text."""

from collections.abc import Sequence
from typing import ClassVar

from rulegen.backend.sql.lists.syntax import DATE_PATTERN, Reduction, SubquerySyntax
from rulegen.datatypes.types import BOOLEAN, NUMBER, TEXT, DataType, ListType


def _quote_pattern(pattern: str) -> str:
    """Return a regular expression as a string in a template."""
    return "E'" + pattern.replace("\\", "\\\\").replace("{", "{{").replace("}", "}}") + "'"


_HEX = "[0-9a-fA-F]"
_CODE_POINT = (
    rf"(?!0000|[dD][89a-fA-F]){_HEX}{{4}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
)
"""An escape that text can hold, which is neither NUL nor a lone surrogate."""
_STRING = _quote_pattern(rf'"(?:[^"\\\x01-\x1f]|\\["\\/bfnrt]|\\u(?:{_CODE_POINT}))*"')
_SCALAR = _quote_pattern(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null")
_CONTAINER = _quote_pattern(
    r"\[(?:[\x01\x02](?:,[\x01\x02])*)?\]|\{(?:\x01:[\x01\x02](?:,\x01:[\x01\x02])*)?\}"
)
_MAX_JSON_DEPTH = 100
_TOKENS = (
    f"translate(regexp_replace(regexp_replace({{0}}, {_STRING}, chr(1), 'g'),"
    f" {_SCALAR}, chr(2), 'g'), E' \\t\\n\\r', '')"
)
# Before version 16, nothing tests for JSON without raising. So each string becomes chr(1) and each
# other scalar chr(2), and then so does each well-formed container, from the innermost.
_IS_JSON = f"""translate({{0}}, chr(1) || chr(2), '') = {{0}} AND EXISTS (
      WITH RECURSIVE reduced (item, depth) AS (
        SELECT {_TOKENS}, 0
        UNION ALL SELECT regexp_replace(item, {_CONTAINER}, chr(2), 'g'), depth + 1
        FROM reduced WHERE depth < {_MAX_JSON_DEPTH}
      ) SELECT FROM reduced WHERE item IN (chr(1), chr(2)))"""
_NUMBER = "{0}::text::numeric"


class PostgreSQLLists(SubquerySyntax):
    length = "cardinality({0:0})::float8"
    item = "({0:0})[{1:0}]"
    repeat = "array_fill(0::float8, ARRAY[{0}::int])"
    reductions: ClassVar = {
        Reduction.COLLECT: "coalesce(array_agg({0}), '{{}}')",
        Reduction.SUM: "coalesce(sum({0}), 0)",
        Reduction.MIN: "min({0})",
        Reduction.MAX: "max({0})",
        Reduction.JOIN: "'[' || coalesce(string_agg({0}, ', '), '') || ']'",
    }

    json_type = "json"
    json_text = '{x}::text COLLATE "C"'
    is_json_column = "pg_typeof({x}) IN ('json'::regtype, 'jsonb'::regtype)"
    parse_json = (  # The type `json` admits an escape that text cannot hold.
        "CASE WHEN {1} AND strpos({0}, chr(92) || 'u') = 0 THEN {0}::json"
        f"\n    WHEN {_IS_JSON}\n    THEN {{0}}::json END"
    )
    json_field = "({0} -> {1})"
    any_json_key = (
        "CASE WHEN json_typeof({0}) = 'object'"
        " THEN EXISTS (SELECT 1 FROM json_object_keys({0}) AS keys (json_key) WHERE TEST) END"
    )
    json_items = (
        "CASE WHEN json_typeof({0}) = 'array' THEN ARRAY(SELECT json_array_elements({0})) END"
    )
    json_scalars: ClassVar = {
        # A cast raises beyond the range of its type.
        NUMBER: "CASE WHEN json_typeof({0}) <> 'number' OR length({0}::text) > 1000"
        " OR {0}::text ~ '[eE][-+]?0*[1-9][0-9][0-9][0-9]' THEN NULL"
        f" WHEN abs({_NUMBER}) < 3e-324 THEN 0"
        f" WHEN abs({_NUMBER}) <= 1.7976931348623158e308 THEN {{0}}::text::float8 END",
        BOOLEAN: "CASE {0}::text WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END",
        TEXT: "CASE WHEN json_typeof({0}) = 'string' THEN {0} #>> '{{}}' END",
    }
    parse_date = (
        f"CASE WHEN {{0}} !~ '^{DATE_PATTERN}$' OR {{0}} ~ '^0000|-00|^.....1[3-9]' THEN NULL"
        " WHEN extract(day FROM (left({0}, 8) || '01')::date + right({0}, 2)::int - 1)"
        " = right({0}, 2)::int THEN {0}::date END"
    )
    is_json_null = "coalesce(json_typeof({0}), 'null') = 'null'"
    is_json_object = "json_typeof({0}) = 'object'"
    json_source = "{0}::text"

    def format_list_type(self, item_type: DataType) -> str:
        return "TEXT[]" if isinstance(item_type, ListType) else super().format_list_type(item_type)

    def format_list(self, entries: Sequence[str], item_type: DataType) -> str:
        return f"CAST(ARRAY[{', '.join(entries)}] AS {self.format_list_type(item_type)})"

    def format_entry(self, item_type: DataType) -> str:
        return "{0}::text" if isinstance(item_type, ListType) else "{0}"

    def format_item(self, entry: str, item_type: DataType) -> str:
        if isinstance(item_type, ListType):
            return f"CAST({entry} AS {self.format_type(item_type)})"
        return entry

    def format_rows(self, lists: Sequence[tuple[str, DataType, str]], index: str) -> str:
        items = (f"{self.format_item(name, type)} AS {name}" for _, type, name in lists)
        arrays, _, names = zip(*lists, strict=True)
        return (
            f"SELECT {', '.join(items)}, ({index} - 1)::float8 AS {index}"
            f" FROM unnest({', '.join(arrays)})"
            f" WITH ORDINALITY AS items ({', '.join(names)}, {index})"
        )

    def format_flatten(self, item_type: DataType) -> str:
        inner = self.format_item("item", ListType(item_type))
        return f"ARRAY(SELECT unnest({inner}) FROM unnest({{0}}) AS items (item))"

    def format_distinct(self, item_type: DataType) -> str:
        return (
            "ARRAY(SELECT item FROM unnest({0}) WITH ORDINALITY AS items (item, position)"
            " GROUP BY item ORDER BY min(position))"
        )

    def format_sort(self, key_type: DataType, item_type: DataType) -> str:
        key = 'key COLLATE "C"' if key_type is TEXT else "key"
        return (
            "ARRAY(SELECT item FROM unnest({0}, {1}) WITH ORDINALITY AS items (key, item, position)"
            f" ORDER BY {key}, position)"
        )
