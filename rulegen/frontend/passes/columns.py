"""Resolves the columns of a table or of examples against the names of their policy."""

from collections.abc import Collection

from msgspec.structs import replace

from rulegen.data.cells.scalars import build_name_matcher
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.sources.row_source import RowSource
from rulegen.datatypes.types import NUMBER, ORDERED
from rulegen.frontend.column_roles import ColumnRoles, assign_roles, refuse_listed_numbers
from rulegen.frontend.examples.reader import find_outcome_name
from rulegen.frontend.keys import Keys
from rulegen.frontend.passes.parsed import DecisionSpec, Rows
from rulegen.frontend.passes.resolved import Declarations, ExampleColumns, ResolvedDecision
from rulegen.frontend.risk import make_risk_names
from rulegen.model.decisions import choose_decision_name, make_result_names
lazy from rulegen.frontend.tables.columns import classify_columns
lazy from rulegen.frontend.tables.rates.reader import resolve_ranges
lazy from rulegen.frontend.tables.text import TableText, build_table_text


def declare_result(
    spec: DecisionSpec, column: str, stated: ColumnDeclaration | None, is_only_result: bool = True
) -> ColumnDeclaration:
    """Return the declaration of a result, with the `places` and the `title` of its decision."""
    declaration = replace(stated or ColumnDeclaration(column), name=column)
    if (places := spec.keys.get("places")) is not None:
        declaration = replace(declaration, type=declaration.type or NUMBER, places=places)
    title = spec.keys.get("title") if is_only_result else None
    return replace(declaration, label=title or declaration.label)


def _assign_roles(
    source: RowSource, keys: Keys, own: Declarations, known: Declarations, results: Collection[str]
) -> ColumnRoles:
    """Give the columns their roles, under the `own` declarations or those `known` to the policy."""
    match_known, find_column = build_name_matcher(known), build_name_matcher(source.header)
    matched = {n for h in source.header if h and (n := match_known(h)) and find_column(n) == h}
    shared = {name: d for name, d in known.items() if name in matched}
    # An outcome that is declared here keeps its spelling, though an input's is much the same.
    outcomes = own.keys() & keys.get_names("outcome")
    shared = {n: d for n, d in shared.items() if n in outcomes or find_column(n) not in outcomes}
    visible = {name: d for name, d in own.items() if name in shared or name not in results}
    shared |= {name: d for name, d in visible.items() if find_column(name)}
    # What only formulas use may be declared too, and is checked once they are scanned.
    has_formulas = "table" in keys.values or "preconditions" in keys.values
    return assign_roles(source, keys, shared if has_formulas else shared | visible)


def _add_order(
    stated: ColumnDeclaration | None, column: str, source: RowSource, roles: ColumnRoles
) -> ColumnDeclaration | None:
    """Return `stated`. If it has no type, an ordered categorical `column` supplies one."""
    if (stated and stated.type) or not source.read_order:
        return stated
    if not (order := source.read_order(roles.indexes[column])):
        return stated
    return replace(stated or ColumnDeclaration(column), type=ORDERED, values=order)


def resolve_rows(
    spec: DecisionSpec,
    rows: Rows,
    own: Declarations,
    declared: Declarations,
    results: Collection[str],
    inputs: Collection[str],
) -> ResolvedDecision:
    """Return the decision by `rows`, in the spelling of the policy and of earlier `inputs`."""
    known = {name: ColumnDeclaration(name) for name in results} | dict(declared)
    match_known, match_input = build_name_matcher(known), build_name_matcher(inputs)
    header = [h if not h or match_known(h) else match_input(h) or h for h in rows.source.header]
    source, table = replace(rows.source, header=tuple(header)), None
    if rows.table:  # Its allowed values and its marks declare what the spec does not.
        is_stated = build_name_matcher((*declared, *own))
        implied = {header[i]: replace(d, name=header[i]) for i, d in source.declared.items()}
        own = {**own, **{name: d for name, d in implied.items() if not is_stated(name)}}
    roles = _assign_roles(source, spec.keys, own, known, results)
    if rows.table:
        table = classify_columns(build_table_text(rows.table, source, roles, spec.keys))
        table = resolve_ranges(table)
    outcomes = table.outcomes if table else [find_outcome_name(source, roles, spec.keys)]
    refuse_listed_numbers(roles.declarations, outcomes)
    name, is_guessed = spec.name, False
    if not name:
        taken = [n for n in (*(table.inputs if table else ()), *own) if n not in outcomes]
        name, is_guessed = choose_decision_name(outcomes, taken), not roles.outcomes
    declarations = {}
    for result, column in zip(make_result_names(name, outcomes), outcomes, strict=True):
        fallback = None if column in results else declared.get(column)
        stated = own.get(column) or declared.get(result) or fallback
        stated = stated if table else _add_order(stated, column, source, roles)
        declarations[result] = declare_result(spec, column, stated, len(outcomes) == 1)
    body: TableText | ExampleColumns
    if table:
        body, columns = table, table.inputs
    else:
        find_column = build_name_matcher(header)
        named = dict.fromkeys((*own, *(formula.name for formula in spec.derived)))
        computed = [n for n in named if n in results and n != name and find_column(n) is None]
        # What the policy knows of its result wins over what the file declares.
        outcome = {d.name: d for n, d in declarations.items() if n in known or d.type is ORDERED}
        roles = replace(roles, outcomes=tuple(outcomes), declarations=roles.declarations | outcome)
        body = ExampleColumns(source, roles, computed, rows.is_kind_guessed)
        columns = [*roles.list_inputs(), *computed]
    results = [*declarations]
    if "risk" in spec.keys.values and spec.name:
        results += make_risk_names(spec.name)
    return ResolvedDecision(
        spec, name, body, results, declarations, columns, roles.header, is_guessed
    )
