"""Lowers each decision to a function: a formula, rules, or either for each item of a list."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import make_literal
from rulegen.backend.lowering.formulas import FormulaLowering
from rulegen.backend.lowering.outcomes import pack_terms
from rulegen.backend.lowering.rules import RulesLowering
from rulegen.backend.lowering.scopes import Scope
from rulegen.backend.lowering.symbols import Symbols
from rulegen.backend.lowering.validation import choose_limit_type
from rulegen.expr.ir import IrExpression
from rulegen.expr.scopes.iteration import resolve_item_name
from rulegen.expr.typed_ast import StaticType
from rulegen.model import Decision, ForEach, Model, RuleSet
from rulegen.model.loops import list_loop_columns, list_parameters, tabulate_items
from rulegen.model.names import make_identifiers
from rulegen.model.quality.provenance import format_headline


class DecisionLowering:
    """`returns_rules` says whether a decision by rules returns those that applied too."""

    def __init__(self, symbols: Symbols, formulas: FormulaLowering, returns_rules: bool) -> None:
        self.symbols, self.formulas = symbols, formulas
        self.rulesets = RulesLowering(symbols, formulas, returns_rules)
        self.edges = _collect_edges(symbols.model)
        """Where the valid values of each variable, and those that rules test for, end."""
        self.lookups: dict[ir.Variable, dict[ir.Expression, ir.Expression]] = {}
        """The constant maps that stand for the rules of an item."""
        self._item_functions: list[ir.Function] = []

    def lower_decision(self, decision: Decision, name: str) -> list[ir.Function]:
        """Return the function `name`, which takes `list_parameters`, and those that it calls."""
        parameters = {key: self.symbols.variables[key] for key in list_parameters(decision)}
        if isinstance(decision, RuleSet):
            function = self._lower_rules(decision, name, parameters)
        else:
            scope = Scope.from_parameters(decision.name, parameters, self.symbols.reserved)
            type, doc = self.rulesets.get_return_type(decision), [format_headline(decision)]
            if isinstance(decision, ForEach):
                outcome = self._lower_lookup(decision, scope)
                outcome = outcome or self._lower_for_each(decision, scope)
                type, body = outcome.type, [*scope.block, ir.Return(outcome)]
            else:
                body = self.formulas.lower_block(self._pack_parts(decision), scope)
            divisors = find_divisors(self.symbols.model, parameters)
            function = ir.Function(name, [*parameters.values()], type, doc, body, (), divisors)
        item_functions, self._item_functions = self._item_functions, []
        return [function, *item_functions, *self.formulas.take_extracted()]

    def _pack_parts(self, decision: Decision) -> IrExpression:
        return pack_terms(decision.shape, self.symbols.get_outcome_type(decision), decision.terms)

    def _lower_rules(
        self, ruleset: RuleSet, name: str, parameters: Mapping[str, ir.Variable]
    ) -> ir.Function:
        model, limit_types = self.symbols.model, {}
        for attribute in ruleset.attributes:
            key = resolve_item_name(model.decisions[ruleset.name].iterations, attribute.name)
            declared = model.variables.get(key, attribute)
            limit_types[attribute.name] = choose_limit_type(declared, self.edges[key])
        function = self.rulesets.lower_rules(ruleset, name, parameters, limit_types)
        addends = ruleset.row_types if ruleset.hit_policy == "sum" else ()
        return structs.replace(function, narrowed=find_divisors(model, parameters, addends))

    def _lower_lookup(self, decision: ForEach, scope: Scope) -> ir.Expression | None:
        """Return the outcomes of `decision` from a map, if it can have one, and its rules."""
        type = self.rulesets.get_return_type(decision)
        if not isinstance(type, ir.TupleType) or not (constants := tabulate_items(decision)):
            return None
        outcome_type, rules_type = type.item_types
        item_type = ir.get_item_type(outcome_type)
        identifier = self.formulas.allocate_name(f"_LOOKUP_{scope.owner.upper()}")
        lookup = ir.Variable(ir.MapType(item_type), identifier)
        self.lookups[lookup] = {make_literal(k): make_literal(x) for k, x in constants.items()}
        lists = {name: scope.names[column] for name, column in list_loop_columns(decision).items()}
        inner, entries = scope.allocate_entries(lists)
        (keys,), (key,) = lists.values(), entries.values()
        value = ir.Apply(item_type, Operation.GET_VALUE, [key, lookup])
        outcomes = scope.declare("outcomes", ir.Comprehension(outcome_type, [key], [keys], value))
        call = self._lower_item(decision.body, replace(inner, names=entries))
        assert isinstance(call, ir.Call)
        rules_type = ir.IterableType(ir.get_item_type(rules_type))
        rules = ir.Apply(rules_type, Operation.MAP, [ir.Variable(ir.ANY, call.function), keys])
        type = ir.TupleType((outcome_type, rules_type))
        return ir.Apply(type, Operation.MAKE_TUPLE, [outcomes, rules])

    def _lower_for_each(self, decision: ForEach, scope: Scope) -> ir.Expression:
        """Return what the function of `decision` returns, and add its declarations to `scope`."""
        iteration, formulas = decision.iteration, self.formulas
        invariants = {
            name: formulas.declare_term(name, term, replace(scope, term=term))
            for name, term in iteration.invariants.items()
        }
        lists = {name: scope.names[column] for name, column in list_loop_columns(decision).items()}
        inner, entries = scope.allocate_entries(lists)
        inner = replace(inner, names={**scope.names, **invariants, **entries})
        value = self._lower_item(decision.body, inner)
        loop = [*entries.values()], [*lists.values()], value
        type = self.rulesets.get_return_type(decision)
        if not isinstance(type, ir.TupleType):
            return ir.Comprehension(type, *loop)
        outcome_type, rules_type = type.item_types
        pairs = scope.declare("decided", ir.Comprehension(rules_type, *loop))
        pair = scope.allocate_entries({"pair": pairs})[1]["pair"]
        outcome = ir.Apply(ir.get_item_type(outcome_type), Operation.GET_FIRST, [pair])
        outcomes = ir.Comprehension(outcome_type, [pair], [pairs], outcome)
        return ir.Apply(type, Operation.MAKE_TUPLE, [outcomes, pairs])

    def _lower_item(self, body: Decision, scope: Scope) -> ir.Expression:
        """Return the expression that makes the decision `body` for one item."""
        if isinstance(body, ForEach):
            scope = scope.enter_expression(scope.term)
            return self.formulas.extract_function(self._lower_for_each(body, scope), scope)
        if not isinstance(body, RuleSet):
            return self.formulas.lower_expression(self._pack_parts(body), scope)
        arguments = {name: scope.names[name] for name in body.parameters}
        identifiers = make_identifiers(arguments, self.symbols.reserved)
        parameters = {key: ir.Variable(x.type, identifiers[key]) for key, x in arguments.items()}
        name = self.formulas.allocate_name(f"_decide_{scope.owner}_item")
        self._item_functions.append(function := self._lower_rules(body, name, parameters))
        return ir.Call(function.return_type, name, [*arguments.values()])


def find_divisors(
    model: Model, parameters: Mapping[str, ir.Variable], others: Sequence[StaticType] = ()
) -> frozenset[str]:
    """Return the identifiers of the `parameters` in their own denominators or those of `others`.

    Each is not blank where its quotient is not.
    """
    types = model.static_types
    quotients = (*(types[name] for name in parameters if name in types), *others)
    names = (*quotient.denominator.term.names for quotient in quotients)
    return frozenset(parameters[name].name for name in names if name in parameters)


def _collect_edges(model: Model) -> defaultdict[str, set[float]]:
    edges = defaultdict(set, {name: {*values.edges} for name, values in model.domain.items()})
    for decision in model.decisions.values():
        tested = defaultdict[str, set[float]](set)
        for rule in decision.rules:
            for name, values in rule.region.items():
                tested[name].update(values.edges)
        for name, codes in tested.items():
            edges[resolve_item_name(decision.iterations, name)] |= codes
    return edges
