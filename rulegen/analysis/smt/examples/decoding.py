"""Reads a record from a solution of Z3's."""

from collections import defaultdict
from contextlib import suppress
from fractions import Fraction
from typing import Any

import z3

from rulegen.analysis.documents import Record, make_list, make_record
from rulegen.analysis.smt.encoding import ModelEncoder
from rulegen.analysis.smt.query import make_sibling_key
from rulegen.analysis.smt.values import SmtText, SmtValue
from rulegen.datatypes import Attribute, Value
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.datatypes.shapes import MAX_ITEM_COUNT, ListShape, RecordShape, Shape

_MAX_TOTAL_ITEM_COUNT = 2 * MAX_ITEM_COUNT

type Indexes = tuple[int, ...]


def decode_record(encoder: ModelEncoder, solution: Any) -> Record:
    """Return the inputs in `solution`. One that it leaves open gets a default value."""
    context, decoder = encoder.context, _Decoder(encoder, solution)
    record = context.build_default_record()
    for key in record.keys() - context.fixed.keys():
        if shape := context.shapes.get(key):
            value, item_count = decoder.build_value(key, shape, ())
            if item_count <= _MAX_TOTAL_ITEM_COUNT:
                record[key] = value
        else:
            record[key] = decoder.scalars.get((key, ()), record[key])
    return record


class _Decoder:
    def __init__(self, encoder: ModelEncoder, solution: Any) -> None:
        self._encoder, self._context = encoder, encoder.context
        self._values = {x.name(): solution[x] for x in solution.decls() if not x.arity()}
        self.scalars: dict[tuple[Any, Indexes], Value] = {}
        self._lengths: dict[tuple[Any, Indexes], int] = {}
        for (key, indexes), variable in encoder.inputs.scalars.items():
            attribute = self._context.get_attribute(key)
            with suppress(KeyError, ValueError, OverflowError):  # Any value will do, or none.
                value = self._decode_value(attribute, variable)
                self.scalars[key, self._read_integers(indexes)] = value
        for (key, indexes), length in encoder.inputs.lengths.items():
            with suppress(KeyError):
                self._lengths[key, self._read_integers(indexes)] = self._values[length].as_long()
        self._known_indexes: dict[tuple[Any, Indexes], set[int]] = defaultdict(set)
        """For each list, the indexes at which the solution has an item."""
        for key, positions in (*self.scalars, *self._lengths):
            column = self._context.columns.get(key)
            for depth, shape in enumerate(column.lists[: len(positions)] if column else ()):
                list_key = make_sibling_key(key, shape.name)
                self._known_indexes[list_key, positions[:depth]].add(positions[depth])

    def _read_integers(self, texts: tuple[str, ...]) -> Indexes:
        return tuple(
            int(x) if x.isdigit() else int(Fraction(self._values[x].as_string())) for x in texts
        )

    def build_value(self, root: Any, shape: Shape, indexes: Indexes) -> tuple[Any, int]:
        """Return the part `shape` of the input `root` at `indexes`, and its count of items."""
        if isinstance(shape, RecordShape):
            parts = {key: self.build_value(root, x, indexes) for key, x in shape.fields.items()}
            fields = {key: value for key, (value, _) in parts.items()}
            return make_record(shape, fields), sum(count for _, count in parts.values())
        if isinstance(shape, ListShape):
            return self._build_list(root, shape, indexes)
        key, attribute = make_sibling_key(root, shape), self._context.fields[shape]
        default = self._context.fixed.get(key, attribute.generate_example(attribute.domain))
        return self.scalars.get((key, indexes), default), 0

    def _build_list(self, root: Any, shape: ListShape, indexes: Indexes) -> tuple[Any, int]:
        """An item that the solution lacks repeats the one before it."""
        key = make_sibling_key(root, shape.name), indexes
        length = self._lengths.get(key, shape.min_items)
        starts = sorted({1, *(i for i in self._known_indexes[key] if i > 0)})
        starts = [start for start in starts if start <= length]
        items, item_count = [], 0
        for start, stop in zip(starts, [*starts[1:], length + 1], strict=False):
            item, inner_count = self.build_value(root, shape.item, (*indexes, start))
            items += [item] * (stop - start)
            item_count += (1 + inner_count) * (stop - start)
        return make_list(shape, items), item_count

    def _decode_value(self, attribute: Attribute, variable: SmtValue) -> Value:
        if z3.is_true(self._values.get(variable.blank)):
            return None
        value = self._values[variable.symbol]
        if z3.is_bool(value):
            return bool(value)
        if z3.is_string(value):
            return self._encoder.alphabet.decode(value.as_string())
        if isinstance(variable.value, SmtText):
            texts = {code: text for text, code in self._encoder.texts.items()}
            return texts.get(value.as_long(), f"other {value.as_long()}")
        if z3.is_int_value(value):
            return attribute.decode(value.as_long())
        rational = value.approx(20) if z3.is_algebraic_value(value) else value
        return to_int_if_integral(float(rational.as_fraction()))
