"""How SQL checks and compares one column, whose type the engine decides and not rulegen."""

import re
from collections.abc import Sequence
from sys import float_info

from msgspec.structs import replace

from rulegen.backend.branching import build_test
from rulegen.backend.sql.constant_tables import get_constant_tables
from rulegen.backend.sql.dialects import Dialect, group_operands
from rulegen.backend.sql.spellings import build_misspelling_tests, group_spellings, strip_padding
from rulegen.datatypes import Attribute, Value, ValueSet
from rulegen.datatypes.attribute import Limit
from rulegen.datatypes.formatting import describe_domain
from rulegen.datatypes.numbers import EXACT_INTEGERS
from rulegen.datatypes.types import BOOLEAN, DATE, INTEGER, TIME
from rulegen.datatypes.value_set import FULL_SET
from rulegen.text import escape_controls

_MAX_LIST_LENGTH = 1000


class InputColumn:
    """The SQL for one input. Each test is true where it holds, and otherwise false or NULL."""

    def __init__(self, attribute: Attribute, dialect: Dialect, name: str) -> None:
        """`name` is the SQL that refers to the column."""
        self.attribute, self.dialect, self.name = attribute, dialect, name
        self.operand = self._fill(dialect.operands.get(attribute.type.base_type, "{x}"))
        self.is_unlisted_blank = self.accepts_any_text = False
        self.spellings: dict[Value, list[str]] = {}
        if attribute.type.is_categorical:
            self.is_unlisted_blank = attribute.unknown == "blank" and attribute.optional
            self.accepts_any_text = self.is_unlisted_blank or attribute.unknown == "other"
            self.spellings = group_spellings(attribute)
            if self.is_unlisted_blank:
                self.spellings.pop(None, None)
            if (
                self.accepts_any_text
                or attribute.spellings
                or _has_confusable_pair(attribute.values)
            ):
                self.operand = self._fill(dialect.as_exact_text)
        self.blank, self.not_nan = [f"{self.name} IS NULL"], []
        if attribute.type.is_numeric and dialect.is_nan:
            self.blank.append(self._fill(dialect.is_nan))
            self.not_nan.append(self._fill(dialect.is_not_nan))
        self.present = [f"{self.name} IS NOT NULL", *self.not_nan]
        if blank_texts := self.spellings.get(None):
            text = self._fill(dialect.as_exact_text)
            text = text if attribute.values else strip_padding(text, dialect)
            self.blank.append(self._format_in_list(text, blank_texts))
            self.present.append(self._format_in_list(text, blank_texts, negated=True))

    def format_invalid_test(self) -> str:
        """Return the condition that a value is one for which the Python module raises."""
        valid = " AND ".join(dict.fromkeys(self._list_requirements()))
        if self.attribute.optional:
            valid = " OR ".join([*self.blank, valid])
        return f"({self._guard_conversion(valid)}) IS NOT {self.dialect.true}"

    def _guard_conversion(self, expression: str) -> str:
        """Return `expression`, or NULL for a number that the engine cannot convert to a double."""
        if self.attribute.type.is_numeric and self.dialect.fits_double:
            return f"CASE WHEN {self._fill(self.dialect.fits_double)} THEN {expression} END"
        return expression

    def format_reason(self) -> str:
        """Return the text that says what an invalid value should have been, and what it is."""
        must = f"{escape_controls(self.attribute.name)} must be {describe_domain(self.attribute)}"
        if self.accepts_any_text and self.attribute.values and self.attribute.normalize:
            must += " (as text, with each listed value spelled exactly)"
        elif self.attribute.type.is_categorical:
            must += " (as text)"
        elif self.attribute.type is DATE and self.dialect.has_zones:
            must += " (or a time that is on the same day in this session as in UTC)"
        actual = f"coalesce({self._fill(self.dialect.value_description)}, 'blank')"
        return f"{self.dialect.format_text(must + ', not ')} || {actual}"

    def list_tests(self, values: ValueSet) -> list[str]:
        """Return tests that all hold if a valid value is in `values`."""
        attribute = self.attribute
        if self.is_unlisted_blank:
            # Such text is not NULL, so it is tested as one more value that goes with blank.
            unlisted = ValueSet.from_indexes([len(attribute.values)] if values.blank else [])
            values = (values & attribute.domain) | unlisted
            attribute = replace(attribute, unknown="other")
        test = build_test(attribute, values, attribute.domain)
        # A comparison is never true of NULL. NaN is blank too, but it ranks above every number.
        not_nan = self.not_nan if test.blank is False else []
        alternatives = [
            [*map(self._compare, limits), *(not_nan if limits[-1].operator[0] == ">" else ())]
            for limits in test.spans
        ]
        if test.members:
            membership = self._test_values(self._cast_for(test.members), test.members, test.negated)
            alternatives = [[membership, *(not_nan if test.negated else ())]]
        elif test.negated:
            alternatives = [self.present]
        if test.blank:
            alternatives += ([blank_test] for blank_test in self.blank)
        if len(alternatives) == 1:
            return alternatives[0]
        return [_join([_join(tests, " AND ") for tests in alternatives], " OR ")]

    def _list_requirements(self) -> list[str]:
        """Return what must hold of a value, unless it is a blank that is allowed."""
        attribute, dialect = self.attribute, self.dialect
        type, present = attribute.type, [] if attribute.optional else self.present
        type_tests = self._list_type_tests()
        if type.is_enumerated:
            tests = self._list_text_requirements(present) if type.is_categorical else present
            return [*type_tests, *tests]
        limits = map(self._compare, next(attribute.iter_limits(attribute.domain, FULL_SET)))
        if type.is_temporal:
            return [*type_tests, *limits]
        is_whole = self._fill(dialect.is_whole)  # It is not true of NULL or NaN.
        tests = [is_whole] if type is INTEGER else [*present]
        if attribute.places is not None:
            double, number = dialect.format_double, self._format_float()
            unit = double(float(attribute.unit))
            nearest = dialect.unbounded_floor.format(f"({number} * {unit} + {double(0.5)})")
            fits = f"{nearest} / {unit} = {number} OR {is_whole}"
            small, finite = (f"abs({number}) <= {double(x)}" for x in (2.0**53, float_info.max))
            tests.append(f"CASE WHEN {small} THEN {fits} ELSE {finite} END")
        return [*type_tests, *tests, *limits]

    def _list_text_requirements(self, present: list[str]) -> list[str]:
        """Return what must hold of a text, given the tests that it is `present` if it must be."""
        attribute, text = self.attribute, self._fill(self.dialect.as_exact_text)
        listed = self._test_values(text, attribute.values)
        if not self.accepts_any_text:
            return [listed]
        invalid = build_misspelling_tests(attribute, text, self.dialect)
        if not (self.is_unlisted_blank or attribute.accepts_empty_text):
            invalid.append(f"{strip_padding(text, self.dialect)} = ''")
        if not invalid:
            return present
        unlisted = f"NOT ({' OR '.join(invalid)})"
        if not attribute.values:
            return [*present, unlisted]
        return [*present, f"CASE WHEN {listed} THEN {self.dialect.true} ELSE {unlisted} END"]

    def format_value(self) -> str:
        """Return a valid value as formulas take it: a double, plain text, a day or NULL.

        An invalid number or date is NULL, so that formulas can rely on the declared range.
        """
        attribute = self.attribute
        if attribute.type is BOOLEAN:
            return self.name
        if attribute.is_enumerated:
            return self._clean_text()
        valid = " AND ".join(dict.fromkeys([*self._list_requirements(), *self.not_nan]))
        value = self._format_float() if attribute.type.is_numeric else self.operand
        return self._guard_conversion(f"CASE WHEN {valid} THEN {value} END")

    def _clean_text(self) -> str:
        attribute, text = self.attribute, self._fill(self.dialect.as_exact_text)
        branches = [
            f"WHEN {self._format_in_list(text, texts)} THEN {self.dialect.format_literal(value)}"
            for value, texts in self.spellings.items()
            if value is not None
        ]
        if attribute.values and (branches or self.accepts_any_text or None in self.spellings):
            branches.append(f"WHEN {self._format_in_list(text, attribute.values)} THEN {text}")
        if attribute.unknown != "other":
            return f"CASE {' '.join(branches)} END" if branches else text
        if not attribute.normalize:
            return text
        unlisted = strip_padding(text, self.dialect)
        unlisted = f"nullif({unlisted}, '')" if attribute.optional else unlisted
        return f"CASE {' '.join(branches)} ELSE {unlisted} END" if branches else unlisted

    def _test_values(self, operand: str, values: Sequence[Value], negated: bool = False) -> str:
        """Return the test that `operand` is one of `values`, or is neither that nor blank."""
        excluded = [*values, None] if negated else values
        texts = (*self.spellings.get(value, ()) for value in excluded)
        return self._format_in_list(operand, [*values, *texts], negated)

    def _format_in_list(self, operand: str, values: Sequence[Value], negated: bool = False) -> str:
        texts = [value for value in values if isinstance(value, str) and "\0" not in value]
        is_long = len(texts) == len(values) > _MAX_LIST_LENGTH
        if is_long and not negated and self.dialect.plans_long_lists_slowly:
            search = get_constant_tables(self.dialect).format_map(dict.fromkeys(texts, 1))
            return f"{search.format(f'({operand})')} IS NOT NULL"
        literals = [self.dialect.format_limit(value) for value in values]
        if len(literals) > 1:
            return f"{operand} {'NOT IN' if negated else 'IN'} ({', '.join(literals)})"
        return f"{operand} {'<>' if negated else '='} {literals[0]}" if literals else "1 = 0"

    def _compare(self, limit: Limit) -> str:
        operator = "=" if limit.operator == "==" else limit.operator
        literal = self.dialect.format_limit(limit.value)
        return f"{self._cast_for([limit.value])} {operator} {literal}"

    def _cast_for(self, values: Sequence[Value]) -> str:
        """Return the column, cast if the engine would not compare it exactly with the values."""
        floats = [abs(value) for value in values if isinstance(value, float)]
        if any(value >= EXACT_INTEGERS for value in floats):
            return self._fill(self.dialect.as_double)
        return self._fill(self.dialect.as_fraction) if any(v % 1 for v in floats) else self.operand

    def _list_type_tests(self) -> list[str]:
        return [self._fill(self.dialect.type_tests[self.attribute.type.base_type])]

    def _format_float(self) -> str:
        return self._fill(self.dialect.as_float)

    def _fill(self, snippet: str) -> str:
        return snippet.format(x=self.name)


