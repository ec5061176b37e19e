"""Confidence intervals of proportions."""

from typing import NamedTuple

import numpy as np

from rulegen.runtime.vector.row_routing import Array


class DesignEffects(NamedTuple):
    """The design effect of each outcome's weights, relative to that of all cases."""

    risky: float = 1.0
    others: float = 1.0

    def compute_for_rate(self, rate: Array) -> Array:
        """Return the factor on the variance of a `rate` of risky cases, by the delta method."""
        effect: Array = self.risky + rate * (self.others - self.risky)
        return effect


def compute_wilson_interval(
    proportion: Array | float, size: Array | float, z: float
) -> tuple[Array, Array]:
    """Return the lower and upper Wilson bounds of a `proportion` of `size` observations."""
    spread = z**2 / np.maximum(size, 1e-9)
    centre = proportion + spread / 2
    margin = np.sqrt(np.maximum(spread * proportion * (1 - proportion), 0) + spread**2 / 4)
    low, high = np.round(np.array([centre - margin, centre + margin]) / (1 + spread), 9)
    return np.abs(low), high


def compute_arcsine_interval(proportion: Array, size: Array, z: float) -> tuple[Array, Array]:
    """Return bounds `z` standard errors from `proportion`, on the variance-stabilizing scale."""
    angle, margin = np.arcsin(np.sqrt(proportion)), z / (2 * np.sqrt(size))
    low, high = np.sin(np.clip([angle - margin, angle + margin], 0, np.pi / 2)) ** 2
    return low, high
