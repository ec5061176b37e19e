"""Turns loops, objects and conditionals within expressions into statements."""

from collections.abc import Callable, Collection
from typing import Any

from msgspec.structs import astuple, replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import has_operator, make_literal
from rulegen.backend.static import nodes
from rulegen.backend.static.nodes import INDEX, Block, Primitive, apply
from rulegen.datatypes.types import BOOLEAN, INTEGER
from rulegen.expr.ir import Intrinsic

_NODE_CLASSES = ir.Expression, ir.Statement

type Sink = Callable[[ir.Expression], ir.Statement]
"""Makes the statement that takes a value, such as an assignment."""


class Flattener:
    """Leaves an `IF` an expression if the language `has_conditional` and no branch has a loop."""

    def __init__(self, has_conditional: bool) -> None:
        self.has_conditional = has_conditional
        self._unchanged: set[ir.Expression] = set()

    def flatten_block(self, statements: Block) -> list[ir.Statement]:
        block: list[ir.Statement] = []
        for statement in statements:
            self._add_statement(statement, block)
        return block

    def _add_statement(self, statement: ir.Statement, block: list[ir.Statement]) -> None:
        match statement:
            case ir.Return(value, comment):
                self._add_to_sink(value, lambda x: ir.Return(x, comment), block, returns=True)
            case ir.Assign(variable, value):
                self._add_to_sink(value, lambda x: ir.Assign(variable, x), block)
            case ir.Declare([ir.Variable() as variable], value):
                value = self._flatten(value, block, variable)
                if value is not variable:
                    block.append(replace(statement, value=value))
            case ir.If(condition, body, is_chained):
                test = self._flatten(condition, setup := list[ir.Statement]())
                assert not (setup and is_chained)
                block += [*setup, ir.If(test, self.flatten_block(body), is_chained)]
            case nodes.While(condition, body):
                block.append(nodes.While(condition, self.flatten_block(body)))
            case ir.ForEach(variable, items, body, index):
                items = (
                    self._flatten_to_variable(items, block)
                    if index
                    else self._flatten(items, block)
                )
                block.append(ir.ForEach(variable, items, self.flatten_block(body), index))
            case _:
                block.append(nodes.map_expressions(statement, lambda x: self._flatten(x, block)))

    def _add_to_sink(
        self, value: ir.Expression, sink: Sink, block: list[ir.Statement], returns: bool = False
    ) -> None:
        """Append statements that pass `value` to `sink`, which leaves the block if it `returns`."""
        match value:
            case ir.Apply(_, Intrinsic.REFUSE, [message]):
                block.append(ir.Raise(apply(Primitive.MAKE_INPUT_ERROR, ir.ERROR, "", message)))
            case ir.Apply(_, Intrinsic.IF, [condition, then, otherwise]) if not self._is_expression(
                value
            ):
                test = self._flatten(condition, block)
                self._add_to_sink(then, sink, body := list[ir.Statement](), returns)
                block.append(ir.If(test, body))
                if returns or isinstance(body[-1], ir.Raise):
                    self._add_to_sink(otherwise, sink, block, returns)
                else:
                    self._add_to_sink(otherwise, sink, alternative := list[ir.Statement]())
                    block.append(nodes.make_else(alternative))
            case _:
                block.append(sink(self._flatten(value, block)))

    def _is_expression(self, conditional: ir.Expression) -> bool:
        return self.has_conditional and not any(
            isinstance(node, ir.Loop | nodes.Let | ir.MakeObject)
            or has_operator(node, Intrinsic.REFUSE)
            for node in nodes.walk(conditional)
        )

    def _flatten(
        self, value: ir.Expression, block: list[ir.Statement], target: ir.Variable | None = None
    ) -> ir.Expression:
        """Return `value` as a plain expression, after the statements that it adds to `block`.

        If those compute it in a variable, that is `target` where there is one.
        """
        if isinstance(value, ir.Literal | ir.Variable) or value in self._unchanged:
            return value
        match value:
            case nodes.Let(_, variable, bound, body):
                self._add_statement(ir.Declare([variable], bound), block)
                return self._flatten(body, block, target)
            case ir.Apply(_, Intrinsic.IF) if not self._is_expression(value):
                result = target or ir.Variable(value.type, "value")
                block.append(ir.Declare([result], apply(Primitive.DEFAULT, result.type), True))
                self._add_to_sink(value, lambda x: ir.Assign(result, x), block)
                return result
            case ir.Apply(_, Intrinsic.AND | Intrinsic.OR):
                flat = self._flatten_connective(value, block)
            case ir.MakeObject(_, keys, values):
                record = ir.Variable(ir.RECORD, "record")
                block.append(ir.Declare([record], apply(Primitive.MAKE_RECORD, ir.RECORD)))
                for key, entry in zip(keys, values, strict=True):
                    block.append(ir.Store(record, key, self._flatten(entry, block)))
                return record
            case ir.Loop():
                return self._flatten_loop(value, block, target)
            case _:
                size = len(block)
                flat = nodes.map_expressions(value, lambda x: self._flatten(x, block))
                if len(block) == size:
                    self._unchanged.add(flat := value)
        return flat

    def _flatten_connective(self, test: ir.Apply, block: list[ir.Statement]) -> ir.Expression:
        """Flatten an `AND` or an `OR`, whose operands' statements run only if they are needed."""
        operator, result = Intrinsic(test.operator), ir.Variable(BOOLEAN, "holds")
        operands, is_declared = [self._flatten(test.operands[0], block)], False
        for operand in test.operands[1:]:
            flat = self._flatten(operand, setup := list[ir.Statement]())
            if not setup:
                operands.append(flat)
                continue
            so_far = ir.join_tests(operator, operands)
            if so_far is not result:
                block.append(
                    ir.Assign(result, so_far) if is_declared else ir.Declare([result], so_far, True)
                )
            is_needed = result if operator is Intrinsic.AND else nodes.negate(result)
            block.append(ir.If(is_needed, [*setup, ir.Assign(result, flat)]))
            operands, is_declared = [result], True
        return ir.join_tests(operator, operands)

    def _flatten_loop(
        self, loop: ir.Loop, block: list[ir.Statement], target: ir.Variable | None
    ) -> ir.Expression:
        first, *others = (self._flatten_to_variable(items, block) for items in loop.lists)
        index = ir.Variable(INDEX, "index") if others else None
        body: list[ir.Statement] = [
            ir.Declare([entry], apply(Operation.GET_ENTRY, entry.type, items, index))
            for entry, items in zip(loop.variables[1:], others, strict=True)
            if index
        ]
        initial: ir.Expression
        if isinstance(loop, ir.Comprehension):
            buffer = ir.Variable(ir.BufferType(loop.body.type), "results")
            result = target if target and target.type == buffer.type else buffer
            initial = apply(
                Operation.MAKE_BUFFER, result.type, apply(Intrinsic.LENGTH, INDEX, first)
            )
            append = ir.Append(result, loop.body)
            body.append(ir.If(loop.condition, [append]) if loop.condition else append)
        elif isinstance(loop, ir.Quantifier):
            result = target or ir.Variable(BOOLEAN, "holds")
            initial = make_literal(loop.is_universal)
            test = nodes.negate(loop.body) if loop.is_universal else loop.body
            body.append(
                ir.If(test, [ir.Assign(result, make_literal(not loop.is_universal)), nodes.Break()])
            )
        else:
            result, initial = target or ir.Variable(INTEGER, "count"), make_literal(0)
            body.append(
                ir.If(loop.body, [ir.Assign(result, apply(Intrinsic.ADD, INTEGER, result, 1))])
            )
        block.append(ir.Declare([result], initial, is_mutable=True))
        block.append(ir.ForEach(loop.variables[0], first, self.flatten_block(body), index))
        return result

    def _flatten_to_variable(
        self, items: ir.Expression, block: list[ir.Statement]
    ) -> ir.Expression:
        """Return `items` as an expression that costs nothing to repeat."""
        if isinstance(flat := self._flatten(items, block), ir.Variable | ir.GetField):
            return flat
        block.append(ir.Declare([variable := ir.Variable(flat.type, "items")], flat))
        return variable


