"""The distribution of each attribute of a points table, and its population stability index.

The bins come from the rules alone, so a model file stores shares, and no value of any row.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from rulegen.datatypes import Attribute
from rulegen.expr.comparison import Comparison
from rulegen.model import RuleSet
from rulegen.runtime.vector.row_routing import Array, find_buckets

_MAX_SEPARATE_VALUES = 20
"""A category with more values gets a bin for each group of values that the rules treat alike."""


class Binning:
    """The bins of one attribute of `table`: one for blanks, and then those between its limits."""

    def __init__(self, table: RuleSet, attribute: Attribute) -> None:
        name = attribute.name
        tests = [*dict.fromkeys(rule.region[name] for rule in table.rules if name in rule.region)]
        self.attribute = attribute
        self.edges = sorted({*test.edges for test in tests}.difference(attribute.domain.edges))
        self.size = len(self.edges) + 2
        if not attribute.is_enumerated:
            return
        choices = attribute.choices
        # By their text, so that the bins do not depend on the order of declaration.
        codes = [*sorted(range(len(choices)), key=choices.__getitem__), len(choices)]
        keys: list[list[int]] = [[] for _ in codes]
        if len(choices) <= _MAX_SEPARATE_VALUES:
            keys = [[code] for code in range(len(codes))]
        else:
            for number, test in enumerate(tests):
                for code in test.list_indexes():
                    keys[code].append(number)
        bins: dict[tuple[int, ...], int] = {}
        self.bin_by_code = np.zeros(len(codes) + 1, np.intp)
        for code in codes:
            self.bin_by_code[code] = bins.setdefault(tuple(keys[code]), len(bins) + 1)
        self.size = len(bins) + 1

    def sum_weights(self, codes: Array, weights: Array) -> Array:
        """Return the total of `weights` in each bin, given each row's code."""
        if self.attribute.is_enumerated:
            bins = self.bin_by_code.take(codes)
        else:
            bins = find_buckets(codes, self.edges)
        return np.bincount(bins, weights, self.size)


def list_binnings(table: RuleSet) -> dict[str, Binning]:
    return {x.name: Binning(table, x) for x in table.attributes if not isinstance(x, Comparison)}


def compute_input_shares(
    table: RuleSet, columns: Mapping[str, Array], weights: Array
) -> dict[str, tuple[float, ...]]:
    """Return the shares of the bins of each attribute of `table`, given the codes of some rows."""
    binnings = list_binnings(table).items()
    return {name: to_shares(x.sum_weights(columns[name], weights)) for name, x in binnings}


def to_shares(weights: Array) -> tuple[float, ...]:
    return tuple(np.round(weights / (weights.sum() or 1), 8).tolist())


def compute_psi(
    expected: Sequence[float], expected_size: float, actual: Sequence[float], actual_size: float
) -> float:
    """Return the PSI of two lists of shares. A bin that is empty on one side gets half a row."""
    shares = np.array([expected, actual])
    shares = shares[:, shares.any(axis=0)]
    floors = np.minimum([[0.5 / expected_size], [0.5 / actual_size]], shares.max(axis=0))
    old, new = np.where(shares > 0, shares, floors)
    return float((new - old) @ np.log(new / old))
