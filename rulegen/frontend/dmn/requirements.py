"""Walks the requirements of a DMN model, and reads each decision only once it is needed."""

from collections.abc import Callable, Collection, Iterator
from copy import copy
from functools import partial
from itertools import filterfalse

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import make_name
from rulegen.frontend.dmn import extension
from rulegen.frontend.dmn.boxed import bind_arguments, bind_step, read_box, read_function
from rulegen.frontend.dmn.boxed_lists import BOXES
from rulegen.frontend.dmn.calls.library import Definition, Library
from rulegen.frontend.dmn.datatypes.conformance import (
    conform_result,
    require_type,
)
from rulegen.frontend.dmn.datatypes.items import resolve_type_ref
from rulegen.frontend.dmn.feel.scope import FeelScope
from rulegen.frontend.dmn.files.definitions import Definitions, get_feel_name, get_policy_name
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import (
    REFUSED,
    FormulaStep,
    Function,
    Input,
    Names,
    Record,
    Value,
    create_unsupported_error,
)
from rulegen.frontend.dmn.services import Service
from rulegen.frontend.dmn.variables import VariableMap

_REQUIREMENTS = ("informationRequirement", "knowledgeRequirement")
_REFERENCES = ("requiredDecision", "requiredInput", "requiredKnowledge")


def _is_declared(dmn_file: Definitions, input_data: Element) -> bool:
    """Return whether `input_data` binds a name. In Camunda, it may be only a diagram shape."""
    return bool(input_data.find("variable")) or not dmn_file.engine.is_camunda


