"""Adds up rows by their total points, for the AUC, the calibration and the PSI of a risk model."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

import numpy as np

from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.model.quality.evidence import WrittenOrigin, compute_wilson_interval
from rulegen.model.quality.measurement import BandCalibration, RankingScores
from rulegen.model.risk.roles import RiskRoles
from rulegen.runtime.batch.execution import get_codes
from rulegen.runtime.vector.distributions import compute_psi, list_binnings, to_shares
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_routing import Array

_GROUP_COUNT = 10
"""Of the quantiles of the totals that stand for the bands of a model that has none."""


def _compute_auc(weights: Array, squares: Array) -> tuple[float, tuple[float, float] | None]:
    """Return the ROC AUC, and its 95% interval by DeLong's method.

    `weights` has a row for the negative cases and one for the positive, and a column for each
    score in ascending order. `squares` likewise has the sums of the cases' squared weights.
    """
    shares = weights / weights.sum(axis=1, keepdims=True)
    below = shares.cumsum(axis=1) - shares / 2
    placements = np.array([1 - below[1], below[0]])
    auc = float(np.clip(shares[1] @ placements[1], 0, 1))
    squares = squares / weights.sum(axis=1, keepdims=True) ** 2
    corrections = 1 - squares.sum(axis=1)  # Each is 1 - 1 / n, for the effective sample size n.
    if corrections.min() < 1e-9:
        return auc, None
    variance = ((squares * (placements - auc) ** 2).sum(axis=1) / corrections).sum()
    margin = 1.959964 * sqrt(variance)
    return auc, (max(auc - margin, 0.0), min(auc + margin, 1.0)) if margin > 1e-9 else None


class _Tally(NamedTuple):
    """Sums for each distinct total. `weights` and `squares` are as `_compute_auc` takes them."""

    totals: Array
    bands: Array
    """The index of each total's band, or -1."""
    weights: Array
    squares: Array

    def merge_equal_totals(self) -> _Tally:
        totals, firsts, indexes = np.unique(self.totals, return_index=True, return_inverse=True)
        weights, squares = (
            np.array([np.bincount(indexes, row, len(totals)) for row in sums])
            for sums in (self.weights, self.squares)
        )
        return _Tally(totals, self.bands.take(firsts), weights, squares)


