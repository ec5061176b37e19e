"""Writes a formula as FEEL text, with each name resolved.

Each operation on lists and records becomes text at once, and is then one operand of the scalar
expression around it, which `FeelTranslator` rewrites.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

from rulegen.export.dmn import list_formulas, snippets
from rulegen.export.dmn.conversions import format_conversion
from rulegen.export.dmn.feel import FeelTranslator
from rulegen.export.dmn.records import format_path
from rulegen.export.dmn.snippets import Locals, enclose, join_alternatives
from rulegen.export.dmn.symbols import Symbols
from rulegen.expr.ir import FALSE, negate
from rulegen.expr.library.builtins import FUNCTIONS, PROPERTIES
from rulegen.expr.library.macros import spread_list
from rulegen.expr.lists.values import ListValue, RecordValue, Value
from rulegen.expr.lowering import Lowering
from rulegen.expr.parsing import syntax
from rulegen.expr.parsing.printer import print_expression
from rulegen.expr.parsing.syntax import (
    AstNode,
    find_key,
    make_literal,
    make_name,
    make_node,
    split_path,
)
from rulegen.expr.typed_ast import TypedExpression
from rulegen.frontend.dmn.extension import KNOWLEDGE_MODELS

_CALENDAR_FUNCTIONS = {
    name for name, (parameters, _) in KNOWLEDGE_MODELS.items() if "calendar" in parameters
}


class FormulaWriter(NamedTuple):
    """The names in scope at one point of a formula."""

    symbols: Symbols
    lowering: Lowering
    """It gives the type of each subexpression."""
    locals: Locals
    refusals: list[str]
    """It collects each condition under which what was written refuses the record."""
    names: Mapping[str, str] = {}
    """The FEEL for each name that a loop, a filter or a record binds."""

    @classmethod
    def from_symbols(cls, symbols: Symbols) -> Self:
        scope = symbols.scope
        return cls(symbols, Lowering(scope), Locals(symbols.namespace), [])

    def format(self, node: AstNode, places: int | None = None) -> str:
        """Return the formula `node` as FEEL, with each number rounded to `places`."""
        translator = FeelTranslator()
        resolved = self._resolve(node, translator)
        value = translator.values[resolved.value] if resolved.operator == "name" else None
        if places is not None and isinstance(value, ListValue | RecordValue):
            text = self._print(resolved)
            return list_formulas.round_numbers(self, text, self.lower(node), places)
        return self._print(translator.translate_formula(resolved, places))

    def format_condition(self, node: AstNode) -> str:
        """Return FEEL that is true where `node` is, and else false or null."""
        translator = FeelTranslator()
        return self._print(translator.translate_condition(self._resolve(node, translator)))

    def format_cell(self, cell: AstNode, column: str) -> str:
        condition, translator = syntax.expand_cell(cell, column), FeelTranslator()
        writer = self._replace(names={**self.names, column: "?"}, refusals=[])
        text = self._print(translator.translate_cell(writer._resolve(condition, translator)))
        if writer.refusals:  # Outside the table, the column goes by its own name.
            self.format(condition)
        return text

    def lower(self, node: AstNode) -> Value:
        return self.lowering.lower_value(node)

    def bind(self, name: str, text: str, value: Value) -> Self:
        return self._replace(
            lowering=self.lowering.bind({name: value}), names={**self.names, name: text}
        )

    def forward_refusals(self, inner: FormulaWriter, wrap: Callable[[str], str]) -> None:
        """Add what `wrap` makes of the refusals of `inner`, a branch or a loop's body."""
        if inner.refusals:
            self.refusals.append(wrap(join_alternatives(inner.refusals)))

    def enter_branches(self, condition: AstNode) -> tuple[Self, Self]:
        """Return the writers for the `then` and the `else` of `condition`."""
        holds = self.lowering.lower(condition).is_true
        return (
            self._replace(lowering=self.lowering.assume(holds), refusals=[]),
            self._replace(lowering=self.lowering.assume(negate(holds)), refusals=[]),
        )

    def leave_branches(self, condition: AstNode, branches: Sequence[FormulaWriter]) -> None:
        if any(branch.refusals for branch in branches):
            then, otherwise = (enclose(join_alternatives(x.refusals) or "false") for x in branches)
            test = self.format_condition(condition)
            self.refusals.append(f"if {test} then {then} else {otherwise}")

    def _print(self, expression: AstNode) -> str:
        """Return the translated `expression` as text, and record the builtins that it calls."""
        for node in expression.walk():
            if node.operator in KNOWLEDGE_MODELS:
                self.symbols.require(node.operator)
            if node.operator in FUNCTIONS and node.operator not in PROPERTIES:
                self.symbols.namespace.called.add(node.operator)
            self.symbols.is_tested_for_null |= syntax.is_null(node)
        if expression.operator == "name":
            return str(expression.value)
        return print_expression(_format_operands(expression))

    def _resolve(self, node: AstNode, translator: FeelTranslator) -> AstNode:
        """Return `node` with a name for each operand that is not a scalar operation."""
        match (node := spread_list(node)).operator, node.operands:
            case "name", _:
                return translator.add_operand(self._format_name(node.value), self.lower(node))
            case "group", [only]:
                return self._resolve(only, translator)
            case "in", [subject, test]:
                resolved = self._resolve(subject, translator)
                return make_node("in", resolved, self._resolve_test(test, translator))
            case "list contains", [AstNode("list") as test, subject] if self._is_scalar(subject):
                resolved = self._resolve_test(test, translator)
                return make_node("list contains", resolved, self._resolve(subject, translator))
            case "and" | "or", [first, *rest] if self._is_guard(first, rest):
                others, is_and = syntax.join_conditions(node.operator, rest), node.operator == "and"
                branches = (others, make_literal(False)) if is_and else (make_literal(True), others)
                return self._resolve(make_node("if", first, *branches), translator)
        if (text := list_formulas.format_operation(self, node)) is not None:
            self.symbols.knowledge.has_lists |= node.operator in list_formulas.OPERATORS
            return translator.add_operand(text, self.lower(node))
        if (text := format_conversion(self, node)) is not None:
            return translator.add_operand(text, self.lower(node))
        if node.operator == "if":
            condition, *operands = node.operands
            resolved, writers = self._resolve(condition, translator), self.enter_branches(condition)
            results = [w._resolve(x, translator) for w, x in zip(writers, operands, strict=True)]
            self.leave_branches(condition, writers)
            return make_node("if", resolved, *results)
        if node.operator in _CALENDAR_FUNCTIONS and self.symbols.knowledge.is_document:
            return self._resolve_calendar_call(node, translator)
        operands = [self._resolve(operand, translator) for operand in node.operands]
        return AstNode(node.operator, tuple(operands), node.value)

    def _resolve_test(self, test: AstNode, translator: FeelTranslator) -> AstNode:
        if test.operator not in {"list", "group"}:
            return self._resolve(test, translator)
        return make_node(test.operator, *(self._resolve_test(x, translator) for x in test.operands))

    def _resolve_calendar_call(self, call: AstNode, translator: FeelTranslator) -> AstNode:
        """Resolve `call`, which is null for a day outside the calendar, and so refuses it."""
        operands = [self._resolve(operand, translator) for operand in call.operands]
        resolved = make_node(call.operator, *operands)
        tests = [
            make_node("!=", x, syntax.NULL) for x in operands if translator.nulls.may_be_null(x)
        ]
        refusal = syntax.join_conditions("and", [*tests, make_node("=", resolved, syntax.NULL)])
        self.refusals.append(self._print(translator.translate_condition(refusal)))
        return resolved

    def _is_scalar(self, node: AstNode) -> bool:
        return isinstance(self.lower(node), TypedExpression)

    def _is_guard(self, first: AstNode, rest: Sequence[AstNode]) -> bool:
        """Whether the operands `rest` rely on the short circuit after `first`, which FEEL lacks."""
        operators = {node.operator for operand in rest for node in operand.walk()}
        if self.symbols.knowledge.is_document and operators & _CALENDAR_FUNCTIONS:
            return self.lowering.lower(first).blank == FALSE
        has_lists = not operators.isdisjoint(list_formulas.OPERATORS)
        return has_lists and self.lowering.lower(first).blank == FALSE

    def _format_name(self, name: str) -> str:
        """Return the FEEL for `name`, which is looked up in the order of `Lowering`."""
        symbols = self.symbols
        if split := split_path(name, self.names):
            text = self.names[split[0]]
        elif split := split_path(name, symbols.paths):
            text = symbols.read(split[0])
        elif name in symbols.scope.outline.calendars:
            return symbols.read_calendar(symbols.scope.outline.calendars[name])
        else:
            key = find_key(name, self.names) or find_key(
                name, {*self.lowering.environment.types, *symbols.paths}
            )
            assert key is not None
            return self._format_name(key)
        root, path = split
        return format_path(self.locals, text, self.lower(make_name(root)), path) if path else text


def _format_operands(node: AstNode) -> AstNode:
    """Return `node` with FEEL's name for `datetime`, and parentheses around compound names."""
    match node.operator, node.operands:
        case "name", _:
            return make_name(enclose(node.value))
        case "negate", [AstNode("name", _, text)] if not snippets.is_plain_path(text):
            return make_node("negate", make_name(f"({text})"))
    operator = "date and time" if node.operator == "datetime" else node.operator
    return AstNode(operator, tuple(map(_format_operands, node.operands)), node.value)
