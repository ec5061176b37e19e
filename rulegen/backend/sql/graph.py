"""SQL expressions as a directed acyclic graph, in which equal subexpressions are one node."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, count
from typing import NamedTuple

from rulegen.datatypes.types import BOOLEAN, DataType

OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(1, 8)
"""Operator precedence, from the lowest."""
GROUP_SIZE = 50
"""The most operands of one operator. SQLite limits both arguments and expression depth."""


@dataclass(eq=False, slots=True)
class Node:
    """An SQL expression that raises no error, whatever the values of its operands."""

    template: str
    """With operands, a format string: `{0:5}` parenthesizes one whose precedence is below 5,
    and `{0}` any that has an operator. Without operands, the SQL itself."""
    type: DataType
    operands: tuple[Node, ...] = ()
    precedence: int = ATOM
    index: int = 0
    """The creation order, which is topological."""
    name: str = ""
    """The name of its column, if it always has one."""
    comment: str = ""
    hint: str = "value"
    """The name of its column, if it turns out to need one."""
    is_input: bool = False
    """Whether it reads the user's columns, which only the first step can."""
    is_partial: bool = False
    """Whether it combines one group of a long sequence of operands."""
    scope: int = 0
    """The number of the innermost loop whose item it depends on, or else 0."""
    loop_depth: int = 0
    """How many loops nest in `template`. A loop is a column, and so is each of its operands."""


class Answers(NamedTuple):
    """A compiled model. Where `error` is not NULL, each other answer is."""

    outcomes: Mapping[str, Node]
    """By column heading."""
    rule_ids: Sequence[Node]
    """For each rule set."""
    error: Node


class Graph:
    """Creates nodes."""

    def __init__(self) -> None:
        self._indexes, self._scope_count = count(), 0
        self._interned: dict[tuple[str, DataType, tuple[Node, ...]], Node] = {}

    def add(
        self,
        template: str,
        type: DataType,
        *operands: Node,
        precedence: int = ATOM,
        loop_depth: int = 0,
    ) -> Node:
        """Return the node that applies `template` to `operands`, creating it if it is new."""
        key = template, type, operands
        if key not in self._interned:
            self._interned[key] = node = Node(template, type, operands, precedence)
            node.index, node.loop_depth = next(self._indexes), loop_depth
            if self._scope_count:
                node.scope = max((operand.scope for operand in operands), default=0)
        return self._interned[key]

    def open_scope(self) -> int:
        """Return the number of a new loop, which exceeds that of each loop around it."""
        self._scope_count += 1
        return self._scope_count

    def add_variable(self, type: DataType, scope: int) -> Node:
        """Return a value that the loop `scope` provides for each item."""
        return Node("", type, index=next(self._indexes), name="item", scope=scope)

    def add_test(self, template: str, *operands: Node) -> Node:
        """Return a boolean node whose operator is a comparison."""
        return self.add(template, BOOLEAN, *operands, precedence=COMPARISON)

    def negate(self, condition: Node) -> Node:
        return self.add("NOT {0}", BOOLEAN, condition, precedence=NOT)

    def add_input(self, name: str, sql: str, type: DataType, comment: str = "") -> Node:
        """Return a column of the first step, whose expression `sql` reads the user's columns."""
        return Node(sql, type, (), ATOM, next(self._indexes), name, comment, is_input=True)

    def add_column(self, name: str, value: Node, type: DataType, comment: str = "") -> Node:
        """Return a column called `name` that holds `value`."""
        index = next(self._indexes)
        return Node("{0:0}", type, (value,), ATOM, index, name, comment, scope=value.scope)

    def call(self, function: str, type: DataType, operands: Sequence[Node]) -> Node:
        arguments = ", ".join(f"{{{i}:0}}" for i in range(len(operands)))
        return self.add(f"{function}({arguments})", type, *operands)

    def join(self, operator: str, type: DataType, operands: Sequence[Node]) -> Node:
        """Return `operands` joined by the left-associative `operator`."""
        precedence = {"OR": OR, "AND": AND}.get(operator, SUM)

        def join_group(group: Sequence[Node]) -> Node:
            slots = [f"{{{i}:{precedence + 1 if i else precedence}}}" for i in range(len(group))]
            return self.add(f" {operator} ".join(slots), type, *group, precedence=precedence)

        return self.reduce(join_group, operands)

    def add_coalesce(self, operands: Sequence[Node], group_size: int = GROUP_SIZE) -> Node:
        return self.reduce(
            lambda group: self.call("coalesce", group[0].type, group), operands, group_size
        )

    def reduce(
        self,
        combine: Callable[[Sequence[Node]], Node],
        operands: Sequence[Node],
        group_size: int = GROUP_SIZE,
    ) -> Node:
        """Apply the associative `combine` to `operands`, as a tree of groups of `group_size`."""
        while len(operands) > 1:
            groups = batched(operands, group_size, strict=False)
            operands = [combine(group) if len(group) > 1 else group[0] for group in groups]
            for node in operands:
                node.is_partial |= len(operands) > 1
        return operands[0]


def escape_braces(text: str) -> str:
    """Return `text` as a literal part of a node's template."""
    return text.replace("{", "{{").replace("}", "}}")
