"""The two kinds of duration. Only formulas have them: elsewhere a duration is ISO 8601 text."""

from typing import ClassVar

from rulegen.datatypes.types import SECONDS_PER_DAY, DataType


class DurationType(DataType):
    python_type, is_ordered = str, True
    units: ClassVar[dict[str, int]]
    """The months or the seconds in each of its properties, largest first."""
    zero: ClassVar[str]


class YearMonthType(DurationType):
    name, noun = "years and months duration", "a years and months duration"
    units: ClassVar = {"years": 12, "months": 1}
    zero = "P0M"


class DayTimeType(DurationType):
    name, noun = "days and time duration", "a days and time duration"
    units: ClassVar = {"days": SECONDS_PER_DAY, "hours": 3600, "minutes": 60, "seconds": 1}
    zero = "PT0S"


YEAR_MONTH: DurationType = YearMonthType()
DAY_TIME: DurationType = DayTimeType()
DURATIONS = {type.name: type for type in (YEAR_MONTH, DAY_TIME)}
