"""The prelude functions between text and numbers, whose definitions Z3 is too slow with.

To the solver each is uninterpreted, like those in `strings`.
"""

import datetime as dt
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rulegen.datatypes.durations import DAY_TIME, DURATIONS, YEAR_MONTH
from rulegen.datatypes.types import DATE, DATETIME, SECONDS_PER_DAY, TIME
from rulegen.expr.interpreter import evaluate
from rulegen.expr.ir import IrExpression, make_constant
from rulegen.expr.library.prelude import call_prelude
from rulegen.expr.library.text_parsing import INVALID


def compute_call(function: str, argument: object) -> Any:
    return evaluate(call_prelude(function, make_constant(argument)), {})


class Reader(NamedTuple):
    """A function from text to a code, or else to `INVALID` or `UNSUPPORTED`."""

    sort: str
    first: float
    last: float
    format_code: Callable[[Any], str]
    typical_texts: tuple[str, ...]


_MAX_CODE = INVALID.value - 1
_FIRST_SECOND, _LAST_SECOND = (DATETIME.encode(x) or 0 for x in DATETIME.extremes)
_DATES = ("1961-04-12", "2001-09-30", "2024-02-29", "2025-01-01", "2025-01-20", "2031-12-31")
READERS = {
    "read number": Reader(
        "Real",
        -_MAX_CODE,
        _MAX_CODE,
        lambda number: compute_call("decimal numeral", number),
        ("0", "1", "-2.5", "12", "100", "25000"),
    ),
    "read date": Reader(
        "Int", 1, dt.date.max.toordinal(), lambda code: DATE.decode(code).isoformat(), _DATES
    ),
    "read time": Reader(
        "Int",
        0,
        SECONDS_PER_DAY - 1,
        lambda code: TIME.decode(code).isoformat(),
        ("00:00:00", "07:30:00", "12:00:00", "23:59:59"),
    ),
    "read datetime": Reader(
        "Int",
        _FIRST_SECOND,
        _LAST_SECOND,
        lambda code: DATETIME.decode(code).isoformat(),
        tuple(f"{date}T{hour * 4:02}:30:00" for hour, date in enumerate(_DATES)),
    ),
    **{
        f"read {type.name}": Reader(
            "Int", -_MAX_CODE, _MAX_CODE, partial(compute_call, f"format {type.name}"), texts
        )
        for type, texts in (
            (YEAR_MONTH, ("P0M", "P1M", "-P3M", "P1Y6M", "P30Y")),
            (DAY_TIME, ("PT0S", "PT30M", "-PT2H", "P1D", "P10DT12H", "P400D")),
        )
    },
}
FORMATTERS = {"decimal numeral": "read number"}
"""Each function from a code to text, and the reader that inverts it."""
FORMATTERS |= {f"format {name}": f"read {name}" for name in DURATIONS}


def get_symbol(function: str) -> str:
    return function.replace(" ", "_")


def iter_declarations() -> Iterator[str]:
    for function, reader in READERS.items():
        yield f"(declare-fun {get_symbol(function)} (String) {reader.sort})\n"
    for function, inverse in FORMATTERS.items():
        yield f"(declare-fun {get_symbol(function)} ({READERS[inverse].sort}) String)\n"


def guess_argument(function: str, result: Any, default: Any) -> Any:
    """Return an argument for which `function` is likely to give `result`, or else `default`."""
    if function in FORMATTERS:
        code = compute_call(FORMATTERS[function], result)
        return code if code < INVALID.value else default
    reader = READERS[function]
    return reader.format_code(result) if reader.first <= result <= reader.last else "other"


def list_parsable_texts(term: IrExpression) -> list[str]:
    """Return some texts that `term` can parse, and one just after each that it orders by."""
    functions = dict.fromkeys(x.operator for x in term.walk() if x.operator in READERS)
    texts = [*READERS[function].typical_texts for function in functions]
    limits = (*x.operands for x in term.walk() if x.operator == "precedes")
    return texts + [f"{x.value}0" for x in limits if x.operator == "constant"]
