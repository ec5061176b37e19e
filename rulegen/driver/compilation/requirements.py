"""Proves a spec's own requirements, and those that it inherits from included models."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from rulegen.analysis.audit.inherited_requirements import rebind_requirement
from rulegen.driver.compilation.decisions import CompiledSpec
from rulegen.errors import Finding, RulegenError, SourceLocation
from rulegen.expr.ir import IrExpression
from rulegen.frontend.passes.inclusion import IncludedModel
from rulegen.frontend.passes.infer import TypedSpec
from rulegen.frontend.passes.resolved import ResolvedDecision
from rulegen.frontend.requirements import get_requirements_file
from rulegen.language import SheetWarning
from rulegen.model import Model
from rulegen.model.requirement import Implication, Requirement
from rulegen.text import escape_controls
lazy from rulegen.analysis.cases.requirements import check_requirements

_LEARNING_REMEDY = (
    "Learning keeps only to a `when` of inputs with one outcome, in a spec of one decision, and "
    "under `risk` to a trend."
)


def list_required_names(requirements: Sequence[Requirement]) -> list[str]:
    """Return the variables of the policy that `requirements` are about."""
    names: list[str] = []
    for requirement in requirements:
        own = tuple(attribute.name for attribute in requirement.attributes)
        if isinstance(requirement, Implication):
            own += tuple(*term.names for term in requirement.terms)
            for iteration in reversed(requirement.iterations):
                own = iteration.list_outer_names(own)
        names += own
    return names


def list_required_terms(requirement: Requirement) -> list[IrExpression]:
    if not isinstance(requirement, Implication):
        return []
    return [*requirement.terms, *(*loop.invariants.values() for loop in requirement.iterations)]


def prove_own_requirements(
    spec: TypedSpec, model: Model, own: Sequence[Requirement]
) -> Iterator[Finding]:
    if own:
        for finding in check_requirements(model, own, get_requirements_file(spec.parsed.keys)):
            if spec.examples and finding.example:
                finding = replace(finding, remedy=f"{finding.remedy} {_LEARNING_REMEDY}")
            yield finding


def collect_inherited_requirements(
    compiled: CompiledSpec, policy: Model, own: Sequence[Requirement]
) -> tuple[Mapping[ResolvedDecision, Sequence[Requirement]], Sequence[Finding]]:
    """Return the requirements that each `model` adds to `own`, and a warning for each other."""
    inherited: dict[ResolvedDecision, list[Requirement]] = {}
    warnings, seen = [], {*map(str, own)}
    needed = policy.collect_dependencies([*compiled.spec.outputs, *list_required_names(own)])
    for decision in compiled.spec.decisions:
        if not isinstance(body := decision.body, IncludedModel) or needed.isdisjoint(
            decision.results
        ):
            continue
        names, location = (
            {n: n for n in body.model.inputs} | dict(body.names),
            decision.spec.location,
        )
        for requirement in body.model.requirements:
            try:
                rebound = rebind_requirement(
                    requirement, names, compiled.scope, policy, decision.spec.loop
                )
            except RulegenError as error:
                where = location or SourceLocation(body.model.source)
                warnings.append(_describe_omission(requirement, decision.name, error, where))
                continue
            if str(rebound) not in seen:
                seen.add(str(rebound))
                rebound = replace(rebound, line=location.line if location else None)
                inherited.setdefault(decision, []).append(rebound)
    return inherited, warnings


def _describe_omission(
    requirement: Requirement, name: str, error: RulegenError, location: SourceLocation
) -> Finding:
    return Finding(
        kind="unused",
        message=SheetWarning(
            "{location}: a requirement of `{name}` cannot be stated of this policy, "
            "since {problem}",
            location=str(location),
            name=escape_controls(name),
            problem=error.problem,
        ),
        details=(str(requirement),),
        remedy="To put a claim like it on the sheet, write one under `require` here.",
        places=(location,),
    )


def prove_inherited_requirements(
    model: Model, decision: ResolvedDecision, requirements: Sequence[Requirement]
) -> Iterator[Finding]:
    assert isinstance(decision.body, IncludedModel)
    name, source = escape_controls(decision.name), escape_controls(decision.body.model.source)
    remedy = (
        f"It comes from the model of `{name}`. Correct the decisions that give that model its "
        f"inputs, or the requirement in {source}."
    )
    file = decision.spec.location.file if decision.spec.location else model.source
    # The policy may never give the model what a `when` is about, which is no fault.
    for finding in check_requirements(model, requirements, file, allow_vacuous=True):
        yield replace(finding, remedy=remedy) if finding.example else finding
