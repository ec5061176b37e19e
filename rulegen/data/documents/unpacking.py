"""Takes one level of nesting off a column: records become fields, and lists become items.

Arrow's structs and lists are unpacked in bulk. Any other cell is a Python object, or JSON text.
"""

from collections.abc import Collection, Mapping
from itertools import chain, compress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from rulegen.data import limits
from rulegen.data.cells.scalars import clean_text, is_missing, quote
from rulegen.data.sources.row_source import ABSENT, Cells, is_python_list, select_cells
from rulegen.datatypes.attribute import to_builtin
from rulegen.datatypes.text_matching import PADDING
from rulegen.model.optional_keys import ObjectKeys
lazy from rulegen.data.cells.arrow import get_null_mask, to_numpy

_decode_json = msgspec.json.Decoder().decode
_NOUNS = {"list": "a list", "record": "a record"}


class Containers(NamedTuple):
    """A column of cells that should all be lists, or all be records."""

    cells: Cells
    is_present: NDArray[np.bool_]
    """A mask of the cells that are such containers."""
    problems: dict[int, str]
    """By index, the end of a message about each cell that is neither present nor blank."""
    is_json: bool

    def get_field(self, key: str) -> Cells:
        """Return each record's value for `key`, which is blank if either is absent."""
        if is_python_list(self.cells):
            return [None if record is None else record.get(key) for record in self.cells]
        if key not in self.cells.type.names:
            return [None] * len(self.cells)
        return pc.struct_field(self.cells, [self.cells.type.names.index(key)])

    def find_misspelled(self, keys: ObjectKeys) -> dict[int, str]:
        """Return by index the first of the optional `keys` that each record misspells."""
        if not keys.optional:
            return {}
        if is_python_list(self.cells):
            records = ((i, record) for i, record in enumerate(self.cells) if record is not None)
            return {i: paths[0] for i, record in records if (paths := keys.list_misspelled(record))}
        paths = keys.list_misspelled(dict.fromkeys(self.cells.type.names))
        return dict.fromkeys(np.flatnonzero(self.is_present).tolist(), paths[0]) if paths else {}

    def measure_lists(self) -> NDArray[np.intp]:
        """Return the length of each list, which is 0 if it is not present."""
        if is_python_list(self.cells):
            return np.array([0 if items is None else len(items) for items in self.cells], np.intp)
        lengths = to_numpy(pc.list_value_length(self.cells))
        return np.where(self.is_present, lengths, 0).astype(np.intp)

    def flatten_lists(self, mask: NDArray[np.bool_]) -> Cells:
        """Return the items of each list in `mask` in turn."""
        if is_python_list(self.cells):
            return [*chain.from_iterable(compress(self.cells, mask.tolist()))]
        return pc.list_flatten(select_cells(self.cells, mask))


def read_containers(cells: Cells, kind: str, *, is_json: bool) -> Containers:
    """Return `cells` as "list" or "record" containers. Text is parsed, unless `is_json` already."""
    if not is_python_list(cells):
        if _get_arrow_kind(cells.type) == kind:
            return Containers(cells, ~get_null_mask(cells), {}, is_json)
        cells = _to_python_cells(cells)
    problems: dict[int, str] = {}
    if not is_json and any(isinstance(cell, str) for cell in cells):
        cells, is_json = _parse_cells(cells, kind, problems), True
    if {*map(type, cells)} <= {list if kind == "list" else dict}:
        return Containers(cells, np.ones(len(cells), bool), problems, is_json)
    is_present = [_get_kind(cell) == kind for cell in cells]
    for index, cell in enumerate(cells):
        if not is_present[index] and cell is not ABSENT and to_builtin(cell) is not None:
            problems[index] = f"must be {_NOUNS[kind]}, not {_describe_cell(cell)}"
    cells = [cell if present else None for cell, present in zip(cells, is_present, strict=True)]
    return Containers(cells, np.array(is_present, bool), problems, is_json)


def remove_containers(cells: Cells) -> tuple[Cells, dict[int, str]]:
    """Return `cells` with a blank for each list and record, and the `problems` of those."""
    if not is_python_list(cells):
        if not pa.types.is_nested(cells.type):
            return cells, {}
        cells = _to_python_cells(cells)
    if not _has_containers({*map(type, cells)}):
        return cells, {}
    kinds = enumerate(map(_get_kind, cells))
    problems = {i: f"must be a single value, not {_NOUNS[kind]}" for i, kind in kinds if kind}
    return [None if index in problems else cell for index, cell in enumerate(cells)], problems


def _has_containers(types: Collection[type]) -> bool:
    return any(issubclass(type, list | tuple | Mapping | np.ndarray) for type in types)


def _parse_cells(cells: Cells, kind: str, problems: dict[int, str]) -> list[Any]:
    """Return `cells` with each text parsed as JSON. Add to `problems` for those that are not."""
    parsed, limit = [*cells], limits.JSON_TEXT.maximum
    for index, cell in enumerate(cells):
        if isinstance(cell, str):
            parsed[index] = None
            if len(cell) > limit:
                problems[index] = f"is past rulegen's limit of {limit:,} {limits.JSON_TEXT.unit}"
                continue
            try:
                parsed[index] = _decode_json(cell.strip(PADDING) or "null")
            except RecursionError:
                problems[index] = "is JSON that is nested too deeply"
            except ValueError as error:
                if not is_missing(clean_text(cell)):
                    problems[index] = _describe_malformed(cell, kind, error)
    return parsed


def _describe_malformed(text: str, kind: str, error: ValueError) -> str:
    expected = "a JSON array, in [ ]" if kind == "list" else "a JSON object, in { }"
    if not text.lstrip(PADDING).startswith(("[", "{")):
        return f"must be {expected}, not {quote(text)}"
    cause = str(error).removeprefix("JSON is malformed: ")
    has_other_quotes = '"' not in text and any(mark in text for mark in "'“‘")
    hint = '. JSON has only straight double quotes, as in ["a"]' if has_other_quotes else ""
    return f"is not valid JSON: {cause[:1].lower()}{cause[1:]}{hint}"


def _describe_cell(cell: Any) -> str:
    return _NOUNS[kind] if (kind := _get_kind(cell)) else quote(to_builtin(cell))


def _get_kind(cell: Any) -> str | None:
    if isinstance(cell, Mapping):
        return "record"
    return "list" if isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) >= 1 else None


def _get_arrow_kind(type: pa.DataType) -> str | None:
    if pa.types.is_struct(type):
        return "record"
    return "list" if is_arrow_list(type) else None


def is_arrow_list(type: pa.DataType) -> bool:
    """Return whether `type` is a list in any of Arrow's layouts. A map is none."""
    layouts = pa.ListType, pa.LargeListType, pa.FixedSizeListType
    is_list = isinstance(type, (*layouts, pa.ListViewType, pa.LargeListViewType))
    return is_list and not pa.types.is_map(type)


def _to_python_cells(array: pa.Array) -> list[Any]:
    cells: list[Any] = array.to_pylist()
    if pa.types.is_map(array.type):
        return [None if pairs is None else dict(pairs) for pairs in cells]
    return cells
