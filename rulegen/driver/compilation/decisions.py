"""The fourth pass: compiles, learns or includes each decision of a typed spec, in order."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec.structs import replace

from rulegen.analysis.audit.auditor import TableAudit
from rulegen.analysis.rebinding import find_compatible_attribute, rebind_decision
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.datatypes import Attribute
from rulegen.datatypes.types import TEXT
from rulegen.driver.compilation.warm_start import WarmStart
from rulegen.driver.diagnostics import Diagnostic, add_subject
from rulegen.errors import RulegenError
from rulegen.export.evidence import verify_evidence
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.output_name import read_package
from rulegen.frontend.passes.decisions import (
    check_result_paths,
    check_scalars,
    get_result_declaration,
    read_formula,
    read_rule_set,
)
from rulegen.frontend.passes.inclusion import IncludedModel
from rulegen.frontend.passes.infer import TypedSpec
from rulegen.frontend.passes.loops import enter_list, enter_loop, refuse_hidden_names
from rulegen.frontend.passes.preconditions import read_preconditions
from rulegen.frontend.passes.resolved import ExampleColumns, ResolvedDecision
from rulegen.frontend.results import build_result_attribute
from rulegen.frontend.risk import check_risk_keys, make_risk_names
from rulegen.frontend.rule_set_spec import RuleSetSpec
from rulegen.model import Decision, FormulaDecision, Model, RuleSet, SingleHit
from rulegen.model.documents import list_scalar_names
from rulegen.model.quality.evidence import WrittenOrigin
from rulegen.model.rules.table import Table
from rulegen.model.scopes import wrap_in_loops
from rulegen.text import escape_controls
lazy from rulegen.driver.compilation.computed_columns import (
    add_seen_values,
    append_columns,
    compute_results,
)
lazy from rulegen.driver.compilation.learning import learn_risk_decisions, learn_rule_set
lazy from rulegen.frontend.tables.rates.declared_bands import check_bands


class CompiledSpec(NamedTuple):
    """Every decision of a spec, before any check that spans decisions."""

    spec: TypedSpec
    model: Model
    """It has every input and every decision, used or not."""
    scope: Scope
    audits: Mapping[str, TableAudit]
    range_assertions: Sequence[tuple[Attribute, ResolvedDecision]]
    """What a variable must keep to: the bounds that a decision declares, or what it accepts."""
    diagnostics: Sequence[Diagnostic]


def compile_decisions(
    spec: TypedSpec, evaluate: bool, progress: Any, start: WarmStart | None
) -> CompiledSpec:
    compiler = _Compiler(spec, evaluate, progress, start)
    for decision in spec.decisions:
        compiler.compile(decision)
    model, assertions = compiler.build_model(), [*dict.fromkeys(compiler.range_assertions)]
    check_result_paths(spec, model)
    model = replace(model, preconditions=read_preconditions(spec, compiler.scope, model))
    return CompiledSpec(
        spec, model, compiler.scope, compiler.audits, assertions, compiler.diagnostics
    )


class _Compiler:
    """The state of `compile_decisions`, in which each decision sees the results of earlier ones."""

    def __init__(
        self, spec: TypedSpec, evaluate: bool, progress: Any, start: WarmStart | None
    ) -> None:
        self.spec, self.evaluate, self.progress, self.start = spec, evaluate, progress, start
        self.scope = spec.create_scope()
        self.decisions: dict[str, Decision] = {}
        self.audits: dict[str, TableAudit] = {}
        self.range_assertions: list[tuple[Attribute, ResolvedDecision]] = []
        self.diagnostics: list[Diagnostic] = [*spec.notes, *spec.functions.diagnostics]

    def build_model(self) -> Model:
        parsed = self.spec.parsed
        return Model(
            name=parsed.name,
            title=parsed.title,
            source=parsed.source,
            version=parsed.keys.get("version", ""),
            citation=parsed.keys.get("source", ""),
            package=read_package(parsed.keys.get("package", ""), parsed.location),
            inputs=self.spec.inputs,
            attributes=self.spec.attributes,
            shapes=self.spec.shapes,
            functions=self.spec.functions.by_name,
            decisions=dict(self.decisions),
            final=self.spec.outputs,
            linked="decisions" in parsed.keys.values
            or parsed.is_function
            or len(self.decisions) > 1,
            conventions=parsed.keys.build_conventions(),
            language=parsed.keys.get("language", "en"),
        )

    def compile(self, resolved: ResolvedDecision) -> None:
        if resolved.error:
            raise resolved.error
        decision: Decision
        scope = enter_loop(resolved.spec, self.scope)
        if isinstance(resolved.body, IncludedModel):
            return self._include(resolved, resolved.body, scope)
        if isinstance(resolved.body, ExampleColumns):
            if check_risk_keys(resolved.spec.keys):
                return self._learn_risk(resolved, resolved.body)
            decision, notes = self._learn(resolved, resolved.body, scope)
        elif resolved.table:
            decision, notes = self._compile_table(resolved, scope)
        else:
            decision, notes = read_formula(resolved, self.spec, scope), ()
        self._assert_bounds(decision, resolved)
        return self._add(decision, resolved, scope, notes)

    def _add(
        self,
        decision: Decision,
        resolved: ResolvedDecision,
        scope: Scope,
        notes: Iterable[str] = (),
    ) -> None:
        """Bind the results of `decision`, within the loops of the `scope` that it was compiled in.

        If the spec names it, give it its title and its note.
        """
        if resolved.spec.name:
            notes = (add_subject(escape_controls(resolved.name), note) for note in notes)
            if decision.name == resolved.name:
                keys, (first, *others) = resolved.spec.keys, decision.results
                label = keys.get("title", (not others and first.label) or decision.label)
                decision = replace(decision, label=label, note=keys.get("note", decision.note))
        decision = wrap_in_loops(decision, scope)
        self.diagnostics += notes
        self.decisions[decision.name] = decision
        decision.bind_results(self.scope)

    def _compile_table(
        self, resolved: ResolvedDecision, scope: Scope
    ) -> tuple[Decision, Sequence[str]]:
        rows = read_rule_set(resolved, self.spec, scope)
        assert isinstance(rows.data, Table)
        table, stale_notes = verify_evidence(self.decisions, rows.data)
        check_bands(table, resolved.spec.keys)
        audit = self.audits[resolved.name] = TableAudit(table)
        digest = resolved.spec.keys.get("examples_digest", "")
        origin = WrittenOrigin(len(table.rows), examples_digest=digest)
        ruleset = rows.build_ruleset(audit.rules, audit.tree, origin)
        return self._declare_results(ruleset, resolved.declarations), (*rows.notes, *stale_notes)

    def _learn(
        self, resolved: ResolvedDecision, examples: ExampleColumns, scope: Scope
    ) -> tuple[Decision, Sequence[str]]:
        rows = self._read_examples(resolved, examples, scope)
        is_only = len(self.spec.examples) == 1
        earlier = self.start.find_rule_list(resolved.name, is_only) if self.start else None
        ruleset, notes = learn_rule_set(
            resolved, rows, self.build_model(), earlier, self.evaluate, self.progress
        )
        decision = self._bind_learned(ruleset, resolved, scope)
        return self._declare_results(decision, resolved.declarations), (*rows.notes, *notes)

    def _learn_risk(self, resolved: ResolvedDecision, examples: ExampleColumns) -> None:
        """Add the points, the risk and the outcome."""
        rows = self._read_examples(resolved, examples, self.scope)
        is_only = sum("risk" in other.spec.keys.values for other in self.spec.examples) == 1
        points_name = make_risk_names(resolved.spec.name).points
        earlier = self.start.find_scorecard(points_name, is_only) if self.start else None
        decisions, diagnostics = learn_risk_decisions(
            resolved, rows, self.spec.parsed.keys, self.build_model(), earlier, self.progress
        )
        notes = [*rows.notes, *(note for note in diagnostics if isinstance(note, str))]
        for ruleset in decisions:
            decision = self._bind_learned(ruleset, resolved, self.scope)
            self._add(decision, resolved, self.scope, notes)
            notes = []
        self.diagnostics += (finding for finding in diagnostics if not isinstance(finding, str))

    def _bind_learned(self, ruleset: RuleSet, resolved: ResolvedDecision, scope: Scope) -> Decision:
        with _report_misfit(resolved):
            for attribute in ruleset.attributes:
                self._assert_accepted(attribute, 0, resolved, scope)
            return rebind_decision(ruleset, scope)

    def _read_examples(
        self, resolved: ResolvedDecision, examples: ExampleColumns, scope: Scope
    ) -> RuleSetSpec:
        """Return the rows of `resolved`, with the columns that earlier decisions compute."""
        rows, source = read_rule_set(resolved, self.spec, scope), examples.source
        if not examples.computed:
            return rows
        check_scalars(examples.computed, scope, resolved.spec.location)
        model, options = self.build_model(), resolved.spec.keys.build_read_options()
        model = _flatten_for_item(model, scope) if resolved.spec.loop else model
        columns = compute_results(source, rows, examples.computed, model, options)
        for name, column in zip(examples.computed, columns, strict=True):
            if scope.types[name].duration:
                problem = f"`{escape_controls(name)}` is a duration, which rules cannot test"
                remedy = "Make it a number, as `days(start, end)` is."
                raise RulegenError(problem, remedy, resolved.spec.location or source.location)
            self._list_values(
                add_seen_values(scope.attributes[name], column, source.location), scope
            )
        return append_columns(rows, [scope.attributes[n] for n in examples.computed], columns)

    def _list_values(self, result: Attribute, scope: Scope) -> None:
        """Make `result` that of its formula, unless rules test that result's values already."""
        formula = self.decisions.get(result.name)
        is_tested = any(result.name in rules.by_name for rules in self.build_model().rulesets)
        if isinstance(formula, FormulaDecision) and not is_tested:
            formula = self.decisions[result.name] = replace(formula, results=(result,))
            formula.bind_results(self.scope)
            formula.bind_results(scope)

    def _include(self, resolved: ResolvedDecision, included: IncludedModel, outer: Scope) -> None:
        """Add each decision of `included`, whose inputs are names of the scope `outer`."""
        model, notes, spec = included.model, included.model.warnings, resolved.spec
        with _report_misfit(resolved):
            for attribute in model.attributes:
                depth = model.input_types[attribute.name].depth
                self._assert_accepted(attribute, depth, resolved, outer)
        for decision in model.decisions.values():
            name = included.names[decision.name]
            results = tuple(replace(r, name=included.names[r.name]) for r in decision.results)
            with _report_misfit(resolved):
                scope = enter_list(included.get_loop(decision, spec.loop), self.scope, None)
                body = rebind_decision(
                    replace(decision.innermost, name=name, results=results), scope
                )
            if isinstance(body, FormulaDecision):
                body = _complete_results(body)
            declarations = {r.name: ColumnDeclaration.from_attribute(r) for r in body.results}
            if (stated := resolved.declarations.get(name)) and stated.values:
                declarations[name] = stated
            self._add(self._declare_results(body, declarations), resolved, scope, notes)
            refuse_hidden_names(decision, self.decisions[name], spec)
            notes = ()

    def _assert_accepted(
        self, accepted: Attribute, depth: int, resolved: ResolvedDecision, scope: Scope
    ) -> None:
        """Require the variable in `depth` lists that `resolved` takes as `accepted` to fit that."""
        if find_compatible_attribute(accepted, scope, depth) != accepted:
            name = accepted.name
            for iteration in reversed(scope.build_iterations([name])):
                name = iteration.items.get(name, name)
            self.range_assertions.append((replace(accepted, name=name), resolved))

    def _declare_results(
        self, decision: Decision, declarations: Mapping[str, ColumnDeclaration]
    ) -> Decision:
        """Return `decision` with its results as later decisions are to test them."""
        rounded = tuple(replace(r, places=declarations[r.name].places) for r in decision.results)
        decision, results = replace(decision, results=rounded), []
        for result, static_type in zip(rounded, decision.inferred_types, strict=True):
            stated = declarations[result.name]
            if isinstance(decision, RuleSet) and decision.hit_policy == "count":
                if not (stated.type and stated.type.is_numeric):  # It declares the counted cells.
                    stated = replace(stated, type=None, values=())
            elif static_type.type is TEXT:
                labels = (*stated.values, *result.values, *(static_type.values or ()))
                stated = replace(stated, values=tuple(dict.fromkeys(labels)))
            tested = self.spec.list_tested_values(result.name)
            results.append(build_result_attribute(result.name, static_type, stated, tested))
        return replace(decision, results=tuple(results))

    def _assert_bounds(self, decision: Decision, resolved: ResolvedDecision) -> None:
        """Require each result to keep to its declared `min`, `max` and `optional: false`."""
        # Each label was checked as it was read, which spares most builds the solver.
        has_labels = isinstance(decision, SingleHit) and not decision.formulas
        for result, static_type in zip(decision.results, decision.static_types, strict=True):
            declaration = get_result_declaration(resolved, result.name, self.spec)
            bounded = replace(
                result, optional=result.optional and declaration.optional is not False
            )
            if not has_labels or bounded != result:
                bounded = replace(
                    bounded,
                    min=declaration.min,
                    max=declaration.max,
                    excludes_min=declaration.excludes_min,
                    excludes_max=declaration.excludes_max,
                )
            if bounded != result and not (isinstance(decision, RuleSet) and static_type.is_list):
                self.range_assertions.append((bounded, resolved))


