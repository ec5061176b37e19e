"""A function with a graph of its own, whose inputs are its parameters."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.data import limits
from rulegen.expr.parsing.syntax import AstNode, make_name, make_node
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.datatypes.nested_inputs import NestedInputs
from rulegen.frontend.dmn.datatypes.shapes import (
    GraphShapes,
    get_innermost_shape,
    get_item_shape,
    is_list_shape,
)
from rulegen.frontend.dmn.feel.composites import CompositeBuilder, to_node
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import Graph, InlineOnlyError, Input, Record, Step, Value


class Binding(NamedTuple):
    """The scalar input `name` of a routine, and the `shape` that a caller passes for it."""

    routine: Routine
    name: str
    shape: AstNode


class Routine:
    """The function `name` of the spec. `value` is what `element` gave when read in `scope`."""

    def __init__(self, name: str, element: Element, scope: FeelScope, value: Value) -> None:
        self.name, self.element, self.graph, self._value = name, element, scope.graph, value
        self.final = self._add_final_step(CompositeBuilder(scope), value)
        self.results: dict[str, AstNode] = {}
        """The shape of each scalar in the result, by the name that callers' shapes have for it."""
        self.result_shape = self._add_results(self.graph.shapes.get(make_name(self.final)), 0)
        self.graph.prune([self.final])
        self._nested = nested = NestedInputs(self.graph, self.graph.list_used_inputs())
        self.scalars: dict[str, list[str]] = {}
        """The scalar inputs in each parameter of the spec's function."""
        for scalar in sorted(nested.scalars, key=self._get_position):
            root = nested.list_ancestors(scalar)[0]
            self.scalars.setdefault(root if root in nested.roots else scalar, []).append(scalar)
        self.nullable: set[str] = set()
        """The scalar inputs for which some call has been found to pass null."""

    @cached_property
    def formats_text(self) -> bool:
        """Whether it calls `string`, directly or through another routine."""
        entries = {*(x.syntax for x in step.entries) for step in self.graph.steps.values()}
        return any(node.operator == "string" for entry in entries for node in entry.walk()) or any(
            callee.formats_text for callee, _ in iter_calls(self.graph)
        )

    def _get_position(self, scalar: str) -> int:
        return [*self.graph.inputs].index(self._nested.list_ancestors(scalar)[0])

    # The result

    def _add_final_step(self, builder: CompositeBuilder, value: Value) -> str:
        """Return the step that gives `value`, which is added unless there is one."""
        _require_plain(builder, value)
        if isinstance(value, Record) and value.table_name:
            results = self.graph.steps[value.table_name].results
            if results == [f"{value.table_name}.{key}" for key in value.members]:
                return value.table_name
        node = builder.to_node(value)
        if node.operator == "name" and node.value in self.graph.steps:
            return str(node.value)
        is_free = self.name not in self.graph.owners and self.name not in self.graph.inputs
        is_named = is_free and not isinstance(value, Record)
        name = self.name if is_named else self.graph.reserve_name("result")
        self.graph.add_formula(name, node, self.element)
        return name

    def _add_results(self, shape: AstNode, depth: int) -> AstNode:
        """Return `shape` with a name of `results` in place of each scalar."""
        limits.NESTING.check(depth, self.element.location, self.name)
        shapes = self.graph.shapes
        if is_list_shape(shape):
            return make_node("list", self._add_results(get_item_shape(shape), depth + 1))
        if not depth and isinstance(self._value, Record) and self.final == self._value.table_name:
            shape = to_node(self._value)
        if keys := shapes.list_keys(shape):
            fields = (self._add_results(shapes.select_field(shape, x), depth + 1) for x in keys)
            return AstNode("record", (*fields,), (*keys,))
        self.results[name := f"`{self.name}` result {len(self.results)}"] = shape
        return make_name(name)

    def unpack_result(self, result: AstNode) -> Value:
        """Return `result`, which holds what a call gives, as a context if the function has one."""

        def unpack(node: AstNode, value: Value) -> Value:
            if not isinstance(value, Record) or value.table_name:
                return node
            members = value.members.items()
            return Record({key: unpack(AstNode("path", (node,), key), x) for key, x in members})

        return unpack(result, self._value)

    # Calls

    def build_call(self, scope: FeelScope, arguments: Mapping[str, Value]) -> AstNode:
        """Return the call in `scope` that passes `arguments`, by the names of the parameters."""
        builder, operands = CompositeBuilder(scope), []
        for parameter in self.scalars:
            root, *keys = self._nested.list_keys(parameter)
            # Any other input, such as the date of `today()`, is the caller's too.
            value = arguments.get(root) or scope.graph.add_input(root, self.graph.inputs[root])
            for record, key in zip(self._nested.list_ancestors(parameter), keys, strict=False):
                self._check_record(builder, record, value)
                value = builder.select_field(value, key)
            operands.append(self._build_argument(builder, parameter, value))
        call = AstNode("call", (*operands,), (self.name, (None,) * len(operands)))
        for _, name, shape in self.iter_bindings(builder.shapes, call):
            root, *keys = self._nested.list_keys(name)
            expected = self.graph.shapes.select_path(self.graph.shapes.get(make_name(root)), keys)
            has_fields = builder.shapes.list_keys(get_innermost_shape(shape))
            if has_fields or _count_lists(shape) != _count_lists(expected):
                raise InlineOnlyError
        return call

    def _check_record(self, builder: CompositeBuilder, name: str, value: Value) -> None:
        """Raise if `value` can be null, unless the function reads only fields of input `name`."""
        if name in self._nested.required:
            _require_plain(builder, value)

    def _build_argument(self, builder: CompositeBuilder, name: str, value: Value) -> AstNode:
        """Return `value` for the input `name`. Of a record, only the fields in use are passed."""
        fields = self._nested.list_needed_fields(name)
        if not fields or self.graph.inputs[name].item.depth:
            _require_plain(builder, value)
            return builder.to_node(value)
        self._check_record(builder, name, value)
        if builder.shapes.is_list(builder.to_node(value)):
            raise InlineOnlyError
        operands = (
            self._build_argument(builder, field, builder.select_field(value, key))
            for key, field in fields.items()
        )
        return AstNode("record", (*operands,), (*fields,))

    def iter_bindings(self, shapes: GraphShapes, call: AstNode) -> Iterator[Binding]:
        """Yield what `call`, in the graph of `shapes`, passes for each scalar input."""
        for (parameter, scalars), operand in zip(self.scalars.items(), call.operands, strict=True):
            depth = len(self._nested.list_keys(parameter))
            for scalar in scalars:
                keys = self._nested.list_keys(scalar)[depth:]
                yield Binding(self, scalar, shapes.select_path(shapes.get(operand), keys))


