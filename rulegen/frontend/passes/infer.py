"""The third pass: types each input, from its declaration and from all the decisions that use it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec.structs import astuple, replace

from rulegen.data.cells.scalars import build_name_matcher, quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes import Attribute
from rulegen.datatypes.types import CATEGORY, NUMBER, DataType
from rulegen.errors import Finding, RulegenError
from rulegen.expr.scopes.scope import Scope
from rulegen.expr.typed_ast import StaticType
from rulegen.frontend.examples.reader import read_examples
from rulegen.frontend.passes.inclusion import IncludedModel, add_functions
from rulegen.frontend.passes.inputs import list_prefixes
from rulegen.frontend.passes.loops import enter_loop
from rulegen.frontend.passes.resolved import ExampleColumns, ResolvedDecision, ResolvedSpec
from rulegen.frontend.passes.text_constants import list_compared_constants
from rulegen.frontend.rule_set_spec import TypedRows
from rulegen.model import Function
from rulegen.model.documents import list_scalar_names
lazy from rulegen.frontend.tables.reader import ScannedTable


class SpecFunctions(NamedTuple):
    """The compiled functions of a spec, with what compiling them has to report."""

    by_name: Mapping[str, Function]
    """Each after those that it calls."""
    diagnostics: Sequence[str | Finding] = ()
    case_count: int = 0


class TypedSpec(ResolvedSpec, frozen=True, dict=True):
    attributes: tuple[Attribute, ...]
    """Each scalar of the inputs that has a declaration, or that some decision can test."""
    examples: Mapping[ResolvedDecision, TypedRows]
    """The rows of each learned decision, typed as that decision alone would have them."""
    functions: SpecFunctions
    """Its own, and those that its models bring."""

    def create_scope(self) -> Scope:
        """Return a new scope of the inputs, in which each decision is to bind its results."""
        scope = self.names.copy()
        flat = {attribute.name: attribute for attribute in self.attributes}
        for shape in self.shapes.values():
            scope.add_input(shape, {path: flat.pop(path) for path in list_scalar_names(shape)})
        for attribute in flat.values():
            scope.add(attribute)
        for function in self.functions.by_name.values():
            scope.add_function(function)
        return scope

    def list_tested_values(self, result: str) -> list[str]:
        """Return the texts that tables name in a column for `result`."""
        return [*table.list_values(column) for table, column in self._tests.get(result, ())]

    @cached_property
    def _tests(self) -> dict[str, list[tuple[ScannedTable, str]]]:
        """Each column of each table, by each path that it can stand for."""
        tests = defaultdict(list)
        for decision in self.decisions:
            if table := decision.table:
                for column in table.value_cells:
                    for path in _list_paths(column, decision.spec.loop):
                        tests[path].append((table, column))
        return tests


def _list_paths(name: str, loop: str) -> list[str]:
    """Return `name`, and each path of which it can be the short name under `for_each: loop`."""
    prefixes = list_prefixes(loop) if loop else ()
    return [name, *(f"{p}.{name}" for p in prefixes), *(prefixes if name == "item" else ())]


def infer_types(spec: ResolvedSpec, functions: SpecFunctions | None = None) -> TypedSpec:
    functions = functions or SpecFunctions({})
    for decision in spec.decisions:
        if isinstance(decision.body, IncludedModel):
            included = decision.body.model.functions.values()
            by_name = add_functions(functions.by_name, included, decision.spec)
            functions = functions._replace(by_name=by_name)
    examples = {
        decision: read_examples(body.source, body.roles, decision.spec.keys, body.is_kind_guessed)
        for decision in spec.decisions
        if isinstance(body := decision.body, ExampleColumns)
    }
    roots = {p: n for n in spec.inputs for p in list_scalar_names(spec.shapes.get(n, n))}
    declarations = {path: spec.declarations.get(path) or ColumnDeclaration(path) for path in roots}
    suggestions: dict[str, list[tuple[Attribute, ResolvedDecision]]] = defaultdict(list)
    # Cells say least about a type, so tables come last.
    for decision in sorted(spec.decisions, key=lambda decision: decision.table is not None):
        for attribute in _suggest_inputs(decision, spec, examples):
            suggestions[attribute.name].append((attribute, decision))
    attributes = {
        name: _merge_attributes(suggestions[name], declaration.case_sensitive)
        for name, declaration in declarations.items()
        if name in suggestions
    }
    unknown = spec.parsed.keys.get("unknown", "error")
    operands = {path for path, root in roots.items() if root in spec.operands}
    read = {*(attribute.name for attribute in rows.operands) for rows in examples.values()}
    untyped = operands - read
    for name, declaration in declarations.items():
        if declaration.type:
            attributes.setdefault(name, _build_attribute(declaration, declaration.type, unknown))
        elif name in untyped and name in attributes and _is_uninformative(attributes[name]):
            declarations[name] = replace(declaration, optional=attributes.pop(name).optional)
    testable = {*spec.declarations, *(*d.input_paths.values() for d in spec.decisions if d.table)}
    for name, declaration in declarations.items():
        if name not in attributes and (name in operands or name in testable):
            type = _infer_operand_type(name, spec, attributes) if name in operands else CATEGORY
            attributes[name] = _build_attribute(declaration, type, unknown)
    attributes = {name: attributes[name] for name in roots if name in attributes}
    attributes = list_compared_constants(attributes, spec, functions.by_name)
    return TypedSpec(*astuple(spec), tuple(attributes.values()), examples, functions)  # type: ignore[call-arg]


def _suggest_inputs(
    decision: ResolvedDecision, spec: ResolvedSpec, examples: Mapping[ResolvedDecision, TypedRows]
) -> Iterable[Attribute]:
    """Return each input as `decision` alone would have it."""
    rows = examples.get(decision)
    attributes: Iterable[Attribute] = (*rows.attributes, *rows.operands) if rows else ()
    paths = decision.input_paths
    if isinstance(decision.body, IncludedModel):
        typed = {name for name, declaration in spec.declarations.items() if declaration.type}
        attributes = (a for n, a in decision.body.inputs.items() if paths.get(n) not in typed)
    elif decision.table:
        attributes = decision.table.suggest_inputs()
    return (replace(a, name=paths[a.name]) for a in attributes if a.name in paths)


def _is_uninformative(attribute: Attribute) -> bool:
    """Whether an attribute is what a column gives whose cells are only `-` and `blank`."""
    return attribute.type is CATEGORY and not attribute.values


def _build_attribute(
    declaration: ColumnDeclaration, type: DataType, unknown: Literal["error", "blank"]
) -> Attribute:
    """Return an input of which no cell names a value. If it is text, it can then be any."""
    attribute = declaration.to_attribute(type, unknown=unknown)
    return replace(attribute, unknown="other") if _is_uninformative(attribute) else attribute


def _infer_operand_type(
    name: str, spec: ResolvedSpec, attributes: Mapping[str, Attribute]
) -> DataType:
    """Return the type of what a cell compares the input `name` with, or else `number`."""
    for decision in spec.decisions:
        if not (table := decision.table):
            continue
        scope = enter_loop(decision.spec, spec.names)
        for column, cell in table.formula_cells:
            path = decision.input_paths.get(column, column)
            for pair in ((path, other) for other in scope.find_names(cell, column)):
                if name not in pair:
                    continue
                if typed := next(filter(None, map(attributes.get, pair)), None):
                    return typed.type.base_type
                if cell.startswith(("=", "!=", "≠", "not")):
                    remedy = "Declare its `type` under `attributes`, such as `text` or `number`."
                    problem = f"nothing says what {quote(name)} holds"
                    raise RulegenError(problem, remedy, table.text.location)
    return NUMBER


def _merge_attributes(
    suggestions: Sequence[tuple[Attribute, ResolvedDecision]], is_case_sensitive: bool
) -> Attribute:
    """Return the attribute that holds the values which any of the decisions names."""
    informative = [pair for pair in suggestions if not _is_uninformative(pair[0])]
    (merged, first), *others = informative or suggestions[:1]
    for attribute, decision in others:
        expected, actual = (StaticType.from_attribute(a).noun for a in (merged, attribute))
        if expected != actual:
            uses = f"{expected} in {quote(first.name)}, and {actual} in {quote(decision.name)}"
            remedy = "Declare its `type` under `attributes`."
            raise RulegenError(f"{quote(merged.name)} is {uses}", remedy, decision.spec.location)
        match = merged.index.get if is_case_sensitive else build_name_matcher(merged.values)
        values = (*merged.values, *(value for value in attribute.values if match(value) is None))
        unknown = max(merged.unknown, attribute.unknown, key=("error", "blank", "other").index)
        merged = replace(merged, values=values, unknown=unknown)
    return replace(merged, optional=any(attribute.optional for attribute, _ in suggestions))
