"""Tables with lists or contexts in their columns, which a rulegen table cannot have.

Each distinct test of such an input becomes a step that gives a boolean. Such an output gives the
index of its entry, and a step after the table selects that entry.
"""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from rulegen.datatypes.types import BOOLEAN, NUMBER
from rulegen.expr.parsing.syntax import (
    NULL,
    AstNode,
    is_null,
    join_conditions,
    make_literal,
    make_name,
    make_node,
)
from rulegen.frontend.dmn.feel.composites import TRUE, CompositeBuilder
from rulegen.frontend.dmn.feel.expressions import read_unary_tests
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import (
    Column,
    Entry,
    Record,
    TableStep,
    Value,
    create_unsupported_error,
)


def split_input(
    scope: FeelScope, column: Element, cells: Sequence[Element], value: AstNode, label: str
) -> Iterator[Column]:
    """Yield a column for each distinct test in `cells` of `value`, which `scope` binds to `?`."""
    texts, builder = [cell.find_text("text") for cell in cells], CompositeBuilder(scope)
    for text, cell in dict(zip(texts, cells, strict=True)).items():
        if text in {"", "-"}:
            continue
        tests = read_unary_tests(scope, cell)
        condition = join_conditions(
            "or", (_to_condition(builder, value, test, cell) for test in tests.operands)
        )
        if tests.operator == "not":
            condition = make_node("not", condition)
        name = scope.graph.reserve_name(f"{label} test")
        scope.graph.add_formula(name, make_node("=", condition, TRUE), cell, BOOLEAN)
        entry = Entry(make_node("group", TRUE), cell.location)
        yield Column(
            name, column, BOOLEAN, None, tuple(entry if x == text else None for x in texts)
        )


def _to_condition(
    builder: CompositeBuilder, value: AstNode, test: AstNode, cell: Element
) -> AstNode:
    if is_null(test):
        return builder.compare_with_null("=", value)
    if test.operator == "limit" and test.value in {"=", "!="} and is_null(test.operands[0]):
        return builder.compare_with_null(test.value, value)
    is_scalar = not builder.shapes.is_composite(test)
    if test.operands and is_scalar and test.operator not in {"limit", "range"}:
        return test
    construct = "a cell that compares a list or a context, rather than a condition on `?`"
    raise create_unsupported_error(construct, cell.location)


def add_indexed_table(
    scope: FeelScope, step: TableStep, add_table: Callable[[TableStep], Value]
) -> Value:
    """Add `step` by `add_table`, with indexes for its lists and contexts, and return its result."""
    builder = CompositeBuilder(scope, step.element)
    choices = {
        index: [entry for entry in output.expressions if not is_null(entry)]
        for index, output in enumerate(step.outputs)
        if any(map(builder.shapes.is_composite, output.expressions))
    }
    if not choices or step.hit_policy in {"sum", "min", "max"}:
        return add_table(step)
    outputs = [
        _replace_with_positions(x, choices[i]) if i in choices else x
        for i, x in enumerate(step.outputs)
    ]
    if step.hit_policy == "count":
        return add_table(replace(step, outputs=(*outputs,)))
    name = scope.graph.reserve_name(f"{step.name} entry")
    if not outputs[1:]:
        outputs = [replace(outputs[0], name=name)]
    result = add_table(indexed := replace(step, name=name, outputs=(*outputs,)))
    for index in choices:
        for cell in filter(None, step.outputs[index].cells):
            if is_null(cell.syntax):
                scope.graph.null_outputs |= dict.fromkeys(
                    (name, indexed.results[index]), cell.location
                )

    def select(index: int, position: Value) -> Value:
        if index not in choices:
            return position
        position = builder.to_node(position)
        item = make_node(
            "index", builder.build_list(choices[index]), make_node("integer", position)
        )
        return builder.guard([make_node("is null", position)], item)

    def select_all(row: Value) -> Value:
        if not isinstance(result, Record):
            return select(0, row)
        keys = [*result.members] if row is result else [output.name for output in outputs]
        fields = (select(i, builder.select_field(row, key)) for i, key in enumerate(keys))
        return Record(dict(zip(result.members, fields, strict=True)))

    if not step.returns_list:
        return select_all(result)
    variable = "entry", lambda _: make_name(name)
    return builder.loop("for", [variable], lambda inner: select_all(inner.names["entry"]()))


def _replace_with_positions(output: Column, choices: Sequence[AstNode]) -> Column:
    """Return `output` with the position in `choices` of each entry."""
    positions = {choice: make_literal(float(i)) for i, choice in enumerate(choices, 1)}
    *cells, default = (
        entry and replace(entry, syntax=positions.get(entry.syntax, NULL))
        for entry in (*output.cells, output.default)
    )
    return replace(output, type=NUMBER, allowed=None, cells=(*cells,), default=default)
