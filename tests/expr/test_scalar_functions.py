"""Substrings and roundings on every target, against Python's slices and `decimal`."""

import decimal
from functools import cache
from itertools import product

import pytest

import rulegen
from tests.dates.targets import CODE_TARGETS, assert_answers, run_code, run_sql

ROUNDINGS = {
    "floor": decimal.ROUND_FLOOR,
    "ceiling": decimal.ROUND_CEILING,
    "round down": decimal.ROUND_DOWN,
    "round up": decimal.ROUND_UP,
    "round half down": decimal.ROUND_HALF_DOWN,
}
PLACES = [0, 2, -1]
TEXT_FORMULAS = ["substring(s, n)", "substring(s, n, 2)", "substring(s, 2, n)"]
TEXT_FORMULAS += [
    f"substring {side}(s, {part})" for side in ("before", "after") for part in ('"b"', '""')
]
NUMBERS = [0, 0.115, -0.115, 1.15, 0.07, -0.29, 2.5, -2.5, 15, -25, 19.991, 3.5]
TEXT_RECORDS = product(["a", "a😀bcb", "bé😀"], [-6, -5, -1, 0, 1, 2, 3, 5, 6, 10**12])
RECORDS = [
    {"s": s, "n": n, "x": NUMBERS[i % len(NUMBERS)]} for i, (s, n) in enumerate(TEXT_RECORDS)
]


@cache
def train_policy():
    roundings = [f"{name}(x, {places})" for name, places in product(ROUNDINGS, PLACES)]
    decisions = {f"y{i}": formula for i, formula in enumerate(TEXT_FORMULAS + roundings)}
    attributes = {"s": "text", "n": "integer", "x": "number"}
    return rulegen.train({"attributes": attributes, "decisions": decisions})


def slice_text(text, start, length=99):
    if 0 < abs(start) <= len(text) and length > 0:
        return text[start - 1 if start > 0 else start :][:length]
    return None


def compute_expected(s, n, x):
    before, found, after = s.partition("b")
    texts = slice_text(s, n), slice_text(s, n, 2), slice_text(s, 2, n)
    numbers = (
        float(decimal.Decimal(str(x)).quantize(decimal.Decimal(1).scaleb(-places), rounding))
        for rounding, places in product(ROUNDINGS.values(), PLACES)
    )
    return *texts, before if found else "", "", after, s, *numbers


@CODE_TARGETS
def test_code_agrees_with_the_standard_library(target, node):
    assert_answers(run_code(target, train_policy(), RECORDS, node), compute_expected, RECORDS)


@pytest.mark.slow
def test_sql_agrees_with_the_standard_library(database):
    assert_answers(run_sql(train_policy(), RECORDS, database), compute_expected, RECORDS)


@pytest.mark.slow
def test_the_solver_finds_a_text_by_its_parts():
    decisions = {"y": 'substring after(s, "-") = "x" and substring(s, -3, 1) = "q"'}
    spec = {"attributes": {"s": "text"}, "decisions": decisions}
    with pytest.raises(rulegen.RulegenError, match="q-x"):
        rulegen.train(spec | {"require": [{"then": {"y": "false"}}]})
