"""Finishes a lowered term: hoists loop invariants, binds what repeats, and names the locals.

Guards and the snap of a sum repeat their operands. That costs little, except for a traversal of a
list or a call. Each of those is bound by a `LET` where it is sure to be evaluated anyway.
"""

from collections.abc import Mapping
from functools import cache, lru_cache

from msgspec.structs import replace

from rulegen.expr.hoisting import describe_term, hoist_marks, is_mark
from rulegen.expr.ir import NULL, Intrinsic, IrExpression
from rulegen.expr.rewriting import (
    ATOMS,
    CACHE_SIZE,
    compile_substitution,
    create_local,
    get_label,
    is_traversal,
    list_bound_names,
    make_let,
    make_local,
    make_unique_name,
    map_operands,
)

_CONNECTIVES = {Intrinsic.AND, Intrinsic.OR}


def finish_term(term: IrExpression) -> IrExpression:
    """Return `term` as consumers get it. One without lists or calls is unchanged."""
    if not _collect_costly_terms(term):
        return term
    return _name_locals(_bind_repeats(hoist_marks(term)), {})


@lru_cache(CACHE_SIZE)
def _collect_costly_terms(term: IrExpression) -> dict[IrExpression, None]:
    """Return the subexpressions of `term`, itself among them, that hold a traversal or a call."""
    terms = {**_collect_costly_terms(operand) for operand in term.operands}
    if terms or is_traversal(term) or term.operator is Intrinsic.CALL:
        terms[term] = None
    return terms


@lru_cache(CACHE_SIZE)
def _collect_evaluated_terms(term: IrExpression) -> frozenset[IrExpression]:
    """Return those of the costly terms that each evaluation of `term` evaluates."""
    if not _collect_costly_terms(term):
        return frozenset()
    inner = [*map(_collect_evaluated_terms, term.operands)]
    match term.operator:
        case Intrinsic.IF:
            inner = [inner[0], inner[1] & inner[2]]
        case Intrinsic.AND | Intrinsic.OR:
            inner = inner[:1]
        case Intrinsic.FOR:
            inner = inner[2:]
        case Intrinsic.LET:
            inner[1] = frozenset(x for x in inner[1] if term.value not in x.free_locals)
    return frozenset([term]).union(*inner)


def _bind_repeats(term: IrExpression) -> IrExpression:
    @cache
    def visit(term: IrExpression) -> IrExpression:
        if not (costly := _collect_costly_terms(term)):
            return term
        evaluated = _collect_evaluated_terms(term)
        inner = [*map(_collect_costly_terms, term.operands)]
        repeated = [x for x in costly if x in evaluated and sum(x in terms for terms in inner) > 1]
        if not repeated:
            return map_operands(_split_connective(term), visit)
        bound = max(repeated, key=lambda candidate: candidate.size)
        local = create_local(describe_term(bound), bound.type)
        return visit(make_let(local.value, bound, compile_substitution({bound: local})(term)))

    return visit(term)


def _split_connective(term: IrExpression) -> IrExpression:
    """Return `a or b or c` as `a or (b or c)` if `b` evaluates a term that is repeated later.

    As the condition of an `IF`, it is split into two `IF`s, so the second can bind that term.
    """
    test = term.operands[0] if term.operator is Intrinsic.IF else term
    if test.operator not in _CONNECTIVES:
        return term
    branches = term.operands[1:] if test is not term else ()
    exit_index = 0 if test.operator is Intrinsic.OR else 1
    if branches and branches[exit_index].operands:
        return term
    for index, operand in enumerate(test.operands[1:], 1):
        later = map(_collect_costly_terms, (*test.operands[index + 1 :], *branches))
        if not all(map(_collect_evaluated_terms(operand).isdisjoint, later)):
            head, tail = (
                replace(test, operands=part) if part[1:] else part[0]
                for part in (test.operands[:index], test.operands[index:])
            )
            if not branches:
                return replace(term, operands=(*test.operands[:index], tail))
            outer = [replace(term, operands=(tail, *branches), ideal=None)] * 2
            outer[exit_index] = branches[exit_index]
            return replace(term, operands=(head, *outer))
    return term


def _name_locals(term: IrExpression, outer: Mapping[str, IrExpression]) -> IrExpression:
    """Return `term` with the user's name for each local, made distinct from those around it.

    `outer` has what each local around `term` has become.
    """

    @cache
    def visit(term: IrExpression) -> IrExpression:
        if term.operator is Intrinsic.LOCAL:
            return replace(outer[term.value], type=term.type) if term.value in outer else term
        if not (names := list_bound_names(term, 1)):
            return map_operands(term, visit)
        if term.operator is Intrinsic.LET:
            bound, body = visit(term.operands[0]), term.operands[1]
            is_alias = body == make_local(term.value, body.type) and not _has_null_result(bound)
            if bound.operator in ATOMS - {Intrinsic.CONSTANT} or is_alias:
                return bound if is_alias else bind(body, {term.value: bound})
        taken = {local.value for local in outer.values() if local.operator is Intrinsic.LOCAL}
        renamed = {}
        for name in names:
            label = describe_term(term.operands[0]) if is_mark(term) else get_label(name)
            taken.add(unused := make_unique_name(label, taken))
            renamed[name] = make_local(unused, NULL.type)
        operands = tuple(
            bind(operand, renamed) if list_bound_names(term, index) else visit(operand)
            for index, operand in enumerate(term.operands)
        )
        value = tuple(local.value for local in renamed.values())
        value = value if term.operator is Intrinsic.FOR else value[0]
        return replace(term, operands=operands, value=value, ideal=term.ideal and visit(term.ideal))

    def bind(body: IrExpression, locals: Mapping[str, IrExpression]) -> IrExpression:
        # A hidden local keeps its name reserved, under a key that no term has.
        hidden = {f"{name}#{len(outer)}#": outer[name] for name in locals if name in outer}
        return _name_locals(body, {**outer, **hidden, **locals})

    return visit(term)


def _has_null_result(term: IrExpression) -> bool:
    if term.operator in {Intrinsic.IF, Intrinsic.LET}:
        return any(map(_has_null_result, term.operands[1:]))
    return term == NULL
