"""Encodes the search of a sorted list, and the date arithmetic that Z3 is too slow with.

Each function is a symbol with bounds and monotonicity lemmas, which decide most queries. Its
definition is among the `precise` facts. All hold for any integers, even for invalid dates.
"""

import datetime as dt
from functools import cache
from typing import Any

from rulegen.analysis.smt.smtlib import Facts, format_call, join_operands
from rulegen.analysis.smt.theories.lemmas import Use
from rulegen.analysis.smt.values import SmtValue
from rulegen.datatypes.types import INTEGER
from rulegen.expr.ir import IrExpression, make_variable
from rulegen.expr.library.prelude import call_prelude, make_floor
lazy from rulegen.analysis.smt.terms import TermEncoder

_MONTHS_PER_CYCLE, _DAYS_PER_CYCLE = 4800, 146_097
"""The calendar repeats every 400 years."""
_MAX_DRIFT = 8
"""In days, from as many months of the mean length: below 5 by leap days, and 3 at a month's end."""


class DateEncoder:
    def __init__(self, encoder: TermEncoder) -> None:
        self._encoder, self._symbols = encoder, encoder.symbols
        self.get_parts = cache(self._declare_date_parts)

    def encode_is_date(self, term: IrExpression, *parts: str) -> str:
        """Return the rule of the calendar, which Z3 decides far sooner than the definition."""
        integers = (x if x.type is INTEGER else make_floor(x) for x in term.operands)
        floors = [*map(self._encoder.encode, integers)]
        are_integers = map(self._encoder.encode_equality, floors, parts, strict=True)
        in_range = f"(<= {dt.MINYEAR} {floors[0]} {dt.MAXYEAR})"
        return format_call("and", *are_integers, in_range, _encode_calendar_day(*floors))

    def encode_date_part(self, term: IrExpression, ordinal: str) -> str:
        if ordinal.isdigit():
            return str(getattr(dt.date.fromordinal(int(ordinal)), term.operator))
        return self.get_parts(ordinal)[("year", "month", "day").index(term.operator)]

    def _declare_date_parts(self, ordinal: str) -> tuple[str, str, str]:
        """Return symbols for the year, the month and the day of `ordinal`."""
        y, m, d = symbols = [self._symbols.declare("Int") for _ in range(3)]
        keys: list[Any] = [*map(SmtValue, symbols)]
        variables = (make_variable(key, INTEGER) for key in keys)
        day = self._encoder.encode(call_prelude("day number", *variables))
        self._symbols.set_facts(y, Facts([_encode_calendar_day(y, m, d), f"(= {ordinal} {day})"]))
        for other in (m, d):  # Naming the year brings in its facts.
            self._symbols.set_facts(other, Facts([f"(= {y} {y})"]))
        return y, m, d


def _encode_calendar_day(year: str, month: str, day: str) -> str:
    """Return that `year` has a `month` with that `day`."""
    return f"(and (<= 1 {month} 12) (<= 1 {day} {_encode_month_length(year, month)}))"


def encode_bisection(encoder: TermEncoder, term: IrExpression, key: str) -> str:
    """Return the number of entries of the `BISECT` term's list that are at most `key`."""
    entries = [*map(encoder.encode_constant, term.value.entries)]
    key = encoder.symbols.define(encoder.get_sort(term.operands[0].type), key)
    count = encoder.symbols.declare("Int")
    # These only compare a symbol with a constant. A tree of `ite` adds a variable for each entry.
    bounds = (f"(= (>= {key} {x}) (>= {count} {rank}))" for rank, x in enumerate(entries, 1))
    encoder.symbols.set_facts(count, Facts([f"(<= 0 {count} {len(entries)})", *bounds]))
    return count


# Months


