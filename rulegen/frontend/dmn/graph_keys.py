"""The keys of a graph's inputs and steps, for the policy and for each of its functions."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulegen.errors import SourceLocation
from rulegen.expr.parsing.syntax import is_null, make_name
from rulegen.frontend.dmn.calls.parameters import Argument, Parameters, trace_argument
from rulegen.frontend.dmn.calls.routine import Routine, iter_calls
from rulegen.frontend.dmn.calls.types import LinkedTypes
from rulegen.frontend.dmn.datatypes.allowed_results import AllowedResults
from rulegen.frontend.dmn.datatypes.contexts import Outcome, check_outcome, check_step
from rulegen.frontend.dmn.datatypes.declarations import CalleeUses, Declarations
from rulegen.frontend.dmn.decision_tables.cells import CellWriter
from rulegen.frontend.dmn.decision_tables.rows import build_table_keys, has_default
from rulegen.frontend.dmn.feel.list_rewriter import ListRewriter
from rulegen.frontend.dmn.files.definitions import Definitions
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import FormulaStep, Graph, Step, TableStep
from rulegen.frontend.loading.yaml_document import YamlMapping


class LocatedMap(YamlMapping):
    """The keys of one decision or function, which may come from an imported file."""

    __slots__ = ("place",)
    place: SourceLocation


class PolicyWriter:
    def __init__(self, main: Definitions, types: LinkedTypes) -> None:
        self._main, self._types = main, types
        self._callees: dict[Graph, CalleeUses] = {}
        for graph, bindings in reversed(types.bindings.items()):
            self._callees[graph] = CalleeUses.collect(bindings, self._callees)
        self._arguments: dict[Routine, dict[str, list[Argument]]] = {}
        self._nullable_results: set[str] = set()
        self._analyzed: dict[Routine, int] = {}
        """The count of nullable inputs for which each routine's results were last analyzed."""

    def build_keys(self, graph: Graph, final: Sequence[Outcome]) -> dict[str, Any]:
        """Return the inputs, the functions and the decisions of the policy `graph`."""
        routines, nullable_count = self._types.routines, None
        # A later call that passes null changes what an earlier call of that routine can give.
        while nullable_count != (nullable_count := sum(len(x.nullable) for x in routines)):
            self._arguments = {
                routine: {x: [] for x in routine.graph.inputs} for routine in routines
            }
            types, callees = self._types.by_graph[graph], self._callees[graph]
            declared = Declarations(graph, self._main, types, callees)
            keys = self._build_graph_keys(declared, final)
            functions = {routine.name: self._build_function_keys(routine) for routine in routines}
        for routine in routines:
            graph.notes += routine.graph.notes
        return ({"functions": dict(reversed(functions.items()))} if functions else {}) | keys

    def _build_function_keys(self, routine: Routine) -> LocatedMap:
        types, callees = self._types.by_graph[routine.graph], self._callees[routine.graph]
        arguments = self._arguments[routine]
        declared = Parameters(routine, self._main, types, arguments, callees)
        body = self._build_graph_keys(declared, [Outcome(routine.final)])
        parameters = body.pop("attributes")
        keys = LocatedMap(parameters={name: parameters[name] for name in routine.scalars})
        keys.place = routine.element.location
        if [*body["decisions"]] == [routine.name]:
            del body["outcome"]
            keys |= body.pop("decisions")[routine.name]
        keys |= body | _read_wording(routine.element)
        return keys

    def _build_graph_keys(self, declared: Declarations, final: Sequence[Outcome]) -> dict[str, Any]:
        """Return the keys of the graph of `declared`, whose results are `final`."""
        graph, types = declared.graph, declared.types
        for routine, name, shape in self._types.bindings[graph]:
            self._arguments[routine][name] += trace_argument(graph, declared, shape)
        optional = declared.optional | self._nullable_results
        open_texts = {name for name, keys in declared.inputs.items() if keys.get("type") == "text"}
        constrained = (x for x in graph.typed_values if x.item.allowed or x.item.components)
        rewriter = ListRewriter(
            optional,
            graph.is_list,
            types=types,
            preconditions={},
            open_texts=open_texts,
            call_sites={x.call_result: [] for x in constrained if x.call_result},
        )
        writer = CellWriter(graph, types, rewriter)
        decisions: dict[str, Any] = {}
        for step in graph.steps.values():
            with graph.collect_errors(step.name, step.element.location):
                self._add_nullable_results(step, rewriter, optional)
                check_step(graph, step, rewriter)
                decisions[step.name] = _build_decision_keys(step, graph, writer)
                if graph.options.gaps:
                    decisions[step.name].pop("gaps", None)
        for outcome in final:
            with graph.collect_errors(
                outcome.name, graph.owners[outcome.step_name].element.location
            ):
                if graph is graph.library.graph:
                    check_outcome(graph, outcome, rewriter)
                else:
                    types.nested.require_all_fields(
                        graph.shapes.get(make_name(outcome.name)), "a result"
                    )
        if not (self._main.engine.is_camunda or graph.options.is_export):
            AllowedResults(declared, rewriter).check()
        graph.raise_errors()
        attributes = YamlMapping(types.nested.nest(declared.inputs, declared.optional))
        attributes.lines = {n: x.element.location.line or 0 for n, x in graph.inputs.items()}
        conditions = [*map(rewriter.rewrite_condition, declared.preconditions)]
        preconditions: list[Any] = [*map(writer.format_formula, conditions)]
        for condition, note in rewriter.preconditions.items():
            preconditions.append({"formula": writer.format_formula(condition), "note": note})
        keys = {
            "attributes": attributes,
            "decisions": decisions,
            "outcome": [x.name for x in final],
        }
        return ({"preconditions": preconditions} if preconditions else {}) | keys

    def _add_nullable_results(self, step: Step, rewriter: ListRewriter, optional: set[str]) -> None:
        """Add the results of `step` that can be null to `optional`, which `rewriter` reads."""
        optional.update(_iter_nullable_results(step, rewriter))
        callees = dict.fromkeys(x for x, _ in iter_calls(rewriter.types.graph, [step]))
        if changed := [x for x in callees if self._analyzed.get(x) != len(x.nullable)]:
            for routine in changed:
                self._analyze_routine(routine)
            optional |= self._nullable_results
            self._add_nullable_results(step, rewriter, optional)

    def _analyze_routine(self, routine: Routine) -> None:
        """Find the results of `routine` that can be null."""
        self._analyzed[routine] = len(routine.nullable)
        graph, types = routine.graph, self._types.by_graph[routine.graph]
        optional = {
            *(types.used if graph.options.is_lenient else routine.nullable),
            *self._nullable_results,
        }
        rewriter = ListRewriter(optional, graph.is_list, types=types, preconditions={})
        for step in graph.steps.values():
            with graph.collect_errors(step.name, step.element.location):
                self._add_nullable_results(step, rewriter, optional)
        results = routine.results.items()
        self._nullable_results.update(
            x for x, shape in results if rewriter.has_nullable_scalar(shape)
        )


