"""Reads boxed expressions into the graph.

Each entry of a context becomes a step, and so does each argument and result of an inlined call.
"""

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError, suggest_match
from rulegen.expr.parsing.syntax import NULL, AstNode, make_node
from rulegen.frontend.dmn import extension
from rulegen.frontend.dmn.boxed_lists import BOXES, read_list_box, read_table_box
from rulegen.frontend.dmn.calls.library import CALLS, Definition
from rulegen.frontend.dmn.datatypes.conformance import (
    conform_result,
    require_components,
)
from rulegen.frontend.dmn.datatypes.items import resolve_type_ref
from rulegen.frontend.dmn.engines import DROOLS
from rulegen.frontend.dmn.feel.composites import CompositeBuilder, check_size, to_node
from rulegen.frontend.dmn.feel.expressions import read_expression
from rulegen.frontend.dmn.feel.no_match import read_list_normalization
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.definitions import get_feel_name
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import (
    REFUSED,
    Function,
    Graph,
    Record,
    Value,
    create_unsupported_error,
    get_step_name,
)

_LEVELS = CALLS._replace(unit="levels in a structure")


def read_box(scope: FeelScope, parent: Element, name: str, typed: Element | None = None) -> Value:
    """Return the value of the boxed expression in `parent`. Its last step may take `name`."""
    with scope.graph.collect_errors(scope.decision, parent.location):
        if (box := parent.find(*BOXES)) is None:
            problem = f"this {parent.tag} has no logic"
            remedy = "Give it a table or an expression, or name others with `--outcome`."
            raise RulegenError(problem, remedy)
        return _read_expression(scope, box, name, typed or parent)
    return REFUSED


def _read_expression(scope: FeelScope, box: Element, name: str, typed: Element) -> Value:
    """Return the value of `box`. `typed` may declare its type, and names a function."""
    match box.tag:
        case "literalExpression":
            text = box.find_text("text")
            table = read_list_normalization(text, scope.names, scope.graph, name)
            return table or read_expression(scope, box, name)
        case "decisionTable":
            declared = resolve_type_ref(scope.dmn_file, typed if typed.tag == "variable" else None)
            return read_table_box(scope, box, name, declared)
        case "context":
            return _read_context(scope, box, name)
        case "invocation":
            value = _read_invocation(scope, box, name)
            return conform_result(scope, value, resolve_type_ref(scope.dmn_file, box), name, box)
        case "functionDefinition":
            return read_function(scope, box, get_feel_name(typed))
        case "conditional":
            parts = (box.find(tag) or box for tag in ("if", "then", "else"))
            values = (_read_nested_box(scope, x, f"{name}.{x.tag}") for x in parts)
            builder = CompositeBuilder(scope)
            return builder.choose(*map(builder.to_node, values))

    def read_item(inner: FeelScope, item: Element) -> Value:
        if item.tag == "literalExpression":
            return read_expression(inner, item)
        return _read_expression(inner, item, scope.graph.reserve_name(f"{name}.item"), item)

    return read_list_box(scope, box, read_item)


def _read_nested_box(scope: FeelScope, parent: Element, stem: str) -> Value:
    return read_box(scope, parent, scope.graph.reserve_name(stem))


def bind_step(scope: FeelScope, value: Value, name: str, element: Element) -> Value:
    """Return `value` as the result of a step called `name`. A list keeps its own step."""
    if isinstance(value, Function) or value == REFUSED:
        return value
    if name in scope.graph.steps:
        if isinstance(value, Record) or get_step_name(value):
            return value
        name = scope.graph.reserve_name(name)  # `value` converts the result of that step.
    item = resolve_type_ref(scope.dmn_file, element.find("variable"))
    # Drools checks no type within a context, and files there have wrong ones.
    if element.tag == "decision" or item.depth or scope.dmn_file.engine is not DROOLS:
        value = CompositeBuilder(scope).convert(value, item)
    if isinstance(value, Record):
        with scope.graph.collect_errors(scope.decision, element.location):
            require_components(scope, value, item, name)
        members = dict(value.members)
        for key, member in value.members.items():
            if not (_is_step(scope.graph, member, f"{name}.") or value.table_name):
                step_name = scope.graph.reserve_name(f"{name}.{key}")
                members[key] = bind_step(scope, member, step_name, element.find(*BOXES) or element)
        return replace(value, members=members)
    assert isinstance(value, AstNode)
    if scope.graph.find_list_table(value) or scope.graph.shapes.find_free_locals(value):
        return check_size(value)
    declaration = scope.graph.inputs.get(value.value) if value.operator == "name" else None
    if declaration and declaration.item.components and not declaration.item.depth:
        keys = declaration.item.components
        scope.graph.copied_records.add(value.value)
        parts = {key: scope.graph.shapes.add_field(value.value, key) for key in keys}
        _LEVELS.check(value.value.count("."), declaration.element.location)
        return bind_step(scope, Record(parts), name, element)
    return scope.graph.add_formula(name, value, element.find(*BOXES) or element, item.type)


