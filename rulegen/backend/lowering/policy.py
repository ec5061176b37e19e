"""Lowers the decisions of a policy or of a function, and the statements that make them in turn."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import make_literal, make_refusal
from rulegen.backend.lowering.decisions import DecisionLowering, find_divisors
from rulegen.backend.lowering.formulas import FormulaLowering, Signature
from rulegen.backend.lowering.json_output import lower_json_step
from rulegen.backend.lowering.outcomes import read_result
from rulegen.backend.lowering.scopes import Scope
from rulegen.backend.lowering.symbols import Symbols, choose_identifier
from rulegen.datatypes.types import BOOLEAN, NUMBER, TEXT
from rulegen.expr.ir import Intrinsic
from rulegen.model import Decision, Function, Precondition
from rulegen.model.loops import defer_snap, list_parameters, tabulate_rule_ids
from rulegen.model.names import to_camel_case


class PolicyLowering:
    """`function_name` is the identifier of the function whose model it lowers, if any."""

    def __init__(
        self, symbols: Symbols, formulas: FormulaLowering, function_name: str = ""
    ) -> None:
        self.symbols, self.formulas, self.function_name = symbols, formulas, function_name
        self.decisions = DecisionLowering(symbols, formulas, returns_rules=not function_name)
        self.functions: list[ir.Function] = []

    def lower_schedule(
        self, steps: ir.Variable | None = None, json_steps: ir.Variable | None = None
    ) -> Iterator[ir.Statement]:
        """Yield each precondition and decision, the recording of any steps, and the return.

        `steps` is the map that `explain` passes, and `json_steps` that of `decide_json`.
        """
        symbols, model, stores, json_stores = self.symbols, self.symbols.model, [], []
        for task in model.schedule:
            if not isinstance(task, Decision):
                yield self._lower_precondition(task)
                continue
            decision, unit = defer_snap(model, task)
            yield (call := self._lower_call(decision))
            if steps and json_steps:
                outcome, *rules = filter(None, call.variables)
                recorded = _snap_items(outcome, unit) if unit else outcome
                step = ir.Apply(ir.STEP, Operation.MAKE_STEP, [recorded, *rules])
                stores.append(ir.Store(steps, task.name, step))
                ids = self._look_up_rules(decision) or rules
                json_step = lower_json_step(model, task.name, recorded, *ids)
                json_stores.append(ir.Store(json_steps, task.name, json_step))
        if steps and json_steps:
            yield ir.If(ir.make_null_test(steps, is_negated=True), stores)
            yield ir.If(ir.make_null_test(json_steps, is_negated=True), json_stores)
        values = [self._read_value(name) for name in model.final]
        yield ir.Return(ir.MakeStruct(symbols.structs[""], values) if values[1:] else values[0])

    def _look_up_rules(self, decision: Decision) -> list[ir.Expression]:
        """Return the sequence of each item's rule id, if a map has it. That saves a call each."""
        if (table := tabulate_rule_ids(self.symbols.model, decision)) is None:
            return []
        (column, ids), item = table, ir.Variable(TEXT, "item")
        name = f"_LOOKUP_{choose_identifier(decision.name, ()).upper()}_RULES"
        lookup = ir.Variable(ir.MapType(TEXT), self.formulas.allocate_name(name))
        self.decisions.lookups[lookup] = {make_literal(k): make_literal(x) for k, x in ids.items()}
        rule = ir.Apply(TEXT, Operation.GET_VALUE, [item, lookup])
        return [ir.Comprehension(ir.SequenceType(TEXT), [item], [self._read_value(column)], rule)]

    def _lower_call(self, decision: Decision) -> ir.Declare:
        """Add the functions of `decision`, and return the statement that calls the first."""
        symbols, name = self.symbols, decision.name
        variables = [symbols.results[name]]
        stem = variables[0].name
        if self.function_name or decision.iterations:
            stem = choose_identifier(f"{self.function_name} {name}", ())
        identifier = self.formulas.allocate_name(f"_decide_{stem}")
        function, *others = self.decisions.lower_decision(decision, identifier)
        self.functions += [function, *others]
        if isinstance(function.return_type, ir.TupleType):
            rules_type = function.return_type.item_types[1]
            variables.append(symbols.allocate_variable(f"{name} rules", rules_type))
        arguments = [*map(self._read_value, list_parameters(decision))]
        return ir.Declare(variables, ir.Call(function.return_type, identifier, arguments))

    def _lower_precondition(self, precondition: Precondition) -> ir.Statement:
        """Add the function of `precondition`, and return the statement that tests it."""
        symbols, term = self.symbols, precondition.formula.term
        number = symbols.model.preconditions.index(precondition) + 1
        stem = choose_identifier(f"precondition {number} {self.function_name}", ())
        parameters = {name: symbols.variables[name] for name in term.names}
        scope = Scope.from_parameters(stem, parameters, symbols.reserved)
        name, doc = self.formulas.allocate_name(f"_meets_{stem}"), [str(precondition.formula)]
        body = self.formulas.lower_block(term, scope)
        narrowed = find_divisors(symbols.model, parameters)
        self.functions.append(
            ir.Function(name, [*parameters.values()], BOOLEAN, doc, body, (), narrowed)
        )
        self.functions += self.formulas.take_extracted()
        call = ir.Call(BOOLEAN, name, [*map(self._read_value, parameters)])
        refusal = make_refusal(make_literal(precondition.message))
        return ir.If(ir.make_test(Intrinsic.NOT, call), [refusal])

    def _read_value(self, name: str) -> ir.Expression:
        """Return an input, a decision or one result of a decision, as the schedule holds it."""
        owner = self.symbols.model.owners.get(name)
        if owner is None:
            return self.symbols.variables[name]
        outcome = self.symbols.results[owner.name]
        return outcome if name == owner.name else read_result(outcome, owner.shape, name)


def _snap_items(items: ir.Variable, unit: int) -> ir.Expression:
    item = ir.Variable(NUMBER, "item")
    value = ir.Apply(NUMBER, Operation.SNAP_TO_GRID, [item, make_literal(unit)])
    return ir.Comprehension(items.type, [item], [items], value)


def lower_functions(
    identifiers: Mapping[str, str], parent: Symbols, formulas: FormulaLowering
) -> Iterator[tuple[Symbols, list[ir.Function]]]:
    """Yield the symbols and the code of each function of a policy. `identifiers` has its name."""
    for name, function in parent.model.functions.items():
        identifier = identifiers[name]
        type_name = to_camel_case(choose_identifier(name, ()))
        symbols = Symbols(function.model, parent.reserved, parent, type_name)
        yield symbols, _lower_function(function, PolicyLowering(symbols, formulas, identifier))
        formulas.signatures[name] = Signature(identifier, symbols.outcome_type)


def _lower_function(function: Function, lowering: PolicyLowering) -> list[ir.Function]:
    model, symbols, identifier = function.model, lowering.symbols, lowering.function_name
    parameters = [symbols.variables[name] for name in function.input_types]
    match model.schedule:
        case [Decision() as only] if model.final == (only.name,):
            main, *others = lowering.decisions.lower_decision(only, identifier)
            return [replace(main, parameters=parameters), *others]
    doc = [f"{function.title}: make each decision in turn. The caller has checked the arguments."]
    body = [*lowering.lower_schedule()]
    return [
        ir.Function(identifier, parameters, symbols.outcome_type, doc, body),
        *lowering.functions,
    ]
