"""Verifies the statements that make the decisions of a policy, or of a function, in turn."""

import ast
from collections.abc import Mapping, Sequence

from rulegen.datatypes.regions import Budget
from rulegen.expr.ir import Intrinsic
from rulegen.model import Decision, ForEach, Model, Precondition, RuleSet
from rulegen.model.loops import defer_snap, list_parameters, tabulate_rule_ids
from rulegen.verify.decisions import DecisionVerifier
from rulegen.verify.errors import MismatchError, UnreadableError, expect, expect_equal
from rulegen.verify.formulas import FormulaLifter
from rulegen.verify.json_documents import format_json_step, format_rule_ids
from rulegen.verify.shapes import (
    TRUE,
    Shape,
    make_constant_shape,
    make_entry_shape,
    make_loop_shape,
    make_record_shape,
    make_shape,
    select_result,
)
from rulegen.verify.source import (
    Definitions,
    bind_parameters,
    expect_source,
    get_body,
    list_targets,
)

_STEPS: Shape = ("steps",)
_JSON_STEPS: Shape = ("json steps",)


class PolicyVerifier:
    """`steps` are the two variables of a policy's steps and their JSON. A function has none."""

    def __init__(
        self, model: Model, definitions: Definitions, budget: Budget, steps: Sequence[str] = ()
    ) -> None:
        self.model, self.definitions, self.budget, self.steps = model, definitions, budget, steps
        self.formulas = FormulaLifter(
            definitions, dict(zip(steps, (_STEPS, _JSON_STEPS), strict=False))
        )

    def verify_function(self, function: ast.FunctionDef) -> None:
        """Verify a function of the spec, which holds its decision itself if that is all it has."""
        model = self.model
        parameters = bind_parameters(function, [*model.input_types])
        match model.schedule:
            case [Decision() as only] if model.final == (only.name,):
                self._verify_decision(only, function, [*model.input_types])
            case _:
                self.verify_schedule(get_body(function), parameters)

    def verify_schedule(self, body: Sequence[ast.stmt], inputs: Mapping[str, str]) -> None:
        """Verify each precondition and decision in its turn, then the steps and the outcome.

        `inputs` has the checked input that each variable holds.
        """
        model, formulas, expected_steps = self.model, self.formulas, []
        formulas.variables.update({name: ("name", column) for name, column in inputs.items()})
        expect(len(body) == len(model.schedule) + len(self.steps) + 1, body[-1])
        for statement, task in zip(body, model.schedule, strict=False):
            if isinstance(task, Decision):
                decision, unit = defer_snap(model, task)
                result, *rules = self._verify_call(statement, decision)
                recorded = _snap_items(result, unit) if unit else result
                expected_steps.append((_STEPS, task.name, ("step", recorded, *rules)))
            else:
                self._verify_precondition(statement, task)
        if self.steps:
            self._verify_steps(body[-3], expected_steps)
            self._verify_json_steps(body[-2])
        match body[-1]:
            case ast.Return(ast.expr() as outcome):
                final = make_record_shape(model.fields, [*map(self._make_value_shape, model.final)])
                expect_equal(formulas.lift(outcome), final, outcome, "the outcome")
            case _:
                raise UnreadableError(body[-1])

    def _verify_call(self, statement: ast.stmt, decision: Decision) -> list[Shape]:
        """Verify the call of `decision` and its function. Return what the call binds."""
        results: list[Shape] = [("name", decision.name)]
        if self.steps and isinstance(decision.innermost, RuleSet):
            results.append(("rules", decision.name))
        if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
            raise UnreadableError(statement)
        function, arguments = self._lift_call(statement.value)
        parameters = list_parameters(decision)
        expected = [*map(self._make_value_shape, parameters)]
        expect_equal(arguments, expected, statement, f"`{decision.name}` its inputs")
        self._verify_decision(decision, function, parameters)
        names = list_targets(statement.targets[0], len(results))
        self.formulas.variables.update(zip(names, results, strict=True))
        return results

    def _verify_precondition(self, statement: ast.stmt, precondition: Precondition) -> None:
        term, subject = precondition.formula.term, f"the precondition {precondition.formula}"
        match statement:
            case ast.If(ast.UnaryOp(ast.Not(), call), [ast.Raise() as refusal], []):
                function, arguments = self._lift_call(call)
            case _:
                raise UnreadableError(statement)
        message = Intrinsic.REFUSE, make_constant_shape(precondition.message)
        actual = self.formulas.lift_body([refusal]), arguments
        expect_equal(actual, (message, [*map(self._make_value_shape, term.names)]), call, subject)
        parameters = bind_parameters(function, term.names)
        lifter = FormulaLifter.from_parameters(self.definitions, parameters)
        expect_equal(lifter.lift_body(get_body(function)), make_shape(term), function, subject)

    def _lift_call(self, node: ast.expr) -> tuple[ast.FunctionDef, list[Shape]]:
        match node:
            case ast.Call(ast.Name(name), arguments, []) if name not in self.formulas.variables:
                return self.definitions.get_function(name), [*map(self.formulas.lift, arguments)]
        raise UnreadableError(node)

    def _verify_steps(self, statement: ast.stmt, expected: Sequence[object]) -> None:
        match statement:
            case ast.If(test, stores, []):
                is_explaining = Intrinsic.NOT, (Intrinsic.IS_BLANK, _STEPS)
                expect(self.formulas.lift(test) == is_explaining, test)
                expect_equal([*map(self._lift_store, stores)], expected, test, "the steps")
            case _:
                raise UnreadableError(statement)

    def _verify_json_steps(self, statement: ast.stmt) -> None:
        """Verify that `statement` records each decision for `decide_json`, and does no more."""
        model, variables = self.model, self.formulas.variables
        identifiers = {shape: identifier for identifier, shape in variables.items()}
        expect(not any(name == "list" or name.startswith("_") for name in variables), statement)
        expect(_JSON_STEPS in identifiers, statement)
        lines = [f"if {identifiers[_JSON_STEPS]} is not None:"]
        for task in model.schedule:
            if isinstance(task, Decision):
                outcome, rules = (identifiers.get((x, task.name), "") for x in ("name", "rules"))
                ids = format_rule_ids(rules, task)
                if table := tabulate_rule_ids(model, task):
                    lookup = self._find_rule_lookup(statement, len(lines) - 1, table[1])
                    ids = f"[[{lookup}[item]] for item in {identifiers.get(('name', table[0]))}]"
                step = format_json_step(model, task, outcome, ids, defer_snap(model, task)[1])
                lines.append(f"    {identifiers[_JSON_STEPS]}[{task.name!r}] = {step}")
        expect_source([statement], "\n".join(lines), statement, "the steps of decide_json")

    def _find_rule_lookup(self, block: ast.stmt, index: int, ids: Mapping[str, str]) -> str:
        """Return the name of the dict that statement `index` of `block` reads, if it has `ids`."""
        expected = ast.parse(repr(ids), mode="eval").body
        for store in getattr(block, "body", [])[index : index + 1]:
            for name in (node.id for node in ast.walk(store) if isinstance(node, ast.Name)):
                table = self.definitions.get(name)
                if isinstance(table, ast.Dict) and ast.compare(table, expected):
                    return name
        raise MismatchError(f"line {block.lineno} does not give each item's rule as the spec does")

    def _lift_store(self, statement: ast.stmt) -> tuple[Shape, object, Shape]:
        match statement:
            case ast.Assign([ast.Subscript(mapping, ast.Constant(key))], value):
                return self.formulas.lift(mapping), key, self.formulas.lift(value)
        raise UnreadableError(statement)

    def _make_value_shape(self, name: str) -> Shape:
        """Return the shape of an input, a decision, or one result of a decision."""
        owner = self.model.owners.get(name)
        if owner is None or name == owner.name:
            return "name", name
        return select_result(self.model, ("name", owner.name), name)

    def _verify_decision(
        self, decision: Decision, function: ast.FunctionDef, names: Sequence[str]
    ) -> None:
        """Verify that `function`, given the variables `names`, makes `decision`."""
        parameters, returns_rules = bind_parameters(function, names), bool(self.steps)
        verifier = DecisionVerifier(
            self.model, self.definitions, parameters, self.budget, returns_rules
        )
        verifier.verify(decision, get_body(function))
        for name in verifier.formulas.item_functions:
            expect(isinstance(decision, ForEach), function)
            rules = decision.innermost
            self._verify_decision(rules, self.definitions.get_function(name), rules.parameters)


def _snap_items(items: Shape, unit: int) -> Shape:
    item = "snap to grid", make_entry_shape(0, items), make_constant_shape(unit)
    return "tuple", make_loop_shape(0, [items], TRUE, item)
