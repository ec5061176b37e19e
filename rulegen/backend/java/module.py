"""The `java` target: one class, and its self-test."""

import re
from collections.abc import Sequence
from itertools import batched

from rulegen.backend import ir
from rulegen.backend.java import lexical
from rulegen.backend.java.emitter import JavaEmitter
from rulegen.backend.static.pipeline import Extension, Program, StaticOptions, compile_program
from rulegen.backend.static.printing.emitter import API_TYPE_NAMES, find_words
from rulegen.backend.static.printing.wrapping import wrap_lines
from rulegen.backend.static.self_test import list_test_cases
from rulegen.datatypes.types import NUMBER, TemporalType, TextType
from rulegen.errors import RulegenError
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.model.json_documents import NOT_AN_OBJECT
from rulegen.templating import render

_REFERENCE_TYPES = TextType, ir.EnumType, ir.SequenceType, ir.StructType
_OPTIONS = StaticOptions(
    unchecked_types=(*_REFERENCE_TYPES, TemporalType), reference_types=_REFERENCE_TYPES
)
_TEXT_BLOCK_LENGTH = 60_000
_MAX_WIDTH = 2100
"""In values. A method of at most 64 KB takes about 27 bytes to receive one and to pass it on."""


def get_class_name(model: Model) -> str:
    name = lexical.to_type_name(model.name)
    return f"{name}Rules" if name in {*lexical.TYPE_NAMES, *API_TYPE_NAMES} else name


def _get_package(model: Model) -> str:
    parts = model.package.split(".")
    for part in (*lexical.KEYWORDS.intersection(parts), *{"java"}.intersection(parts[:1])):
        raise RulegenError(
            f"`package` cannot be `{model.package}`, as Java reserves `{part}`",
            f"Rename that part, for example to `{part}_`.",
        )
    return model.package


def _check_width(program: Program) -> None:
    structs = (x for x in program.public_types if isinstance(x, ir.StructType))
    width = max(*(len(x.fields) for x in structs), *(len(x.parameters) for x in program.functions))
    if width > _MAX_WIDTH:
        raise RulegenError(
            f"the target `java` would need {width:,} inputs and results in one method, and the JVM"
            f" has room for {_MAX_WIDTH:,}",
            "Use fewer inputs or outcomes, split the policy, or choose another target.",
        )


def emit(model: Model, extend: Extension | None = None) -> dict[str, str]:
    package, name = _get_package(model), get_class_name(model)
    program = compile_program(model, _OPTIONS, extend)
    _check_width(program)
    emitter = JavaEmitter(program, name)
    context = {"program": program, "emitter": emitter, "lexical": lexical}
    code = render("module.java.j2", **context, ir=ir, number=NUMBER, not_an_object=NOT_AN_OBJECT)
    code = "\n\n".join([code.strip(), *emitter.select_helpers(code)])
    words = find_words(code)
    imports = [
        f"{prefix}.{type_name}"
        for prefix, type_names in lexical.IMPORTS.items()
        for type_name in type_names.split()
        if type_name in words
    ]
    body = wrap_lines(
        re.sub("(?m)^(?=.)", emitter.indent, code), emitter.max_width, emitter.indent * 2
    )
    text = render("file.java.j2", **context, package=package, imports=imports, body=body)
    return {f"java/{name}.java": lexical.escape_unicode(text)}


def emit_tests(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    """Return a class whose `main` runs the cases, which it holds as JSON lines in text blocks."""
    name = get_class_name(model)
    lines = "\n".join(map("".join, list_test_cases(model, expect)))
    chunks = map("".join, batched(lines, _TEXT_BLOCK_LENGTH, strict=False))
    blocks = [chunk.replace("\\", "\\\\").split("\n") for chunk in chunks]
    text = render("test_module.java.j2", package=_get_package(model), name=name, blocks=blocks)
    return {f"java/{name}Test.java": text}
