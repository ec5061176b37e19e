"""The entries of the table of builtins that are on dates, times and durations."""

from collections.abc import Callable
from functools import partial

from rulegen.datatypes.calendar import CALENDAR
from rulegen.datatypes.durations import DAY_TIME, DURATIONS, YEAR_MONTH
from rulegen.datatypes.types import BOOLEAN, DATE, DATETIME, INTEGER, NUMBER, TEXT, TIME, DataType
from rulegen.expr.ir import Intrinsic
from rulegen.expr.library import calendars, dates, durations, text_parsing
from rulegen.expr.library.overloads import Builtin, Overload
from rulegen.expr.typed_ast import TypedExpression

_D, _T, _S = {"d": DATE}, {"t": DATETIME}, {"s": TEXT}
_PERIOD, _N, _CALENDAR = {"start": DATE, "end": DATE}, {"n": INTEGER}, {"calendar": CALENDAR}
_SHIFTS = [
    *((type, duration) for type in (DATE, DATETIME) for duration in DURATIONS.values()),
    (TIME, DAY_TIME),
]
"""Each type that is no duration, with each kind of duration that can be added to it."""
_PAIRS = [(type, type) for type in DURATIONS.values()]
_NAMES = {
    "day of week": ("weekday", "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"),
    "month of year": (
        "month",
        "January February March April May June July August September October November December",
    ),
}
"""For each function that gives an English name, the function that numbers it, and the names."""


def _define_name(function: str) -> Builtin:
    part, names = _NAMES[function]
    *others, last = names.split()
    cases = (
        f'if {part}(d) = {number} then "{name}" else ' for number, name in enumerate(others, 1)
    )
    return Builtin(
        function,
        f'its English name, from "{others[0]}" to "{last}"',
        Overload(_D, TEXT, f'{"".join(cases)}"{last}"'),
        Overload(_T, TEXT, f"{function}(date(t))"),
    )


def _define_date_shift(
    name: str,
    description: str,
    parameters: dict[str, DataType],
    lower: Callable[..., TypedExpression] | None = None,
) -> Builtin:
    """Return a function from a date and `parameters` to a date. A datetime keeps its time."""
    arguments = ", ".join(["date(t)", *parameters])
    return Builtin(
        name,
        description,
        Overload(_D | parameters, DATE, lower or partial(dates.lower_prelude_call, name)),
        Overload(_T | parameters, DATETIME, f"datetime({name}({arguments}), time(t))"),
        feel=[],
    )


TEMPORAL_OPERATORS = {
    "+": [
        *(Overload({"x": x, "y": y}, x, durations.add_duration) for x, y in (*_SHIFTS, *_PAIRS)),
        *(Overload({"x": x, "y": y}, y, durations.add_duration) for y, x in _SHIFTS),
    ],
    "-": [
        *(
            Overload({"x": type, "y": type}, DAY_TIME, durations.subtract_temporals)
            for type in (DATE, DATETIME, TIME)
        ),
        *(
            Overload({"x": x, "y": y}, x, durations.subtract_duration)
            for x, y in (*_SHIFTS, *_PAIRS)
        ),
    ],
    "negate": [
        Overload({"x": type}, type, durations.negate_duration) for type in DURATIONS.values()
    ],
    "*": [
        Overload({"x": x, "y": y}, type, durations.multiply_duration)
        for type in DURATIONS.values()
        for x, y in ((type, NUMBER), (NUMBER, type))
    ],
    "/": [
        Overload({"x": type, "y": y}, result, durations.divide_duration)
        for type in DURATIONS.values()
        for y, result in ((NUMBER, type), (type, NUMBER))
    ],
}
"""The overloads that each operator has beside those on numbers and text."""

