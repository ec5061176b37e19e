"""Rules as DMN decision tables, with the decisions that make every engine agree on their result."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from msgspec.structs import replace

from rulegen.datatypes import Attribute
from rulegen.export.dmn.elements import Node, Output, Row, Table, describe_attribute, get_type_ref
from rulegen.export.dmn.feel import format_unary_tests
from rulegen.export.dmn.formulas import FormulaWriter
from rulegen.export.dmn.list_formulas import OPERATORS
from rulegen.export.dmn.snippets import join_alternatives
from rulegen.export.evidence import format_exported_note
from rulegen.export.rows import get_default_rule, list_tested_columns
from rulegen.expr.comparison import Comparison, lower_region
from rulegen.expr.parsing.printer import format_literal
from rulegen.expr.parsing.syntax import make_name
from rulegen.expr.scopes.scope import Scope
from rulegen.expr.typed_ast import Formula, StaticType
from rulegen.frontend.dmn.engines import is_portable_ranking
from rulegen.frontend.dmn.feel import no_match
from rulegen.model import Decision, MultiHit, Rule, RuleSet
from rulegen.model.rule_sets import get_row_places


def describe_node(node: Node, decision: Decision, places: int | None = None) -> Node:
    extension = node.extension | {"title": decision.label, "places": places}
    return replace(node, extension=extension, note=decision.note)


def list_node_names(decision: Decision) -> list[str]:
    """Return the names that `NodeBuilder` needs for `decision`: its own, or each result's."""
    if not (isinstance(decision, RuleSet) and is_split(decision)):
        return [decision.name]
    return [result.name for result in decision.results]


