"""Rewrites the parts of a graph whose form in a policy depends on the types of its values."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.durations import DAY_TIME, DURATIONS, YEAR_MONTH, DurationType
from rulegen.datatypes.types import DATE, DATETIME, TEXT, TIME, DataType
from rulegen.errors import RulegenError
from rulegen.expr.interpreter import evaluate
from rulegen.expr.lowering import Lowering
from rulegen.expr.parsing.syntax import (
    ORDERINGS,
    UNARY_TESTS,
    AstNode,
    is_null,
    make_literal,
    make_name,
    make_node,
    substitute,
)
from rulegen.expr.type_checker import list_signatures
from rulegen.frontend.dmn.datatypes.inference import GraphTypes
from rulegen.frontend.dmn.datatypes.offsets import check_literal
from rulegen.frontend.dmn.engines import Engine
from rulegen.frontend.dmn.graph import (
    Column,
    Entry,
    FormulaStep,
    Graph,
    Step,
    TableStep,
    create_unsupported_error,
)

_COMPARISONS = {"=", "!=", "in", "between", "not", *ORDERINGS, *UNARY_TESTS} - {"list"}
_SHORT_LENGTHS = {TIME: len("07:30"), DATETIME: len("2030-12-31T07:30")}
"""The length of Java's text for a value whose second is 0."""


def convert_graph(graph: Graph, types: GraphTypes, engine: Engine) -> None:
    """Rewrite the steps of `graph`, and add one that parses each input which is a duration."""
    steps, graph.steps = [*graph.steps.values()], {}
    parsers = types.parsers
    for name in types.used:
        if isinstance(type := types.known[name], DurationType):
            element, parsers[name] = graph.inputs[name].element, graph.reserve_name(f"{name} value")
            if name in types.nested.paths:
                construct = f"the input {quote(name)}, a duration within a list or a whole context"
                raise create_unsupported_error(construct, element.location)
            graph.add_formula(parsers[name], make_node(type.name, make_name(name)), element)
            types.known |= {name: TEXT, parsers[name]: type}
    converter = _Converter(graph, types, engine)
    for step in steps:
        graph.add(converter.convert_step(step))
    graph.raise_errors()


