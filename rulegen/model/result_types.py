"""Infers the static types of a decision's results, and lowers the aggregation of a column."""

from msgspec.structs import replace

from rulegen.datatypes.attribute import Attribute
from rulegen.datatypes.types import NULL_TYPE, TEXT
from rulegen.expr import ir
from rulegen.expr.denominators import merge_denominators, narrow_denominator
from rulegen.expr.library.numeric import round_number, sum_rows
from rulegen.expr.library.operations import has_blank
from rulegen.expr.lowering import lower_call
from rulegen.expr.typed_ast import Formula, StaticType, TypedExpression, unify_types
lazy from rulegen.model.rule_sets import MultiHit, RuleSet


def apply_declaration(kind: StaticType, result: Attribute) -> StaticType:
    """Return `kind` with the values, and the order, that `result` is declared to have."""
    declared = StaticType.from_attribute(result)
    if kind.type is NULL_TYPE:
        return replace(declared, optional=True, depth=kind.depth)
    if kind.type is not TEXT:
        return kind
    return replace(kind, values=declared.values, ordered=declared.ordered)


def infer_row_type(ruleset: RuleSet, index: int) -> StaticType:
    """Return the type of the cells in outcome column `index`."""
    outcome = ruleset.outcomes[index]
    labels = (result.labels[index] for result in ruleset.result_terms)
    typed_cells = (
        x if isinstance(x, Formula) else TypedExpression.from_constant(outcome.to_value(x))
        for x in labels
    )
    kind = unify_types(*(cell.kind for cell in typed_cells))
    if kind.type is NULL_TYPE:
        return replace(StaticType.from_attribute(outcome.attribute), optional=True)
    if not kind.denominator:
        return kind
    quotients = [(where, x.kind.denominator) for where, x in _list_quotients(ruleset, index)]
    return kind.with_denominator(merge_denominators(quotients))


def lower_aggregate(ruleset: MultiHit, index: int) -> TypedExpression:
    """Return the aggregate of outcome column `index`, whose list has the name of its result."""
    kind, result = ruleset.row_types[index], ruleset.results[index]
    variable, list_kind = ir.make_variable(result.name, kind.type), replace(kind, depth=1)
    rows = TypedExpression(list_kind, ir.make_variable(result.name, list_kind.data_type))
    if ruleset.hit_policy == "sum":
        total = replace(sum_rows(rows), blank=has_blank(rows))
    else:
        total = lower_call(ruleset.hit_policy, rows)
    # An empty list is a gap, which is handled before the aggregate is computed.
    blanks = (test for test in ir.split_operands(total.blank, "or") if test.operator != "==")
    total = replace(total, blank=ir.make_or(*blanks))
    if result.places is not None:
        return round_number("round", total, TypedExpression.from_constant(result.places))
    if ruleset.hit_policy not in {"min", "max"} or not kind.denominator:
        return total
    selections = []
    for where, formula in _list_quotients(ruleset, index):
        # In later decisions, `variable` is the result instead of the list.
        is_selected = ir.compare(ir.drop_blank_branches(formula.term), "==", variable)
        selections.append((ir.make_and(where, is_selected), formula.kind.denominator))
    denominator = narrow_denominator(kind.denominator, selections)
    return replace(total, kind=total.kind.with_denominator(denominator))


def _list_quotients(ruleset: RuleSet, index: int) -> list[tuple[ir.IrExpression, Formula]]:
    """Return each quotient in outcome column `index`, after where it applies with a value."""
    return [
        (ir.make_and(ruleset.build_match_term(rule), ir.negate(label.blank)), label)
        for rule in ruleset.rules
        if isinstance(label := rule.result.labels[index], Formula) and label.kind.denominator
    ]
