"""Formulas in words, in the current locale, for sheets, diffs and consultations.

Each function returns a `Phrase`. `str` gives it as one sentence, and `lay_out_phrase` as an outline
if it is long.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from rulegen.expr.comparison import Comparison
from rulegen.expr.scopes.iteration import Iteration
from rulegen.expr.typed_ast import Formula
from rulegen.model import Condition, Model
lazy from rulegen.analysis.verbalizer.phrase import (
    Line,
    Phrase,
    Precedence,
    Span,
    group,
    lay_out_phrase,
)
lazy from rulegen.analysis.verbalizer.records import describe_path, describe_record
lazy from rulegen.analysis.verbalizer.symbols import describe_item, describe_loops, get_item_noun
lazy from rulegen.analysis.verbalizer.verbalizer import Verbalizer

__all__ = [
    "Line",
    "Phrase",
    "Span",
    "describe_cell",
    "describe_item",
    "describe_loops",
    "describe_path",
    "describe_record",
    "get_item_noun",
    "lay_out_phrase",
    "verbalize_cell",
    "verbalize_condition",
    "verbalize_formula",
]


def verbalize_formula(
    model: Model, formula: Formula, iterations: Iterable[Iteration] = ()
) -> Phrase:
    """Return the value of `formula`, which is part of `model`, within `iterations`."""
    return Verbalizer.from_model(model, iterations).describe_value(formula.ast)


def verbalize_condition(model: Model, formula: Formula) -> Phrase:
    """Return the boolean `formula`, such as a precondition's, as a statement."""
    return Verbalizer.from_model(model).describe_condition(formula.ast)


def verbalize_cell(
    model: Model, comparison: Comparison, iterations: Iterable[Iteration] = ()
) -> Phrase:
    """Return the limit of a cell such as `<= limit`, and any other cell as a statement."""
    verbalizer, node = Verbalizer.from_model(model, iterations), comparison.ast
    if comparison.clauses.signs:
        return verbalizer.describe_value(node)
    return verbalizer.describe_condition(node)


def describe_cell(model: Model, condition: Condition, iterations: Iterable[Iteration] = ()) -> str:
    """Return `condition` as `str` does, but with any formula of its cell in words."""
    comparison = condition.attribute
    if not isinstance(comparison, Comparison):
        return str(condition)
    phrase, clauses = verbalize_cell(model, comparison, iterations), comparison.clauses
    if clauses.signs:
        clauses = replace(clauses, text=str(group(phrase, Precedence.NOUN)))
    elif not condition.values.blank and condition.values.list_indexes() == [1]:
        return str(group(phrase, Precedence.PREDICATE))
    else:
        clauses = replace(clauses, column=None, text=str(group(phrase)))
    return clauses.describe_values(condition.values)
