"""The abstract syntax tree that formulas and FEEL share, with its constructors and helpers."""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

UNARY_TESTS = {"limit", "range", "list", "group"}
"""The operators that test a value after `in`. Only a list is also a value."""
ORDERINGS = {"<", "<=", ">", ">="}
LOOPS = {"for": "return", "some": "satisfies", "every": "satisfies"}
"""The keyword of each loop, and the keyword before its body."""


class AstNode(Struct, frozen=True):
    """A node of a formula's abstract syntax tree.

    | operator             | operands                        | value                              |
    | -------------------- | ------------------------------- | ---------------------------------- |
    | name, constant       |                                 | the name, the constant             |
    | limit, range         | the ends                        | the comparison, or both            |
    | group, list          | the items                       |                                    |
    | record               | the fields                      | the keys                           |
    | path                 | the source                      | the field                          |
    | filter               | the source, a test or position  |                                    |
    | for, some, every     | each source, then the body      | the names                          |
    | through              | a loop's first and last number  |                                    |
    | lambda               | the body                        | the parameters                     |
    | call                 | the arguments                   | (function, each argument's name)   |

    In a DMN file's formulas, a property of a duration is an operator such as `.days`.
    Any other operator is a sign, a keyword or a builtin, with its arguments in order.
    """

    operator: str
    operands: tuple[AstNode, ...] = ()
    value: Any = None
    offset: int = 0

    @property
    def canonical_form(self) -> tuple[Any, ...]:
        """The tree as nested tuples, without offsets and redundant parentheses."""
        if self.operator == "group" and len(self.operands) == 1:
            return self.operands[0].canonical_form
        return (self.operator, self.value, *(operand.canonical_form for operand in self.operands))

    @classmethod
    def from_canonical_form(cls, form: tuple[Any, ...]) -> AstNode:
        operator, value, *operands = form
        return cls(operator, tuple(map(cls.from_canonical_form, operands)), value)

    @property
    def names(self) -> tuple[str, ...]:
        """Every name in it, including locals and fields."""
        return tuple(dict.fromkeys(node.value for node in self.walk() if node.operator == "name"))

    def walk(self) -> Iterator[AstNode]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


NULL = AstNode("constant")


def make_name(name: str) -> AstNode:
    return AstNode("name", value=name)


def make_literal(value: Any) -> AstNode:
    return AstNode("constant", value=value)


def make_node(operator: str, *operands: AstNode) -> AstNode:
    return AstNode(operator, operands)


def join_conditions(operator: str, conditions: Iterable[AstNode]) -> AstNode:
    """Return the `and` or the `or` of one or more `conditions`."""
    operands = tuple(conditions)
    return AstNode(operator, operands) if operands[1:] else operands[0]


def is_null(node: AstNode) -> bool:
    return node.operator == "constant" and node.value is None


def substitute(node: AstNode, replacements: Mapping[str, AstNode]) -> AstNode:
    """Return `node` with `replacements` for names, and with no offsets to upset equality."""
    if node.operator == "name" and node.value in replacements:
        return replacements[node.value]
    operands = tuple(substitute(operand, replacements) for operand in node.operands)
    return AstNode(node.operator, operands, node.value)


# Paths


def split_path(path: str, keys: Container[str]) -> tuple[str, str] | None:
    """Return the longest of `keys` that `path` starts with, and what follows its dot, if any."""
    key = path
    while key and key not in keys:
        key = key.rpartition(".")[0]
    return (key, path[len(key) + 1 :]) if key else None


def find_key(name: str, keys: Iterable[str]) -> str | None:
    """Return the only one of `keys` that is `name` in any letter case."""
    matches = [key for key in keys if key.lower() == name.lower()]
    return matches[0] if len(matches) == 1 else None


# Unary tests


def flatten_tests(*tests: AstNode) -> Iterator[AstNode]:
    """Yield the alternatives in `tests`, without the lists and groups around them."""
    for test in tests:
        yield from flatten_tests(*test.operands) if test.operator in {"list", "group"} else [test]


def list_comparisons(test: AstNode) -> list[tuple[str, AstNode]]:
    """Return the sign and right operand of each comparison in a limit, a range or a value."""
    if test.operator == "range":
        return [*zip(test.value, test.operands, strict=True)]
    return [(test.value, test.operands[0]) if test.operator == "limit" else ("=", test)]


def is_condition(test: AstNode, column: str) -> bool:
    """Return whether `test`, in a cell of `column`, is a condition by itself, as `? > 5` is."""
    return test.operator not in UNARY_TESTS and column in test.names


def expand_cell(cell: AstNode, column: str) -> AstNode:
    """Return the condition under which the value of `column` passes one of the tests in `cell`."""

    def expand(test: AstNode) -> AstNode:
        if test.operator == "not":
            return make_node("not", expand_cell(test, column))
        if is_condition(test, column):
            return test
        return AstNode("in", (make_name(column), test), offset=test.offset)

    return join_conditions("or", map(expand, cell.operands))
