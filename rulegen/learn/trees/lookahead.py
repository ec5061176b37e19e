"""A binary tree whose splits are judged by the subtrees that they lead to.

Information gain sees one step ahead. Here each node also tries its next best attributes, finishes
the subtree greedily for each, and leaves the greedy choice if another wins by more than a leaf.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from rulegen.learn.dataset.folds import sample_by_weight
from rulegen.learn.trees.grower import ArrayTree, Grower, Hyperparameters
from rulegen.learn.trees.hypotheses import make_leaf
from rulegen.model import Leaf, Node, Split
from rulegen.model.rules.tree import unfold
from rulegen.runtime.vector.row_routing import Array

_BEAM_WIDTH = 8
_BUDGET_PER_LEAF = 60_000
"""About how many cells the trials may visit for each leaf. Where that is few, they use a sample."""
_MIN_BUDGETED_LEAVES = 80
_MIN_SAMPLE_SIZE = 1000


class _Subtree(NamedTuple):
    """A node of the best greedy tree so far, and the budget in cell visits for improving it."""

    tree: ArrayTree
    node: int
    depth: int
    budget: float


def grow_with_lookahead(grower: Grower, params: Hyperparameters) -> Node:
    """Return a tree with few errors + alpha x leaves."""

    def expand(subtree: _Subtree) -> Leaf | tuple[Split, list[_Subtree]]:
        if subtree.tree.count_leaves(subtree.node) > 2 or not subtree.depth:
            limits = params._replace(max_depth=params.max_depth - subtree.depth)
            subtree = _optimize_subtree(grower, limits, subtree)
        tree, node, depth, budget = subtree
        if tree.count_leaves(node) == 1:
            return make_leaf(tree.get_label(node))
        work = tree.estimate_work(node)
        return tree.get_split(node), [
            _Subtree(tree, child, depth + 1, budget * tree.estimate_work(child) / work)
            for child in tree.get_children(node)
        ]

    greedy = grower.grow(grower.bins.cases.rows, params)
    budget = _BUDGET_PER_LEAF * max(greedy.count_leaves(), _MIN_BUDGETED_LEAVES)
    return unfold(_Subtree(greedy, 0, 0, budget), expand)


def _optimize_subtree(grower: Grower, params: Hyperparameters, subtree: _Subtree) -> _Subtree:
    """Return `subtree`, or a cheaper one whose root tests another high-gain attribute."""
    rows, work = subtree.tree.get_rows(subtree.node), subtree.tree.estimate_work(subtree.node)
    cost = subtree.tree.compute_cost(params.alpha, subtree.node)
    trials = min(_BEAM_WIDTH, len(grower.bins.names))
    share = min(subtree.budget / 2 / (trials * work), 1)
    if trials == 1 or (share < 1 and share * len(rows) < _MIN_SAMPLE_SIZE) or work > subtree.budget:
        return subtree
    subtree = subtree._replace(budget=subtree.budget - share * trials * work)
    if share == 1:
        alternative = _find_alternative(grower, params, rows, None, cost)
    else:
        alternative = _find_alternative_on_sample(grower, params, rows, share)
    if alternative and alternative.compute_cost(params.alpha) < cost - params.alpha:
        return subtree._replace(tree=alternative, node=0)
    return subtree


def _find_alternative(
    grower: Grower, params: Hyperparameters, rows: Array, counts: Array | None, cost: float
) -> ArrayTree | None:
    """Return the best tree whose root is not the greedy choice, if it clearly beats `cost`."""
    gains = grower.grow_stump(rows, params, counts).gains
    ranked = np.argsort(-gains, kind="stable")[1:_BEAM_WIDTH].tolist()
    trees = (grower.grow(rows, params, i, counts) for i in ranked if gains[i] > -inf)
    best = min(trees, key=lambda tree: tree.compute_cost(params.alpha), default=None)
    return best if best and best.compute_cost(params.alpha) < cost - params.alpha else None


def _find_alternative_on_sample(
    grower: Grower, params: Hyperparameters, rows: Array, share: float
) -> ArrayTree | None:
    """Compare the alternatives on a `share` of `rows`, and grow only the best on all of them."""
    cases = grower.bins.cases
    sample, counts = sample_by_weight(cases, rows, int(share * len(rows)))
    sample_params = params._replace(
        alpha=params.alpha / sqrt(share), mdl_penalty=params.mdl_penalty / share
    )
    cost = grower.grow(sample, sample_params, counts=counts).compute_cost(sample_params.alpha)
    winner = _find_alternative(grower, sample_params, sample, counts, cost)
    if winner and winner.count_leaves() > 1:
        return grower.grow(rows, params, winner.get_attribute(0))
    return None
