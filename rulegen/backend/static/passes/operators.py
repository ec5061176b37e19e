"""Resolves each operator, given operands of exact types, to primitives and calls of the runtime."""

import operator as python_operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf
from typing import Any

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.static import nodes
from rulegen.backend.static.nodes import FALSE, INDEX, INFERRED, TRUE, Primitive, apply
from rulegen.backend.static.passes.connectives import join_tests, negate_test
from rulegen.backend.static.passes.conversions import (
    NUMERIC_TYPES,
    Converter,
    can_hold,
    erase_enums,
    find_common_type,
    is_nullable,
    unify_types,
    unwrap,
)
from rulegen.backend.static.passes.signatures import RUNTIME_FUNCTIONS, SIGNATURES
from rulegen.datatypes.numbers import to_float
from rulegen.datatypes.types import (
    BOOLEAN,
    INTEGER,
    NULL_TYPE,
    NUMBER,
    TEXT,
    DataType,
    get_type_of,
)
from rulegen.expr.arithmetic import TOO_LARGE
from rulegen.expr.ir import COMPARISONS, Intrinsic

_ARITHMETIC: Mapping[str, tuple[Callable[[Any, Any], Any], str]] = {
    Intrinsic.ADD: (python_operator.add, "add_exact"),
    Intrinsic.SUBTRACT: (python_operator.sub, "subtract_exact"),
    Intrinsic.MULTIPLY: (python_operator.mul, "multiply_exact"),
    Intrinsic.DIVIDE: (python_operator.truediv, ""),
}
_SMALL_RESULTS = {
    *(Intrinsic[name] for name in ("YEAR", "MONTH", "DAY", "TO_ORDINAL", "TO_SECONDS")),
    Intrinsic.TO_TIMESTAMP,
}


def make_exact_literal(value: Any) -> ir.Literal:
    """Return `value` as a literal of its own type. An integer beyond 64 bits is a number."""
    type = get_type_of(value)
    if type is INTEGER and not can_hold(INTEGER, value):
        return ir.Literal(NUMBER, to_float(value))
    return ir.Literal(type, value)


