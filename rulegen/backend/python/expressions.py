"""The types and expressions of Python, for version 3.9 and later."""

import re
from collections.abc import Sequence
from functools import partial
from math import inf
from typing import Any

from rulegen.backend import ir
from rulegen.backend.emitter import Emitter
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import has_operator
from rulegen.backend.pretty_printer import (
    BracketDoc,
    Doc,
    InfixDoc,
    add_prefix,
    format_inline,
)
from rulegen.backend.python.forms import FORMS, NEGATED_FORMS, TYPE_NAMES, TYPED_FORMS
from rulegen.backend.python.literals import (
    format_literal,
    format_long_tuple,
    format_text,
)
from rulegen.datatypes import types
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.types import DataType, ListType
from rulegen.expr.ir import Intrinsic

_MIRRORED = {">": "<", ">=": "<="}


class PythonExpressionEmitter(Emitter):
    forms = FORMS
    typed_forms = TYPED_FORMS
    negated_forms = NEGATED_FORMS
    type_names = TYPE_NAMES

    def format_type(self, data_type: DataType) -> str:
        if isinstance(data_type, ir.MapType) and isinstance(data_type.item_type, ir.NullableType):
            data_type = ir.MapType(ir.ANY)  # A type checker cannot narrow the items.
        return super().format_type(data_type)

    def _format_apply(self, operator: ir.Operator, operands: Sequence[ir.Expression]) -> Doc:
        if operator is Operation.IS_REFUSED:  # Linters warn of a lambda in a loop.
            (call,) = operands
            assert isinstance(call, ir.Call)
            operands = [ir.Variable(ir.ANY, call.function), *call.arguments]
        return super()._format_apply(operator, operands)

    def _format_erased(self, type: DataType) -> str:
        """Return `type` with `Any` for its nullable items, and note that there is an `Any`."""
        erased = ir.erase_nullable_items(type)
        if erased != type or type is ir.ANY:
            self.used.add("ERASED_TYPE")
        return self.format_type(erased)

    def _build_annotation(self, type: DataType) -> Doc:
        """Return `type` in a form that can be broken over lines."""
        match type:
            case ir.TupleType(items):
                return BracketDoc("tuple[", [*map(self._build_annotation, items)], "]")
            case ir.SequenceType(ir.TupleType() as item):
                self.used.add("SequenceType")
                return BracketDoc("Sequence[", [self._build_annotation(item)], "]", "")
        return self.format_type(type)

    def format_declared_type(self, type: ir.EnumType | ir.StructType) -> str:
        if isinstance(type, ir.MappingType):  # A TypedDict alone would allow no other keys.
            return f"{type.identifier} | {self.type_names[ir.RECORD]}"
        is_open = isinstance(type, ir.EnumType) and type.is_open
        return f"{type.identifier} | str" if is_open else type.identifier

    def format_value(self, value: Any, type: DataType) -> str:
        if type is types.TEXT:
            return format_text(value)
        if type.is_temporal and value is not None:
            self.used.add(self.type_names[type])
            name = "_" + re.sub("[-:]", "_", value.isoformat())
            self.constants[name] = repr(value)
            return name
        if value == inf:
            self.constants["_INFINITY"] = 'float("inf")'
            return "_INFINITY"
        return format_literal(to_int_if_integral(value) if isinstance(value, float) else value)

    def format_entries(self, entries: Sequence[Any]) -> str:
        self.used.add(self.type_names[types.get_type_of(entries[0])])
        return f"{format_long_tuple(entries)}  # fmt: skip"

    def format_struct(self, type: ir.StructType, values: Sequence[Doc]) -> Doc:
        if isinstance(type, ir.MappingType):
            return self.format_object([field.name for field in type.fields], values)
        pairs = zip(type.fields, values, strict=True)
        arguments = [add_prefix(f"{field.identifier}=", value) for field, value in pairs]
        return BracketDoc(f"{type.identifier}(", arguments, ")")

    def format_object(self, keys: Sequence[str], values: Sequence[Doc]) -> Doc:
        pairs = zip(keys, values, strict=True)
        return BracketDoc("{", [add_prefix(f"{format_text(k)}: ", x) for k, x in pairs], "}")

    def format_field(self, field: ir.Field) -> str:
        return f".{field.identifier}"

    def format_comprehension(self, loop: ir.Comprehension) -> Doc:
        if _is_product_of_entries(loop):  # `map` takes a third less time.
            self.used.add("MAP_PRODUCTS")
            products = BracketDoc("map(", ["_mul", *map(self.format_expression, loop.lists)], ")")
            opening = "tuple(" if isinstance(loop.type, ListType) else "list("
            return BracketDoc(opening, [products], ")")
        if call := _fuse_number_encoding(loop):
            return self.format_expression(call)
        items = BracketDoc("[", [self._format_clauses(loop, loop.body, loop.condition)], "]", "")
        # A list is filled sooner than a generator is run.
        return BracketDoc("tuple(", [items], ")") if isinstance(loop.type, ListType) else items

    def format_quantifier(self, loop: ir.Quantifier) -> Doc:
        match loop:
            case ir.Quantifier(
                lists=[ir.Apply(_, Operation.LIST_FIELDS, [ir.Variable(_, record)])],
                body=ir.InSet(members=keys, is_negated=False),
                is_universal=True,
            ):  # This takes a quarter of the time.
                return BracketDoc("{", [*map(format_literal, keys)], f"}}.issuperset({record})")
        opening = "all(" if loop.is_universal else "any("
        return BracketDoc(opening, [self._format_clauses(loop, loop.body)], ")", "")

    def format_count(self, loop: ir.Count) -> Doc:
        clauses = self._format_clauses(loop, ir.Literal(types.INTEGER, 1), loop.body)
        return BracketDoc("sum(", [clauses], ")", "")

    def _format_clauses(
        self, loop: ir.Loop, item: ir.Expression, condition: ir.Expression | None = None
    ) -> Doc:
        """Return what stands between the brackets of a comprehension."""
        body, *lists = map(self.format_expression, (item, *loop.lists))
        keywords = [f"for {', '.join(variable.name for variable in loop.variables)} in"]
        clauses = [
            _omit_parentheses(body),
            BracketDoc("zip(", lists, ")") if lists[1:] else lists[0],
        ]
        if condition:
            test = self.format_expression(condition)
            is_conditional = has_operator(condition, Intrinsic.IF)
            keywords.append("if")
            clauses.append(test if is_conditional else _omit_parentheses(test))
        return InfixDoc(tuple(keywords), clauses)

    def format_interpolation(self, parts: Sequence[str | ir.Expression]) -> str:
        texts = (
            part.replace("{", "{{").replace("}", "}}")
            if isinstance(part, str)
            else f"{{{format_inline(self.format_expression(part))}}}"
            for part in parts
        )
        return "f" + format_text("".join(texts))

    def format_set_test(self, test: ir.InSet) -> Doc:
        type = ir.strip_nullable(test.subject.type)
        name, members = test.subject.name, [self.format_value(m, type) for m in test.members]
        if len(members) > 1:
            return BracketDoc(f"{name} {'not in' if test.is_negated else 'in'} {{", members, "}")
        operators = ("is", "is not") if type is types.BOOLEAN else ("==", "!=")
        return f"{name} {operators[test.is_negated]} {members[0]}"

    def format_range_test(self, test: ir.InRange) -> str:
        format_limit = partial(self._format_limit, type=test.limit_type)
        *lower, (operator, value) = test.limits
        prefix = "".join(f"{format_limit(low)} {_MIRRORED[symbol]} " for symbol, low in lower)
        return f"{prefix}{test.subject.name} {operator} {format_limit(value)}"

    def _format_limit(self, value: Any, type: DataType) -> str:
        # Python compares two floats in half the time that it takes for a float and an int.
        if type is types.NUMBER and value != inf:
            return format_literal(float(value))
        return self.format_value(value, type)


def _is_product_of_entries(loop: ir.Comprehension) -> bool:
    match loop.body, loop.condition:
        case ir.Apply(_, Intrinsic.MULTIPLY, factors), None:
            return [*factors] == [*loop.variables]
    return False


def _fuse_number_encoding(loop: ir.Comprehension) -> ir.Call | None:
    """Return one call that converts a list of numbers to JSON, in place of one for each item."""
    match loop.body:
        case ir.Apply(_, Operation.NUMBER_TO_JSON, [ir.Variable()]):
            return ir.Call(loop.type, "_numbers_to_json", loop.lists)
        case ir.Apply(
            _, Operation.NUMBER_TO_JSON, [ir.Apply(_, Operation.SNAP_TO_GRID, [_, unit])]
        ):
            return ir.Call(loop.type, "_snap_to_json", [*loop.lists, unit])
    return None


def _omit_parentheses(doc: Doc) -> Doc:
    return doc._replace(tight=True) if isinstance(doc, InfixDoc) else doc
