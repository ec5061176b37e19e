"""What a consultation concludes."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from rulegen.analysis.cases.trace import Run
from rulegen.analysis.documents import Record
from rulegen.datatypes import Attribute, Region
from rulegen.datatypes.types import DATE, ORDERED
from rulegen.datatypes.value_set import Code
from rulegen.model import Model
from rulegen.model.explanation import Step


class Candidate(NamedTuple):
    """Values that some outcome columns can still take together, by heading."""

    values: Mapping[str, Any]
    rule_ids: Sequence[str] = ()
    """The rules that give them, if those are known."""


class Counterfactual(NamedTuple):
    """A record that is decided otherwise."""

    record: Record
    changed: tuple[str, ...]
    assumed: tuple[str, ...]
    """The inputs that were never answered, and that must be as they are in `record`."""
    region: Region | None = None
    """Ranges for the inputs of `changed` and `assumed` in which one rule decides, if known."""
    is_smallest: bool = True
    """Whether the search for a smaller change finished."""


class Conclusions(Struct, frozen=True, kw_only=True):
    """What the answers settle, and what they leave open."""

    record: Record | None
    """A record that fits the answers and has an outcome, if there is one."""
    may_be_refused: bool
    steps: Mapping[str, Step] = {}
    """The decisions that are settled, with their rules if those are settled too."""
    item_steps: Mapping[str, Mapping[str, Step]] = {}
    """For a `for_each` whose rules are not in `steps`, the items that are settled, by path."""
    refusal: Run | None = None
    """Why there is no `record`."""
    open_columns: Sequence[str] = ()
    """The headings of the outcome columns that are not settled."""
    candidates: Sequence[Candidate] = ()
    """What the open columns can still be, as far as that can be listed."""
    rule_ids: Sequence[str] = ()
    """The rules that can still decide the first outcome, if those are known."""
    counterfactual: Counterfactual | None = None
    search: Literal["finished", "abandoned"] | None = None
    """How the search for a counterfactual ended, if it was made."""

    @property
    def is_settled(self) -> bool:
        """Whether every record that fits the answers has the outcome of `record`."""
        return not (self.record is None or self.open_columns or self.may_be_refused)


def list_answered_decisions(model: Model, answers: Mapping[str, Any]) -> set[str]:
    """Return the decisions of `model` that depend only on inputs in `answers`."""
    known = {*answers}
    for decision in model.decisions.values():
        if known.issuperset(decision.uses):
            known.update((decision.name, *(result.name for result in decision.results)))
    return known & model.decisions.keys()


def compute_distance(attribute: Attribute, start: Code, end: Code) -> float:
    """Return how far `start` is from `end`, from 0 to 1 whatever their unit."""
    if start is None or end is None or not attribute.type.is_ordered:
        return 1
    step = abs(end - start)
    scale = {DATE: 365, ORDERED: len(attribute.values)}.get(attribute.type, abs(start) or 1)
    if len(valid := attribute.domain.edges) == 2:
        scale = min(scale, valid[1] - valid[0])
    return 1 - scale / (scale + step) if step < inf else 1
