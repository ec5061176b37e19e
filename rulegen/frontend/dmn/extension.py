"""What the `dmn` target adds to DMN 1.3, so that its files read back as the same model.

Attributes in rulegen's namespace say what DMN cannot, such as that a number is whole. Functions
that FEEL lacks are written out as business knowledge models, which any engine can run.
"""

import re

from rulegen.datatypes.calendar import Calendar

_MONTHS = (
    "(((finish.year - start.year) * 12 + finish.month - start.month) * 32"
    " + finish.day - start.day) / {0}"
)
_WHOLE = f"if finish < start then ceiling({_MONTHS}) else floor({_MONTHS})"
_SHIFT, _PERIOD = {"start": "date", "amount": "number"}, {"start": "Any", "finish": "Any"}
_UNITS = '(finish - start) / duration("PT1{0}")'
_WHOLE_UNITS = f"if finish < start then ceiling({_UNITS}) else floor({_UNITS})"
_NEXT_MONTH = '(start + duration("P1M"))'
_IS_WORKING_DAY = (
    "not(list contains(calendar.weekend, {0}.weekday))"
    " and not(list contains(calendar.holidays, {0}))"
)
_WORKING_DAYS = (
    '(for i in 1..{0} return start + duration("P1D") * i * (if {1} then -1 else 1))'
    f"[{_IS_WORKING_DAY.format('item')}]"
)
"""Those among the `{0}` days after `start`, or before it if `{1}`."""
_ENOUGH_DAYS = (
    "7 * ceiling((abs(amount) + count(calendar.holidays)) / (7 - count(calendar.weekend)))"
)
_IS_COVERED = "{0}.year >= calendar.holidays[1].year and {0}.year <= calendar.holidays[-1].year"
_FIRST_STEP = '(start + duration("P1D") * (if {0} then -1 else 1))'
_CALENDAR = {"calendar": "Any"}
_CALENDAR_TEXT = re.compile(
    r'\{holidays: \[((?:date\("[-\d]+"\)(?:, )?)+)\], weekend: \[([\d, ]*)\]\}'
)

_YEAR = "([0-9]{3}[1-9]|[0-9]{2}[1-9]0|[0-9][1-9]00|[1-9]000)"
_MULTIPLE_OF_FOUR = "(0[48]|[2468][048]|[13579][26])"
_DAY = "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_DATE = f"({_YEAR}-{_DAY}|([0-9]{{2}}{_MULTIPLE_OF_FOUR}|{_MULTIPLE_OF_FOUR}00)-02-29)"
_TIME = "([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.]0{1,9})?)?"
_UTC = "(Z|[+]00:00)"
_TIME_FIELDS = "T([0-9]+H([0-9]+M)?([0-9]+S)?|[0-9]+M([0-9]+S)?|[0-9]+S)"
_PARSERS = {
    "date": (_DATE, "date(text)"),
    "time": (_TIME, "time(text)"),
    "datetime": (f"{_DATE}(T{_TIME}{_UTC}?)?", f'date and time(replace(text, "{_UTC}$", ""))'),
    "number": ("[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)", "number(text, null, null)"),
    "days and time duration": (f"-?P([0-9]+D({_TIME_FIELDS})?|{_TIME_FIELDS})", "duration(text)"),
    "years and months duration": ("-?P([0-9]+Y([0-9]+M)?|[0-9]+M)", "duration(text)"),
}
"""The pattern of the text that each function reads, and its FEEL, which fails on any other."""
CONVERSIONS = {name: f"parse_{name.replace(' ', '_')}" for name in _PARSERS}
"""The business knowledge model for each function, where it parses text or formats a fraction."""
CONVERSIONS["string"] = "format_number"
_DECIMALS = "substring(string(floor((1 + abs(amount) - floor(abs(amount))) * 10 ** 14)), 2)"

