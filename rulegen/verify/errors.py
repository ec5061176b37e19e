"""The two ways in which a module fails its verification."""

import ast

from rulegen.datatypes import Region
from rulegen.model import RuleSet


class UnreadableError(Exception):
    """Source whose meaning cannot be established."""

    def __init__(self, node: object, reason: str = "is not code that rulegen writes") -> None:
        super().__init__(f"line {getattr(node, 'lineno', None) or 1} {reason}")


class MismatchError(Exception):
    """The module does not do what the model does, perhaps only in a `region` of a `ruleset`."""

    def __init__(
        self, message: str, ruleset: RuleSet | None = None, region: Region | None = None
    ) -> None:
        super().__init__(message)
        self.ruleset, self.region = ruleset, region


def expect(condition: bool, node: ast.AST) -> None:
    if not condition:
        raise UnreadableError(node)


def expect_equal(actual: object, expected: object, node: ast.stmt | ast.expr, subject: str) -> None:
    if actual != expected:
        raise MismatchError(f"line {node.lineno} does not give {subject} as the spec does")
