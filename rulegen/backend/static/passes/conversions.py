"""The exact types of the static IR, and the conversions between them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce

from msgspec import structs

from rulegen.backend import ir
from rulegen.backend.ir.builders import has_operator
from rulegen.backend.static import nodes
from rulegen.backend.static.nodes import INDEX, INFERRED, Primitive, apply
from rulegen.datatypes.numbers import to_float
from rulegen.datatypes.types import INTEGER, NULL_TYPE, NUMBER, TEXT, DataType, ListType
from rulegen.expr.ir import Intrinsic

NUMERIC_TYPES = INDEX, INTEGER, NUMBER
"""From the narrowest."""
_MAGNITUDE_LIMITS = {INDEX: 2**31, INTEGER: 2**63}

type RuntimeCaller = Callable[..., ir.Expression]
"""From the name of a function of the runtime, and resolved arguments, to the resolved call."""


class Converter:
    def __init__(self, call_runtime: RuntimeCaller) -> None:
        self.call_runtime = call_runtime
        self.declared_types: dict[str, ir.EnumType | ir.StructType] = {}

    def normalize_type(self, type: DataType) -> DataType:
        """Return the one type of the static IR that stands for `type`."""
        match type:
            case ir.EnumType() if type.is_open or not type.is_listed:
                return TEXT
            case ir.EnumType():
                return self.declared_types.setdefault(type.identifier, type)
            case ir.StructType(identifier, fields):
                if identifier not in self.declared_types:
                    exact = (x._replace(type=self.normalize_type(x.type)) for x in fields)
                    self.declared_types[identifier] = replace(type, fields=tuple(exact))
                return self.declared_types[identifier]
            case ir.NullableType(item_type):
                return make_nullable(self.normalize_type(item_type))
            case ir.BufferType(item_type) | ir.MapType(item_type):
                return ir.BufferType(self.normalize_type(item_type))
            case ListType(item_type) | ir.SequenceType(item_type) | ir.IterableType(item_type):
                return ir.SequenceType(self.normalize_type(item_type))
        return ir.ANY if type is ir.JSON else type

    def convert(self, value: ir.Expression, target: DataType) -> ir.Expression:
        """Return `value` as `target`. It must be one of that type's values."""
        source = value.type
        if source is target or target is INFERRED or _is_assignable(source, target):
            return value
        if (rebuilt := self._convert_parts(value, target)) is not None:
            return rebuilt
        if source is NULL_TYPE:
            return _convert_null(target)
        if isinstance(source, ir.NullableType):
            if not is_nullable(target):
                return self.convert(unwrap(value), target)
            return self.map_nullable(value, lambda present: self.convert(present, target))
        if isinstance(target, ir.NullableType):
            return apply(Primitive.WRAP, target, self.convert(value, target.item_type))
        if target is ir.ANY:
            return apply(Primitive.BOX, target, self._prepare_boxing(value))
        return self._convert_present(value, target)

    def _convert_parts(self, value: ir.Expression, target: DataType) -> ir.Expression | None:
        """Return `value` with the conversion moved to where its values arise, if it can be."""
        item_type = target.item_type if isinstance(target, ir.SequenceType) else None
        match value:
            case ir.Apply(_, Intrinsic.IF, [test, *branches]):
                return apply(
                    Intrinsic.IF, target, test, *(self.convert(x, target) for x in branches)
                )
            case ir.Apply(_, Intrinsic.REFUSE | Primitive.DEFAULT):
                return structs.replace(value, type=target)
            case ir.Apply(_, Primitive.WRAP | Primitive.ENUM_TO_TEXT, [operand]):
                return self.convert(operand, target)
            case ir.Apply(_, Primitive.CAST, [operand]) if operand.type is INDEX:
                return self.convert(operand, target)
            case ir.Apply(_, Intrinsic.LIST, items) if item_type:
                return apply(Intrinsic.LIST, target, *(self.convert(x, item_type) for x in items))
            case ir.Comprehension(body=body) if item_type:
                return structs.replace(value, type=target, body=self.convert(body, item_type))
            case ir.Literal(_, None):
                return _convert_null(target)
            case ir.Literal(_, constant) if can_hold(target, constant):
                if target in NUMERIC_TYPES:
                    constant = to_float(constant) if target is NUMBER else int(constant)
                return ir.Literal(target, constant)
        return None

    def _convert_present(self, value: ir.Expression, target: DataType) -> ir.Expression:
        source = value.type
        if isinstance(source, ir.SequenceType) and isinstance(target, ir.SequenceType):
            item = ir.Variable(source.item_type, "item")
            return ir.Comprehension(target, [item], [value], self.convert(item, target.item_type))
        if source is NUMBER and target is INTEGER:
            return self.call_runtime("to_integer_exact", value)
        if source in NUMERIC_TYPES and target in NUMERIC_TYPES:
            return apply(Primitive.CAST, target, value)
        if isinstance(source, ir.EnumType) and target is TEXT:
            return apply(Primitive.ENUM_TO_TEXT, TEXT, value)
        if erase_enums(source) is TEXT and isinstance(target, ir.EnumType):
            return apply(Primitive.TEXT_TO_ENUM, target, self.convert(value, TEXT))
        raise TypeError(f"there is no conversion from {source} to {target}")

    def _prepare_boxing(self, value: ir.Expression) -> ir.Expression:
        if isinstance(value.type, ir.SequenceType):
            return self.convert(value, ir.SequenceType(ir.ANY))
        if isinstance(value.type, ir.EnumType):
            return self.convert(value, TEXT)
        if value.type.is_temporal:
            return self.call_runtime(f"format_{value.type.name}", value)
        return value

    def map_nullable(
        self, value: ir.Expression, compute: Callable[[ir.Expression], ir.Expression]
    ) -> ir.Expression:
        """Return null if `value` is, and otherwise the nullable that `compute` makes of it."""
        if not isinstance(value.type, ir.NullableType):
            return compute(value)
        if not isinstance(value, ir.Variable | ir.GetField):
            variable = ir.Variable(value.type, "value")
            result = self.map_nullable(variable, compute)
            return nodes.Let(result.type, variable, value, result)
        present = compute(unwrap(value))
        null = ir.Literal(present.type, None)
        return apply(Intrinsic.IF, present.type, ir.make_null_test(value), null, present)


