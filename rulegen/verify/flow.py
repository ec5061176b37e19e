"""A function's if, return and raise statements, as the tree that they make."""

import ast
from collections.abc import Callable, Sequence

from msgspec import Struct

from rulegen.datatypes import Region, ValueSet
from rulegen.datatypes.regions import Budget, find_open_tests
from rulegen.datatypes.value_set import BLANK
from rulegen.model import Condition, Leaf, Node, Result, Rule, Split
from rulegen.model.rules.tree import unfold
from rulegen.verify.conditions import ConditionLifter
from rulegen.verify.errors import UnreadableError

type ResultLifter = Callable[[ast.expr], tuple[str, Result]]
"""Gives the rule id, if any, and the result that an expression after `return` stands for."""
REFUSAL = Result.from_labels()
"""What a `raise` decides."""


class _Continuation(Struct, frozen=True):
    """A statement, and all that would run after it."""

    statement: ast.stmt
    then: _Continuation | None
    is_flat: bool
    """Whether from here on there are only one-line `if ...: return`s, and a last answer."""

    def get_then(self) -> _Continuation:
        return self._enter(getattr(self.statement, "body", []))

    def get_else(self) -> _Continuation:
        return self._enter(getattr(self.statement, "orelse", []))

    def _enter(self, block: Sequence[ast.stmt]) -> _Continuation:
        if (code := _link(block, self.then)) is None:
            raise UnreadableError(self.statement, "can end with no outcome")
        return code


_Position = tuple[_Continuation, Region]


def lift_tree(
    body: Sequence[ast.stmt], domain: Region, conditions: ConditionLifter, lift_result: ResultLifter
) -> Node:
    """Return a function's tree. Its rules are the `return` and `raise` statements."""
    budget = Budget()

    def make_rule(statement: ast.stmt, tests: Region) -> Rule:
        when = tuple([Condition(conditions.attributes[n], v) for n, v in tests.items()])
        match statement:
            case ast.Return(ast.expr() as value):
                name, result = lift_result(value)
                return Rule(name, when, result)
            case ast.Raise(ast.Call(ast.Name("ValueError"))):
                return Rule("", when, REFUSAL)
        raise UnreadableError(statement)

    def lift_chain(code: _Continuation, region: Region) -> Leaf:
        rules = []
        while isinstance(statement := code.statement, ast.If):
            for case in conditions.lift_cases(statement.test, region):
                rules.append(make_rule(statement.body[0], case))
                if len(case) == 1:  # Once a line has taken the blanks, later lines may compare.
                    region = {**region, **{n: region[n] - BLANK for n in case if case[n].blank}}
            code = code.get_else()
        return Leaf((*rules, make_rule(statement, {})))

    def expand(seed: _Position) -> Leaf | tuple[Split, list[_Position]]:
        code, region = seed
        while not code.is_flat and isinstance(code.statement, ast.If):
            budget.consume(10)
            if conditions.find_subject(code.statement.test):
                return _lift_switch(code, region, conditions)
            passing = conditions.lift_cases(code.statement.test, region)
            cases = [find_open_tests(case, region) for case in passing]
            if cases and all(cases):
                return _split_conjunction(code, region, cases[0] or {})
            code = code.get_then() if cases else code.get_else()
        return lift_chain(code, region)

    if (start := _link(body, None)) is None:
        raise UnreadableError(None)
    return unfold((start, domain), expand)


def _link(block: Sequence[ast.stmt], then: _Continuation | None) -> _Continuation | None:
    for statement in reversed(block):
        is_flat = not isinstance(statement, ast.If)
        if isinstance(statement, ast.If) and then and then.is_flat and not statement.orelse:
            is_flat = not isinstance(statement.body[0], ast.If)
        then = _Continuation(statement, then, is_flat)
    return then


def _lift_switch(
    code: _Continuation, region: Region, conditions: ConditionLifter
) -> tuple[Split, list[_Position]]:
    """Read a run of `if`s on one attribute as one split."""
    assert isinstance(code.statement, ast.If)
    attribute = conditions.find_subject(code.statement.test)
    assert attribute is not None
    remaining = region[attribute.name]
    branches: list[tuple[ValueSet, _Continuation]] = []
    while isinstance(code.statement, ast.If):
        if conditions.find_subject(code.statement.test) is not attribute:
            break
        if values := conditions.filter_values(code.statement.test, attribute, remaining):
            branches.append((values, code.get_then()))
        if not (remaining := remaining - values):
            break
        code = code.get_else()
    if remaining:
        branches.append((remaining, code))
    split = Split(attribute.name, tuple(values for values, _ in branches))
    return split, [(code, {**region, attribute.name: values}) for values, code in branches]


def _split_conjunction(
    code: _Continuation, region: Region, tests: Region
) -> tuple[Split, list[_Position]]:
    """Split on one of the tests that an `if` joins, and read that `if` again in each branch."""
    name, values = next(iter(tests.items()))
    split = Split(name, (values & region[name], region[name] - values))
    return split, [(code, split.narrow(region, i)) for i in (0, 1)]
