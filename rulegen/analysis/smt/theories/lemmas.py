"""Monotonicity lemmas for functions, which Z3 is slow to derive, or cannot.

Each lemma takes two uses of one function, each its value and then its operands. It returns when the
first value is at most the second, or None if that would be of no help.
"""

from collections.abc import Sequence

Use = Sequence[str]


def order_floors(one: Use, other: Use) -> str:
    return f"(<= {one[1]} {other[1]})"


def order_products(one: Use, other: Use) -> str | None:
    (_, a, b), (_, c, d) = one, other
    return f"(and (<= 0 {a} {c}) (<= 0 {b} {d}))" if {a, b} & {c, d} else None


def order_quotients(one: Use, other: Use) -> str | None:
    (_, a, b), (_, c, d) = one, other
    return f"(and (<= 0 {a} {c}) (< 0 {d}) (<= {d} {b}))" if {a, b} & {c, d} else None


def order_powers(one: Use, other: Use) -> str:
    (_, x, n), (_, y, m) = one, other
    by_base = f"(and (= {n} {m}) (< 0 {x}) (< 0 {y}) (ite (< {n} 0) (>= {x} {y}) (<= {x} {y})))"
    by_exponent = f"(and (= {x} {y}) (< 0 {x}) (ite (< {x} 1) (>= {n} {m}) (<= {n} {m})))"
    return f"(or {by_base} {by_exponent})"
