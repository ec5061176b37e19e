"""The `attributes` of a DMN model: each input's type and allowed values, and if it is optional."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from rulegen.data import limits
from rulegen.data.cells.scalars import clean_text, quote
from rulegen.datatypes.formatting import format_truncated
from rulegen.datatypes.types import INTEGER, TEXT
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import (
    NULL,
    AstNode,
    is_condition,
    is_null,
    join_conditions,
    make_literal,
    make_name,
    make_node,
    substitute,
)
from rulegen.frontend.dmn.calls.routine import Binding
from rulegen.frontend.dmn.datatypes.allowed_values import declare_bounds
from rulegen.frontend.dmn.datatypes.inference import GraphTypes
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.datatypes.shapes import iter_alternatives
from rulegen.frontend.dmn.decision_tables.cells import find_strings, get_constant, unwrap_limit
from rulegen.frontend.dmn.decision_tables.reader import read_allowed_values
from rulegen.frontend.dmn.feel.guards import make_null_test
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.definitions import Definitions
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import SUBJECT, Column, Entry, FormulaStep, Graph


class CalleeUses(NamedTuple):
    """What the functions that a graph calls do with the names that it passes to them."""

    columns: Mapping[str, Sequence[Column]]
    null_tested: Collection[str]

    @classmethod
    def collect(cls, bindings: Iterable[Binding], callees: Mapping[Graph, Self]) -> Self:
        """Follow `bindings` into their routines, whose own calls are among `callees`."""
        columns: dict[str, list[Column]] = {}
        null_tested, uses = set[str](), {}
        for routine, parameter, shape in dict.fromkeys(bindings):
            if (graph := routine.graph) not in uses:
                uses[graph] = (
                    _list_columns(graph, callees[graph]),
                    _find_null_tested_names(graph, callees[graph]),
                )
            for name in (x.value for x in iter_alternatives(shape) if x.operator == "name"):
                columns.setdefault(name, []).extend(uses[graph][0].get(parameter, ()))
                if parameter in uses[graph][1]:
                    null_tested.add(name)
        return cls(
            {name: [*{id(x): x for x in xs}.values()] for name, xs in columns.items()}, null_tested
        )


def _list_columns(graph: Graph, callees: CalleeUses) -> dict[str, list[Column]]:
    """Return the columns that test each name. Those of `callees` count if no type lists values."""
    columns = {
        name: [*passed]
        for name, passed in callees.columns.items()
        if name in graph.inputs and not graph.inputs[name].item.allowed
    }
    for column in (*step.inputs for step in graph.steps.values()):
        columns.setdefault(column.name, []).append(column)
    return columns


class Declarations:
    """The keys of each of the `inputs` of `graph`, and the `preconditions` on them."""

    def __init__(
        self, graph: Graph, main: Definitions, types: GraphTypes, callees: CalleeUses
    ) -> None:
        self.graph, self.types, self._is_lenient = graph, types, graph.options.is_lenient
        self._scope = FeelScope(graph, main, {"?": lambda: SUBJECT}, main.root.get("name"))
        self.columns = defaultdict(list, _list_columns(graph, callees))
        self.allowed: dict[str, list[AstNode]] = {}
        """For an input, unary tests of which each valid value passes one."""
        self._use_counts = Counter(*step.uses for step in graph.steps.values())
        steps = (step for step in graph.steps.values() if step.name not in graph.fallback_steps)
        fallback_inputs = self._use_counts.keys() - {*step.uses for step in steps}
        self.nullable = _find_null_tested_names(graph, callees) | fallback_inputs
        self.nullable |= {name for name, x in types.parsers.items() if x in self.nullable}
        self.inputs: dict[str, dict[str, Any]] = {}
        self.preconditions: list[AstNode] = []
        """The allowed values that no declaration can hold."""
        for name, declaration in [*graph.inputs.items()]:
            location = declaration.element.location
            if declaration.element.tag == "inputData" and location.file == main.root.location.file:
                for part in _iter_leaf_names(name, declaration.item, ()):
                    self.inputs.setdefault(part, {})
                    limits.COLUMNS.check(len(self.inputs), location)
        for name in types.used:
            with graph.collect_errors(name, graph.inputs[name].element.location):
                self.inputs[name] = self._declare_input(name)
        for name in [n for n, keys in self.inputs.items() if not keys]:
            if name in graph.owners or any(used.startswith(f"{name}.") for used in types.used):
                del self.inputs[name]

    @property
    def optional(self) -> set[str]:
        return {
            name for name, keys in self.inputs.items() if self._is_lenient or "optional" in keys
        }

    def read_allowed_tests(self, item: Item) -> AstNode | None:
        allowed = read_allowed_values(self._scope, item.allowed)
        return allowed.syntax if allowed else None

    def _declare_input(self, name: str) -> dict[str, Any]:
        declaration, type = self.graph.inputs[name], self.types.known[name]
        is_integer, element = name in self.types.integer_inputs, declaration.element
        keys: dict[str, Any] = {"type": "integer" if is_integer else type.name}
        columns = self.columns[name]
        declared = read_allowed_values(self._scope, declaration.item.allowed)
        allowed = [declared] if declared else [x.allowed for x in columns if x.allowed]
        # One table's list of values does not bind the others, nor any formula. Camunda's engine
        # does not look at it at all.
        ignored = self._is_lenient and self._scope.dmn_file.engine.is_camunda
        binding = bool(declared) or (len(allowed) == self._use_counts[name] and not ignored)
        if parser := self.types.parsers.get(name):
            keys["normalize"] = False
            self._require_duration(name, parser, declared)
        elif type is TEXT:
            keys |= self._declare_values(name, allowed, declared, binding or not self._is_lenient)
            if declared and not is_enumeration(declared.syntax):
                self._add_precondition(name, [declared.syntax])
            # An engine compares text exactly. An export reads back as the model that it came from.
            if not self.graph.options.is_export or element.get_own("normalize") == "false":
                keys["normalize"] = False
            if case := element.get_own("case"):
                keys["open"] = keys["type"] == "text"
                keys["type"] = "text" if case == "sensitive" else "category"
        elif allowed and binding and type.is_ordered:
            keys |= self._declare_bounds(name, allowed)
        optional = element.get_own("optional")
        if optional == "true" or (not optional and name in self.nullable):
            keys["optional"] = True
        if element.tag == "inputData":
            return keys | read_extension_keys(element, keys["type"])
        label = next(filter(None, (column.element.get("label") for column in columns)), name)
        return keys if label == name else keys | {"label": label}

    def _require_duration(self, name: str, parser: str, allowed: Entry | None) -> None:
        """Require that the text `name` is a duration that passes `allowed`.

        If the options are lenient, text that is no duration counts as null.
        """
        is_parsed = make_node("!=", make_name(parser), NULL)
        if name in self.nullable:
            is_parsed = make_node("or", make_node("=", make_name(name), NULL), is_parsed)
        if not self._is_lenient:
            self.preconditions.append(is_parsed)
        if allowed:
            self._add_precondition(name, [allowed.syntax])
            self.preconditions[-1] = substitute(self.preconditions[-1], {name: make_name(parser)})

    def _declare_values(
        self, name: str, allowed: Sequence[Entry], declared: Entry | None, binding: bool
    ) -> dict[str, Any]:
        cells = [cell for column in self.columns[name] for cell in column.cells if cell]
        tested = find_strings(dict.fromkeys(entry.syntax for entry in cells))
        listed = find_strings(entry.syntax for entry in allowed)
        if not (allowed and binding and all(is_enumeration(entry.syntax) for entry in allowed)):
            return {"values": tested} if tested else {}
        unlisted = [text for text in tested if text not in listed]
        if unlisted and declared:
            cell = next(entry for entry in cells if unlisted[0] in find_strings([entry.syntax]))
            problem = f"{quote(unlisted[0])} is not among the allowed values"
            raise RulegenError(problem, f"Write one of {', '.join(listed)}.", cell.location)
        if unlisted:
            more = format_truncated([*map(quote, unlisted)], 8)
            note = f"Cells of {quote(name)} name {more}, beyond its listed values."
            self.graph.notes.append(note)
        self.allowed[name] = [make_node("group", *map(make_literal, (*listed, *unlisted)))]
        return {"type": "category", "values": [*listed, *unlisted]}

    def _declare_bounds(self, name: str, allowed: Sequence[Entry]) -> dict[str, str]:
        """Return the limits of input `name`, and add a precondition if they allow too much."""
        cells, type = [*dict.fromkeys(entry.syntax for entry in allowed)], self.types.known[name]
        for test in (test for cell in cells for test in cell.operands if "?" not in test.names):
            self.types.require(test, type, name)
        bounds = declare_bounds(INTEGER if name in self.types.integer_inputs else type, cells)
        self.allowed[name] = cells
        if not bounds.is_exact:
            self._add_precondition(name, cells)
        return bounds.keys

    def _add_precondition(self, name: str, cells: Sequence[AstNode]) -> None:
        """Require that input `name` is null, or passes the unary tests in one of `cells`."""
        tests = (
            [make_null_test(make_name(name))] if self._is_lenient or name in self.nullable else []
        )
        tests += (build_allowed_test(make_name(name), cell) for cell in cells)
        self.preconditions.append(self.types.nested.quantify(name, join_conditions("or", tests)))


def build_allowed_test(value: AstNode, cell: AstNode) -> AstNode:
    """Return the condition that `value` passes the unary tests in `cell`."""
    conditions = [test for test in cell.operands if is_condition(test, "?")]
    if others := [test for test in cell.operands if test not in conditions]:
        conditions.append(make_node("in", SUBJECT, make_node("group", *others)))
    test = substitute(join_conditions("or", conditions), {"?": value})
    return make_node("not", test) if cell.operator == "not" else test


def is_enumeration(tests: AstNode) -> bool:
    """Whether allowed values are just a list of constants."""
    values = [get_constant(test) for test in tests.operands if not is_null(test)]
    return tests.operator == "group" and bool(values) and None not in values


def read_extension_keys(element: Element, type: str | None) -> dict[str, Any]:
    """Return what rulegen's own attributes say of an input or a result."""
    keys = {key: element.get_own(key) for key in ("type", "places", "label", "question")}
    if (keys["type"], type) not in {("integer", "number"), ("ordered", "category")}:
        del keys["type"]
    return {key: value for key, value in keys.items() if value}


