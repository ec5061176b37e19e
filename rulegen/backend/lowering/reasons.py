"""Lowers the reasons of a points table: one function, and the constants that it reads.

The best case is found at build time. The function then does what `RuleComponent.find_reasons` and
`rank_reasons` do, in whole multiples of the points' last decimal place, which keeps it exact.
"""

from collections.abc import Callable

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import get_field, get_length, make_literal, make_struct_type
from rulegen.datatypes.types import BOOLEAN, INTEGER, NUMBER, TEXT, ListType
from rulegen.expr.ir import Intrinsic
from rulegen.model import Model
from rulegen.model.risk.reasons import find_unit

_TEXTS = ir.SequenceType(TEXT)
_REASON = make_struct_type("PointsReason", rule=TEXT, points=NUMBER, conditions=_TEXTS)
_DEVIATION = make_struct_type(
    "_Deviation",
    rule=TEXT,
    position=INTEGER,
    points=NUMBER,
    best=BOOLEAN,
    component=INTEGER,
    attributes=_TEXTS,
    conditions=_TEXTS,
)
_LOSS = make_struct_type("_Loss", cause=_DEVIATION, points=NUMBER)
_LOSSES = ir.SequenceType(_LOSS)
_ZERO = make_literal(0)


def lower_reasons(model: Model, allocate_name: Callable[[str], str]) -> ir.Reasons | None:
    """Return the code for the reasons of `model`, or None if it has no points table."""
    if (table := model.points_table) is None:
        return None
    deviations = [
        (index, number, component.get_deviation(index), component)
        for number, component in enumerate(model.points_components)
        for index in component.indexes
    ]
    unit = find_unit(points for _, _, points, _ in deviations)
    rows = [
        (
            table.rules[index].id,
            index,
            int(points * unit),
            index in component.best_matches,
            number,
            [*table.rules[index].region],
            [*component.describe_deviation(index)],
        )
        for index, number, points, component in deviations
        if points
    ]
    distance = _build_distance_function(allocate_name("_count_unshared"))
    offset = _build_offset_function(allocate_name("_offset_losses"), distance)
    search = _build_search_function(allocate_name("_find_reasons"), offset, unit)
    return ir.Reasons(
        decision=table.name,
        table=ir.Variable(ir.SequenceType(_DEVIATION), allocate_name("_DEVIATIONS")),
        rows=rows,
        functions=[search, offset, distance],
    )


def _sort_losses(losses: ir.Expression, loss: ir.Variable, key: ir.Expression) -> ir.Expression:
    """Return `losses` in a stable order of `key`, which is an expression of `loss`."""
    keys = ir.Comprehension(ir.SequenceType(key.type), [loss], [losses], key)
    return ir.Apply(_LOSSES, Intrinsic.SORT, [keys, losses])


def _build_search_function(name: str, offset: ir.Function, unit: int) -> ir.Function:
    matched = ir.Variable(ir.SequenceType(TEXT), "matched")
    table, actual = (ir.Variable(ir.SequenceType(_DEVIATION), x) for x in ("table", "deviations"))
    entry, loss = ir.Variable(_DEVIATION, "entry"), ir.Variable(_LOSS, "loss")
    losses, points = ir.Variable(_LOSSES, "losses"), get_field(entry, "points")
    is_matched = ir.make_test(Intrinsic.IN, get_field(entry, "rule"), matched)
    differs = ir.make_test(Intrinsic.NOT_EQUAL, is_matched, get_field(entry, "best"))
    is_loss = ir.make_test(Intrinsic.GREATER, points, _ZERO)
    initial = ir.Comprehension(
        _LOSSES, [entry], [actual], ir.MakeStruct(_LOSS, [entry, points]), is_loss
    )
    deduct = ir.Assign(losses, ir.Call(_LOSSES, offset.name, [losses, entry]))
    lost = get_field(loss, "points")
    unscaled = ir.Apply(NUMBER, Intrinsic.DIVIDE, [lost, make_literal(unit)]) if unit > 1 else lost
    rule, conditions = (get_field(loss, "cause", field) for field in ("rule", "conditions"))
    reason = ir.MakeStruct(_REASON, [rule, unscaled, conditions])
    body = [
        ir.Declare([actual], ir.Comprehension(actual.type, [entry], [table], entry, differs)),
        ir.Declare([losses], initial, is_mutable=True),
        ir.ForEach(entry, actual, [ir.If(ir.make_test(Intrinsic.LESS, points, _ZERO), [deduct])]),
        ir.Assign(losses, _sort_losses(losses, loss, get_field(loss, "cause", "position"))),
        ir.Assign(losses, _sort_losses(losses, loss, ir.Apply(NUMBER, Intrinsic.NEGATE, [lost]))),
        ir.Return(ir.Comprehension(ListType(_REASON), [loss], [losses], reason)),
    ]
    doc = "Return the points that the rules `matched` lose against the best case."
    return ir.Function(name, [matched, table], ListType(_REASON), [doc], body)


