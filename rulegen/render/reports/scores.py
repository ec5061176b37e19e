"""What `evaluate` shows, in a terminal or in a notebook."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from rulegen.datatypes.formatting import format_amount, format_count, format_value
from rulegen.model.quality.evidence import Evaluation, GroupMetrics, RuleUsage
from rulegen.render.sheets.panel import Panel, format_percent
from rulegen.render.sheets.sections.measurement import (
    build_amount_panel,
    build_calibration_panel,
    describe_auc,
    describe_comparison,
    list_ranking_warnings,
)
from rulegen.render.sheets.sections.quality import build_evaluation_panels, describe_accuracy
from rulegen.text import escape_controls

_MAX_LINE_COUNT = 40
_MAX_LABEL_COUNT = 6


class Report(NamedTuple):
    sentences: Sequence[str]
    panels: Sequence[Panel]
    notes: Sequence[str]


def build_report(result: Any, evaluation: Evaluation | None) -> Report:
    """Return the text of a `result` of `evaluate`, which is `evaluation` if it has an accuracy."""
    size, ranking = format_count(result.case_count, "row"), result.ranking
    if result.weight:
        size += f", with a total weight of {format_amount(result.total)}"
    is_ranked = ranking is not None and any(band.interval for band in ranking.bands)
    sentences = [f"{'Scored' if evaluation or is_ranked else 'Decided'} {size}."]
    panels = [build_calibration_panel(ranking.bands)] if ranking else []
    if is_ranked:
        sentences += (*describe_auc(ranking), *list_ranking_warnings(ranking))
    if result.psi is not None:
        sentences.append(f"The PSI of the bands is {result.psi:.3f}: {_grade_psi(result.psi)}.")
    if result.input_psi:
        ordered = sorted(result.input_psi.items(), key=lambda item: -item[1])
        rows = ((escape_controls(name), f"{psi:.3f}", _grade_psi(psi)) for name, psi in ordered)
        header = "input", "PSI", "reading"
        panels.append(Panel("Population stability", header, (*rows,), figures=True))
    if evaluation:
        accuracy, _, *others = describe_accuracy(evaluation)
        sentences.append(accuracy)
        if result.amounts:
            panels.append(build_amount_panel(result.amounts))
        if result.by_label:
            sentences += (describe_comparison(evaluation, ranking), *others)
            panels += build_evaluation_panels(evaluation)
    panels += (*_build_rule_panels(result.rules), *_build_group_panels(result.by, result.groups))
    return Report(sentences, panels, result.notes)


def _grade_psi(psi: float) -> str:
    """Return the conventional reading of `psi`."""
    return "stable" if psi < 0.1 else "moderate shift" if psi < 0.25 else "large shift"


def _build_rule_panels(usages: Sequence[RuleUsage]) -> Iterator[Panel]:
    """Yield a table for each decision. A long one keeps the shifted and the most used rules."""
    decisions = {name: [*group] for name, group in groupby(usages, lambda usage: usage.decision)}
    for name, rules in decisions.items():
        title = f"Rules of {escape_controls(name)}" if len(decisions) > 1 else "Rules"
        if len(rules) > _MAX_LINE_COUNT:
            title += f": {_MAX_LINE_COUNT} of {len(rules):,}. `--json` has them all."
            rules = sorted(rules, key=lambda usage: (not usage.shifts, -usage.rows))
            del rules[_MAX_LINE_COUNT:]
        period = "when measured" if rules[0].measured else "in training"
        has_training = any(usage.trained_share is not None for usage in rules)
        columns = {"rule": [escape_controls(usage.rule) for usage in rules]}
        columns["rows"] = [format_amount(usage.rows) for usage in rules]
        for field, heading in ("share", "share"), ("hit_rate", "hit rate"):
            if any(getattr(usage, field) is not None for usage in rules):
                columns[heading] = [format_percent(getattr(usage, field)) for usage in rules]
                if has_training:
                    shares = (getattr(usage, f"trained_{field}") for usage in rules)
                    columns[f"{heading} {period}"] = [*map(format_percent, shares)]
        if any(usage.shifts for usage in rules):
            columns["shifted"] = [", ".join(usage.shifts).replace("_", " ") for usage in rules]
        yield Panel(title, (*columns,), (*zip(*columns.values(), strict=True),), figures=True)


def _build_group_panels(column: str, groups: Sequence[GroupMetrics]) -> Iterator[Panel]:
    if not groups:
        return
    decided = dict.fromkeys(*group.decided for group in groups)
    missed = dict.fromkeys(*group.missed for group in groups)
    columns = {"rows": [format_amount(group.rows) for group in groups]}
    if len(decided) <= _MAX_LABEL_COUNT:
        for label in decided:
            columns[f"decided {label}"] = [format_percent(g.decided.get(label, 0)) for g in groups]
    if missed:
        columns["wrong"] = [format_percent(group.wrong) for group in groups]
    if len(missed) <= _MAX_LABEL_COUNT:
        for label in missed:
            columns[f"{label} missed"] = [format_percent(g.missed.get(label)) for g in groups]
    rows = zip((format_value(group.name) for group in groups), *columns.values(), strict=True)
    heading = escape_controls(column)
    yield Panel(f"By {heading}", (heading, *columns), (*rows,), figures=True)
