"""The decisions of a policy or of a function as DMN nodes, and what makes it refuse a record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from rulegen.datatypes.shapes import MAX_ITEM_COUNT, ListShape, RecordShape, Shape
from rulegen.export.dmn import snippets
from rulegen.export.dmn.elements import Node
from rulegen.export.dmn.formulas import FormulaWriter
from rulegen.export.dmn.records import format_path
from rulegen.export.dmn.snippets import Locals, enclose, format_context, join_alternatives
from rulegen.export.dmn.symbols import Callee, Knowledge, Symbols
from rulegen.export.dmn.tables import NodeBuilder, describe_node, is_split, list_node_names
from rulegen.expr.lists.construction import require_list
from rulegen.expr.lists.values import RecordValue
from rulegen.expr.lowering import Lowering
from rulegen.expr.parsing.syntax import make_name
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.dmn.extension import KNOWLEDGE_MODELS
from rulegen.model import Decision, FormulaDecision, Function, Model, RuleSet
from rulegen.model.decisions import ForEach


def list_names(decisions: Iterable[Decision]) -> list[str]:
    """Return the name of each node that gives one of `decisions`, or a part of one."""
    whole, parts = list[str](), list[str]()
    for decision in decisions:
        has_parts = isinstance(decision, RuleSet) and is_split(decision)
        (parts if has_parts else whole).extend(list_node_names(decision))
    return [*whole, *parts, *(f"{name} unrounded" for name in parts)]


def add_function(
    function: Function, knowledge: Knowledge, name: str, hidden: Iterable[str]
) -> None:
    """Add the business knowledge model `name`. No name within it is one of `hidden`."""
    model = function.model
    own = [*model.inputs, *list_names(model.decisions.values())]
    names = knowledge.namespace.assign_names(own, {*hidden, "refused"})
    body = DecisionWriter(model, knowledge, names)
    writer = FormulaWriter.from_symbols(body.symbols)
    body.symbols.start_decision(())
    results = {final: writer.format(make_name(final)) for final in model.final}
    result = writer.locals.format_record(results) if model.final[1:] else results[model.final[0]]
    parameters = [names[key] for key in model.inputs]
    node = _create_knowledge_model(name, parameters, body.symbols.nodes, result, body.refusals)
    requires = [*node.requires, *body.refusal_requires]
    local = {*parameters, *(entry.name for entry in body.symbols.nodes)}
    knowledge.functions[function.name] = Callee(name, bool(body.refusals))
    knowledge.models[name] = replace(
        node,
        requires=[x for x in dict.fromkeys(requires) if x not in local],
        note=function.note,
        extension={"title": function.label},
    )


def _create_knowledge_model(
    name: str,
    parameters: Sequence[str],
    nodes: Sequence[Node],
    result: str,
    refusals: Sequence[str],
) -> Node:
    """Return a function that evaluates `nodes` in turn, and gives `result`."""
    local = {*parameters, *(node.name for node in nodes)}
    requires = [x for x in dict.fromkeys(*node.requires for node in nodes) if x not in local]
    model = Node(
        tag="businessKnowledgeModel",
        name=name,
        requires=requires,
        parameters=dict.fromkeys(parameters, ""),
    )
    if refusals:
        logic = format_context({"refused": join_alternatives(refusals), "result": result})
        return replace(model, entries=nodes, logic=logic)
    if nodes and nodes[-1].name == result:
        return replace(model, entries=nodes[:-1], logic=nodes[-1].logic)
    return replace(model, entries=nodes, logic=result)


class DecisionWriter:
    """Adds the decisions of `model` to `symbols.nodes`. `names` has the FEEL name of each."""

    def __init__(self, model: Model, knowledge: Knowledge, names: Mapping[str, str]) -> None:
        self.model, self.knowledge, self.names = model, knowledge, names
        self.symbols = Symbols(model, knowledge)
        self.refusals: list[str] = []
        """The conditions under which a record is refused."""
        self.refusal_requires: list[str] = []
        for name in model.inputs:
            self.symbols.add_name(name, names[name])
        for decision in model.decisions.values():
            self._add_decision(decision)
            decision.bind_results(self.symbols.scope)
            self._add_result_names(decision)
        for precondition in model.preconditions:
            self.symbols.start_decision(precondition.formula.names)
            writer = FormulaWriter.from_symbols(self.symbols)
            test = writer.format_condition(self.symbols.scope.parse(precondition.formula.text))
            self.refusals += (f"{enclose(test)} != true", *writer.refusals)
            self.refusal_requires += self.symbols.take_required()

    def add_length_limits(self) -> None:
        """Refuse a list of the inputs that has too few or too many items."""
        self.symbols.start_decision(())
        for name, shape in self.model.shapes.items():
            scope = Locals(self.symbols.namespace)
            if tests := [*_list_length_tests(scope, self.names[name], shape)]:
                self.refusals += tests
                self.refusal_requires.append(self.names[name])

    def _add_result_names(self, decision: Decision) -> None:
        symbols, parts = self.symbols, list_node_names(decision)
        if parts != [decision.name]:
            for name in parts:
                symbols.add_name(name, self.names[name])
            record = _format_result(Locals(symbols.namespace), decision, self.names)
            symbols.add_name(decision.name, record, *(self.names[name] for name in parts))
            return
        symbols.add_name(decision.name, node := self.names[decision.name])
        if isinstance(decision, RuleSet) and decision.has_fields:
            for outcome, result in zip(decision.outcomes, decision.results, strict=True):
                path = f"{node}.{symbols.namespace.get_field(outcome.name)}"
                symbols.add_name(result.name, path, node)

    def _add_decision(self, decision: Decision) -> None:
        symbols, body = self.symbols, decision.innermost
        gives_records = isinstance(body, FormulaDecision) and body.has_fields
        symbols.start_decision(decision.uses, gives_records=gives_records)
        writer = FormulaWriter.from_symbols(symbols)
        builder = NodeBuilder(writer, symbols.scope, self.names)
        if isinstance(decision, RuleSet):
            nodes = self._create_table_nodes(builder, decision)
        else:
            text = self._format_loops(writer, symbols.scope, decision)
            node = builder.create_node(decision.name, decision.results[0], text)
            nodes = [describe_node(node, decision, decision.results[0].places)]
        symbols.nodes += nodes
        if writer.refusals:
            self.refusals += writer.refusals
            self.refusal_requires += (*node.requires for node in nodes)
            if isinstance(decision, RuleSet):
                self.refusal_requires += (node.name for node in nodes)

    def _create_table_nodes(self, builder: NodeBuilder, ruleset: RuleSet) -> list[Node]:
        nodes = [*builder.create_table_nodes(ruleset)]
        if self.knowledge.is_document:
            nodes += builder.create_refusal_nodes(ruleset)
        return nodes

    def _format_loops(self, writer: FormulaWriter, scope: Scope, decision: Decision) -> str:
        """Return the FEEL of `decision` in `scope`: a `for` for each `for_each` around its body."""
        if isinstance(decision, FormulaDecision):
            formula = decision.formula
            return writer.format(scope.parse(formula.text), formula.canonical_form[1])
        if isinstance(decision, RuleSet):
            return self._format_table_call(writer, scope, decision)
        assert isinstance(decision, ForEach)
        source = decision.iteration.source
        path = make_name(source.removeprefix(f"{scope.source}.") if scope.source else source)
        items, item = writer.format(path), require_list(writer.lower(path), "").item
        item_scope = self.symbols.scope.enter_list(source)
        locals, local = writer.locals.add("item")
        names = {**writer.names}
        if not isinstance(item, RecordValue) or "item" not in self.symbols.paths:
            names["item"] = local
        fields = item.fields if isinstance(item, RecordValue) else {}
        names |= {key: format_path(locals, local, item, key) for key in fields}
        # The results of other loops over this list, unless they are fields of the item.
        loops = self.symbols.list_loops().items()
        siblings = [x for x, y in loops if f"{y}.".startswith(f"{source}.") and x not in fields]
        bindings, index = {}, ""
        if siblings:
            locals, index = locals.add("i")
            bindings[local] = f"{enclose(items)}[{index}]"
            for name in siblings:
                locals, names[name] = locals.add(name)
                bindings[names[name]] = f"{enclose(writer.format(make_name(name)))}[{index}]"
        inner = FormulaWriter(self.symbols, Lowering(item_scope), locals, [], names)

        def format_loop(body: str) -> str:
            if not siblings:
                return snippets.format_for(local, items, body)
            entry = f"{format_context(bindings | {'result': body})}.result"
            return snippets.format_positions(index, items, entry)

        text = format_loop(self._format_loops(inner, item_scope, decision.body))
        writer.forward_refusals(inner, lambda x: f"list contains({format_loop(x)}, true)")
        return text

    def _format_table_call(self, writer: FormulaWriter, scope: Scope, ruleset: RuleSet) -> str:
        """Add `ruleset` as a business knowledge model, and return its call for one item."""
        symbols, namespace = self.symbols, self.symbols.namespace
        outer_requires = symbols.take_required()
        name = namespace.create_name(f"{ruleset.name} of item")
        names = {key: namespace.create_name(f"item {key}") for key in list_names([ruleset])}
        builder = NodeBuilder(writer._replace(refusals=[]), scope, names)
        nodes = self._create_table_nodes(builder, ruleset)
        own = {node.name for node in nodes}
        required = dict.fromkeys(*node.requires for node in nodes)
        calendars = (node.name for node in self.knowledge.calendars.values())
        callees = {*KNOWLEDGE_MODELS, *self.knowledge.models, *calendars, *own}
        variables = [x for x in required if x not in callees]
        parameters = [*sorted(writer.locals.taken - Locals(namespace).taken), *variables]
        result, refusals = _format_result(writer.locals, ruleset, names), builder.writer.refusals
        self.knowledge.models[name] = _create_knowledge_model(
            name, parameters, nodes, result, refusals
        )
        symbols.require(*outer_requires, *variables, name)
        call = f"{name}({', '.join(parameters)})"
        if refusals:
            writer.refusals.append(f"{call}.refused")
        return f"{call}.result" if refusals else call


def _format_result(scope: Locals, decision: Decision, names: Mapping[str, str]) -> str:
    """Return the outcome of `decision`, which several nodes may give a field each."""
    parts = {x.removeprefix(f"{decision.name}."): names[x] for x in list_node_names(decision)}
    return scope.format_record(parts) if len(parts) > 1 else names[decision.name]


def _list_length_tests(scope: Locals, text: str, shape: Shape) -> Iterator[str]:
    """Yield the conditions under which a list in `text` has a length that `shape` refuses."""
    tests: list[str] = []
    if isinstance(shape, RecordShape):
        for key, field in shape.fields.items():
            tests += _list_length_tests(scope, f"{text}.{scope.namespace.get_field(key)}", field)
    elif isinstance(shape, ListShape):
        if shape.min_items:
            tests.append(f"count({text}) < {shape.min_items}")
        if shape.max_items < MAX_ITEM_COUNT:
            tests.append(f"count({text}) > {shape.max_items}")
        inner, item = scope.add("item")
        tests += (
            snippets.format_some(item, text, x) for x in _list_length_tests(inner, item, shape.item)
        )
    for test in tests:
        is_optional = not isinstance(shape, str) and shape.optional
        yield f"if {text} = null then false else {test}" if is_optional else test
