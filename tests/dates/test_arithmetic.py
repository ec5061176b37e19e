"""Date arithmetic on every target, against Python's `datetime` and `calendar`."""

import calendar
import datetime as dt
import random
from functools import cache

import pytest

import rulegen
from rulegen.errors import RulegenError
from tests.dates.targets import CODE_TARGETS, assert_answers, run_code, run_sql

DECISIONS = {
    "by_days": "add days(d, n)",
    "by_months": "add months(d, n)",
    "by_years": "add years(d, years)",
    "last": "end of month(d)",
    "number": "day of year(d)",
    "text": "string(d)",
}


@cache
def train_policy():
    attributes = {"d": "date", "n": "integer", "years": "integer"}
    return rulegen.train({"attributes": attributes, "decisions": DECISIONS})


def add_months(date, count):
    year, month = divmod(date.year * 12 + date.month - 1 + count, 12)
    first = dt.date(year, month + 1, 1)
    return first.replace(day=min(date.day, calendar.monthrange(year, month + 1)[1]))


def compute_expected(d, n, years):
    last = d.replace(day=calendar.monthrange(d.year, d.month)[1])
    shifted = d + dt.timedelta(n), add_months(d, int(n)), add_months(d, years * 12)
    return *shifted, last, d.timetuple().tm_yday, d.isoformat()


def list_records():
    generator = random.Random(1)
    days = [dt.date(1, 1, 1), dt.date(9999, 12, 31), dt.date(1900, 1, 31), dt.date(2000, 2, 29)]
    days += [dt.date(2024, 1, 1) + dt.timedelta(generator.randrange(800)) for _ in range(20)]
    counts = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (13.0, 4), (-25, 100), (10**15, 0)]
    return [{"d": d, "n": n, "years": years} for d in days for n, years in counts]


@CODE_TARGETS
def test_code_agrees_with_the_standard_library(target, node):
    records = list_records()
    assert_answers(run_code(target, train_policy(), records, node), compute_expected, records)


@pytest.mark.slow
def test_sql_agrees_with_the_standard_library(database):
    records = list_records()
    assert_answers(run_sql(train_policy(), records, database), compute_expected, records)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("d + 30", r"Write `add days\(d, n\)`"),
        ("add days(d, x)", "whole number as its count"),
        ("d < t", r"Write `date\(t\)`"),
        ("add days(9999-12-31, 1)", "outside the years 1 to 9999"),
    ],
)
def test_a_wrong_formula_names_its_remedy(formula, message):
    attributes = {"d": "date", "t": "datetime", "x": "number"}
    with pytest.raises(RulegenError, match=message):
        rulegen.train({"attributes": attributes, "decisions": {"y": formula}})


def train_requirement(due, requirement):
    return rulegen.train(
        {
            "attributes": {"ordered": "date", "n": {"type": "integer", "min": 0}},
            "calendars": {
                "bank": [f"{y}-{m:02}-{m * 2:02}" for y in range(2020, 2040) for m in range(1, 11)]
            },
            "decisions": {"due": due},
            "require": [requirement],
        }
    )


DUE_DATES = [
    "add days(ordered, n)",
    "add months(ordered, n)",
    "add years(ordered, 2)",
    "end of month(add months(ordered, 1))",
    "add working days(ordered, n, bank)",
    "add working days(add days(ordered, 30), 1, bank)",
]


@pytest.mark.slow
@pytest.mark.parametrize("due", DUE_DATES)
def test_the_order_of_dates_is_proved(due):
    for requirement in (
        {"higher": "ordered", "never_lowers": "due"},
        {"then": {"due": ">= ordered"}},
    ):
        assert len(train_requirement(due, requirement).requirements) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("due", "limit"),
    [
        ("add months(add months(ordered, 1), -1)", ">= ordered"),
        ("end of month(ordered)", "> ordered"),
        ("add working days(ordered, 1, bank)", "<= add days(ordered, 3)"),
    ],
)
def test_a_false_requirement_has_a_counterexample(due, limit):
    with pytest.raises(RulegenError, match=r"ordered=\d{4}-"):
        train_requirement(due, {"then": {"due": limit}})
