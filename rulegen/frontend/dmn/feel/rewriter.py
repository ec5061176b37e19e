"""Rewrites FEEL as the rulegen formula that means the same. They differ only where null is met.

In FEEL `x = 5` is false for a null x, and the sum of no numbers is null. In rulegen the first is
blank, and the second is 0.
"""

from rulegen.expr.parsing.syntax import (
    NULL,
    AstNode,
    is_null,
    join_conditions,
    list_comparisons,
    make_node,
)
from rulegen.frontend.dmn.feel.guards import Nullability, make_empty_test, make_null_test


class NullRewriter(Nullability, frozen=True):
    def rewrite(self, node: AstNode) -> AstNode:
        node = self.remove_guards(node)
        match node.operator, node.operands:
            case "if", [condition, then, otherwise]:
                then = self.assume(condition, True).rewrite(then)
                otherwise = self.assume(condition, False).rewrite(otherwise)
                return self._simplify_if(self.rewrite_condition(condition), then, otherwise)
            case "and" | "or", operands:
                return make_node(node.operator, *map(self.assume_siblings(node).rewrite, operands))
        operands = tuple(map(self.rewrite, node.operands))
        match node.operator, operands:
            case "=" | "!=", [left, right]:
                return self._rewrite_comparison(node.operator, left, right)
            case "in", [subject, AstNode("group", tests)]:
                return self._rewrite_membership(subject, tests)
            case "list contains", [items, item]:
                return self._rewrite_list_contains(items, item)
            case "sum", [items] if self.is_list(items) and not self.is_non_empty(items):
                return make_node("if", make_empty_test(items), NULL, make_node("sum", items))
        return AstNode(node.operator, operands, node.value)

    def rewrite_condition(self, node: AstNode) -> AstNode:
        """Rewrite `node` for a position that does not distinguish false from null."""
        match node.operator, node.operands:
            case "and" | "or", operands:
                return make_node(node.operator, *map(self.rewrite_condition, operands))
            case "=", [left, AstNode("constant") as right]:
                return make_node("=", self.rewrite(left), right)
            case "if", [test, AstNode("constant", _, True), AstNode("constant", _, False)]:
                return self.rewrite_condition(test)
        return self.rewrite(node)

    def _simplify_if(self, condition: AstNode, then: AstNode, otherwise: AstNode) -> AstNode:
        """Return an `if`, or the shorter formula that the `dmn` target expanded to it."""
        sides = then, otherwise
        is_extremum = condition.operator in {"<", ">"} and condition.operands == sides
        if is_extremum and not any(map(self.may_be_null, sides)):
            return make_node("min" if condition.operator == "<" else "max", *sides)
        if is_null(then) and otherwise.operator in {"=", "!=", "min", "max"}:
            guards = condition.operands if condition.operator == "or" else (condition,)
            redundant = {*map(make_null_test, otherwise.operands)}
            if redundant.issuperset(guards) and NULL not in otherwise.operands:
                return otherwise
        return make_node("if", condition, *sides)

    def _rewrite_comparison(self, sign: str, left: AstNode, right: AstNode) -> AstNode:
        comparison = make_node(sign, left, right)
        if sign not in {"=", "!="} or is_null(left) or is_null(right):
            return comparison
        match [*filter(self.may_be_null, (left, right))]:
            case []:
                return comparison
            case [operand] if sign == "=":
                return make_node("and", make_node("!=", operand, NULL), comparison)
            case [operand]:
                return make_node("or", make_null_test(operand), comparison)
        both = make_node("and", make_null_test(left), make_null_test(right))
        if_null = both if sign == "=" else make_node("not", both)
        return make_node("if", make_null_test(left, right), if_null, comparison)

    def _rewrite_list_contains(self, items: AstNode, item: AstNode) -> AstNode:
        call = make_node("list contains", items, item)
        if is_null(item) or not self.may_be_null(item):
            return call
        return make_node("if", make_null_test(item), make_node("list contains", items, NULL), call)

    def _rewrite_membership(self, subject: AstNode, tests: tuple[AstNode, ...]) -> AstNode:
        membership = make_node("in", subject, make_node("group", *tests))
        if not self.may_be_null(membership):
            return membership
        if all(test.operator == "constant" and not is_null(test) for test in tests):
            return make_node("and", make_node("!=", subject, NULL), membership)
        return join_conditions("or", (self._rewrite_test(subject, test) for test in tests))

    def _rewrite_test(self, subject: AstNode, test: AstNode) -> AstNode:
        if test.operator == "range":
            return make_node("in", subject, test)
        if self.is_list(test):
            return self._rewrite_list_contains(test, subject)
        ((sign, other),) = list_comparisons(test)
        return self._rewrite_comparison(sign, subject, other)