TEMPORAL_FUNCTIONS = (
    Builtin(
        "date",
        "that date, or blank if the calendar has none. `s` is text in ISO 8601.",
        Overload(_S, DATE, partial(text_parsing.lower_temporal, DATE), parses=True),
        Overload(_D, DATE, "d"),
        Overload(_T, DATE, partial(dates.lower_prelude_call, "date part")),
        Overload(
            {"year": NUMBER, "month": NUMBER, "day": NUMBER},
            DATE,
            dates.lower_date,
            [
                "year < 1 or year > 9999",
                "month < 1 or month > 12",
                "day < 1 or day > 31",
                "day > 28 and day > (if month = 12 then 31"
                " else days(date(year, month, 1), date(year, month + 1, 1)))",
            ],
        ),
    ),
    Builtin(
        "time",
        "that time of day, or blank if a clock has none. `s` is text in ISO 8601.",
        Overload(_S, TIME, partial(text_parsing.lower_temporal, TIME), parses=True),
        Overload(_T, TIME, Intrinsic.TIME_OF_DAY),
        Overload({"time": TIME}, TIME, "time"),
        Overload(
            {"hour": NUMBER, "minute": NUMBER, "second": NUMBER},
            TIME,
            dates.lower_time,
            ["hour < 0 or hour >= 24", "minute < 0 or minute >= 60", "second < 0 or second >= 60"],
        ),
    ),
    Builtin(
        "datetime",
        "that date and time. `s` is text in ISO 8601.",
        Overload(_S, DATETIME, partial(text_parsing.lower_temporal, DATETIME), parses=True),
        Overload(_T, DATETIME, "t"),
        Overload(
            _D | {"time": TIME}, DATETIME, partial(dates.lower_prelude_call, "join date and time")
        ),
        Overload(_T | {"time": TIME}, DATETIME, "datetime(date(t), time)"),
        feel=["date and time"],
    ),
    Builtin(
        "duration",
        "the duration of either kind that the constant `s` has in ISO 8601",
        Overload(_S, DAY_TIME, durations.lower_literal),
    ),
    Builtin(
        DAY_TIME.name,
        "the duration in text such as `P2DT12H`; blank if it has none of this kind",
        Overload(_S, DAY_TIME, partial(durations.lower_parsing, DAY_TIME), parses=True),
        feel=[],
    ),
    Builtin(
        YEAR_MONTH.name,
        "the same for text such as `P1Y6M`; or the whole months between two dates",
        Overload(_S, YEAR_MONTH, partial(durations.lower_parsing, YEAR_MONTH), parses=True),
        Overload(_PERIOD, YEAR_MONTH, durations.count_months),
        *(
            Overload(
                {"start": x, "end": y}, YEAR_MONTH, f"{YEAR_MONTH.name}(date(start), date(end))"
            )
            for x, y in ((DATETIME, DATETIME), (DATE, DATETIME), (DATETIME, DATE))
        ),
    ),
    *(
        Builtin(
            part,
            f"the {part} of a date" + (": Monday is 1 and Sunday 7" if part == "weekday" else ""),
            Overload(_D, INTEGER, partial(dates.lower_date_part, part)),
            Overload(_T, INTEGER, f"{part}(date(t))"),
            feel=[f".{part}"],
        )
        for part in ("year", "month", "day", "weekday")
    ),
    *(
        Builtin(
            unit,
            f"the whole {unit} between two dates, negative if `end` is the earlier",
            Overload(_PERIOD, INTEGER, partial(dates.lower_prelude_call, unit)),
            feel=[],
        )
        for unit in ("years", "months", "days")
    ),
    Builtin(
        "day of year",
        "1 for 1 January, and so on",
        Overload(_D, INTEGER, partial(dates.lower_prelude_call, "day of year")),
        Overload(_T, INTEGER, "day of year(date(t))"),
    ),
    Builtin(
        "week of year",
        "the week in ISO 8601, from 1 to 53",
        Overload(_D, INTEGER, partial(dates.lower_prelude_call, "week of year")),
        Overload(_T, INTEGER, "week of year(date(t))"),
    ),
    *map(_define_name, _NAMES),
    *(
        Builtin(
            unit,
            f"the {unit} of a time",
            Overload({"time": TIME}, INTEGER, partial(dates.lower_time_part, unit)),
            Overload(_T, INTEGER, f"{unit}(time(t))"),
            feel=[f".{unit}"],
        )
        for unit in dates.SECONDS_PER_UNIT
    ),
    *(
        Builtin(
            f"{unit}s",
            f"the whole {unit}s between two datetimes or times, negative if `end` is the earlier",
            *(
                Overload(
                    {"start": type, "end": type}, INTEGER, partial(dates.count_time_units, unit)
                )
                for type in (DATETIME, TIME)
            ),
            feel=[],
        )
        for unit in ("hour", "minute")
    ),
    *(
        _define_date_shift(f"add {unit}", f"`n` {unit} later, or earlier if `n` is negative", _N)
        for unit in ("years", "months", "days")
    ),
    _define_date_shift("end of month", "the last day of the month", {}),
    _define_date_shift(
        "add working days",
        "the `n`-th working day after, or before if `n` is negative; the same day if `n` is 0",
        _N | _CALENDAR,
        partial(calendars.lower_calendar_call, "add working days"),
    ),
    Builtin(
        "working days",
        "the working days from `start` to `end`, counting `end` but not `start`; "
        "negative if `end` is the earlier",
        Overload(
            _PERIOD | _CALENDAR,
            INTEGER,
            partial(calendars.lower_calendar_call, "count working days"),
        ),
        feel=[],
    ),
    Builtin(
        "is working day",
        "whether it is neither a holiday nor in the weekend",
        Overload(_D | _CALENDAR, BOOLEAN, partial(calendars.lower_calendar_call, "is working day")),
        Overload(_T | _CALENDAR, BOOLEAN, "is working day(date(t), calendar)"),
        feel=[],
    ),
    Builtin(
        "add hours",
        "`n` hours later",
        Overload(_T | _N, DATETIME, "add minutes(t, n * 60)"),
        feel=[],
    ),
    Builtin(
        "add minutes",
        "`n` minutes later",
        Overload(_T | _N, DATETIME, partial(dates.lower_prelude_call, "add minutes")),
        feel=[],
    ),
)
