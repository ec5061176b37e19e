"""Closes the nodes that depend on an item into nodes of the enclosing scope.

No node raises, so each belongs to the innermost loop whose item it reads, wherever it was written.
Whatever does not read the item is thereby computed once, outside.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable

from rulegen.backend.sql.graph import Graph, Node, escape_braces
from rulegen.backend.sql.lists.syntax import LambdaSyntax, ListSyntax, Reduction, SubquerySyntax
from rulegen.backend.sql.steps import Schedule, format_comment
from rulegen.datatypes.types import INTEGER, DataType, ListType
from rulegen.model.names import make_identifier

PLACEHOLDER = "\0"
"""Marks an operand in SQL that is to become a template. Users' text never holds it unescaped."""
_SLOT = re.compile(rf"{PLACEHOLDER}(\d+){PLACEHOLDER}")


def get_item_type(items: Node) -> DataType:
    assert isinstance(items.type, ListType)
    return items.type.item_type


class Template:
    """Collects the operands of SQL that is being written."""

    def __init__(self) -> None:
        self.slots: dict[Node, int] = {}

    def format_slot(self, operand: Node) -> str:
        return f"{PLACEHOLDER}{self.slots.setdefault(operand, len(self.slots))}{PLACEHOLDER}"

    def add_node(self, graph: Graph, sql: str, type: DataType, loop_depth: int) -> Node:
        template = _SLOT.sub(r"{\1}", escape_braces(sql))
        return graph.add(template, type, *self.slots, loop_depth=loop_depth)


class Loop[Syntax: ListSyntax](ABC):
    """A pass over the indexes of the list `source`."""

    def __init__(self, graph: Graph, syntax: Syntax, source: Node) -> None:
        self.graph, self.syntax, self.source = graph, syntax, source
        self.scope = graph.open_scope()
        self.index = graph.add_variable(INTEGER, self.scope)
        """It counts from 0."""
        self.lists: dict[Node, Node] = {}
        """For a node of this scope, the list of its values, if the enclosing scope has that."""
        self._variables: dict[Node, Node] = {}

    def bind(self, items: Node) -> Node:
        """Return the entry of the list `items`, which is as long as `source`."""
        if items not in self._variables:
            self._variables[items] = self.graph.add_variable(get_item_type(items), self.scope)
            self.lists[self._variables[items]] = items
        return self._variables[items]

    def collect(self, body: Node, condition: Node | None = None) -> Node:
        """Return the list of `body` for each index at which `condition` is true."""
        if body in self.lists and not condition:
            return self.lists[body]
        template = self.syntax.format_entry(body.type)
        entry = body if template == "{0}" else self.graph.add(template, body.type, body)
        return self._close(Reduction.COLLECT, ListType(body.type), entry, condition)

    def reduce(self, reduction: Reduction, body: Node) -> Node:
        """Return the scalar that `reduction` makes of `body` at every index."""
        return self._close(reduction, body.type, body, None)

    @abstractmethod
    def _close(
        self, reduction: Reduction, type: DataType, body: Node, condition: Node | None
    ) -> Node: ...

    def _is_given(self, node: Node) -> bool:
        return node.scope != self.scope or node is self.index or node in self.lists

    def _create_schedule(self, *answers: Node | None) -> Schedule:
        return Schedule([*filter(None, answers)], self.syntax.dialect, (), self._is_given)

    def _quote(self, name: str, depth: int) -> str:
        """Return a name that differs from those of every enclosing scope, as `depth` does."""
        return self.syntax.dialect.quote_name(f"{name} {depth}")


