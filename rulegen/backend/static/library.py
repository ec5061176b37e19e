"""The functions and the constants that a program may use. It gets only those that it does use."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import batched, chain, count
from typing import Any

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import make_literal
from rulegen.backend.static import unicode_tables
from rulegen.backend.static.nodes import INFERRED, Primitive, apply, call, call_runtime
from rulegen.backend.static.reader import read_functions
from rulegen.backend.static.runtime import documents, numbers, temporal, text
from rulegen.datatypes.text_matching import normalize_text
from rulegen.datatypes.types import BOOLEAN, DATE, DATETIME, INTEGER, NUMBER, TEXT, TIME, DataType
from rulegen.expr.ir import Intrinsic

_MAX_LITERAL_COUNT = 40
"""A longer list is stored as text, which compiles quickly and takes few of the JVM's constants."""
_CHUNK_LENGTH = 10_000
"""In code points. A text constant of the JVM has at most 65,535 bytes."""
_DECODERS: Mapping[DataType, Intrinsic | Primitive] = {
    DATE: Intrinsic.FROM_ORDINAL,
    TIME: Primitive.FROM_SECONDS,
    DATETIME: Intrinsic.FROM_TIMESTAMP,
}


class Library:
    def __init__(self, functions: Iterable[ir.Function]) -> None:
        modules = documents, numbers, temporal, text
        self.functions = {**read_functions(module) for module in modules}
        self.functions |= {function.name: function for function in functions}
        self.constants: dict[str, Callable[[], ir.Expression]] = {}
        """What makes the value of each."""
        self.lazy_constants: set[str] = set()
        self._name_counts = Counter[str]()

    def allocate_name(self, stem: str) -> str:
        """Return a new name. What follows `#` in a name is no part of its identifier."""
        self._name_counts[stem] += 1
        return f"{stem}#{self._name_counts[stem]}"

    def add_function(
        self,
        stem: str,
        parameters: Sequence[ir.Variable],
        return_type: DataType,
        body: Sequence[ir.Statement],
        doc: Sequence[str] = (),
    ) -> str:
        """Add a function that is named after `stem`, and return its name."""
        name = self.allocate_name(stem)
        self.functions[name] = ir.Function(name, parameters, return_type, doc, body)
        return name

    def add_constant(self, stem: str, value: ir.Expression, is_lazy: bool = False) -> ir.Variable:
        name = self.allocate_name(stem)
        self.constants[name] = lambda: value
        if is_lazy:
            self.lazy_constants.add(name)
        return ir.Variable(INFERRED, name)

    def make_list(self, stem: str, item_type: DataType, values: Sequence[Any]) -> ir.Expression:
        """Return the sequence of `values`, in which a struct is a tuple and a sequence a list."""
        sequence = ir.SequenceType(item_type)
        if len(values) <= _MAX_LITERAL_COUNT:
            return _make_value(sequence, values)
        codec = _TextCodec(self, stem, {*"".join(_iter_texts(values))})
        return codec.decode(sequence, make_long_text(codec.encode(sequence, values, 1)), 1)

    def add_vocabulary(self, name: str, values: Sequence[str]) -> None:
        """Add the constant `name`, which is a `text.Vocabulary` of `values`."""

        @cache
        def make_vocabulary() -> ir.Expression:
            ordered = sorted(values, key=lambda value: (normalize_text(value).lower(), value))
            value = call_runtime("make_vocabulary", self.make_list(name, TEXT, ordered))
            return self.add_constant(f"{name} vocabulary", value, is_lazy=True)

        self.constants[name] = make_vocabulary

    def add_unicode_tables(self, tables: unicode_tables.UnicodeTables) -> None:
        """Add the constants that `runtime.text` declares."""

        def make_map(table: Mapping[str, str]) -> ir.Expression:
            texts = "".join(table), "\t".join(table.values())
            return call_runtime("make_character_map", *map(make_long_text, texts))

        def make_numbers(values: Iterable[int], type: DataType = INTEGER) -> ir.Expression:
            return self.make_list("numbers", type, [*values])

        def make_index(keys: Iterable[int]) -> ir.Expression:
            return apply(Primitive.MAKE_INDEX, INFERRED, make_numbers(keys))

        makers: dict[str, Callable[[], ir.Expression]] = {
            "UPPER_CASE_MAP": lambda: make_map(tables.upper_case_map),
            "LOWER_CASE_MAP": lambda: make_map(tables.lower_case_map),
            "DECOMPOSITION_MAP": lambda: make_map(tables.decomposition_map),
            "COMPOSITION_INDEX": lambda: make_index(
                ord(first) * text.CODE_POINT_COUNT + ord(mark)
                for first, mark in tables.compositions
            ),
            "COMPOSITES": lambda: make_numbers(map(ord, tables.compositions.values())),
            "MARK_INDEX": lambda: make_index(map(ord, tables.combining_classes)),
            "COMBINING_CLASSES": lambda: make_numbers(tables.combining_classes.values()),
            "CASED_EDGES": lambda: make_numbers(tables.list_edges(unicode_tables.is_cased), NUMBER),
            "CASE_IGNORABLE_EDGES": lambda: make_numbers(
                tables.list_edges(unicode_tables.is_case_ignorable), NUMBER
            ),
            "HAS_SIGMA": lambda: make_literal("\u03a3" in tables.lower_case_map),
            "HAS_COMPOSITES": lambda: make_literal(
                bool(tables.compositions or tables.combining_classes)
            ),
        }
        self.constants |= makers
        self.lazy_constants.update(makers)


