"""ID3, as Quinlan gave it in 1986, with thresholds on numbers and a route for blanks."""

from itertools import compress

import numpy as np

from rulegen.kernels.constants import TIE_TOLERANCE
from rulegen.learn.information import entropy, information_gain
from rulegen.learn.trees.hypotheses import make_leaf
from rulegen.learn.trees.splitter import Splitter
from rulegen.model import Leaf, Node, Split
from rulegen.model.rules.tree import unfold
from rulegen.runtime.vector.row_routing import Array, partition_rows

Subset = tuple[Array, int, int]
"""The examples that take a branch, its parent's majority, and its depth."""


def id3(splitter: Splitter, max_depth: int) -> Node:
    """Split on the attribute with the most information gain, and do the same in each branch."""
    cases = splitter.cases

    def grow(subset: Subset) -> Leaf | tuple[Split, list[Subset]]:
        examples, parent_majority, depth = subset
        if not len(examples):
            return make_leaf(parent_majority)
        labels, weights = splitter.labels[examples], splitter.weights[examples]
        majority = int(cases.score_labels(np.bincount(labels, weights)).argmax())
        if entropy(labels, weights) == 0 or depth == max_depth:
            return make_leaf(majority)

        candidates = splitter.list_candidates(examples)
        if not candidates.names:  # The attributes have run out.
            return make_leaf(majority)
        gains = information_gain(candidates.values, labels, weights)
        best = min(compress(candidates.names, gains >= gains.max() - TIE_TOLERANCE))

        split = splitter.split(best, candidates, examples)
        branches = partition_rows(split, cases.columns, examples)
        return split, [(rows, majority, depth + 1) for rows in branches]

    # `unfold` is the recursion: it grows each branch, on a stack that no depth can overflow.
    return unfold((cases.rows, 0, 0), grow)
