"""Python equivalents of prelude.pxi and of Cython's decorators, so that Cython is not imported.

An array is a memoryview, whose items are Python numbers: NumPy's scalars are slow and overflow.
"""

from contextlib import nullcontext
from math import inf
from typing import Any

from numpy.typing import NDArray

INFINITY = inf

type Array = NDArray[Any]
type Int = int
type Word = int
type Bool = bool
type Void = None
type Bytes = memoryview[int]
type Int32s = memoryview[int]
type Ints = memoryview[int]
type Floats = memoryview[float]
type Words = memoryview[int]
type IntMatrix = memoryview[int]
type WordMatrix = memoryview[int]
type UInt16Matrix = memoryview[int]
type UInt32Matrix = memoryview[int]
type ConstBytes = memoryview[int]
type ConstInt32s = memoryview[int]
type ConstFloats = memoryview[Any]


class _NoOp(nullcontext[None]):
    """A decorator and a context manager that does nothing."""

    def __call__[T](self, definition: T) -> T:
        return definition


cclass = final = nogil = _NoOp()
native = _NoOp()
"""Marks a C function that needs no GIL and raises nothing. Only kernels can call it."""


def find_lowest_bit(word: int) -> int:
    return (word & -word).bit_length() - 1


def find_highest_bit(word: int) -> int:
    return word.bit_length() - 1


def load_word(data: ConstBytes, index: int) -> int:
    """Return the 8 bytes of `data` from `index`, which must all exist, as a little-endian word."""
    return int.from_bytes(data[index : index + 8], "little")


def prefetch(item: Any) -> None:
    """Load an array's `item` into the processor's cache, when compiled."""
