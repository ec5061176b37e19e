"""A range with one end, whose rules each reach to the next threshold."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from rulegen.data.cells.scalars import quote
from rulegen.errors import Finding, RulegenError
from rulegen.frontend.tables.layouts.normalized import TableField
from rulegen.frontend.tables.rates.bands import Band, Bound
from rulegen.frontend.tables.rates.ends import Bands
from rulegen.model.rules.ranges import LOWER_ENDS


class Thresholds:
    """The thresholds of `field`, which has one end, and whose cells state `bands`."""

    def __init__(self, field: TableField, bands: Bands) -> None:
        self.field, self.bands = field, bands
        self.is_lower = next(iter(field.end_cells)) in LOWER_ENDS
        self.bounds: dict[int, Bound | None] = {}
        """By rule index. A cell that states the other end itself, as `over 30`, has no entry."""
        for index, band in enumerate(bands):
            if band and not (band.high if self.is_lower else band.low):
                self.bounds[index] = bound = band.low if self.is_lower else band.high
                if bound and bound.value is None:
                    raise RulegenError(
                        f"{quote(bound.text)} in {quote(field.name)} is not a threshold",
                        "Write a number, a date or a time, or `-` for no limit. Set `date_format` "
                        "for a date in another form, or `cell_range` to leave the row out.",
                        field.locations[index],
                    )

    def _get_sort_key(self, index: int) -> tuple[Any, ...]:
        if (bound := self.bounds[index]) is None:
            return (-1 if self.is_lower else 1,)
        return 0, bound.value, bound.is_included != self.is_lower

    def _group_rules(self, keys: Sequence[Hashable]) -> list[list[int]]:
        groups = defaultdict(list)
        for index in self.bounds:
            groups[keys[index]].append(index)
        return [*groups.values()]

    def extend_bands(self, keys: Sequence[Hashable]) -> Bands:
        """Return the bands, each up to the next threshold among the rules with equal `keys`."""
        bands = [*self.bands]
        for group in self._group_rules(keys):
            bounds = {self._get_sort_key(index): self.bounds[index] for index in group}
            following = dict(pairwise(sorted(bounds, reverse=not self.is_lower)))
            for index in group:
                key = following.get(self._get_sort_key(index))
                if key and (next_bound := bounds[key]):
                    own = self.bounds[index]
                    other = next_bound._replace(is_included=not next_bound.is_included)
                    bands[index] = Band(own, other) if self.is_lower else Band(other, own)
        return bands

    def report_faults(self, keys: Sequence[Hashable]) -> Iterator[Finding]:
        """Yield each threshold that repeats or is out of order among rules with equal `keys`."""
        for group in self._group_rules(keys):
            first_uses: dict[Hashable, int] = {}
            for index in group:
                if (first := first_uses.setdefault(self._get_sort_key(index), index)) != index:
                    remedy = "Correct one of them, or delete one of the rows."
                    yield self._report("repeated", index, "repeats", first, remedy)
            steps = [*pairwise(first_uses.values())]
            rises = [self._get_sort_key(a) < self._get_sort_key(b) for a, b in steps]
            is_ascending = 2 * sum(rises) >= len(rises)
            for (previous, index), is_rise in zip(steps, rises, strict=True):
                if is_rise != is_ascending:
                    remedy = "Correct one of them, or sort the rows."
                    yield self._report(
                        "unordered", index, "is out of order after", previous, remedy
                    )

    def _report(self, kind: str, index: int, relation: str, other: int, remedy: str) -> Finding:
        (cells,), locations = self.field.end_cells.values(), self.field.locations
        message = (
            f"{locations[index]}: the threshold {quote(cells[index] or '-')} of "
            f"{quote(self.field.name)} {relation} {quote(cells[other] or '-')} "
            f"at {locations[other]}"
        )
        places = locations[index], locations[other]
        return Finding(kind=kind, message=message, remedy=remedy, places=places)
