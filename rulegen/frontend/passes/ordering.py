"""The order of a policy's decisions, and those that make up its outcome."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from rulegen.data.cells.scalars import build_name_matcher, quote
from rulegen.errors import RulegenError, suggest_match
from rulegen.expr.errors import FormulaError
from rulegen.frontend.passes.inclusion import IncludedModel
from rulegen.frontend.passes.inputs import list_prefixes
from rulegen.frontend.passes.parsed import DecisionSpec, FormulaText, ParsedSpec
from rulegen.frontend.passes.resolved import ExampleColumns, ResolvedDecision
from rulegen.frontend.risk import make_risk_names


def sort_by_use(
    decisions: Mapping[DecisionSpec, ResolvedDecision], owners: Mapping[str, DecisionSpec]
) -> list[ResolvedDecision]:
    """Return `decisions` as they were written, except that each follows all that it uses."""
    needs = {
        s: dict.fromkeys(owners[n] for n in d.uses if n in owners) for s, d in decisions.items()
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise _make_cycle_error([decisions[s] for s in reversed(error.args[1])], owners) from None
    for spec, decision in decisions.items():
        for carried in (owners[name] for name in decision.carried):
            if not _has_dependency(carried, spec, needs):
                needs[spec][carried] = None
    ordered: dict[DecisionSpec, None] = {}
    stack = [*reversed([*decisions])]
    while stack:
        if pending := [spec for spec in needs[stack[-1]] if spec not in ordered]:
            stack += reversed(pending)
        else:
            ordered[stack.pop()] = None
    return [decisions[spec] for spec in ordered]


def _has_dependency(
    first: DecisionSpec, second: DecisionSpec, needs: Mapping[DecisionSpec, Iterable[DecisionSpec]]
) -> bool:
    seen, pending = {first}, [first]
    while pending:
        needed = {*needs[pending.pop()]} - seen
        seen |= needed
        pending += needed
    return second in seen


def _make_cycle_error(
    cycle: Sequence[ResolvedDecision], owners: Mapping[str, DecisionSpec]
) -> RulegenError:
    first, second = cycle[:2]
    others = ", which uses ".join(quote(decision.name) for decision in cycle[1:])
    problem = f"there is a cycle: {quote(first.name)} uses {others}"
    remedy = "Take one of these out of the decision that uses it."
    if any(isinstance(decision.body, ExampleColumns) for decision in cycle):
        remedy += " A column of examples can be listed under `ignore`."
    if not isinstance(formula := first.body, FormulaText):
        return RulegenError(problem, remedy, first.spec.location)
    names = (name for name in first.uses if owners.get(name) is second.spec)
    offset = min(formula.text.lower().find(name.lower()) for name in names)
    return formula.locate_error(FormulaError(problem, remedy, max(offset, 0)))


def resolve_outputs(
    parsed: ParsedSpec,
    decisions: Mapping[DecisionSpec, ResolvedDecision],
    owners: Mapping[str, DecisionSpec],
) -> tuple[str, ...]:
    """Return what `outcome` names, or else the decisions that no other uses."""
    keys, match, selected = parsed.keys.copy(), build_name_matcher(owners), []
    keys.split_names("outcome", owners)
    for name in keys.get_names("outcome"):
        holder = next(filter(owners.__contains__, list_prefixes(name)), "")
        if not match(name) and holder and isinstance(owners[holder].body, FormulaText):
            # Whether its records have this field is known only once it is compiled.
            selected.append((name, decisions[owners[holder]]))
            continue
        if (known := match(name)) is None:
            remedy = f"{suggest_match(name, owners)}In a policy, `outcome` names decisions."
            problem = f"there is no decision {quote(name)}"
            raise RulegenError(problem, remedy, keys.locations["outcome"])
        selected.append((known, decisions[owners[known]]))
    used = {owners.get(name) for decision in decisions.values() for name in decision.uses}
    outputs: list[str] = []
    for name, decision in selected or [(d.name, d) for s, d in decisions.items() if s not in used]:
        if isinstance(decision.body, IncludedModel) and name == decision.name:
            outputs += decision.body.outputs
        elif "risk" in decision.spec.keys.values and not selected:
            outputs += (name, *reversed(make_risk_names(decision.spec.name)))
        else:
            outputs.append(name)
    return tuple(dict.fromkeys(outputs))
