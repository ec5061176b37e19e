"""Translates the Python of `runtime` to the program IR. `TypeResolver` infers the types."""

import ast
import datetime as dt
import inspect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from types import ModuleType, NoneType
from typing import Any, get_args, get_origin

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import make_literal, make_refusal, make_struct_type
from rulegen.backend.static import nodes
from rulegen.backend.static.nodes import INFERRED, Primitive, apply
from rulegen.backend.static.runtime import primitives
from rulegen.datatypes import types
from rulegen.datatypes.types import DataType
from rulegen.expr.ir import Intrinsic

_TYPES: Mapping[object, DataType] = {
    bool: types.BOOLEAN,
    int: types.INTEGER,
    float: types.NUMBER,
    str: types.TEXT,
    dt.date: types.DATE,
    dt.time: types.TIME,
    dt.datetime: types.DATETIME,
    dict[str, Any]: ir.RECORD,
    Any: ir.ANY,
    None: nodes.VOID,
}
_OPERATORS: Mapping[type[ast.AST], Intrinsic | Primitive] = {
    ast.Add: Intrinsic.ADD,
    ast.Sub: Intrinsic.SUBTRACT,
    ast.Mult: Intrinsic.MULTIPLY,
    ast.Div: Intrinsic.DIVIDE,
    ast.FloorDiv: Primitive.QUOTIENT,
    ast.Mod: Primitive.MODULUS,
    ast.USub: Intrinsic.NEGATE,
    ast.Not: Intrinsic.NOT,
    ast.And: Intrinsic.AND,
    ast.Or: Intrinsic.OR,
    ast.Eq: Intrinsic.EQUAL,
    ast.NotEq: Intrinsic.NOT_EQUAL,
    ast.Lt: Intrinsic.LESS,
    ast.LtE: Intrinsic.LESS_EQUAL,
    ast.Gt: Intrinsic.GREATER,
    ast.GtE: Intrinsic.GREATER_EQUAL,
    ast.In: Intrinsic.IN,
}
_OPERATORS_BY_NAME: Mapping[str, Any] = {
    **operators.__members__ for operators in (Intrinsic, Operation, Primitive)
}
_BUILTINS: Mapping[str, Intrinsic | Primitive] = {
    "len": Intrinsic.LENGTH,
    "abs": Intrinsic.ABS,
    "min": Intrinsic.MIN,
    "max": Intrinsic.MAX,
}


@cache
def read_type(annotation: Any) -> DataType:
    if annotation in _TYPES:
        return _TYPES[annotation]
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:  # A named tuple
        fields = {name: read_type(x) for name, x in annotation.__annotations__.items()}
        return make_struct_type(f"{annotation.__name__}#", **fields)
    if NoneType in arguments:
        return ir.NullableType(read_type(arguments[0]))
    return (ir.SequenceType if origin is list else nodes.IndexType)(read_type(arguments[0]))


@cache
def read_functions(module: ModuleType) -> Mapping[str, ir.Function]:
    """Return the functions that `module` defines, by name."""
    tree = ast.parse(inspect.getsource(module))
    definitions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    functions = (_FunctionReader(module, node).read() for node in definitions)
    return {function.name: function for function in functions}


