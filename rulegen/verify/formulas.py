"""The formulas in Python source, as the operators that Python would apply."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from rulegen.expr.equivalences import NATIVE_SPLIT
from rulegen.expr.ir import Intrinsic
from rulegen.expr.library.prelude import CALENDAR_DEFINITIONS, DEFINITIONS
from rulegen.verify.errors import UnreadableError, expect
from rulegen.verify.shapes import (
    TRUE,
    Branch,
    Shape,
    join_connective,
    make_constant_shape,
    make_entry_shape,
    make_loop_shape,
)
from rulegen.verify.source import Definitions, get_body, list_parameters

_EXTRACTED = "_compute_", *(f"_{name.replace(' ', '_')}_in_" for name in CALENDAR_DEFINITIONS)
"""The prefixes of the functions that are inlined: a part of a formula, or a calendar's."""
_DECISION = "_decide_"
"""The prefix of the functions that hold rules."""
_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.And: "and", ast.Or: "or",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.In: Intrinsic.IN, ast.USub: Intrinsic.NEGATE, ast.Not: Intrinsic.NOT,
}  # fmt: skip
_BUILTINS = {
    "abs": Intrinsic.ABS,
    "min": Intrinsic.MIN,
    "max": Intrinsic.MAX,
    "sum": "sum of integers",
    "len": Intrinsic.LENGTH,
    "tuple": "tuple",
}
_BUILTIN_NAMES = {*_BUILTINS, "all", "any", "list", "map", "range", "zip", "ValueError"}
_METHODS = {
    "replace": Intrinsic.REPLACE,
    "split": NATIVE_SPLIT,
    "startswith": Intrinsic.STARTS_WITH,
    "endswith": Intrinsic.ENDS_WITH,
    "upper": Intrinsic.UPPER_CASE,
    "lower": Intrinsic.LOWER_CASE,
    "toordinal": Intrinsic.TO_ORDINAL,
    "time": Intrinsic.TIME_OF_DAY,
    "values": "values",
}
HELPERS = {
    "_exact": Intrinsic.SNAP,
    "_snap": "snap to grid",
    "_sum_on_grid": "sum on grid",
    "_floor": Intrinsic.FLOOR,
    "_power": Intrinsic.POWER,
    "_to_timestamp": Intrinsic.TO_TIMESTAMP,
    "_from_timestamp": Intrinsic.FROM_TIMESTAMP,
    "_to_seconds": Intrinsic.TO_SECONDS,
    "_bisect": Intrinsic.BISECT,
    "_slice_text": Intrinsic.SUBSTRING,
    "_find_text": Intrinsic.POSITION,
    "_trim": Intrinsic.TRIM,
    "_total": Intrinsic.SUM_DECIMALS,
    "_sum": Intrinsic.SUM,
    "_sum_integers": "sum of integers",
    "_list_integers": Intrinsic.RANGE,
    "_get_item": Intrinsic.ITEM,
    "_flatten": Intrinsic.FLATTEN,
    "_distinct": Intrinsic.DISTINCT,
    "_sort": Intrinsic.SORT,
    "_refuse": Intrinsic.REFUSE,
    "_step": "step",
    **{"_" + name.replace(" ", "_"): name for name in DEFINITIONS},
}
"""What each function of a module stands for."""


