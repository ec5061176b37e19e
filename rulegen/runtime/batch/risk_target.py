"""Finds the column of some rows, and the outcome in it, that a points table is to rank."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rulegen.data.cells.scalars import build_name_matcher, quote, to_text
from rulegen.data.columns.outcomes import LabelEncoder
from rulegen.data.records import RecordBatch
from rulegen.data.sources.row_source import RowSource
from rulegen.datatypes import Outcome
from rulegen.datatypes.formatting import format_truncated
from rulegen.errors import RulegenError, SourceLocation
from rulegen.model import Model
from rulegen.model.risk.roles import RiskRoles
from rulegen.runtime.batch.labels import LabelReader


class RiskTarget(NamedTuple):
    outcome: Outcome
    code: int
    """The index of the risky label among the values of `outcome`."""

    def check_other_labels(self, batch: RecordBatch, risky_count: int) -> Iterator[str]:
        """Yield a note if the last `batch` shows more than one label besides the risky one.

        Raise if some are unknown and `risky_count` is 0, as the rows then spell it otherwise.
        """
        others = [quote(to_text(label)) for label in batch.label_values[self.outcome.name]]
        risky = others.pop(self.code)
        if len(others) > 1:
            column, listed = quote(self.outcome.name), format_truncated(others, 5, "and")
            if not risky_count and (unknown := others[len(self.outcome.values) - 1 :]):
                found = format_truncated(unknown, 5, "and")
                problem = f"{column} holds {found}, but never {risky}, which the points rank"
                remedy = f"Write that outcome as {risky} in the rows."
                raise RulegenError(problem, remedy, SourceLocation(batch.file))
            yield f"In {column}, the AUC and the rates count {listed} as not {risky}."


def select_outcome_columns(
    model: Model, roles: RiskRoles | None, source: RowSource
) -> Mapping[str, str]:
    """Return the outcomes to compare. Beside a true outcome, points and rates only predict it."""
    match = build_name_matcher(source.header)
    if roles is None or not roles.column:
        return model.columns
    predictions = {roles.points.name, roles.bands.name if roles.bands and roles.has_rates else ""}
    columns = {heading: name for heading, name in model.columns.items() if name not in predictions}
    return columns if match(roles.column) or not any(map(match, model.columns)) else model.columns


def resolve_risk_target(
    model: Model,
    roles: RiskRoles | None,
    against: Mapping[str, str] | None,
    labels: LabelReader,
    source: RowSource,
) -> tuple[RiskRoles | None, RiskTarget | None]:
    """Return `roles` if `model` is a risk model, and its target if `source` has the column.

    The target is `against`, or else that of the model's measurement, or that of its line.
    """
    if roles is None:
        if against:
            raise RulegenError(
                "`against` says what a points table ranks, and this model has none, or several",
                "That is a `sum` table of plain numbers. Remove `against`, or name the outcome "
                "column of one decision that has `risk`.",
            )
        return None, None
    column, label = roles.column, roles.outcome
    if against:
        ((column, label),) = against.items()
    elif model.measurement and (measured := model.measurement.ranking):
        column, label = measured.column, measured.outcome
        roles = roles._replace(descending=measured.descending)
    if not column:
        return roles if roles.has_rates else None, None
    match = build_name_matcher(source.header)
    outcomes = {outcome.name: outcome for outcome in labels.outcomes}
    if (line := roles.line_outcome) and match(line.name) and line.name not in model.variables:
        outcomes.setdefault(line.name, line)
        if not match(roles.column):  # The decision and its examples' column differ in name.
            column = line.name if column == roles.column else column
            roles = roles._replace(column=line.name)
    if not (against or match(column)):
        return roles._replace(column=column, outcome=label), None
    column = build_name_matcher(outcomes)(column) or column
    outcome = outcomes.get(column, Outcome(column, (to_text(label),)))
    if label in outcome.values:
        code = outcome.values.index(label)
    else:
        code = LabelEncoder(outcome).encode_known(to_text(label), labels.options, source.location)
    label = outcome.values[code]
    if against and column == roles.column and label != roles.outcome:  # The rates are not of it.
        roles = roles._replace(has_rates=False, descending=not roles.descending)
    elif against and column != roles.column and not roles.has_rates:
        roles = roles._replace(descending=None)
    return roles._replace(column=column, outcome=label), RiskTarget(outcome, code)