KNOWLEDGE_MODELS = {
    **{
        # The `!` keeps Java's `$` from matching before a final line break.
        CONVERSIONS[name]: (
            {"text": "string"},
            f'if text = null then null else if matches(text + "!", "^{pattern}!$") '
            f"then {call} else null",
        )
        for name, (pattern, call) in _PARSERS.items()
    },
    CONVERSIONS["string"]: (
        {"amount": "number"},
        'if amount = null then null else (if amount < 0 then "-" else "") + '
        f'string(floor(abs(amount))) + replace("." + {_DECIMALS}, "[.]?0+$", "")',
    ),
    "trim": ({"text": "string"}, r'replace(text, "^[\u0001- ]+|[\u0001- ]+$", "")'),
    "round": (
        {"amount": "number", "places": "number"},
        "(if amount < 0 then ceiling(amount * 10 ** places - 0.5)"
        " else floor(amount * 10 ** places + 0.5)) / 10 ** places",
    ),
    "years": ({"start": "date", "finish": "date"}, _WHOLE.format(32 * 12)),
    "months": ({"start": "date", "finish": "date"}, _WHOLE.format(32)),
    "days": ({"start": "date", "finish": "date"}, "(finish - start).days"),
    "hours": (_PERIOD, _WHOLE_UNITS.format("H")),
    "minutes": (_PERIOD, _WHOLE_UNITS.format("M")),
    "add years": (_SHIFT, 'start + duration("P1Y") * amount'),
    "add months": (_SHIFT, 'start + duration("P1M") * amount'),
    "add days": (_SHIFT, 'start + duration("P1D") * amount'),
    "add minutes": (_SHIFT | {"start": "date and time"}, 'start + duration("PT1M") * amount'),
    "end of month": ({"start": "date"}, f'{_NEXT_MONTH} - duration("P1D") * {_NEXT_MONTH}.day'),
    "is working day": (
        {"start": "date"} | _CALENDAR,
        f"if {_IS_COVERED.format('start')} then {_IS_WORKING_DAY.format('start')} else null",
    ),
    "add working days": (
        _SHIFT | _CALENDAR,
        "if amount = 0 then start else "
        f"{{finish: {_WORKING_DAYS.format(_ENOUGH_DAYS, 'amount < 0')}[abs(amount)], "
        f"result: if {_IS_COVERED.format(_FIRST_STEP.format('amount < 0'))} "
        f"and {_IS_COVERED.format('finish')} then finish else null}}.result",
    ),
    "working days": (
        {"start": "date", "finish": "date"} | _CALENDAR,
        "if finish = start then 0 else "
        f"if {_IS_COVERED.format(_FIRST_STEP.format('finish < start'))} "
        f"and {_IS_COVERED.format('finish')} then (if finish < start then -1 else 1) * "
        f"count({_WORKING_DAYS.format('abs((finish - start).days)', 'finish < start')}) else null",
    ),
}
"""The parameters and the FEEL of each function that rulegen has and DMN 1.3 has not."""


def format_calendar(calendar: Calendar) -> str:
    """Return the FEEL of the decision that stands for `calendar`."""
    holidays = ", ".join(f'date("{holiday}")' for holiday in calendar.holidays)
    return f"{{holidays: [{holidays}], weekend: {[*calendar.weekend]}}}"


def parse_calendar(text: str) -> dict[str, list[str]] | None:
    """Return the spec's keys for the calendar, if `format_calendar` could have written `text`."""
    if not (match := _CALENDAR_TEXT.fullmatch(text)):
        return None
    return {"holidays": re.findall(r"[-\d]+", match[1]), "weekend": re.findall(r"\d+", match[2])}


def find_builtin(parameters: list[str], body: str) -> str | None:
    """Return the function of rulegen's that a business knowledge model spells out, if any."""
    for name, (types, definition) in KNOWLEDGE_MODELS.items():
        if [*types] == parameters and definition == body:
            return next((key for key in CONVERSIONS if CONVERSIONS[key] == name), name)
    return None