class ItemColumn(InputColumn):
    """A value from a document. It already has the SQL type that formulas take, and is never NaN."""

    def __init__(self, attribute: Attribute, dialect: Dialect, name: str) -> None:
        super().__init__(attribute, dialect, name)
        if attribute.type is not TIME and not attribute.type.is_categorical:
            self.operand = name
            self.blank, self.present, self.not_nan = self.blank[:1], self.present[:1], []

    def _list_type_tests(self) -> list[str]:
        if self.attribute.type is TIME:  # It is any text.
            return super()._list_type_tests()
        return [f"{self.name} IS NOT NULL"]

    def _guard_conversion(self, expression: str) -> str:
        return expression

    def _format_float(self) -> str:
        return self.name

    def _cast_for(self, values: Sequence[Value]) -> str:
        return self.operand


def _join(tests: Sequence[str], operator: str) -> str:
    """Return `tests` joined by `operator`, as one operand. Of no tests, that is false."""
    if len(tests) == 1:
        return tests[0]
    return f"({operator.join(group_operands(tests, operator)) or '1 = 0'})"


def _has_confusable_pair(values: Sequence[str]) -> bool:
    """Whether a collation that ignores case, accents, punctuation or zeros could equate two."""
    keys = {re.sub("[^a-z1-9]", "", value.lower()) for value in values}
    return len(keys) < len(values) or not all(map(str.isascii, values))
