"""Packs a decision's results into its outcome, and reads a result back from an outcome."""

from collections.abc import Sequence
from functools import partial

from rulegen.backend import ir
from rulegen.backend.ir.builders import get_fields
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.datatypes.types import NULL_TYPE, DataType, ListType
from rulegen.expr.equivalences import fuse_loops, merge_branches
from rulegen.expr.ir import TRUE, FunctionName, Intrinsic, IrExpression
from rulegen.model.documents import list_scalar_names

PACK = FunctionName("pack")
"""A term with a type of the program IR: a struct of its operands, or a sequence as a list."""


def pack_terms(shape: Shape, type: DataType, terms: Sequence[IrExpression]) -> IrExpression:
    """Return the term for an outcome of `shape` and `type`, given one for each of its results."""
    if isinstance(shape, str):
        return terms[0]
    if isinstance(shape, RecordShape):
        return merge_branches(terms, partial(_pack_record, shape, type))
    return merge_branches(terms, partial(_pack_list, shape, type))


def _pack_record(shape: RecordShape, type: DataType, terms: Sequence[IrExpression]) -> IrExpression:
    by_name = dict(zip(list_scalar_names(shape), terms, strict=True))
    values = (
        pack_terms(inner, field.type, [by_name[name] for name in list_scalar_names(inner)])
        for inner, field in zip(shape.fields.values(), get_fields(type), strict=True)
    )
    return IrExpression(PACK, type, tuple(values))


def _pack_list(shape: ListShape, type: DataType, terms: Sequence[IrExpression]) -> IrExpression:
    pack_item = partial(pack_terms, shape.item, ir.get_item_type(type))
    if all(term.operator is Intrinsic.LIST for term in terms):
        rows = zip(*(term.operands for term in terms), strict=True)
        items = IrExpression(Intrinsic.LIST, type, tuple(map(pack_item, rows)))
    elif isinstance(shape.item, str):
        items = terms[0]
    elif loop := fuse_loops(terms, pack_item):
        items = loop
    else:
        names = list_scalar_names(shape)
        entries = [
            IrExpression(Intrinsic.LOCAL, ir.get_item_type(term.type), value=name)
            for name, term in zip(names, terms, strict=True)
        ]
        items = IrExpression(Intrinsic.FOR, type, (TRUE, pack_item(entries), *terms), (*names,))
    return IrExpression(PACK, type, (items,))


def convert_to_list(items: ir.Expression, type: DataType) -> ir.Expression:
    """Return the sequence `items` as a list of an outcome, which has `type`."""
    match items:
        case ir.Comprehension(_, variables, lists, body, condition):
            return ir.Comprehension(type, variables, lists, body, condition)
        case ir.Apply(_, Intrinsic.LIST, operands):
            return ir.Apply(type, Intrinsic.LIST, operands)
    return ir.Apply(type, ir.Operation.TO_LIST, [items])


def read_result(outcome: ir.Expression, shape: Shape, name: str, depth: int = 1) -> ir.Expression:
    """Return the result `name` of `outcome`, which has `shape` and stands in `depth` - 1 lists."""
    if isinstance(shape, str):
        return outcome
    if isinstance(shape, ListShape):
        item = ir.Variable(ir.get_item_type(outcome.type), f"item_{depth}".removesuffix("_1"))
        value = read_result(item, shape.item, name, depth + 1)
        if value is item:
            return outcome
        return ir.Comprehension(ListType(value.type), [item], [outcome], value)
    pairs = zip(shape.fields.values(), get_fields(outcome.type), strict=True)
    inner, field = next(pair for pair in pairs if name in list_scalar_names(pair[0]))
    value = read_result(ir.GetField(field.type, outcome, field), inner, name, depth)
    if not isinstance(outcome.type, ir.NullableType):
        return value
    operands = ir.make_null_test(outcome), ir.Literal(NULL_TYPE, None), value
    return ir.Apply(ir.NullableType(ir.strip_nullable(value.type)), Intrinsic.IF, operands)
