"""Learns a scorecard: a points table, its cutoff from held-out scores, and its bands."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from msgspec import Struct

from rulegen.datatypes import Label
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.types import CATEGORY
from rulegen.errors import RulegenError
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.dataset.folds import split_stratified
from rulegen.learn.dataset.holdout import Fold, estimate_effective_size
from rulegen.learn.engine import Engine
from rulegen.learn.evaluation import FOLD_COUNT, make_folds
from rulegen.learn.points.bands import Band, build_bands, fit_calibration_slope
from rulegen.learn.points.cutoff import CutoffProblem, fit_cutoff
from rulegen.learn.points.intervals import DesignEffects
from rulegen.learn.points.table import Constraints, PointsTable
from rulegen.learn.points.training import learn_table
from rulegen.learn.points.validation import compute_mean_auc, count_by_total, merge_by_rank
from rulegen.model.quality.evidence import Flagging, FlagTarget
from rulegen.runtime.vector.row_routing import Array


class Scorecard(Struct, frozen=True, kw_only=True):
    """A points table, and what its totals mean."""

    table: PointsTable
    bands: tuple[Band, ...]
    cutoff: Flagging
    auc: float | None
    """The ROC AUC on held-out cases, or None if no fold held both outcomes."""
    folds: int
    """How many folds were tested. If none, the rates and the cutoff's figures are from training."""
    slope: float | None
    """The calibration slope that the bands' rates were corrected by, if any fold was tested."""


def learn_scorecard(
    cases: Cases,
    outcome: Label,
    constraints: Constraints | None = None,
    *,
    target: FlagTarget | None = None,
    folds: Iterable[Fold] | None = None,
    forced: Array | None = None,
    groups: Array | None = None,
    previous: PointsTable | None = None,
    previous_cutoff: int | None = None,
    engine: Engine | None = None,
) -> Scorecard:
    """Learn to rank the cases by the chance of one outcome, against all the others.

    With no `target`, the cases' costs set the cutoff. A `previous` table and cutoff change only
    as far as the cases justify. The folds never start from that table, which may have seen them.
    `forced` is 1 for a case that is flagged whatever its points, and -1 for one that never is.
    `groups` numbers the group of each of the file's rows, if they are not independent.
    """
    constraints = constraints or Constraints()
    _check_arguments(cases, outcome, constraints, target)
    risky = cases.labels == cases.outcomes.index(outcome)
    folds = make_folds(cases) if folds is None else folds
    folds = [fold for fold in folds if fold.train_counts.any() and fold.test_counts.any()]

    def learn(engine: Engine, fold: Fold | None) -> PointsTable:
        train, start = (cases.with_counts(fold.train_counts), None) if fold else (cases, previous)
        table = learn_table(train, risky, constraints, start)
        engine.report_done()
        return table

    table, *fold_tables = (engine or Engine()).map(learn, [None, *folds])
    tested = [*zip(fold_tables, (fold.test_counts for fold in folds), strict=True)]
    count = partial(count_by_total, cases, risky)
    final, trials = count(table, cases.counts), [count(*pair) for pair in tested]
    training = map(count, fold_tables, (fold.train_counts for fold in folds), strict=True)
    effects = DesignEffects(*map(cases.compute_relative_effect, (risky, ~risky)))
    slope = fit_calibration_slope(zip(training, trials, strict=True), effects)

    if len(tested) == 1:  # The cutoff is measured on other rows than chose it, so split the fold.
        parts = [*split_stratified(cases.with_counts(folds[0].test_counts), FOLD_COUNT)]
        tested = [(fold_tables[0], part) for part in parts] or tested
    if forced is None:
        forced = np.zeros(len(risky), np.int8)
    overall, *by_fold = _count_by_slot(cases, risky, forced, table, tested)
    effect = _estimate_design_effect(cases, risky, groups)
    cost_ratio = _compute_cost_ratio(cases, risky)
    problem = CutoffProblem(
        final.totals, overall / effect, cost_ratio, target, previous_cutoff, effects
    )
    cutoff = fit_cutoff(problem, [counts / effect for counts in by_fold or [overall]])
    return Scorecard(
        table=table,
        bands=build_bands(final, trials, cutoff.line, slope, effects),
        cutoff=cutoff,
        auc=compute_mean_auc(trials),
        folds=len(trials),
        slope=slope if trials else None,
    )


def _count_by_slot(
    cases: Cases,
    risky: Array,
    forced: Array,
    table: PointsTable,
    tested: Sequence[tuple[PointsTable, Array]],
) -> Iterator[Array]:
    """Yield the outcomes by slot, as `fit_cutoff` takes them: of all cases, then of each fold.

    `tested` has each fold's table and held-out counts. Its totals are matched to `table` by rank.
    """
    free, forced_sides = forced == 0, (forced < 0, forced > 0)
    final = count_by_total(cases, risky, table, cases.counts, free)
    for index, (fold_table, counts) in enumerate([(table, cases.counts), *tested]):
        scored = final
        if index:
            scored = merge_by_rank(final, count_by_total(cases, risky, fold_table, counts, free))
        cleared, flagged = (
            np.array([counts[side & risky].sum(), counts[side & ~risky].sum()])
            / cases.count_per_observation
            for side in forced_sides
        )
        yield np.column_stack([cleared, np.array([scored.risky, scored.others]), flagged])


def _estimate_design_effect(cases: Cases, risky: Array, groups: Array | None) -> float:
    """Return the factor by which outcomes that are alike within `groups` increase a variance."""
    if groups is None or cases.source is None:
        return 1.0
    effective_size = estimate_effective_size(groups, cases.source.counts, risky[cases.source.cases])
    size = int(cases.counts.sum()) / cases.count_per_observation
    return max(round(size / effective_size, 6), 1.0)


def _check_arguments(
    cases: Cases, outcome: Label, constraints: Constraints, target: FlagTarget | None
) -> None:
    present = [cases.outcomes[i] for i in np.flatnonzero(cases.sum_weights_by_label(cases.rows))]
    if outcome not in present or len(present) < 2:
        raise RulegenError(
            f"{'every' if outcome in present else 'no'} example "
            f"has the outcome {format_value(outcome)}",
            "Ranking by risk needs examples both with and without it.",
        )
    for name in constraints.monotone:
        if name in cases.attributes and cases.attributes[name].type is CATEGORY:
            raise RulegenError(
                f"{name} has no order, so the points cannot rise or fall with it",
                "Declare it as `ordered`, with its values from the lowest.",
            )
    if target and not 0 <= target.value <= 1:
        raise RulegenError(f"a {target.measure} must be from 0% to 100%, not {target.value:.0%}")


def _compute_cost_ratio(cases: Cases, risky: Array) -> float:
    """Return the cost of missing a risky case, over the mean cost of flagging another."""
    missed, flagged = (cases.weights[s].sum() / cases.counts[s].sum() for s in (risky, ~risky))
    return float(missed / flagged)
