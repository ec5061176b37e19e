"""Lowers a call of a function that the spec defines."""

from collections.abc import Sequence

from msgspec.structs import replace

from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name
from rulegen.datatypes.types import INTEGER, NULL_TYPE, NUMBER
from rulegen.expr import ir
from rulegen.expr.denominators import Denominator
from rulegen.expr.errors import FormulaError
from rulegen.expr.hoisting import guard_term
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.expr.lists import columns
from rulegen.expr.lists.values import ListValue, RecordValue, Value, get_data_type, is_null
from rulegen.expr.rewriting import compile_substitution
from rulegen.expr.scopes.functions import Callee, UserFunction
from rulegen.expr.typed_ast import StaticType
from rulegen.text import escape_controls


def lower_function_call(function: UserFunction, arguments: Sequence[Value]) -> Value:
    """Return the result of `function`, given an argument for each of its parameters in order."""
    given: columns.Columns = {}
    for shape, argument in zip(function.parameters.values(), arguments, strict=True):
        if not isinstance(shape, str) or shape in function.input_types:
            _check_argument(function, shape, argument)
            given |= columns.split_value(argument, shape)
    operands, guards = {}, []
    for name, kind in function.input_types.items():
        operand = given[name].nullable_value
        if kind.is_list and given[name].kind.type is NULL_TYPE:
            operand = replace(operand, type=kind.data_type)
        elif not kind.optional:
            operand = given[name].snapped
            guards.append(given[name].blank)
        operands[ir.make_variable(name, kind.data_type)] = operand
    blank, results = ir.make_or(*guards), {}
    # The function takes each number for a terminating decimal.
    is_approximate = any(given[name].kind.recurring for name in function.input_types)
    for name, kind in function.result_types.items():
        callee, values = Callee(function, name), tuple(operands.values())
        call = IrExpression(Intrinsic.CALL, kind.data_type, values, callee, None, is_approximate)
        kind = _instantiate_type(function, kind, operands, is_approximate)
        result = columns.read_term(kind, call)
        if kind.is_list:
            results[name] = replace(result, value=guard_term(ir.negate(blank), call))
        else:
            tail = ir.make_if(blank, ir.NULL, result.value)
            results[name] = replace(result, blank=ir.make_or(blank, result.blank), tail=tail)
    value = columns.join_columns(function.result, results)
    if isinstance(value, RecordValue):
        return replace(value, blank=ir.make_or(blank, value.blank))
    return value


def _instantiate_type(
    function: UserFunction,
    kind: StaticType,
    operands: dict[IrExpression, IrExpression],
    is_approximate: bool,
) -> StaticType:
    """Return `kind`, the type of a result, with `operands` for the names in its denominator."""
    if is_approximate and kind.type is NUMBER and kind.places is None:
        return replace(kind, recurring=True, denominator=Denominator())
    if any(function.input_types[name].optional for name in kind.denominator.term.names):
        return replace(kind, denominator=Denominator())
    kind = kind.map_denominator(compile_substitution(operands))
    return kind.with_denominator(kind.denominator)


def _check_argument(function: UserFunction, shape: Shape, argument: Value) -> None:
    """Refuse `argument` unless it has the type of the parameter, or the field, `shape`."""
    name = escape_controls(get_shape_name(shape))
    subject, actual = f"`{name}` of `{escape_controls(function.name)}`", get_data_type(argument)
    remedy = "Check the order of the arguments, and the types under `parameters`."
    if is_null(argument):
        return None
    if isinstance(shape, ListShape):
        if isinstance(argument, ListValue):
            return _check_argument(function, shape.item, argument.item)
        expected = "a list"
    elif isinstance(shape, RecordShape):
        if isinstance(argument, RecordValue):
            return _check_fields(function, shape, argument, subject)
        expected = "a record"
    else:
        type = function.input_types[shape].type
        if type in (actual, actual.base_type):
            return None
        if (type, actual) == (INTEGER, NUMBER):
            remedy = "Round the argument, as in `floor(x)`, or declare the parameter a `number`."
        expected = type.noun
    raise FormulaError(f"{subject} must be {expected}, not {actual.noun}", remedy)


def _check_fields(
    function: UserFunction, shape: RecordShape, argument: RecordValue, subject: str
) -> None:
    for key, field in shape.fields.items():
        kind = function.input_types[field] if isinstance(field, str) else field
        if key in argument.fields:
            _check_argument(function, field, argument.fields[key])
        elif not kind.optional:
            problem = f"{subject} needs the field `{escape_controls(key)}`"
            raise FormulaError(problem, "Pass a record that has it, or make the field optional.")