def _read_wording(element: Element) -> dict[str, str]:
    keys = {
        "title": element.get_own("title"),
        "note": element.find_description(),
    }
    return {key: text for key, text in keys.items() if text}


def _build_decision_keys(step: Step, graph: Graph, writer: CellWriter) -> LocatedMap:
    element = graph.decision_elements.get(step.name, step.element)
    keys = LocatedMap()
    keys.place = step.element.location
    if isinstance(step, TableStep):
        keys |= build_table_keys(step, writer)
    else:
        assert isinstance(step, FormulaStep)
        writer.types.require(step.formula.syntax, step.type, step.name)
        formula = writer.rewriter.rewrite(writer.remove_rounding(step.formula.syntax, element))
        # By itself, `null` is how a spec leaves a key out.
        keys["formula"] = "= null" if is_null(formula) else writer.format_formula(formula)
        keys |= {"places": places} if (places := element.get_own("places")) else {}
    keys |= _read_wording(element)
    return keys


def _iter_nullable_results(step: Step, rewriter: ListRewriter) -> Iterator[str]:
    """Yield the results of a step that can be null. Of a list, it is the items that can be."""
    if isinstance(step, FormulaStep):
        if rewriter.may_be_null(rewriter.rewrite(step.formula.syntax)):
            yield step.name
    elif isinstance(step, TableStep) and step.hit_policy != "count":
        defaulted = has_default(step)
        has_gaps = (
            rewriter.types.graph.allows_gaps(step) and not defaulted and step.hit_policy != "sum"
        )
        for output, result in zip(step.outputs, step.results, strict=True):
            nullable = any(map(rewriter.may_be_null, map(rewriter.rewrite, output.expressions)))
            if nullable or has_gaps or (defaulted and not output.default):
                yield result
