"""Finds the points, the bands and the line of a risk model, be it learned or written."""

from typing import Any, NamedTuple

from rulegen.datatypes import Label, Outcome
from rulegen.model.model import Model
from rulegen.model.quality.evidence import POINTS, RISK, LearnedOrigin
from rulegen.model.rule_sets import RuleSet, SingleHit


class RiskRoles(NamedTuple):
    points: RuleSet
    bands: SingleHit | None = None
    """A table that tests only the total."""
    has_rates: bool = False
    """Whether each of `bands` gives the chance of `outcome`."""
    column: str = ""
    """That of the true outcomes, if the model names one."""
    outcome: Label | None = None
    descending: bool | None = None
    """Whether a lower total means that `outcome` is likelier, if the rules say."""
    line_outcome: Outcome | None = None
    """The outcome that the line decides, under the name of its examples' column."""


def find_risk_roles(model: Model, column: str = "") -> RiskRoles | None:
    """Return the roles of the decisions of `model`, or None if it has no points table.

    Of several scorecards, take the one whose true outcomes are in `column`.
    """
    if (points := model.points_table) is None:
        scorecard = _select_scorecard(model, column)
        return find_risk_roles(scorecard) if scorecard and scorecard.points_table else None
    total = points.results[0].name
    tables = {
        name: table
        for name, table in model.decisions.items()
        if isinstance(table, SingleHit) and table.has_only_labels and len(table.outcomes) == 1
    }
    scales = {name: table for name, table in tables.items() if table.by_name.keys() <= {total}}
    roles = RiskRoles(points)
    bands = scales.get(points.name.removesuffix(POINTS) + RISK) or scales.get(RISK)
    if bands and all(_is_rate(rule.outcome) for rule in bands.rules):
        rates = _order_labels(bands, total)
        roles = RiskRoles(points, bands, True, descending=rates[0] > rates[-1])
    line = None
    learned = {name: name for name, x in tables.items() if isinstance(x.origin, LearnedOrigin)}
    if (exported := points.name.removesuffix(f" {POINTS}")) != points.name:
        learned[exported] = exported  # The line keeps this name when it becomes a written table.
    for heading, name in (*model.columns.items(), *learned.items()):
        table = tables.get(name)
        if table is None or table is roles.bands:
            continue
        if (outcome := _find_risky_label(table, roles)) is not None:
            line = table
            roles = roles._replace(
                column=heading,
                outcome=outcome,
                descending=bool(roles.descending),
                line_outcome=table.outcomes[0],
            )
            break
    if not line and (ranking := points.ranking) and ranking.column:
        roles = roles._replace(
            column=ranking.column,
            outcome=ranking.outcome,
            descending=False,
            line_outcome=Outcome(ranking.column, ranking.labels),
        )
    others = (table for table in scales.values() if table is not line and table.attributes)
    return roles._replace(bands=roles.bands or next(others, None))


def _select_scorecard(model: Model, column: str) -> Model | None:
    """Return the part of a policy that `risk` made of the examples whose outcome is `column`."""
    tables = {table.name: table for table in model.rulesets}
    for points in tables.values():
        name, ranking = points.name.removesuffix(f" {POINTS}"), points.ranking
        columns = [name, ranking.column if ranking else name]
        columns += [tables[name].outcomes[0].name] if name in tables else []
        if name != points.name and column in columns:
            parts = (name, f"{name} {RISK}", points.name)
            return model.slice_to_outputs([part for part in parts if part in tables])
    return None


def _is_rate(label: object) -> bool:
    return type(label) in {int, float} and 0 <= label <= 1  # type: ignore[operator]


def _find_risky_label(table: SingleHit, roles: RiskRoles) -> Label | None:
    """Return the one of the two labels of `table` that it gives to the riskiest totals."""
    if isinstance(table.origin, LearnedOrigin):
        return table.ranking.outcome if table.ranking else None
    values = table.outcomes[0].values
    if len(values) != 2:
        return None
    scales = [(roles.points.results[0].name, bool(roles.descending))]
    scales += [(roles.bands.name, False)] if roles.bands else []
    for name, descending in scales:
        labels = _order_labels(table, name)
        if name in table.by_name and len({*labels}) == 2 and labels[0] != labels[-1]:
            return labels[0 if descending else -1]  # type: ignore[no-any-return]
    if roles.has_rates and not table.attributes:  # Its line is above every total.
        return next(value for value in values if value != table.rules[0].outcome)
    return None


def _order_labels(table: SingleHit, name: str) -> list[Any]:
    """Return the labels of the rules that test nothing but `name`, by its ascending values."""
    if name not in table.by_name:
        return [table.rules[0].outcome]
    remaining, starts = table.by_name[name].domain, list[tuple[float, Any]]()
    for rule in table.rules:
        values = remaining & rule.region.get(name, remaining)
        if rule.region.keys() <= {name}:
            starts += ((start, rule.outcome) for start, _ in values.iter_spans())
            remaining -= values
    return [label for _, label in sorted(starts, key=lambda pair: pair[0])]
