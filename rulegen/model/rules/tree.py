"""The decision tree: splits that lead a record to the few rules that can still decide it.

A tree can be thousands of levels deep, so nothing here or elsewhere recurses on one: use `walk`
and `unfold`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes.regions import Region, find_open_tests
from rulegen.datatypes.value_set import Code, ValueSet
from rulegen.model.rules.rule import Result, Rule


class BranchCounts(Struct, frozen=True, forbid_unknown_fields=True):
    """The examples that take one branch of a candidate split."""

    condition: str
    counts: dict[str, float]
    """By the text of their outcome."""
    entropy: float


class Gains(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Why a split was chosen: the examples' entropy there, and each attribute's gain, in bits."""

    examples: float
    entropy: float
    gains: dict[str, float]
    branches: dict[str, tuple[BranchCounts, ...]] = {}
    """The working of `gains`. A model file has it only for attributes that the rules test."""


class GuardedBranch(NamedTuple):
    """One branch of a leaf: if `tests` hold, the result is `result`. None is a gap."""

    tests: Region
    result: Result | None
    rules: tuple[Rule, ...]


class Leaf(Struct, frozen=True):
    """The rules that can be the first to match here, in the model's order.

    Mostly there is one. Where further splits would not pay there are several: a *chain*.
    """

    rules: tuple[Rule, ...]
    gap: bool = False
    """Whether a record can match none of them. If not, the last needs no test."""

    def list_branches(self, region: Region, *, by_rule: bool = False) -> list[GuardedBranch]:
        """Return the branches that remain to test within `region`. Only the last has no tests.

        Trailing rules with equal results share that last branch, unless `by_rule` is set.
        """
        tested_count, last = len(self.rules), GuardedBranch({}, None, ())
        if not self.gap:
            result, tested_count = self.rules[-1].result, tested_count - 1
            while tested_count and not by_rule and self.rules[tested_count - 1].result == result:
                tested_count -= 1
            last = GuardedBranch({}, result, self.rules[tested_count:])
        branches = []
        for rule in self.rules[:tested_count]:
            if (tests := find_open_tests(rule.region, region)) is not None:
                branches.append(GuardedBranch(tests, rule.result, (rule,)))
                if not tests:
                    return branches
        return [*branches, last]


class Split(Struct, frozen=True, dict=True):
    """A test of one attribute. Each record that gets here is in the values of just one branch."""

    attribute: str
    values: tuple[ValueSet, ...]
    children: tuple[Node, ...] = ()
    gains: Gains | None = None

    @cached_property
    def routes(self) -> tuple[list[float], list[int], int | None]:
        """Where each span starts, in order; the branch of each span; and the branch of blanks."""
        spans, blank = [], None
        for i, values in enumerate(self.values):
            spans += [(start, i) for start in values.edges[::2]]
            blank = i if values.blank else blank
        spans.sort()
        return [start for start, _ in spans], [branch for _, branch in spans], blank

    def find_branch(self, code: Code) -> int:
        """Return the branch that a value takes."""
        starts, branches, blank = self.routes
        return (blank or 0) if code is None else branches[bisect_right(starts, code) - 1]

    def find_branches(self, values: ValueSet) -> list[int]:
        """Return the branches that some of these values take. All must be able to get here."""
        starts, branches, blank = self.routes
        if len(edges := values.edges) in {1, 2} and not values.blank:
            index = bisect_right(starts, edges[0])
            if index == len(starts) or (len(edges) == 2 and edges[1] <= starts[index]):
                return branches[index - 1 : index]  # One span in one branch is the common case.
        indexes = {blank} if values.blank and blank is not None else set()
        for start, stop in values.iter_spans():
            last = None if stop is None else bisect_left(starts, stop)
            indexes.update(branches[bisect_right(starts, start) - 1 : last])
        return sorted(indexes)

    def narrow(self, region: Region, branch: int) -> Region:
        """Return the part of the split's region that takes a branch."""
        return {**region, self.attribute: self.values[branch] & region[self.attribute]}


Node = Leaf | Split


class FlatTable(NamedTuple):
    """First-match rules that test only inputs, and their tree. A gap is a refusal."""

    rules: Sequence[Rule]
    tree: Node


class Visit(NamedTuple):
    """A node, the records that reach it, and the split and branch that lead to it."""

    node: Node
    region: Region
    depth: int = 0
    parent: Split | None = None
    branch: int = 0


def walk(tree: Node, region: Region) -> Iterator[Visit]:
    """Visit each node that a region reaches, before its children. It must name every attribute."""
    stack = [Visit(tree, region)]
    while stack:
        yield (visit := stack.pop())
        if isinstance(node := visit.node, Split):
            for i in reversed(range(len(node.children))):
                if (subregion := node.narrow(visit.region, i))[node.attribute]:
                    stack.append(Visit(node.children[i], subregion, visit.depth + 1, node, i))


def iter_nodes(tree: Node) -> Iterator[Node]:
    """Yield the nodes of `tree` in preorder, as `walk` does, without computing regions."""
    stack = [tree]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, Split):
            stack += reversed(node.children)


def count_leaves(tree: Node) -> dict[int, int]:
    """Return how many leaves each node has, by its `id`."""
    counts: dict[int, int] = {}
    for node in reversed([*iter_nodes(tree)]):
        children = node.children if isinstance(node, Split) else ()
        counts[id(node)] = sum(counts[id(child)] for child in children) or 1
    return counts


def has_gap(tree: Node) -> bool:
    """Whether some valid record matches no rule."""
    return any(isinstance(node, Leaf) and node.gap for node in iter_nodes(tree))


def unfold[Seed](seed: Seed, expand: Callable[[Seed], Leaf | tuple[Split, Sequence[Seed]]]) -> Node:
    """Grow a tree from the top, depth first.

    `expand` turns a seed into a leaf, or into a childless split and a seed for each branch.
    """
    preorder: list[Node] = []
    stack = [seed]
    while stack:
        node = expand(stack.pop())
        if isinstance(node, Leaf):
            preorder.append(node)
        else:
            preorder.append(node[0])
            stack += reversed(node[1])
    return assemble(preorder)


def assemble(preorder: Sequence[Node]) -> Node:
    """Join the childless nodes in `preorder` into a tree."""
    subtrees: list[Node] = []
    for node in reversed(preorder):
        if isinstance(node, Split):
            node = replace(node, children=tuple(subtrees.pop() for _ in node.values))
        subtrees.append(node)
    (tree,) = subtrees
    return tree


def map_tree(
    tree: Node, rules: Mapping[str, Rule], transform: Callable[[str, ValueSet], ValueSet]
) -> Node:
    """Return `tree` with the `rules` of the same ids, and `transform` applied to its value sets."""
    preorder: list[Node] = []
    for node in iter_nodes(tree):
        if isinstance(node, Leaf):
            preorder.append(Leaf(tuple(rules[rule.id] for rule in node.rules), node.gap))
        else:
            branches = tuple(transform(node.attribute, values) for values in node.values)
            preorder.append(replace(node, values=branches))
    return assemble(preorder)
