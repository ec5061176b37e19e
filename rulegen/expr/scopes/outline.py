"""Finds the inputs and decisions that a formula uses, before any type is known.

A bare name in a filter may be a field or a decision, so this follows the fields of each value.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from msgspec import Struct

from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.expr.errors import FormulaError
from rulegen.expr.library.builtins import PROPERTIES
from rulegen.expr.parsing.syntax import LOOPS, AstNode, find_key, split_path

_LIST_OPERATORS = {
    "group", "list", "if", "sort", "reverse", "sublist", "remove", "insert before", "append",
    "concatenate", "flatten", "distinct values", "union",
}  # fmt: skip
"""The operators whose result can hold the records of their operands."""


class Outline(Struct, frozen=True, kw_only=True):
    """What a spec declares of its nested values."""

    shapes: Mapping[str, RecordShape | ListShape] = {}
    """The inputs that are records or lists."""
    functions: Collection[str] = ()
    function_results: Mapping[str, Shape] = {}
    """What each of `functions` gives, where that is known."""
    loops: Mapping[str, str] = {}
    """The path of the list of each `for_each` decision."""
    formulas: Mapping[str, str] = {}
    """The text of each decision that is a formula."""
    calendars: Mapping[str, Calendar] = {}
    """By name. An input or a decision of the same name hides one."""
    is_function: bool = False
    """Whether the inputs are the parameters of a function."""


class References(NamedTuple):
    names: tuple[str, ...]
    """The inputs, the decisions and the results that a formula uses."""
    functions: tuple[str, ...]
    carried: tuple[str, ...]
    """The `for_each` decisions that are fields of the records that it gives or passes on."""


class Field(NamedTuple):
    """What a name, or a field of a record, refers to."""

    uses: tuple[str, ...] = ()
    get_fields: FieldGetter = dict
    """Those of its value, or of the items in that. Following them lazily avoids false cycles."""
    is_record: bool = False


type Fields = Mapping[str, Field]
type FieldGetter = Callable[[], Fields]


class NameResolver:
    """`parse_formula` gives the AST for the path of a formula's `for_each` and for its text."""

    def __init__(
        self,
        names: Collection[str],
        outline: Outline,
        parse_formula: Callable[[str, str, None], AstNode],
    ) -> None:
        self._names, self._outline, self._parse_formula = names, outline, parse_formula
        self._fields: dict[str, Fields] = {}
        self._is_inferring = False
        self._parsing: set[str] = set()
        """The decisions that wait for the fields of their list, whose formula may mention them."""

    def find_name(self, name: str) -> Field | None:
        if name not in self._names or name in self._outline.calendars:
            return None
        is_record = isinstance(self._outline.shapes.get(name), RecordShape)
        return Field((name,), lambda: self._attach(name, self._get_own_fields(name)), is_record)

    def split_name(self, name: str) -> tuple[str, str] | None:
        """Return the input or the decision that `name` starts with, and the path after it."""
        if split := split_path(name, self._names):
            return split
        return (key, "") if (key := find_key(name, self._names)) else None

    def resolve_path(self, path: str, loop: str) -> tuple[str, ...]:
        """Return the inputs and decisions that `path` uses, for each item of `loop` if given."""
        visitor, names = _Visitor(self), self.list_item_names(loop)
        if split_path(path, names) or split_path(path, self._names):
            visitor.visit_name(path, names)
        return (*visitor.uses,)

    def list_result_fields(self, function: str) -> Fields:
        return _list_shape_fields(self._outline.function_results.get(function, function))

    def _get_own_fields(self, name: str) -> Fields:
        if name not in self._fields:
            for formula in [name] if self._is_inferring else self._list_formulas(name):
                if formula not in self._fields:
                    was_inferring, self._is_inferring = self._is_inferring, True
                    self._fields[formula] = {}  # A circle is reported once all uses are known.
                    self._fields[formula] = self._infer_fields(formula)
                    self._is_inferring = was_inferring
        return self._fields[name]

    def _list_formulas(self, name: str) -> Iterator[str]:
        """Yield the formulas that `name` may use, and then `name`, so that no chain recurses."""
        seen, stack = {name, *self._parsing}, [name]
        while stack:
            node = self._parse_decision(stack[-1])
            used = (x for x in (node.names if node else ()) if x in self._outline.formulas)
            if pending := next((x for x in used if x not in seen and x not in self._fields), None):
                seen.add(pending)
                stack.append(pending)
            else:
                yield stack.pop()

    def _parse_decision(self, name: str) -> AstNode | None:
        """Return the AST of `name` if it is a formula. An error is reported with its decision."""
        if name in self._parsing or not (text := self._outline.formulas.get(name)):
            return None
        self._parsing.add(name)
        try:
            return self._parse_formula(self._outline.loops.get(name, ""), text, None)
        except FormulaError:
            return None
        finally:
            self._parsing.remove(name)

    def _infer_fields(self, name: str) -> Fields:
        if shape := self._outline.shapes.get(name):
            return _list_shape_fields(shape)
        if node := self._parse_decision(name):
            item_names = self.list_item_names(self._outline.loops.get(name, ""))
            return _Visitor(self).visit(node, item_names)()
        results = (x for x in self._names if x.startswith(f"{name}."))
        return {result.removeprefix(f"{name}."): Field() for result in results}

    def _attach(self, path: str, fields: Fields) -> Fields:
        """Return `fields`, which the value at `path` has, and its `for_each` decisions."""
        if not any(f"{source}.".startswith(f"{path}.") for source in self._outline.loops.values()):
            return fields

        def attach_within(key: str, field: Field) -> Field:
            get_fields = cache(lambda: self._attach(f"{path}.{key}", field.get_fields()))
            return field._replace(get_fields=get_fields)

        decisions = (name for name, source in self._outline.loops.items() if source == path)
        attached = {name: self.find_name(name) or Field() for name in decisions}
        return {key: attach_within(key, field) for key, field in {**attached, **fields}.items()}

    def list_item_names(self, path: str) -> Fields:
        """Return the names that an item of the list `path` has, and the items around it."""
        names: dict[str, Field] = {}
        if not (split := split_path(path, self._names)):
            return names
        (root, rest), field = split, self.find_name(split[0])
        while field:
            fields = field.get_fields()
            if not field.is_record:
                if not fields.keys() - self._outline.loops.keys() or "item" not in self._names:
                    names["item"] = field._replace(uses=(root,))
                names |= {key: x._replace(uses=(root, *x.uses)) for key, x in fields.items()}
            key, rest = split_path(rest, fields) or ("", "")
            field = fields.get(key)
        return names

    def find_references(self, node: AstNode, path: str) -> References:
        """Return what `node` refers to, in a decision for each item of `path` if that is given."""
        visitor = _Visitor(self)
        visitor.passed.append(visitor.visit(node, self.list_item_names(path)))
        loops = self._outline.loops
        carried = (*_iter_decisions(get(), loops, ()) for get in visitor.passed if loops)
        return References((*visitor.uses,), (*visitor.functions,), (*dict.fromkeys(carried),))


