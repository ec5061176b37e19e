"""The syntax that most engines share for names, literals and tests. A dialect overrides the rest.

In a snippet, `{x}` stands for a column, and `{0}` and `{1}` for operands.
"""

import datetime as dt
from collections.abc import Iterable, Sequence
from itertools import batched, groupby
from math import inf, isinf
from typing import ClassVar

from rulegen.datatypes import Label, Value
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.types import BOOLEAN, CATEGORY, DATE, DATETIME, NUMBER, TEXT, TIME, DataType
from rulegen.errors import RulegenError
from rulegen.expr.ir import Intrinsic
from rulegen.text import escape_controls, is_printable

_EXACT_IN_FLOAT4 = 2**24
_MAX_CHAIN_LENGTH = 100
DATE_PARTS = Intrinsic.YEAR, Intrinsic.MONTH, Intrinsic.DAY
CASE_CONVERSIONS = Intrinsic.UPPER_CASE, Intrinsic.LOWER_CASE
TIME_PATTERN = "([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"


def group_operands(parts: Sequence[str], operator: str) -> Sequence[str]:
    """Parenthesize groups of `parts`, as SQLite limits an expression's depth to 1,000 operators."""
    while len(parts) > _MAX_CHAIN_LENGTH:
        groups = batched(parts, _MAX_CHAIN_LENGTH, strict=False)
        parts = [f"({operator.join(group)})" for group in groups]
    return parts


def escape_comment(text: str) -> str:
    """Return text that is safe after `--`. Spark expands `${`, and reads on after a backslash."""
    text = escape_controls(text).replace("${", "$ {").rstrip()
    return f"{text}." if text.endswith("\\") else text


