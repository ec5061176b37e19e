"""The sheet's text for the three decisions that `risk` learns."""

import re
from collections.abc import Iterator

from rulegen.datatypes.formatting import localize_value
from rulegen.language import SheetWarning, _, message
from rulegen.model import Rule, RuleSet
from rulegen.model.quality.evidence import BandMetrics, Flagging, FlagTarget, Ranking
from rulegen.text import escape_controls

_METHODS = (
    message("learning on earlier rows and testing on later ones, by {column}"),
    message("{method}, repeated {repeats} times"),
    message("{method}, with each {column} kept together"),
    message("{folds}-fold cross-validation"),
    message("a held-out part of the examples"),
)
_TARGETS = {
    "share": message("a share of at most {share}"),
    "precision": message("a precision of at least {share}"),
    "recall": message("a recall of at least {share}"),
}


def translate_method(method: str) -> str:
    """Translate `method`, the English name of a validation method as a model file stores it."""
    for template in _METHODS:
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>.+?)", template)
        if match := re.fullmatch(pattern, method, re.DOTALL):
            fields = {name: escape_controls(text) for name, text in match.groupdict().items()}
            if "method" in fields:
                fields["method"] = translate_method(match["method"])
            return _(template, **fields)
    return escape_controls(method)


def describe_ranking_quality(ruleset: RuleSet, ranking: Ranking) -> Iterator[str]:
    """Yield sentences on the measured performance of `ruleset`."""
    measured = _("measured by {method}", method=translate_method(ranking.measured))
    if not ranking.measured:
        measured = _("measured on the examples themselves, as none could be held out")
    if flagging := ranking.flagging:
        baseline = flagging.baseline or _compute_training_baseline(ruleset, ranking)
        yield from _describe_flagging(flagging, measured, baseline)
        return
    if ranking.slope is not None:
        yield _(
            "Each rate is that of the examples in its band, corrected for the overfit that was "
            "{measured}. Lift and recall follow from the rates.",
            measured=measured,
        )
    elif ranking.bands:
        yield _(
            "Rates, lift and recall are {measured}. Shares are of all the examples.",
            measured=measured,
        )
    elif ranking.auc is None:
        yield _("There are too few examples to measure the ranking on held-out ones.")
    else:
        yield _(
            "ROC AUC is {auc}, {measured}. Chance scores 0.5, and the best is 1.",
            auc=f"{ranking.auc:.3f}",
            measured=measured,
        )
    yield _(
        "Each rule's count is of the examples that it matches, and how many were {outcome}.",
        outcome=localize_value(ranking.outcome),
    )


def _compute_training_baseline(ruleset: RuleSet, ranking: Ranking) -> float:
    """Return the share of the commoner outcome from the rules' counts, for a file that lacks it."""
    risky = total = 0.0
    for rule in ruleset.rules:
        support, correct = rule.support or 0, rule.correct or 0
        risky += correct if rule.outcome == ranking.outcome else support - correct
        total += support
    return max(risky, total - risky) / (total or 1)


def describe_intervals(flagging: Flagging) -> Iterator[str]:
    """Yield a sentence with the confidence intervals of `flagging`, if it has any."""
    names = {"share": _("share"), "precision": _("precision"), "recall": _("recall")}
    names["accuracy"] = _("accuracy")
    intervals = [
        _("{name} {low} to {high}", name=names[name], low=f"{low:.1%}", high=f"{high:.1%}")
        for name, (low, high) in flagging.intervals.items()
    ]
    if intervals:
        yield _("The 95% intervals are: {intervals}.", intervals=_("; ").join(intervals))


def _describe_flagging(flagging: Flagging, measured: str, baseline: float) -> Iterator[str]:
    yield _("It flags {share} of the examples.", share=f"{flagging.share:.1%}")
    yield _(
        "Accuracy is {accuracy} and recall {recall}, {measured}."
        if flagging.precision is None
        else "Accuracy is {accuracy}, precision {precision} and recall {recall}, {measured}.",
        accuracy=f"{flagging.accuracy:.1%}",
        precision=f"{flagging.precision or 0:.1%}",
        recall=f"{flagging.recall:.1%}",
        measured=measured,
    )
    yield _("Always giving the commonest outcome scores {share}.", share=f"{baseline:.1%}")
    yield from describe_intervals(flagging)
    if flagging.kept:
        yield _("The line is kept from an earlier model.")
    if target := flagging.target:
        template = message("The target is {target}, which it misses.")
        if flagging.met:
            template = message("The target is {target}, which it meets.")
        elif _is_inconclusive(flagging, target):
            template = message("The target is {target}, which it may miss on new cases.")
        yield _(template, target=_describe_target(target).localize())


def _is_inconclusive(flagging: Flagging, target: FlagTarget) -> bool:
    """Whether the confidence interval of `flagging` reaches the unmet `target`."""
    interval = flagging.intervals.get(target.measure)
    return target.measure != "share" and interval is not None and interval[1] >= target.value


def _describe_target(target: FlagTarget) -> SheetWarning:
    return SheetWarning(_TARGETS[target.measure], share=f"{100 * target.value:g}%")


def get_target_warning(ruleset: RuleSet) -> SheetWarning | None:
    """Return the warning for a cutoff that is not shown to meet its target."""
    ranking = ruleset.ranking
    flagging = ranking.flagging if ranking else None
    if flagging is None or flagging.target is None or flagging.met:
        return None
    target, figure = _describe_target(flagging.target), getattr(flagging, flagging.target.measure)
    is_inconclusive = _is_inconclusive(flagging, flagging.target)
    if not figure:
        result = SheetWarning("flags no case")
    elif is_inconclusive:
        low, high = (f"{bound:.1%}" for bound in flagging.intervals[flagging.target.measure])
        template = message("has {figure} (95% interval {low} to {high})")
        result = SheetWarning(template, figure=f"{figure:.1%}", low=low, high=high)
    else:
        result = SheetWarning("has {figure}", figure=f"{figure:.1%}")
    if flagging.kept:
        template = message("the earlier line stays, though it {result} and the target is {target}")
    elif is_inconclusive:
        template = message(
            "no line is shown to flag cases with {target}. The closest, which was taken, {result}"
        )
    else:
        template = message(
            "no line flags cases with {target}. The closest, which was taken, {result}"
        )
    return SheetWarning(template, result=result, target=target)


def format_band_row(rule: Rule, band: BandMetrics) -> tuple[str, ...]:
    """Return the id, the points, the share, the rate, the lift and the recall of a band."""
    figures = f"{band.share:.1%}", _format_rate(rule.outcome), f"{band.lift:.2f}"
    return escape_controls(rule.id), _format_points_range(rule), *figures, f"{band.recall:.1%}"


def _format_points_range(rule: Rule) -> str:
    if not rule.conditions:
        return _("any")
    (condition,) = rule.conditions
    ((start, stop),) = condition.values.iter_spans()
    ends = condition.attribute.domain.edges
    if stop is None or stop in ends:
        return _("{n} or more", n=f"{start:.0f}")
    low, high = f"{start:.0f}", f"{stop - 1:.0f}"
    if start in ends:
        return _("{n} or less", n=high)
    return low if low == high else _("{low} to {high}", low=low, high=high)


def _format_rate(rate: float) -> str:
    """Return a rate as a percentage, with every digit that its rule has."""
    return f"{rate:.1%}" if round(rate, 3) == rate else f"{100 * rate:.10f}".rstrip("0") + "%"
