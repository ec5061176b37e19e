"""The denominator that makes a quotient a terminating decimal again.

A double cannot hold a third, and a subtraction can magnify that error past what a snap removes.
So each value that may not terminate has a known denominator, which is a term. Multiplying by it
recovers the numerator, also in a later decision, and sums are computed on numerators.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import reduce

from msgspec import Struct

from rulegen.datatypes.types import BOOLEAN, NUMBER
from rulegen.expr.ir import IrExpression, compare, make_call, make_constant, make_if, make_or

ONE = make_constant(1)
MAX_FACTOR_COUNT = 24
"""More factors have too many digits to be exact, and their product can overflow."""
MAX_TERM_SIZE = 400
"""Each use of a quotient repeats its denominator, so this bounds the growth of the code."""
_MAX_COEFFICIENT = 10**15
_MAX_SHARED_COEFFICIENT = 12
"""Alternatives share a multiple of their coefficients up to this. More would use exact digits."""


class Denominator(Struct, frozen=True):
    """A product of a positive integer and of terms that are nonzero, terminating decimals."""

    coefficient: int = 1
    factors: tuple[IrExpression, ...] = ()

    def __bool__(self) -> bool:
        return self.coefficient != 1 or bool(self.factors)

    def __mul__(self, other: Denominator) -> Denominator:
        return Denominator(self.coefficient * other.coefficient, self.factors + other.factors)

    def __floordiv__(self, divisor: Denominator) -> Denominator:
        remaining = Counter(self.factors) - Counter(divisor.factors)
        return Denominator(self.coefficient // divisor.coefficient, (*remaining.elements(),))

    @property
    def term(self) -> IrExpression:
        return self.multiply(ONE)

    @property
    def exceeds_limits(self) -> bool:
        return (
            self.coefficient > _MAX_COEFFICIENT
            or len(self.factors) > MAX_FACTOR_COUNT
            or sum(factor.size for factor in self.factors) > MAX_TERM_SIZE
        )

    def multiply(self, multiplicand: IrExpression) -> IrExpression:
        return reduce(multiply_terms, self._list_factors(), multiplicand)

    def divide(self, dividend: IrExpression) -> IrExpression:
        """Divide `dividend` by one factor at a time, as their product could underflow to 0."""
        return reduce(IrExpression.__truediv__, self._list_factors(), dividend)

    def _list_factors(self) -> tuple[IrExpression, ...]:
        if self.coefficient == 1:
            return self.factors
        return (*self.factors, make_constant(self.coefficient))


def multiply_terms(left: IrExpression, right: IrExpression) -> IrExpression:
    """Return `left * right`, without a factor of 1."""
    if ONE in (left, right):
        return right if left == ONE else left
    return left * right


def find_common_multiple(*denominators: Denominator) -> Denominator:
    """Return a short multiple of `denominators`, all of which are defined for the same records."""
    factors = reduce(
        Counter.__or__, (Counter(d.factors) for d in denominators), Counter[IrExpression]()
    )
    return Denominator(math.lcm(*(d.coefficient for d in denominators)), (*factors.elements(),))


def choose_denominator(
    condition: IrExpression, then: Denominator, otherwise: Denominator
) -> Denominator:
    """Return the denominator of an `if`, given those of its branches."""
    if then == otherwise:
        return then
    return Denominator(1, (make_if(condition, then.term, otherwise.term),))


def select_denominator(
    function: str, operands: Sequence[tuple[IrExpression, Denominator]]
) -> Denominator:
    """Return the denominator of the operand that `function`, `min` or `max`, selects.

    Each item of `operands` is a value and its denominator. A multiple of them all would have the
    digits of them all, so it is used only if it is short, or if the selection is too large.
    """
    groups: defaultdict[Denominator, list[IrExpression]] = defaultdict(list)
    for value, denominator in operands:
        groups[denominator].append(value)
    common = find_common_multiple(*groups)
    if len(groups) == 1 or _is_shareable(common):
        return common

    def find_extreme(values: Sequence[IrExpression]) -> IrExpression:
        return make_call(function, NUMBER, *values) if len(values) > 1 else values[0]

    last, others = groups.popitem()
    selected, operator = last.term, "<=" if function == "min" else ">="
    for denominator, values in reversed(groups.items()):
        is_selected = compare(find_extreme(values), operator, find_extreme(others))
        selected, others = make_if(is_selected, denominator.term, selected), values + others
    result = Denominator(1, (selected,))
    return common if result.exceeds_limits else result


def _is_shareable(common: Denominator) -> bool:
    return not common.factors and common.coefficient <= _MAX_SHARED_COEFFICIENT


def merge_denominators(rules: Sequence[tuple[IrExpression, Denominator]]) -> Denominator:
    """Return a multiple of the denominator of each rule that applies to a record.

    Each item of `rules` is a condition, and a denominator that is defined where it holds. The
    condition holds at least where the rule applies and gives a number.
    """
    conditions: defaultdict[Denominator, list[IrExpression]] = defaultdict(list)
    for condition, denominator in rules:
        conditions[denominator].append(condition)
    common = find_common_multiple(*conditions)
    if _is_shareable(common):
        return common
    guarded = (make_if(make_or(*where), d.term, ONE) for d, where in conditions.items() if d)
    merged = Denominator(1, tuple(guarded))
    if merged.exceeds_limits and all(factor.operator == "name" for factor in common.factors):
        return Denominator(common.coefficient, tuple(map(_default_to_one, common.factors)))
    return merged


def narrow_denominator(
    merged: Denominator, rules: Sequence[tuple[IrExpression, Denominator]]
) -> Denominator:
    """Return the denominator of the one rule that gives a `min` or `max` table's result.

    `merged` has a factor for every rule that applies. Each item of `rules` is a condition that
    holds where a rule gives the result, and that rule's denominator.
    """
    if len(merged.factors) < 2 or len(rules) > MAX_FACTOR_COUNT:
        return merged
    selected = ONE
    for condition, denominator in reversed(rules):
        selected = make_if(condition, denominator.term, selected)
    result = Denominator(1, (selected,))
    return merged if result.exceeds_limits else result


def _default_to_one(variable: IrExpression) -> IrExpression:
    """Return `variable`, or 1 where it is blank or 0, and so is no divisor."""
    unusable = make_or(make_call("is blank", BOOLEAN, variable), compare(variable, "==", 0))
    return make_if(unusable, ONE, variable)
