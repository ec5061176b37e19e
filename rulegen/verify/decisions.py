"""Verifies the statements that make one decision."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from rulegen.analysis.compare import find_differences
from rulegen.datatypes import Attribute, Region
from rulegen.datatypes.regions import Budget, intersect, merge
from rulegen.expr.ir import Intrinsic, IrExpression
from rulegen.model import (
    Decision,
    Model,
    MultiHit,
    Result,
    Rule,
    RuleSet,
    SingleHit,
)
from rulegen.verify.conditions import ConditionLifter
from rulegen.verify.errors import MismatchError, UnreadableError, expect, expect_equal
from rulegen.verify.flow import REFUSAL, lift_tree
from rulegen.verify.formulas import FormulaLifter
from rulegen.verify.outcomes import make_outcome_shape
from rulegen.verify.shapes import (
    NULL,
    TRUE,
    Shape,
    TermShaper,
    make_entry_shape,
    make_loop_shape,
    make_record_shape,
    make_shape,
)
from rulegen.verify.source import Definitions

type Explanations = Mapping[object, tuple[str, Shape]]
"""The rule and the outcome that `explain` finds under each id."""

_HITS: Shape = ("hits",)
_NO_HITS: Shape = (Intrinsic.NOT, _HITS)


class _Answer(Struct, frozen=True):
    outcome: Shape | None
    """None if the code raises."""
    explanation: tuple[str, Shape] | None
    """The rule and the outcome that `explain` gives, or None if it fails."""


_REFUSAL = _Answer(None, None)


class DecisionVerifier:
    """`parameters` has the input or the result in each variable that the statements start with.

    `returns_rules` says whether rules give a pair of their outcome and of those that applied.
    """

    def __init__(
        self,
        model: Model,
        definitions: Definitions,
        parameters: Mapping[str, str],
        budget: Budget,
        returns_rules: bool = True,
    ) -> None:
        self.model, self.definitions, self.budget = model, definitions, budget
        self.parameters, self.returns_rules = parameters, returns_rules
        self.scope = [*parameters]
        self.formulas = FormulaLifter.from_parameters(definitions, parameters)

    def verify(
        self, decision: Decision, body: list[ast.stmt], explanations: Explanations | None = None
    ) -> None:
        if not isinstance(decision, RuleSet):
            actual = self.formulas.lift_body(self.definitions.expand_block(body, self.scope))
            expected = make_outcome_shape(decision, TermShaper(), self.returns_rules)
            expect_equal(actual, expected, body[-1], f"`{decision.name}`")
            return
        attributes = decision.by_name
        tested = {k: attributes[v] for k, v in self.parameters.items() if v in attributes}
        expect(len(body) > len(decision.comparisons), body[-1])
        tested |= self._verify_comparisons(decision, body)
        body = body[len(decision.comparisons) :]
        conditions = ConditionLifter(tested, self.definitions.temporal_constants)
        if isinstance(decision, MultiHit):
            self._verify_multi_hit(decision, body, conditions)
        else:
            assert isinstance(decision, SingleHit)
            self._verify_single_hit(decision, body, conditions, explanations)

    def _verify_comparisons(
        self, ruleset: RuleSet, body: Sequence[ast.stmt]
    ) -> Iterator[tuple[str, Attribute]]:
        """Yield the variable that each of the first statements gives a comparison."""
        for statement, comparison in zip(body, ruleset.comparisons, strict=False):
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ) if name not in self.scope:
                    actual = self.formulas.lift_branch(value)
                    expected = make_shape(comparison.formula.term)
                    expect_equal(actual, expected, statement, f"whether {comparison.label}")
                    self.scope.append(name)
                    yield name, comparison
                case _:
                    raise UnreadableError(statement)

    def _verify_single_hit(
        self,
        ruleset: SingleHit,
        body: Sequence[ast.stmt],
        conditions: ConditionLifter,
        explanations: Explanations | None,
    ) -> None:
        shapes = {key: _make_result_shape(ruleset, key) for key in ruleset.result_terms}
        gap_answer = _Answer(NULL, ("", NULL)) if ruleset.gaps == "blank" else _REFUSAL

        def lift_result(node: ast.expr) -> tuple[str, Result]:
            match node:
                case _ if not self.returns_rules:
                    return "", Result((self.formulas.lift_branch(node),), ())
                case ast.Tuple([value, ast.Constant(str(rule_id))]):
                    return rule_id, Result((self.formulas.lift_branch(value),), ())
            raise UnreadableError(node)

        def get_answer(rule: Rule) -> _Answer | None:
            """Return the answer of a rule of the model, or of a statement. None is a gap's."""
            answer = _REFUSAL
            if ruleset.by_id.get(rule.id) is rule:
                shape = shapes[rule.result]
                answer = _Answer(shape, (rule.id if self.returns_rules else "", shape))
            elif rule.result is not REFUSAL:
                (shape,) = rule.result.labels
                explanation = (
                    (rule.id, shape) if explanations is None else explanations.get(rule.id)
                )
                answer = _Answer(shape, explanation)
            return None if answer == gap_answer else answer

        body = self.definitions.expand_block(body, self.scope)
        tree = lift_tree(body, ruleset.domain, conditions, lift_result)
        differences = find_differences(tree, ruleset.tree, ruleset.domain, self.budget, get_answer)
        for region, actual, expected in differences:
            message = _describe_mismatch(actual or gap_answer, expected or gap_answer)
            prefix = f"in `{ruleset.name}`, " if len(self.model.decisions) > 1 else ""
            raise MismatchError(prefix + message, ruleset, region)

    def _verify_multi_hit(
        self, ruleset: MultiHit, body: Sequence[ast.stmt], conditions: ConditionLifter
    ) -> None:
        match body[0]:
            case ast.AnnAssign(ast.Name(hits), _, ast.Dict([])) if hits not in self.scope:
                self.scope.append(hits)
                self.formulas.variables[hits] = _HITS
            case _:
                raise UnreadableError(body[0])
        lines = [*_flatten_chains(self.definitions.expand_block(body[1:], self.scope))]
        expect(len(lines) == len(ruleset.rules) + (2 if ruleset.has_gaps else 1), body[-1])
        failed: list[Region] = []
        for (statement, is_chained), rule in zip(lines, ruleset.rules, strict=False):
            test, store = _split_guard(statement)
            failed = failed if is_chained else []
            if rule is ruleset.default:
                expect(not is_chained, statement)
                expect_equal(self.formulas.lift_branch(test), _NO_HITS, statement, "the default")
            else:
                # The tests that failed before this one are those of their rules, as just shown.
                region, remaining = {**ruleset.domain, **rule.region}, dict(ruleset.domain)
                for only in (earlier for earlier in failed if len(earlier) == 1):
                    remaining |= {name: remaining[name] - values for name, values in only.items()}
                cases = conditions.lift_cases(test, remaining)
                passing = merge({**remaining, **case} for case in cases)
                is_hidden = any(intersect(region, earlier) is not None for earlier in failed)
                expected = merge([region]), False
                expect_equal((passing, is_hidden), expected, statement, f"rule {rule.id}")
                failed.append(rule.region)
            match store:
                case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant(key))], value) if (
                    name == hits
                ):
                    entry = rule.id, _make_result_shape(ruleset, rule.result)
                    expect_equal(
                        (key, self.formulas.lift_branch(value)), entry, store, f"rule {rule.id}"
                    )
                case _:
                    raise UnreadableError(store)
        ending = lines[len(ruleset.rules) :]
        expect(not any(is_chained for _, is_chained in ending), body[-1])
        if ruleset.has_gaps:
            test, answer = _split_guard(ending[0][0])
            expect(self.formulas.lift_branch(test) == _NO_HITS, test)
            if ruleset.gaps == "blank":
                expect_equal(self._lift_outcome(answer), NULL, answer, "a gap")
            else:
                expect(ast.unparse(answer).startswith("raise ValueError("), answer)
        last = ending[-1][0]
        expect_equal(self._lift_outcome(last), _aggregate_hits(ruleset), last, f"`{ruleset.name}`")

    def _lift_outcome(self, statement: ast.stmt) -> Shape:
        match statement:
            case ast.Return(ast.expr() as outcome) if not self.returns_rules:
                return self.formulas.lift_branch(outcome)
            case ast.Return(ast.Tuple([outcome, rules])) if (
                self.formulas.lift_branch(rules) == _HITS
            ):
                return self.formulas.lift_branch(outcome)
        raise UnreadableError(statement)


