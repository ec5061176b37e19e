"""A first-match list, and the first two clauses that match each of some rows.

A set of rows is a bitset, 64 to a word. With each row's first two clauses known, one pass over the
rows of a new clause scores it at every position in the list.
"""

from typing import Any

import numpy as np

from rulegen.kernels.arrays import BinMatrix, allocate, enlarge, pack_bits
from rulegen.kernels.constants import OUTCOME, SIZE, TESTS
from rulegen.kernels.masks import TestMasks
from rulegen.kernels.prelude import (
    Bytes,
    Int,
    Int32s,
    IntMatrix,
    Ints,
    Void,
    Word,
    WordMatrix,
    Words,
    cclass,
    final,
    find_lowest_bit,
    native,
    nogil,
)


@final
@cclass
class Matches:
    """The list's last clause has no tests. The `counts` of `binned` are the rows' weights."""

    tests: TestMasks
    data: BinMatrix
    clauses: IntMatrix
    length: Int
    # By test: whether the rows that pass it are known yet, and those rows.
    is_evaluated: Bytes
    passing: WordMatrix
    all_rows: Words
    # The rows whose `first` and `second` are out of date.
    stale: Words
    first: Int32s
    # The clause that would decide without the first. For the rows of the last, it is the last.
    second: Int32s
    # By clause: the weight that dropping it would lose.
    losses: Ints

    def __init__(self, tests: TestMasks, binned: Any) -> None:
        self.tests, self.data = tests, BinMatrix(binned)
        row_count = len(binned.labels)
        self.all_rows = pack_bits(np.ones(row_count, bool)).data
        self.stale = allocate(len(self.all_rows), np.uint64)
        self.is_evaluated = allocate(1, np.uint8)
        self.passing = allocate((1, len(self.all_rows)), np.uint64)
        self.first, self.second = allocate(row_count, np.int32), allocate(row_count, np.int32)

    def encode(self, clauses: Any) -> Any:
        """Return `clauses`, which are pairs of test ids and a label, as a table."""
        self.reserve()
        table: IntMatrix = allocate((len(clauses), TESTS + self.data.attribute_count))
        index: Int
        i: Int
        for index, (tests, label) in enumerate(clauses):
            table[index, OUTCOME], table[index, SIZE] = label, len(tests)
            for i in range(len(tests)):
                table[index, TESTS + i] = tests[i]
        with nogil:
            for index in range(len(table)):
                for i in range(table[index, SIZE]):
                    self.evaluate_test(table[index, TESTS + i])
        return np.asarray(table)

    def set_clauses(self, clauses: Any) -> None:
        self.clauses, self.length = self.encode(clauses).data, len(clauses)
        self.losses, self.stale[:] = allocate(len(clauses)), self.all_rows
        with nogil:
            self.match_stale_rows()

    def get_clauses(self) -> list[tuple[tuple[int, ...], int]]:
        rows = np.asarray(self.clauses)[: self.length].tolist()
        return [(tuple(row[TESTS : TESTS + row[SIZE]]), row[OUTCOME]) for row in rows]

    def get_first_matches(self) -> Any:
        return np.asarray(self.first)

    def reserve(self) -> None:
        """Make room for one more test."""
        self.tests.reserve()
        if len(self.is_evaluated) < len(self.tests.attributes):
            self.is_evaluated = enlarge(self.is_evaluated, len(self.tests.attributes))
            self.passing = enlarge(self.passing, len(self.tests.attributes))

    @native
    def evaluate_test(self, test: Int) -> Void:
        if self.is_evaluated[test]:
            return
        attribute, start = self.tests.attributes[test], self.tests.starts[test]
        word: Word
        for index in range(len(self.all_rows)):
            word = 0
            for row in range(min(64 * index + 63, len(self.first) - 1), 64 * index - 1, -1):
                word = 2 * word + self.tests.masks[start + self.data.get_bin(row, attribute)]
            self.passing[test, index] = word
        self.is_evaluated[test] = True

    @native
    def filter_word(self, clause: Int, index: Int, word: Word) -> Word:
        """Return the rows of `word`, at `index` in a bitset, that pass the tests of `clause`."""
        for i in range(self.clauses[clause, SIZE]):
            word &= self.passing[self.clauses[clause, TESTS + i], index]
        return word

    @native
    def compute_gain(self, row: Int, label: Int, clause: Int) -> Int:
        """Return the weight that is gained if `row` gets `label` and not that of `clause`."""
        truth = self.data.labels[row]
        loss = self.data.compute_loss(truth, self.clauses[clause, OUTCOME])
        return self.data.counts[row] * (loss - self.data.compute_loss(truth, label))

    @native
    def toggle_stale(self, clause: Int) -> Void:
        """Flip the rows of `clause` in `stale`. Rows that pass it before and after an edit stay."""
        for index in range(len(self.stale)):
            self.stale[index] ^= self.filter_word(clause, index, self.all_rows[index])

    @native
    def add_losses(self, sign: Int) -> Void:
        """Add `sign` times the part of the stale rows to `losses`."""
        word: Word
        for index in range(len(self.stale)):
            word = self.stale[index]
            while word:
                row = 64 * index + find_lowest_bit(word)
                first, word = self.first[row], word & (word - 1)
                gain = self.compute_gain(row, self.clauses[first, OUTCOME], self.second[row])
                self.losses[first] += sign * gain

    @native
    def match_stale_rows(self) -> Void:
        """Update `first` and `second` of the stale rows, and add their part to `losses`."""
        last = self.length - 1
        for index in range(len(self.stale)):
            lacks_first, lacks_second = self.stale[index], self.stale[index]
            for clause in range(last + 1):
                if not lacks_second:
                    break
                matched = self.filter_word(clause, index, lacks_second)
                word = matched & ~lacks_first
                lacks_second &= ~word
                while word:
                    self.second[64 * index + find_lowest_bit(word)] = clause
                    word &= word - 1
                word = matched & lacks_first
                lacks_first &= ~word
                while word:
                    row = 64 * index + find_lowest_bit(word)
                    self.first[row], self.second[row] = clause, last
                    word &= word - 1
        self.add_losses(1)
        for index in range(len(self.stale)):
            self.stale[index] = 0

    @native
    def remove_clause(self, clause: Int) -> Void:
        self.toggle_stale(clause)
        self.add_losses(-1)
        self.length -= 1
        for later in range(clause, self.length):
            self.losses[later] = self.losses[later + 1]
            for column in range(TESTS + self.clauses[later + 1, SIZE]):
                self.clauses[later, column] = self.clauses[later + 1, column]
        for row in range(len(self.first)):
            self.first[row] -= self.first[row] > clause
            self.second[row] -= self.second[row] > clause
        self.match_stale_rows()
