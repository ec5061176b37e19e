"""A DMN file as the keys of a spec, each with its source location in the XML."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rulegen.data.cells.scalars import quote
from rulegen.data.sources.file import File
from rulegen.errors import RulegenError
from rulegen.expr.parsing.syntax import AstNode
from rulegen.frontend.dmn.calls.library import Library
from rulegen.frontend.dmn.calls.types import LinkedTypes
from rulegen.frontend.dmn.datatypes.contexts import Outcome
from rulegen.frontend.dmn.datatypes.conversions import convert_graph
from rulegen.frontend.dmn.files.definitions import Definitions, get_feel_name
from rulegen.frontend.dmn.files.embedded_spec import read_embedded_spec
from rulegen.frontend.dmn.files.imports import ImportFinder
from rulegen.frontend.dmn.files.xml import Element
from rulegen.frontend.dmn.graph import (
    REFUSED,
    Entry,
    Graph,
    Input,
    InputChangedError,
    Options,
    Record,
    TypedValue,
    Value,
    create_unsupported_error,
    get_step_name,
)
from rulegen.frontend.dmn.graph_keys import PolicyWriter
from rulegen.frontend.dmn.outcomes import Selection, select_outcomes
from rulegen.frontend.dmn.requirements import DecisionReader
from rulegen.frontend.keys import Keys
from rulegen.frontend.loading.yaml_document import YamlMapping

_OVERRIDES = {
    *("name", "title", "language", "outcome", "unknown", "gaps", "expect", "require", "targets"),
    *("encoding", "decimal", "date_format", "sheet", "separator", "import_path"),
    *("version", "source", "package"),
}
_EDITED_EXPORT_NOTE = (
    "This export has been edited, or holds no spec, so its FEEL was read. Its fields have their "
    "names in FEEL, and a record that the spec refused may give null."
)
_UNTITLED = {"definitions", "drd", ""}


class ConvertedSpec(NamedTuple):
    keys: YamlMapping
    overrides: dict[str, Any]
    """The caller's keys, except for `outcome` and `import_path`, which have been applied."""
    imports: tuple[Path, ...]
    notes: tuple[str, ...]


def read_dmn(file: File, overrides: Mapping[str, Any]) -> ConvertedSpec:
    """Return the spec for the decisions that `outcome` names, or else for them all."""
    keys = Keys().update(overrides)
    for key in sorted(keys.values.keys() - _OVERRIDES):
        remedy = "Change the file, or convert it with `rulegen init` and change the spec."
        problem = f"`{key}` does not apply to a DMN file"
        raise RulegenError(problem, remedy, file.location)
    main = Definitions(file, ImportFinder(file, keys.get_names("import_path")))
    if embedded := read_embedded_spec(main.root):
        applicable = {key: value for key, value in overrides.items() if key != "import_path"}
        return ConvertedSpec(YamlMapping(embedded), applicable, (), ())
    try:
        keys.split_names("outcome", map(get_feel_name, main.nodes))
        graph, types, final = _read(main, keys.get_names("outcome"), _get_options(main, keys))
        spec = _build_keys(graph, types, main, final, keys.get("unknown"))
    except RecursionError:
        problem = "this model's contexts, calls and types are nested too deeply"
        raise RulegenError(problem, "Make some of them decisions.", main.root.location) from None
    others = {key: overrides[key] for key in keys.values if key not in {"outcome", "import_path"}}
    if main.root.get_own("document"):
        graph.notes.append(_EDITED_EXPORT_NOTE)
    imports = tuple(file.path for file in main.loaded.values() if file is not main)
    return ConvertedSpec(spec, others, imports, tuple(dict.fromkeys(graph.notes)))


def _get_options(main: Definitions, keys: Keys) -> Options:
    get_own = main.root.get_own
    return Options(
        keys.get("gaps"),
        is_lenient=(keys.get("unknown") or get_own("unknown")) == "blank",
        is_export=bool(get_own("form") or get_own("outcome")),
    )


def _read(
    main: Definitions, outcome: Sequence[str], options: Options
) -> tuple[Graph, LinkedTypes, list[Outcome]]:
    """Return the steps that are needed, their types, and the results that are the outcome."""
    outcome = outcome or main.root.get_own("outcome").splitlines()
    if not outcome and not main.root.find_all("decision"):
        raise RulegenError("this file has no decision", "Add one.", main.root.location)
    named, input_decisions = select_outcomes(main, outcome)
    inputs: dict[str, Input] = {}
    inlined: set[Hashable] = set()
    while True:
        library = Library(inlined, options)
        reader = DecisionReader(main, inputs, input_decisions, library)
        try:
            final = _read_outcomes(reader, main, named)
        except InputChangedError as error:
            inputs[error.name], inlined = error.declaration, set()
            continue
        library.inline_single_calls()
        if library.is_stale:
            continue
        reader.graph.prune(outcome.step_name for outcome in final)
        types = LinkedTypes(reader.graph)
        for routine in types.list_mismatched_routines():
            library.inline_routine(routine)
        if not library.is_stale:
            types.check_typed_values()
            for graph, graph_types in types.by_graph.items():
                convert_graph(graph, graph_types, main.engine)
            return reader.graph, types, final


