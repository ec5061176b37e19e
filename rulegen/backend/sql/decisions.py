"""Compiles decisions to columns of one graph, in the scope of a row, an item or a call."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from itertools import batched
from typing import Any, Self

from msgspec.structs import replace

from rulegen.backend.sql.arithmetic import Value
from rulegen.backend.sql.bounds import Bounds
from rulegen.backend.sql.collected import Collected, Item
from rulegen.backend.sql.dialects import Dialect, escape_comment
from rulegen.backend.sql.formulas import FormulaCompiler
from rulegen.backend.sql.graph import GROUP_SIZE, Node, escape_braces
from rulegen.backend.sql.lists.loops import Loop
from rulegen.backend.sql.searches import SearchBuilder, get_exact_lookup, is_searched
from rulegen.datatypes.types import BOOLEAN, INTEGER, TEXT, DataType
from rulegen.expr.comparison import Comparison
from rulegen.expr.ir import Intrinsic, IrExpression, find_common_type
from rulegen.model import (
    Decision,
    ForEach,
    FormulaDecision,
    Model,
    MultiHit,
    Rule,
    RuleSet,
    SingleHit,
)
from rulegen.model.quality.provenance import format_citation, format_headline

_MIN_SHARED_SHAPE_COUNT = 8
"""From this many rows whose formulas differ only in constants, the formula is written once."""
_MIN_ARRAY_LENGTH = 1000
"""From this many such rows, each constant is read from an array."""
_MAX_CALL_COUNT = 2000
"""The most calls with distinct arguments. Each level of functions can multiply their count."""


def describe_gap(model: Model, ruleset: RuleSet) -> str:
    owner = f" of {ruleset.name}" if len(model.decisions) > 1 or model.functions else ""
    return f"no rule{owner} covers this row"


class DecisionCompiler(FormulaCompiler):
    """Compiles the decisions of one scope of the policy `model`."""

    def __init__(self, model: Model, dialect: Dialect) -> None:
        super().__init__(dialect)
        self.model, self.searches = model, SearchBuilder(self.graph, dialect)
        self._calls: dict[Hashable, DecisionCompiler] = {}
        """The scope of each call in the whole graph, by its function and arguments."""
        self._clear_decisions()

    def _clear_decisions(self) -> None:
        self.errors: list[Node] = []
        self.rule_indexes: dict[str, Node] = {}
        """For each single-hit table, the number of the rule that decided."""
        self.conditions: dict[str, list[Node]] = {}
        """For each other table, where each rule applies."""
        self.bodies: dict[str, tuple[Loop[Any], DecisionCompiler]] = {}
        """For each `for_each` decision, its loop and the scope of an item."""

    def bind_names(self, variables: Mapping[str, Value]) -> Self:
        inner = super().bind_names(variables)
        inner._clear_decisions()
        return inner

    def compile_model(self, model: Model) -> None:
        """Compile the policy or the function `model`, whose inputs are among the variables."""
        for task in model.schedule:
            if isinstance(task, Decision):
                self._compile_decision(task)
                continue
            condition = self.compile(task.formula.term)
            message = self.build_constant(task.message).node
            error = self.build_if(self.graph.negate(condition.node), message)
            self.errors += [*condition.errors, error]

    def _compile_decision(self, decision: Decision) -> None:
        if isinstance(decision, FormulaDecision):
            for index, term in enumerate(decision.terms):
                value = self.compile(term, decision.static_types[index].data_type)
                self._define(decision, index, value, format_headline(decision))
        elif isinstance(decision, ForEach):
            self._compile_for_each(decision)
        elif isinstance(decision, SingleHit) and is_searched(decision):
            self._compile_searched(decision)
        elif isinstance(decision, SingleHit):
            self._compile_single_hit(decision)
        elif isinstance(decision, MultiHit):
            self._compile_multi_hit(decision)

    def _define(self, decision: Decision, index: int, value: Value, comment: str) -> None:
        """Make `value` the column of the result of `decision` at `index`."""
        self.errors += value.errors
        name, type = decision.results[index].name, decision.static_types[index].data_type
        column = self.graph.add_column(name, value.node, type, comment)
        self.variables[name] = Value(column, value.bounds)
        self.collected.pop(name, None)

    # Other scopes

    def _compile_for_each(self, decision: ForEach) -> None:
        iteration, variables = decision.iteration, {}
        loop = self.lists.open_loop(self.get_variable(iteration.column).node)
        for name, term in iteration.invariants.items():
            value = self.compile(term)
            self.errors += value.errors
            variables[name] = value._replace(errors=())
        for name, column in iteration.items.items():
            items = self.get_variable(column)
            variables[name] = Value(loop.bind(items.node), items.bounds)
        inner = self.bind_names(variables)
        inner._compile_decision(decision.body)
        self.bodies[decision.name] = loop, inner
        for result in decision.results:
            entry = inner.get_variable(result.name)
            items_node = self.set_list_name(loop.collect(entry.node), result.name)
            self.variables[result.name] = Value(items_node, entry.bounds)
        self.errors += self.find_first_error(loop, [*dict.fromkeys(inner.errors)])

    def compile_call(self, term: IrExpression) -> Value:
        """Inline the function, once for all calls that have the same arguments."""
        function, result = term.value
        types = (kind.data_type for kind in function.input_types.values())
        arguments = [*map(self.compile, term.operands, types, strict=True)]
        key = function, *(argument.node for argument in arguments)
        if key not in self._calls:
            if len(self._calls) >= _MAX_CALL_COUNT:
                raise self.dialect.build_error(
                    f"more than {_MAX_CALL_COUNT:,} calls of functions, such as {function.name}",
                    "Each is written out in full. Call the function in a `for` or a `for_each`.",
                )
            values = (argument._replace(errors=()) for argument in arguments)
            inner = self.bind_names(dict(zip(function.input_types, values, strict=True)))
            inner.compile_model(function.model)
            self._calls[key] = inner
        inner = self._calls[key]
        errors = self.merge_errors([*(argument.errors for argument in arguments), inner.errors])
        return inner.get_variable(result)._replace(errors=errors)

    # Tables

    def _compile_condition(self, ruleset: RuleSet, rule: Rule) -> Node:
        """Return where `rule` matches. Python evaluates its comparisons for every record."""
        for condition in rule.conditions:
            if isinstance(condition.attribute, Comparison):
                self.errors += self.compile(condition.attribute.formula.term).errors
        return self.compile(ruleset.build_match_term(rule)).node

    def _report_gap(self, ruleset: RuleSet, condition: Node) -> None:
        message = self.build_constant(describe_gap(self.model, ruleset))
        self.errors.append(self.build_if(condition, message.node))

    def _build_first_match(self, type: DataType, rows: Sequence[tuple[Rule, Node, Node]]) -> Node:
        """Return a CASE with a cited WHEN for each rule, condition and result in `rows`."""
        branches = (
            f"\n      -- {escape_braces(escape_comment(format_citation([rule])))}"
            f"\n      WHEN {{{2 * i}:0}} THEN {{{2 * i + 1}:0}}"
            for i, (rule, _, _) in enumerate(rows)
        )
        operands = [*nodes for _, *nodes in rows]
        return self.graph.add(f"CASE{''.join(branches)}\n    END", type, *operands)

    def _compile_single_hit(self, ruleset: SingleHit) -> None:
        graph, rules, comment = self.graph, ruleset.rules, format_headline(ruleset)
        conditions = [self._compile_condition(ruleset, rule) for rule in rules]
        numbers = [graph.add(str(i + 1), INTEGER) for i in range(len(rules))]
        rows = [*zip(rules, conditions, numbers, strict=True)]
        # Only comparisons add columns for each rule, which grouping lets the steps drop again.
        groups = batched(rows, GROUP_SIZE if ruleset.comparisons else len(rows), strict=False)
        matches = [self._build_first_match(INTEGER, group) for group in groups]
        for match in matches:
            match.is_partial = len(matches) > 1
        index = self._define_rule_index(ruleset, graph.add_coalesce(matches))
        for position, kind in enumerate(ruleset.static_types):
            type = kind.data_type
            terms = [ruleset.result_terms[rule.result][position] for rule in rules]
            if ruleset.formulas or len(ruleset.results) > 1:
                value = self._select_result(index, type, dict(enumerate(terms, 1)))
                self._define(ruleset, position, value, "")
                continue
            values = [self.compile(term, type) for term in terms]
            rows = [*zip(rules, conditions, (value.node for value in values), strict=True)]
            bounds = Bounds.merge(value.bounds for value in values)
            value = Value(self._build_first_match(type, rows), bounds)
            self._define(ruleset, position, value, comment)

    def _define_rule_index(self, ruleset: SingleHit, number: Node) -> Node:
        """Make a column of `number`, which is that of the deciding rule, or NULL in a gap."""
        comment = format_headline(ruleset)
        index = self.graph.add_column(f"{ruleset.name} rule", number, INTEGER, comment)
        self.rule_indexes[ruleset.name] = index
        if ruleset.rejects_gaps:
            self._report_gap(ruleset, self.graph.add_test("{0} IS NULL", index))
        return index

    def _compile_searched(self, ruleset: SingleHit) -> None:
        numbers = {rule.id: number for number, rule in enumerate(ruleset.rules, 1)}
        columns = [self.get_variable(name).node for name in ruleset.by_name]
        if lookup := get_exact_lookup(ruleset):
            matches = [self.searches.search_keys(lookup, columns, numbers)]
            rows = []
            for rule in lookup.fallback.rules:
                condition = self._compile_condition(ruleset, rule)
                rows.append((rule, condition, self.graph.add(str(numbers[rule.id]), INTEGER)))
            matches += [self._build_first_match(INTEGER, rows)] if rows else []
        else:
            matches = [self.searches.search_ladder(ruleset, columns[0], numbers)]
        index = self._define_rule_index(ruleset, self.graph.add_coalesce(matches))
        for position, kind in enumerate(ruleset.static_types):
            terms = [ruleset.result_terms[rule.result][position] for rule in ruleset.rules]
            self._define(ruleset, position, self._select_searched(index, kind.data_type, terms), "")

    def _select_searched(self, index: Node, type: DataType, terms: Sequence[IrExpression]) -> Value:
        """Return what `_select_result` does, with the constants among `terms` in an array."""
        constants = [term.value if term.operator is Intrinsic.CONSTANT else None for term in terms]
        formulas = {n: x for n, x in enumerate(terms, 1) if x.operator is not Intrinsic.CONSTANT}
        values = [self._select_result(index, type, formulas)] if formulas else []
        if present := [constant for constant in constants if constant is not None]:
            node = self.searches.select_constant(index, type, constants)
            bounds = (
                Bounds.merge(map(Bounds.from_constant, present)) if type.is_numeric else Bounds()
            )
            values.append(Value(node, bounds))
        if not values:
            return self.build_constant(None, type)
        node = self.graph.add_coalesce([value.node for value in values])
        return Value(node, Bounds.merge(value.bounds for value in values), values[0].errors)

    def _select_result(
        self, index: Node, type: DataType, terms: Mapping[int, IrExpression]
    ) -> Value:
        """Return the value of the term in `terms` whose rule number is `index`."""
        shapes: dict[Hashable, dict[int, IrExpression]] = defaultdict(dict)
        compute_shape = _make_shape_function()
        for number, term in terms.items():
            shapes[compute_shape(term) if term.operands else None][number] = term
        branches: list[tuple[Sequence[int], Value]] = []
        for shape, rows in shapes.items():
            if shape is not None and len(rows) >= _MIN_SHARED_SHAPE_COUNT:
                branches.append(([*rows], self.compile(self._merge_terms(index, rows))))
            else:
                branches += (([number], self.compile(term, type)) for number, term in rows.items())
        errors = [(rows, self.combine_errors(x.errors)) for rows, x in branches if x.errors]
        return Value(
            self.build_lookup(index, type, [(rows, value.node) for rows, value in branches]),
            Bounds.merge(value.bounds for _, value in branches),
            (self.build_lookup(index, TEXT, errors),) if errors else (),
        )

    def _merge_terms(self, index: Node, rows: dict[int, IrExpression]) -> IrExpression:
        """Return one term for `rows` of one shape, whose constants are looked up by `index`."""

        @cache
        def merge(*terms: IrExpression) -> IrExpression:
            first = terms[0]
            if all(term == first for term in terms):
                return first
            if first.operands:
                operands = zip(*(term.operands for term in terms), strict=True)
                return replace(first, operands=tuple(merge(*x) for x in operands), ideal=None)
            type, values = find_common_type(*(x.type for x in terms)), [*map(self.compile, terms)]
            branches = [([number], x.node) for number, x in zip(rows, values, strict=True)]
            if len(rows) >= _MIN_ARRAY_LENGTH:
                constants = dict(zip(rows, (term.value for term in terms), strict=True))
                array = [*map(constants.get, range(1, max(rows) + 1))]
                item = self.searches.select_constant(index, type, array)
                guard = f"CASE WHEN {{0}} <= {len(array)} THEN {{1:0}} END"
                lookup = self.graph.add(guard, type, index, item)
            else:
                lookup = self.build_lookup(index, type, branches)
            node = self.graph.add_column("constant", lookup, type)
            self.variables[node] = Value(node, Bounds.merge(value.bounds for value in values))
            return IrExpression(Intrinsic.NAME, type, value=node)

        return merge(*rows.values())

    def build_lookup(
        self, index: Node, type: DataType, branches: Sequence[tuple[Sequence[int], Node]]
    ) -> Node:
        """Return the result in `branches` whose rule numbers include `index`, or else NULL."""
        cases = []
        size = GROUP_SIZE if any(result.operands for _, result in branches) else len(branches)
        for group in batched(branches, size, strict=False):
            tests = (f"IN {tuple(rows)}" if len(rows) > 1 else f"= {rows[0]}" for rows, _ in group)
            lines = (f"\n      WHEN {{0}} {test} THEN {{{i}:0}}" for i, test in enumerate(tests, 1))
            results = (result for _, result in group)
            cases.append(self.graph.add(f"CASE{''.join(lines)}\n    END", type, index, *results))
            cases[-1].is_partial = len(group) < len(branches)
        return self.graph.add_coalesce(cases)

    def _compile_multi_hit(self, ruleset: MultiHit) -> None:
        conditions: list[Node] = []
        lists: list[list[Item]] = [[] for _ in ruleset.results]
        for rule in ruleset.rules:
            if rule is ruleset.default and conditions:
                conditions.append(self.graph.negate(self.graph.join("OR", BOOLEAN, conditions)))
            else:
                conditions.append(self._compile_condition(ruleset, rule))
            terms = ruleset.result_terms[rule.result]
            for items, term, kind in zip(lists, terms, ruleset.row_types, strict=True):
                value = self.compile(term, kind.type)
                items.append(Item(conditions[-1], value._replace(errors=())))
                if value.errors:
                    error = self.combine_errors(value.errors)
                    self.errors.append(self.build_if(conditions[-1], error))
        self.conditions[ruleset.name] = conditions
        has_match = self.build_match_test(ruleset)
        if ruleset.rejects_gaps:
            self._report_gap(ruleset, self.graph.negate(has_match))
        collected = {
            result.name: Collected(self, kind.type, items)
            for result, kind, items in zip(ruleset.results, ruleset.row_types, lists, strict=True)
        }
        self.collected |= collected
        rows = self.bind_names({})  # In it, a result's name remains the list and not the total.
        for position, total in enumerate(ruleset.aggregates):
            value = rows.compile(total.nullable_value, ruleset.static_types[position].type)
            if ruleset.blank_in_gaps and value.errors:
                error = self.build_if(has_match, self.combine_errors(value.errors))
                value = value._replace(errors=(error,))
            self._define(ruleset, position, value, format_headline(ruleset))

    def build_match_test(self, ruleset: RuleSet) -> Node:
        """Return where any rule of `ruleset` applies."""
        if isinstance(ruleset, SingleHit):
            return self.graph.add_test("{0} IS NOT NULL", self.rule_indexes[ruleset.name])
        return self.graph.join("OR", BOOLEAN, self.conditions[ruleset.name])


def _make_shape_function() -> Callable[[IrExpression], int]:
    """Return a function that is equal for two terms if they differ only in numeric constants."""
    shapes: dict[Hashable, int] = {}

    @cache
    def compute_shape(term: IrExpression) -> int:
        key: Hashable = term
        if term.operands:
            key = term.operator, term.type, term.value, *map(compute_shape, term.operands)
        elif term.operator is Intrinsic.CONSTANT and term.type.is_numeric:
            key = None
        return shapes.setdefault(key, len(shapes))

    return compute_shape
