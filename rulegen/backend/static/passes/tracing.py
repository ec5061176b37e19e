"""Makes decisions record their rules in a step rather than return them, and index their lookups.

`decide` passes null for the step, so that it allocates nothing for an explanation.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import has_operator, make_literal, make_struct_type
from rulegen.backend.static import nodes
from rulegen.backend.static.library import Library
from rulegen.backend.static.nodes import INFERRED, STEPS, VOID, Block, Primitive, apply
from rulegen.datatypes.types import INTEGER, TEXT, DataType
from rulegen.expr.ir import Intrinsic

STEPS_PARAMETER = ir.Variable(STEPS, "steps#")
_STEP = ir.Variable(ir.STEP, "step#")
_ITEM_STEP = apply(Primitive.ADD_ITEM_STEP, ir.STEP, _STEP)
_MAX_HIT_CAPACITY = 64
_RECORDING_BATCH_SIZE = 32
"""In decisions. A function can be split between two batches, but not within one."""


def get_step(name: str) -> ir.Expression:
    return apply(Primitive.GET_STEP, ir.STEP, STEPS_PARAMETER, name)


def trace_schedule(core: ir.Function) -> tuple[list[ir.Statement], dict[str, DataType]]:
    """Return the body of `core` with `STEPS_PARAMETER`, and the outcome type of each step."""
    *schedule, recording, _, result = core.body
    assert isinstance(recording, ir.If)
    body, outcomes, types = list[ir.Statement](), list[ir.Statement](), {}
    is_explained = ir.make_null_test(STEPS_PARAMETER, is_negated=True)
    stores = iter(recording.body)
    for statement in schedule:
        if not isinstance(statement, ir.Declare):
            body.append(statement)
            continue
        if len(outcomes) == _RECORDING_BATCH_SIZE:
            body.append(ir.If(is_explained, outcomes))
            outcomes = []
        store, call = next(stores), statement.value
        assert isinstance(store, ir.Store) and isinstance(store.value, ir.Apply)
        assert isinstance(call, ir.Call)
        if statement.variables[1:]:
            call = replace(call, arguments=[*call.arguments, get_step(store.key)])
        body.append(ir.Declare(statement.variables[:1], call))
        recorded = store.value.operands[0]
        types[store.key] = recorded.type
        outcome = apply(Primitive.CONVERT, recorded.type, recorded)
        outcomes.append(
            nodes.Evaluate(apply(Primitive.SET_OUTCOME, VOID, get_step(store.key), outcome))
        )
    return [*body, ir.If(is_explained, outcomes), result], types


class DecisionTracer:
    def __init__(self, module: ir.Module, library: Library) -> None:
        self.lookups, self.library = module.lookups, library

    def trace_function(self, function: ir.Function) -> ir.Function:
        """Return `function`, with a last parameter for its step if it returned its rules."""
        type, parameters = function.return_type, function.parameters
        is_traced = isinstance(type, ir.TupleType)
        if isinstance(type, ir.TupleType):
            type, parameters = type.item_types[0], [*parameters, _STEP]
        match function.body[-1]:
            case ir.Return(
                ir.Apply(
                    _,
                    Operation.MAKE_TUPLE,
                    [_, ir.Apply(_, Operation.MAP, [ir.Variable(_, name), keys])],
                )
            ):
                key = ir.Variable(INFERRED, "key")
                items = ir.Comprehension(type, [key], [keys], nodes.call(name, key, _ITEM_STEP))
                body: list[ir.Statement] = [ir.Return(items)]
            case _:
                capacity = sum(
                    isinstance(x, ir.Store) or not getattr(x, "is_chained", True)
                    for x in function.body
                )
                preamble = (
                    _set_hit_capacity(statement, capacity) for statement in function.preamble
                )
                body = self._trace_block([*preamble, *function.body], type, is_traced)
                body = _accumulate_points(body)
        return ir.Function(function.name, parameters, type, function.doc, body)

    def _trace_block(self, block: Block, type: DataType, is_traced: bool) -> list[ir.Statement]:
        return [*self._trace_statement(statement, type, is_traced) for statement in block]

    def _trace_statement(
        self, statement: ir.Statement, type: DataType, is_traced: bool
    ) -> Iterator[ir.Statement]:
        match statement:
            case ir.If(ir.Apply(_, Operation.HAS_KEY, [key, ir.Variable() as lookup])):
                yield from self._search_lookup(key, lookup, type, is_traced)
            case ir.If(condition, body, is_chained):
                yield ir.If(condition, self._trace_block(body, type, is_traced), is_chained)
            case ir.Store(hits, rule_id, value, comment):
                if is_traced:
                    yield _record_rule(make_literal(rule_id), comment)
                yield ir.Append(hits, value)
            case ir.Return(ir.Apply(_, Operation.MAKE_TUPLE, [outcome, rules]), comment):
                if isinstance(rules, ir.Literal) and rules.value:
                    yield _record_rule(rules)
                yield ir.Return(
                    rules if isinstance(rules.type, ir.SequenceType) else outcome, comment
                )
            case ir.Declare(_, ir.Comprehension(body=ir.Call(ir.TupleType()) as call) as items):
                call = replace(call, arguments=[*call.arguments, _ITEM_STEP])
                yield replace(statement, value=replace(items, body=call))
            case _:
                yield statement

    def _search_lookup(
        self, key: ir.Expression, lookup: ir.Variable, type: DataType, is_traced: bool
    ) -> Iterator[ir.Statement]:
        """Yield statements that return the answer for `key`, if `lookup` has one."""
        library, name = self.library, lookup.name.lower()
        entries: Mapping[ir.Expression, ir.Expression] = self.lookups[lookup]
        if isinstance(key, ir.Apply):
            fields = {getattr(x, "name", ""): x.type for x in key.operands}
            key = ir.MakeStruct(make_struct_type(f"{name} key", **fields), key.operands)
        keys = library.make_list(name, key.type, [*map(_get_value, entries)])
        positions = library.add_constant(
            f"{name} index", apply(Primitive.MAKE_INDEX, INFERRED, keys)
        )
        index = ir.Variable(INFERRED, library.allocate_name("index"))

        def read_column(stem: str, item_type: DataType, values: list[Any]) -> ir.Expression:
            column = library.add_constant(
                f"{name} {stem}", library.make_list(name, item_type, values)
            )
            return apply(Operation.GET_ENTRY, item_type, column, index)

        answers, body = [*map(_get_value, entries.values())], list[ir.Statement]()
        if is_traced:
            body.append(_record_rule(read_column("rules", TEXT, [rule for _, rule in answers])))
            answers = [outcome for outcome, _ in answers]
        body.append(ir.Return(read_column("outcomes", type, answers)))
        yield ir.Declare([index], apply(Primitive.FIND_INDEX, INFERRED, positions, key))
        yield ir.If(ir.make_test(Intrinsic.GREATER_EQUAL, index, make_literal(0)), body)


def _record_rule(rule_id: ir.Expression, comment: str = "") -> ir.Statement:
    return nodes.Evaluate(apply(Primitive.RECORD_RULE, VOID, _STEP, rule_id), comment)


def _set_hit_capacity(statement: ir.Statement, capacity: int) -> ir.Statement:
    match statement:
        case ir.Declare(_, ir.Apply(type, Operation.MAKE_MAP)):
            buffer = apply(Operation.MAKE_BUFFER, type, min(capacity, _MAX_HIT_CAPACITY))
            return replace(statement, value=buffer)
    return statement


def _accumulate_points(body: list[ir.Statement]) -> list[ir.Statement]:
    """Return `body` with a running total in place of its hits, if it only sums constant points."""
    match body[-1]:
        case ir.Return(
            ir.Apply(
                _,
                Operation.SUM_INTEGERS | Operation.SUM_LITERALS,
                [ir.Apply(_, Operation.GET_VALUES, [hits])],
            )
        ):
            tree = [*nodes.walk(body)]
        case _:
            return body
    points = [node.value for node in tree if isinstance(node, ir.Append)]
    is_small = all(
        isinstance(x, ir.Literal) and x.type is INTEGER and abs(x.value) < 2**32 for x in points
    )
    if not is_small or any(has_operator(node, Operation.IS_EMPTY) for node in tree):
        return body
    total = ir.Variable(INTEGER, "total#")

    def rewrite(statement: ir.Statement) -> ir.Statement:
        match statement:
            case ir.Declare([variable]) if variable is hits:
                return ir.Declare([total], make_literal(0), is_mutable=True)
            case ir.Append(_, value):
                return ir.Assign(total, apply(Primitive.ADD_SMALL, INTEGER, total, value))
            case ir.If(body=block):
                return replace(statement, body=[*map(rewrite, block)])
        return statement

    return [*map(rewrite, body[:-1]), ir.Return(total)]


def _get_value(constant: ir.Expression) -> Any:
    """Return a literal's value, or a tuple for a struct, a key or a pair."""
    if isinstance(constant, ir.Literal):
        return constant.value
    assert isinstance(constant, ir.MakeStruct | ir.Apply)
    parts = constant.values if isinstance(constant, ir.MakeStruct) else constant.operands
    return tuple(map(_get_value, parts))
