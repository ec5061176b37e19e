"""Finds the records that two models decide differently, however their decisions are arranged.

Regions decide this wherever both models flatten: on all inputs, or else in one scope at a time.
The solver searches the scopes that remain.
"""

from collections.abc import Iterator
from itertools import islice

from rulegen.analysis.compare import Difference
from rulegen.analysis.compile.flattening import MAX_NODE_COUNT
from rulegen.analysis.diff.impact.scopes import find_scopes, merge_differences
from rulegen.analysis.diff.pairing.model_pair import ModelPair, compare_flattened
from rulegen.analysis.diff.results import Change
from rulegen.datatypes import Region, regions
from rulegen.datatypes.regions import Budget, StepLimitExceededError
from rulegen.expr.typed_ast import Formula
lazy from rulegen.analysis.diff.kinds import KindFinder

MAX_REGION_COUNT = 50_000
"""Two unrelated models can differ in more regions than there is time to merge, or to read."""
MAX_SCOPE_COUNT = 30
"""If more scopes need the solver even when they are merged, it searches all inputs at once."""


class ChangeFinder:
    """Finds the changes of `models`."""

    def __init__(self, models: ModelPair) -> None:
        self._models = models
        self.differences: list[Difference] = []
        """The regions in which both outcomes are known, before they are merged."""
        self.complete, self.is_abandoned = True, False
        self.changes: list[Change] = []
        self.failure: StepLimitExceededError | None = None
        """The error to report if a limit was reached before any change was found."""
        try:
            scopes = self._compare_regions()
            merged = merge_differences(self.differences, models.domain)
            self.changes += map(self._make_change, merged)
            if scopes:
                for change in (finder := KindFinder(models)).list_changes(scopes):
                    self.changes.append(change)
                self.complete &= finder.complete
        except StepLimitExceededError as error:
            if not self.changes:
                problem = f"these models cannot be compared: {error.problem}"
                self.failure = type(error)(problem, "No difference was found before then.")
            self.complete, self.is_abandoned = False, True

    def _compare_regions(self) -> list[Region]:
        """Fill `differences`, and return the scopes that need the solver."""
        flatteners, domain = self._models.outcome_flatteners, self._models.domain
        remaining = []
        if differences := compare_flattened(flatteners, domain):
            self._collect(differences)
        elif (scopes := find_scopes(self._models)) == [domain]:
            return scopes
        else:
            budget = Budget(MAX_NODE_COUNT + 20 * len(scopes))
            for scope in scopes:
                if differences := compare_flattened(flatteners, scope, budget):
                    self._collect(differences)
                else:
                    remaining.append(scope)
        computed = filter(_has_formula, self.differences)
        remaining += (merged.region for merged in merge_differences(computed, domain))
        self.differences = [piece for piece in self.differences if not _has_formula(piece)]
        if len(remaining) > MAX_SCOPE_COUNT:
            remaining = regions.merge(remaining)
        if len(remaining) > MAX_SCOPE_COUNT:
            self.differences, self.complete, remaining = [], True, [domain]
        return remaining

    def _collect(self, differences: Iterator[Difference]) -> None:
        try:
            for difference in islice(differences, MAX_REGION_COUNT + 1):
                self.differences.append(difference)
        except StepLimitExceededError:
            if all(map(_has_formula, self.differences)):
                raise
            self.complete = False
        self.complete &= len(self.differences) <= MAX_REGION_COUNT

    def _make_change(self, difference: Difference) -> Change:
        models, (region, *results) = self._models, difference
        names = [new_name for old_name, new_name in models.compared]
        old, new = (result and dict(zip(names, result.labels, strict=True)) for result in results)
        record = regions.generate_example(region, models.attributes.values())
        # The change itself says all that the trace of a single decision would.
        has_steps = max(len(models.old.decisions), len(models.new.decisions)) > 1
        return models.make_change(region, record, old, new, has_steps)


def _has_formula(difference: Difference) -> bool:
    results = filter(None, (difference.left, difference.right))
    return any(isinstance(label, Formula) for result in results for label in result.labels)
