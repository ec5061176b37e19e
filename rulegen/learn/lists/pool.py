"""The candidate rules of the local search: the paths of the folds' trees."""

from collections.abc import Iterable

from rulegen.datatypes import Region
from rulegen.learn.lists.coverage import CodedClause, TestTable
from rulegen.learn.trees.grower import ArrayTree
from rulegen.learn.trees.hypotheses import Clause

_SPLITS_PER_TREE = 12
"""How many of each tree's splits, the largest, add their paths."""


def collect_candidates(fold_trees: Iterable[ArrayTree], table: TestTable) -> list[CodedClause]:
    """Return the distinct paths to the top nodes of `fold_trees`."""
    candidates: dict[tuple[frozenset[int], int], CodedClause] = {}
    for tree in fold_trees:
        paths: dict[int, Region] = {0: {}}
        for node in tree.find_largest_splits(_SPLITS_PER_TREE):
            name, sides = (split := tree.get_split(node)).attribute, split.values
            for values, child in zip(sides, tree.get_children(node), strict=True):
                table.get_id(name, values)  # Ids break ties, so their order is part of the result.
                paths[child] = {**paths[node], name: values & paths[node].get(name, values)}
                tests, label = clause = table.encode(Clause(paths[child], tree.get_label(child)))
                if tests:
                    candidates.setdefault((frozenset(tests), label), clause)
    return list(candidates.values())
