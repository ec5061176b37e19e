"""An IF-THEN rule."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from rulegen.datatypes.attribute import Attribute, Label
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.regions import Region
from rulegen.datatypes.value_set import Code, ValueSet
from rulegen.expr.typed_ast import Formula
from rulegen.language import get_locale, use_locale


class Result(Struct, frozen=True, cache_hash=True):
    """A rule's label, formula or None for each outcome. Construct it with `from_labels`."""

    labels: tuple[Any, ...]
    booleans: tuple[bool, ...]
    """Which labels are booleans. In Python `True == 1`, but those results must differ."""

    @classmethod
    def from_labels(cls, *labels: Label | Formula | None) -> Result:
        return cls(labels, tuple(isinstance(label, bool) for label in labels))

    @property
    def outcome(self) -> Any:
        """The result as users see it: its one label, or a tuple of several."""
        return self.labels[0] if len(self.labels) == 1 else self.labels

    def __str__(self) -> str:
        return format_value(self.labels)


class Condition(Struct, frozen=True):
    """One attribute and the values that it may have. It prints in plain words."""

    attribute: Attribute
    values: ValueSet

    def __str__(self) -> str:
        return self.attribute.describe(self.values)

    def __repr__(self) -> str:
        return f"<{self}>"


class Rule(Struct, frozen=True, dict=True):
    """IF all the conditions hold THEN the outcome. An ELSE has no conditions."""

    id: str
    conditions: tuple[Condition, ...]
    result: Result
    support: float | None = None
    """The weight of the examples that this is the first rule to match."""
    correct: float | None = None
    """How much of that weight has the rule's outcome."""
    line: int | None = None
    """Where the rule stands in a hand-written table."""
    note: str = ""
    column: str = ""
    """The letter or number of its column there, if a line holds several rules."""
    cells: tuple[str, ...] = ()
    """The author's cells for this rule, one for each heading of the table's `SourceLayout`."""
    is_measured: bool = False
    """Whether it is written, and `support` and `correct` count the rows of `measure`."""

    @cached_property
    def region(self) -> Region:
        """The conditions by attribute name, without those that every valid value satisfies."""
        return {
            c.attribute.name: c.values for c in self.conditions if c.values != c.attribute.domain
        }

    @cached_property
    def condition_texts(self) -> tuple[str, ...]:
        """The conditions in plain English, as code and `explain` give them."""
        if get_locale() is None:
            return tuple(map(str, self.conditions))
        with use_locale(None):
            return self.condition_texts

    @property
    def outcome(self) -> Any:
        return self.result.outcome

    @property
    def is_learned(self) -> bool:
        return self.support is not None and not self.is_measured

    @property
    def is_default(self) -> bool:
        """Whether this is a table's `default`, which is no row of it."""
        return not self.conditions and self.line is None and not self.is_learned

    @property
    def evidence(self) -> dict[str, Any]:
        """Those of `support`, `confidence`, `line` and `note` that the rule has."""
        fields = {name: getattr(self, name) for name in ("support", "confidence", "line", "note")}
        return {name: value for name, value in fields.items() if value not in (None, "")}

    @property
    def confidence(self) -> float | None:
        return self.correct / self.support if self.support and self.correct is not None else None

    def matches(self, codes: Mapping[str, Code]) -> bool:
        return all(codes[name] in values for name, values in self.region.items())


def make_conditions(region: Region, attributes: Mapping[str, Attribute]) -> tuple[Condition, ...]:
    """Return a condition for each of `attributes` that `region` restricts, in region order."""
    candidates = (Condition(attributes[n], v & attributes[n].domain) for n, v in region.items())
    return tuple(c for c in candidates if c.values != c.attribute.domain)
