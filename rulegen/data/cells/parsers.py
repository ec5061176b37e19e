"""The parser of each type that is not text, and the likely cause if it rejects a cell."""

from collections.abc import Callable

from rulegen.data.cells import dates
from rulegen.data.cells.scalars import find_decimal_marks, fold_text, parse_boolean, parse_number
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes import Value
from rulegen.datatypes.formatting import format_value
from rulegen.datatypes.types import BOOLEAN, DATE, DATETIME, NUMBER, TIME, DataType

_YES_NO = {"y": True, "n": False}
"""How a table in the classic form writes booleans, and so how its data does."""
_PARSERS: dict[DataType, Callable[[str, ReadOptions], Value]] = {
    NUMBER: lambda text, options: parse_number(text, options.decimal),
    BOOLEAN: lambda text, _: _YES_NO.get(fold_text(text), parse_boolean(text)),
    DATE: lambda text, options: dates.parse_date(text, options.date_format, allow_time=True),
    TIME: lambda text, _: dates.parse_time(text),
    DATETIME: lambda text, options: dates.parse_datetime(text, options.date_format),
}
_FORMAT_HINTS = {
    DATE: "Check `date_format`. ",
    TIME: "Write it as 07:30 or 19:30:15. ",
    DATETIME: "Write it as 2030-12-31 07:30, or set `date_format`. ",
}


def parse_text(type: DataType, text: str, options: ReadOptions) -> Value:
    """Return the value of `type` that the normalized `text` spells, or None if there is none."""
    return _PARSERS[type.base_type](text, options)


def suggest_format(type: DataType, cell: object) -> str:
    """Return the likely reason why `cell` is no value of `type`, or "" if none is known."""
    text = cell if isinstance(cell, str) else format_value(cell)
    if type in {DATE, DATETIME} and len(text.partition(".")[0]) == 5 and find_decimal_marks(text):
        return "If it is a spreadsheet's serial number, format the column as dates. "
    if not isinstance(cell, str):
        return ""
    if type.is_numeric and find_decimal_marks(text):
        return "Its decimal mark is not that of the other numbers; see `decimal`. "
    return _FORMAT_HINTS.get(type, "")
