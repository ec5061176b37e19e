"""The `csharp` target: a static class in one file, and its self-test."""

from collections.abc import Sequence
from textwrap import indent

from rulegen.backend import ir
from rulegen.backend.csharp.emitter import CSharpEmitter
from rulegen.backend.csharp.names import KEYWORDS, STYLE, get_namespace
from rulegen.backend.static.pipeline import Extension, StaticOptions, compile_program
from rulegen.backend.static.printing.emitter import API_TYPE_NAMES
from rulegen.backend.static.printing.wrapping import wrap_lines
from rulegen.backend.static.self_test import list_test_cases
from rulegen.datatypes.types import DateTimeType, TextType, TimeType
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.model.json_documents import NOT_AN_OBJECT
from rulegen.templating import render

_OPTIONS = StaticOptions(
    unchecked_types=(TextType, TimeType, DateTimeType, ir.EnumType, ir.SequenceType, ir.StructType)
)


def get_class_name(model: Model) -> str:
    """Return the name of the class and of its file. No member of a class may have its name."""
    name = STYLE.public_type(model.name)
    helper_names = (name for name, _ in CSharpEmitter.list_helpers())
    is_taken = name in {*KEYWORDS, *helper_names, *API_TYPE_NAMES}
    return f"{name}Rules" if is_taken else name


def emit(model: Model, extend: Extension | None = None) -> dict[str, str]:
    program, name = compile_program(model, _OPTIONS, extend), get_class_name(model)
    emitter = CSharpEmitter(program, name)
    context = {"name": name, "namespace": get_namespace(model), "not_an_object": NOT_AN_OBJECT}
    code = render("module.cs.j2", program=program, emitter=emitter, **context)
    helpers = (indent(helper, emitter.indent) for helper in emitter.select_helpers(code))
    text = "\n\n".join([code.rstrip("\n"), *helpers]) + "\n}\n"
    return {f"csharp/{name}.cs": wrap_lines(text, emitter.max_width, emitter.indent)}


def emit_tests(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    """Return a file-based program. A project compiles only `*.cs`, and so ignores it."""
    name, cases = get_class_name(model), map("".join, list_test_cases(model, expect))
    text = render("test_module.cs.j2", name=name, namespace=get_namespace(model), cases=cases)
    return {f"csharp/{name}.Tests.csx": text}
