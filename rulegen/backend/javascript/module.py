"""The `javascript` target: an ES module, and its tests."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.cases.witnesses import generate_boundary_cases
from rulegen.backend import ir
from rulegen.backend.javascript.emitter import JavaScriptEmitter
from rulegen.backend.javascript.interface import Interface
from rulegen.backend.javascript.literals import RESERVED, format_key, format_literal
from rulegen.backend.lowering.module import lower_model
from rulegen.backend.lowering.symbols import Symbols
from rulegen.backend.passes import compile_module, replace_switches
from rulegen.backend.pretty_printer import BracketDoc, Doc, fill, format_inline
from rulegen.backend.target import TargetOptions
from rulegen.datatypes.types import DataType, ListType
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.model.json_documents import ISO_FORMATS, needs_safe_range
from rulegen.templating import render

_OPTIONS = TargetOptions(
    reserved_names=RESERVED,
    error_type="RangeError",
    has_immutable_structs=False,
    input_formats=ISO_FORMATS,
)


def emit(model: Model) -> dict[str, str]:
    """Return the module, and its declarations for TypeScript."""
    module, emitter = compile_module(model, _OPTIONS), JavaScriptEmitter()
    context = {"name": model.name, "interface": Interface(model, module, emitter)}
    return {
        f"{model.name}.mjs": emitter.render("module.mjs.j2", module, for_form=False, **context),
        f"{model.name}.d.mts": emitter.render("module.d.mts.j2", module, **context),
    }


def emit_form_script(model: Model) -> str:
    """Return `explain`, and `readInput(row, column)`, for a sheet that has the rules' wording."""
    module = lower_model(model, replace(_OPTIONS, function_prefix="_call_"))
    module = replace_switches(module, _OPTIONS.has_immutable_structs)
    *schedule, _json_steps, outcome = module.core.body  # A form has no `decideJson`, nor reasons.
    module = replace(module, core=replace(module.core, body=[*schedule, outcome]), reasons=None)
    emitter = JavaScriptEmitter()
    interface = Interface(model, module, emitter)
    return emitter.render("module.mjs.j2", module, for_form=True, interface=interface)


def emit_tests(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    """Return a file for `node --test`."""
    outcome_type, cases = Symbols(model, ()).outcome_type, []
    for answer, record in generate_boundary_cases(model, expect):
        rule, outcome = (answer.rule, answer.outcome) if answer else (None, None)
        items = [format_literal(rule), _format_value(outcome, outcome_type)]
        cases.append(fill(BracketDoc("[", [*items, _format_input(record)], "]"), 1, "", ","))
    computes = any(decision.code_terms for decision in model.decisions.values())
    text = render(
        "test_module.mjs.j2",
        name=model.name,
        cases=cases,
        computes=computes,
        has_large_integers=any(map(needs_safe_range, model.attributes)),
    )
    return {f"{model.name}.test.mjs": text}


def _format_input(value: Any) -> Doc:
    if isinstance(value, dict):
        fields = [f"{format_key(k)}: {format_inline(_format_input(x))}" for k, x in value.items()]
        return BracketDoc("{", fields, "}")
    if isinstance(value, list | tuple):
        return BracketDoc("[", [*map(_format_input, value)], "]")
    return format_literal(value)


def _format_value(value: Any, type: DataType) -> Doc:
    match ir.strip_nullable(type):
        case ListType(item_type) if value is not None:
            return BracketDoc("[", [_format_value(item, item_type) for item in value], "]")
        case ir.StructType(_, fields) if value is not None:
            items = [
                f"{format_key(field.name)}: {format_inline(_format_value(item, field.type))}"
                for field, item in zip(fields, value, strict=True)
            ]
            return BracketDoc("{", items, "}")
    return format_literal(value)
