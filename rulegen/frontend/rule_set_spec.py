"""What reading one decision's rows gives: typed columns, and examples or a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct
lazy from numpy.typing import NDArray

from rulegen.datatypes import Attribute, Outcome
from rulegen.frontend.settings import Settings
from rulegen.model import MultiHit, Node, Rule, RuleSet, SingleHit
from rulegen.model.decisions import make_results
from rulegen.model.quality.evidence import LearnedOrigin, WrittenOrigin
from rulegen.model.rules.table import Table


class Validation(NamedTuple):
    """How to hold rows out, where a random split would overstate the accuracy."""

    by: str
    """`group` or `time`."""
    column: str
    ranks: NDArray[Any]
    """Each row's index among the column's sorted distinct values."""


class Examples(Struct, frozen=True, kw_only=True):
    """Past decisions, by column, in the order of their file."""

    file: str
    columns: Sequence[NDArray[Any]]
    """The codes of each of the spec's attributes.

    A listed attribute has signed integers, with -1 for blank. Any other has float64, with NaN.
    """
    labels: NDArray[Any]
    """Each row's outcome, as an index into the outcome's values."""
    weights: NDArray[Any] | None
    """How much each of a row's examples matters, as positive float64, or None if all are equal."""
    counts: NDArray[Any] | None = None
    """How many examples each row stands for, as positive int64, or None if each row is one."""
    weight: str = ""
    count: str = ""
    """The columns that held the weights and the counts."""
    lines: NDArray[Any]
    row_mask: NDArray[Any] | None = None
    """Which of the file's rows these are, if some were left out."""
    costs: tuple[float, ...] | None = None
    """The cost of missing a case of each outcome value, if the spec lists costs."""
    excluded_columns: tuple[str, ...] = ()
    """The columns that vary, but were left out as rules could only memorise them."""
    pooled_attributes: frozenset[str] = frozenset()
    """The attributes whose rare values were read as one."""
    validation: Validation | None = None


class TypedRows(NamedTuple):
    """The fields of a RuleSetSpec that come from reading its table or examples."""

    inputs: tuple[str, ...]
    attributes: tuple[Attribute, ...]
    outcomes: tuple[Outcome, ...]
    data: Examples | Table
    notes: Sequence[str]
    operands: tuple[Attribute, ...] = ()
    """The columns that only the formulas under `derive` read."""


class RuleSetSpec(Struct, frozen=True, kw_only=True):
    """The spec of one decision by rules."""

    name: str
    title: str
    """The name and the title of a model that has no other decision."""
    decision: str
    source: str
    """The name, with no directory, of the file that holds the rows."""
    inputs: tuple[str, ...]
    """The attributes' names, and those of the columns left out because they cannot help."""
    header: tuple[str, ...] = ()
    """The name of every column of the rows."""
    attributes: tuple[Attribute, ...]
    outcomes: tuple[Outcome, ...]
    data: Examples | Table
    settings: Settings
    notes: tuple[str, ...] = ()
    """What the reader decided by itself, for the summary. Notes never reach a generated file."""

    def build_ruleset(
        self, rules: Sequence[Rule], tree: Node | None, origin: LearnedOrigin | WrittenOrigin
    ) -> RuleSet:
        """Return the decision by `rules`. `tree` must test only attributes that they test."""
        tested = {condition.attribute.name for rule in rules for condition in rule.conditions}
        fields: dict[str, Any] = {
            "name": self.decision,
            "results": make_results(self.decision, self.outcomes),
            "source": self.source,
            "columns": self.inputs,
            "attributes": tuple(x for x in self.attributes if x.name in tested),
            "outcomes": self.outcomes,
            "rules": tuple(rules),
            "origin": origin,
        }
        if isinstance(self.data, Table):
            fields |= {"hit_policy": self.data.hit_policy, "gaps": self.data.gaps}
        return MultiHit(**fields) if tree is None else SingleHit(**fields, tree=tree)
