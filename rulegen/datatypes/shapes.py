"""The shape of a record or a list, which says how a nested value splits into variables.

Decisions never see a nested value. Each scalar in it is a variable that is named by its path, such
as `customer.tier`. Inside a list that variable is a *column*: `lines.price` holds the price of each
item, and `orders.lines.price` a list of those for each order. A list of records is also a column
under its own name, which holds the position of each item from 1.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

MAX_ITEM_COUNT = 100_000
"""The most items of one list."""
MAX_NESTING = 8
"""The most records and lists around one value."""


class _Composite(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    """Its path. An item has the name of its list."""
    optional: bool = False
    """Whether it may be blank. Each field of a record is then blank, and a list is empty."""
    label: str = ""

    @property
    def title(self) -> str:
        return self.label or self.name


class RecordShape(_Composite, frozen=True, kw_only=True, tag="record"):
    fields: Mapping[str, Shape]


class ListShape(_Composite, frozen=True, kw_only=True, tag="list"):
    item: Shape
    min_items: int = 0
    max_items: int = MAX_ITEM_COUNT


type Shape = str | RecordShape | ListShape
"""A scalar is the name of its variable."""


class Column(NamedTuple):
    """A variable of a shape."""

    name: str
    lists: tuple[ListShape, ...]
    """The lists around it, from the outermost."""
    is_position: bool = False
    """Whether it holds the positions in a list of records, and so has no attribute."""


def get_shape_name(shape: Shape) -> str:
    return shape if isinstance(shape, str) else shape.name


def iter_columns(shape: Shape, lists: tuple[ListShape, ...] = ()) -> Iterator[Column]:
    """Yield each variable of `shape`, which stands within `lists`."""
    if isinstance(shape, str):
        yield Column(shape, lists)
    elif isinstance(shape, RecordShape):
        for field in shape.fields.values():
            yield from iter_columns(field, lists)
    else:
        if isinstance(shape.item, RecordShape):
            yield Column(shape.name, (*lists, shape), is_position=True)
        yield from iter_columns(shape.item, (*lists, shape))


def iter_shapes(shape: Shape) -> Iterator[Shape]:
    """Yield `shape` and each shape within it, in pre-order."""
    yield shape
    if isinstance(shape, ListShape):
        yield from iter_shapes(shape.item)
    elif isinstance(shape, RecordShape):
        yield from (*iter_shapes(field) for field in shape.fields.values())


def wrap_in_lists(name: str, depth: int) -> Shape:
    """Return the shape of the variable `name`, which is a scalar in `depth` lists."""
    return ListShape(name=name, item=wrap_in_lists(name, depth - 1)) if depth else name


def prune_shape(shape: Shape, names: Collection[str]) -> Shape | None:
    """Return the part of `shape` that holds the variables `names`, or None if it holds none."""
    if isinstance(shape, str):
        return shape if shape in names else None
    if isinstance(shape, ListShape):
        item = prune_shape(shape.item, names)
        return None if item is None else replace(shape, item=item)
    pruned = ((key, prune_shape(field, names)) for key, field in shape.fields.items())
    fields = {key: field for key, field in pruned if field is not None}
    return replace(shape, fields=fields) if fields or shape.name in names else None


def get_nested_value(value: object, keys: Iterable[str], default: object = None) -> object:
    """Return what `keys` lead to within the nested mappings `value`, or else `default`."""
    for key in keys:
        if not isinstance(value, Mapping) or key not in value:
            return default
        value = value[key]
    return value
