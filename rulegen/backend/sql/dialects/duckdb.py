"""How the SQL of DuckDB differs from `Dialect`."""

from typing import ClassVar

from rulegen.backend.sql.dialects.base import TIME_PATTERN, Dialect
from rulegen.backend.sql.dialects.letter_case import EXPANDING_LETTERS, RECENT_LETTERS
from rulegen.datatypes import Value
from rulegen.datatypes.types import BOOLEAN, CATEGORY, DATE, DATETIME, NUMBER, TIME
from rulegen.expr.ir import Intrinsic

_GREEK = "\u0386\u0388-\u03ce"
_LOWER_FINAL_SIGMA = f"regexp_replace({{0}}, '([{_GREEK}])Σ($|[ ,-])', '\\1ς\\2', 'g')"
"""DuckDB converts each letter by itself, but a sigma has another lower case at a word's end."""


class DuckDB(Dialect):
    title = "DuckDB"
    as_exact_text = '{x}::VARCHAR COLLATE "C"'
    as_fraction = "if(typeof({x}) LIKE 'DECIMAL%', {x}::VARCHAR::DOUBLE, {x})"
    as_float = "if(typeof({x}) LIKE 'DECIMAL%', {x}::VARCHAR::DOUBLE, {x}::DOUBLE)"
    functions = Dialect.functions | {
        Intrinsic.UPPER_CASE: "upper(replace({0}, 'ß', 'SS'))",
        Intrinsic.LOWER_CASE: f"lower(replace({_LOWER_FINAL_SIGMA}, 'İ', 'i\u0307'))",
        Intrinsic.FROM_TIMESTAMP: "make_timestamp(CAST({0} AS BIGINT) * 1000000)",
        Intrinsic.TIME_OF_DAY: "strftime({0}, '%H:%M:%S')",
    }
    unsupported_case_tests: ClassVar = {
        Intrinsic.UPPER_CASE: f"regexp_matches({{0}}, '[{RECENT_LETTERS}{EXPANDING_LETTERS}]')",
        Intrinsic.LOWER_CASE: (
            f"regexp_matches({_LOWER_FINAL_SIGMA}, '[{RECENT_LETTERS}]|[^ ]Σ($|[^{_GREEK}])')"
        ),
    }
    bisect = 'CAST(len(list_filter({0}, lambda "an entry": "an entry" <= {1})) AS DOUBLE)'
    plans_long_lists_slowly = True
    whole_row = "struct_pack(*COLUMNS(*))", "{0}.*"
    value_description = "'\"' || {x}::VARCHAR || '\" of type ' || typeof({x})"
    operands = Dialect.operands | {
        CATEGORY: "{x}::VARCHAR",
        DATETIME: "date_trunc('second', make_timestamp(epoch_us({x})))",
    }
    type_tests: ClassVar = {
        CATEGORY: "typeof({x}) SIMILAR TO '(?s)VARCHAR|ENUM.*'",
        NUMBER: "typeof({x}) <> 'BOOLEAN'",
        BOOLEAN: "typeof({x}) = 'BOOLEAN'",
        DATE: (
            "typeof({x}) <> 'VARCHAR' AND isfinite({x})"
            " AND floor(epoch({x}) / 86400) = CAST({x} AS DATE) - DATE '1970-01-01'"
        ),
        DATETIME: "typeof({x}) SIMILAR TO 'DATE|TIMESTAMP.*'",
        TIME: f"regexp_full_match({{x}}::VARCHAR, '{TIME_PATTERN}')",
    }

    def format_limit(self, value: Value) -> str:
        """Beside a negative integer, a UHUGEINT would be cast to a type that cannot hold it."""
        if isinstance(value, int) and value < 0:
            return self.format_double(float(value))
        return super().format_limit(value)
