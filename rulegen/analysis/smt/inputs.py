"""The inputs of a query as symbols, with the facts that make them valid."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from rulegen.analysis.smt.lists.operations import make_index_list
from rulegen.analysis.smt.query import ModelInstance, QueryContext, make_sibling_key, split_key
from rulegen.analysis.smt.relations import find_respellings
from rulegen.analysis.smt.smtlib import Facts, format_call, format_cases, join_operands
from rulegen.analysis.smt.terms import TermEncoder
from rulegen.analysis.smt.values import BLANK_VALUE, IndexSpace, SmtList, SmtText, SmtValue
from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import MAX_ITEM_COUNT, ListShape, RecordShape, Shape
from rulegen.datatypes.text_matching import PADDING
from rulegen.datatypes.types import DATE, NUMBER, TEXT, DataType
from rulegen.expr.ir import make_constant
from rulegen.expr.typed_ast import StaticType

_PREFERENCES: Mapping[DataType, str] = {
    DATE: f"(<= {dt.date(1920, 1, 1).toordinal()} {{}} {dt.date(2040, 1, 1).toordinal()})",
    NUMBER: "(is_int (* 100.0 {}))",
}
"""What makes an input of each type easy to read in an example."""
_MAX_UNROLLED_ITEMS = 4
"""A list that can have no more is unrolled even among those of any length."""


class Layout(NamedTuple):
    """How an input list is encoded: as single items, and then runs of one repeated item."""

    single_count: int | None
    """None for a loop over any number of items."""
    run_count: int = 0
    max_run_length: int = 0
    max_range_length: int | None = None


ANY_LENGTH = Layout(None)
BOUNDED_LAYOUTS = (
    Layout(2, max_range_length=4),
    Layout(1, 1, 63, 32),
    Layout(2, 2, 1023, 128),
    Layout(1, 2, MAX_ITEM_COUNT, 4),
    Layout(8, max_range_length=8),
    Layout(32, max_range_length=32),
)
"""Those in which to look for an example, in turn. One that holds every valid list is exact."""

type ItemKey = tuple[Any, tuple[str, ...]]
"""The key of a variable, and an index for each list around it."""


class InputEncoder:
    def __init__(self, encoder: TermEncoder, context: QueryContext, layout: Layout) -> None:
        self._encoder, self._symbols = encoder, encoder.symbols
        self._context, self._layout = context, layout
        self._fixed = context.split_record(context.fixed)
        self._clearable = {*_list_clearable(shape) for shape in context.shapes.values()}
        self.scalars: dict[ItemKey, SmtValue] = {}
        self.lengths: dict[ItemKey, str] = {}
        self.get_variable = cache(self._encode_variable)
        self._get_scalar = cache(self._declare_scalar)
        self._get_indexes = cache(self._declare_indexes)
        self._get_function = cache(
            lambda _key, sort, arity: self._symbols.declare(sort, None, arity)
        )

    def declare_symbols(self, kind: StaticType, facts: Facts | None = None) -> SmtValue:
        sort = self._encoder.get_sort(kind.type, kind.values or None)
        symbol = self._symbols.declare(sort, facts)
        blank = self._symbols.declare("Bool", facts) if kind.optional else "false"
        if kind.type.is_numeric and kind.max_places is not None:
            self._encoder.refinements.scales[symbol] = 10**kind.max_places
        value = SmtText(symbol, kind.values or None) if kind.type is TEXT else symbol
        return SmtValue(value, blank)

    def read_variable(self, instance: ModelInstance, name: str) -> SmtValue:
        """Return the variable `name` of the inputs, as the model of `instance` reads it."""
        key, attribute = instance.get_input_key(name), instance.model.by_name.get(name)
        if not (item_keys := instance.item_keys.get(name)):
            variable = self.get_variable(key)
        else:
            value, *positions = map(self.get_variable, item_keys)
            get_entry = partial(self._replace_entry, key, value, positions)
            variable = self._encode_column(key, (), get_entry)
        if not (attribute and attribute.type.is_categorical):
            return variable
        return self._encoder.lists.map_scalars(variable, cache(partial(self._read_text, attribute)))

    def _replace_entry(
        self, key: Any, value: SmtValue, positions: Sequence[SmtValue], indexes: tuple[str, ...]
    ) -> SmtValue:
        tests = (f"(= {x.value} {index})" for x, index in zip(positions, indexes, strict=True))
        cases = [(join_operands("and", tests), value), ("true", self._get_scalar(key, indexes))]
        return self._encoder.select_case(
            cases, self._context.get_attribute(key).type.expression_type
        )

    def _encode_variable(self, key: Any) -> SmtValue:
        if key in self._fixed:
            return self._encode_given(self._fixed[key])
        if not (column := self._context.columns.get(key)):
            return self._get_scalar(key, ())
        if column.is_position:
            return self._encode_column(key, (), lambda indexes: SmtValue(indexes[-1]))
        return self._encode_column(key, (), partial(self._get_scalar, key))

    def _encode_given(self, value: Any) -> SmtValue:
        if isinstance(value, tuple):
            return SmtValue(SmtList(map(self._encode_given, value)))
        if value is None:
            return BLANK_VALUE
        return SmtValue(self._encoder.encode(make_constant(value)))

    # Lists

    def _encode_column(
        self, key: Any, indexes: tuple[str, ...], get_entry: Callable[[tuple[str, ...]], SmtValue]
    ) -> SmtValue:
        """Return the part at `indexes` of the column `key`."""
        shapes = self._context.columns[key].lists
        if len(indexes) == len(shapes):
            return get_entry(indexes)
        shapes = shapes[: len(indexes) + 1]
        path = tuple(make_sibling_key(key, shape.name) for shape in shapes)
        limits = tuple((shape.min_items, shape.max_items) for shape in shapes)

        def encode_item(index: SmtValue) -> SmtList:
            return SmtList([self._encode_column(key, (*indexes, index.value), get_entry)])

        items = self._get_indexes(IndexSpace(path, indexes, shapes[-1].max_items), limits)
        return SmtValue(self._encoder.lists.map_items(items, encode_item))

    def _declare_indexes(self, space: IndexSpace, limits: Sequence[tuple[int, int]]) -> SmtList:
        """Return the indexes of a list. `limits` has its length's, after those of outer lists."""
        (least, most), key = limits[-1], (space.path[-1], space.parent_indexes)
        length = self.lengths[key] = self._symbols.declare("Int")
        is_cleared = f"(= {length} 0)" if split_key(key[0])[1] in self._clearable else "false"
        facts = [f"(or (<= {least} {length} {most}) {is_cleared})"]
        facts += self._equate_with_function(("length", key[0]), length, "Int", key[1])
        self._symbols.set_facts(length, Facts(facts))
        single_count = self._layout.single_count
        if single_count is None and most > _MAX_UNROLLED_ITEMS:
            return make_index_list(space, "1", length)
        single_count = single_count or most
        for _, outer_count in limits[:-1] if self._layout.single_count else ():
            single_count = max(single_count // max(outer_count, 1), min(single_count, 2))
        single_count = min(single_count, most)
        items = [SmtValue(str(i), present=f"(>= {length} {i})") for i in range(1, single_count + 1)]
        if single_count < most:
            self._encoder.lists.is_truncated = True
            items += self._declare_runs(length, single_count, most, facts)
        return SmtList(items)

    def _declare_runs(
        self, length: str, offset: int, most: int, facts: list[str]
    ) -> list[SmtValue]:
        """Return the index of each run after `offset` items, and append its limits to `facts`."""
        runs, end, is_previous_present = [], str(offset), f"(>= {length} {offset})"
        for _ in range(self._layout.run_count):
            width = min(self._layout.max_run_length, most).bit_length()
            bits = [self._symbols.declare("Bool") for _ in range(width)]
            digits = (f"(ite {bit} {2**i} 0)" for i, bit in enumerate(bits))
            count = self._symbols.define("Int", join_operands("+", digits))
            self._encoder.lists.multiplicity_bits[count] = bits
            present = self._symbols.define("Bool", f"(> {length} {end})")
            start = self._symbols.define("Int", f"(+ {end} 1)")
            runs.append(SmtValue(start, present=present, multiplicities=(count,)))
            facts += f"(= {present} (> {count} 0))", f"(=> {present} {is_previous_present})"
            facts.append(f"(> {start} 0)")  # This brings it into the solution.
            end, is_previous_present = f"(+ {end} {count})", present
        facts.append(f"(or (= {length} {end}) (< {length} {offset}))")
        return runs

    def _equate_with_function(
        self, key: Any, symbol: str, sort: str, indexes: Sequence[str]
    ) -> list[str]:
        """Return the facts by which `symbol` is the same wherever its `indexes` are."""
        if not indexes or self._layout != ANY_LENGTH:
            return []
        function = self._get_function(key, sort, len(indexes))
        return [f"(= {symbol} {format_call(function, *indexes)})"]

    # Scalars

    def _declare_scalar(self, key: Any, indexes: tuple[str, ...]) -> SmtValue:
        attribute, encoder = self._context.get_attribute(key), self._encoder
        if not attribute.domain.edges:
            # Blank is its only value. The facts below could be false, and so prove anything.
            return BLANK_VALUE
        variable = self.declare_symbols(kind := StaticType.from_attribute(attribute))
        self.scalars[key, indexes], symbol = variable, variable.symbol
        sort = encoder.get_sort(kind.type, kind.values or None)
        facts = self._equate_with_function(key, symbol, sort, indexes)
        if kind.optional:
            equations = self._equate_with_function(("blank", key), variable.blank, "Bool", indexes)
            self._symbols.set_facts(variable.blank, Facts(equations))
        if kind.values is not None:
            facts.append(self._encode_any_of(variable.value, kind.values))
        elif kind.type is TEXT and (texts := self._list_unreachable_texts(attribute)):
            facts.append(f"(not {self._encode_any_of(variable.value, texts)})")
        bounds = dict(attribute.bounds)
        if kind.type.is_temporal:
            start, stop = attribute.domain.edges
            bounds = {">=": int(start), "<": int(stop)}
        for sign, bound in bounds.items():
            facts.append(f"({sign} {symbol} {encoder.encode_constant(bound)})")
        steps = []
        if attribute.places is not None:
            steps.append(f"(is_int (* {attribute.unit}.0 {symbol}))")
        self._symbols.set_facts(symbol, Facts(facts, steps))
        if kind.type in _PREFERENCES:
            encoder.preferences.append(_PREFERENCES[kind.type].format(symbol))
        return variable

    def _list_unreachable_texts(self, attribute: Attribute) -> list[str]:
        """Return the padded or empty constants, which reading never leaves in an open input."""
        if not attribute.normalize:
            return []
        texts = [text for text in self._encoder.known_texts if text != text.strip(PADDING)]
        if not attribute.accepts_empty_text:
            texts.append("")
        return [text for text in texts if text not in attribute.index]

    def _read_text(self, attribute: Attribute, variable: SmtValue) -> SmtValue:
        """Return `variable` as `attribute` reads it: each known text respelled, or else blank."""
        text, blank, encoder = variable.value, variable.blank, self._encoder
        if not isinstance(text, SmtText):
            return variable
        listed = [*other.values for other in self._context.attributes.values()]
        readings = find_respellings(attribute, text.values or [*encoder.known_texts, *listed])
        replacements = {old: new for old, new in readings.items() if new is not None}
        if empty := [old for old in readings if old not in replacements]:
            blank = f"(or {blank} {self._encode_any_of(text, empty)})"
        tests = [self._encode_any_of(text, [old]) for old in replacements]
        constants = map(encoder.encode_constant, replacements.values())
        texts = (encoder.coerce_text(constant, text.values) for constant in constants)
        values = text.values and tuple(dict.fromkeys(replacements.get(v, v) for v in text.values))
        text = SmtText(format_cases([*zip(tests, texts, strict=True)], text.smt), values)
        if attribute.unknown == "blank":
            blank = f"(or {blank} (not {self._encode_any_of(text, attribute.values)}))"
        return SmtValue(text, blank)

    def _encode_any_of(self, text: SmtText, values: Sequence[str]) -> str:
        constants = map(self._encoder.encode_constant, values)
        return join_operands("or", (self._encoder.encode_equality(text, x) for x in constants))


def _list_clearable(shape: Shape, is_optional: bool = False) -> list[str]:
    """Return the lists in `shape` that a blank makes empty, whatever their `min_items`."""
    if isinstance(shape, RecordShape):
        fields = shape.fields.values()
        return [*_list_clearable(field, is_optional or shape.optional) for field in fields]
    if isinstance(shape, ListShape):
        own = [shape.name] if is_optional or shape.optional else []
        return [*own, *_list_clearable(shape.item)]
    return []
