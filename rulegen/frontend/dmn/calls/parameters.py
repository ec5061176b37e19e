"""Declares the parameters of a routine, by the arguments of its calls.

A table in a function is checked over all that its parameters declare. So a parameter that a table
tests has only the values that the calls can pass, where those are known.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rulegen.datatypes.types import INTEGER, NUMBER, TEXT
from rulegen.expr.parsing.syntax import AstNode, is_null, make_node
from rulegen.frontend.dmn.calls.routine import Routine
from rulegen.frontend.dmn.datatypes.allowed_values import declare_bounds
from rulegen.frontend.dmn.datatypes.declarations import CalleeUses, Declarations, is_enumeration
from rulegen.frontend.dmn.datatypes.inference import GraphTypes
from rulegen.frontend.dmn.decision_tables.cells import find_strings, get_constant
from rulegen.frontend.dmn.files.definitions import Definitions
from rulegen.frontend.dmn.graph import Graph


class Argument(NamedTuple):
    """Some of the values that a call passes."""

    tests: AstNode | None
    """The unary tests that each passes, if any are known."""
    is_integer: bool = False


_UNKNOWN = Argument(None)


def trace_argument(graph: Graph, inputs: Declarations | None, shape: AstNode) -> list[Argument]:
    """Return the values of `shape` in `graph`, which has the declarations `inputs` if known."""
    arguments, stack, visited = [], [(graph, shape)], set()
    while stack:
        if (top := stack.pop()) in visited or is_null(top[1]):
            continue
        visited.add(top)
        owner, node = top
        if (value := get_constant(node)) is not None:
            is_integer = isinstance(value, float) and value.is_integer()
            arguments.append(Argument(make_node("group", node), is_integer))
        elif inputs and owner is graph and node.operator == "name" and node.value in graph.inputs:
            is_integer = inputs.inputs.get(node.value, {}).get("type") == INTEGER.name
            cells: Sequence[AstNode | None] = inputs.allowed.get(node.value) or [None]
            arguments += (Argument(tests, is_integer) for tests in cells)
        elif sources := [*_iter_sources(owner, node)]:
            stack += sources[::-1]
        else:
            arguments.append(_UNKNOWN)
    return arguments


def _iter_sources(graph: Graph, shape: AstNode) -> Iterator[tuple[Graph, AstNode]]:
    """Yield the shapes of which `shape` is always one, each after its graph."""
    if shape.operator in {"list", "group", "if"}:
        yield from ((graph, x) for x in shape.operands[1 if shape.operator == "if" else 0 :])
    if shape.operator != "name":
        return
    if formula := graph.find_formula(shape):
        yield graph, graph.shapes.get(formula)
    elif output := graph.find_output(shape):
        yield from ((graph, graph.shapes.get(entry)) for entry in output.expressions)
    elif shape.value in graph.shapes.columns:
        yield graph, graph.shapes.columns[shape.value]
    for routine in graph.library.routines.values():
        if shape.value in routine.results:
            yield routine.graph, routine.results[shape.value]


class Parameters(Declarations):
    """`arguments` has those of each scalar input."""

    def __init__(
        self,
        routine: Routine,
        main: Definitions,
        types: GraphTypes,
        arguments: Mapping[str, Sequence[Argument]],
        callees: CalleeUses,
    ) -> None:
        self._routine, self._arguments, self._callees = routine, arguments, callees
        super().__init__(routine.graph, main, types, callees)

    def _declare_input(self, name: str) -> dict[str, Any]:
        type, arguments = self.types.known[name], self._arguments.get(name, [_UNKNOWN])
        if type is NUMBER and arguments and all(argument.is_integer for argument in arguments):
            self.types.integer_inputs.add(name)
        else:
            self.types.integer_inputs.discard(name)
        is_tested = bool(self.columns[name] or self._callees.columns.get(name))
        type = INTEGER if name in self.types.integer_inputs and is_tested else type
        keys: dict[str, Any] = {"type": type.name}
        tested = [*column.expressions for column in self.columns[name]]
        passed = self._list_passed_values(name, arguments) if is_tested else []
        if type is TEXT:
            keys["normalize"] = False
            if passed and all(map(is_enumeration, passed)):
                keys["type"], self.allowed[name] = "category", [*passed, *map(_to_group, tested)]
            if values := find_strings(self.allowed.get(name, tested)):
                keys["values"] = values
        elif passed and type.is_ordered:
            for test in (test for cell in tested for test in cell.operands if not test.names):
                self.types.require(test, type, name)
            # With the cells too, no rule is outside the limits, and so none is dead.
            self.allowed[name] = [*passed, *tested]
            keys |= declare_bounds(type, self.allowed[name]).keys
        return keys | ({"optional": True} if name in self._routine.nullable else {})

    def _list_passed_values(self, name: str, arguments: Sequence[Argument]) -> list[AstNode]:
        """Return unary tests of which each argument for `name` passes one, or else nothing."""
        if self._is_lenient:
            return []
        if all(argument.tests for argument in arguments):
            return [*dict.fromkeys(filter(None, (argument.tests for argument in arguments)))]
        return [*filter(None, [self.read_allowed_tests(self.graph.inputs[name].item)])]


def _to_group(cell: AstNode) -> AstNode:
    """Return the constants in `cell`, as a list of allowed values."""
    return make_node("group", *(node for node in cell.walk() if get_constant(node) is not None))
