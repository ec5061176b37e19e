"""Verifies a Python module: its entry points, the calls of its decisions, and its helpers.

This reads what the code says, by Python's own meaning, and shares nothing with the backend. What
it does not understand, it refuses.
"""

import ast
from collections.abc import Iterator, Mapping

from rulegen.datatypes.regions import Budget
from rulegen.expr.library.prelude import DEFINITIONS
from rulegen.model import Model, SingleHit
from rulegen.model.names import make_identifiers
from rulegen.verify.decisions import DecisionVerifier
from rulegen.verify.errors import MismatchError, UnreadableError, expect, expect_equal
from rulegen.verify.formulas import HELPERS, FormulaLifter
from rulegen.verify.inputs import ReaderVerifier, list_members, verify_search
from rulegen.verify.json_documents import verify_decide_json
from rulegen.verify.policy import PolicyVerifier
from rulegen.verify.shapes import Shape, make_shape
from rulegen.verify.source import (
    Definitions,
    bind_parameters,
    get_body,
    is_source,
    list_core_arguments,
    list_parameters,
    list_targets,
)

_ENTRY_NAMES = "decide", "classify", "explain", "decide_json"
_ENTRY_POINTS = (
    "return _decide({arguments})",
    "steps: dict[str, Step] = {{}}\n"
    "outcome = _decide({arguments})\n"
    "return _explain(outcome, steps)",
)
"""The body of `decide` and `classify`, and that of `explain`."""
_INLINED_ENTRY_POINTS = (
    "return _decide({arguments})[0]",
    "_, rule = _decide({arguments})\nreturn RULES[rule]",
)
"""The same where `_decide` holds the only decision, and has no parameters for the steps."""
_ROUNDING_FAST_PATH = """
unit = 10.0**places
steps = number * unit
whole = steps + 1.5 * 2**52 - 1.5 * 2**52
if abs(steps - whole) < 0.49 and abs(steps) < 1e11:
    return whole / unit
"""
"""What a function that rounds to the nearest starts with. No snap moves `steps` by 0.01."""


