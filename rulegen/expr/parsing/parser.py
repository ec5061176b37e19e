"""Parses a formula, or a cell that holds one, with a subset of the grammar of DMN's FEEL."""

from collections.abc import Iterable, Sequence
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

lazy import lark

from rulegen.expr.errors import FormulaError
from rulegen.expr.parsing.arguments import order_builtin_arguments
from rulegen.expr.parsing.syntax import LOOPS, AstNode
from rulegen.expr.parsing.tokens import KEYWORDS, Token
from rulegen.text import escape_controls

MAX_DEPTH = 64
_GRAMMAR = """
    ?formula: disjunction
    cell: _items

    ?disjunction: conjunction (OR conjunction)*
    ?conjunction: comparison (AND comparison)*
    ?comparison: sum | sum COMPARE sum -> binary | sum IN test | sum BETWEEN sum AND sum
    ?test: sum | COMPARE sum -> limit
    ?sum: product | sum (PLUS | MINUS) product -> binary
    ?product: signed | product (TIMES | DIVIDE) signed -> binary
    ?signed: power | MINUS signed -> negate
    ?power: part | part POWER signed -> binary
    ?part: atom | part PART | part FIELD -> path | part FILTER formula RIGHT -> filter
    ?atom: (NUMBER | TEXT | TRUE | FALSE | NULL) -> constant
        | NAME -> name
        | FUNCTION OPEN _arguments CLOSE -> builtin
        | CALL OPEN _arguments? CLOSE -> call
        | OPEN _items CLOSE -> group
        | (LEFT _items RIGHT | EMPTY) -> list
        | BEGIN entry (COMMA entry)* END -> record
        | (OPEN | LEFT | RIGHT) formula DOTS formula (CLOSE | RIGHT | LEFT) -> range
        | IF formula THEN formula ELSE formula -> choice
        | FOR _sources RETURN formula -> loop
        | (SOME | EVERY) _sources SATISFIES formula -> loop
        | LAMBDA OPEN LOCAL (COMMA LOCAL)* CLOSE formula -> lambda
    _sources: LOCAL IN source (COMMA LOCAL IN source)*
    ?source: formula | formula DOTS formula -> through
    _arguments: argument (COMMA argument)*
    ?argument: item | LABEL formula -> labelled
    entry: (LABEL | TEXT COLON) formula -> labelled
    _items: item (COMMA item)*
    ?item: formula | COMPARE sum -> limit
"""
_TERMINALS = {
    **{kind: kind for kind in ("NAME", "NUMBER", "TEXT", "FUNCTION", "PART", "COMPARE")},
    **{word: word.upper() for word in (*KEYWORDS, *LOOPS, *LOOPS.values())},
    **{kind: kind for kind in ("FIELD", "FILTER", "CALL", "LOCAL", "LABEL")},
    "function": "LAMBDA", "[]": "EMPTY", "{": "BEGIN", "}": "END", ":": "COLON",
    "+": "PLUS", "-": "MINUS", "*": "TIMES", "/": "DIVIDE", "**": "POWER", "..": "DOTS",
    "(": "OPEN", ")": "CLOSE", "[": "LEFT", "]": "RIGHT", ",": "COMMA",
}  # fmt: skip
LITERALS = {"true": True, "false": False, "null": None}


def parse(tokens: Iterable[Token], start: str = "formula", *, feel: bool = False) -> AstNode:
    """Return the AST of `tokens`. `start` is `formula`, or `cell` for a group of unary tests.

    With `feel`, an ambiguous power is parsed as in FEEL instead of refused, and a call of a
    builtin that names its arguments is a `call`.
    """
    parser, last = _build_parser().parse_interactive(start=start), None
    try:
        for last in tokens:
            parser.feed_token(lark.Token(_TERMINALS[last.kind], last))
    except lark.UnexpectedToken as error:
        assert last is not None
        problem = f"`{last.value[:40]}` cannot stand here"
        raise FormulaError(problem, _suggest_remedy(error.expected, last), last.offset) from None
    try:
        return _convert_tree(parser.feed_eof(), 1, feel)
    except lark.UnexpectedToken as error:
        problem = "the formula ends too soon" if last else "the formula is empty"
        offset = last.offset if last else 0
        raise FormulaError(problem, _suggest_remedy(error.expected), offset) from None


@cache
def _build_parser() -> Any:
    """Return the parser. Lark caches its tables beside Python's bytecode, where it can write."""
    grammar = f"{_GRAMMAR}\n%declare {' '.join(_TERMINALS.values())}"
    path = str(Path(__file__).with_name("__pycache__") / "grammar.lark")
    return lark.Lark(grammar, parser="lalr", lexer="basic", start=["formula", "cell"], cache=path)


