"""The second pass: finds what each name refers to, and puts each decision after those it uses."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from rulegen.data.cells.scalars import build_name_matcher, quote
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes.formatting import format_truncated
from rulegen.datatypes.shapes import Shape
from rulegen.errors import FindingsError, RulegenError
from rulegen.expr.errors import FormulaError
from rulegen.expr.scopes.outline import Outline, References
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.column_roles import refuse_listed_numbers
from rulegen.frontend.keys import Keys
from rulegen.frontend.lint.layout_detection import add_layout_hint
from rulegen.frontend.passes.columns import declare_result, resolve_rows
from rulegen.frontend.passes.inclusion import IncludedModel, include_model, merge_calendars
from rulegen.frontend.passes.inputs import DeclaredInputs, collect_inputs, list_prefixes
from rulegen.frontend.passes.loops import enter_loop, refuse_field_names, refuse_unknown_columns
from rulegen.frontend.passes.ordering import resolve_outputs, sort_by_use
from rulegen.frontend.passes.parameters import resolve_parameters
from rulegen.frontend.passes.parsed import DecisionSpec, FormulaText, ParsedSpec, Rows
from rulegen.frontend.passes.resolved import Declarations, ResolvedDecision, ResolvedSpec
from rulegen.frontend.risk import make_risk_names
from rulegen.model import FormulaDecision, Model
from rulegen.model.decisions import make_result_names
lazy from rulegen.frontend.lint.typos import refuse_misspelled_columns
lazy from rulegen.frontend.passes.derived import add_operands
lazy from rulegen.frontend.tables.formulas import refuse_misread_numbers
lazy from rulegen.frontend.tables.reader import scan_table
lazy from rulegen.frontend.tables.text import TableText


def resolve_names(
    parsed: ParsedSpec, models: Mapping[Path, Model], functions: Mapping[str, Shape]
) -> ResolvedSpec:
    """Resolve the names in `parsed`, given the model of each path and what each function gives."""
    return _Resolver(parsed, models, functions).resolve()


class _Resolver:
    """The names of a policy. Its decisions are resolved against them, and add undeclared inputs."""

    def __init__(
        self, parsed: ParsedSpec, models: Mapping[Path, Model], functions: Mapping[str, Shape]
    ) -> None:
        self.parsed, self.named = parsed, [spec for spec in parsed.decisions if spec.name]
        self.included = {
            spec: include_model(spec, models[spec.body], parsed.is_function)
            for spec in self.named
            if isinstance(spec.body, Path)
        }
        self.owners = _map_owners(self.named, self.included)
        self.inputs = collect_inputs(parsed, self.included, self.owners)
        self.declared, self.local = _merge_declarations(self.inputs, self.named, self.owners)
        self.outline = self._build_outline(functions)
        self.columns: dict[str, None] = {}
        """Those of the decisions so far, but for the ones under `for_each`."""

    def resolve(self) -> ResolvedSpec:
        parsed, declared, owners = self.parsed, self.declared, self.owners
        refuse_listed_numbers(declared, {*owners, *(*_list_outcome_columns(s) for s in self.named)})
        resolved = {s: self._resolve_decision(s, declared) for s in parsed.decisions if not s.loop}
        operands = (*_list_declared_operands(decision, owners) for decision in resolved.values())
        paths = *declared, *self.columns, *operands, *self.inputs.shapes
        names = self._drop_results([*dict.fromkeys(map(self.inputs.find_root, paths))])
        scope = Scope([*names, *owners], outline=self.outline)
        assumed = [_find_references(p.formula, scope, parsed.keys) for p in parsed.preconditions]
        assumed_names = {*references.names for references in assumed}
        resolved = {
            spec: self._scan_loop(spec, scope, assumed_names)
            if spec.loop
            else self._scan(resolved[spec], scope, assumed_names)
            for spec in parsed.decisions
        }
        decisions = resolved.values()
        if findings := [*d.table.text.findings for d in decisions if d.table]:
            raise FindingsError(findings)
        used = {*assumed_names, *(*decision.uses for decision in decisions)}
        outcomes = {result.name for d in decisions for result in d.declarations.values()}
        inputs = [name for name in names if name in used or name not in outcomes]
        if parsed.is_function:
            inputs = resolve_parameters(parsed, [*decisions], inputs)
        checked = [resolved[spec] for spec in self.named if not spec.loop]
        notes = _check_undeclared(checked, {**declared, **owners}, {*used, *self.columns})
        own = {**spec.declarations for spec in parsed.decisions if not spec.loop}
        calls = (*(*d.calls for d in decisions), *(*r.functions for r in assumed))
        return ResolvedSpec(
            parsed=parsed,
            decisions=sort_by_use(resolved, owners),
            names=scope,
            inputs=tuple(inputs),
            shapes=self.inputs.shapes,
            optional_records=self.inputs.optional_records,
            declarations={name: d for name, d in own.items() if name not in outcomes} | declared,
            operands=frozenset((*assumed_names, *(*d.formula_names for d in decisions))),
            calls=[*dict.fromkeys(calls)],
            outputs=resolve_outputs(parsed, resolved, owners),
            notes=[*parsed.notes, *notes],
        )

    def _build_outline(self, functions: Mapping[str, Shape]) -> Outline:
        loops = {spec.name: spec.loop for spec in self.named if spec not in self.included}
        formulas = {s.name: s.body.text for s in self.named if isinstance(s.body, FormulaText)}
        for spec, inclusion in self.included.items():
            for decision in inclusion.model.decisions.values():
                name = inclusion.names[decision.name]
                loops[name] = inclusion.get_loop(decision, spec.loop)
                if isinstance(decision.innermost, FormulaDecision):
                    formulas[name] = decision.innermost.formula.text
        included_functions = (
            *inclusion.model.functions.values() for inclusion in self.included.values()
        )
        results = {function.name: function.result for function in included_functions} | dict(
            functions
        )
        return Outline(
            shapes=self.inputs.shapes,
            functions=[*results],
            function_results=results,
            is_function=self.parsed.is_function,
            loops={name: loop for name, loop in loops.items() if loop},
            formulas=formulas,
            calendars=merge_calendars(self.parsed, self.included),
        )

    def _drop_results(self, names: Sequence[str]) -> list[str]:
        """Return `names` without the decisions, their columns, and the fields of their records."""
        names = [name for name in names if name not in self.owners]
        records = {*list_prefixes(name)[:-1] for name in names} & self.outline.formulas.keys()
        if records:
            resolver = Scope([*names, *self.owners], self.outline).resolver
            records = {n for n in records if (x := resolver.find_name(n)) and x.get_fields()}
        return [name for name in names if records.isdisjoint(list_prefixes(name))]

    def _resolve_decision(self, spec: DecisionSpec, declared: Declarations) -> ResolvedDecision:
        """Resolve `spec`, in which the names mean what `declared` says."""
        own = self.local.get(spec, spec.declarations)
        result = declare_result(spec, spec.name, own.get(spec.name) or self.declared.get(spec.name))
        if isinstance(body := spec.body, Rows):
            results = self.owners.keys() - self.inputs.map_item_fields(spec.loop).keys()
            decision = resolve_rows(spec, body, own, declared, results, self.columns)
            if spec.derived:
                decision = add_operands(decision, self.outline, self.owners, {**declared, **own})
        elif isinstance(body, FormulaText):
            decision = ResolvedDecision(spec, spec.name, body, [spec.name], {spec.name: result})
        else:
            model, declarations = self.included[spec], {spec.name: result}
            names, inputs = [*model.names.values()], model.input_names
            decision = ResolvedDecision(spec, spec.name, model, names, declarations, inputs)
        if not spec.loop:
            self.columns |= dict.fromkeys(decision.columns)
        return decision

    def _scan_loop(
        self, spec: DecisionSpec, scope: Scope, assumed: Collection[str]
    ) -> ResolvedDecision:
        """Resolve and scan the `for_each` decision `spec`, whose items may have unknown fields.

        If a formula gives its list, an error is deferred, as a type error there may be its cause.
        """
        try:
            return self._scan(self._resolve_loop(spec, scope), scope, assumed)
        except RulegenError as error:
            sources = scope.resolve_path(spec.loop)
            if self.outline.formulas.keys().isdisjoint(sources):
                raise
            body = FormulaText(quote(spec.name), "null", None, spec.location)
            results = [name for name, owner in self.owners.items() if owner is spec]
            return ResolvedDecision(spec, spec.name, body, results, {}, uses=sources, error=error)

    def _resolve_loop(self, spec: DecisionSpec, scope: Scope) -> ResolvedDecision:
        """Resolve the `for_each` decision `spec`, whose columns must be declared."""
        names = [*self.included[spec].names.values()] if spec in self.included else [spec.name]
        refuse_field_names(spec, names, self.inputs)
        item_scope = enter_loop(spec, scope)
        short_names = item_scope.lexer.names.keys() - scope.lexer.names.keys()
        fields = {
            name: replace(self.declared[path], name=name)
            for name, path in self.inputs.map_item_fields(spec.loop).items()
        }
        declared = {name: ColumnDeclaration(name) for name in short_names} | self.declared | fields
        decision = self._resolve_decision(spec, declared)
        refuse_unknown_columns(decision, item_scope)
        return decision

    def _scan(
        self, decision: ResolvedDecision, scope: Scope, assumed: Collection[str]
    ) -> ResolvedDecision:
        """Return `decision` with the names that it uses. Preconditions use those in `assumed`."""
        spec, item_scope = decision.spec, enter_loop(decision.spec, scope)
        paths = self._map_input_paths(decision, scope, item_scope)
        decision = _scan_formulas(replace(decision, input_paths=paths), item_scope)
        if isinstance(spec.body, Rows):
            operands = _list_declared_operands(decision, self.owners)
            used = {*decision.formula_names, *assumed, *self.inputs.map_item_fields(spec.loop)}
            unused = (name for name in operands if self.inputs.find_root(name) not in used)
            spec.body.source.find_columns((n, spec.declarations[n].location) for n in unused)
        tested = (*item_scope.resolve_path(column) for column in decision.columns)
        source = scope.resolve_path(spec.loop) if spec.loop else ()
        return replace(decision, uses=[*dict.fromkeys((*source, *tested, *decision.formula_names))])

    def _map_input_paths(
        self, decision: ResolvedDecision, scope: Scope, item_scope: Scope
    ) -> dict[str, str]:
        """Return the path of each scalar of the inputs that `decision` tests, by its name there."""
        body, paths = decision.body, {}
        fields = self.inputs.map_item_fields(decision.spec.loop)
        for name in body.inputs if isinstance(body, IncludedModel) else decision.columns:
            root = self.inputs.find_root(name)
            is_scalar = name in self.inputs.scalars or root not in self.inputs.shapes
            is_hidden = item_scope.resolve_path(name) != scope.resolve_path(name)
            is_input = root in scope.lexer.names and name not in self.owners
            if name in fields:
                paths[name] = fields[name]
            elif is_input and is_scalar and not is_hidden:
                paths[name] = name
        return paths


def _list_declared_operands(decision: ResolvedDecision, results: Collection[str]) -> list[str]:
    """Return the inputs that rows declare with no column, which formulas must use."""
    if not decision.header:
        return []
    find_column = build_name_matcher(decision.header)
    return [n for n in decision.spec.declarations if n not in results and not find_column(n)]


def _find_references(formula: FormulaText, scope: Scope, keys: Keys) -> References:
    try:
        refuse_misread_numbers(formula.text, keys.build_read_options().decimal)
        return scope.find_references(formula.text)
    except FormulaError as error:
        raise formula.locate_error(error) from None


def _scan_formulas(decision: ResolvedDecision, scope: Scope) -> ResolvedDecision:
    """Return `decision` with the names that its formulas use, and with any table scanned."""
    body, spec = decision.body, decision.spec
    if isinstance(body, FormulaText):
        found = _find_references(body, scope, spec.keys)
        return replace(
            decision, formula_names=found.names, carried=found.carried, calls=found.functions
        )
    if not (isinstance(spec.body, Rows) and spec.body.table and isinstance(body, TableText)):
        return decision
    results = {*decision.columns} - decision.input_paths.keys()
    with add_layout_hint(spec.body.table.guessed_sheet, spec.keys.build_read_options()):
        table = scan_table(body, decision.declarations.values(), scope, results)
    references = [scope.find_references(*formula) for formula in table.list_formulas()]
    compared = (*scope.resolve_path(column) for column, _ in table.formula_cells)
    names = [*compared, *(*found.names for found in references)]
    calls = [*found.functions for found in references]
    return replace(decision, body=table, formula_names=names, calls=calls)


def _list_outcome_columns(spec: DecisionSpec) -> Sequence[str]:
    if not isinstance(spec.body, Rows):
        return ()
    return spec.keys.get_names("outcome") or spec.body.source.header[-1:]


def _map_owners(
    specs: Sequence[DecisionSpec], included: Mapping[DecisionSpec, IncludedModel]
) -> dict[str, DecisionSpec]:
    """Return each of `specs` by its own name and by those of its results."""
    owners: dict[str, DecisionSpec] = {}
    for spec in specs:
        results = make_result_names(spec.name, spec.keys.get_names("outcome"))
        if "risk" in spec.keys.values:
            results += make_risk_names(spec.name)
        for name in (spec.name, *(included[spec].names.values() if spec in included else results)):
            if (other := owners.setdefault(name, spec)) is not spec:
                problem = f"both {quote(other.name)} and {quote(spec.name)} give {quote(name)}"
                raise RulegenError(problem, "Rename one of them.", spec.location)
    return owners


def _merge_declarations(
    inputs: DeclaredInputs, specs: Sequence[DecisionSpec], results: Collection[str]
) -> tuple[dict[str, ColumnDeclaration], dict[DecisionSpec, dict[str, ColumnDeclaration]]]:
    """Return `inputs` with those that `specs` declare, and then what each of `specs` declares."""
    declared, local = dict(inputs.scalars), {spec: dict(spec.declarations) for spec in specs}
    for spec in specs:
        fields = inputs.map_item_fields(spec.loop)
        for name, own in spec.declarations.items():
            if (name in results and name not in fields) or name in _list_outcome_columns(spec):
                continue
            shared = replace(declared.setdefault(fields.get(name, name), own), name=name)
            is_bare = replace(own, location=None, kept=False) == ColumnDeclaration(name)
            if not is_bare and replace(shared, location=own.location) != own:
                problem = f"{quote(name)} is declared otherwise at {shared.location}"
                raise RulegenError(problem, "Declare an input once, at the top.", own.location)
            local[spec][name] = replace(shared, kept=own.kept)
    return declared, local


def _check_undeclared(
    decisions: Sequence[ResolvedDecision], known: Collection[str], used: Collection[str]
) -> list[str]:
    """Return a note on the columns of tables that are not `known`, and were taken for inputs."""
    undeclared: list[str] = []
    unused = [name for name in known if name not in used]
    for decision in decisions:
        if table := decision.table:
            columns = [name for name in decision.input_paths if name not in known]
            others = (name for name in unused if name not in decision.results)
            refuse_misspelled_columns(columns, others, table.text.location)
            undeclared += map(quote, columns)
    if not (names := [*dict.fromkeys(undeclared)]):
        return []
    listed, noun = format_truncated(names, 8), "inputs" if len(names) > 1 else "an input"
    return [f"Took {listed} for {noun}, though not declared under `attributes`."]
