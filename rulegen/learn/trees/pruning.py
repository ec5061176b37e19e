"""Chooses alpha, the errors that one more leaf must save, by cross-validation."""

from itertools import islice
from math import sqrt

from rulegen.kernels.arrays import BinMatrix
from rulegen.kernels.constants import SUBTREE_TEST_ERRORS
from rulegen.kernels.trees import count_test_errors, prune
from rulegen.learn.dataset.bins import Bins
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.dataset.folds import sample_cases, split_stratified
from rulegen.learn.dataset.holdout import Fold, split_by_column
from rulegen.learn.engine import Engine
from rulegen.learn.size_limits import ALPHA_SAMPLE_SIZE, MAX_UNSAMPLED_ROWS
from rulegen.learn.trees.grower import ArrayTree, Grower, Hyperparameters

_FOLD_COUNT = 10
_MIN_ALPHA = 0.5
"""The lowest alpha, in examples."""
_SLACK = 0.5
"""The highest alpha wins whose errors are within this many standard errors of the fewest."""
_CAP = 0.3
"""No alpha exceeds this many standard errors, or a lopsided table would collapse to one leaf."""
_MAX_VALIDATED_SHARE = 0.1
"""With `validate`, the best alpha may exceed the cap, up to this share of the examples."""
_FLOOR = 0.1
"""On large data, no alpha is below this many standard errors."""
_FOLD_TREE_ALPHA_SHARE = 0.5
"""The folds' trees are left larger than is best, to suggest thresholds and rules."""
_STEP = sqrt(sqrt(2))


def select_alpha(
    bins: Bins, params: Hyperparameters, engine: Engine
) -> tuple[float, list[ArrayTree]]:
    """Grow a tree without each fold. Return the alpha at which they do best, and the trees."""
    cases, large = bins.cases, len(bins.cases.rows) > MAX_UNSAMPLED_ROWS
    if len(cases.rows) > ALPHA_SAMPLE_SIZE:
        cases = sample_cases(cases, ALPHA_SAMPLE_SIZE)
        params = params._replace(mdl_penalty=cases.observation_weight)
    total = int(cases.weights.sum())
    alphas = [_MIN_ALPHA * cases.observation_weight]
    cap = _CAP * sqrt(total * cases.observation_weight)
    while alphas[-1] < (max(cap, _MAX_VALIDATED_SHARE * total) if cases.source else cap):
        alphas.append(alphas[-1] * _STEP)

    def grow_fold(engine: Engine, fold: Fold) -> tuple[ArrayTree, list[int]]:
        train, grower = cases.with_counts(fold.train_counts), Grower(bins, engine)
        grower.set_attribute_penalties(train.rows, params, train.counts)
        tree = grower.grow(train.rows, params._replace(alpha=alphas[0]), counts=train.counts)
        test_data = BinMatrix(bins.binned._replace(counts=fold.test_counts))
        count_test_errors(test_data, tree.nodes.data, tree.members.data)
        test_errors = []
        for alpha in alphas:
            prune(tree.nodes.data, alpha)
            test_errors.append(int(tree.nodes[0, SUBTREE_TEST_ERRORS]))
        engine.report_done()
        return tree, test_errors

    if not (folds := _make_folds(cases, large)):
        engine.report_done()
        return alphas[0], []
    fold_trees, test_errors = zip(*engine.map(grow_fold, folds), strict=True)
    share = sum(int(cases.with_counts(fold.test_counts).weights.sum()) for fold in folds) / total
    errors = [sum(fold_errors) / share for fold_errors in zip(*test_errors, strict=True)]
    alpha = _choose_alpha(alphas, errors, total, cases.observation_weight)
    if cases.source:  # Related rows can make a useless leaf save far more errors than chance does.
        alpha = max(alpha, alphas[errors.index(min(errors))])
    for tree in fold_trees:
        prune(tree.nodes.data, _FOLD_TREE_ALPHA_SHARE * alpha)
    if large:  # All the rows vary less by chance than a sample, but need no rule for every few.
        unit = bins.cases.observation_weight
        alpha *= sqrt(unit / cases.observation_weight)
        alpha = max(alpha, _FLOOR * sqrt(unit * min(errors)))
    return alpha, list(fold_trees)


def _make_folds(cases: Cases, is_large: bool) -> list[Fold]:
    """Return folds that follow `validate` where they can, and otherwise stratified ones."""
    source = cases.source
    if source and (folds := split_by_column(cases, source, 1 if is_large else _FOLD_COUNT)):
        return folds
    parts = split_stratified(cases, _FOLD_COUNT)
    if is_large:
        parts = islice(split_stratified(cases, 5), 1)
    return [Fold(cases.counts - test_counts, test_counts) for test_counts in parts]


def _choose_alpha(alphas: list[float], errors: list[float], total: int, unit: float) -> float:
    min_errors = min(errors)
    standard_error = sqrt(unit * min_errors * max(1 - min_errors / total, 0))
    pairs = zip(alphas, errors, strict=True)
    highest = max(alpha for alpha, error in pairs if error <= min_errors + _SLACK * standard_error)
    return max(min(highest, _CAP * sqrt(unit * min_errors)), alphas[0])
