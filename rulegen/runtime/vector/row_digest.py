"""A digest of the examples, which tells whether other rows are the same, or overlap with them.

It has the sum of the rows' hashes, and a Bloom filter of a sample of them. The filter is so
small that a quarter of all possible rows pass it, so it shows an overlap but identifies no row.
"""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from math import sqrt
from typing import NamedTuple, Self

import numpy as np

from rulegen.datatypes import Attribute
from rulegen.model.quality.measurement import Overlap
from rulegen.runtime.vector.row_routing import Array

_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 50, 1024
_BITS_PER_ROW = 3.5
_MAX_REPEAT_PERCENT = 40
"""If more examples repeat others, new rows do too, and the filter could list the whole domain."""
_MAX_UNDETECTED = 0.3
_SYNTAX = re.compile(
    r"v1\.((?:[0-9a-f]{8})+)\.([0-9a-f]{16})\.([1-5]?[0-9])\.([0-9]{1,3})\.((?:[\w-]{4})*)",
    re.ASCII,
)


def hash_name(name: str) -> str:
    return blake2b(ascii(name).encode(), digest_size=4).hexdigest()


def _hash_text(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def _mix_bits(bits: Array) -> Array:
    """Return SplitMix64's finalizer of `bits`."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    mixed: Array = bits ^ bits >> 31
    return mixed


def hash_rows(columns: Iterable[tuple[Attribute, Array]]) -> Array:
    """Return a hash of each row's values, which does not depend on the order of the `columns`."""
    hashes: Array = np.zeros(1, np.uint64)
    for attribute, codes in columns:
        salt = np.uint64(_hash_text(ascii(attribute.name)))
        if attribute.is_enumerated:
            texts = [*map(ascii, attribute.choices), "other", "blank"]
            by_code = _mix_bits(np.array([*map(_hash_text, texts)], np.uint64) ^ salt)
            hashes = hashes + by_code[codes]
        else:
            numbers = np.where(np.isnan(codes), np.nan, codes + np.float64(0))
            hashes = hashes + _mix_bits(numbers.view(np.uint64) ^ salt)
    return _mix_bits(hashes)


def _sum_hashes(hashes: Array, counts: Array | None) -> int:
    return int((hashes if counts is None else hashes * counts.astype(np.uint64)).sum())


def _mask_sample(hashes: Array, shift: int) -> Array:
    """Return which `hashes` are in a sample of one in 2**`shift`."""
    return hashes <= np.uint64((1 << 64 - shift) - 1)


class RowDigest(NamedTuple):
    columns: Sequence[str]
    """The `hash_name` of each column that is hashed."""
    checksum: int
    shift: int
    repeat_percent: int
    """Of the sampled examples, those that equal another. It bounds the matches by chance."""
    bits: bytes

    @classmethod
    def from_columns(cls, columns: Sequence[tuple[Attribute, Array]], counts: Array | None) -> Self:
        hashes = hash_rows(columns)
        counts = np.ones(len(hashes), np.int64) if counts is None else counts
        shift = min(((int(counts.sum()) - 1) // _MAX_SAMPLE_SIZE).bit_length(), 59)
        is_sampled = _mask_sample(hashes, shift)
        sample, indexes = np.unique(hashes[is_sampled], return_inverse=True)
        sizes = np.bincount(indexes, counts[is_sampled])
        percent = int(np.ceil(100 * sizes[sizes > 1].sum() / max(sizes.sum(), 1)))
        bits = np.zeros(0, bool)
        if len(sample) >= _MIN_SAMPLE_SIZE and percent <= _MAX_REPEAT_PERCENT:
            bits = np.zeros(int(len(sample) * _BITS_PER_ROW) // 24 * 24, bool)
            bits[sample % len(bits)] = True
        names = sorted(hash_name(attribute.name) for attribute, _ in columns)
        return cls(names, _sum_hashes(hashes, counts), shift, percent, np.packbits(bits).tobytes())

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Return the digest that `str` gave as `text`, or None if `text` is none."""
        if not (match := _SYNTAX.fullmatch(text)):
            return None
        names, checksum, shift, percent, bits = match.groups()
        columns = re.findall(".{8}", names)
        return cls(columns, int(checksum, 16), int(shift), int(percent), urlsafe_b64decode(bits))

    def __str__(self) -> str:
        names, bits = "".join(self.columns), urlsafe_b64encode(self.bits).decode()
        return f"v1.{names}.{self.checksum:016x}.{self.shift}.{self.repeat_percent}.{bits}"


class OverlapDetector:
    """Compares batches of rows with the examples of `digest`."""

    def __init__(self, digest: RowDigest) -> None:
        self.digest, self.checksum = digest, 0
        self.sample: set[int] = set()

    def add(self, hashes: Array, counts: Array | None) -> None:
        self.checksum = (self.checksum + _sum_hashes(hashes, counts)) % (1 << 64)
        if self.digest.bits and len(self.sample) < 100 * _MAX_SAMPLE_SIZE:
            self.sample.update(hashes[_mask_sample(hashes, self.digest.shift)].tolist())

    def compute_overlap(self) -> Overlap:
        if self.checksum == self.digest.checksum:
            return Overlap("all")
        if not self.sample:
            return Overlap("unknown")
        bits, size = np.unpackbits(np.frombuffer(self.digest.bits, np.uint8)), len(self.sample)
        passed = float(bits[np.array([*self.sample], np.uint64) % len(bits)].mean())
        fill = float(bits.mean())
        chance = fill + (1 - fill) * min(self.digest.repeat_percent / 100, 1)
        error = sqrt(chance * (1 - chance) / size)
        if passed == 1:
            return Overlap("all" if chance**size < 0.001 else "unknown")
        if passed > chance + 3 * error + 0.5 / size:
            return Overlap("some")
        undetected = (max(passed - fill, 0) + 2 * error) / (1 - fill)
        if undetected > _MAX_UNDETECTED:
            return Overlap("unknown")
        return Overlap("none", max(round(undetected, 2), 0.01))
