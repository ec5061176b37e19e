"""The result of screening a column, and the notes that report it."""

from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells.scalars import quote
from rulegen.data.columns.attributes import TypedColumn
from rulegen.datatypes.formatting import format_count, format_truncated
from rulegen.language import SheetWarning

_MAX_NAMED = 5


class Reason(StrEnum):
    """Why a column is excluded, as it ends "Left out x, as it ..."."""

    EMPTY = "is empty"
    CONSTANT = "is constant"
    NESTED = "holds lists or records, which rules cannot test"
    COUNTER = "counts the rows"
    DATES = "holds dates, which new cases will not share"
    SPARSE = "has only rare or personal values, which say nothing about a new value"
    NO_GAIN = "fails to predict the outcome for numbers that it has not seen"
    PANEL = "seems to identify the subjects of a panel"


_KEY_REASONS = Reason.SPARSE, Reason.NO_GAIN, Reason.PANEL
"""The reasons that do not apply if new cases have the same values."""


class Screened(NamedTuple):
    """What is left of one column."""

    typed: TypedColumn | None
    """None if the column is excluded."""
    reason: Reason | None = None
    keys: NDArray[Any] | None = None
    """The codes before screening, if screening merged or removed some of the values."""
    pooled_count: int = 0
    """The number of values that were pooled."""

    @property
    def withheld(self) -> bool:
        """Whether the column is excluded though rules could tell its values apart."""
        unusable = Reason.EMPTY, Reason.CONSTANT, Reason.NESTED
        return self.typed is None and self.reason not in unusable


def describe_pooling(results: Mapping[str, Screened]) -> Iterator[str]:
    """Yield one note for all the columns that have pooled values."""
    pooled = {name: r for name, r in results.items() if r.typed and r.pooled_count}
    if not pooled:
        return
    values = format_count(sum(result.pooled_count for result in pooled.values()), "rare value")
    as_blank = any(r.typed and r.typed.attribute.unknown == "blank" for r in pooled.values())
    yield (
        f"In {format_truncated([*map(quote, pooled)], _MAX_NAMED, 'and')}, read {values} as "
        f"{'blank' if as_blank else 'any other text'}. "
        f"Declare {'the' if len(pooled) == 1 else 'a'} column to let rules name every value."
    )


def describe_exclusions(results: Mapping[str, Screened]) -> Iterator[str]:
    """Yield one note for each reason to exclude columns."""
    names_by_reason: dict[Reason | None, list[str]] = {}
    for name, result in results.items():
        if result.typed is None:
            names_by_reason.setdefault(result.reason, []).append(quote(name))
    for reason, names in names_by_reason.items():
        subject = "it" if len(names) == 1 else "each"
        remedy = "Declare a column to keep it."
        if reason in _KEY_REASONS:
            remedy = "If new cases will have the same values, declare it or pass it to `--keep`."
        elif reason is Reason.NESTED:
            remedy = "To learn from their parts, give each part a column."
        yield f"Left out {format_truncated(names, 10)}, as {subject} {reason}. {remedy}"


def suggest_validation(
    results: Mapping[str, Screened], categories: Collection[str]
) -> Iterator[str]:
    """Name the first column of dates, and the first identifier that most rows share.

    Dates that were read as `categories` have no order. `validate` refuses those, and blanks.
    """
    dates = (name for name, result in results.items() if result.reason == Reason.DATES)
    complete = (name for name in dates if not np.isnan(np.asarray(results[name].keys)).any())
    if ordered := [name for name in complete if name not in categories]:
        flag = quote(f"--validate time={ordered[0]}")
        yield f"To measure the rules on later rows, pass {flag}."
    for name, result in results.items():
        if not result.withheld or result.reason not in _KEY_REASONS:
            continue
        keys = np.asarray(result.keys)
        filled = keys[keys > 0 if result.reason == Reason.SPARSE else ~np.isnan(keys)]
        sizes = np.unique(filled, return_counts=True)[1]
        if 2 * np.count_nonzero(sizes == 1) < len(filled):
            yield describe_possible_key(name)
            return


def describe_possible_key(name: str) -> SheetWarning:
    """Return the caution for the column `name`, whose values may identify customers."""
    return SheetWarning(
        "Most rows share their {column} with others, which can flatter the accuracy. "
        "To hold them out together, pass {flag}, or set {key}.",
        column=quote(name),
        flag=quote(f"--validate group={name}"),
        key=quote(f"validate: {{group: {name}}}"),
    )