class Dialect:
    """The syntax that most engines share."""

    title: str
    quote = '"'
    character = "chr({})"
    true, false = "TRUE", "FALSE"

    # A column as an operand
    operands: ClassVar[dict[DataType, str]] = {
        DATE: "CAST({x} AS DATE)",
        TIME: "substr(CAST({x} AS TEXT) || ':00', 1, 8)",  # Not every engine has a time type.
    }
    """By base type, unless the column is compared as it is."""
    as_exact_text: str
    """Compares byte by byte, whatever the column's collation."""
    as_double = "{x}"
    """For an engine that would compare a large integer without rounding it, as rules do."""
    as_fraction = "{x}"
    """For an engine that would not make a DECIMAL the nearest double."""
    as_float = "CAST({x} AS DOUBLE)"
    trim = "trim(BOTH {1} FROM {0})"
    """Removes any of the characters `{1}` from both ends of `{0}`."""
    supports_nul = True
    value_description: str
    """A value in quotes and its type, for a message. It is NULL for NULL."""

    has_zones = True
    differs = "IS DISTINCT FROM"
    types: ClassVar[dict[DataType, str]] = {
        **dict.fromkeys((CATEGORY, TEXT, TIME), "TEXT"),
        NUMBER: "DOUBLE PRECISION",
        BOOLEAN: "BOOLEAN",
        DATE: "DATE",
        DATETIME: "TIMESTAMP",
    }
    """By base type. It is empty if the engine's columns have no types."""

    # Tests of a value. For one of the wrong type, each is not true or else is an error.
    type_tests: ClassVar[dict[DataType, str]]
    """By base type. A timestamp is a date only if the session puts it on the day that UTC does."""
    is_whole = "{x} % 1 = 0"
    is_nan = "isnan({x})"
    is_not_nan = "NOT isnan({x})"
    fits_double = ""
    """For an engine with a type that fails to convert. Nothing else may be computed before it."""

    # Formulas, in which every number is a double
    floor = "floor({0})"
    """Of a number below 2**63."""
    unbounded_floor = floor
    raises_on_range = False
    """Whether overflow and underflow are errors, rather than an infinity and zero."""
    as_integer = "CAST({0} AS BIGINT)"
    as_json = "to_json({0})::text"
    least, greatest = "least", "greatest"
    functions: ClassVar[dict[Intrinsic, str]] = {
        **{part: f"CAST(extract({part} FROM {{0}}) AS DOUBLE PRECISION)" for part in DATE_PARTS},
        Intrinsic.TO_ORDINAL: "CAST({0} - DATE '0001-01-01' + 1 AS DOUBLE PRECISION)",
        Intrinsic.FROM_ORDINAL: "(DATE '0001-01-01' + CAST({0} - 1 AS INTEGER))",
        Intrinsic.LENGTH: "CAST(length({0}) AS DOUBLE PRECISION)",
        Intrinsic.IN: "(strpos({1}, {0}) > 0)",
        Intrinsic.REPLACE: "replace({0}, {1}, {2})",
        Intrinsic.STARTS_WITH: "(substr({0}, 1, length({1})) = {1})",
        Intrinsic.ENDS_WITH: "(right({0}, length({1})) = {1})",
        Intrinsic.UPPER_CASE: "upper({0})",
        Intrinsic.LOWER_CASE: "lower({0})",
        Intrinsic.TO_TIMESTAMP: "CAST(extract(epoch FROM {0}) AS DOUBLE PRECISION)",
        Intrinsic.FROM_TIMESTAMP: "(to_timestamp({0}) AT TIME ZONE 'UTC')",
        Intrinsic.TIME_OF_DAY: "to_char({0}, 'HH24:MI:SS')",
        Intrinsic.TO_SECONDS: "CAST(extract(epoch FROM CAST({0} AS TIME)) AS DOUBLE PRECISION)",
        Intrinsic.SUBSTRING: "substr({0}, CAST({1} AS INTEGER), CAST({2} AS INTEGER))",
        Intrinsic.POSITION: "CAST(strpos({0}, {1}) AS DOUBLE PRECISION)",
    }
    """The intrinsics that are just a template."""
    bisect: str
    """The number of entries of `{0}`, a constant from `format_entries`, that are at most `{1}`."""
    unicode_lower = "lower({0})"
    """The quickest lower case of letters beyond ASCII, or empty if the engine has none."""
    unsupported_case_tests: ClassVar[dict[Intrinsic, str]]
    """For each of `CASE_CONVERSIONS`, true of text that the engine may convert otherwise."""
    fence = ""
    """Keeps the engine from writing a step's expressions out again wherever they are used."""
    whole_row: tuple[str, str] | None = None
    """How to carry a row of `cases` through the steps as one value, and how to spread it again.

    `{row}` stands for an alias of `cases`.
    """
    qualifier = ""
    """The prefix of an input's name in a query on `cases`."""
    has_steps_in_expressions = extremes_skip_null = True
    plans_long_lists_slowly = False
    max_column_count = inf

    def quote_name(self, name: str) -> str:
        """Return a column's name, quoted."""
        if "\0" in name:
            raise self.build_error(f"the column {format_value(name)}", "Rename it.")
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def cast_column(self, column: str, type: DataType) -> str:
        """Return a column with the usual type for its values, which NULL alone would lack."""
        if not self.types:
            return column
        return f"CAST({column} AS {self.types[type.base_type]}) AS {column}"

    def cast_to_text(self, operand: str) -> str:
        return f"CAST({operand} AS {self.types.get(TEXT, 'TEXT')})"

    def fold_name(self, name: str) -> str:
        """Return what is equal for two names that the engine takes for one column."""
        return name.encode().lower().decode()

    def check_distinct(self, names: Iterable[str], others: Iterable[str]) -> None:
        """Raise if the engine takes one of `names` for a differently spelled one of `others`."""
        by_key = {self.fold_name(name): name for name in names}
        for name in others:
            if (other := by_key.get(self.fold_name(name), name)) != name:
                subject = f"both the columns {format_value(name)} and {format_value(other)}"
                remedy = f"{self.title} takes them for the same name. Rename one."
                raise self.build_error(subject, remedy)

    def make_distinct(self, names: Iterable[str], inputs: Iterable[str]) -> list[str]:
        """Return `names`, with underscores before any that the engine takes for one of `inputs`."""
        taken, distinct_names = {*map(self.fold_name, inputs)}, []
        for name in names:
            while self.fold_name(name) in taken:
                name = f"_{name}"
            distinct_names.append(name)
        return distinct_names

    def format_difference(self, actual: str, expected: str, type: DataType) -> str:
        """Return the test that two columns differ, for numbers by more than rounding error."""
        test = f"{actual} {self.differs} {expected}"
        if not type.is_numeric:
            return test
        size = f"{self.greatest}(abs({expected}), 1e-290)"
        return f"{test} AND coalesce(abs({actual} - {expected}) > {size} / 1e12, 1 = 1)"

    def format_literal(self, value: Value | Label) -> str:
        match value:
            case None:
                return "NULL"
            case bool():
                return self.true if value else self.false
            case str():
                return self.format_text(value)
            case dt.datetime():
                return self.format_datetime(value)
            case dt.date():
                return self.format_date(value)
            case dt.time():
                return f"'{value.isoformat()}'"
            case int() if abs(value) < 2**63:
                return str(value)
        return self.format_double(float(value))

    def format_limit(self, value: Value) -> str:
        """Return a literal to compare with. A float4 column would round a large whole one."""
        if isinstance(value, int) and abs(value) > _EXACT_IN_FLOAT4:
            return self.format_double(float(value))
        return self.format_literal(value)

    def format_double(self, number: float) -> str:
        """Return a literal that is read as a double, where `0.1` would be a DECIMAL."""
        if isinf(number):
            return f"CAST('{number}' AS DOUBLE)"
        digits = self.format_digits(number)
        return digits if "e" in digits else f"{digits}e0"

    def format_digits(self, number: float) -> str:
        """Return the text that a cast to a double reads as `number`."""
        return repr(number).removesuffix(".0")

    def format_date(self, date: dt.date) -> str:
        return f"DATE '{date.isoformat()}'"

    def format_datetime(self, datetime: dt.datetime) -> str:
        return f"{self.types[DATETIME]} '{datetime.isoformat(' ')}'"

    def format_entries(self, entries: Sequence[float | dt.date]) -> str:
        """Return a constant list of numbers or dates."""
        return f"ARRAY[{self._join_entries(entries)}]"

    def _join_entries(self, entries: Sequence[float | dt.date]) -> str:
        values = (entry if isinstance(entry, dt.date) else float(entry) for entry in entries)
        return ", ".join(map(self.format_literal, values))

    def format_text(self, text: str) -> str:
        """Return a string on one line, so that converting the file's line ends cannot change it."""
        parts: list[str] = []
        for plain, run in groupby(text, is_printable):
            if plain:
                parts.append(self.quote_printable("".join(run)))
            else:
                parts += (self.character.format(ord(character)) for character in run)
        joined = " || ".join(group_operands(parts, " || "))
        return f"({joined})" if len(parts) > 1 else joined or "''"

    def quote_printable(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def build_error(self, subject: str, remedy: str) -> RulegenError:
        return RulegenError(f"SQL for {self.title} cannot hold {subject}", remedy)
