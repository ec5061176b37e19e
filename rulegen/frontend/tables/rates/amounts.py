"""Numbers with a currency sign, a unit or a percent sign, such as `£12,570`, `2 kg` and `20%`."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from rulegen.data.cells.scalars import find_decimal_marks, parse_number, quote, to_half_width
from rulegen.data.columns.conventions import ColumnContext
from rulegen.datatypes.types import NUMBER
from rulegen.errors import RulegenError, SourceLocation
lazy from rulegen.frontend.tables.text import build_located_column

_CURRENCY = (
    r"[A-Z]{0,3}[$€£¥₹₩₱₦₪₺₽₫฿]|[円元]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|SEK|NOK|DKK|PLN|ZAR"
    r"|Rs\.?|RM|Rp\.?|R|kr\.?|zł"
)
# A list, so that a multiplier such as `k`, `m` or `lakh` is never dropped as a unit.
_UNIT = (
    r"%|(?i:(kg|g|gm|gram|kilo|lb|pound|oz|ounce|ton|tonne|km|mile|cm|mm|kwh|gb|tb|cc|unit|item"
    r"|page|hour|day|week|month|year|yr|euro|dollar)s?\.?)|m[³3]|歳|岁"
)
_AMOUNT = re.compile(
    rf"(?P<sign>-?)(?:(?P<prefix>{_CURRENCY}) ?)?"
    r"(?P<numeral>[-+]?\.?\d(?:[\d.,'’ ]*\d)?(?:e[-+]?\d+)?)"
    rf" ?(?P<suffix>{_CURRENCY}|{_UNIT})?"
)
QUANTITY = (
    r"(unit|item|piece|quantity|qty|count|seat|user|call|request|message|page|parcel|night|weight"
    r"|distance|usage|consumption|second|minute|hour|[kmg] ?wh|therm|[mgt]b|kg|gram|lb|tonne|ton|km"
    r"|mile|litre|liter|gallon|m3)s?"
)
_RATE_SUFFIX = re.compile(rf"(?i)((?<=\d) ?[p¢])?((?<![% ]) ?(/ ?|per ){QUANTITY})?$")


class Amount(NamedTuple):
    numeral: str
    unit: str


def split_amount(text: str) -> Amount | None:
    """Return the numeral and the unit of `text`, or None if it is no amount."""
    match = _AMOUNT.fullmatch(to_half_width(text))
    if not match or not find_decimal_marks(numeral := match["sign"] + match["numeral"]):
        return None
    suffix = match["suffix"] or ""
    if re.fullmatch(_UNIT, suffix):
        suffix = suffix.lower().rstrip("s.")
    return Amount(numeral, (match["prefix"] or "") + suffix)


def split_rate(text: str) -> Amount | None:
    """Return `split_amount` of a marginal rate, which may also be `24.5p` or `$0.12/kWh`."""
    number = _RATE_SUFFIX.sub("", text := to_half_width(text))
    amount = split_amount(number)
    return amount and amount._replace(unit=amount.unit + text[len(number) :].strip())


def is_amount_column(cells: Iterable[str]) -> bool:
    """Whether most of the distinct `cells` that are filled in are amounts."""
    distinct = {*filter(None, cells)}
    return 2 * sum(split_amount(cell) is not None for cell in distinct) > len(distinct)


def parse_amounts(
    name: str,
    locations: Mapping[str, SourceLocation],
    context: ColumnContext,
    *,
    is_rate: bool = False,
) -> tuple[dict[str, Decimal], str]:
    """Return the number of each text in `locations` that is an amount, and their one unit."""
    split = split_rate if is_rate else split_amount
    amounts = {text: amount for text in locations if (amount := split(text))}
    units = {amount.unit: text for text, amount in amounts.items() if amount.unit}
    if len(units) > 1:
        first, second, *_ = units.values()
        raise RulegenError(
            f"{quote(first)} and {quote(second)} in {quote(name)} have different units",
            "Write the column in one unit, or select the rows of one unit with `cell_range`.",
            locations[second],
        )
    numerals = [(amount.numeral, locations[text]) for text, amount in amounts.items()]
    column = build_located_column(name, numerals)
    mark = context.resolve_conventions(column, NUMBER)[1].decimal if numerals else None
    numbers = {text: parse_number(amount.numeral, mark) for text, amount in amounts.items()}
    exact = {text: Decimal(repr(number)) for text, number in numbers.items() if number is not None}
    return exact, next(iter(units), "")


def format_decimal(number: Decimal) -> str:
    return f"{number.normalize() + 0:f}"


def format_number_cell(number: Decimal, decimal: str | None) -> str:
    """Return `number` as a cell with the mark `decimal`, which cannot be taken for thousands."""
    text = format_decimal(number)
    if decimal is None and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text):
        text += "0"
    return text.replace(".", decimal or ".")
