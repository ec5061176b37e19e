"""How a `for_each` decision or requirement sees one item of a list."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.types import DataType, ListType
from rulegen.expr.hoisting import mark_blank_test, mark_term
from rulegen.expr.interpreter import Values, compile_expression
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.expr.rewriting import compile_substitution, make_blank_test, make_local
from rulegen.expr.typed_ast import StaticType

_ENTRY = "#entry"


def make_entry(variable: str, type: DataType) -> IrExpression:
    """Return the placeholder, in the denominator of a list, for the same item's `variable`."""
    return make_local(variable + _ENTRY, type)


def is_entry(local: str) -> bool:
    return local.endswith(_ENTRY)


def list_entries(term: IrExpression) -> dict[IrExpression, str]:
    """Return each placeholder in `term`, with the name of its variable."""
    entries = (x for x in term.walk() if x.operator is Intrinsic.LOCAL and is_entry(x.value))
    return {entry: entry.value.removesuffix(_ENTRY) for entry in entries}


class Iteration(Struct, frozen=True, dict=True):
    """Binds the names of a body, for each item. Any other name means what it does outside."""

    source: str
    """The list's path from the policy, as in `for_each: orders.lines`."""
    column: str
    """A variable outside that has one entry for each item."""
    items: Mapping[str, str] = {}
    """The variable outside whose entry each name stands for: `lines.price` for `price`."""
    invariants: Mapping[str, IrExpression] = {}
    """Names for terms over the variables outside, computed once, which keeps the time linear."""
    unread_items: Mapping[str, str] = {}
    unread_invariants: Mapping[str, IrExpression] = {}
    """Those that the body does not read. The denominators of its results can still have them."""

    def __eq__(self, other: object) -> bool:
        """The unread names are left out, as they depend on what else the scope had."""
        return isinstance(other, Iteration) and self._key == other._key

    def __ne__(self, other: object) -> bool:
        return not self == other

    @property
    def _key(self) -> tuple[object, ...]:
        return self.source, self.column, self.items, self.invariants

    def list_outer_names(self, inner_names: tuple[str, ...]) -> tuple[str, ...]:
        """Return the variables outside that a body needs in order to read `inner_names`."""
        free = (n for n in inner_names if n not in self.items and n not in self.invariants)
        invariant = (*term.names for term in self.invariants.values())
        return tuple(dict.fromkeys((self.column, *self.items.values(), *invariant, *free)))

    def bind_types(self, types: Mapping[str, DataType]) -> dict[str, DataType]:
        """Return the types of the variables within it, given the `types` outside."""
        bound = {**types, **{name: term.type for name, term in self.invariants.items()}}
        for name, column in self.items.items():
            if isinstance(type := types.get(column), ListType):
                bound[name] = type.item_type
        return bound

    def lift_type(self, kind: StaticType, results: Collection[str]) -> StaticType:
        """Return the type outside of a list of `kind`, the type of one of the body's `results`.

        Its denominator has a placeholder for each name of the item: see `make_entry`.
        """
        items = {**self.items, **self.unread_items, **{name: name for name in results}}
        term, invariants = kind.denominator.term, {**self.invariants, **self.unread_invariants}
        outer = {x: make_entry(items.get(n, n), x.type) for x, n in list_entries(term).items()}
        for variable in (x for x in term.walk() if x.operator is Intrinsic.NAME):
            if variable.value in items:
                outer[variable] = make_entry(items[variable.value], variable.type)
            elif variable.value in invariants:
                outer[variable] = mark_term(bound := invariants[variable.value])
                outer[make_blank_test(variable)] = mark_blank_test(bound)
        return replace(kind.map_denominator(compile_substitution(outer)), depth=kind.depth + 1)

    @cached_property
    def iter_scopes(self) -> Callable[[Values], Iterator[dict[str, Any]]]:
        """A function from the values outside to those for each item, in one reused dict."""
        invariants = {name: compile_expression(term) for name, term in self.invariants.items()}

        def iter_scopes(values: Values) -> Iterator[dict[str, Any]]:
            scope = {**values, **{name: compute(values) for name, compute in invariants.items()}}
            columns = [values[name] for name in (*self.items.values(), self.column)]
            for entries in zip(*columns, strict=True):
                scope.update(zip(self.items, entries, strict=False))
                yield scope

        return iter_scopes


def resolve_item_name(iterations: Sequence[Iteration], name: str) -> str:
    """Return the variable of the policy that `name` stands for an entry of, or else `name`."""
    for iteration in reversed(iterations):
        name = iteration.items.get(name, name)
    return name


def iter_items(
    iterations: Sequence[Iteration], values: Values, outer_source: str = ""
) -> Iterator[tuple[str, Values]]:
    """Yield each item's path, such as `orders[0].lines[2]`, and its values, in one reused dict."""
    if not iterations:
        yield "", values
        return
    iteration, *inner = iterations
    for index, scope in enumerate(iteration.iter_scopes(values)):
        for path, item_values in iter_items(inner, scope, iteration.source):
            yield f"{iteration.source.removeprefix(outer_source)}[{index}]{path}", item_values
