"""A lookup as a compact table of its author's cells, in place of an IF and a THEN for each row."""

from collections.abc import Sequence

from rulegen.analysis.notation import get_source_layout
from rulegen.language import _
from rulegen.model import Decision, Model, Rule, SingleHit, cache_per_model
from rulegen.model.rules.lookup import MIN_KEY_COUNT
from rulegen.render.sheets.panel import Panel
from rulegen.render.sheets.rules import format_result
from rulegen.text import escape_controls


def is_tabulated(decision: Decision) -> bool:
    """Return whether `decision` is a lookup whose author wrote a row for each key."""
    if not isinstance(decision, SingleHit) or not decision.lookup:
        return False
    layout = get_source_layout(decision)
    return layout is not None and layout.shape == "rows"


def build_lookup_table(decision: Decision, rules: Sequence[Rule]) -> Panel | None:
    """Return a row for each of `rules`, if `decision` is tabulated. Its title gives the default."""
    if not isinstance(decision, SingleHit) or not is_tabulated(decision):
        return None
    layout, last = get_source_layout(decision), decision.rules[-1]
    assert layout is not None
    indexes = [index for index, heading in enumerate(layout.headings) if heading.role != "id"]
    names = (layout.headings[i].text or layout.headings[i].name for i in indexes)
    rows = tuple(
        tuple(map(escape_controls, (rule.id, *(rule.cells[i] for i in indexes))))
        for rule in rules
        if not rule.is_default
    )
    default = f"{_('Where no rule matches:')} {format_result(decision, last.result)}"
    return Panel(
        default if last.is_default else "", (_("Rule"), *map(escape_controls, names)), rows
    )


def are_in_lookups(model: Model, values: Sequence[object]) -> bool:
    """Return whether `values` are many, and each stands on the sheet as a cell of a lookup."""
    return len(values) >= MIN_KEY_COUNT and _collect_lookup_cells(model).issuperset(values)


@cache_per_model
def _collect_lookup_cells(model: Model) -> set[object]:
    tables = filter(is_tabulated, (*body.rulesets for body in model.bodies))
    defaults = (table.rules[-1] for table in model.rulesets if table.rules[-1].is_default)
    cells = (*rule.cells for table in tables for rule in table.rules)
    return {*cells, *(*rule.result.labels for rule in defaults)}