def make_long_text(value: str) -> ir.Expression:
    if len(value) <= _CHUNK_LENGTH:
        return make_literal(value)
    chunks = apply(Intrinsic.LIST, INFERRED, *split_text(value))
    return apply(Primitive.JOIN_TEXTS, TEXT, chunks, "")


def split_text(value: str) -> list[str]:
    """Return `value` in parts that any language takes as literals."""
    return [*map("".join, batched(value, _CHUNK_LENGTH, strict=False))]


def _make_value(type: DataType, value: Any) -> ir.Expression:
    match ir.strip_nullable(type):
        case ir.SequenceType(item_type) if value is not None:
            items = apply(Intrinsic.LIST, INFERRED, *(_make_value(item_type, x) for x in value))
            return apply(Primitive.CONVERT, type, items)
        case ir.StructType(_, fields) as struct if value is not None:
            types = (field.type for field in fields)
            return ir.MakeStruct(struct, [*map(_make_value, types, value, strict=True)])
    return make_literal(value)


def _iter_texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | tuple):
            yield from _iter_texts(value)


class _TextCodec:
    """Joins the parts at each depth by a character that no text has. That of depth 0 is null."""

    def __init__(self, library: Library, stem: str, characters: Collection[str]) -> None:
        self.library, self.stem = library, stem
        candidates = chain("~\n|;^#", map(chr, count(0x2500)))
        unused = (character for character in candidates if character not in characters)
        self.separators = [next(unused) for _ in range(6)]

    def encode(self, type: DataType, value: Any, depth: int) -> str:
        if isinstance(value, str):
            return value
        if value is None or value == []:
            return self.separators[0]
        match type := ir.strip_nullable(type):
            case ir.SequenceType(item_type):
                return self.separators[depth].join(
                    self.encode(item_type, x, depth + 1) for x in value
                )
            case ir.StructType(_, fields):
                pairs = zip(fields, value, strict=True)
                return self.separators[depth].join(
                    self.encode(f.type, x, depth + 1) for f, x in pairs
                )
        if type.is_temporal:
            value = type.encode(value)
        return repr(float(value) if type is NUMBER and value % 1 else int(value))

    def decode(self, type: DataType, cell: ir.Expression, depth: int) -> ir.Expression:
        is_null = ir.make_test(Intrinsic.EQUAL, cell, make_literal(self.separators[0]))
        parts = apply(Operation.SPLIT_TEXT, INFERRED, cell, self.separators[depth])
        match type:
            case ir.NullableType(inner):
                value = self.decode(inner, cell, depth)
                return apply(Intrinsic.IF, type, is_null, make_literal(None), value)
            case ir.SequenceType(item_type):
                part = ir.Variable(TEXT, "entry")
                item = apply(Primitive.CONVERT, item_type, self.decode(item_type, part, depth + 1))
                items = ir.Comprehension(type, [part], [parts], item)
                empty = _make_value(type, [])
                return apply(Intrinsic.IF, type, is_null, empty, items) if depth > 1 else items
            case ir.StructType():
                return call(self._add_struct_parser(type, depth), parts)
            case _ if type is BOOLEAN:
                return ir.make_test(Intrinsic.EQUAL, cell, make_literal("1"))
            case _ if type is NUMBER:
                return apply(Primitive.PARSE_NUMBER, NUMBER, cell)
            case _ if type is INTEGER or type.is_temporal:
                code = apply(Primitive.PARSE_INTEGER, INTEGER, cell)
                return apply(_DECODERS[type], type, code) if type.is_temporal else code
        return cell

    def _add_struct_parser(self, struct: ir.StructType, depth: int) -> str:
        cells = ir.Variable(ir.SequenceType(TEXT), "cells")
        values = [
            self.decode(field.type, apply(Operation.GET_ENTRY, TEXT, cells, index), depth + 1)
            for index, field in enumerate(struct.fields)
        ]
        body = [ir.Return(ir.MakeStruct(struct, values))]
        return self.library.add_function(f"parse {struct.identifier}", [cells], struct, body)
