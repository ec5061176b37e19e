"""Runs many models in one compilation, through `decide_json` and through the typed functions.

A driver calls only `decide_json`. An extension of the program makes that take a document with
`TYPED_KEY` as a typed input, unchecked, and pass it to `decide` and `explain`.
"""

import datetime as dt
import json
import subprocess
from functools import partial

from msgspec.structs import replace

from rulegen.backend import ir
from rulegen.backend.ir import Operation
from rulegen.backend.ir.builders import make_literal, read_field
from rulegen.backend.lowering.json_input import DOCUMENT
from rulegen.backend.lowering.json_output import lower_audit_record
from rulegen.backend.static.inputs import declare_input
from rulegen.backend.static.nodes import INFERRED, Primitive, apply, call
from rulegen.datatypes import types
from rulegen.expr.ir import Intrinsic
from rulegen.model.json_documents import MAX_SAFE_INTEGER, DocumentError, parse_iso_text
from rulegen.model.optional_keys import fold_key

TYPED_KEY = "is a typed call"
ADDENDS_KEY = "addends"
"""A typed call reads an object with this key as an integer: the exact sum of that list."""
REFUSED = "refused"
_CONVERSIONS = {
    types.NUMBER: Operation.TO_NUMBER,
    types.INTEGER: Operation.TO_INTEGER,
    types.BOOLEAN: Operation.TO_BOOLEAN,
    types.DATE: Operation.TO_DATE,
    types.TIME: Operation.TO_TIME,
    types.DATETIME: Operation.TO_DATETIME,
}


def _add_typed_call(model, input_types, module, inputs, entry_points):
    input_types.append(declare_input(module))
    given, outcome = ir.Variable(INFERRED, "given"), ir.Variable(module.outcome_type, "outcome")
    rule = ir.Variable(INFERRED, "rule")
    rules = _get_field(call(entry_points["explain"], given), "rules")
    evidence = apply(Operation.MAKE_ARRAY, ir.JSON, *(_encode(rule, x) for x in _RULE_FIELDS))
    typed_call = [
        ir.Declare([given], _decode(DOCUMENT, inputs.struct)),
        ir.Declare([outcome], call(entry_points["decide"], given, make_literal(None))),
        ir.Return(
            lower_audit_record(
                model, outcome, ir.Comprehension(INFERRED, [rule], [rules], evidence)
            )
        ),
    ]
    body = [
        ir.If(ir.make_null_test(read_field(DOCUMENT, TYPED_KEY), is_negated=True), typed_call),
        ir.Return(call(entry_points["decide_json"], DOCUMENT)),
    ]
    return {"decide_json": inputs.library.add_function("dispatch", [DOCUMENT], ir.RECORD, body)}


_RULE_FIELDS = "id", "conditions", "support", "line", "note"


def _get_field(source, name):
    return ir.GetField(INFERRED, source, ir.Field(name, name, INFERRED))


def _encode(rule, name):
    return apply(Operation.TO_JSON, ir.JSON, _get_field(rule, name))


def _decode(given, type):
    """Return the JSON value `given` as `type`, which it is known to have."""
    match inner := ir.strip_nullable(type):
        case ir.StructType(_, fields):
            record = given if given is DOCUMENT else apply(Operation.TO_RECORD, INFERRED, given)
            value = ir.MakeStruct(
                inner, [_decode(read_field(record, x.name), x.type) for x in fields]
            )
            if inner is type:
                return value
            return apply(Intrinsic.IF, type, ir.make_null_test(given), make_literal(None), value)
        case ir.SequenceType(item_type):
            item, items = ir.Variable(ir.ANY, "item"), apply(Operation.TO_SEQUENCE, INFERRED, given)
            return ir.Comprehension(type, [item], [items], _decode(item, item_type))
        case types.IntegerType():
            record = apply(Operation.TO_RECORD, INFERRED, given)
            item = ir.Variable(ir.ANY, "addend")
            items = apply(Operation.TO_SEQUENCE, INFERRED, read_field(record, ADDENDS_KEY))
            addends = ir.Comprehension(ir.SequenceType(inner), [item], [items], _cast(item, inner))
            total = apply(Operation.SUM_INTEGERS, inner, addends)
            return apply(Intrinsic.IF, type, ir.make_null_test(record), _cast(given, type), total)
    return _cast(given, type)


