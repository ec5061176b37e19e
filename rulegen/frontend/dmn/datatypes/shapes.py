"""The shape of each value in a graph: whether it is a scalar, a list or a record.

A shape is an AST without loops, filters and paths. `list` has the alternatives for an item,
`record` a shape for each field, and `group` the alternatives for one value. Any other node is a
scalar expression, in which the name of an input stands for one item of it, however many lists it
is in. So `sum(for line in lines return line.price)` has the shape `sum([lines.price])`, from which
`expr.type_checker` infers that `lines.price` is a number.

Besides those of `expr.parsing.syntax`, the graph's formulas have these operators:

| operator    | operands          | meaning                                                 |
| ----------- | ----------------- | ------------------------------------------------------- |
| filter      | source, condition | `value` has the name of the local for the item          |
| index       | source, position  | the item at a position                                  |
| nullable    | condition, value  | null where the condition is true, and else the value    |
| checked     | condition, value  | the value. A record is invalid if the condition is true |
| is null     | value             | `= null`, but it makes no input optional                |
| is fraction | number            | whether the number is not an integer                    |
| integer     | number            | the number, truncated. Null becomes some integer        |
"""

from collections.abc import Iterable, Iterator
from functools import reduce

from msgspec.structs import replace

from rulegen.data.cells.scalars import clean_text, quote
from rulegen.errors import RulegenError, suggest_match
from rulegen.expr.parsing.syntax import LOOPS, NULL, AstNode, make_literal, make_name, make_node
from rulegen.frontend.dmn.datatypes.items import Item
lazy from rulegen.frontend.dmn.graph import (
    Graph,
    Input,
    InputChangedError,
    create_unsupported_error,
)

_MAX_INFERRED_DEPTH = 3
_NUMBER = make_literal(0.0)
_BINDERS = {*LOOPS, "filter", "lambda"}


def iter_alternatives(shape: AstNode) -> Iterator[AstNode]:
    if shape.operator != "group":
        yield shape
        return
    for alternative in shape.operands:
        yield from iter_alternatives(alternative)


def _merge_shapes(*shapes: AstNode) -> AstNode:
    distinct = dict.fromkeys(*iter_alternatives(shape) for shape in shapes)
    return next(iter(distinct)) if len(distinct) == 1 else make_node("group", *distinct)


def is_list_shape(shape: AstNode) -> bool:
    return any(alternative.operator == "list" for alternative in iter_alternatives(shape))


def get_item_shape(shape: AstNode) -> AstNode:
    lists = (x for x in iter_alternatives(shape) if x.operator == "list")
    return _merge_shapes(*(*items.operands for items in lists))


def get_innermost_shape(shape: AstNode) -> AstNode:
    """Return `shape` without the lists around it."""
    return get_innermost_shape(get_item_shape(shape)) if is_list_shape(shape) else shape


def remove_null(shape: AstNode) -> AstNode:
    return _merge_shapes(*(x for x in iter_alternatives(shape) if x != NULL))


