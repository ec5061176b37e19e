"""The entries of the table of builtins that are on text."""

from functools import partial

from rulegen.datatypes.durations import DURATIONS
from rulegen.datatypes.types import (
    BOOLEAN,
    DATE,
    DATETIME,
    INTEGER,
    NUMBER,
    TEXT,
    TIME,
    DataType,
    ListType,
)
from rulegen.expr.ir import Intrinsic
from rulegen.expr.library import (
    durations,
    operations,
    patterns,
    substrings,
    text_formatting,
    text_parsing,
)
from rulegen.expr.library.overloads import Builtin, Overload

_S, _SUBSTRING = {"s": TEXT}, {"s": TEXT, "part": TEXT}
_PATTERN = _S | {"pattern": TEXT}
_FLAGS: tuple[dict[str, DataType], ...] = {}, {"flags": TEXT}

TEXT_FUNCTIONS = (
    Builtin("starts with", "whether it does", Overload(_SUBSTRING, BOOLEAN, Intrinsic.STARTS_WITH)),
    Builtin("ends with", "whether it does", Overload(_SUBSTRING, BOOLEAN, Intrinsic.ENDS_WITH)),
    Builtin(
        "contains", "whether it does", Overload(_SUBSTRING, BOOLEAN, operations.lower_contains)
    ),
    Builtin(
        "substring",
        "the code points from `start`, which counts from 1, or from the end if it is negative; "
        "blank if `s` has no such position, or if `length` is below 1",
        *(
            Overload(
                _S | {"start": NUMBER} | length,
                TEXT,
                substrings.lower_substring,
                ["abs(start) < 1", "abs(start) >= string length(s) + 1", *null_if],
            )
            for length, null_if in (({}, []), ({"length": NUMBER}, ["length < 1"]))
        ),
    ),
    *(
        Builtin(
            f"substring {side}",
            f"the text {side} the first `part`; empty if there is none",
            Overload(_SUBSTRING, TEXT, partial(substrings.lower_partition, f"substring {side}")),
        )
        for side in ("before", "after")
    ),
    Builtin(
        "matches",
        "whether some part of `s` matches the [pattern](#patterns)",
        *(Overload(_PATTERN | flags, BOOLEAN, patterns.lower_matches) for flags in _FLAGS),
    ),
    Builtin(
        "replace",
        "the text with `new` for each match of the pattern. In `new`, `$0` is the match.",
        *(Overload(_PATTERN | {"new": TEXT} | x, TEXT, patterns.lower_replace) for x in _FLAGS),
    ),
    Builtin(
        "split",
        "the list of the texts between the matches of the pattern",
        Overload(_PATTERN, ListType(TEXT), patterns.lower_split),
    ),
    Builtin(
        "trim",
        "the text without the spaces, tabs and other characters up to U+0020 at its ends",
        Overload(_S, TEXT, Intrinsic.TRIM),
    ),
    Builtin("upper case", "the text in upper case", Overload(_S, TEXT, Intrinsic.UPPER_CASE)),
    Builtin("lower case", "the text in lower case", Overload(_S, TEXT, Intrinsic.LOWER_CASE)),
    Builtin("string length", "the number of code points", Overload(_S, INTEGER, Intrinsic.LENGTH)),
    Builtin(
        "string",
        "the value as text: a date, a time or a duration in ISO 8601, and a number without "
        "trailing zeros; blank from 1e15",
        Overload(_S, TEXT, "s"),
        Overload({"n": INTEGER}, TEXT, text_formatting.lower_numeral),
        Overload({"n": NUMBER}, TEXT, text_formatting.lower_decimal_numeral),
        Overload({"c": BOOLEAN}, TEXT, 'if c then "true" else "false"'),
        Overload({"d": DATE}, TEXT, text_formatting.lower_date_text),
        Overload({"time": TIME}, TEXT, text_formatting.lower_time_text),
        Overload({"t": DATETIME}, TEXT, 'string(date(t)) + "T" + string(time(t))'),
        *(Overload({"duration": type}, TEXT, durations.lower_text) for type in DURATIONS.values()),
    ),
    Builtin(
        "number",
        "the number in text such as `-12.5`; blank if it has none",
        Overload(_S, NUMBER, text_parsing.lower_number, parses=True),
    ),
)