def encode_month_shift(encoder: TermEncoder, term: IrExpression, date: str, count: str) -> str:
    """Return the date `count` months after `date`."""
    result = encoder.symbols.declare("Int")
    days = f"(- {result} {date})"
    drift = f"(- (* {_MONTHS_PER_CYCLE} {days}) (* {_DAYS_PER_CYCLE} {count}))"
    short, long = f"(* 28 {count})", f"(* 31 {count})"
    bounds = [
        f"(<= (- {_MAX_DRIFT * _MONTHS_PER_CYCLE}) {drift} {_MAX_DRIFT * _MONTHS_PER_CYCLE})",
        f"(=> (>= {count} 0) (<= {short} {days} {long}))",
        f"(=> (< {count} 0) (<= {long} {days} {short}))",
    ]
    year, month, day = encoder.dates.get_parts(date)
    new_year, new_month, new_day = encoder.dates.get_parts(result)
    length = _encode_month_length(new_year, new_month)
    definition = [
        f"(= (+ (* 12 {new_year}) {new_month}) (+ (* 12 {year}) {month} {count}))",
        f"(= {new_day} (ite (< {day} {length}) {day} {length}))",
    ]
    encoder.symbols.set_facts(result, Facts(bounds, definition))
    encoder.symbols.register_use(_order_dates, result, date, count)
    return result


def encode_month_end(encoder: TermEncoder, term: IrExpression, date: str) -> str:
    result, (year, month, day) = encoder.symbols.declare("Int"), encoder.dates.get_parts(date)
    definition = f"(= {result} (+ {date} (- {_encode_month_length(year, month)} {day})))"
    encoder.symbols.set_facts(result, Facts([f"(<= 0 (- {result} {date}) 30)"], [definition]))
    encoder.symbols.register_use(_order_month_ends, result, date)
    return result


def _encode_month_length(year: str, month: str) -> str:
    leap = f"(and (= (mod {year} 4) 0) (or (distinct (mod {year} 100) 0) (= (mod {year} 400) 0)))"
    short = join_operands("or", (f"(= {month} {number})" for number in (4, 6, 9, 11)))
    return f"(ite (= {month} 2) (ite {leap} 29 28) (ite {short} 30 31))"


def _order_dates(one: Use, other: Use) -> str:
    return f"(and (<= {one[1]} {other[1]}) (<= {one[2]} {other[2]}))"


def _order_month_ends(one: Use, other: Use) -> str:
    return f"(<= {one[1]} {other[0]})"


# Working days


def encode_rank(encoder: TermEncoder, term: IrExpression, day: str, definition: str) -> str:
    """Return the number of working days up to `day`, in the calendar `term.value`."""
    rank = encoder.symbols.declare("Int")
    facts = Facts(_register_rank(encoder, term, day, rank), [f"(= {rank} {definition})"])
    encoder.symbols.set_facts(rank, facts)
    return rank


def encode_ranked_day(encoder: TermEncoder, term: IrExpression, rank: str, definition: str) -> str:
    """Return the first day that has `rank`, in the calendar `term.value`."""
    day = encoder.symbols.declare("Int")
    facts = _register_rank(encoder, term, day, rank)
    facts += _register_rank(encoder, term, f"(- {day} 1)", f"(- {rank} 1)")
    encoder.symbols.set_facts(day, Facts(facts, [f"(= {day} {definition})"]))
    return day


def _register_rank(encoder: TermEncoder, term: IrExpression, day: str, rank: str) -> list[str]:
    """Return the facts that bring into a query the lemmas on `day`, which has `rank`.

    The working days up to a day never fall as it rises, and neither do the others.
    """
    facts, calendar = [], repr(term.value)
    for lemma, count in ((_order_working_days, rank), (_order_days_off, f"(- {day} {rank})")):
        symbol = encoder.symbols.declare("Int")
        encoder.symbols.register_use(lemma, symbol, day, calendar)
        facts.append(f"(= {symbol} {count})")
    return facts


def _order_working_days(one: Use, other: Use) -> str | None:
    return f"(<= {one[1]} {other[1]})" if one[2] == other[2] else None


def _order_days_off(one: Use, other: Use) -> str | None:
    """A separate function, as the symbol table groups the uses by their lemma."""
    return _order_working_days(one, other)
