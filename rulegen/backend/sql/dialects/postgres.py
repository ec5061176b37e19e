"""How the SQL of PostgreSQL differs from `Dialect`."""

from math import isinf
from typing import ClassVar

from rulegen.backend.sql.dialects.base import CASE_CONVERSIONS, TIME_PATTERN, Dialect
from rulegen.backend.sql.dialects.letter_case import RECENT_LETTERS
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.types import BOOLEAN, CATEGORY, DATE, DATETIME, NUMBER, TIME
from rulegen.expr.ir import Intrinsic

_RECENT_LETTERS = RECENT_LETTERS.encode("unicode_escape").decode().replace("\\", "\\\\")
"""As escapes of a regular expression, since the database's encoding may lack them."""


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    supports_nul = False
    as_exact_text = '{x}::text COLLATE "C"'
    value_description = "'\"' || {x}::text || '\" of type ' || pg_typeof({x})::text"
    as_float = "{x}::float8"
    # The database's own locale may know no letters but ASCII.
    functions = Dialect.functions | {
        Intrinsic.UPPER_CASE: '(upper({0} COLLATE "und-x-icu") COLLATE "C")',
        Intrinsic.LOWER_CASE: '(lower({0} COLLATE "und-x-icu") COLLATE "C")',
    }
    unicode_lower = functions[Intrinsic.LOWER_CASE]
    unsupported_case_tests = dict.fromkeys(CASE_CONVERSIONS, f"{{0}} ~ E'[{_RECENT_LETTERS}]'")
    bisect = "width_bucket({1}, {0})::float8"
    fence = "OFFSET 0"
    whole_row = "{row}", "({0}).*"
    raises_on_range = True
    max_column_count = 1600
    fits_double = (
        "pg_typeof({x}) <> 'numeric'::regtype OR {x} IS NULL"
        " OR abs({x}::numeric) BETWEEN 5e-324 AND 1.7976931348623157e308"
        " OR {x}::text ~ '^[-0.]*($|N|I)'"
    )
    is_whole = "{x} - trunc({x}) = 0"
    is_nan = "{x} = 'NaN'::float8"
    is_not_nan = "{x} <> 'NaN'::float8"
    operands = Dialect.operands | {
        CATEGORY: "{x}::text",
        DATETIME: "(to_timestamp(floor(extract(epoch FROM {x}))) AT TIME ZONE 'UTC')",
    }
    type_tests: ClassVar = {
        CATEGORY: (
            "pg_typeof({x}) <> ALL ('{{int2,int4,int8,numeric,real,float8,bool,date}}'::regtype[])"
        ),
        BOOLEAN: "{x} IN (FALSE, TRUE)",
        DATE: (
            "CASE WHEN isfinite({x}) THEN floor(extract(epoch FROM {x}) / 86400)"
            " = CAST({x} AS DATE) - DATE '1970-01-01' END"
        ),
        TIME: f"{{x}}::text ~ '^{TIME_PATTERN}$'",
        DATETIME: "isfinite({x}) AND pg_typeof({x}) <> 'interval'::regtype",
        NUMBER: is_not_nan,
    }

    def fold_name(self, name: str) -> str:
        return name.encode()[:63].decode(errors="ignore")

    def format_double(self, number: float) -> str:
        digits = f"'{number}'" if isinf(number) else self.format_digits(number)
        return f"{digits}::float8"

    def format_text(self, text: str) -> str:
        if "\0" in text:
            remedy = "Take the NUL character out of it."
            raise self.build_error(f"the value {format_value(text)}", remedy)
        return super().format_text(text)

    def quote_printable(self, text: str) -> str:
        """An E string means the same whatever `standard_conforming_strings` is set to."""
        quoted = super().quote_printable(text.replace("\\", "\\\\"))
        return f"E{quoted}" if "\\" in text else quoted
