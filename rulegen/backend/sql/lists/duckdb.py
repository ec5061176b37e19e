"""Lists and JSON in DuckDB, which has both as types."""

from collections.abc import Sequence
from typing import ClassVar

from rulegen.backend.sql.lists.syntax import DATE_PATTERN, LambdaSyntax, Reduction
from rulegen.datatypes.types import BOOLEAN, NUMBER, TEXT, DataType

_STRING = r'"(?:[^"\\]|\\.)*"'
_EXTENSION = r"(?i),\s*[\]}}]|nan|inf"
"""What the parser accepts beyond JSON."""


class DuckDBLists(LambdaSyntax):
    transform = "list_transform({list}, lambda {item}, {index}: {body})"
    filter = "list_filter({list}, lambda {item}, {index}: {body})"
    lookup = "{list}[{index}]"
    offset = "({index} - 1)::DOUBLE"
    length = "len({0:0})::DOUBLE"
    item = "list_extract({0:0}, {1:0})"
    repeat = "range({0:0})::DOUBLE[]"
    reductions: ClassVar = {
        Reduction.COLLECT: "{0}",
        Reduction.SUM: "coalesce(list_sum({0}), 0)",
        Reduction.MIN: "list_min({0})",
        Reduction.MAX: "list_max({0})",
        Reduction.JOIN: "('[' || coalesce(list_aggr({0}, 'string_agg', ', '), '') || ']')",
    }

    json_type = "JSON"
    json_text = "if(typeof({x}) LIKE '%]', to_json({x})::VARCHAR, {x}::VARCHAR)"
    parse_json = (  # The first search spares most texts the slow removal of their strings.
        f"CASE WHEN if(regexp_matches({{0}}, '{_EXTENSION}'),"
        f" NOT regexp_matches(regexp_replace({{0}}, '{_STRING}', '0', 'g'), '{_EXTENSION}'), TRUE)"
        " AND json_valid({0}) THEN try_cast({0} AS JSON) END"
    )
    json_field = "json_extract({0}, '$.*')[-list_position(list_reverse(json_keys({0})), {1})]"
    any_json_key = "len(list_filter(json_keys({0}), lambda json_key: TEST)) > 0"
    json_items = "CASE WHEN json_type({0}) = 'ARRAY' THEN json_extract({0}, '$[*]') END"
    json_scalars: ClassVar = {
        NUMBER: "try_cast({0}::VARCHAR AS DOUBLE)",
        BOOLEAN: "CASE {0}::VARCHAR WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END",
        TEXT: "CASE WHEN json_type({0}) = 'VARCHAR' THEN json_extract_string({0}, '$') END",
    }
    parse_date = (
        f"CASE WHEN regexp_full_match({{0}}, '{DATE_PATTERN}') THEN try_cast({{0}} AS DATE) END"
    )
    is_json_null = "coalesce(json_type({0}), 'NULL') = 'NULL'"
    is_json_object = "json_type({0}) = 'OBJECT'"
    json_source = "{0}::VARCHAR"

    def format_list(self, entries: Sequence[str], item_type: DataType) -> str:
        return f"CAST([{', '.join(entries)}] AS {self.format_list_type(item_type)})"

    def format_distinct(self, item_type: DataType) -> str:
        """`list_distinct` drops NULL and the order, so this finds the first of each sorted run."""
        firsts = (
            "list_filter(pair, lambda item, position: position = 1"
            " OR {0}[item] IS DISTINCT FROM {0}[pair[position - 1]])"
        )
        positions = f"list_transform([{_format_order('{0}')}], lambda pair: {firsts})[1]"
        return f"list_transform(list_sort({positions}, 'ASC'), lambda position: {{0}}[position])"

    def format_sort(self, key_type: DataType, item_type: DataType) -> str:
        return f"list_transform({_format_order('{0}')}, lambda position: {{1}}[position])"


def _format_order(keys: str) -> str:
    """Return the positions of `keys` in ascending order, stably."""
    pairs = f"list_transform({keys}, lambda item, position: struct_pack(k := item, i := position))"
    return f"list_transform(list_sort({pairs}, 'ASC'), lambda item: item.i)"
