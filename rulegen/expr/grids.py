"""Snaps whose result is known, from static types, to be a multiple of a power of ten.

Rounding to that grid gives what `snap_to_decimal` gives, without a search for the decimals. Only
generated code does so. To any other consumer, such a snap is an ordinary one.
"""

from typing import NamedTuple

from msgspec.structs import replace

from rulegen.expr.arithmetic import DIGITS
from rulegen.expr.ir import Intrinsic, IrExpression

MAX_STEPS = 10**DIGITS
"""Fewer steps of a grid than this make a decimal that `snap_to_decimal` recovers."""
MAX_TERM_SIZE = 36
"""The most nodes, each of which may round once, whose error `ROUNDING_TOLERANCE` covers."""


class Grid(NamedTuple):
    """The `value` of a `SNAP` whose exact result is a multiple of 1 / `unit`."""

    unit: int
    is_sum: bool = False
    """Whether it is each addend of a `SUM` that is within `MAX_STEPS`. None is then negative."""


class GridSnap(NamedTuple):
    """The multiple of 1 / `unit` that is nearest to `operand` or, if `is_sum`, to its sum."""

    operand: IrExpression
    unit: int
    is_sum: bool


def match_grid_snap(term: IrExpression) -> GridSnap | None:
    """Return `term` as a snap to a grid, if it is one. Addends need no snap of their own."""
    if term.operator is not Intrinsic.SNAP or term.value is None:
        return None
    operand, (unit, is_sum) = term.operands[0], term.value
    if not is_sum:
        return GridSnap(operand, unit, is_sum)
    if operand.operator is not Intrinsic.SUM:  # A `LET` binds it.
        return None
    (addends,) = operand.operands
    if addends.operator is Intrinsic.FOR:
        condition, body, *lists = addends.operands
        if (inner := match_grid_snap(body)) and not inner.is_sum:
            addends = replace(addends, operands=(condition, inner.operand, *lists))
    return GridSnap(addends, unit, is_sum)


def is_only_summed(name: str, term: IrExpression) -> bool:
    """Return whether `term` reads the entries of the list `name` only as addends on a grid."""
    if name not in term.names:
        return True
    snap = match_grid_snap(term)
    if snap and snap.is_sum:
        return _is_only_passed_on(name, term.operands[0].operands[0])
    is_read = term.operator is Intrinsic.NAME
    return not is_read and all(is_only_summed(name, operand) for operand in term.operands)


def _is_only_passed_on(name: str, addends: IrExpression) -> bool:
    """Return whether each entry of `name` that the list `addends` reads is one of its items."""
    if addends.operator is not Intrinsic.FOR:
        return addends.operator is Intrinsic.NAME or is_only_summed(name, addends)
    condition, body, *lists = addends.operands
    computed = [condition] if body.operator is Intrinsic.LOCAL else [condition, body]
    entries = set()
    for local, source in zip(addends.value, lists, strict=True):
        if source.operator is Intrinsic.NAME and source.value == name:
            entries.add(local)
        else:
            computed.append(source)
    return all(entries.isdisjoint(x.free_locals) and is_only_summed(name, x) for x in computed)
