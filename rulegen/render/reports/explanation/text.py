"""The explanation of a case as lines of text, in the current locale."""

from collections.abc import Iterable, Iterator
from itertools import islice

from rulegen.analysis.explain.case import Case, Miss, WhyNot
from rulegen.analysis.explain.evaluations import Evaluation
from rulegen.analysis.explain.missed_rules import TOTAL_HIT_POLICIES, MissedRule
from rulegen.analysis.verbalizer import describe_path, describe_record, lay_out_phrase
from rulegen.datatypes.formatting import describe_values, format_truncated, localize_value
from rulegen.expr.parsing.syntax import AstNode
from rulegen.language import _
from rulegen.model import Condition, Model, Rule, RuleSet
from rulegen.model.quality.provenance import describe_provenance
from rulegen.render.reports.consultation import describe_refused_run
from rulegen.render.reports.explanation import wording
from rulegen.render.reports.explanation.wording import format_assignments, format_short_value
from rulegen.render.sheets.rules import SheetRule, build_sheet_rule
from rulegen.templating import pad
from rulegen.text import escape_controls, measure_width
lazy from rulegen.analysis.documents import nest_columns
lazy from rulegen.analysis.explain.changes import InputChange

_MAX_ITEM_COUNT = 20
_MAX_RULE_COUNT = 20
_MAX_CITED_RULES = 8


def describe_case(case: Case, why_not: WhyNot | None) -> Iterator[str]:
    """Yield the outcome of `case`, its inputs, each decision, and the answer `why_not`."""
    model = case.model
    yield escape_controls(model.title)
    yield from describe_provenance(model)
    yield from (f"{_('Fingerprint')} {model.fingerprint}", "")
    if case.run.refused_by:
        yield from describe_refused_run(model, case.run)
    else:
        yield from format_assignments(model, {x: case.values[x] for x in model.columns.values()})
    yield from _format_section(_("The case:"), _describe_inputs(case))
    decisions = (_describe_evaluations(case.iter_evaluations(x)) for x in case.decisions)
    yield from _format_section(_("How it was decided:"), (*lines for lines in decisions))
    reasons = (
        f"{escape_controls(reason.rule)} (+{reason.points}): {_('; ').join(reason.conditions)}"
        for reason in wording.list_reasons(case)
    )
    yield from _format_section(
        _("Reasons, by the points that each adds to the lowest total:"), reasons
    )
    if why_not:
        yield from _describe_why_not(case, why_not)


def _describe_inputs(case: Case) -> Iterator[str]:
    """Yield the value of each input that is used, and then each record and each item."""
    model = case.model
    record = {x: case.values[x] for x in model.by_name if x not in model.input_columns}
    record |= {name: nest_columns(shape, case.values) for name, shape in model.shapes.items()}
    assignments, parts = describe_record([model], record)
    yield from assignments
    yield from _join_blocks(([part] for part in parts), _MAX_ITEM_COUNT)


def _format_section(heading: str, lines: Iterable[str]) -> list[str]:
    """Return `lines` under `heading`, or nothing if there are none."""
    body = [*_indent(lines)]
    return ["", heading, *body] if body else []


