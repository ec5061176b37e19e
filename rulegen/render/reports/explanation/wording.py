"""The words for the parts of a case that its text and its JSON share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rulegen.analysis.explain.case import Case
from rulegen.analysis.explain.evaluations import Evaluation, iter_evaluations
from rulegen.analysis.verbalizer import Phrase, verbalize_formula
from rulegen.analysis.verbalizer.verbalizer import Verbalizer
from rulegen.datatypes import formatting
from rulegen.expr.comparison import list_operand_names
from rulegen.expr.parsing.syntax import AstNode
from rulegen.expr.scopes.iteration import resolve_item_name
from rulegen.language import _
from rulegen.model import Condition, FormulaDecision, Model, RuleSet
from rulegen.model.explanation import Reason
from rulegen.model.functions import Call
from rulegen.model.quality.evidence import POINTS
from rulegen.model.risk.reasons import rank_reasons
from rulegen.render.sheets.rules import build_sheet_rule
from rulegen.text import escape_controls

_MAX_LISTED_ENTRIES = 10


def format_short_value(value: Any) -> str:
    """Return `value`, with only the first entries of a long list."""
    if type(value) is tuple and len(value) > _MAX_LISTED_ENTRIES:
        entries = [*map(formatting.describe_entry, value[:_MAX_LISTED_ENTRIES])]
        return _(", ").join([*entries, _("... and more")])
    return formatting.describe_result(value)


def format_assignments(model: Model, values: Mapping[str, Any]) -> Iterator[str]:
    """Yield "credit score = 720" for each of `values`, by its title if `model` declares one."""
    for name, value in values.items():
        title = model.variables[name].title if name in model.variables else name
        yield f"{escape_controls(title)} = {format_short_value(value)}"


def select_values(evaluation: Evaluation, names: Iterable[str]) -> dict[str, Any]:
    """Return the values of `names` in `evaluation`, without any list of positions."""
    variables, iterations = evaluation.model.variables, evaluation.decision.iterations
    return {
        name: evaluation.values[name]
        for name in names
        if name in evaluation.values and resolve_item_name(iterations, name) in variables
    }


def describe_failure(
    evaluation: Evaluation, condition: Condition | AstNode
) -> tuple[str, dict[str, Any]]:
    """Return the `condition` of a rule or of a formula in words, and the values that it reads."""
    if isinstance(condition, Condition):
        return str(condition), select_values(evaluation, list_operand_names(condition.attribute))
    verbalizer = Verbalizer.from_model(evaluation.model, evaluation.decision.iterations)
    return str(verbalizer.describe_condition(condition)), select_values(evaluation, condition.names)


def select_arguments(call: Call) -> dict[str, Any]:
    return {name: call.values[name] for name in call.function.model.by_name}


def iter_call_evaluations(call: Call) -> Iterator[Evaluation]:
    """Yield the evaluation of each decision of the function that `call` ran."""
    model = call.function.model
    for decision in model.decisions.values():
        yield from iter_evaluations(model, decision, dict(call.values))


def verbalize_evaluation(evaluation: Evaluation) -> Phrase | None:
    """Return the formula of `evaluation` in words, or None if its decision has rules."""
    decision = evaluation.decision
    if isinstance(body := decision.innermost, FormulaDecision):
        return verbalize_formula(evaluation.model, body.formula, decision.iterations)
    return None


def list_reasons(case: Case) -> tuple[Reason, ...]:
    """Return the rules of a risk score on which `case` lost points, in the current locale."""
    table = case.model.points_table
    if table is None or table.name.rpartition(" ")[2] != POINTS or table.name not in case.run.steps:
        return ()
    applied_ids = {*case.run.steps[table.name].rules}
    return tuple(
        reason._replace(conditions=_describe_reason(table, reason.rule, reason.rule in applied_ids))
        for reason in rank_reasons(case.model.points_components, applied_ids)
    )


def _describe_reason(table: RuleSet, rule_id: str, is_applied: bool) -> tuple[str, ...]:
    rule = table.by_id[rule_id]
    if is_applied:
        return build_sheet_rule(table, rule).conditions
    negations = (Condition(x.attribute, x.attribute.domain - x.values) for x in rule.conditions)
    return (_(", or ").join(str(negation) for negation in negations if negation.values),)
