"""The keys `bands` and `partial_bands`: a case is in just one, or at most one, band of each.

A band is a row of a `sum` table that tests nothing else. Other rows overlap bands on purpose.
"""

from collections.abc import Iterator, Sequence

from rulegen.data.cells.scalars import quote
from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.cell_syntax import format_cell
from rulegen.datatypes.value_set import BLANK, iter_overlaps
from rulegen.errors import Finding, FindingsError, RulegenError, suggest_match
from rulegen.frontend.keys import Keys
from rulegen.model import Rule, RuleSet
from rulegen.model.rules.table import Table
from rulegen.text import escape_controls


def infer_band_keys(ruleset: RuleSet) -> dict[str, list[str]]:
    """Return the keys `bands` and `partial_bands` that hold of `ruleset`."""
    keys: dict[str, list[str]] = {}
    for attribute in ruleset.attributes:
        bands = _select_bands(ruleset.rules, attribute)
        if bands and not any(_find_overlaps(bands, attribute.name)):
            key = "partial_bands" if _find_gap(bands, attribute) else "bands"
            keys.setdefault(key, []).append(attribute.name)
    return keys


def check_bands(table: Table, keys: Keys) -> None:
    """Raise FindingsError if bands that `keys` name overlap, or if its `bands` leave a hole."""
    attributes, findings = {x.name: x for x in table.attributes}, list[Finding]()
    declared = [(key, name) for key in ("bands", "partial_bands") for name in keys.get_names(key)]
    for key, name in declared:
        if table.hit_policy != "sum":
            problem = f"`{key}` applies to a table of points, whose `hit_policy` is `sum`"
            raise RulegenError(problem, "Remove it, or set that hit policy.", keys.locations[key])
        if name not in attributes:
            problem = f"`{key}` names {quote(name)}, and the table has no such column"
            remedy = f"{suggest_match(name, attributes)}Remove it from `{key}`."
            raise RulegenError(problem, remedy, keys.locations[key])
        attribute = attributes[name]
        bands = _select_bands(table.rows, attribute)
        for first, second in _find_overlaps(bands, name):
            findings.append(_report_overlap(table, attribute, key, first, second))
        if bands and key == "bands" and (gap := _find_gap(bands, attribute)):
            findings.append(_report_gap(table, attribute, bands, gap))
    if findings:
        raise FindingsError(findings)


def _select_bands(rules: Sequence[Rule], attribute: Attribute) -> list[Rule]:
    return [rule for rule in rules if rule.region.keys() == {attribute.name}]


def _find_overlaps(bands: Sequence[Rule], name: str) -> Iterator[tuple[Rule, Rule]]:
    pairs = iter_overlaps({index: band.region[name] for index, band in enumerate(bands)})
    return ((bands[first], bands[second]) for first, second in pairs)


def _find_gap(bands: Sequence[Rule], attribute: Attribute) -> ValueSet:
    """Return the values that are in none of `bands`, but for blank and unlisted ones."""
    values = attribute.domain - BLANK
    if attribute.is_enumerated:
        values &= ValueSet.from_span(0, len(attribute.choices), False)
    return values - ValueSet.union(band.region[attribute.name] for band in bands)


def _report_overlap(
    table: Table, attribute: Attribute, key: str, first: Rule, second: Rule
) -> Finding:
    name, places = quote(attribute.name), (table.locate_rule(first), table.locate_rule(second))
    cell = format_cell(attribute, first.region[attribute.name] & second.region[attribute.name])
    ids = escape_controls(f"{first.id} and {second.id}")
    return Finding(
        kind="conflict",
        message=f"{places[0]} and {places[1]}: the bands {ids} of {name} overlap",
        details=(f"both add their points for {escape_controls(cell)}",),
        remedy=f"Narrow one of them. If both are to count, remove {name} from the spec's `{key}`.",
        places=places,
        region={attribute.name: cell},
    )


def _report_gap(
    table: Table, attribute: Attribute, bands: Sequence[Rule], gap: ValueSet
) -> Finding:
    name, cell = quote(attribute.name), format_cell(attribute, gap)
    adjacent = [band for band in bands if {*band.region[attribute.name].edges} & {*gap.edges}]
    places = tuple(map(table.locate_rule, (adjacent or bands)[:2]))
    return Finding(
        kind="gap",
        message=f"{' and '.join(map(str, places))}: the bands of {name} leave a hole",
        details=(f"no band holds {escape_controls(cell)}",),
        remedy="Widen a band, or add a row of 0 points to show that it is meant.",
        places=places,
        region={attribute.name: cell},
    )