def _suggest_remedy(expected: set[str], token: Token | None = None) -> str:
    if "NUMBER" in expected:
        return "A name, a value or a bracket must come next."
    if "LABEL" in expected:
        return "Write a record as `{key: value, other key: value}`."
    if expected & {"RETURN", "SATISFIES", "LOCAL"} and "CLOSE" not in expected:
        return "Write `for x in list return ...` or `some x in list satisfies ...`."
    if token and token.kind == ",":
        return "Write a number with a point and no separators, as in 12570.5."
    if token and token.kind == "COMPARE":
        return "Join two comparisons with `and`, or write `x between 1 and 5`."
    if token and token.kind not in {")", "]", "}", "then", "else", ".."}:
        return "Put an operator before it."
    return "Check that each bracket is closed, and that each `if` has a `then` and an `else`."


def _convert_tree(tree: Any, depth: int, feel: bool) -> AstNode:
    """Convert Lark's parse `tree`, at nesting level `depth`, to an AST."""
    tokens: list[Any] = [child.value for child in tree.children if isinstance(child, lark.Token)]
    subtrees = [child for child in tree.children if isinstance(child, lark.Tree)]
    if depth > MAX_DEPTH:
        problem = f"this is past rulegen's limit of {MAX_DEPTH} levels in a formula"
        remedy = "Each bracket and each operator in a row is a level. Split it into decisions."
        raise FormulaError(problem, remedy, tokens[0].offset if tokens else 0)
    operands = tuple(_convert_tree(subtree, depth + 1, feel) for subtree in subtrees)
    labels = tuple(x.value if x.operator == "labelled" else None for x in operands)
    operands = tuple(x.operands[0] if x.operator == "labelled" else x for x in operands)
    if tree.data == "cell":
        return AstNode("group", operands)
    first, operator = tokens[0], str(tree.data)
    value: Any = None
    match tree.data:
        case "constant":
            value = _parse_constant(first)
        case "name" | "limit" | "path" | "labelled":
            value = first.value
        case "range":
            value = (">=" if first.kind == "[" else ">", "<=" if tokens[-1].kind == "]" else "<")
        case "loop" | "lambda":
            operator = first.kind if tree.data == "loop" else operator
            value = tuple(token.value for token in tokens if token.kind == "LOCAL")
            _refuse_repeats(value, first.offset)
        case "record":
            _refuse_repeats(value := labels, first.offset)
        case "call":
            value = first.value, labels
        case "builtin" if any(labels) and feel:
            operator, value = "call", (first.value, labels)
        case "builtin" if any(labels):
            operator = first.value
            operands = order_builtin_arguments(operator, labels, operands, first.offset)
        case "group" | "list" | "negate" | "filter" | "through":
            pass
        case _:
            operator = first.value.removeprefix(".")
    if {operator, operands[-1].operator if operands else ""} <= {"negate", "**"}:
        if feel:
            return _associate_left(AstNode(operator, operands, None, first.offset))
        _refuse_ambiguous_power(operator, operands[-1])
    return AstNode(operator, operands, value, first.offset)


def _refuse_repeats(names: Sequence[Any], offset: int) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        problem = f"`{escape_controls(repeated[0])}` is defined twice here"
        raise FormulaError(problem, "Rename one of them.", offset)


def _parse_constant(token: Token) -> Any:
    if token.kind != "NUMBER":
        return token.value if token.kind == "TEXT" else LITERALS[token.kind]
    if not isfinite(number := float(token.value)):
        raise FormulaError("this number is too large", "Write a smaller one.", token.offset)
    return number


def _associate_left(node: AstNode) -> AstNode:
    """Return `-a ** b` as `(-a) ** b`, and `a ** b ** c` as `(a ** b) ** c`."""
    *first, last = node.operands
    if last.operator != "**":
        return node
    base = _associate_left(AstNode(node.operator, (*first, last.operands[0]), None, node.offset))
    return AstNode("**", (base, last.operands[1]), None, last.offset)


def _refuse_ambiguous_power(operator: str, operand: AstNode) -> None:
    """Refuse `-a ** b` and `a ** b ** c`, which FEEL and mathematics associate differently."""
    if operand.operator == "**":
        forms = "`(-a) ** b` or `-(a ** b)`"
        if operator == "**":
            forms = "`(a ** b) ** c` or `a ** (b ** c)`"
        raise FormulaError("this power can be read two ways", f"Write {forms}.", operand.offset)
