"""`build --from`: the part of an earlier model that a build starts from.

The build often replaces that very model file. So it keeps the part in its manifest, from which
`check` can repeat it.
"""

import os
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rulegen.datatypes import Attribute
from rulegen.datatypes.formatting import format_count, format_truncated
from rulegen.errors import RulegenError, SourceLocation
from rulegen.files import AnyPath
from rulegen.learn.lists.warm_start import translate_condition
from rulegen.model import Model, Rule, RuleSet, serialization
from rulegen.model.quality.evidence import POINTS, LearnedOrigin

_MAX_IDS = 20


class WarmStart(Struct, frozen=True, dict=True):
    """The model file of an earlier model's learned decisions. Of `risk`, it has only the points."""

    model: dict[str, Any]
    line: int | None = None
    """The cutoff on the decision `points`, if the model was learned with `risk`."""
    lines: dict[str, int] = {}
    """The cutoff on each other decision of points, which `risk` learned under `decisions`."""

    @property
    def cutoffs(self) -> dict[str, int]:
        return self.lines if self.line is None else {POINTS: self.line, **self.lines}

    @property
    def rule_lists(self) -> dict[str, RuleSet]:
        return {r.name: r for r in _list_learned_rulesets(self._parsed) if not r.ranking}

    def find_rule_list(self, name: str, is_only: bool) -> RuleSet | None:
        """Return the learned list `name`. If `is_only` on both sides, its name may differ."""
        return self.rule_lists.get(_match_name(name, self.rule_lists, is_only))

    def find_scorecard(self, name: str, is_only: bool) -> tuple[RuleSet, int] | None:
        """Return the points `name` and their cutoff. `is_only` is as for `find_rule_list`."""
        name = _match_name(name, self.cutoffs, is_only)
        tables = (ruleset for ruleset in self._parsed.rulesets if ruleset.name == name)
        return (next(tables), self.cutoffs[name]) if name in self.cutoffs else None

    @cached_property
    def _parsed(self) -> Model:
        return serialization.load_model(msgspec.json.encode(self.model), "the recorded build")


def build_warm_start(model: Model, path: AnyPath | None = None) -> WarmStart:
    """Return the WarmStart for `model`. `path` is its file, for error messages."""
    if not (learned := _list_learned_rulesets(model)):
        remedy = "Name a model that was learned from examples, or build without `--from`."
        location = SourceLocation(os.fspath(path)) if path else None
        problem = "`--from` takes learned rules, and this model has none"
        raise RulegenError(problem, remedy, location)
    cutoffs = {
        ruleset.columns[-1]: ranking.flagging.line
        for ruleset in learned
        if (ranking := ruleset.ranking) and ranking.flagging
    }
    cutoffs = {name: line for name, line in cutoffs.items() if name in model.decisions}
    names = [r.name for r in learned if r.name in cutoffs or not r.ranking]
    sliced = replace(model.slice_to_outputs(names or model.final), requirements=())
    stored = msgspec.json.decode(serialization.dump_model(sliced))
    return WarmStart(stored, cutoffs.pop(POINTS, None), cutoffs)


def _match_name(name: str, names: Collection[str], is_only: bool) -> str:
    return next(iter(names)) if is_only and len(names) == 1 else name


def _list_learned_rulesets(model: Model) -> list[RuleSet]:
    return [ruleset for ruleset in model.rulesets if isinstance(ruleset.origin, LearnedOrigin)]


def describe_scorecard_changes(earlier: RuleSet, points: RuleSet) -> str:
    """Summarize the changes to a points table. The `earlier` rules need not be bands."""
    old, new = ([rule for rule in table.rules if rule.conditions] for table in (earlier, points))
    unchanged_count = 0
    for attribute in points.attributes:
        old_rules, bands = (
            [rule for rule in rules if rule.region.keys() == {attribute.name}]
            for rules in (old, new)
        )
        if old_rules and _has_equal_points(old_rules, bands, attribute):
            old = [rule for rule in old if rule not in old_rules]
            new = [rule for rule in new if rule not in bands]
            unchanged_count += len(old_rules)
    return describe_rule_changes(old, new, unchanged_count)


def _has_equal_points(earlier: Sequence[Rule], bands: Sequence[Rule], attribute: Attribute) -> bool:
    """Whether `bands` give each value the sum of the `earlier` rules, but for a constant."""
    tests = [(translate_condition(r.conditions[0], attribute), int(r.outcome)) for r in earlier]
    offsets = set()
    for band in bands:
        values = band.conditions[0].values
        matched = [(test, points) for test, points in tests if test & values]
        if not all(values <= test for test, _ in matched):
            return False
        offsets.add(int(band.outcome) - sum(points for _, points in matched))
    return len(offsets) == 1 and len(bands) >= len(earlier)


def describe_rule_changes(
    earlier: Sequence[Rule], rules: Sequence[Rule], other_kept_count: int = 0
) -> str:
    """Summarize which of `rules` were kept, changed, dropped or added since `earlier`."""
    old, new = ({rule.id: rule.outcome for rule in version} for version in (earlier, rules))
    changes = {
        "Changed the points of": [id for id in old if id in new and old[id] != new[id]],
        "Dropped": [id for id in old if id not in new],
        "Added": [id for id in new if id not in old],
    }
    kept_count = len(old.keys() & new.keys()) + other_kept_count
    earlier_count = format_count(len(old) + other_kept_count, "rule")
    sentences = [f"Kept {kept_count} of the earlier {earlier_count}."]
    sentences += (
        f"{verb} {format_truncated(ids, _MAX_IDS)}." for verb, ids in changes.items() if ids
    )
    return " ".join(sentences)
