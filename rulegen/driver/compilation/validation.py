"""The last pass: the checks that span decisions, and the model of those that are needed."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import starmap

from msgspec.structs import replace

from rulegen.analysis.audit.blanks import find_constant_blanks
from rulegen.analysis.audit.context import TableContext
from rulegen.analysis.audit.null_tests import depends_on_null_composite
from rulegen.analysis.audit.obligations import (
    check_obligations,
    check_preconditions,
    check_refusals,
)
from rulegen.analysis.cases.expectations import check_expectation
from rulegen.datatypes.regions import StepLimitExceededError
from rulegen.driver.compilation.decisions import CompiledSpec
from rulegen.driver.compilation.ranges import check_range
from rulegen.driver.compilation.requirements import (
    collect_inherited_requirements,
    list_required_names,
    list_required_terms,
    prove_inherited_requirements,
    prove_own_requirements,
)
from rulegen.driver.compilation.result import CompileResult
from rulegen.driver.diagnostics import add_subject, list_notes, list_sheet_warnings, list_warnings
from rulegen.driver.public_model import PublicModel
from rulegen.errors import Finding, FindingsError, SourceLocation
from rulegen.frontend.cases.expectations import read_expectations
from rulegen.frontend.passes.inclusion import IncludedModel
from rulegen.frontend.passes.infer import TypedSpec
from rulegen.frontend.passes.resolved import ResolvedDecision
from rulegen.frontend.requirements import read_requirements
from rulegen.language import SheetWarning, message
from rulegen.model import Decision, ForEach, Model, Precondition, Rule, RuleSet
from rulegen.model.model import collect_called_functions
from rulegen.model.requirement import Requirement
from rulegen.text import escape_controls

_UNUSED_DECISION = message("nothing uses the decision `{name}`, so it is not built")
_UNUSED_FUNCTION = message("nothing uses the function `{name}`, so it is not built")


def validate_model(compiled: CompiledSpec, *, checks_cases: bool = True) -> CompileResult:
    """Return the finished model, or raise FindingsError with every fault that its spec has.

    With `checks_cases`, that includes each failing case of the spec and of its functions.
    """
    spec, scope, diagnostics = compiled.spec, compiled.scope, [*compiled.diagnostics]
    whole = compiled.model.slice_to_outputs(compiled.model.decisions)
    locate = partial(_locate, compiled)
    for check in (check_obligations, check_preconditions, check_refusals):
        if faults := [*check(whole, locate)]:  # The later checks assume these.
            raise FindingsError(faults, list_warnings(diagnostics))
    faults += (*check_range(whole, *assertion) for assertion in compiled.range_assertions)
    for decision, finding in find_constant_blanks(whole, scope, locate):
        # A DMN engine runs such a model, and an unfinished search has found nothing.
        if finding.kind == "blank" and not _is_from_dmn(spec, decision):
            faults.append(finding)
        else:
            diagnostics.append(finding)
    decisions = dict(whole.decisions)
    for name, audit in compiled.audits.items():
        table = decisions[name].innermost
        assert isinstance(table, RuleSet)
        tests_null = _is_from_dmn(spec, table) and depends_on_null_composite(whole, name)
        try:
            origin = audit.run(TableContext(whole, table), allows_dead_rows=tests_null)
        except StepLimitExceededError:
            if not faults:
                raise
            break  # The build fails anyway, and the faults so far say more than this error.
        audited = replace(
            table, origin=replace(origin, examples_digest=table.origin.examples_digest)
        )
        decisions[name] = _replace_body(decisions[name], audited)
        faults += audit.faults
        diagnostics += audit.warnings

    own = tuple(read_requirements(spec.parsed.keys, scope, whole))
    inherited, omissions = collect_inherited_requirements(compiled, whole, own)
    requirements = (*own, *(*group for group in inherited.values()))
    model = _slice_to_needs(replace(compiled.model, decisions=decisions), requirements)
    diagnostics += (*omissions, *_find_unused(spec, model))
    model = replace(model, requirements=requirements, warnings=list_sheet_warnings(diagnostics))
    model = PublicModel.from_model(model)

    cases = (*read_expectations(spec, whole),)
    if not faults:
        if checks_cases:
            functions = spec.functions.by_name.values()
            checks = [(function.model, case) for function in functions for case in function.expect]
            checks += ((model if case.expects_refusal else whole, case) for case in cases)
            faults += filter(None, starmap(check_expectation, checks))
        faults += prove_own_requirements(spec, model, own)
        faults += (*prove_inherited_requirements(model, *pair) for pair in inherited.items())
    if faults:
        raise FindingsError(faults, list_warnings(diagnostics))
    if len(model.decisions) == len(whole.decisions) and model.shapes == whole.shapes:
        model.memo.update(whole.memo)
    is_guessed = any(decision.is_outcome_guessed for decision in spec.decisions)
    expect = tuple(case for case in cases if case.results.keys() <= model.owners.keys())
    notes, warnings = list_notes(diagnostics), list_warnings(diagnostics)
    case_count = len(cases) + spec.functions.case_count
    return CompileResult(model, notes, warnings, is_guessed, expect, case_count, whole, cases)


def _replace_body(decision: Decision, body: Decision) -> Decision:
    for iteration in reversed(decision.iterations):
        body = ForEach.from_body(iteration, body)
    return body


def _slice_to_needs(model: Model, requirements: Sequence[Requirement]) -> Model:
    """Return the part of `model` that its outcome needs, and `requirements` of it."""
    named = (
        n
        for n in list_required_names(requirements)
        if n in model.owners or n in model.input_columns
    )
    part = model.slice_to_outputs(model.final, [*named])
    terms = (*list_required_terms(requirement) for requirement in requirements)
    called = {*part.functions, *collect_called_functions(terms)}
    return replace(part, functions={n: f for n, f in model.functions.items() if n in called})


def _find_origin(spec: TypedSpec, decision: Decision) -> ResolvedDecision:
    """Return the entry of `spec` that `decision` was compiled from."""
    names = {decision.name, decision.results[0].name}
    return next((d for d in spec.decisions if not names.isdisjoint(d.results)), spec.decisions[-1])


def _locate(
    compiled: CompiledSpec, decision: Decision | Precondition, rule: Rule | None = None
) -> SourceLocation:
    if isinstance(decision, Precondition):
        start = compiled.spec.parsed.keys.locations.get("preconditions")
        return SourceLocation(start.file if start else compiled.model.source, decision.line)
    if rule and decision.name in compiled.audits:
        return compiled.audits[decision.name].table.locate_rule(rule)
    location = _find_origin(compiled.spec, decision).spec.location
    return location or SourceLocation(compiled.model.source)


def _is_from_dmn(spec: TypedSpec, decision: Decision) -> bool:
    body = _find_origin(spec, decision).body
    source = body.model.source if isinstance(body, IncludedModel) else spec.parsed.source
    return source.lower().endswith((".dmn", ".xml"))


def _find_unused(spec: TypedSpec, model: Model) -> Iterator[Finding]:
    """Yield a warning for each decision and each function of `spec` that `model` leaves out."""
    derived = {formula.name for other in spec.decisions for formula in other.spec.derived}
    for decision in spec.decisions:
        if decision.name not in derived and model.owners.keys().isdisjoint(decision.results):
            remedy = "Use it, list it under `outcome`, or delete it."
            yield _describe_unused(_UNUSED_DECISION, decision.name, decision.spec.location, remedy)
    for function in spec.parsed.functions:
        if function.name not in model.functions:
            location = function.decisions[0].location
            yield _describe_unused(
                _UNUSED_FUNCTION, function.name, location, "Call it, or delete it."
            )


def _describe_unused(
    template: str, name: str, location: SourceLocation | None, remedy: str
) -> Finding:
    problem = SheetWarning(template, name=escape_controls(name))
    return Finding(
        kind="unused",
        message=add_subject(str(location), problem) if location else problem,
        remedy=remedy,
        places=(location,) if location else (),
    )
