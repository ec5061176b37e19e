"""Builds, inspects and rewrites the terms of the IR that bind locals or traverse lists."""

from collections.abc import Callable, Container, Iterator, Mapping
from functools import cache, lru_cache
from itertools import count

from msgspec.structs import replace

from rulegen.datatypes.types import BOOLEAN, INTEGER, DataType, ListType
from rulegen.expr import ir
from rulegen.expr.ir import Intrinsic, IrExpression, make_call
from rulegen.expr.library.prelude import get_definition, is_prelude_call

type Rewriter = Callable[[IrExpression], IrExpression]

ATOMS = {Intrinsic.NAME, Intrinsic.LOCAL, Intrinsic.CONSTANT}
CACHE_SIZE = 1 << 14
_NO_TRAVERSALS = {Intrinsic.LENGTH, Intrinsic.ITEM, Intrinsic.LET, Intrinsic.IF, Intrinsic.LIST}
_serial_numbers = count()


def make_local(name: str, type: DataType) -> IrExpression:
    return IrExpression(Intrinsic.LOCAL, type, value=name)


def create_local(label: str, type: DataType) -> IrExpression:
    """Return a local that no other term has. `sharing.finish_term` drops what follows its `#`."""
    return make_local(f"{label}#{next(_serial_numbers)}", type)


def get_label(local: str) -> str:
    """Return the name that the user knows for `local`."""
    return local.rpartition("#")[0] or local


def make_unique_name(label: str, taken: Container[str]) -> str:
    """Return `label`, with the least number from 2 after it if it is `taken`."""
    candidates = (f"{label} {number}" if number > 1 else label for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)


def make_let(name: str, bound: IrExpression, body: IrExpression) -> IrExpression:
    return IrExpression(Intrinsic.LET, body.type, (bound, body), name)


def make_list(type: DataType, *items: IrExpression) -> IrExpression:
    """Return the list of `items`, which has the list type `type`."""
    return IrExpression(Intrinsic.LIST, type, items)


def make_length(items: IrExpression) -> IrExpression:
    """Return the length of `items`, without building that list if another has its length."""
    match items.operator, items.operands:
        case (Intrinsic.SORT, [_, source]) | (Intrinsic.FOR, [ir.TRUE, _, source, *_]):
            return make_length(source)
        case Intrinsic.RANGE, [_, length] if items.value == ir.POSITIONS:
            return length
        case Intrinsic.LIST, entries:
            return ir.make_constant(len(entries))
    return make_call(Intrinsic.LENGTH, INTEGER, items)


def make_blank_test(term: IrExpression) -> IrExpression:
    return make_call(Intrinsic.IS_BLANK, BOOLEAN, term)


def list_bound_names(term: IrExpression, index: int) -> tuple[str, ...]:
    """Return the locals that `term` binds in its operand at `index`."""
    if term.operator is Intrinsic.LET and index == 1:
        return (term.value,)
    return term.value if term.operator is Intrinsic.FOR and index < 2 else ()


def map_operands(term: IrExpression, rewrite: Rewriter) -> IrExpression:
    """Return `term` with `rewrite` applied to each operand, and to its ideal form."""
    if not term.operands:
        return term
    operands, ideal = tuple(map(rewrite, term.operands)), term.ideal and rewrite(term.ideal)
    return replace(term, operands=operands, ideal=ideal)


def compile_substitution(replacements: Mapping[IrExpression, IrExpression]) -> Rewriter:
    """Return a function that replaces each key of `replacements`, unless a binder hides it."""
    key_locals = {*key.free_locals for key in replacements}

    @cache
    def visit(term: IrExpression) -> IrExpression:
        if term in replacements:
            return replacements[term]
        if key_locals.isdisjoint(list_bound_names(term, 1)):
            return map_operands(term, visit)
        hidden = {*list_bound_names(term, 1)}
        visible = {old: new for old, new in replacements.items() if not hidden & old.free_locals}
        visit_inner = compile_substitution(visible)
        operands = (
            (visit_inner if list_bound_names(term, index) else visit)(operand)
            for index, operand in enumerate(term.operands)
        )
        return replace(term, operands=tuple(operands), ideal=term.ideal and visit(term.ideal))

    return visit


def find_outermost(
    term: IrExpression, is_match: Callable[[IrExpression], bool]
) -> Iterator[IrExpression]:
    """Yield each distinct subexpression that passes `is_match` and is in no other that does."""
    seen, stack = set(), [term]
    while stack:
        if (term := stack.pop()) not in seen:
            seen.add(term)
            if is_match(term):
                yield term
            else:
                stack += reversed(term.operands)


def is_traversal(term: IrExpression) -> bool:
    """Return whether the operator of `term` takes time in proportion to the length of a list."""
    if term.operator is Intrinsic.RANGE:
        return True
    has_list = any(isinstance(operand.type, ListType) for operand in term.operands)
    return has_list and term.operator not in _NO_TRAVERSALS


@lru_cache(CACHE_SIZE)
def can_refuse(term: IrExpression) -> bool:
    """Return whether `term` can make a record invalid, other than by an overflow."""
    if term.operator is Intrinsic.REFUSE:
        return True
    if term.operator is Intrinsic.CALL and term.value.function.can_refuse:
        return True
    if is_prelude_call(term) and can_refuse(get_definition(term).body):
        return True
    return any(map(can_refuse, term.operands))
