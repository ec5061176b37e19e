"""The moves of the local search on a rule list, for few errors + alpha x conditions."""

from typing import Any

import numpy as np

from rulegen.kernels.arrays import BinMatrix, allocate
from rulegen.kernels.constants import ADJUSTMENT_MARGIN, NEW_TEST_MARGIN, OUTCOME, SIZE, TESTS
from rulegen.kernels.masks import TestMasks
from rulegen.kernels.matches import Matches
from rulegen.kernels.prelude import (
    INFINITY,
    Bool,
    Bytes,
    Floats,
    Int,
    IntMatrix,
    Ints,
    Void,
    Word,
    cclass,
    final,
    find_lowest_bit,
    native,
    nogil,
)


@final
@cclass
class ListMoves:
    """Edits the list of `matches`. A clause gets at most `max_tests`, and each costs `alpha`."""

    matches: Matches
    tests: TestMasks
    data: BinMatrix
    alpha: float
    max_tests: Int
    # By slot: what one clause gains on the rows that pass its tests of the other attributes.
    benefits: Ints
    # By attribute: the id of that clause's test, or else of the domain.
    current_tests: Ints
    # The best test of each attribute: a mask by slot, but a range of an ordered one's values.
    best_masks: Bytes
    best_ranges: IntMatrix

    def __init__(self, matches: Matches, alpha: float, max_tests: Int) -> None:
        self.matches, self.tests, self.data = matches, matches.tests, matches.data
        self.alpha, self.max_tests = alpha, max_tests
        self.benefits = allocate(self.data.offsets[self.data.attribute_count])
        self.best_masks = allocate(len(self.benefits), np.uint8)
        self.best_ranges = allocate((self.data.attribute_count, 2))
        self.current_tests = allocate(self.data.attribute_count)

    @native
    def _compute_saving(self, clause: Int) -> float:
        """Return what dropping `clause` would gain."""
        if clause == self.matches.length - 1:
            return -INFINITY
        return self.alpha * self.matches.clauses[clause, SIZE] - self.matches.losses[clause]

    @native
    def _find_cheapest(self) -> Int:
        """Return the clause whose removal gains most."""
        best: Int = 0
        for clause in range(self.matches.length):
            if self._compute_saving(clause) > self._compute_saving(best):
                best = clause
        return best

    def drop_useless(self) -> None:
        """Drop clauses while one does not pay for its conditions."""
        with nogil:
            clause = self._find_cheapest()
            while self._compute_saving(clause) >= 0:
                self.matches.remove_clause(clause)
                clause = self._find_cheapest()

    def truncate(self, length: Int) -> float:
        """Drop the cheapest clauses down to `length`. Return the highest loss per condition."""
        highest: float = 0.0
        with nogil:
            while self.matches.length > length:
                clause = self._find_cheapest()
                size = max(self.matches.clauses[clause, SIZE], 1)
                highest = max(highest, float(self.matches.losses[clause]) / size)
                self.matches.remove_clause(clause)
        return highest

    def score_candidates(self, table: IntMatrix) -> Any:
        """Return each candidate's best gain, its index in the list, and whether it replaces."""
        gains: Floats = allocate(len(table), np.float64)
        moves: IntMatrix = allocate((2, len(table)))
        sums: IntMatrix = allocate((self.matches.length, 2))
        gain: Int
        word: Word
        with nogil:
            for candidate in range(len(table)):
                for index in range(len(self.matches.all_rows)):
                    word = self.matches.all_rows[index]
                    for i in range(table[candidate, SIZE]):
                        word &= self.matches.passing[table[candidate, TESTS + i], index]
                    while word:
                        row = 64 * index + find_lowest_bit(word)
                        word &= word - 1
                        first, second = self.matches.first[row], self.matches.second[row]
                        label = table[candidate, OUTCOME]
                        sums[first, 0] += self.matches.compute_gain(row, label, first)
                        label = self.matches.clauses[first, OUTCOME]
                        sums[first, 1] += self.matches.compute_gain(row, label, second)
                gains[candidate], gain = -INFINITY, 0
                for clause in range(self.matches.length - 1, -1, -1):
                    gain += sums[clause, 0]
                    saving = max(self._compute_saving(clause) + sums[clause, 1], 0.0)
                    sums[clause, 0] = sums[clause, 1] = 0
                    if gain + saving > gains[candidate]:
                        gains[candidate] = gain + saving
                        moves[0, candidate], moves[1, candidate] = clause, saving > 0
        return np.asarray(gains), *np.asarray(moves)

    def adjust_tests(self) -> None:
        """Change the tests of each clause, from the last, for as long as a change gains."""
        clause = self.matches.length - 2
        while clause >= 0:
            self.matches.reserve()
            with nogil:
                while clause >= 0 and not self.tests.is_full():
                    if not self._adjust_test(clause):
                        clause -= 1

    @native
    def _adjust_test(self, clause: Int) -> Bool:
        """Drop, add or change the test of `clause` that gains most. Return False if none gains."""
        self._sum_benefits(clause)
        size = self.matches.clauses[clause, SIZE]
        fee = (1 + NEW_TEST_MARGIN - ADJUSTMENT_MARGIN) * self.alpha
        best_drop, best_change = 0.0, 0.0
        dropped: Int = -1
        changed: Int = -1
        for attribute in range(self.data.attribute_count):
            gain = self._optimize_mask(attribute)
            if self.current_tests[attribute] == attribute:
                gain -= fee if size < self.max_tests else INFINITY
            else:
                drop = self._sum_excluded(attribute) + self.alpha
                if drop >= best_drop:
                    best_drop, dropped = drop, attribute
            if gain > best_change:
                best_change, changed = gain, attribute
        test = self._intern_best_mask(changed) if changed >= 0 else -1
        if test < 0 or best_drop > best_change or (best_drop == best_change and dropped > changed):
            best_change, changed, test = best_drop, dropped, dropped
        if best_change <= 0 or self.current_tests[changed] == test:
            return False
        self._set_test(clause, changed, test)
        return True

    @native
    def _sum_benefits(self, clause: Int) -> Void:
        """Set `current_tests`, and `benefits` from the rows that fail at most one of them."""
        size, label = self.matches.clauses[clause, SIZE], self.matches.clauses[clause, OUTCOME]
        attribute_count = self.data.attribute_count
        for attribute in range(attribute_count):
            self.current_tests[attribute] = attribute
        for i in range(size):
            test = self.matches.clauses[clause, TESTS + i]
            self.current_tests[self.tests.attributes[test]] = test
        for slot in range(len(self.benefits)):
            self.benefits[slot] = 0
        bit: Word
        near: Word
        matched: Word
        for index in range(len(self.matches.all_rows)):
            matched = near = self.matches.all_rows[index]
            for i in range(size):
                word = self.matches.passing[self.matches.clauses[clause, TESTS + i], index]
                near, matched = near & word | matched, matched & word
            while near:
                row, bit = 64 * index + find_lowest_bit(near), near & ~(near - 1)
                near ^= bit
                first = self.matches.first[row]
                fallback = self.matches.second[row] if first == clause else first
                benefit = self.matches.compute_gain(row, label, fallback)
                if first < clause or not benefit:
                    continue
                start: Int = 0
                stop = attribute_count
                for i in range(0 if matched & bit else size):
                    test = self.matches.clauses[clause, TESTS + i]
                    if not self.matches.passing[test, index] & bit:
                        start, stop = self.tests.attributes[test], self.tests.attributes[test] + 1
                for attribute in range(start, stop):
                    slot = self.data.offsets[attribute] + self.data.get_bin(row, attribute)
                    self.benefits[slot] += benefit

    @native
    def _sum_excluded(self, attribute: Int) -> Int:
        """Return the benefit of the bins that the current test of `attribute` excludes."""
        offset, mask = (
            self.data.offsets[attribute],
            self.tests.starts[self.current_tests[attribute]],
        )
        total: Int = 0
        for i in range(self.data.count_bins(attribute)):
            total += self.benefits[offset + i] * (1 - self.tests.masks[mask + i])
        return total

    @native
    def _optimize_mask(self, attribute: Int) -> float:
        """Write the best test of `attribute` to `best_masks`, and return its gain less margins.

        Each limit that moves and each value that changes sides must gain more than the margin.
        """
        offset, mask = (
            self.data.offsets[attribute],
            self.tests.starts[self.current_tests[attribute]],
        )
        size, margin, gain = self.data.count_bins(attribute), ADJUSTMENT_MARGIN * self.alpha, 0.0
        for i in range(1 if self.data.ordered[attribute] else size):
            is_inside = self.tests.masks[mask + i]
            change = -self.benefits[offset + i] if is_inside else self.benefits[offset + i]
            self.best_masks[offset + i] = 1 - is_inside if change > margin else is_inside
            if change > margin:
                gain += change - margin
        if self.data.ordered[attribute]:
            gain += self._move_limit(attribute, offset + 1, mask + 1, size - 1)
        return gain

    @native
    def _move_limit(self, attribute: Int, offset: Int, mask: Int, size: Int) -> float:
        """Move the end of a run of bins that gains more by it, and return the gain less the margin.

        Of positions that are equally good, the middle one is taken.
        """
        low: Int = 0
        high = size
        while low < size and not self.tests.masks[mask + low]:
            low += 1
        while high > low and not self.tests.masks[mask + high - 1]:
            high -= 1
        current: Int = 0
        for i in range(low, high):
            current += self.benefits[offset + i] * self.tests.masks[mask + i]
        margin = ADJUSTMENT_MARGIN * self.alpha
        best: float = current + margin
        start, stop = low, high
        step: Int
        total: Int
        end: Int
        for step in range(-1, 2 if low < high else -1, 2):
            fixed = low if step > 0 else high - 1
            last = size - 1 if step > 0 else 0
            total, nearest, peak = 0, fixed, self.benefits[offset + fixed]
            for i in range((last - fixed) * step + 1):
                total += self.benefits[offset + fixed + i * step]
                if total > peak:
                    peak, nearest = total, fixed + i * step
            if float(peak) > best:
                end = nearest
                while end != last and not self.benefits[offset + end + step]:
                    end += step
                end = end if end == 0 or end == size - 1 else (nearest + end) // 2
                best, start, stop = float(peak), min(fixed, end), max(fixed, end) + 1
        self.best_ranges[attribute, 0], self.best_ranges[attribute, 1] = start, stop
        return best - current - margin

    @native
    def _intern_best_mask(self, attribute: Int) -> Int:
        """Return the id of the best test of `attribute`, or -1 if no valid value passes it."""
        offset, domain = self.data.offsets[attribute], self.tests.starts[attribute]
        start = self.tests.starts[self.tests.count]
        is_empty: Bool = True
        for i in range(self.data.count_bins(attribute)):
            is_inside: Bool = self.best_masks[offset + i] > 0
            if i and self.data.ordered[attribute]:
                is_inside = self.best_ranges[attribute, 0] < i <= self.best_ranges[attribute, 1]
            self.tests.masks[start + i] = is_inside & self.tests.masks[domain + i]
            is_empty = is_empty and not self.tests.masks[start + i]
        return -1 if is_empty else self.tests.intern(attribute)

    @native
    def _set_test(self, clause: Int, attribute: Int, test: Int) -> Void:
        """Make `test` the test of `attribute` in `clause`. The domain's id removes it."""
        self.matches.toggle_stale(clause)
        column, stop = TESTS, TESTS + self.matches.clauses[clause, SIZE]
        old = self.current_tests[attribute]
        while column < stop and self.matches.clauses[clause, column] != old:
            column += 1
        if test == attribute:
            for later in range(column, stop - 1):
                self.matches.clauses[clause, later] = self.matches.clauses[clause, later + 1]
            self.matches.clauses[clause, SIZE] -= 1
        else:
            self.matches.evaluate_test(test)
            self.matches.clauses[clause, column] = test
            self.matches.clauses[clause, SIZE] += column == stop
        self.matches.toggle_stale(clause)
        self.matches.add_losses(-1)
        self.matches.match_stale_rows()
