"""Draws records in the shape of a model's inputs, and finds the values inside them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

from hypothesis import strategies as st

from rulegen.datatypes.shapes import MAX_ITEM_COUNT, ListShape, RecordShape, Shape
from rulegen.model import Model
from rulegen.testing.limits import MAX_DRAWN_LENGTH, list_boundary_lengths

Record = dict[str, Any]
type Strategies = Mapping[str, st.SearchStrategy[Any]]
"""For each scalar input, by its path."""

_MAX_DISTINCT_ITEMS = 5
"""A longer list repeats its items, as Hypothesis limits the draws for one example."""


class RecordDrawer:
    """Draws records whose lists are mostly short. None has over `max_length` items."""

    def __init__(self, model: Model, max_length: int = MAX_ITEM_COUNT) -> None:
        self._model, self._max_length = model, max_length
        self._boundary_lengths = list_boundary_lengths(model) if model.shapes else []

    def draw_record(self, draw: st.DrawFn, scalars: Strategies) -> Record:
        columns, shapes = self._model.input_columns, self._model.shapes
        record = {name: draw(values) for name, values in scalars.items() if name not in columns}
        return record | {name: self._draw_value(draw, x, scalars) for name, x in shapes.items()}

    def _draw_value(
        self, draw: st.DrawFn, shape: Shape, scalars: Strategies, depth: int = 0
    ) -> Any:
        if isinstance(shape, str):
            return draw(scalars[shape])
        if shape.optional and draw(st.integers(0, 4)) == 4:
            return None
        if isinstance(shape, RecordShape):
            return {k: self._draw_value(draw, x, scalars, depth) for k, x in shape.fields.items()}
        length = draw(self._make_length_strategy(shape, is_outermost=not depth))
        count = min(length, _MAX_DISTINCT_ITEMS)
        items = [self._draw_value(draw, shape.item, scalars, depth + 1) for _ in range(count)]
        return [*map(copy_value, islice(cycle(items), length))]

    def _make_length_strategy(self, shape: ListShape, is_outermost: bool) -> st.SearchStrategy[int]:
        low = shape.min_items
        high = max(low, min(shape.max_items, self._max_length))
        short = st.integers(low, min(high, low + 3))
        boundaries = (*self._boundary_lengths, min(high, MAX_DRAWN_LENGTH))
        lengths = [length for length in boundaries if low <= length <= high and is_outermost]
        if not lengths:
            return short
        return st.integers(0, 3).flatmap(lambda n: st.sampled_from(lengths) if n == 3 else short)


class Slot(NamedTuple):
    """Where a value of `shape` stands in a record: at `container[key]`."""

    container: Any
    key: str | int
    shape: Shape


def list_slots(model: Model, record: Record) -> dict[Any, list[Slot]]:
    """Return the slots in `record`: a scalar's by its name, and any other's by its shape's id."""
    slots: dict[Any, list[Slot]] = {}
    for name in record:
        for slot in _iter_slots(Slot(record, name, model.shapes.get(name, name))):
            key = slot.shape if isinstance(slot.shape, str) else id(slot.shape)
            slots.setdefault(key, []).append(slot)
    return slots


def _iter_slots(slot: Slot) -> Iterator[Slot]:
    yield slot
    value, shape = slot.container[slot.key], slot.shape
    children: Sequence[tuple[Any, Shape]] = ()
    if isinstance(shape, RecordShape) and value:
        children = [(key, field) for key, field in shape.fields.items() if key in value]
    elif isinstance(shape, ListShape) and value:
        children = [(index, shape.item) for index in range(len(value))]
    for key, child in children:
        yield from _iter_slots(Slot(value, key, child))


def copy_value(value: Any) -> Any:
    """Return `value` with new dicts and lists, none of which stands in it twice."""
    if isinstance(value, Mapping):
        return {key: copy_value(field) for key, field in value.items()}
    return [*map(copy_value, value)] if isinstance(value, list | tuple) else value


def list_invalid_containers(shape: RecordShape | ListShape, value: Any) -> list[Any]:
    """Return what `shape` refuses: other types, and the list `value` too short or too long."""
    candidates: list[Any] = [1, "text", {} if isinstance(shape, ListShape) else []]
    if not shape.optional:
        candidates.append(None)
    if isinstance(shape, ListShape) and value:
        lengths = shape.min_items - 1, shape.max_items + 1
        candidates += ([*islice(cycle(value), n)] for n in lengths if 0 <= n <= MAX_ITEM_COUNT)
    return candidates
