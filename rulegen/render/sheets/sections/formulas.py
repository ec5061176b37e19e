"""The formulas of a sheet, each as it is written and in words."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from rulegen.analysis import verbalizer
from rulegen.analysis.verbalizer import Line, Phrase, lay_out_phrase
from rulegen.expr.comparison import Comparison
from rulegen.expr.parsing.syntax import AstNode
from rulegen.expr.scopes.iteration import Iteration
from rulegen.expr.typed_ast import Formula
from rulegen.model import Decision, Model, RuleSet
from rulegen.text import escape_controls

_PLAIN_OPERATORS = {"name", "constant", "negate", "+", "-", "*", "/"}
"""A formula of only these reads as well in its signs."""


class FormulaText(Struct, frozen=True):
    """A formula as written, and in words. Users' templates read its fields."""

    formula: str
    words: tuple[Line, ...]
    note: str = ""
    lines: tuple[str, ...] = ()
    """`formula` with its author's line breaks."""


def _list_result_formulas(decision: Decision) -> list[Formula]:
    """Return the formula of `decision`, or those that its rules give."""
    body = decision.innermost
    if not isinstance(body, RuleSet):
        return [body.formulas[0]]
    return [x for result in body.result_terms for x in result.labels if isinstance(x, Formula)]


def build_formula_text(formula: Formula | str, phrase: Phrase, note: str = "") -> FormulaText:
    text, words = escape_controls(str(formula)), lay_out_phrase(phrase)
    lines = split_lines(formula) if isinstance(formula, Formula) else (text,)
    return FormulaText(text, words, escape_controls(note), lines)


def split_lines(formula: Formula) -> tuple[str, ...]:
    """Return the lines of `formula` that are not empty, each with its indentation."""
    lines = (line.expandtabs(4).rstrip() for line in formula.text.strip().splitlines())
    return tuple(escape_controls(line) for line in lines if line)


def find_whole_values(decision: Decision) -> Iterator[str]:
    """Yield each name that a formula of `decision` tests for null, passes to a call or filters.

    A filter or a sort counts only as the whole formula, which then gives each field of the items.
    """
    for formula in _list_result_formulas(decision):
        root = formula.ast
        operands = [*node.operands for node in root.walk() if node.operator in {"=", "!=", "call"}]
        operands += root.operands[:1] if root.operator in {"filter", "sort"} else ()
        yield from (node.value for node in operands if node.operator == "name")


def describe_decision_formulas(model: Model, decision: Decision) -> tuple[FormulaText, ...]:
    """Return the formula of `decision`, or those in its cells, unless they are plain arithmetic.

    A formula that is the whole decision has words also if they show the labels of its names.
    """
    body, iterations = decision.innermost, decision.iterations
    comparisons = body.comparisons if isinstance(body, RuleSet) else ()
    texts = [*_describe_cells(model, comparisons, iterations)]
    texts += (
        build_formula_text(formula, verbalizer.verbalize_formula(model, formula, iterations))
        for formula in {str(x): x for x in _list_result_formulas(decision)}.values()
        if not _is_plain(formula.ast)
        or (not isinstance(body, RuleSet) and _has_labels(model, formula))
    )
    return tuple(dict.fromkeys(texts))


def _describe_cells(
    model: Model, comparisons: Iterable[Comparison], iterations: Iterable[Iteration]
) -> Iterator[FormulaText]:
    for comparison in comparisons:
        if not _is_plain(comparison.ast):
            clauses = comparison.clauses
            is_whole = clauses.signs or clauses.column is None
            text = clauses.text if is_whole else f"{comparison.column}: {clauses.text}"
            yield build_formula_text(text, verbalizer.verbalize_cell(model, comparison, iterations))


def _is_plain(node: AstNode) -> bool:
    return all(part.operator in _PLAIN_OPERATORS for part in node.walk())


def _has_labels(model: Model, formula: Formula) -> bool:
    return any(model.variables[x].title != x for x in formula.names if x in model.variables)
