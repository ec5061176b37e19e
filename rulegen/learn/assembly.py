"""Converts a hypothesis to the Model's rules and tree, with their support and gains."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from math import fsum

import numpy as np
from msgspec.structs import replace

from rulegen.analysis.compile.compiler import compile_rules
from rulegen.analysis.compile.routing import attach_rules
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.regions import Budget, build_domain
from rulegen.datatypes.value_set import BLANK, ValueSet
from rulegen.language import use_locale
from rulegen.learn.dataset.bins import Bins
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.dataset.folds import sample_cases
from rulegen.learn.engine import Engine
from rulegen.learn.information import entropy, information_gain
from rulegen.learn.methods import Hypothesis
from rulegen.learn.size_limits import MAX_UNSAMPLED_ROWS
from rulegen.learn.trees.grower import UNLIMITED, Grower, Hyperparameters
from rulegen.learn.trees.hypotheses import Clause, iter_first_matches
from rulegen.learn.trees.splitter import Splitter
from rulegen.model import Leaf, Node, Result, Rule, Split
from rulegen.model.rules.rule import make_conditions
from rulegen.model.rules.tree import BranchCounts, Gains, assemble, iter_nodes, walk
from rulegen.runtime.vector.row_routing import Array, mask_values, partition_rows

_MAX_GAINS = 20
"""A split records the gains of this many attributes at most, the highest."""
_MAX_WORKED_SPLITS, _MAX_WORKED_VALUES = 50, 20
"""The most splits of an ID3 tree, and values of a category, whose gains have their working."""


def build_rules_and_tree(
    cases: Cases, hypothesis: Hypothesis, *, textbook: bool, depth: int | None
) -> tuple[list[Rule], Node]:
    """Return the rules of `hypothesis` with their support, and a tree that selects among them."""
    clauses, tree = hypothesis.clauses, hypothesis.tree
    nodes = _narrow_branches(cases, tree) if tree else []
    if textbook and tree:
        leaf_rows = [rows for node, rows in cases.route_rows(tree) if isinstance(node, Leaf)]
        rules = _build_rules(cases, clauses, leaf_rows)
        leaves = (Leaf((rule,)) for rule in rules)
        return rules, assemble([next(leaves) if isinstance(n, Leaf) else n for n in nodes])
    rules = _build_rules(cases, clauses, list(iter_first_matches(cases, clauses)))
    rules = [replace(r, id=id) for r, id in zip(rules, hypothesis.ids, strict=False)] or rules
    tested = {name for rule in rules for name in rule.region}
    region = build_domain(a for a in cases.attributes.values() if a.name in tested)
    if nodes and all(node.attribute in tested for node in nodes if isinstance(node, Split)):
        return rules, attach_rules(assemble(nodes), rules, region)
    tree = compile_rules(rules, region, Budget(UNLIMITED))
    if depth is not None:
        top_nodes = [
            Leaf(()) if v.depth == depth else v.node for v in walk(tree, region) if v.depth <= depth
        ]
        tree = attach_rules(assemble(top_nodes), rules, region)
    return rules, tree


def _narrow_branches(cases: Cases, tree: Node) -> list[Node]:
    """Return the nodes of `tree`, with each categorical branch limited to its reachable values."""
    tested = {node.attribute for node in iter_nodes(tree) if isinstance(node, Split)}
    return [
        Split(node.attribute, tuple(values & region[node.attribute] for values in node.values))
        if isinstance(node, Split) and cases.attributes[node.attribute].is_enumerated
        else node
        for node, region, *_ in walk(tree, build_domain(cases.attributes[name] for name in tested))
    ]


def _build_rules(cases: Cases, clauses: Sequence[Clause], rule_rows: Sequence[Array]) -> list[Rule]:
    rules = []
    for number, ((tests, label), rows) in enumerate(zip(clauses, rule_rows, strict=True), 1):
        counts = cases.counts.take(rows)
        support = cases.to_example_count(counts.sum())
        correct = cases.to_example_count(counts @ (cases.labels.take(rows) == label))
        conditions = make_conditions(tests, cases.attributes)
        result = Result.from_labels(cases.outcomes[label])
        rules.append(Rule(f"R{number}", conditions, result, support, correct))
    return rules


def annotate_gains(bins: Bins, tree: Node, engine: Engine, *, textbook: bool) -> Node:
    """Return the tree with the entropy and the attributes' gains at each split."""
    cases, params = bins.cases, Hyperparameters()
    if textbook:
        compute_gains = Splitter(cases, params, engine).compute_gains
    else:
        compute_gains = partial(Grower(bins, engine).compute_gains, params=params)
    annotated = []
    split_count = sum(isinstance(node, Split) for node in iter_nodes(tree))
    is_worked = textbook and split_count <= _MAX_WORKED_SPLITS
    for node, rows in cases.route_rows(tree):
        if isinstance(node, Split) and len(rows):
            gains = {name: round(bits, 4) + 0.0 for name, bits in compute_gains(rows).items()}
            best = dict(sorted(gains.items(), key=lambda pair: (-pair[1], pair[0]))[:_MAX_GAINS])
            bits = round(entropy(cases.labels[rows].astype(np.uint32), cases.weights[rows]), 4)
            example_count = cases.to_example_count(cases.counts[rows].sum())
            branches = {
                name: tuple(_count_branches(cases, rows, name, sets))
                for name in best
                if is_worked and (sets := _list_branch_values(cases.attributes[name], node))
            }
            node = replace(node, gains=Gains(example_count, bits, best, branches))
        annotated.append(node)
    return assemble(annotated)