def _make_result_shape(ruleset: RuleSet, result: Result) -> Shape:
    return _pack_terms(ruleset, ruleset.result_terms[result], TermShaper())


def _pack_terms(ruleset: RuleSet, terms: Sequence[IrExpression], shaper: TermShaper) -> Shape:
    return shaper.close(make_record_shape(ruleset.fields, [*map(shaper.make, terms)]))


def _aggregate_hits(ruleset: MultiHit) -> Shape:
    rows = ("values", _HITS)
    if not ruleset.aggregates:
        return "tuple", rows
    fields = ruleset.fields
    columns: list[Shape] = [rows]
    if fields[1:]:
        cells = (("field", field, make_entry_shape(0, rows)) for field in fields)
        columns = [("tuple", make_loop_shape(0, [rows], TRUE, cell)) for cell in cells]
    scope = {result.name: column for result, column in zip(ruleset.results, columns, strict=True)}
    totals = [aggregate.nullable_value for aggregate in ruleset.aggregates]
    return _pack_terms(ruleset, totals, TermShaper(names=scope))


def _flatten_chains(body: Sequence[ast.stmt]) -> Iterator[tuple[ast.stmt, bool]]:
    """Yield each statement and each `elif` in it, with whether it is an `elif`."""
    for statement in body:
        yield statement, False
        while isinstance(statement, ast.If) and statement.orelse:
            expect(len(statement.orelse) == 1, statement)
            yield (statement := statement.orelse[0]), True


def _split_guard(statement: ast.stmt) -> tuple[ast.expr, ast.stmt]:
    """Return the condition of `statement`, and the one thing that it does then."""
    match statement:
        case ast.If(test, [only]):
            return test, only
    return ast.copy_location(ast.Constant(True), statement), statement


def _describe_mismatch(actual: _Answer, expected: _Answer) -> str:
    """Compare the outcomes in words, or the explanations if the outcomes are equal."""
    is_explanation = actual.outcome == expected.outcome
    code, spec = (_describe_answer(answer, is_explanation) for answer in (actual, expected))
    if code == spec:
        return f"the module {code} in another way than the spec"
    return f"{'`explain`' if is_explanation else 'the module'} {code} but the spec {spec}"


def _describe_answer(answer: _Answer, is_explanation: bool) -> str:
    if answer.outcome is None:
        return "refuses"
    if is_explanation and answer.explanation is None:
        return "fails"
    rule_id, explained = answer.explanation or ("", NULL)
    outcome = explained if is_explanation else answer.outcome
    values = outcome[2:] if outcome[0] == "record" else [outcome]
    if any(value[0] != "constant" for value in values):
        return f"computes the result of rule {rule_id}"
    labels = [value[1] for value in values]
    return f"gives {Result.from_labels(*[rule_id, *labels] if is_explanation else labels)}"