def unwrap(value: ir.Expression) -> ir.Expression:
    """Return `value`, which is known not to be null, with a type that is not nullable."""
    if not isinstance(value.type, ir.NullableType):
        return value
    match value:
        case ir.Apply(_, Primitive.WRAP, [present]):
            return present
    return apply(Primitive.UNWRAP, value.type.item_type, value)


def is_nullable(type: DataType) -> bool:
    return isinstance(type, ir.NullableType) or type in nodes.REFERENCE_TYPES


def make_nullable(type: DataType) -> DataType:
    return type if is_nullable(type) else ir.NullableType(type)


def make_read_only(type: DataType) -> DataType:
    return ir.SequenceType(type.item_type) if isinstance(type, ir.BufferType) else type


def _convert_null(target: DataType) -> ir.Expression:
    """Return null as `target`. If that cannot hold it, the value is never read."""
    return ir.Literal(target, None) if is_nullable(target) else apply(Primitive.DEFAULT, target)


def can_hold(type: DataType, constant: object) -> bool:
    """Return whether a text or a number can be a literal of `type`."""
    if isinstance(constant, str):
        return type is TEXT or (isinstance(type, ir.EnumType) and constant in type.values)
    if type not in NUMERIC_TYPES or not isinstance(constant, int | float):
        return False
    return type is NUMBER or (abs(constant) < _MAGNITUDE_LIMITS[type] and constant % 1 == 0)


def _is_assignable(source: DataType, target: DataType) -> bool:
    return target in (source, make_read_only(source))


def find_common_type(values: Iterable[ir.Expression]) -> DataType:
    """Return the narrowest type for all of `values`. A literal adapts to the others if it can."""
    adaptable, types = [], []
    for value in values:
        if isinstance(value, ir.Literal) and value.value is not None:
            adaptable.append(value)
        elif not has_operator(value, Intrinsic.REFUSE):
            types.append(value.type)
    common = reduce(unify_types, types, INFERRED)
    others = (x.type for x in adaptable if not can_hold(ir.strip_nullable(common), x.value))
    return reduce(unify_types, others, common)


def unify_types(left: DataType, right: DataType) -> DataType:
    """Return the narrowest type that holds both. `INFERRED` is the type of no value."""
    if INFERRED in {left, right}:
        return right if left is INFERRED else left
    if NULL_TYPE in {left, right}:
        return make_nullable(right if left is NULL_TYPE else left)
    if isinstance(left, ir.NullableType) or isinstance(right, ir.NullableType):
        return make_nullable(unify_types(ir.strip_nullable(left), ir.strip_nullable(right)))
    if isinstance(left, ir.SequenceType) and isinstance(right, ir.SequenceType):
        return ir.SequenceType(unify_types(left.item_type, right.item_type))
    if left in NUMERIC_TYPES and right in NUMERIC_TYPES:
        return max(left, right, key=NUMERIC_TYPES.index)
    if left == right:
        return left
    return ir.ANY if ir.ANY in {left, right} else TEXT  # An enum, with a text or another enum


def erase_enums(type: DataType) -> DataType:
    """Return `type` with text for each enum that is not within a struct."""
    if isinstance(type, ir.SequenceType):
        return ir.SequenceType(erase_enums(type.item_type))
    if isinstance(type, ir.NullableType):
        return ir.NullableType(erase_enums(type.item_type))
    return TEXT if isinstance(type, ir.EnumType) else type
