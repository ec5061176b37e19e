"""A rule's cells, limits and numbers in the notation of its author.

A Condition holds only valid values, so it loses a limit that coincides with the attribute's `min`
or `max`, and a float loses the trailing zero of 8.60. `Rule.cells` has both.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from rulegen.data.cells.scalars import parse_number, to_half_width
from rulegen.datatypes import Attribute, Outcome, ValueSet
from rulegen.datatypes.attribute import Limit
from rulegen.datatypes.cell_syntax import CellItem, CellSyntax, Word, read_cell
from rulegen.datatypes.formatting import describe_span, localize_value
from rulegen.datatypes.types import BOOLEAN
from rulegen.errors import RulegenError
from rulegen.language import _, get_locale
from rulegen.model import Rule, RuleSet
from rulegen.model.quality.evidence import WrittenOrigin
from rulegen.model.rules.ranges import INCLUDED_ENDS, End
from rulegen.model.rules.table import MarginalScale, SourceLayout
from rulegen.text import escape_controls

_BOOLEANS = {"true": True, "false": False}
_SIGNS = {"from": ">=", "above": ">", "to": "<=", "below": "<"}
_STYLED_NUMBER = re.compile(r"-?[0-9]+\.[0-9]*0|-?[0-9][0-9.]*,[0-9]+")


def get_source_layout(ruleset: RuleSet) -> SourceLayout | None:
    """Return the headings of `Rule.cells`, or None if the rules have no cells."""
    return ruleset.origin.source_layout if isinstance(ruleset.origin, WrittenOrigin) else None


def get_marginal_scale(ruleset: RuleSet) -> MarginalScale | None:
    """Return the brackets and the rates that the formulas of `ruleset` were compiled from."""
    layout = get_source_layout(ruleset)
    return layout.marginal if layout else None


def localize_cells(ruleset: RuleSet, rule: Rule) -> tuple[str, ...]:
    """Return the cells of `rule`, with a boolean's `true` or `false` in the words of the locale."""
    layout = get_source_layout(ruleset)
    if not (layout and get_locale()) or _BOOLEANS.keys().isdisjoint(map(str.lower, rule.cells)):
        return rule.cells
    columns: list[Attribute | Outcome] = [*ruleset.attributes, *ruleset.outcomes]
    names = {column.name for column in columns if column.type is BOOLEAN}
    return tuple(
        localize_value(_BOOLEANS[cell.lower()])
        if heading.name in names and cell.lower() in _BOOLEANS
        else cell
        for heading, cell in zip(layout.headings, rule.cells, strict=True)
    )


def get_condition_cells(ruleset: RuleSet, rule: Rule) -> dict[str, tuple[str, ...]]:
    """Return the cells of each condition column. A range `from` one column `to` another has two."""
    layout = get_source_layout(ruleset)
    cells: dict[str, tuple[str, ...]] = defaultdict(tuple)
    ends: dict[str, tuple[End, ...]] = defaultdict(tuple)
    for heading, cell in zip(layout.headings if layout else (), rule.cells, strict=False):
        if heading.role == "condition":
            cells[heading.name] += (cell,)
            ends[heading.name] += heading.ends
    for name, names in ends.items():
        if names and names != INCLUDED_ENDS and len(names) == len(cells[name]):
            cells[name] = (_join_ends(names, cells[name]),)
    return cells


def _join_ends(ends: Sequence[End], cells: Sequence[str]) -> str:
    """Return the `cells` of the `ends` of a range as one ordinary cell."""
    limits = [(end, cell) for end, cell in zip(ends, cells, strict=True) if re.search(r"\d", cell)]
    if len(limits) == 2:
        opening, closing = "[" if "from" in ends else "(", "]" if "to" in ends else ")"
        return f"{opening}{cells[0]}..{cells[1]}{closing}"
    return next((f"{_SIGNS[end]} {cell}" for end, cell in limits), "-")


def get_written_numbers(ruleset: RuleSet, rule: Rule) -> dict[str, str]:
    """Return each outcome that its author wrote with a decimal comma or added zeros, as 8.60."""
    if not (layout := get_source_layout(ruleset)):
        return {}
    cells = zip(layout.headings, rule.cells, strict=False)
    return {
        heading.name: cell
        for heading, cell in cells
        if heading.role == "outcome"
        and _STYLED_NUMBER.fullmatch(cell)
        and (heading.name, parse_number(cell, "," if "," in cell else "."))
        in zip((outcome.name for outcome in ruleset.outcomes), rule.result.labels, strict=True)
    }


def describe_conditions(ruleset: RuleSet, rule: Rule, default: Sequence[str]) -> tuple[str, ...]:
    """Return the conditions of `rule` in words, with every limit that its cells state.

    `default` has the words for each of `rule.conditions`. They stay where they omit no limit.
    """
    restored = {}
    for name, cells in get_condition_cells(ruleset, rule).items():
        attribute = ruleset.by_name.get(name)
        if attribute and (attribute.min is not None or attribute.max is not None):
            values = rule.region.get(name, attribute.domain)
            if (key := (cells, values, get_locale())) not in attribute.cache:
                attribute.cache[key] = _describe_cells(attribute, cells, values)
            if attribute.cache[key]:
                restored[name] = attribute.cache[key]
    if not restored:
        return tuple(default)
    columns = [getattr(test.attribute, "column", test.attribute.name) for test in rule.conditions]
    texts = dict(zip(columns, default, strict=True))
    # A cell with a formula is a Comparison, whose words omit nothing.
    compared = {*columns} - {condition.attribute.name for condition in rule.conditions}
    texts |= {name: text for name, text in restored.items() if name not in compared}
    return tuple(texts[name] for name in get_condition_cells(ruleset, rule) if name in texts)


def _describe_cells(attribute: Attribute, cells: Sequence[str], values: ValueSet) -> str | None:
    """Return `cells` in words, or None if the words for `values` have as many limits."""
    syntax = parse_cells(cells)
    if syntax is None or syntax.negated or not syntax.compares:
        return None
    if sum(map(len, syntax.items)) <= sum(map(len, attribute.iter_limits(values))):
        return None
    spans = (
        describe_span(attribute, [Limit(operator, word.text) for operator, word in term])
        for term in syntax.items
    )
    limits = _(", or ").join(spans)
    if syntax.blank:
        limits = _("{values}, or blank", values=limits)
    return _("{name} is {limits}", name=escape_controls(attribute.title), limits=limits)


def parse_cells(cells: Sequence[str]) -> CellSyntax | None:
    """Return the syntax of one cell, or of the lower and upper end of a range."""
    if len(cells) == 2:
        # An open end is a wildcard or a word for infinity, and neither has a digit.
        low, high = (Word(cell) if re.search(r"\d", cell) else None for cell in cells)
        term: CellItem = (((">=", low),) if low else ()) + ((("<=", high),) if high else ())
        return CellSyntax((term,)) if term else None
    try:
        return read_cell(to_half_width(cells[0]), digit_commas=True)
    except RulegenError:
        return None
