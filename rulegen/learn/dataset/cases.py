"""The training examples as cases, which do not depend on the order of rows or columns.

Equal rows of equal weight become one case. Its count is its examples times their weight. Counts and
costs are integers, so that sums are exact in any order. Attributes are sorted by name and
outcomes by weight, which is how ties are broken.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from math import fsum
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes import Attribute, Label
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.value_set import BLANK
from rulegen.frontend.rule_set_spec import Validation
from rulegen.model import Node, Rule
from rulegen.runtime.vector.row_routing import Array, mask_values, route_rows

CHUNK_SIZE = 1 << 15
"""Rows to work on at a time, so that they stay in the processor's cache."""
_PER_CASE_FIELDS = ("labels", "counts", "row_hash", "inputs", "count_per_event", "duplicated")


class Cases(Struct, frozen=True, kw_only=True, dict=True):
    """Distinct examples, by column. Those with a count of 0 are held out."""

    attributes: Mapping[str, Attribute]
    columns: Mapping[str, Array]
    outcomes: tuple[Label, ...]
    labels: Array
    """Each case's outcome, as an index into `outcomes`."""
    counts: Array
    scale: float
    """The count of one example of the mean weight."""
    design_effect: float
    """Kish's factor by which unequal weights increase a variance. It is 1 for equal weights."""
    costs: Array
    grades: Array | None = None
    """Each outcome's index in their order, if a miss costs the distance between two of them."""
    order: Array
    """The cases by outcome, and within each shuffled by their own content."""
    row_hash: Array
    """A pseudorandom number from 0 to 1 for each case: the hash of its inputs."""
    inputs: Array
    """The index of each case's input combination, which ignores its outcome and its weight."""
    count_per_event: Array
    """The count of one independent event of each case: its whole count, for a duplicated row."""
    duplicated: Array
    """Whether each case is several identical rows that are one event."""
    source: RowCases | None = None
    """The mapping from the file's rows to the cases, if the spec has `validate`."""

    @cached_property
    def rows(self) -> Array:
        return np.flatnonzero(self.counts > 0).astype(np.int32)

    @cached_property
    def input_count(self) -> int:
        """The number of distinct input combinations."""
        return int(np.count_nonzero(np.bincount(self.inputs)))

    @property
    def example_count(self) -> float:
        return self.to_example_count(self.counts.sum())

    @property
    def label_counts(self) -> Array:
        """The total count of each outcome."""
        return sum_by_group(self.labels, self.counts, len(self.outcomes))

    @cached_property
    def weights(self) -> Array:
        """The misclassification cost of each case."""
        return self.counts * self.costs[self.labels] if self.costs.max() > 1 else self.counts

    @cached_property
    def events(self) -> Array:
        """How many independent observations each case stands for."""
        return divide_counts(self.counts, self.count_per_event)

    @cached_property
    def count_per_observation(self) -> float:
        """The total count divided by the effective sample size."""
        return self.design_effect * int(self.counts.sum()) / int(self.events.sum())

    @cached_property
    def observation_weight(self) -> float:
        """The weight of one independent observation, which scales the sampling error.

        It is `count_per_observation`, times the mean cost of a unit of weight.
        """
        count = self.count_per_observation
        if self.costs.max() == 1:
            return count
        weights = self.sum_weights_by_label(self.rows).astype(np.float64)
        return count * fsum(weights * self.costs) / fsum(weights)

    def compute_relative_effect(self, rows: Array) -> float:
        """Return the design effect of `rows` alone, relative to that of all cases.

        It is below 1 if they have small weights, as those of an oversampled outcome do.
        """
        counts = self.counts[rows]
        if self.design_effect == 1 or not counts.any():
            return 1.0
        squares = fsum(counts * self.count_per_event[rows].astype(np.float64))
        return squares / int(counts.sum()) / self.count_per_observation

    def with_counts(self, counts: Array) -> Cases:
        return replace(self, counts=counts)

    def drop_held_out(self) -> Cases:
        """Return the cases without those that are held out, reindexed."""
        rows, new_indexes = self.rows, np.cumsum(self.counts > 0, dtype=np.int32) - 1
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            order=new_indexes[self.order.compress((self.counts > 0).take(self.order))],
            **{field: getattr(self, field).take(rows) for field in _PER_CASE_FIELDS},
        )

    def to_example_count(self, count: float) -> float:
        """Return `count` in units of the user's examples."""
        return to_int_if_integral(float(f"{count / self.scale:.15g}"))

    def count_missed(self, rules: Sequence[Rule]) -> float:
        """Return the number of examples that `rules` decide wrongly, by their support."""
        misses = ((rule.support or 0) - (rule.correct or 0) for rule in rules)
        return self.to_example_count(sum(round(count * self.scale) for count in misses))

    def count_confusion(self, predicted: Array) -> Array:
        """Return the count of each pair of a true label and a `predicted` one."""
        width = len(self.outcomes)
        counts = sum_by_group(self.labels * width + predicted, self.counts, width * width)
        return counts.reshape(width, width)

    def compute_losses(self, labels: Array, predicted: Array) -> Array:
        """Return how many errors it counts as to give `predicted` to examples of `labels`."""
        grades = self.grades
        losses: Array = (
            labels != predicted if grades is None else abs(grades[labels] - grades[predicted])
        )
        return losses

    def score_labels(self, weights: Array) -> Array:
        """Return a score for each label, given the `weights` by label on the last axis.

        The majority scores highest, or with `grades` the weighted median.
        """
        if self.grades is None:
            return weights
        grades = self.grades[: weights.shape[-1]]
        scores: Array = -(weights @ abs(grades[:, None] - grades))
        return scores

    def sum_weights_by_label(self, rows: Array) -> Array:
        """Return the weight of each outcome among some rows."""
        return sum_by_group(self.labels.take(rows), self.weights.take(rows), len(self.outcomes))

    def has_blanks(self, name: str) -> bool:
        return bool(mask_values(self.columns[name].take(self.rows), BLANK).any())

    def find_never_blank(self, rules: Sequence[Rule]) -> tuple[str, ...]:
        """Return the optional attributes that `rules` test and that no case leaves blank."""
        tested = {name for rule in rules for name in rule.region}
        optional = (name for name, x in self.attributes.items() if x.optional and name in tested)
        return tuple(name for name in optional if not self.has_blanks(name))

    def route_rows(self, tree: Node) -> Iterator[tuple[Node, Array]]:
        """Yield each node, before its children, with the rows that reach it."""
        return route_rows(tree, self.columns, self.rows)


class RowCases(NamedTuple):
    """For each of the file's rows, its case and its count."""

    cases: Array
    counts: Array
    """It is 0 for a row that a fold of `validate` does not learn from."""
    validation: Validation


def sum_by_group(groups: Array, counts: Array, size: int) -> Array:
    """Return the total count of each group, exactly."""
    totals = np.zeros(size, dtype=np.int64)
    np.add.at(totals, groups, counts)
    return totals


def divide_counts(counts: Array, divisors: Array) -> Array:
    """Return `counts // divisors`, but at least 1 where the count is not 0."""
    quotients = counts.copy()
    rows = np.flatnonzero((divisors > 1) & (counts > 1))  # Division is slow.
    quotients[rows] = np.maximum(counts[rows] // divisors[rows], 1)
    return quotients