class RankingCounter:
    def __init__(self, roles: RiskRoles) -> None:
        self.roles, self.binnings = roles, list_binnings(roles.points)
        origin = roles.points.origin
        self.measured = origin.measured if isinstance(origin, WrittenOrigin) else None
        self.input_weights = {name: np.zeros(x.size) for name, x in self.binnings.items()}
        self.tally = _Tally(np.zeros(0), np.zeros(0, np.intp), np.zeros((2, 0)), np.zeros((2, 0)))
        self.unit = 0.0
        """The first batch's largest weight, which divides all so that no square overflows."""

    def add(self, result: BatchResult, weights: Array, counts: Array | None, risky: Array) -> None:
        """Add a batch, given each row's total weight, which is 0 if the row is left out."""
        self.unit = self.unit or float(weights.max(initial=0))
        weights = weights / (self.unit or 1)
        for name, binning in self.binnings.items():
            codes = get_codes(result, binning.attribute)
            self.input_weights[name] += binning.sum_weights(codes, weights)
        bands = np.full(result.size, -1, np.intp)
        if self.roles.bands:
            records, rules = result.hits[self.roles.bands.name]
            bands[records] = rules
        totals = get_codes(result, self.roles.points.results[0])
        rows = np.flatnonzero((weights > 0) & ~np.isnan(totals))
        by_class = np.array([~risky[rows], risky[rows]]) * weights[rows]
        squares = by_class**2 / (1 if counts is None else counts[rows])
        parts = zip(self.tally, (totals[rows], bands[rows], by_class, squares), strict=True)
        self.tally = _Tally(*(np.concatenate(x, axis=-1) for x in parts)).merge_equal_totals()

    @property
    def input_shares(self) -> dict[str, tuple[float, ...]]:
        return {name: to_shares(weights) for name, weights in self.input_weights.items()}

    @property
    def group_limits(self) -> tuple[float, ...]:
        """The totals that divide the measured rows, or else these, into about equal groups."""
        if self.measured and self.measured.total_shares:
            return self.measured.total_limits
        weights = self.tally.weights.sum(axis=0)
        groups = (weights.cumsum() - weights / 2) * _GROUP_COUNT // (weights.sum() or 1)
        return tuple(self.tally.totals[1:][np.diff(groups) > 0].tolist())

    def compute_scores(self, is_labelled: bool) -> RankingScores:
        roles, (_, _, weights, squares) = self.roles, self.tally
        auc, interval, descending = None, None, bool(roles.descending)
        if is_labelled and weights.sum(axis=1).all():
            auc, interval = _compute_auc(weights, squares)
            if roles.descending is None:  # The rules do not say, so the rows must show it.
                descending = (interval or (auc, auc))[1] < 0.5 and (bool(interval) or auc == 0)
            if descending:
                auc, interval = _compute_auc(weights[:, ::-1], squares[:, ::-1])
        bands = tuple(self._iter_bands(is_labelled))
        return RankingScores(roles.column, roles.outcome, auc, interval, descending, bands)

    def _iter_bands(self, is_labelled: bool) -> Iterator[BandCalibration]:
        roles, (totals, indexes, weights, squares) = self.roles, self.tally
        if roles.bands:
            rules, size = roles.bands.rules, roles.bands.origin.reference_size
            names = [rule.id for rule in rules]
            references = [(rule.support or 0) / size if size else None for rule in rules]
        else:
            limits = self.group_limits
            indexes = len(limits) - np.searchsorted(limits, totals, "right")
            names = [f"G{number}" for number in range(1, len(limits) + 2)]
            shares = self.measured.total_shares if self.measured else ()
            references = [*shares] or [None] * len(names)
        order = np.argsort(indexes, kind="stable")
        groups = np.split(order, np.searchsorted(indexes[order], range(len(names))))[1:]
        total_weight = weights.sum() or 1
        for index, (name, group) in enumerate(zip(names, groups, strict=True)):
            weight = float(weights[:, group].sum())
            stated = roles.bands.rules[index].outcome if roles.bands and roles.has_rates else None
            observed, interval, miscalibrated = None, None, False
            if weight and is_labelled:
                observed = min(float(weights[1, group].sum()) / weight, 1.0)
                size = weight**2 / (float(squares[:, group].sum()) or weight**2)
                interval = compute_wilson_interval(observed, size)
                miscalibrated = stated is not None and _is_miscalibrated(stated, observed, size)
            ends = [*map(to_int_if_integral, totals[group].tolist())]
            yield BandCalibration(
                band=name,
                rows=to_int_if_integral(float(f"{weight * self.unit:.12g}")),
                share=float(weight / total_weight),
                reference_share=references[index],
                min_points=min(ends, default=None),
                max_points=max(ends, default=None),
                stated=stated,
                observed=observed,
                interval=interval,
                miscalibrated=miscalibrated,
            )

    @property
    def effective_size(self) -> float:
        """Kish's effective sample size."""
        return float(self.tally.weights.sum() ** 2 / (self.tally.squares.sum() or 1)) or 1.0

    def compute_band_psi(self) -> float | None:
        """Return the PSI of the bands, or None if it has no reference."""
        bands, size = [*self._iter_bands(is_labelled=False)], self.effective_size
        reference_size = (self.roles.bands or self.roles.points).origin.reference_size
        expected = [band.reference_share or 0 for band in bands]
        if not any(expected):
            return None
        return compute_psi(expected, reference_size, [band.share for band in bands], size)

    def compute_input_psi(self) -> dict[str, float]:
        """Return the PSI of each attribute whose shares the points table has stored."""
        origin = self.roles.points.origin
        return {
            name: compute_psi(expected, origin.reference_size, shares, self.effective_size)
            for name, shares in self.input_shares.items()
            if len(expected := origin.input_shares.get(name, ())) == len(shares)
        }


def _is_miscalibrated(stated: float, observed: float, size: float) -> bool:
    """Whether the rates differ by over three standard errors, with a continuity correction."""
    return abs(observed - stated) - 0.5 / size > 3 * sqrt(stated * (1 - stated) / size)
