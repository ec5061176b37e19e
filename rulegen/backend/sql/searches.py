"""Finds the rule of a long table without a WHEN for each: by its key, or by a binary search."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulegen.backend.sql.constant_tables import get_constant_tables, iter_separators
from rulegen.backend.sql.dialects import Dialect
from rulegen.backend.sql.graph import SUM, Graph, Node
from rulegen.datatypes import Attribute
from rulegen.datatypes.numbers import EXACT_INTEGERS, to_float
from rulegen.datatypes.types import BOOLEAN, DATE, DATETIME, INTEGER, NUMBER, TEXT, TIME, DataType
from rulegen.datatypes.value_set import Code
from rulegen.expr.ir import Intrinsic
from rulegen.model import RuleSet, SingleHit
from rulegen.model.rules.lookup import Lookup

_MIN_LADDER_LENGTH = 1000
_ENCODERS = {
    DATE: Intrinsic.TO_ORDINAL,
    DATETIME: Intrinsic.TO_TIMESTAMP,
    TIME: Intrinsic.TO_SECONDS,
}


def is_searched(ruleset: RuleSet) -> bool:
    """Return whether `ruleset` is a lookup or a long ladder. JSON cannot hold a NUL everywhere."""
    if not isinstance(ruleset, SingleHit):
        return False
    if not (get_exact_lookup(ruleset) or _is_long_ladder(ruleset)):
        return False
    texts = (*column.values for column in (*ruleset.attributes, *ruleset.results))
    return not any("\0" in text for text in (*texts, *ruleset.by_id))


def get_exact_lookup(ruleset: SingleHit) -> Lookup | None:
    """Return the lookup of `ruleset` if its codes are whole, as engines print those alike."""
    codes = (*key for key in ruleset.lookup.rules) if ruleset.lookup else ()
    return ruleset.lookup if all(x % 1 == 0 and abs(x) < EXACT_INTEGERS for x in codes) else None


def _is_long_ladder(ruleset: SingleHit) -> bool:
    has_one_range = len(ruleset.attributes) == 1 and not ruleset.attributes[0].is_enumerated
    return has_one_range and len(ruleset.rules) >= _MIN_LADDER_LENGTH


class SearchBuilder:
    """Builds nodes that read constant tables. A rule's number is its position, from 1."""

    def __init__(self, graph: Graph, dialect: Dialect) -> None:
        self.graph, self.dialect, self.tables = graph, dialect, get_constant_tables(dialect)

    def select_constant(self, position: Node, type: DataType, values: Sequence[Any]) -> Node:
        """Return the one of `values` at `position`, from 1."""
        texts = [None if value is None else self._format_constant(value, type) for value in values]
        template = self.tables.format_array(texts)
        if type is BOOLEAN:
            template = f"({template} = 'true')"
        elif type.is_numeric:
            template = f"CAST({template} AS {self.dialect.types.get(NUMBER, 'REAL')})"
        elif type in {DATE, DATETIME} and self.dialect.types:
            template = f"CAST({template} AS {self.dialect.types[type]})"
        return self.graph.add(template, type, position)

    def _format_constant(self, value: Any, type: DataType) -> str:
        if type is BOOLEAN:
            return "true" if value else "false"
        if type.is_numeric:
            return self.dialect.format_digits(to_float(value))
        return str(value.isoformat() if type.is_temporal else value)

    def search_keys(
        self, lookup: Lookup, columns: Sequence[Node], numbers: Mapping[str, int]
    ) -> Node:
        """Return the number of the rule whose key is in `columns`, or else NULL."""
        attributes = lookup.attributes
        separator = next(iter_separators(*attribute.values for attribute in attributes))
        entries = {
            separator.join(map(_format_code, attributes, key, strict=True)): numbers[rule.id]
            for key, rule in lookup.rules.items()
        }
        parts = [*map(self._convert_to_text, attributes, columns, strict=True)]
        template = f" || '{separator}' || ".join(f"{{{i}}}" for i in range(len(parts)))
        key = self.graph.add_column(
            "key", self.graph.add(template, TEXT, *parts, precedence=SUM), TEXT
        )
        return self.graph.add(f"CAST({self.tables.format_map(entries)} AS INTEGER)", INTEGER, key)

    def _convert_to_text(self, attribute: Attribute, column: Node) -> Node:
        """Return `_format_code` of the value in `column`, or NULL if no key can have it."""
        if attribute.type.is_categorical:
            return column
        if attribute.type is BOOLEAN:
            return self.graph.add("CASE WHEN {0} THEN '1' WHEN NOT {0} THEN '0' END", TEXT, column)
        whole, limit = self.dialect.as_integer, self.dialect.format_double(float(EXACT_INTEGERS))
        digits = self.dialect.cast_to_text(whole)
        template = (
            f"CASE WHEN abs({{0}}) < {limit} THEN CASE WHEN {whole} = {{0}} THEN {digits} END END"
        )
        return self.graph.add(template, TEXT, self._encode(attribute, column))

    def _encode(self, attribute: Attribute, column: Node) -> Node:
        """Return the code of the number, date or time in `column`."""
        if encoder := _ENCODERS.get(attribute.type):
            code = self.graph.add(self.dialect.functions[encoder], NUMBER, column)
            return self.graph.add_column("code", code, NUMBER)
        return column

    def search_ladder(self, ruleset: SingleHit, column: Node, numbers: Mapping[str, int]) -> Node:
        """Return the number of the first rule that matches `column`, or else NULL."""
        graph, (attribute,) = self.graph, ruleset.attributes
        tested = {*rule.region[attribute.name].edges for rule in ruleset.rules if rule.region}
        lowest, code = attribute.domain.edges[0], self._encode(attribute, column)
        edges = sorted(edge for edge in tested if edge > lowest and edge in attribute.domain)

        def find_number(code: Code) -> str | None:
            rule = ruleset.find_first_match({attribute.name: code})
            return str(numbers[rule.id]) if rule else None

        # Each step halves the spans that are left, by one level of a balanced tree of the edges.
        position = graph.add("1", INTEGER)
        for height in reversed(range(len(edges).bit_length())):
            middles = [*edges[2**height - 1 :: 2 ** (height + 1)], None]
            middle = self.select_constant(position, NUMBER, middles)
            step = "2 * {0} - CASE WHEN {1} >= {2} THEN 0 ELSE 1 END"
            halved = graph.add(step, INTEGER, position, code, middle, precedence=SUM)
            position = graph.add_column("span", halved, INTEGER)
        number = self.tables.format_array([*map(find_number, (lowest, *edges))])
        blank = find_number(None) if attribute.optional else None
        template = (
            f"CASE WHEN {{1}} IS NULL THEN {blank or 'NULL'} ELSE CAST({number} AS INTEGER) END"
        )
        return graph.add(template, INTEGER, position, code)


def _format_code(attribute: Attribute, code: float) -> str:
    return attribute.values[int(code)] if attribute.type.is_categorical else str(int(code))
