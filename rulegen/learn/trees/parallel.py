"""Grows the subtrees of one large tree on several threads."""

from collections.abc import Callable
lazy from concurrent.futures import Future

import numpy as np

from rulegen.kernels.constants import DEPTH, FIRST, LAST, LEFT, START, STOP
from rulegen.runtime.vector.row_routing import Array
from rulegen.threads import open_thread_pool

type Tables = tuple[Array, Array, Array]
"""The result of `TreeBuilder.grow`: the nodes, the members and the root's gains."""
type _Task = tuple[Tables, dict[int, Future[_Task]]]

_TASKS_PER_THREAD = 2
_MAX_FORK_DEPTH = 8
"""A tree that is one long path has no work to share, at any depth."""


def grow_on_threads(
    grow: Callable[[Array, int], Tables], root: Array, max_depth: int, threads: int
) -> Tables:
    """Return `grow(root, max_depth)`, with the subtrees of large nodes grown as separate tasks."""
    max_task_rows = root[STOP] / (_TASKS_PER_THREAD * threads)

    def run_task(node: Array) -> _Task:
        depth = int(node[DEPTH]) + 1
        if node[STOP] - node[START] <= max_task_rows or depth >= min(max_depth, _MAX_FORK_DEPTH):
            return grow(node, max_depth), {}
        nodes, *_ = tables = grow(node, depth)
        children = sorted(range(1, len(nodes)), key=lambda i: nodes[i, STOP] - nodes[i, START])
        return tables, {child: pool.submit(run_task, nodes[child]) for child in children}

    with open_thread_pool(threads) as pool:
        return _join_subtrees(run_task(root))


def _join_subtrees(task: _Task) -> Tables:
    """Return the tree of `task`, numbered as one thread would: the smaller subtree first."""
    (nodes, members, gains), children = task
    for child, future in children.items():
        subtree, subtree_members, _ = _join_subtrees(future.result())
        is_split = subtree[:, LEFT] > 0
        subtree[is_split, LEFT] += len(nodes) - 1
        subtree[is_split, FIRST : LAST + 1] += len(members)
        nodes = np.concatenate([nodes, subtree[1:]])
        members = np.concatenate([members, subtree_members])
        nodes[child] = subtree[0]
    return nodes, members, gains
