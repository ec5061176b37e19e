"""Gives every node its exact type, with explicit conversions, and keeps only what is reachable.

In its result, each variable is one object, so that no pass needs to mind scopes or names.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import get_field, has_operator
from rulegen.backend.static import nodes
from rulegen.backend.static.library import Library
from rulegen.backend.static.nodes import INDEX, INFERRED, RUNTIME_PREFIX, Block, Primitive, apply
from rulegen.backend.static.passes.connectives import join_tests
from rulegen.backend.static.passes.conversions import (
    Converter,
    can_hold,
    erase_enums,
    make_read_only,
    unwrap,
)
from rulegen.backend.static.passes.operators import OperatorResolver, make_exact_literal
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.types import BOOLEAN, INTEGER, NUMBER, TEXT, DataType
from rulegen.expr.ir import Intrinsic, SortedList

_MAX_COMPARED_TEXTS, _MAX_COMPARED_NUMBERS = 12, 40
"""A larger set is a hash index."""

type Variables = Mapping[str, ir.Variable]


class TypeResolver:
    """`helpers` names the functions that may return a whole double for an integer."""

    def __init__(
        self,
        library: Library,
        value_sets: Mapping[str, Sequence[str]],
        helpers: Collection[str],
        call_counts: Counter[str],
    ) -> None:
        self.library, self.value_sets, self.helpers = library, value_sets, helpers
        self.call_counts = call_counts
        self.converter = Converter(
            lambda name, *values: self.resolve_call(RUNTIME_PREFIX + name, values)
        )
        self.functions: dict[str, ir.Function] = {}
        self.constants: dict[str, nodes.Constant] = {}
        """Each follows those that it needs."""
        self._shared: dict[object, ir.Variable] = {}

    def resolve_function(self, name: str, arguments: Sequence[ir.Expression] = ()) -> ir.Function:
        """Return the function `name`. If it has one caller, it takes the enums of `arguments`."""
        if name not in self.functions:
            source, normalize = self.library.functions[name], self.converter.normalize_type
            types = [normalize(parameter.type) for parameter in source.parameters]
            for index, argument in enumerate(arguments if self.call_counts[name] == 1 else ()):
                if types[index] == erase_enums(argument.type) != argument.type:
                    types[index] = make_read_only(argument.type)
            resolver = _FunctionResolver(self, source, normalize(source.return_type))
            if name in self.helpers and source.return_type is INTEGER:
                function = _FunctionResolver(self, source, INFERRED).resolve(types)
                results = (
                    x.value.type for x in nodes.walk(function.body) if isinstance(x, ir.Return)
                )
                resolver.return_type = NUMBER if NUMBER in results else INTEGER
            self.functions[name] = resolver.resolve(types)
        return self.functions[name]

    def resolve_call(self, name: str, arguments: Sequence[ir.Expression]) -> ir.Call:
        function = self.resolve_function(name, arguments)
        types = (parameter.type for parameter in function.parameters)
        converted = map(self.converter.convert, arguments, types, strict=True)
        return ir.Call(function.return_type, name, [*converted])

    def resolve_constant(self, name: str) -> ir.Expression:
        """Return the variable of a constant of the library, or its value if that is a flag."""
        if name not in self.constants:
            source = ir.Function(RUNTIME_PREFIX, (), INFERRED, (), ())
            value = self.library.constants[name]()
            value = _FunctionResolver(self, source, INFERRED).resolve_expression(value, {})
            if isinstance(value, ir.Variable) or value.type is BOOLEAN:
                return value
            is_lazy = name in self.library.lazy_constants
            self.constants[name] = nodes.Constant(ir.Variable(value.type, name), value, is_lazy)
        return self.constants[name].variable

    def share_literal(self, literal: ir.Literal) -> ir.Variable:
        """Return a constant for a date or a time, which may be an object in the language."""
        name = f"{literal.type.name} {literal.value.isoformat()}"
        constant = nodes.Constant(ir.Variable(literal.type, name), literal)
        return self.constants.setdefault(name, constant).variable

    def share_list(
        self, stem: str, type: DataType, values: Sequence[Any], is_index: bool = False
    ) -> ir.Variable:
        """Return a constant for `values`, or for an index of them."""
        key = type, tuple(values), is_index
        if key not in self._shared:
            items = self.library.make_list(stem, type, values)
            value = apply(Primitive.MAKE_INDEX, INFERRED, items) if is_index else items
            self._shared[key] = self.library.add_constant(stem, value)
        return self._shared[key]


class _FunctionResolver:
    def __init__(self, program: TypeResolver, source: ir.Function, return_type: DataType) -> None:
        self.program, self.source, self.return_type = program, source, return_type
        self.convert = program.converter.convert
        self.normalize_type = program.converter.normalize_type
        self.operators = OperatorResolver(program.converter, source.name.startswith(RUNTIME_PREFIX))
        self._tests: dict[tuple[ir.Expression, ir.Expression], ir.Expression] = {}

    def resolve(self, parameter_types: Sequence[DataType]) -> ir.Function:
        source = self.source
        parameters = [
            ir.Variable(t, x.name) for t, x in zip(parameter_types, source.parameters, strict=True)
        ]
        variables = {parameter.name: parameter for parameter in parameters}
        body = self._resolve_block([*source.preamble, *source.body], variables)
        return ir.Function(source.name, parameters, self.return_type, source.doc, body)

    def _resolve_block(self, block: Block, outer: Variables) -> list[ir.Statement]:
        """Resolve `block`, and leave out what a constant condition makes unreachable."""
        variables, resolved = dict(outer), list[ir.Statement]()
        is_chain_open = is_chain_closed = False
        for statement in block:
            if not isinstance(statement, ir.If):
                resolved += self._resolve_statement(statement, variables)
            else:
                if not statement.is_chained:
                    is_chain_open = is_chain_closed = False
                test = self._resolve_as(statement.condition, BOOLEAN, variables)
                if is_chain_closed or (isinstance(test, ir.Literal) and not test.value):
                    continue
                body = self._resolve_block(statement.body, variables)
                is_chain_closed = isinstance(test, ir.Literal)
                resolved += (
                    body
                    if is_chain_closed and not is_chain_open
                    else [ir.If(test, body, is_chain_open)]
                )
                is_chain_open = True
            if resolved and isinstance(resolved[-1], ir.Return | ir.Raise):
                break
        return resolved

    def _resolve_statement(
        self, statement: ir.Statement, variables: dict[str, ir.Variable]
    ) -> Iterator[ir.Statement]:
        match statement:
            case ir.Return(value, comment):
                yield ir.Return(self._resolve_as(value, self.return_type, variables), comment)
            case nodes.Evaluate(value, comment):
                yield nodes.Evaluate(self.resolve_expression(value, variables), comment)
            case ir.Declare([ir.Variable() as variable], value, is_mutable):
                declared = self.normalize_type(variable.type) if is_mutable else INFERRED
                value = self._resolve_as(value, declared, variables)
                if is_mutable and value.type is INDEX:
                    value = self.convert(value, INTEGER)
                is_new_buffer = has_operator(value, Operation.MAKE_BUFFER)
                type = value.type if is_new_buffer else make_read_only(value.type)
                if isinstance(value, ir.Comprehension) and not is_mutable:
                    type = ir.BufferType(value.body.type)  # Its loop appends to it.
                variables[variable.name] = variable = ir.Variable(type, variable.name)
                yield ir.Declare([variable], value, is_mutable or is_new_buffer)
            case ir.Assign(variable, value):
                variable = variables[variable.name]
                if isinstance(variable.type, ir.BufferType) and has_operator(value, Intrinsic.LIST):
                    value = apply(Operation.MAKE_BUFFER, variable.type)
                yield ir.Assign(variable, self._resolve_as(value, variable.type, variables))
            case ir.Append(buffer, value):
                buffer = variables[buffer.name]
                yield ir.Append(
                    buffer, self._resolve_as(value, ir.get_item_type(buffer.type), variables)
                )
            case ir.Raise(error):
                yield ir.Raise(self.resolve_expression(error, variables))
            case nodes.While(condition, body):
                test = self._resolve_as(condition, BOOLEAN, variables)
                yield nodes.While(test, self._resolve_block(body, variables))
            case ir.ForEach(variable, items, body, index):
                items = unwrap(self.resolve_expression(items, variables))
                variable = ir.Variable(ir.get_item_type(items.type), variable.name)
                index = index and ir.Variable(INDEX, index.name)
                inner = variables | {x.name: x for x in (variable, index) if x}
                yield ir.ForEach(variable, items, self._resolve_block(body, inner), index)
            case _:
                raise NotImplementedError(f"the static IR has no {statement}")

    def _resolve_as(
        self, expression: ir.Expression, type: DataType, variables: Variables
    ) -> ir.Expression:
        return self.convert(self.resolve_expression(expression, variables), type)

    def resolve_expression(self, expression: ir.Expression, variables: Variables) -> ir.Expression:
        def resolve(operand: ir.Expression) -> ir.Expression:
            return self.resolve_expression(operand, variables)

        match expression:
            case ir.Variable(_, name):
                return variables.get(name) or self.program.resolve_constant(name)
            case ir.Literal(_, value):
                return self._resolve_literal(value)
            case ir.InRange() | ir.InSet():
                key = expression, resolve(expression.subject)
                if key not in self._tests:
                    self._tests[key] = self._resolve_test(*key)
                return self._tests[key]
            case ir.Apply(_, Operation.HAS_KEY, [subject, ir.Variable(_, name)]):
                return self._test_membership(resolve(subject), self.program.value_sets[name])
            case ir.Apply(_, Intrinsic.BISECT, [ir.Literal(_, SortedList() as entries), key]):
                return self._resolve_bisection(entries, unwrap(resolve(key)))
            case ir.Apply(type, operator, operands):
                return self.operators.resolve(
                    operator, self.normalize_type(type), [*map(resolve, operands)]
                )
            case ir.Call(_, name, arguments):
                return self.program.resolve_call(name, [*map(resolve, arguments)])
            case ir.MakeStruct(declared, values):
                struct = self.normalize_type(declared)
                assert isinstance(struct, ir.StructType)
                pairs = zip(values, struct.fields, strict=True)
                return ir.MakeStruct(
                    struct, [self._resolve_as(x, f.type, variables) for x, f in pairs]
                )
            case ir.MakeObject(_, keys, values):
                return ir.MakeObject(
                    ir.RECORD, keys, [self._resolve_as(x, ir.ANY, variables) for x in values]
                )
            case ir.GetField(_, source, field):
                return get_field(unwrap(resolve(source)), field.name)
            case ir.Interpolation(_, parts):
                texts = (make_exact_literal(x) if isinstance(x, str) else resolve(x) for x in parts)
                return self.operators.concatenate([*texts])
        assert isinstance(expression, ir.Loop), expression
        return self._resolve_loop(expression, variables)

    def _resolve_literal(self, value: Any) -> ir.Expression:
        literal = make_exact_literal(value)
        return self.program.share_literal(literal) if literal.type.is_temporal else literal

    def _resolve_loop(self, loop: ir.Loop, variables: Variables) -> ir.Expression:
        lists = [unwrap(self.resolve_expression(items, variables)) for items in loop.lists]
        pairs = zip(lists, loop.variables, strict=True)
        entries = [ir.Variable(ir.get_item_type(items.type), x.name) for items, x in pairs]
        inner = {**variables, **{entry.name: entry for entry in entries}}
        if not isinstance(loop, ir.Comprehension):
            body = self._resolve_as(loop.body, BOOLEAN, inner)
            return replace(loop, variables=entries, lists=lists, body=body)
        body = self.resolve_expression(loop.body, inner)
        body = self.convert(body, INTEGER) if body.type is INDEX else body
        test = loop.condition and self._resolve_as(loop.condition, BOOLEAN, inner)
        if not test and body is entries[0]:
            return lists[0]
        return ir.Comprehension(
            ir.SequenceType(make_read_only(body.type)), entries, lists, body, test
        )

    def _resolve_test(self, test: ir.Expression, subject: ir.Expression) -> ir.Expression:
        if isinstance(test, ir.InSet):
            return self._test_membership(subject, test.members, test.is_negated)
        assert isinstance(test, ir.InRange)
        comparisons = (
            self.operators.compare(Intrinsic(operator), subject, self._resolve_literal(limit))
            for operator, limit in test.limits
        )
        return join_tests(Intrinsic.AND, [*comparisons])

    def _test_membership(
        self, subject: ir.Expression, members: Sequence[Any], is_negated: bool = False
    ) -> ir.Expression:
        operators, value = self.operators, unwrap(subject)
        key_type = erase_enums(value.type)
        if len(members) > (_MAX_COMPARED_TEXTS if key_type is TEXT else _MAX_COMPARED_NUMBERS):
            name = getattr(subject, "name", "").partition("#")[0]
            keys = [x for x in members if key_type is not INTEGER or can_hold(INTEGER, x)]
            index = self.program.share_list(f"{name} values", key_type, keys, is_index=True)
            position = self.resolve_expression(index, {})
            position = operators.resolve(Primitive.FIND_INDEX, INDEX, [position, value])
            comparison = Intrinsic.LESS if is_negated else Intrinsic.GREATER_EQUAL
            tests = [operators.compare(comparison, position, make_exact_literal(0))]
        else:
            comparison = Intrinsic.NOT_EQUAL if is_negated else Intrinsic.EQUAL
            tests = [
                operators.compare(comparison, value, self._resolve_literal(x)) for x in members
            ]
        is_blank = operators.resolve(Intrinsic.IS_BLANK, BOOLEAN, [subject])
        if is_negated:
            return join_tests(Intrinsic.OR, [is_blank, join_tests(Intrinsic.AND, tests)])
        is_present = operators.resolve(Intrinsic.NOT, BOOLEAN, [is_blank])
        return join_tests(Intrinsic.AND, [is_present, join_tests(Intrinsic.OR, tests)])

    def _resolve_bisection(self, constant: SortedList, key: ir.Expression) -> ir.Expression:
        codes = [
            to_int_if_integral(key.type.encode(x) or 0) if key.type.is_temporal else x
            for x in constant.entries
        ]
        if key.type.is_temporal:
            key = self.operators.resolve(Intrinsic.TO_ORDINAL, INTEGER, [key])
        entries = self.resolve_expression(self.program.share_list(constant.name, NUMBER, codes), {})
        return self.program.resolve_call(f"{RUNTIME_PREFIX}count_at_most", [entries, key])
