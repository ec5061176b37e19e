"""The type of each input and result of a graph, which `expr.type_checker` infers where it must.

A Camunda file declares no inputs. Their types come from the columns that test them, or else from
what they are compared or computed with.
"""

from rulegen.data.cells.scalars import quote
from rulegen.datatypes.formatting import format_truncated
from rulegen.datatypes.types import BOOLEAN, INTEGER, NUMBER, TEXT, DataType
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import AstNode, is_condition, make_name, make_node
from rulegen.expr.type_checker import infer_type
from rulegen.frontend.dmn.datatypes.nested_inputs import NestedInputs
from rulegen.frontend.dmn.datatypes.shapes import iter_alternatives
from rulegen.frontend.dmn.graph import (
    Column,
    FormulaStep,
    Graph,
    Step,
    TableStep,
    create_unsupported_error,
)

_TEMPORAL_PARSERS = {"date", "time", "datetime"}


class GraphTypes:
    """`known` has each name's base type, and `integer_inputs` those that are declared integers."""

    def __init__(self, graph: Graph) -> None:
        self.known: dict[str, DataType] = {}
        self.integer_inputs: set[str] = set()
        self.parsers: dict[str, str] = {}
        """For each input that is the text of a duration, the step that parses it."""
        steps = graph.steps.values()
        self.graph, self.shapes = graph, graph.shapes
        self.nested = NestedInputs(graph, graph.list_used_inputs())
        self.used = self.nested.scalars
        self._check_inputs(graph)
        for name in self.used:
            self.declare(name, graph.inputs[name].item.type)
        columns = [x for step in steps for x in step.inputs if x.name in graph.inputs]
        # A column that takes fractions outweighs one that does not.
        for column in sorted(columns, key=lambda column: column.type is INTEGER):
            self.declare(column.name, column.type)
        self._declared = {*self.known}

    def default_to_text(self, *, is_reported: bool) -> bool:
        """Take each input that still has no type for text, and return whether there was one."""
        unknown = [name for name in self.used if name not in self.known]
        self.known |= dict.fromkeys(unknown, TEXT)
        if unknown and is_reported:
            names = format_truncated([*map(quote, unknown)], 8)
            self.graph.notes.append(f"Took {names} for text, as the file gives no type.")
        return bool(unknown)

    def _check_inputs(self, graph: Graph) -> None:
        """Refuse each input of a type that rulegen lacks."""
        for name in self.used:
            if noun := graph.inputs[name].item.unsupported:
                step = next((x for x in graph.steps.values() if name in x.uses), None)
                location = (step or graph.inputs[name]).element.location
                with graph.collect_errors(step.name if step else name, location):
                    raise create_unsupported_error(f"the input {quote(name)}, which is {noun}")
        graph.raise_errors()

    def report_inferred(self) -> None:
        graph, declared = self.graph, self._declared
        nouns = dict.fromkeys(graph.shapes.inferred_lists, "a list")
        for name in self.used:
            if name in self.known and name not in declared:
                item = self.known[name]
                nouns[name] = f"a list of {item.name}" if name in nouns else item.noun
        if inferred := [f"{quote(name)} is {noun}" for name, noun in nouns.items()]:
            graph.notes.append(f"Inferred from their use: {format_truncated(inferred, 12)}.")

    def declare(self, name: str, type: DataType | None) -> None:
        if type and name not in self.known:
            self.known[name] = type.base_type
            if type is INTEGER:
                self.integer_inputs.add(name)

    def iterate_to_fixed_point(self) -> None:
        known_count = None
        while known_count != len(self.known):
            known_count = len(self.known)
            for step in self.graph.steps.values():
                self._visit(step)
            for name, shape in self.shapes.columns.items():
                self.declare(name, infer_type(shape, self.known, self.known.get(name)))
        if texts := self._find_misread_texts():
            self.known = {name: self.known[name] for name in self._declared}
            self.known |= dict.fromkeys(texts, TEXT)
            self.iterate_to_fixed_point()

    def _find_misread_texts(self) -> set[str]:
        """Return the inputs that are parsed as dates, but that `a < b` took for numbers."""
        entries = {*(x.syntax for x in step.entries) for step in self.graph.steps.values()}
        calls = (x for entry in entries for x in entry.walk() if x.operator in _TEMPORAL_PARSERS)
        shapes = (self.shapes.get(call.operands[0]) for call in calls if len(call.operands) == 1)
        names = {
            x.value for shape in shapes for x in iter_alternatives(shape) if x.operator == "name"
        }
        inferred = names.intersection(self.used) - self._declared
        return {name for name in inferred if self.known.get(name) is NUMBER}

    def infer(self, node: AstNode, expected: DataType | None = None) -> DataType | None:
        """Return the type of `node`, or of its items, and give one to each input that it can."""
        for part in node.walk():
            match part.operator, part.operands:
                case ("filter", [_, test]) | ("if", [test, _, _]):
                    infer_type(self.shapes.get(test), self.known, BOOLEAN)
                case "record" | "lambda" | "integer", operands:
                    expected_type = NUMBER if part.operator == "integer" else None
                    for operand in operands:
                        infer_type(self.shapes.get(operand), self.known, expected_type)
                case "index of", operands:
                    infer_type(make_node("=", *map(self.shapes.get, operands)), self.known)
        return infer_type(self.shapes.get(node), self.known, expected)

    def _visit(self, step: Step) -> None:
        if isinstance(step, FormulaStep):
            expected = self.known.get(step.name) or (step.type and step.type.base_type)
            actual = self.infer(step.formula.syntax, expected)
            self.declare(step.name, actual or expected)
        for column in step.inputs:
            for test in column.tests:
                is_boolean = self.infer(test) is BOOLEAN and test.operator != "constant"
                if not is_boolean and not is_condition(test, column.name):
                    self.infer(make_node("in", make_name(column.name), test))
        if isinstance(step, TableStep):
            for column, result in zip(step.outputs, step.results, strict=True):
                is_count = step.hit_policy == "count"
                actual = self.infer_output(column, None if is_count else self.known.get(result))
                self.declare(result, NUMBER if is_count else actual)

    def infer_output(self, output: Column, expected: DataType | None = None) -> DataType | None:
        """Return the base type of the cells of `output`."""
        expected = output.type.base_type if output.type else expected
        if output.type:  # Camunda 7 converts each cell, so none says what type another has.
            for expression in output.expressions:
                self.infer(expression, expected)
        actual = self.infer(make_node("list", *output.expressions), expected)
        return expected or actual

    def require(self, node: AstNode, expected: DataType | None, name: str) -> None:
        """Refuse a cell of another type than that of its column `name`, as engines differ on it."""
        actual = self.infer(node)
        if actual and expected and actual is not expected.base_type:
            problem = f"this is {actual.noun}, but {quote(name)} is {expected.base_type.noun}"
            raise RulegenError(problem, "Correct it, or the type that is declared.")