def _iter_leaf_names(name: str, item: Item, ancestors: Collection[Element]) -> Iterator[str]:
    """Yield the path of each scalar field of input `name`. A recursive type is not expanded."""
    if not item.components or item.unsupported or item.depth:
        yield name
        return
    for key, element in item.components.items():
        if element not in ancestors:
            path, component = clean_text(f"{name}.{key}"), item.get_component(key)
            yield from _iter_leaf_names(path, component, (*ancestors, element))


def _find_null_tested_names(graph: Graph, callees: CalleeUses) -> set[str]:
    """Return the names that a cell or a formula compares with null, directly or by an alias."""
    names = {*callees.null_tested}
    for step in reversed(graph.steps.values()):
        expressions = {entry.syntax for entry in step.entries}
        for column in step.inputs:
            tests = make_node("group", *column.tests)
            expressions.add(make_node("in", make_name(column.name), tests))
        for node in (*expression.walk() for expression in expressions):
            sides = [*node.operands] if node.operator in {"=", "!=", "in"} else []
            if node.operator == "in":
                sides[1:] = map(unwrap_limit, sides[1].operands)
            if any(map(is_null, sides)):
                shapes = (*iter_alternatives(graph.shapes.get(side)) for side in sides)
                names.update(shape.value for shape in shapes if shape.operator == "name")
        formula = step.formula.syntax if isinstance(step, FormulaStep) else None
        if formula and step.name in names and not formula.operands:
            names.update(formula.names)
    return names
