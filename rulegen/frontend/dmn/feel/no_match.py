"""The null that a table gives in place of a list or a context if no rule matches."""

import re

from msgspec.structs import replace

from rulegen.expr.parsing.syntax import NULL, AstNode, join_conditions, make_node
from rulegen.frontend.dmn.graph import Graph, Names, TableStep, Value

NULL_TO_EMPTY_TEMPLATE = "if {table} = null then [] else {table}"
FLATTEN_TEMPLATE = "flatten([{table}])"
AGGREGATE_TEMPLATE = (
    "if list contains(flatten([{table}]), null) then null else {function}(flatten([{table}]))"
)


def _compile_template(template: str) -> re.Pattern[str]:
    """Return a pattern that matches `template`, with a named group for each field."""
    pattern = re.escape(template).replace(r"\ ", " ?")
    pattern = pattern.replace(r"\{table\}", "(?P<table>.+?)", 1).replace(r"\{table\}", "(?P=table)")
    return re.compile(pattern.replace(r"\{function\}", "(?P<function>sum|min|max)"))


_NORMALIZATIONS = {
    _compile_template(NULL_TO_EMPTY_TEMPLATE): {"list", "null"},
    _compile_template("get or else({table}, [])"): {"list", "null"},
    _compile_template(FLATTEN_TEMPLATE): {"list", "default"},
    _compile_template(AGGREGATE_TEMPLATE): {"list", "null", "default"},
}
"""Each pattern, and the values of `TableStep.without_match` that it handles."""


def find_nullable_table(graph: Graph, node: AstNode) -> TableStep | None:
    """Return the table whose outputs are the record `node`, if a gap makes that null."""
    while formula := graph.find_formula(node):
        node = formula
    table = None
    if node.operator == "call":
        routine = graph.library.routines[node.value[0]]
        table = routine.graph.steps[routine.final]
    elif node.operator == "record" and node.names:
        table = graph.owners.get(node.names[0])
        if table and [x.value for x in node.operands] != table.results:
            return None
    if not isinstance(table, TableStep) or table.returns_list or not table.outputs[1:]:
        return None
    has_result = table.has_unconditional_rule or any(output.default for output in table.outputs)
    return table if graph.allows_gaps(table) and not has_result else None


def list_no_match_tests(graph: Graph, node: AstNode) -> list[AstNode]:
    """If `node` has a `find_nullable_table`, return the test that each of its fields is null."""
    if not find_nullable_table(graph, node):
        return []
    paths = (
        AstNode("path", (node,), key) for key in graph.shapes.list_keys(graph.shapes.get(node))
    )
    fields = node.operands if node.operator == "record" else paths
    return [join_conditions("and", (make_node("=", field, NULL) for field in fields))]


def read_list_normalization(text: str, names: Names, graph: Graph, name: str) -> Value | None:
    """If the FEEL `text` only normalizes or aggregates a table's list, add that table as `name`.

    The `dmn` target writes such an expression after each table whose result depends on the engine.
    """
    text = " ".join(text.split())
    for pattern, handled in _NORMALIZATIONS.items():
        match = pattern.fullmatch(text)
        if not match or match["table"] not in names or name in graph.steps:
            continue
        value = names[match["table"]]()
        table = graph.find_list_table(value)
        if table is None or table.without_match not in handled:
            return None
        outputs = table.outputs
        if isinstance(value, AstNode):
            outputs = (replace(outputs[table.results.index(value.value)], name=name),)
        function = match.groupdict().get("function")
        if function and outputs[1:]:
            return None
        table = replace(table, hit_policy=function or table.hit_policy, without_match="list")
        return graph.add_table(replace(table, name=name, outputs=outputs))
    return None