class _FunctionReader:
    def __init__(self, module: ModuleType, definition: ast.FunctionDef) -> None:
        self.module, self.definition = module, definition
        names = (node for node in ast.walk(definition) if isinstance(node, ast.Name))
        self.store_counts = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))

    def read(self) -> ir.Function:
        definition = self.definition
        annotations = dict(getattr(self.module, definition.name).__annotations__)
        return_type = read_type(annotations.pop("return"))
        parameters = [ir.Variable(read_type(x), name) for name, x in annotations.items()]
        docstring = ast.get_docstring(definition)
        body = self._read_block(
            definition.body[1:] if docstring else definition.body, {*annotations}
        )
        doc = docstring.split("\n\n") if docstring else []
        return ir.Function(
            nodes.RUNTIME_PREFIX + definition.name, parameters, return_type, doc, body
        )

    def _read_block(self, block: Sequence[ast.stmt], declared: set[str]) -> list[ir.Statement]:
        visible = {*declared}
        return [*self._read_statement(statement, visible) for statement in block]

    def _read_statement(self, node: ast.stmt, declared: set[str]) -> Iterator[ir.Statement]:
        read = self._read_expression
        match node:
            case ast.Assign([ast.Name(name)], value) if name in declared:
                yield ir.Assign(ir.Variable(INFERRED, name), read(value))
            case ast.Assign([ast.Name(name)], value):
                declared.add(name)
                yield ir.Declare(
                    [ir.Variable(INFERRED, name)], read(value), self.store_counts[name] > 1
                )
            case ast.AnnAssign(ast.Name(name), annotation, ast.List([]) | ast.Call() as value):
                declared.add(name)
                sequence = read_type(eval(ast.unparse(annotation), vars(self.module)))
                buffer = ir.Variable(ir.BufferType(ir.get_item_type(sequence)), name)
                capacity = map(read, value.args if isinstance(value, ast.Call) else ())
                yield ir.Declare(
                    [buffer], apply(Operation.MAKE_BUFFER, buffer.type, *capacity), True
                )
            case ast.AugAssign(ast.Name(name), operator, value):
                variable = ir.Variable(INFERRED, name)
                yield ir.Assign(
                    variable, apply(_OPERATORS[type(operator)], INFERRED, variable, read(value))
                )
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [value])):
                yield ir.Append(ir.Variable(INFERRED, name), read(value))
            case ast.Expr(value):
                yield nodes.Evaluate(read(value))
            case ast.Return(ast.expr() as value):
                yield ir.Return(read(value))
            case ast.Raise(ast.Call(_, [message])):
                yield make_refusal(read(message))
            case ast.Raise(ast.Call(_, [path, message])):
                yield ir.Raise(
                    apply(Primitive.MAKE_INPUT_ERROR, ir.ERROR, read(path), read(message))
                )
            case ast.While(test, body):
                yield nodes.While(read(test), self._read_block(body, declared))
            case ast.If():
                yield from self._read_if(node, declared)
            case ast.For():
                yield from self._read_for(node, declared)
            case _:
                raise NotImplementedError(f"the runtime cannot have `{ast.unparse(node)}`")

    def _read_if(
        self, node: ast.If, declared: set[str], is_chained: bool = False
    ) -> Iterator[ir.Statement]:
        yield ir.If(
            self._read_expression(node.test), self._read_block(node.body, declared), is_chained
        )
        match node.orelse:
            case [ast.If() as chained]:
                yield from self._read_if(chained, declared, is_chained=True)
            case [_, *_]:
                yield nodes.make_else(self._read_block(node.orelse, declared))

    def _read_for(self, node: ast.For, declared: set[str]) -> Iterator[ir.Statement]:
        body, read = self._read_block(node.body, declared), self._read_expression
        match node.target, node.iter:
            case ast.Name(name), ast.Call(ast.Name("range"), [stop]):
                index = ir.Variable(types.INTEGER, name.strip("_") or "index")
                increment = ir.Assign(index, apply(Intrinsic.ADD, INFERRED, index, 1))
                yield ir.Declare([index], make_literal(0), is_mutable=True)
                yield nodes.While(
                    ir.make_test(Intrinsic.LESS, index, read(stop)), [*body, increment]
                )
            case ast.Tuple([ast.Name(position), ast.Name(name)]), ast.Call(
                ast.Name("enumerate"), [items]
            ):
                index = ir.Variable(types.INTEGER, position)
                yield ir.ForEach(ir.Variable(INFERRED, name), read(items), body, index)
            case _:
                variable = ir.Variable(INFERRED, ast.unparse(node.target))
                yield ir.ForEach(variable, read(node.iter), body)

    def _read_expression(self, node: ast.expr) -> ir.Expression:
        read = self._read_expression
        match node:
            case ast.Constant(value):
                return make_literal(value)
            case ast.Name(name) if isinstance(
                value := vars(self.module).get(name), str | int | float
            ):
                return make_literal(value)
            case ast.Name(name):
                return ir.Variable(INFERRED, name)
            case ast.BinOp(left, operator, right):
                return apply(_OPERATORS[type(operator)], INFERRED, read(left), read(right))
            case ast.UnaryOp(operator, operand):
                return apply(_OPERATORS[type(operator)], INFERRED, read(operand))
            case ast.BoolOp(operator, operands):
                return apply(_OPERATORS[type(operator)], INFERRED, *map(read, operands))
            case ast.Compare(left, [ast.Is() | ast.IsNot() as operator]):
                return ir.make_null_test(read(left), is_negated=isinstance(operator, ast.IsNot))
            case ast.Compare(left, operators, others):
                pairs = zip(operators, pairwise(map(read, (left, *others))), strict=True)
                tests = [apply(_OPERATORS[type(x)], INFERRED, *pair) for x, pair in pairs]
                return ir.join_tests(Intrinsic.AND, tests)
            case ast.IfExp(test, then, otherwise):
                return apply(Intrinsic.IF, INFERRED, read(test), read(then), read(otherwise))
            case ast.Subscript(items, index):
                return apply(Operation.GET_ENTRY, INFERRED, read(items), read(index))
            case ast.Attribute(source, "year" | "month" | "day" as part):
                return apply(Intrinsic(part), types.INTEGER, read(source))
            case ast.Attribute(source, name):
                return ir.GetField(INFERRED, read(source), ir.Field(name, name, INFERRED))
            case ast.JoinedStr(parts):
                values = (x.value if isinstance(x, ast.FormattedValue) else x for x in parts)
                return ir.Interpolation(types.TEXT, [*map(read, values)])
            case ast.List(items):
                return apply(Intrinsic.LIST, INFERRED, *map(read, items))
            case ast.ListComp(body, [ast.comprehension(ast.Name(name), items, tests)]):
                variable, condition = ir.Variable(INFERRED, name), next(map(read, tests), None)
                return ir.Comprehension(INFERRED, [variable], [read(items)], read(body), condition)
            case ast.Call(ast.Name(name), arguments):
                return self._read_call(name, [*map(read, arguments)])
        raise NotImplementedError(f"the runtime cannot have `{ast.unparse(node)}`")

    def _read_call(self, name: str, arguments: Sequence[ir.Expression]) -> ir.Expression:
        if name in _BUILTINS:
            return apply(_BUILTINS[name], INFERRED, *arguments)
        if name in {"int", "float"}:
            return apply(
                Primitive.CAST, types.INTEGER if name == "int" else types.NUMBER, *arguments
            )
        if hasattr(primitives, name):
            return apply(_OPERATORS_BY_NAME[name.upper()], INFERRED, *arguments)
        if name[0].isupper():
            struct = read_type(vars(self.module)[name])
            assert isinstance(struct, ir.StructType)
            return ir.MakeStruct(struct, arguments)
        return nodes.call_runtime(name, *arguments)