def _indent(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def _join_blocks(blocks: Iterable[Iterable[str]], max_count: int) -> Iterator[str]:
    """Yield the lines of the first `max_count` of `blocks`, and one more if others follow."""
    for index, block in enumerate(islice(blocks, max_count + 1)):
        yield from block if index < max_count else [_("... and more")]


def _describe_evaluations(evaluations: Iterable[Evaluation]) -> Iterator[str]:
    return _join_blocks(map(_describe_evaluation, evaluations), _MAX_ITEM_COUNT)


def _format_result_name(model: Model, title: str, item_path: str) -> str:
    name = escape_controls(title)
    if not item_path:
        return name
    return _("{inner} of {outer}", inner=name, outer=describe_path(model, item_path))


def _format_result(evaluation: Evaluation) -> str:
    """Return "rate of line 1 = 0.2"."""
    name = _format_result_name(evaluation.model, evaluation.decision.title, evaluation.path)
    step = evaluation.step
    if step is None:
        return _("{name} was not decided", name=name)
    return f"{name} = {format_short_value(step.outcome)}"


def _describe_evaluation(evaluation: Evaluation) -> Iterator[str]:
    yield _format_result(evaluation)
    lines = [*_describe_formula(evaluation)]
    if evaluation.path or lines:
        lines += _describe_operands(evaluation)
    if isinstance(body := evaluation.decision.innermost, RuleSet):
        rules = (_describe_rule(build_sheet_rule(body, rule)) for rule in evaluation.rules)
        lines += [*rule for rule in rules] or [_("No rule applies.")]
    if body.note:
        lines.append(_("Note: {note}", note=escape_controls(body.note)))
    yield from _indent(lines)
    yield from _indent(_join_blocks(_iter_call_blocks(evaluation), _MAX_ITEM_COUNT))


def _describe_formula(evaluation: Evaluation) -> Iterator[str]:
    if phrase := wording.verbalize_evaluation(evaluation):
        for line in lay_out_phrase(phrase):
            yield "  " * line.depth + "".join(span.text for span in line.spans)


def _describe_operands(evaluation: Evaluation) -> Iterator[str]:
    if values := wording.select_values(evaluation, evaluation.decision.innermost.uses):
        assignments = _("; ").join(format_assignments(evaluation.model, values))
        yield _("with {values}", values=assignments)


def _iter_call_blocks(evaluation: Evaluation) -> Iterator[list[str]]:
    for call in evaluation.calls:
        arguments = format_assignments(call.function.model, wording.select_arguments(call))
        heading = _("Function {name}", name=escape_controls(call.function.title))
        steps = _describe_evaluations(wording.iter_call_evaluations(call))
        yield [f"{heading} ({_('; ').join(arguments)})", *_indent(steps)]


def _format_rule_heading(rule: SheetRule) -> str:
    evidence = f" ({rule.evidence})" if rule.evidence else ""
    return rule.id + evidence + (f": {rule.note}" if rule.note else "")


def _describe_rule(rule: SheetRule) -> Iterator[str]:
    keywords = [_("AND") if index else _("IF") for index in range(len(rule.conditions))]
    width = max(map(measure_width, (*keywords, rule.keyword)))
    yield _format_rule_heading(rule)
    clauses = zip((*keywords, rule.keyword), (*rule.conditions, rule.outcome), strict=True)
    yield from (f"  {pad(keyword, width)} {text}" for keyword, text in clauses)


def _describe_why_not(case: Case, why_not: WhyNot) -> Iterator[str]:
    goal, model = why_not.goal, case.model
    title = model.variables[goal.name].title
    template = _("{name} includes {value}") if goal.is_membership(model) else "{name} = {value}"
    name = _format_result_name(model, title, goal.path)
    goal_text = template.format(name=name, value=localize_value(goal.value))
    if why_not.status == "already":
        yield from ("", _("In this case it already holds that {goal}.", goal=goal_text))
        return
    lines = [*_join_blocks(map(_describe_miss, why_not.missed), _MAX_ITEM_COUNT)]
    yield from ("", _("Why not {goal}?", goal=goal_text))
    yield from _indent(lines or [_("That decision was not made for this case.")])
    yield ""
    if change := why_not.change:
        if change.is_smallest:
            yield _("The smallest change that gets it:")
        else:
            yield _("A change that gets it, though a smaller one may exist:")
        yield from _indent(_describe_input_change(model, x) for x in change.inputs)
    elif why_not.status == "impossible":
        yield _("No change to the inputs that can be changed would get it.")
    else:
        yield _("No smallest change is shown, as the search was given up.")
    has_lists = any(column.lists for column in model.input_columns.values())
    if has_lists and why_not.status != "abandoned":
        yield _("Adding or removing an item was not tried.")


def _describe_miss(miss: Miss) -> Iterator[str]:
    """Yield what an evaluation gave instead, and why each rule or branch did not decide."""
    evaluation, body = miss.evaluation, miss.evaluation.decision.innermost
    yield _format_result(evaluation)
    if not isinstance(body, RuleSet):
        yield from _indent((*_describe_formula(evaluation), *_describe_operands(evaluation)))
    elif body.hit_policy in TOTAL_HIT_POLICIES:
        yield _("These rules did not apply:") if miss.rules else _("Every rule applied.")
    else:
        yield _("These rules give it:") if miss.rules else _("No rule gives it for these values.")
    rules = (_describe_missed_rule(evaluation, rule) for rule in miss.rules)
    yield from _indent(_join_blocks(rules, _MAX_RULE_COUNT))
    branches = (
        [_("One way for the formula to give it:"), *_describe_failures(evaluation, branch)]
        for branch in miss.branches
    )
    yield from _join_blocks(branches, _MAX_RULE_COUNT)


def _describe_failures(
    evaluation: Evaluation, failed: Iterable[Condition | AstNode]
) -> Iterator[str]:
    for condition in failed:
        text, values = wording.describe_failure(evaluation, condition)
        actual = _("; ").join(format_assignments(evaluation.model, values))
        template = _("Not met: {condition} (here {values})" if actual else "Not met: {condition}")
        yield "  " + template.format(condition=text, values=actual)


def _describe_missed_rule(evaluation: Evaluation, missed: MissedRule) -> Iterator[str]:
    ruleset = evaluation.decision.innermost
    assert isinstance(ruleset, RuleSet)
    rule = build_sheet_rule(ruleset, missed.rule)
    yield _format_rule_heading(rule)
    if ruleset.hit_policy in TOTAL_HIT_POLICIES:
        yield f"  {_('THEN')} {rule.outcome}"
    yield from _describe_failures(evaluation, missed.failed)
    if missed.overridden_by:
        winners = _format_rule_ids(missed.overridden_by)
        yield "  " + _("No condition fails, but it is overridden by {rules}.", rules=winners)


def _format_rule_ids(rules: Iterable[Rule]) -> str:
    return format_truncated([escape_controls(rule.id) for rule in rules], _MAX_CITED_RULES)


def _describe_input_change(model: Model, change: InputChange) -> str:
    attribute, old, new, values = change
    text = f"{describe_path(model, attribute.name)}: {localize_value(old)} → {localize_value(new)}"
    if values and (words := describe_values(attribute, values)) != localize_value(new):
        return f"{text} ({words})"
    return text
