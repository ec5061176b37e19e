"""Finds the branches of a formula that would have met a goal, and the conditions that fail."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from rulegen.analysis.explain.evaluations import Evaluation
from rulegen.analysis.explain.goals import Goal
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import IrExpression
from rulegen.expr.parsing.syntax import AstNode, make_node
from rulegen.model import Decision, FormulaDecision, Model
from rulegen.model.scopes import build_scope

type MissedBranch = Sequence[AstNode]
"""The conditions that a branch needs, and that do not hold."""


class BranchFinder:
    """Splits the formula of `decision` at its `if`, `and`, `or` and `not`."""

    def __init__(self, model: Model, decision: Decision, goal: Goal) -> None:
        self._decision, self._goal = decision.innermost, goal
        self._scope = build_scope(model)
        if decision.iterations:
            self._scope = self._scope.enter_list(decision.for_each)
        self._terms: dict[str, IrExpression] = {}

    def list_missed_branches(self, evaluation: Evaluation) -> list[MissedBranch]:
        """Return the branches that give the goal, from the fewest failed conditions."""
        body = self._decision
        if not isinstance(body, FormulaDecision) or body.shape != body.name:
            return []
        root = body.formula.ast
        # An item's values lack a variable that only a computation outside the loop reads.
        with suppress(KeyError):
            return sorted(filter(None, self._iter_branches(evaluation, root)), key=len)
        return []

    def _iter_branches(self, evaluation: Evaluation, node: AstNode) -> Iterator[list[AstNode]]:
        failed: list[AstNode] = []
        while node.operator == "if":
            condition, consequent, node = node.operands
            needed = [*failed, *self._iter_failed(evaluation, condition, True)]
            yield from ([*needed, *rest] for rest in self._iter_branches(evaluation, consequent))
            if self._compute(evaluation, condition) is True:
                failed += self._iter_failed(evaluation, condition, False)
        if isinstance(self._goal.value, bool) and node.operator != "constant":
            yield [*failed, *self._iter_failed(evaluation, node, self._goal.value)]
        elif self._compute(evaluation, node) == self._goal.value:
            yield failed

    def _iter_failed(
        self, evaluation: Evaluation, node: AstNode, expected: bool
    ) -> Iterator[AstNode]:
        """Yield what must hold for the condition `node` to be `expected`, and does not."""
        if node.operator == "not":
            yield from self._iter_failed(evaluation, node.operands[0], not expected)
        elif node.operator == ("and" if expected else "or"):
            for operand in node.operands:
                yield from self._iter_failed(evaluation, operand, expected)
        elif self._compute(evaluation, node) is not expected:
            yield node if expected else make_node("not", node)

    def _compute(self, evaluation: Evaluation, node: AstNode) -> object:
        """Return the value of `node`, or `node` itself if it is undefined outside its branch."""
        with suppress(ArithmeticError, TypeError, ValueError, AttributeError):
            if (key := repr(node)) not in self._terms:  # As nodes, `true` and `1` are equal.
                self._terms[key] = self._scope.lower(node).nullable_value
            return evaluate(self._terms[key], evaluation.values)
        return node
