"""Reads the text of an expression or a cell as an AST whose names are those of the policy."""

import re
from collections.abc import Sequence

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.expr.library.builtins import FEEL_NAMES, FUNCTIONS
from rulegen.expr.library.macros import inline_call, spread_list
from rulegen.expr.parsing.arguments import order_arguments
from rulegen.expr.parsing.syntax import (
    LOOPS,
    NULL,
    UNARY_TESTS,
    AstNode,
    flatten_tests,
    is_null,
    join_conditions,
    make_literal,
    make_node,
)
from rulegen.frontend.dmn.calls.library import Definition
from rulegen.frontend.dmn.datatypes.items import Item, resolve_type_name
from rulegen.frontend.dmn.engines import CAMUNDA_7, STANDARD, Engine
from rulegen.frontend.dmn.feel.composites import CompositeBuilder, Reader, check_size
from rulegen.frontend.dmn.feel.context_functions import CONTEXT_FUNCTIONS
from rulegen.frontend.dmn.feel.list_functions import LIST_FUNCTIONS
from rulegen.frontend.dmn.feel.parameters import order_feel_arguments
from rulegen.frontend.dmn.feel.scalar_functions import (
    CLOCKS,
    SCALAR_FUNCTIONS,
    read_clock,
    read_property,
    search_list_text,
)
from rulegen.frontend.dmn.feel.scope import FeelScope, NameResolver
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import REFUSED, Function, Record, Value, create_unsupported_error

_COMPOSITE_FUNCTIONS = LIST_FUNCTIONS | CONTEXT_FUNCTIONS
_FUNCTION_HEADER = re.compile(r"function\s*\(([^)]*)\)")
_POSITIONS = {"name", "+", "-", "*", "negate"}
"""In a filter, these give a position, unless the items are declared to have such fields."""
_PORTABLE_SCRIPT = re.compile(r'[A-Za-z_]\w*(\.[A-Za-z_]\w*)*|-?(0|[1-9]\d*)(\.\d+)?|"[^"\\$#]*"')
"""A path or a constant, which means the same in FEEL as in any scripting language."""


def read_expression(scope: FeelScope, element: Element, name: str = "", text: str = "") -> Value:
    """Return the value of `text`, or of `element`'s. If it is just a call, its step gets `name`."""
    if not (text := text or element.find_text("text")):
        return NULL
    with scope.graph.collect_errors(scope.decision, element.location):
        is_camunda, language = scope.dmn_file.engine.is_camunda, _get_language(scope, element)
        if is_camunda and text[:2] in {"${", "#{"} and text.endswith("}"):
            text, language = text[2:-1].strip(), "JUEL"
        if language and not _PORTABLE_SCRIPT.fullmatch(text):
            raise create_unsupported_error(f"a script in {language}")
        return _Resolver(scope, element).resolve(scope.parse(text, juel=is_camunda), name)
    return REFUSED


def read_scalar(scope: FeelScope, element: Element, text: str = "") -> AstNode:
    """Return an expression that must be no function. A context becomes a record."""
    with scope.graph.collect_errors(scope.decision, element.location):
        return CompositeBuilder(scope).to_node(read_expression(scope, element, text=text))
    return REFUSED


def read_unary_tests(scope: FeelScope, element: Element) -> AstNode:
    """Return a cell as a `group` of tests, or as a `not` of them."""
    with scope.graph.collect_errors(scope.decision, element.location):
        if language := _get_language(scope, element):
            raise create_unsupported_error(f"a script in {language}")
        text, resolver = element.find_text("text"), _Resolver(scope, element)
        # Camunda 7's first FEEL engine translated each cell to JUEL.
        tests = scope.parse(
            text, "cell", juel=scope.dmn_file.engine is CAMUNDA_7 and "==" not in text
        )
        if len(tests.operands) == 1 and tests.operands[0].operator == "not":
            tests = tests.operands[0]
        return make_node(tests.operator, *resolver.resolve_tests(*tests.operands))
    return make_node("group", REFUSED)


def _get_language(scope: FeelScope, element: Element) -> str:
    """Return the quoted name of the language of `element`, or an empty string for FEEL."""
    language = element.get("expressionLanguage") or scope.dmn_file.root.get("expressionLanguage")
    if "b-feel" in language.lower():
        problem = "rulegen does not support B-FEEL, which has other results where FEEL has null"
        raise RulegenError(problem, "Remove `expressionLanguage`, so that engines read it as FEEL.")
    return quote(language) if language and "feel" not in language.lower() else ""


