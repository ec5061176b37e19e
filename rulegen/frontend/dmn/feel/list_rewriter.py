"""Rewrites the operators that `shapes` lists, once it is known which values can be null."""

from collections.abc import Callable, Collection, Mapping
from typing import Self

from msgspec.structs import replace

from rulegen.datatypes.durations import DURATIONS
from rulegen.datatypes.types import DATE, DATETIME, NUMBER, TEXT, TIME, DataType
from rulegen.expr.library.builtins import FUNCTIONS
from rulegen.expr.parsing.syntax import (
    LOOPS,
    NULL,
    ORDERINGS,
    AstNode,
    flatten_tests,
    is_null,
    join_conditions,
    list_comparisons,
    make_literal,
    make_node,
)
from rulegen.frontend.dmn.datatypes.inference import GraphTypes
from rulegen.frontend.dmn.datatypes.offsets import build_offset_test
from rulegen.frontend.dmn.datatypes.shapes import iter_alternatives
from rulegen.frontend.dmn.feel.composites import FALSE, ONE, TRUE
from rulegen.frontend.dmn.feel.guards import make_null_test
from rulegen.frontend.dmn.feel.rewriter import NullRewriter
from rulegen.frontend.dmn.graph import create_unsupported_error

_PLACEHOLDERS: dict[DataType, AstNode] = {
    NUMBER: make_literal(0.0),
    TEXT: make_literal(""),
    **{x: make_node(x.name, make_literal(x.format(x.extremes[0]))) for x in (DATE, TIME, DATETIME)},
    **{x: make_node("duration", make_literal(x.zero)) for x in DURATIONS.values()},
}
"""The key that `sort` takes for a null, in a list that is then null anyway."""
_PARSERS = {name for name, x in FUNCTIONS.items() if any(y.parses for y in x.overloads)}
_INTEGER_VALUED = {"count", "integer", "string length", "year", "month", "day", "weekday"}


def _is_ordering(node: AstNode) -> bool:
    if node.operator != "in":
        return node.operator in {"between", *ORDERINGS}
    tests = flatten_tests(*node.operands[1:])
    return any(sign in ORDERINGS for test in tests for sign, _ in list_comparisons(test))


