"""Renders a directory of user templates.

`X.j2` gives `NAME.X`, so it adds a target or replaces a sheet. Templates run in Jinja's sandbox,
on plain data, and can read only their own directory and rulegen's templates.
"""

import json
import re
import traceback
from collections.abc import Sequence, Sized
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jinja2
import msgspec
from jinja2.loaders import split_template_path
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from rulegen.datatypes.formatting import format_value
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.language import _, use_locale
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.render.sheets.custom_context import build_template_context
from rulegen.templating import (
    FILTERS,
    OPTIONS,
    create_template_loader,
    escape_markdown,
    get_environment,
)
from rulegen.text import escape_controls
lazy from rulegen.render.sheets.page.html import build_page_context

_STYLE = "sheet.css"
_PAGE = "rules.html.j2"
_MARKDOWN_SHEET = "rules.md.j2"
_SHEETS = {"rules.txt.j2", _MARKDOWN_SHEET, _PAGE}
_MARKDOWN_NAME = re.compile(r"(?i)(^|[./])(md|markdown)(\.j2)?$")
_MARKUP_NAME = re.compile(r"(?i)(^|[./])(x?html?|svg|xml|xsd|xslt?|dmn|bpmn|pmml)(\.|$)")
_PARTS = {"rule_list.txt.j2": "rules.txt.j2", "parts.html.j2": _PAGE, _STYLE: _PAGE}
"""Files that are no target themselves, and the sheet that each is a part of."""
_PROTECTED_TEMPLATES = {"py.j2", "model.json.j2"}
_SEE_DOCS = "docs/sheets.md lists what a template can use."
_MAX_RESULT_SIZE = 1_000_000


def emit(model: Model, directory: Path, expect: Sequence[Expectation] = ()) -> dict[str, str]:
    """Return the name and text of the file that each template in `directory` renders."""
    loader = _DirectoryLoader(directory)
    templates = _list_target_templates(directory)
    jinja = _Sandbox(loader)
    # As globals, they reach imported macros too.
    jinja.globals |= build_template_context(model, expect)
    files = {}
    for template in templates:
        page_variables = {}
        if template == _PAGE:
            style = loader.read(_STYLE) if (directory / _STYLE).is_file() else ""
            page_variables = build_page_context(model, style, expect)
        try:
            with use_locale(model.language):
                text = jinja.get_template(template).render(page_variables)
            text.encode()  # Half of a surrogate pair must fail here, where the template is known.
        except Exception as error:  # A template can raise anything, and each is a user error.
            raise _convert_error(error, loader, directory / template) from None
        files[f"{model.name}.{template.removesuffix('.j2')}"] = text
    return files


def _list_target_templates(directory: Path) -> list[str]:
    """Return the names of the templates in `directory` that each render a file."""
    if not directory.is_dir():
        raise RulegenError(f"there is no directory {directory}", "--templates takes a directory.")
    builtin = set(get_environment().list_templates()) - _SHEETS - _PARTS.keys()
    names = {path.name for path in directory.iterdir() if not path.is_dir()}
    targets = {
        _PARTS.get(name, name)
        for name in names
        if name in _PARTS or (name.endswith(".j2") and not name.startswith(("_", ".")))
    }
    for name in sorted(targets):
        # Some file systems ignore case, and dots or spaces at the end.
        if name in builtin or re.sub(r"[. ]*\.j2$", ".j2", name.lower()) in _PROTECTED_TEMPLATES:
            raise RulegenError(
                "a template can restyle a sheet or add a target, but not replace this file",
                "The proof covers rulegen's own code only. Rename the template to add a target.",
                SourceLocation(str(directory / name)),
            )
    if not targets:
        remedy = "Name each as its file's ending and .j2: rules.txt.j2, or c.j2 for NAME.c."
        raise RulegenError("this directory has no template", remedy, SourceLocation(str(directory)))
    return sorted(targets)