class OperatorResolver:
    """`is_runtime` says that integers cannot overflow, and that no operator is the runtime's."""

    def __init__(self, converter: Converter, is_runtime: bool) -> None:
        self.converter, self.is_runtime = converter, is_runtime
        self.convert, self.call_runtime = converter.convert, converter.call_runtime

    def resolve(
        self, operator: Any, type: DataType, operands: Sequence[ir.Expression]
    ) -> ir.Expression:
        """Return `operator` applied to `operands`. `type` is what the lowering gave the result."""
        if operator in COMPARISONS:
            return self.compare(operator, *operands)
        if operator in _ARITHMETIC:
            return self._compute(operator, type, *map(unwrap, operands))
        for resolve_kind in (self._resolve_logic, self._resolve_scalar, self._resolve_list):
            if (resolved := resolve_kind(operator, type, operands)) is not None:
                return resolved
        if operator in RUNTIME_FUNCTIONS and not (self.is_runtime and operator in SIGNATURES):
            return self.call_runtime(RUNTIME_FUNCTIONS[operator], *operands)
        *types, result = SIGNATURES[operator]
        return apply(operator, result, *map(self.convert, operands, types, strict=True))

    def compare(
        self, operator: Intrinsic, left: ir.Expression, right: ir.Expression
    ) -> ir.Expression:
        if isinstance(left, ir.Literal) and isinstance(right, ir.Literal):
            return ir.Literal(BOOLEAN, COMPARISONS[operator](left.value, right.value))
        return ir.make_test(operator, *self._unify([unwrap(left), unwrap(right)]))

    def test_equality(self, left: ir.Expression, right: ir.Expression) -> ir.Expression:
        """Return whether two values are equal, or both null."""
        blanks = [self._test_blank(left), self._test_blank(right)]
        if NULL_TYPE in {left.type, right.type}:
            return join_tests(Intrinsic.AND, blanks)
        is_equal = self.compare(Intrinsic.EQUAL, left, right)
        present = join_tests(Intrinsic.AND, [*map(negate_test, blanks), is_equal])
        return join_tests(Intrinsic.OR, [join_tests(Intrinsic.AND, blanks), present])

    def _test_blank(self, value: ir.Expression) -> ir.Expression:
        if isinstance(value, ir.Literal) or value.type is NULL_TYPE:
            return TRUE if getattr(value, "value", None) is None else FALSE
        return ir.make_null_test(value) if is_nullable(value.type) else FALSE

    def _unify(self, values: Sequence[ir.Expression]) -> list[ir.Expression]:
        type = find_common_type(values)
        return [self.convert(value, type) for value in values]

    def _resolve_logic(
        self, operator: Any, type: DataType, operands: Sequence[ir.Expression]
    ) -> ir.Expression | None:
        convert = self.convert
        match operator, operands:
            case Primitive.CONVERT, [value]:
                return convert(value, type)
            case Operation.TO_JSON | Operation.TEMPORAL_TO_JSON, [value]:
                return convert(value, ir.ANY)
            case Operation.NUMBER_TO_JSON, [value]:
                return self.converter.map_nullable(
                    value, partial(self.call_runtime, "encode_number")
                )
            case Operation.MAKE_ARRAY, _:
                return convert(apply(Intrinsic.LIST, ir.SequenceType(ir.ANY), *operands), ir.ANY)
            case Intrinsic.IS_BLANK, [value]:
                return self._test_blank(value)
            case Intrinsic.NOT, [test]:
                return negate_test(convert(test, BOOLEAN))
            case Intrinsic.AND | Intrinsic.OR, _:
                return join_tests(operator, [convert(test, BOOLEAN) for test in operands])
            case Intrinsic.IF, [ir.Literal(_, holds), then, otherwise]:
                return then if holds else otherwise
            case Intrinsic.IF, [test, *branches]:
                common = find_common_type(branches)
                common = type if common is INFERRED else common
                converted = (convert(branch, common) for branch in branches)
                return apply(operator, common, convert(test, BOOLEAN), *converted)
            case Intrinsic.REFUSE | Primitive.GET_OUTCOME | Primitive.DEFAULT, _:
                return apply(operator, type, *operands)
            case Operation.MAKE_ERROR, [message]:
                return apply(Primitive.MAKE_INPUT_ERROR, ir.ERROR, "", message)
            case Operation.GAP_ERROR, _:
                return apply(Primitive.MAKE_INPUT_ERROR, ir.ERROR, "", "no rule covers this input")
            case Operation.INPUT_ERROR, [path, allowed, given]:
                value = self.call_runtime("describe_value", given)
                texts = path, make_exact_literal(" must be "), allowed, make_exact_literal(", not ")
                return apply(
                    Primitive.MAKE_INPUT_ERROR, ir.ERROR, path, self.concatenate([*texts, value])
                )
        return None

    def concatenate(self, parts: Sequence[ir.Expression]) -> ir.Expression:
        """Return the text that is joined from texts and integers."""
        texts: list[ir.Expression] = []
        for part in map(unwrap, parts):
            if isinstance(part, ir.Literal) and texts and isinstance(last := texts[-1], ir.Literal):
                texts[-1] = ir.Literal(TEXT, f"{last.value}{part.value}")
            elif part.type in NUMERIC_TYPES:
                texts.append(apply(Primitive.FORMAT_INTEGER, TEXT, self.convert(part, INTEGER)))
            else:
                texts.append(self.convert(part, TEXT))
        return apply(Primitive.CONCATENATE, TEXT, *texts) if texts[1:] else texts[0]

    def _compute(
        self, operator: Intrinsic, type: DataType, left: ir.Expression, right: ir.Expression
    ) -> ir.Expression:
        """Resolve arithmetic. That on integers is exact, or else refused as too large."""
        if erase_enums(left.type) is TEXT:
            return self.concatenate([left, right])
        compute, checked_function = _ARITHMETIC[operator]
        match operator, left, right:
            case Intrinsic.DIVIDE, _, ir.Literal(_, 0):
                return apply(Intrinsic.REFUSE, NUMBER, TOO_LARGE)
            case _, ir.Literal(), ir.Literal():  # Go would compute it without rounding.
                return make_exact_literal(compute(left.value, right.value))
            case Intrinsic.ADD | Intrinsic.SUBTRACT, _, ir.Literal(_, number) if number < 0:
                opposite = Intrinsic.SUBTRACT if operator is Intrinsic.ADD else Intrinsic.ADD
                return self._compute(opposite, type, left, make_exact_literal(-number))
        is_integer = NUMBER not in {left.type, right.type} or (
            type is INTEGER and not _is_exact_in_doubles(operator, left, right)
        )
        type = INTEGER if is_integer and checked_function else NUMBER
        result = apply(operator, type, self.convert(left, type), self.convert(right, type))
        if type is NUMBER or self.is_runtime or _find_bound(result) < 2**63:
            return result
        return self.call_runtime(checked_function, *result.operands)

    def _resolve_scalar(
        self, operator: Any, type: DataType, operands: Sequence[ir.Expression]
    ) -> ir.Expression | None:
        values = [*map(unwrap, operands)]
        match operator, values:
            case Primitive.CAST | Operation.TO_DOUBLE, [value]:
                if value.type is NUMBER and type is not NUMBER:
                    return apply(Primitive.CAST, type, value)
                return self.convert(value, type)
            case Primitive.ADD_SMALL, _:
                return apply(Intrinsic.ADD, INTEGER, *values)
            case Intrinsic.NEGATE, [value]:
                return self._compute(Intrinsic.SUBTRACT, type, make_exact_literal(0), value)
            case Intrinsic.FLOOR | Intrinsic.SNAP, [value, *_] if value.type in {INDEX, INTEGER}:
                return value
            case Intrinsic.SNAP, [value, *others]:
                return self.call_runtime(
                    "snap_to_decimal", value, *(others or [make_exact_literal(0)])
                )
            case Intrinsic.ABS, [value] if value.type is NUMBER:
                return apply(operator, NUMBER, value)
            case Intrinsic.ABS, [value]:
                return self.call_runtime("abs_exact", value)
            case Intrinsic.MIN | Intrinsic.MAX, [_, _, *_]:
                return self._choose_extreme(operator, values)
            case Intrinsic.LENGTH, [value] if not isinstance(value.type, ir.SequenceType):
                return self.resolve(Primitive.COUNT_CODE_POINTS, INTEGER, [value])
        return None

    def _choose_extreme(
        self, operator: Intrinsic, values: Sequence[ir.Expression]
    ) -> ir.Expression:
        """Return a balanced tree of binary operations, as a long chain would overflow the stack."""
        if not (middle := len(values) // 2):
            return values[0]
        left, right = (
            self._choose_extreme(operator, x) for x in (values[:-middle], values[-middle:])
        )
        if isinstance(left, ir.Literal) and isinstance(right, ir.Literal):
            return make_exact_literal(
                (min if operator is Intrinsic.MIN else max)(left.value, right.value)
            )
        left, right = self._unify([left, right])
        return apply(operator, left.type, left, right)

    def _resolve_list(
        self, operator: Any, type: DataType, operands: Sequence[ir.Expression]
    ) -> ir.Expression | None:
        convert = self.convert
        if operator is Intrinsic.LIST:
            item_type = find_common_type(operands)
            if item_type is INFERRED:
                item_type = NULL_TYPE if type is INFERRED else ir.get_item_type(type)
            return apply(
                operator, ir.SequenceType(item_type), *(convert(x, item_type) for x in operands)
            )
        match operator, [*map(unwrap, operands)]:
            case Operation.MAKE_BUFFER | Operation.MAKE_MAP, capacity:
                size = convert(next(iter(capacity), make_exact_literal(0)), INDEX)
                return apply(Operation.MAKE_BUFFER, type, size)
            case Operation.TO_LIST | Operation.GET_VALUES, [items]:
                return items
            case Intrinsic.LENGTH, [items]:
                return apply(operator, INDEX, items)
            case Operation.IS_EMPTY, [items]:
                return self.compare(
                    Intrinsic.EQUAL, apply(Intrinsic.LENGTH, INDEX, items), make_exact_literal(0)
                )
            case Intrinsic.ITEM, [items, position]:
                index = apply(Intrinsic.SUBTRACT, INTEGER, convert(position, INTEGER), 1)
                return self.resolve(Operation.GET_ENTRY, type, [items, index])
            case Operation.GET_ENTRY, [items, index]:
                return apply(operator, ir.get_item_type(items.type), items, convert(index, INDEX))
            case Intrinsic.IN, [_, ir.Expression(ir.SequenceType(item_type)) as items]:
                return self._test_membership(operands[0], items, item_type)
            case Intrinsic.MIN | Intrinsic.MAX, [items]:
                item_type = self._get_key_type(items, type)
                return apply(operator, item_type, convert(items, ir.SequenceType(item_type)))
            case Intrinsic.FLATTEN, [lists]:
                return apply(operator, ir.get_item_type(lists.type), lists)
            case Intrinsic.DISTINCT, [items]:
                return apply(operator, ir.SequenceType(ir.get_item_type(items.type)), items)
            case Intrinsic.SORT, [keys, items]:
                keys = convert(keys, ir.SequenceType(self._get_key_type(keys, INTEGER)))
                return apply(operator, ir.SequenceType(ir.get_item_type(items.type)), keys, items)
            case Operation.GROUP, [keys, items]:
                group_type = ir.SequenceType(ir.get_item_type(items.type))
                return apply(
                    operator, ir.GroupsType(group_type, ir.get_item_type(keys.type)), keys, items
                )
            case Operation.LIST_KEYS, [ir.Expression(ir.GroupsType(_, key_type)) as groups]:
                return apply(operator, ir.SequenceType(key_type), groups)
            case Operation.GET_GROUP, [groups, _]:
                return self._get_group(groups, operands[1])
            case Primitive.MAKE_INDEX, [keys]:
                return apply(operator, nodes.IndexType(ir.get_item_type(keys.type)), keys)
            case Primitive.FIND_INDEX, [ir.Expression(nodes.IndexType(key_type)) as index, _]:
                return apply(operator, INDEX, index, convert(operands[1], key_type))
        return None

    def _test_membership(
        self, value: ir.Expression, items: ir.Expression, item_type: DataType
    ) -> ir.Expression:
        if isinstance(value, ir.Variable | ir.Literal):
            item = ir.Variable(item_type, "item")
            return ir.Quantifier(BOOLEAN, [item], [items], self.test_equality(item, value))
        needle = ir.Variable(value.type, "needle")
        return nodes.Let(BOOLEAN, needle, value, self._test_membership(needle, items, item_type))

    def _get_key_type(self, keys: ir.Expression, default: DataType) -> DataType:
        """Return the type by which `keys`, of which none is null, are ordered."""
        key_type = erase_enums(ir.strip_nullable(ir.get_item_type(keys.type)))
        return default if key_type is NULL_TYPE else key_type

    def _get_group(self, groups: ir.Expression, key: ir.Expression) -> ir.Expression:
        assert isinstance(groups.type, ir.GroupsType)
        group_type, key_type = groups.type.item_type, groups.type.key_type
        if unify_types(key_type, key.type) == key_type:
            return apply(Operation.GET_GROUP, group_type, groups, self.convert(key, key_type))
        candidate = ir.Variable(key_type, "key")  # `key` may be no value of this type.
        keys = apply(Operation.LIST_KEYS, ir.SequenceType(key_type), groups)
        group, test = self._get_group(groups, candidate), self.test_equality(candidate, key)
        matches = ir.Comprehension(ir.SequenceType(group_type), [candidate], [keys], group, test)
        return apply(Intrinsic.FLATTEN, group_type, matches)


def _is_exact_in_doubles(operator: Intrinsic, left: ir.Expression, right: ir.Expression) -> bool:
    """Return whether an operation on whole numbers, one a double, should stay in doubles.

    Then a number beyond 64 bits can still be rounded to some decimals.
    """
    match operator, left, right:
        case (Intrinsic.SUBTRACT, ir.Literal(_, 0), _) | (Intrinsic.MULTIPLY, _, ir.Literal(_, 2)):
            return True
    return any(isinstance(x, ir.Literal) and not can_hold(INTEGER, x.value) for x in (left, right))


def _find_bound(value: ir.Expression) -> float:
    """Return a bound on the magnitude of an integer."""
    match value:
        case ir.Literal(_, number):
            return float(abs(number))
        case ir.Apply(_, Intrinsic.ADD | Intrinsic.SUBTRACT, [left, right]):
            return _find_bound(left) + _find_bound(right)
        case ir.Apply(_, Intrinsic.MULTIPLY, [left, right]):
            return (_find_bound(left) + 1) * (_find_bound(right) + 1)
        case ir.Apply(_, operator, [operand]) if (
            operator in _SMALL_RESULTS or operand.type is INDEX
        ):
            return 2**38
    return inf
