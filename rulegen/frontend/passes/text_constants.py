"""Applies an input's rule for reading text to the constants that a policy compares it with.

Only a listed value is matched in any spelling, and a table lists the values that its cells name.
This does the same for formulas, and for tests of a decision that returns the input unchanged.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import cast

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import iter_columns
from rulegen.datatypes.text_matching import PADDING
from rulegen.errors import RulegenError
from rulegen.expr.errors import FormulaError
from rulegen.expr.parsing.syntax import LOOPS, AstNode, make_name, make_node
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.passes.loops import enter_loop
from rulegen.frontend.passes.parsed import FormulaText
from rulegen.frontend.passes.resolved import ResolvedDecision, ResolvedSpec
from rulegen.model import Function

_EQUALITY_TESTS = {"=", "!=", "in", "list contains", "index of"}
_PASSED_OPERANDS = {
    **dict.fromkeys(("group", "list", "limit", "not"), slice(None)),
    **dict.fromkeys(("append", "concatenate", "union"), slice(None)),
    **dict.fromkeys(
        ("filter", "distinct values", "flatten", "reverse", "sort", "sublist"), slice(1)
    ),
    "if": slice(1, None),
    "for": slice(-1, None),
}
"""The operands whose text an operator can give unchanged."""


def list_compared_constants(
    attributes: Mapping[str, Attribute], spec: ResolvedSpec, functions: Mapping[str, Function]
) -> dict[str, Attribute]:
    """Return `attributes`, with the constants that each open category is compared with as values.

    Raise RulegenError if an input can never equal a constant.
    """
    open_inputs = {name: a for name, a in attributes.items() if a.unknown == "other"}
    if not open_inputs:
        return dict(attributes)
    collector = _ConstantCollector(open_inputs, spec, functions)
    for decision in spec.decisions:
        collector.visit_decision(decision, enter_loop(decision.spec, spec.names))
    for formula in (precondition.formula for precondition in spec.parsed.preconditions):
        collector.visit_formulas([spec.names.parse(formula.text)], formula.locate_error)
    return {name: _add_values(a, collector.constants[name]) for name, a in attributes.items()}


class _ConstantCollector:
    """Follows the text of open inputs through decisions, which it must visit in dependency order.

    It runs before types are known, so it takes a field for any that has the same name.
    """

    def __init__(
        self, inputs: Mapping[str, Attribute], spec: ResolvedSpec, functions: Mapping[str, Function]
    ) -> None:
        self.inputs, self.functions = inputs, functions
        self.constants: dict[str, list[str]] = defaultdict(list)
        self.sources = {name: {name} for name in inputs}
        """For each name or field, the open inputs whose text it can hold unchanged."""
        for column in (*iter_columns(shape) for shape in spec.shapes.values()):
            if column.name in inputs:
                is_item = bool(column.lists) and column.lists[-1].name == column.name
                for name in (_get_last_key(column.name), *(["item"] if is_item else ())):
                    self.sources.setdefault(name, set()).add(column.name)

    def visit_decision(self, decision: ResolvedDecision, scope: Scope) -> None:
        results = [*_iter_result_formulas(decision, scope)]
        formulas = [syntax for _, syntax in results]
        if table := decision.table:
            for column, cell in table.formula_cells:
                subject = make_name(decision.input_paths.get(column, column))
                formulas.append(make_node("in", subject, scope.parse(cell, column)))
            for column in decision.columns:
                if column not in decision.input_paths:
                    name = column if column in self.sources else _get_last_key(column)
                    self._add_constants(name, table.list_values(column))
        self.visit_formulas(formulas, partial(_locate_error, decision))
        for result, syntax in results:
            self._bind(result, syntax)

    def visit_formulas(
        self, formulas: Sequence[AstNode], locate: Callable[[FormulaError], RulegenError]
    ) -> None:
        for node in (*syntax.walk() for syntax in formulas):
            if node.operator in {*LOOPS, "record"}:
                for name, source in zip(node.value, node.operands, strict=False):
                    self._bind(name, source)
        for node in (*syntax.walk() for syntax in formulas):
            if node.operator == "call" and node.value[0] in self.functions:
                self._visit_call(node)
        comparisons = [*_find_comparisons(syntax) for syntax in formulas]
        tested = {(name, constant.value) for name, constant in comparisons}
        for name, constant in comparisons:
            if not isinstance(text := constant.value, str):
                continue
            if attribute := self._find_input(name):
                value = _read_constant(attribute, text)
                # `x = "web" or x = "web "` is redundant, but does what its author intends.
                if (name, value) not in tested:
                    raise locate(_make_unreachable_error(attribute.name, constant, value))
            self._add_constants(name, [text])

    def _visit_call(self, call: AstNode) -> None:
        """Add the values that a function lists for its parameters to what is passed for those."""
        function, keywords = self.functions[call.value[0]], call.value[1]
        arguments = zip(function.parameters, keywords, call.operands, strict=False)
        passed = {keyword or parameter: argument for parameter, keyword, argument in arguments}
        for attribute in function.model.attributes:
            argument = passed.get(attribute.name)
            for name in _list_names(argument) if argument else [_get_last_key(attribute.name)]:
                self._add_constants(name, attribute.values)

    def _bind(self, name: str, syntax: AstNode) -> None:
        for other in _list_names(syntax):
            if other in self.sources:
                self.sources.setdefault(name, set()).update(self.sources[other])

    def _add_constants(self, name: str, texts: Sequence[str]) -> None:
        for source in self.sources.get(name, ()):
            self.constants[source] += texts

    def _find_input(self, name: str) -> Attribute | None:
        """Return the open input that `name` stands for, if there is no doubt about it."""
        source, *others = self.sources.get(name) or [""]
        is_input = not others and name in {source, _get_last_key(source)}
        return self.inputs.get(source) if is_input else None


def _get_last_key(path: str) -> str:
    return path.rpartition(".")[2]


def _add_values(attribute: Attribute, texts: Sequence[str]) -> Attribute:
    if attribute.case_sensitive or not attribute.normalize or not texts:
        return attribute
    unlisted = (
        text
        for text in dict.fromkeys(texts)
        if text and text == text.strip(PADDING) and not attribute.spelling_index.find_matches(text)
    )
    return replace(attribute, values=(*attribute.values, *sorted(unlisted)))


def _iter_result_formulas(
    decision: ResolvedDecision, scope: Scope
) -> Iterator[tuple[str, AstNode]]:
    if isinstance(decision.body, FormulaText):
        yield decision.name, scope.parse(decision.body.text)
    elif decision.table:
        for result, column in zip(decision.results, decision.table.outcomes, strict=True):
            yield from ((result, scope.parse(text)) for text in column.formulas.values())


def _find_comparisons(syntax: AstNode) -> Iterator[tuple[str, AstNode]]:
    """Yield each name or field with a constant that `syntax` tests it for equality with."""
    for node in syntax.walk():
        if node.operator in _EQUALITY_TESTS and len(node.operands) == 2:
            for subject, other in (node.operands, node.operands[::-1]):
                constants = [b for b in _iter_branches(other) if b.operator == "constant"]
                yield from product(_list_names(subject), constants)


def _list_names(syntax: AstNode) -> list[str]:
    """Return the names and the fields whose value `syntax` can give unchanged."""
    return [b.value for b in _iter_branches(syntax) if b.operator in {"name", "path"}]


def _iter_branches(syntax: AstNode) -> Iterator[AstNode]:
    """Yield the expressions whose value `syntax` can give, or list, unchanged."""
    if syntax.operator in _PASSED_OPERANDS:
        for operand in syntax.operands[_PASSED_OPERANDS[syntax.operator]]:
            yield from _iter_branches(operand)
    else:
        yield syntax


def _read_constant(attribute: Attribute, text: str) -> str | None:
    """Return what a formula gets for an input of `text`, or `text` if that input is refused."""
    try:
        return cast(str | None, attribute.validate(text))
    except ValueError:
        return text


def _make_unreachable_error(name: str, constant: AstNode, value: str | None) -> FormulaError:
    literal = quote(json.dumps(constant.value, ensure_ascii=False))
    replacement = quote(json.dumps(value, ensure_ascii=False))
    problem = f"{quote(name)} is never {literal}, as that is read as {replacement}"
    remedy = f"Compare it with {replacement}, or declare it `normalize: false`."
    return FormulaError(problem, remedy, constant.offset)


def _locate_error(decision: ResolvedDecision, error: FormulaError) -> RulegenError:
    if isinstance(decision.body, FormulaText):
        return decision.body.locate_error(error)
    problem = f"in {quote(decision.name)}, {error.problem}"
    return RulegenError(problem, error.remedy, decision.spec.location)