def list_read_variables(root: object) -> dict[ir.Variable, None]:
    """Return the variables that a node or a block reads, in order of appearance."""
    read: dict[ir.Variable, None] = {}
    seen, pending = set(), [root]
    while pending:
        node: Any = pending.pop()
        if (kind := type(node)) is ir.Variable:
            read[node] = None
        elif kind is list or kind is tuple:
            pending += reversed(node)
        elif kind is ir.Declare or kind is ir.Assign:
            pending.append(node.value)
        elif kind is ir.ForEach:
            pending += node.body, node.items
        elif kind is not ir.Literal and isinstance(node, _NODE_CLASSES) and node not in seen:
            seen.add(node)
            pending += reversed(astuple(node))
    return read


def remove_unused_variables(block: Block) -> Block:
    """Return `block` without the variables that nothing reads, which some compilers refuse.

    Calls are still made, since they may refuse the input.
    """
    while (pruned := _prune_block(block, list_read_variables(block))) != [*block]:
        block = pruned
    return block


def _prune_block(block: Block, read: Collection[ir.Variable]) -> list[ir.Statement]:
    """Return `block` less what gives a value to a variable that is not `read`."""
    pruned: list[ir.Statement] = []
    for statement in block:
        match statement:
            case ir.Declare([variable], value) | ir.Assign(variable, value) if variable not in read:
                pruned += map(nodes.Evaluate, _list_calls(value))
            case ir.If() | ir.ForEach() | nodes.While():
                body = _prune_block(statement.body, read)
                pruned.append(
                    statement if body == statement.body else replace(statement, body=body)
                )
            case _:
                pruned.append(statement)
    return pruned


def _list_calls(value: ir.Expression) -> list[ir.Expression]:
    """Return what must still be evaluated of an unused `value`."""
    match value:
        case ir.Apply(_, _, [operand]):
            return _list_calls(operand)
    return [value] if any(isinstance(node, ir.Call) for node in nodes.walk(value)) else []
