"""Refuses an output, an argument or a result outside its allowed values, which FEEL makes null."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError, SourceLocation
from rulegen.expr.parsing.syntax import NULL, UNARY_TESTS, AstNode, make_name, make_node, substitute
from rulegen.frontend.dmn.calls.parameters import trace_argument
from rulegen.frontend.dmn.datatypes.declarations import Declarations, build_allowed_test
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.datatypes.shapes import get_item_shape, is_list_shape
from rulegen.frontend.dmn.decision_tables.hit_policies import AGGREGATIONS
from rulegen.frontend.dmn.feel.guards import evaluate_constant
from rulegen.frontend.dmn.feel.list_rewriter import ListRewriter
from rulegen.frontend.dmn.graph import Column, TableStep


class AllowedResults:
    """Checks the graph of `declared`, and adds the preconditions that it needs to `rewriter`."""

    def __init__(self, declared: Declarations, rewriter: ListRewriter) -> None:
        self._declared, self._graph, self._rewriter = declared, declared.graph, rewriter

    def check(self) -> None:
        graph = self._graph
        for table in (step for step in graph.steps.values() if isinstance(step, TableStep)):
            for output, result in zip(table.outputs, table.results, strict=True):
                with graph.collect_errors(table.name, output.element.location):
                    self._check_output(table, output, result)
        results = (*step.results for step in graph.steps.values())
        available = {*graph.list_used_inputs(), *graph.steps, *results, *graph.shapes.locals}
        for decision, name, entry, item, call_result in graph.typed_values:
            if available.issuperset(entry.syntax.names):
                with graph.collect_errors(decision, entry.location):
                    sites = self._rewriter.call_sites.get(call_result or NULL) or [self._rewriter]
                    for violation in self._iter_violations(entry.syntax, item, None):
                        self._exclude(sites, violation, name, entry.location)

    def _check_output(self, table: TableStep, output: Column, result: str) -> None:
        if not output.allowed:
            return
        tests = output.allowed.syntax
        for cell in {x.syntax: x for x in (*output.cells, output.default) if x}.values():
            if not cell.syntax.names and _is_outside(cell.syntax, tests):
                problem = f"this is not among the allowed values of {quote(output.name)}"
                raise RulegenError(problem, "Correct it, or add it to them.", cell.location)
        if table.hit_policy not in AGGREGATIONS:
            for violation in self._iter_violations(make_name(result), Item(), tests):
                self._exclude([self._rewriter], violation, result, output.allowed.location)

    def _exclude(
        self, sites: Sequence[ListRewriter], violation: AstNode, name: str, location: SourceLocation
    ) -> None:
        parsers = {key: make_name(x) for key, x in self._declared.types.parsers.items()}
        for site in sites:
            site.exclude(substitute(violation, parsers), f"{name} has one of its allowed values.")
        problem = f"a record is invalid if {quote(name)} is outside its allowed values"
        self._graph.notes.append(f"{location}: {problem}. Widen them to accept it.")

    def _iter_violations(
        self, value: AstNode, item: Item, tests: AstNode | None
    ) -> Iterator[AstNode]:
        """Yield the conditions under which `value` fails `tests`, or else those of `item`."""
        shapes = self._graph.shapes
        shape = shapes.get(value)
        if (
            (source := shapes.find_input(shape))
            and not tests
            and replace(source.item, depth=item.depth) == item
        ):
            return
        if is_list_shape(shape):
            local = shapes.add_local("entry", get_item_shape(shape))
            for violation in self._iter_violations(local, item, tests):
                yield AstNode("some", (value, violation), (local.value,))
        elif keys := shapes.list_keys(shape):
            for key in filter(item.components.__contains__, keys):
                is_literal = value.operator == "record"
                path = (
                    value.operands[keys.index(key)]
                    if is_literal
                    else AstNode("path", (value,), key)
                )
                yield from self._iter_violations(path, item.get_component(key), None)
        elif (tests := tests or self._declared.read_allowed_tests(item)) and not all(
            _is_subset(argument.tests, tests)
            for argument in trace_argument(self._graph, self._declared, shape)
        ):
            yield _build_violation(value, tests)


def _build_violation(value: AstNode, tests: AstNode) -> AstNode:
    is_outside = make_node("not", build_allowed_test(value, tests))
    return make_node("and", make_node("!=", value, NULL), is_outside)


def _is_outside(constant: AstNode, tests: AstNode) -> bool:
    if constant == NULL or (tests.operator == "group" and constant in tests.operands):
        return False
    return evaluate_constant(build_allowed_test(constant, tests)) is False


def _is_subset(passed: AstNode | None, tests: AstNode) -> bool:
    """Return whether each value that passes the unary tests `passed` is known to pass `tests`."""
    if passed is None or passed == tests:
        return passed is not None
    return passed.operator == "group" and all(
        x.operator not in UNARY_TESTS and not x.names and not _is_outside(x, tests)
        for x in passed.operands
    )
