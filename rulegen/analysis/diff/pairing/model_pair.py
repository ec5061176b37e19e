"""Two versions of a model, aligned for comparison."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from rulegen.analysis.compare import Difference, find_differences
from rulegen.analysis.compile.flattening import Flattener, make_outcome_flattener
from rulegen.analysis.diff.edited_rules import find_differences_near_edits
from rulegen.analysis.diff.pairing.calendars import find_equal_variables
from rulegen.analysis.diff.pairing.decisions import pair_decisions
from rulegen.analysis.diff.pairing.inputs import pair_inputs
from rulegen.analysis.diff.pairing.nesting import (
    flatten_records,
    list_disjoint_lists,
    list_retyped_paths,
)
from rulegen.analysis.diff.pairing.outcomes import expand_results
from rulegen.analysis.diff.results import Change, OutcomePairs
from rulegen.analysis.diff.traces import trace_difference
from rulegen.analysis.documents import Record
from rulegen.analysis.smt.query import ModelInstance
from rulegen.analysis.smt.relations import OTHER_TAG, find_shared_variables, is_read_alike
from rulegen.datatypes import Region, regions
from rulegen.datatypes.regions import Budget
from rulegen.model import Model
from rulegen.model.rules.rule import make_conditions

MAX_STEPS = 10_000_000


class ModelPair:
    """The models `old` and `new`, of which the outcomes `compared` are compared."""

    def __init__(self, old: Model, new: Model, compared: OutcomePairs) -> None:
        old, new = flatten_records(old, new), flatten_records(new, old)
        self.old, self.new, self.compared = old, new, compared
        self.inputs = pair_inputs(old, new)
        self.attributes = {pair.intersection.name: pair.intersection for pair in self.inputs}
        """What both models accept. All regions are in these codes."""
        self.domain = regions.build_domain(self.attributes.values())
        self.results = expand_results(old, new, compared)
        self.decisions = pair_decisions(old, new, self.results)

    @cached_property
    def disjoint_inputs(self) -> list[str]:
        """The paths at which no value is valid for both models."""
        scalars = (name for name, values in self.domain.items() if not values)
        shapes = *list_retyped_paths(self.old, self.new), *list_disjoint_lists(self.old, self.new)
        return [*dict.fromkeys((*scalars, *shapes))]

    @cached_property
    def instances(self) -> tuple[ModelInstance, ModelInstance]:
        aliases = find_shared_variables(self.old, self.new)
        return ModelInstance(self.old), ModelInstance(self.new, OTHER_TAG, aliases=aliases)

    @cached_property
    def equal_variables(self) -> dict[str, str]:
        """By new variable, the old one that it equals although a calendar covers other years."""
        return find_equal_variables(self.old, self.new)

    @cached_property
    def reads_inputs_alike(self) -> bool:
        """Whether the name of an input stands for the same value in both models."""
        is_alike = all(is_read_alike(pair.old, pair.new) for pair in self.inputs)
        return is_alike and self.attributes.keys().isdisjoint({*self.old.owners, *self.new.owners})

    @cached_property
    def outcome_flatteners(self) -> list[Flattener]:
        old_names, new_names = ([names[side] for names in self.compared] for side in (0, 1))
        return [
            make_outcome_flattener(model, names, self.attributes, self.reads_inputs_alike)
            for model, names in ((self.old, old_names), (self.new, new_names))
        ]

    def make_change(
        self, region: Region, record: Record, old: Any, new: Any, has_steps: bool = True
    ) -> Change:
        """Return the change from the outcomes `old` to `new`, by name, or None for a gap."""
        gap: Any = "old" if old is None else "new" if new is None else None
        if len(self.compared) == 1:
            old, new = (values and values[self.compared[0][1]] for values in (old, new))
        through = self.trace_record(record) if has_steps else ()
        conditions = make_conditions(region, self.attributes)
        return Change(conditions, old, new, record, gap=gap, through=through)

    def trace_record(self, record: Record) -> tuple[str, ...]:
        """Return a line for each decision that gives `record` another result."""
        names = [(pair.old.name, pair.new.name) for pair in self.decisions]
        return tuple(trace_difference(self.old, self.new, names, record))


def compare_flattened(
    flatteners: Sequence[Flattener], region: Region, budget: Budget | None = None
) -> Iterator[Difference] | None:
    """Return where two flattened models differ in `region`, or None if that takes the solver."""
    if not (old := flatteners[0].flatten(region, budget)):
        return None
    if not (new := flatteners[1].flatten(region, budget)):
        return None
    steps = Budget(MAX_STEPS)
    differences = find_differences_near_edits(old.rules, new.rules, region, steps)
    return differences or find_differences(old.tree, new.tree, region, steps)
