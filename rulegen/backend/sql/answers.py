"""Compiles a whole model, and takes its answers from the graph: scalars, and lists as JSON."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from rulegen.backend.sql.arithmetic import Value
from rulegen.backend.sql.columns import InputColumn
from rulegen.backend.sql.decisions import DecisionCompiler
from rulegen.backend.sql.dialects import Dialect
from rulegen.backend.sql.folding import fold_lone_decision
from rulegen.backend.sql.graph import SUM, Answers, Node
from rulegen.backend.sql.inputs import InputReader
from rulegen.backend.sql.lists.syntax import Reduction
from rulegen.backend.sql.searches import is_searched
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape
from rulegen.datatypes.types import BOOLEAN, DATETIME, INTEGER, NULL_TYPE, TEXT, DataType
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.model import Decision, ForEach, Model, MultiHit, RuleSet, SingleHit
from rulegen.model.documents import list_scalar_names

_BIGINT_LIMIT = 2.0**63

type _Pieces = list[str | Node]
"""Constant texts and expressions, which are concatenated."""


def format_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda moment: moment.isoformat())


def list_outcome_shapes(model: Model) -> dict[str, Shape]:
    """Return the scalar or the list in each column of outcomes. A record has one for each field."""

    def split(heading: str, shape: Shape) -> Iterator[tuple[str, Shape]]:
        if isinstance(shape, RecordShape):
            for key, field in shape.fields.items():
                yield from split(f"{heading}.{key}", field)
        else:
            yield heading, shape

    return dict(*split(heading, model.get_shape(name)) for heading, name in model.columns.items())


class ModelCompiler:
    """Compiles `model`, given the SQL that refers to each of its columns in `references`."""

    def __init__(self, model: Model, references: Mapping[str, str], dialect: Dialect) -> None:
        dialect.check_distinct(references, [*model.inputs, *references])
        self.model, self.references, self.dialect = model, references, dialect
        self.scope = DecisionCompiler(model, dialect)
        self.graph, self.reader = self.scope.graph, InputReader(self.scope, model.by_name)

    def build_answers(self) -> Answers:
        scope, model, references = self.scope, self.model, self.references
        scalars = [
            InputColumn(attribute, self.dialect, references[attribute.name])
            for attribute in model.attributes
            if attribute.name in references and not model.input_types[attribute.name].is_list
        ]
        if folded := fold_lone_decision(model, scalars, self.dialect):
            return folded
        readings = [self.reader.read_scalars(scalars)]
        readings += (self.reader.read_lists(shape, references) for shape in model.shapes.values())
        for reading in readings:
            scope.variables.update(reading.variables.items())
            scope.errors += reading.errors
        scope.compile_model(model)
        errors = [*dict.fromkeys(scope.errors)] or [scope.build_constant(None, TEXT).node]
        error = self.graph.add_column("why invalid", scope.combine_errors(errors), TEXT)

        def require_valid(answer: Node) -> Node:
            template = "CASE WHEN {0} IS NULL THEN {1:0} END"
            return self.graph.add(template, answer.type, error, answer)

        shapes = list_outcome_shapes(model).items()
        outcomes = {heading: require_valid(self._build_outcome(shape)) for heading, shape in shapes}
        tables = (model.decisions[ruleset.name] for ruleset in model.rulesets)
        return Answers(outcomes, [require_valid(self._build_rule_ids(x)) for x in tables], error)

    def _build_outcome(self, shape: Shape) -> Node:
        if isinstance(shape, str):
            return self._convert_integer(self.scope.get_variable(shape))
        decision = self.model.owners[list_scalar_names(shape)[0]]
        return self._encode_decision(self.scope, decision, shape)

    def _build_rule_ids(self, decision: Decision) -> Node:
        """Return the id of the rule that decided, or JSON if several can apply."""
        if isinstance(decision, SingleHit):
            return self._select_rule(self.scope, decision, [rule.id for rule in decision.rules])
        return self._encode_rule_ids(self.scope, decision)

    def _select_rule(self, scope: DecisionCompiler, ruleset: RuleSet, texts: list[str]) -> Node:
        if is_searched(ruleset):
            return scope.searches.select_constant(scope.rule_indexes[ruleset.name], TEXT, texts)
        branches = [([i], scope.build_constant(text).node) for i, text in enumerate(texts, 1)]
        return scope.build_lookup(scope.rule_indexes[ruleset.name], TEXT, branches)

    def _convert_integer(self, value: Value) -> Node:
        """Return `value` as a 64-bit integer if it is whole and that type can hold it."""
        dialect, node = self.dialect, value.node
        if node.type is not INTEGER:
            return node
        if value.bounds.high < _BIGINT_LIMIT:
            return self.graph.add(dialect.as_integer, INTEGER, node)
        if dialect.types:  # The column has one type for all rows.
            return node
        return self.graph.add(self._choose_by_size(dialect.as_integer, "{0}"), INTEGER, node)

    def _choose_by_size(self, small: str, large: str) -> str:
        limit = self.dialect.format_double(_BIGINT_LIMIT)
        return f"CASE WHEN abs({{0}}) < {limit} THEN {small} ELSE {large} END"

    # JSON

    def _encode_rule_ids(self, scope: DecisionCompiler, decision: Decision) -> Node:
        """Return an array of the ids of the rules that applied, within one for each loop."""
        if isinstance(decision, ForEach):
            loop, inner = scope.bodies[decision.name]
            return loop.reduce(Reduction.JOIN, self._encode_rule_ids(inner, decision.body))
        if isinstance(decision, SingleHit):
            texts = [format_json([rule.id]) for rule in decision.rules]
            ids = self._select_rule(scope, decision, texts)
            return self.graph.add("coalesce({0:0}, '[]')", TEXT, ids)
        return self._join_rows(scope, decision, [[format_json(x.id)] for x in decision.rules])

    def _encode_decision(self, scope: DecisionCompiler, decision: Decision, shape: Shape) -> Node:
        """Return the JSON of `shape`, which holds some or all of the results of `decision`."""
        if isinstance(decision, ForEach) and isinstance(shape, ListShape):
            loop, inner = scope.bodies[decision.name]
            item = self._encode_decision(inner, decision.body, shape.item)
            return loop.reduce(Reduction.JOIN, item)
        if isinstance(decision, MultiHit) and isinstance(shape, ListShape):
            return self._encode_collected(scope, decision, shape.item)
        values = {name: scope.get_variable(name).node for name in list_scalar_names(shape)}
        node = self._encode_shape(shape, values)
        if isinstance(decision, RuleSet) and decision.blank_in_gaps and len(values) > 1:
            null = scope.build_constant("null").node
            return scope.build_if(scope.build_match_test(decision), node, null)
        return node

    def _encode_shape(self, shape: Shape, values: Mapping[str, Node]) -> Node:
        """Return the JSON of `shape`, whose variables have `values`."""
        if isinstance(shape, str):
            return self._encode_scalar(values[shape], values[shape].type)
        if isinstance(shape, RecordShape):
            fields = {key: self._encode_shape(x, values) for key, x in shape.fields.items()}
            return self._concatenate(_list_object_pieces(fields))
        names = list_scalar_names(shape)
        loop = self.scope.lists.open_loop(values[names[0]])
        item = self._encode_shape(shape.item, {name: loop.bind(values[name]) for name in names})
        return loop.reduce(Reduction.JOIN, item)

    def _encode_collected(self, scope: DecisionCompiler, ruleset: MultiHit, shape: Shape) -> Node:
        """Return the array of what each rule that applies gives, as `shape`."""
        positions = {result.name: i for i, result in enumerate(ruleset.results)}

        def encode_cell(row: int, name: Shape) -> str | Node:
            assert isinstance(name, str)
            term: IrExpression = ruleset.result_terms[ruleset.rules[row].result][positions[name]]
            if term.operator is Intrinsic.CONSTANT:
                return format_json(term.value)
            return self._encode_scalar(scope.collected[name].items[row].value.node, term.type)

        def encode_row(row: int) -> _Pieces:
            if isinstance(shape, RecordShape):
                cells = {key: encode_cell(row, name) for key, name in shape.fields.items()}
                return _list_object_pieces(cells)
            return [encode_cell(row, shape)]

        return self._join_rows(scope, ruleset, [*map(encode_row, range(len(ruleset.rules)))])

    def _encode_scalar(self, value: Node, type: DataType) -> Node:
        if type is NULL_TYPE:
            return self.scope.build_constant("null").node
        template = self.dialect.as_json
        if type is BOOLEAN:
            template = "CASE WHEN {0} THEN 'true' ELSE 'false' END"
        elif type is INTEGER:
            template = self._choose_by_size(template.format(self.dialect.as_integer), template)
        elif type is DATETIME:
            text = self.dialect.cast_to_text("{0}")
            template = f"'\"' || replace({text}, ' ', 'T') || '\"'"
        template = f"CASE WHEN {{0}} IS NULL THEN 'null' ELSE {template} END"
        return self.graph.add(template, TEXT, value)

    def _join_rows(self, scope: DecisionCompiler, ruleset: Decision, rows: list[_Pieces]) -> Node:
        """Return a JSON array whose items are the `rows` of the rules that apply."""
        empty = scope.build_constant("").node
        items = [
            scope.build_if(condition, self._concatenate([", ", *row]), empty)
            for condition, row in zip(scope.conditions[ruleset.name], rows, strict=True)
        ]
        joined = self.graph.join("||", TEXT, items)
        return self.graph.add("'[' || substr({0:0}, 3) || ']'", TEXT, joined, precedence=SUM)

    def _concatenate(self, pieces: _Pieces) -> Node:
        nodes: list[Node] = []
        for is_text, run in groupby(pieces, lambda piece: isinstance(piece, str)):
            adjacent: list[Any] = [*run]
            nodes += [self.scope.build_constant("".join(adjacent)).node] if is_text else adjacent
        return self.graph.join("||", TEXT, nodes)


def _list_object_pieces(fields: Mapping[str, str | Node]) -> _Pieces:
    pieces: _Pieces = []
    for key, value in fields.items():
        pieces += [f"{', ' if pieces else '{'}{format_json(key)}: ", value]
    return [*pieces, "}"]
