"""The words for a constant duration, such as "2 days 12 hours"."""

import re

from rulegen.analysis.verbalizer.lists import Term
from rulegen.analysis.verbalizer.phrase import make_atom
from rulegen.analysis.verbalizer.symbols import Symbol
from rulegen.expr.library.durations import find_duration_type
from rulegen.language import _, is_english, message

_DATE_UNITS = {"Y": message("{n} years"), "M": message("{n} months"), "D": message("{n} days")}
_TIME_UNITS = {"H": message("{n} hours"), "M": message("{n} minutes"), "S": message("{n} seconds")}


def describe_duration(text: str) -> Term:
    """Return the duration that `text` has in ISO 8601, in the units that it is written in."""
    words = []
    for fields, units in zip(text.split("T"), (_DATE_UNITS, _TIME_UNITS), strict=False):
        for digits, designator in re.findall(r"([0-9]+)([A-Z])", fields):
            phrase = _(units[designator], n=int(digits))
            words.append(phrase[:-1] if is_english() and int(digits) == 1 else phrase)
    amount = " ".join(words)
    phrase = f"−({amount})" if text.startswith("-") else amount
    return Term(make_atom(phrase), Symbol(type=find_duration_type(text)))
