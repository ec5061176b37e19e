"""Constant maps and arrays of text, in the form that each engine reads and searches quickly.

Each is one string. An engine plans thousands of WHENs or VALUES in seconds, or in quadratic time,
but splits a string once, in milliseconds. In each template, `{0}` is the key or the position.
"""

import hashlib
import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from rulegen.backend.sql.dialects import Dialect
from rulegen.backend.sql.dialects.duckdb import DuckDB
from rulegen.backend.sql.dialects.postgres import PostgreSQL
from rulegen.backend.sql.dialects.spark import Spark
from rulegen.backend.sql.dialects.sqlite import SQLite
from rulegen.backend.sql.graph import escape_braces

_KEYS_PER_BUCKET = 4
_IDEOGRAPHS = range(0x4E00, 0xA000), range(0x20000, 0x2A6E0)


def iter_separators(texts: Iterable[str]) -> Iterator[str]:
    """Yield characters that are in none of `texts`, and mean nothing in a regular expression."""
    used = set("".join(texts))
    return (char for char in chain(";=~#@!%&", map(chr, chain(*_IDEOGRAPHS))) if char not in used)


class ConstantTables(ABC):
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    @abstractmethod
    def format_map(self, entries: Mapping[str, int]) -> str:
        """Return the template for the value of a key in `entries` as text, or else NULL."""

    @abstractmethod
    def format_array(self, items: Sequence[str | None]) -> str:
        """Return the template for the one of `items` at a position from 1, or NULL for NULL."""

    def _quote(self, text: str) -> str:
        return escape_braces(self.dialect.format_text(text))

    def _quote_json(self, value: object) -> str:
        return self._quote(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


class _PostgresTables(ConstantTables):
    """A `jsonb` object keeps its keys sorted, and an array the offsets of its items."""

    def format_map(self, entries: Mapping[str, int]) -> str:
        return f"({self._quote_json(entries)}::jsonb ->> {{0}})"

    def format_array(self, items: Sequence[str | None]) -> str:
        return f"({self._quote_json(items)}::jsonb ->> ({{0}} - 1))"


class _SQLiteTables(ConstantTables):
    """SQLite fills a materialized table once in a query, and builds an index on it."""

    def format_map(self, entries: Mapping[str, int]) -> str:
        return self._format_search("key", entries)

    def format_array(self, items: Sequence[str | None]) -> str:
        return self._format_search("key + 1", items)

    def _format_search(self, key: str, entries: object) -> str:
        return (
            "(WITH entries(`a key`, `a value`) AS MATERIALIZED"
            f" (SELECT {key}, value FROM json_each({self._quote_json(entries)}))"
            " SELECT `a value` FROM entries WHERE `a key` = +{0})"
        )


class _HashTables(ConstantTables):
    """For the engines that scan a map, and allow no subquery in a lambda: an array of buckets."""

    item: str
    """The part of `{text}` at `{position}`, from 1, between the separators `{separator}`."""
    hash: str
    """`compute_hash` of `{0}`."""

    @abstractmethod
    def compute_hash(self, key: bytes) -> int: ...

    def format_map(self, entries: Mapping[str, int]) -> str:
        separators = iter_separators(entries)
        opening, equals = next(separators), next(separators)
        buckets = [""] * (len(entries) // _KEYS_PER_BUCKET + 1)
        for key, value in entries.items():
            index = self.compute_hash(key.encode()) % len(buckets)
            buckets[index] += f"{opening}{key}{equals}{value}"
        bucket = self._format_item(buckets, f"CAST({self.hash} % {len(buckets)} AS INTEGER) + 1")
        rest = f"split_part({bucket}, '{opening}' || {{0}} || '{equals}', 2)"
        value_sql = f"nullif(split_part({rest}, '{opening}', 1), '')"
        return f"CASE WHEN instr({{0}}, '{equals}') = 0 THEN {value_sql} END"

    def format_array(self, items: Sequence[str | None]) -> str:
        null = next(iter_separators(filter(None, items)))
        item = self._format_item([null if text is None else text for text in items], "{0}")
        return f"nullif({item}, '{null}')" if None in items else item

    def _format_item(self, items: Sequence[str], position: str) -> str:
        separator = next(iter_separators(items))
        text = self._quote(separator.join(items))
        return self.item.format(text=text, separator=f"'{separator}'", position=position)


class _DuckDBTables(_HashTables):
    item = "string_split({text}, {separator})[{position}]"
    hash = "('0x' || md5({0})[:7])::INTEGER"

    def compute_hash(self, key: bytes) -> int:
        return int(hashlib.md5(key, usedforsecurity=False).hexdigest()[:7], 16)


class _SparkTables(_HashTables):
    item = "element_at(split({text}, {separator}), int({position}))"
    hash = "crc32(binary({0}))"

    def compute_hash(self, key: bytes) -> int:
        return zlib.crc32(key)


_TABLES: Mapping[type[Dialect], type[ConstantTables]] = {
    DuckDB: _DuckDBTables,
    PostgreSQL: _PostgresTables,
    Spark: _SparkTables,
    SQLite: _SQLiteTables,
}


def get_constant_tables(dialect: Dialect) -> ConstantTables:
    return _TABLES[type(dialect)](dialect)
