"""Measures a method on held-out rows. Even the binning is done anew for each fold."""

from collections.abc import Sequence
from itertools import islice
from math import fsum, inf

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes import Label
from rulegen.frontend.rule_set_spec import Validation
from rulegen.frontend.settings import NOISE_TOLERANT_METHODS, Method, Settings
from rulegen.learn import size_limits
from rulegen.learn.dataset.cases import Cases, sum_by_group
from rulegen.learn.dataset.folds import split_stratified
from rulegen.learn.dataset.holdout import Fold, estimate_effective_size, split_by_column
from rulegen.learn.engine import Engine
from rulegen.learn.methods import Fit, Hypothesis
from rulegen.learn.trees.hypotheses import Clause, predict_with_list
from rulegen.model import Rule
from rulegen.model.quality.evidence import Evaluation, SizeEstimate
from rulegen.runtime.vector.row_routing import Array

FOLD_COUNT = 5
_MAX_REPEATS = 16
_REPEATED_EVENTS = 256
"""Cross-validation is repeated as long as it tests at most this many events in total."""
_MIN_REPORTED_SHARE = 0.05
"""Seen and unseen inputs get a figure each only if both are this share of the examples."""


class FoldResult(Struct, frozen=True):
    """The result of learning without one fold and testing on it."""

    confusion: Array
    confusion_by_size: dict[int, Array]
    """The `confusion` of smaller values of `max_rules`."""
    squared_counts: float
    """The sum of the squared count of each tested event, for Kish's effective sample size."""
    novelty_counts: Array
    """The incorrect and correct counts: for unseen inputs, and then for inputs seen in training."""
    correct_cases: Array
    """The test cases that were classified correctly."""
    test_rows: Array | None = None
    """The fold's `test_rows`."""


