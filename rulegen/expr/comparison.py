"""Converts cells that hold formulas to attributes, and value sets to the IR.

A cell such as `<= limit` is not a value set of its column. So the table tests a derived boolean
attribute, which is true where `income <= limit`. The cell `> limit` requires that same attribute
to be false, so the region algebra finds no gap between the two.
"""

import re
from collections.abc import Mapping

from msgspec import Struct

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.formatting import describe_limit
from rulegen.datatypes.regions import Region
from rulegen.datatypes.types import BOOLEAN
from rulegen.datatypes.value_set import BLANK, ValueSet, cache_per_attribute
from rulegen.expr import ir
from rulegen.expr.ir import (
    FALSE,
    Intrinsic,
    IrExpression,
    compare,
    make_and,
    make_constant,
    make_or,
    negate,
)
from rulegen.expr.parsing.lexer import STRING_PATTERN
from rulegen.expr.parsing.syntax import AstNode, expand_cell, is_condition
from rulegen.expr.rewriting import make_blank_test
from rulegen.expr.typed_ast import Formula, StaticType, TypedExpression
from rulegen.language import _
from rulegen.text import escape_controls

_OPPOSITES = {"<": ">=", "<=": ">", "=": "!="}
_OPPOSED = {opposite: sign for sign, opposite in _OPPOSITES.items()}
_SIGN = re.compile(r"\s*(<=|>=|!=|[<>=≤≥≠])")


class Comparison(Attribute, frozen=True, kw_only=True):
    """Whether a column's value passes a cell that holds a formula."""

    column: str
    cells: tuple[str, str]
    """The cell that requires false, and the cell that requires true."""
    clauses: ComparisonText
    truth: tuple[IrExpression, IrExpression]
    """Where it is false, and where it is true. Elsewhere it is blank."""
    formula: Formula

    @property
    def ast(self) -> AstNode:
        """The AST of its limit if it is one, and otherwise of its whole condition."""
        _column, form = self.formula.canonical_form
        if self.clauses.signs:
            return AstNode.from_canonical_form(form[1])
        node = AstNode.from_canonical_form(form)
        cell = node if node.operator == "group" else AstNode("group", (node,))
        return expand_cell(cell, self.column)

    def describe(self, values: ValueSet) -> str:
        return self.clauses.describe_values(values)


class ComparisonText(Struct, frozen=True):
    """The parts of a comparison's description, which is localized when it is rendered."""

    column: Attribute | None
    """None if the text names the column itself."""
    text: str
    signs: tuple[str, str] | None = None
    """If the text is one limit, the sign that fails and the sign that holds."""

    def describe_values(self, values: ValueSet) -> str:
        """Return that the comparison has one of the truth `values`."""
        clauses = [self.describe(bool(code)) for code in values.list_indexes()]
        if values.blank:
            clauses.append(_("a blank leaves open whether {test}", test=self.describe(True)))
        return _(", or ").join(clauses)

    def describe(self, holds: bool) -> str:
        if self.column is None:
            form = _("{test} holds") if holds else _("{test} does not hold")
            return form.format(test=self.text)
        name = escape_controls(self.column.title)
        if self.signs:
            limits = describe_limit(self.column, self.signs[holds], self.text)
            return _("{name} is {limits}", name=name, limits=limits)
        form = _("{name} is {values}") if holds else _("{name} is not {values}")
        return form.format(name=name, values=self.text)


def build_comparison(
    column: Attribute, cell: str, node: AstNode, typed: TypedExpression
) -> tuple[Comparison, bool]:
    """Return the comparison that `cell` makes, and the truth value that it requires."""
    canonical_form, expected = node.canonical_form, True
    cells = f"not({cell})", cell
    clauses = ComparisonText(column, escape_controls(cell))
    if any(is_condition(test, column.name) for test in node.operands):
        text = re.sub(rf"({STRING_PATTERN})|\?", lambda match: match[1] or column.name, cell)
        clauses = ComparisonText(None, escape_controls(text))
    if (test := node.operands[0]).operator == "limit" and len(node.operands) == 1:
        limit, expected = _SIGN.sub("", cell, 1).strip(), test.value in _OPPOSITES
        sign = test.value if expected else _OPPOSED[test.value]
        cells = f"{_OPPOSITES[sign]} {limit}", f"{sign} {limit}"
        clauses = ComparisonText(column, escape_controls(limit), (_OPPOSITES[sign], sign))
        canonical_form = sign, test.operands[0].canonical_form
        if not expected:
            typed = TypedExpression(typed.kind, negate(typed.value), typed.blank)
    form, names = (column.name, canonical_form), (column.name, *node.names)
    formula = Formula(cells[1], form, names, typed.nullable_value, typed.result_type)
    attribute = Comparison(
        f" {column.name} {cells[1]}",  # No other name starts with a space.
        BOOLEAN,
        optional=formula.kind.optional,
        label=clauses.describe(True),
        column=column.name,
        cells=cells,
        clauses=clauses,
        truth=(typed.is_false, typed.is_true),
        formula=formula,
    )
    return attribute, expected


def list_operand_names(attribute: Attribute) -> tuple[str, ...]:
    """Return the variables that a test of `attribute` reads."""
    return attribute.formula.names if isinstance(attribute, Comparison) else (attribute.name,)


def make_attribute_variable(attribute: Attribute) -> IrExpression:
    return ir.make_variable(attribute.name, StaticType.from_attribute(attribute).type)


@cache_per_attribute
def lower_condition(attribute: Attribute, values: ValueSet) -> IrExpression:
    """Return the condition that the value of `attribute`, if valid, is in `values`."""
    values &= attribute.domain
    if isinstance(attribute, Comparison):
        outside = (attribute.domain - values).list_indexes()
        if values.blank:
            return negate(make_or(*(attribute.truth[code] for code in outside)))
        return make_or(*(attribute.truth[code] for code in values.list_indexes()))
    subject = make_attribute_variable(attribute)
    blank = make_blank_test(subject) if attribute.optional else FALSE
    rest = attribute.domain - values - BLANK
    if not values.edges:
        return blank if values.blank else FALSE
    if not rest:
        inside = ir.TRUE
    elif attribute.is_enumerated:
        negated = values.should_negate(attribute.domain, len(attribute.choices))
        members = map(attribute.decode, (rest if negated else values).list_indexes())
        inside = make_or(*(compare(subject, "==", make_constant(member)) for member in members))
        inside = negate(inside) if negated else inside
    else:
        spans = attribute.iter_limits(values)
        inside = make_or(
            *(make_and(*(compare(subject, o, make_constant(v)) for o, v in s)) for s in spans)
        )
    return make_or(blank, inside) if values.blank else make_and(negate(blank), inside)


def lower_region(region: Region, attributes: Mapping[str, Attribute]) -> IrExpression:
    """Return the condition that a valid record is in `region`."""
    return make_and(*(lower_condition(attributes[name], values) for name, values in region.items()))


def build_values_differ(one: IrExpression, other: IrExpression) -> IrExpression:
    """Return the condition that the results `one` and `other` differ. Either may end in `NULL`."""
    if one.operator is Intrinsic.IF:
        condition, *branches = one.operands
        then, otherwise = (build_values_differ(branch, other) for branch in branches)
        return make_or(make_and(condition, then), make_and(negate(condition), otherwise))
    if other.operator is Intrinsic.IF:
        return build_values_differ(other, one)
    return compare(one, "!=", other) if one.type.base_type is other.type.base_type else ir.TRUE
