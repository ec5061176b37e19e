"""One record as a model decides it, and the answer to a "why not?" about it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from rulegen.analysis.cases.trace import Run, run_until_refused
from rulegen.analysis.explain.evaluations import Evaluation, iter_evaluations
from rulegen.analysis.explain.missed_rules import MissedRule, list_missed_rules
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.errors import RulegenError
from rulegen.expr.interpreter import evaluate
from rulegen.model import Decision, Model
from rulegen.text import escape_controls
lazy from rulegen.analysis.explain.changes import Change, find_change
lazy from rulegen.analysis.explain.goals import Goal
lazy from rulegen.analysis.explain.missed_branches import BranchFinder, MissedBranch


class Miss(NamedTuple):
    """Why one evaluation does not meet a goal. It has either rules or a formula's branches."""

    evaluation: Evaluation
    rules: list[MissedRule]
    branches: list[MissedBranch]


class WhyNot(NamedTuple):
    goal: Goal
    status: Literal["already", "found", "impossible", "abandoned"]
    """`already` if the record meets `goal` as it is. Otherwise, how the search ended."""
    missed: list[Miss]
    """For each evaluation of the goal's decision. It is empty if that was never reached."""
    change: Change | None = None


class Case(Struct, frozen=True, dict=True):
    """The record `row`, whose inputs are valid for `model`."""

    model: Model
    row: Mapping[str, Any]

    @cached_property
    def run(self) -> Run:
        return run_until_refused(self.model, self.row)

    @property
    def values(self) -> dict[str, Any]:
        return self.run.values

    @cached_property
    def decisions(self) -> list[Decision]:
        """Those that were evaluated, in order. The last may have refused the record."""
        decided = [self.model.decisions[name] for name in self.run.steps]
        refusing = self.run.refused_by
        return [*decided, refusing] if isinstance(refusing, Decision) else decided

    def iter_evaluations(self, decision: Decision) -> Iterator[Evaluation]:
        return iter_evaluations(self.model, decision, self.values)

    def meets_goal(self, goal: Goal) -> bool:
        return not self.run.refused_by and evaluate(goal.build_term(self.model), self.values)

    def answer_why_not(self, goal: Goal) -> WhyNot:
        """Return the rules that missed `goal`, and a change that the model confirms meets it."""
        evaluations = self._select_evaluations(goal)
        if self.meets_goal(goal):
            return WhyNot(goal, "already", [])
        finder = BranchFinder(self.model, self.model.owners[goal.name], goal)
        missed = [
            Miss(x, list_missed_rules(x, goal), finder.list_missed_branches(x)) for x in evaluations
        ]
        try:
            change = find_change(self.model, self.row, goal)
        except StepLimitExceededError:
            return WhyNot(goal, "abandoned", missed)
        if change is None:
            return WhyNot(goal, "impossible", missed)
        if not Case(self.model, change.row).meets_goal(goal):
            return WhyNot(goal, "abandoned", missed)
        return WhyNot(goal, "found", missed, change)

    def _select_evaluations(self, goal: Goal) -> list[Evaluation]:
        """Return those that `goal` is about. Raise RulegenError if its `path` names no item."""
        decision = self.model.owners[goal.name]
        is_reached = any(x is decision for x in self.decisions)
        evaluations = [*self.iter_evaluations(decision)] if is_reached else []
        selected = [x for x in evaluations if x.path.startswith(goal.path)]
        if goal.path and not selected:
            name, path = escape_controls(goal.name), escape_controls(goal.path)
            remedy = f"Name an item that the case has, counted from 0, or write {name}=VALUE."
            raise RulegenError(f"`{name}` was not decided for `{path}`", remedy)
        return selected
