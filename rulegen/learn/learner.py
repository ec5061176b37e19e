"""Learns a spec's rules, measures them, and reports examples that contradict each other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast
lazy from logging import getLogger

from msgspec.structs import replace

from rulegen import kernels
from rulegen.frontend.rule_set_spec import Examples, RuleSetSpec
from rulegen.frontend.settings import NOISE_TOLERANT_METHODS, Method, Settings
from rulegen.learn.assembly import annotate_gains, build_rules_and_tree, compute_importance
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.dataset.collapsing import collapse_examples
from rulegen.learn.dataset.coverage import covers_all_inputs
from rulegen.learn.diagnostics import describe_contradictions, find_warnings
from rulegen.learn.engine import Engine, Progress
from rulegen.learn.evaluation import (
    FoldResult,
    compute_size_curve,
    count_repeats,
    evaluate_exhaustively,
    make_folds,
    run_fold,
    score_hypothesis,
    select_holdout,
    summarize_folds,
)
from rulegen.learn.methods import Fit, Hypothesis, choose_default_method
from rulegen.learn.size_limits import MAX_UNSAMPLED_ROWS
from rulegen.model import Node, Rule, RuleSet
from rulegen.model.quality.evidence import LearnedOrigin, WarmStartMetrics
from rulegen.threads import get_thread_count

_MAX_RULES_WITH_GAINS = 200
_MIN_THREADED_CELLS = 4000
_MAX_UNCOMPILED_CELLS = 20_000
"""Above this many cells, uncompiled kernels take long enough to need an explanation."""
_UNCOMPILED_WARNING = (
    "Learning will be slow, because rulegen's kernels are not compiled: no C compiler was found "
    "when it was installed, they have been edited since, or RULEGEN_UNCOMPILED is set. "
    "Unset it, or reinstall rulegen with a C compiler."
)

_Assembled = tuple[list[Rule], Node, dict[str, float]]
"""The rules, their tree, and each attribute's importance."""


def learn(
    spec: RuleSetSpec,
    *,
    evaluate: bool,
    progress: Progress | None = None,
    previous_rules: Sequence[Rule] = (),
) -> tuple[RuleSet, tuple[str, ...]]:
    """Learn a spec's rules. With `evaluate`, also measure the method on rows held out from it.

    `previous_rules` are kept as far as the examples allow. They have seen the rows, so the
    evaluation measures the method without them.
    """
    examples, settings = cast(Examples, spec.data), spec.settings
    cases, conflicts = collapse_examples(spec, examples, Engine(threads=get_thread_count()))
    method = settings.method or choose_default_method(cases, bool(conflicts))
    # With contradictions the outcome is noisy, so a new case can differ even if its inputs do not.
    complete = not conflicts and not examples.validation and covers_all_inputs(cases)
    engine = _choose_engine(cases, method, progress)
    (rules, tree, shares), fold_results = _learn_and_test(
        cases, method, spec, evaluate and not complete, previous_rules, engine
    )
    costs = list_costs(spec, cases)
    labels, evaluation = spec.outcomes[0].values, None
    if complete:
        evaluation = evaluate_exhaustively(cases, rules, labels, costs)
    elif fold_results:
        evaluation = summarize_folds(cases, fold_results, labels, costs, examples.validation)
    origin = LearnedOrigin(
        method,
        cases.example_count,
        cases.count_missed(rules),
        shares,
        evaluation,
        compute_size_curve(cases, fold_results, len(rules)),
        count=examples.count,
        weight=examples.weight,
        costs=costs,
        by_distance=cases.grades is not None,
        never_blank=cases.find_never_blank(rules),
    )
    if previous_rules and method != "id3" and not origin.covers_all_inputs:
        origin = replace(origin, warm_start=score_warm_start(cases, origin.missed))
    notes = (
        *describe_contradictions(spec, examples, conflicts, method in NOISE_TOLERANT_METHODS),
        *find_warnings(spec, cases, rules, origin),
    )
    return spec.build_ruleset(rules, tree, origin), notes


