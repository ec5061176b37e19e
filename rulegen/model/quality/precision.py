"""States where the generated code equals the exact arithmetic that checks and proofs use."""

from collections.abc import Iterable, Iterator

from rulegen.datatypes.formatting import format_truncated
from rulegen.datatypes.types import TEXT
from rulegen.expr.arithmetic import DIGITS
from rulegen.expr.ir import IrExpression
from rulegen.language import _, join_sentences
from rulegen.model.model import Model
from rulegen.model.requirement import Implication
from rulegen.text import escape_controls

_MIN_MAGNITUDE = 1e-10
_ROUNDING_OPERATORS = {
    "+", "-", "*", "/", "power", "exact", "total", "round", "decimal", "modulo", "remainder",
}  # fmt: skip


def describe_precision_limit(*models: Model) -> str:
    """Return the limit that must stand beside a claim about `models`, or "" if there is none."""
    if not any(map(has_arithmetic, models)):
        return ""
    decisions = (*body.decisions.values() for model in models for body in model.bodies)
    limit = _(
        "The checks use exact arithmetic. The code agrees with them while each number, and each "
        "quotient's numerator and denominator, has at most {digits} significant digits.",
        digits=DIGITS - 1,
    )
    names = dict.fromkeys(
        escape_controls(decision.title)
        for decision in decisions
        if any(term.approximate for term in _walk_terms(decision.code_terms))
    )
    if not names:
        return limit
    approximation = _(
        "It only approximates {names}, so a case exactly on a limit may fall on either side.",
        names=format_truncated([*names], 5, "and"),
    )
    return join_sentences((limit, approximation))


def has_arithmetic(model: Model) -> bool:
    """Whether any part of `model` computes a number that can be rounded."""
    return any(map(_computes_numbers, model.bodies))


def _computes_numbers(model: Model) -> bool:
    implications = (x for x in model.requirements if isinstance(x, Implication))
    conditions = [*(*x.terms for x in implications), *(p.formula.term for p in model.preconditions)]
    if _can_round(conditions, has_formulas=True):
        return True
    decisions = model.decisions.values()
    return any(_can_round(x.code_terms, has_formulas=bool(x.terms)) for x in decisions)


def is_within_precision_limit(number: float) -> bool:
    """Whether the digits and the magnitude of the input `number` are within the stated limit."""
    is_in_range = not number or _MIN_MAGNITUDE <= abs(number) < 10**DIGITS
    return is_in_range and float(f"{number:.{DIGITS - 1}g}") == number


def _walk_terms(terms: Iterable[IrExpression]) -> Iterator[IrExpression]:
    return (*term.walk() for term in terms)


def _can_round(terms: Iterable[IrExpression], *, has_formulas: bool) -> bool:
    """Whether `terms` do arithmetic. Without formulas, `sum` only adds constant integers."""
    operators = _ROUNDING_OPERATORS | {"sum"} if has_formulas else _ROUNDING_OPERATORS
    return any(t.operator in operators and t.type is not TEXT for t in _walk_terms(terms))
