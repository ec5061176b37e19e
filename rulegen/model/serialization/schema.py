"""The parts of a model file, as JSON holds them. Each format only adds optional keys."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from rulegen.datatypes.attribute import Label, Operator, Outcome
from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.shapes import ListShape, RecordShape
from rulegen.datatypes.types import DataType
from rulegen.model.model import Conventions
from rulegen.model.quality.evidence import LearnedOrigin, MeasuredRules
from rulegen.model.quality.measurement import Measurement
from rulegen.model.rules.table import Gaps, HitPolicy, SourceLayout
from rulegen.model.rules.tree import Gains

StoredBound = float | int | str
"""A date or a time is ISO text."""


class _Stored(Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class StoredAttribute(_Stored):
    name: str
    type: DataType
    values: tuple[str, ...] = ()
    min: StoredBound | None = None
    max: StoredBound | None = None
    optional: bool = False
    unknown: Literal["error", "blank", "other"] = "error"
    label: str = ""
    question: str = ""
    changeable: bool = True
    places: int | None = None
    case_sensitive: bool = False
    spellings: tuple[str, ...] = ()
    normalize: bool = True
    excludes_min: bool = False
    excludes_max: bool = False


class StoredValues(_Stored):
    values: tuple[str | bool, ...] = ()
    ranges: tuple[dict[Operator, StoredBound], ...] = ()
    other: bool = False
    blank: bool = False


class StoredFormula(_Stored):
    formula: str


StoredLabel = Label | StoredFormula | None


class StoredRule(_Stored):
    id: str
    when: dict[str, StoredValues]
    then: StoredLabel | tuple[StoredLabel, ...]
    support: float | int | None = None
    correct: float | int | None = None
    line: int | None = None
    note: str = ""
    column: str = ""
    cells: tuple[str, ...] = ()


class StoredNode(_Stored):
    split: str | None = None
    branches: tuple[StoredValues, ...] = ()
    gains: Gains | None = None
    rules: tuple[str, ...] = ()
    gap: bool = False


class StoredWrittenOrigin(_Stored, tag="table", tag_field="from"):
    rows: int
    hit_policy: HitPolicy
    checks: tuple[str, ...] = ()
    source_layout: SourceLayout | None = field(name="face", default=None)
    examples_digest: str = ""
    measured: MeasuredRules | None = None


class StoredComparison(_Stored):
    column: str
    cell: str


class StoredDecision(_Stored, kw_only=True):
    """A decision has a `formula`, or else an `origin` and rules."""

    name: str
    source: str = ""
    label: str = ""
    note: str = ""
    for_each: str = ""
    formula: str | None = None
    origin: LearnedOrigin | StoredWrittenOrigin | None = None
    gaps: Gaps | None = None
    columns: tuple[str, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    results: tuple[StoredAttribute, ...] = ()
    comparisons: tuple[StoredComparison, ...] = ()
    rules: tuple[StoredRule, ...] = ()
    tree: tuple[StoredNode, ...] = ()


class StoredPrecondition(_Stored):
    formula: str
    note: str = ""
    line: int | None = None
    problem: str = ""
    required: tuple[str, ...] = ()


class StoredRequirement(_Stored, kw_only=True):
    for_each: str = ""
    when: dict[str, StoredValues] = {}
    then: dict[str, StoredValues] = {}
    higher: str | None = None
    never_lowers: str | None = None
    never_raises: str | None = None
    up_to: Annotated[int, Meta(ge=0)] | None = None
    attributes: tuple[StoredAttribute, ...] = ()
    """The attributes that no rule uses, or that the requirement declares differently."""
    comparisons: tuple[StoredComparison, ...] = ()
    note: str = ""
    line: int | None = None


class StoredWarning(_Stored):
    template: str
    fields: dict[str, str | StoredWarning] = {}


class StoredFunction(_Stored, kw_only=True):
    name: str
    label: str = ""
    note: str = ""
    calls: tuple[str, ...] = ()
    """The earlier functions of the file that `model` has. It stores none itself."""
    model: Document


class VersionHeader(Struct):
    format: int


class Document(StoredDecision, kw_only=True):
    """The model file. An older one of a single table has no `decisions`, but is that decision."""

    format: int
    title: str
    version: str = ""
    citation: str = ""
    package: Annotated[str, Meta(pattern=r"^[\w.]*\Z")] = ""
    fingerprint: str
    inputs: tuple[str, ...]
    attributes: tuple[StoredAttribute, ...]
    shapes: tuple[RecordShape | ListShape, ...] = ()
    calendars: tuple[Calendar, ...] = ()
    """A function's model lists only those that differ from the file's."""
    functions: tuple[StoredFunction, ...] = ()
    preconditions: tuple[StoredPrecondition, ...] = ()
    decisions: tuple[StoredDecision, ...] = ()
    final: tuple[str, ...] = ()
    linked: bool = True
    requirements: tuple[StoredRequirement, ...] = ()
    reading: Conventions | None = None
    language: str = "en"
    warnings: tuple[StoredWarning, ...] = ()
    measurement: Measurement | None = None
    build: Any = None
    seal: str | None = None
