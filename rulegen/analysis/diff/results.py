"""What a comparison of two models returns."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.diff.formatting import NumberFormat
from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.shapes import ListShape, RecordShape
from rulegen.expr.ir import IrExpression
from rulegen.language import _
from rulegen.model import Condition
from rulegen.text import escape_controls

OutcomePairs = tuple[tuple[str, str], ...]
"""The outcomes or results that are compared, each as its name in the old and the new model."""
EditKind = Literal[
    "model", "input", "requirement", "decision", "formula", "settings", "rule", "function",
    "precondition", "calendar", "holidays", "weekend",
]  # fmt: skip
Effect = Literal["matters", "joint", "cancelled", "masked", "none", "unknown"]


class Change(Struct, frozen=True):
    """Records whose outcome goes from `old` to `new`: if `is_exact`, all that meet `conditions`.

    Several outcomes are a mapping by name. An outcome whose value varies among the records is left
    out, so a single one that varies is an empty mapping.
    """

    conditions: tuple[Condition, ...]
    old: Any
    new: Any
    example: dict[str, Any]
    rows: int | None = None
    """How many rows of the data it affects, if there was any."""
    kind: str | None = None
    """What the records share, such as `band: low → high`, unless `old` and `new` say it all."""
    through: tuple[str, ...] = ()
    """The decisions that differ for the example, in words."""
    gap: Literal["old", "new"] | None = None
    """The model that refuses the records, as in a gap, and whose outcome is therefore None."""
    term: IrExpression | None = None
    """What else is true of the records, unless `is_exact`."""

    @property
    def is_exact(self) -> bool:
        return self.term is None


class Version(Struct, frozen=True):
    """The old or the new form of something that was edited."""

    lines: tuple[str, ...]
    decision: str | None = None
    rule: str | None = None
    """The id of the rule."""
    precondition: int | None = None
    """Its index in `Model.preconditions`."""


class Edit(Struct, frozen=True, kw_only=True):
    """One thing that the two models state differently. A version is None if it lacks the thing."""

    kind: EditKind
    """`decision` is its name, label, note or origin. `settings` says how its rules are combined."""
    subject: str = ""
    """The input's or the calendar's name, or the rule's id with its file and line."""
    old: Version | None
    new: Version | None
    function: str | None = None
    """The function that it is part of, to whose model its versions refer."""
    is_logic: bool = False
    """Whether it can change a result of a decision that both models have, or what is valid."""
    effect: Effect | None = None
    """`cancelled` if it changes an outcome only without the edits of other decisions, and `masked`
    if it changes its decision's result but no outcome. `joint` if it may change an outcome only
    together with other edits. None outside a decision."""
    example: dict[str, Any] | None = None
    """A record whose outcome it changes or, if it is masked, whose result."""
    through: tuple[str, ...] = ()
    """The decisions that differ for the example, in words."""
    rows: int | None = None
    """How many rows of the data get another outcome by it, if they were counted."""

    @property
    def decision(self) -> str | None:
        """The name of its decision, in the new model if that has it."""
        version = self.new or self.old
        return version.decision if version else None

    def swap_sides(self) -> Edit:
        return replace(self, old=self.new, new=self.old)


class MovedId(Struct, frozen=True):
    """A rule that both models have, with the id `old` in one and `new` in the other."""

    decision: str
    old: str
    new: str
    function: str | None = None
    """The function that `decision` is part of."""


class InputChange(Struct, frozen=True):
    """Values of one attribute that only one of the models accepts."""

    attribute: str
    accepted_by: Literal["old", "new"]
    description: str
    values: ValueSet | None = None
    """In the codes of the attribute in `Diff.attributes`. None if it is now of another type."""
    places: int | None = None
    """If it is only those of the values that have more decimals than this."""
    rows: int | None = None
    """How many rows of the data have such a value, and get an outcome from that model."""
    shape: ListShape | RecordShape | None = None
    """If it is about a list or a record. `values` are then lengths, or blank."""
    example: dict[str, Any] | None = None
    """A document that has such a value, if the models take records or lists."""

    def __str__(self) -> str:
        return _(
            "{name} now also accepts {values}"
            if self.accepted_by == "new"
            else "{name} no longer accepts {values}",
            name=escape_controls(self.attribute),
            values=self.description,
        )


class DataSummary(Struct, frozen=True, kw_only=True):
    """The row counts and totals of the `data` of a diff."""

    file: str
    rows: int
    changed: int
    """Those that both models accept, and decide differently."""
    skipped: int
    """Those that one model or both refuse."""
    newly_refused: int
    """Those of `skipped` that get an outcome from the old model."""
    newly_accepted: int
    """Those of `skipped` that get an outcome from the new model."""
    unattributed: int
    """Those of `changed` that no edit counts."""
    totals: dict[str, tuple[float, float]]
    """The old and the new sum of each numeric outcome, over the rows that both models answer."""


class Diff(Struct, frozen=True, kw_only=True):
    """How two models differ. It is true if they decide or accept anything differently."""

    changes: tuple[Change, ...] = ()
    """No two overlap."""
    inputs: tuple[InputChange, ...]
    outcomes: tuple[str, ...]
    """Sentences about outcome columns that only one model has."""
    notes: tuple[str, ...]
    """Remarks that are no difference in themselves."""
    complete: bool = True
    """Whether the changes hold every record that is decided differently."""
    is_abandoned: bool = False
    """Whether it is not `complete` because a search reached its limit."""
    attributes: tuple[Attribute, ...]
    """The union of each input's two versions."""
    compared: OutcomePairs
    """The keys in the old and the new `Model.columns`."""
    number_formats: dict[str, tuple[NumberFormat, NumberFormat]]
    """How the old and the new model write each of `outcome_names`."""
    edits: tuple[Edit, ...]
    moved_ids: tuple[MovedId, ...] = ()
    """They are no difference in what is decided, but a logged id now means another rule."""
    data: DataSummary | None = None

    @property
    def outcome_names(self) -> tuple[str, ...]:
        """The outcomes that were compared, as the new model calls them."""
        return tuple(new_name for old_name, new_name in self.compared)

    def __bool__(self) -> bool:
        return bool(
            self.changes or self.inputs or self.outcomes or (self.data and self.data.changed)
        )
