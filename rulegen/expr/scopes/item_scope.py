"""The scope of a `for_each` decision or requirement, which has the short names of one item."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name, iter_columns
from rulegen.datatypes.types import DataType, ListType
from rulegen.errors import suggest_match
from rulegen.expr import hoisting
from rulegen.expr.denominators import Denominator
from rulegen.expr.errors import FormulaError
from rulegen.expr.ir import IrExpression, make_variable
from rulegen.expr.lists.mentions import Mention
from rulegen.expr.lists.values import Value, map_terms
from rulegen.expr.lowering import Lowering
from rulegen.expr.parsing.syntax import split_path
from rulegen.expr.rewriting import compile_substitution, find_outermost, make_unique_name
from rulegen.expr.scopes.iteration import Iteration, list_entries, make_entry
from rulegen.expr.scopes.scope import Scope
from rulegen.expr.sharing import finish_term
from rulegen.expr.typed_ast import StaticType
from rulegen.text import escape_controls


def enter_list(scope: Scope, path: str) -> Scope:
    """Return the scope of an item of the list `path`, inside that of each list on the way."""
    if not (split := split_path(path, scope)):
        if not scope.resolve_path(path):
            remedy = f"{suggest_match(path, scope.lexer.names)}Declare a list with `items`."
            raise FormulaError(f"there is no list `{escape_controls(path)}`", remedy)
        untyped = scope.copy()
        untyped.source, untyped.lexer = path, scope.get_lexer(path)
        return untyped
    name, rest = split_path(path, scope.shapes) or split
    while rest:
        shape = scope.find_shape(name)
        record = shape.item if isinstance(shape, ListShape) else shape
        fields = record.fields if isinstance(record, RecordShape) else {}
        if not (split := split_path(rest, fields)):
            problem = f"`{escape_controls(name)}` has no field `{escape_controls(rest)}`"
            raise FormulaError(problem, f"{suggest_match(rest, fields)}Name a list.")
        if isinstance(shape, ListShape):
            scope, name = ItemScope(scope, name, path.removesuffix(f".{rest}")), split[0]
        else:
            name = f"{name}.{split[0]}"
        rest = split[1]
    return ItemScope(scope, name, path)


class ItemScope(Scope):
    """The names of `outer`, and those of an item of its list `name`, whose path is `source`."""

    def __init__(self, outer: Scope, name: str, source: str) -> None:
        if not isinstance(shape := outer.find_shape(name), ListShape):
            remedy = "Declare it with `items`, or name a decision that gives a list."
            raise FormulaError(f"`{escape_controls(source)}` is not a list", remedy)
        vars(self).update(vars(outer.copy()))
        self.source, self.lexer, self._outer = source, outer.get_lexer(source), outer
        self._column = next(x.name for x in iter_columns(shape) if x.name in outer.types)
        self._invariants: dict[str, IrExpression] = {}
        self._invariant_names: dict[IrExpression, str] = {}
        self._items: dict[str, str] = {}
        """The variable outside whose entry each short name stands for."""
        self._own_shapes = self._list_own_shapes(shape)
        self._aliases = {
            variable: self._add_invariant(
                make_variable(variable, kind.data_type), f"all {variable}"
            )
            for variable, kind in outer.types.items()
            if variable in self._items
        }
        """The invariant for each variable outside that a short name hides."""
        self._add_item_types()

    def _list_own_shapes(self, shape: ListShape) -> dict[str, Shape]:
        """Return the shape of each short name, and add its variables to `_items`."""
        item = self._shorten(shape.item, shape.name, isinstance(shape.item, RecordShape))
        own: dict[str, Shape] = {}
        if not isinstance(item, RecordShape) or "item" not in self._outer.get_lexer("").names:
            own["item"] = item
        own |= item.fields if isinstance(item, RecordShape) else {}
        for name, source in self.loops.items():
            is_within = f"{source}.".startswith(f"{self.source}.")
            if is_within and isinstance(results := self._outer.find_shape(name), ListShape):
                own.setdefault(name, self._shorten(results.item, "", True))
        return own

    def _shorten(self, shape: Shape, path: str, is_record: bool) -> Shape:
        """Return `shape`, a part of an item of the list `path`, with short names."""
        name = get_shape_name(shape)
        short_name = name
        if path and f"{name}.".startswith(f"{path}."):
            is_field = is_record and name != path
            short_name = name[len(path) + 1 :] if is_field else "item" + name[len(path) :]
        if isinstance(shape, RecordShape):
            fields = {key: self._shorten(x, path, is_record) for key, x in shape.fields.items()}
            return replace(shape, name=short_name, fields=fields)
        if name in self._outer.types:
            self._items.setdefault(short_name, name)
        if isinstance(shape, str):
            return short_name
        return replace(shape, name=short_name, item=self._shorten(shape.item, path, is_record))

    def _add_item_types(self) -> None:
        outer = self._outer
        self.shapes |= self._own_shapes
        for name, alias in self._aliases.items():
            self.types[alias.value] = outer.types[name]
        short_names = {variable: name for name, variable in self._items.items()}
        for name, variable in self._items.items():
            self.types[name] = self._find_item_type(outer.types[variable], short_names)
            self.attributes.pop(name, None)
            if attribute := outer.attributes.get(variable):
                self.attributes[name] = replace(attribute, name=name)

    def _find_item_type(self, kind: StaticType, short_names: Mapping[str, str]) -> StaticType:
        """Return the type of an entry of a variable outside that has the type `kind`."""
        if not kind.denominator.factors:
            return kind.item_kind
        inner = {}
        for entry, variable in list_entries(kind.denominator.term).items():
            if (name := short_names.get(variable)) is None:
                return replace(kind.item_kind, denominator=Denominator())
            is_own = entry.type == self._outer.types[variable].item_kind.data_type
            inner[entry] = (make_variable if is_own else make_entry)(name, entry.type)
        kind = kind.map_denominator(self._rename_hidden)
        return kind.item_kind.map_denominator(compile_substitution(inner))

    def _rename_hidden(self, term: IrExpression) -> IrExpression:
        """Return `term`, which has the names outside, with an alias for each that is hidden."""
        if self._aliases.keys().isdisjoint(term.names):
            return term
        aliases = self._aliases
        return term.rename(lambda name: aliases[name].value if name in aliases else name)

    def _add_invariant(self, term: IrExpression, label: str) -> IrExpression:
        """Return the variable that has the value of `term`, which has the names outside."""
        if (name := self._invariant_names.get(term)) is None:
            taken = ChainMap[str, Any](self.lexer.names, self.types, self._items, self._invariants)
            name = self._invariant_names[term] = make_unique_name(label, taken)
            self._invariants[name] = term
        return make_variable(name, term.type)

    def read(self, name: str) -> Value | None:
        if split_path(name, self._own_shapes):
            return super().read(name)
        value = self._outer.read(name)
        return value and map_terms(value, self._rename_hidden)

    def start_lowering(self, mentions: list[Mention], *, is_guarded: bool = False) -> Lowering:
        loop = hoisting.Loop(frozenset(self._items), 0, is_guarded)
        return super().start_lowering(mentions)._replace(loops=(loop,))

    def finish(self, term: IrExpression) -> IrExpression:
        """Also move each list computation that no item changes into an invariant."""

        def is_invariant(inner: IrExpression) -> bool:
            is_closed = hoisting.is_mark(inner) and not inner.free_locals
            return is_closed and self._items.keys().isdisjoint(inner.names)

        bounds = dict.fromkeys(mark.operands[0] for mark in find_outermost(term, is_invariant))
        return finish_term(hoisting.replace_marks(term, {x: self._hoist(x) for x in bounds}))

    def _hoist(self, bound: IrExpression) -> IrExpression:
        """Return the variable for `bound`, which reads no name of the item."""
        originals = {alias.value: name for name, alias in self._aliases.items()}
        bound = bound.rename(lambda name: originals.get(name, name))
        items = make_variable(self._column, self._outer.types[self._column].data_type)
        term = self._outer.finish(hoisting.mark_term(hoisting.guard_by_length(items, bound)))
        variable = self._add_invariant(term, hoisting.describe_term(bound))
        self.types[variable.value] = _make_static_type(term.type)
        return variable

    def trace_names(self, names: Iterable[str]) -> set[str]:
        invariants = self._invariants
        outer = (
            *(invariants[x].names if x in invariants else [self._items.get(x, x)]) for x in names
        )
        return self._outer.trace_names(outer)

    def build_iterations(self, names: Iterable[str]) -> tuple[Iteration, ...]:
        names = (*names,)
        items = {name: variable for name, variable in self._items.items() if name in names}
        invariants = {name: term for name, term in self._invariants.items() if name in names}
        unread_items = {name: x for name, x in self._items.items() if name not in names}
        unread = {name: term for name, term in self._invariants.items() if name not in names}
        iteration = Iteration(self.source, self._column, items, invariants, unread_items, unread)
        return *self._outer.build_iterations(iteration.list_outer_names(names)), iteration


def _make_static_type(type: DataType) -> StaticType:
    """Return the static type of any value of `type`, which may be blank."""
    if isinstance(type, ListType):
        return replace(kind := _make_static_type(type.item_type), depth=kind.depth + 1)
    return StaticType(type, optional=True)
