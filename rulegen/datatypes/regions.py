"""Sets of whole records.

A region holds a value set for each attribute that it restricts, and is every record that is in
them all. None of its sets is empty: where a region would be, functions return None or leave it out.
Start a search from `Model.domain`, so that each region found holds valid records only.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rulegen.datatypes.attribute import Attribute, Value
from rulegen.datatypes.value_set import FULL_SET, ValueSet
from rulegen.errors import RulegenError
from rulegen.language import SheetWarning

Region = Mapping[str, ValueSet]


class StepLimitExceededError(RulegenError):
    """An exact search ran past its budget."""


class Budget:
    """A cap on a search that can take exponential time.

    It counts steps rather than seconds, so that every machine accepts and refuses the same input.
    A step is about one test of one region.
    """

    def __init__(self, steps: int = 10_000_000) -> None:
        self.steps = self.remaining = steps

    def consume(self, steps: int) -> None:
        self.remaining -= steps
        if self.remaining < 0:
            raise StepLimitExceededError(
                SheetWarning(
                    "these rules are too entangled to analyse exactly within {n} steps",
                    n=f"{self.steps:,}",
                ),
                "Split them into smaller tables, or make fewer of them overlap.",
            )


def build_domain(attributes: Iterable[Attribute]) -> Region:
    """Return the region of all valid records."""
    return {attribute.name: attribute.domain for attribute in attributes}


def intersect(region: Region, other: Region) -> Region | None:
    """Return the records that are in both."""
    both = dict(region)
    for name, values in other.items():
        both[name] = shared = values & region.get(name, FULL_SET)
        if not shared:
            return None
    return both


def subtract(region: Region, other: Region) -> list[Region]:
    """Return the records of `region` that are not in `other`, as disjoint regions."""
    tests = find_open_tests(other, region)
    if tests is None:
        return [region]
    pieces: list[Region] = []
    for name, values in tests.items():
        current = region.get(name, FULL_SET)
        pieces.append({**region, name: current - values})
        region = {**region, name: values & current}
    return pieces


def find_open_tests(other: Region, within: Region) -> Region | None:
    """Return the tests of `other` that some records of `within` pass and others fail.

    The result is empty if `other` covers `within`, and None if they are disjoint.
    """
    tests = {}
    for name, values in other.items():
        covered = values.covers(within.get(name, FULL_SET))
        if covered is None:
            tests[name] = values
        elif not covered:
            return None
    return tests


def iter_uncovered(region: Region, others: Sequence[Region], budget: Budget) -> Iterator[Region]:
    """Yield the records of `region` that are in none of the others, as disjoint regions.

    This is DPLL: branch on a test of whichever other is closest to covering what is left. There
    can be exponentially many pieces, so take only the first to learn whether there are any.
    """
    stack = [(region, others)]
    while stack:
        region, others = stack.pop()
        budget.consume(len(others) + 1)
        live = []
        for other in others:
            if tests := find_open_tests(other, region):
                live.append(tests)
            elif tests is not None:
                break
        else:
            if not live:
                yield region
                continue
            fewest = min(map(len, live))
            closest = [test for tests in live if len(tests) == fewest for test in tests.items()]
            if fewest == 1:  # Those with one test left cover all that passes it.
                name = closest[0][0]
                values = ValueSet.union(subset for tested, subset in closest if tested == name)
            else:
                (name, values), _ = Counter(closest).most_common(1)[0]
                stack.append(({**region, name: values & region.get(name, FULL_SET)}, live))
            if rest := region.get(name, FULL_SET) - values:
                stack.append(({**region, name: rest}, live))


def merge(regions: Iterable[Region]) -> list[Region]:
    """Return the same records in fewer regions, by joining those that differ in one attribute."""
    regions = list(regions)
    names = list(dict.fromkeys(name for region in regions for name in region))
    rows = [tuple(region.get(name, FULL_SET) for name in names) for region in regions]
    previous_count = None
    while len(rows) != previous_count:
        previous_count = len(rows)
        for i in range(len(names)):
            groups = defaultdict(list)
            for row in rows:
                groups[row[:i], row[i + 1 :]].append(row[i])
            rows = [
                (*head, sets[0] if len(sets) == 1 else ValueSet.union(sets), *tail)
                for (head, tail), sets in groups.items()
            ]
    merged = [{n: v for n, v in zip(names, row, strict=True) if v != FULL_SET} for row in rows]
    return list(merged) if names else regions[:1]


def generate_example(region: Region, attributes: Iterable[Attribute]) -> dict[str, Value]:
    """Return a valid record that lies in the region."""
    return {a.name: a.generate_example(region.get(a.name, FULL_SET) & a.domain) for a in attributes}