class ListRewriter(NullRewriter, frozen=True, kw_only=True):
    types: GraphTypes
    preconditions: dict[AstNode, str]
    """It collects the conditions that a record must meet, each with its reason."""
    open_texts: Collection[str] = ()
    """The inputs that take any text."""
    call_sites: Mapping[AstNode, list[ListRewriter]] = {}
    """For the result of each call that it has as a key, it collects the rewriter at each use."""
    enclosing: tuple[Callable[[AstNode], AstNode], ...] = ()
    """For each branch and loop around this point, outermost first, what lifts a condition out."""

    def assume(self, condition: AstNode, holds: bool) -> Self:
        def lift(test: AstNode) -> AstNode:
            return make_node("if", condition, *((test, FALSE) if holds else (FALSE, test)))

        return NullRewriter.assume(self, condition, holds)._enter(lift)

    def _enter(self, lift: Callable[[AstNode], AstNode]) -> Self:
        return replace(self, enclosing=(*self.enclosing, lift))

    def _enter_loop(self, name: str, source: AstNode) -> Self:
        def lift(test: AstNode) -> AstNode:
            return AstNode("some", (source, test), (name,)) if name in test.names else test

        return self._enter(lift)

    def may_be_null(self, node: AstNode) -> bool:
        """For a list, return whether an item may be."""
        shapes = self.types.shapes
        match node.operator, node.operands:
            case _ if node in self.non_null:
                return False
            case "get or else", [_, default]:
                return self.may_be_null(default)
            case "nullable", [condition, value]:
                return bool(self._simplify(condition)) or self.may_be_null(value)
            case operator, [text] if operator in _PARSERS and self.types.infer(text) is TEXT:
                return text.operator != "constant" or operator not in {"date", "time", "datetime"}
            case "integer" | "is null", _:
                return False
            case "some" | "every", [*_, body]:
                return self.may_be_null(body)
            case operator, _ if (
                operator in {"path", "index", "call"}
                or shapes.is_composite(node)
                or (operator == "name" and node.value in shapes.locals)
            ):
                return self.has_nullable_scalar(shapes.get(node))
        return NullRewriter.may_be_null(self, node)

    def has_nullable_scalar(self, shape: AstNode) -> bool:
        if shape.operator in {"list", "record", "group"}:
            return any(map(self.has_nullable_scalar, shape.operands))
        if shape.operator == "name":
            return shape.value in self.optional or shape.value in self.types.shapes.columns
        return shape.operator != "constant" or is_null(shape)

    def rewrite(self, node: AstNode) -> AstNode:
        if self.call_sites and node in self.call_sites:
            self.call_sites[node].append(self)
        match node.operator, node.operands:
            case "nullable", [condition, value] if self.is_list(value):
                self.exclude(condition, "Otherwise a list would be blank, which no list can be.")
                return self.rewrite(value)
            case "nullable", [condition, value]:
                test = self._simplify(condition)
                return self.rewrite(make_node("if", test, NULL, value) if test else value)
            case "checked", [condition, value]:
                self.exclude(condition, node.value)
                return self.rewrite(value)
            case "is null" | "is fraction", _:
                return self.rewrite(self._simplify(node) or FALSE)
            case "integer", [number]:
                result = number if self._is_integer(number) else make_node("round down", number)
                # Lowering may not see what rules out a null here.
                return self._clear_non_null().rewrite(make_node("get or else", result, ONE))
            case "get or else", [value, _] if not self.may_be_null(value):
                return self.rewrite(value)
            case "filter", [source, condition]:
                inner = self._enter_loop(node.value[0], source)
                operands = self.rewrite(source), inner.rewrite_condition(condition)
                return replace(node, operands=operands)
            case operator, [*sources, body] if operator in LOOPS:
                inner, rewritten = self, []
                for name, source in zip(node.value, sources, strict=True):
                    rewritten.append(inner.rewrite(source))
                    inner = inner._enter_loop(name, source)
                return replace(node, operands=(*rewritten, inner.rewrite(body)))
            case "call", _:
                self._mark_nullable_parameters(node)
                if self.types.graph.library.routines[node.value[0]].formats_text:
                    for operand in node.operands:
                        self.exclude_offsets(operand)
            case "string", [value]:
                self.exclude_offsets(value)
            case "date", [year, _, _] if not self._is_valid_year(year):
                if not self.types.graph.options.is_export:
                    is_valid = make_node("between", year, ONE, make_literal(9999.0))
                    self.exclude(make_node("not", is_valid), "A year is from 1 to 9999.")
            case "sort", [source, AstNode("lambda", [order], (first, second)) as precedes]:
                inner = self._enter_loop(first, source)._enter_loop(second, source)
                placeholder = _PLACEHOLDERS.get(self.types.infer(order.operands[0]) or TEXT, NULL)
                keys = (make_node("get or else", key, placeholder) for key in order.operands)
                order = make_node(order.operator, *map(inner._clear_non_null().rewrite, keys))
                return make_node("sort", self.rewrite(source), replace(precedes, operands=(order,)))
            case _, [subject, *others] if _is_ordering(node) and self._may_be_category(subject):
                # A formula orders open text by code point, and refuses to order a category.
                node = replace(node, operands=(make_node("+", subject, make_literal("")), *others))
        return NullRewriter.rewrite(self, node)

    def _is_valid_year(self, node: AstNode) -> bool:
        """Return whether `node` is always null, a constant or the year of a date."""
        graph = self.types.graph
        for shape in iter_alternatives(graph.shapes.get(node)):
            source = graph.shapes.columns.get(shape.value) or graph.find_formula(shape)
            if not (
                self._is_valid_year(source) if source else shape.operator in {"constant", "year"}
            ):
                return False
        return True

    def _may_be_category(self, node: AstNode) -> bool:
        is_open = node.operator == "+" or (
            node.operator == "name" and node.value in self.open_texts
        )
        return not is_open and self.types.infer(node) is TEXT

    def _mark_nullable_parameters(self, call: AstNode) -> None:
        routine = self.types.graph.library.routines[call.value[0]]
        operands = dict(zip(routine.scalars, call.operands, strict=True))
        for _, name, shape in routine.iter_bindings(self.types.shapes, call):
            if (
                self.may_be_null(operands[name])
                if name in operands
                else self.has_nullable_scalar(shape)
            ):
                routine.nullable.add(name)

    def exclude_offsets(self, value: AstNode) -> None:
        """Make a record invalid if the text of `value` would lack an offset that FEEL shows."""
        if not self.types.graph.options.is_export:
            reason = "Otherwise a date and time would lose its offset."
            self.exclude(build_offset_test(self.types, value), reason)

    def exclude(self, condition: AstNode, reason: str) -> bool:
        """Make a record invalid if `condition` is true here, and return whether it can be."""
        if not (test := self._simplify(condition)):
            return False
        for lift in reversed(self.enclosing):
            test = lift(test)
        if self.types.shapes.find_free_locals(test) or "?" in test.names:
            raise create_unsupported_error("a check for each item of this loop")
        outer = replace(self, non_null=frozenset(), enclosing=(), call_sites={})
        test = outer.rewrite_condition(test)
        is_nullable = outer.may_be_null(test)
        opposite = make_node("if", test, FALSE, TRUE) if is_nullable else make_node("not", test)
        self.preconditions.setdefault(opposite, reason)
        return True

    def _clear_non_null(self) -> Self:
        """Return the rewriter without what the enclosing conditions show to be non-null."""
        return replace(self, non_null=frozenset())

    def _simplify(self, condition: AstNode) -> AstNode | None:
        """Return the null `condition` without the tests that are never true, or else None."""
        match condition.operator, condition.operands:
            case "is null", [value]:
                return make_null_test(value) if self.may_be_null(value) else None
            case "is fraction", [number]:
                is_integer = self._is_integer(number)
                return None if is_integer else make_node("<", make_node("floor", number), number)
            case "or", operands:
                tests = [*filter(None, map(self._simplify, operands))]
                return join_conditions("or", tests) if tests else None
            case "if", [test, *branches]:
                simplified = [self._simplify(branch) or FALSE for branch in branches]
                return None if simplified == [FALSE] * 2 else make_node("if", test, *simplified)
            case operator, [source, body] if operator in LOOPS:
                simple = self._simplify(body)
                return simple and replace(condition, operands=(source, simple))
        return None if condition == FALSE else condition

    def _is_integer(self, node: AstNode) -> bool:
        """Return whether lowering gives `node` the type integer. The answer is conservative."""
        match node.operator, node.operands:
            case "constant", _:
                return isinstance(node.value, float) and node.value.is_integer()
            case "+" | "-" | "*" | "negate", operands:
                return all(map(self._is_integer, operands))
            case "floor" | "ceiling", [_]:
                return True
            case "name", _ if node.value in self.types.shapes.locals:
                shapes = iter_alternatives(self.types.shapes.get(node))
                return all(x.operator == "constant" and self._is_integer(x) for x in shapes)
            case "name", _:
                return node.value in self.types.integer_inputs
        return node.operator in _INTEGER_VALUED