@contextmanager
def _report_misfit(resolved: ResolvedDecision) -> Iterator[None]:
    """Locate an error in binding rules that were made over other attributes than the policy's."""
    try:
        yield
    except RulegenError as error:
        problem = f"`{escape_controls(resolved.name)}` does not fit this policy: {error.problem}"
        raise RulegenError(problem, error.remedy, resolved.spec.location) from None


def _complete_results(decision: FormulaDecision) -> FormulaDecision:
    """Return a rebound `decision` with a result for each field that its records have now."""
    known = {result.name: result for result in decision.results}
    results = tuple(
        known.get(name) or build_result_attribute(name, part.kind, ColumnDeclaration(name), ())
        for name, part in zip(list_scalar_names(decision.shape), decision.parts, strict=True)
    )
    return replace(decision, results=results)


def _flatten_for_item(model: Model, item_scope: Scope) -> Model:
    """Return the decisions of `model` that can be made from one flat row, which is an item.

    Each other scalar of `item_scope` is an input.
    """
    scalars = {n: a for n, a in item_scope.attributes.items() if not item_scope.is_list(n)}
    bodies = (decision.innermost for decision in model.decisions.values())
    decisions = {
        body.name: body
        for body in bodies
        if scalars.keys() >= {*body.parameters}
        and all(scalars.get(r.name) == r for r in body.results)
    }
    results = {result.name for body in decisions.values() for result in body.results}
    inputs = tuple(attribute for name, attribute in scalars.items() if name not in results)
    return replace(model, attributes=inputs, shapes={}, decisions=decisions)
