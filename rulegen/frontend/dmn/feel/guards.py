"""Finds what can be null, and adds or removes the `if CONDITION then null else ...` guards for it.

FEEL defines `abs(null)` and `1 / 0` as null. Drools reports each as an error, and then skips every
decision that depends on it. The `dmn` target therefore guards them, and the reader removes guards.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.types import NULL_TYPE, ListType
from rulegen.expr.errors import FormulaError
from rulegen.expr.interpreter import evaluate
from rulegen.expr.library.builtins import BUILTINS, FUNCTIONS, PROPERTIES
from rulegen.expr.library.macros import expand_macro
from rulegen.expr.lowering import Lowering
from rulegen.expr.parsing.syntax import (
    NULL,
    AstNode,
    is_null,
    join_conditions,
    make_literal,
    make_node,
)
from rulegen.expr.type_checker import list_signatures

_NULL_PROPAGATING = {name for name, builtin in BUILTINS.items() if not builtin.handles_null}
_NULL_REJECTING = _NULL_PROPAGATING & {*FUNCTIONS, "**"} - {*PROPERTIES, "days", "string"}
"""The operations for which Drools reports a null operand as an error."""
_INCLUSIVE_COMPARISONS = {"<=", ">="}
"""In Drools, these are true if both operands are null."""


class _Guarded(NamedTuple):
    """An `expression` that is safe if no condition holds, and null only if a nullable part is."""

    conditions: list[AstNode]
    expression: AstNode
    nullable_parts: list[AstNode]


class Nullability(Struct, frozen=True):
    """The nullable names, a test for lists, and the nodes known to be non-null at this point."""

    optional: Collection[str]
    is_list: Callable[[AstNode], bool]
    non_null: frozenset[AstNode] = frozenset()

    def may_be_null(self, node: AstNode) -> bool:
        """Return whether the formula `node` may be blank. The answer is conservative."""
        if node in self.non_null:
            return False
        match node.operator, node.operands:
            case "name", _:
                return node.value in self.optional
            case "constant", _:
                return node.value is None
            case "=" | "!=", operands if any(map(is_null, operands)):
                return False
            case "if", [condition, then, otherwise]:
                sides = (True, then), (False, otherwise)
                return any(self.assume(condition, holds).may_be_null(x) for holds, x in sides)
            case "count", _:
                return False
            case "string", _:  # Its limit on digits is rulegen's, so it needs no guard in FEEL.
                return True
        return any(map(self.may_be_null, node.operands)) or any(self._list_domain_errors(node))

    def is_non_empty(self, items: AstNode) -> bool:
        return make_node("non-empty", items) in self.non_null

    def assume(self, condition: AstNode, holds: bool) -> Self:
        return replace(self, non_null=self.non_null.union(_find_non_null(condition, holds)))

    def assume_siblings(self, connective: AstNode) -> Self:
        """Return the facts in an operand of `connective`: beside `x != null`, x is non-null."""
        guards = [operand for operand in connective.operands if operand.operands[1:] == (NULL,)]
        return self.assume(make_node(connective.operator, *guards), connective.operator == "and")

    def add_guards(self, node: AstNode) -> AstNode:
        """Return `node` with guards, so that no operation gets an operand outside its domain."""
        conditions, result, _ = self._hoist_guards(node)
        # Each condition is evaluated only after the earlier ones, which guard its own operations.
        for condition in reversed(dict.fromkeys(conditions)):
            result = make_node("if", condition, NULL, result)
        return result

    def _hoist_guards(self, node: AstNode) -> _Guarded:
        if node.operator not in _NULL_PROPAGATING:
            scopes = [self] * len(node.operands)
            if node.operator == "if":
                scopes[1:] = (self.assume(node.operands[0], holds) for holds in (True, False))
            operands = tuple(map(Nullability.add_guards, scopes, node.operands, strict=True))
            expression = replace(node, operands=operands)
            is_inclusive = node.operator in _INCLUSIVE_COMPARISONS
            if is_inclusive and all(map(self.may_be_null, node.operands)):
                expression = make_node("if", make_null_test(operands[0]), NULL, expression)
            return _Guarded([], expression, [expression] if self.may_be_null(node) else [])
        parts = [self._hoist_guards(operand) for operand in node.operands]
        conditions = [*part.conditions for part in parts]
        nullable_parts = [*part.nullable_parts for part in parts]
        expression = make_node(node.operator, *(part.expression for part in parts))
        if node.operator in _NULL_REJECTING:
            conditions += map(self._create_null_guard, nullable_parts)
            nullable_parts = []
        conditions += self._list_domain_errors(expression)
        return _Guarded(conditions, expression, nullable_parts)

    def remove_guards(self, node: AstNode) -> AstNode:
        """Return `node` without the outermost guards whose condition makes it null anyway."""
        if node.operator != "if" or not is_null(node.operands[1]):
            return node
        expression = self.remove_guards(node.operands[2])
        return expression if node.operands[0] in self._list_null_conditions(expression) else node

    def _list_null_conditions(self, node: AstNode) -> Iterator[AstNode]:
        if node.operator in _NULL_PROPAGATING or node.operator in _INCLUSIVE_COMPARISONS:
            yield from self._list_domain_errors(node)
            for operand in node.operands:
                yield self._create_null_guard(operand)
                yield from self._list_null_conditions(operand)

    def _create_null_guard(self, operand: AstNode) -> AstNode:
        return make_node("list contains" if self.is_list(operand) else "=", operand, NULL)

    def _list_domain_errors(self, call: AstNode) -> Iterator[AstNode]:
        """Yield the conditions under which `call` is null although no argument is."""
        types = tuple(ListType(NULL_TYPE) if self.is_list(x) else None for x in call.operands)
        for signature in list_signatures(call.operator, types):
            for text in signature.overload.null_if:
                condition = expand_macro(text, signature, call.operands)
                conjuncts = condition.operands if condition.operator == "and" else [condition]
                if False not in (values := [*map(evaluate_constant, conjuncts)]):
                    unknown = [x for x, value in zip(conjuncts, values, strict=True) if not value]
                    yield join_conditions("and", unknown or conjuncts)


def evaluate_constant(condition: AstNode) -> bool | None:
    """Return whether `condition` is true, or None if it has a name or an error."""
    with suppress(FormulaError, ValueError):
        if not condition.names:
            return bool(evaluate(Lowering().lower(condition).is_true, {}))
    return None


def make_null_test(*operands: AstNode) -> AstNode:
    """Return the condition that one of `operands` is null."""
    return join_conditions("or", (make_node("=", operand, NULL) for operand in operands))


def make_empty_test(items: AstNode) -> AstNode:
    return make_node("=", make_node("count", items), make_literal(0.0))


def _find_non_null(condition: AstNode, holds: bool) -> Iterator[AstNode]:
    """Yield the nodes that are non-null where `condition` is true, or not true unless `holds`."""
    match condition.operator, condition.operands:
        case "and" | "or", operands if (condition.operator == "and") == holds:
            for operand in operands:
                yield from _find_non_null(operand, holds)
        case "=" | "!=", [subject, other] if is_null(other):
            if (condition.operator == "!=") == holds:
                yield subject
        case "=", [AstNode("count", [items]), AstNode("constant", _, 0)] if not holds:
            yield make_node("non-empty", items)
