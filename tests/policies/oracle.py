"""An interpreter of policies in exact fractions, which shares no code with rulegen.

A formula is a tuple of an operator and its operands. A table is a dict.
"""

import datetime as dt
import json
import math
from decimal import Decimal
from fractions import Fraction
from operator import add, eq, ge, gt, le, lt, mul, ne, sub

COMPARE = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "!=": ne}


class TooLongError(Exception):
    """A sum or a product has more digits than rulegen promises to get right."""


class GapError(Exception):
    pass


def is_short(number):
    """Whether a number is a decimal of at most 12 digits."""
    return Fraction(Decimal(f"{float(number):.11e}")) == number


def check_precision(result):
    ends = 10**40 % result.denominator == 0
    if (ends and not is_short(result)) or result.denominator > 10**9 or abs(result) > 10**12:
        raise TooLongError
    return result


def _count_whole_months(start, end):
    if end < start:
        return -_count_whole_months(end, start)
    return (end.year - start.year) * 12 + end.month - start.month - (end.day < start.day)


def _round_half_away(number, places):
    steps = math.floor(abs(number) * Fraction(10) ** places + Fraction(1, 2))
    return (steps if number >= 0 else -steps) / Fraction(10) ** places


def _make_date(*parts):
    try:
        return dt.date(*map(int, parts))
    except ValueError, OverflowError:
        return None


FUNCTIONS = {
    **COMPARE,
    **{
        sign: lambda a, b, f=f: check_precision(f(a, b))
        for sign, f in {"+": add, "-": sub, "*": mul}.items()
    },
    "/": lambda a, b: check_precision(a / b) if b else None,
    "**": lambda a, b: check_precision(a ** int(b)) if a or b >= 0 else None,
    "negate": lambda a: -a,
    "not": lambda a: not a,
    "join": add,
    "abs": abs,
    "min": min,
    "max": max,
    "floor": math.floor,
    "ceiling": math.ceil,
    "round": lambda a, places: _round_half_away(a, int(places)),
    "decimal": lambda a, places: round(a, int(places)),
    "modulo": lambda a, b: check_precision(check_precision(a / b) * 0 + a % b) if b else None,
    "days": lambda start, end: (end - start).days,
    "months": _count_whole_months,
    "years": lambda start, end: int(_count_whole_months(start, end) / 12),
    "year": lambda day: day.year,
    "month": lambda day: day.month,
    "day": lambda day: day.day,
    "weekday": dt.date.isoweekday,
    "date": _make_date,
    "starts with": str.startswith,
    "ends with": str.endswith,
    "contains": lambda text, part: part in text,
    "upper case": str.upper,
    "lower case": str.lower,
    "string length": len,
    "count": len,
    "list contains": lambda items, item: item in items,
}


def evaluate(formula, values):
    operator, *operands = formula
    if operator in {"constant", "name"}:
        return operands[0] if operator == "constant" else values[operands[0]]
    if operator == "if":
        return evaluate(operands[1 if evaluate(operands[0], values) is True else 2], values)
    arguments = [evaluate(operand, values) for operand in operands]
    if operator == "is null":
        return arguments[0] is None
    if operator in {"and", "or"}:
        decisive = operator == "or"
        return decisive if decisive in arguments else None if None in arguments else not decisive
    if operator == "between":
        ends = (("<=", operands[1], operands[0]), ("<=", operands[0], operands[2]))
        return evaluate(("and", *ends), values)
    if None in arguments:
        return None
    result = FUNCTIONS[operator](*arguments)
    return Fraction(result) if type(result) is int else result


def format_formula(formula):
    """Return a formula as a spec writes it, with every operation in brackets."""
    operator, *operands = formula
    if operator in {"constant", "name"}:
        return format_literal(operands[0]) if operator == "constant" else operands[0]
    parts = [format_formula(operand) for operand in operands]
    forms = {
        "if": "(if {} then {} else {})",
        "is null": "({} = null)",
        "between": "({} between {} and {})",
        "negate": "(-{})",
        "join": "({} + {})",
        **{part: f"{{}}.{part}" for part in ("year", "month", "day", "weekday")},
        **{sign: f"({{}} {sign} {{}})" for sign in (*COMPARE, *"+-*/", "**", "and", "or")},
    }
    return (
        forms[operator].format(*parts) if operator in forms else f"{operator}({', '.join(parts)})"
    )


def format_literal(constant):
    if isinstance(constant, Fraction):
        return f"({format_cell(constant)})" if constant < 0 else format_cell(constant)
    if isinstance(constant, dt.date | dt.time):
        return f'{type(constant).__name__}("{constant}")'
    return json.dumps(constant, ensure_ascii=False)


def format_cell(constant):
    """Return a constant as a table's cell writes it."""
    if isinstance(constant, Fraction):
        return f"{Decimal(constant.numerator) / constant.denominator:f}"
    return (
        "blank"
        if constant is None
        else str(constant).lower()
        if type(constant) is bool
        else str(constant)
    )


def matches(row, values, evaluate=evaluate):
    """A test is a sign and a formula, or else None for `blank`."""
    return all(
        values[name] is None
        if test is None
        else evaluate((test[0], ("name", name), test[1]), values)
        for name, test in row["when"].items()
    )


def decide(table, values, evaluate=evaluate):
    """Return a table's outcome, and the ids of the rows that applied."""
    policy, rows = (
        table["hit_policy"],
        [row for row in table["rows"] if matches(row, values, evaluate)],
    )
    if policy == "priority":
        rows.sort(key=lambda row: table["values"].index(row["then"][1]))
    rows = rows if policy in {"collect", "sum", "count", "min", "max"} else rows[:1]
    if not rows and "default" in table:
        rows = [{"id": "default", "then": table["default"]}]
    if not rows and policy not in {"collect", "sum", "count"}:
        if table["gaps"] == "blank":
            return None, ()
        raise GapError
    results, ids = [evaluate(row["then"], values) for row in rows], tuple(row["id"] for row in rows)
    if policy in {"collect", "count"}:
        return tuple(results) if policy == "collect" else Fraction(len(results)), ids
    if None in results:
        return None, ids
    if policy == "sum":
        check_precision(sum(map(abs, results), Fraction(0)))
    total = {"sum": lambda x: check_precision(sum(x, Fraction(0))), "min": min, "max": max}
    return total.get(policy, lambda only: only[0])(results), ids


def run(decisions, record):
    """Return every value, and the rows that applied in each table."""
    values, applied = dict(record), {}
    for name, decision in decisions.items():
        if isinstance(decision, dict):
            values[name], applied[name] = decide(decision, values)
        else:
            values[name] = evaluate(decision, values)
    return values, applied
