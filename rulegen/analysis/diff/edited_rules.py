"""Finds where two long rule lists decide differently, if one is the other with a few edits.

One edited row can restructure a tree, and the product of the two trees is then large. But the lists
can differ only inside the regions of the rules that they do not share, so only those are searched.
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice

from rulegen.analysis.compare import Difference, find_differences
from rulegen.analysis.overlaps import RegionIndex
from rulegen.datatypes import Region
from rulegen.datatypes.regions import Budget, intersect
from rulegen.model import Leaf, Rule

_MAX_EDITED_FRACTION = 0.2
_MAX_OVERLAP_COUNT = 500
"""If an edited rule overlaps this many rules, comparing the trees is faster."""


def find_differences_near_edits(
    old: Sequence[Rule], new: Sequence[Rule], domain: Region, budget: Budget
) -> Iterator[Difference] | None:
    """Return the differences in `domain`, or None if `old` and `new` share too few rules."""
    if (edited := _list_unshared_rules(old, new)) is None:
        return None
    # With the earlier edits first in both lists, each record is reported for one edit only.
    lists = [(rules, RegionIndex([rule.region for rule in rules])) for rules in (edited, old, new)]
    cases = []
    for position, edit in enumerate(edited):
        if (region := intersect(domain, edit.region)) is None:
            continue
        overlapping = []
        for rules, index in lists:
            mask = (1 << position) - 1 if rules is edited else index.all_bits
            positions = islice(index.find_intersecting(region, mask, budget), _MAX_OVERLAP_COUNT)
            overlapping.append(tuple(rules[i] for i in positions))
        if max(map(len, overlapping)) == _MAX_OVERLAP_COUNT:
            return None
        visited, *sides = overlapping
        old_leaf, new_leaf = (Leaf(visited + side, gap=True) for side in sides)
        cases.append((old_leaf, new_leaf, region))
    return (*find_differences(*case, budget) for case in cases)


def _list_unshared_rules(old: Sequence[Rule], new: Sequence[Rule]) -> list[Rule] | None:
    """Return the rules outside a subsequence that both lists have, if they are few."""
    old_by_key, new_by_key = (
        {(frozenset(rule.region.items()), rule.result): rule for rule in rules}
        for rules in (old, new)
    )
    max_count = _MAX_EDITED_FRACTION * (len(old_by_key) + len(new_by_key))
    if len(old_by_key.keys() ^ new_by_key.keys()) > max_count:
        return None
    before, after = list(old_by_key), list(new_by_key)
    opcodes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    edits = [*(before[a:b] + after[c:d]) for tag, a, b, c, d in opcodes if tag != "equal"]
    rules = old_by_key | new_by_key
    return list({key[0]: rules[key] for key in edits}.values()) if len(edits) <= max_count else None
