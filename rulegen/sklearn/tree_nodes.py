"""Converts a fitted scikit-learn tree to a Model that decides as it does."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from rulegen.datatypes import Attribute, Label, Outcome, Region, ValueSet
from rulegen.datatypes.attribute import to_builtin
from rulegen.datatypes.types import BOOLEAN, CATEGORY, NUMBER
from rulegen.datatypes.value_set import BLANK
from rulegen.learn.rounding import find_round_edge
from rulegen.model import Leaf, Model, Result, Rule, SingleHit, Split
from rulegen.model.decisions import make_results
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.rules.rule import make_conditions
from rulegen.model.rules.tree import unfold
from rulegen.runtime.vector.row_routing import Array

_NUMERIC_SPLIT, _BITSET_SPLIT = 0, 1
_MIXED = -1
"""The class of a node whose leaves differ in theirs."""

type _Seed = tuple[int, Region]
"""The index of a node, and the records that reach it."""


class TreeImporter:
    """Reads the nodes of `estimator`, whose features are `names`.

    `columns` holds any samples by feature, and `counts` the count of each class in each leaf.
    `paths` is their `decision_path`, as a CSC matrix.
    """

    def __init__(
        self,
        estimator: Any,
        names: Sequence[str],
        columns: Mapping[str, Array],
        counts: Array,
        paths: Any,
    ) -> None:
        self.nodes = estimator.tree_.__getstate__()["nodes"]
        self.names, self.columns, self.paths = names, columns, paths
        self.categories = _read_categories(estimator, names)
        self.attributes = {name: self._declare_attribute(name) for name in names}
        self.classes, self.counts = estimator.tree_.value[:, 0].argmax(axis=1), counts.copy()
        for index in reversed(range(len(self.nodes))):  # A child follows its parent.
            left, right = self.nodes["left_child"][index], self.nodes["right_child"][index]
            if left >= 0:
                self.counts[index] = self.counts[left] + self.counts[right]
                is_uniform = self.classes[left] == self.classes[right]
                self.classes[index] = self.classes[left] if is_uniform else _MIXED

    def build_model(self, name: str, outcome: str, labels: Sequence[Label]) -> Model:
        """Return a rule for each leaf. Leaves of one class under one node are merged."""
        rules: list[Rule] = []

        def expand(seed: _Seed) -> Leaf | tuple[Split, Sequence[_Seed]]:
            index, region = seed
            while (label := self.classes[index]) == _MIXED:
                node = self.nodes[index]
                tested, left = self.names[node["feature"]], self._find_left_values(index)
                reachable = region.get(tested, self.attributes[tested].domain)
                sides = {
                    node["left_child"]: reachable & left,
                    node["right_child"]: reachable - left,
                }
                if all(sides.values()):
                    seeds = [(child, {**region, tested: x}) for child, x in sides.items()]
                    return Split(tested, tuple(sides.values())), seeds
                index = next(child for child, values in sides.items() if values)
            conditions = make_conditions(region, self.attributes)
            support, correct = self.counts[index].sum().item(), self.counts[index, label].item()
            result = Result.from_labels(labels[label])
            rules.append(Rule(f"R{len(rules) + 1}", conditions, result, support, correct))
            return Leaf((rules[-1],))

        root: _Seed = 0, {}
        tree = unfold(root, expand)
        tested = {tested for rule in rules for tested in rule.region}
        examples, outcomes = self.counts[0].sum().item(), (Outcome(outcome, tuple(labels)),)
        missed = round(examples - sum(rule.correct or 0 for rule in rules), 6)
        never_blank = [n for n in self.columns if n in tested and not _has_blank(self.columns[n])]
        decision = SingleHit(
            name=outcome,
            results=make_results(outcome, outcomes),
            source="",
            columns=tuple(self.names),
            attributes=tuple(a for a in self.attributes.values() if a.name in tested),
            outcomes=outcomes,
            rules=tuple(rules),
            origin=LearnedOrigin("scikit-learn", examples, missed, never_blank=tuple(never_blank)),
            tree=tree,
        )
        return Model(
            name=name,
            title=name,
            source="",
            inputs=decision.columns,
            attributes=decision.attributes,
            decisions={outcome: decision},
            final=(outcome,),
        )

    def _declare_attribute(self, name: str) -> Attribute:
        """Every attribute is optional, as the estimator has a route for NaN at each split."""
        attribute, values = Attribute(name, NUMBER, optional=True), self.categories.get(name, [0])
        if all(isinstance(value, str) for value in values):
            attribute = replace(attribute, type=CATEGORY, values=tuple(values), unknown="other")
            return replace(attribute, case_sensitive=True, normalize=False)
        samples = map(to_builtin, self.columns.get(name, values))
        first = next((sample for sample in samples if sample is not None), None)
        return replace(attribute, type=BOOLEAN) if isinstance(first, bool) else attribute

    def _find_left_values(self, index: int) -> ValueSet:
        node = self.nodes[index]
        name = self.names[node["feature"]]
        attribute = self.attributes[name]
        if node["split_kind"] == _BITSET_SPLIT:
            bits = np.unpackbits(node["left_cat_bitset"].view(np.uint8), bitorder="little")
            # A value that the estimator has not seen takes the route of a blank.
            others = ValueSet.union(
                attribute.select("==", value)
                for value, bit in zip(self.categories[name], bits, strict=False)
                if bit != node["missing_go_to_left"]
            )
            return attribute.domain - others if node["missing_go_to_left"] else others
        if node["split_kind"] != _NUMERIC_SPLIT:
            raise ValueError(f"the tree splits the categories of {name} at random, by a hash")
        left = self._find_values_below(attribute, index) - BLANK
        return left | BLANK if node["missing_go_to_left"] else left

    def _find_values_below(self, attribute: Attribute, index: int) -> ValueSet:
        """Return the values whose float32 is at most the threshold of the node at `index`.

        The limit has few digits. It parts each float32, the shortest decimal of each, the samples
        and the midpoint of the node's two nearest samples in that way.
        """
        threshold = self.nodes["threshold"][index]
        if attribute.type is BOOLEAN:
            return ValueSet.union(
                attribute.select("==", x) for x in (False, True) if x <= threshold
            )
        if threshold == np.inf:  # It parts the blanks from all numbers.
            return attribute.domain
        low = np.float32(threshold)
        low = low if float(low) <= threshold else np.nextafter(low, np.float32(-np.inf))
        high = np.nextafter(low, np.float32(np.inf))
        below, above = max(float(low), float(str(low))), min(float(high), float(str(high)))
        samples = np.asarray(self.columns.get(attribute.name, ()), np.float64)
        if len(samples):
            rows = self.paths.indices[self.paths.indptr[index] : self.paths.indptr[index + 1]]
            samples = np.append(samples, _list_midpoints(samples[rows], low))
        between = samples[(below < samples) & (samples < above)]
        below = between[between.astype(np.float32) == low].max(initial=below)
        above = between[between.astype(np.float32) == high].min(initial=above)
        return ValueSet.from_span(stop=find_round_edge(attribute, float(below), float(above)))


def _list_midpoints(samples: Array, low: np.float32) -> list[float]:
    """Return the midpoint of the `samples` on either side of `low`, give or take rounding error.

    The threshold lies there, and so does a value of any evenly spaced feature that was scaled.
    """
    rounded = samples.astype(np.float32)
    left, right = samples[rounded <= low], samples[rounded > low]
    if not (len(left) and len(right)):
        return []
    ends = np.array([left.max(), right.min()])
    if all(float(str(np.float32(end))) == end for end in ends):  # So the feature is not scaled.
        return []
    error = 4 * np.spacing(abs(ends).max())
    return [ends.mean() - error, ends.mean() + error]


def _read_categories(estimator: Any, names: Sequence[str]) -> dict[str, list[Any]]:
    """Return the values of each categorical feature, in the order of their codes."""
    if estimator.is_categorical_ is None:
        return {}
    listed = (name for name, flag in zip(names, estimator.is_categorical_, strict=True) if flag)
    categories = (values.tolist() for values in estimator._categorical_encoder.categories_)
    return {
        name: [value for value in values if value == value]
        for name, values in zip(listed, categories, strict=True)
    }


def _has_blank(column: Array) -> bool:
    return any(value is None or value != value for value in column.tolist())
