"""Joins and negates resolved tests, leaving none that `go vet` reports as redundant or suspect."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from rulegen.backend import ir
from rulegen.backend.ir.builders import has_operator
from rulegen.backend.static import nodes
from rulegen.datatypes.types import BOOLEAN
from rulegen.expr.ir import OPPOSITES, Intrinsic


def negate_test(test: ir.Expression) -> ir.Expression:
    match test:
        case ir.Literal(_, holds):
            return ir.Literal(BOOLEAN, not holds)
        case ir.Apply(_, Intrinsic.AND, tests) if all(
            has_operator(x, Intrinsic.NOT) for x in tests
        ):
            return join_tests(Intrinsic.OR, [*map(nodes.negate, tests)])
    return nodes.negate(test)


def join_tests(operator: Intrinsic, tests: Sequence[ir.Expression]) -> ir.Expression:
    """Return the `AND` or the `OR` of `tests`, without nesting and without duplicates."""
    identity, operands = operator is Intrinsic.AND, list[ir.Expression]()
    for test in tests:
        if not isinstance(test, ir.Literal):
            operands += test.operands if has_operator(test, operator) else [test]
        elif test.value != identity:
            return test
    kept = [*_remove_redundant_tests(operands, identity)]
    return ir.join_tests(operator, kept) if kept else ir.Literal(BOOLEAN, identity)


def _remove_redundant_tests(
    tests: Iterable[ir.Expression], is_conjunction: bool
) -> Iterator[ir.Expression]:
    """Yield each test once. End with a literal at a conflict, as in `x == 1 && x == 2`."""
    comparison = Intrinsic.EQUAL if is_conjunction else Intrinsic.NOT_EQUAL
    seen, constants = set[Hashable](), dict[Hashable, object]()
    for test in tests:
        if (key := _make_key(test)) in seen:
            continue
        seen.add(key)
        match _fold_negation(test):
            case ir.Apply(_, operator, [subject, ir.Literal(_, value)]) | ir.Apply(
                _, operator, [ir.Literal(_, value), subject]
            ) if operator is comparison:
                if constants.setdefault(_make_key(subject), value) != value:
                    yield nodes.FALSE if is_conjunction else nodes.TRUE
                    return
        yield test


def _fold_negation(test: ir.Expression) -> ir.Expression:
    """Return `!(a == b)` as `a != b`, and conversely, as the emitters print them."""
    match test:
        case ir.Apply(
            _, Intrinsic.NOT, [ir.Apply(_, Intrinsic.EQUAL | Intrinsic.NOT_EQUAL as operator, pair)]
        ):
            return ir.make_test(Intrinsic(OPPOSITES[operator]), *pair)
    return test


def _make_key(expression: ir.Expression) -> Hashable:
    """Return a key that is equal for expressions of the same structure."""
    match _fold_negation(expression):
        case ir.Literal(type, value):
            return type, value
        case ir.Apply(type, operator, operands) | ir.Call(type, operator, operands):
            return type, operator, *map(_make_key, operands)
        case ir.GetField(_, source, field):
            return _make_key(source), field.name
    return expression
