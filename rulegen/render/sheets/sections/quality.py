"""The quality section of a sheet: a table's checks, or the accuracy of learned rules."""

from collections.abc import Iterator

from msgspec.structs import replace

from rulegen.datatypes.formatting import (
    count_named_values,
    format_amount,
    format_list,
    format_value,
    localize_value,
)
from rulegen.language import _, join_sentences
from rulegen.model import RuleSet
from rulegen.model.quality.evidence import Evaluation, LearnedOrigin, WrittenOrigin
from rulegen.render.sheets.panel import Panel, format_percent
from rulegen.render.sheets.sections import ranking
from rulegen.text import escape_controls


def describe_accuracy(evaluation: Evaluation) -> tuple[str, ...]:
    """Return sentences on the accuracy of `evaluation`, and its comparison with the baseline."""
    low, high = map(format_percent, evaluation.interval)
    balanced_accuracy = format_percent(evaluation.balanced_accuracy)
    return (
        _(
            "Accuracy is {accuracy} (95% interval {low} to {high}), measured by {method}.",
            accuracy=format_percent(evaluation.accuracy),
            low=low,
            high=high,
            method=ranking.translate_method(evaluation.method),
        ),
        join_sentences((describe_baseline(evaluation), get_baseline_warning(evaluation))),
        _("Balanced accuracy, the mean recall, is {share}.", share=balanced_accuracy),
        *describe_unseen_accuracy(evaluation),
    )


def describe_unseen_accuracy(evaluation: Evaluation) -> Iterator[str]:
    if evaluation.seen is not None:
        yield _(
            "Accuracy is {seen} on cases like those seen, whose inputs repeat an example's, and "
            "{unseen} on combinations never seen.",
            seen=format_percent(evaluation.seen),
            unseen=format_percent(evaluation.unseen),
        )


def describe_baseline(evaluation: Evaluation) -> str:
    """Return the score of the best constant outcome, weighted by the costs if there are any."""
    if evaluation.grades:
        return _(
            "The mean distance from the true grade is {distance}, and that of always giving the "
            "median is {baseline}.",
            distance=f"{evaluation.mean_distance:.3f}",
            baseline=f"{evaluation.baseline_distance:.3f}",
        )
    weighted = evaluation.cost_weighted
    baseline = format_percent(weighted.baseline)
    if not evaluation.costs:
        return _("Always giving the commonest outcome scores {share}.", share=baseline)
    totals = [sum(row) for row in weighted.confusion]
    return _(
        "With each case counted by its cost, the rules score {accuracy}, and always giving "
        "{outcome} scores {share}.",
        accuracy=format_percent(weighted.accuracy),
        outcome=localize_value(weighted.labels[totals.index(max(totals))]),
        share=baseline,
    )


def get_baseline_warning(evaluation: Evaluation) -> str:
    if evaluation.grades:
        is_better = (evaluation.mean_distance or 0) < (evaluation.baseline_distance or 0)
        return "" if is_better else _("The rules do not beat that baseline.")
    weighted = evaluation.cost_weighted
    if weighted.accuracy <= weighted.baseline:
        return _("The rules do not beat that baseline.")
    if weighted.interval[0] <= weighted.baseline:
        return _("The rules do not beat that baseline by more than chance could explain.")
    return ""


def describe_quality(ruleset: RuleSet) -> tuple[str, ...]:
    """Return a table's checks, or the accuracy of learned rules and what they were learned for."""
    origin = ruleset.origin
    if isinstance(origin, WrittenOrigin):
        return tuple(escape_controls(_(check)) for check in origin.checks)
    sentences: list[str] = []
    if origin.covers_all_inputs:
        sentences.append(describe_coverage(origin))
    elif origin.evaluation:
        sentences += describe_accuracy(origin.evaluation)
    if origin.ranking:
        sentences += ranking.describe_ranking_quality(ruleset, origin.ranking)
    if sentences and origin.warm_start:
        sentences.insert(0, join_sentences(describe_warm_start(origin)))
    return (*sentences, *_describe_weighting(ruleset, origin), *_describe_size(ruleset))


def measure_size(ruleset: RuleSet) -> dict[str, int]:
    """Return the count of `rules`, of their `conditions`, and of the `values` that those name.

    A range is one value. A band of 0 points does not count, as it only completes its group.
    """
    is_sum = ruleset.hit_policy == "sum"
    rules = [rule for rule in ruleset.rules if not (is_sum and rule.result.labels == (0,))]
    tests = [*rule.conditions for rule in rules]
    value_count = sum(count_named_values(test.attribute, test.values) for test in tests)
    return {"rules": len(rules), "conditions": len(tests), "values": value_count}


