"""Reads the boxed lists, relations, filters and loops, and the tables within those."""

import re
from collections.abc import Callable

from rulegen.datatypes.formatting import format_count
from rulegen.errors import RulegenError
from rulegen.expr.parsing.lexer import STRING_PATTERN
from rulegen.expr.parsing.syntax import LOOPS, NULL, AstNode, make_name, substitute
from rulegen.frontend.dmn.calls.library import Definition
from rulegen.frontend.dmn.datatypes.items import Item
from rulegen.frontend.dmn.decision_tables.reader import read_table
from rulegen.frontend.dmn.feel.composites import CompositeBuilder, Reader
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.definitions import get_feel_name
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import Function, Value

LIST_BOXES = ("list", "relation", "filter", *LOOPS)
BOXES = (
    *("literalExpression", "decisionTable", "context", "invocation", "conditional"),
    *("functionDefinition", *LIST_BOXES),
)


def read_table_box(scope: FeelScope, table: Element, name: str, declared: Item) -> Value:
    """Return the value of `table`. One that reads the item of a loop becomes a function."""
    builder, arguments = CompositeBuilder(scope), dict[str, Value]()
    if scope.graph.shapes.locals:
        texts = (re.sub(STRING_PATTERN, "", x.text) for x in table.walk() if x.tag == "text")
        text = " ".join(" ".join(texts).split())
        mentioned = (x for x in scope.names if re.search(rf"(?<![\w.]){re.escape(x)}(?!\w)", text))
        values = {key: scope.names[key]() for key in mentioned}
        arguments = {key: x for key, x in values.items() if not isinstance(x, Function)}
    if not any(builder.shapes.find_free_locals(builder.to_node(x)) for x in arguments.values()):
        return read_table(scope, table, name, declared)

    def read_body(inner: FeelScope, values: dict[str, Value], step_name: str) -> Value:
        return read_table(inner.bind(values), table, step_name or name, declared)

    parameters = dict.fromkeys(arguments, Item())
    definition = Definition(table, name, table, scope, parameters, read_body)
    return scope.graph.library.define(definition).call([*arguments.values()], "")


def _inline_nulls(scope: FeelScope, node: AstNode) -> AstNode:
    """Replace each step in `node` that is just `null`, since only a literal null fits any type."""
    nulls = {x: NULL for x in node.names if scope.graph.find_formula(make_name(x)) == NULL}
    return substitute(node, nulls) if nulls and node.operator == "record" else node


def read_list_box(
    scope: FeelScope, box: Element, read_box: Callable[[FeelScope, Element], Value]
) -> AstNode:
    """Return the value of `box`, one of `LIST_BOXES`. `read_box` reads a box within it."""
    builder = CompositeBuilder(scope, box)

    def read_items(parent: Element) -> tuple[AstNode, ...]:
        items = (builder.to_node(read_box(scope, item)) for item in parent.find_all(*BOXES))
        return tuple(_inline_nulls(scope, item) for item in items)

    def get_reader(tag: str) -> Reader:
        if (child := (box.find(tag) or box).find(*BOXES)) is None:
            raise RulegenError(f"this {box.tag} has no `{tag}` expression", "Add one.")
        return lambda inner: read_box(inner, child)

    if box.tag == "list":
        return builder.build_list(read_items(box))
    if box.tag == "filter":
        return builder.filter(get_reader("in")(scope), get_reader("match"))
    if box.tag in LOOPS:
        variable = box.get("iteratorVariable"), get_reader("in")
        return builder.loop(box.tag, [variable], get_reader(LOOPS[box.tag]))
    keys, records = tuple(map(get_feel_name, box.find_all("column"))), []
    for row in box.find_all("row"):
        if len(cells := read_items(row)) != len(keys):
            problem = f"this row has {format_count(len(cells), 'cell')}, not {len(keys)}"
            raise RulegenError(problem, "Give it a cell for each column.", row.location)
        records.append(AstNode("record", cells, keys))
    return builder.build_list(records)
