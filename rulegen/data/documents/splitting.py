"""Splits a batch's records and lists into a flat column of cells for each variable."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.cells.scalars import build_name_matcher
from rulegen.data.documents.unpacking import Containers, read_containers, remove_containers
from rulegen.data.sources.row_source import (
    ABSENT,
    Cells,
    RowSource,
    is_blank,
    is_python_list,
    to_python_list,
)
from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import format_count
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name, iter_columns
from rulegen.model.optional_keys import MISSPELLED, collect_keys

type Indexes = NDArray[np.intp]


class Level(NamedTuple):
    """The rows of a batch, or else the items of one list in all the entries of `parent`."""

    rows: Indexes
    """The index in the batch of each entry's row."""
    parent: Level | None = None
    name: str = ""
    lengths: Indexes = np.zeros(0, np.intp)
    """The item count for each entry of `parent`."""
    ends: Indexes = np.zeros(0, np.intp)
    """The running total of `lengths`."""

    def enter_list(self, name: str, lengths: Indexes) -> Level:
        return Level(self.rows.repeat(lengths), self, name, lengths, lengths.cumsum())

    def list_lengths(self) -> tuple[Indexes, ...]:
        """Return the `lengths` of each list around an entry, from the outermost."""
        return (*self.parent.list_lengths(), self.lengths) if self.parent else ()

    def format_path(self, name: str, index: int) -> str:
        """Return the path of the variable `name` in the entry `index`, as in `lines[3].price`."""
        if self.parent is None:
            return name
        owner = int(self.ends.searchsorted(index, side="right"))
        position = index - (self.ends[owner] - self.lengths[owner])
        return self.parent.format_path(f"{self.name}[{position}]{name[len(self.name) :]}", owner)

    def keep_first_per_row(self, indexes: Indexes) -> Indexes:
        """Return the first of the ascending entries `indexes` in each row."""
        return indexes[np.unique(self.rows[indexes], return_index=True)[1]]


class Leaf(NamedTuple):
    """The cells of one variable, with one for each entry of `level`."""

    cells: Cells
    level: Level
    is_json: bool = False
    """Whether they were parsed from JSON text."""


def find_headings(shape: Shape, source: RowSource, *, exact: bool) -> Iterator[str]:
    """Yield the columns that `source` needs for `shape`: its own, or those of a record's fields.

    Unless `exact`, a column beside all its fields' is something else, such as a customer's name.
    """
    if not isinstance(shape, RecordShape) or (source.is_json and not source.is_flattened):
        yield get_shape_name(shape)
        return
    match = build_name_matcher(filter(None, source.header))
    fields = [*find_headings(field, source, exact=exact) for field in shape.fields.values()]
    has_fields = bool(fields) and all(map(match, fields))
    if not match(shape.name) and fields:
        yield from fields
    elif has_fields and source.keyed:  # Each row may have either.
        yield from (shape.name, *fields)
    else:
        yield from fields if has_fields and not exact else [shape.name]


