"""The inputs of a DMN model that are declared as records and lists.

A model that uses no list and no whole structure has none: each field in use is an input.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from rulegen.data import limits
from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import NULL, AstNode, make_name, substitute
from rulegen.frontend.dmn.datatypes.shapes import get_item_shape, is_list_shape
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import Graph

_EQUALITY_TESTS = {"=", "!=", "in", "list contains", "index of", "distinct values", "union"}


class NestedInputs:
    """`used` has the inputs that the steps of `graph` name."""

    def __init__(self, graph: Graph, used: Collection[str]) -> None:
        self._graph, self._shapes = graph, graph.shapes
        self._whole = {name for name in used if self._shapes.is_composite(make_name(name))}
        self._incomplete: set[str] = set()
        """The records that may have a field which their declaration will lack."""
        self.scalars = dict.fromkeys(*self._expand(name, ()) for name in used)
        """The inputs in use, with each list and record replaced by the scalars in it."""
        self._parents = {
            field: (record, key)
            for record, fields in self._shapes.fields.items()
            for key, field in fields.items()
        }
        self._needed = {*self.list_ancestors(name) for name in self.scalars}
        self.required = {*self.list_ancestors(x) for x in (*self._whole, *graph.copied_records)}
        """The lists and records that are used whole, and so must not be null."""
        roots = {self.list_ancestors(name)[0] for name in self._needed & self._parents.keys()}
        self.roots = roots | self._whole - self._parents.keys() if self._whole else set()
        self.paths = {
            name: self._build_path(name)
            for name in self._parents
            if self.list_ancestors(name)[0] in self.roots
        }
        """How a formula names each field within one of `roots`."""
        for step in graph.steps.values():
            with graph.collect_errors(step.name, step.element.location):
                for node in (*entry.syntax.walk() for entry in step.entries):
                    if node.operator in _EQUALITY_TESTS:
                        self._check_equality(node)

    def _check_equality(self, test: AstNode) -> None:
        if NULL not in test.operands:
            for shape in map(self._shapes.get, test.operands):
                self.require_all_fields(shape, "compared")
                self._shapes.require_same_keys(shape, test.operator)
        elif test.operator in {"=", "!="}:
            self._graph.notes += (
                f"{quote(x.value)} is tested for null, but a record in which it is null is invalid."
                for x in test.operands
                if x.operator == "name" and x.value in self._whole
            )

    def _expand(self, name: str, ancestors: tuple[Element, ...]) -> Iterator[str]:
        declaration, used = self._graph.inputs[name], self._shapes.fields.get(name, {})
        limits.COLUMNS.check(len(self._graph.inputs), declaration.element.location)
        components = declaration.item.components
        if not (keys := [*(components or used)]):
            yield name
        elif not components:
            self._incomplete.add(name)
        for key in keys:
            is_recursive = components.get(key) in ancestors
            if key in used or not (is_recursive or declaration.item.get_component(key).unsupported):
                inner = (*ancestors, components[key]) if components else ancestors
                yield from self._expand(self._shapes.add_field(name, key).value, inner)
            else:
                self._incomplete.add(name)

    def list_ancestors(self, name: str) -> list[str]:
        """Return the records around the input `name`, outermost first, and then `name`."""
        parent = self._parents.get(name)
        return [*self.list_ancestors(parent[0]), name] if parent else [name]

    def list_keys(self, name: str) -> list[str]:
        """Return the outermost record around the input `name`, and the keys that lead to `name`."""
        root, *fields = self.list_ancestors(name)
        return [root, *(self._parents[field][1] for field in fields)]

    def list_needed_fields(self, name: str) -> dict[str, str]:
        """Return the input for each key of the record `name` that is declared."""
        fields = self._shapes.fields.get(name, {})
        return {key: field for key, field in fields.items() if field in self._needed}

    def _build_path(self, name: str) -> AstNode:
        if name not in self._parents:
            return make_name(name)
        record, key = self._parents[name]
        return AstNode("path", (self._build_path(record),), key)

    def require_all_fields(self, shape: AstNode, role: str) -> None:
        """Refuse a value of `shape` if it holds records that would lose a field."""
        for record in shape.names if is_list_shape(shape) or self._shapes.list_keys(shape) else ():
            if any(record in self.list_ancestors(other) for other in self._incomplete):
                problem = f"{quote(record)} is {role} as a whole, but not all its fields are known"
                remedy = (
                    "Declare a type for it that is not recursive, or select the fields, "
                    "as in `for x in list return {id: x.id}`."
                )
                raise RulegenError(problem, remedy)

    def quantify(self, name: str, condition: AstNode) -> AstNode:
        """Return that `condition`, of the scalar input `name`, holds in each list around that."""
        value, names, sources = make_name(""), list[str](), []
        for part in self.list_ancestors(name):
            is_in_list = bool(names)
            value = (
                AstNode("path", (value,), self._parents[part][1]) if is_in_list else make_name(part)
            )
            for _ in range(self._graph.inputs[part].item.depth):
                sources.append(value)
                value = self._shapes.add_local("entry", get_item_shape(self._shapes.get(value)))
                names.append(value.value)
        body = substitute(condition, {name: value})
        return AstNode("every", (*sources, body), (*names,)) if names else condition

    def nest(
        self, scalars: Mapping[str, dict[str, Any]], optional: Collection[str]
    ) -> dict[str, dict[str, Any]]:
        """Return `scalars`, the keys of each scalar input, with those in `roots` nested.

        `optional` has the scalars that may be null.
        """
        declarations = {}
        for name, keys in scalars.items():
            root = next((x for x in self.roots if f"{name}.".startswith(f"{x}.")), None)
            if root is None or (keys and self.list_ancestors(name)[0] != root):
                declarations[name] = keys
            elif root not in declarations:
                declarations[root] = self._declare(root, scalars, optional)
        return declarations

    def _declare(
        self, name: str, scalars: Mapping[str, dict[str, Any]], optional: Collection[str]
    ) -> dict[str, Any]:
        fields = self.list_needed_fields(name)
        declared = {key: self._declare(field, scalars, optional) for key, field in fields.items()}
        keys: dict[str, Any] = {"fields": declared} if fields else {**scalars[name]}
        if self._is_optional(name, optional):
            keys["optional"] = True
        for _ in range(self._graph.inputs[name].item.depth):
            keys = {"items": keys}
        return keys

    def _is_optional(self, name: str, optional: Collection[str]) -> bool:
        """A blank record is one of blank fields, so one that is used whole must not be blank."""
        ancestors = self.list_ancestors(name)
        if name in self.required or any(self._graph.inputs[x].item.depth for x in ancestors):
            return False
        fields = self.list_needed_fields(name).values()
        return all(self._is_optional(x, optional) for x in fields) if fields else name in optional
