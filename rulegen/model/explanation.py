"""The return type of `explain`. That of a generated module is an equal tuple."""

from collections import namedtuple
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, Self


class Step(NamedTuple):
    """What one decision gave."""

    outcome: Any
    rules: tuple[Any, ...] = ()
    """The ids of the rules that applied. Under `for_each`, a tuple of those for each item."""
    parts: tuple[Any, ...] = ()
    """What each of those gave, such as its points."""


class Reason(NamedTuple):
    """A rule of a points table on which a record loses `points` against the minimum total."""

    rule: str
    points: float
    conditions: tuple[str, ...]

    def __str__(self) -> str:
        words = (f"({c})" if ", or " in c and self.conditions[1:] else c for c in self.conditions)
        return f"{self.rule} (+{self.points}): {' and '.join(words)}"


class _ExplanationFields(NamedTuple):
    outcome: Any
    rule: str
    conditions: tuple[str, ...]
    support: float | None = None
    confidence: float | None = None
    line: int | None = None
    note: str = ""
    steps: Mapping[str, Step] = frozendict()


class Explanation(_ExplanationFields):
    """The outcome, the rule that gave it, and in `steps` what each decision gave."""

    reasons: tuple[Reason, ...] = ()
    """The rules of a points table on which the record lost points, from the largest loss.

    It is no item of the tuple, which therefore equals the one that a generated module returns.
    """

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | vars(self)

    def _replace(self, **changes: Any) -> Self:
        extras = vars(self) | ({"reasons": changes.pop("reasons")} if "reasons" in changes else {})
        replaced = super()._replace(**changes)
        vars(replaced).update(extras)
        return replaced

    __replace__ = _replace

    def __hash__(self) -> int:
        return hash(self[:-1])  # `steps` is a dict.

    def __repr__(self) -> str:
        fields = super()._asdict()
        if len(self.steps) <= 1:
            del fields["steps"]
        return f"Explanation({', '.join(f'{name}={value!r}' for name, value in fields.items())})"


@cache
def make_record_type(name: str, fields: tuple[str, ...]) -> Any:
    """Return a named tuple class whose instances can be pickled, though no module defines it."""

    def reduce_record(record: tuple[Any, ...]) -> tuple[Any, ...]:
        return _restore_record, (name, fields, tuple(record))

    return type(name, (namedtuple(name, fields),), {"__slots__": (), "__reduce__": reduce_record})


def _restore_record(name: str, fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return make_record_type(name, fields)(*values)