class GraphShapes:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.locals: dict[str, str] = {}
        """The name in the file of each local, by a name that is unique in the graph."""
        self.columns: dict[str, AstNode] = {}
        """The shape of each computed scalar in a local, a list or a record, by a unique name."""
        self.fields: dict[str, dict[str, str]] = {}
        """For each input that is a record, the input that each field in use is."""
        self._named: dict[str, AstNode] = {}
        self._cache: dict[int, tuple[AstNode, AstNode]] = {}

    # Names

    def add_local(self, stem: str, shape: AstNode) -> AstNode:
        """Return a new local of `shape`, which the file calls `stem`."""
        name = f"`{stem}` {len(self.locals)}"
        self.locals[name], self._named[name] = stem, self._add_columns(shape)
        return make_name(name)

    def add_step(self, name: str, formula: AstNode) -> None:
        if self.is_composite(formula):
            self._named[name] = self._add_columns(self.get(formula))

    @property
    def inferred_lists(self) -> list[str]:
        return [
            name for name, declaration in self._graph.inputs.items() if declaration.is_inferred_list
        ]

    def set_subject(self, value: AstNode | None) -> None:
        """Give `?` the shape of `value`, while the cells of its column are read."""
        self._named["?"] = self.get(value) if value else make_name("?")
        self._cache.clear()

    def _add_columns(self, shape: AstNode) -> AstNode:
        """Return `shape` with a name for each computed scalar, so that its uses stay small."""
        if shape.operator in {"list", "record", "group"}:
            return replace(shape, operands=tuple(map(self._add_columns, shape.operands)))
        if not shape.operands:
            return shape
        self.columns[name := f"`column` #{len(self.columns)}"] = shape
        return make_name(name)

    def find_free_locals(self, node: AstNode) -> set[str]:
        bound = {*x.value for x in node.walk() if x.operator in _BINDERS}
        return {name for name in node.names if name in self.locals} - bound

    # Shapes of expressions

    def get(self, node: AstNode) -> AstNode:
        """Return the shape of `node`."""
        if node.operator == "name":
            return self._get_named(node)
        if node.operator == "call":
            return self._graph.library.routines[node.value[0]].result_shape
        if not node.operands:
            return node
        if id(node) not in self._cache:
            self._cache[id(node)] = node, self._compute(node)
        return self._cache[id(node)][1]

    def is_list(self, node: AstNode) -> bool:
        return is_list_shape(self.get(node))

    def is_composite(self, node: AstNode) -> bool:
        return self.is_list(node) or bool(self.list_keys(self.get(node)))

    def _get_named(self, node: AstNode) -> AstNode:
        if node.value in self._named:
            return self._named[node.value]
        if declaration := self._graph.inputs.get(node.value):
            for _ in range(declaration.item.depth):
                node = make_node("list", node)
        elif table := self._graph.find_list_table(node):
            if node.value not in table.results:
                keys = tuple(output.name for output in table.outputs)
                node = AstNode("record", tuple(map(make_name, table.results)), keys)
            node = make_node("list", node)
        return node

    def _compute(self, node: AstNode) -> AstNode:
        first, *others = shapes = [*map(self.get, node.operands)]
        match node.operator:
            case "path":
                return self.select_field(first, node.value)
            case "filter" | "sort" | "reverse" | "sublist" | "remove" | "distinct values":
                return first
            case "index":
                return _merge_shapes(get_item_shape(first), NULL)
            case "nullable":
                return _merge_shapes(shapes[-1], NULL)
            case "checked":
                return shapes[-1]
            case "for":
                return make_node("list", shapes[-1])
            case "some" | "every":
                return make_node("and", shapes[-1])
            case "is null" | "is fraction":
                return make_node("=", first, NULL)
            case "integer":
                return make_node("floor", first)
            case "split":
                return make_node("list", make_node("substring before", *shapes))
            case "through" | "index of":
                return make_node("list", _NUMBER)
            case "append" | "insert before":
                added = others if node.operator == "append" else others[1:]
                return make_node("list", _merge_shapes(get_item_shape(first), *added))
            case "concatenate" | "union":
                return make_node("list", _merge_shapes(*map(get_item_shape, shapes)))
            case "flatten":
                return make_node("list", get_innermost_shape(first))
            case "if" if any(map(self.is_composite, node.operands[1:])):
                return _merge_shapes(*others)
        return AstNode(node.operator, tuple(shapes), node.value)

    # Records

    def list_keys(self, shape: AstNode) -> list[str]:
        """Return the keys that a record of `shape` is known to have."""
        keys: list[str] = []
        for alternative in iter_alternatives(shape):
            if alternative.operator == "record":
                keys += alternative.value
            elif declaration := self.find_input(alternative):
                keys += declaration.item.components or self.fields.get(alternative.value, ())
        return [*dict.fromkeys(keys)]

    def has_different_keys(self, shape: AstNode) -> bool:
        """Return whether the records at some depth of `shape` differ in their keys."""
        shape = get_innermost_shape(shape)
        key_sets = {frozenset(self.list_keys(x)) for x in iter_alternatives(shape)} - {frozenset()}
        # Only literals are followed, as the type of an input may be recursive.
        keys = {*x.value for x in iter_alternatives(shape) if x.operator == "record"}
        fields = (self.select_field(shape, key) for key in keys)
        return len(key_sets) > 1 or any(map(self.has_different_keys, fields))

    def require_same_keys(self, shape: AstNode, function: str) -> None:
        """Refuse `function` of records of `shape` that differ in keys, as each gets them all."""
        if self.has_different_keys(shape):
            raise create_unsupported_error(f"`{function}` of contexts that have different keys")

    def is_nullable_record(self, shape: AstNode) -> bool:
        return NULL in iter_alternatives(shape) and bool(self.list_keys(shape))

    def list_open_inputs(self, shape: AstNode) -> list[str]:
        """Return the alternatives of `shape` that are inputs of no declared type."""
        inputs = ((x.value, self.find_input(x)) for x in iter_alternatives(shape))
        return [name for name, x in inputs if x and not (x.item.type or x.item.components)]

    def find_input(self, shape: AstNode) -> Input | None:
        return self._graph.inputs.get(shape.value) if shape.operator == "name" else None

    def select_field(self, shape: AstNode, key: str) -> AstNode:
        """Return the shape of the field `key`. An input of no declared type has any field."""
        if is_list_shape(shape):
            return make_node("list", self.select_field(get_item_shape(shape), key))
        fields = [self._find_field(x, key) for x in iter_alternatives(shape)]
        if not any(fields) and {*iter_alternatives(shape)} - {NULL}:
            raise create_field_error(key, self.list_keys(shape))
        return _merge_shapes(*(field or NULL for field in fields))

    def select_path(self, shape: AstNode, keys: Iterable[str]) -> AstNode:
        return reduce(self.select_field, keys, shape)

    def _find_field(self, shape: AstNode, key: str) -> AstNode | None:
        if shape.operator == "record":
            return dict(zip(shape.value, shape.operands, strict=True)).get(key)
        if not (declaration := self.find_input(shape)):
            return None
        if declaration.item.unsupported:
            construct = f"the input {quote(shape.value)}, which is {declaration.item.unsupported}"
            raise create_unsupported_error(construct)
        if key not in declaration.item.components and not self.list_open_inputs(shape):
            return None
        return self.get(self.add_field(shape.value, key))

    def add_field(self, record: str, key: str) -> AstNode:
        """Return the input that is the field `key` of the input `record`."""
        parent = self._graph.inputs[record]
        item = parent.item.get_component(key) if parent.item.components else Item()
        name = clean_text(f"{record}.{key}")
        self.fields.setdefault(record, {})[key] = name
        return self._graph.add_input(name, Input(item, parent.element))

    def infer_list(self, node: AstNode) -> None:
        """Start again with a list for `node`, if it is an input of no declared type."""
        for name in self.list_open_inputs(self.get(node)):
            declaration = self._graph.inputs[name]
            if declaration.item.depth < _MAX_INFERRED_DEPTH:
                item = replace(declaration.item, depth=declaration.item.depth + 1)
                raise InputChangedError(
                    name, replace(declaration, item=item, is_inferred_list=True)
                )


def create_field_error(key: str, keys: list[str]) -> RulegenError:
    remedy = f"{suggest_match(key, keys)}The fields are {', '.join(keys)}."
    problem = f"there is no field {quote(key)} after this dot"
    return RulegenError(problem, remedy if keys else "Only a context has fields. Remove the dot.")
