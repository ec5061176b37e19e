"""Compiles terms to SQL expressions, each with the errors that Python would raise for it.

An engine may compute a subexpression for every row, even in a branch that the row does not take.
So the errors are separate expressions, which follow the branches as Python's evaluation does.
"""

import datetime as dt
from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping, MutableMapping, Sequence
from copy import copy
from functools import partial
from math import inf
from typing import Any, Self

from rulegen.backend.sql.arithmetic import Arithmetic, Value
from rulegen.backend.sql.bounds import Bounds
from rulegen.backend.sql.collected import Collected
from rulegen.backend.sql.dialects import Dialect
from rulegen.backend.sql.graph import Node
from rulegen.backend.sql.list_terms import LIST_INTRINSICS, LIST_OVERLOADS, Lowering
from rulegen.backend.sql.lists.loops import Loop
from rulegen.datatypes.types import BOOLEAN, INTEGER, NULL_TYPE, TEXT, DataType, ListType
from rulegen.expr.grids import MAX_STEPS, match_grid_snap
from rulegen.expr.ir import (
    COMPARISONS,
    TRIMMED_CHARACTERS,
    ZERO,
    Intrinsic,
    IrExpression,
    SortedList,
)
from rulegen.expr.library.prelude import expand_call
from rulegen.model.names import make_identifier

_MAX_RESULTS = {
    Intrinsic.YEAR: dt.MAXYEAR,
    Intrinsic.MONTH: 12,
    Intrinsic.DAY: 31,
    Intrinsic.TO_ORDINAL: dt.date.max.toordinal(),
    Intrinsic.LENGTH: 2**32,
    Intrinsic.POSITION: 2**32,
    Intrinsic.TO_TIMESTAMP: 2**38,
    Intrinsic.TO_SECONDS: 2**17,
}