class BatchSplitter:
    """Collects the `leaves` of one batch, whose `columns` are those that `find_headings` gives."""

    def __init__(
        self,
        columns: Mapping[str, Cells],
        attributes: Mapping[str, Attribute],
        row_count: int,
        quote: Callable[[str], str],
        describe_absent: Callable[[str, str], str],
        *,
        is_json: bool,
    ) -> None:
        self._columns, self._quote, self._root = columns, quote, Level(np.arange(row_count))
        self._is_json, self._describe_absent = is_json, describe_absent
        self._attributes = attributes
        self.leaves = {name: Leaf(cells, self._root, is_json) for name, cells in columns.items()}
        """A list of records has one too, for its positions."""
        self.invalid: dict[int, str] = {}
        """By row, the first fault in its structure."""

    def split_input(self, shape: Shape, is_required: Any = np.True_) -> None:
        """Split the input `shape`. Outside the mask `is_required`, its record is blank."""
        if isinstance(shape, str):
            return
        if shape.name in self._columns:
            cells = self._merge_fields(shape)
            needs_key = is_python_list(cells) and not (self._is_json and shape.optional)
            for row, cell in enumerate(cells) if needs_key else ():
                if cell is ABSENT:
                    message = self._describe_absent(shape.name, self._quote(shape.name))
                    self.invalid.setdefault(row, message)
            self._split(shape, Leaf(cells, self._root, self._is_json), is_required)
        elif isinstance(shape, RecordShape):
            if shape.optional and any(column.lists for column in iter_columns(shape)):
                is_required = is_required & self._mask_filled(shape)
            for field in shape.fields.values():
                self.split_input(field, is_required)

    def _merge_fields(self, shape: Shape) -> Any:
        """Return the cells of `shape`. A row without a record's key may have its fields' keys."""
        name = get_shape_name(shape)
        cells = self._columns.get(name, [ABSENT] * len(self._root.rows))
        if not isinstance(shape, RecordShape) or not is_python_list(cells):
            return cells
        if not any(heading.startswith(f"{name}.") for heading in self._columns):
            return cells
        rows = zip(*map(self._merge_fields, shape.fields.values()), strict=True)
        return [
            cell
            if cell is not ABSENT or any(value is ABSENT for value in values)
            else dict(zip(shape.fields, values, strict=True))
            for cell, values in zip(cells, rows, strict=True)
        ]

    def _mask_filled(self, shape: RecordShape) -> NDArray[np.bool_]:
        """Return a mask of the rows in which any column of the record `shape` is not blank."""
        mask = np.zeros(len(self._root.rows), bool)
        for heading, cells in self._columns.items():
            if heading.startswith(f"{shape.name}."):
                mask |= np.array([not is_blank(cell) for cell in to_python_list(cells)], bool)
        return mask

    def _split(self, shape: Shape, leaf: Leaf, is_required: Any) -> None:
        if isinstance(shape, str):
            cells, problems = remove_containers(leaf.cells)
            self._report(shape, leaf.level, problems)
            self.leaves[shape] = leaf._replace(cells=cells)
            return
        kind = "list" if isinstance(shape, ListShape) else "record"
        containers = read_containers(leaf.cells, kind, is_json=leaf.is_json)
        problems = containers.problems
        if not shape.optional:
            blanks = np.flatnonzero(is_required & ~containers.is_present).tolist()
            hint = ". Write [] for no items" if kind == "list" else ""
            problems = dict.fromkeys(blanks, f"must be a {kind}, not blank{hint}") | problems
        self._report(shape.name, leaf.level, problems)
        if isinstance(shape, ListShape):
            self._split_lists(shape, containers, leaf.level)
            return
        keys = collect_keys(shape.fields, self._attributes)
        for index, key in containers.find_misspelled(keys).items():
            self._report(f"{shape.name}.{key}", leaf.level, {index: MISSPELLED})
        for key, field in shape.fields.items():
            cells = containers.get_field(key)
            self._split(field, Leaf(cells, leaf.level, containers.is_json), containers.is_present)

    def _split_lists(self, shape: ListShape, lists: Containers, level: Level) -> None:
        lengths = lists.measure_lists()
        is_valid = lists.is_present & (lengths >= shape.min_items) & (lengths <= shape.max_items)
        refused = np.flatnonzero(lists.is_present & ~is_valid).tolist()
        self._report(shape.name, level, {i: _describe_length(shape, lengths[i]) for i in refused})
        items = level.enter_list(shape.name, lengths * is_valid)
        leaf = self.leaves[shape.name] = Leaf(lists.flatten_lists(is_valid), items, lists.is_json)
        self._split(shape.item, leaf, np.True_)

    def _report(self, name: str, level: Level, problems: Mapping[int, str]) -> None:
        for index in sorted(problems):
            if (row := int(level.rows[index])) not in self.invalid:
                path = self._quote(level.format_path(name, index))
                self.invalid[row] = f"{path} {problems[index]}"


def _describe_length(shape: ListShape, length: int) -> str:
    if length < shape.min_items:
        return f"must have at least {format_count(shape.min_items, 'item')}, not {length:,}"
    return f"must have at most {format_count(shape.max_items, 'item')}, not {length:,}"
