"""Reads each function once as a routine, or else inlines it at each call.

A function is inlined if it has one call, as its rules then stand once anyway, and are checked with
that call's arguments. It is also inlined where a spec's function would have another meaning: it
takes or gives a function, reads a name from around it, or has arguments of different types.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from rulegen.data import limits
from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.expr.library.builtins import FUNCTIONS
from rulegen.expr.parsing.syntax import LOOPS, AstNode
from rulegen.expr.parsing.tokens import KEYWORDS
from rulegen.expr.rewriting import make_unique_name
from rulegen.frontend.dmn.calls.routine import Routine, add_parameter
from rulegen.frontend.dmn.datatypes.conformance import conform_value
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.feel.composites import CompositeBuilder
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import (
    REFUSED,
    Function,
    Graph,
    InlineOnlyError,
    Input,
    InputChangedError,
    Options,
    Record,
    Value,
    create_unsupported_error,
)

CALLS = limits.InputLimit(20, "calls within each other", "Make some of them decisions.")


class Definition(Struct, frozen=True, eq=False):
    """A function, as the file defines it in `scope`."""

    key: Hashable
    """It is the same each time that the file is read."""
    title: str
    element: Element
    scope: FeelScope
    parameters: Mapping[str, Item]
    read_body: Callable[[FeelScope, dict[str, Value], str], Value]
    """It takes a scope, the arguments, and a name for the result."""


class Library:
    """The functions of one reading of a model. It adds to `inlined`, the keys of definitions."""

    def __init__(self, inlined: set[Hashable], options: Options) -> None:
        self.inlined, self.options = inlined, options
        self.routines: dict[str, Routine] = {}
        """By name. Each stands after those that it calls."""
        self._routines: dict[Definition, Routine] = {}
        self._call_counts: Counter[Definition] = Counter()
        self._calling: list[Hashable] = []
        self._graphs = [Graph(self)]
        """The policy's graph, and then those of the routines that are being read."""

    @property
    def graph(self) -> Graph:
        return self._graphs[0]

    def define(self, definition: Definition) -> Function:
        call, expand = (partial(method, definition) for method in (self._call, self._expand))
        return Function(definition.title, (*definition.parameters,), call, expand)

    def inline_single_calls(self) -> None:
        self.inlined.update(x.key for x in self._routines if self._call_counts[x] <= 1)

    def inline_routine(self, routine: Routine) -> None:
        self.inlined.update(x.key for x, other in self._routines.items() if other is routine)

    @property
    def is_stale(self) -> bool:
        """Whether a routine has turned out to be inlined, so that the file must be read again."""
        return any(definition.key in self.inlined for definition in self._routines)

    def _call(self, definition: Definition, arguments: list[Value], name: str) -> Value:
        start = len(typed_values := self._graphs[-1].typed_values)
        result = self._apply(definition, arguments, name)
        if not name and isinstance(result, AstNode):
            added = typed_values[start:]
            typed_values[start:] = (x._replace(call_result=x.call_result or result) for x in added)
        return result

    def _apply(self, definition: Definition, arguments: list[Value], name: str) -> Value:
        scope = self._enter(definition)
        arguments = [
            conform_value(scope, value, item, key, definition.element)
            for value, (key, item) in zip(arguments, definition.parameters.items(), strict=True)
        ]
        if definition.key not in self.inlined and REFUSED not in arguments:
            bindings = dict(zip(definition.parameters, arguments, strict=True))
            with suppress(InlineOnlyError, RulegenError):
                return self._call_routine(definition, scope, bindings, name)
        return self._expand(definition, arguments, name)

    def _expand(self, definition: Definition, arguments: list[Value], name: str) -> Value:
        """Return the body of `definition` for `arguments`, in the graph that is being read."""
        scope = self._enter(definition)
        bindings = dict(zip(definition.parameters, arguments, strict=True))
        limits.DECISIONS.check(len(scope.graph.reserved) // 10, definition.element.location)
        return self._read_body(definition, scope, bindings, name)

    def _read_body(
        self, definition: Definition, scope: FeelScope, bindings: dict[str, Value], name: str
    ) -> Value:
        if definition.key in self._calling:
            raise create_unsupported_error(f"recursion, as in {quote(definition.title)}")
        CALLS.check(len(self._calling), definition.element.location)
        self._calling.append(definition.key)
        try:
            return definition.read_body(scope, bindings, name)
        finally:
            self._calling.pop()

    def _enter(self, definition: Definition) -> FeelScope:
        """Return the scope of `definition` for the graph that is being read."""
        scope, graph = definition.scope, self._graphs[-1]
        if graph is scope.graph:
            return scope
        names = {
            name: partial(_get_closed_value, get_value) for name, get_value in scope.names.items()
        }
        return replace(scope, graph=graph, names=names, open_item=None)

    def _call_routine(
        self, definition: Definition, scope: FeelScope, arguments: dict[str, Value], name: str
    ) -> Value:
        builder = CompositeBuilder(scope)
        nodes = {key: builder.to_node(value) for key, value in arguments.items()}
        if any(node.value in scope.graph.calendars for node in nodes.values() if not node.operands):
            raise InlineOnlyError
        routine = self._routines.get(definition) or self._read_routine(definition, nodes)
        result = routine.build_call(scope, arguments)
        is_in_loop = any(map(builder.shapes.find_free_locals, nodes.values()))
        self._call_counts[definition] += 2 if is_in_loop else 1
        if name and not is_in_loop and isinstance(routine.unpack_result(result), Record):
            step_name = scope.graph.reserve_name(f"{name} call")
            result = scope.graph.add_formula(step_name, result, definition.element)
        return routine.unpack_result(result)

    def _read_routine(self, definition: Definition, arguments: Mapping[str, AstNode]) -> Routine:
        """Read `definition` in a new graph, with parameters of the structure of `arguments`."""
        caller, graph = self._graphs[-1].shapes, Graph(self)
        graph.calendars, graph.parameters = self.graph.calendars, definition.parameters
        self._graphs.append(graph)
        try:
            parameters: dict[str, Value] = {}
            for key, item in definition.parameters.items():
                declaration, shape = Input(item, definition.element), caller.get(arguments[key])
                parameters[key] = add_parameter(graph, key, declaration, caller, shape)
            scope, name = self._enter(definition), self._choose_name(definition)
            value = self._read_body(definition, scope, parameters, graph.reserve_name(name))
            graph.raise_errors()
            routine = Routine(self._choose_name(definition), definition.element, scope, value)
        except InlineOnlyError, InputChangedError, RulegenError:
            self.inlined.add(definition.key)  # Where it is inlined, any error is reported.
            raise InlineOnlyError from None
        finally:
            self._graphs.pop()
        self.routines[routine.name] = self._routines[definition] = routine
        return routine

    def _choose_name(self, definition: Definition) -> str:
        """Return an unused name that a formula can call."""
        title = definition.scope.dmn_file.prefix + definition.title
        stem = " ".join(re.sub(r"^\d|\W", " ", title).split()) or "function"
        taken = {*map(str.lower, self.routines), *FUNCTIONS, *KEYWORDS, *LOOPS, "function"}
        return stem + make_unique_name(stem.lower(), taken).removeprefix(stem.lower())


def _get_closed_value(get_value: Callable[[], Value]) -> Value:
    """Return a value from around a function, if it means the same in every graph."""
    if not _is_closed(value := get_value()):
        raise InlineOnlyError
    return value


def _is_closed(value: Value) -> bool:
    if isinstance(value, Record):
        return all(map(_is_closed, value.members.values()))
    return isinstance(value, Function) or not value.names
