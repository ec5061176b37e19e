"""Renders the change sheet: an HTML page to sign, with the edits and the records they affect."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from rulegen.analysis.diff.results import Diff, Edit, Version
from rulegen.analysis.notation import get_source_layout
from rulegen.analysis.verbalizer import describe_record, verbalize_condition
from rulegen.language import _
from rulegen.model import Decision, Model
from rulegen.model.quality.provenance import format_evidence
from rulegen.render.reports.diff import EditEntry, EditGroup, make_context
from rulegen.render.sheets.page.html import build_content_policy, build_page_style
from rulegen.render.sheets.sections.decisions import describe_evaluation, format_title
from rulegen.render.sheets.sections.formulas import describe_decision_formulas
from rulegen.render.sheets.sections.grid import build_rule_grid
from rulegen.templating import render
from rulegen.text import escape_controls

_MARK = Markup("<mark>{}</mark>")
_MAX_WHOLLY_MARKED_LENGTH = 40
_TOKEN = re.compile(r"\s*(?:[\w.]+|[^\w.\s]+)|\s+")


class Cell(NamedTuple):
    """One version of what was edited."""

    heading: str
    lines: tuple[str, ...]
    words: tuple[str, ...] = ()
    """Its formulas in words."""


class Row(NamedTuple):
    """An edit. It lacks one cell where something is new or gone."""

    old: Cell | None
    new: Cell | None
    entry: EditEntry


class Section(NamedTuple):
    title: str
    rows: list[Row]
    remarks: list[str]


def render_change_sheet(
    old: Model, new: Model, diff: Diff, max_count: int | None, language: str
) -> str:
    """Return the page, with lists cut to `max_count` items. `language` must be the active one."""
    style = build_page_style(f"{old.fingerprint} → {new.fingerprint}", render("change.css"))
    context = make_context(diff, max_count)
    return render(
        "change.html.j2",
        **context,
        diff=diff,
        add_breaks=_add_breaks,
        describe_record=partial(describe_record, (old, new)),
        mark_lines=_mark_lines,
        title=escape_controls(new.title),
        versions=[
            (escape_controls(m.title), escape_controls(m.source), m.fingerprint) for m in (old, new)
        ],
        sections=[_make_section(old, new, group) for group in context["groups"]],
        language=language,
        style=style,
        policy=build_content_policy(style),
    )


def _add_breaks(text: str) -> Markup:
    """Return `text` with a line break allowed between `=` or `,` and a letter, not in the word."""
    return Markup("<wbr>").join(re.split(r"(?<=[=,])(?=[^\W\d])", text))


def _mark_lines(cell: Cell, other: Cell | None) -> Iterator[Markup]:
    """Yield the lines of `cell` as HTML, with what `other` lacks marked."""
    unmatched = [line for line in other.lines if line not in cell.lines] if other else []
    for line in cell.lines:
        if other is None or line in other.lines:
            yield _add_breaks(line)
        elif len(line) > _MAX_WHOLLY_MARKED_LENGTH and unmatched:
            yield _mark_tokens(line, max(unmatched, key=lambda x: _count_shared_tokens(line, x)))
        else:
            yield _MARK.format(_add_breaks(line))


def _count_shared_tokens(line: str, other_line: str) -> int:
    return len({*_TOKEN.findall(line)} & {*_TOKEN.findall(other_line)})


def _mark_tokens(line: str, other_line: str) -> Markup:
    """Return `line` as HTML, with a mark on the tokens that differ and beside any deletion."""
    tokens, other_tokens = (_TOKEN.findall(text) for text in (line, other_line))
    marked: set[int] = set()
    for tag, start, stop, *_other in SequenceMatcher(None, tokens, other_tokens).get_opcodes():
        if tag != "equal":
            marked.update(range(start, stop) or [max(start - 1, 0)])
    parts = []
    for is_marked, indexes in groupby(range(len(tokens)), marked.__contains__):
        html = _add_breaks("".join(tokens[index] for index in indexes))
        parts.append(_MARK.format(html) if is_marked else html)
    return Markup().join(parts)


def _make_section(old: Model, new: Model, group: EditGroup) -> Section:
    rows = []
    for entry in group.entries:
        edit = entry.edit
        rows.append(Row(_make_cell(old, edit, edit.old), _make_cell(new, edit, edit.new), entry))
    title, remarks = group.title, [group.omitted]
    first = group.entries[0].edit
    if first.function is None and (name := first.decision) is not None:
        decision = new.decisions.get(name) or old.decisions[name]
        title = format_title(name, decision.title)
        shows_cells = all(map(get_source_layout, (r for r in old.rulesets if r.name == name)))
        has_rules = any(entry.edit.kind == "rule" for entry in group.entries)
        if shows_cells and has_rules and (grid := build_rule_grid(decision.innermost)):
            remarks.append(grid.legend)
    return Section(title, rows, [remark for remark in remarks if remark])


def _make_cell(model: Model, edit: Edit, version: Version | None) -> Cell | None:
    if version is None:
        return None
    if edit.function is not None:
        model = model.functions[edit.function].model
    if version.precondition is not None:
        precondition = model.preconditions[version.precondition]
        if not precondition.problem:
            return Cell("", version.lines, (str(verbalize_condition(model, precondition.formula)),))
    if version.decision is None:
        return Cell(edit.subject, version.lines)
    decision = model.decisions[version.decision]
    words = _describe_formulas(model, decision, version)
    if version.rule is not None:
        rule = decision.by_id[version.rule]
        heading = " · ".join(filter(None, (escape_controls(rule.id), format_evidence(rule))))
        return Cell(heading, version.lines, words)
    if edit.kind == "settings":
        lines = dict.fromkeys((*version.lines, *describe_evaluation(decision.innermost)))
        return Cell(_("How the rules are read"), tuple(lines))
    heading = escape_controls(decision.name) if edit.function not in {None, decision.name} else ""
    return Cell(heading, version.lines, words)


def _describe_formulas(model: Model, decision: Decision, version: Version) -> tuple[str, ...]:
    """Return in words those formulas of `decision` that `version` shows."""
    shown = (
        text
        for text in describe_decision_formulas(model, decision)
        if any(line.endswith(text.formula) for line in version.lines)
    )
    return tuple("\N{EM SPACE}" * line.depth + line.text for text in shown for line in text.words)
