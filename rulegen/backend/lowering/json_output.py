"""Lowers the audit record that `decide_json` returns."""

from collections.abc import Callable, Mapping
from functools import partial

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import get_field, make_literal
from rulegen.backend.lowering.outcomes import read_result
from rulegen.datatypes.types import TEXT, ListType
from rulegen.expr.ir import Intrinsic
from rulegen.model import Model, RuleSet
from rulegen.model.json_documents import list_json_outcomes

JSON_STEPS_TYPE = ir.MapType(ir.JSON)
_FINGERPRINT = ir.Variable(TEXT, "FINGERPRINT")
_EMPTY_ARRAY = ir.Apply(ir.JSON, Operation.MAKE_ARRAY)


def lower_audit_record(model: Model, outcome: ir.Expression, steps: ir.Expression) -> ir.Expression:
    """Return the audit record, given the `outcome` that `decide` gives and the JSON `steps`."""
    outcomes = {
        key: encode_value(_read_outcome(model, outcome, name))
        for key, name in list_json_outcomes(model).items()
    }
    fingerprint = _apply(Operation.TO_JSON, _FINGERPRINT)
    return _make_object(
        {"fingerprint": fingerprint, "outcome": _make_object(outcomes), "steps": steps}
    )


def lower_json_step(
    model: Model, name: str, outcome: ir.Expression, rules: ir.Expression | None = None
) -> ir.Expression:
    """Return the entry of `steps` for the decision `name`, from what its function returned."""
    ruleset = model.decisions[name].innermost
    may_be_gap = isinstance(ruleset, RuleSet) and ruleset.blank_in_gaps
    ids = _encode_rules(rules, may_be_gap) if rules else _EMPTY_ARRAY
    return _make_object({"outcome": encode_value(outcome), "rules": ids})


def _read_outcome(model: Model, outcome: ir.Expression, name: str) -> ir.Expression:
    if len(model.final) > 1:
        return get_field(outcome, name)
    return outcome if name in model.final else read_result(outcome, model.owners[name].shape, name)


def encode_value(value: ir.Expression, depth: int = 1) -> ir.Expression:
    """Return the JSON of the outcome `value`, which stands in `depth` - 1 lists."""
    match type := ir.strip_nullable(value.type):
        case ListType():
            return _encode_items(value, partial(encode_value, depth=depth + 1), depth)
        case ir.StructType(_, fields):
            record = _make_object(
                {x.name: encode_value(ir.GetField(x.type, value, x), depth) for x in fields}
            )
            if type is value.type:
                return record
            null = _apply(Operation.TO_JSON, make_literal(None))
            return _apply(Intrinsic.IF, ir.make_null_test(value), null, record)
    if type.is_numeric:
        return _apply(Operation.NUMBER_TO_JSON, value)
    return _apply(Operation.TEMPORAL_TO_JSON if type.is_temporal else Operation.TO_JSON, value)


def _encode_rules(rules: ir.Expression, may_be_gap: bool, depth: int = 1) -> ir.Expression:
    """Return the ids in `rules`, a sequence of ids or the operand of `MAKE_STEP`."""
    if isinstance(rules.type, ir.MapType):
        ids = ir.Apply(ir.SequenceType(TEXT), Operation.LIST_KEYS, [rules])
        return _apply(Operation.TO_JSON, ids)
    if rules.type is TEXT:
        array = _apply(Operation.MAKE_ARRAY, _apply(Operation.TO_JSON, rules))
        is_gap = ir.make_test(Intrinsic.EQUAL, rules, make_literal(""))
        return _apply(Intrinsic.IF, is_gap, _EMPTY_ARRAY, array) if may_be_gap else array
    if isinstance(rules.type, ir.TupleType):
        item_rules = ir.Apply(rules.type.item_types[1], Operation.GET_SECOND, [rules])
        return _encode_rules(item_rules, may_be_gap, depth)
    encode_item = partial(_encode_rules, may_be_gap=may_be_gap, depth=depth + 1)
    return _encode_items(rules, encode_item, depth)


def _encode_items(
    items: ir.Expression, encode_item: Callable[[ir.Expression], ir.Expression], depth: int
) -> ir.Expression:
    """Return the array of what `encode_item` gives for each of `items`."""
    if isinstance(items, ir.Comprehension):
        variables, lists, body = items.variables, items.lists, encode_item(items.body)
    else:
        item = ir.Variable(ir.get_item_type(items.type), f"item_{depth}".removesuffix("_1"))
        variables, lists, body = [item], [items], encode_item(item)
        match body:
            case ir.Apply(_, Operation.TO_JSON, [ir.Variable(type)]) if not isinstance(
                type, ListType
            ):
                return _apply(Operation.TO_JSON, items)
    array = ir.Comprehension(ir.SequenceType(ir.JSON), variables, lists, body)
    return _apply(Operation.TO_JSON, array)


def _make_object(entries: Mapping[str, ir.Expression]) -> ir.Expression:
    return ir.MakeObject(ir.JSON, [*entries], [*entries.values()])


def _apply(operator: ir.Operator, *operands: ir.Expression) -> ir.Expression:
    return ir.Apply(ir.JSON, operator, operands)