def _list_branch_values(attribute: Attribute, split: Split) -> list[ValueSet]:
    """Return ID3's branches on `attribute` in place of `split`, or none if they are not shown."""
    if not attribute.is_enumerated:
        return [*split.values] if attribute.name == split.attribute else []
    indexes = attribute.domain.list_indexes()
    is_short = len(indexes) <= _MAX_WORKED_VALUES
    return [*(ValueSet.from_indexes([index]) for index in indexes), BLANK] if is_short else []


def _count_branches(
    cases: Cases, rows: Array, name: str, sets: Sequence[ValueSet]
) -> Iterator[BranchCounts]:
    """Yield the weight of each outcome in each of the `sets` of values that some of `rows` have."""
    codes, labels = cases.columns[name].take(rows), [*map(format_value, cases.outcomes)]
    for values in sets:
        if (weights := cases.sum_weights_by_label(rows[mask_values(codes, values)])).any():
            counts = map(cases.to_example_count, weights / cases.costs.min())
            by_label = {label: x for label, x in zip(labels, counts, strict=True) if x}
            with use_locale(None):
                condition = cases.attributes[name].describe(values)
            yield BranchCounts(condition, by_label, round(entropy(labels, weights), 8))


def compute_importance(cases: Cases, tree: Node) -> dict[str, float]:
    """Return each attribute's share of the information that the splits and chained tests gain."""
    gains: dict[str, float] = defaultdict(float)
    if len(cases.rows) > MAX_UNSAMPLED_ROWS:
        cases = sample_cases(cases, MAX_UNSAMPLED_ROWS)

    def add_gain(name: str, parts: Sequence[Array]) -> None:
        table = np.array([*map(cases.sum_weights_by_label, parts)])
        branches, labels = np.indices(table.shape, np.uint32).reshape(2, -1)
        gains[name] += information_gain(branches, labels, table.ravel()) * int(table.sum())

    for node, rows in cases.route_rows(tree):
        if isinstance(node, Split):
            add_gain(node.attribute, partition_rows(node, cases.columns, rows))
        elif len({rule.result for rule in node.rules}) > 1:
            for rule in node.rules[:-1]:
                passed, failed = rows, []
                for name, values in rule.region.items():
                    inside = mask_values(cases.columns[name].take(passed), values)
                    failed.append(passed[~inside])
                    passed = passed[inside]
                    add_gain(name, [passed, failed[-1]])
                rows = np.concatenate([rows[:0], *failed])
    total = fsum(gains.values())
    ranked = sorted(gains.items(), key=lambda pair: (-pair[1], pair[0]))
    return {name: round(bits / total, 4) for name, bits in ranked} if total else {}
