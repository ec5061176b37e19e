"""The targets that a build can write, and the emitter of each."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.model import Model
from rulegen.model.expectation import Expectation
from rulegen.text import escape_controls
lazy from rulegen.backend import sql
lazy from rulegen.backend.csharp import module as csharp
lazy from rulegen.backend.go import module as go
lazy from rulegen.backend.java import module as java
lazy from rulegen.backend.javascript import module as javascript
lazy from rulegen.backend.json_schema import files as json_schema
lazy from rulegen.backend.python import module as python
lazy from rulegen.backend.python import property_tests
lazy from rulegen.export import table, workbook
lazy from rulegen.export.dmn import document as dmn
lazy from rulegen.render.sheets import text
lazy from rulegen.render.sheets.page import html

Files = dict[str, Any]
"""Each file's text by its name, or a workbook's bytes."""
Emitter = Callable[[Model, Sequence[Expectation]], Files]


class Target(NamedTuple):
    """One target. Its emitters are lambdas, so that only the modules in use are imported."""

    files: str
    """The glob pattern of its file names, with `{}` for the model's name."""
    emit: Emitter
    tests: Target | None = None
    """What it adds if the `tests` target is built too."""


def _make_sql_target(dialect: str) -> Target:
    tests = Target(
        f"{{}}.{dialect}.self-test.sql",
        lambda model, expect: sql.emit_tests(model, dialect, expect),
    )
    return Target(f"{{}}.{dialect}.*sql", lambda model, _: sql.emit(model, dialect), tests)


TARGETS = {
    "python": Target("{}.py", lambda model, _: python.emit(model)),
    "tests": Target("test_{}.py", lambda model, expect: property_tests.emit(model, expect)),
    "text": Target("{}.rules.txt", lambda model, expect: text.emit_text(model, expect)),
    "html": Target("{}.rules.html", lambda model, expect: html.emit(model, expect)),
    "markdown": Target("{}.rules.md", lambda model, expect: text.emit_markdown(model, expect)),
    "table": Target("{}.table.*", lambda model, expect: table.emit(model, expect)),
    "xlsx": Target("{}.rules.*xlsx", lambda model, expect: workbook.emit(model, expect)),
    "dmn": Target("{}.dmn", lambda model, _: dmn.emit(model)),
    "javascript": Target(
        "{}.*m[jt]s",
        lambda model, _: javascript.emit(model),
        Target("{}.test.mjs", lambda model, expect: javascript.emit_tests(model, expect)),
    ),
    "java": Target(
        "java/*.java",
        lambda model, _: java.emit(model),
        Target("java/*Test.java", lambda model, expect: java.emit_tests(model, expect)),
    ),
    "go": Target(
        "go/*.go",
        lambda model, _: go.emit(model),
        Target("go/*_test.go", lambda model, expect: go.emit_tests(model, expect)),
    ),
    "csharp": Target(
        "csharp/*.cs",
        lambda model, _: csharp.emit(model),
        Target("csharp/*.Tests.csx", lambda model, expect: csharp.emit_tests(model, expect)),
    ),
    "jsonschema": Target("{}.*put.schema.json", lambda model, _: json_schema.emit(model)),
    **{f"sql:{name}": _make_sql_target(name) for name in ("duckdb", "sqlite", "postgres", "spark")},
}
DEFAULT_TARGETS = ("python", "tests", "text", "html")


def is_editable(name: str) -> bool:
    """Whether a file is an exported spec: the start of someone's own work, and free to differ."""
    return ".table." in name or (".rules." in name and name.endswith(".xlsx"))


def resolve_targets(
    targets: Iterable[str] | None, location: SourceLocation | None = None
) -> list[str]:
    """Return the targets to write, in a fixed order. Tests bring the module that they test."""
    requested = set(DEFAULT_TARGETS if targets is None else targets)
    for target in sorted(requested - TARGETS.keys()):
        remedy = f"{suggest_match(target, TARGETS)}The targets are {', '.join(TARGETS)}."
        raise RulegenError(f"there is no target `{escape_controls(target)}`", remedy, location)
    if "tests" in requested:
        requested.add("python")
    return [target for target in TARGETS if target in requested]


def emit_target(model: Model, target: str, expect: Sequence[Expectation] = ()) -> Files:
    """Return the name and text of each file of one target."""
    return TARGETS[target].emit(model, expect)


def emit_targets(model: Model, targets: Sequence[str], expect: Sequence[Expectation]) -> Files:
    """Return the files of several targets. With `tests`, each code target gets its own."""
    files: Files = {}
    for target in map(TARGETS.__getitem__, targets):
        files |= target.emit(model, expect)
        if target.tests and "tests" in targets:
            files |= target.tests.emit(model, expect)
    return files


def emit_earlier_files(model: Model, names: Sequence[str], expect: Sequence[Expectation]) -> Files:
    """Return what the files `names` of an earlier build would be now, if a target gives them."""
    files: Files = {}
    for target in filter(None, (*(target, target.tests) for target in TARGETS.values())):
        if any(fnmatchcase(name, target.files.format(model.name)) for name in names):
            with suppress(RulegenError):  # A target that cannot hold today's rules gives no file.
                files |= target.emit(model, expect)
    return files