class NodeBuilder:
    """Creates the nodes of one decision in `scope`. `names` has the FEEL name of each."""

    def __init__(self, writer: FormulaWriter, scope: Scope, names: Mapping[str, str]) -> None:
        self.writer, self.scope, self.names = writer, scope, names
        self._row_refusals: dict[str, list[str]] = {}

    def create_node(self, name: str, result: Attribute | None, logic: Table | str) -> Node:
        """Return the decision `name`. It requires what was written since the last one."""
        return Node(
            tag="decision",
            name=self.names[name],
            type=get_type_ref(result, self._find_kind(result)) if result else "",
            components=logic.outputs if isinstance(logic, Table) and not result else (),
            requires=self.writer.symbols.take_required(),
            logic=logic,
            extension={"name": name if name != self.names[name] else None},
        )

    def _find_kind(self, result: Attribute) -> StaticType | None:
        owner = self.writer.symbols.model.owners.get(result.name)
        kinds = zip(owner.results, owner.static_types, strict=True) if owner else ()
        return next((kind for x, kind in kinds if x.name == result.name), None)

    def create_refusal_nodes(self, ruleset: RuleSet) -> Iterator[Node]:
        """Add to the writer's refusals those of the rows of `ruleset`, and of its gaps."""
        refusals, symbols = self.writer.refusals, self.writer.symbols
        if not self._row_refusals and not any(kind.optional for kind in ruleset.row_types):
            if ruleset.rejects_gaps:
                refusals.append(f"{self.names[list_node_names(ruleset)[0]]} = null")
            return
        if not (self._row_refusals or ruleset.rejects_gaps):
            return
        # The result cannot tell a refusal from a blank, so a second table does.
        columns, default = self._list_columns(ruleset), get_default_rule(ruleset)
        name = symbols.namespace.create_name(f"{ruleset.name} refusals")
        outputs = {}
        for rule in ruleset.rules:
            for i in range(len(ruleset.outcomes)):
                self._format_output(ruleset, rule, i)
            outputs[rule.id] = join_alternatives(self._row_refusals.get(rule.id, ())) or "false"
        rows = [
            replace(self._create_row(ruleset, rule, columns, ()), outputs=[outputs[rule.id]])
            for rule in ruleset.rules
            if rule is not default
        ]
        output = Output(name, "boolean", "", outputs[default.id] if default else "", {"label": ""})
        table = Table("RULE ORDER", "", self._describe_inputs(columns), [output], rows, {})
        yield Node(tag="decision", name=name, requires=symbols.take_required(), logic=table)
        first = f"flatten([{name}, [null]])[1]"
        is_multiple = isinstance(ruleset, MultiHit)
        refusals.append(
            f"list contains(flatten([{name}]), true)" if is_multiple else f"{first} = true"
        )
        if ruleset.rejects_gaps:
            refusals.append(f"{first} = null")

    def create_table_nodes(self, decision: RuleSet) -> Iterator[Node]:
        name, first = decision.name, decision.results[0]
        if not is_split(decision):
            table = self._create_table(decision, range(len(decision.outcomes)), name)
            node = self.create_node(name, None if decision.results[1:] else first, table)
            yield from self._split_matches(describe_node(node, decision), decision)
            return
        for i, result in enumerate(decision.results):
            name = result.name if result.places is None else f"{result.name} unrounded"
            total = self.create_node(name, result, self._create_table(decision, [i], name))
            if result.places is None:
                yield from self._split_matches(describe_node(total, decision), decision)
                continue
            yield from self._split_matches(total, decision)
            text = f"round({total.name}, {result.places})"
            if decision.static_types[i].optional:
                text = f"if {total.name} = null then null else {text}"
            self.writer.symbols.require(total.name, "round")
            yield describe_node(
                self.create_node(result.name, result, text), decision, result.places
            )

    def _split_matches(self, node: Node, ruleset: RuleSet) -> list[Node]:
        """Return `node`, or else a RULE ORDER table and an expression that reduces its matches."""
        table = node.logic
        assert isinstance(table, Table)
        if not needs_match_table(ruleset):
            return [node]
        name = f"{node.name}_matches"
        while name in self.writer.symbols.namespace.used:
            name += "_"
        self.writer.symbols.namespace.used.add(name)
        if table.aggregation:
            template = no_match.AGGREGATE_TEMPLATE
        elif table.outputs[0].default:
            template = no_match.FLATTEN_TEMPLATE
        else:
            template = no_match.NULL_TO_EMPTY_TEMPLATE
        text = template.format(table=name, function=ruleset.hit_policy)
        matches = replace(table, hit_policy="RULE ORDER", aggregation="")
        return [
            Node(tag="decision", name=name, requires=node.requires, logic=matches),
            replace(node, is_collection=not table.aggregation, requires=[name], logic=text),
        ]

    def _create_table(self, ruleset: RuleSet, indexes: Sequence[int], table_name: str) -> Table:
        """Return the table of the decision `table_name`, with the outputs at `indexes`."""
        columns = self._list_columns(ruleset)
        inputs = self._describe_inputs(columns)
        if ruleset.hit_policy == "count":
            return self._create_count_table(ruleset, columns, table_name)
        default = get_default_rule(ruleset)
        rules = ruleset.rules[:-1] if default else ruleset.rules
        ranked = _find_ranked_outputs(ruleset, rules) if ruleset.hit_policy == "priority" else ()
        get_field, outputs = self.writer.symbols.namespace.get_field, []
        output_names = [get_field(outcome.name) for outcome in ruleset.outcomes]
        for i in indexes:
            outcome, result = ruleset.outcomes[i], ruleset.results[i]
            name = output_names[i] if indexes[1:] else self.names[table_name]
            # Under PRIORITY, to list an output's values is to rank them.
            is_closed = bool(result.values) and result.unknown != "other"
            values: list[object] = []
            if i in ranked or (is_closed and ruleset.hit_policy != "priority"):
                values += result.values or map(outcome.to_value, outcome.values)
            if values and any(x.labels[i] is None for x in ruleset.result_terms):
                values.append(None)
            fallback = "0" if ruleset.hit_policy == "sum" else ""
            if default:
                fallback = self._format_output(ruleset, default, i)
            extension = describe_attribute(outcome.attribute) | {
                "name": outcome.name if indexes[1:] and name != outcome.name else None,
                "places": None if _is_rounded(ruleset, i) else result.places,
            }
            type = get_type_ref(outcome.attribute, ruleset.row_types[i])
            allowed = ", ".join(map(format_literal, values))
            outputs.append(Output(name, type, allowed, fallback, extension))
        hit_policy, aggregation = ruleset.hit_policy.upper(), ""
        if _is_aggregation(ruleset):
            hit_policy, aggregation = "COLLECT", hit_policy
        return Table(
            "FIRST" if hit_policy == "PRIORITY" and not ranked else hit_policy,
            aggregation,
            inputs,
            outputs,
            [self._create_row(ruleset, rule, columns, indexes) for rule in rules],
            {"gaps": ruleset.gaps if ruleset.gaps != "error" else None},
        )

    def _create_count_table(
        self, ruleset: RuleSet, columns: Sequence[Attribute], table_name: str
    ) -> Table:
        """Return a `count` table as a sum of ones, with each rule's outcome in its description.

        Under COUNT, Drools counts equal outputs once, and Camunda 8 returns null for no match.
        """
        rows = []
        for rule in ruleset.rules:
            row = self._create_row(ruleset, rule, columns, ())
            note = f"{rule.result}: {row.note}" if row.note else str(rule.result)
            rows.append(replace(row, outputs=["1"], note=note))
        name, label = self.names[table_name], ruleset.outcomes[0].attribute.label
        output = Output(name, "number", "", "0", {"type": "integer", "label": label})
        return Table("COLLECT", "SUM", self._describe_inputs(columns), [output], rows, {})

    def _describe_inputs(self, columns: Iterable[Attribute]) -> list[tuple[str, str, str]]:
        types = self.scope.types
        return [
            (self.writer.format(make_name(x.name)), get_type_ref(x, types.get(x.name)), x.title)
            for x in columns
        ]

    def _list_columns(self, ruleset: RuleSet) -> list[Attribute]:
        used = list_tested_columns(ruleset)
        return [self.scope.attributes[name] for name in ruleset.columns if name in used]

    def _create_row(
        self, ruleset: RuleSet, rule: Rule, columns: Iterable[Attribute], indexes: Iterable[int]
    ) -> Row:
        tests = {column.name: "-" for column in columns}
        for condition in rule.conditions:
            if isinstance(test := condition.attribute, Comparison):
                cell = self.scope.parse(test.cells[condition.values.list_indexes()[0]], test.column)
                tests[test.column] = self.writer.format_cell(cell, test.column)
            else:
                tests[test.name] = format_unary_tests(test, condition.values)
        outputs = [self._format_output(ruleset, rule, i) for i in indexes]
        return Row(rule.id, [*tests.values()], outputs, format_exported_note(rule))

    def _format_output(self, ruleset: RuleSet, rule: Rule, i: int) -> str:
        if isinstance(label := rule.result.labels[i], Formula):
            places = get_row_places(ruleset.hit_policy, ruleset.results[i].places)
            node, writer = self.scope.parse(label.text), self.writer._replace(refusals=[])
            if any(x.operator in OPERATORS for x in node.walk()):  # A range may rely on the cells.
                tested = {k: x for k, x in rule.region.items() if k in self.scope.attributes}
                facts = lower_region(tested, self.scope.attributes)
                writer = writer._replace(lowering=writer.lowering.assume(facts))
            text = writer.format(node, places)
            if writer.refusals:
                self._row_refusals.setdefault(rule.id, []).extend(writer.refusals)
            return text
        return format_literal(ruleset.outcomes[i].to_value(label))


