"""Expands the formulas in the table of builtins, a definition or a `null_if`, for one call."""

from collections.abc import Sequence
from functools import cache

from rulegen.expr.library.builtins import BUILTINS
from rulegen.expr.parsing.lexer import FormulaLexer
from rulegen.expr.parsing.parser import parse
from rulegen.expr.parsing.syntax import AstNode, make_literal, make_node
from rulegen.expr.type_checker import ArgumentTypes, Signature, check_call


def expand_macro(text: str, signature: Signature, arguments: Sequence[AstNode]) -> AstNode:
    """Return the formula `text` with `arguments` in place of the parameters of `signature`."""
    parameters = tuple(signature.overload.parameters)
    if signature.is_spread:
        arguments = [make_node("list", *arguments)]

    def expand(node: AstNode) -> AstNode:
        match node.operator, tuple(map(expand, node.operands)):
            case "name", _ if node.value in parameters:
                return arguments[parameters.index(node.value)]
            case "count", [AstNode("list", items)]:
                return make_literal(float(len(items)))
            case "group", [only]:
                return only
            case operator, operands:
                return spread_list(AstNode(operator, operands, node.value))

    return expand(_parse_macro(text, parameters))


def inline_call(call: AstNode, types: ArgumentTypes) -> AstNode | None:
    """Return the definition of the overload that `call` takes for `types`, if it has one."""
    signature = check_call(call.operator, types)
    definition = signature.overload.implementation
    return expand_macro(definition, signature, call.operands) if type(definition) is str else None


@cache
def _parse_macro(text: str, parameters: tuple[str, ...]) -> AstNode:
    return parse(FormulaLexer(parameters).tokenize(text))


def spread_list(node: AstNode) -> AstNode:
    """Return a variadic call such as `min([a, b])` as `min(a, b)`, and any other `node` as is."""
    match node.operands:
        case [AstNode("list", items)] if items and (builtin := BUILTINS.get(node.operator)):
            if any(overload.is_variadic for overload in builtin.overloads):
                return AstNode(node.operator, items, offset=node.offset)
    return node
