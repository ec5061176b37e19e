"""Builds the nodes that make, read and combine lists, in any dialect."""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any

from rulegen.backend.sql.dialects import Dialect, DuckDB, PostgreSQL, Spark, SQLite
from rulegen.backend.sql.graph import GROUP_SIZE, Graph, Node
from rulegen.backend.sql.lists.duckdb import DuckDBLists
from rulegen.backend.sql.lists.loops import LambdaLoop, Loop, SubqueryLoop, get_item_type
from rulegen.backend.sql.lists.postgres import PostgreSQLLists
from rulegen.backend.sql.lists.spark import SparkLists
from rulegen.backend.sql.lists.sqlite import SQLiteLists
from rulegen.backend.sql.lists.syntax import LambdaSyntax, SubquerySyntax
from rulegen.datatypes.types import INTEGER, NULL_TYPE, NUMBER, DataType, ListType, get_scalar_type

_SYNTAXES: Mapping[type[Dialect], type[LambdaSyntax | SubquerySyntax]] = {
    DuckDB: DuckDBLists,
    SQLite: SQLiteLists,
    PostgreSQL: PostgreSQLLists,
    Spark: SparkLists,
}
MAX_LENGTH = 10**8
"""More than the length of any list that an engine can hold in one value."""


def get_syntax(dialect: Dialect) -> LambdaSyntax | SubquerySyntax:
    return _SYNTAXES[type(dialect)](dialect)


class ListBuilder:
    def __init__(self, graph: Graph, dialect: Dialect) -> None:
        self.graph, self.dialect, self.syntax = graph, dialect, get_syntax(dialect)

    def open_loop(self, source: Node) -> Loop[Any]:
        if isinstance(self.syntax, LambdaSyntax):
            return LambdaLoop(self.graph, self.syntax, source)
        return SubqueryLoop(self.graph, self.syntax, source)

    def build_null(self, type: DataType) -> Node:
        is_typed = self.dialect.types and type is not NULL_TYPE
        sql = f"CAST(NULL AS {self.syntax.format_type(type)})" if is_typed else "NULL"
        return self.graph.add(sql, type)

    def convert(self, node: Node, type: DataType) -> Node:
        """Return `node` as `type`, which only one that holds nothing but NULL can lack."""
        if get_scalar_type(node.type) is not NULL_TYPE or node.type == type:
            return node
        if not (isinstance(type, ListType) and isinstance(node.type, ListType)):
            return self.build_null(type)
        loop = self.open_loop(node)
        return loop.collect(self.convert(loop.bind(node), type.item_type))

    def build_list(self, items: Sequence[Node], item_type: DataType) -> Node:
        graph, type = self.graph, ListType(item_type)
        if len(items) > GROUP_SIZE:
            groups = [
                self.build_list(group, item_type)
                for group in batched(items, GROUP_SIZE, strict=False)
            ]
            for group in groups:
                group.is_partial = True
            return self.flatten(self.build_list(groups, type))
        template = self.syntax.format_entry(item_type)
        entries = [template.format(f"{{{i}}}") for i in range(len(items))]
        converted = (self.convert(item, item_type) for item in items)
        return graph.add(self.syntax.format_list(entries, item_type), type, *converted)

    def build_range(self, first: Node, length: Node) -> Node:
        """Return `length` consecutive integers from `first`."""
        count = self.graph.add(self.dialect.as_integer, INTEGER, length)
        loop = self.open_loop(self.graph.add(self.syntax.repeat, ListType(NUMBER), count))
        return loop.collect(self.graph.join("+", INTEGER, [first, loop.index]))

    def count_items(self, items: Node) -> Node:
        return self.graph.add(self.syntax.length, INTEGER, items)

    def get_item(self, items: Node, position: Node | int) -> Node:
        """Return the item at `position`, from 1. Where there is none, the result is arbitrary."""
        dialect, type = self.dialect, get_item_type(items)
        if isinstance(position, int):
            index = self.graph.add(str(min(max(position, 1), MAX_LENGTH)), INTEGER)
        else:
            clamped = f"{dialect.least}({dialect.greatest}({{0:0}}, 1), {MAX_LENGTH})"
            index = self.graph.add(dialect.as_integer.format(clamped), INTEGER, position)
        return self.graph.add(self.syntax.format_item(self.syntax.item, type), type, items, index)

    def find_first(self, loop: Loop[Any], body: Node) -> Node:
        """Return the first value of `body` in `loop` that is not NULL, or else NULL."""
        return self.get_item(loop.collect(body, self.graph.add_test("{0} IS NOT NULL", body)), 1)

    def flatten(self, lists: Node) -> Node:
        type = get_item_type(lists)
        if not isinstance(type, ListType):  # It is the empty list, which has no type of item.
            return lists
        template = self.syntax.format_flatten(type.item_type)
        return self.graph.add(template, type, lists, loop_depth=1)

    def remove_duplicates(self, items: Node) -> Node:
        template = self.syntax.format_distinct(get_item_type(items))
        return self.graph.add(template, items.type, items, loop_depth=1)

    def sort(self, keys: Node, items: Node) -> Node:
        template = self.syntax.format_sort(get_item_type(keys), get_item_type(items))
        return self.graph.add(template, items.type, keys, items, loop_depth=1)
