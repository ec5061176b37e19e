"""Equivalences between terms, by which generated code computes less than the terms spell out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rulegen.expr.ir import ZERO, FunctionName, Intrinsic, IrExpression, negate
from rulegen.expr.library.prelude import get_definition, is_prelude_call

NATIVE_SPLIT = FunctionName("split")
"""A function of the prelude that equals `str.split`, which unlike its body takes linear time."""
_REFUSING_OPERATORS = frozenset(
    Intrinsic[name] for name in ("CALL", "REFUSE", "SNAP", "POWER", "RANGE", "SUM", "SUM_DECIMALS")
)
_IS_NONEMPTY = {">": True, "!=": True, "==": False, "<=": False}
"""What each comparison of a length with 0 says."""


def _can_raise(term: IrExpression) -> bool:
    """Return whether evaluating `term` might make a record invalid, if only by an overflow."""
    return any(
        node.operator in _REFUSING_OPERATORS
        or (is_prelude_call(node) and _can_raise(get_definition(node).body))
        for node in term.walk()
    )


class Search(NamedTuple):
    """Whether `test` holds for some entry of the lists of `loop` or, if `is_universal`, for all."""

    loop: IrExpression
    test: IrExpression
    is_universal: bool


def match_search(term: IrExpression) -> Search | None:
    """Return `term` as a search that may stop at the first entry which settles it, if it is one."""
    match term.operator, term.operands:
        case sign, (IrExpression(Intrinsic.LENGTH, _, (loop,)), limit) if (
            sign in _IS_NONEMPTY and limit == ZERO and loop.operator is Intrinsic.FOR
        ):
            test, is_universal = loop.operands[0], not _IS_NONEMPTY[sign]
            if not any(map(_can_raise, loop.operands[:2])):
                return Search(loop, negate(test) if is_universal else test, is_universal)
    return None


def get_lists(loop: IrExpression) -> dict[str, IrExpression]:
    """Return the lists of the `FOR` term `loop`, by the local for the entry of each."""
    return dict(zip(loop.value, loop.operands[2:], strict=True))


class Grouping(NamedTuple):
    """The names of two lists of one length."""

    keys: str
    values: str


class Lookup(NamedTuple):
    """The entries of a list whose keys equal `key`. An index finds them without a traversal."""

    grouping: Grouping
    key: IrExpression


def match_lookup(term: IrExpression) -> Lookup | None:
    """Return `term` as a lookup, if it filters a variable by an outer local: `net[rate = r]`."""
    if term.operator is not Intrinsic.FOR or term.operands[0].operator is not Intrinsic.EQUAL:
        return None
    lists, (condition, body, *_) = get_lists(term), term.operands
    entry, key = condition.operands
    if (
        len(lists) == 2
        and all(items.operator is Intrinsic.NAME for items in lists.values())
        and all(operand.operator is Intrinsic.LOCAL for operand in (entry, key, body))
        and lists.keys() == {entry.value, body.value}
        and key.value not in lists
    ):
        return Lookup(Grouping(lists[entry.value].value, lists[body.value].value), key)
    return None


def merge_branches(
    terms: Sequence[IrExpression], combine: Callable[[Sequence[IrExpression]], IrExpression]
) -> IrExpression:
    """Return `combine(terms)`, moved inside each `IF` and `LET` that all of `terms` start with."""
    first = terms[0]
    heads = {(term.operator, term.value, term.operands[:1]) for term in terms}
    if len(heads) > 1 or first.operator not in {Intrinsic.IF, Intrinsic.LET}:
        return combine(terms)
    columns = zip(*(term.operands[1:] for term in terms), strict=True)
    tails = [merge_branches(column, combine) for column in columns]
    return IrExpression(first.operator, tails[0].type, (first.operands[0], *tails), first.value)


def fuse_loops(
    terms: Sequence[IrExpression], combine: Callable[[Sequence[IrExpression]], IrExpression]
) -> IrExpression | None:
    """Return one `FOR` that gives `combine` of the bodies, if `terms` loop over the same items."""
    if any(term.operator is not Intrinsic.FOR for term in terms):
        return None
    lists = get_lists(terms[0])
    condition = terms[0].operands[0]
    for term in terms[1:]:
        own = get_lists(term)
        common = own.keys() & lists.keys()
        if term.operands[0] != condition or not common or any(own[n] != lists[n] for n in common):
            return None
        lists |= own
    if any(not term.free_locals.isdisjoint(lists) for term in terms):
        return None
    body = combine([term.operands[1] for term in terms])
    return replace(terms[0], operands=(condition, body, *lists.values()), value=(*lists,))
