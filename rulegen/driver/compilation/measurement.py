"""The key `measure`, which gives a model's written rules their evidence on labelled rows."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rulegen.data.cells.scalars import quote
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import format_list
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.driver.evaluation import Evaluator
from rulegen.driver.scores import Scores, Unscored
from rulegen.errors import RulegenError
from rulegen.export.evidence import remove_stale_warnings
from rulegen.files import get_file_name, is_path
from rulegen.frontend.keys import Keys
from rulegen.frontend.row_sources import resolve_path
from rulegen.model import Decision, ForEach, Model, Rule, RuleSet, SingleHit
from rulegen.model.quality.evidence import (
    Evaluation,
    LearnedOrigin,
    MeasuredRules,
    RuleUsage,
    WrittenOrigin,
)
from rulegen.model.quality.evidence_notes import remove_evidence
from rulegen.model.quality.measurement import Measurement
from rulegen.model.rules.tree import map_tree


def measure_model[M: Model](
    model: M, keys: Keys, spec_path: Path | None, declared: Iterable[Attribute] = ()
) -> tuple[M, tuple[str, ...]]:
    """Return `model` as measured on the rows of `measure`, and notes on reading those.

    `declared` are the spec's inputs, which the examples' digest may need though no rule does.
    """
    data, source = keys.get("measure"), ""
    if is_path(data):
        data = resolve_path(keys, "measure", spec_path)
        source = get_file_name(data)
    origins = [x.origin for x in model.rulesets if isinstance(x.origin, LearnedOrigin)]
    evaluator = Evaluator(
        model,
        weight=keys.get("measure_weight", origins[0].weight if origins else "") or None,
        count=keys.get("measure_count", origins[0].count if origins else "") or None,
        invalid=keys.get("measure_invalid", "error"),
        against=keys.get("against"),
        declared=tuple(declared),
        skip_remedy="--measure-invalid skip, or `measure_invalid: skip`",
    )
    result = evaluator.evaluate(data, {})
    if isinstance(result, Unscored) and not evaluator.is_ranked:
        missing = format_list([*map(quote, evaluator.outcome_columns)])
        remedy = "Give rows that have the true outcome."
        if model.points_table:
            remedy += " To rank by another column, name it as in `--against bad=yes`."
        problem = f"the rows to measure have no column {missing}"
        raise RulegenError(problem, remedy, evaluator.location)
    measurement = Measurement(
        source=source,
        case_count=result.case_count,
        overlap=result.overlap,
        weight=evaluator.weight or "",
        count=evaluator.count or "",
    )
    if isinstance(result, Scores):
        evaluation = Evaluation(
            result.method,
            result.labels,
            result.confusion,
            result.events,
            result.costs,
            grades=result.grades,
        )
        figures = {"by_label": result.by_label, "amounts": result.amounts}
        measurement = replace(measurement, evaluation=evaluation, **figures)
    if evaluator.is_ranked and result.ranking:
        bands = tuple(replace(band, reference_share=None) for band in result.ranking.bands)
        measurement = replace(measurement, ranking=replace(result.ranking, bands=bands))
    labelled_uses = evaluator.usage.list_usages(population=evaluator.usage)
    uses = {(use.decision, use.rule): use for use in labelled_uses}
    decisions = {
        name: _add_evidence(decision, evaluator, result, source, uses)
        for name, decision in model.decisions.items()
    }
    warnings = remove_stale_warnings(model.warnings)
    model = replace(model, decisions=decisions, measurement=measurement, warnings=warnings)
    return model, evaluator.reading_notes


def _add_evidence(
    decision: Decision,
    evaluator: Evaluator,
    result: Scores | Unscored,
    source: str,
    uses: dict[tuple[str, str], RuleUsage],
) -> Decision:
    """Return `decision` with the `uses` of its rules, if they are written."""
    if isinstance(decision, ForEach):
        body = _add_evidence(decision.body, evaluator, result, source, uses)
        return ForEach.from_body(decision.iteration, body)
    if not (isinstance(decision, RuleSet) and isinstance(decision.origin, WrittenOrigin)):
        return decision
    name, scale = decision.name, result.case_count / result.total
    rules = {rule.id: _with_support(rule, uses[name, rule.id], scale) for rule in decision.rules}
    size = _round_count(evaluator.usage.item_totals.get(name, result.total) * scale)
    measured = MeasuredRules(source, size, evaluator.usage.risks.get(name))
    if (ranking := evaluator.ranking) and ranking.roles.points.name == name:
        measured = replace(measured, input_shares=ranking.input_shares)
        if result.ranking and not ranking.roles.bands:
            shares = tuple(round(band.share, 8) for band in result.ranking.bands)
            measured = replace(measured, total_limits=ranking.group_limits, total_shares=shares)
    changes: dict[str, Any] = {"origin": replace(decision.origin, measured=measured)}
    if isinstance(decision, SingleHit):
        changes["tree"] = map_tree(decision.tree, rules, lambda _name, values: values)
    return replace(decision, rules=tuple(rules.values()), **changes)


def _with_support(rule: Rule, use: RuleUsage, scale: float) -> Rule:
    """Return `rule` with the counts of `use`, which `scale` brings to a mean weight of 1."""
    support = use.rows * scale
    correct = None if use.hit_rate is None else _round_count(support * use.hit_rate)
    return replace(
        rule,
        note=remove_evidence(rule.note),
        cells=tuple(map(remove_evidence, rule.cells)),
        support=_round_count(support),
        correct=correct,
        is_measured=True,
    )


def _round_count(count: float) -> float:
    return to_int_if_integral(float(f"{count:.12g}"))
