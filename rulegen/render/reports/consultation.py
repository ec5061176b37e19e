"""Words a consultation: its questions, their reasons, and its conclusions as lines or as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace

from rulegen.analysis.cases.trace import (
    Run,
    describe_refusal,
    describe_step,
    format_rule_reference,
    split_by_item,
)
from rulegen.analysis.consult.consultation import Consultation
from rulegen.analysis.consult.results import Conclusions, Counterfactual
from rulegen.analysis.consult.unrolling import get_presence_key, get_record_path
from rulegen.analysis.verbalizer import describe_path, describe_record, verbalize_condition
from rulegen.datatypes import Attribute, formatting
from rulegen.datatypes.formatting import describe_domain, format_list, format_value
from rulegen.datatypes.shapes import iter_columns
from rulegen.datatypes.types import BOOLEAN, CATEGORY
from rulegen.expr.scopes.iteration import resolve_item_name
from rulegen.language import _, is_english
from rulegen.model import Decision, FormulaDecision, Model, Precondition, Rule, RuleSet, SingleHit
from rulegen.model.explanation import Step
from rulegen.model.quality.provenance import format_evidence
from rulegen.render.sheets.rules import format_result
from rulegen.templating import pad
from rulegen.text import escape_controls, measure_width

_MAX_RULE_COUNT = 5
_MAX_ITEM_COUNT = 50


def describe_question(attribute: Attribute, is_numbered: bool) -> Iterator[str]:
    """Yield the question for `attribute`, and the answers that it takes."""
    yield escape_controls(attribute.question or _("What is {name}?", name=attribute.title))
    if is_numbered:
        yield from (f"  {n}. {format_value(value)}" for n, value in enumerate(attribute.values, 1))
        if attribute.optional:
            yield f"  {_('or blank')}"
        return
    if attribute.type is BOOLEAN:
        answers = _("yes or no")
    elif attribute.unknown == "other" and attribute.values:
        listed = describe_domain(Attribute(attribute.name, CATEGORY, attribute.values))
        answers = _("{values}, or any other text", values=listed)
    else:
        answers = describe_domain(replace(attribute, optional=False))
    yield "  " + (_("{values}, or blank", values=answers) if attribute.optional else answers)


def explain_question(case: Consultation, attribute: Attribute) -> Iterator[str]:
    """Yield the rules of the outcome that test `attribute`, or else its path to the outcome."""
    name = case.find_slot(attribute.name)[1].path
    title, path = escape_controls(attribute.title), case.find_path(name)
    match path:
        case [RuleSet() as table]:
            if rules := [*islice(case.list_open_rules(table, name), _MAX_RULE_COUNT + 1)]:
                yield _("These rules can still decide, and test {name}:", name=title)
                yield from _describe_rules(table, rules)
                return
    yield _("{name} can still change the outcome:", name=title)
    shape = case.model.shapes.get(name, name)
    arguments = variables = {column.name for column in iter_columns(shape)}
    for decision in path:
        if decision.name in case.original.decisions:
            yield f"  {_describe_use(decision, arguments)}"
        arguments = {result.name for result in decision.results}
    for precondition in case.model.preconditions:
        needed = case.model.collect_dependencies(precondition.formula.names)
        if not precondition.problem and not needed.isdisjoint(variables):
            formula = escape_controls(str(precondition.formula))
            yield "  " + _("It bears on the precondition {formula}", formula=formula)


def _describe_use(decision: Decision, arguments: set[str]) -> str:
    """Return how `decision` uses one of the variables `arguments`."""
    argument = escape_controls(next(name for name in decision.uses if name in arguments))
    target, body = escape_controls(decision.name), decision.innermost
    if isinstance(body, FormulaDecision):
        target += f" = {format_value(body.formula)}"
    line = _("{name} goes into {decision}", name=argument, decision=target)
    if not isinstance(body, RuleSet):
        return line
    names = {x for x in body.uses if resolve_item_name(decision.iterations, x) in arguments}
    readers = (rule for rule in body.rules if names & {*body.iter_dependencies(rule)})
    return _cite_rules(line, [format_rule_reference(body, rule) for rule in readers], "and")


def describe_conclusions(case: Consultation, conclusions: Conclusions) -> Iterator[str]:
    """Yield the outcome, the rules and steps that gave it, and what would decide otherwise."""
    model, table = case.model, case.model.owners[case.model.final[0]]
    yield from _describe_outcome(case, conclusions)
    names = [
        x for x in case.original.decisions if x in conclusions.steps or x in conclusions.item_steps
    ]
    unexplained = {*names}
    if conclusions.is_settled and conclusions.rule_ids and isinstance(table, SingleHit):
        rules = [table.by_id[rule_id] for rule_id in conclusions.rule_ids]
        yield ""
        yield _("One of these rules decides, all alike:" if rules[1:] else "The rule that decided:")
        yield from _describe_rules(table, rules)
        unexplained.discard(table.name)
    if unexplained:
        yield from ("", _("Conclusions on the way:"))
        yield from (
            f"  {line}" for name in names for line in _describe_steps(case, conclusions, name)
        )
    if other := conclusions.counterfactual:
        yield ""
        if other.is_smallest:
            yield _("The smallest change that decides otherwise:")
        else:
            yield _("A change that decides otherwise, though a smaller one may exist:")
        yield "  " + _describe_counterfactual(model, other)
    elif conclusions.search == "finished":
        yield from ("", _("No answers that can be changed would decide otherwise."))
    elif conclusions.search == "abandoned":
        yield from ("", _("No smallest change is shown, as the search was given up."))
    elif conclusions.is_settled:
        yield from ("", _("No smallest change is shown, as no outcome is a label."))
    has_lists = any(column.lists for column in case.original.input_columns.values())
    if has_lists and conclusions.search == "finished":
        yield _("Removing an item, or adding one to a list that has ended, was not tried.")


def _describe_steps(case: Consultation, conclusions: Conclusions, name: str) -> Iterator[str]:
    """Yield what the decision `name` gave, and under `for_each` the rules of each settled item."""
    decision, step = case.model.decisions[name], conclusions.steps.get(name)
    is_answered = name in case.answered_decisions
    items = conclusions.item_steps.get(name, {})
    if step and is_answered and decision.iterations and decision.rules:
        items = split_by_item(decision, step)
    if step and (step.rules or is_answered) and not decision.iterations:
        yield f"{escape_controls(decision.title)} = {describe_step(decision, step)}"
    elif step:
        yield f"{escape_controls(decision.title)} = {formatting.describe_result(step.outcome)}"
    if step and not decision.rules:
        return
    indent = "  " if step else ""
    for path, item_step in islice(items.items(), _MAX_ITEM_COUNT):
        text = describe_step(decision.innermost, item_step)
        yield f"{indent}{describe_path(case.original, f'{path}.{name}')} = {text}"
    if len(items) > _MAX_ITEM_COUNT:
        yield f"{indent}{_('... and more')}"


def describe_refused_run(model: Model, run: Run | None) -> Iterator[str]:
    """Yield why `model` gives no outcome. Without a `run`, the cause is a gap."""
    if run is None or run.is_gap:
        yield _("No rule covers the case.")
        if run and isinstance(run.refused_by, Decision) and run.refused_by.iterations:
            yield f"  {escape_controls(run.reason)}"
        return
    yield from (_("The case is not valid."), f"  {describe_refusal(run)}")
    if isinstance(precondition := run.refused_by, Precondition) and not precondition.problem:
        words = verbalize_condition(model, precondition.formula)
        yield "  " + _("It requires that {condition}.", condition=str(words))
        if precondition.note:
            yield "  " + _("Note: {note}", note=escape_controls(precondition.note))


def _list_unknown(case: Consultation) -> list[str]:
    """Return the paths for which the answer was "don't know"."""
    skipped = (name for name in case.asked if name not in case.answers)
    slots = [*slots for slots in case.unrolling.slots.values()]
    paths = {
        get_presence_key(slot.next_item) if slot.next_item else slot.path: slot.path
        for slot in slots
    }
    return [path for name in skipped if (path := paths.get(name) or get_record_path(name))]


def _get_input_title(model: Model, name: str) -> str:
    return escape_controls(model.by_name[name].title if name in model.by_name else name)


def _describe_outcome(case: Consultation, conclusions: Conclusions) -> Iterator[str]:
    model = case.model
    if conclusions.record is None:
        yield from describe_refused_run(case.original, conclusions.refusal)
        return
    titles = [_get_input_title(model, name) for name in _list_unknown(case)]
    unknown = format_list(titles, "and") or _("the other inputs")
    listed = {*candidate.values for candidate in conclusions.candidates}
    for heading, value in _compute_columns(model, conclusions.record).items():
        if heading not in conclusions.open_columns:
            yield _format_columns(model, {heading: value})
        elif heading not in listed:
            title = _get_title(model, heading)
            yield _("Without {names}, {name} is still open", names=unknown, name=title)
    if listed:
        yield _("Without {names}, these outcomes are still possible:", names=unknown)
    for values, ids in conclusions.candidates:
        yield "  " + _cite_rules(_format_columns(model, values), [*map(escape_controls, ids)], "or")
    if conclusions.may_be_refused and model.preconditions:
        yield _("Depending on {names}, the case may be refused.", names=unknown)
    elif conclusions.may_be_refused:
        yield _("Depending on {names}, no rule may cover the case.", names=unknown)


def _describe_rules(table: RuleSet, rules: Sequence[Rule]) -> Iterator[str]:
    width = max(map(measure_width, (_("IF"), _("AND"), _("THEN"))))
    for rule in rules[:_MAX_RULE_COUNT]:
        source = f" ({evidence})" if (evidence := format_evidence(rule)) else ""
        note = f": {escape_controls(rule.note)}" if rule.note else ""
        yield f"  {escape_controls(rule.id)}{source}{note}"
        for index, condition in enumerate(rule.conditions):
            yield f"    {pad(_('AND') if index else _('IF'), width)} {condition}"
        keyword = _("THEN") if rule.conditions else _("ELSE")
        yield f"    {pad(keyword, width)} {format_result(table, rule.result)}"
    if len(rules) > _MAX_RULE_COUNT:
        yield f"  {_('... and more')}"


def _cite_rules(text: str, references: Sequence[str], conjunction: str) -> str:
    rules = formatting.format_truncated(references, _MAX_RULE_COUNT, conjunction)
    return _("{outcome}, by {rules}", outcome=text, rules=rules) if references else text


def _describe_counterfactual(model: Model, other: Counterfactual) -> str:
    def describe_inputs(names: Sequence[str], template: str) -> Iterator[str]:
        for name in (name for name in names if name in model.shapes):
            yield from chain(*describe_record([model], {name: other.record[name]}))
        for attribute in (model.by_name[name] for name in names if name not in model.shapes):
            values = formatting.localize_value(other.record[attribute.name])
            if other.region and not is_english():
                yield attribute.describe(other.region[attribute.name])
                continue
            if other.region:
                values = formatting.describe_values(attribute, other.region[attribute.name])
            yield template.format(name=escape_controls(attribute.title), values=values)

    changes = _(" and ").join(describe_inputs(other.changed, _("{name} were {values}")))
    if facts := _(" and ").join(describe_inputs(other.assumed, _("{name} is {values}"))):
        changes = _("{changes}, given that {facts}", changes=changes, facts=facts)
    columns = _compute_columns(model, other.record)
    if not other.region:  # The other columns can depend on inputs that are not assumed.
        labels = {name for name, static_type in model.static_types.items() if static_type.is_label}
        columns = {heading: x for heading, x in columns.items() if model.columns[heading] in labels}
    outcome = _format_columns(model, columns)
    if other.region and (rule_id := model.explain(other.record).rule):
        outcome += f" ({escape_controls(rule_id)})"
    return _("If {changes}: {outcome}", changes=changes, outcome=outcome)


def _compute_columns(model: Model, record: Mapping[str, Any]) -> dict[str, Any]:
    values = model.run(record)[0]
    return {heading: values[name] for heading, name in model.columns.items()}


def _get_title(model: Model, heading: str) -> str:
    result = model.variables.get(model.columns[heading])
    return escape_controls((result and result.label) or heading)


def _format_columns(model: Model, values: Mapping[str, Any]) -> str:
    texts = (f"{_get_title(model, h)} = {formatting.describe_result(x)}" for h, x in values.items())
    return ", ".join(texts)


def make_json(case: Consultation, conclusions: Conclusions) -> dict[str, Any]:
    """Return the conclusions as plain values."""
    model, record, other = case.model, conclusions.record, conclusions.counterfactual
    candidates = [candidate.values for candidate in conclusions.candidates]
    return {
        "ok": record is not None,
        "answers": case.unrolling.nest_record(case.scalar_answers),
        "unknown": _list_unknown(case),
        "outcome": _to_json(model.classify(record or {})) if conclusions.is_settled else None,
        "possible": {
            heading: [*dict.fromkeys(values[heading] for values in candidates if heading in values)]
            for heading in conclusions.open_columns
        },
        "may_be_refused": conclusions.may_be_refused,
        "rules": conclusions.rule_ids,
        "steps": {
            name: _make_step_json(step)
            for name, step in conclusions.steps.items()
            if name in case.original.decisions
        },
        **_make_document_json(case, conclusions),
        "otherwise": other
        and {
            "outcome": _to_json(model.classify(other.record)),
            "rule": model.explain(other.record).rule,
            "changed": {name: other.record[name] for name in other.changed},
            "assumed": {name: other.record[name] for name in other.assumed},
            "conditions": other.region
            and [model.by_name[n].describe(other.region[n]) for n in other.changed + other.assumed],
            "example": case.unrolling.nest_record(other.record),
            "is_smallest": other.is_smallest,
        },
    }


def _make_document_json(case: Consultation, conclusions: Conclusions) -> dict[str, Any]:
    """Return the keys `items` and `refusal`, where they apply."""
    result: dict[str, Any] = {}
    if conclusions.item_steps:
        result["items"] = {
            name: {path: _make_step_json(step) for path, step in steps.items()}
            for name, steps in conclusions.item_steps.items()
        }
    if conclusions.refusal:
        result["refusal"] = conclusions.refusal.reason
    return result


def _make_step_json(step: Step) -> dict[str, Any]:
    return {"outcome": _to_json(step.outcome), "rules": step.rules}


def _to_json(value: Any) -> Any:
    """Return `value` with each named tuple as a mapping."""
    if hasattr(value, "_asdict"):
        return {name: _to_json(item) for name, item in value._asdict().items()}
    return [*map(_to_json, value)] if isinstance(value, tuple) else value
