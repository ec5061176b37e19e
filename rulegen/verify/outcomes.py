"""The shape of what a decision returns: its results, packed, and made for each item of a list."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rulegen.datatypes import shapes as nesting
from rulegen.datatypes.types import NULL_TYPE
from rulegen.expr import ir
from rulegen.expr.equivalences import fuse_loops, merge_branches
from rulegen.expr.ir import FunctionName, Intrinsic, IrExpression
from rulegen.model import Decision, ForEach, RuleSet
from rulegen.model.documents import list_scalar_names
from rulegen.model.loops import list_loop_columns, tabulate_items
from rulegen.model.names import make_field_names
from rulegen.verify.shapes import (
    TRUE,
    Shape,
    TermShaper,
    make_constant_shape,
    make_entry_shape,
    make_loop_shape,
)


def make_outcome_shape(decision: Decision, outer: TermShaper, returns_rules: bool) -> Shape:
    """Return what the function of a formula, or of a `for_each` decision, must return.

    An item's rules stand as a call of `decide`. If `returns_rules`, that gives a pair of an outcome
    and its rules, and the whole is a pair of the outcomes and of those pairs.
    """
    shaper = outer.enter()
    if isinstance(decision, RuleSet):
        return ("decide", *map(shaper.get_name, decision.parameters))
    if not isinstance(decision, ForEach):
        return shaper.make_branch(_pack_terms(decision.shape, decision.terms))
    iteration, depth = decision.iteration, shaper.depth
    invariants = {name: shaper.make_binding(term) for name, term in iteration.invariants.items()}
    lists = {name: shaper.get_name(column) for name, column in list_loop_columns(decision).items()}
    entries = {name: make_entry_shape(depth, items) for name, items in lists.items()}
    inner = replace(shaper.enter(1), names={**shaper.names, **invariants, **entries})
    body = make_outcome_shape(decision.body, inner, returns_rules)
    loop = make_loop_shape(depth, lists.values(), TRUE, body)
    if not (returns_rules and isinstance(decision.innermost, RuleSet)):
        return shaper.close(("tuple", loop))
    if depth == 0 and (constants := tabulate_items(decision)):
        table = frozenset((key, make_constant_shape(x)) for key, x in constants.items())
        values = make_loop_shape(depth, lists.values(), TRUE, ("lookup", table, *entries.values()))
        return shaper.close((Intrinsic.LIST, ("tuple", values), ("map", loop)))
    outcome = Intrinsic.ITEM, make_entry_shape(depth, loop), make_constant_shape(1)
    outcomes = "tuple", make_loop_shape(depth, [loop], TRUE, outcome)
    return shaper.close((Intrinsic.LIST, outcomes, loop))


def _pack_terms(shape: nesting.Shape, terms: Sequence[IrExpression]) -> IrExpression:
    """Return a term for the tuples and named tuples of `shape`, given one for each scalar."""
    if isinstance(shape, str):
        return terms[0]
    if isinstance(shape, nesting.ListShape):
        return merge_branches(terms, partial(_pack_list, shape))
    return merge_branches(terms, partial(_pack_record, shape))


def _pack_record(shape: nesting.RecordShape, terms: Sequence[IrExpression]) -> IrExpression:
    by_name = dict(zip(list_scalar_names(shape), terms, strict=True))
    values = tuple(
        _pack_terms(field, [by_name[name] for name in list_scalar_names(field)])
        for field in shape.fields.values()
    )
    return IrExpression(FunctionName("record"), NULL_TYPE, values, make_field_names(shape.fields))


def _pack_list(shape: nesting.ListShape, terms: Sequence[IrExpression]) -> IrExpression:
    pack_item = partial(_pack_terms, shape.item)
    if all(term.operator is Intrinsic.LIST for term in terms):
        rows = zip(*(term.operands for term in terms), strict=True)
        return IrExpression(Intrinsic.LIST, NULL_TYPE, tuple(map(pack_item, rows)))
    items = terms[0] if isinstance(shape.item, str) else fuse_loops(terms, pack_item)
    if items is None:
        names = tuple(list_scalar_names(shape))
        body = pack_item([IrExpression(Intrinsic.LOCAL, NULL_TYPE, value=name) for name in names])
        items = IrExpression(Intrinsic.FOR, NULL_TYPE, (ir.TRUE, body, *terms), names)
    return IrExpression(FunctionName("tuple"), NULL_TYPE, (items,))