def add_parameter(
    graph: Graph, name: str, declaration: Input, caller: GraphShapes, shape: AstNode
) -> AstNode:
    """Add the input `name` to `graph`. A list or a record has the structure of `shape`."""
    depth, shape = _count_lists(shape), get_innermost_shape(shape)
    keys, item = caller.list_keys(shape), declaration.item
    source = caller.find_input(shape)
    if source and source.item.components:
        item, keys = source.item, []
    elif keys or (depth and item.components):
        item = Item()
    graph.inputs[name] = replace(declaration, item=replace(item, depth=depth))
    for key in keys:
        field, path = Input(Item(), declaration.element), graph.shapes.add_field(name, key).value
        add_parameter(graph, path, field, caller, caller.select_field(shape, key))
    return make_name(name)


def iter_calls(
    graph: Graph, steps: Iterable[Step] | None = None
) -> Iterator[tuple[Routine, AstNode]]:
    """Yield each distinct call in `steps`, by default all of `graph`, after its routine."""
    if not graph.library.routines:
        return
    expressions: list[AstNode] = []
    for step in graph.steps.values() if steps is None else steps:
        expressions += filter(None, [graph.null_conditions.get(step.name)])
        expressions += (entry.syntax for entry in step.entries if "?" not in entry.syntax.names)
        expressions += (*column.tests for column in step.inputs)
    nodes = (*expression.walk() for expression in dict.fromkeys(expressions))
    for call in dict.fromkeys(node for node in nodes if node.operator == "call"):
        yield graph.library.routines[call.value[0]], call


def _require_plain(builder: CompositeBuilder, value: Value) -> None:
    """Raise if `value` has a function, or a list or a context that can be null."""
    if isinstance(value, Record) and not value.table_name:
        for key, member in value.members.items():
            if "." in key:
                raise InlineOnlyError
            _require_plain(builder, member)
        return
    node = builder.to_node(value)
    if builder.shapes.is_composite(node) and builder.split_guard(node)[0]:
        raise InlineOnlyError


def _count_lists(shape: AstNode) -> int:
    return 1 + _count_lists(get_item_shape(shape)) if is_list_shape(shape) else 0
