"""The allowed values of a number, a date or a time, as the limits of a declaration."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from rulegen.datatypes.attribute import BOUND_KEYS, Attribute, Operator
from rulegen.datatypes.types import INTEGER, NUMBER, DataType
from rulegen.datatypes.value_set import ValueSet
from rulegen.expr.parsing.syntax import AstNode, is_null, list_comparisons
from rulegen.frontend.dmn.decision_tables.cells import format_unquoted, get_constant


class Bounds(NamedTuple):
    keys: dict[str, str]
    is_exact: bool
    """Whether every value within the limits is allowed."""


def declare_bounds(type: DataType, cells: Sequence[AstNode]) -> Bounds:
    """Return the limits of the values of `type` that pass the unary tests in one of `cells`."""
    tests = [test for cell in cells for test in cell.operands if not is_null(test)]
    ends = [get_constant(end) for test in tests for _, end in list_comparisons(test)]
    if None in ends:
        return Bounds({}, is_exact=False)
    is_listed = all(x.operator == "group" for x in cells) and all(map(_is_whole_number, tests))
    attribute = Attribute("", INTEGER if type is NUMBER and tests and is_listed else type)
    allowed = ValueSet.union(_select_values(attribute, cell) for cell in cells)
    if not (spans := [*allowed.iter_spans()]):
        return Bounds({}, is_exact=False)
    hull = ValueSet.from_span(spans[0][0], spans[-1][1])
    keys = {} if attribute.type is type else {"type": attribute.type.name}
    for sign, value in next(attribute.iter_limits(hull)):
        signs = (">=", "<=") if sign == "==" else (sign,)
        keys |= {BOUND_KEYS[sign]: format_unquoted(value) for sign in signs}
    return Bounds(keys, is_exact=len(spans) == 1)


def _is_whole_number(test: AstNode) -> bool:
    return isinstance(value := get_constant(test), float) and value % 1 == 0


def _select_values(attribute: Attribute, cell: AstNode) -> ValueSet:
    """Return the values of `attribute` that pass `cell`, whose tests have only constants."""
    passing = []
    for test in (test for test in cell.operands if not is_null(test)):
        values = attribute.domain
        for sign, end in list_comparisons(test):
            if sign in {"=", "!="}:
                equal = attribute.select("==", get_constant(end))
                values = values & equal if sign == "=" else values - equal
            else:
                values &= attribute.select(cast(Operator, sign), get_constant(end))
        passing.append(values)
    union = ValueSet.union(passing)
    return attribute.domain - union if cell.operator == "not" else union
