"""Compiles what a valid record satisfies: by the spec, its optional records and its models."""

from collections.abc import Iterator

from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.cell_syntax import format_cell
from rulegen.datatypes.value_set import BLANK
from rulegen.errors import RulegenError
from rulegen.expr.ir import FALSE
from rulegen.expr.parsing.printer import format_literal
from rulegen.expr.scopes.scope import Scope
from rulegen.frontend.passes.inclusion import IncludedModel
from rulegen.frontend.passes.loops import enter_loop
from rulegen.frontend.passes.optional_records import quote_path
from rulegen.frontend.passes.parsed import FormulaText, PreconditionSpec
from rulegen.frontend.passes.resolved import ResolvedSpec
from rulegen.model import Model, MultiHit, Precondition
lazy from rulegen.frontend.tables.rates.bins import BinGap, find_bin_gaps


def read_preconditions(spec: ResolvedSpec, scope: Scope, model: Model) -> tuple[Precondition, ...]:
    """Return the preconditions of `model`, all of whose results `scope` must bind."""
    entries = (
        *spec.parsed.preconditions,
        *_iter_inherited(spec, scope),
        *_iter_bin_preconditions(spec, model),
    )
    stated = [_compile_precondition(entry, scope) for entry in entries]
    used = {*(*d.uses for d in model.decisions.values()), *(*p.formula.names for p in stated)}
    implied = []
    for variables, entry in spec.optional_records:
        if not used.isdisjoint(variables):
            implied.append(_compile_precondition(entry, scope))
            used.update(implied[-1].formula.names)
    distinct: dict[object, Precondition] = {}
    for precondition in (*implied, *stated):
        distinct.setdefault(precondition.formula.canonical_form, precondition)
    return tuple(distinct.values())


def _compile_precondition(entry: PreconditionSpec, scope: Scope) -> Precondition:
    formula, location = entry.formula, entry.formula.location
    try:
        condition = scope.compile_condition(formula.restore_line_breaks(scope.lexer))
        if condition.term == FALSE:
            raise RulegenError("the condition is never true, so no record is valid", "Correct it.")
    except RulegenError as error:
        raise formula.locate_error(error) from None
    line = location.line if location else None
    return Precondition(condition, entry.note, line, entry.problem, entry.required)


def _iter_inherited(spec: ResolvedSpec, scope: Scope) -> Iterator[PreconditionSpec]:
    """Yield the preconditions of each `model`. Under `for_each`, every item must pass them."""
    for decision in spec.decisions:
        if isinstance(decision.body, IncludedModel):
            subject = f"a precondition of `{decision.name}`"
            iterations = enter_loop(decision.spec, scope).build_iterations(())
            sources = [iteration.source for iteration in iterations]
            for precondition in decision.body.model.preconditions:
                text = _add_quantifiers(precondition.formula.text, sources)
                formula = FormulaText(subject, text, text, decision.spec.location)
                yield PreconditionSpec(formula, precondition.note, precondition.problem)


def _iter_bin_preconditions(spec: ResolvedSpec, model: Model) -> Iterator[PreconditionSpec]:
    """Yield that each value is in a bin, for each scorecard with `gaps: allow`."""
    for decision in spec.decisions:
        if not (decision.table and decision.table.text.long_form):
            continue
        table, ruleset = decision.table.text, model.decisions.get(decision.name)
        if not (isinstance(ruleset, MultiHit) and ruleset.gaps == "allow"):
            continue
        # The reader leaves out a `default` of 0, under which such values score 0.
        if "default" not in table.keys.values or any(rule.is_default for rule in ruleset.rules):
            regions = [rule.region for rule in ruleset.rules]
            gaps = find_bin_gaps(table, ruleset.attributes, regions)
            yield from map(_build_bin_precondition, gaps)


def _build_bin_precondition(gap: BinGap) -> PreconditionSpec:
    attribute, path = gap.attribute, quote_path(gap.attribute.name)
    covered = attribute.domain - gap.values
    tests = [f"{path} = null"] if covered.blank else []
    if not gap.values - BLANK:
        tests.append(f"{path} != null")
    elif covered - BLANK:
        tests += _format_tests(path, attribute, covered - BLANK)
    text = " or ".join(tests) or "false"
    formula = FormulaText(f"the bins of `{attribute.name}`", text, text, gap.location)
    problem = f"{attribute.name} must be in one of its bins: {format_cell(attribute, covered)}"
    return PreconditionSpec(formula, "", problem)


def _format_tests(path: str, attribute: Attribute, values: ValueSet) -> Iterator[str]:
    """Yield conditions on `path`, one of which holds for each of `values`, and none for a blank."""
    if not attribute.is_enumerated:
        for limits in attribute.iter_limits(values):
            yield " and ".join(
                f"{path} {'=' if operator == '==' else operator} {format_literal(value)}"
                for operator, value in limits
            )
        return
    has_other_text = len(attribute.choices) in values
    choices = (x for code, x in enumerate(attribute.choices) if (code in values) != has_other_text)
    test = f"{path} in [{', '.join(map(format_literal, choices))}]"
    yield f"{path} != null and not({test})" if has_other_text else test


def _add_quantifiers(condition: str, sources: list[str]) -> str:
    """Return that `condition`, in the short names of an item, holds in all the nested `sources`."""
    for outer, source in reversed([*zip(["", *sources], sources, strict=False)]):
        path = quote_path(source.removeprefix(f"{outer}."))
        condition = f"count({path}[{condition}]) = count({path})"
    return condition
