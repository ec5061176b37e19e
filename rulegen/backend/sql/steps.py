"""Schedules a graph as steps, each of which adds columns that are computed from earlier ones.

SQL has no variables, so a node becomes a column if it is used repeatedly or nests too deeply.
Columns that no later step reads are dropped, which keeps the width independent of the length.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import count
from math import inf
from operator import attrgetter
from typing import NamedTuple

from rulegen.backend.sql.dialects import Dialect, escape_comment
from rulegen.backend.sql.graph import ATOM, Node
from rulegen.datatypes.types import BOOLEAN
from rulegen.model.names import make_identifier

_MAX_NESTING = 44
"""In entries of SQLite's parser stack, which has 100 before version 3.46."""
_MAX_REPEATED_LENGTH = 60
_MAX_REPEATED_CONDITION_LENGTH = 200
"""The longest expression and condition, without column names, that are repeated at each use."""
_MAX_PARTIAL_TEMPORARIES = 3
_MAX_NEW_COLUMNS = 100
_MIN_DROPPED_COLUMNS = 8
_MAX_NAME_BYTES = 50
_RESERVED_NAMES = ("true", "false", "column1", "original")
_LOOP_NAMES = (
    *("item", "position", "pair", "entry", "list", "depth"),
    *("key", "value", "type", "atom", "id", "parent", "fullkey", "path", "json", "root", "rowid"),
)
"""What the templates of `lists` bind, and the columns of SQLite's `json_each`."""
_SLOT = re.compile(r"\{\{|\{(\d+)")


class Step(NamedTuple):
    columns: list[Node]
    """Those that it computes."""
    kept: list[Node] | None
    """Those that it keeps from the previous step, or None for all."""


class _Inlined(NamedTuple):
    """What a node contributes to an expression that uses it."""

    length: int
    nesting: int
    columns: frozenset[Node]


class _Operand(NamedTuple):
    sql: str
    precedence: int

    def __format__(self, minimum_precedence: str) -> str:
        needs_parentheses = self.precedence < int(minimum_precedence or ATOM)
        return f"({self.sql})" if needs_parentheses else self.sql