class DecisionReader:
    """`inputs` are names that turned out to be inputs, which no decision may have.

    The caller passes the value of each of `input_decisions`, as for a decision without logic.
    """

    def __init__(
        self,
        main: Definitions,
        inputs: dict[str, Input],
        input_decisions: Collection[Element],
        library: Library,
    ) -> None:
        self.graph, self._input_decisions = library.graph, input_decisions
        self._service: Element | None = None
        """The decision service whose call this reads. `values` then starts with its arguments."""
        self._prefix = ""
        """What the names of the decisions in an inlined service start with."""
        self.graph.inputs |= inputs
        for element in main.root.find_all("inputData"):
            if _is_declared(main, element):
                self._add_input(main, element)
        decisions = filterfalse(self.is_input, main.root.find_all("decision"))
        self.names = {x: self.graph.reserve_name(get_policy_name(main, x)) for x in decisions}
        self.values: dict[Element, Value] = {}
        self.used: set[Element] = set()
        """The decisions that another one uses."""
        self._functions: dict[Element, Function] = {}
        self._variables = VariableMap(self.graph, main, self.used, self._read_logic)

    def is_input(self, decision: Element) -> bool:
        """Return whether the caller passes the value of `decision`."""
        return decision in self._input_decisions or not decision.find(*BOXES)

    def read_all(self, main: Definitions) -> list[Element]:
        """Read every decision of `main`, and return those whose result no other decision uses."""
        decisions = [*self.names]
        required = {
            target for x in decisions for _, target in self._list_required_decisions(main, x)
        }
        # In Camunda 7, a required decision may read variables that its siblings set.
        is_shared = main.engine.binding == "outputs"
        for decision in sorted(decisions, key=lambda decision: is_shared and decision in required):
            if decision not in self.values:
                self.read_decision(main, decision)
        return [decision for decision in decisions if decision not in self.used]

    def read_decision(self, dmn_file: Definitions, decision: Element) -> Value:
        """Return the value of `decision`, after reading the decisions that it requires."""
        if dmn_file.engine.binding == "outputs":
            self.values |= self._variables.evaluate(self._sort_decisions(dmn_file, decision, ()))
        else:
            for file, required in self._sort_decisions(dmn_file, decision, self.values):
                self.values[required] = self._read_logic(file, required, {})
        return self.values[decision]

    def _sort_decisions(
        self, dmn_file: Definitions, decision: Element, skipped: Collection[Element]
    ) -> list[tuple[Definitions, Element]]:
        """Return `decision` and its requirements in post-order, except for those in `skipped`."""
        order: dict[Element, Definitions] = {}
        stack = [] if decision in skipped else [(dmn_file, decision)]
        entered = set()
        while stack:
            dmn_file, top = stack[-1]
            entered.add(top)
            for file, required in self._list_required_decisions(dmn_file, top):
                if required in order or required in skipped:
                    continue
                if required in entered:
                    problem = f"there is a cycle: {quote(get_feel_name(top))} requires itself"
                    raise RulegenError(problem, "Remove one of the requirements.", top.location)
                stack.append((file, required))
                break
            else:
                order[stack.pop()[1]] = dmn_file
        return [(file, element) for element, file in order.items()]

    def _read_logic(self, dmn_file: Definitions, decision: Element, variables: Names) -> Value:
        """Return the value of `decision`, whose scope also has Camunda 7's `variables`."""
        if self.is_input(decision):
            if decision not in self._input_decisions and not self._service:
                note = (
                    f"{quote(get_policy_name(dmn_file, decision))} has no logic, so it is an input."
                )
                self.graph.notes.append(note)
            return self._add_input(dmn_file, decision)
        name = self.names.get(decision)
        if name is None or name in self.graph.decision_elements:
            own_name = get_policy_name(dmn_file, decision).removeprefix(
                dmn_file.prefix if self._service else ""
            )
            name = self.graph.reserve_name(self._prefix + own_name)
        logic = decision.find("literalExpression")
        if calendar := logic and extension.parse_calendar(logic.find_text("text")):
            self.graph.calendars[name] = calendar
            return make_name(name)
        inputs = {
            get_feel_name(element): partial(self._add_input, dmn_file, element)
            for element in dmn_file.root.find_all("inputData")
            if _is_declared(dmn_file, element)
        }
        names: Names = {**inputs, **self._collect_names(dmn_file, decision), **variables}
        scope = FeelScope(self.graph, dmn_file, names, name)
        variable = decision.find("variable")
        value = read_box(scope, decision, name, variable)
        item, is_inlined_call = resolve_type_ref(dmn_file, variable), name in self.graph.steps
        value = bind_step(scope, value, name, decision)
        if not (is_inlined_call and isinstance(self.graph.steps[name], FormulaStep)):
            item = replace(item, type=None)  # Its step has that type.
        require_type(scope, value, item, name, decision)
        self.graph.decision_elements[name] = decision
        return value

    def _list_required_decisions(
        self, dmn_file: Definitions, node: Element
    ) -> list[tuple[Definitions, Element]]:
        """Return the decisions that `node` requires directly, each after its file."""
        requirements = () if self.is_input(node) else self._iter_requirements(dmn_file, node)
        return [(file, target) for file, target, _ in requirements if target.tag == "decision"]

    def _iter_requirements(
        self, dmn_file: Definitions, element: Element
    ) -> Iterator[tuple[Definitions, Element, str]]:
        for requirement in element.find_all(*_REQUIREMENTS):
            for reference in requirement.find_all(*_REFERENCES):
                file, target, prefixes = dmn_file.resolve_reference(reference)
                yield from ((file, target, prefix) for prefix in prefixes)

    def _collect_names(
        self, dmn_file: Definitions, element: Element
    ) -> dict[str, Callable[[], Value]]:
        """Return the functions of a file, and whatever one of its elements requires."""
        names: dict[str, Callable[[], Value]] = {}
        functions = (
            (dmn_file, target, "") for target in dmn_file.root.find_all("businessKnowledgeModel")
        )
        for file, target, prefix in (*functions, *self._iter_requirements(dmn_file, element)):
            name = prefix + get_feel_name(target)
            if target.tag == "decision":
                # `VariableMap` binds the outputs of the main file's decisions.
                if dmn_file.engine.binding != "outputs" or target not in self.names:
                    names[prefix + file.get_result_name(target)] = partial(self._use_result, target)
            elif target.tag != "inputData":
                names[name] = partial(self._read_knowledge_model, file, target)
            elif _is_declared(file, target):
                names[name] = partial(self._add_input, file, target)
        return names

    def _use_result(self, decision: Element) -> Value:
        self.used.add(decision)
        return self.values.get(decision, REFUSED)

    def _add_input(self, dmn_file: Definitions, element: Element) -> Value:
        if self._service:
            if element not in self.values:
                service, name = quote(get_feel_name(self._service)), quote(get_feel_name(element))
                problem = f"the service {service} needs {name}, which is not among its inputs"
                raise RulegenError(problem, "Add it to the service.", self._service.location)
            return self.values[element]
        name = get_policy_name(dmn_file, element)
        if name not in self.graph.inputs:
            item = resolve_type_ref(dmn_file, element.find("variable"))
            self.graph.inputs[name] = Input(item, element)
        return make_name(name)

    def _read_knowledge_model(self, dmn_file: Definitions, element: Element) -> Value:
        if element not in self._functions:
            name, names = get_feel_name(element), self._collect_names(dmn_file, element)
            scope = FeelScope(self.graph.library.graph, dmn_file, names, name)
            self._functions[element] = (
                self._read_service(scope, element)
                if element.tag == "decisionService"
                else read_function(scope, element.find("encapsulatedLogic") or element, name)
            )
        return self._functions[element]

    def _read_service(self, outer: FeelScope, element: Element) -> Function:
        service, title = Service.read(outer.dmn_file, element), get_feel_name(element)
        if outer.dmn_file.engine.binding == "outputs":
            raise create_unsupported_error(f"the decision service {quote(title)} in Camunda 7")
        self.used.update(output.element for output in service.outputs)

        def read_body(scope: FeelScope, arguments: dict[str, Value], name: str) -> Value:
            name, reader = name or scope.graph.reserve_name(title), copy(self)
            values = bind_arguments(scope, arguments, name, element)
            reader.graph, reader.names, reader._input_decisions = scope.graph, {}, ()
            reader.values = {node.element: values[node.name] for node in service.parameters}
            is_inlined = scope.graph is scope.graph.library.graph
            reader._service, reader._prefix = element, f"{name}." if is_inlined else ""
            results = {x.name: reader.read_decision(x.dmn_file, x.element) for x in service.outputs}
            value = Record(results) if service.outputs[1:] else results[service.outputs[0].name]
            return conform_result(scope, value, service.result, title, element)

        parameters = {
            node.name: resolve_type_ref(node.dmn_file, node.element.find("variable"))
            for node in service.parameters
        }
        definition = Definition(element, title, element, outer, parameters, read_body)
        return outer.graph.library.define(definition)
