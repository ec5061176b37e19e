"""Writes a query that runs a model on generated cases, and lists those that it gets wrong."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from rulegen.analysis.cases.witnesses import generate_boundary_cases
from rulegen.backend.sql.answers import ModelCompiler, format_json, list_outcome_shapes
from rulegen.backend.sql.dialects import Dialect, group_operands
from rulegen.backend.sql.graph import Answers, Node
from rulegen.backend.sql.inputs import list_fields, list_input_names
from rulegen.backend.sql.queries import write_query
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import RecordShape, Shape
from rulegen.datatypes.types import BOOLEAN, NULL_TYPE, TEXT, DataType, ListType
from rulegen.model import Decision, Explanation, Model, MultiHit, SingleHit
from rulegen.model.documents import list_scalar_names
from rulegen.model.expectation import Expectation
from rulegen.templating import render


class _Check(NamedTuple):
    """A column of expected values, and one of answers."""

    type: DataType
    get_expected: Callable[[Explanation], Any]
    actual: Node | str
    """A list is given by its name, and is compared in the graph."""


def write_self_test(
    model: Model, expect: Sequence[Expectation], dialect: Dialect, heading: Mapping[str, object]
) -> str:
    cases, model = generate_boundary_cases(model, expect), model.public
    fields, inputs = list_fields(model), list_input_names(model)
    # SQLite drops a column of a subquery that is called `true` or `false`.
    quoted = {
        x: dialect.quote_name(f"{x} " if x.lower() in {"true", "false"} else x) for x in fields
    }
    compiler = ModelCompiler(model, {x: dialect.qualifier + quoted[x] for x in fields}, dialect)
    answers = compiler.build_answers()
    checks = [*_list_checks(model, answers)]
    expected_names, actual_names = (
        dialect.make_distinct([f"{prefix}_{i + 1}" for i in range(len(checks))], inputs)
        for prefix in ("want", "got")
    )
    table = {quoted[k]: x.type if isinstance(x, Attribute) else TEXT for k, x in fields.items()}
    nodes, differences = {}, []
    for check, expected, actual in zip(checks, expected_names, actual_names, strict=True):
        table[expected] = check.type
        if isinstance(check.actual, Node):
            nodes[actual] = check.actual
            differences.append(dialect.format_difference(actual, expected, check.type))
        else:
            nodes[actual] = _compare_list(compiler, check.actual, expected, answers.error)
            differences.append(f"{actual} IS NOT {dialect.true}")
    rows = []
    for explanation, record in cases:
        cells = _flatten_record(model, record)
        values = (check.get_expected(explanation) if explanation else None for check in checks)
        rows.append([*map(dialect.format_limit, [*(cells[name] for name in fields), *values])])
    return render(
        "test.sql.j2",
        names=table,
        casts=[dialect.cast_column(name, type) for name, type in table.items()],
        rows=rows,
        query=write_query(nodes, dialect, inputs),
        differences=group_operands(differences, "\n   OR "),
        **heading,
    )


def _flatten_record(model: Model, record: Mapping[str, Any]) -> dict[str, Any]:
    """Return `record` as a row of `cases`, with a column for each field and JSON for each list."""

    def flatten(shape: Shape, value: Any) -> dict[str, Any]:
        if isinstance(shape, str):
            return {shape: value}
        if isinstance(shape, RecordShape):
            return {**flatten(field, (value or {}).get(k)) for k, field in shape.fields.items()}
        return {shape.name: None if value is None else format_json(value)}

    nested = (shape for shape in model.shapes.values() if shape.name in record)
    return {**record, **{**flatten(shape, record[shape.name]) for shape in nested}}


def _list_checks(model: Model, answers: Answers) -> Iterator[_Check]:
    def get_value(name: str, explanation: Explanation) -> Any:
        decision = model.owners[name]
        value = decision.unpack_outcome(explanation.steps[decision.name].outcome)[name]
        return format_json(value or []) if model.static_types[name].is_list else value

    for ruleset, node in zip(model.rulesets, answers.rule_ids, strict=True):
        yield _Check(TEXT, partial(_format_rule_ids, model.decisions[ruleset.name]), node)
    for heading, shape in list_outcome_shapes(model).items():
        if isinstance(shape, str):
            type = model.static_types[shape].type
            type = TEXT if type is NULL_TYPE else type
            yield _Check(type, partial(get_value, shape), answers.outcomes[heading])
            continue
        for name in list_scalar_names(shape):
            # What a table collects follows from its rule ids, and needs no list in SQL.
            if not isinstance(model.owners[name], MultiHit):
                yield _Check(TEXT, partial(get_value, name), name)


def _format_rule_ids(decision: Decision, explanation: Explanation) -> str | None:
    ids = explanation.steps[decision.name].rules
    return next(iter(ids), None) if isinstance(decision, SingleHit) else format_json(ids)


def _compare_list(compiler: ModelCompiler, name: str, column: str, error: Node) -> Node:
    """Return whether the result `name` is the JSON in `column`, which is NULL for an error."""
    scope, graph, dialect = compiler.scope, compiler.graph, compiler.dialect

    def compare(actual: Node, expected: Node) -> Node:
        if not isinstance(actual.type, ListType):
            type = TEXT if actual.type is NULL_TYPE else actual.type
            test = f"({dialect.format_difference('{0}', '{1}', type)}) IS NOT {dialect.true}"
            return graph.add_test(test, actual, compiler.reader.convert_scalar(type, expected))
        items = compiler.reader.get_items(expected)
        loop = scope.lists.open_loop(actual)
        is_equal = compare(loop.bind(actual), loop.bind(items))
        mismatches = loop.collect(loop.index, graph.negate(is_equal))
        counts = map(scope.lists.count_items, (mismatches, actual, items))
        test = f"({{0}} = 0 AND {{1}} = {{2}}) IS {dialect.true}"
        return graph.add_test(test, *counts)

    text, expected = compiler.reader.parse_column(column, dialect.qualifier + column)
    is_equal = compare(scope.get_variable(name).node, expected)
    template = "CASE WHEN {0} IS NULL THEN {1:0} ELSE {2} IS NULL END"
    return graph.add(template, BOOLEAN, error, is_equal, text)
