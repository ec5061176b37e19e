"""Infers the types of a policy and its routines together, from arguments and from results."""

from collections.abc import Iterator

from rulegen.datatypes.durations import DurationType
from rulegen.frontend.dmn.calls.routine import Binding, Routine, iter_calls
from rulegen.frontend.dmn.datatypes.inference import GraphTypes
from rulegen.frontend.dmn.graph import Graph


class LinkedTypes:
    """`by_graph` has the types of `main`, and of each of the `routines` that it needs."""

    def __init__(self, main: Graph) -> None:
        self._calls = {main: [*iter_calls(main)]}
        self.routines: list[Routine] = []
        """Each stands before those that it calls."""
        called = {routine for routine, _ in self._calls[main]}
        for routine in filter(called.__contains__, reversed(main.library.routines.values())):
            self.routines.append(routine)
            self._calls[routine.graph] = [*iter_calls(routine.graph)]
            called.update(callee for callee, _ in self._calls[routine.graph])
        self.by_graph = {graph: GraphTypes(graph) for graph in self._calls}
        self.bindings = {graph: [*self._iter_bindings(graph)] for graph in self._calls}
        """What the calls in each graph pass."""
        self._iterate_to_fixed_point()
        self.by_graph[main].report_inferred()
        for types in self.by_graph.values():
            if types.default_to_text(is_reported=types.graph is main):
                self._iterate_to_fixed_point()

    def _iter_bindings(self, graph: Graph) -> Iterator[Binding]:
        for routine, call in self._calls[graph]:
            yield from routine.iter_bindings(graph.shapes, call)

    def _iterate_to_fixed_point(self) -> None:
        known_count = None
        while known_count != (known_count := sum(len(x.known) for x in self.by_graph.values())):
            for graph, types in self.by_graph.items():
                types.iterate_to_fixed_point()
                self._link(graph, types)

    def _link(self, graph: Graph, caller: GraphTypes) -> None:
        """Give each argument and its parameter one type, and likewise each result."""
        for _, _, argument, item, _ in graph.typed_values:
            if item.type:
                caller.infer(argument.syntax, item.type.base_type)
        for routine, name, shape in self.bindings[graph]:
            callee = self.by_graph[routine.graph]
            callee.declare(name, caller.infer(shape, callee.known.get(name)))
        for routine, call in self._calls[graph]:
            for operand in call.operands:
                caller.infer(operand)
            for name, shape in routine.results.items():
                callee = self.by_graph[routine.graph]
                caller.declare(name, callee.infer(shape, caller.known.get(name)))

    def list_mismatched_routines(self) -> list[Routine]:
        """Return each routine that gets an argument of another type than its parameter has.

        No parameter in a spec is a duration.
        """
        return [
            routine
            for graph, caller in self.by_graph.items()
            for routine, name, shape in self.bindings[graph]
            if caller.infer(shape) not in {None, type := self.by_graph[routine.graph].known[name]}
            or isinstance(type, DurationType)
        ]

    def check_typed_values(self) -> None:
        """Refuse each argument or result of another type than is declared."""
        for graph, types in self.by_graph.items():
            for title, parameter, argument, item, _ in graph.typed_values:
                with graph.collect_errors(title, argument.location):
                    types.require(argument.syntax, item.type, parameter)
            graph.raise_errors()
