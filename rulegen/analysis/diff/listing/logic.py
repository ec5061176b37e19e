"""Lists the edits of one decision's logic: its formula, its settings and its rules."""

from collections.abc import Iterator, Sequence

from rulegen.analysis.cases.trace import format_rule_reference
from rulegen.analysis.diff.formatting import quote_numeral
from rulegen.analysis.diff.listing.declarations import Fields, compare_fields, make_version
from rulegen.analysis.diff.pairing.rules import RulePair, get_label_key, has_written_ids
from rulegen.analysis.diff.results import Edit, Effect, Version
from rulegen.analysis.notation import (
    describe_conditions,
    get_source_layout,
    get_written_numbers,
    localize_cells,
)
from rulegen.datatypes.cell_syntax import is_any
from rulegen.datatypes.formatting import format_count, format_truncated, localize_value
from rulegen.language import _
from rulegen.model import Decision, FormulaDecision, Rule, RuleSet
from rulegen.text import escape_controls
lazy from rulegen.analysis.diff.pairing.decisions import DecisionPair

_MAX_LISTED_IDS = 20


def get_column_name(decision: Decision, index: int) -> str:
    if isinstance(body := decision.innermost, RuleSet):
        return body.outcomes[index].name
    return decision.results[index].name.removeprefix(f"{decision.name}.")


def list_added_rules(decision: Decision) -> Iterator[Edit]:
    if isinstance(decision := decision.innermost, RuleSet):
        for rule in decision.rules:
            version = _make_rule_version(decision, rule, True, _list_restricted(decision, rule))
            subject = format_rule_reference(decision, rule)
            yield Edit(kind="rule", subject=subject, old=None, new=version, effect="unknown")


def list_logic_edits(pair: DecisionPair) -> Iterator[Edit]:
    old, new = pair.old.innermost, pair.new.innermost
    old_fields, new_fields = get_logic_fields(pair.old), get_logic_fields(pair.new)
    if not isinstance(old, RuleSet) or not isinstance(new, RuleSet):
        if compare_fields(old_fields, new_fields):
            before, after = make_version(old_fields, old.name), make_version(new_fields, new.name)
            yield Edit(kind="formula", old=before, new=after, is_logic=True, effect="unknown")
            yield from map(Edit.swap_sides, list_added_rules(old))
            yield from list_added_rules(new)
        return
    old_order, new_order = _get_order_fields(old, new, pair.rules)
    old_fields |= old_order | _get_priority_fields(old, new)
    new_fields |= new_order | _get_priority_fields(new, old)
    if lines := compare_fields(old_fields, new_fields):
        before, after = Version(lines[0], old.name), Version(lines[1], new.name)
        # Allowing gaps changes which tables build, but no result.
        is_logic = {*lines[0], *lines[1]} != {"gaps: error", "gaps: allow"}
        effect: Effect = "unknown" if is_logic else "none"
        yield Edit(kind="settings", old=before, new=after, is_logic=is_logic, effect=effect)
    yield from (_make_rule_edit(old, new, rules) for rules in pair.rules if rules.is_edited)


def get_logic_fields(decision: Decision) -> Fields:
    """Return what a decision's results depend on, besides its rules."""
    fields: Fields = {}
    if loops := decision.iterations:
        fields["for_each"] = loops[-1].source, f"for_each: {escape_controls(loops[-1].source)}"
    if isinstance(decision := decision.innermost, FormulaDecision):
        formula = decision.formula
        fields["formula"] = get_label_key(formula), escape_controls(str(formula))
    elif isinstance(decision, RuleSet):
        fields["hit_policy"] = decision.hit_policy, f"hit_policy: {decision.hit_policy}"
        fields["gaps"] = decision.gaps, f"gaps: {decision.gaps}"
    for index, result in enumerate(decision.results):
        if result.places is not None:
            column = get_column_name(decision, index) if decision.results[1:] else ""
            line = _("rounded to {decimals}", decimals=format_count(result.places, "decimal"))
            prefix = f"{escape_controls(column)}, " if column else ""
            fields["places", column] = result.places, prefix + line
    return fields