def _describe_size(ruleset: RuleSet) -> Iterator[str]:
    """Yield the size of `ruleset`, if the count of its conditions would understate it."""
    size = measure_size(ruleset)
    if size["values"] > size["conditions"]:
        yield _(
            "Size in conditions: {conditions}. Values that they name: {values}.",
            conditions=f"{size['conditions']:,}",
            values=f"{size['values']:,}",
        )


def _describe_weighting(ruleset: RuleSet, origin: LearnedOrigin) -> Iterator[str]:
    if origin.costs:
        costs = [
            _("{cost} for {outcome}", cost=format_value(cost), outcome=localize_value(label))
            for label, cost in zip(ruleset.outcomes[0].values, origin.costs, strict=False)
        ]
        yield _(
            "The rules were learned to keep costs low. Missing a case costs {costs}.",
            costs=format_list(costs, "and"),
        )
    if origin.by_distance:
        yield _("Each rule gives the median grade, as a miss costs the grades that it is off.")
    if origin.count:
        count = escape_controls(origin.count)
        yield _("Each row counts as many times as its {count} says.", count=count)
    if origin.weight:
        yield _(
            "Each example is one observation, weighted by its {weight}. All figures are "
            "weighted, and an example of the mean weight counts as 1.",
            weight=escape_controls(origin.weight),
        )


def describe_warm_start(origin: LearnedOrigin) -> Iterator[str]:
    """Yield that held-out figures are not those of rules which started from an earlier model."""
    if origin.warm_start is None:
        return
    yield _(
        "These rules started from an earlier model. The held-out figures are for rules learned "
        "afresh, not for the rules on this sheet."
    )
    if origin.hit_policy != "sum":
        yield _(
            "The rules on this sheet score {accuracy} on the examples, which they may have seen, "
            "and always giving the commonest outcome scores {baseline}.",
            accuracy=format_percent(origin.warm_start.accuracy),
            baseline=format_percent(origin.warm_start.baseline),
        )


def describe_coverage(origin: LearnedOrigin) -> str:
    """Return how exact some rules are, given that their examples cover every valid input."""
    if not origin.missed:
        return _("The examples cover every valid input, and all are reproduced.")
    return _(
        "The examples cover every valid input, and {share} of them are reproduced.",
        share=format_percent(1 - origin.missed / origin.examples),
    )


def build_quality_panels(ruleset: RuleSet) -> tuple[Panel, ...]:
    """Return the figures of learned rules, each with the examples that it comes from."""
    if not isinstance(origin := ruleset.origin, LearnedOrigin):
        return ()
    if origin.ranking and origin.ranking.bands:
        header = _("band"), _("points"), _("share"), _("rate"), _("lift"), _("cumulative recall")
        rows = map(ranking.format_band_row, ruleset.rules, origin.ranking.bands, strict=True)
        return (Panel(_("Bands"), header, tuple(rows), figures=True),)
    panels: list[Panel] = []
    if origin.evaluation and not origin.covers_all_inputs:
        for panel in build_evaluation_panels(origin.evaluation):
            panels.append(replace(panel, title=_("{title} (held-out examples)", title=panel.title)))
    elif origin.evaluation and origin.missed:
        panels += build_evaluation_panels(origin.evaluation)
    if origin.importance:
        panels.append(_build_importance_panel(ruleset, origin))
    return tuple(panels)


def build_evaluation_panels(evaluation: Evaluation) -> tuple[Panel, ...]:
    """Return the confusion matrix, and each outcome's precision and recall."""
    labels = [localize_value(label) for label in evaluation.labels]
    confusion = zip(labels, evaluation.confusion, strict=True)
    scores = zip(labels, evaluation.precision, evaluation.recall, strict=True)
    return (
        Panel(
            _("Confusion matrix: actual outcomes down, decided outcomes across"),
            (_("actual"), *labels),
            tuple((label, *map(format_amount, row)) for label, row in confusion),
            figures=True,
        ),
        Panel(
            _("Precision and recall"),
            (_("outcome"), _("precision"), _("recall")),
            tuple((label, *map(format_percent, shares)) for label, *shares in scores),
            figures=True,
        ),
    )


def _build_importance_panel(ruleset: RuleSet, origin: LearnedOrigin) -> Panel:
    titles = {attribute.name: attribute.title for attribute in ruleset.attributes}
    shares = origin.importance.items()
    rows = tuple((escape_controls(titles.get(x, x)), format_percent(share)) for x, share in shares)
    header = _("attribute"), _("share of the information gained")
    return Panel(_("Importance (examples learned from)"), header, rows, figures=True)
