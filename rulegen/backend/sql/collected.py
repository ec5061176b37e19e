"""The list that a table gives, whose length is known, so that most uses need no list in SQL."""

from collections.abc import Callable, Sequence
from itertools import batched
from math import inf
from typing import NamedTuple

from rulegen.backend.sql.arithmetic import Value
from rulegen.backend.sql.bounds import Bounds
from rulegen.backend.sql.graph import Node
from rulegen.datatypes.types import BOOLEAN, INTEGER, NULL_TYPE, NUMBER, DataType
from rulegen.expr.arithmetic import SHORT_SUM_LENGTH
from rulegen.expr.ir import Intrinsic, IrExpression
lazy from rulegen.backend.sql.formulas import FormulaCompiler


class Item(NamedTuple):
    """One rule's part of a list."""

    condition: Node
    value: Value


class Collected(NamedTuple):
    """The values of those `items` whose condition is true."""

    compiler: FormulaCompiler
    item_type: DataType
    items: Sequence[Item]

    def build_list(self) -> Value:
        lists = self.compiler.lists
        conditions = lists.build_list([item.condition for item in self.items], BOOLEAN)
        values = lists.build_list([item.value.node for item in self.items], self.item_type)
        loop = lists.open_loop(values)
        node = loop.collect(loop.bind(values), loop.bind(conditions))
        return Value(node, Bounds.merge(item.value.bounds for item in self.items))

    def compile_aggregate(self, term: IrExpression, compiler: FormulaCompiler) -> Value | None:
        """Return `term`, whose last operand is this list, or None if that needs `build_list`."""
        graph, items = compiler.graph, self.items
        match term.operator:
            case Intrinsic.LENGTH:
                return self._count_items()
            case Intrinsic.SUM if term.type is INTEGER or len(items) <= SHORT_SUM_LENGTH:
                return self._sum_items(term.type, lambda value: value)
            case Intrinsic.SUM_DECIMALS:
                size = self._sum_items(
                    NUMBER, lambda x: x._replace(node=graph.call("abs", NUMBER, [x.node]))
                )
                if len(items) > SHORT_SUM_LENGTH:
                    size = compiler.multiply(NUMBER, size, self._measure_length_factor())
                return compiler.snap_to_decimal(self._sum_items(NUMBER, lambda x: x), size)
            case Intrinsic.IN:
                member = compiler.compile(term.operands[0])
                test = "{1} IS NULL" if term.operands[0].type is NULL_TYPE else "{1} = {2}"
                template = f"({{0:2}} AND {test}) IS {compiler.dialect.true}"
                tests = [graph.add_test(template, x, value.node, member.node) for x, value in items]
                return Value(graph.join("OR", BOOLEAN, tests), errors=member.errors)
            case Intrinsic.MIN | Intrinsic.MAX:
                return self._find_extreme(compiler.get_function_name(term), term.type)
        return None

    def _find_extreme(self, function: str, type: DataType) -> Value:
        compiler, graph = self.compiler, self.compiler.graph

        def combine(group: Sequence[Node]) -> Node:
            if compiler.dialect.extremes_skip_null:
                return graph.call(function, type, group)
            # Without the unary plus, a first row that is a column would rename `column1`.
            rows = ", ".join(f"(+{{{i}}})" for i in range(len(group)))
            return graph.add(f"(SELECT {function}(column1) FROM (VALUES {rows}))", type, *group)

        node = graph.reduce(combine, [compiler.build_if(x, value.node) for x, value in self.items])
        return Value(node, Bounds.merge(item.value.bounds for item in self.items))

    def _count_items(self) -> Value:
        return self._sum_items(INTEGER, lambda _: self.compiler.build_constant(1))

    def _measure_length_factor(self) -> Value:
        """Return the factor by which the error of a sum of `items` exceeds that of a short one."""
        compiler = self.compiler
        ratio = compiler.divide(self._count_items(), compiler.build_constant(SHORT_SUM_LENGTH))
        operands = [compiler.build_constant(1).node, ratio.node]
        factor = compiler.graph.call(compiler.dialect.greatest, NUMBER, operands)
        return Value(factor, Bounds(1, len(self.items)))

    def _sum_items(self, type: DataType, transform: Callable[[Value], Value]) -> Value:
        """Return the sum of `transform` of each item that applies."""
        compiler = self.compiler
        zero, addends = compiler.build_constant(0).node, []
        for condition, value in self.items:
            node, bounds, _ = transform(value)
            addends.append(Value(compiler.build_if(condition, node, zero), bounds))
        high = sum(addend.bounds.high for addend in addends) * 2
        if high == inf and compiler.dialect.raises_on_range:
            # A guarded addition has two operands. Pairing them keeps the depth logarithmic.
            while len(addends) > 1:
                pairs = batched(addends, 2, strict=False)
                addends = [compiler.add("+", type, *x) if len(x) > 1 else x[0] for x in pairs]
                for addend in addends:
                    addend.node.is_partial = True
            return addends[0]
        node = compiler.graph.join("+", type, [addend.node for addend in addends])
        merged = Bounds.merge(addend.bounds for addend in addends)
        return compiler.make_value(node, Bounds(merged.add(merged).low, high))