def _get_order_fields(
    old: RuleSet, new: RuleSet, rule_pairs: Sequence[RulePair]
) -> tuple[Fields, Fields]:
    """Return the old ids of the rules that moved, in both orders, if their order matters."""
    if new.hit_policy not in {"first", "priority", "collect"}:
        return {}, {}
    # Under `priority`, the position of a rule among those of its line follows from its result.
    old_ids = {
        pair.new.id: pair.old.id
        for pair in rule_pairs
        if pair.old and pair.new
        if new.hit_policy != "priority" or pair.old.result == pair.new.result
    }
    paired_ids = {*old_ids.values()}
    new_order = [old_ids[rule.id] for rule in _sort_as_written(new) if rule.id in old_ids]
    old_order = [rule.id for rule in _sort_as_written(old) if rule.id in paired_ids]
    moved = [index for index, rule_id in enumerate(old_order) if rule_id != new_order[index]]
    if not moved:
        return {}, {}

    def make_fields(order: Sequence[str]) -> Fields:
        ids = [escape_controls(rule_id) for rule_id in order[moved[0] : moved[-1] + 1]]
        text = format_truncated(ids, _MAX_LISTED_IDS)
        line = _("order of the rules, by their old ids: {ids}", ids=text)
        return {"order": (tuple(ids), line)}

    return make_fields(old_order), make_fields(new_order)


def _sort_as_written(ruleset: RuleSet) -> Sequence[Rule]:
    if ruleset.hit_policy != "priority":
        return ruleset.rules
    return sorted(ruleset.rules, key=lambda rule: (rule.is_default, rule.line or 0))


def _get_priority_fields(ruleset: RuleSet, other: RuleSet) -> Fields:
    """Return the order of priority, compared on the results that both versions give."""
    if not ruleset.hit_policy == other.hit_policy == "priority":
        return {}
    results, others = (
        dict.fromkeys(rule.result for rule in version.rules if not rule.is_default)
        for version in (ruleset, other)
    )
    order = " > ".join(localize_value(result.labels) for result in results)
    line = _("From the highest, the rules' outcomes are: {order}.", order=order)
    return {"priority": (tuple(result for result in results if result in others), line)}


def _make_rule_edit(old: RuleSet, new: RuleSet, pair: RulePair) -> Edit:
    sides = [(ruleset, rule) for ruleset, rule in ((old, pair.old), (new, pair.new)) if rule]
    restricted = {*_list_restricted(*side) for side in sides}
    as_written = bool(get_source_layout(old) and get_source_layout(new))
    versions = [_make_rule_version(*side, as_written, restricted) for side in sides]
    if pair.is_logic and len(versions) == 2 and versions[0].lines == versions[1].lines:
        versions = [_make_rule_version(*side, False, restricted) for side in sides]
    if len({rule.id for table, rule in sides}) > 1 and all(map(has_written_ids, (old, new))):
        versions = [
            Version((f"id: {escape_controls(v.rule or '')}", *v.lines), v.decision, v.rule)
            for v in versions
        ]
    return Edit(
        kind="rule",
        subject=format_rule_reference(*sides[-1]),
        old=versions[0] if pair.old else None,
        new=versions[-1] if pair.new else None,
        is_logic=pair.is_logic,
        effect="unknown" if pair.is_logic else "none",
    )


def _list_restricted(ruleset: RuleSet, rule: Rule) -> set[str]:
    """Return the columns in which `rule` has a cell that is not a wildcard."""
    layout = get_source_layout(ruleset)
    cells = zip(layout.headings if layout else (), rule.cells, strict=False)
    return {heading.name for heading, cell in cells if not is_any(cell)}


def _make_rule_version(
    ruleset: RuleSet, rule: Rule, as_written: bool, restricted: set[str]
) -> Version:
    """Return `rule` as its cells if `as_written` and it has any, and otherwise in words."""
    layout = get_source_layout(ruleset)
    if as_written and layout and rule.cells:
        lines = []
        for heading, cell in zip(layout.headings, localize_cells(ruleset, rule), strict=True):
            line = escape_controls(f"{heading.text or heading.name}: {cell}")
            if heading.role == "condition" and heading.name in restricted:
                lines.append(line)
            elif heading.role == "outcome" and cell:
                lines.append(f"→ {line}")
    else:
        lines = [*describe_conditions(ruleset, rule, [*map(str, rule.conditions)])]
        literals = get_written_numbers(ruleset, rule)
        for outcome, label in zip(ruleset.outcomes, rule.result.labels, strict=True):
            text = literals.get(outcome.name) or quote_numeral(label) or localize_value(label)
            lines.append(f"→ {escape_controls(outcome.name)}: {text}")
    if rule.note:
        lines.append(_("Note: {note}", note=escape_controls(rule.note)))
    return Version(tuple(lines), ruleset.name, rule.id)
