"""Finds the scopes of a diff: the regions of the inputs in which an edited decision differs.

Outside them, each decision gets the same arguments in both models and gives the same result.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from difflib import SequenceMatcher

from rulegen.analysis.alignment import recode_ruleset
from rulegen.analysis.compare import Difference
from rulegen.analysis.compile.flattening import MAX_NODE_COUNT, Flattener
from rulegen.analysis.diff.pairing.decisions import DecisionPair
from rulegen.analysis.diff.pairing.model_pair import MAX_STEPS, ModelPair, compare_flattened
from rulegen.analysis.merging import minimize_regions
from rulegen.analysis.overlaps import RegionIndex
from rulegen.analysis.reachability import list_refusing_decisions
from rulegen.analysis.smt.query import ModelInstance, is_flat
from rulegen.analysis.smt.relations import OTHER_TAG
from rulegen.analysis.smt.signatures import build_signature
from rulegen.datatypes import Region, ValueSet
from rulegen.datatypes.regions import Budget, StepLimitExceededError, intersect, subtract
from rulegen.expr.comparison import lower_region
from rulegen.model import MultiHit, RuleSet

type _Row = tuple[tuple[tuple[str, ValueSet], ...], Hashable]
"""A rule's tests of inputs, and a key for its other tests and its values."""


def merge_differences(differences: Iterable[Difference], domain: Region) -> Iterator[Difference]:
    """Yield `differences` in few regions, by joining those that have the same two results."""
    groups = defaultdict(list)
    for region, old, new in differences:
        groups[old, new].append(region)
    budget = Budget(MAX_STEPS // 20)
    for (old, new), pieces in groups.items():
        for region in minimize_regions(pieces, domain, budget):
            yield Difference(region, old, new)


def find_scopes(models: ModelPair) -> list[Region]:
    """Return disjoint regions that hold every record with another outcome, at worst the domain."""
    if not (is_flat(models.old) and is_flat(models.new)):
        return [models.domain]
    paired = {id(decision) for pair in models.decisions for decision in (pair.old, pair.new)}
    refusing = *list_refusing_decisions(models.old), *list_refusing_decisions(models.new)
    has_unpaired_gap = any(id(decision) not in paired for decision in refusing)
    aliases = {name: name for name in models.attributes} | {
        pair.new.results[new_index].name: pair.old.results[old_index].name
        for pair in models.decisions
        for old_index, new_index in pair.columns
    }
    has_unpaired_outcome = any(aliases.get(new) != old for old, new in models.results)
    if has_unpaired_gap or has_unpaired_outcome or not models.reads_inputs_alike:
        return [models.domain]
    instances = ModelInstance(models.old), ModelInstance(models.new, OTHER_TAG, aliases=aliases)
    scopes: list[Region] = []
    budget = Budget(MAX_STEPS // 20)
    try:
        for pair in models.decisions:
            if (differences := _compare_decisions(models, pair, instances)) is None:
                return [models.domain]
            earlier = RegionIndex([*scopes])
            for difference in merge_differences(differences, models.domain):
                scopes += earlier.iter_uncovered(difference.region, earlier.all_bits, budget)
    except StepLimitExceededError:
        return [models.domain]
    return scopes


def _compare_decisions(
    models: ModelPair, pair: DecisionPair, instances: tuple[ModelInstance, ModelInstance]
) -> Iterable[Difference] | None:
    """Return regions outside which both versions agree on equal arguments, if there are such."""
    old, new, columns = pair.old, pair.new, pair.columns
    is_in_order = all(old_index == new_index for old_index, new_index in columns)
    if is_in_order and build_signature(old, instances[0]) == build_signature(new, instances[1]):
        return ()
    # The rules that combine with an edited one would cut its region into one for each total.
    if not isinstance(old, MultiHit):
        flatteners = []
        for side, decision in enumerate((old, new)):
            names = [decision.results[column[side]].name for column in columns]
            model = instances[side].model
            flatteners.append(Flattener(model, names, models.attributes, [decision.name], True))
        if differences := compare_flattened(flatteners, models.domain):
            return differences
    if not isinstance(old, RuleSet) or not isinstance(new, RuleSet):
        return None
    old_key, old_rows = _make_rows(models, instances[0], old, [a for a, b in columns])
    new_key, new_rows = _make_rows(models, instances[1], new, [b for a, b in columns])
    return _compare_rows(old_rows, new_rows, models.domain) if old_key == new_key else None


def _make_rows(
    models: ModelPair, instance: ModelInstance, table: RuleSet, columns: list[int]
) -> tuple[Hashable, list[_Row]]:
    """Return a key for how `table` combines its rules, and a row for each rule."""
    inputs, rows = models.attributes, list[_Row]()
    for rule, recoded in zip(table.rules, recode_ruleset(table, inputs).rules, strict=True):
        tests = sorted(item for item in recoded.region.items() if item[0] in inputs)
        others = {name: values for name, values in rule.region.items() if name not in inputs}
        results = (table.result_terms[rule.result][index] for index in columns)
        terms = map(instance.translate, (lower_region(others, table.by_name), *results))
        rows.append((tuple(tests), (rule.is_default, *terms)))
    places = (table.results[index].places for index in columns)
    return (table.hit_policy, table.gaps == "blank", *places), rows


def _compare_rows(old: list[_Row], new: list[_Row], domain: Region) -> list[Difference]:
    """Return the regions in which the edited rows that apply differ between `old` and `new`."""
    edits: list[Difference] = []
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":  # The position `a` counts, as a move can change a first match or a list.
            edits += (Difference(dict(tests), [(a, key)], []) for tests, key in old[a:b])
            edits += (Difference(dict(tests), [], [(a, key)]) for tests, key in new[c:d])
    cells, budget = [Difference(domain, (), ())], Budget(10 * MAX_NODE_COUNT)
    for region, removed, added in edits:
        budget.consume(len(cells))
        previous, cells = cells, []
        for cell in previous:
            cells += (cell._replace(region=rest) for rest in subtract(cell.region, region))
            if (inside := intersect(cell.region, region)) is not None:
                cells.append(Difference(inside, (*cell.left, *removed), (*cell.right, *added)))
    return [cell for cell in cells if cell.left != cell.right]