def _read_context(scope: FeelScope, context: Element, name: str) -> Value:
    entries, members = context.find_all("contextEntry"), {}
    result = next((entry for entry in entries if not entry.find("variable")), None)
    literal = result and result.find("literalExpression")
    # The entry that is given as the result needs no name of its own.
    last = " ".join(literal.find_text("text").split()) if literal else None
    for entry in (entry for entry in entries if entry is not result):
        key, step_name = get_feel_name(entry), name
        if key != last or name in scope.graph.steps:
            step_name = scope.graph.reserve_name(f"{name}.{key}")
        value = read_box(scope, entry, step_name, entry.find("variable"))
        is_alias = result and isinstance(value, AstNode) and value.operator == "name"
        members[key] = value if is_alias else bind_step(scope, value, step_name, entry)
        scope = scope.bind({key: members[key]})
    return read_box(scope, result, name) if result else Record(members)


# Functions


def _read_invocation(scope: FeelScope, invocation: Element, name: str) -> Value:
    function = read_box(scope, invocation, name)
    if function == REFUSED:
        return REFUSED
    if not isinstance(function, Function):
        construct = "an invocation of anything but a function of the model's own"
        raise create_unsupported_error(construct)
    arguments: dict[str, Value] = {}
    for binding in invocation.find_all("binding"):
        key = get_feel_name(binding.find("parameter") or binding)
        if key not in function.parameters:
            problem = f"{quote(function.name)} has no parameter {quote(key)}"
            remedy = f"{suggest_match(key, function.parameters)}Correct the binding, or remove it."
            raise RulegenError(problem, remedy, binding.location)
        if binding.find(*BOXES):
            step_name = scope.graph.reserve_name(f"{name}.{key}")
            value = read_box(scope, binding, step_name)
            arguments[key] = _bind_if_computed(scope, value, step_name, binding)
    return function.call([arguments.get(key, NULL) for key in function.parameters], name)


def _bind_if_computed(scope: FeelScope, value: Value, name: str, element: Element) -> Value:
    """Return `value`, bound to a step if it is computed, so that its uses share the work."""
    computed = isinstance(value, AstNode) and value.operands
    return bind_step(scope, value, name, element) if computed else value


def read_function(outer: FeelScope, element: Element, title: str) -> Function:
    kinds = (v for k, v in element.attributes.items() if k.split()[-1] == "kind")
    if (kind := next(kinds, "FEEL")) not in {"FEEL", "F"}:
        raise create_unsupported_error(f"the {kind} function {quote(title)}", element.location)
    formal = element.find_all("formalParameter")
    parameters = {get_feel_name(x): resolve_type_ref(outer.dmn_file, x) for x in formal}
    body = element.find("literalExpression")
    if builtin := body and extension.find_builtin([*parameters], body.find_text("text")):

        def call(arguments: list[Value], _: str) -> Value:
            return make_node(builtin, *map(to_node, arguments))

        return Function(title, (*parameters,), call, call)

    def read_body(scope: FeelScope, arguments: dict[str, Value], name: str) -> Value:
        name = name or scope.graph.reserve_name(title)
        inner = scope.bind(bind_arguments(scope, arguments, name, element))
        value = read_box(inner, element, name)
        item = resolve_type_ref(scope.dmn_file, element.find(*BOXES))
        value = conform_result(scope, value, item, title, element)
        return _bind_if_computed(scope, value, name, element)

    definition = Definition(element, title, element, outer, parameters, read_body)
    return outer.graph.library.define(definition)


def bind_arguments(
    scope: FeelScope, arguments: dict[str, Value], name: str, element: Element
) -> dict[str, Value]:
    """Return `arguments` with a step for each that is computed, in the call `name`."""
    return {
        key: bind_step(scope, value, scope.graph.reserve_name(f"{name}.{key}"), element)
        if isinstance(value, AstNode) and value.operands
        else value
        for key, value in arguments.items()
    }


def _is_step(graph: Graph, value: Value, prefix: str) -> bool:
    """Whether `value` is made of steps of `graph` whose names start with `prefix`."""
    if isinstance(value, Record):
        return all(_is_step(graph, member, prefix) for member in value.members.values())
    name = get_step_name(value) if isinstance(value, AstNode) else ""
    return name.startswith(prefix) and name in graph.owners
