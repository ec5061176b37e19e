"""The words for each builtin function: one message for each number of arguments.

The fields `a`, `b` and `c` are the arguments, in order. Repeated arguments are one field.
"""

from rulegen.language import message

BUILTIN_PHRASES = {
    "not": [message("it is false that {a}")],
    "get or else": [message("{a} or, if that is blank, {b}")],
    # Numbers
    "abs": [message("the absolute value of {a}")],
    "floor": [
        message("the whole number at or below {a}"),
        message("the number with {b} decimals at or below {a}"),
    ],
    "ceiling": [
        message("the whole number at or above {a}"),
        message("the number with {b} decimals at or above {a}"),
    ],
    "round": [message("{a} rounded to a whole number"), message("{a} rounded to {b} decimals")],
    "decimal": [
        message("{a} rounded to a whole number, a half to even"),
        message("{a} rounded to {b} decimals, a half to even"),
    ],
    "round half down": [
        message("{a} rounded to a whole number, a half toward zero"),
        message("{a} rounded to {b} decimals, a half toward zero"),
    ],
    "round down": [
        message("{a} rounded toward zero to a whole number"),
        message("{a} rounded toward zero to {b} decimals"),
    ],
    "round up": [
        message("{a} rounded away from zero to a whole number"),
        message("{a} rounded away from zero to {b} decimals"),
    ],
    "modulo": [message("the remainder of {a} divided by {b}")],
    "sqrt": [message("the square root of {a}")],
    "exp": [message("e to the power of {a}")],
    "log": [message("the natural logarithm of {a}")],
    "odd": [message("{a} is odd")],
    "even": [message("{a} is even")],
    # Lists
    "min": [message("the least of {a}")],
    "max": [message("the greatest of {a}")],
    "sum": [message("the sum of {a}")],
    "mean": [message("the average of {a}")],
    "count": [message("the number of items in {a}")],
    "list contains": [message("{b} is among {a}")],
    "distinct values": [message("the distinct values of {a}")],
    "median": [message("the median of {a}")],
    "stddev": [message("the sample standard deviation of {a}")],
    "all": [message("all of {a} are true")],
    "any": [message("at least one of {a} is true")],
    "index of": [message("the positions of {b} in {a}")],
    "sublist": [
        message("the items from position {b} of {a}"),
        message("at most {c} items from position {b} of {a}"),
    ],
    "append": [message("{a} followed by {b}")],
    "insert before": [message("{a} with {c} inserted at position {b}")],
    "remove": [message("{a} without the item at position {b}")],
    "concatenate": [message("the items, in turn, of {a}")],
    "union": [message("the distinct values in all of {a}")],
    "flatten": [message("the items of the lists in {a}")],
    "reverse": [message("{a} in reverse order")],
    "sort": [message("{a} in ascending order"), message("{a} in the order of {b}")],
    # Dates and times
    "date": [message("the date of {a}"), message("the date with year {a}, month {b} and day {c}")],
    "time": [
        message("the time of day of {a}"),
        message("the time with hour {a}, minute {b} and second {c}"),
    ],
    "duration": [message("the duration {a}")],
    "days and time duration": [message("the days and time in {a}")],
    "years and months duration": [
        message("the years and months in {a}"),
        message("the years and whole months from {a} to {b}"),
    ],
    "week of year": [message("the week of the year of {a}")],
    "day of week": [message("the English name of the weekday of {a}")],
    "month of year": [message("the English name of the month of {a}")],
    "datetime": [message("the date and time of {a}"), message("the date {a} at the time {b}")],
    "year": [message("the year of {a}")],
    "month": [message("the month of {a}")],
    "day": [message("the day of the month of {a}")],
    "day of year": [message("the day of the year of {a}")],
    "weekday": [message("the weekday, from 1 for Monday, of {a}")],
    "hour": [message("the hour of {a}")],
    "minute": [message("the minute of {a}")],
    "second": [message("the second of the minute of {a}")],
    "years": [message("the whole years from {a} to {b}")],
    "months": [message("the whole months from {a} to {b}")],
    "days": [message("the days from {a} to {b}")],
    "hours": [message("the whole hours from {a} to {b}")],
    "minutes": [message("the whole minutes from {a} to {b}")],
    "add years": [message("{b} years after {a}")],
    "add months": [message("{b} months after {a}")],
    "add days": [message("{b} days after {a}")],
    "add hours": [message("{b} hours after {a}")],
    "add minutes": [message("{b} minutes after {a}")],
    "end of month": [message("the last day of the month of {a}")],
    "add working days": [message("{b} working days of the calendar {c} after {a}")],
    "working days": [
        message("the working days of the calendar {c} from {a} (excluded) to {b} (included)")
    ],
    "is working day": [message("{a} is a working day of the calendar {b}")],
    # Text
    "starts with": [message("{a} starts with {b}")],
    "ends with": [message("{a} ends with {b}")],
    "contains": [message("{a} contains {b}")],
    "substring": [
        message("the characters from position {b} of {a}"),
        message("{c} characters from position {b} of {a}"),
    ],
    "substring before": [message("the text before the first {b} in {a}")],
    "substring after": [message("the text after the first {b} in {a}")],
    "matches": [
        message("{a} matches the pattern {b}"),
        message("{a} matches the pattern {b} with the flags {c}"),
    ],
    "replace": [
        message("{a} with {c} for each match of the pattern {b}"),
        message("{a} with {c} for each match of the pattern {b} with the flags {d}"),
    ],
    "split": [message("the parts of {a} between the matches of the pattern {b}")],
    "trim": [message("{a} without spaces at its ends")],
    "upper case": [message("{a} in upper case")],
    "lower case": [message("{a} in lower case")],
    "string length": [message("the number of characters in {a}")],
    "string": [message("{a} as text")],
    "number": [message("{a} as a number")],
}
BACKWARD_SHIFTS = {
    "add years": message("{b} years before {a}"),
    "add months": message("{b} months before {a}"),
    "add days": message("{b} days before {a}"),
    "add hours": message("{b} hours before {a}"),
    "add minutes": message("{b} minutes before {a}"),
}
"""For a negative constant count, which `b` then has without its sign."""
NTH_WORKING_DAY = (
    message("the {b} working day before {a} in the calendar {c}"),
    message("the {b} working day after {a} in the calendar {c}"),
)
"""For `add working days` with a constant count, by whether that is positive."""
AGGREGATES = {"min", "max", "sum", "mean", "median", "stddev", "distinct values"}
"""The builtins whose list reads as "net over the lines"."""
