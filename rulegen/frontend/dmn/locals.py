"""Gives the locals in a formula of the graph names that a spec can have.

In a spec, the fields of a filter's items and the earlier keys of a record hide all other names.
A name that one of those would hide is first bound to another: `{x 2: x, result: ...}.result`.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Self

from rulegen.expr.parsing.syntax import LOOPS, AstNode, make_name
from rulegen.expr.rewriting import make_unique_name
from rulegen.frontend.dmn.datatypes.shapes import GraphShapes, get_item_shape


def get_root(name: str) -> str:
    return name.partition(".")[0]


class LocalNamer(NamedTuple):
    shapes: GraphShapes
    global_roots: Collection[str]
    """The part before the first dot of each input and decision."""
    paths: Mapping[str, AstNode]
    """The path of each input that is a field of another."""
    renamed: Mapping[str, str] = {}
    filter_item: str = ""
    """The local of the innermost filter, whose fields go by their keys alone."""
    taken: frozenset[str] = frozenset({"result"})

    def rename(self, node: AstNode) -> AstNode:
        """Return `node` as the AST of a spec's formula."""
        match node.operator, node.operands:
            case "name", _ if node.value in self.renamed:
                return make_name(self.renamed[node.value])
            case "name", _:
                return self.paths.get(node.value, node)
            case "path", [AstNode("name", _, name) as item] if name == self.filter_item:
                if not self.shapes.is_list(item):
                    return make_name(node.value)
            case "filter" | "index", _:
                return self._rename_filter(node)
            case "record", fields:
                hidden = (self._find_hidden(x, node.value[:i]) for i, x in enumerate(fields))
                inner = self._replace(taken=self.taken.union(node.value))
                return inner._bind([*names for names in hidden], lambda x: x._rename_all(node))
            case operator, operands if operator in {*LOOPS, "lambda"}:
                inner = self
                for name in node.value:
                    inner = inner._add(name, self.shapes.locals[name])
                names = tuple(inner.renamed[name] for name in node.value)
                return AstNode(operator, tuple(map(inner.rename, operands)), names)
        return self._rename_all(node)

    def _rename_all(self, node: AstNode) -> AstNode:
        return AstNode(node.operator, tuple(map(self.rename, node.operands)), node.value)

    def _rename_filter(self, node: AstNode) -> AstNode:
        (source, test), (item,) = node.operands, node.value or ("",)
        keys = {"item", *self.shapes.list_keys(get_item_shape(self.shapes.get(source)))}

        def build(outer: LocalNamer) -> AstNode:
            inner = outer._replace(renamed={**outer.renamed, item: "item"}, filter_item=item)
            return AstNode("filter", (outer.rename(source), inner.rename(test)))

        return self._replace(taken=self.taken | keys)._bind(self._find_hidden(test, keys), build)

    def _find_hidden(self, node: AstNode, keys: Collection[str]) -> list[str]:
        """Return the names in `node` that `keys` would hide."""
        return [
            name
            for name in (node.names if keys else ())
            if name == self.filter_item or get_root(self.renamed.get(name, name)) in keys
        ]

    def _add(self, name: str, stem: str) -> Self:
        stem = stem.replace(".", " ").replace("`", "")
        local = make_unique_name(stem, self.taken.union(self.global_roots))
        return self._replace(renamed={**self.renamed, name: local}, taken=self.taken | {local})

    def _bind(self, names: Collection[str], build: Callable[[Self], AstNode]) -> AstNode:
        """Return the result of `build` in a scope that has another name for each of `names`."""
        if not (names := dict.fromkeys(names)):
            return build(self)
        inner = self._replace(filter_item="") if self.filter_item in names else self
        for name in names:
            inner = inner._add(name, "outer " + self.shapes.locals.get(name, name))
        values = (*(self.rename(make_name(name)) for name in names), build(inner))
        keys = (*(inner.renamed[name] for name in names), "result")
        return AstNode("path", (AstNode("record", values, keys),), "result")
