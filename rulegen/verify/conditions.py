"""The tests in Python source, as the sets of records for which they are true."""

import ast
import datetime as dt
from collections.abc import Mapping
from itertools import pairwise
from math import isfinite
from typing import Any

from rulegen.datatypes import Attribute, Region, ValueSet
from rulegen.datatypes.attribute import Operator
from rulegen.datatypes.numbers import to_float
from rulegen.datatypes.regions import subtract
from rulegen.datatypes.types import BOOLEAN
from rulegen.datatypes.value_set import BLANK, EMPTY_SET
from rulegen.verify.errors import UnreadableError, expect
from rulegen.verify.source import read_constant

_ORDERINGS: dict[type, tuple[Operator, Operator]] = {
    ast.Lt: ("<", ">"),
    ast.LtE: ("<=", ">="),
    ast.Gt: (">", "<"),
    ast.GtE: (">=", "<="),
}
"""Each comparison with the variable on its left, and with the variable on its right."""


class ConditionLifter:
    """Evaluates tests over whole regions at once, given what each variable holds."""

    def __init__(
        self, variables: Mapping[str, Attribute], constants: Mapping[str, dt.date | dt.time]
    ) -> None:
        self.variables = variables
        self.constants = constants
        self.attributes = {attribute.name: attribute for attribute in variables.values()}
        # A long module's tree has one node for a test, however often it is made.
        self._subjects: dict[ast.expr, Attribute | None] = {}
        self._passing: dict[tuple[ast.expr, ValueSet], ValueSet] = {}

    def find_subject(self, test: ast.expr) -> Attribute | None:
        """Return the attribute that a test is about, if it is about just one."""
        if test not in self._subjects:
            self._subjects[test] = self._find_subject(test)
        return self._subjects[test]

    def _find_subject(self, test: ast.expr) -> Attribute | None:
        match test:
            case ast.Compare(left, _, [right, *_]):
                name = getattr(left, "id", "")
                return self.variables.get(name) or self.variables.get(getattr(right, "id", ""))
            case ast.BoolOp(_, [first, *others]):
                subject = self.find_subject(first)
                is_shared = all(self.find_subject(other) is subject for other in others)
                return subject if is_shared else None
            case ast.UnaryOp(ast.Not(), operand):
                return self.find_subject(operand)
        return self.variables.get(getattr(test, "id", ""))

    def lift_cases(self, test: ast.expr, region: Region) -> list[Region]:
        """Return restrictions of the region that together hold the records which pass a test."""
        if attribute := self.find_subject(test):
            values = self.filter_values(test, attribute, region[attribute.name])
            return [{attribute.name: values}] if values else []
        cases: list[Region] = [{}]
        match test:
            case ast.BoolOp(ast.Or(), operands):
                return [case for operand in operands for case in self.lift_cases(operand, region)]
            case ast.BoolOp(ast.And(), operands):
                for operand in operands:
                    if len(cases) == 1 and (attribute := self.find_subject(operand)):
                        case, name = cases[0], attribute.name
                        values = case.get(name, region[name])
                        values = self.filter_values(operand, attribute, values)
                        cases = [{**case, name: values}] if values else []
                        continue
                    cases = [
                        {**case, **more}
                        for case in cases
                        for more in self.lift_cases(operand, {**region, **case})
                    ]
            case ast.UnaryOp(ast.Not(), operand):
                cases = [region]
                for passing in self.lift_cases(operand, region):
                    cases = [piece for case in cases for piece in subtract(case, passing)]
            case ast.Constant(bool(always)):
                return cases if always else []
            case _:
                raise UnreadableError(test)
        return cases

    def filter_values(self, test: ast.expr, attribute: Attribute, values: ValueSet) -> ValueSet:
        """Return those `values` that pass a test of one attribute."""
        if (passing := self._passing.get((test, values))) is None:
            passing = self._passing[test, values] = self._filter_values(test, attribute, values)
        return passing

    def _filter_values(self, test: ast.expr, attribute: Attribute, values: ValueSet) -> ValueSet:
        match test:
            case ast.Compare(left, operators, rights):
                for operator, pair in zip(operators, pairwise([left, *rights]), strict=True):
                    values = self._lift_comparison(operator, *pair, attribute, values) & values
                return values
            case ast.BoolOp(ast.And(), operands):
                for operand in operands:
                    values = self.filter_values(operand, attribute, values)
                return values
            case ast.BoolOp(ast.Or(), operands):
                failing = values
                for operand in operands:
                    failing -= self.filter_values(operand, attribute, failing)
                return values - failing
            case ast.UnaryOp(_, operand):
                return values - self.filter_values(operand, attribute, values)
        expect(attribute.type is BOOLEAN, test)
        return attribute.select("==", True) & values

    def _lift_comparison(
        self,
        operator: ast.cmpop,
        left: ast.expr,
        right: ast.expr,
        attribute: Attribute,
        values: ValueSet,
    ) -> ValueSet:
        is_mirrored = self.variables.get(getattr(left, "id", "")) is not attribute
        variable, other = (right, left) if is_mirrored else (left, right)
        expect(self.variables.get(getattr(variable, "id", "")) is attribute, variable)
        if ordering := _ORDERINGS.get(type(operator)):
            if values.blank:
                raise UnreadableError(left, f"fails when {attribute.name} is blank")
            limit = read_constant(other, self.constants)
            expect(_is_comparable(attribute, limit), other)
            return attribute.select(ordering[is_mirrored], limit)
        match operator, other:
            case ast.In() | ast.NotIn(), ast.Set(items) | ast.Tuple(items) | ast.List(items):
                expect(not is_mirrored, other)
                equal = ValueSet.union(self._lift_equality(attribute, item) for item in items)
            case (ast.Eq() | ast.NotEq(), _) | (
                ast.Is() | ast.IsNot(),
                ast.Constant(None | bool()),
            ):
                equal = self._lift_equality(attribute, other)
            case _:
                raise UnreadableError(other)
        return ~equal if isinstance(operator, ast.NotIn | ast.NotEq | ast.IsNot) else equal

    def _lift_equality(self, attribute: Attribute, node: ast.expr) -> ValueSet:
        value = read_constant(node, self.constants)
        if value is None:
            return BLANK
        if not attribute.is_enumerated:
            expect(_is_comparable(attribute, value), node)
            return attribute.select("==", value)
        expect(isinstance(value, bool if attribute.type is BOOLEAN else str), node)
        if (code := attribute.index.get(value)) is None:
            # Such text is refused, or made blank, before any rule tests it.
            expect(attribute.unknown != "other", node)
            return EMPTY_SET
        return ValueSet((code, code + 1))


def _is_comparable(attribute: Attribute, value: Any) -> bool:
    """Whether Python compares the attribute's values with this one as their codes compare."""
    if attribute.type.is_temporal:
        return isinstance(value, attribute.type.python_type)
    is_number = not attribute.is_enumerated and type(value) in {int, float}
    return is_number and to_float(value) == value and isfinite(value)
