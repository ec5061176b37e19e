"""The nodes of a tree diagram and their text. Subtrees that do not fit are folded.

A chain is drawn as one more inner node, whose branches are tried in order.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, count, repeat
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rulegen.analysis.notation import get_written_numbers
from rulegen.datatypes import Region, formatting
from rulegen.datatypes.formatting import format_amount, format_count, localize_value
from rulegen.language import _, message
from rulegen.model import Condition, Leaf, Node, Rule, SingleHit, Split
from rulegen.model.rules.tree import GuardedBranch, iter_nodes
from rulegen.text import escape_controls

NodeKind = Literal["split", "chain", "outcome", "gap", "fold"]
MAX_FULL_TREE_NODES, MAX_OVERVIEW_NODES, MAX_REQUESTED_NODES = 200, 64, 1000
"""The node limits for a complete tree, for an overview of a larger one, and for a given depth."""
_MAX_DEPTH = 14
_GAP_LABELS = {
    "blank": message("blank"),
    "allow": message("no decision"),
    "error": message("never reached"),
}
_MAX_LISTED_IDS = 3


class DiagramNode(Struct, frozen=True):
    """One node of a drawing, with the branch that leads to it."""

    kind: NodeKind
    title: tuple[str, ...]
    note: tuple[str, ...] = ()
    """The ids and support of a leaf's rules, or the example count of a split."""
    parent: int | None = None
    depth: int = 0
    tests: Region = {}
    """The conditions on a record that reaches this node, if no earlier sibling matched."""
    answer: tuple[str, ...] = ()
    """Those tests as an answer to the parent's title: "reduced"."""
    clauses: tuple[str, ...] = ()
    """The same, standing alone: "tear rate is reduced"."""


class _OmittedBranches(NamedTuple):
    """The trailing branches of a node that has too many to draw."""

    branches: Sequence[_Branch]


class _Branch(NamedTuple):
    target: Node | GuardedBranch | _OmittedBranches
    region: Region
    tests: Region


def build_diagram_nodes(ruleset: SingleHit, depth: int | None) -> list[DiagramNode]:
    """Return the nodes to draw, each before its children.

    Unless a depth is asked for, that is the whole tree if it is small, and otherwise an overview.
    """
    if depth is not None:
        branches, children = _expand_levels(ruleset, MAX_REQUESTED_NODES, depth)[:2]
    else:
        branches, children, is_complete = _expand_levels(ruleset, MAX_FULL_TREE_NODES, _MAX_DEPTH)
        if not is_complete:
            branches, children = _expand_levels(ruleset, MAX_OVERVIEW_NODES, _MAX_DEPTH)[:2]

    order = {rule.id: i for i, rule in enumerate(ruleset.rules)}
    nodes: list[DiagramNode] = []
    stack: list[tuple[int, int | None, int]] = [(0, None, 0)]
    while stack:
        i, parent, position = stack.pop()
        branch = branches[i]
        node = _build_inner(ruleset, branch) if children[i] else _build_leaf(ruleset, branch, order)
        if parent is not None:
            answer, clauses = _describe_branch(ruleset, branch, nodes[parent].kind, position)
            node = replace(node, parent=parent, depth=nodes[parent].depth + 1)
            node = replace(node, tests=branch.tests, answer=answer, clauses=clauses)
        stack += reversed([(child, len(nodes), n) for n, child in enumerate(children[i])])
        nodes.append(node)
    return nodes


def is_drawn_whole(ruleset: SingleHit) -> bool:
    return _expand_levels(ruleset, MAX_FULL_TREE_NODES, _MAX_DEPTH)[2]


def order_leaves_first(nodes: Sequence[DiagramNode]) -> list[DiagramNode]:
    """Return `nodes` reordered so that a leaf precedes the subtree of its only sibling."""
    children: dict[int | None, list[int]] = {i: [] for i in (None, *range(len(nodes)))}
    for i, node in enumerate(nodes):
        children[node.parent].append(i)
    ordered: list[DiagramNode] = []
    stack: list[tuple[int, int | None]] = [(0, None)]
    while stack:
        i, parent = stack.pop()
        below = children[i]
        if len(below) == 2 and children[below[0]] and nodes[below[1]].kind in {"outcome", "gap"}:
            below = below[::-1]
        stack += [(child, len(ordered)) for child in reversed(below)]
        ordered.append(replace(nodes[i], parent=parent))
    return ordered


def _expand_levels(
    ruleset: SingleHit, max_count: int, depth: int
) -> tuple[list[_Branch], list[range], bool]:
    """Return the levels that fit in `max_count` nodes, their children, and whether none is cut."""
    branches = [_Branch(ruleset.tree, ruleset.domain, {})]
    children: list[range] = []
    for level_index in count():
        level = [_list_branches(branch, max_count - 1) for branch in branches[len(children) :]]
        total = len(branches) + sum(map(len, level))
        if not any(level) or level_index == depth or total > max_count:
            break
        for siblings in level:
            children.append(range(len(branches), len(branches) + len(siblings)))
            branches += siblings
    is_complete = not any(level) and not isinstance(branches[-1].target, _OmittedBranches)
    return branches, children + [range(0)] * len(level), is_complete