class _Converter:
    def __init__(self, graph: Graph, types: GraphTypes, engine: Engine) -> None:
        self._graph, self._types, self._engine, self._parsers = graph, types, engine, types.parsers
        self._subject = ""
        """The name of the column that `?` stands for."""

    def convert_step(self, step: Step) -> Step:
        replacements = {name: make_name(parser) for name, parser in self._parsers.items()}
        converted: dict[tuple[AstNode, object], AstNode] = {}

        def convert(entry: Entry, rewrite: Callable[[AstNode], AstNode]) -> Entry:
            if (key := (entry.syntax, rewrite)) not in converted:
                converted[key] = entry.syntax
                with self._graph.collect_errors(step.name, entry.location):
                    node = substitute(entry.syntax, replacements) if replacements else entry.syntax
                    converted[key] = rewrite(node)
            return replace(entry, syntax=converted[key])

        def convert_column(column: Column, rewrite: Callable[[AstNode], AstNode]) -> Column:
            cells = tuple(entry and convert(entry, rewrite) for entry in column.cells)
            default = column.default and convert(column.default, rewrite)
            return replace(column, cells=cells, default=default)

        if isinstance(step, FormulaStep):
            formula = convert(step.formula, partial(self._convert, expected=step.type))
            return replace(step, formula=formula)
        assert isinstance(step, TableStep)
        inputs = []
        for column in step.inputs:
            self._subject = self._parsers.get(column.name, column.name)
            rewrite = partial(self._convert, expected=self._types.known.get(self._subject))
            inputs.append(convert_column(replace(column, name=self._subject), rewrite))
        outputs = (convert_column(x, partial(self._convert_output, x.type)) for x in step.outputs)
        return replace(step, inputs=(*inputs,), outputs=(*outputs,))

    def _infer(self, node: AstNode) -> DataType | None:
        is_subject = node.operator == "name" and node.value == "?"
        return self._types.infer(make_name(self._subject) if is_subject else node)

    def _convert_output(self, type: DataType | None, node: AstNode) -> AstNode:
        node = self._convert(node, type)
        return (
            self._format_as_java(node) if type is TEXT and self._engine.converts_outputs else node
        )

    def _format_as_java(self, node: AstNode) -> AstNode:
        """Return the text that Camunda 7 makes of `node` in an output of the type `string`."""
        if node.operator == "if":
            return make_node("if", node.operands[0], *map(self._format_as_java, node.operands[1:]))
        type, text = self._infer(node), make_node("string", node)
        if not type or type is TEXT or isinstance(type, DurationType):
            return node
        if self._graph.shapes.is_composite(node):
            return node
        if type in _SHORT_LENGTHS:
            zero, one, length = map(make_literal, (0.0, 1.0, float(_SHORT_LENGTHS[type])))
            has_seconds = make_node(">", make_node("second", node), zero)
            return make_node("if", has_seconds, text, make_node("substring", text, one, length))
        if node.operator == "constant":
            return make_literal(evaluate(Lowering().lower(text).nullable_value, {}))
        return text

    def _convert(self, node: AstNode, expected: DataType | None, parent: str = "") -> AstNode:
        """Return `node`, an operand of the operator `parent`, whose type should be `expected`."""
        match node.operator, node.operands:
            case _, []:
                return node
            case "date" | "time" | "datetime" | "duration", [AstNode("constant", _, str(text))]:
                check_literal(node.operator, text, is_compared=parent in _COMPARISONS)
                return node
            case "date", [AstNode("constant", _, float(year)), _, _] if not 1 <= year <= 9999:
                raise create_unsupported_error(f"the year {year:.0f}, which is not from 1 to 9999")
            case ("matches", [_, _, flags]) | ("replace", [_, _, _, flags]) if is_null(flags):
                return self._convert(make_node(node.operator, *node.operands[:-1]), expected)
            case "duration", [text]:
                if not isinstance(expected, DurationType):
                    problem = "the kind of this duration is not known from its use"
                    raise RulegenError(problem, "Make it a decision, and declare that one's type.")
                return make_node(expected.name, self._convert(text, TEXT))
            case "+" | "-" as sign, [start, AstNode("duration", [text])] if (
                text.operator != "constant" and self._infer(start) in {DATE, DATETIME}
            ):
                durations = (make_node(type.name, text) for type in (DAY_TIME, YEAR_MONTH))
                shifts = (self._convert(make_node(sign, start, x), expected) for x in durations)
                return make_node("get or else", *shifts)
        kinds = self._find_duration_kinds(node, expected)
        operands = tuple(
            self._convert(operand, kind, node.operator)
            for operand, kind in zip(node.operands, kinds, strict=True)
        )
        if any(new is not old for new, old in zip(operands, node.operands, strict=True)):
            node = replace(node, operands=operands)
        return self._count_units(node)

    def _find_duration_kinds(
        self, node: AstNode, expected: DataType | None
    ) -> list[DataType | None]:
        """Return the one kind of duration that each operand of `node` can have, if there is one."""
        if all(part.operator != "duration" for part in node.walk()):
            return [None] * len(node.operands)
        types = tuple(map(self._infer, node.operands))
        signatures = [
            signature
            for signature in list_signatures(node.operator, types, expected)
            if all(
                x in {None, y.base_type} for x, y in zip(types, signature.parameters, strict=True)
            )
            and expected in {None, signature.result.base_type}
        ]
        choices = (
            {signature.parameters[index] for signature in signatures} & {*DURATIONS.values()}
            for index in range(len(types))
        )
        return [kinds.pop() if len(kinds) == 1 else None for kinds in choices]

    def _count_units(self, node: AstNode) -> AstNode:
        """Return `(b - a).days` and the like, of two dates, as the plainer `days(a, b)`."""
        match node.operator, node.operands:
            case ".days", [AstNode("-", [end, start])]:
                result = make_node("days", start, end)
            case ".years" | ".months", [AstNode(YEAR_MONTH.name, [start, end])]:
                result = make_node("years", start, end)
                if node.operator == ".months":
                    whole_years = make_node("*", make_literal(12.0), result)
                    result = make_node("-", make_node("months", start, end), whole_years)
            case _:
                return node
        return result if self._infer(start) is self._infer(end) is DATE else node
