"""A model as the elements of a DMN requirements graph, with their logic in FEEL."""

from collections.abc import Iterator

from msgspec.structs import replace

from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name
from rulegen.export.dmn.decisions import DecisionWriter, add_function, list_names
from rulegen.export.dmn.elements import (
    ExtensionAttributes,
    ItemDefinition,
    Node,
    describe_attribute,
    get_type_ref,
)
from rulegen.export.dmn.feel import format_allowed_values
from rulegen.export.dmn.formulas import FormulaWriter
from rulegen.export.dmn.names import Namespace
from rulegen.export.dmn.snippets import join_alternatives
from rulegen.export.dmn.symbols import Knowledge
from rulegen.export.dmn.tables import describe_node, list_node_names, needs_match_table
from rulegen.expr.parsing.syntax import make_name
from rulegen.frontend.dmn.extension import KNOWLEDGE_MODELS
from rulegen.model import FormulaDecision, Model

_LIST_BUILTINS = {"abs", "concatenate", "count", "flatten", "reverse", "sort"}
"""The builtins of one word that the FEEL for lists may call."""


def build_graph(model: Model) -> RequirementsGraph:
    """Return the graph of `model`, in which no name hides a function that its FEEL calls."""
    bodies = model.bodies
    graph = RequirementsGraph(model, {*_find_implicit_functions(body) for body in bodies})
    called = graph.namespace.called | (_LIST_BUILTINS if graph.has_lists else set())
    if graph.can_refuse or not called.isdisjoint(graph.namespace.used):
        return RequirementsGraph(model, called, is_checked=graph.can_refuse)
    return graph


def _find_implicit_functions(model: Model) -> set[str]:
    """Return the functions that the FEEL for `model` may call outside its formulas."""
    variables = model.variables.values()
    functions = {variable.type.name for variable in variables if variable.type.is_temporal}
    if any(variable.places is not None for variable in variables):
        functions.add("round")
    for ruleset in filter(needs_match_table, model.rulesets):
        functions |= {"flatten", "list contains", ruleset.hit_policy}
    return functions


def _is_document(model: Model) -> bool:
    """Whether `model` has more than scalars and the lists that tables collect."""
    is_nested = any(
        decision.iterations or (isinstance(decision, FormulaDecision) and decision.outcome_shape)
        for decision in model.decisions.values()
    )
    return bool(is_nested or model.shapes or model.functions or model.preconditions)


def _iter_field_names(shape: Shape) -> Iterator[str]:
    if isinstance(shape, ListShape):
        yield from _iter_field_names(shape.item)
    elif isinstance(shape, RecordShape):
        for key, field in shape.fields.items():
            yield from (key, *_iter_field_names(field))


