"""Classifies a source of rows batch by batch, giving the columns to add to it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count, islice
from typing import Any, NamedTuple, get_args

import numpy as np
import pyarrow as pa

from rulegen.data.cells.arrow import from_numpy, from_texts
from rulegen.data.cells.scalars import clean_text, fold_text, quote
from rulegen.data.records import RecordBatch
from rulegen.datatypes.formatting import format_count
from rulegen.errors import RulegenError, SourceLocation
from rulegen.model import Model, RuleSet
from rulegen.runtime.batch import Invalid
from rulegen.runtime.batch.arrays import build_result_array, build_rule_array
from rulegen.runtime.batch.execution import run_records
from rulegen.runtime.batch.reasons import build_reason_arrays, check_reasons
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_routing import Array

_MAX_REPORTED_FAULTS = 50
MAX_FAULTS = 100_000
"""After this many invalid rows, no more are looked for."""


class RowFault(NamedTuple):
    """A row that has no outcome."""

    location: SourceLocation
    reason: str


class InvalidRowsError(RulegenError):
    """Rows that have no outcome. Each reason is given once, with its first row and its count."""

    def __init__(self, faults: Sequence[RowFault], remedy: str) -> None:
        self.faults = tuple(faults[:_MAX_REPORTED_FAULTS])
        counts = Counter(fault.reason for fault in faults)
        firsts = {fault.reason: fault.location for fault in reversed(faults)}
        lines = [
            f"{firsts[reason]}: {reason}" + (f" ({count:,} rows)" if count > 1 else "")
            for reason, count in islice(counts.items(), _MAX_REPORTED_FAULTS)
        ]
        rows = ("at least " if len(faults) >= MAX_FAULTS else "") + format_count(len(faults), "row")
        problem = "\n  ".join([f"{rows} cannot be classified", *lines])
        super().__init__(problem, remedy, faults[0].location)
        self.args = (faults, remedy)

    def __str__(self) -> str:
        return f"{self.problem}\n  {self.remedy}"


class ClassifiedBatch(NamedTuple):
    """A batch of rows, and the answers for it."""

    records: RecordBatch
    added: dict[str, pa.Array]
    """Each outcome, the rule id and, if invalid rows are marked, why each is."""
    result: BatchResult
    decided: Array
    """Which rows have an outcome."""
    notes: tuple[str, ...]


def classify_batches(
    model: Model,
    source: Iterator[RecordBatch],
    invalid: Invalid,
    steps: bool = False,
    max_reasons: int = 0,
    *,
    writes_json: bool = False,
) -> Iterator[ClassifiedBatch]:
    """Yield at least one batch. Unless invalid rows are marked, raise at the first that has one.

    With `steps`, every decision gets its columns, and not only the final ones.
    `max_reasons` is how many of the rules that lost most points get a column.
    """
    if invalid not in get_args(Invalid):
        raise RulegenError(f"`invalid` cannot be {quote(invalid)}", "It is `error` or `mark`.")
    check_reasons(model, max_reasons)
    model = model.public
    batches = ((records, *run_records(model, records, writes_json)) for records in source)
    for records, result, reasons in batches:
        if reasons and invalid == "error":
            later = (*list_faults(batch, refused) for batch, _, refused in batches)
            faults = chain(list_faults(records, reasons), later)
            remedy = 'mark them in a column: --invalid mark, or invalid="mark"'
            raise build_invalid_rows_error(model, [*islice(faults, MAX_FAULTS)], remedy)
        decided = np.ones(result.size, bool)
        decided[list(reasons)] = False
        columns = [*_build_output_columns(model, result, decided, steps)]
        if max_reasons:
            arrays = enumerate(build_reason_arrays(model, result, decided, max_reasons), 1)
            columns += ((f"reason {n}", f"reason {n}", array) for n, array in arrays)
        if invalid == "mark":
            columns.append(("invalid", "invalid", _build_reason_array(reasons, result.size)))
        names, notes = _choose_column_names([column[:2] for column in columns], records.header)
        added = {name: array for name, (*_, array) in zip(names, columns, strict=True)}
        yield ClassifiedBatch(records, added, result, decided, notes)


def _build_output_columns(
    model: Model, result: BatchResult, decided: Array, steps: bool
) -> Iterator[tuple[str, str, Any]]:
    """Yield each column to add, after its name and the one to fall back on."""
    others = model.slice_to_outputs(model.decisions).columns if steps else {}
    for heading, name in {**model.columns, **others}.items():
        yield heading, f"decided_{heading}", build_result_array(model, result, name, decided)
    if isinstance(last := model.owners[model.final[0]], RuleSet):
        yield "rule", "rule", build_rule_array(result, last, decided)
    for ruleset in model.rulesets if steps else ():
        heading = f"{ruleset.name} rules"
        yield heading, heading, build_rule_array(result, ruleset, decided)


def build_invalid_rows_error(
    model: Model, faults: Sequence[RowFault], alternative: str
) -> InvalidRowsError:
    """Return the error for `faults`. `alternative` is what can be done instead of fixing them."""
    categories = [attribute.name for attribute in model.attributes if attribute.values]
    starts = tuple(f"{form} must be" for name in categories for form in (name, quote(name)))
    remedy = f"Correct such rows, or {alternative}."
    if any(fault.reason.startswith(starts) for fault in faults):
        remedy += " To take a value that is not listed for blank, build with `unknown: blank`."
    return InvalidRowsError(faults, remedy)


def list_faults(records: RecordBatch, reasons: Mapping[int, str]) -> Iterator[RowFault]:
    for row, reason in sorted(reasons.items()):
        yield RowFault(SourceLocation(records.file, int(records.lines[row])), reason)


def _build_reason_array(reasons: Mapping[int, str], size: int) -> pa.Array:
    indexes = np.zeros(size, np.int32)
    indexes[list(reasons)] = np.arange(1, len(reasons) + 1)
    return from_texts([None, *reasons.values()]).take(from_numpy(indexes))


def _choose_column_names(
    requested: Sequence[tuple[str, str]], header: Sequence[str]
) -> tuple[list[str], tuple[str, ...]]:
    """Name the added columns so that none replaces or hides another, and say if that took a change.

    Names that differ only in case count as one, as they do in databases.
    """
    taken = {fold_text(name) for name in header}
    names, notes = [], []
    for first, second in requested:
        choices = chain((first, second), (f"{second}_{n}" for n in count(2)))
        name = next(choice for choice in choices if fold_text(clean_text(choice)) not in taken)
        taken.add(fold_text(clean_text(name)))
        names.append(name)
        if name != first:
            notes.append(f"There is a column {quote(first)} already, so added {quote(name)}.")
    return names, tuple(notes)
