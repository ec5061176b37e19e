"""Arithmetic on doubles in SQL, with Python's results, that raises no error on any value.

PostgreSQL raises on overflow and underflow, and Spark on a `floor` beyond 64 bits. An operation
is guarded only if the bounds of its operands allow that.
"""

from collections.abc import Callable, Iterable, Sequence
from math import exp, inf, log
from sys import float_info
from typing import Any, NamedTuple

from rulegen.backend.sql.bounds import SMALLEST_DOUBLE, Bounds
from rulegen.backend.sql.dialects import Dialect
from rulegen.backend.sql.graph import PRODUCT, SUM, Graph, Node
from rulegen.backend.sql.lists.builder import ListBuilder
from rulegen.datatypes.numbers import to_float
from rulegen.datatypes.types import INTEGER, NULL_TYPE, NUMBER, TEXT, DataType
from rulegen.expr import arithmetic
from rulegen.expr.arithmetic import DIGITS, MAX_DECIMAL_EXPONENT, MAX_MAGNITUDE
from rulegen.expr.ir import make_constant

_ERROR_GROUP_SIZE = 8
"""Small, so that the columns which the error checks read are dropped soon."""
_MIN_WITHOUT_FRACTION = 2.0**52
_ROOT_OF_OVERFLOW = 2.0**512
"""A product overflows if it reaches the square of this."""
_UNDERFLOW_SCALE, _SCALED_UNDERFLOW = 2.0**1000, 2.0**-75
"""A result rounds to zero if it is at most their quotient, which is too small to be a double."""
_LOG_OF_OVERFLOW, _LOG_OF_UNDERFLOW = 709.7827, -745


class Value(NamedTuple):
    """A compiled term."""

    node: Node
    bounds: Bounds = Bounds()
    """Of a list, those of the numbers in it."""
    errors: tuple[Node, ...] = ()
    """Each is a message where evaluating the term in Python raises, and otherwise NULL."""


