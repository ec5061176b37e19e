"""The tree as indented text, for `rulegen show --tree` and `--gains`."""

from collections.abc import Iterator, Sequence

from rulegen.datatypes import Region
from rulegen.datatypes.formatting import format_amount, format_count
from rulegen.model import Leaf, SingleHit
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.quality.provenance import format_citation
from rulegen.model.rules.tree import BranchCounts, Gains, walk
from rulegen.render.sheets.rules import format_result
from rulegen.text import escape_controls

_MAX_INDENT_DEPTH = 40
"""A deeper line states its depth as a number, or the text would grow quadratically with depth."""


def format_tree(ruleset: SingleHit, gains: bool = False) -> Iterator[str]:
    """Yield a line for each branch. With `gains`, each split first says why it was chosen."""
    has_next_sibling: list[bool] = []
    if gains and isinstance(ruleset.origin, LearnedOrigin) and ruleset.origin.costs:
        yield "In entropies and in the counts of branches, each example is weighted by its cost."
    for node, region, depth, parent, branch in walk(ruleset.tree, ruleset.domain):
        heading = "all inputs"
        if parent:
            has_next_sibling[depth - 1 :] = [branch + 1 < len(parent.children)]
            fork = "├─" if has_next_sibling[-1] else "└─"
            condition = ruleset.by_name[parent.attribute].describe(parent.values[branch])
            heading = f"{_format_indent(has_next_sibling[:-1])}{fork} {condition}"
        indent = _format_indent(has_next_sibling)
        if isinstance(node, Leaf):
            yield from _format_leaf(ruleset, node, region, heading, indent)
            continue
        yield heading
        if gains and node.gains:
            yield from (f"{indent}│  {line}" for line in _format_gains(node.gains))


def _format_indent(has_next_sibling: list[bool]) -> str:
    depth, shown = len(has_next_sibling), has_next_sibling[:_MAX_INDENT_DEPTH]
    indent = "".join("│  " if has_next else "   " for has_next in shown)
    return indent if depth <= _MAX_INDENT_DEPTH else f"{indent}[{depth}] "


def _format_leaf(
    ruleset: SingleHit, leaf: Leaf, region: Region, heading: str, indent: str
) -> Iterator[str]:
    branches = leaf.list_branches(region)
    if len(branches) > 1:
        yield heading
    for i, (tests, outcome, rules) in enumerate(branches):
        conditions = " and ".join(ruleset.by_name[n].describe(v) for n, v in tests.items())
        if len(branches) > 1:
            when = f"{'else if' if i else 'if'} {conditions}" if tests else "else"
            heading = f"{indent}{'├─' if i + 1 < len(branches) else '└─'} {when}"
        if outcome is None:
            answer = "never reached" if ruleset.gaps == "error" else "no rule"
        else:
            answer = f"{format_result(ruleset, outcome)}  [{format_citation(rules)}]"
        yield f"{heading} → {answer}"


def _format_gains(gains: Gains) -> Iterator[str]:
    yield f"{format_count(gains.examples, 'example')}, entropy {gains.entropy:.4f}"
    for name, gain in sorted(gains.gains.items(), key=lambda item: -item[1]):
        yield f"  gain {gain:.4f}  {escape_controls(name)}"
        if branches := gains.branches.get(name):
            yield from (f"      {line}" for line in _format_working(branches))
            yield f"      gain = {gains.entropy:.4f} - remainder = {gain:.4f}"


def _format_working(branches: Sequence[BranchCounts]) -> Iterator[str]:
    """Yield each branch's counts and entropy, and then their weighted sum."""
    labels = sorted({label for branch in branches for label in branch.counts})
    sizes = [sum(branch.counts.values()) for branch in branches]
    terms, remainder = [], 0.0
    for branch, size in zip(branches, sizes, strict=True):
        counts = ", ".join(f"{format_amount(branch.counts.get(x, 0))} {x}" for x in labels)
        yield f"{branch.condition}: {counts}, entropy {branch.entropy:.4f}"
        terms.append(f"{format_amount(size)}/{format_amount(sum(sizes))} × {branch.entropy:.4f}")
        remainder += size / sum(sizes) * branch.entropy
    yield f"remainder = {' + '.join(terms)} = {remainder:.4f}"
