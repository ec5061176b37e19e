"""Lowers a table, or learned rules, to a function.

It returns a pair of its value and the rules that applied: an id, or else what each gave by its id.
Within a function of the spec, which has no steps, it returns the value alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rulegen.backend import ir
from rulegen.backend.balancing import balance_ladders
from rulegen.backend.branching import Test, TreeFlattener, build_tests
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import make_literal
from rulegen.backend.lowering.formulas import FormulaLowering
from rulegen.backend.lowering.outcomes import PACK, read_result
from rulegen.backend.lowering.scopes import Scope
from rulegen.backend.lowering.symbols import Symbols
from rulegen.datatypes.regions import Region, intersect
from rulegen.datatypes.shapes import ListShape
from rulegen.datatypes.types import BOOLEAN, TEXT, DataType, ListType
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.model import Decision, MultiHit, Rule, RuleSet, SingleHit
from rulegen.model.quality.provenance import format_citation, format_evidence, format_headline

_MAX_CHAIN_LENGTH = 40
"""Parsers and linters take each `else if` for one more level, and recurse on it."""
_NULL = make_literal(None)


class RulesLowering:
    """Lowers tables and learned rules. `returns_rules` says whether they give the rules too."""

    def __init__(self, symbols: Symbols, formulas: FormulaLowering, returns_rules: bool) -> None:
        self.symbols, self.formulas, self.returns_rules = symbols, formulas, returns_rules
        self.rules: dict[str, list[tuple[Rule, ir.Expression]]] = {}
        self._subjects: dict[str, ir.Variable] = {}
        self._limit_types: Mapping[str, DataType] = {}
        self._conditions: dict[int, tuple[Test, ir.Expression]] = {}

    def lower_rules(
        self,
        ruleset: RuleSet,
        name: str,
        parameters: Mapping[str, ir.Variable],
        limit_types: Mapping[str, DataType],
    ) -> ir.Function:
        """Return the function `name`. `parameters` holds each of `ruleset.parameters`."""
        symbols = self.symbols
        scope = Scope.from_parameters(ruleset.name, parameters, symbols.reserved)
        self._subjects, self._limit_types, self._conditions = dict(parameters), limit_types, {}
        preamble = [*self._declare_comparisons(ruleset, scope)]
        values = {key: self._pack(ruleset, x, scope) for key, x in ruleset.result_terms.items()}
        self.rules[ruleset.name] = [(rule, values[rule.result]) for rule in ruleset.rules]
        if isinstance(ruleset, MultiHit):
            hits = scope.allocate("hits", symbols.get_rules_type(ruleset))
            preamble.append(ir.Declare([hits], ir.Apply(hits.type, Operation.MAKE_MAP)))
            body = [*self._lower_multi_hit(ruleset, hits, scope)]
        else:
            assert isinstance(ruleset, SingleHit)
            body = self._lower_single_hit(ruleset)
        return_type, doc = self.get_return_type(ruleset), [format_headline(ruleset)]
        return ir.Function(name, [*parameters.values()], return_type, doc, body, preamble)

    def get_return_type(self, decision: Decision) -> DataType:
        type = self.symbols.get_outcome_type(decision)
        if self.returns_rules and isinstance(decision.innermost, RuleSet):
            return ir.TupleType((type, self.symbols.get_rules_type(decision)))
        return type

    def _declare_comparisons(self, ruleset: RuleSet, scope: Scope) -> Iterator[ir.Statement]:
        for comparison in ruleset.comparisons:
            type = ir.make_nullable(BOOLEAN, comparison.optional)
            self._subjects[comparison.name] = variable = scope.allocate(comparison.label, type)
            value = self.formulas.lower_expression(comparison.formula.term, scope)
            yield ir.Declare([variable], value)

    def _pack(self, ruleset: RuleSet, terms: Sequence[IrExpression], scope: Scope) -> ir.Expression:
        struct = self.symbols.structs.get(ruleset.name)
        term = IrExpression(PACK, struct, tuple(terms)) if struct else terms[0]
        return self.formulas.lower_expression(term, scope)

    def _make_return(
        self, type: DataType, outcome: ir.Expression, rules: ir.Expression, comment: str = ""
    ) -> ir.Return:
        if self.returns_rules:
            outcome = ir.Apply(type, Operation.MAKE_TUPLE, [outcome, rules])
        return ir.Return(outcome, comment)

    def _lower_gap(self, ruleset: RuleSet, rules: ir.Expression) -> ir.Statement:
        if ruleset.gaps == "blank":
            return self._make_return(self.get_return_type(ruleset), _NULL, rules)
        return ir.Raise(ir.Apply(ir.ERROR, Operation.GAP_ERROR))

    def _lower_single_hit(self, ruleset: SingleHit) -> list[ir.Statement]:
        type = self.get_return_type(ruleset)
        describe = format_evidence if self.returns_rules else lambda rule: format_citation([rule])
        answers = {
            rule.id: self._make_return(type, value, ir.Literal(TEXT, rule.id), describe(rule))
            for rule, value in self.rules[ruleset.name]
        }
        gap_answer = self._lower_gap(ruleset, make_literal(""))

        def make_answer(rules: Sequence[Rule]) -> ir.Statement:
            return answers[rules[0].id] if rules else gap_answer

        def make_if(tests: Sequence[Test], body: list[ir.Statement]) -> ir.Statement:
            return ir.If(self._lower_tests(tests), body)

        lookup, statements = ruleset.lookup, list[ir.Statement]()
        if lookup:
            cases = {lookup.decode_key(key): answers[x.id].value for key, x in lookup.rules.items()}
            statements.append(ir.Switch([self._subjects[name] for name in ruleset.by_name], cases))
        tree = lookup.fallback if lookup else balance_ladders(ruleset.tree, ruleset.by_name)
        flattener = TreeFlattener(ruleset, make_if, make_answer, by_rule=True, tree=tree)
        return statements + flattener.flatten(tree, ruleset.domain)

    def _lower_multi_hit(
        self, ruleset: MultiHit, hits: ir.Variable, scope: Scope
    ) -> Iterator[ir.Statement]:
        yield from self._lower_hits(ruleset, hits)
        if ruleset.has_gaps:
            yield ir.If(ir.make_test(Operation.IS_EMPTY, hits), [self._lower_gap(ruleset, hits)])
        row_type = self.symbols.get_row_type(ruleset)
        rows = ir.Apply(ir.IterableType(row_type), Operation.GET_VALUES, [hits])
        outcome: ir.Expression = ir.Apply(ListType(row_type), Operation.TO_LIST, [rows])
        if ruleset.aggregates:
            # In an aggregate, the name of a result stands for the list that it is made from.
            shape = ListShape(name=ruleset.name, item=ruleset.shape)
            columns = {x.name: read_result(rows, shape, x.name) for x in ruleset.results}
            terms = [aggregate.nullable_value for aggregate in ruleset.aggregates]
            scope = replace(scope, names={**scope.names, **columns})
            outcome = self._pack(ruleset, terms, scope)
        match outcome:
            case ir.Apply(type, Operation.SUM_INTEGERS, operands) if not ruleset.formulas:
                outcome = ir.Apply(type, Operation.SUM_LITERALS, operands)
        yield self._make_return(self.get_return_type(ruleset), outcome, hits)

    def _lower_hits(self, ruleset: MultiHit, hits: ir.Variable) -> Iterator[ir.Statement]:
        """Yield a test of each rule. Neighbours that exclude each other form an `else if` chain."""
        chain: list[Region] = []
        remaining = dict(ruleset.domain)
        for rule, value in self.rules[ruleset.name]:
            store = ir.Store(hits, rule.id, value, format_evidence(rule))
            overlaps = any(intersect(rule.region, region) is not None for region in chain)
            if overlaps or len(chain) == _MAX_CHAIN_LENGTH:
                chain, remaining = [], dict(ruleset.domain)
            if rule is ruleset.default:
                yield ir.If(ir.make_test(Operation.IS_EMPTY, hits), [store])
            elif rule.region:
                # The last of some bands has nothing left to test, so it repeats its own limits.
                is_last = any(not remaining[name] - values for name, values in rule.region.items())
                tests = build_tests(ruleset, rule.region, None if is_last else remaining)
                yield ir.If(self._lower_tests(tests), [store], is_chained=bool(chain))
                chain.append(rule.region)
                if len(rule.region) == 1:
                    ((name, values),) = rule.region.items()
                    remaining[name] -= values
            else:
                yield store

    def _lower_tests(self, tests: Sequence[Test]) -> ir.Expression:
        conditions = self._conditions
        for test in tests:
            if id(test) not in conditions:
                conditions[id(test)] = test, self._lower_test(test)
        return ir.join_tests(Intrinsic.AND, [conditions[id(test)][1] for test in tests])

    def _lower_test(self, test: Test) -> ir.Expression:
        name = test.attribute.name
        subject = self._subjects[name]
        if test.spans:
            spans = [ir.InRange(BOOLEAN, subject, s, self._limit_types[name]) for s in test.spans]
            condition = ir.join_tests(Intrinsic.OR, spans)
        elif not test.members:
            return ir.make_null_test(subject, is_negated=test.negated)
        elif test.blank is None and test.attribute.type is BOOLEAN and len(test.members) == 1:
            is_positive = test.members[0] != test.negated
            return subject if is_positive else ir.make_test(Intrinsic.NOT, subject)
        else:
            condition = ir.InSet(BOOLEAN, subject, test.members, test.negated)
        # Null is simply no member of a set, but must never meet an ordering.
        if test.blank is None or (test.members and test.blank == test.negated):
            return condition
        null_test = ir.make_null_test(subject, is_negated=not test.blank)
        return ir.join_tests(Intrinsic.OR if test.blank else Intrinsic.AND, [null_test, condition])
