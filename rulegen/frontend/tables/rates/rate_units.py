"""Refuses `marginal` rates that could be for each unit, or for 100 or another base."""

import re
from collections.abc import Sequence
from decimal import Decimal

from rulegen.data.cells.scalars import quote, to_half_width
from rulegen.errors import RulegenError
from rulegen.frontend.lint.rate_tables import split_words
from rulegen.frontend.tables.rates.amounts import QUANTITY, format_decimal, split_rate
from rulegen.frontend.tables.text import TableText

_MAX_PERCENTAGE = 100
_PERCENT_HEADING = re.compile(r"(?i)[%％]|(per|pro|pour|por) ?[cz]i?ent|pct|パーセント|百分")
_COUNT = r"(\d+(?:[,.' ]\d{3})*)"
_COUNTED_HEADING = re.compile(
    rf"(?i)(?:(?<![a-z])(?:per|pro|je|par|por)|[/每])[\W_]{{0,2}}{_COUNT}"
    rf"|(?<![a-z]){_COUNT}\D*(?:あたり|当た?り|につき|ごと)"
)
"""The heading of rates for several units, such as `price per 1,000 gallons`."""
_OTHER_BASES = {
    100: re.compile(r"(?i)per hundred\b"),
    1000: re.compile(r"(?i)‰|p(er|ro) ?mill?e?\b|per thousand"),
    10000: re.compile(r"(?i)(?<![a-z])bps?(?![a-z])|basis.?point"),
    1000000: re.compile(r"(?i)per million"),
}
_CURRENCY_SIGN = re.compile(r"[$€£¥₹¢円]")
_PRICE_HEADING = re.compile(
    rf"((unit|net|gross|list) )?price|unit (cost|rate)|単価|单价|(.* )?(per {QUANTITY}|each)"
    r"|(.* )?(usd|eur|gbp|cents|pence|dollars|euros)( .*)?"
)
_CHARGE_HEADING = re.compile(r"rate|cost|charge|fee|tariff|amount")
_QUANTITY_NAME = re.compile(rf"(.* )?{QUANTITY}( (used|sold|ordered|driven|worked))?")


def refuse_ambiguous_rates(
    table: TableText, column_name: str, value_name: str, rates: Sequence[Decimal]
) -> None:
    """Raise unless it is clear how many units of `value_name` each of `rates` is for."""
    amounts = map(split_rate, table.fields[column_name].source_columns[0].cells)
    units = {amount.unit for amount in amounts if amount} - {""}
    if "%" in units and int(table.keys.get("per", 1)) == 100:
        raise RulegenError(
            f"the rates in {quote(column_name)} have `%`, so `per: 100` would divide them twice",
            "Remove `per`, and write `%` after the rates of any other column of percentages.",
            table.location,
        )
    if "per" in table.keys.values or "%" in units:
        return
    largest = max(map(abs, rates))
    if (base := _find_base(column_name)) > 1:
        meaning = stated = f"for each {base:,} units"
    elif _PERCENT_HEADING.search(column_name) or (
        1 < largest <= _MAX_PERCENTAGE and not units and not _is_unit_price(column_name, value_name)
    ):
        base, meaning, stated = 100, "percentages", "a percentage"
    else:
        return
    rate = format_decimal(largest)
    raise RulegenError(
        f"the rates in {quote(column_name)} could be {meaning}, or amounts for each unit of "
        f"{quote(value_name)}",
        f"If {rate} is {stated}, use `--per {base}` or `per: {base}`. "
        "If it is for each unit, use `--per 1` or `per: 1`.",
        table.location,
    )


def _find_base(column_name: str) -> int:
    """Return the number of units that `column_name` says each rate is for, or else 1."""
    if match := _COUNTED_HEADING.search(to_half_width(column_name)):
        return int(re.sub(r"\D", "", match[1] or match[2]))
    return next((base for base, heading in _OTHER_BASES.items() if heading.search(column_name)), 1)


def _is_unit_price(column_name: str, value_name: str) -> bool:
    """Whether `column_name` names a price, or a charge for a `value_name` that is no money."""
    heading = split_words(column_name.replace("/", " per "))
    if _PRICE_HEADING.fullmatch(heading) or _CURRENCY_SIGN.search(column_name):
        return True
    is_quantity = _QUANTITY_NAME.fullmatch(split_words(value_name))
    return bool(is_quantity and _CHARGE_HEADING.fullmatch(heading))
