"""Writes a Diff as text for a terminal, as Markdown for a pull request, or as JSON."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

from rulegen.analysis.diff.results import Change, DataSummary, Diff, Edit, InputChange, MovedId
from rulegen.datatypes.cell_syntax import format_cell, quote
from rulegen.datatypes.formatting import (
    format_count,
    format_record,
    format_truncated,
    join_conditions,
)
from rulegen.datatypes.numbers import to_int_if_integral
from rulegen.expr.arithmetic import snap_to_decimal
from rulegen.language import _
from rulegen.templating import render
from rulegen.text import escape_controls

_CHANGE_KEYS = "old", "new", "gap", "example", "through", "rows"
_CALENDAR_KINDS = {"calendar", "holidays", "weekend"}
_EDIT_KEYS = "effect", "example", "through", "rows"


class ChangeEntry(NamedTuple):
    """A change in words. All but `example` and `through` is true of every row that it counts."""

    when: str
    outcomes: Sequence[str]
    """The old and the new one. A kind of change states in `when` what its rows share."""
    example: str
    rows: int | None
    through: tuple[str, ...]


class EditEntry(NamedTuple):
    """An edit in words."""

    edit: Edit
    title: str
    effect: str
    example: str


class EditGroup(NamedTuple):
    """The edits of one decision, or those of the model, of its inputs or of its requirements."""

    title: str
    entries: Sequence[EditEntry]
    omitted: str
    """A sentence on the edits of rules that are not among `entries`, if there are any."""


def render_report(diff: Diff, max_count: int | None, is_markdown: bool) -> str:
    """Return `diff` with at most `max_count` changes, and rules of each decision."""
    return render("diff.md.j2" if is_markdown else "diff.txt.j2", **make_context(diff, max_count))


def make_json(diff: Diff) -> dict[str, Any]:
    """Return the whole diff as plain values. A region is a table cell for each column."""
    return {
        "ok": not diff,
        "changes": [*map(_make_change_json, diff.changes)],
        "complete": diff.complete,
        "inputs": [*map(_make_input_json, diff.inputs)],
        "decisions": [_make_edit_json(edit) for edit in diff.edits if not _is_declaration(edit)],
        "declarations": [_make_edit_json(edit) for edit in diff.edits if _is_declaration(edit)],
        "moved_ids": diff.moved_ids,
        "outcomes": diff.outcomes,
        "notes": diff.notes,
        "data": diff.data,
    }


def _make_change_json(change: Change) -> dict[str, Any]:
    cells = {c.attribute.name: format_cell(c.attribute, c.values) for c in change.conditions}
    return {
        "when": _describe_cases(change),
        "region": cells if change.is_exact else None,
        "within": cells,
        **{key: getattr(change, key) for key in _CHANGE_KEYS},
    }


def _make_input_json(change: InputChange) -> dict[str, Any]:
    return {
        "attribute": change.attribute,
        "accepted_by": change.accepted_by,
        "values": change.description,
        "rows": change.rows,
        **({"example": change.example} if change.example else {}),
    }


def _is_declaration(edit: Edit) -> bool:
    return edit.function is None and edit.kind in {"model", "input", "requirement"}


def _make_edit_json(edit: Edit) -> dict[str, Any]:
    old, new = (v and {"rule": v.rule, "lines": v.lines} for v in (edit.old, edit.new))
    common = {"kind": edit.kind, "subject": edit.subject, "old": old, "new": new}
    if _is_declaration(edit):
        return common
    if edit.function is not None:
        common["function"] = edit.function
    return {"decision": edit.decision, **common, **{key: getattr(edit, key) for key in _EDIT_KEYS}}


def make_context(diff: Diff, max_count: int | None) -> dict[str, Any]:
    """Return the template context of every format, with lists cut to `max_count` items."""
    shown = diff.changes[:max_count]
    return {
        "summary": [*_summarize(diff), *(_describe_data(diff, diff.data) if diff.data else ())],
        "counted": format_count,
        "changes": [_make_change_entry(diff, change) for change in shown],
        "omitted": _describe_omitted(len(diff.changes) - len(shown)),
        "groups": [*_group_edits(diff.edits, max_count)],
        "legend": [*_explain_counts(diff)],
        "inputs": [*map(_describe_input, diff.inputs), *diff.outcomes],
        "notes": [*_describe_moved_ids(diff.moved_ids, max_count), *diff.notes],
    }


def _describe_moved_ids(moved_ids: Sequence[MovedId], max_count: int | None) -> Iterator[str]:
    for (function, decision), group in groupby(moved_ids, lambda x: (x.function, x.decision)):
        moves = [escape_controls(f"{moved.old} → {moved.new}") for moved in group]
        yield _(
            "Rule ids moved in {name}: {moves}.",
            name=escape_controls(
                decision if function in {None, decision} else f"{function}.{decision}"
            ),
            moves=format_truncated(moves, max_count or len(moves)),
        )
    if moved_ids:
        yield _(
            "Read a logged rule id with the model whose fingerprint was logged with it. In a "
            "written table, an `id` column keeps each id with its row."
        )


def _describe_omitted(count: int) -> str:
    return _("... and {n} more. `--all` lists them.", n=f"{count:,}") if count else ""


def _summarize(diff: Diff) -> Iterator[str]:
    if diff.changes:
        if region_count := sum(change.is_exact for change in diff.changes):
            regions = format_count(region_count, "region")
            yield _("Decisions differ in {regions} of inputs.", regions=regions)
        if kind_count := len(diff.changes) - region_count:
            kinds = format_count(kind_count, "kind")
            yield _("The outcome differs: {kinds} of change.", kinds=kinds)
    elif diff.is_abandoned:
        yield _("The outcome differs for some rows of the data.")
    elif not diff.compared:
        yield _("The two models have no outcome in common.")
    elif diff.outcomes:
        yield _("No outcome that is compared differs on any input that both models accept.")
    elif diff:
        yield _("No decision differs on any input that both models accept.")
    else:
        yield _("No difference: both models decide every input alike.")
    if diff.is_abandoned:
        yield _("They may differ elsewhere too, as the search was given up.")
    elif not diff.complete:
        yield _("They differ elsewhere too, in more ways than can be listed.")


def _describe_data(diff: Diff, data: DataSummary) -> Iterator[str]:
    if diff.compared or data.changed:
        yield _(
            "Decided differently: {changed} of {rows} in {file}{share}.",
            changed=f"{data.changed:,}",
            rows=format_count(data.rows, "row"),
            file=escape_controls(data.file),
            share=f" ({data.changed / data.rows:.1%})" if data.changed else "",
        )
    if data.newly_refused:
        rows = format_count(data.newly_refused, "row")
        yield _("Newly refused: {rows} that only the old model accepts.", rows=rows)
    if data.newly_accepted:
        rows = format_count(data.newly_accepted, "row")
        yield _("Newly accepted: {rows} that only the new model accepts.", rows=rows)
    if undecided := data.skipped - data.newly_refused - data.newly_accepted:
        rows = format_count(undecided, "row")
        yield _("Not compared: {rows} that both models refuse.", rows=rows)
    for name, (old_total, new_total) in data.totals.items():
        formats = diff.number_formats[name] if old_total % 1 or new_total % 1 else ()
        places = max((number_format.decimal_count for number_format in formats), default=0)
        before, after = (_format_total(total, "", places) for total in (old_total, new_total))
        increase = to_int_if_integral(snap_to_decimal(new_total - old_total, old_total))
        difference = _format_total(increase, "+", places)
        change = f"{before} → {after} ({difference})"
        if data.newly_refused or data.newly_accepted or any(c.rows and c.gap for c in diff.changes):
            template = _("Total {name}, of the rows that both models decide: {change}.")
        else:
            template = _("Total {name}: {change}.")
        yield template.format(name=escape_controls(name), change=change)


def _format_total(total: float, sign: str, decimal_count: int) -> str:
    """Return `total` with all its digits, and zeros up to `decimal_count` decimals."""
    value = Decimal(repr(total))
    exponent = value.as_tuple().exponent
    own_count = -exponent if isinstance(exponent, int) else 0
    return f"{value:{sign},.{max(own_count, decimal_count)}f}"


def _explain_counts(diff: Diff) -> Iterator[str]:
    if not diff.data:
        return
    if sum(edit.rows or 0 for edit in diff.edits) > diff.data.changed - diff.data.unattributed:
        yield _("A row that several edits affect counts for each of them.")
    if diff.data.unattributed:
        rows = format_count(diff.data.unattributed, "row")
        yield _("Decided differently, but not traced to one rule or formula: {rows}.", rows=rows)


def _group_edits(edits: Sequence[Edit], max_count: int | None) -> Iterator[EditGroup]:
    """Yield the groups. Of over `max_count` edited rules, those with most rows are shown."""
    for (heading, _decision), members in groupby(edits, _get_group_key):
        group = [*members]
        rules = [index for index, edit in enumerate(group) if edit.kind == "rule"]
        rules.sort(key=lambda index: -(group[index].rows or 0))
        omitted = {*rules[max_count:]} if max_count is not None else set()
        entries = [_make_edit_entry(e) for index, e in enumerate(group) if index not in omitted]
        yield EditGroup(heading, entries, _describe_omitted(len(omitted)))


def _get_group_key(edit: Edit) -> tuple[str, str | None]:
    """Return the title of the group of `edit`, and what tells apart groups of one title."""
    if edit.function is not None:
        return _("Function {name}", name=escape_controls(edit.function)), None
    if edit.kind in _CALENDAR_KINDS:
        return _("Calendar {name}", name=escape_controls(edit.subject)), None
    titles = {
        "model": _("Model"),
        "input": _("Inputs"),
        "requirement": _("Requirements"),
        "precondition": _("Preconditions"),
    }
    return titles.get(edit.kind) or escape_controls(edit.decision or ""), edit.decision


def _make_edit_entry(edit: Edit) -> EditEntry:
    name = escape_controls(edit.decision or "")
    title = "" if edit.kind in _CALENDAR_KINDS else edit.subject
    if edit.function is not None and edit.decision not in {None, edit.function}:
        title = ": ".join(filter(None, (name, title)))
    subject = title or name
    if subject and edit.old is None:
        title = _("{name} is new", name=subject)
    elif subject and edit.new is None:
        title = _("{name} is gone", name=subject)
    return EditEntry(edit, title, _describe_effect(edit), format_record(edit.example or {}))


def _describe_effect(edit: Edit) -> str:
    if not edit.is_logic:
        return ""
    if edit.effect == "masked" and edit.decision is None:
        return _("This is masked downstream: by itself, it changes a result but no outcome.")
    if edit.effect == "masked":
        template = _("This is masked downstream: by itself, it changes {name} but no outcome.")
        return template.format(name=escape_controls(edit.decision or ""))
    if edit.effect == "joint":
        return _("This may change an outcome together with other edits.")
    if edit.effect == "cancelled":
        return _("By itself this would change an outcome, but other edits cancel that.")
    if edit.effect == "none":
        return _("This changes no result for any input that both models accept.")
    if edit.rows or (edit.rows == 0 and edit.effect == "unknown" and edit.kind != "settings"):
        rows = format_count(edit.rows, "row")
        return _("This changes the outcome of {rows} of the data.", rows=rows)
    if edit.rows == 0 and edit.effect == "matters":
        return _("This changes the outcome of some inputs, but of no row of the data.")
    if edit.effect == "matters":
        return _("This changes the outcome of some inputs.")
    return _("The effect of this edit alone is not known.")


def _describe_cases(change: Change) -> str:
    conditions = join_conditions([*map(str, change.conditions)])
    if conditions and not change.is_exact:
        conditions = _("{conditions}, in some cases", conditions=conditions)
    return ": ".join(filter(None, (conditions, change.kind))) or _("always")


def _make_change_entry(diff: Diff, change: Change) -> ChangeEntry:
    outcomes = []
    if change.kind is None:
        for quoted in (False, True):
            outcomes = [_describe_outcome(diff, change, side, quoted) for side in (0, 1)]
            if outcomes[0] != outcomes[1]:
                break
    example = format_record(change.example)
    return ChangeEntry(_describe_cases(change), outcomes, example, change.rows, change.through)


def _describe_outcome(diff: Diff, change: Change, side_index: int, quoted: bool) -> str:
    """Return the old (0) or the new (1) outcome, several by name. Quotes tell "1" from 1."""
    if change.gap == ("old", "new")[side_index]:
        return f"({_('no rule')})"
    result = (change.old, change.new)[side_index]
    values = result if isinstance(result, dict) else {diff.outcome_names[0]: result}
    texts = {
        name: escape_controls(quote(value))
        if quoted and isinstance(value, str)
        else diff.number_formats[name][side_index].format_value(value)
        for name, value in values.items()
    }
    if len(texts) == 1:
        return texts[diff.outcome_names[0]]
    return ", ".join(f"{escape_controls(name)} = {text}" for name, text in texts.items()) or "…"


def _describe_input(change: InputChange) -> str:
    text = str(change) if change.rows is None else f"{change} ({format_count(change.rows, 'row')})"
    if change.example:
        return _("{change}, for example {case}", change=text, case=format_record(change.example))
    return text