class FormulaCompiler(Arithmetic):
    """Compiles terms whose names are keys of `variables` or `collected`."""

    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect)
        self.variables: MutableMapping[Any, Value] = {}
        self.collected: dict[str, Collected] = {}
        self._locals: Mapping[str, Value] = {}
        self._compiled: dict[Hashable, Value] = {}
        self._sorted_lists: dict[SortedList, Node] = {}

    def bind_names(self, variables: Mapping[str, Value]) -> Self:
        """Return a compiler for the same graph, in which `variables` hide any of their names."""
        inner = copy(self)
        inner.variables = ChainMap({**variables}, self.variables)
        inner.collected = {k: items for k, items in self.collected.items() if k not in variables}
        inner._locals, inner._compiled = {}, {}
        return inner

    def bind_locals(self, values: Mapping[str, Value]) -> Self:
        inner = copy(self)
        inner._locals = {**self._locals, **values}
        return inner

    def get_variable(self, name: Any) -> Value:
        return self.collected[name].build_list() if name in self.collected else self.variables[name]

    def compile(self, term: IrExpression, type: DataType = NULL_TYPE) -> Value:
        """Return the value of `term`. If that is NULL or a list of nothing else, it gets `type`."""
        if term.operator is Intrinsic.CONSTANT and term.value is None:
            return self.build_constant(None, type)
        key: Hashable = term
        if self._locals and term.free_locals:
            key = term, *(self._locals[name].node for name in sorted(term.free_locals))
        if (value := self._compiled.get(key)) is None:
            value = self._compiled[key] = self._compile_operation(term)
        if type is NULL_TYPE or type is value.node.type:
            return value
        return value._replace(node=self.lists.convert(value.node, type))

    def compile_operands(self, term: IrExpression) -> list[Value]:
        return [*map(self.compile, term.operands)]

    def compile_call(self, term: IrExpression) -> Value:
        """Return a `CALL`, for which a subclass must compile decisions."""
        raise NotImplementedError

    def _compile_operation(self, term: IrExpression) -> Value:
        if not isinstance(term.operator, Intrinsic):
            operands = self.compile_operands(term)
            body = self.compile(expand_call(term))
            return self.make_value(body.node, body.bounds, *operands, body)
        last = term.operands[-1] if term.operands else term
        ends_in_name = term.operands and last.operator is Intrinsic.NAME
        collected = self.collected.get(last.value) if ends_in_name else None
        if collected and (value := collected.compile_aggregate(term, self)):
            return value
        if isinstance(last.type, ListType) and term.operator in LIST_OVERLOADS:
            return LIST_OVERLOADS[term.operator](self, term)
        return INTRINSICS[term.operator](self, term)

    def _compile_let(self, term: IrExpression) -> Value:
        bound = self.compile(term.operands[0])
        inner = self.bind_locals({term.value: bound._replace(errors=())})
        body = inner.compile(term.operands[1], term.type)
        return body._replace(errors=self.merge_errors([bound.errors, body.errors]))

    def _compile_refusal(self, term: IrExpression) -> Value:
        message = self.build_constant(term.value).node
        return self.build_constant(None, term.type)._replace(errors=(message,))

    def _compile_comparison(self, term: IrExpression) -> Value:
        left, right = self.compile_operands(term)
        operator = {"==": "=", "!=": "<>"}.get(term.operator, term.operator)
        node = self.graph.add_test(f"{{0:5}} {operator} {{1:5}}", left.node, right.node)
        return self.make_value(node, Bounds(), left, right)

    def _compile_blank_test(self, term: IrExpression, test: str = "IS NULL") -> Value:
        operand = self.compile(term.operands[0])
        return Value(self.graph.add_test(f"{{0}} {test}", operand.node), errors=operand.errors)

    def _compile_not(self, term: IrExpression) -> Value:
        if term.operands[0].operator is Intrinsic.IS_BLANK:
            return self._compile_blank_test(term.operands[0], "IS NOT NULL")
        operand = self.compile(term.operands[0])
        return operand._replace(node=self.graph.negate(operand.node))

    def _compile_addition(self, term: IrExpression) -> Value:
        operands = self.compile_operands(term)
        if term.type.is_numeric:
            return self.add(term.operator, term.type, *operands)
        node = self.graph.join("||", TEXT, [operand.node for operand in operands])
        return self.make_value(node, Bounds(), *operands)

    def _compile_magnitude(self, term: IrExpression) -> Value:
        """Return `abs`, `min` or `max`, whose magnitude is that of one of its operands."""
        operands, function = self.compile_operands(term), self.get_function_name(term)
        nodes = [operand.node for operand in operands]
        if term.operator is Intrinsic.ABS:
            node = self.graph.call(function, term.type, nodes)
        else:
            node = self.graph.reduce(partial(self.graph.call, function, term.type), nodes)
        return self.make_value(node, Bounds.merge(x.bounds for x in operands), *operands)

    def get_function_name(self, term: IrExpression) -> str:
        names = {"abs": "abs", "min": self.dialect.least, "max": self.dialect.greatest}
        return names[term.operator]

    def _compile_template(self, term: IrExpression) -> Value:
        """Return an intrinsic of `Dialect.functions`."""
        dialect, operator = self.dialect, Intrinsic(term.operator)
        operands = self.compile_operands(term)
        node = self.graph.add(dialect.functions[operator], term.type, *(x.node for x in operands))
        value = self.make_value(node, Bounds(1, _MAX_RESULTS.get(operator, inf)), *operands)
        if is_unsupported := dialect.unsupported_case_tests.get(operator):
            message = self.build_constant(f"{dialect.title} cannot change the case of this text")
            template = f"CASE WHEN {is_unsupported} THEN {{1}} END"
            error = self.graph.add(template, TEXT, operands[0].node, message.node)
            return value._replace(errors=(*value.errors, error))
        return value

    def _compile_snap(self, term: IrExpression) -> Value:
        number, snap = self.compile(term.operands[0]), match_grid_snap(term)
        if snap and not snap.is_sum and number.bounds.high * snap.unit < MAX_STEPS:
            return self.snap_to_grid(number, snap.unit)
        return self.snap_to_decimal(*self.compile_operands(term))

    def _compile_trim(self, term: IrExpression) -> Value:
        text, characters = self.compile(term.operands[0]), self.build_constant(TRIMMED_CHARACTERS)
        node = self.graph.add(self.dialect.trim, TEXT, text.node, characters.node)
        return self.make_value(node, Bounds(), text)

    def _compile_bisection(self, term: IrExpression) -> Value:
        """Return `BISECT`. Its list is a column, so that it stands once in the query."""
        key, constant = self.compile(term.operands[0]), term.value
        if constant not in self._sorted_lists:
            type = ListType(term.operands[0].type)
            entries = self.graph.add(self.dialect.format_entries(constant.entries), type)
            self._sorted_lists[constant] = self.graph.add_column(constant.name, entries, type)
        node = self.graph.add(self.dialect.bisect, INTEGER, self._sorted_lists[constant], key.node)
        return self.make_value(node, Bounds(1, len(constant.entries)), key)

    # Branches

    def _compile_conditional(self, term: IrExpression) -> Value:
        conditions, results, type = [], [], term.type
        branch_type = type if isinstance(type, ListType) else NULL_TYPE
        while term.operator is Intrinsic.IF:
            condition, result, term = term.operands
            conditions.append(self.compile(condition))
            results.append(self.compile(result, branch_type))
        results.append(self.compile(term, branch_type))
        node = self._build_case(type, [x.node for x in conditions], [x.node for x in results])
        errors = self.select_errors(conditions, [result.errors for result in results])
        return Value(node, Bounds.merge(result.bounds for result in results), errors)

    def _build_case(
        self, type: DataType, conditions: Sequence[Node], results: Sequence[Node]
    ) -> Node:
        """Return a CASE. `results` has one for each of `conditions`, and then the ELSE."""
        count = len(conditions)
        branches = "".join(f" WHEN {{{i}:0}} THEN {{{count + i}:0}}" for i in range(count))
        default = "" if results[-1].template == "NULL" else f" ELSE {{{2 * count}:0}}"
        return self.graph.add(f"CASE{branches}{default} END", type, *conditions, *results)

    def select_errors(
        self, conditions: Sequence[Value], errors: Sequence[Sequence[Node]]
    ) -> tuple[Node, ...]:
        """Return the errors of `conditions` up to the first true one, and of its branch.

        `errors` has those of the branch for each condition, and then those of the default.
        """
        unconditional, null = conditions[0].errors, self.build_constant(None).node
        tests, results = [], []

        def combine(group: Sequence[Node]) -> Node:
            remaining = [error for error in group if error not in unconditional]
            return self.combine_errors(remaining) if remaining else null

        for condition, branch_errors in zip(conditions, errors, strict=False):
            if (error := combine(condition.errors)) is not null:
                tests.append(self.graph.add_test("{0} IS NOT NULL", error))
                results.append(error)
            tests.append(condition.node)
            results.append(combine(branch_errors))
        results.append(combine(errors[-1]))
        if all(result is null for result in results):
            return unconditional
        return (*unconditional, self._build_case(TEXT, tests, results))

    def _compile_connective(self, term: IrExpression) -> Value:
        """Return an `and` or an `or`, which Python stops at the first decisive operand."""
        if membership := self._compile_membership(term):
            return membership
        operands = self.compile_operands(term)
        node = self.graph.join(term.operator.upper(), BOOLEAN, [x.node for x in operands])
        count = max((i + 1 for i, x in enumerate(operands) if x.errors), default=0)
        if count <= 1:
            return Value(node, errors=operands[0].errors)
        exits = operands[: count - 1]
        if term.operator is Intrinsic.AND:
            exits = [x._replace(node=self.graph.negate(x.node)) for x in exits]
        errors = [*(() for _ in exits), operands[count - 1].errors]
        return Value(node, errors=self.select_errors(exits, errors))

    def _compile_membership(self, term: IrExpression) -> Value | None:
        """Return `x IN (...)` if `term` compares one subject with several constants."""
        operator, keyword = ("==", "IN") if term.operator is Intrinsic.OR else ("!=", "NOT IN")
        subjects = term.operands[0].operands[:1]
        if not all(
            test.operator == operator
            and test.operands[:1] == subjects
            and test.operands[1].operator is Intrinsic.CONSTANT
            for test in term.operands
        ):
            return None
        subject = self.compile(subjects[0])
        members = [self.compile(test.operands[1]).node for test in term.operands]
        slots = ", ".join(f"{{{i + 1}}}" for i in range(len(members)))
        node = self.graph.add_test(f"{{0}} {keyword} ({slots})", subject.node, *members)
        return Value(node, errors=subject.errors)

    def build_if(self, condition: Node, result: Node, default: Node | None = None) -> Node:
        """Return `result` where `condition` is true, and otherwise `default` or NULL."""
        default = default or self.build_constant(None).node
        return self._build_case(result.type, [condition], [result, default])

    # Loops

    def find_first_error(self, loop: Loop[Any], errors: Sequence[Node]) -> tuple[Node, ...]:
        """Return the errors of `loop`, given those of one item."""
        if not errors:
            return ()
        error = self.lists.find_first(loop, self.combine_errors(errors))
        error.hint = "error"
        return (error,)

    def set_list_name(self, items: Node, name: str) -> Node:
        """Return `items`, whose column will be called `name`."""
        items.hint = make_identifier(name)
        return items


