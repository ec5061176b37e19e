"""Splits delimited text into cells, and reads its columns as numbers or as distinct texts."""

from typing import Any

import numpy as np

from rulegen.kernels.arrays import allocate
from rulegen.kernels.constants import HASH_MULTIPLIER, MAX_EXACT_DIGITS, MAX_INT, PREFETCH_DISTANCE
from rulegen.kernels.prelude import (
    Bool,
    Bytes,
    ConstBytes,
    Floats,
    Int,
    Int32s,
    Ints,
    Void,
    Word,
    Words,
    cclass,
    final,
    find_highest_bit,
    load_word,
    native,
    nogil,
    prefetch,
)


@final
@cclass
class TextBlock:
    """Lines of UTF-8 `text` without quotes, each of which ends with a line feed."""

    text: bytes
    data: ConstBytes
    size: Int
    width: Int
    row_count: Int
    # Where each cell starts, row by row. It stops one byte before the next.
    starts: Int32s

    def __init__(self, text: bytes, width: Int) -> None:
        self.text, self.width = text + bytes(8), width  # A word can be loaded from any cell.
        self.data, self.size = memoryview(self.text), len(text)

    def split(self, delimiter: Int, max_line_length: Int) -> Int:
        """Return the number of rows, or 0 if a line is ragged, too long, or possibly blank."""
        row_count: Int = 0
        with nogil:
            for i in range(self.size):
                row_count += self.data[i] == ord("\n")
        self.row_count = row_count
        if row_count * self.width > self.size:
            return 0
        self.starts = allocate(row_count * self.width + 2, np.int32)
        with nogil:
            is_regular: Bool = self._find_cells(delimiter)
            for row in range(row_count):
                is_regular = is_regular and self._check_line(row, delimiter, max_line_length)
        return row_count if is_regular else 0

    @native
    def _find_cells(self, delimiter: Int) -> Bool:
        """Fill `starts`. Return False if the number of cells is wrong."""
        count: Int = 1
        capacity = len(self.starts)
        for i in range(self.size):
            if count == capacity:
                return False
            byte = self.data[i]
            self.starts[count] = i + 1
            count += (byte == delimiter) | (byte == ord("\n"))
        return count == capacity - 1

    @native
    def _check_line(self, row: Int, delimiter: Int, max_length: Int) -> Bool:
        start, stop = self.starts[row * self.width], self.starts[(row + 1) * self.width] - 1
        if self.data[stop] == ord("\n") and stop - start <= max_length:
            for i in range(start, stop):
                if ord("!") <= self.data[i] <= ord("~") and self.data[i] != delimiter:
                    return True
        return False

    @native
    def _load_cell(self, cell: Int) -> Void:
        """Prefetch the cells some rows below `cell`."""
        upcoming = cell + PREFETCH_DISTANCE * self.width
        if upcoming + PREFETCH_DISTANCE * self.width < len(self.starts):
            prefetch(self.starts[upcoming + PREFETCH_DISTANCE * self.width])
            prefetch(self.data[self.starts[upcoming]])

    def get_texts(self, column: Int, rows: Ints) -> list[str]:
        texts = []
        for i in range(len(rows)):
            cell = rows[i] * self.width + column
            texts.append(self.text[self.starts[cell] : self.starts[cell + 1] - 1].decode())
        return texts

    def copy_column(self, column: Int) -> tuple[Any, Any]:
        """Return `column` in the layout of Arrow's strings: the offsets and the bytes."""
        offsets: Int32s = allocate(self.row_count + 1, np.int32)
        with nogil:
            for row in range(self.row_count):
                cell = row * self.width + column
                offsets[row + 1] = offsets[row] + self.starts[cell + 1] - 1 - self.starts[cell]
        data: Bytes = allocate(offsets[self.row_count], np.uint8)
        with nogil:
            for row in range(self.row_count):
                shift = self.starts[row * self.width + column] - offsets[row]
                for i in range(offsets[row], offsets[row + 1]):
                    data[i] = self.data[i + shift]
        return np.asarray(offsets), np.asarray(data)

    def parse_numbers(self, column: Int, mark: Int) -> tuple[Any, Int] | None:
        """Return `column` as numbers, and how many have the decimal `mark`.

        A cell is NaN unless it starts with a minus, or a digit that is no leading zero. Return None
        if such a cell is not a short decimal, which one division converts exactly.
        """
        numbers: Floats = allocate(self.row_count, np.float64)
        not_a_number: float = np.nan
        mark_count: Int = 0
        is_valid: Bool = True
        digits: Int
        scale: float
        with nogil:
            for row in range(self.row_count):
                cell = row * self.width + column
                self._load_cell(cell)
                start, stop = self.starts[cell], self.starts[cell + 1] - 1
                is_negative: Bool = self.data[start] == ord("-")
                is_code: Bool = self.data[start] == ord("0") and self._is_digit(start + 1)
                if start == stop or is_code or not (is_negative or self._is_digit(start)):
                    numbers[row] = not_a_number
                    continue
                is_valid = 0 < stop - start - is_negative <= MAX_EXACT_DIGITS
                digits, scale = 0, 0.0
                for i in range(start + is_negative, stop if is_valid else 0):
                    if self._is_digit(i):
                        digits, scale = 10 * digits + self.data[i] - ord("0"), 10 * scale
                    else:
                        is_valid = is_valid and self.data[i] == mark and not scale and i < stop - 1
                        scale = 1.0
                if not is_valid:
                    break
                mark_count += scale > 0
                numbers[row] = digits / (-max(scale, 1.0) if is_negative else max(scale, 1.0))
        return (np.asarray(numbers), mark_count) if is_valid else None

    @native
    def _is_digit(self, index: Int) -> Bool:
        return ord("0") <= self.data[index] <= ord("9")

    def encode_cells(self, column: Int, rows: Ints) -> tuple[list[str], Any]:
        """Return the distinct texts of `column` in `rows`, and each row's index into them."""
        bits = find_highest_bit(len(rows) + 1) + 2
        # An open-addressed hash table of each text's index plus 1.
        table: Int32s = allocate(1 << int(bits), np.int32)
        indexes: Int32s = allocate(len(rows), np.int32)
        keys: Words = allocate(len(rows), np.uint64)
        first_rows: Ints = allocate(len(rows))
        count: Int = 0
        slot: Int
        key: Word
        with nogil:
            for i in range(len(rows)):
                cell = rows[i] * self.width + column
                self._load_cell(cell)
                key = self._hash_cell(cell)
                slot = key >> (63 - bits)
                while table[slot] and not (
                    keys[table[slot] - 1] == key
                    and self._is_equal(cell, first_rows[table[slot] - 1] * self.width + column)
                ):
                    slot = (slot + 1) & (len(table) - 1)
                if not table[slot]:
                    keys[count], first_rows[count], table[slot] = key, rows[i], count + 1
                    count += 1
                indexes[i] = table[slot] - 1
        return self.get_texts(column, first_rows[:count]), np.asarray(indexes)

    @native
    def _hash_cell(self, cell: Int) -> Word:
        """Return 63 bits that differ for any two texts of one length under 8 bytes."""
        start, stop = self.starts[cell], self.starts[cell + 1] - 1
        key: Word = 0
        while stop - start >= 8:
            key = (key ^ key >> 32 ^ load_word(self.data, start)) * HASH_MULTIPLIER & MAX_INT
            start += 8
        bit: Word = 1
        tail = load_word(self.data, start) & ((bit << 8 * (stop - start)) - 1)
        return (key ^ key >> 32 ^ tail) * HASH_MULTIPLIER & MAX_INT

    @native
    def _is_equal(self, cell: Int, other: Int) -> Bool:
        """Whether two cells with equal keys have equal text, as they must with under 8 bytes."""
        start, other_start = self.starts[cell], self.starts[other]
        length = self.starts[cell + 1] - 1 - start
        if length != self.starts[other + 1] - 1 - other_start:
            return False
        for i in range(length if length >= 8 else 0):
            if self.data[start + i] != self.data[other_start + i]:
                return False
        return True
