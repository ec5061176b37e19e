"""Reads one decision against a scope that has the types of all that it uses."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from rulegen.data.cells.scalars import YAML_NULLS, quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes import Attribute, Outcome
from rulegen.errors import RulegenError, SourceLocation, suggest_match
from rulegen.expr.scopes.scope import Scope
from rulegen.files import get_file_name
from rulegen.frontend.declarations import DeclaredShape
from rulegen.frontend.examples.reader import read_examples
from rulegen.frontend.passes.infer import TypedSpec
from rulegen.frontend.passes.parsed import FormulaText, Rows
from rulegen.frontend.passes.resolved import ExampleColumns, ResolvedDecision
from rulegen.frontend.results import build_result_attribute, check_result_type
from rulegen.frontend.rule_set_spec import RuleSetSpec, TypedRows
from rulegen.model import FormulaDecision, Model
lazy from rulegen.frontend.tables.reader import read_table


def read_formula(decision: ResolvedDecision, spec: TypedSpec, scope: Scope) -> FormulaDecision:
    assert isinstance(decision.body, FormulaText)
    name, places, results = decision.name, decision.declarations[decision.name].places, []
    try:
        text = decision.body.restore_line_breaks(scope.lexer)
        shape, parts = scope.compile_value(text, name, places)
        if name not in parts:
            _refuse_scalar_declaration(decision.declarations[name])
        for result, formula in parts.items():
            declaration = get_result_declaration(decision, result, spec)
            if places is not None and formula.kind.type.is_numeric:
                declaration = replace(declaration, places=places)
            check_result_type(replace(formula.kind, depth=0), declaration)
            tested = spec.list_tested_values(result)
            results.append(build_result_attribute(result, formula.kind, declaration, tested))
    except RulegenError as error:
        raise decision.body.locate_error(error) from None
    return FormulaDecision(
        name=name, results=tuple(results), parts=tuple(parts.values()), outcome_shape=shape
    )


def get_result_declaration(
    decision: ResolvedDecision, name: str, spec: TypedSpec
) -> ColumnDeclaration:
    """Return the declaration of the result `name`, which may be a field of a formula's records."""
    if name in decision.declarations:
        return decision.declarations[name]
    declaration = spec.declarations.get(name) or ColumnDeclaration(name)
    if declaration.places is not None:
        problem = f"{quote(name)} is a field of a formula's record, so `places` cannot round it"
        raise RulegenError(problem, "Write `round(...)` in the formula instead.")
    return declaration


def _refuse_scalar_declaration(declaration: ColumnDeclaration) -> None:
    """Refuse a type or bounds for a formula's records. `places` rounds each number in them."""
    has_bounds = declaration.min is not None or declaration.max is not None
    if has_bounds or (declaration.type and declaration.places is None):
        name = declaration.name
        problem = f"this gives records, but {quote(name)} is declared as one value"
        raise RulegenError(problem, f"Declare each field instead, as `{name}.FIELD`.")


def read_rule_set(decision: ResolvedDecision, spec: TypedSpec, scope: Scope) -> RuleSetSpec:
    """Return the typed rows of `decision`. Examples do not have their computed columns yet."""
    assert isinstance(decision.spec.body, Rows)
    source, keys = decision.spec.body.source, decision.spec.keys
    if decision.table:
        rows = read_table(decision.table, scope, is_per_item=bool(decision.spec.loop))
    else:
        rows = _convert_examples(decision, spec.examples[decision], scope)
    notes = [*source.notes, *rows.notes]
    columns: list[Attribute | Outcome] = [*rows.attributes, *rows.outcomes]
    for column in columns if source.in_spec else ():
        # YAML's words for nothing are text in a cell, like any other word.
        for word in sorted(YAML_NULLS.intersection(column.values)):
            notes.append(f'In {quote(column.name)}, `{word}` is a value. For a blank, write "".')
    return RuleSetSpec(
        name=spec.parsed.name,
        title=spec.parsed.title,
        decision=decision.name,
        source=get_file_name(Path(source.file)),
        inputs=rows.inputs,
        header=tuple(filter(None, source.header)),
        attributes=rows.attributes,
        outcomes=rows.outcomes,
        data=rows.data,
        settings=keys.build_settings(),
        notes=tuple(notes),
    )


def check_scalars(names: Iterable[str], scope: Scope, location: SourceLocation | None) -> None:
    """Refuse to learn on any of `names` that is a list or a record in `scope`."""
    for name in names:
        if name not in scope.attributes or scope.is_list(name):
            problem = f"{quote(name)} is not one value, so no rule can be learned on it"
            raise RulegenError(problem, "Name a single result, or `ignore` the column.", location)


def _convert_examples(decision: ResolvedDecision, first: TypedRows, scope: Scope) -> TypedRows:
    """Return the examples `first`, or read them again if `scope` types their columns otherwise."""
    body, location = decision.body, decision.spec.location
    assert isinstance(body, ExampleColumns)
    names = [attribute.name for attribute in first.attributes]
    check_scalars(names, scope, location)
    if all(scope.attributes[attribute.name] == attribute for attribute in first.attributes):
        return first
    shared = {n: ColumnDeclaration.from_attribute(scope.attributes[n], location) for n in names}
    roles = replace(body.roles, declarations=body.roles.declarations | shared)
    rows = read_examples(body.source, roles, decision.spec.keys, body.is_kind_guessed)
    notes = [*dict.fromkeys((*first.notes, *rows.notes))]
    return rows._replace(outcomes=first.outcomes, notes=notes)


def check_result_paths(spec: TypedSpec, model: Model) -> None:
    """Refuse a field under `outcome`, or in a decision's declaration, that `model` lacks."""
    paths = dict.fromkeys(model.final, spec.parsed.keys.locations.get("outcome"))
    for declarations in (spec.parsed.declarations, *(d.shapes for d in spec.parsed.decisions)):
        for name, declared in declarations.items():
            if isinstance(declared, DeclaredShape) and name in model.owners:
                paths |= dict.fromkeys(declared.scalars, declared.location)
    for path, location in paths.items():
        if path not in model.owners:
            remedy = f"{suggest_match(path, model.owners)}Name a field that the decision gives. "
            remedy += "If an input is meant, rename one of them."
            raise RulegenError(f"no decision gives {quote(path)}", remedy, location)