def _build_distance_function(name: str) -> ir.Function:
    first, second = (ir.Variable(_TEXTS, x) for x in ("first", "second"))
    attribute, shared = ir.Variable(TEXT, "name"), ir.Variable(INTEGER, "shared")
    count = ir.Count(INTEGER, [attribute], [first], ir.make_test(Intrinsic.IN, attribute, second))
    lengths = [get_length(first), get_length(second)]
    twice = ir.Apply(INTEGER, Intrinsic.MULTIPLY, [make_literal(2), shared])
    distance = ir.Apply(
        INTEGER, Intrinsic.SUBTRACT, [ir.Apply(INTEGER, Intrinsic.ADD, lengths), twice]
    )
    doc = "Return the number of names that are in only one of `first` and `second`."
    body = [ir.Declare([shared], count), ir.Return(distance)]
    return ir.Function(name, [first, second], INTEGER, [doc], body)


def _build_offset_function(name: str, distance: ir.Function) -> ir.Function:
    losses, gain = ir.Variable(_LOSSES, "losses"), ir.Variable(_DEVIATION, "gain")
    loss, kept = ir.Variable(_LOSS, "loss"), ir.Variable(ir.BufferType(_LOSS), "kept")
    remainder, points = ir.Variable(NUMBER, "remainder"), ir.Variable(NUMBER, "points")
    cause, ordered = get_field(loss, "cause"), ir.Variable(_LOSSES, "ordered")
    key = ir.Call(INTEGER, distance.name, [get_field(x, "attributes") for x in (gain, cause)])
    by_position = _sort_losses(losses, loss, get_field(cause, "position"))
    components = get_field(cause, "component"), get_field(gain, "component")
    deduction = [
        ir.Assign(points, ir.Apply(NUMBER, Intrinsic.ADD, [points, remainder])),
        ir.Assign(remainder, ir.Apply(NUMBER, Intrinsic.MIN, [points, _ZERO])),
    ]
    keep = ir.Append(kept, ir.MakeStruct(_LOSS, [cause, points]))
    loop = [
        ir.Declare([points], get_field(loss, "points"), is_mutable=True),
        ir.If(ir.make_test(Intrinsic.EQUAL, *components), deduction),
        ir.If(ir.make_test(Intrinsic.GREATER, points, _ZERO), [keep]),
    ]
    body = [
        ir.Declare([remainder], get_field(gain, "points"), is_mutable=True),
        ir.Declare([kept], ir.Apply(kept.type, Operation.MAKE_BUFFER), is_mutable=True),
        ir.Declare([ordered], by_position, is_mutable=True),
        ir.Assign(ordered, _sort_losses(ordered, loss, key)),
        ir.ForEach(loss, ordered, loop),
        ir.Return(kept),
    ]
    doc = "Deduct `gain` from the `losses` whose attributes are most like its own."
    return ir.Function(name, [losses, gain], kept.type, [doc], body)
