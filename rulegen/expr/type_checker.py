"""The typing rules of formulas and FEEL, which are the overloads in the table of builtins.

`check_call` applies them to known argument types, as lowering meets each call. `infer_type` applies
them in both directions, to give a type to each name that a DMN file leaves undeclared.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from rulegen.datatypes.durations import DAY_TIME, DURATIONS
from rulegen.datatypes.formatting import format_list
from rulegen.datatypes.types import (
    BOOLEAN,
    DATE,
    DATETIME,
    INTEGER,
    NULL_TYPE,
    NUMBER,
    TEXT,
    DataType,
    ListType,
    RecordType,
    get_item_type,
    get_type_of,
)
from rulegen.expr.errors import FormulaError
from rulegen.expr.library.builtins import BUILTINS
from rulegen.expr.library.durations import find_duration_type
from rulegen.expr.library.overloads import ANY, Overload, T
from rulegen.expr.parsing.syntax import ORDERINGS, UNARY_TESTS, AstNode

_SPECIAL_FORMS = {
    operator: [Overload(parameters, result, "", is_variadic="list" in parameters)]
    for operators, parameters, result in (
        (["if"], {"condition": BOOLEAN, "then": T, "else": T}, T),
        (["and", "or"], {"list": ListType(BOOLEAN)}, BOOLEAN),
        (["in", "between"], {"list": ListType(T)}, BOOLEAN),
        (UNARY_TESTS, {"list": ListType(T)}, T),
    )
    for operator in operators
}
"""The types of the syntax that `Lowering` implements itself."""
_SPECIAL_FORMS |= {
    f".{unit}": [Overload({"x": type}, INTEGER, "")]
    for type in DURATIONS.values()
    for unit in type.units
}

_DURATIONS = frozenset[DataType](DURATIONS.values())

type ArgumentTypes = tuple[DataType | None, ...]
"""None is a type that is not known."""


class Signature(NamedTuple):
    """An overload in one call: a parameter type for each argument, with `T` bound if it can be."""

    overload: Overload
    parameters: list[DataType]
    result: DataType
    is_spread: bool
    """Whether the arguments are the items of the overload's list."""


@cache
def list_signatures(
    operator: str, types: ArgumentTypes, expected: DataType | None = None
) -> list[Signature]:
    """Return the overloads of `operator` that take as many arguments as there are `types`."""
    builtin, signatures = BUILTINS.get(operator), []
    for overload in builtin.overloads if builtin else _SPECIAL_FORMS.get(operator, ()):
        declared = [*overload.parameters.values()]
        is_one_list = builtin and len(types) == 1 and isinstance(types[0], ListType)
        if is_spread := overload.is_variadic and not is_one_list:
            declared = [get_item_type(declared[0])] * len(types)
        elif overload.repeats_last:
            declared += declared[-1:] * (len(types) - len(declared))
        if len(declared) == len(types):
            *parameters, result = _bind([*declared, overload.result], (*types, expected))
            signatures.append(Signature(overload, parameters, result, is_spread))
    return signatures


def _bind(declared: Sequence[DataType], types: ArgumentTypes) -> list[DataType]:
    """Return `declared` with `T` replaced by the first of `types` that is known in its position."""
    for parameter, type in zip(declared, types, strict=True):
        if type and get_item_type(parameter) is T and get_item_type(type) is not NULL_TYPE:
            bound = get_item_type(type).base_type
            return [{T: bound, ListType(T): ListType(bound)}.get(x, x) for x in declared]
    return [*declared]


def _is_assignable(type: DataType | None, parameter: DataType) -> bool:
    if parameter is ANY or isinstance(type, RecordType):
        return parameter is ANY
    if isinstance(type, ListType):
        is_list = isinstance(parameter, ListType)
        return is_list and _is_assignable(type.item_type, get_item_type(parameter))
    return type is None or type is NULL_TYPE or parameter in (T, type, type.base_type)


@cache
def check_call(operator: str, types: ArgumentTypes) -> Signature:
    """Return the first overload of `operator` that accepts `types`, or raise FormulaError."""
    if not (signatures := list_signatures(operator, types)):
        counts = sorted({len(overload.parameters) for overload in BUILTINS[operator].overloads})
        noun = "argument" if counts == [1] else "arguments"
        problem = f"`{operator}` takes {' or '.join(map(str, counts))} {noun}, not {len(types)}"
        raise FormulaError(problem, "docs/formulas.md lists its form.")
    candidates = signatures
    for index, type in enumerate(types):
        if not (accepting := [x for x in candidates if _is_assignable(type, x.parameters[index])]):
            assert type is not None
            # An earlier argument chose among the overloads, or bound `T`.
            is_generic = T in candidates[0].overload.parameters.values()
            is_mixed = index > 0 and (is_generic or len(candidates) < len(signatures))
            expected = [signature.parameters[index] for signature in candidates]
            raise _create_type_error(operator, expected, type, is_mixed)
        candidates = accepting
    return candidates[0]