class SubqueryLoop(Loop[SubquerySyntax]):
    """A correlated subquery, whose steps each have a row for each item."""

    def _close(
        self, reduction: Reduction, type: DataType, body: Node, condition: Node | None
    ) -> Node:
        if body.scope != self.scope:  # An aggregate of outer columns belongs to the outer query.
            body = self.graph.add_column("entry", body, body.type)
            body.scope = self.scope
        schedule, template = self._create_schedule(body, condition), Template()
        dialect, depth = self.syntax.dialect, 1 + _measure_depth(schedule.names)
        used = [x for x in schedule.given if x in self.lists] or [self.bind(self.source)]
        # Those of `schedule.names` are identifiers, so none has a second space.
        names = {x: self._quote(f"item {i}", depth) for i, x in enumerate(used, 1)}
        names[self.index] = self._quote("item index", depth)
        variables = [*names.values()]
        names |= {column: self._quote(name, depth) for column, name in schedule.names.items()}

        def format_column(node: Node) -> str:
            return names.get(node) or template.format_slot(node)

        lists = [(template.format_slot(self.lists[x]), x.type, names[x]) for x in used]
        selects = [self.syntax.format_rows(lists, names[self.index])]
        for number, step in enumerate(schedule.steps):
            kept = ["*"] if step.kept is None else [*variables, *map(format_column, step.kept)]
            added = (
                f"{format_comment(x, '    ')}\n    {schedule.format_definition(x, format_column)}"
                f" AS {names[x]}"
                for x in step.columns
            )
            selects.append(
                f"SELECT {', '.join(kept)},{','.join(added)}\n  FROM items_{depth}_{number}"
            )
        tables = (
            f"items_{depth}_{number} AS (\n  {select} {dialect.fence}\n)"
            for number, select in enumerate(selects)
        )
        result = self.syntax.reductions[reduction].format(schedule.format_use(body, format_column))
        where = f" WHERE {schedule.format_use(condition, format_column)}" if condition else ""
        query = (
            f"WITH {', '.join(tables)}\nSELECT {result}"
            f"\nFROM items_{depth}_{len(schedule.steps)}{where}"
        )
        indented = query.replace("\n", "\n      ")
        return template.add_node(self.graph, f"(\n      {indented}\n    )", type, depth)


class LambdaLoop(Loop[LambdaSyntax]):
    """Calls of higher-order functions, with a list in the enclosing scope for each column.

    A lambda for each step would nest them, which takes DuckDB exponential time to plan.
    """

    def _close(
        self, reduction: Reduction, type: DataType, body: Node, condition: Node | None
    ) -> Node:
        schedule = self._create_schedule(body, condition)
        for step in schedule.steps:
            for column in step.columns:
                items = self._add_pass(schedule, Reduction.COLLECT, ListType(column.type), column)
                items.hint = make_identifier(column.name) if column.name else column.hint
                items.comment = column.comment
                self.lists[column] = items
        if reduction is Reduction.COLLECT and body in self.lists and not condition:
            return self.lists[body]
        return self._add_pass(schedule, reduction, type, body, condition)

    def _add_pass(
        self,
        schedule: Schedule,
        reduction: Reduction,
        type: DataType,
        body: Node,
        condition: Node | None = None,
    ) -> Node:
        """Return one pass, given that `lists` has each column that it reads."""
        syntax, template = self.syntax, Template()
        depth = 1 if body in self.lists else 1 + body.loop_depth
        names = {name: self._quote(name, depth) for name in ("item", "index")}

        def format_column(node: Node) -> str:
            if node is self.index:
                return syntax.offset.format(**names)
            if node in self.lists:
                return syntax.lookup.format(list=template.format_slot(self.lists[node]), **names)
            return template.format_slot(node)

        sql = template.format_slot(self.lists.get(body, self.source))
        if body not in self.lists:
            write = schedule.format_use if self._is_given(body) else schedule.format_definition
            sql = syntax.transform.format(list=sql, body=write(body, format_column), **names)
        if condition:
            test = schedule.format_use(condition, format_column)
            sql = syntax.filter.format(list=sql, body=test, **names)
        return template.add_node(self.graph, syntax.reductions[reduction].format(sql), type, depth)


def _measure_depth(columns: Iterable[Node]) -> int:
    return max((column.loop_depth for column in columns), default=0)
