"""Writes a model's formulas and cells as FEEL that means the same.

In rulegen `x = 5` is blank for a blank x, the sum of no numbers is 0, and ordered values compare by
rank. The FEEL output makes each of these explicit.
"""

import datetime as dt
from collections.abc import Sequence
from functools import partial, reduce

from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.types import DATE, DATETIME, TIME
from rulegen.datatypes.value_set import BLANK
from rulegen.expr.ir import FALSE
from rulegen.expr.library.builtins import FUNCTIONS
from rulegen.expr.library.macros import inline_call, spread_list
from rulegen.expr.lists.values import ListValue, Value
from rulegen.expr.lowering import Lowering
from rulegen.expr.parsing import syntax
from rulegen.expr.parsing.printer import format_literal, print_expression
from rulegen.expr.parsing.syntax import (
    NULL,
    AstNode,
    is_null,
    join_conditions,
    make_literal,
    make_node,
)
from rulegen.expr.typed_ast import StaticType
from rulegen.frontend.dmn.feel.guards import Nullability, make_empty_test, make_null_test

_ZERO = make_literal(0)
_PIVOTS = {DATE: dt.date(2000, 1, 1), TIME: dt.time(12), DATETIME: dt.datetime(2000, 1, 1)}


class FeelTranslator:
    """Translates one formula, whose names are FEEL's already, to a FEEL AST.

    A name may stand for any expression on lists and records: see `add_operand`.
    """

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self._optional: set[str] = set()
        self.nulls = Nullability(self._optional, self._is_list)

    def add_operand(self, text: str, value: Value) -> AstNode:
        """Return a name that prints as the FEEL `text`, which has `value`."""
        self.values[text] = scalar = value
        while isinstance(scalar, ListValue):
            scalar = scalar.item
        if scalar.blank != FALSE:
            self._optional.add(text)
        return syntax.make_name(text)

    def _is_list(self, node: AstNode) -> bool:
        return node.operator == "name" and isinstance(self.values.get(node.value), ListValue)

    def translate_formula(self, node: AstNode, places: int | None = None) -> AstNode:
        result = self._rewrite(node, self.nulls)
        if places is not None:
            result = make_node("round", result, make_literal(places))
        return self.nulls.add_guards(result)

    def translate_condition(self, node: AstNode) -> AstNode:
        """Return `node` for a user that does not distinguish false from null."""
        return self.nulls.add_guards(self._rewrite(node, self.nulls, truth=True))

    def translate_cell(self, condition: AstNode) -> AstNode:
        """Return the `condition` on the column `?` as a cell: a limit, or else a condition."""
        result = self.translate_condition(condition)
        match result.operator, result.operands:
            case sign, [AstNode("name", _, "?"), other] if sign in syntax.ORDERINGS:
                if not any("?" in name for name in other.names):
                    return AstNode("limit", (other,), sign)
        if self.nulls.may_be_null(result):  # Drools fails on a condition that returns null.
            return make_node("if", result, make_literal(True), make_literal(False))
        return result

    def _rewrite(self, node: AstNode, nulls: Nullability, truth: bool = False) -> AstNode:
        """Rewrite `node`. With `truth`, the caller does not distinguish false from null."""
        operator, node = node.operator, spread_list(node)
        match operator, node.operands:
            case "get or else", [AstNode("get or else", [first, second]), default]:
                # The definition repeats its first operand, so nest the other calls in the second.
                rest = make_node(operator, second, default)
                return self._rewrite(make_node(operator, first, rest), nulls, truth)
        if definition := self._inline(node, nulls):
            return self._rewrite(definition, nulls, truth)
        match operator, node.operands:
            case "group", [only]:
                return self._rewrite(only, nulls, truth)
            case "and" | "or", operands:
                nulls = nulls.assume_siblings(node)
                return make_node(operator, *(self._rewrite(x, nulls, truth) for x in operands))
            case "if", [condition, then, otherwise]:
                condition = self._rewrite(condition, nulls, truth=True)
                then = self._rewrite(then, nulls.assume(condition, True))
                otherwise = self._rewrite(otherwise, nulls.assume(condition, False))
                return make_node("if", condition, then, otherwise)
            case "between", [subject, low, high]:
                test = AstNode("range", (low, high), (">=", "<="))
                return self._rewrite_membership(subject, test, nulls, truth)
            case ("in", [subject, test]) | ("list contains", [AstNode("list") as test, subject]):
                return self._rewrite_membership(subject, test, nulls, truth)
        operands = tuple(self._rewrite(operand, nulls) for operand in node.operands)
        match operator, operands:
            case _ if operator in syntax.ORDERINGS and (order := self._get_order(*node.operands)):
                return make_node(operator, *(build_rank(operand, order) for operand in operands))
            case "=" | "!=" | "list contains", _ if not any(map(is_null, operands)):
                return _rewrite_equality(make_node(operator, *operands), nulls, truth)
            case "sum", [items] if self._is_list(items) and not nulls.is_non_empty(items):
                return make_node("if", make_empty_test(items), _ZERO, make_node("sum", items))
            case "min" | "max", [_, _, *_] if not self._infer_type(node).type.is_numeric:
                # Not every engine has these for anything but numbers.
                sign = "<" if operator == "min" else ">"
                return reduce(partial(_build_extremum, sign, nulls), operands)
            case "round" | "decimal" | "round down" | "round up" | "round half down", [number]:
                return make_node(operator, number, _ZERO)
            case "date" | "time" | "datetime", [AstNode("constant", _, str(_))]:
                value = Lowering().lower(node).value.value
                return make_node(operator, make_literal(value.isoformat()))
            case "date", [date] if self._infer_type(node.operands[0]).type is DATE:
                return date
        return AstNode(operator, operands, node.value)

    def _inline(self, call: AstNode, nulls: Nullability) -> AstNode | None:
        """Return the definition of `call`, unless every engine has that function."""
        function = FUNCTIONS.get(call.operator)
        if not function or (function.name in function.feel_names and not function.handles_null):
            return None
        if not any(type(overload.implementation) is str for overload in function.overloads):
            return None
        body = inline_call(call, tuple(self._infer_type(x).formula_type for x in call.operands))
        if body is None or function.handles_null:
            return body
        return _add_null_guard(body, call.operands, nulls)

    def _rewrite_membership(
        self, subject: AstNode, test: AstNode, nulls: Nullability, truth: bool
    ) -> AstNode:
        tests = [*syntax.flatten_tests(test)]
        may_be_null = nulls.may_be_null(make_node("in", subject, make_node("group", *tests)))
        # Some engines swap the ends of a range whose lower end comes second.
        is_simple = all(test.operator in {"constant", "range"} and not test.names for test in tests)
        if is_simple and not may_be_null and not self._get_order(subject):
            tests = [self._rewrite(test, nulls) for test in tests]
            return make_node("in", self._rewrite(subject, nulls), make_node("group", *tests))

        def expand_test(item: AstNode) -> AstNode:
            if self._is_list(item):
                return make_node("list contains", item, subject)
            limits = syntax.list_comparisons(item)
            return join_conditions("and", (make_node(sign, subject, end) for sign, end in limits))

        return self._rewrite(join_conditions("or", map(expand_test, tests)), nulls, truth)

    def _infer_type(self, node: AstNode) -> StaticType:
        return Lowering(locals=self.values).lower(node).kind

    def _get_order(self, *operands: AstNode) -> Sequence[str]:
        """Return the values, lowest first, if one of `operands` is of an ordered type."""
        return next((x.values or () for x in map(self._infer_type, operands) if x.ordered), ())


