"""The Model as `NAME.model.json`, and back.

The file lists a tree's nodes flat, each before its children. It writes value sets with the
attribute's own values rather than codes, and formulas as their text. Reading trusts nothing: a file
either gives a sound Model or a RulegenError.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from rulegen.datatypes.calendar import Calendar
from rulegen.datatypes.types import ATTRIBUTE_TYPES, DataType
from rulegen.errors import RulegenError, SourceLocation
from rulegen.memory import disable_gc
from rulegen.model.functions import Function
from rulegen.model.model import Conventions, Model
from rulegen.model.serialization import decoder, encoder
from rulegen.model.serialization.schema import (
    Document,
    StoredDecision,
    StoredFunction,
    VersionHeader,
)
from rulegen.model.serialization.validation import validate_model, validate_shapes

FORMAT = 3
REBUILD = "Restore it, or build it again from its spec."
_SINGLE_LINE_KEYS = {"inputs", "columns", "final", "calls"}
_NESTED_KEYS = {"decisions", "functions"}


@disable_gc()
def dump_model(model: Model, **extra: Any) -> str:
    """Return the model file's text, with a line for each attribute, rule and node."""
    calendars = {**function.model.calendars for function in model.functions.values()}
    shared = [*(calendars | model.calendars).values()]
    functions = [_encode_function(function, shared) for function in model.functions.values()]
    return format_document(_encode_model(model, shared, functions) | _drop_absent(extra))


def _encode_function(function: Function, shared: Sequence[Calendar]) -> dict[str, Any]:
    """Return the keys of `function`. Those that it calls stand once, before it in the file.

    So do the `shared` calendars.
    """
    calendars = [x for x in function.model.calendars.values() if x not in shared]
    parts = {
        "name": function.name,
        "label": function.label or None,
        "note": function.note or None,
        "calls": [*function.model.functions] or None,
        "model": _encode_model(function.model, calendars),
    }
    return _drop_absent(parts)


def _drop_absent(parts: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in parts.items() if value is not None}


def _encode_model(
    model: Model, calendars: Sequence[Calendar], functions: Sequence[object] = ()
) -> dict[str, Any]:
    requirements = [encoder.encode_requirement(r, model) for r in model.requirements]
    parts = {
        "format": FORMAT,
        "name": model.name,
        "title": model.title,
        "source": model.source,
        "version": model.version or None,
        "citation": model.citation or None,
        "package": model.package or None,
        "fingerprint": model.fingerprint,
        "inputs": model.inputs,
        "attributes": [*map(encoder.encode_attribute, model.attributes)],
        "shapes": [*model.shapes.values()] or None,
        "calendars": calendars or None,
        "functions": functions or None,
        "preconditions": [*map(encoder.encode_precondition, model.preconditions)] or None,
        "decisions": [_to_dict(encoder.encode_decision(d)) for d in model.decisions.values()],
        "final": model.final,
        "linked": model.linked,
        "requirements": requirements or None,
        "reading": None if model.conventions == Conventions() else model.conventions,
        "language": None if model.language == "en" else model.language,
        "warnings": [*map(encoder.encode_warning, model.warnings)] or None,
        "measurement": model.measurement,
    }
    return _drop_absent(parts)


def _to_dict(decision: StoredDecision) -> dict[str, Any]:
    """Return a decision's keys and values. Its rules and nodes are too many to copy."""
    lists = {key: getattr(decision, key) for key in ("rules", "tree") if getattr(decision, key)}
    return {**msgspec.to_builtins(replace(decision, rules=(), tree=()), enc_hook=str), **lists}


def format_document(parts: Mapping[str, object]) -> str:
    """Return the top-level keys and values in `parts` as the text of a model file."""
    return _format_object(parts, "") + "\n"


def _format_object(parts: Mapping[str, Any], indent: str) -> str:
    entries, inner = [], f"{indent}    "
    for key, value in parts.items():
        if key == "model" and indent:
            text = _format_object(value, f"{indent}  ")
        elif key not in _SINGLE_LINE_KEYS and isinstance(value, list | tuple) and value:
            is_nested = key in _NESTED_KEYS
            lines = (_format_object(x, inner) if is_nested else _format_line(x) for x in value)
            text = f"[\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}  ]"
        else:
            text = _format_line(value)
        entries.append(f'{indent}  "{key}": {text}')
    return "{\n" + ",\n".join(entries) + f"\n{indent}}}"


def _format_line(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=str), indent=0).decode()


def _decode_type(annotation: type, name: object) -> DataType:
    if name not in ATTRIBUTE_TYPES:
        raise ValueError(f"there is no type {name!r}")
    return ATTRIBUTE_TYPES[str(name)]


@disable_gc()
def load_model(text: str | bytes, file: str = "the model") -> Model:
    """Return the Model that a model file's text describes."""
    try:
        version = msgspec.json.decode(text, type=VersionHeader).format
        if version <= FORMAT:
            return _load_document(msgspec.json.decode(text, type=Document, dec_hook=_decode_type))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        problem = f"this model file is damaged: {getattr(error, 'problem', error)}"
        raise RulegenError(problem, REBUILD, SourceLocation(file)) from None
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        problem = f"this model file is damaged: its parts do not fit together ({error})"
        raise RulegenError(problem, REBUILD, SourceLocation(file)) from None
    problem = f"this model file has format {version}, and this rulegen reads up to {FORMAT}"
    raise RulegenError(problem, "Upgrade rulegen.", SourceLocation(file))


def _load_document(document: Document, functions: Mapping[str, Function] | None = None) -> Model:
    """Return the model in `document`. That of a function is given the `functions` that it calls."""
    if document.format < 1:
        raise ValueError("its format is not one that rulegen writes")
    if functions is None:
        functions = _load_functions(document.functions, document.calendars)
    elif document.functions:
        raise ValueError("a function defines functions of its own")
    validate_shapes(document.shapes, document.inputs)
    validate_model(model := decoder.decode_model(document, functions))
    if model.fingerprint != document.fingerprint:
        raise ValueError("its rules do not match its fingerprint")
    return model


def _load_functions(
    stored: Sequence[StoredFunction], calendars: Sequence[Calendar]
) -> dict[str, Function]:
    functions: dict[str, Function] = {}
    for function in stored:
        if function.name in functions:
            raise ValueError("a function is listed twice")
        document = replace(function.model, calendars=(*calendars, *function.model.calendars))
        model = _load_document(document, {name: functions[name] for name in function.calls})
        functions[function.name] = Function(function.name, model, function.label, function.note)
    return functions