def _read_outcomes(
    reader: DecisionReader, main: Definitions, named: Sequence[Selection]
) -> list[Outcome]:
    """Read the decisions `named`, or else all, and return their results."""
    selected = named or [Selection(main, decision) for decision in reader.read_all(main)]
    _require_logic(reader, selected or [Selection(main, x) for x in main.root.find_all("decision")])
    values = [reader.read_decision(dmn_file, decision) for dmn_file, decision, *_ in selected]
    for value, (_, decision, _, result) in zip(values, selected, strict=True):
        if result.type and isinstance(value, AstNode):
            name, entry = get_feel_name(decision), Entry(value, decision.location)
            if value != REFUSED and reader.graph.is_list(value) != bool(result.depth):
                construct = (
                    f"a service as the outcome that converts {quote(name)} to or from a list"
                )
                raise create_unsupported_error(construct, decision.location)
            reader.graph.typed_values.append(TypedValue(name, name, entry, result))
    reader.graph.raise_errors()
    final = [
        *_iter_outcomes(reader.graph, value, part, decision)
        for value, (_, decision, part, _) in zip(values, selected, strict=True)
    ]
    if not final:
        raise RulegenError("no decision here gives a value", "Add one.", main.root.location)
    return [*dict.fromkeys(final)]


def _require_logic(reader: DecisionReader, selected: Sequence[Selection]) -> None:
    for decision in filter(reader.is_input, (selection.decision for selection in selected)):
        problem = f"the decision {quote(get_feel_name(decision))} has no logic"
        remedy = "Give it a table or an expression, or name others with `--outcome`."
        raise RulegenError(problem, remedy, decision.location)


def _iter_outcomes(graph: Graph, value: Value, part: str, decision: Element) -> Iterator[Outcome]:
    if part:
        yield _find_part(graph, value, part, decision)
    elif isinstance(value, Record) and not value.table_name:
        for member in value.members.values():
            yield from _iter_outcomes(graph, member, "", decision)
    elif isinstance(value, Record | AstNode):
        yield Outcome(value.table_name if isinstance(value, Record) else get_step_name(value))


def _find_part(graph: Graph, value: Value, part: str, decision: Element) -> Outcome:
    """Return the entry, the output or the field at the path `part` in the `value` of `decision`."""
    if name := next((x for x in _iter_member_names(value) if x.endswith(f".{part}")), None):
        return Outcome(name)
    keys = part.split(".")
    while isinstance(value, Record) and keys and keys[0] in value.members:
        value = value.members[keys.pop(0)]
    if isinstance(value, AstNode) and (name := get_step_name(value)):
        with suppress(RulegenError):
            graph.shapes.select_path(graph.shapes.get(value), keys)
            return Outcome(name, (*keys,))
    problem = f"{quote(get_feel_name(decision))} has no part {quote(part)}"
    raise RulegenError(problem, "Name the whole decision.", decision.location)


def _iter_member_names(value: Value) -> Iterator[str]:
    for member in value.members.values() if isinstance(value, Record) else ():
        yield from (
            [get_step_name(member)] if isinstance(member, AstNode) else _iter_member_names(member)
        )


def _build_keys(
    graph: Graph,
    types: LinkedTypes,
    main: Definitions,
    outcomes: list[Outcome],
    unknown: str | None,
) -> YamlMapping:
    unknown = unknown or main.root.get_own("unknown")
    writer = PolicyWriter(main, types)
    title, final = main.root.get("name"), [outcome.name for outcome in outcomes]
    keys = YamlMapping(title=final[0] if title.lower() in _UNTITLED and not final[1:] else title)
    if not keys["title"] or keys["title"].lower() in _UNTITLED:
        del keys["title"]
    keys |= {key: text for key in ("version", "source") if (text := main.root.get_own(key))}
    keys |= {"unknown": unknown} if unknown else {}
    keys |= {"calendars": graph.calendars} if graph.calendars else {}
    keys |= writer.build_keys(graph, outcomes)
    decisions = keys["decisions"]
    is_one_table = [*decisions] == final and "table" in decisions[final[0]]
    return _as_one_table(keys) if is_one_table and main.root.get_own("form") == "table" else keys


def _as_one_table(keys: YamlMapping) -> YamlMapping:
    """Return a policy as the spec of just its table, from which the `dmn` target wrote it."""
    (only,) = keys.pop("decisions").values()
    header, *rows = only["table"]
    for name in [name for name, declared in keys["attributes"].items() if not declared]:
        header.insert(0, name)
        for row in rows:
            row.insert(0, "any")
    keys["attributes"] |= only["attributes"]
    keys |= {key: only[key] for key in only if key not in {"attributes", "title", "note"}}
    return keys
