"""How the SQL of Spark differs from `Dialect`."""

import datetime as dt
import re
from collections.abc import Sequence
from typing import ClassVar

from rulegen.backend.sql.dialects.base import CASE_CONVERSIONS, DATE_PARTS, TIME_PATTERN, Dialect
from rulegen.backend.sql.dialects.letter_case import RECENT_LETTERS
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.types import BOOLEAN, CATEGORY, DATE, DATETIME, NUMBER, TEXT, TIME
from rulegen.expr.ir import Intrinsic
from rulegen.text import is_printable

_TO_TIMESTAMP = "unix_date(date({0})) * 86400L + hour({0}) * 3600 + minute({0}) * 60 + second({0})"
_FROM_TIMESTAMP = "(TIMESTAMP_NTZ '1970-01-01 00:00:00' + make_dt_interval(0, 0, 0, bigint({0})))"
"""Spark's own conversions between a datetime and seconds use the session's time zone."""


class Spark(Dialect):
    """Spark replaces `${name}` anywhere in a query before it parses it."""

    title = "Spark"
    quote = "`"
    as_exact_text = "string(binary({x}))"  # Spark 3 has no COLLATE.
    floor = "double(floor({0}))"
    unbounded_floor = "CASE WHEN abs({0}) < 1e18 THEN double(floor({0})) ELSE {0} END"
    as_json = "regexp_replace(to_json(array({0})), '^.|.$', '')"
    functions = Dialect.functions | {
        **{part: f"double({part}({{0}}))" for part in (*DATE_PARTS, Intrinsic.LENGTH)},
        Intrinsic.TO_ORDINAL: "double(unix_date({0}) + 719163)",
        Intrinsic.FROM_ORDINAL: "date_from_unix_date(int({0} - 719163))",
        Intrinsic.TO_TIMESTAMP: f"double({_TO_TIMESTAMP.format('{0}')})",
        Intrinsic.FROM_TIMESTAMP: _FROM_TIMESTAMP.format("{0}"),
        Intrinsic.TIME_OF_DAY: "substr(string({0}), 12, 8)",
        Intrinsic.TO_SECONDS: (
            "(double(substr({0}, 1, 2)) * 3600 + double(substr({0}, 4, 2)) * 60"
            " + double(substr({0}, 7, 2)))"
        ),
        Intrinsic.POSITION: "double(instr({0}, {1}))",
        Intrinsic.IN: "(instr({1}, {0}) > 0)",
    }
    unsupported_case_tests = dict.fromkeys(CASE_CONVERSIONS, f"{{0}} RLIKE '[{RECENT_LETTERS}]'")
    bisect = "double(size(filter({0}, `an entry` -> `an entry` <= {1})))"
    whole_row = "struct(*)", "{0}.*"
    has_steps_in_expressions = False
    value_description = "'\"' || string({x}) || '\" of type ' || typeof({x})"
    types = Dialect.types | dict.fromkeys((CATEGORY, TEXT, TIME), "STRING")
    types |= {NUMBER: "DOUBLE", DATETIME: "TIMESTAMP_NTZ"}
    operands = Dialect.operands | {
        TIME: "substr(string({x}) || ':00', 1, 8)",
        DATETIME: _FROM_TIMESTAMP.format(
            "if(typeof({x}) = 'timestamp', unix_seconds(timestamp({x})), "
            f"{_TO_TIMESTAMP.format('CAST({x} AS TIMESTAMP_NTZ)')})"
        ),
    }
    type_tests: ClassVar = {
        CATEGORY: "typeof({x}) RLIKE '^(string|varchar|char)'",
        NUMBER: "typeof({x}) RLIKE '^(.*int|float|double|decimal.*)$'",
        BOOLEAN: "typeof({x}) = 'boolean'",
        DATE: (
            "typeof({x}) RLIKE '^(date|timestamp)' AND (typeof({x}) <> 'timestamp'"
            " OR floor(unix_seconds(timestamp({x})) / 86400) = unix_date(date({x})))"
        ),
        DATETIME: "typeof({x}) RLIKE '^(date|timestamp)'",
        TIME: f"string({{x}}) RLIKE '^{TIME_PATTERN}$'",
    }

    def format_entries(self, entries: Sequence[float | dt.date]) -> str:
        return f"array({self._join_entries(entries)})"

    def quote_name(self, name: str) -> str:
        if "${" in name:
            remedy = "Rename it: Spark expands `${`."
            raise self.build_error(f"the column {format_value(name)}", remedy)
        return super().quote_name(name)

    def fold_name(self, name: str) -> str:
        # As Java ignores case: one character at a time, by way of the capital.
        return "".join((c.upper() if len(c.upper()) == 1 else c).lower()[0] for c in name)

    def format_text(self, text: str) -> str:
        text = re.sub(r"['\\]|(?<=\$)\{", r"\\\g<0>", text)
        return "'" + "".join(c if is_printable(c) else _escape_utf16(c) for c in text) + "'"


def _escape_utf16(character: str) -> str:
    return "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