def _find_nullable(operands: Sequence[AstNode], nulls: Nullability) -> list[AstNode]:
    return [x for x in operands if not nulls.is_list(x) and nulls.may_be_null(x)]


def _add_null_guard(result: AstNode, operands: Sequence[AstNode], nulls: Nullability) -> AstNode:
    """Return `result`, or null where one of the scalars among `operands` is null."""
    nullable = _find_nullable(operands, nulls)
    return make_node("if", make_null_test(*nullable), NULL, result) if nullable else result


def _rewrite_equality(test: AstNode, nulls: Nullability, truth: bool) -> AstNode:
    """Return the equality `test` so that it gives null for a null operand."""
    if not truth:
        return _add_null_guard(test, test.operands, nulls)
    nullable = _find_nullable(test.operands, nulls)
    if test.operator == "=" and not nullable[1:]:
        return test
    return join_conditions("and", [*(make_node("!=", operand, NULL) for operand in nullable), test])


def _build_extremum(sign: str, nulls: Nullability, one: AstNode, other: AstNode) -> AstNode:
    result = make_node("if", make_node(sign, one, other), one, other)
    return _add_null_guard(result, (one, other), nulls)


def build_rank(text: AstNode, order: Sequence[str]) -> AstNode:
    if text.operator == "constant":
        return text if is_null(text) else make_literal(order.index(text.value) + 1)
    result = NULL
    for rank, value in reversed([*enumerate(order, 1)]):
        is_value = make_node("=", text, make_literal(value))
        result = make_node("if", is_value, make_literal(rank), result)
    return result


def format_unary_tests(attribute: Attribute, values: ValueSet) -> str:
    """Return the cell for a set of values. It avoids `-`, which leaves a column unchecked."""
    values &= attribute.domain
    rest = attribute.domain - values
    if attribute.is_enumerated:
        size = len(attribute.choices)
        # Text that is not listed is one more value, or else counts as blank.
        if size in values or (values.blank and attribute.unknown == "blank" and attribute.values):
            others = [format_literal(attribute.choices[code]) for code in rest.list_indexes()]
            others += ["null"] if rest.blank else []
            return f"not({', '.join(others)})" if others else "-"
        items = [format_literal(attribute.choices[code]) for code in values.list_indexes()]
    elif not rest - BLANK and rest.blank:
        return "not(null)"
    else:
        items = [_format_interval(limits, attribute) for limits in attribute.iter_limits(values)]
    return ", ".join([*items, "null"] if values.blank else items)


def _format_interval(limits: Sequence[tuple[str, object]], attribute: Attribute) -> str:
    match limits:
        case []:
            pivot = format_literal(_PIVOTS.get(attribute.type, 0))
            return f"< {pivot}, >= {pivot}"
        case [(sign, value)]:
            return format_literal(value) if sign == "==" else f"{sign} {format_literal(value)}"
    signs, ends = zip(*limits, strict=True)
    return print_expression(AstNode("range", tuple(map(make_literal, ends)), signs))


def format_allowed_values(attribute: Attribute) -> str:
    """Return the tests that a valid input passes, or nothing if any value of its type does."""
    if attribute.is_enumerated:
        tests = [*map(format_literal, attribute.values)] if attribute.unknown != "other" else []
    else:
        tests = [_format_interval(attribute.bounds, attribute)] if attribute.bounds else []
    if tests and attribute.optional:
        tests.append("null")
    return ", ".join(tests)
