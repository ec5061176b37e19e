"""The natural logarithm, defined in the IR like the functions in `prelude`."""

import math

from msgspec.structs import replace

from rulegen.datatypes.types import NUMBER
from rulegen.expr.ir import Intrinsic, IrExpression, compare, make_call, make_constant, make_if
from rulegen.expr.library.prelude import call_prelude, define, make_floor
from rulegen.expr.typed_ast import StaticType, TypedExpression, propagate_blanks

_TERM_COUNT = 12
"""With a ratio of at most 0.18, the next term of the series is below 1e-18 of the first."""
_ROOT = 2**30


def lower_logarithm(number: TypedExpression) -> TypedExpression:
    value = replace(call_prelude("log", number.snapped), approximate=True)
    undefined = compare(number.snapped, "<=", 0)
    return propagate_blanks(StaticType(NUMBER, recurring=True), value, number, undefined=undefined)


@define("log series", ratio=NUMBER)
def _build_log_series(ratio: IrExpression) -> IrExpression:
    """Return the logarithm of (1 + ratio) / (1 - ratio), for a small ratio."""
    total = make_constant(2 / (2 * _TERM_COUNT - 1))
    for index in reversed(range(_TERM_COUNT - 1)):
        total = total * ratio * ratio + 2 / (2 * index + 1)
    return total * ratio


@define("scaled log", number=NUMBER, exponent=NUMBER)
def _build_scaled_log(number: IrExpression, exponent: IrExpression) -> IrExpression:
    """Return the logarithm of a number that is near 2 to the power of a whole exponent."""
    scale = make_call(Intrinsic.POWER, NUMBER, 2, exponent)
    return exponent * math.log(2) + call_prelude("log series", (number - scale) / (number + scale))


@define("log", number=NUMBER)
def _build_log(number: IrExpression) -> IrExpression:
    """Return the natural logarithm of a positive number."""
    # SQL computes every branch, so the root gets a positive operand on each.
    positive = make_if(compare(number, ">", 0), number, make_constant(1))
    estimate = (make_call(Intrinsic.POWER, NUMBER, positive, 1 / _ROOT) - 1) * _ROOT
    return call_prelude("scaled log", positive, make_floor(estimate / math.log(2) + 0.5))
