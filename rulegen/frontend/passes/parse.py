"""The first pass: from a source to a list of decisions. One table is a policy of one decision."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rulegen.data import limits
from rulegen.data.cells.scalars import build_name_matcher, quote, to_text
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.sources import dispatch
from rulegen.data.sources.row_source import RowSource
from rulegen.data.sources.rows import check_keys
from rulegen.datatypes.cell_syntax import unquote
from rulegen.datatypes.formatting import format_list
from rulegen.datatypes.types import DATETIME
from rulegen.errors import RulegenError, SourceLocation
from rulegen.expr.library.builtins import FUNCTIONS
from rulegen.expr.parsing.syntax import LOOPS
from rulegen.expr.parsing.tokens import KEYWORDS
from rulegen.files import get_file_name, is_path
from rulegen.frontend.calendars import read_calendars
from rulegen.frontend.column_roles import apply_group_headings, apply_role_prefixes
from rulegen.frontend.declarations import DeclaredShape, list_entries, read_attributes
from rulegen.frontend.keys import Keys, locate_item
from rulegen.frontend.lint.layout_detection import add_layout_hint
from rulegen.frontend.loading.document import get_stem, read_document
from rulegen.frontend.output_name import choose_module_name
from rulegen.frontend.passes.parsed import (
    DecisionBody,
    DecisionSpec,
    FormulaText,
    FunctionHeading,
    ParsedSpec,
    PreconditionSpec,
    Rows,
)
from rulegen.frontend.row_sources import (
    InlineRows,
    find_rows,
    open_cases,
    open_rows,
    open_table,
    resolve_path,
    with_times_of_day,
)
from rulegen.frontend.schema import (
    DECISION_KEYS,
    FUNCTION_KEYS,
    PRECONDITION_KEYS,
    ROW_KEYS,
    Key,
    RowKind,
)
lazy from rulegen.data.sources.json_fields import flatten_objects
lazy from rulegen.frontend.tables.layouts.reader import read_normalized_table

_DECISION_KINDS = ("formula", "table", "examples", "model")
_FUNCTION_ONLY_KEYS = FUNCTION_KEYS.keys() - DECISION_KEYS.keys()
_COMMON_KEYS = {"title", "note", "attributes", "expect", "for_each", *_FUNCTION_ONLY_KEYS}
_COMPOUND_FUNCTION_KEYS = {"title", "note", "outcome", "expect", *_FUNCTION_ONLY_KEYS}
_KEYS_WITHOUT_ROWS = {
    "formula": {"formula", "places", *_COMMON_KEYS},
    "model": {"model", *_COMMON_KEYS},
}
_POLICY_CONTENT_KEYS = {"outcome", "attributes", "keep", "expect", "require", "preconditions"}
"""The keys at the top of a spec that do not apply to its functions."""


@contextmanager
def parse_spec(
    source: Any, /, *, kind: RowKind | None = None, **overrides: Any
) -> Iterator[ParsedSpec]:
    """Parse a spec, a file of rows, "-" for standard input, or a table or rows in memory.

    `overrides` are spec keys, and `kind` says what bare rows are. Standard input can be read only
    within the context.
    """
    with dispatch.open_file(source) if is_path(source) else nullcontext() as file:
        path = file.path if file and file.path == Path(source) else None
        keys, imports, notes, is_kind_guessed = read_document(file or source, kind, overrides)
        options, stem = keys.build_read_options(), get_stem(path) if path else "rules"
        name, name_notes = choose_module_name(keys.get("name"), stem, keys.locations.get("name"))
        title = keys.get("title") or keys.get("name") or stem
        file_name = file.name if file else dispatch.IN_MEMORY
        with add_layout_hint(file if is_kind_guessed else None, options):
            if "decisions" in keys.values:
                decisions, body_file = _parse_decisions(keys, path), file_name
            else:  # The keys that can stand at either level go to the decision, but for `title`.
                own_keys = keys.copy(without={"title"})
                keys = keys.copy(without={"outcome", "attributes", "keep", "expect"})
                rows = _parse_rows("", own_keys, keys, path, is_kind_guessed)
                decisions = _add_derived([_make_decision("", own_keys, None, rows, path)])
                body_file = rows.source.file
            calendars, holiday_files = read_calendars(keys, path)
            functions = _parse_functions(keys, path, file_name)
            all_decisions = (*decisions, *(*function.decisions for function in functions))
            named_files = (
                resolve_path(own_keys, key, path)
                for own_keys in (keys, *(decision.keys for decision in all_decisions))
                for key in (*ROW_KEYS, "model", "measure")
                if is_path(own_keys.get(key))
            )
            files = path, *imports, *named_files, *holiday_files
            yield ParsedSpec(
                name=name,
                title=title,
                path=path,
                files=tuple(dict.fromkeys(filter(None, files))),
                source=get_file_name(Path(body_file)),
                keys=keys,
                declarations=read_attributes(keys),
                decisions=decisions,
                preconditions=_parse_preconditions(keys),
                calendars=calendars,
                functions=[replace(function, calendars=calendars) for function in functions],
                expect=open_cases(keys, path),
                notes=(*name_notes, *notes),
            )


def _parse_decisions(keys: Keys, path: Path | None) -> list[DecisionSpec]:
    entries, start = keys.get("decisions"), keys.locations["decisions"]
    if not entries:
        remedy = "Add one, such as `ratio: debt / income`."
        raise RulegenError("there are no decisions", remedy, start)
    limits.DECISIONS.check(len(entries), start)
    for key, location in keys.locations.items():
        if keys.schema[key].level == "decision":
            problem = f"`{key}` belongs to one decision, and this spec has several"
            raise RulegenError(problem, "Put it under that decision.", location)
    listed = list_entries(entries, start)
    return _add_derived([_parse_decision(*entry, DECISION_KEYS, keys, path) for entry in listed])


def _add_derived(decisions: Sequence[DecisionSpec]) -> list[DecisionSpec]:
    """Return `decisions`, and then the formulas that they derive. Equal ones are shared."""
    formulas = (*decision.derived for decision in decisions)
    distinct = {(x.name, x.loop, x.keys.get("formula"), x.keys.get("places")): x for x in formulas}
    combined = [*decisions, *distinct.values()]
    limits.DECISIONS.check(len(combined), decisions[0].keys.locations.get("derive"))
    return combined


def _parse_functions(top: Keys, path: Path | None, file: str) -> list[ParsedSpec]:
    entries, start = top.get("functions", {}), top.locations.get("functions")
    limits.FUNCTIONS.check(len(entries), start)
    functions = []
    for name, entry, location in list_entries(entries, start):
        if " ".join(name.lower().split()) in {*FUNCTIONS, *KEYWORDS, *LOOPS}:
            problem = f"{quote(name)} is built into formulas, so it cannot name a function"
            raise RulegenError(problem, "Rename the function.", location)
        keys = top.copy(without=_POLICY_CONTENT_KEYS)
        if has_decisions := isinstance(entry, Mapping) and "decisions" in entry:
            location = getattr(entry, "place", location)
            own = Keys(FUNCTION_KEYS).update(entry, location)
            _check_compound_function(name, own, location)
            _copy_keys(("decisions", "outcome"), own, keys)
            decisions = _parse_decisions(keys, path)
        else:
            decision = _parse_decision(name, entry, location, FUNCTION_KEYS, top, path)
            decisions = _add_derived([decision])
            own, location = decisions[0].keys, decisions[0].location
        _copy_keys(("require",), own, keys)
        functions.append(
            ParsedSpec(
                name=name,
                title=own.get("title", name),
                path=path,
                files=(),
                source=get_file_name(Path(file)),
                keys=keys,
                declarations=read_attributes(own, "parameters"),
                decisions=decisions,
                preconditions=_parse_preconditions(own),
                function=FunctionHeading(own, location),
                expect=open_cases(own, path) if has_decisions else None,
            )
        )
    return functions


def _check_compound_function(name: str, own: Keys, location: SourceLocation | None) -> None:
    """Refuse the keys that a function of several decisions lacks, or cannot have."""
    if "parameters" not in own.values:
        problem = f"the function {quote(name)} has `decisions`, but no `parameters`"
        raise RulegenError(problem, "List them, as in `parameters: {x: number}`.", location)
    if key := next((key for key in own.values if key not in _COMPOUND_FUNCTION_KEYS), None):
        problem = f"`{key}` belongs to one decision, and the function {quote(name)} has several"
        raise RulegenError(problem, "Put it under that decision.", own.locations[key])


def _copy_keys(names: Sequence[str], source: Keys, target: Keys) -> None:
    for name in filter(source.values.__contains__, names):
        target.values[name], target.locations[name] = source.values[name], source.locations[name]


def _parse_preconditions(keys: Keys) -> list[PreconditionSpec]:
    entries, start = keys.get("preconditions", ()), keys.locations.get("preconditions")
    remedy = "Write each as `- count(lines) > 0`, or as a mapping of its `formula` and a `note`."
    if not isinstance(entries, list | tuple):
        raise RulegenError("`preconditions` must be a list of conditions", remedy, start)
    preconditions = []
    for entry in entries:
        location = locate_item(entry, start)
        entry = entry if isinstance(entry, Mapping) else {"formula": entry}
        own = Keys(PRECONDITION_KEYS).update(entry, location)
        if "formula" not in own.values:
            raise RulegenError("this precondition has no `formula`", remedy, location)
        formula = _parse_formula("this precondition", own, entry)
        preconditions.append(PreconditionSpec(formula, own.get("note", "")))
    return preconditions


def _parse_formula(subject: str, keys: Keys, entry: Mapping[str, Any]) -> FormulaText:
    text = keys.get("formula").removeprefix("=").lstrip()
    return FormulaText(subject, text, entry["formula"], keys.locations["formula"])


def _parse_decision(
    name: str,
    entry: Any,
    location: SourceLocation | None,
    schema: Mapping[str, Key],
    top: Keys,
    path: Path | None,
) -> DecisionSpec:
    """Parse a decision or a function, as `schema` says, under the keys `top`."""
    entry = entry if isinstance(entry, Mapping) else {"formula": entry}
    location = getattr(entry, "place", location)  # That of a DMN file may be in an import.
    keys = Keys(schema).update(entry, location)
    if not name or len(kinds := [kind for kind in _DECISION_KINDS if kind in keys.values]) != 1:
        choices = format_list([*map(quote, _DECISION_KINDS)], "and")
        noun, forms = "decision", "`ratio: debt / income`, or as `score: {table: points.tsv}`"
        if schema is FUNCTION_KEYS:
            noun, forms = "function", "`half: {parameters: {x: number}, formula: x / 2}`"
        problem = f"a {noun} needs a name and exactly one of {choices}"
        raise RulegenError(problem, f"Write it as {forms}.", location)
    (kind,) = kinds
    for key, key_location in keys.locations.items():
        if kind in _KEYS_WITHOUT_ROWS and key not in _KEYS_WITHOUT_ROWS[kind]:
            raise RulegenError(f"`{key}` does nothing for a `{kind}`", "Remove it.", key_location)
    for key in top.values.keys() - keys.values.keys():
        if top.schema[key].level == "inherited" and top.schema[key].row_kind in {None, kind}:
            keys.values[key], keys.locations[key] = top.values[key], top.locations[key]
            keys.inherited.add(key)
    body: DecisionBody
    if kind == "formula":
        body = _parse_formula(quote(name), keys, entry)
    elif kind == "model":
        body = resolve_path(keys, kind, path)
    else:
        body = _parse_rows(name, keys, top, path)
    if "risk" in keys.values and (schema is FUNCTION_KEYS or "for_each" in keys.values):
        problem = "`risk` learns three decisions, so it cannot be a function or have `for_each`"
        remedy = "Give these examples a spec of their own, and use that here with `model:`."
        raise RulegenError(problem, remedy, keys.locations["risk"])
    return _make_decision(name, keys, location, body, path)


def _make_decision(
    name: str, keys: Keys, location: SourceLocation | None, body: DecisionBody, path: Path | None
) -> DecisionSpec:
    declared = read_attributes(keys)
    scalars = {n: d for n, d in declared.items() if isinstance(d, ColumnDeclaration)}
    shapes = {n: d for n, d in declared.items() if isinstance(d, DeclaredShape)}
    spec = DecisionSpec(name, keys, location, body, scalars, shapes, open_cases(keys, path))
    entries = list_entries(keys.get("derive", {}), keys.locations.get("derive"))
    return replace(spec, derived=[_parse_derived(*entry, spec, path) for entry in entries])


def _parse_derived(
    name: str, entry: Any, location: SourceLocation | None, owner: DecisionSpec, path: Path | None
) -> DecisionSpec:
    """Parse one entry under the `derive` of `owner`, which may declare its result."""
    entry = entry if isinstance(entry, Mapping) else {"formula": entry}
    if not name or entry.get("formula") in (None, ""):
        problem = "each entry under `derive` needs a name and a formula"
        raise RulegenError(problem, "Write it as `ratio: debt / income`.", location)
    assert isinstance(owner.body, Rows)
    if column := build_name_matcher(owner.body.source.header)(name):
        problem = f"`derive` names {quote(name)}, and the examples have a column {quote(column)}"
        raise RulegenError(problem, "Give the formula another name.", location)
    spec = _parse_decision(name, entry, location, DECISION_KEYS, owner.keys, path)
    _copy_keys(("for_each",), owner.keys, spec.keys)
    stated = {name: owner.declarations[name]} if name in owner.declarations else {}
    return replace(spec, declarations={**stated, **spec.declarations})


def _has_datetime_input(*levels: Keys) -> bool:
    declarations = (*read_attributes(keys).values() for keys in levels)
    return any(isinstance(x, ColumnDeclaration) and x.type is DATETIME for x in declarations)


def _parse_rows(
    name: str, keys: Keys, top: Keys, path: Path | None, is_kind_guessed: bool = False
) -> Rows:
    """Open the rows of the decision `name`, and add to `keys` what their header implies."""
    kind: RowKind = "table" if "table" in keys.values else "examples"
    rows, table = find_rows(keys, kind, path), None
    rows = InlineRows(rows, dispatch.IN_MEMORY) if isinstance(rows, list) else rows
    if isinstance(rows, InlineRows):
        names = (*keys.get("attributes", ()), *keys.get_names("keep"), *top.get("attributes", ()))
        check_keys(*rows, {*map(to_text, names)})
    if kind == "table":
        opened = open_table(rows, keys)
        if isinstance(opened, RowSource) and _has_datetime_input(keys, top):
            opened = with_times_of_day(opened)
        table = read_normalized_table(opened, keys)
        header = tuple(unquote(field.name).text for field in table.fields)
        source = replace(table.row_source, header=header)
    else:
        source = open_rows(rows, keys.build_read_options())
        source = flatten_objects(source) if source.is_json else source
    source = apply_role_prefixes(source, keys, is_kind_guessed=is_kind_guessed)
    if column := build_name_matcher(source.header)(name):
        keys.set_default_outcome([column])
    if table:
        apply_group_headings(source, keys)
    keys.check_kind(kind)
    return Rows(source, table, is_kind_guessed)
