"""What a reviewer should expect of learned rules on new cases, and what the sheet's terms mean."""

from collections.abc import Iterator

from rulegen.datatypes import formatting
from rulegen.datatypes.formatting import format_count, format_truncated, localize_value
from rulegen.language import _, join_sentences, plural
from rulegen.model import RuleSet
from rulegen.model.quality.evidence import Evaluation, LearnedOrigin, Ranking
from rulegen.render.sheets.panel import format_percent
from rulegen.render.sheets.rules import get_min_support, has_low_support
from rulegen.render.sheets.sections import quality
from rulegen.render.sheets.sections.ranking import describe_intervals

_MAX_LISTED = 5


def describe_estimates(ruleset: RuleSet) -> Iterator[str]:
    """Yield the expected performance of `ruleset` on new cases, from held-out figures."""
    if not isinstance(origin := ruleset.origin, LearnedOrigin):
        return
    if origin.warm_start:
        yield from quality.describe_warm_start(origin)
    elif origin.ranking and origin.ranking.measured:
        yield from _describe_ranking_estimates(origin.ranking)
    elif origin.covers_all_inputs:
        yield quality.describe_coverage(origin)
    elif evaluation := origin.evaluation:
        low, high = map(format_percent, evaluation.interval)
        yield _(
            "On new cases, expect about {accuracy} of the decisions to be right, and probably "
            "{low} to {high}. That was measured on held-out examples, which were kept from the "
            "learning.",
            accuracy=format_percent(evaluation.accuracy),
            low=low,
            high=high,
        )
        yield from quality.describe_unseen_accuracy(evaluation)
        if not quality.get_baseline_warning(evaluation):
            yield quality.describe_baseline(evaluation)
    elif not origin.ranking or origin.ranking.flagging:
        yield _("No example was held out, so how well the rules decide new cases is not measured.")


def _describe_ranking_estimates(ranking: Ranking) -> Iterator[str]:
    label = localize_value(ranking.outcome)
    if ranking.auc is not None:
        yield _(
            "Take two new cases, of which just one has the outcome “{outcome}”. Expect that one to "
            "get more points about {share} of the time, where chance would give 50%. That was "
            "measured on held-out examples, which were kept from the learning.",
            outcome=label,
            share=format_percent(ranking.auc),
        )
    if (flagging := ranking.flagging) and flagging.precision is not None:
        yield _(
            "Expect it to flag {recall} of the new cases whose outcome is “{outcome}”, and "
            "{precision} of those that it flags to have that outcome. That is from held-out "
            "examples.",
            outcome=label,
            recall=format_percent(flagging.recall),
            precision=format_percent(flagging.precision),
        )
        yield from describe_intervals(flagging)


def list_warnings(ruleset: RuleSet) -> Iterator[str]:
    """Yield the sheet's warnings about the quality of a learned `ruleset`."""
    if not isinstance(origin := ruleset.origin, LearnedOrigin):
        return
    if origin.covers_all_inputs:
        if origin.missed:
            yield _("For some valid inputs, the rules give another outcome than the examples.")
    elif evaluation := origin.evaluation:
        if warning := quality.get_baseline_warning(evaluation):
            yield join_sentences((quality.describe_baseline(evaluation), warning))
        yield from _describe_weak_outcomes(evaluation)
    if ids := [rule.id for rule in ruleset.rules if has_low_support(ruleset, rule)]:
        yield plural(
            "{rules} rests on fewer than {examples}, and is marked “few examples”.",
            "{rules} each rest on fewer than {examples}, and are marked “few examples”.",
            len(ids),
            rules=format_truncated(ids, _MAX_LISTED),
            examples=format_count(get_min_support(origin), "example"),
        )


def _describe_weak_outcomes(evaluation: Evaluation) -> Iterator[str]:
    """Yield sentences on the outcomes whose recall or precision is below 50%."""
    scores = zip(evaluation.labels, evaluation.recall, evaluation.precision, strict=True)
    weak = [
        (localize_value(label), recall, precision)
        for label, recall, precision in scores
        if recall is not None and min(recall, 1 if precision is None else precision) < 0.5
    ]
    for label, recall, precision in weak[:_MAX_LISTED]:
        if precision is None:
            yield _("The rules gave {outcome} to no held-out example.", outcome=label)
        else:
            yield _(
                "Of the held-out examples whose outcome was “{outcome}”, the rules found {recall}. "
                "When they gave that outcome, they were right {precision} of the time.",
                outcome=label,
                recall=format_percent(recall),
                precision=format_percent(precision),
            )
    if rest := [score[0] for score in weak[_MAX_LISTED:]]:
        yield _("They are also weak on {outcomes}.", outcomes=format_truncated(rest, _MAX_LISTED))


def explain_metrics(ruleset: RuleSet) -> Iterator[str]:
    """Yield definitions of the metrics on the sheet, and a caveat on the training accuracy."""
    if not isinstance(origin := ruleset.origin, LearnedOrigin) or origin.covers_all_inputs:
        return
    method = origin.evaluation.method if origin.evaluation else ""
    if origin.ranking and origin.ranking.auc is not None:
        method = origin.ranking.measured
    if "cross-validation" in method:
        yield _(
            "Cross-validation holds out each part of the examples in turn, learns rules from the "
            "rest in the same way, and tests them on that part."
        )
    if origin.evaluation or (origin.ranking and origin.ranking.flagging):
        yield _(
            "Precision is how often an outcome is right when it is given. Recall is the share of "
            "its cases that are found."
        )
    if origin.ranking and origin.ranking.bands:
        yield _(
            "Lift is a band's rate over that of all cases. Cumulative recall is the share of the "
            "risky cases that are in this band or a higher one."
        )
    if origin.evaluation and origin.missed:
        yield _(
            "Of the {examples} that they were learned from, the rules reproduce {right} and miss "
            "{wrong}. That flatters them, and is not what to expect on new cases.",
            examples=format_count(origin.examples, "example"),
            right=formatting.format_amount(origin.examples - origin.missed),
            wrong=formatting.format_amount(origin.missed),
        )
