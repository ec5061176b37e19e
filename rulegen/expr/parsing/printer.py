"""Prints an AST as text that FEEL and rulegen's formulas both parse the same way."""

import re
from decimal import Decimal
from typing import Any

from rulegen.datatypes.types import get_type_of
from rulegen.expr.library.builtins import FUNCTIONS, PROPERTIES
from rulegen.expr.parsing.syntax import LOOPS, ORDERINGS, AstNode
from rulegen.expr.parsing.tokens import KEYWORDS

_IF, _OR, _AND, _COMPARISON, _SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(9)
_PRECEDENCES = {
    **dict.fromkeys(("=", "!=", *ORDERINGS), _COMPARISON),
    "or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "**": _POWER,
}  # fmt: skip
_RESERVED = {*KEYWORDS, *LOOPS.values()}
_SPECIAL = re.compile(r'["\\\0-\x1f\ufffe\uffff]')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def print_expression(node: AstNode, min_precedence: int = _IF) -> str:
    """Return the formula or test `node`, in parentheses if it binds below `min_precedence`."""
    text, precedence = _print_node(node)
    return text if precedence >= min_precedence else f"({text})"


def _print_node(node: AstNode) -> tuple[str, int]:
    """Return the text of `node` and its precedence."""
    match operator := node.operator, node.operands:
        case "name", _:
            return node.value, _ATOM
        case "constant", _:
            text = format_literal(node.value)
            return text, _SIGNED if text.startswith("-") else _ATOM
        case "negate", [operand] if operand.operator in {"path", "filter", *PROPERTIES}:
            # Drools reads `-date(...).year` as the year of a negated date.
            return f"-({print_expression(operand)})", _SIGNED
        case "negate", [operand]:
            return f"-{print_expression(operand, _ATOM)}", _SIGNED
        case "if", [condition, then, otherwise]:
            start = f"if {print_expression(condition, _OR)} then {print_expression(then, _OR)}"
            return f"{start} else {print_expression(otherwise)}", _IF
        case "in", [subject, AstNode("group", [AstNode("range") as test]) | test]:
            text = f"{print_expression(subject, _SUM)} in {print_expression(test, _ATOM)}"
            return text, _IF  # Drools reads `x in [1..3] or y` as `x in ([1..3] or y)`.
        case "between" | "limit" | "range", operands:
            first, *rest = (print_expression(operand, _SUM) for operand in operands)
            if operator == "between":
                return f"{first} between {' and '.join(rest)}", _COMPARISON
            if operator == "limit":
                return f"{node.value} {first}", _IF
            opening, closing = "(["[node.value[0] == ">="], ")]"[node.value[1] == "<="]
            return f"{opening}{first}..{rest[0]}{closing}", _ATOM
        case "path" | "filter" | "record" | "call", _:
            return _print_atom(node), _ATOM
        case "for" | "some" | "every", [*sources, body]:
            pairs = zip(node.value, sources, strict=True)
            header = ", ".join(f"{_quote_name(n)} in {print_expression(x, _OR)}" for n, x in pairs)
            return f"{operator} {header} {LOOPS[operator]} {print_expression(body)}", _IF
        case "through", ends:
            return "..".join(print_expression(end, _SUM) for end in ends), _OR
        case "lambda", [body]:
            parameters = ", ".join(map(_quote_name, node.value))
            return f"function({parameters}) {print_expression(body)}", _IF
        case _, [duration] if operator.startswith("."):
            return f"{print_expression(duration, _ATOM)}{operator}", _ATOM
        case _, [date] if operator in PROPERTIES:
            return f"{print_expression(date, _ATOM)}.{operator}", _ATOM
        case _, [left, *others] if precedence := _PRECEDENCES.get(operator):
            is_chainable = precedence not in {_COMPARISON, _POWER}
            first = print_expression(left, precedence if is_chainable else precedence + 1)
            rest = [print_expression(operand, precedence + 1) for operand in others]
            return f" {operator} ".join((first, *rest)), precedence
    items = ", ".join(map(print_expression, node.operands))
    if operator == "list":
        return f"[{items}]", _ATOM
    return f"({items})" if operator == "group" else f"{operator}({items})", _ATOM


def _print_atom(node: AstNode) -> str:
    """Return the text of a path, a filter, a record or a call of a function of the spec."""
    if node.operator in {"path", "filter"}:
        source = print_expression(node.operands[0], _ATOM)
        if node.operator == "path":
            return f"{source}.{_quote_name(node.value)}"
        return f"{source}[{print_expression(node.operands[1])}]"
    labels = node.value if node.operator == "record" else node.value[1]
    entries = ", ".join(
        f"{_quote_name(label)}: {text}" if label else text
        for label, text in zip(labels, map(print_expression, node.operands), strict=True)
    )
    return f"{{{entries}}}" if node.operator == "record" else f"{node.value[0]}({entries})"


def _quote_name(name: str) -> str:
    """Return a local, a key or a field, in backticks unless it is plain words."""
    is_plain = re.fullmatch(r"[^\W\d]\w*(?: \w+)*", name)
    return name if is_plain and _RESERVED.isdisjoint(name.lower().split()) else f"`{name}`"


def format_literal(value: Any) -> str:
    if isinstance(value, str):
        return '"' + _SPECIAL.sub(escape_character, value) + '"'
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int | float):
        return f"{Decimal(repr(value + 0)).normalize():f}"
    (function,) = FUNCTIONS[get_type_of(value).name].feel_names
    return f'{function}("{value.isoformat()}")'


def escape_character(match: re.Match[str]) -> str:
    """Return the character that `match` has as an escape in a string literal."""
    units = match[0].encode("utf-16-be").hex(" ", 2).split()
    return _ESCAPES.get(match[0]) or "".join(f"\\u{unit}" for unit in units)
