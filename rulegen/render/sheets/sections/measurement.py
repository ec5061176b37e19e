"""The text of a model's figures on given rows, for its sheet and for `evaluate`."""

from collections.abc import Iterator, Sequence

from rulegen.datatypes.formatting import format_amount, format_count, format_list, localize_value
from rulegen.language import _, join_sentences
from rulegen.model.quality.evidence import Evaluation
from rulegen.model.quality.measurement import (
    AmountErrors,
    BandCalibration,
    Measurement,
    Overlap,
    RankingScores,
)
from rulegen.render.sheets.panel import Panel, format_percent
from rulegen.render.sheets.sections.quality import (
    build_evaluation_panels,
    describe_baseline,
    get_baseline_warning,
)
from rulegen.text import escape_controls

_MAX_BAND_COUNT = 40


def describe_measurement(measurement: Measurement | None) -> Iterator[str]:
    """Yield sentences on the rows of `measurement`, and on the figures."""
    if measurement is None:
        return
    yield _(
        "The rules were measured on {rows} of {file}."
        if measurement.source
        else "The rules were measured on {rows}.",
        rows=format_count(measurement.case_count, "row"),
        file=escape_controls(measurement.source),
    )
    yield describe_overlap(measurement.overlap)
    if measurement.count:
        count = escape_controls(measurement.count)
        yield _("Each row counts as many times as its {count} says.", count=count)
    if measurement.weight:
        yield _("Each row is weighted by its {weight}.", weight=escape_controls(measurement.weight))
    if ranking := measurement.ranking:
        yield from describe_auc(ranking)
    if evaluation := measurement.evaluation:
        low, high = map(format_percent, evaluation.interval)
        yield _(
            "Accuracy on these rows is {accuracy} (95% interval {low} to {high}).",
            accuracy=format_percent(evaluation.accuracy),
            low=low,
            high=high,
        )
        if measurement.by_label:
            yield describe_comparison(evaluation, ranking)


def describe_comparison(evaluation: Evaluation, ranking: RankingScores | None) -> str:
    """Return the baseline. A line that flags a rare outcome is not meant to beat it."""
    verdict = "" if ranking else get_baseline_warning(evaluation)
    return join_sentences((describe_baseline(evaluation), verdict))


def describe_overlap(overlap: Overlap) -> str:
    match overlap.extent:
        case "all":
            return _(
                "All of these rows are among the examples that the rules were learned from, so "
                "the figures flatter the rules. On new rows, expect less."
            )
        case "some":
            return _(
                "Some of these rows are among the examples that the rules were learned from, so "
                "the figures flatter the rules. On new rows, expect less."
            )
        case "none":
            return _(
                "None of these rows was found among the examples that the rules were learned "
                "from. The check could miss an overlap of up to {share}.",
                share=f"{overlap.undetected:.0%}",
            )
    return _(
        "It is not known whether the rules were derived from these rows. If they were, the "
        "figures flatter the rules."
    )


def describe_auc(ranking: RankingScores) -> Iterator[str]:
    fields = {"column": escape_controls(ranking.column), "outcome": localize_value(ranking.outcome)}
    if ranking.auc is None:
        yield _(
            "ROC AUC needs rows in which {column} is {outcome}, and rows in which it is not.",
            **fields,
        )
        return
    auc = f"{ranking.auc:.3f}"
    if ranking.interval:
        low, high = (f"{bound:.3f}" for bound in ranking.interval)
        auc = _("{auc} (95% interval {low} to {high})", auc=auc, low=low, high=high)
    yield _("ROC AUC is {auc}. Chance scores 0.5, and the best is 1.", auc=auc)
    yield _(
        "The AUC takes fewer points to mean that {column} is likelier to be {outcome}."
        if ranking.descending
        else "The AUC takes more points to mean that {column} is likelier to be {outcome}.",
        **fields,
    )


def list_ranking_warnings(ranking: RankingScores) -> Iterator[str]:
    if ranking.interval and ranking.interval[0] <= 0.5:
        yield _("These rows do not show that the points rank better than chance.")
    if ids := [escape_controls(band.band) for band in ranking.bands if band.miscalibrated]:
        yield _(
            "The stated rate of {bands} is further from the observed one than chance explains.",
            bands=format_list(ids, "and"),
        )


def list_measurement_warnings(measurement: Measurement | None) -> Iterator[str]:
    if measurement and measurement.overlap.extent in {"all", "some"}:
        yield _("The rules were measured on rows that they were learned from, which flatters them.")
    if measurement and measurement.ranking:
        yield from list_ranking_warnings(measurement.ranking)


def build_measurement_panels(measurement: Measurement | None) -> Iterator[Panel]:
    if measurement is None:
        return
    if measurement.ranking:
        yield build_calibration_panel(measurement.ranking.bands)
    if measurement.amounts:
        yield build_amount_panel(measurement.amounts)
    if measurement.evaluation and measurement.by_label:
        yield from build_evaluation_panels(measurement.evaluation)


def build_calibration_panel(bands: Sequence[BandCalibration]) -> Panel:
    """Return a line for each of `bands`, or for the largest if they are many."""
    title = _("Bands")
    if len(bands) > _MAX_BAND_COUNT:
        title = _("Bands: the largest {n}", n=_MAX_BAND_COUNT)
        bands = sorted(bands, key=lambda band: -band.share)[:_MAX_BAND_COUNT]
    columns = {
        _("band"): [escape_controls(band.band) for band in bands],
        _("points in the rows"): [*map(_format_points, bands)],
        _("rows"): [format_amount(band.rows) for band in bands],
        _("share"): [format_percent(band.share) for band in bands],
    }
    rates = {
        _("earlier share"): [band.reference_share for band in bands],
        _("stated rate"): [band.stated for band in bands],
        _("observed rate"): [band.observed for band in bands],
    }
    for heading, values in rates.items():
        if any(value is not None for value in values):
            columns[heading] = [*map(_format_rate, values)]
    if any(band.interval for band in bands):
        columns[_("95% interval")] = [*map(_format_interval, bands)]
    return Panel(title, (*columns,), (*zip(*columns.values(), strict=True),), figures=True)


def _format_rate(rate: float | None) -> str:
    """Return a percentage, with a second digit if it is below 1%."""
    return f"{100 * rate:.2g}%" if rate and 1e-6 <= rate < 0.00995 else format_percent(rate)


def _format_points(band: BandCalibration) -> str:
    if band.min_points is None:
        return "-"
    low, high = localize_value(band.min_points), localize_value(band.max_points)
    return low if low == high else _("{low} to {high}", low=low, high=high)


def _format_interval(band: BandCalibration) -> str:
    if band.interval is None:
        return "-"
    low, high = map(_format_rate, band.interval)
    return _("{low} to {high}", low=low, high=high)


def build_amount_panel(amounts: Sequence[AmountErrors]) -> Panel:
    header = _("outcome"), _("exact"), _("mean"), _("mean absolute"), _("root mean square")
    rows = []
    for x in amounts:
        errors = x.mean_error, x.mean_absolute_error, x.root_mean_square_error, x.max_absolute_error
        texts = ("-" if error is None else f"{float(f'{error:.6g}'):,.15g}" for error in errors)
        rows.append((escape_controls(x.outcome), format_percent(x.exact), *texts))
    title = _("Errors: the decided amount less the actual one")
    return Panel(title, (*header, _("largest")), tuple(rows), figures=True)
