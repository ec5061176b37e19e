"""Infers the Arrow type of a JSON key from all its values, a block at a time."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from rulegen.datatypes.numbers import EXACT_INTEGERS

_MAX_DEPTH = 20
_MAX_FIELD_COUNT = 500
"""An object with more distinct keys is a map, such as one by id, rather than a record."""


class TypeCollector:
    """What the values at one path have in common. `depth` counts the containers around them."""

    def __init__(self, depth: int = 0) -> None:
        self._depth = depth
        self._classes: set[type] = set()
        self._max_magnitude = 0
        self._is_representable = depth <= _MAX_DEPTH
        self._fields = defaultdict[str, TypeCollector](lambda: TypeCollector(depth + 1))
        self._items: TypeCollector | None = None

    def add_values(self, values: Sequence[Any]) -> None:
        if not self._is_representable:
            return
        groups = defaultdict[type, list[Any]](list)
        for value in values:
            groups[type(value)].append(value)
        self._classes |= groups.keys() - {type(None)}
        self._max_magnitude = max([self._max_magnitude, *map(abs, groups[int])])
        keys = dict.fromkeys(chain.from_iterable(groups[dict]))
        is_map = len(self._fields.keys() | keys) > _MAX_FIELD_COUNT
        self._is_representable = not is_map and _is_encodable("".join([*groups[str], *keys]))
        for key in keys if self._is_representable else ():
            self._fields[key].add_values([record.get(key) for record in groups[dict]])
        if groups[list]:
            self._items = self._items or TypeCollector(self._depth + 1)
            self._items.add_values([*chain.from_iterable(groups[list])])

    def infer_type(self) -> pa.DataType | None:
        """Return the type that holds each value exactly, or None if there is none."""
        classes = self._classes
        if not self._is_representable:
            return None
        if classes <= {str}:
            return pa.string()
        if classes == {bool}:
            return pa.bool_()
        if classes == {int}:
            return pa.int64() if self._max_magnitude < 2**63 else None
        if classes <= {int, float}:
            return pa.float64() if self._max_magnitude <= EXACT_INTEGERS else None
        if classes == {list} and self._items:
            item_type = self._items.infer_type()
            return None if item_type is None else pa.list_(item_type)
        fields = {key: collector.infer_type() for key, collector in self._fields.items()}
        if classes == {dict} and fields and all(x is not None for x in fields.values()):
            return pa.struct(fields)
        return None


def _is_encodable(text: str) -> bool:
    """Whether `text` has no lone surrogate, which JSON can spell and UTF-8 cannot."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