def _choose_engine(cases: Cases, method: Method, progress: Progress | None) -> Engine:
    """Return an engine that has threads only if the work is mostly in compiled kernels."""
    cell_count = len(cases.labels) * len(cases.columns)
    if not kernels.IS_COMPILED and cell_count > _MAX_UNCOMPILED_CELLS:
        getLogger("rulegen").warning(_UNCOMPILED_WARNING)
    is_parallel = kernels.IS_COMPILED and method != "id3" and cell_count > _MIN_THREADED_CELLS
    return Engine(get_thread_count() if is_parallel else 1, progress)


def score_warm_start(cases: Cases, missed: float) -> WarmStartMetrics:
    """Return the accuracy of rules that miss `missed` examples of `cases`, with its baseline."""
    accuracy, totals = 1 - missed / cases.example_count, cases.label_counts
    return WarmStartMetrics(round(accuracy, 6), round(float(totals.max() / totals.sum()), 6))


def list_costs(spec: RuleSetSpec, cases: Cases) -> tuple[float, ...]:
    """Return the cost of missing each outcome, for the sheet, or nothing if all are equal."""
    if cases.costs.max() == 1:
        return ()
    if listed := cast(Examples, spec.data).costs:
        return listed
    ratios = dict(zip(cases.outcomes, (cases.costs / cases.costs.min()).tolist(), strict=True))
    return tuple(round(ratios.get(label, 1.0), 3) for label in spec.outcomes[0].values)


def _learn_and_test(
    cases: Cases,
    method: Method,
    spec: RuleSetSpec,
    evaluate: bool,
    previous_rules: Sequence[Rule],
    engine: Engine,
) -> tuple[_Assembled, list[FoldResult]]:
    settings, validation = spec.settings, cast(Examples, spec.data).validation
    jobs: list[Callable[[Engine], Any]]
    if not previous_rules and (holdout := select_holdout(cases, method)) is not None:
        fit = Fit(cases.with_counts(cases.counts - holdout), method, settings, engine)
        hypothesis = fit.build_hypothesis(with_list=True)
        jobs = [partial(_assemble, cases, fit, hypothesis)]
        if evaluate:
            jobs.append(lambda _: score_hypothesis(fit, hypothesis, cases.with_counts(holdout)))
    else:
        jobs = [partial(_learn_all, cases, method, settings, previous_rules)]
        folds = make_folds(cases, validation, count_repeats(cases, validation)) if evaluate else ()
        jobs += [partial(run_fold, cases, fold, method, settings) for fold in folds]
    result, *fold_results = engine.map(lambda part, job: job(part), jobs)
    return result, fold_results


def _learn_all(
    cases: Cases, method: Method, settings: Settings, previous_rules: Sequence[Rule], engine: Engine
) -> _Assembled:
    fit = Fit(cases, method, settings, engine)
    hypothesis = fit.build_hypothesis(with_list=True, previous_rules=previous_rules)
    return _assemble(cases, fit, hypothesis, engine)


def _assemble(cases: Cases, fit: Fit, hypothesis: Hypothesis, engine: Engine) -> _Assembled:
    textbook = fit.method == "id3"
    rules, tree = build_rules_and_tree(
        cases, hypothesis, textbook=textbook, depth=fit.settings.max_depth
    )
    # A compiled tree has no gains of its own to show, so they are found only where that is cheap.
    is_cheap = len(cases.rows) <= MAX_UNSAMPLED_ROWS and len(rules) <= _MAX_RULES_WITH_GAINS
    if hypothesis.tree or is_cheap:
        binned = fit.bins.binned._replace(counts=cases.counts)
        bins = replace(fit.bins, cases=cases, binned=binned)
        tree = annotate_gains(bins, tree, engine, textbook=textbook)
    shares = compute_importance(cases, tree)
    engine.with_share(0.4).report_done()
    return rules, tree, shares
