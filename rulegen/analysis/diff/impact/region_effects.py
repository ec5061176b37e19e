"""Finds the effect of each edit, with an example, if the changed regions decide that.

They do where the edits are of one flat table that gives the outcome. This applies the definition
in `attribution` without the solver.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property

from msgspec.structs import replace

from rulegen.analysis.compare import Difference
from rulegen.analysis.diff.pairing.model_pair import ModelPair
from rulegen.analysis.diff.results import Diff, Edit
from rulegen.analysis.overlaps import RegionIndex
from rulegen.datatypes import Region, regions
from rulegen.datatypes.regions import Budget, StepLimitExceededError, intersect, iter_uncovered
from rulegen.model import Result, Rule
from rulegen.model.rules.tree import FlatTable

MAX_STEPS = 500_000
"""For all the edits together. The effect of those that remain stays `unknown`."""
_NOWHERE = RegionIndex([])


def find_effects_in_regions(
    models: ModelPair, diff: Diff, differences: Sequence[Difference]
) -> tuple[Edit, ...] | None:
    """Return `diff.edits` with their effects, or None if that takes the solver."""
    old, new = (flattener.source_table for flattener in models.outcome_flatteners)
    decisions = *models.old.decisions.values(), *models.new.decisions.values()
    if not (old and new) or len(decisions) > 2 or any(decision.formulas for decision in decisions):
        return None
    if [len(pair.columns) for pair in models.decisions] != [len(models.compared)]:
        return None  # An edit of a column that is no outcome would be masked.
    finder = _RegionFinder((old, new), diff.edits, differences, models.domain)
    edits = [*diff.edits]
    settings = [i for i, edit in enumerate(edits) if edit.is_logic and edit.kind == "settings"]
    with suppress(StepLimitExceededError):
        for index in (*finder.versions, *settings):
            if (region := next(finder.list_regions(index, bool(settings)), None)) is not None:
                record = regions.generate_example(region, models.attributes.values())
                edit = replace(edits[index], example=record, through=models.trace_record(record))
                edits[index] = replace(edit, effect="matters")
            # The settings may also matter for the records of the edited rules.
            elif diff.complete and not (index in settings and finder.versions and differences):
                edits[index] = replace(edits[index], effect="none")
    return tuple(edits)


class _RegionFinder:
    """Finds the changed regions that an edit affects. A `side` is 0 for old and 1 for new."""

    def __init__(
        self,
        tables: Sequence[FlatTable],
        edits: Sequence[Edit],
        differences: Sequence[Difference],
        domain: Region,
    ) -> None:
        self._differences, self._domain, self._budget = differences, domain, Budget(MAX_STEPS)
        self._rules = [RegionIndex([rule.region for rule in table.rules]) for table in tables]
        self._indexes = [{rule.id: i for i, rule in enumerate(table.rules)} for table in tables]
        self.versions = {
            index: [
                tables[side].rules[self._indexes[side][v.rule]] if v and v.rule else None
                for side, v in enumerate((edit.old, edit.new))
            ]
            for index, edit in enumerate(edits)
            if edit.is_logic and edit.kind == "rule"
        }
        """The old and the new version of each edited rule, by the index of its edit."""
        pieces = defaultdict(list)
        for region, *results in differences:
            for key in enumerate(results):
                pieces[key].append(region)
        self._changed = {key: RegionIndex(group) for key, group in pieces.items()}
        """The changed regions, by a side and the result that it gives there."""
        self._get_offsets = cache(self._index_offsets)

    def list_regions(self, index: int, has_settings_edit: bool) -> Iterator[Region]:
        """Yield the regions that the edit `index`, of a rule or of the settings, affects."""
        if (rules := self.versions.get(index)) is None:
            explained = self._explained
            for region, *_results in self._differences:
                yield from explained.iter_uncovered(region, explained.all_bits, self._budget)
            return
        yield from self._list_rule_regions(rules)
        if not has_settings_edit and any(True for _ in self._list_rule_regions(rules, _NOWHERE)):
            yield from self._list_rule_regions(rules, self._explained)

    @cached_property
    def _explained(self) -> RegionIndex:
        """The changed regions in which some edited rule is not offset."""
        return RegionIndex([*self._list_rule_regions(rules) for rules in self.versions.values()])

    def _index_offsets(self, side: int, result: Result) -> RegionIndex:
        """Index the regions in which an edited rule gives `result` on `side` only."""
        offsets: list[Region] = []
        for rules in self.versions.values():
            if not (rule := rules[side]) or rule.result != result:
                continue
            if (region := intersect(self._domain, rule.region)) is not None:
                offsets += iter_uncovered(region, _list_unchanged(rules, side), self._budget)
        return RegionIndex(offsets)

    def _list_rule_regions(
        self, rules: Sequence[Rule | None], excluded: RegionIndex | None = None
    ) -> Iterator[Region]:
        """Yield the changed regions that one of `rules` decides, and the other treats differently.

        The regions of `excluded` are subtracted, which by default are those where it is offset.
        """
        for side in (1, 0):
            if not (rule := rules[side]) or not (changed := self._changed.get((side, rule.result))):
                continue
            offsets = excluded or self._get_offsets(1 - side, rule.result)
            above = (1 << self._indexes[side][rule.id]) - 1
            for piece in self._select(changed, {**self._domain, **rule.region}, changed.all_bits):
                if (region := intersect(piece, rule.region)) is not None:
                    covering = [
                        *_list_unchanged(rules, side),
                        *self._select(self._rules[side], region, above),
                        *self._select(offsets, region, offsets.all_bits),
                    ]
                    yield from iter_uncovered(region, covering, self._budget)

    def _select(self, index: RegionIndex, region: Region, bits: int) -> Iterator[Region]:
        return (index.regions[i] for i in index.find_intersecting(region, bits, self._budget))


def _list_unchanged(rules: Sequence[Rule | None], side: int) -> list[Region]:
    """Return the region of the other version of the rule on `side`, if it has the same result."""
    rule, other = rules[side], rules[1 - side]
    return [other.region] if rule and other and other.result == rule.result else []
