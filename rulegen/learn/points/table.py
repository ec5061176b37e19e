"""A points table, and the constraints that it is learned under."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from msgspec import Struct

from rulegen.datatypes import Region
from rulegen.frontend.settings import DEFAULT_MAX_VALUES
from rulegen.model.rules.rule import Condition
from rulegen.runtime.vector.matching import mask_region
from rulegen.runtime.vector.row_routing import Array, Columns


class Constraints(Struct, frozen=True, kw_only=True):
    """The limits that a points table must satisfy."""

    max_rules: int | None = None
    max_conditions: int = 20
    """In all rules that give points. Twenty fit on one page."""
    max_values: int = DEFAULT_MAX_VALUES
    monotone: Mapping[str, Literal[-1, 1]] = {}
    """1 if a higher value of an attribute never lowers the total, and -1 if it never raises it."""


class PointsRule(Struct, frozen=True):
    """IF one or two conditions hold THEN add so many points, which may be 0 or negative."""

    id: str
    conditions: tuple[Condition, ...]
    points: int

    @property
    def region(self) -> Region:
        return {condition.attribute.name: condition.values for condition in self.conditions}


class PointsTable(Struct, frozen=True):
    """Rules whose points add up. The higher the total, the likelier the risky outcome."""

    rules: tuple[PointsRule, ...]

    @property
    def span(self) -> range:
        """Holds every total that the rules can give, and perhaps some that they cannot."""
        points = [rule.points for rule in self.rules]
        return range(sum(min(p, 0) for p in points), sum(max(p, 0) for p in points) + 1)

    def compute_totals(self, columns: Columns, size: int) -> Array:
        """Return the total points of each of `size` rows."""
        totals = np.zeros(size, np.int32)
        for rule in self.rules:
            totals += mask_region(rule.region, columns, size) * np.int32(rule.points)
        return totals
