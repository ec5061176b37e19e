"""Lowers the validation of an input. A backend supplies only the conversion to each type."""

from collections.abc import Collection, Mapping
from math import inf
from typing import cast

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import get_length, make_literal, make_refusal
from rulegen.backend.lowering.optional_keys import KeySearch
from rulegen.backend.lowering.symbols import Symbols, choose_identifier
from rulegen.datatypes import Attribute
from rulegen.datatypes.attribute import Limit
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name
from rulegen.datatypes.types import (
    BOOLEAN,
    DATE,
    DATETIME,
    INTEGER,
    NUMBER,
    TEXT,
    TIME,
    DataType,
    TemporalType,
)
from rulegen.expr.ir import Intrinsic
from rulegen.model.optional_keys import collect_keys

_CONVERSIONS = {
    NUMBER: Operation.TO_NUMBER,
    INTEGER: Operation.TO_INTEGER,
    BOOLEAN: Operation.TO_BOOLEAN,
    TEXT: Operation.TO_TEXT,
    DATE: Operation.TO_DATE,
    TIME: Operation.TO_TIME,
    DATETIME: Operation.TO_DATETIME,
}
GIVEN, _PATH = ir.Variable(ir.ANY, "given"), ir.Variable(TEXT, "path")
ITEMS_TYPE = ir.SequenceType(ir.ANY)
_RETURN_NULL = ir.Return(make_literal(None))

type _Check = _ScalarCheck | _RecordCheck | _ListCheck


def choose_limit_type(attribute: Attribute, edges: Collection[float]) -> DataType:
    """Return `INTEGER` for a number with only whole limits, and otherwise the attribute's type."""
    if attribute.type is not NUMBER:
        return attribute.type.expression_type
    has_fraction = any(edge % 1 > 0 and attribute.step_down(edge) % 1 > 0 for edge in edges)
    return NUMBER if has_fraction else INTEGER


class Validation:
    """The checks of a model's inputs. `edges` are where valid values, and those of rules, end."""

    def __init__(
        self,
        symbols: Symbols,
        edges: Mapping[str, Collection[float]],
        format_hints: Mapping[DataType, str],
    ) -> None:
        self.symbols, self.edges, self.format_hints = symbols, edges, format_hints
        self.functions: list[ir.Function] = []
        self.scalar_checks: dict[str, str] = {}
        """The name of each attribute's function."""
        self.record_checks: dict[str, str] = {}
        self.key_searches: dict[str, KeySearch] = {}
        """By the name of each record that has optional keys. That of the document is under ""."""
        self._checks: dict[object, tuple[_Check, ir.Function]] = {}

    def build_statement(
        self, shape: Shape, variable: ir.Variable, path: ir.Expression | None = None
    ) -> ir.Validate:
        """Return the statement that checks `variable`. Within a list, errors name its `path`."""
        symbols, name = self.symbols, get_shape_name(shape)
        check: _Check
        if isinstance(shape, str):
            attribute = symbols.model.by_name[shape]
            hint = self.format_hints.get(attribute.type, "")
            check = _ScalarCheck(attribute, symbols.value_sets.get(name), self.edges[name], hint)
            stem = symbols.variables[name].name
        elif isinstance(shape, RecordShape):
            if search := self.add_key_search(name, shape.fields):
                self.functions += search.build_functions()
            check, stem = _RecordCheck(shape, search), f"{choose_identifier(name, ())}_record"
        else:
            check, stem = _ListCheck(shape), f"{choose_identifier(name, ())}_list"
        identifier = symbols.allocate_global(f"_check_{stem}", "_")
        if isinstance(shape, str):
            self.scalar_checks[name] = identifier
        elif isinstance(shape, RecordShape):
            self.record_checks[name] = identifier
        body = check.build_body(_PATH if path else make_literal(name))
        parameters, arguments = (
            ([GIVEN, _PATH], [variable, path]) if path else ([GIVEN], [variable])
        )
        function = ir.Function(identifier, parameters, check.return_type, (), body)
        self.functions.append(function)
        self._checks[_get_key(shape)] = check, function
        return check.build_statement(variable, ir.Call(check.return_type, identifier, arguments))

    def add_key_search(self, name: str, fields: Mapping[str, Shape]) -> KeySearch | None:
        """Return the search for the misspelled `fields` of the record `name`, if it needs one."""
        keys = collect_keys(fields, self.symbols.model.by_name)
        if not keys.optional:
            return None
        search = self.key_searches[name] = KeySearch(name or "document", keys, self.symbols)
        return search

    def call_check(self, shape: Shape, value: ir.Expression) -> ir.Call:
        """Return a call of the function that `build_statement` made, whose message is not used."""
        _, function = self._checks[_get_key(shape)]
        paths = [make_literal("")] if _PATH in function.parameters else []
        return ir.Call(function.return_type, function.name, [value, *paths])

    def repeat_statement(self, shape: Shape, variable: ir.Variable) -> ir.Validate:
        """Return a statement that checks `variable` by `call_check`."""
        check, _ = self._checks[_get_key(shape)]
        return check.build_statement(variable, self.call_check(shape, variable))