def _cast(given, type):
    conversion = _CONVERSIONS.get(ir.strip_nullable(type), Operation.TO_TEXT)
    return apply(Primitive.CONVERT, type, apply(conversion, INFERRED, given))


def _has_type(value, type):
    """Return whether a typed input can hold the JSON `value`, be it valid or not."""
    if value is None:
        return isinstance(type, ir.NullableType)
    match type := ir.strip_nullable(type):
        case ir.StructType(_, fields):
            if not isinstance(value, dict):
                return False
            # A struct has no other spelling of a field, and no object for a name with dots.
            others = {*map(fold_key, value.keys() - {x.name for x in fields})}
            keys = {fold_key(key) for x in fields for key in (x.name, x.name.partition(".")[0])}
            return not others & keys and all(_has_type(value.get(x.name), x.type) for x in fields)
        case ir.SequenceType(item_type):
            return isinstance(value, list) and all(_has_type(x, item_type) for x in value)
        case ir.EnumType():
            return value in type.values
        case types.TemporalType():
            parsed = parse_iso_text(value, type) if isinstance(value, str) else None
            return bool(parsed and (type is not types.DATETIME or types.convert_to_utc(parsed)))
        case types.NumberType():
            return value.__class__ in {int, float}
        case types.IntegerType() if isinstance(value, dict):
            return ADDENDS_KEY in value
        case types.IntegerType():  # A larger one would not reach the typed call unrounded.
            return (
                _has_type(value, types.NUMBER) and value % 1 == 0 and abs(value) <= MAX_SAFE_INTEGER
            )
    return isinstance(value, type.python_type)


def convert_to_document(record):
    """Return `record` as JSON values, or None if it has one that JSON or UTF-8 lacks."""
    try:
        text = json.dumps(record, default=_format_iso, allow_nan=False, ensure_ascii=False)
        return json.loads(text.encode())
    except TypeError, ValueError:
        return None


def _format_iso(value):
    if not isinstance(value, dt.date | dt.time):
        raise TypeError(value)
    return value.isoformat()


def decide_reference(model, document):
    """Return the answer that a driver must print."""
    try:
        result = model.decide_json(document)
    except DocumentError as error:
        return REFUSED if TYPED_KEY in document else {"errors": error.errors}
    if TYPED_KEY in document:
        main = model.public.owners[model.final[0]]
        ids = [] if main.iterations else result["steps"][main.name]["rules"]
        rules = (main.by_id[rule_id] for rule_id in ids)
        result["steps"] = [[x.id, [*x.condition_texts], x.support, x.line, x.note] for x in rules]
    return {"result": result}


def write_files(files, directory):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text.encode())


def run_cases(toolchain, cases, directory):
    """Yield each model and document of `cases`, pairs of a model and records, with the answer."""
    models, calls = [], []
    for index, (model, records) in enumerate(cases):
        models.append(model := replace(model, name=f"model{index}"))
        extend = partial(_add_typed_call, model.public, input_types := [])
        write_files(toolchain.emit(model, extend), directory)
        documents = [x for x in map(convert_to_document, records) if x is not None]
        typed = (x | {TYPED_KEY: True} for x in documents if _has_type(x, *input_types))
        calls += ((index, document) for document in (*documents, *typed))
    command, lines = (
        toolchain.build(models, directory),
        "".join(f"{json.dumps(x)}\n" for x in calls),
    )
    output = subprocess.check_output(command, input=lines.encode())
    for (index, document), line in zip(calls, output.splitlines(), strict=True):
        answer = json.loads(line)
        yield (
            models[index],
            document,
            REFUSED if TYPED_KEY in document and "errors" in answer else answer,
        )