def _list_shape_fields(shape: Shape) -> Fields:
    if isinstance(shape, ListShape):
        return _list_shape_fields(shape.item)
    return {
        key: Field((), partial(_list_shape_fields, x), isinstance(x, RecordShape))
        for key, x in (shape.fields.items() if isinstance(shape, RecordShape) else ())
    }


def _iter_decisions(
    fields: Fields, loops: Collection[str], outer: tuple[str, ...]
) -> Iterator[str]:
    """Yield each of `loops` that is in `fields`, at any depth but within itself or `outer`."""
    for field in fields.values():
        if {*field.uses}.isdisjoint(outer):
            yield from (name for name in field.uses if name in loops)
            yield from _iter_decisions(field.get_fields(), loops, (*outer, *field.uses))


class _Visitor:
    """Collects the references in one formula."""

    def __init__(self, resolver: NameResolver) -> None:
        self._resolver = resolver
        self.uses: dict[str, None] = {}
        self.functions: dict[str, None] = {}
        self.passed: list[FieldGetter] = []

    def visit(self, node: AstNode, names: Fields) -> FieldGetter:
        """Return the fields of the value of `node`, in which `names` hide those of the policy."""
        match node.operator, node.operands:
            case "name", _:
                return self.visit_name(node.value, names)
            case "path", [source]:
                return self._visit_path(node.value, self.visit(source, names))
            case operator, [source] if operator in PROPERTIES:
                return self._visit_path(operator, self.visit(source, names))
            case "filter", [source, test]:
                get_fields = self.visit(source, names)
                self.visit(test, {**names, "item": Field((), get_fields), **get_fields()})
                return get_fields
            case operator, [*sources, body] if operator in LOOPS:
                for name, source in zip(node.value, sources, strict=True):
                    names = {**names, name: Field((), self.visit(source, names))}
                get_fields = self.visit(body, names)
                return get_fields if operator == "for" else dict
            case "record", operands:
                entries: dict[str, Field] = {}
                for key, operand in zip(node.value, operands, strict=True):
                    entries[key] = Field((), self.visit(operand, {**names, **entries}))
                return entries.copy
            case "sort", [source, AstNode("lambda", [body], parameters)]:
                get_fields = self.visit(source, names)
                self.visit(body, {**names, **dict.fromkeys(parameters, Field((), get_fields))})
                return get_fields
        getters = [self.visit(operand, names) for operand in node.operands]
        if node.operator == "call":
            self.functions[node.value[0]] = None
            self.passed += getters
            return partial(self._resolver.list_result_fields, node.value[0])
        return (lambda: {**get() for get in getters}) if node.operator in _LIST_OPERATORS else dict

    def visit_name(self, name: str, names: Fields) -> FieldGetter:
        """Follow `name`. An exact spelling wins, and then the innermost name."""
        split = self._resolver.split_name(name)
        is_exact = split and name.startswith(split[0])
        if split_path(name, names) or (not is_exact and find_key(name, names)):
            return self._visit_path(name, lambda: names)
        if split and (field := self._resolver.find_name(split[0])):
            return self._visit_path(split[1], self._use(field))
        return dict

    def _visit_path(self, path: str, get_fields: FieldGetter) -> FieldGetter:
        while path:
            fields = get_fields()
            key, path = split_path(path, fields) or (find_key(path, fields) or "", "")
            get_fields = self._use(fields[key]) if key else dict
        return get_fields

    def _use(self, field: Field) -> FieldGetter:
        self.uses |= dict.fromkeys(field.uses)
        return field.get_fields
