"""Adds to some examples the results of earlier decisions, so that rules can be learned on them."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from msgspec.structs import replace

from rulegen.data import limits
from rulegen.data.cells.scalars import build_name_matcher, clean_text, quote
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.row_source import Batch, RowSource
from rulegen.datatypes import Attribute
from rulegen.errors import RulegenError, SourceLocation
from rulegen.frontend.rule_set_spec import Examples, RuleSetSpec
from rulegen.model import Model
from rulegen.runtime.batch.execution import read_inputs, run_records
from rulegen.runtime.vector.columns import Column, TextColumn, concatenate, take, to_rule_codes


def compute_results(
    source: RowSource, rows: RuleSetSpec, names: Sequence[str], model: Model, options: ReadOptions
) -> list[Column]:
    """Return the column of each of `names` for the examples `rows`, which come from `source`."""
    part = _slice_to_columns(model, names, source, rows.outcomes[0].name)
    row_mask = cast(Examples, rows.data).row_mask
    if not source.typed:  # An empty line is no example, though it may be a valid record.
        read_batches = source.batches
        source = replace(source, batches=lambda: map(Batch.drop_empty_rows, read_batches()))
    batches, start = [], 0
    for records in read_inputs(part, source, options):
        result, reasons = run_records(part, records)
        for row in sorted(reasons):
            if row_mask is None or row_mask[start + row]:
                location = SourceLocation(source.file, int(records.lines[row]))
                remedy = (
                    "Correct the row, or what `attributes` declares. "
                    "Rules may test a declared column, unless it is also under `ignore`."
                )
                raise RulegenError(reasons[row], remedy, location)
        batches.append([result.columns[name] for name in names])
        start += len(records.lines)
    indexes = np.arange(start) if row_mask is None else np.flatnonzero(row_mask)
    return [take(concatenate(parts), indexes) for parts in zip(*batches, strict=True)]


def add_seen_values(attribute: Attribute, column: Column, location: SourceLocation) -> Attribute:
    """Return `attribute`. If it is open text, add each text of `column` that a rule can name."""
    if attribute.unknown != "other" or not isinstance(column, TextColumn):
        return attribute
    seen = (column.values[code] for code in np.unique(column.codes).tolist() if code >= 0)
    texts = sorted(text for text in seen if text and text == clean_text(text))
    values = tuple(dict.fromkeys((*attribute.values, *texts)))
    limits.VALUES.check(len(values), location, attribute.name)
    return replace(attribute, values=values)


def append_columns(
    rows: RuleSetSpec, attributes: Sequence[Attribute], columns: Sequence[Column]
) -> RuleSetSpec:
    """Return the examples `rows` with `attributes`, whose values are in `columns`."""
    examples = cast(Examples, rows.data)
    codes = map(to_rule_codes, attributes, cast(Sequence[TextColumn], columns), strict=True)
    return replace(
        rows,
        inputs=(*rows.inputs, *(attribute.name for attribute in attributes)),
        attributes=(*rows.attributes, *attributes),
        data=replace(examples, columns=[*examples.columns, *codes]),
    )


def _slice_to_columns(model: Model, names: Sequence[str], source: RowSource, outcome: str) -> Model:
    """Return the part of `model` that computes `names`. A decision in `source` is an input."""
    match = build_name_matcher(source.header)
    decisions = {
        name: decision
        for name, decision in model.decisions.items()
        if not all(match(result.name) for result in decision.results)
    }
    supplied = (*d.results for name, d in model.decisions.items() if name not in decisions)
    part = replace(model, attributes=(*model.attributes, *supplied), decisions=decisions)
    part = part.slice_to_outputs(names)
    for name in part.by_name:
        if match(name) is None:
            problem = f"computing {quote(names[0])} needs {quote(name)}, which these examples lack"
            raise RulegenError(problem, "Add a column for either of the two.", source.location)
        if match(name) == match(outcome):
            problem = f"computing {quote(names[0])} needs {quote(name)}, which is their outcome"
            remedy = "Learn only on what is known before the outcome is."
            raise RulegenError(problem, remedy, source.location)
    return part