class ModuleVerifier:
    def __init__(self, module: ast.Module, model: Model, budget: Budget) -> None:
        self.model, self.budget = model, budget
        self.definitions = Definitions(module)
        scalars = (name for name in model.by_name if name not in model.input_columns)
        self.inputs = [*scalars, *model.shapes]
        """Those that are used, in the order of the parameters of `_decide`."""

    def verify(self) -> None:
        """Raise UnreadableError or MismatchError, unless the module decides as the model does."""
        model, core = self.model, self.definitions.get_function("_decide")
        parameters = list_parameters(core)
        inputs = dict(zip(parameters, self.inputs, strict=False))
        steps = parameters[len(inputs) :]
        expect(len(inputs) == len(self.inputs) and len(steps) in {0, 2}, core)
        self._verify_entry_points(has_steps=bool(steps))
        body, checked, deferred_errors = self._verify_checks(core, inputs)
        self._verify_functions()
        if steps:
            policy = PolicyVerifier(model, self.definitions, self.budget, steps)
            policy.verify_schedule(body, checked)
        else:
            decision, *others = model.schedule
            if not isinstance(decision, SingleHit) or others:
                raise UnreadableError(core)
            expect(model.final == (decision.name,), core)
            verifier = DecisionVerifier(model, self.definitions, checked, self.budget)
            verifier.verify(decision, body, dict(self._lift_explanations()))
        self._verify_helpers()
        verify_decide_json(model, self.definitions, self.inputs, has_steps=bool(steps))
        if deferred_errors:
            raise MismatchError(deferred_errors[0])

    def _verify_entry_points(self, has_steps: bool) -> None:
        """Verify that each passes every input to its parameter of `_decide`."""
        decide, classify, explain, _ = map(self.definitions.get_function, _ENTRY_NAMES)
        names = make_identifiers(self.model.inputs, {"bool", "float", "int", "str"})
        expect([argument.arg for argument in decide.args.kwonlyargs] == [*names.values()], decide)
        keywords = [names[column] for column in self.inputs]
        columns = [*self._iter_searches(classify)]
        returning, explaining = _ENTRY_POINTS if has_steps else _INLINED_ENTRY_POINTS
        for function, pattern, arguments, steps in (
            (decide, returning, keywords, "None, None"),
            (classify, returning, columns, "None, None"),
            (explain, explaining, columns, "steps, None"),
        ):
            expect(function is decide or list_parameters(function) == ["row"], function)
            passed = ", ".join([*arguments, steps] if has_steps else arguments)
            actual = _strip_try(get_body(function))
            expect(is_source(actual, pattern.format(arguments=passed)), function)

    def _iter_searches(self, classify: ast.FunctionDef) -> Iterator[str]:
        """Yield the source that finds each input in `row`, once that is verified."""
        arguments = list_core_arguments(classify, len(self.inputs))
        for argument, name in zip(arguments, self.inputs, strict=False):
            verify_search(argument, self.model.shapes.get(name, name), self.definitions)
            yield ast.unparse(argument)

    def _verify_checks(
        self, core: ast.FunctionDef, inputs: Mapping[str, str]
    ) -> tuple[list[ast.stmt], dict[str, str], list[str]]:
        """Return the rest of `core`, the model's name for each checked variable, and any faults.

        A fault is reported only if the rest, which can give a counterexample, has none.
        """
        unchecked, body, checked, faults = dict(inputs), [], {}, []
        for statement in get_body(core):
            match statement:
                case ast.If(
                    guard, [ast.Assign([ast.Name(name)], ast.Call(ast.Name(check)) as call)], []
                ) if name in unchecked and unchecked[name] not in self.model.shapes:
                    checked[name] = column = unchecked.pop(name)
                    expect(ast.unparse(call) == f"{check}({name})", statement)
                    last_line = ast.unparse(self.definitions.get_function(check).body[-1])
                    expect(last_line.startswith(f"raise _make_error({column!r},"), statement)
                    values = self.model.by_name[column].values
                    if list_members(guard, self.definitions) != {*values}:
                        faults.append(f"the module and the spec allow different values of {column}")
                case ast.Assign([_], ast.Call(ast.Name(reader), [ast.Name(name)], [])) | ast.Expr(
                    ast.Call(ast.Name(reader), [ast.Name(name)], [])
                ) if unchecked.get(name) in self.model.shapes:
                    bound = self._verify_reader(statement, reader, unchecked.pop(name))
                    expect(reader not in {*inputs, *checked}, statement)
                    expect(bound.keys().isdisjoint({*list_parameters(core), *checked}), statement)
                    checked |= bound
                case _:
                    if unchecked:
                        line = statement.lineno
                        faults.append(f"line {line} decides before the inputs have been checked")
                    body.append(statement)
        expect(bool(body) and not unchecked, core)
        return body, checked, faults

    def _verify_reader(self, statement: ast.stmt, reader: str, name: str) -> dict[str, str]:
        """Return the variables of the input `name` that `statement` binds, by their identifiers."""
        verifier = ReaderVerifier(self.model.by_name, self.definitions)
        columns = verifier.verify(self.definitions.get_function(reader), self.model.shapes[name])
        if not isinstance(statement, ast.Assign):
            return {}
        names = list_targets(statement.targets[0], len(columns))
        expect_equal(None in columns, False, statement, f"the fields of {name}")
        pairs = zip(names, columns, strict=True)
        return {identifier: column for identifier, column in pairs if column and identifier != "_"}

    def _lift_explanations(self) -> Iterator[tuple[object, tuple[str, Shape]]]:
        formulas = FormulaLifter(self.definitions, {})
        for key, entry in self.definitions.rule_entries:
            match key, entry:
                case ast.Constant(name), ast.Call(args=[outcome, ast.Constant(str(rule_id)), *_]):
                    yield name, (rule_id, formulas.lift(outcome))
                case _:
                    raise UnreadableError(entry)

    def _verify_functions(self) -> None:
        """Verify the spec's functions, which are the other public ones, in the model's order."""
        definitions, functions = self.definitions, self.model.functions
        public = [
            name
            for name, node in definitions.items()
            if isinstance(node, ast.FunctionDef) and name[0] != "_" and name not in _ENTRY_NAMES
        ]
        expect(len(public) >= len(functions), definitions["_decide"])
        for identifier, (name, function) in zip(public, functions.items(), strict=False):
            verifier = PolicyVerifier(function.model, definitions, self.budget)
            verifier.verify_function(definitions.get_function(identifier))
            definitions.spec_functions[identifier] = name

    def _verify_helpers(self) -> None:
        for name, operator in HELPERS.items():
            if name in self.definitions and (definition := DEFINITIONS.get(operator)):
                function = self.definitions.get_function(name)
                parameters = bind_parameters(function, [*definition.parameters])
                lifter = FormulaLifter.from_parameters(self.definitions, parameters)
                is_rounding = operator in {"round", "decimal"}
                body = self._strip_fast_path(function) if is_rounding else get_body(function)
                actual = lifter.lift_body(body)
                expect_equal(actual, make_shape(definition.body), function, f"`{operator}`")
        if floor := self.definitions.get("_floor"):
            expect(ast.unparse(floor) == "from math import floor as _floor", floor)

    def _strip_fast_path(self, function: ast.FunctionDef) -> list[ast.stmt]:
        """Return the statements of `function` that follow `_ROUNDING_FAST_PATH`."""
        body, count = get_body(function), len(ast.parse(_ROUNDING_FAST_PATH).body)
        expect(list_parameters(function) == ["number", "places"], function)
        expect(is_source(body[:count], _ROUNDING_FAST_PATH), function)
        expect(len(body) > count and "abs" not in self.definitions, function)
        return body[count:]


def _strip_try(body: list[ast.stmt]) -> list[ast.stmt]:
    """Return `body` without a handler of missing keys, which does nothing for a valid record."""
    match body:
        case [ast.Try(block, [ast.ExceptHandler(ast.Name("KeyError"))], [], [])]:
            return block
    return body
