"""The `go` target: a package of one file, and its tests."""

import re
from collections.abc import Mapping, Sequence

from rulegen.backend import ir
from rulegen.backend.go import shortcut
from rulegen.backend.go.emitter import KEYWORDS, PACKAGES, GoEmitter, format_text
from rulegen.backend.static.inputs import InputLowering
from rulegen.backend.static.pipeline import Extension, StaticOptions, compile_program
from rulegen.backend.static.printing.emitter import strip_literals
from rulegen.backend.static.self_test import list_test_cases
from rulegen.datatypes.types import TemporalType
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.model.json_documents import NOT_AN_OBJECT
from rulegen.templating import render

_OPTIONS = StaticOptions(
    unchecked_types=(ir.EnumType, TemporalType), has_conditional=False, max_function_size=4000
)


_CONSTRAINT_SUFFIX = re.compile(
    "_(test|aix|android|darwin|dragonfly|(free|net|open)bsd|hurd|illumos|ios|js|linux|nacl|plan9"
    "|solaris|wasip1|windows|zos|386|wasm|(amd|arm|loong|mips|ppc|riscv|s390|sparc)(64|x)?(p32)?"
    "([bl]e)?)$"
)
"""The go command builds a file whose name ends so only for tests, or only on one platform."""


def get_package_name(model: Model) -> str:
    """Return the name of the package and of its files. An import path can only be ASCII."""
    name = model.name.lower()
    if not name.isascii():
        name = "x" + name.encode("punycode").decode().replace("-", "_")
    is_special = name in {*KEYWORDS, "internal", "testdata", "vendor"}
    return f"{name}_rules" if is_special or _CONSTRAINT_SUFFIX.search(name) else name


def _get_path(model: Model, suffix: str) -> str:
    name = get_package_name(model)
    return f"go/{name}/{name}{suffix}"


def emit(model: Model, extend: Extension | None = None) -> dict[str, str]:
    def add_functions(
        module: ir.Module, inputs: InputLowering, names: Mapping[str, str]
    ) -> Mapping[str, str]:
        added = shortcut.add_shortcut(module, inputs)
        return {**added, **extend(module, inputs, names)} if extend else added

    program = compile_program(model, _OPTIONS, add_functions)
    emitter, direct_path = GoEmitter(program), program.entry_points.get(shortcut.ROLE)
    code = render(
        "module.go.j2",
        program=program,
        emitter=emitter,
        functions=[function for function in program.functions if function is not direct_path],
        shortcut=direct_path,
        can_shortcut_raise=direct_path and shortcut.can_raise(direct_path, program),
        not_an_object=NOT_AN_OBJECT,
    )
    code = "\n\n".join([code.strip(), *emitter.select_helpers(code)])
    qualifiers = {*re.findall(r"(?<![\w.])([a-z]+)\.", strip_literals(code))}
    imports = [path for path in PACKAGES if path.rpartition("/")[2] in qualifiers]
    context = {"package": get_package_name(model), "imports": imports, "code": code}
    text = render("file.go.j2", module=program.module, emitter=emitter, **context)
    return {_get_path(model, ".go"): text}


def emit_tests(model: Model, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    """Return a file for `go test`."""
    texts = map("".join, list_test_cases(model, expect))
    cases = [format_text(text) if "`" in text else f"`{text}`" for text in texts]
    text = render("test_module.go.j2", package=get_package_name(model), cases=cases)
    return {_get_path(model, "_test.go"): text}
