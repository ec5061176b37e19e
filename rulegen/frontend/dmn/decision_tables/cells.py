"""Writes DMN's unary tests and outputs as the cells of a rulegen table."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import filterfalse
from typing import Any

from msgspec.structs import replace

from rulegen.data.cells.scalars import clean_text, fold_text, is_missing, parse_boolean, to_text
from rulegen.datatypes import cell_syntax as cells
from rulegen.datatypes.durations import DurationType
from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.datatypes.types import BOOLEAN, TEXT, convert_to_utc
from rulegen.errors import RulegenError
from rulegen.expr.parsing.lexer import STRING_PATTERN, FormulaLexer
from rulegen.expr.parsing.parser import parse
from rulegen.expr.parsing.printer import escape_character, format_literal, print_expression
from rulegen.expr.parsing.syntax import (
    ORDERINGS,
    UNARY_TESTS,
    AstNode,
    is_null,
    join_conditions,
    list_comparisons,
    make_literal,
    make_name,
    make_node,
    substitute,
)
from rulegen.frontend.dmn.datatypes.inference import GraphTypes
from rulegen.frontend.dmn.feel.guards import make_null_test
from rulegen.frontend.dmn.feel.rewriter import NullRewriter
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import SUBJECT, Graph, bind_subject
from rulegen.frontend.dmn.locals import LocalNamer, get_root


def get_constant(syntax: AstNode) -> Any:
    """Return a constant that a cell can hold as it is, or else None."""
    match syntax.operator, syntax.operands:
        case "date" | "time", [AstNode("constant", _, str(text))]:
            with suppress(ValueError):
                moment = (dt.date if syntax.operator == "date" else dt.time).fromisoformat(text)
                return moment if re.fullmatch(r"\d+-\d+-\d+|\d+:\d+(:\d+)?", text) else None
        case "datetime", [AstNode("constant", _, str(text))]:
            with suppress(ValueError):
                return convert_to_utc(dt.datetime.fromisoformat(text))
        case "constant", _ if isinstance(text := syntax.value, str):
            return text if text and text == clean_text(text) and "\r" not in text else None
        case "constant", _:
            return syntax.value
    return None


def unwrap_limit(test: AstNode) -> AstNode:
    """Return the `5` of `< 5`, and any other `test` unchanged."""
    return test.operands[0] if test.operator == "limit" else test


def find_strings(syntaxes: Iterable[AstNode]) -> list[str]:
    """Return the texts that some tests name, of those that a cell can hold."""
    tests = (*cell.operands for cell in syntaxes)
    values = (
        get_constant(unwrap_limit(x)) for x in tests if x.value not in ORDERINGS or not x.operands
    )
    return [*dict.fromkeys(value for value in values if isinstance(value, str))]


def format_unquoted(value: Any) -> str:
    """Return `value` as the text of an attribute declaration."""
    if isinstance(value, float):
        return format_literal(value) if abs(value) < EXACT_INTEGERS else repr(value)
    return to_text(value)


class CellWriter:
    def __init__(self, graph: Graph, types: GraphTypes, rewriter: NullRewriter) -> None:
        self.graph, self.types, self.rewriter = graph, types, rewriter
        names, paths = [*graph.inputs, *graph.owners, *graph.calendars], types.nested.paths
        self.lexer = FormulaLexer(
            (x for x in names if x not in paths), functions=graph.library.routines
        )
        self._namer = LocalNamer(graph.shapes, {*map(get_root, names)}, paths)
        self._folded_names = {fold_text(name) for name in (*graph.inputs, *graph.owners)}
        entries = (entry.syntax for step in graph.steps.values() for entry in step.entries)
        parts = (*syntax.walk() for syntax in dict.fromkeys(entries))
        texts = {part.value for part in parts if part.operator == "constant"}
        self._spellings = Counter(fold_text(text) for text in texts if isinstance(text, str))

    def format_formula(self, syntax: AstNode) -> str:
        """Return a formula. Names get backticks if they would be misread without."""
        syntax = self._namer.rename(syntax)
        text, parsed_names = _escape_strings(print_expression(syntax)), None
        with suppress(RulegenError):
            parsed_names = [x.value for x in self.lexer.tokenize(text, "?") if x.kind == "NAME"]
        if parsed_names != [node.value for node in syntax.walk() if node.operator == "name"]:
            quoted = {name: make_name(f"`{name}`") for name in syntax.names if name != "?"}
            text = _escape_strings(print_expression(substitute(syntax, quoted)))
        # Rewriting can exceed a limit, and a table would then read the cell as plain text.
        parse(self.lexer.tokenize(text, "?"), "cell")
        return text

    def format_constant(self, value: Any) -> str:
        """Return `value` as cell text. A string is quoted unless it is unambiguous."""
        if not isinstance(value, str):
            return format_unquoted(value)
        is_word = re.fullmatch(r"[^\W\d_][\w -]*", value) and cells.format_literal(value) == value
        is_keyword = is_missing(value) or parse_boolean(value) is not None
        is_taken = self._spellings[key := fold_text(value)] > 1 or key in self._folded_names
        return value if is_word and not is_keyword and not is_taken else cells.quote(value)

    def remove_rounding(self, syntax: AstNode, element: Element) -> AstNode:
        """Return `syntax` without the `round` that stands for the `places` of `element`."""
        if (places := element.get_own("places")).isdecimal():
            call = self.rewriter.remove_guards(syntax)
            if call.operator == "round" and call.operands[1:] == (make_literal(float(places)),):
                return call.operands[0]
        return syntax

    def format_output(self, syntax: AstNode) -> str:
        if is_null(syntax):
            return "blank"
        value = get_constant(syntax)
        if value is None or (isinstance(value, str) and is_missing(value)):
            return f"= {self.format_formula(self.rewriter.rewrite(syntax))}"
        return self.format_constant(value)

    def format_condition(self, column: str, tests: AstNode) -> str:
        optional = self.rewriter.may_be_null(make_name(column))
        tests = _normalize_equalities(tests)
        for test in tests.operands:
            if not self._is_standalone(column, test):
                self.types.require(bind_subject(test, column), self.types.known.get(column), column)
        text = self._format_value_set(tests, optional)
        # A table would take `a, b` or `not(a)` for one text, if the model has such a text.
        if text and not (re.search(r"[,(]", text) and self._spellings[fold_text(text)]):
            return text
        negated, (first, *others) = tests.operator == "not", tests.operands
        ordering = first.operator == "range" or (first.operator == "limit" and first.value != "!=")
        type = self.types.known.get(column)
        is_variable = {*first.names} - {column, "?"} or isinstance(type, DurationType)
        if ordering and not (others or negated) and is_variable and type is not TEXT:
            return self.format_formula(self.rewriter.rewrite(bind_subject(first, column)))
        conditions = [test for test in tests.operands if self._is_standalone(column, test)]
        if rest := [test for test in tests.operands if test not in conditions]:
            is_value = rest[0].operator not in UNARY_TESTS and not self.rewriter.is_list(rest[0])
            if is_value and not rest[1:]:
                conditions.append(make_node("=", SUBJECT, *rest))
            else:
                conditions.append(make_node("in", SUBJECT, make_node("group", *rest)))
        condition = bind_subject(join_conditions("or", conditions), column)
        if negated:
            condition = make_node("not", condition)
        condition = self.rewriter.rewrite_condition(condition)
        match condition.operator, condition.operands:
            case "=" | "!=", [AstNode("name", _, name), AstNode("name", _, other) as compared]:
                # Without `?`, a name that is also some text in the model would be taken for that.
                if name == column != other and not self._spellings[fold_text(other)]:
                    return f"{condition.operator} {self.format_formula(compared)}"
        if column not in condition.names:  # A cell is a condition by itself only if it has a `?`.
            null = make_null_test(make_name(column))
            condition = make_node("and", condition, make_node("or", null, make_node("not", null)))
        return self.format_formula(substitute(condition, {column: SUBJECT}))

    def _is_standalone(self, column: str, test: AstNode) -> bool:
        """Return whether `test` is a condition by itself, not a value to compare `column` with."""
        if test.operator in {"limit", "range", "constant"}:
            return False
        is_boolean = self.types.infer(test) is BOOLEAN
        return "?" in test.names or (is_boolean and self.types.known.get(column) is not BOOLEAN)

    def _format_value_set(self, tests: AstNode, optional: bool) -> str | None:
        """Return `tests` as a cell of constants, which regions can analyze, or else None."""
        items = []
        for test in filterfalse(is_null, tests.operands):
            ends = {sign: get_constant(end) for sign, end in list_comparisons(test)}
            orders_text = any(isinstance(ends.get(sign), str) for sign in ORDERINGS)
            if None in ends.values() or "!=" in ends or orders_text:
                return None
            words = tuple(make_name(self.format_constant(end)) for end in ends.values())
            is_value = test.operator not in UNARY_TESTS
            items.append(print_expression(words[0] if is_value else replace(test, operands=words)))
        names_null = any(map(is_null, tests.operands))
        if tests.operator != "not":
            return ", ".join([*items, "blank"] if names_null else items)
        # Null is not equal to any value, but it is neither within a limit nor outside it.
        by_order = any(test.operator in {"limit", "range"} for test in tests.operands)
        suffix = ", blank" if optional and not names_null and not by_order else ""
        return f"not({', '.join(items)}){suffix}" if items else "not blank"


def _escape_strings(formula: str) -> str:
    """Escape the strings in `formula` that whitespace normalization would change."""

    def escape(part: re.Match[str]) -> str:
        is_clean = part[0] == clean_text(part[0])
        return part[0] if is_clean else re.sub(r"[^ -~]", escape_character, part[0])

    return re.sub(f"`[^`]*`|{STRING_PATTERN}", escape, formula)


def _normalize_equalities(tests: AstNode) -> AstNode:
    """Return `= 5` as `5`, and a lone `!= 5` as `not(5)`."""
    match tests.operator, tests.operands:
        case "group", [AstNode("limit", operands, "!=")]:
            return make_node("not", *operands)
    values = (x.operands[0] if x.operands and x.value == "=" else x for x in tests.operands)
    return make_node(tests.operator, *values)