class Arithmetic:
    """Builds constants and numeric operations in `graph`."""

    def __init__(self, dialect: Dialect) -> None:
        self.graph, self.dialect = Graph(), dialect
        self.lists = ListBuilder(self.graph, dialect)
        self._constants = {
            "one": dialect.format_double(1.0),
            "max": dialect.format_double(float_info.max),
            "inf": dialect.format_double(inf),
            "root": dialect.format_double(1 / _ROOT_OF_OVERFLOW),
            "scale": dialect.format_double(_UNDERFLOW_SCALE),
            "tiny": dialect.format_double(_SCALED_UNDERFLOW),
        }

    def build_constant(self, value: Any, type: DataType = NULL_TYPE) -> Value:
        """Return the literal `value`. If that is None, return a NULL of `type`."""
        if value is None:
            return Value(self.lists.build_null(type), Bounds.from_constant(0))
        type = make_constant(value).type
        if not type.is_numeric:
            return Value(self.graph.add(self.dialect.format_literal(value), type))
        literal = self.dialect.format_double(to_float(value))
        node = self.graph.add(f"({literal})" if value < 0 else literal, type)
        return Value(node, Bounds.from_constant(value))

    def make_value(self, node: Node, bounds: Bounds, *operands: Value) -> Value:
        """Return the result of an operation that always evaluates all of its `operands`."""
        low = max(bounds.low, 1.0 if node.type is INTEGER else SMALLEST_DOUBLE)
        return Value(node, Bounds(low, bounds.high), self.merge_errors(x.errors for x in operands))

    # Errors

    def merge_errors(self, groups: Iterable[Sequence[Node]]) -> tuple[Node, ...]:
        errors = tuple(dict.fromkeys(*group for group in groups))
        return errors if len(errors) <= _ERROR_GROUP_SIZE else (self.combine_errors(errors),)

    def combine_errors(self, errors: Sequence[Node]) -> Node:
        """Return the first of `errors` that is not NULL."""
        node = self.graph.add_coalesce(errors, _ERROR_GROUP_SIZE)
        node.hint = "error"
        return node

    def require(self, value: Value, condition: str, *operands: Node) -> Value:
        """Return `value`, which is too large unless the template `condition` is true.

        A NULL condition fails too, as SQLite has NULL for NaN.
        """
        template = f"CASE WHEN {condition} THEN NULL ELSE {{{len(operands)}}} END"
        message = self.build_constant(arithmetic.TOO_LARGE)
        error = self.graph.add(template, TEXT, *operands, message.node)
        error.hint = "error"
        return value._replace(errors=self.merge_errors([value.errors, [error]]))

    # Operations

    def add(self, operator: str, type: DataType, left: Value, right: Value) -> Value:
        """Return the sum or the difference, as `operator` is `+` or `-`."""
        bounds = left.bounds.add(right.bounds)
        guards = []
        if self._can_overflow(Bounds.add, left, right):
            # Halving a clamped magnitude is exact, and the sum of two halves cannot overflow.
            halves = (f"sign({x}) * greatest(abs({x}), {{one}}) / 2" for x in ("{0}", "{1}"))
            half = f" {operator} ".join(halves)
            guards.append(
                f"abs({half}) > {{max}} / 2 THEN ({half}) * {{inf}} + {{0}} {operator} {{1}}"
            )
        node = self._add_guarded(guards, f"{{0:5}} {operator} {{1:6}}", SUM, type, left, right)
        return self.make_value(node, bounds, left, right)

    def multiply(self, type: DataType, left: Value, right: Value) -> Value:
        bounds = left.bounds.multiply(right.bounds)
        guards = []
        if self._can_overflow(Bounds.multiply, left, right):
            guards.append(
                "greatest(abs({0:0}), {one}) * {root} * (greatest(abs({1:0}), {one}) * {root}) >= 1"
                " THEN {0} * {inf} * {1}"
            )
        if self.dialect.raises_on_range and not bounds.low:
            guards.append(
                "least(abs({0:0}), {one}) * {scale}"
                " <= {tiny} / NULLIF(least(abs({1:0}), {one}), 0) THEN {0} * 0 * {1}"
            )
        node = self._add_guarded(guards, "{0:6} * {1:7}", PRODUCT, type, left, right)
        return self.make_value(node, bounds, left, right)

    def divide(self, dividend: Value, divisor: Value) -> Value:
        bounds = dividend.bounds.divide(divisor.bounds)
        is_constant = not (divisor.node.operands or divisor.node.name)
        nonzero = "{1}" if is_constant and divisor.bounds.high else "NULLIF({1:0}, 0)"
        guards = []
        if self._can_overflow(Bounds.divide, dividend, divisor):
            guards.append(
                "abs({1:0}) < 1 AND abs({0:0}) >= {max} * least(abs({1:0}), {one})"
                " THEN {0} * {inf} / " + nonzero
            )
        if self.dialect.raises_on_range and not bounds.low:
            guards.append(
                "least(abs({0:0}), {one}) * {scale}"
                " <= {tiny} * greatest(abs({1:0}), {one}) THEN {0} * 0 / " + nonzero
            )
        node = self._add_guarded(guards, "{0:6} / " + nonzero, PRODUCT, NUMBER, dividend, divisor)
        return self.make_value(node, bounds, dividend, divisor)

    def _can_overflow(
        self, operation: Callable[[Bounds, Bounds], Bounds], left: Value, right: Value
    ) -> bool:
        """Whether the engine can raise for `operation`. It does not for an infinite operand."""
        finite = (Bounds(x.bounds.low, min(x.bounds.high, float_info.max)) for x in (left, right))
        return self.dialect.raises_on_range and operation(*finite).high == inf

    def _add_guarded(
        self, guards: Sequence[str], operation: str, precedence: int, type: DataType, *values: Value
    ) -> Node:
        """Return `operation`, after a WHEN for each of `guards`."""
        operands = [value.node for value in values]
        if not guards:
            return self.graph.add(operation, type, *operands, precedence=precedence)
        template = f"CASE WHEN {' WHEN '.join(guards)} ELSE {operation} END"
        for name, literal in self._constants.items():
            template = template.replace(f"{{{name}}}", literal)
        return self.graph.add(template, type, *operands)

    def raise_to_power(self, base: Value, exponent: Value) -> Value:
        template, operands = "power({0:0}, {1:0})", [base.node, exponent.node]
        if self.dialect.raises_on_range:
            logarithm = self.graph.add("ln(NULLIF(abs({0:0}), 0))", NUMBER, base.node)
            operands.append(self.multiply(NUMBER, exponent, Value(logarithm)).node)
            infinity = self._constants["inf"]
            template = (
                "CASE WHEN ({0} < 0 AND {1} <> floor({1:0})) OR ({0} = 0 AND {1} < 0) THEN NULL"
                f" WHEN {{2}} BETWEEN {_LOG_OF_OVERFLOW} AND {infinity}"
                f" THEN power(sign({{0:0}}), {{1:0}}) * {infinity}"
                f" WHEN {{2}} < {_LOG_OF_UNDERFLOW} THEN 0 ELSE {template} END"
            )
        elif exponent.bounds.high == inf:  # In Java, 1 to an infinite power is NaN.
            template = f"CASE WHEN {{0}} = 1 THEN {{0}} ELSE {template} END"
        node = self.graph.add(template, NUMBER, *operands)
        bounds = _bound_power(base.bounds, exponent.bounds)
        value = self.make_value(node, bounds, base, exponent)
        if bounds.high < inf:
            return value
        limit = self._constants["max"]
        condition = f"abs({{0:0}}) <= {limit} OR abs({{1:0}}) > {limit} OR abs({{2:0}}) > {limit}"
        return self.require(value, condition, node, base.node, exponent.node)

    def round_down(self, number: Value) -> Value:
        node, high = number.node, number.bounds.high
        if node.type is not INTEGER:
            template = self.dialect.floor if high < 2**62 else self.dialect.unbounded_floor
            node = self.graph.add(template.replace("({0})", "({0:0})"), INTEGER, node)
        value = self.make_value(node, Bounds(1, high + 1), number)
        if high < inf:
            return value
        return self.require(value, f"abs({{0:0}}) <= {self._constants['max']}", number.node)

    def snap_to_decimal(self, number: Value, *others: Value) -> Value:
        """Return `Intrinsic.SNAP` of `number` and `others`, or NULL if `number` is too large."""
        graph, double = self.graph, self.dialect.format_double
        sizes = [graph.add("abs({0:0})", NUMBER, x.node) for x in (number, *others)]
        size = graph.call(self.dialect.greatest, NUMBER, sizes) if others else sizes[0]
        size.hint = "size"
        high = number.bounds.high
        branches, operands = [], [number.node]
        if high >= MAX_MAGNITUDE:
            branches.append(f"abs({{0:0}}) >= {double(MAX_MAGNITUDE)} THEN NULL")
        if number.node.type is not INTEGER:
            if high >= _MIN_WITHOUT_FRACTION:
                branches.append(f"abs({{0:0}}) >= {double(_MIN_WITHOUT_FRACTION)} THEN {{0:0}}")
            decimal = self.dialect.floor.format(f"{{0}} * {{2}} + {double(0.5)}") + " / {2}"
            scale = double(1 / arithmetic.ROUNDING_TOLERANCE)
            branches.append(f"abs({decimal} - {{0}}) * {scale} <= {{1}} THEN {decimal}")
            operands += [size, self._build_unit(size)]
        node = number.node
        if branches:
            template = f"CASE WHEN {' WHEN '.join(branches)} ELSE {{0:0}} END"
            node = graph.add(template, node.type, *operands)
        # Snapping moves a number to the nearest multiple of a unit, so at most doubles it.
        bounds = Bounds(number.bounds.low / 2, min(high * 2, high + 1, MAX_MAGNITUDE))
        value = self.make_value(node, bounds, number, *others)
        if all(x.bounds.high < MAX_MAGNITUDE for x in (number, *others)):
            return value
        return self.require(value, f"{{0}} < {double(MAX_MAGNITUDE)}", size)

    def snap_to_grid(self, number: Value, unit: int) -> Value:
        """Return the multiple of 1 / `unit` that is nearest to `number`, which is bounded."""
        double = self.dialect.format_double
        steps = self.dialect.floor.format(f"{{0}} * {double(float(unit))} + {double(0.5)}")
        node = self.graph.add(f"({steps} / {double(float(unit))})", number.node.type, number.node)
        return self.make_value(node, Bounds(1 / unit, number.bounds.high + 1 / unit), number)

    def _build_unit(self, size: Node) -> Node:
        """Return the power of ten that scales `size` to `DIGITS` whole digits."""
        dialect, double = self.dialect, self.dialect.format_double
        low, high = (double(10.0**x) for x in (DIGITS - 1 - MAX_DECIMAL_EXPONENT, DIGITS - 1))
        clamped = f"{dialect.least}({dialect.greatest}({{0:0}}, {low}), {high})"
        exponent = dialect.floor.format(f"log10({clamped})")
        unit = self.graph.add(f"power({double(10.0)}, {DIGITS - 1} - {exponent})", NUMBER, size)
        unit.hint = "unit"
        return unit


def _bound_power(base: Bounds, exponent: Bounds) -> Bounds:
    """Return bounds on a power, whose exponent may have either sign."""
    if not base.high:
        return Bounds()
    logarithm = max(abs(log(base.low)), abs(log(base.high))) * exponent.high
    if logarithm < log(MAX_MAGNITUDE):
        return Bounds(exp(-logarithm - 1), exp(logarithm + 1))
    return Bounds()
