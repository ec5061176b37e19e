"""Describes the steps in which two models differ for one record."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rulegen.analysis.cases.trace import (
    Run,
    describe_refusal,
    format_rule_reference,
    run_until_refused,
    split_by_item,
)
from rulegen.analysis.diff.formatting import NumberFormat, get_number_format, quote_numeral
from rulegen.analysis.verbalizer import describe_path
from rulegen.datatypes.cell_syntax import quote
from rulegen.datatypes.formatting import (
    describe_result,
    format_count,
    format_list,
    format_result,
    join_entries,
    localize_value,
)
from rulegen.language import _
from rulegen.model import Decision, Model, RuleSet
from rulegen.model.explanation import Step
from rulegen.text import escape_controls

_MAX_CITED_RULES = 8
_MAX_WHOLE_LIST = 4
_MAX_TRACED_ITEMS = 3


def trace_difference(
    old: Model, new: Model, decision_pairs: Sequence[tuple[str, str]], record: Mapping[str, Any]
) -> Iterator[str]:
    """Yield a line for each of `decision_pairs` that gives `record` two different results.

    A decision that refuses `record` has a line even if the other model does not reach it.
    """
    runs = run_until_refused(old, record), run_until_refused(new, record)
    old_steps, new_steps = map(_get_steps, runs)
    reached = [(a, b) for a, b in decision_pairs if a in old_steps and b in new_steps]
    for old_name, new_name in reached:
        old_side = old, old.decisions[old_name], old_steps[old_name]
        yield from _compare_steps(old_side, (new, new.decisions[new_name], new_steps[new_name]))
    for index, run in enumerate(runs):
        if isinstance(task := run.refused_by, Decision) and run.is_gap:
            if all(pair[index] != task.name for pair in reached):
                yield f"{escape_controls(task.title)}: ({_('no rule')})"
        elif run.refused_by:
            yield describe_refusal(run)


def _get_steps(run: Run) -> dict[str, Step | None]:
    """Return each decision's step, and None for a decision in whose gap the record is."""
    if isinstance(run.refused_by, Decision) and run.is_gap:
        return {**run.steps, run.refused_by.name: None}
    return {**run.steps}


def _compare_steps(*sides: tuple[Model, Decision, Step | None]) -> Iterator[str]:
    """Yield a line if the old and the new step differ, or one for each of a few items that do."""
    (old, before, old_step), (new, after, new_step) = sides
    name = escape_controls(after.title)
    pairs = {name: (old_step, new_step)}
    if old_step and new_step and after.iterations:
        old_items, new_items = split_by_item(before, old_step), split_by_item(after, new_step)
        if old_items.keys() == new_items.keys():
            before, after = before.innermost, after.innermost
            pairs = {
                describe_path(new, f"{p}.{after.name}"): (old_items[p], x)
                for p, x in new_items.items()
            }
    changed = [key for key, (a, b) in pairs.items() if _get_result_key(a) != _get_result_key(b)]
    for key in changed[:_MAX_TRACED_ITEMS]:
        one, other = pairs[key]
        texts = _describe_step(old, before, one, other), _describe_step(new, after, other, one)
        yield f"{key}: {' → '.join(texts)}"
    if elided := changed[_MAX_TRACED_ITEMS:]:
        yield _(
            "{name} differs for {items} more", name=name, items=format_count(len(elided), "item")
        )


def _get_result_key(step: Step | None) -> tuple[str, bool] | None:
    """Return a key that tells "1" from 1, and 1 from true."""
    return None if step is None else (format_result(step.outcome), isinstance(step.outcome, str))


def _describe_step(model: Model, decision: Decision, step: Step | None, other: Step | None) -> str:
    """Return `step` in words. Of many rules, those that give what `other` gives are elided."""
    if step is None:
        return f"({_('no rule')})"
    if isinstance(step.outcome, tuple) and not isinstance(decision, RuleSet):
        return describe_result(step.outcome)
    formats = [get_number_format(model, result.name) for result in decision.results]
    is_retyped = other is not None and not isinstance(other.outcome, str | None)
    text = (is_retyped and quote_numeral(step.outcome)) or _format_row(formats, step.outcome)
    if is_retyped and other and step.outcome == localize_value(other.outcome):
        text = escape_controls(quote(step.outcome))
    if not isinstance(decision, RuleSet):
        return text
    start, stop = _find_differing_range(step.parts, other.parts if other else ())
    before = ["…"] if 0 < start < stop else []
    after = ["…"] if stop < len(step.parts) or 0 < start == stop else []
    if decision.hit_policy == "collect":
        items = [_format_row(formats, part) for part in step.parts[start:stop]]
        text = ", ".join([*before, *items, *after]) if before or after else join_entries(items)
    rules = [format_rule_reference(decision, decision.by_id[key]) for key in step.rules[start:stop]]
    if elided_count := len(step.rules) - len(rules[:_MAX_CITED_RULES]):
        rules[_MAX_CITED_RULES:] = [format_count(elided_count, "more rule" if rules else "rule")]
    cited_rules = format_list(rules, "and") or _("no rule")
    return _("{outcome}, by {rules}", outcome=text, rules=cited_rules)


def _find_differing_range(parts: Sequence[Any], others: Sequence[Any]) -> tuple[int, int]:
    """Return the start and stop of `parts` without the ends that `others` has, if one is long."""
    if max(len(parts), len(others)) <= _MAX_WHOLE_LIST:
        return 0, len(parts)
    start, stop, other_stop = 0, len(parts), len(others)
    while start < min(stop, other_stop) and parts[start] == others[start]:
        start += 1
    while start < min(stop, other_stop) and parts[stop - 1] == others[other_stop - 1]:
        stop, other_stop = stop - 1, other_stop - 1
    return start, stop


def _format_row(formats: Sequence[NumberFormat], row: Any) -> str:
    """Return one value, or a named tuple with a value for each of `formats`."""
    if not (fields := getattr(row, "_fields", None)):
        return formats[0].format_value(row)
    columns = zip(fields, formats, row, strict=True)
    return f"({', '.join(f'{name} = {form.format_value(x)}' for name, form, x in columns)})"