def _get_key(shape: Shape) -> object:
    """Return what tells `shape` from the others. A list and its item have one name."""
    return shape if isinstance(shape, str) else id(shape)


class _RecordCheck:
    def __init__(self, shape: RecordShape, search: KeySearch | None) -> None:
        self.shape, self.return_type = shape, ir.make_nullable(ir.RECORD, shape.optional)
        self.search = search

    def build_body(self, path: ir.Expression) -> list[ir.Statement]:
        value = ir.Variable(ir.NullableType(ir.RECORD), "record")
        record, prefix = ir.Variable(ir.RECORD, value.name), _join_text(path, ".").parts
        key_check = [self.search.build_refusal(record, prefix)] if self.search else []
        return [
            ir.Declare([value], ir.Apply(value.type, Operation.TO_RECORD, [GIVEN])),
            ir.If(ir.make_null_test(value, is_negated=True), [*key_check, ir.Return(value)]),
            *([_return_if_missing(_RETURN_NULL)] if self.shape.optional else []),
            _refuse_type(path, "a record"),
        ]

    def build_statement(self, variable: ir.Variable, call: ir.Call) -> ir.Validate:
        faults = [self.search.test_unusual(variable)] if self.search else []
        constraints = [ir.make_test(Intrinsic.NOT, fault) for fault in faults]
        return ir.Validate(variable, call, [ir.RECORD], constraints, self.shape.optional)


class _ListCheck:
    return_type = ITEMS_TYPE

    def __init__(self, shape: ListShape) -> None:
        self.shape = shape

    def build_body(self, path: ir.Expression) -> list[ir.Statement]:
        shape, items = self.shape, ir.Variable(ir.NullableType(ITEMS_TYPE), "items")
        limits = f" must have from {shape.min_items} to {shape.max_items} items, not "
        block = [
            ir.If(ir.join_tests(Intrinsic.AND, self._test_length(items)), [ir.Return(items)]),
            make_refusal(_join_text(path, limits, measure_length(items))),
        ]
        empty = ir.Return(ir.Apply(ITEMS_TYPE, Intrinsic.LIST))
        return [
            ir.Declare([items], ir.Apply(items.type, Operation.TO_SEQUENCE, [GIVEN])),
            ir.If(ir.make_null_test(items, is_negated=True), block),
            *([_return_if_missing(empty)] if shape.optional else []),
            _refuse_type(path, "a list"),
        ]

    def _test_length(self, items: ir.Variable) -> list[ir.Expression]:
        length, shape = measure_length(items), self.shape
        tests = [ir.make_test(Intrinsic.LESS_EQUAL, length, make_literal(shape.max_items))]
        if shape.min_items:
            tests.append(
                ir.make_test(Intrinsic.GREATER_EQUAL, length, make_literal(shape.min_items))
            )
        return tests

    def build_statement(self, variable: ir.Variable, call: ir.Call) -> ir.Validate:
        return ir.Validate(variable, call, [ITEMS_TYPE], self._test_length(variable))