def _create_type_error(
    operator: str, expected: Sequence[DataType], actual: DataType, is_mixed: bool
) -> FormulaError:
    name = "`-`" if operator == "negate" else f"`{operator}`"
    if isinstance(actual, ListType):
        if not isinstance(expected[0], ListType):
            remedy = "Use `sum(...)`, `count(...)`, `list[1]` or `for x in list return ...` on it."
            return FormulaError(f"{name} cannot take a list", remedy)
        expected, actual = [*map(get_item_type, expected)], actual.item_type
        if isinstance(actual, ListType):
            return FormulaError(f"{name} cannot take a list of lists", "Use `flatten(...)` on it.")
    if isinstance(actual, RecordType) and not isinstance(expected[0], ListType):
        remedy = f"Name one of its fields, as in `NAME.{actual.fields[0][0]}`."
        return FormulaError(f"{name} cannot take a record", remedy)
    if NUMBER in expected:
        expected = [type.base_type for type in expected]
    nouns = format_list([*dict.fromkeys(type.noun for type in expected)], "or")
    problem = f"{name} takes {nouns}, not {actual.base_type.noun}"
    remedy = "Check the formula, and the `type` that is declared under `attributes`."
    if actual.is_numeric and operator in {"+", "-"} and _DURATIONS.intersection(expected):
        remedy = 'Write `add days(d, n)`, `add months(d, n)` or `d + duration("PT1H") * n`.'
    elif {DATE, DATETIME} <= {actual, *expected} and actual in {DATE, DATETIME}:
        remedy = 'Write `date(t)` for the date of `t`, or `datetime(d, time("00:00"))`.'
        if actual is DATE:
            remedy += " A column keeps its time of day only if it is declared `datetime`."
    elif actual is NUMBER and INTEGER in expected:
        problem = f"{name} takes a whole number as its count"
        remedy = "Declare the input `type: integer`, or round the count, as in `ceiling(x)`."
    elif is_mixed:
        problem = f"{name} has {nouns} on one side and {actual.base_type.noun} on the other"
        remedy = 'Write text in double quotes, and a date as `date("2030-12-31")`.'
    elif isinstance(expected[0], ListType):
        remedy = "A list is declared with `items`, written as `[a, b]`, or collected by a table."
    return FormulaError(problem, remedy)


def infer_type(
    node: AstNode, types: dict[str, DataType], expected: DataType | None = None
) -> DataType | None:
    """Return the type of `node`, if known. A name is added to `types` once a use types it.

    An integer counts as a number here, and a list as its items. Lowering reports any mismatch.
    """
    if node.operator == "constant":
        return None if node.value is None else get_type_of(node.value).base_type
    if node.operator == "name":
        return types.setdefault(node.value, expected) if expected else types.get(node.value)
    if node.operator == "duration" and len(node.operands) == 1:
        if (text := node.operands[0]).operator == "constant":
            return find_duration_type(str(text.value))
        infer_type(text, types, TEXT)
        return expected if expected in _DURATIONS else None
    # Otherwise the `a - b` of `(a - b).days` or of `a - b > @"P1D"` would be on numbers.
    hint = _find_expected_duration(node)
    known = tuple(infer_type(x, types, hint if x.operator == "-" else None) for x in node.operands)
    if node.operator in {"+", "-"} and not expected and any(map(_has_time_part, node.operands)):
        expected = DATETIME if None in known else None
    *parameters, result = _solve(node.operator, known, expected)
    for operand, type, parameter in zip(node.operands, known, parameters, strict=True):
        if parameter and not type:
            infer_type(operand, types, parameter)
    return result


def _find_expected_duration(node: AstNode) -> DataType | None:
    """Return the kind of duration that `node` takes a property of, or compares with."""
    if node.operator.startswith("."):
        return _SPECIAL_FORMS[node.operator][0].parameters["x"]
    if node.operator not in {"=", "!=", "in", "between", *ORDERINGS}:
        return None
    parts = (*(x.walk() if x.operator in UNARY_TESTS else [x]) for x in node.operands)
    return next((infer_type(x, {}) for x in parts if x.operator == "duration"), None)


def _has_time_part(node: AstNode) -> bool:
    """Return whether `node` is a constant duration with hours, minutes or seconds."""
    return node.operator == "duration" and any("T" in str(x.value) for x in node.operands)


@cache
def _solve(operator: str, types: ArgumentTypes, expected: DataType | None) -> ArgumentTypes:
    """Return each parameter's type and the result's, where all the overloads that fit agree."""
    if (operator in ORDERINGS or operator == "between") and not any(types):
        types = (NUMBER,) * len(types)
    candidates = [
        [get_item_type(type).base_type for type in (*signature.parameters, signature.result)]
        for signature in list_signatures(operator, types, expected)
    ]
    if not any(type and type.is_ordered and not type.is_numeric for type in (*types, expected)):
        # Arithmetic is on numbers, unless a date or a duration is known to take part.
        candidates = [x for x in candidates if _DURATIONS.isdisjoint(x)] or candidates
    if DATETIME not in (*types, expected):  # A name that is used as a date is a date.
        candidates = [x for x in candidates if DATETIME not in x[:-1]] or candidates
    for index, type in enumerate((*types, expected)):
        candidates = [x for x in candidates if x[index] is type] or candidates
    if operator in {"+", "-"} and (expected is DAY_TIME or any(types)):
        # A name that can be a date or a duration is a date.
        unknown = [index for index, type in enumerate(types) if type is None]
        dated = [x for x in candidates if all(x[index].is_temporal for index in unknown)]
        candidates = dated[:1] or candidates
    choices = ({candidate[index] for candidate in candidates} for index in range(len(types) + 1))
    return tuple(x.pop() if len(x) == 1 and x.isdisjoint({T, ANY}) else None for x in choices)
