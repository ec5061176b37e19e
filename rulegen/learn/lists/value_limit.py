"""`max_values`: replaces a clause that names too many values by several that name fewer."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import batched

import numpy as np
from msgspec import Struct

from rulegen.datatypes import Attribute, ValueSet
from rulegen.datatypes.formatting import count_named_values
from rulegen.learn.dataset.cases import sum_by_group
from rulegen.learn.lists.coverage import CodedClause
from rulegen.learn.lists.local_search import LocalSearch
from rulegen.learn.trees.grower import UNLIMITED
from rulegen.learn.trees.hypotheses import Clause


class ValueLimit(Struct, frozen=True, dict=True):
    """No test of `attributes` may name more than `max_values` values."""

    attributes: Mapping[str, Attribute]
    max_values: int
    is_exact: bool
    """Whether no example may be given up for a shorter list."""

    @cached_property
    def can_be_exceeded(self) -> bool:
        listed = (attribute for attribute in self.attributes.values() if attribute.is_enumerated)
        return any(len(attribute.choices) > self.max_values for attribute in listed)

    def find_excess(self, clause: Clause) -> list[str]:
        """Return the attributes of which `clause` names too many values."""
        return [
            name
            for name, values in clause.tests.items()
            if count_named_values(self.attributes[name], values) > self.max_values
        ]

    def enforce(self, search: LocalSearch, max_clauses: int) -> None:
        """Rewrite the list of `search` within the limit, at the lowest cost for each clause."""
        coverage = search.coverage
        while self.can_be_exceeded and (excess := self._find_first_excess(search)):
            results = []
            for clauses in [*self._generate_rewrites(search, *excess)]:
                coverage.clauses = clauses
                search.drop_clauses(UNLIMITED)
                results.append((search.compute_cost(), len(coverage.clauses), coverage.clauses))
            coverage.clauses = min(results)[-1]
        if len(coverage.clauses) > max_clauses:
            search.drop_clauses(max_clauses)

    def _find_first_excess(self, search: LocalSearch) -> tuple[int, str] | None:
        clauses = enumerate(map(search.coverage.tests.decode, search.coverage.clauses))
        return next(((i, name) for i, clause in clauses for name in self.find_excess(clause)), None)

    def _generate_rewrites(
        self, search: LocalSearch, index: int, name: str
    ) -> Iterator[list[CodedClause]]:
        """Yield lists in which clause `index` no longer names too many values of `name`.

        One names the values that the clause gains on. The other first sends those that it loses on
        to copies of the later clauses, so it also serves "any other text", which has no name.
        """
        coverage, table, clauses = search.coverage, search.coverage.tests, search.coverage.clauses
        before, after, clause = clauses[:index], clauses[index + 1 :], table.decode(clauses[index])
        attribute, domain = self.attributes[name], table.domain[name]
        coverage.clauses = [*before, *after]
        errors = coverage.compute_errors()
        fallbacks = np.array(coverage.matches.get_first_matches())
        widened = Clause({**clause.tests, name: domain}, clause.label)
        coverage.clauses = [*before, table.encode(widened), *after]
        codes, other = table.bins.cases.columns[name].take(coverage.rows), len(attribute.choices)
        # Blank has the code -1, and so the last index.
        gains = sum_by_group(codes, errors - coverage.compute_errors(), other + 2)
        is_reached = np.equal(coverage.matches.get_first_matches(), index)

        def narrow(tests: Clause, values: ValueSet) -> CodedClause:
            values &= tests.tests.get(name, domain)
            return table.encode(Clause({**tests.tests, name: values}, tests.label))

        nameable = [code for code in range(-1, other) if gains[code]]
        ranked = sorted(nameable, key=lambda code: (-abs(gains[code]), code))
        gaining = self._group_codes([code for code in ranked if gains[code] > 0])
        yield [*before, *(narrow(widened, values) for _, values in gaining), *after]

        groups = self._group_codes([code for code in ranked if gains[code] < 0])
        # The clause itself can exclude one group, if its description then lists only that.
        remaining = domain - groups[0][1] if groups else domain
        if count_named_values(attribute, remaining) <= self.max_values:
            groups = groups[1:]
        else:
            remaining = domain
        guards = []
        for group, values in groups:
            for fallback in np.unique(fallbacks[is_reached & np.isin(codes, group)]).tolist():
                tests, label = table.decode(after[fallback - index])
                shared = {n: v & tests.get(n, v) for n, v in widened.tests.items()}
                guards.append(narrow(Clause({**tests, **shared}, label), values))
        if all(len(tests) <= search.max_tests for tests, _ in guards):
            last = narrow(widened, remaining)
            yield [*before, *guards, last, *(after if last[0] else ())]

    def _group_codes(self, codes: Sequence[int]) -> list[tuple[Sequence[int], ValueSet]]:
        """Return `codes` in groups of `max_values`, each with its set of values."""
        return [
            (group, ValueSet.from_indexes([code for code in group if code >= 0], blank=-1 in group))
            for group in batched(codes, self.max_values, strict=False)
        ]
