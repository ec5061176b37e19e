"""Finds what is blank for every valid input: a result, a condition, or a branch of an `if`.

Such a formula cannot be meant, and it fails silently, since a blank condition takes the `else`,
and `and` and `or` can ignore a blank operand.
A literal `null` is meant, and is not reported.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from rulegen.analysis.audit.items import describe_inputs
from rulegen.analysis.reachability import assume_earlier_preconditions, quantify_items
from rulegen.analysis.smt.query import ModelInstance
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.datatypes.types import NULL_TYPE
from rulegen.errors import Finding, SourceLocation
from rulegen.expr.errors import FormulaError
from rulegen.expr.ir import FALSE, TRUE, IrExpression, make_and, negate
from rulegen.expr.parsing.syntax import LOOPS, AstNode
from rulegen.expr.scopes.scope import Scope
from rulegen.expr.typed_ast import Formula
from rulegen.language import SheetWarning, message
from rulegen.model import Decision, FormulaDecision, Model, Rule, RuleSet
from rulegen.text import escape_controls
lazy from rulegen.analysis.smt.search import get_search

_REMEDY = (
    "Correct the formula. A blank comes from a date that the calendar lacks, a division by zero, "
    "or an operand that is blank."
)

_BINDING_OPERATORS = {*LOOPS, "filter", "record", "lambda"}
"""Their operands can read names that the scope lacks, so they cannot be lowered by themselves."""


class _Expression(NamedTuple):
    """A part of a decision that must have a value for some input."""

    description: str
    blank: IrExpression
    rule: Rule | None = None
    reached: IrExpression = TRUE
    """Where it is evaluated. Elsewhere its value does not count."""


def find_constant_blanks(
    model: Model, scope: Scope, locate: Callable[[Decision, Rule | None], SourceLocation]
) -> Iterator[tuple[Decision, Finding]]:
    """Yield each decision of `model` that has an always blank part, with a finding at `locate`.

    A decision that depends on one of those is skipped, as it would repeat the same fault.
    """
    affected: set[str] = set()
    enter_list = cache(scope.enter_list)
    for decision in model.decisions.values():
        if affected.isdisjoint(decision.uses):
            loops = decision.iterations
            own_scope = enter_list(loops[-1].source) if loops else scope
            assumed = assume_earlier_preconditions(model, decision)
            findings = (
                _check_expression(assumed, own_scope, expression, locate(decision, expression.rule))
                for expression in _list_expressions(model, own_scope, decision)
                if expression.blank != FALSE
            )
            if (finding := next(filter(None, findings), None)) is None:
                continue
            yield decision, finding
            if finding.kind != "blank":
                continue
        affected.update(result.name for result in decision.results)


def _check_expression(
    model: Model, scope: Scope, expression: _Expression, location: SourceLocation
) -> Finding | None:
    """Check `expression`, which under `for_each` is about the item that `scope` has."""
    search, (description, blank, _, reached) = get_search(model), expression
    loops = scope.build_iterations((*reached.names, *blank.names))
    is_blank = quantify_items(model, loops, make_and(reached, blank))
    try:
        if search.is_satisfiable(quantify_items(model, loops, make_and(reached, negate(blank)))):
            return None
        if (example := search.find_example(is_blank)) is None:
            return None
    except StepLimitExceededError as error:
        text = SheetWarning(
            "{location}: {part} may be blank for every input: {problem}",
            location=str(location),
            part=description,
            problem=error.problem,
        )
        return Finding(kind="unfinished", message=text, places=(location,))
    record = describe_inputs(model.slice_to_outputs(is_blank.names), example)
    template = message(
        "{location}: {part} is blank for every input"
        if reached == TRUE
        else "{location}: {part} is blank for every input that reaches it"
    )
    return Finding(
        kind="blank",
        message=SheetWarning(template, location=str(location), part=description),
        details=(f"for example {record}",) if record else (),
        remedy=_REMEDY,
        places=(location,),
        example=example,
    )


def _list_expressions(model: Model, scope: Scope, decision: Decision) -> Iterator[_Expression]:
    name, is_for_each = f"`{escape_controls(decision.name)}`", bool(decision.iterations)
    if isinstance(decision := decision.innermost, FormulaDecision):
        syntax = scope.parse(decision.formula.text)
        yield from _list_value(scope, syntax, name)
        yield from _list_conditionals(scope, syntax, name, TRUE)
        return
    assert isinstance(decision, RuleSet)
    formulas: dict[str, Rule] = {}
    for rule in decision.rules if decision.formulas else ():
        for label in (label for label in rule.result.labels if isinstance(label, Formula)):
            formulas.setdefault(label.text, rule)
    for text, rule in formulas.items():
        syntax = scope.parse(text)
        description = SheetWarning("rule {id} of {name}", id=escape_controls(rule.id), name=name)
        for expression in (
            *_list_value(scope, syntax, SheetWarning("the formula in {rule}", rule=description)),
            *_list_conditionals(scope, syntax, description, TRUE),
        ):
            yield expression._replace(rule=rule)
    for comparison in decision.comparisons:
        syntax = scope.parse(comparison.cells[1], comparison.column)
        yield from _list_conditionals(
            scope, syntax, SheetWarning("a cell of {name}", name=name), TRUE
        )
    for index, result in enumerate(() if is_for_each else decision.results):
        if any(terms[index].type is not NULL_TYPE for terms in decision.result_terms.values()):
            blank = ModelInstance(model).get_variable(result.name).blank
            yield _Expression(f"`{escape_controls(result.name)}`", blank)


def _list_value(scope: Scope, syntax: AstNode, description: str) -> Iterator[_Expression]:
    if syntax.canonical_form != ("constant", None):
        with suppress(FormulaError):  # Without its guard, a position in a list may be blank.
            yield _Expression(description, scope.lower(syntax).blank)


def _describe_position(syntax: AstNode, owner: str) -> SheetWarning:
    fields = {"keyword": syntax.operator, "n": str(syntax.offset + 1), "owner": owner}
    return SheetWarning("the `{keyword}` at character {n} of {owner}", **fields)


def _list_conditionals(
    scope: Scope, syntax: AstNode, owner: str, reached: IrExpression
) -> Iterator[_Expression]:
    """Yield the condition and the branches of each `if` in `syntax`, a formula of `owner`.

    Also yield each operand of an `and` or an `or`.
    """
    if syntax.operator in _BINDING_OPERATORS:
        return
    if syntax.operator != "if":
        for number, operand in enumerate(syntax.operands, 1):
            if syntax.operator in {"and", "or"}:
                position = _describe_position(syntax, owner)
                description = SheetWarning("operand {n} of {part}", n=str(number), part=position)
                yield from _list_value(scope, operand, description)
            yield from _list_conditionals(scope, operand, owner, reached)
        return
    condition, then, otherwise = syntax.operands
    position = _describe_position(syntax, owner)
    try:
        typed = scope.lower(condition)
    except FormulaError:
        return
    description = SheetWarning("the condition of {part}", part=position)
    yield _Expression(description, typed.blank, reached=reached)
    yield from _list_conditionals(scope, condition, owner, reached)
    branches = ("then", then, typed.is_true), ("else", otherwise, negate(typed.is_true))
    for keyword, branch, taken in branches:
        description = SheetWarning("the `{keyword}` of {part}", keyword=keyword, part=position)
        yield from _list_value(scope, branch, description)
        yield from _list_conditionals(scope, branch, owner, make_and(reached, taken))