@dataclass
class FormulaLifter(Branch):
    """Reads expressions, given what each local variable holds and what the module defines."""

    definitions: Definitions
    variables: dict[str, Shape]
    item_functions: set[str] = field(default_factory=set)
    """The functions that have been read as `decide`, which must hold the rules for one item."""
    callers: tuple[str, ...] = ()
    """The extracted functions that are being read."""

    @classmethod
    def from_parameters(cls, definitions: Definitions, parameters: Mapping[str, str]) -> Self:
        """Return a lifter for a function. `parameters` has the model's name for each of its own."""
        return cls(definitions, {key: ("name", name) for key, name in parameters.items()})

    def lift_branch(self, node: ast.expr) -> Shape:
        """Return the shape of `node` with that of all the bindings that it evaluates."""
        branch = self.enter()
        return branch.close(branch.lift(node))

    def lift(self, node: ast.expr) -> Shape:
        match node:
            case ast.Constant(value):
                return make_constant_shape(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return make_constant_shape(-number)
            case ast.Name(name) if name in self.variables:
                return self.variables[name]
            case ast.Name(name) if name in self.definitions.temporal_constants:
                return make_constant_shape(self.definitions.temporal_constants[name])
            case ast.Name(name) if name in self.definitions.sorted_lists:
                return make_constant_shape(self.definitions.sorted_lists[name])
            case ast.BinOp(ast.Constant(10), ast.Pow(), exponent):
                return self._apply(Intrinsic.POWER_OF_TEN, [exponent])
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self._lift_binary(operator, left, right)
            case ast.BoolOp(connective, operands):
                pairs = zip([self, *(self.enter() for _ in operands[1:])], operands, strict=True)
                shapes = [(branch, branch.lift(operand)) for branch, operand in pairs]
                return join_connective(_OPERATORS[type(connective)], shapes)
            case ast.UnaryOp(ast.USub() | ast.Not() as sign, operand):
                return self._apply(_OPERATORS[type(sign)], [operand])
            case ast.IfExp(condition, then, otherwise):
                branches = map(self.lift_branch, (then, otherwise))
                return Intrinsic.IF, self.lift(condition), *branches
            case ast.Attribute(value, attribute):
                return ("field", attribute, self.lift(value))
            case ast.Subscript(items, ast.Constant(int(index))):
                return Intrinsic.ITEM, self.lift(items), make_constant_shape(index + 1)
            case ast.Subscript(ast.Name(name), ast.Name() as key) if name not in self.variables:
                entries = self._lift_entries(self.definitions.get(name, node))
                return "lookup", entries, self.lift(key)
            case ast.Tuple(items):
                return self._apply(Intrinsic.LIST, items)
            case ast.ListComp():
                return self._lift_loop(node)
            case ast.Call(ast.Name("any" | "all" as name), [ast.GeneratorExp() as loop], []):
                expect(self._is_builtin(name), node)
                return name, self._lift_loop(loop)
            case ast.Call(ast.Name("sum"), [ast.GeneratorExp(ast.Constant(1)) as loop], []):
                expect(self._is_builtin("sum"), node)
                return Intrinsic.LENGTH, self._lift_loop(loop)
            case ast.Call(
                ast.Name("range"),
                [ast.Constant(1), ast.BinOp(length, ast.Add(), ast.Constant(1))],
                [],
            ) if self._is_builtin("range"):
                return "positions", self.lift(length)
            case ast.Call(ast.Attribute(groups, "get"), [ast.Name() as key, ast.Tuple([])], []):
                keys, values = self._lift_groups(groups)
                test = Intrinsic.EQUAL, make_entry_shape(self.depth, keys), self.lift(key)
                entry = make_entry_shape(self.depth, values)
                return make_loop_shape(self.depth, [keys, values], test, entry)
            case ast.Call(
                ast.Name("list" | "tuple" as name),
                [ast.Call(ast.Name("map"), [ast.Name("_mul"), left, right], [])],
                [],
            ) if self._is_builtin(name) and self._is_builtin("map"):
                products = self._lift_products(left, right)
                return ("tuple", products) if name == "tuple" else products
            case ast.Call(ast.Name("map"), [ast.Name(name), source], []) if self._is_builtin("map"):
                expect(name.startswith(_DECISION) and name not in self.variables, node)
                self.item_functions.add(name)
                sequence = self.lift(source)
                call = "decide", make_entry_shape(self.depth, sequence)
                return "map", make_loop_shape(self.depth, [sequence], TRUE, call)
            case ast.Call(ast.Name("list"), [groups], []) if self._is_builtin("list"):
                return Intrinsic.DISTINCT, self._lift_groups(groups)[0]
            case ast.Call(ast.Name(name), [], [_, *_] as keywords):
                fields = _list_fields(self.definitions.get(name))
                expect(name not in self.variables and [k.arg for k in keywords] == fields, node)
                return ("record", tuple(fields), *(self.lift(k.value) for k in keywords))
            case ast.Call(function, arguments, []):
                return self._lift_call(function, arguments)
        raise UnreadableError(node)

    def lift_body(self, statements: Sequence[ast.stmt]) -> Shape:
        """Return what some bindings and `if`s, and a last `return` or `raise`, give."""
        branch = replace(self.enter(), variables={**self.variables})
        return branch.close(branch._lift_statements(statements))

    def _lift_statements(self, statements: Sequence[ast.stmt]) -> Shape:
        """Return the value of `statements`. Those before any `if` belong to this branch."""
        *others, last = statements
        branch, conditionals = self, []
        for statement in others:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    # Python would take any earlier use of the name for this variable too.
                    expect(name not in self.definitions and name not in _BUILTIN_NAMES, statement)
                    branch.variables[name] = branch._lift_binding(value)
                case ast.If(test, body, []):
                    condition, then = branch.lift(test), branch.lift_body(body)
                    conditionals.append((condition, then, branch := branch.enter()))
                case _:
                    raise UnreadableError(statement)
        shape = branch._lift_answer(last)
        for condition, then, otherwise in reversed(conditionals):
            shape = Intrinsic.IF, condition, then, otherwise.close(shape)
        return shape

    def _lift_binding(self, value: ast.expr) -> Shape:
        match value:
            case ast.Call(ast.Name("_group"), [ast.Name() as keys, ast.Name() as values], []) if (
                "_group" in self.definitions and "_group" not in self.variables
            ):  # An index cannot refuse a record, so it does not count as a computation.
                return self._apply("groups", [keys, values])
        return self.force(self.lift(value))

    def _lift_groups(self, node: ast.expr) -> tuple[Shape, Shape]:
        """Return the keys and the values that the index `node` was made from."""
        match self.lift(node):
            case ("groups", keys, values):
                return keys, values
        raise UnreadableError(node)

    def _lift_products(self, left: ast.expr, right: ast.expr) -> Shape:
        """Return the loop that `map(_mul, left, right)` stands for."""
        statement = self.definitions.get("_mul", left)
        is_imported = ast.unparse(statement) == "from operator import mul as _mul"
        expect(is_imported and "_mul" not in self.variables, statement)
        lists = self.lift(left), self.lift(right)
        product = Intrinsic.MULTIPLY, *(make_entry_shape(self.depth, items) for items in lists)
        return make_loop_shape(self.depth, lists, TRUE, product)

    def _lift_entries(self, table: ast.AST) -> frozenset[tuple[object, Shape]]:
        """Return each key of the module's dict `table` with its value."""
        if not isinstance(table, ast.Dict):
            raise UnreadableError(table)
        lifter, entries = FormulaLifter(self.definitions, {}), {}
        for key, value in zip(table.keys, table.values, strict=True):
            if not isinstance(key, ast.Constant):
                raise UnreadableError(table)
            entries[key.value] = lifter.lift(value)  # Of two equal keys, a dict keeps the last.
        return frozenset(entries.items())

    def _lift_answer(self, statement: ast.stmt) -> Shape:
        match statement:
            case ast.Return(ast.expr() as value):
                return self.lift(value)
            case ast.Raise(ast.Call(ast.Name("ValueError"), [ast.Constant() as message], [])):
                return self._apply(Intrinsic.REFUSE, [message])
        raise UnreadableError(statement)

    def _lift_loop(self, node: ast.ListComp | ast.GeneratorExp) -> Shape:
        match node.generators:
            case [ast.comprehension(ast.Name() as target, source, conditions, 0)]:
                targets, sources = [target], [source]
            case [
                ast.comprehension(
                    ast.Tuple(elements), ast.Call(ast.Name("zip"), sources, []), conditions, 0
                )
            ] if self._is_builtin("zip"):
                targets = [element for element in elements if isinstance(element, ast.Name)]
                expect(len(elements) == len(targets) == len(sources), node)
            case _:
                raise UnreadableError(node)
        expect(len(conditions) <= 1, node)
        lists = [*map(self.lift, sources)]
        entries = {
            t.id: make_entry_shape(self.depth, x) for t, x in zip(targets, lists, strict=True)
        }
        inner = replace(self.enter(1), variables={**self.variables, **entries})
        condition = inner.lift_branch(conditions[0]) if conditions else TRUE
        return make_loop_shape(self.depth, lists, condition, inner.lift_branch(node.elt))

    def _apply(self, operator: str, operands: Sequence[ast.expr]) -> Shape:
        return (operator, *map(self.lift, operands))

    def _is_builtin(self, name: str) -> bool:
        return name not in self.variables and name not in self.definitions

    def _lift_binary(self, operator: object, left: ast.expr, right: ast.expr) -> Shape:
        match operator, right:
            case ast.Is(), ast.Constant(None):
                return self._apply(Intrinsic.IS_BLANK, [left])
            case ast.IsNot(), ast.Constant(None):
                return Intrinsic.NOT, self._apply(Intrinsic.IS_BLANK, [left])
            case ast.NotIn(), _:
                return Intrinsic.NOT, self._apply(Intrinsic.IN, [left, right])
        expect(type(operator) in _OPERATORS, left)
        return self._apply(_OPERATORS[type(operator)], [left, right])

    def _lift_call(self, function: ast.expr, arguments: Sequence[ast.expr]) -> Shape:
        match function:
            case ast.Name(name) if name in self.variables:
                pass
            case ast.Name(name) if name in _BUILTINS and self._is_builtin(name):
                return self._apply(_BUILTINS[name], arguments)
            case ast.Name(name) if name in HELPERS and name in self.definitions:
                return self._apply(HELPERS[name], arguments)
            case ast.Name(name) if name in self.definitions.spec_functions:
                return ("call", self.definitions.spec_functions[name], *map(self.lift, arguments))
            case ast.Name(name) if name.startswith(_EXTRACTED) and name not in self.callers:
                return self._lift_extracted(self.definitions.get_function(name), arguments)
            case ast.Name(name) if name.startswith(_DECISION):
                self.item_functions.add(name)
                return self._apply("decide", arguments)
            case ast.Attribute(ast.Name("_DATE"), "fromordinal"):
                return self._apply(Intrinsic.FROM_ORDINAL, arguments)
            case ast.Attribute(subject, method) if method in _METHODS:
                return self._apply(_METHODS[method], [subject, *arguments])
        raise UnreadableError(function)

    def _lift_extracted(self, function: ast.FunctionDef, arguments: Sequence[ast.expr]) -> Shape:
        """Return what `function` gives, as if its statements stood in the place of the call."""
        parameters, body = list_parameters(function), get_body(function)
        expect(len(parameters) == len(arguments) and bool(body), function)
        values = [self.lift(argument) for argument in arguments]
        for argument, value in zip(arguments, values, strict=True):
            if not isinstance(argument, ast.Name):
                self.force(value)
        variables = dict(zip(parameters, values, strict=True))
        callee = replace(self, variables=variables, callers=(*self.callers, function.name))
        return callee._lift_statements(body)


def _list_fields(definition: ast.AST | None) -> list[str]:
    """Return the fields of a named tuple, in their order."""
    match definition:
        case ast.ClassDef(bases=[ast.Name("NamedTuple")], body=body):
            return [getattr(x.target, "id", "") for x in body if isinstance(x, ast.AnnAssign)]
    return []
