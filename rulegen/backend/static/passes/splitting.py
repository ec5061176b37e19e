"""Splits large functions. The JVM refuses one over 64 KB, and interprets one over 8,000 bytes."""

from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import astuple, replace

from rulegen.backend import ir
from rulegen.backend.static import nodes
from rulegen.backend.static.nodes import Block
from rulegen.backend.static.passes.statements import list_read_variables
from rulegen.datatypes.types import BOOLEAN, DataType
from rulegen.expr.ir import Intrinsic


class Splitter:
    """Moves the end of a long block that returns into a function, which gets what it reads.

    It does the same with the operands of a long condition.

    Sizes are in nodes. `constants` are the variables that no function needs to be passed.
    """

    def __init__(
        self, max_size: int, constants: Collection[ir.Variable], allocate_name: Callable[[str], str]
    ) -> None:
        self.max_size, self.constants, self.allocate_name = max_size, constants, allocate_name
        self._sizes: dict[object, int] = {}
        self._parts: list[ir.Function] = []

    def split(self, function: ir.Function) -> list[ir.Function]:
        """Return `function`, and then the parts that have been moved out of it."""
        self._parts = []
        if self._measure(function.body) <= self.max_size:
            return [function]
        body, _ = self._shorten(self._split_conditions(function.body, function), function)
        return [replace(function, body=body), *reversed(self._parts)]

    def _measure(self, node: object) -> int:
        if isinstance(node, list | tuple):
            return sum(map(self._measure, node))
        if not isinstance(node, ir.Expression | ir.Statement):
            return 0
        if node not in self._sizes:
            is_leaf = isinstance(node, ir.Literal | ir.Variable)
            self._sizes[node] = 1 if is_leaf else 1 + self._measure(astuple(node))
        return self._sizes[node]

    def _split_conditions(self, block: Block, function: ir.Function) -> Block:
        """Return `block` with the operands of each large `AND` or `OR` batched in functions."""

        def rewrite(node: ir.Expression) -> ir.Expression:
            if self._measure(node) <= self.max_size // 2:
                return node
            match node := nodes.map_expressions(node, rewrite):
                case ir.Apply(_, Intrinsic.AND | Intrinsic.OR as operator, operands):
                    batches = batch_by_size(operands, self._measure, self.max_size // 4)
                    tests = (ir.join_tests(Intrinsic(operator), batch) for batch in batches)
                    calls = [self._add_part([ir.Return(x)], function, BOOLEAN) for x in tests]
                    return ir.make_test(operator, *calls)
            return node

        def visit(statement: ir.Statement) -> ir.Statement:
            if self._measure(statement) <= self.max_size // 2:
                return statement
            if isinstance(statement, ir.If | ir.ForEach | nodes.While):
                statement = replace(statement, body=[*map(visit, statement.body)])
            return nodes.map_expressions(statement, rewrite)

        return [*map(visit, block)]

    def _shorten(self, block: Block, function: ir.Function) -> tuple[Block, int]:
        """Return a block that does the same as `block`, and its size."""
        tail, size = list[ir.Statement](), 0
        for statement in reversed(block):
            own_size = self._measure(statement)
            if (
                own_size > self.max_size // 2
                and isinstance(statement, ir.If)
                and _ends_in_exit(statement.body)
            ):
                body, body_size = self._shorten(statement.body, function)
                statement = replace(statement, body=body)
                own_size = 1 + self._measure(statement.condition) + body_size
            tail.append(statement)
            size += own_size
            if size > self.max_size // 2 and not getattr(statement, "is_chained", False):
                tail = [ir.Return(self._add_part(tail[::-1], function, function.return_type))]
                size = 1
        return tail[::-1], size

    def _add_part(self, block: Block, function: ir.Function, type: DataType) -> ir.Call:
        """Move `block`, which returns a `type`, out of `function`, and return its call."""
        declared: set[ir.Variable | None] = set()
        assigned: dict[ir.Variable, None] = {}
        pending = [*block]
        while pending:
            match statement := pending.pop():
                case ir.Declare(variables):
                    declared.update(variables)
                case ir.ForEach(variable, index=index):
                    declared.update((variable, index))
                case ir.Assign(variable):
                    assigned[variable] = None
            pending += getattr(statement, "body", ())
        used = list_read_variables(block) | assigned
        parameters = [x for x in used if x not in declared and x not in self.constants]
        name = self.allocate_name(f"{function.name.partition('#')[0]} part")
        self._parts.append(ir.Function(name, parameters, type, (), block))
        return ir.Call(type, name, parameters)


def batch_by_size[T](
    items: Iterable[T], measure: Callable[[T], int], max_size: int
) -> Iterator[list[T]]:
    """Yield at least one batch. Only one of a single item can exceed `max_size`."""
    batch, size = list[T](), 0
    for item in items:
        item_size = measure(item)
        if batch and size + item_size > max_size:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += item_size
    yield batch


def _ends_in_exit(block: Block) -> bool:
    return bool(block) and isinstance(block[-1], ir.Return | ir.Raise)