class _Resolver:
    """Replaces the names and calls in the AST of `element` by their values."""

    def __init__(self, scope: FeelScope, element: Element) -> None:
        self.scope, self.element, self.builder = scope, element, CompositeBuilder(scope, element)

    def resolve(self, node: AstNode, name: str = "") -> Value:
        """Return the value of `node`. If it is just a call, its step gets `name`."""
        match node.operator, node.operands:
            case "constant", _:
                return make_literal(node.value)
            case "name", _:
                return NameResolver(self.scope, self.element).resolve(node.value)
            case "group", [only]:
                return self.resolve(only, name)
            case "path", [source]:
                return self._resolve_path(source, node.value)
            case "call", _:
                return self._resolve_call(node, name)
            case "record", _:
                return self._resolve_context(node)
            case "lambda", _:
                return self._resolve_function(node, name)
            case "filter", [source, test]:
                has_open_fields = "item" not in test.names and test.operator not in _POSITIONS
                return self.builder.filter(
                    self.resolve(source), self._create_reader(test), has_open_fields
                )
            case operator, [*sources, body] if operator in LOOPS:
                sources = [_to_through(x, self.scope.dmn_file.engine) for x in sources]
                variables = [*zip(node.value, map(self._create_reader, sources), strict=True)]
                return self.builder.loop(operator, variables, self._create_reader(body))
            case operator, operands if operator in _COMPOSITE_FUNCTIONS:
                node = spread_list(node) if operator not in {"all", "any"} else node
                operands = order_feel_arguments(
                    operator, [None] * len(node.operands), node.operands
                )
                if REFUSED in (arguments := [*map(self.resolve, operands)]):
                    return REFUSED
                return _COMPOSITE_FUNCTIONS[operator](self.builder, operator, arguments)
        return self._resolve_operation(node)

    def _create_reader(self, node: AstNode) -> Reader:
        return lambda scope: _Resolver(scope, self.element).resolve(node)

    def _resolve_scalars(self, *nodes: AstNode) -> tuple[AstNode, ...]:
        return tuple(self.builder.to_node(self.resolve(node)) for node in nodes)

    def resolve_tests(self, *tests: AstNode) -> list[AstNode]:
        """Return the alternatives `tests`, with nested lists and groups flattened."""
        return [
            AstNode(test.operator, self._resolve_scalars(*test.operands), test.value)
            if test.operator in UNARY_TESTS
            else self.builder.to_node(self.resolve(test))
            for test in flatten_tests(*tests)
        ]

    def _resolve_path(self, source: AstNode, key: str) -> Value:
        """Return the field `key` of a context, or else a property such as the year of a date."""
        value = self.resolve(source)
        if isinstance(value, AstNode) and (part := read_property(self.builder, value, key)):
            return part
        if (
            f".{key}" not in FEEL_NAMES
            or isinstance(value, Record)
            or self.builder.has_field(value, key)
        ):
            return self.builder.select_field(value, key)
        if self.builder.shapes.is_list(node := self.builder.to_node(value)):
            return self.builder.select_field(node, key)
        return make_node(FEEL_NAMES[f".{key}"], node)

    def _resolve_context(self, node: AstNode) -> Record:
        members: dict[str, Value] = {}
        for key, operand in zip(node.value, node.operands, strict=True):
            resolver = _Resolver(self.scope.bind(members), self.element)
            members[key] = check_size(
                resolver.resolve(operand, key if operand.operator == "lambda" else "")
            )
        return Record(members)

    def _resolve_function(self, node: AstNode, name: str) -> Function:
        def read_body(scope: FeelScope, arguments: dict[str, Value], _: str) -> Value:
            return check_size(self._create_reader(node.operands[0])(scope.bind(arguments)))

        key, title = (self.element, node), name.rpartition(".")[2] or "function"
        # The AST has only the names of the parameters.
        header = _FUNCTION_HEADER.match(self.element.find_text("text"), node.offset)
        type_names = [x.partition(":")[2].strip() for x in header[1].split(",")] if header else []
        items = (resolve_type_name(self.scope.dmn_file, type_name) for type_name in type_names)
        parameters = dict.fromkeys(node.value, Item()) | dict(zip(node.value, items, strict=False))
        definition = Definition(key, title, self.element, self.scope, parameters, read_body)
        return self.scope.graph.library.define(definition)

    def _resolve_call(self, node: AstNode, name: str) -> Value:
        """Return the call `node`, whose function has a line for each part of its path."""
        path, labels = node.value
        root, *keys = path.splitlines()
        function = self.scope.names[root]() if root in self.scope.names else None
        if not (keys or isinstance(function, Function)) and root in CLOCKS:
            return self.resolve(make_node(root, *node.operands))
        if not (keys or isinstance(function, Function)) and (
            root in FUNCTIONS or root in _COMPOSITE_FUNCTIONS or root in SCALAR_FUNCTIONS
        ):
            return self.resolve(make_node(root, *order_feel_arguments(root, labels, node.operands)))
        for key in keys:
            function = function.members.get(key) if isinstance(function, Record) else function
        if function == REFUSED:
            return REFUSED
        if not isinstance(function, Function):
            raise create_unsupported_error(quote(f"{'.'.join((root, *keys))}()"))
        operands = order_arguments(function.name, function.parameters, labels, node.operands)
        return function.call([*map(self.resolve, operands)], name)

    def _resolve_operation(self, node: AstNode) -> AstNode:
        builder = self.builder
        match operator := node.operator, node.operands:
            case "in", [subject, test]:
                (subject,) = self._resolve_scalars(subject)
                return make_node("in", subject, make_node("group", *self.resolve_tests(test)))
            case _ if operator in CLOCKS:
                order_arguments(operator, (), [None] * len(node.operands), node.operands)
                return read_clock(builder, operator, self.element)
            case _ if operator in SCALAR_FUNCTIONS:
                nodes = order_feel_arguments(operator, [None] * len(node.operands), node.operands)
                return SCALAR_FUNCTIONS[operator](builder, self._resolve_scalars(*nodes))
            case "group" | "limit" | "range", _:
                raise create_unsupported_error("a range or a unary test as a value")
        match operator, operands := self._resolve_scalars(*node.operands):
            case "if", _:
                return builder.choose(*operands)
            case (
                "=" | "!=",
                [other, AstNode("constant", _, None)] | [AstNode("constant", _, None), other],
            ) if builder.shapes.is_composite(other):
                return builder.compare_with_null(operator, other)
            case "get or else", [value, default] if any(map(builder.shapes.is_composite, operands)):
                if builder.shapes.is_list(default) and not builder.shapes.is_list(value):
                    builder.shapes.infer_list(value)
                return builder.choose(builder.compare_with_null("=", value), default, value)
            case "contains", [items, part] if items == self.scope.text_list:
                return search_list_text(builder, items, part)
            case "negate", [AstNode("constant", _, float(number))]:
                return make_literal(0 - number)
            case "and", _:
                return join_conditions("and", (x for x in operands if not _is_implied(x, operands)))
            case "odd" | "even", [number] if self.scope.dmn_file.engine.has_fractional_parity:
                # Unlike `=`, a range gives null for null.
                expected = make_literal(float(operator == "odd"))
                remainder = make_node("modulo", number, make_literal(2.0))
                return make_node("between", remainder, expected, expected)
        if operator in FUNCTIONS:
            operands = tuple(map(builder.to_item, operands))
        call = AstNode(operator, operands, node.value)
        # Only its definition shows when such a function gives null.
        if operator in FUNCTIONS and FUNCTIONS[operator].handles_null:
            return inline_call(call, (None,) * len(operands)) or call
        return call


def _to_through(source: AstNode, engine: Engine) -> AstNode:
    """Return `[1..n]`, as the source of a loop, as `1..n`. The standard has no such loop."""
    is_closed = source.operator == "range" and source.value == (">=", "<=")
    return (
        make_node("through", *source.operands) if is_closed and engine is not STANDARD else source
    )


def _is_implied(test: AstNode, others: Sequence[AstNode]) -> bool:
    """Return whether `test` is the `a != null` of `a != null and a.b != null`."""
    parent = _get_non_null_name(test) if test.operator == "!=" else ""
    return bool(parent) and any(_get_non_null_name(x).startswith(f"{parent}.") for x in others)


def _get_non_null_name(test: AstNode) -> str:
    """Return the name that is non-null where `test` is true, or an empty string."""
    match test.operator, test.operands:
        case "!=" | "=", [AstNode("name", _, name), AstNode("constant") as other]:
            return str(name) if is_null(other) == (test.operator == "!=") else ""
    return ""