def _lower_strictly(operation: Callable[..., Value]) -> Lowering:
    """Return a lowering that passes the compiler and each compiled operand to `operation`."""
    return lambda compiler, term: operation(compiler, *compiler.compile_operands(term))


INTRINSICS: Mapping[Intrinsic, Lowering] = {
    Intrinsic.NAME: lambda self, term: self.get_variable(term.value),
    Intrinsic.LOCAL: lambda self, term: self._locals[term.value],
    Intrinsic.LET: FormulaCompiler._compile_let,
    Intrinsic.CALL: lambda self, term: self.compile_call(term),
    Intrinsic.REFUSE: FormulaCompiler._compile_refusal,
    Intrinsic.CONSTANT: lambda self, term: self.build_constant(term.value),
    Intrinsic.IS_BLANK: FormulaCompiler._compile_blank_test,
    Intrinsic.NOT: FormulaCompiler._compile_not,
    Intrinsic.AND: FormulaCompiler._compile_connective,
    Intrinsic.OR: FormulaCompiler._compile_connective,
    Intrinsic.IF: FormulaCompiler._compile_conditional,
    **dict.fromkeys(map(Intrinsic, COMPARISONS), FormulaCompiler._compile_comparison),
    Intrinsic.ADD: FormulaCompiler._compile_addition,
    Intrinsic.SUBTRACT: FormulaCompiler._compile_addition,
    Intrinsic.NEGATE: lambda self, term: self.compile(ZERO - term.operands[0]),
    Intrinsic.MULTIPLY: lambda self, term: self.multiply(term.type, *self.compile_operands(term)),
    Intrinsic.DIVIDE: _lower_strictly(Arithmetic.divide),
    Intrinsic.POWER: _lower_strictly(Arithmetic.raise_to_power),
    Intrinsic.POWER_OF_TEN: _lower_strictly(
        lambda self, exponent: self.raise_to_power(self.build_constant(10), exponent)
    ),
    Intrinsic.FLOOR: _lower_strictly(Arithmetic.round_down),
    Intrinsic.SNAP: FormulaCompiler._compile_snap,
    Intrinsic.TRIM: FormulaCompiler._compile_trim,
    Intrinsic.BISECT: FormulaCompiler._compile_bisection,
    Intrinsic.ABS: FormulaCompiler._compile_magnitude,
    Intrinsic.MIN: FormulaCompiler._compile_magnitude,
    Intrinsic.MAX: FormulaCompiler._compile_magnitude,
    **LIST_INTRINSICS,
    **dict.fromkeys(Dialect.functions, FormulaCompiler._compile_template),
}
"""How each intrinsic is compiled. `LIST_OVERLOADS` comes first for a list."""
