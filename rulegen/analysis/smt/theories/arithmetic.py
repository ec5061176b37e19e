"""The operations on numbers that are not linear, each with facts that Z3 is slow to derive."""

from functools import cache, reduce
from typing import Any

from rulegen.analysis.smt.smtlib import Facts, find_symbols, format_cases, format_number
from rulegen.analysis.smt.theories.lemmas import (
    order_floors,
    order_powers,
    order_products,
    order_quotients,
)
from rulegen.analysis.smt.values import SmtList, SmtValue
from rulegen.datatypes.types import INTEGER, DataType
from rulegen.expr.ir import Intrinsic, IrExpression, make_constant
from rulegen.expr.library.prelude import expand_call
lazy from rulegen.analysis.smt.terms import TermEncoder

_MAX_EXPANDED_EXPONENT = 6
_SQUARE_BOUNDS = 0.999999999999, 1.000000000001
"""The bounds of `sqrt(x) ** 2 / x`, which allow for the rounding error of the generated code."""


class ArithmeticEncoder:
    def __init__(self, encoder: TermEncoder) -> None:
        self._encoder, self._symbols = encoder, encoder.symbols
        self._refinements = encoder.refinements
        self._get_product = cache(self._declare_product)
        self._get_power = cache(self._declare_power)

    def encode_extremum(self, term: IrExpression, *operands: Any) -> str:
        sign = "<" if term.operator is Intrinsic.MIN else ">"
        sort = self._encoder.get_sort(term.type)
        if not isinstance(operands[0], SmtList):
            result, items = operands[0], [*map(SmtValue, operands[1:])]
        elif operands[0].items is None:
            return self._encoder.lists.encode_extremum(operands[0], sign, sort)
        else:
            items = [item for item in operands[0].items if item.value is not None]
            result = format_cases([(item.present, item.value) for item in items], "0")
        for value, _, present, _ in items:
            choice = f"(ite (and {present} ({sign} {value} {result})) {value} {result})"
            result = self._symbols.define(sort, choice)
        return str(result)

    def encode_floor(self, term: IrExpression, number: str) -> str:
        if (operand := term.operands[0]).operator is Intrinsic.DIVIDE:
            dividend, divisor = operand.operands
            is_integer = dividend.type is divisor.type is INTEGER
            if is_integer and divisor.operator is Intrinsic.CONSTANT and divisor.value > 0:
                return f"(div {self._encoder.encode(dividend)} {self._encoder.encode(divisor)})"
        result = self._symbols.define("Int", f"(to_int (* 1.0 {number}))")
        self._symbols.set_relaxation(
            result,
            f"(and (<= {result} {number}) (< {number} (+ {result} 1)))",
            f"(or (<= {result} (- 1)) (= {result} 0) (>= {result} 1))",
        )
        self._symbols.register_use(order_floors, result, number)
        return result

    def encode_rounding(self, term: IrExpression, number: str, _places: str) -> str:
        """Return `number` itself if it has no more decimals than `term` rounds to."""
        scale, places = self._refinements.scales.get(number), term.operands[1].value
        if scale and isinstance(places, int) and places >= 0 and 10**places % scale == 0:
            return number
        return str(self._encoder.encode(expand_call(term)))

    def encode_product(self, term: IrExpression, a: str, b: str) -> str:
        is_quotient = term.operator is Intrinsic.DIVIDE
        if not find_symbols(b) or not (is_quotient or find_symbols(a)):
            return f"({term.operator} {a} {b})"
        if not is_quotient and a in self._refinements.choices:
            a, b = b, a
        if choices := self._refinements.choices.get(b):  # The product is linear in each case.
            *cases, last = ((f"(= {b} {c})", f"({term.operator} {a} {c})") for c in choices)
            return format_cases(cases, last[1])
        return self._get_product(is_quotient, a, b, term.type)

    def _declare_product(self, is_quotient: bool, a: str, b: str, type: DataType) -> str:
        """Return a symbol for the product or the quotient of the unknowns `a` and `b`.

        Its sign and its monotonicity decide most queries far sooner than its true value does.
        """
        result = self._symbols.declare(self._encoder.get_sort(type))
        facts = [
            f"(= {result} ({'over' if is_quotient else 'times'} {a} {b}))",
            f"(=> (distinct {b} 0) (= (= {a} 0) (= {result} 0)))",
            f"(=> (and (distinct {a} 0) (distinct {b} 0))"
            f" (= (> {result} 0) (= (> {a} 0) (> {b} 0))))",
        ]
        if is_quotient:
            definition = f"(=> (distinct {b} 0) (= {a} (* {result} {b})))"
            facts.append(f"(=> (> {b} 0) (= (<= {a} {b}) (<= {result} 1)))")
        else:
            definition = f"(= {result} (* {a} {b}))"
            facts.append(f"(=> (= {b} 0) (= {result} 0))")
        precise = [definition]
        scale = self._refinements.scales.get(a, 0) * self._refinements.scales.get(b, 0)
        if scale > 1 and not is_quotient:
            precise.append(f"(is_int (* {scale}.0 {result}))")
        self._symbols.register_use(order_quotients if is_quotient else order_products, result, a, b)
        self._symbols.set_facts(result, Facts(facts, precise))
        return result

    def encode_power(self, term: IrExpression, x: str, n: str) -> str:
        """Return a small integer power exactly. Others have an order, and a square root bounds."""
        base, exponent = term.operands
        count = exponent.value if exponent.operator is Intrinsic.CONSTANT else None
        if isinstance(count, int) and 0 < abs(count) <= _MAX_EXPANDED_EXPONENT:
            power = reduce(IrExpression.__mul__, [base] * abs(count))
            return str(self._encoder.encode(power if count > 0 else make_constant(1) / power))
        return self._get_power(x, n, count == 0.5)

    def _declare_power(self, x: str, n: str, is_square_root: bool) -> str:
        result = self._symbols.declare("Real")
        facts = [
            f"(= {result} (power {x} {n}))",
            f"(=> (or (= {x} 1) (= {n} 0)) (= {result} 1))",
            f"(=> (= {n} 1) (= {result} {x}))",
            f"(=> (and (= {x} 0) (> {n} 0)) (= {result} 0))",
            f"(=> (> {x} 0) (> {result} 0))",
            f"(=> (and (> {x} 0) (distinct {x} 1) (distinct {n} 0))"
            f" (and (distinct {result} 1) (= (> {result} 1) (= (> {x} 1) (> {n} 0)))))",
        ]
        bounds = []
        if is_square_root:
            square = f"(* {result} {result})"
            low, high = (f"(* {format_number(factor)} {x})" for factor in _SQUARE_BOUNDS)
            bounds.append(f"(=> (> {x} 0) (<= {low} {square} {high}))")
        self._symbols.set_facts(result, Facts(facts, bounds))
        self._symbols.register_use(order_powers, result, x, n)
        return result