def measure_length(items: ir.Variable) -> ir.Expression:
    """Return the length of an input that is known to be a list."""
    return get_length(ir.Variable(ITEMS_TYPE, items.name))


def _return_if_missing(answer: ir.Return) -> ir.Statement:
    return ir.If(ir.make_test(Operation.IS_MISSING, GIVEN), [answer])


def _refuse_value(path: ir.Expression, allowed: str) -> ir.Statement:
    operands = [path, make_literal(allowed), GIVEN]
    return ir.Raise(ir.Apply(ir.ERROR, Operation.INPUT_ERROR, operands))


def _refuse_type(path: ir.Expression, noun: str) -> ir.Statement:
    type_name = ir.Apply(TEXT, Operation.GET_TYPE_NAME, [GIVEN])
    return make_refusal(_join_text(path, f" must be {noun}, not ", type_name))


def _join_text(path: ir.Expression, *parts: str | ir.Expression) -> ir.Interpolation:
    return ir.Interpolation(TEXT, [path.value if isinstance(path, ir.Literal) else path, *parts])


class _ScalarCheck:
    """`format_hint` is what an error message adds for a date or a time that is passed as text.

    It is empty if the language takes an object instead.
    """

    def __init__(
        self,
        attribute: Attribute,
        value_set: ir.Variable | None,
        edges: Collection[float],
        format_hint: str,
    ) -> None:
        self.attribute, self.value_set, self.format_hint = attribute, value_set, format_hint
        self.type = attribute.type.expression_type
        self.return_type = ir.make_nullable(self.type, attribute.optional)
        self.limit_type = choose_limit_type(attribute, edges)
        self.limits = attribute.bounds
        self.needs_double = self.type is NUMBER and any(
            EXACT_INTEGERS <= abs(edge) < inf for edge in edges
        )
        """Whether an exact integer could fall between two doubles at some edge."""

    def build_body(self, path: ir.Expression) -> list[ir.Statement]:
        """Return statements that give the value as the rules test it, or else raise."""
        attribute = self.attribute
        value = ir.Variable(ir.NullableType(self.type), "value")
        body: list[ir.Statement] = []
        if attribute.optional:
            body.append(_return_if_missing(_RETURN_NULL))
        normalized = self._build_normalized(value, path)
        conversion = ir.Apply(value.type, _CONVERSIONS[self.type], [GIVEN])
        body.append(ir.Declare([value], conversion, is_mutable=normalized is not None))
        is_converted = ir.make_null_test(value, is_negated=True)
        cases = self._list_cases(value)
        if normalized is None and len(cases) == 1:
            body.append(_add_guard([is_converted, *cases[0][0]], cases[0][1]))
        else:
            block: list[ir.Statement] = [ir.Assign(value, normalized)] if normalized else []
            body.append(ir.If(is_converted, [*block, *(_add_guard(*case) for case in cases)]))
        if isinstance(self.type, TemporalType) and not self.format_hint:
            text = ir.Apply(ir.NullableType(TEXT), Operation.TO_TEXT, [GIVEN])
            is_text = ir.make_null_test(text, is_negated=True)
            body.append(ir.If(is_text, [_refuse_value(path, self.type.class_noun)]))
        return [*body, _refuse_value(path, describe_domain(attribute) + self.format_hint)]

    def _build_normalized(self, value: ir.Variable, path: ir.Expression) -> ir.Expression | None:
        """Return what replaces a converted `value` before it is tested, if anything does."""
        attribute = self.attribute
        if self.needs_double:
            return ir.Apply(NUMBER, Operation.TO_DOUBLE, [value])
        if not attribute.is_normalized:
            return None
        if self.value_set is None:
            return ir.Apply(TEXT, Operation.STRIP, [value])
        operands = path, value, self.value_set, make_literal(attribute.case_sensitive)
        return ir.Apply(TEXT, Operation.MATCH_SPELLING, operands)

    def _list_cases(self, value: ir.Variable) -> list[tuple[list[ir.Expression], ir.Return]]:
        """Return the tests under which a normalized `value` is valid, each with its result."""
        attribute, accept = self.attribute, ir.Return(value)
        if self.type is not TEXT:
            tests = self._list_range_tests(value)
            if attribute.places is not None:
                is_whole = ir.make_test(Operation.IS_WHOLE, value)
                tests.append(ir.join_tests(Intrinsic.OR, [is_whole, self._test_places(value)]))
            return [(tests, accept)]
        if attribute.accepts_empty_text:
            return [([], accept)]
        cases = []
        if self.value_set:
            cases.append(([ir.make_test(Operation.HAS_KEY, value, self.value_set)], accept))
        if attribute.unknown == "other":
            cases.append(([ir.InSet(BOOLEAN, value, [""], is_negated=True)], accept))
        if attribute.optional and attribute.unknown != "error":
            cases.append(([], _RETURN_NULL))
        elif attribute.optional and attribute.normalize:
            cases.append(([ir.InSet(BOOLEAN, value, [""])], _RETURN_NULL))
        return cases

    def _list_range_tests(self, value: ir.Variable) -> list[ir.Expression]:
        return [ir.InRange(BOOLEAN, value, self.limits, self.limit_type)] if self.limits else []

    def _test_places(self, value: ir.Variable) -> ir.Expression:
        return ir.make_test(Operation.IS_ON_GRID, value, make_literal(self.attribute.unit))

    def _list_short_decimal_tests(self, value: ir.Variable) -> list[ir.Expression]:
        """Return tests that all valid numbers but huge ones pass, and that need only doubles."""
        attribute, largest = self.attribute, ir.MAX_SHORT_STEPS / self.attribute.unit
        declared = {limit.operator: cast(float, limit.value) for limit in self.limits}
        low, high = max(declared.get(">=", -inf), -largest), min(declared.get("<=", inf), largest)
        return [
            ir.InRange(BOOLEAN, value, [Limit(">=", low), Limit("<=", high)], NUMBER),
            ir.make_test(Operation.IS_SHORT_DECIMAL, value, make_literal(attribute.unit)),
        ]

    def build_statement(self, variable: ir.Variable, call: ir.Call) -> ir.Validate:
        """Return the statement that replaces `variable` by what `call` gives."""
        attribute, native_types = self.attribute, [self.type]
        constraints = self._list_range_tests(variable)
        if self.value_set:
            constraints.append(ir.make_test(Operation.HAS_KEY, variable, self.value_set))
        elif attribute.is_normalized:
            stripped = ir.Apply(TEXT, Operation.STRIP, [variable])
            constraints.append(ir.make_test(Intrinsic.EQUAL, variable, stripped))
            if not attribute.accepts_empty_text:
                constraints.append(ir.make_test(Intrinsic.NOT_EQUAL, variable, make_literal("")))
        if self.type is NUMBER and not self.limits:  # Every number but NaN is at most infinity.
            constraints.append(ir.InRange(BOOLEAN, variable, [Limit("<=", inf)], NUMBER))
        if self.type is NUMBER and not self.needs_double:
            is_any_integer_valid = self.limit_type is INTEGER and not self.limits
            native_types = [INTEGER, NUMBER] if is_any_integer_valid else [NUMBER, INTEGER]
        if attribute.places is not None:
            constraints = self._list_short_decimal_tests(variable)
        return ir.Validate(variable, call, native_types, constraints, attribute.optional)


def _add_guard(tests: list[ir.Expression], statement: ir.Statement) -> ir.Statement:
    return ir.If(ir.join_tests(Intrinsic.AND, tests), [statement]) if tests else statement
