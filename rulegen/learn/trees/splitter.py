"""The splits that ID3 may choose from: a branch for each value, or a threshold on a number."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rulegen.datatypes import ValueSet
from rulegen.learn.dataset.bins import bin_cases
from rulegen.learn.dataset.cases import Cases
from rulegen.learn.engine import Engine
from rulegen.learn.information import information_gain
from rulegen.learn.trees.grower import Grower, Hyperparameters
from rulegen.model import Split
from rulegen.runtime.vector.row_routing import Array, mask_values


class Candidates(NamedTuple):
    """The attributes that split some examples, each with the branch index of every example."""

    names: list[str]
    values: Array
    threshold: Split | None = None
    """The best split of a number or a date, which is the only one of those to be a candidate."""


class Splitter:
    """Offers splits of some cases. A kernel finds the best threshold among all the numbers."""

    def __init__(self, cases: Cases, params: Hyperparameters, engine: Engine) -> None:
        self.cases, self.params = cases, params
        self.listed = [name for name, x in cases.attributes.items() if x.is_enumerated]
        numeric = {name: x for name, x in cases.attributes.items() if not x.is_enumerated}
        # A row for each listed attribute, with 0 for blank.
        codes = np.array([cases.columns[name] for name in self.listed], np.int32) + 1
        dtype = np.min_scalar_type(codes.max(initial=0))
        self.codes = codes.reshape(-1, len(cases.labels)).astype(dtype)
        self.labels, self.weights = cases.labels.astype(np.uint32), cases.weights.astype(float)
        self.grower = None
        if numeric:
            bins = bin_cases(replace(cases, attributes=numeric), engine, exact=True)
            self.grower = Grower(bins, engine)

    def list_candidates(self, examples: Array) -> Candidates:
        """Return the splits that leave enough examples in each of several branches."""
        names, values, _ = categorical = self._list_categorical_candidates(examples)
        if self.grower and len((stump := self.grower.grow_stump(examples, self.params)).nodes) > 1:
            split = stump.get_split(0)
            below = mask_values(self.cases.columns[split.attribute][examples], split.values[0])
            return Candidates([*names, split.attribute], np.vstack([values, below]), split)
        return categorical

    def split(self, name: str, candidates: Candidates, examples: Array) -> Split:
        """Return a candidate's split. Values that have no examples decide alike, in one branch."""
        if candidates.threshold and candidates.threshold.attribute == name:
            return candidates.threshold
        domain = self.cases.attributes[name].domain
        values = candidates.values[candidates.names.index(name)]
        counts = np.bincount(values, self.cases.counts[examples])
        # Where no example is blank, blanks go the way that most examples go.
        blanks = 0 if counts[0] else int(counts.argmax())
        branches = [
            ValueSet.from_indexes([code - 1] if code else [], blank=domain.blank and code == blanks)
            for code in counts.nonzero()[0].tolist()
        ]
        unseen = domain - ValueSet.union(branches)
        return Split(name, (*branches, unseen) if unseen else tuple(branches))

    def compute_gains(self, examples: Array) -> dict[str, float]:
        """Return the gain in bits of each attribute that splits `examples`."""
        names, values, _ = self._list_categorical_candidates(examples)
        labels, weights = self.labels[examples], self.weights[examples]
        gains = information_gain(values, labels, weights) if names else []
        numeric_gains = self.grower.compute_gains(examples, self.params) if self.grower else {}
        return numeric_gains | dict(zip(names, map(float, gains), strict=True))

    def _list_categorical_candidates(self, examples: Array) -> Candidates:
        codes = self.codes.take(examples, axis=1)
        usable = (codes != codes[:, :1]).any(axis=1).nonzero()[0].tolist()
        if self.params.min_count > 1:
            counts = {i: np.bincount(codes[i], self.cases.counts[examples]) for i in usable}
            usable = [i for i, x in counts.items() if x[x > 0].min() >= self.params.min_count]
        return Candidates([self.listed[i] for i in usable], codes[usable])