def _list_branches(branch: _Branch, max_count: int) -> list[_Branch]:
    """Return at most `max_count` branches below `branch`, or none if it has a single outcome."""
    node, region = branch.target, branch.region
    children = []
    if isinstance(node, Split):
        for i, child in enumerate(node.children):
            below = node.narrow(region, i) if i < max_count else region
            children.append(_Branch(child, below, {node.attribute: below[node.attribute]}))
    elif isinstance(node, Leaf) and len(guarded := node.list_branches(region)) > 1:
        children = [_Branch(x, region, x.tests) for x in guarded]
    if len(children) > max_count:
        omitted = _OmittedBranches(children[max_count - 1 :])
        children[max_count - 1 :] = [_Branch(omitted, region, {})]
    return children


def _build_inner(ruleset: SingleHit, branch: _Branch) -> DiagramNode:
    if isinstance(split := branch.target, Split):
        note = (format_count(split.gains.examples, "example"),) if split.gains else ()
        title = escape_controls(ruleset.by_name[split.attribute].title)
        return DiagramNode("split", (title,), note)
    return DiagramNode("chain", (_("first that applies"),))


def _build_leaf(ruleset: SingleHit, branch: _Branch, order: Mapping[str, int]) -> DiagramNode:
    target = branch.target
    if isinstance(target, Leaf) and len(guarded := target.list_branches(branch.region)) == 1:
        target = guarded[0]
    if not isinstance(target, GuardedBranch):
        rules = sorted(_collect_rules(branch), key=lambda rule: order[rule.id])
        title = f"+ {format_count(len(rules), 'rule')}"
        return DiagramNode("fold", (title,), (_format_ids(rules),))
    if target.result is None:
        return DiagramNode("gap", (_("no rule"),), (_(_GAP_LABELS[ruleset.gaps]),))
    literals, labels = get_written_numbers(ruleset, target.rules[0]), {}
    for outcome, label in zip(ruleset.outcomes, target.result.labels, strict=True):
        labels[escape_controls(outcome.title)] = literals.get(outcome.name) or localize_value(label)
    clauses = [f"{name} = {label}" for name, label in labels.items()]
    lines = tuple(clauses if clauses[1:] else labels.values())
    return DiagramNode("outcome", lines, _describe_support(target.rules))


def _describe_support(rules: Sequence[Rule]) -> tuple[str, ...]:
    """Return the ids of `rules`, each with its support if it was learned."""
    if not all(rule.is_learned for rule in rules) or len(rules) > _MAX_LISTED_IDS:
        return (_format_ids(rules),)
    return tuple(
        _(
            "{rule}: {right} of {examples}",
            rule=escape_controls(rule.id),
            right=format_amount(rule.correct) if rule.correct else 0,
            examples=format_amount(rule.support) if rule.support else 0,
        )
        for rule in rules
    )


def _describe_branch(
    ruleset: SingleHit, branch: _Branch, parent: NodeKind, position: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return a branch's tests as an answer, and as clauses."""
    if isinstance(branch.target, _OmittedBranches):
        rest = (_("{n} more branches", n=f"{len(branch.target.branches):,}"),)
        return rest, rest
    tests = [(ruleset.by_name[name], values) for name, values in branch.tests.items()]
    if parent == "split":
        return (formatting.describe_values(*tests[0]),), (str(Condition(*tests[0])),)
    forms = chain([_("else if {test}") if position else _("if {test}")], repeat(_("and {test}")))
    clauses = tuple(f.format(test=Condition(*test)) for f, test in zip(forms, tests, strict=False))
    return clauses or (_("else"),), clauses or (_("else"),)


def _collect_rules(branch: _Branch) -> list[Rule]:
    branches = branch.target.branches if isinstance(branch.target, _OmittedBranches) else [branch]
    roots = (child.target for child in branches)
    nodes = (*(iter_nodes(root) if isinstance(root, Split) else [root]) for root in roots)
    rules = (*node.rules for node in nodes if isinstance(node, Leaf | GuardedBranch))
    return [*{rule.id: rule for rule in rules}.values()]


def _format_ids(rules: Sequence[Rule]) -> str:
    """Return the ids of `rules`. A numeric id gets a prefix, so that it is not read as a count."""
    ids = [escape_controls(rule.id) for rule in rules]
    text = formatting.format_truncated(ids, _MAX_LISTED_IDS - 1, "or")
    return _("Rule {id}", id=text) if text[0].isdecimal() else text
