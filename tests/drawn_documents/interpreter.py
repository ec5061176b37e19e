"""An interpreter of policies on documents, in exact fractions, which shares no code with rulegen.

It extends `tests.policies.oracle`. A record is a dict and a list is a tuple, so unlike rulegen it
never splits a document into columns.
"""

import calendar
import datetime as dt
import statistics
from fractions import Fraction

from tests.policies import oracle

HOLIDAYS = [dt.date(2020, 1, 1), dt.date(2024, 2, 29), dt.date(2024, 3, 1), dt.date(2026, 12, 25)]


class RefusedError(Exception):
    """The record fails a precondition, or needs a day that the calendar does not cover."""


def _apply_strictly(function, if_empty=None):
    """Return `function` of a list, but blank if an item is."""
    return lambda items: None if None in items else function(items) if items else if_empty


def _sum_items(items):
    oracle.check_precision(sum(map(abs, items)))
    return oracle.check_precision(sum(items))


def _find_any(items):
    return True if True in items else None if None in items else False


def _find_all(items):
    return False if False in items else None if None in items else True


def _get_item(items, position):
    return items[int(position) - (position > 0)] if 0 < abs(position) <= len(items) else None


def _add_months(day, count):
    year, month = divmod(day.year * 12 + day.month - 1 + int(count), 12)
    if not 1 <= year <= 9999:
        raise RefusedError
    return dt.date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _add_working_days(day, count):
    for _ in range(abs(int(count))):
        day += dt.timedelta(1 if count > 0 else -1)
        while day.isoweekday() > 5 or day in HOLIDAYS:
            day += dt.timedelta(1 if count > 0 else -1)
    if not HOLIDAYS[0].year <= day.year <= HOLIDAYS[-1].year:
        raise RefusedError
    return day


_ON_LISTS = {
    "sum": _apply_strictly(_sum_items, Fraction(0)),
    "least": _apply_strictly(min),
    "greatest": _apply_strictly(max),
    "mean": _apply_strictly(lambda items: oracle.check_precision(_sum_items(items) / len(items))),
    "median": _apply_strictly(statistics.median),
    "count": lambda items: Fraction(len(items)),
    "any": _find_any,
    "all": _find_all,
    "list": lambda *items: items,
    "item": _get_item,
    "reverse": lambda items: items[::-1],
    "distinct values": lambda items: tuple(dict.fromkeys(items)),
    "append": lambda items, item: (*items, item),
    "concatenate": lambda first, second: first + second,
    "get or else": lambda value, default: default if value is None else value,
    "through": lambda first, last: tuple(map(Fraction, range(int(first), int(last) + 1))),
}
_ON_DATES = {
    "add days": lambda day, count: day + dt.timedelta(int(count)),
    "add months": _add_months,
    "add years": lambda day, count: _add_months(day, count * 12),
    "add working days": _add_working_days,
    "end of month": lambda day: day.replace(day=calendar.monthrange(day.year, day.month)[1]),
}


def _get_field(value, field):
    if isinstance(value, tuple):
        return tuple(_get_field(item, field) for item in value)
    return value and value[field]


def evaluate(formula, values):
    match formula:
        case "constant", value:
            return value
        case "name", name:
            return values[name]
        case "path", source, field:
            return _get_field(evaluate(source, values), field)
        case "if", condition, then, otherwise:
            return evaluate(then if evaluate(condition, values) else otherwise, values)
        case "filter", source, condition:
            return tuple(
                item
                for item in evaluate(source, values)
                if evaluate(condition, values | _bind_item(item))
            )
        case "for" | "some" | "every" as quantifier, name, source, body:
            items = tuple(evaluate(body, values | {name: x}) for x in evaluate(source, values))
            return {"for": tuple, "some": _find_any, "every": _find_all}[quantifier](items)
        case "sort", source, field, sign:
            items = evaluate(source, values)
            return tuple(sorted(items, key=lambda item: item[field], reverse=sign == ">"))
        case "call", name, *operands:
            arguments = dict(zip("ab", (evaluate(x, values) for x in operands), strict=True))
            return None if None in arguments.values() else decide(values[name], arguments)[0]
    operator, arguments = formula[0], [evaluate(operand, values) for operand in formula[1:]]
    if operator in _ON_LISTS:
        return _ON_LISTS[operator](*arguments)
    if operator in _ON_DATES:
        return None if None in arguments else _ON_DATES[operator](*arguments)
    return oracle.evaluate((operator, *(("constant", value) for value in arguments)), {})


def _bind_item(item):
    return item if isinstance(item, dict) else {"item": item}


def decide(decision, values):
    """Return the outcome of a formula or a table, and the ids of the rows that applied."""
    if not isinstance(decision, dict):
        return evaluate(decision, values), ()
    return oracle.decide(decision, values, evaluate)


def run(policy, document):
    """Return every value, with each `for_each` result as a field too, and the rows that applied."""
    values, applied = policy.functions | document, {}
    if not all(evaluate(condition, values) for condition in policy.preconditions):
        raise RefusedError
    for name, decision in policy.decisions.items():
        if name not in policy.for_each:
            values[name], applied[name] = decide(decision, values)
            continue
        steps = [decide(decision, values | line) for line in values["lines"]]
        values[name], applied[name] = (tuple(step[index] for step in steps) for index in (0, 1))
        pairs = zip(values["lines"], values[name], strict=True)
        values["lines"] = tuple(line | {name: result} for line, result in pairs)
    return values, applied


_FORMS = {
    "path": "{}.{}",
    "filter": "{}[{}]",
    "item": "{}[{}]",
    "through": "{}..{}",
    "for": "(for {} in {} return {})",
    "some": "(some {} in {} satisfies {})",
    "every": "(every {} in {} satisfies {})",
    "sort": "sort({0}, function(p, q) p.{1} {2} q.{1})",
    "call": "{}({}, {})",
    "least": "min({})",
    "greatest": "max({})",
    "add working days": "add working days({}, {}, bank)",
}


def format_formula(formula):
    """Return a formula as a spec writes it."""
    operator, *operands = formula
    if operator in {"constant", "name"}:
        return oracle.format_formula(formula)
    parts = [x if isinstance(x, str) else format_formula(x) for x in operands]
    if operator == "list":
        return f"[{', '.join(parts)}]"
    if operator in _FORMS:
        return _FORMS[operator].format(*parts)
    return oracle.format_formula((operator, *(("name", part) for part in parts)))
