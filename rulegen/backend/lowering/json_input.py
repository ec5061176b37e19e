"""Lowers the reading of a JSON document, and the search of a refused one for its invalid fields."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec.structs import replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import get_length, make_literal, make_refusal, read_field
from rulegen.backend.lowering.inputs import Path, make_record
from rulegen.backend.lowering.symbols import choose_identifier
from rulegen.backend.lowering.validation import GIVEN, ITEMS_TYPE, Validation
from rulegen.datatypes.attribute import Limit
from rulegen.datatypes.shapes import ListShape, RecordShape, Shape, iter_columns
from rulegen.datatypes.types import BOOLEAN, INTEGER, NUMBER, TEXT, DataType
from rulegen.expr.ir import Intrinsic
from rulegen.model.json_documents import (
    MAX_ERROR_COUNT,
    MAX_SAFE_INTEGER,
    SAFE_INTEGER_RANGE,
    describe_json_value,
    has_json_spelling,
    list_used_inputs,
    needs_safe_range,
)
from rulegen.model.optional_keys import MISSPELLED

DOCUMENT = ir.Variable(ir.RECORD, "document")
_ERRORS = ir.Variable(ir.BufferType(ir.JSON), "errors")
_SAFE_LIMITS = Limit(">=", -MAX_SAFE_INTEGER), Limit("<=", MAX_SAFE_INTEGER)


class JsonDecoder:
    """Converts JSON values to what `classify` takes. `decoders` is that of `TargetOptions`."""

    def __init__(self, validation: Validation, decoders: Mapping[DataType, str]) -> None:
        self.validation, self.symbols, self.decoders = validation, validation.symbols, decoders
        self.functions: list[ir.Function] = []
        self.safe_range_check = self.symbols.allocate_global("_require_safe_range", "_")
        """The function that returns a JSON value, or raises if it is beyond `MAX_SAFE_INTEGER`."""
        self.inputs = {
            name: self._read_input(name) for name in list_used_inputs(self.symbols.model)
        }
        """What `DOCUMENT` holds for each input, before it is decoded."""

    def _read_input(self, name: str) -> ir.Expression:
        """Return the value under the key `name`, or if that is null, at the path `name`."""
        *parents, key = name.split(".")
        if not parents:
            return read_field(DOCUMENT, name)
        body: list[ir.Statement] = [
            ir.Declare([GIVEN], read_field(DOCUMENT, name)),
            ir.If(ir.make_null_test(GIVEN, is_negated=True), [ir.Return(GIVEN)]),
        ]
        record = DOCUMENT
        for depth, parent in enumerate(parents, 1):
            field = read_field(record, parent)
            nullable = ir.Variable(ir.NullableType(ir.RECORD), f"record{depth}")
            body += (
                ir.Declare([nullable], ir.Apply(nullable.type, Operation.TO_RECORD, [field])),
                ir.If(ir.make_null_test(nullable), [ir.Return(make_literal(None))]),
            )
            record = ir.Variable(ir.RECORD, nullable.name)
        body.append(ir.Return(read_field(record, key)))
        function = self.symbols.allocate_global(f"_find_{choose_identifier(name, ())}_value", "_")
        self.functions.append(ir.Function(function, [DOCUMENT], ir.ANY, (), body))
        return ir.Call(ir.ANY, function, [DOCUMENT])

    def decode_value(self, given: ir.Expression, shape: Shape) -> ir.Expression:
        """Return `given`, or a copy of it with each scalar decoded if any needs that."""
        names = (column.name for column in iter_columns(shape) if not column.is_position)
        if not any(map(self._find_decoder, names)):
            return given
        name = self._find_decoder(shape) if isinstance(shape, str) else self._add_function(shape)
        return ir.Call(ir.ANY, name, [given])

    def _find_decoder(self, name: str) -> str:
        attribute = self.symbols.model.by_name[name]
        if needs_safe_range(attribute):
            return self._integer_decoder
        return self.decoders.get(attribute.type, "") if has_json_spelling(attribute) else ""

    @cached_property
    def _integer_decoder(self) -> str:
        """The function that calls `safe_range_check` unless a value is plainly in range."""
        name = self.symbols.allocate_global("_decode_integer", "_")
        call = ir.Call(ir.ANY, self.safe_range_check, [GIVEN])
        is_safe = ir.InRange(BOOLEAN, GIVEN, _SAFE_LIMITS, INTEGER)
        body = [ir.Validate(GIVEN, call, [INTEGER], [is_safe], True), ir.Return(GIVEN)]
        decoder = ir.Function(name, [GIVEN], ir.ANY, (), body)
        self.functions += decoder, _build_safe_range_check(self.safe_range_check)
        return name

    def _add_function(self, shape: RecordShape | ListShape) -> str:
        """Add the function that decodes `shape`, and return its name."""
        decoded: ir.Expression
        if isinstance(shape, RecordShape):
            fields = shape.fields.items()
            values = {key: self.decode_value(read_field(GIVEN, key), x) for key, x in fields}
            kind, decoded = "record", make_record(values)
        else:
            item, items = ir.Variable(ir.ANY, "item"), ir.Variable(ITEMS_TYPE, GIVEN.name)
            value = self.decode_value(item, shape.item)
            kind, decoded = "list", ir.Comprehension(ITEMS_TYPE, [item], [items], value)
        body: list[ir.Statement] = [self.validation.repeat_statement(shape, GIVEN)]
        if shape.optional:
            is_blank = ir.make_test(Operation.IS_MISSING, GIVEN)
            body.insert(0, ir.If(is_blank, [ir.Return(make_literal(None))]))
        stem = choose_identifier(shape.name, ())
        name = self.symbols.allocate_global(f"_decode_{stem}_{kind}", "_")
        self.functions.append(ir.Function(name, [GIVEN], ir.ANY, (), [*body, ir.Return(decoded)]))
        return name


class ErrorCollector:
    """Builds the function that lists each invalid field. It runs only for a refused document."""

    def __init__(self, decoder: JsonDecoder) -> None:
        self.decoder, self.validation, self.symbols = decoder, decoder.validation, decoder.symbols
        self._taken = {*self.symbols.reserved, DOCUMENT.name, _ERRORS.name}
        self._describer = _build_describer(self.symbols.allocate_global("_describe_field", "_"))

    def build_functions(self) -> tuple[ir.Function, ir.Function]:
        """Return that function, and the one that it calls for the entry of an invalid field."""
        empty = ir.Apply(_ERRORS.type, Operation.MAKE_BUFFER)
        body: list[ir.Statement] = [ir.Return(empty)]
        inputs = RecordShape(name="", fields=list_used_inputs(self.symbols.model))
        if checks := [*self._check_fields(DOCUMENT, inputs, ())]:
            body = [ir.Declare([_ERRORS], empty), *checks, ir.Return(_ERRORS)]
        name = self.symbols.allocate_global("_list_errors", "_")
        doc = ["Return the path and a message for each invalid field of `document`."]
        return ir.Function(name, [DOCUMENT], _ERRORS.type, doc, body), self._describer

    def _allocate(self, text: str, type: DataType) -> ir.Variable:
        self._taken.add(name := choose_identifier(text, self._taken))
        return ir.Variable(type, name)

    def _check_fields(
        self, record: ir.Variable, record_shape: RecordShape, path: Path
    ) -> Iterator[ir.Statement]:
        if search := self.validation.key_searches.get(record_shape.name):
            misspelled = self._allocate("misspelled", TEXT)
            parts = (*path, ".", misspelled) if path else (misspelled,)
            message = ir.Interpolation(TEXT, [*parts, f" {MISSPELLED}"])
            error = _make_error(ir.Interpolation(TEXT, parts) if path else misspelled, message)
            yield ir.ForEach(misspelled, search.call(record), [ir.Append(_ERRORS, error)])
        for key, shape in record_shape.fields.items():
            given = self._allocate(key, ir.ANY)
            value = self.decoder.inputs[key] if record is DOCUMENT else read_field(record, key)
            yield ir.Declare([given], value)
            yield from self._check_value(given, shape, (*path, f".{key}" if path else key))

    def _check_value(self, given: ir.Variable, shape: Shape, path: Path) -> Iterator[ir.Statement]:
        def report_error(check: ir.Call, allowed: str, is_chained: bool = False) -> ir.If:
            arguments = [_join_path(path), make_literal(allowed), given]
            error = ir.Call(ir.JSON, self._describer.name, arguments)
            is_refused = ir.make_test(Operation.IS_REFUSED, check)
            return ir.If(is_refused, [ir.Append(_ERRORS, error)], is_chained)

        model = self.symbols.model
        has_safe_range = isinstance(shape, str) and needs_safe_range(model.by_name[shape])
        value: ir.Expression = given
        if has_safe_range:
            range_check = ir.Call(ir.ANY, self.decoder.safe_range_check, [given])
            yield report_error(range_check, SAFE_INTEGER_RANGE)
        elif isinstance(shape, str):
            value = self.decoder.decode_value(given, shape)
        check = self.validation.call_check(shape, value)
        refusal = report_error(check, describe_json_value(shape, model), is_chained=has_safe_range)
        if isinstance(shape, str) or (isinstance(shape, RecordShape) and not shape.fields):
            yield refusal
            return
        if isinstance(shape, RecordShape):
            operation, inner = Operation.TO_RECORD, self._allocate("record", ir.RECORD)
            body = [*self._check_fields(inner, shape, path)]
        else:
            operation, inner = Operation.TO_SEQUENCE, self._allocate("items", ITEMS_TYPE)
            body = [self._check_items(inner, shape.item, path)]
        converted = ir.Variable(ir.NullableType(inner.type), inner.name)
        yield ir.Declare([converted], ir.Apply(converted.type, operation, [given]))
        is_converted = ir.make_null_test(converted, is_negated=True)
        if isinstance(shape, RecordShape):  # Its check refuses a misspelled key too.
            yield from (ir.If(is_converted, body), replace(refusal, is_chained=True))
        else:
            yield from (refusal, ir.If(is_converted, body, is_chained=True))

    def _check_items(self, items: ir.Variable, shape: Shape, path: Path) -> ir.Statement:
        item, index = self._allocate("item", ir.ANY), self._allocate("index", INTEGER)
        error_count = get_length(_ERRORS)
        is_full = ir.make_test(Intrinsic.GREATER_EQUAL, error_count, make_literal(MAX_ERROR_COUNT))
        checks = self._check_value(item, shape, (*path, "[", index, "]"))
        return ir.ForEach(item, items, [ir.If(is_full, [ir.Return(_ERRORS)]), *checks], index)


def _join_path(path: Path) -> ir.Expression:
    texts = [part for part in path if isinstance(part, str)]
    return make_literal("".join(texts)) if len(texts) == len(path) else ir.Interpolation(TEXT, path)


def _build_safe_range_check(name: str) -> ir.Function:
    number = ir.Variable(ir.NullableType(NUMBER), "number")
    is_safe = ir.InRange(BOOLEAN, number, _SAFE_LIMITS, NUMBER)
    body = [
        ir.Declare([number], ir.Apply(number.type, Operation.TO_NUMBER, [GIVEN])),
        ir.If(ir.make_test(Intrinsic.OR, ir.make_null_test(number), is_safe), [ir.Return(GIVEN)]),
        make_refusal(make_literal("an integer is too large for JSON")),
    ]
    doc = ["Return `given`, unless it is a number so large that a JSON parser may round it."]
    return ir.Function(name, [GIVEN], ir.ANY, doc, body)


def _make_error(path: ir.Expression, message: ir.Expression) -> ir.Expression:
    values = [ir.Apply(ir.JSON, Operation.TO_JSON, [text]) for text in (path, message)]
    return ir.MakeObject(ir.JSON, ["path", "message"], values)


def _build_describer(name: str) -> ir.Function:
    path, allowed, verb = (ir.Variable(TEXT, text) for text in ("path", "allowed", "verb"))
    verbs = map(make_literal, ("is required, and must be", "must be"))
    message = ir.Interpolation(TEXT, [path, " ", verb, " ", allowed])
    body = [
        ir.Declare([verb], ir.Apply(TEXT, Intrinsic.IF, [ir.make_null_test(GIVEN), *verbs])),
        ir.Return(_make_error(path, message)),
    ]
    return ir.Function(name, [path, allowed, GIVEN], ir.JSON, (), body)
