"""Moves each list computation out of the loops whose items it does not read.

Lowering *marks* such a term, once it can be evaluated without the guards that are around it in
those loops. A mark is a `LET` of a reserved name, so a marked term is valid IR where it stands.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from rulegen.datatypes.types import ListType
from rulegen.expr import ir
from rulegen.expr.denominators import ONE
from rulegen.expr.ir import FALSE, NULL, TRUE, Intrinsic, IrExpression, make_and, make_if
from rulegen.expr.rewriting import (
    CACHE_SIZE,
    can_refuse,
    compile_substitution,
    create_local,
    find_outermost,
    get_label,
    is_traversal,
    make_blank_test,
    make_length,
    make_let,
    make_list,
    make_local,
    map_operands,
)
from rulegen.expr.typed_ast import StaticType, TypedExpression

_MARK = "#invariant"
_NOUNS: dict[str, str] = {
    Intrinsic.SUM: "sum",
    Intrinsic.LENGTH: "count",
    Intrinsic.MIN: "min",
    Intrinsic.MAX: "max",
    Intrinsic.SORT: "sorted",
    Intrinsic.DISTINCT: "distinct",
}


class Loop(NamedTuple):
    """A loop around the expression that is being lowered."""

    variables: frozenset[str]
    """The locals that change with its item, or under `for_each`, the names."""
    fact_count: int = 0
    """How many conditions were known to hold before it."""
    has_unknown_guard: bool = False
    """Whether more conditions hold in it than are known, as in a table's rule."""

    def is_read_by(self, term: IrExpression) -> bool:
        return not self.variables.isdisjoint(_get_variables(term))


def _get_variables(term: IrExpression) -> frozenset[str]:
    return term.free_locals.union(term.names)


def is_mark(term: IrExpression) -> bool:
    return term.operator is Intrinsic.LET and term.value == _MARK


@lru_cache(CACHE_SIZE)
def is_expensive(term: IrExpression) -> bool:
    """Return whether `term` traverses a list outside its marks."""
    return not is_mark(term) and (is_traversal(term) or any(map(is_expensive, term.operands)))


def mark_term(term: IrExpression) -> IrExpression:
    """Return `term`, which is marked if it is expensive."""
    return make_let(_MARK, term, make_local(_MARK, term.type)) if is_expensive(term) else term


def mark_blank_test(term: IrExpression) -> IrExpression:
    """Return whether `term`, which is marked, is blank."""
    return make_let(_MARK, term, make_blank_test(make_local(_MARK, term.type)))


def mark_value(typed: TypedExpression, guard: IrExpression = TRUE) -> TypedExpression:
    """Return `typed`, marked if it is expensive. It is computed only where `guard` holds."""
    if not is_expensive(typed.nullable_value):
        return typed
    term = guard_term(guard, typed.nullable_value)
    blank = typed.blank
    if blank not in (TRUE, FALSE):
        blank = mark_blank_test(term)
    kind = typed.kind
    if not kind.is_list:
        kind = mark_denominator(kind, ir.make_or(ir.negate(guard), blank))
    marked = mark_term(term)
    return TypedExpression(kind, marked, blank, tail=marked)


def mark_denominator(kind: StaticType, blank: IrExpression) -> StaticType:
    """Return `kind` with marks on its expensive factors, which are undefined where `blank`."""

    def mark_factor(factor: IrExpression) -> IrExpression:
        if not is_expensive(factor) or (kind.is_list and factor.free_locals):
            return factor
        return mark_term(make_if(blank, ONE, factor))

    return kind.map_denominator(mark_factor)


def guard_term(guard: IrExpression, term: IrExpression) -> IrExpression:
    """Return `term` where `guard` holds, and elsewhere a placeholder."""
    return make_if(guard, term, make_list(term.type) if isinstance(term.type, ListType) else NULL)


def find_guard(
    term: IrExpression, loops: Sequence[Loop], facts: Sequence[IrExpression]
) -> IrExpression | None:
    """Return the condition under which to evaluate `term` before the `loops` that it ignores.

    `facts` are known to hold where it stands. Return None if it must stay there.
    """
    start = max((i + 1 for i, loop in enumerate(loops) if loop.is_read_by(term)), default=0)
    if not (loops := loops[start:]):
        return None
    facts = facts[loops[0].fact_count :]
    invariant = [fact for fact in facts if not any(loop.is_read_by(fact) for loop in loops)]
    if can_refuse(term):
        is_conditional = len(invariant) < len(facts) or loops[0].has_unknown_guard
        return None if is_conditional else make_and(*invariant)
    variables, relevant = _get_variables(term), []
    for fact in reversed(invariant):
        if variables & _get_variables(fact):
            relevant.append(fact)
            variables |= _get_variables(fact)
    return make_and(*reversed(relevant))


def replace_marks(term: IrExpression, variables: dict[IrExpression, IrExpression]) -> IrExpression:
    """Return `term`, in which each marked key of `variables` is read from its variable."""
    replacements = {}
    for bound, variable in variables.items():
        local = make_local(_MARK, bound.type)
        replacements[make_let(_MARK, bound, local)] = variable
        replacements[mark_blank_test(bound)] = make_blank_test(variable)
    return compile_substitution(replacements)(term)


def guard_by_length(items: IrExpression, term: IrExpression) -> IrExpression:
    """Return `term` for use before a loop over `items`, where it must refuse no empty list."""
    return guard_term(ir.compare(make_length(items), ">", 0), term) if can_refuse(term) else term


def hoist_marks(term: IrExpression) -> IrExpression:
    """Return `term` with each mark bound before the outermost `FOR` whose locals it ignores."""

    @cache
    def visit(term: IrExpression) -> IrExpression:
        if term.operator is not Intrinsic.FOR:
            return map_operands(term, visit)
        visible = term.free_locals

        def is_invariant(inner: IrExpression) -> bool:
            return is_mark(inner) and inner.free_locals <= visible

        marks = (*find_outermost(operand, is_invariant) for operand in term.operands[:2])
        bounds = dict.fromkeys(mark.operands[0] for mark in marks)
        variables = {bound: create_local(describe_term(bound), bound.type) for bound in bounds}
        result = map_operands(replace_marks(term, variables), visit)
        for bound, variable in reversed(variables.items()):
            hoisted = visit(guard_by_length(term.operands[2], bound))
            result = make_let(variable.value, hoisted, result)
        return result

    return visit(term)


def describe_term(term: IrExpression) -> str:
    """Return a few words that name the value of `term`, such as `sum of price`."""
    if term.operator in {Intrinsic.NAME, Intrinsic.LOCAL}:
        return "value" if term.value == _MARK else get_label(str(term.value))
    if term.operator is Intrinsic.CALL:
        return f"{term.value.function.name} result"
    if term.operator is Intrinsic.FOR:
        body = term.operands[1]
        return f"{describe_term(body)} list" if body.operator is Intrinsic.LOCAL else "items"
    if noun := _NOUNS.get(term.operator):
        subject = describe_term(term.operands[-1]).removesuffix(" list")
        return f"{noun} {subject}" if isinstance(term.type, ListType) else f"{noun} of {subject}"
    operands = term.operands[1:] if term.operator is Intrinsic.IF else term.operands
    if term.operator in {Intrinsic.IF, Intrinsic.SNAP, Intrinsic.LET} or is_traversal(term):
        return describe_term(next((x for x in operands if x.operands), term.operands[0]))
    return "items" if isinstance(term.type, ListType) else "value"
