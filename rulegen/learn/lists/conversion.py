"""Turns a tree's leaves into a shorter ordered list, with an ELSE, that decides exactly alike.

A leaf's rule is widened while it overlaps no uncovered leaf of another outcome. The rule that
covers the most leaves per condition goes next. A set of leaves is a bitset in an int.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from rulegen.datatypes import Attribute, Region, ValueSet
from rulegen.datatypes.types import CATEGORY
from rulegen.learn.trees.hypotheses import Clause, count_conditions
from rulegen.runtime.vector.interval_index import build_interval_indexes, to_bitset

_MAX_LEAVES = 20_000
"""Widening takes quadratic time, so a larger tree only gets its ELSE."""
_MAX_THOROUGH_LEAVES = 40
_MAX_THOROUGH_FINAL_LEAVES = 400
"""Up to this many leaves, several choices of the ELSE are tried, in smaller rounds."""
_MAX_ADDED_VALUES = 32


class _Test(NamedTuple):
    """A test's values, and the sets of leaves that it overlaps and that it contains."""

    values: ValueSet
    overlapping: int
    contained: int


class _WidenedClause(NamedTuple):
    """A widened leaf, and the set of uncovered leaves that it contains."""

    clause: Clause
    covered: int


def convert_to_lists(
    leaves: Sequence[Clause], attributes: Mapping[str, Attribute], domain: Region, *, final: bool
) -> list[list[Clause]]:
    """Return a list for each promising choice of the ELSE, those with fewer conditions first.

    More effort goes into a list that is `final` than into one that will be optimized.
    """
    conditions: Counter[int] = Counter()
    for leaf in leaves:
        conditions[leaf.label] += len(leaf.tests)
    defaults = sorted(conditions, key=lambda label: (-conditions[label], label))
    if len(leaves) > _MAX_LEAVES or len(defaults) == 1:
        return [[*(leaf for leaf in leaves if leaf.label != defaults[0]), Clause({}, defaults[0])]]
    index = _LeafIndex(leaves, attributes, domain)
    thorough = len(leaves) <= (_MAX_THOROUGH_FINAL_LEAVES if final else _MAX_THOROUGH_LEAVES)
    choices = [None, *defaults[:2]] if thorough else [None]
    round_share = (0.1 if final else 0.15) if thorough else 0.5
    lists = [list(_generate_cover(index, c, round_share)) for c in choices]
    return sorted(lists, key=lambda clauses: (count_conditions(clauses), len(clauses)))


class _LeafIndex:
    """The leaves, indexed by the tests that they overlap."""

    def __init__(
        self, leaves: Sequence[Clause], attributes: Mapping[str, Attribute], domain: Region
    ) -> None:
        self.leaves, self.attributes, self.domain = leaves, attributes, domain
        self.all_leaves = (1 << len(leaves)) - 1
        self.leaves_by_label = {
            label: to_bitset(i for i, leaf in enumerate(leaves) if leaf.label == label)
            for label in sorted({leaf.label for leaf in leaves})
        }
        axes = build_interval_indexes([leaf.tests for leaf in leaves])
        self.get_test = cache(self._build_test)
        self.list_extensions = cache(self._list_extensions)
        self._find_overlapping = cache(lambda name, values: axes[name].query(values)[0])
        self._leaf_tests = [
            {name: self.get_test(name, values) for name, values in leaf.tests.items()}
            for leaf in leaves
        ]

    def _build_test(self, name: str, values: ValueSet) -> _Test:
        outside = self._find_overlapping(name, self.domain[name] - values)
        return _Test(values, self._find_overlapping(name, values), self.all_leaves & ~outside)

    def _list_extensions(self, name: str, values: ValueSet) -> list[tuple[ValueSet, int]]:
        """Return each span, value or blank that a test could gain, and the leaves it overlaps."""
        rest = self.domain[name] - values
        extras = [ValueSet(blank=True)] if rest.blank else []
        if self.attributes[name].type is not CATEGORY:
            extras += (ValueSet.from_span(*span) for span in rest.iter_spans())
        elif len(missing := rest.list_indexes()) <= _MAX_ADDED_VALUES:
            extras += (ValueSet.from_indexes([i]) for i in missing)
        return [(extra, self._find_overlapping(name, extra)) for extra in extras]

    def widen(self, leaf: int, uncovered: int) -> _WidenedClause:
        """Drop and loosen the tests of `leaf` while it overlaps no other `uncovered` outcome."""
        label, tests = self.leaves[leaf].label, self._leaf_tests[leaf].copy()
        others = uncovered & ~self.leaves_by_label[label]
        while True:
            blocking, near, covered = _intersect_tests(tests.values(), others, uncovered)
            free = [name for name, test in tests.items() if not blocking & ~test.overlapping]
            if not free:
                break
            del tests[max(free, key=lambda name: (near & ~tests[name].contained).bit_count())]
        for name, (values, overlapping, contained) in tests.items():
            if gain := near & ~others & ~contained:
                extras = self.list_extensions(name, values)
                safe = [v for v, leaves in extras if not blocking & ~overlapping & leaves]
                wider = self.get_test(name, ValueSet.union([values, *safe])) if safe else None
                if wider and gain & wider.contained:
                    tests[name] = wider
                    blocking, near, covered = _intersect_tests(tests.values(), others, uncovered)
        return _WidenedClause(Clause({n: test.values for n, test in tests.items()}, label), covered)


def _intersect_tests(tests: Iterable[_Test], others: int, uncovered: int) -> tuple[int, int, int]:
    """Return the `others` that overlap all `tests` but one, and the `uncovered` leaves that are
    contained in all but at most one, and in all."""
    blocking, overlapping, near, contained = others, others, uncovered, uncovered
    for _, test_overlapping, test_contained in tests:
        blocking = blocking & test_overlapping | overlapping
        near = near & test_contained | contained
        overlapping &= test_overlapping
        contained &= test_contained
    return blocking, near, contained


def _generate_cover(index: _LeafIndex, default: int | None, round_share: float) -> Iterator[Clause]:
    """Yield rules until the leaves that are left agree, and then the ELSE."""
    uncovered = index.all_leaves
    pending = [i for i, leaf in enumerate(index.leaves) if leaf.label != default]

    def score_clause(widened: _WidenedClause) -> float:
        return widened.covered.bit_count() / max(len(widened.clause.tests), 1)

    def list_uncovered_labels() -> list[int]:
        return [label for label, leaves in index.leaves_by_label.items() if leaves & uncovered]

    while len(list_uncovered_labels()) > 1:
        # Widening every leaf again after each rule would take cubic time, so a round continues
        # until it has covered `round_share` of them.
        target_count = uncovered.bit_count() * (1 - round_share)
        ranked = sorted((-score_clause(index.widen(i, uncovered)), i) for i in pending)
        for negated_score, i in ranked:
            if uncovered.bit_count() <= target_count or len(list_uncovered_labels()) == 1:
                break
            if uncovered >> i & 1:
                widened = index.widen(i, uncovered)
                if score_clause(widened) >= -negated_score or negated_score == ranked[0][0]:
                    yield widened.clause
                    uncovered &= ~widened.covered
        pending = [i for i in pending if uncovered >> i & 1]
    yield Clause({}, list_uncovered_labels()[0])
