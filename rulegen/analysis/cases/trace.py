"""Describes the steps that a record takes through a model."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rulegen.datatypes.formatting import (
    describe_result,
    format_result,
    format_runs,
    format_truncated,
)
from rulegen.expr.interpreter import evaluate
from rulegen.language import _, get_locale
from rulegen.model import Decision, ForEach, Model, Precondition, Rule, RuleSet, Task
from rulegen.model.explanation import Step
from rulegen.text import escape_controls

_MAX_CITED_RULES = 8


def trace_record(model: Model, record: Mapping[str, Any]) -> Iterator[str]:
    """Yield what each decision gives, and by which rules."""
    for name, step in model.run(record)[1].items():
        yield f"{escape_controls(name)} = {describe_step(model.decisions[name], step)}"


def compare_traces(model: Model, one: Mapping[str, Any], other: Mapping[str, Any]) -> Iterator[str]:
    """Yield each decision whose result differs between the records `one` and `other`."""
    before, after = (run_until_refused(model, record).steps for record in (one, other))
    for name in (name for name in after if name in before):
        if format_result(before[name].outcome) != format_result(after[name].outcome):
            texts = (describe_step(model.decisions[name], x[name]) for x in (before, after))
            yield f"{escape_controls(name)}: {' → '.join(texts)}"


class Run(NamedTuple):
    """The steps of a record, up to any decision or precondition that refuses it."""

    values: dict[str, Any]
    """Each input, and each result of `steps`."""
    steps: dict[str, Step]
    refused_by: Task | None = None
    reason: str = ""

    @property
    def is_gap(self) -> bool:
        """Whether it ends where no rule of a decision covers the record."""
        task = self.refused_by
        return isinstance(task, Decision) and self.reason.startswith(
            f"no rule of {task.name} covers"
        )


def run_until_refused(model: Model, record: Mapping[str, Any]) -> Run:
    values, steps = model.read_inputs(record), dict[str, Step]()
    for task in model.schedule:
        try:
            if isinstance(task, Decision):
                steps[task.name] = task.decide(values)
                values |= task.unpack_outcome(steps[task.name].outcome)
            elif not evaluate(task.formula.term, values):
                return Run(values, steps, task, task.message)
        except ValueError as error:
            return Run(values, steps, task, str(error))
    return Run(values, steps)


def describe_refusal(run: Run) -> str:
    """Return why the record of `run` is invalid."""
    task = run.refused_by
    if isinstance(task, Precondition) and not task.problem and run.reason == task.message:
        return _("This precondition fails: {formula}", formula=escape_controls(str(task.formula)))
    return escape_controls(run.reason)


def split_by_item(decision: Decision, step: Step) -> dict[str, Step]:
    """Return the step of each item of a `for_each`, by a path such as `orders[0].lines[2]`."""
    steps, source = {"": step}, ""
    for iteration in decision.iterations:
        suffix, source = iteration.source.removeprefix(source), iteration.source
        steps = {
            f"{path}{suffix}[{index}]": Step(*entries)
            for path, outer in steps.items()
            for index, entries in enumerate(zip(*outer[: 3 if decision.rules else 1], strict=True))
        }
    return steps


def describe_step(decision: Decision, step: Step) -> str:
    """Return "3, by A2 (points.tsv:3) and J1 (points.tsv:7)"."""
    if isinstance(decision, ForEach):
        fields = step if decision.rules else (step.outcome,)
        items = (Step(*entries) for entries in zip(*fields, strict=True))
        texts = format_runs(describe_step(decision.body, item) for item in items)
        return f"[{('; ' if decision.rules else ', ').join(texts)}]"
    if not isinstance(decision, RuleSet):
        return describe_result(step.outcome)
    rules = [format_rule_reference(decision, decision.by_id[rule]) for rule in step.rules]
    references = format_truncated(rules, _MAX_CITED_RULES) or _("no rule")
    return _("{outcome}, by {rules}", outcome=describe_result(step.outcome), rules=references)


def format_rule_reference(ruleset: RuleSet, rule: Rule) -> str:
    """Return the id of `rule`, and outside a locale its file and line as an editor takes them."""
    has_location = rule.line and not get_locale()
    return escape_controls(rule.id + (f" ({ruleset.source}:{rule.line})" if has_location else ""))
