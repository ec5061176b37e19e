"""Unrolls a model over the items that a consultation knows of, so that each answer is a scalar.

Each field of such an item is an input, named by a path such as `lines[0].price`. The items that may
follow are one more list, the *tail* `lines[1:]`. A decision joins them into each column.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from rulegen.analysis.documents import make_list, make_record
from rulegen.analysis.smt.relations import build_input_variable
from rulegen.analysis.verbalizer import describe_path
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, get_shape_name, iter_columns
from rulegen.datatypes.types import INTEGER, DataType, ListType
from rulegen.expr.ir import TRUE, Intrinsic, IrExpression, make_call, make_constant, make_variable
from rulegen.expr.rewriting import make_local
from rulegen.expr.typed_ast import Formula
from rulegen.model import Decision, FormulaDecision, Model


def get_presence_key(path: str) -> str:
    """Return the key of the answer to whether the item at `path` exists."""
    return f"{path}?"


def get_record_key(path: str) -> str:
    """Return the key of the answer to whether the optional record at `path` is not blank."""
    return f"{path}.?"


def get_record_path(key: str) -> str | None:
    """Return the path that `get_record_key` made `key` of, if it did."""
    return key.removesuffix(".?") if key.endswith(".?") else None


class Slot(NamedTuple):
    """An input of the unrolled model: a scalar, or the tail of a list."""

    path: str
    shape: str | ListShape
    """Its scalar or its list in the original model."""
    records: tuple[str, ...]
    """The paths of the optional records around it, from the outermost."""
    next_item: str = ""
    """For a tail, the path of its first item."""


class _Items(NamedTuple):
    """The known items of a list, and its tail unless the list has ended."""

    items: list[_Node]
    tail: ListShape | None


type _Node = str | dict[str, _Node] | _Items
"""The path of a scalar, the fields of a record, or a list."""


class Unrolling:
    """`original` over the items that `answers` say exist. A flat model stays as it is."""

    def __init__(self, original: Model, answers: Mapping[str, Any]) -> None:
        self.original, self._answers = original, answers
        self.slots: dict[str, list[Slot]] = {}
        """By each input of `original`, in the order of the document."""
        self.item_paths: set[str] = set()
        self._attributes: list[Attribute] = []
        self._tails: dict[str, ListShape] = {}
        self._shapes = original.input_shapes
        self._nodes = {
            name: self._unroll(shape, name, (), self.slots.setdefault(name, []))
            for name, shape in self._shapes.items()
        }
        self.model = self._build_model() if original.shapes else original

    def _unroll(
        self, shape: Shape, path: str, records: tuple[str, ...], slots: list[Slot]
    ) -> _Node:
        if isinstance(shape, str):
            self._attributes.append(self._rename_attribute(shape, path))
            slots.append(Slot(path, shape, records))
            return path
        if isinstance(shape, RecordShape):
            records = (*records, path) if shape.optional else records
            fields = shape.fields.items()
            return {key: self._unroll(x, f"{path}.{key}", records, slots) for key, x in fields}
        items: list[_Node] = []
        while self._has_item(shape, path, len(items)):
            self.item_paths.add(item_path := f"{path}[{len(items)}]")
            items.append(self._unroll(shape.item, item_path, records, slots))
        count, next_item = len(items), f"{path}[{len(items)}]"
        if count == shape.max_items or get_presence_key(next_item) in self._answers:
            return _Items(items, None)
        tail = replace(
            self._rename_shape(shape, shape.name, f"{path}[{count}:]"),
            min_items=max(shape.min_items - count, 0),
            max_items=shape.max_items - count,
        )
        self._tails[tail.name] = tail
        slots.append(Slot(tail.name, shape, records, next_item))
        return _Items(items, tail)

    def _has_item(self, shape: ListShape, path: str, index: int) -> bool:
        is_required = index < shape.min_items and (index > 0 or not shape.optional)
        return bool(self._answers.get(get_presence_key(f"{path}[{index}]"), is_required))

    def _rename_attribute(self, name: str, path: str) -> Attribute:
        attribute = self.original.by_name[name]
        if name == path:
            return attribute
        label = describe_path(self.original, path)
        question = attribute.question and f"{attribute.question} ({label})"
        return replace(attribute, name=path, label=label, question=question)

    def _rename_shape(self, shape: Any, old_prefix: str, new_prefix: str) -> Any:
        """Return `shape` with `new_prefix` in each path, and declare its scalars."""
        name = get_shape_name(shape)
        path = new_prefix + name.removeprefix(old_prefix)
        if isinstance(shape, str):
            self._attributes.append(self._rename_attribute(shape, path))
            return path
        if isinstance(shape, ListShape):
            item = self._rename_shape(shape.item, old_prefix, new_prefix)
            return replace(shape, name=path, item=item)
        fields = {k: self._rename_shape(x, old_prefix, new_prefix) for k, x in shape.fields.items()}
        return replace(shape, name=path, fields=fields)

    def _build_model(self) -> Model:
        columns = (*self._build_columns(name) for name in self.original.shapes)
        return replace(
            self.original,
            inputs=tuple(slot.path for slots in self.slots.values() for slot in slots),
            attributes=tuple(self._attributes),
            shapes=self._tails,
            decisions={**{column.name: column for column in columns}, **self.original.decisions},
            requirements=(),
        )

    def _build_columns(self, root: str) -> Iterator[Decision]:
        """Yield a decision for each variable of the input `root` that is in a list."""
        shape, node = self._shapes[root], self._nodes[root]
        for name in (column.name for column in iter_columns(shape) if column.lists):
            kind = self.original.input_types[name]
            term = self._build_column(name, kind.data_type, shape, node)
            yield FormulaDecision(
                name=name,
                results=(self.original.by_name.get(name) or Attribute(name, INTEGER),),
                parts=(Formula(name, (name,), term.names, term, kind),),
                outcome_shape=self.original.get_shape(name),
            )

    def _build_column(self, name: str, type: DataType, shape: Shape, node: Any) -> IrExpression:
        """Return the part of the column `name`, of `type`, that is in `node`, which has `shape`."""
        if isinstance(shape, str):
            return build_input_variable(node, self.original.by_name[name]).nullable_value
        if isinstance(shape, RecordShape):
            fields = shape.fields.items()
            key = next(k for k, x in fields if any(c.name == name for c in iter_columns(x)))
            return self._build_column(name, type, shape.fields[key], node[key])
        assert isinstance(type, ListType)
        items, tail = node
        is_position = shape.name == name and isinstance(shape.item, RecordShape)
        entries = [
            make_constant(position)
            if is_position
            else self._build_column(name, type.item_type, shape.item, item)
            for position, item in enumerate(items, 1)
        ]
        known = make_call(Intrinsic.LIST, type, *entries)
        if tail is None:
            return known
        rest = make_variable(tail.name + name.removeprefix(shape.name), type)
        if not items:
            return rest
        if is_position:
            shifted = make_local("position", INTEGER) + len(items)
            rest = IrExpression(Intrinsic.FOR, type, (TRUE, shifted, rest), ("position",))
        parts = make_call(Intrinsic.LIST, ListType(type), known, rest)
        return make_call(Intrinsic.FLATTEN, type, parts)

    def nest_record(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """Return the row of `original` for the `record` of `model`, less any part that it lacks."""
        if not self.original.shapes:
            return dict(record)
        return self._nest_fields(self._shapes, self._nodes, record)

    def _nest_fields(
        self, shapes: Mapping[str, Shape], nodes: Mapping[str, _Node], record: Mapping[str, Any]
    ) -> dict[str, Any]:
        present = (key for key, node in nodes.items() if _is_given(node, record))
        return {key: self._nest_value(shapes[key], nodes[key], record) for key in present}

    def _nest_value(self, shape: Shape, node: Any, record: Mapping[str, Any]) -> Any:
        if isinstance(shape, str):
            return record.get(node)
        if isinstance(shape, RecordShape):
            return make_record(shape, self._nest_fields(shape.fields, node, record))
        rest: Sequence[Any] = (node.tail and record.get(node.tail.name)) or ()
        items = (self._nest_value(shape.item, item, record) for item in node.items)
        return make_list(shape, [*items, *rest])


def _is_given(node: _Node, record: Mapping[str, Any]) -> bool:
    if isinstance(node, str):
        return node in record
    if isinstance(node, dict):
        return not node or any(_is_given(field, record) for field in node.values())
    return bool(node.items) or node.tail is None or node.tail.name in record
