"""How the SQL of SQLite differs from `Dialect`."""

import datetime as dt
import json
from collections.abc import Sequence
from fractions import Fraction
from math import isinf, ulp
from typing import ClassVar

from rulegen.backend.sql.dialects.base import CASE_CONVERSIONS, Dialect
from rulegen.backend.sql.dialects.letter_case import NON_ASCII_LETTERS
from rulegen.datatypes.types import BOOLEAN, CATEGORY, DATE, DATETIME, NUMBER, TIME, DataType
from rulegen.expr.ir import Intrinsic


class SQLite(Dialect):
    """Any column can hold any type. There is no NaN, a boolean is 0 or 1, and a date is text."""

    title = "SQLite"
    quote = "`"  # In double quotes, the name of a missing column would be read as a string.
    character = "char({})"
    true, false = "1", "0"  # TRUE would mean a column of that name, if there were one.
    as_exact_text = "{x} COLLATE BINARY"
    trim = "trim({0}, {1})"
    supports_nul = False
    as_double = "CAST({x} AS REAL)"
    as_float = as_double
    as_integer = "CAST({0} AS INTEGER)"
    as_json = "json_quote({0})"
    least, greatest = "min", "max"
    functions = Dialect.functions | {
        Intrinsic.YEAR: "CAST(substr({0}, 1, 4) AS REAL)",
        Intrinsic.MONTH: "CAST(substr({0}, 6, 2) AS REAL)",
        Intrinsic.DAY: "CAST(substr({0}, 9, 2) AS REAL)",
        Intrinsic.TO_ORDINAL: "(julianday({0}) - 1721424.5)",
        Intrinsic.FROM_ORDINAL: "date({0} + 1721424.5)",
        Intrinsic.IN: "(instr({1}, {0}) > 0)",
        Intrinsic.ENDS_WITH: "(substr({0}, length({0}) - length({1}) + 1) = {1})",
        Intrinsic.TO_TIMESTAMP: "CAST(strftime('%s', {0}) AS REAL)",
        Intrinsic.FROM_TIMESTAMP: "strftime('%Y-%m-%dT%H:%M:%S', {0}, 'unixepoch')",
        Intrinsic.TIME_OF_DAY: "substr({0}, 12)",
        Intrinsic.TO_SECONDS: "CAST(strftime('%s', '1970-01-01T' || {0}) AS REAL)",
        Intrinsic.POSITION: "CAST(instr({0}, {1}) AS REAL)",
    }
    bisect = (
        "(SELECT total(`an entry` <= {1}) FROM (SELECT value AS `an entry` FROM json_each({0})))"
    )
    unicode_lower = ""
    unsupported_case_tests = dict.fromkeys(
        CASE_CONVERSIONS, f"{{0}} GLOB '*[{NON_ASCII_LETTERS}]*'"
    )
    fence = "LIMIT -1 OFFSET 0"
    qualifier = "cases."  # A query joins `json_each`, whose columns could have the names of inputs.
    extremes_skip_null = False
    max_column_count = 2000
    is_whole = "{x} - round({x}) = 0"
    is_nan = is_not_nan = ""
    value_description = (
        "'\"' || iif(typeof({x}) = 'blob', hex({x}), {x}) || '\" of type ' || typeof({x})"
    )
    has_zones = False
    differs = "IS NOT"
    types: ClassVar[dict[DataType, str]] = {}
    operands = Dialect.operands | {
        DATE: "substr({x}, 1, 10)",
        # The fraction of a second is removed first, as `strftime` would round it.
        DATETIME: (
            "strftime('%Y-%m-%dT%H:%M:%S',"
            " substr({x}, 1, 19) || ltrim(substr({x}, 20), '.0123456789'))"
        ),
    }
    type_tests: ClassVar = {
        CATEGORY: "typeof({x}) = 'text'",
        NUMBER: "typeof({x}) IN ('integer', 'real')",
        BOOLEAN: "typeof({x}) = 'integer' AND {x} IN (0, 1)",
        # Only with a modifier does `date` turn 30 February into another day.
        DATE: (
            "typeof({x}) = 'text' AND date(substr({x}, 1, 16)) IS NOT NULL"
            " AND date(substr({x}, 1, 10), '+0 days') = substr({x}, 1, 10)"
        ),
        DATETIME: (
            "typeof({x}) = 'text' AND substr({x}, 12, 2) < '24'"
            " AND date(substr({x}, 1, 10), '+0 days') = substr({x}, 1, 10)"
        ),
        TIME: (
            "typeof({x}) = 'text' AND {x} GLOB '[0-2][0-9]:*' AND {x} NOT GLOB '*[^0-9:.]*'"
            " AND {x} < '24' AND time({x}) IS NOT NULL"
        ),
    }

    def format_double(self, number: float) -> str:
        """SQLite can misread digits that lie halfway between two doubles, such as 7.798651."""
        if isinf(number):
            return "9e999" if number > 0 else "-9e999"
        if number % 1 == 0 and abs(number) < 1e15:
            return repr(number)
        error = abs(Fraction(repr(number)) - Fraction(number)) / Fraction(ulp(number))
        return f"{number:.17e}" if error > 0.495 else repr(number)

    def format_digits(self, number: float) -> str:
        return self.format_double(number)

    def format_date(self, date: dt.date) -> str:
        return f"'{date.isoformat()}'"

    def format_datetime(self, datetime: dt.datetime) -> str:
        return f"'{datetime.isoformat()}'"

    def format_entries(self, entries: Sequence[float | dt.date]) -> str:
        return f"'{json.dumps(entries, default=str)}'"