class Schedule:
    """The steps that compute the columns which `answers` read."""

    def __init__(
        self,
        answers: Sequence[Node],
        dialect: Dialect,
        inputs: Iterable[str],
        is_given: Callable[[Node], bool] = lambda _: False,
    ) -> None:
        """In the body of a loop, `is_given` is true of the nodes that it need not compute."""
        self._is_given = is_given
        self.given: dict[Node, None] = {}
        """Those of them that it reads."""
        self._dependencies: dict[Node, frozenset[Node]] = {}
        """The columns that each column reads."""
        answer_columns = self._choose_columns(answers)
        self.step_numbers = self._assign_steps(dialect)
        self.width = 0
        """The most columns in one step."""
        self.steps = self._list_steps(answer_columns)
        self.has_loops = any(column.loop_depth for column in self._dependencies)
        self.names = self._choose_names(dialect, inputs)

    def _choose_columns(self, answers: Sequence[Node]) -> set[Node]:
        """Fill `_dependencies`, and return the columns that `answers` read."""
        use_counts = Counter(answers)
        pending, captured = [*use_counts], set[Node]()
        while pending:
            if self._is_given(node := pending.pop()):
                self.given[node] = None
            elif node.operands:
                for operand in map(node.operands.__getitem__, _parse_template(node.template)[0]):
                    if operand not in use_counts:
                        pending.append(operand)
                    use_counts[operand] += 1
                    if node.loop_depth and operand.operands:
                        captured.add(operand)
        inlined: dict[Node, _Inlined] = {}
        for node in sorted(use_counts, key=attrgetter("index")):
            inlined[node] = _Inlined(0, 0, frozenset())
            if node in self.given:
                continue
            if node.operands:
                slots, length, nesting = _parse_template(node.template)
                operands = [inlined[node.operands[slot]] for slot in slots]
                inlined[node] = _Inlined(
                    length + sum(x.length for x in operands),
                    nesting + max(x.nesting for x in operands),
                    frozenset().union(*(x.columns for x in operands)),
                )
            elif len(node.template) > _MAX_REPEATED_CONDITION_LENGTH:
                inlined[node] = _Inlined(len(node.template), 0, frozenset())
            if node in captured or _needs_column(node, inlined[node], use_counts[node]):
                self._dependencies[node] = inlined[node].columns
                inlined[node] = _Inlined(1, 0, frozenset([node]))
        return {*inlined[answer].columns for answer in answers}

    def _assign_steps(self, dialect: Dialect) -> dict[Node, int]:
        """Put each column in the first step that follows its operands and is not full."""
        priorities: dict[Node, int] = {}
        for column, dependencies in self._dependencies.items():
            priorities[column] = column.index
            if column.is_partial:  # Computing it at once lets its operands be dropped.
                priorities[column] = max(map(priorities.__getitem__, dependencies), default=0)
        # Spark has no limit on columns, and its analyzer takes quadratic time in the steps.
        capacity = _MAX_NEW_COLUMNS if dialect.max_column_count < inf else inf
        step_numbers: dict[Node, int] = {}
        column_counts: Counter[int] = Counter()
        for column in sorted(priorities, key=priorities.__getitem__):
            number = 1 + max((step_numbers[x] for x in self._dependencies[column]), default=0)
            while column_counts[number] >= capacity and not column.is_input:
                number += 1
            step_numbers[column] = number
            column_counts[number] += 1
        return step_numbers

    def _list_steps(self, answer_columns: set[Node]) -> list[Step]:
        step_count = max(self.step_numbers.values(), default=0)
        last_uses = dict.fromkeys(answer_columns, step_count + 1)
        columns_by_step = defaultdict(list)
        for column, dependencies in self._dependencies.items():
            columns_by_step[number := self.step_numbers[column]].append(column)
            for dependency in dependencies:
                last_uses[dependency] = max(last_uses.get(dependency, 0), number)
        expiry_counts = Counter(last_uses.values())
        steps, dead_count = [], 0
        present: list[Node] = []
        for number in range(1, step_count + 1):
            dead_count += expiry_counts[number]
            kept = None
            # Listing the live columns only when a third are dead keeps the text linear.
            if dead_count >= max(_MIN_DROPPED_COLUMNS, len(present) / 3):
                present = kept = [column for column in present if last_uses[column] > number]
                dead_count = 0
            present = present + columns_by_step[number]
            self.width = max(self.width, len(present))
            steps.append(Step(columns_by_step[number], kept))
        return steps

    def _choose_names(self, dialect: Dialect, inputs: Iterable[str]) -> dict[Node, str]:
        """Name each column so that the engine confuses it with no other, nor with `inputs`."""
        reserved = (*_RESERVED_NAMES, *_LOOP_NAMES) if self.has_loops else _RESERVED_NAMES
        taken = {dialect.fold_name(name) for name in (*inputs, *reserved)}
        suffixes: dict[str, count[int]] = defaultdict(lambda: count(2))
        names = {}
        for column in self._dependencies:
            stem = make_identifier(column.name) if column.name else column.hint
            name = stem = stem.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
            while dialect.fold_name(name) in taken:
                name = f"{stem}_{next(suffixes[stem])}"
            taken.add(dialect.fold_name(name))
            names[column] = name
        return names

    def format_definition(self, node: Node, format_column: Callable[[Node], str]) -> str:
        """Return the SQL that computes `node`. `format_column` gives a reference to a column."""
        if not node.operands:
            return node.template
        operands: list[_Operand | None] = [None] * len(node.operands)
        for slot in {*_parse_template(node.template)[0]}:
            operand = node.operands[slot]
            is_column = operand in self.names or operand in self.given
            precedence = ATOM if is_column else operand.precedence
            operands[slot] = _Operand(self.format_use(operand, format_column), precedence)
        return node.template.format(*operands)

    def format_use(self, node: Node, format_column: Callable[[Node], str]) -> str:
        """Return a reference to `node` if it is a column, and otherwise its definition."""
        if node in self.names or node in self.given:
            return format_column(node)
        return self.format_definition(node, format_column)


def format_comment(column: Node, indent: str) -> str:
    """Return the line that precedes the definition of `column`, if it has a comment."""
    return f"\n{indent}-- {escape_comment(column.comment)}" if column.comment else ""


def _needs_column(node: Node, inlined: _Inlined, use_count: int) -> bool:
    if node.name or node.loop_depth or inlined.nesting > _MAX_NESTING:
        return True
    if node.is_partial and sum(not x.name for x in inlined.columns) > _MAX_PARTIAL_TEMPORARIES:
        return True
    limit = _MAX_REPEATED_CONDITION_LENGTH if node.type is BOOLEAN else _MAX_REPEATED_LENGTH
    return use_count > 1 and inlined.length > limit


@lru_cache(1 << 12)
def _parse_template(template: str) -> tuple[list[int], int, int]:
    """Return the operand index of each slot in `template`, its length, and how deeply it nests."""
    slots = [int(slot) for slot in _SLOT.findall(template) if slot]
    depth = deepest = 0
    for token in re.findall(r"--.*|\bCASE\b|\bEND\b|[()]", template):
        depth += {"CASE": 5, "END": -5, "(": 3, ")": -3}.get(token, 0)
        deepest = max(deepest, depth)
    return slots, len(template), deepest + 2
