"""Finds the boundaries between the brackets of a `marginal` table, from their written limits."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from rulegen.data.cells.scalars import quote
from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.cell_syntax import parse_cell
from rulegen.datatypes.types import DATE, INTEGER
from rulegen.errors import Finding, RulegenError
from rulegen.frontend.tables.rates.amounts import format_decimal
from rulegen.frontend.tables.rates.bands import Band, Bound
from rulegen.frontend.tables.text import TableText
from rulegen.model.rules.ranges import describe_shared_end_remedy, format_ranges_setting

_INFINITY = Decimal("Infinity")
_STEPS = {Decimal(1).scaleb(-places) for places in range(5)}


class Interval(NamedTuple):
    """A bracket on the number line, where a date is its ordinal."""

    start: Decimal
    """The value from which its part is measured."""
    width: Decimal
    """0 if it has no upper end."""
    is_open_below: bool
    values: ValueSet
    cell: str
    """Its range between its boundaries, in the ordinary syntax of cells."""


class _Limits(NamedTuple):
    """A bracket's limits. A range of dates stops at the day after its last."""

    low: Decimal
    high: Decimal
    includes_low: bool
    includes_high: bool


class BracketReader:
    """Reads the column of `attribute`, and collects the gaps and overlaps in `findings`."""

    def __init__(self, table: TableText, attribute: Attribute) -> None:
        self.table, self.attribute, self.field = table, attribute, table.fields[attribute.name]
        if not (attribute.type.is_numeric or attribute.type is DATE):
            problem = f"`marginal` needs numbers or dates, and {quote(attribute.name)} holds others"
            raise RulegenError(problem, "Name the column of the brackets.", table.location)
        if table.hit_policy not in {"any", "unique", "first"}:
            problem = f"`marginal` adds up the brackets, so it takes no `{table.hit_policy}`"
            raise RulegenError(problem, "Set `hit_policy: any`.", table.location)
        self.limits = [*map(self._read_limits, range(len(self.field.bands)))]
        self.lowest = min(limits.low for limits in self.limits)
        self.findings: list[Finding] = []

    def _read_limits(self, index: int) -> _Limits:
        band = self.field.bands[index]
        assert band is not None

        def get_position(bound: Bound, starts_next_day: bool) -> Decimal:
            if isinstance(bound.value, date):
                return Decimal(bound.value.toordinal() + (1 if starts_next_day else 0))
            assert isinstance(bound.value, Decimal)
            return bound.value

        low, high = band
        is_date = self.attribute.type is DATE
        return _Limits(
            get_position(low, not low.is_included) if low else -_INFINITY,
            get_position(high, bool(high.is_included)) if high else _INFINITY,
            is_date or bool(low and low.is_included),
            not is_date and bool(high and high.is_included),
        )

    def _get_step(self, lower: _Limits, upper: _Limits) -> Decimal:
        """Return the unit between limits such as `12570` and `12571`, or else 0."""
        step = upper.low - lower.high
        return step if lower.includes_high and upper.includes_low and step in _STEPS else Decimal()

    def is_complete(self, indexes: Sequence[int]) -> bool:
        """Whether the brackets `indexes` start at the table's lowest limit, and leave no gap."""
        scale = sorted(self.limits[index] for index in indexes)
        are_adjacent = (a.high + self._get_step(a, b) == b.low for a, b in pairwise(scale))
        return scale[0].low == self.lowest and all(are_adjacent)

    def select_lower(self, candidates: Sequence[int], indexes: Sequence[int]) -> list[int]:
        """Return the `candidates` that start below one of the brackets `indexes`."""
        highest = max(self.limits[index].low for index in indexes)
        return [index for index in candidates if self.limits[index].low < highest]

    def read_scale(self, indexes: Sequence[int]) -> dict[int, Interval]:
        """Return the brackets `indexes` in ascending order, each starting where another stops."""
        indexes = sorted(indexes, key=self.limits.__getitem__)
        scale = [self.limits[index] for index in indexes]
        steps = [self._get_step(lower, upper) for lower, upper in pairwise(scale)]
        self.findings += self._report_faults(indexes, steps)
        if self.findings:  # The limits may not be in order, so keep them as they are written.
            return {index: self._build_interval(self.limits[index], index) for index in indexes}
        if self._has_first_units(indexes, steps):
            unit = max(steps, default=0) or Decimal(1)
            is_shifted = scale[0].low.is_finite() and abs(scale[0].low / unit % 10) == 1
            offsets = [unit if is_shifted else 0, *(steps if any(steps) else [unit] * len(steps))]
            scale = [
                limits._replace(low=limits.low - offset, includes_low=not position)
                if offset and limits.includes_low
                else limits
                for position, (limits, offset) in enumerate(zip(scale, offsets, strict=True))
            ]
        if scale[0].low == 0:
            scale[0] = scale[0]._replace(includes_low=True)  # Nothing has accrued at 0.
        for position, upper in enumerate(scale[1:]):
            lower = scale[position]
            # The amount at a boundary is the same in both brackets, so either may have it.
            includes_low = upper.includes_low and not (lower.includes_high and not steps[position])
            scale[position] = lower._replace(high=upper.low, includes_high=not includes_low)
            scale[position + 1] = upper._replace(includes_low=includes_low)
        return {i: self._build_interval(x, i) for i, x in zip(indexes, scale, strict=True)}

    def _has_first_units(self, indexes: Sequence[int], steps: Sequence[Decimal]) -> bool:
        """Whether each lower limit is the bracket's first unit, one above its boundary."""
        if self.attribute.type is DATE:
            return False
        if setting := self.table.keys.get("lower_limit"):
            return bool(setting == "first_unit")
        limits = [self.limits[index] for index in indexes[1:]]
        if any(steps):
            # After `9999`, a limit of `10000` is round, and so may be the boundary itself.
            rounded = [x for x, s in zip(limits, steps, strict=True) if s and not x.low / s % 10]
            if self.attribute.type is INTEGER or 2 * len(rounded) <= len(limits):
                return True
            example, unit = rounded[0].low, max(steps)
        elif limits and all(x.includes_low and x.low > 1 and x.low % 10 == 1 for x in limits):
            example, unit = limits[0].low, Decimal(1)
        else:
            return False
        limit, before = format_decimal(example), format_decimal(example - unit)
        raise RulegenError(
            f"the rate from {limit} could apply to the part above {before}, or above {limit}",
            f"For the part above {before}, use `--lower-limit first_unit` or `lower_limit: "
            f"first_unit`. For the part above {limit}, use `--lower-limit boundary` or "
            "`lower_limit: boundary`.",
            self.field.locations[indexes[1]],
        )

    def _report_faults(self, indexes: Sequence[int], steps: Sequence[Decimal]) -> Iterator[Finding]:
        for (first, second), step in zip(pairwise(indexes), steps, strict=True):
            end, start = self.limits[first].high + step, self.limits[second].low
            if end == start:
                continue
            places = self.field.locations[first], self.field.locations[second]
            cells = f"{quote(self.field.cells[first])} and {quote(self.field.cells[second])}"
            kind, fault = "conflict", "overlap"
            remedy = "Correct a limit, so that each bracket starts where the previous one ends."
            if start - end in _STEPS and len(self.field.source_columns) == 2:
                low, high = (column.heading for column in self.field.source_columns)
                setting = format_ranges_setting(self.field.name, {"from": low, "to": high})
                remedy = f"If a bracket includes both its ends, use {setting}. {remedy}"
            if end < start:
                kind, fault = "gap", "leave a gap, which has no rate"
                remedy += " If nothing accrues there, add a bracket with the rate 0."
            elif self.attribute.type is DATE and end == start + 1:
                headings = [column.heading for column in self.field.source_columns]
                remedy = describe_shared_end_remedy(self.field.name, headings[0], headings[-1])
            message = f"{places[0]} and {places[1]}: the brackets {cells} {fault}"
            yield Finding(kind=kind, message=message, remedy=remedy, places=places)

    def _build_interval(self, limits: _Limits, index: int) -> Interval:
        is_date, is_open_below = self.attribute.type is DATE, limits.low.is_infinite()
        start = limits.low
        if is_open_below and is_date:  # Only differences matter, so any origin serves.
            origin = Decimal(date(2000, 1, 1).toordinal())
            start = limits.high if limits.high.is_finite() else origin
        elif is_open_below:
            start = Decimal()
            if limits.high < 0:
                problem = "this bracket has no lower end from which to measure its part"
                raise RulegenError(problem, "Give it a lower end.", self.field.locations[index])

        def make_bound(position: Decimal, is_included: bool) -> Bound | None:
            return Bound(format_decimal(position), is_included) if position.is_finite() else None

        if is_date:
            cell = self.field.cells[index] or "-"
        else:
            low = make_bound(limits.low, limits.includes_low)
            cell = Band(low, make_bound(limits.high, limits.includes_high)).format_cell()
        values = parse_cell(self.attribute, cell, date.fromisoformat if is_date else float)
        width = limits.high - start if limits.high.is_finite() else Decimal()
        return Interval(start, width, is_open_below, values, cell)