class _DirectoryLoader(jinja2.BaseLoader):
    """Loads user templates, and records their paths in `loaded` to locate errors."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.loaded: set[str] = set()

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, None]:
        path = self.directory.joinpath(*split_template_path(template))
        if not path.is_file():
            raise jinja2.TemplateNotFound(template)
        self.loaded.add(str(path))
        return self.read(path.relative_to(self.directory)), str(path), None

    def read(self, name: str | Path) -> str:
        path = self.directory / name
        if not path.resolve().is_relative_to(self.directory.resolve()):
            problem = "this links to a file outside the templates' directory"
            raise RulegenError(problem, "Copy the file in.", SourceLocation(str(path)))
        try:
            return path.read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            location = SourceLocation(str(path), error.object[: error.start].count(b"\n") + 1)
            raise RulegenError("this is not UTF-8 text", "Save it as UTF-8.", location) from None


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def __init__(self, directory: _DirectoryLoader) -> None:
        builtin = create_template_loader()
        loaders = [directory, builtin, jinja2.PrefixLoader({"rulegen": builtin})]
        options = OPTIONS | {"autoescape": _is_escaped, "finalize": _finalize_output}
        super().__init__(loader=jinja2.ChoiceLoader(loaders), **options)
        self.filters.update(FILTERS, say=format_value, visible=escape_controls)
        self.filters["markdown"] = _mark_escaped_markdown
        self.filters.update(json=_format_json, c_string=_format_c_string)
        self.policies["json.dumps_function"] = _format_json
        self.globals.update(fail=_fail, _=_translate_message)
        # A build must give the same bytes every time.
        del self.filters["random"], self.globals["lipsum"]

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        """Apply `operator`, unless its result would exceed `_MAX_RESULT_SIZE`."""
        if _estimate_result_size(operator, left, right) > _MAX_RESULT_SIZE:
            raise OverflowError(f"the result of {operator} would be too large")
        return super().call_binop(context, operator, left, right)


def _is_markdown(template: str | None) -> bool:
    """Whether `template` is escaped as Markdown. The sheet's own template does that itself."""
    name = (template or "").removeprefix("rulegen/")
    return name != _MARKDOWN_SHEET and bool(_MARKDOWN_NAME.search(name))


def _is_escaped(template: str | None) -> bool:
    return _is_markdown(template) or bool(_MARKUP_NAME.search(template or ""))


@jinja2.pass_context
def _finalize_output(context: jinja2.runtime.Context, value: object) -> object:
    """Return what `{{ value }}` prints. Jinja itself can only escape HTML."""
    if isinstance(value, Markup) or not _is_markdown(context.name):
        return value
    return Markup(escape_markdown(escape_controls(str(value))))


@jinja2.pass_context
def _mark_escaped_markdown(context: jinja2.runtime.Context, text: str) -> str:
    escaped = escape_markdown(text)
    return Markup(escaped) if _is_markdown(context.name) else escaped


def _estimate_result_size(operator: str, left: object, right: object) -> int:
    match operator, left, right:
        case "**", int(base), int(power):
            return base.bit_length() * power
        case ("*", int(times), Sized() as items) | ("*", Sized() as items, int(times)):
            return times * len(items)
    return 0


def _format_json(value: object, **options: Any) -> str:
    def convert_fields(data: object) -> object:
        if isinstance(data, jinja2.Undefined):
            return str(data)  # Which raises, and says what is undefined.
        if isinstance(data, msgspec.Struct):
            return msgspec.structs.asdict(data)
        if isinstance(data, SimpleNamespace):
            return vars(data)
        raise TypeError(f"a {type(data).__name__} cannot be written as JSON")

    return json.dumps(value, default=convert_fields, **options)


def _format_c_string(text: object) -> str:
    """Return a C literal of UTF-8 text. Octal escapes never run on, and `??` is no trigraph."""
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda byte: b"\\%03o" % ord(byte[0]), str(text).encode())
    return f'"{escaped.decode()}"'


def _translate_message(text: object, **fields: object) -> str:
    """Translate `text`, and substitute `fields` without `str.format`, which is unsafe here."""
    return re.sub(r"\{(\w+)\}", lambda field: str(fields.get(field[1], field[0])), _(str(text)))


def _fail(message: object) -> None:
    raise RulegenError(str(message), "The template cannot write this model.")


def _convert_error(error: Exception, loader: _DirectoryLoader, template: Path) -> RulegenError:
    """Return `error` as a RulegenError at the innermost frame that is in a user template."""
    if isinstance(error, RulegenError) and error.place:
        return error
    frames = traceback.extract_tb(error.__traceback__)
    location = SourceLocation(str(template))
    if user_frames := [frame for frame in frames if frame.filename in loader.loaded]:
        location = SourceLocation(user_frames[-1].filename, user_frames[-1].lineno)
    match error:
        case RulegenError():
            return RulegenError(error.problem, error.remedy, location)
        case jinja2.TemplateSyntaxError():
            return RulegenError(error.message or "", "Correct the template's syntax.", location)
        case jinja2.TemplateNotFound():
            names = (path.name for path in loader.directory.iterdir())
            remedy = (
                suggest_match(str(error.name), names) + "It must be in the templates' directory."
            )
            problem = f"there is no template {format_value(error.name)}"
            return RulegenError(problem, remedy, location)
        case RecursionError():
            return RulegenError("this includes or calls itself without end", _SEE_DOCS, location)
    problem = str(error).replace("types.SimpleNamespace object", "this value")
    return RulegenError(problem or type(error).__name__, _SEE_DOCS, location)
