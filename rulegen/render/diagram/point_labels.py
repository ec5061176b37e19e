"""Positions the names of a chart's points so that they cover no point and no other name."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import cos, radians, sin
from typing import NamedTuple

from rulegen.text import measure_width

_CHARACTER_WIDTH, _LINE_HEIGHT, _POINT_RADIUS = 6.5, 12, 4.5
"""In pixels, for text of 10 pixels."""
_ANGLES = [radians(degrees) for degrees in (45, 225, 0, 180, 90, 270, *range(15, 360, 30))]
"""Clockwise from the right. The points lie along a rising line, so the first lead away from it."""
_DISTANCES = range(7, 250, 7)


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_center(cls, x: float, y: float, half_width: float, half_height: float) -> Box:
        return cls(x - half_width, y - half_height, x + half_width, y + half_height)

    def overlaps(self, other: Box) -> bool:
        horizontally = self.left < other.right and other.left < self.right
        return horizontally and self.top < other.bottom and other.top < self.bottom

    def contains(self, other: Box) -> bool:
        horizontally = self.left <= other.left and other.right <= self.right
        return horizontally and self.top <= other.top and other.bottom <= self.bottom


class PointLabel(NamedTuple):
    text: str
    x: float
    y: float
    """With `x`, the centre of the text."""
    point: tuple[float, float]
    anchor: tuple[float, float]
    """Where the leader line from `point` meets the text."""
    box: Box


def position_labels(points: Sequence[tuple[float, float, str]], bounds: Box) -> list[PointLabel]:
    """Return a label for each `(x, y, text)`, at the nearest free position within `bounds`."""
    occupied = [Box.from_center(x, y, _POINT_RADIUS, _POINT_RADIUS) for x, y, _ in points]
    labels = []
    for point in points:
        free = (
            label
            for label in _generate_candidates(*point)
            if bounds.contains(label.box) and not any(map(label.box.overlaps, occupied))
        )
        labels.append(next(free, None) or next(_generate_candidates(*point)))
        occupied.append(labels[-1].box)
    return labels


def _generate_candidates(x: float, y: float, text: str) -> Iterator[PointLabel]:
    half_width, half_height = _CHARACTER_WIDTH * measure_width(text) / 2 + 1, _LINE_HEIGHT / 2
    for distance, angle in product(_DISTANCES, _ANGLES):
        dx, dy = cos(angle), sin(angle)
        scale = max(abs(dx), abs(dy))  # It puts the anchor on the border of the text's box.
        anchor = round(x + dx * distance, 1), round(y + dy * distance, 1)
        center_x = round(anchor[0] + half_width * dx / scale, 1)
        center_y = round(anchor[1] + half_height * dy / scale, 1)
        box = Box.from_center(center_x, center_y, half_width, half_height)
        yield PointLabel(text, center_x, center_y, (x, y), anchor, box)
