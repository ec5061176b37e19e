"""The remedy for two rows that overlap only because one range ends where the other starts."""

from rulegen.datatypes import Region, ValueSet
from rulegen.model import Rule
from rulegen.model.rules.ranges import describe_shared_end_remedy
from rulegen.model.rules.table import Table


def suggest_shared_end_fix(table: Table, first: Rule, second: Rule, overlap: Region) -> str:
    """Return how to give a shared end to one of the rows, or "" if `overlap` is no such end."""
    headings = table.source_layout.headings if table.source_layout else ()
    for attribute in table.attributes:
        name = attribute.name
        if attribute.is_enumerated or not (name in first.region and name in second.region):
            continue
        shared = overlap[name]
        lower, upper = sorted((first.region[name], second.region[name]), key=lambda v: v.edges)
        if len(shared.edges) != 2 or not _is_shared_end(shared, lower, upper):
            continue
        if attribute.step_up(shared.edges[0]) != shared.edges[1]:
            continue
        if columns := [h.text for h in headings if h.name == name and h.ends]:
            return describe_shared_end_remedy(name, columns[0], columns[-1])
        indexes = [index for index, heading in enumerate(headings) if heading.name == name]
        if indexes and all(".." in row.cells[indexes[0]] for row in (first, second)):
            return (
                "Leave the shared end out of one range with a round bracket: `[0..2)` or `(2..5]`."
            )
    return ""


def _is_shared_end(shared: ValueSet, lower: ValueSet, upper: ValueSet) -> bool:
    """Whether `shared` is the top of `lower` and the bottom of `upper`, but all of neither."""
    is_between = shared.edges == (upper.edges[:1] + lower.edges[-1:])
    return is_between and shared.edges not in {lower.edges, upper.edges}