def count_repeats(cases: Cases, validation: Validation | None) -> int:
    """Return how many partitions to average, since one partition of small data is unreliable.

    The result is a power of two, so that the mean of the confusion matrices is exact.
    """
    if validation:
        return 1
    limit = min(_REPEATED_EVENTS // int(cases.events.sum()), _MAX_REPEATS)
    return 1 << max(limit.bit_length() - 1, 0)


def make_folds(cases: Cases, validation: Validation | None = None, repeats: int = 1) -> list[Fold]:
    """Return the folds to measure a method on, from each of `repeats` partitions."""
    fold_count = 1 if len(cases.labels) > size_limits.MAX_CROSS_VALIDATED_ROWS else FOLD_COUNT
    if validation and cases.source:
        return split_by_column(cases, cases.source, fold_count)
    return [
        Fold(cases.counts - test_counts, test_counts)
        for seed in range(repeats)
        for test_counts in islice(split_stratified(cases, FOLD_COUNT, seed), fold_count)
    ]


def select_holdout(cases: Cases, method: Method) -> Array | None:
    """Return the counts of a 5% holdout if there are very many `cases`, and otherwise None.

    The rules are then learned once, without the holdout, and tested on it.
    """
    is_huge = len(cases.labels) > size_limits.MAX_REFIT_ROWS
    is_learned_once = is_huge and method in NOISE_TOLERANT_METHODS and not cases.source
    return next(split_stratified(cases, 20), None) if is_learned_once else None


def run_fold(
    cases: Cases, fold: Fold, method: Method, settings: Settings, engine: Engine
) -> FoldResult:
    """Learn without one fold, and test on it."""
    fit = Fit(fold.select_training(cases), method, settings, engine)
    hypothesis = fit.build_hypothesis(with_list=False)
    result = score_hypothesis(fit, hypothesis, cases.with_counts(fold.test_counts))
    engine.with_share(0.4).report_done()
    return replace(result, test_rows=fold.test_rows)


def score_hypothesis(fit: Fit, hypothesis: Hypothesis, test_cases: Cases) -> FoldResult:
    """Score `hypothesis` on `test_cases`. This shortens the list of `fit`, so it must come last."""
    train, test = fit.cases, test_cases.drop_held_out()
    predicted = hypothesis.predict(test)
    confusion, is_correct = test.count_confusion(predicted), predicted == test.labels
    squared_counts = fsum(test.counts.astype(np.float64) ** 2 / test.events)

    is_seen = np.zeros(len(train.inputs), np.bool_)
    is_seen[train.inputs.take(train.rows)] = True
    novelty = sum_by_group(2 * is_seen[test.inputs] + is_correct, test.counts, 4).reshape(2, 2)
    # Copies are never held out from one another, so they are scored where they were learned.
    if (is_copied := train.duplicated & (train.counts > 0)).any():
        copies = train.with_counts(train.counts * is_copied).drop_held_out()
        hits = hypothesis.predict(copies) == copies.labels
        novelty[1] += sum_by_group(hits.astype(np.intp), copies.counts, 2) // (FOLD_COUNT - 1)
    by_size = fit.editor.score_smaller_sizes(test_cases) if fit.is_noisy and not fit.fixed else {}
    return FoldResult(confusion, by_size, squared_counts, novelty, test_cases.rows[is_correct])


def summarize_folds(
    cases: Cases,
    results: list[FoldResult],
    labels: tuple[Label, ...],
    costs: tuple[float, ...],
    validation: Validation | None,
) -> Evaluation:
    """Sum the `results` of each repeat, and average the repeats.

    Repeats test the same examples again, so they do not narrow the interval.
    """
    repeats = count_repeats(cases, validation)
    confusion = np.sum([result.confusion for result in results], axis=0)
    squared_counts = fsum(result.squared_counts for result in results)
    effective_size = int(confusion.sum()) ** 2 / squared_counts / repeats
    events = round(min(effective_size, _estimate_group_size(cases, results, validation)))
    method = describe_validation(-(-len(results) // repeats), validation)
    if repeats > 1:
        method = f"{method}, repeated {repeats} times"
    evaluation = _build_evaluation(method, cases, confusion / repeats, labels, costs)
    if events != cases.to_example_count(confusion.sum() / repeats):
        evaluation = replace(evaluation, events=events)
    novelty_counts = np.sum([result.novelty_counts for result in results], axis=0)
    if not validation and novelty_counts.sum(axis=1).min() >= _MIN_REPORTED_SHARE * confusion.sum():
        unseen, seen = np.round(novelty_counts[:, 1] / novelty_counts.sum(axis=1), 4).tolist()
        low, high = evaluation.interval
        if abs(seen - unseen) > (high - low) / 2:
            return replace(evaluation, seen=seen, unseen=unseen)
    return evaluation


def evaluate_exhaustively(
    cases: Cases, rules: Sequence[Rule], labels: tuple[Label, ...], costs: tuple[float, ...]
) -> Evaluation:
    """Score the final `rules` on `cases` that cover every valid input."""
    clauses = [Clause(rule.region, cases.outcomes.index(rule.outcome)) for rule in rules]
    confusion = cases.count_confusion(predict_with_list(cases, clauses))
    evaluation = _build_evaluation("testing on every valid input", cases, confusion, labels, costs)
    return replace(evaluation, exhaustive=True)


def _build_evaluation(
    method: str, cases: Cases, confusion: Array, labels: tuple[Label, ...], costs: tuple[float, ...]
) -> Evaluation:
    """Convert a matrix of counts by `cases.outcomes` to one of examples by `labels`."""
    tested = [i for i, label in enumerate(labels) if label in cases.outcomes]
    indexes = [cases.outcomes.index(labels[i]) for i in tested]
    rows = confusion[np.ix_(indexes, indexes)]
    return Evaluation(
        method,
        tuple(labels[i] for i in tested),
        tuple(tuple(map(cases.to_example_count, row)) for row in rows),
        costs=tuple(costs[i] for i in tested) if costs else (),
        grades=() if cases.grades is None else tuple(cases.grades[indexes].tolist()),
    )


def describe_validation(fold_count: int, validation: Validation | None) -> str:
    """Return how rows were held out, as it ends "measured by ..."."""
    if validation and validation.by == "time":
        return f"learning on earlier rows and testing on later ones, by {validation.column}"
    method = "a held-out part of the examples"
    if fold_count > 1:
        method = f"{fold_count}-fold cross-validation"
    return f"{method}, with each {validation.column} kept together" if validation else method


def _estimate_group_size(
    cases: Cases, results: list[FoldResult], validation: Validation | None
) -> float:
    """Return the effective sample size of the tested groups, or infinity without groups."""
    if not (validation and cases.source and validation.by == "group"):
        return inf
    source, counts = cases.source, np.zeros_like(cases.source.counts)
    is_correct = np.zeros(len(counts), bool)
    for result in results:
        counts[result.test_rows] = source.counts[result.test_rows]
        is_correct[result.test_rows] = np.isin(source.cases[result.test_rows], result.correct_cases)
    return estimate_effective_size(validation.ranks, counts, is_correct)


def compute_size_curve(
    cases: Cases, results: list[FoldResult], rule_count: int
) -> tuple[SizeEstimate, ...]:
    """Return the expected accuracy of each `max_rules` below `rule_count`, and of `rule_count`."""

    def get_confusion(result: FoldResult, size: float) -> Array:
        by_size = result.confusion_by_size
        if size > max(by_size, default=0):  # The fold's list was short enough already.
            return result.confusion
        return by_size[max((s for s in by_size if s <= size), default=min(by_size))]

    def estimate_size(size: int, limit: float) -> SizeEstimate:
        confusion = np.sum([get_confusion(result, limit) for result in results], axis=0)
        weights = confusion * cases.costs[:, None].astype(np.float64)
        total, distance = weights.sum(), None
        if cases.grades is not None:
            losses = cases.compute_losses(*np.indices(weights.shape))
            distance = round(float((weights * losses).sum() / total), 4)
        return SizeEstimate(size, round(float(weights.trace() / total), 4), distance)

    sizes = {size for result in results for size in result.confusion_by_size if size < rule_count}
    curve = [estimate_size(size, size) for size in sorted(sizes)]
    return (*curve, estimate_size(rule_count, inf)) if curve else ()
