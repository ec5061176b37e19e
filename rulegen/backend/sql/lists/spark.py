"""Lists and JSON in Spark, which has arrays and, from version 4, variants."""

from collections.abc import Sequence
from typing import ClassVar

from rulegen.backend.sql.lists.syntax import DATE_PATTERN, LambdaSyntax, Reduction
from rulegen.datatypes.types import BOOLEAN, NUMBER, TEXT, DataType

_AS_OBJECT = "try_cast({0} AS MAP<STRING, VARIANT>)"


class SparkLists(LambdaSyntax):
    transform = "transform({list}, ({item}, {index}) -> {body})"
    filter = "filter({list}, ({item}, {index}) -> {body})"
    lookup = "get({list}, {index})"
    offset = "double({index})"
    length = "double(array_size({0:0}))"
    item = "get({0:0}, int({1:0}) - 1)"
    repeat = "array_repeat(0e0, int({0:0}))"
    reductions: ClassVar = {
        Reduction.COLLECT: "{0}",
        Reduction.SUM: "aggregate({0}, 0e0, (pair, item) -> pair + item)",
        Reduction.MIN: "array_min({0})",
        Reduction.MAX: "array_max({0})",
        Reduction.JOIN: "('[' || array_join({0}, ', ') || ']')",
    }

    json_type = "VARIANT"
    json_text = "string({x})"
    # The parser ignores what follows the first value, so a digest shows that it reached the end.
    parse_json = (
        "transform(array(try_cast(try_parse_json('[' || {0} || ', \"' || md5({0}) || '\"]')"
        " AS ARRAY<VARIANT>)), pair -> CASE WHEN try_cast(get(pair, 1) AS STRING) = md5({0})"
        " THEN get(pair, 0) END)[0]"
    )
    json_field = f"try_element_at({_AS_OBJECT}, {{1}})"
    any_json_key = f"exists(map_keys({_AS_OBJECT}), json_key -> TEST)"
    json_items = "try_cast({0} AS ARRAY<VARIANT>)"
    json_scalars: ClassVar = {
        NUMBER: "CASE WHEN left(schema_of_variant({0}), 3) IN ('BIG', 'DEC', 'DOU')"
        " THEN try_cast({0} AS DOUBLE) END",
        BOOLEAN: "CASE WHEN schema_of_variant({0}) = 'BOOLEAN' THEN try_cast({0} AS BOOLEAN) END",
        TEXT: "CASE WHEN schema_of_variant({0}) = 'STRING' THEN try_cast({0} AS STRING) END",
    }
    parse_date = (
        f"CASE WHEN regexp_extract({{0}}, '{DATE_PATTERN}', 0) = {{0}}"
        " THEN try_cast({0} AS DATE) END"
    )
    is_json_null = "{0} IS NULL OR is_variant_null({0})"
    is_json_object = f"{_AS_OBJECT} IS NOT NULL"
    json_source = "to_json({0})"

    def format_list_type(self, item_type: DataType) -> str:
        return f"ARRAY<{self.format_type(item_type)}>"

    def format_list(self, entries: Sequence[str], item_type: DataType) -> str:
        return f"CAST(array({', '.join(entries)}) AS {self.format_list_type(item_type)})"

    def format_distinct(self, item_type: DataType) -> str:
        return "array_distinct({0})"

    def format_sort(self, key_type: DataType, item_type: DataType) -> str:
        pairs = "transform({0}, (item, position) -> named_struct('k', item, 'i', position))"
        return f"transform(sort_array({pairs}), pair -> get({{1}}, pair.i))"