def needs_match_table(ruleset: RuleSet) -> bool:
    """Return whether engines disagree on the result of `ruleset` as a single DMN table.

    If no rule matches, Drools and Camunda 8 return null or the bare default instead of a list.
    Both fail to aggregate a null output, and Camunda 8 aggregates only numbers.
    """
    if ruleset.hit_policy in {"sum", "min", "max"}:
        return any(kind.optional or kind.type.is_temporal for kind in ruleset.row_types)
    return ruleset.hit_policy == "collect"


def _is_aggregation(ruleset: RuleSet) -> bool:
    return isinstance(ruleset, MultiHit) and ruleset.hit_policy != "collect"


def _is_rounded(ruleset: RuleSet, i: int) -> bool:
    """Return whether output `i` is a rounded aggregate, which needs a separate decision."""
    return _is_aggregation(ruleset) and ruleset.results[i].places is not None


def is_split(ruleset: RuleSet) -> bool:
    """Return whether `ruleset` needs several decisions. DMN can aggregate only one output."""
    return _is_aggregation(ruleset) and (len(ruleset.outcomes) > 1 or _is_rounded(ruleset, 0))


def _find_ranked_outputs(ruleset: RuleSet, rules: Sequence[Rule]) -> Sequence[int]:
    """Return the indexes of outputs whose value lists rank `rules` in their current order."""
    orders = [[*outcome.values, None] for outcome in ruleset.outcomes]
    rankable = [
        i
        for i, outcome in enumerate(ruleset.outcomes)
        if all(result.labels[i] in orders[i] for result in ruleset.result_terms)
        and is_portable_ranking(map(outcome.to_value, outcome.values))
    ]
    for indexes in (rankable, *combinations(rankable, 1), *combinations(rankable, 2)):
        ranks = [[orders[i].index(rule.result.labels[i]) for i in indexes] for rule in rules]
        if ranks == sorted(ranks):
            return indexes
    return ()