class RequirementsGraph:
    """`nodes` has each node after those that it requires, and `final` the names of the outcome.

    No name is one of the `reserved`. If it `is_checked`, each outcome is null for a refused record.
    """

    def __init__(self, model: Model, reserved: set[str], *, is_checked: bool = False) -> None:
        self.model, self.namespace = model, Namespace(reserved)
        self.types: list[ItemDefinition] = []
        shapes = (*model.shapes.values(), *(x.shape for x in model.decisions.values()))
        self.namespace.add_fields(*_iter_field_names(shape) for shape in shapes)
        own = [*model.inputs, *list_names(model.decisions.values())]
        self.names = self.namespace.assign_names([*own, *model.final] if is_checked else own)
        inner_names = {**self.names}
        for name in model.final if is_checked else ():
            inner_names[name] = self.namespace.create_name(f"{name} unchecked")
        knowledge = self._create_knowledge()
        body = DecisionWriter(model, knowledge, inner_names)
        body.add_length_limits()
        self.symbols, self.can_refuse = body.symbols, bool(body.refusals)
        if knowledge.is_document:
            self._define_result_types(inner_names)
        if is_checked:
            self._add_checked_outcomes(body)
        self.has_lists = knowledge.is_document or knowledge.has_lists
        nodes = [*knowledge.models.values(), *self.symbols.nodes]
        required = {*node.requires for node in nodes} - self.namespace.used
        builtins = [
            Node(tag="businessKnowledgeModel", name=name, parameters=parameters, logic=text)
            for name, (parameters, text) in KNOWLEDGE_MODELS.items()
            if name in required
        ]
        inputs = map(self._create_input, model.inputs)
        self.nodes = [*inputs, *knowledge.calendars.values(), *builtins, *nodes]
        self.final = [
            *(list_node_names(model.decisions[x]) if x in model.decisions else [x])
            for x in model.final
        ]

    def _create_knowledge(self) -> Knowledge:
        functions, create_name = self.model.functions, self.namespace.create_name
        knowledge = Knowledge(self.namespace, is_document=_is_document(self.model))
        names = {name: create_name(name) for name in functions}
        calendars = (*function.model.calendars.values() for function in functions.values())
        hidden = [*names.values(), *(knowledge.add_calendar(x).name for x in calendars)]
        for name, function in functions.items():
            add_function(function, knowledge, names[name], hidden)
        return knowledge

    def _add_checked_outcomes(self, body: DecisionWriter) -> None:
        symbols, refused = self.symbols, self.namespace.create_name("refused")
        symbols.nodes.append(
            Node(
                tag="decision",
                name=refused,
                type="boolean",
                note="Whether the record is invalid, so that each outcome is null.",
                requires=[*dict.fromkeys(body.refusal_requires)],
                logic=join_alternatives(body.refusals),
            )
        )
        for name in self.model.final:
            symbols.start_decision(())
            value = FormulaWriter.from_symbols(symbols).format(make_name(name))
            node = Node(
                tag="decision",
                name=self.names[name],
                type=self._define_type(self.model.get_shape(name)),
                requires=[refused, *symbols.take_required()],
                logic=f"if {refused} = false then {value} else null",
                extension={"name": name if name != self.names[name] else None},
            )
            symbols.nodes.append(describe_node(node, self.model.owners[name]))

    def _define_result_types(self, names: dict[str, str]) -> None:
        """Give its type to each node of a formula or a `for_each` that is a list or a record."""
        shapes = {
            names[name]: decision.shape
            for name, decision in self.model.decisions.items()
            if decision.iterations or isinstance(decision, FormulaDecision)
        }
        self.symbols.nodes[:] = (
            replace(node, type=self._define_type(shapes[node.name]))
            if node.name in shapes
            else node
            for node in self.symbols.nodes
        )

    def _define_type(self, shape: Shape, *, is_input: bool = False) -> str:
        """Return the type of `shape`, and add the item definitions that it needs to `types`."""
        if isinstance(shape, RecordShape):
            components = {
                self.namespace.get_field(key): self._define_type(field, is_input=is_input)
                for key, field in shape.fields.items()
            }
            definition = ItemDefinition("", "" if components else "Any", components=components)
        elif isinstance(shape, ListShape):
            item = self._define_type(shape.item, is_input=is_input)
            definition = ItemDefinition("", item, is_collection=True)
        else:
            attribute = self.model.variables[shape]
            if not (is_input and (allowed := format_allowed_values(attribute))):
                return get_type_ref(attribute, self.symbols.scope.types.get(shape))
            definition = ItemDefinition("", get_type_ref(attribute), allowed)
        path = get_shape_name(shape)
        name = self.namespace.create_name(f"t {path}{' list' if definition.is_collection else ''}")
        self.types.append(replace(definition, name=name))
        return name

    def _create_input(self, name: str) -> Node:
        extension: ExtensionAttributes = {"name": name if name != self.names[name] else None}
        node = Node(tag="inputData", name=self.names[name], extension=extension)
        if shape := self.model.shapes.get(name):
            return replace(node, type=self._define_type(shape, is_input=True))
        if (attribute := self.model.by_name.get(name)) is None:
            return node
        optional = (
            "true" if attribute.optional else "false" if self.symbols.is_tested_for_null else None
        )
        extension |= {"normalize": None if attribute.normalize else "false"}
        # A reader takes a string for a `text` unless it has allowed values.
        if attribute.case_sensitive != (attribute.unknown == "other"):
            extension["case"] = "sensitive" if attribute.case_sensitive else "insensitive"
        extension |= describe_attribute(attribute)
        extension |= {"optional": optional, "question": attribute.question}
        type, allowed = get_type_ref(attribute), format_allowed_values(attribute)
        return replace(node, type=type, allowed=allowed, extension=extension)
