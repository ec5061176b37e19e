"""`marginal` tables, against a sum over their brackets in exact fractions."""

from datetime import date, timedelta
from fractions import Fraction
from itertools import pairwise

import pytest

import rulegen
from rulegen.errors import FindingsError, RulegenError
from tests.conformance.executors import REFUSED, run_javascript

BOUNDARIES = [0, 12570, 50270, 10**9]
RATES = [Fraction(0), Fraction(1, 5), Fraction(2, 5)]
INCOME = {"income": {"type": "number", "min": 0, "places": 2}}
WRITTEN = [["income", "rate"], ["0-12570", "0%"], ["12571-50270", "20%"], ["50271+", "40%"]]
FORMS = {
    "bands": {"table": WRITTEN},
    "words": {
        "table": [
            ["income", "rate"],
            ["Up to £12,570", "Nil"],
            ["£12,571 to £50,270", "20%"],
            ["Over £50,270", "40%"],
        ],
        "decimal": ".",
    },
    "cells": {
        "table": [["income", "rate"], ["<= 12570", 0], ["(12570..50270]", 0.2], ["> 50270", 0.4]]
    },
    "lower limits": {
        "table": [["over", "rate %"], [50270, 40], [12570, 20], [0, 0]],
        "ranges": {"income": {"from": "over"}},
        "per": 100,
    },
    "upper limits": {
        "table": [["up to", "rate"], [12570, 0], [50270, 0.2], ["and above", 0.4]],
        "ranges": {"income": {"to": "up to"}},
    },
    "shared ends": {
        "table": [["a", "b", "rate"], [0, 12570, 0], [12570, 50270, 0.2], [50270, "", 0.4]],
        "ranges": {"income": ["a", "b"]},
    },
    "first units": {
        "table": [["a", "rate"], [0, 0], [12571, 0.2], [50271, 0.4]],
        "ranges": {"income": {"from": "a"}},
        "lower_limit": "first_unit",
    },
    "excluded lower limits": {
        "table": [["over", "rate"], [0, 0], [12570, 0.2], [50270, 0.4]],
        "ranges": {"income": {"above": "over"}},
    },
    "default below": {"table": [WRITTEN[0], *WRITTEN[2:]], "default": 0},
}


def build_policy(table_keys, **keys):
    tax = {"marginal": "income", **table_keys}
    return {"name": "tax", "attributes": INCOME, "decisions": {"tax": tax}, **keys}


def compute_tax(income):
    parts = (min(max(Fraction(str(income)) - a, 0), b - a) for a, b in pairwise(BOUNDARIES))
    return float(sum(part * rate for part, rate in zip(parts, RATES, strict=True)))


@pytest.mark.parametrize("keys", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_exact_amount(keys):
    model = rulegen.train(build_policy(keys))
    for income in (0, 12570, 12570.01, 12570.5, 12571, 50270, 50270.99, 50271, 123456.78):
        assert model.classify({"income": income}) == compute_tax(income)


@pytest.mark.parametrize("form", ["bands", "lower limits", "default below"])
def test_javascript_gives_the_exact_amount(node, form):
    model = rulegen.train(build_policy(FORMS[form]))
    incomes = [0, 12569.99, 12570, 12570.01, 12571, 50269.99, 50270, 50270.01, 123456.78]
    *results, negative = run_javascript(model, [{"income": x} for x in (*incomes, -0.01)], node)
    assert [result[0] for result in results] == [*map(compute_tax, incomes)]
    assert negative is REFUSED


@pytest.mark.parametrize("heading", ["rate (%)", "Percentage", "rate_pct", "pctRate", "Prozent"])
def test_percentage_heading_requires_per(heading):
    with pytest.raises(RulegenError, match="per: 100"):
        rulegen.train(build_policy({"table": [["income", heading], ["0-30", 10], ["30+", 20]]}))


def train_rates(name, heading, rates, **keys):
    table = [[name, heading], *map(list, zip(["0-100", "100+"], rates, strict=True))]
    attributes = {name: {"type": "number", "min": 0}}
    return rulegen.train({"attributes": attributes, "marginal": name, "table": table, **keys})


@pytest.mark.parametrize(
    ("name", "heading", "per"),
    [
        ("income", "rate", 100),
        ("income", "tax", 100),
        ("unit sales", "rate per year", 100),
        ("quantity", "discount", 100),
        ("assets", "fee (bps)", 10000),
        ("usage", "price per 1,000 gallons", 1000),
        ("usage", "price_per_1000_gal", 1000),
        ("value", "fee per $100", 100),
        ("value", "USD per million", 1000000),
        ("minutes", "EUR/15 min", 15),
        ("距離", "１００ｍあたり単価（円）", 100),
    ],
)
def test_ambiguous_rates_require_per(name, heading, per):
    with pytest.raises(RulegenError, match=f"`per: {per}`.*`per: 1`"):
        train_rates(name, heading, [20, 40])
    assert train_rates(name, heading, [20, 40], per=per).classify({name: 200}) == 6000 / per
    assert train_rates(name, heading, [20, 40], per=1).classify({name: 200}) == 6000


@pytest.mark.parametrize(
    ("name", "heading", "rates", "expected"),
    [
        ("x", "unit price", [20, 40], 6000),
        ("x", "p/kWh", [20, 40], 6000),
        ("x", "fee (EUR)", [20, 40], 6000),
        ("x", "rate", ["$20", "$40"], 6000),
        ("x", "rate", [20, 140], 16000),
        ("x", "rate", ["20%", "150%"], 170),
        ("kwh used", "rate", [20, 40], 6000),
    ],
)
def test_unambiguous_rates_need_no_per(name, heading, rates, expected):
    assert train_rates(name, heading, rates).classify({name: 200}) == expected


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (build_policy({"table": WRITTEN}), "tax"),
        ({"attributes": INCOME, "marginal": "income", "table": WRITTEN}, "amount at rate"),
    ],
)
def test_text_sheet_labels_the_formula_as_an_amount(tmp_path, spec, name):
    rulegen.build({**spec, "name": "tax", "targets": ["text"]}, tmp_path)
    sheet = (tmp_path / "tax.rules.txt").read_text(encoding="utf-8")
    assert f"THEN {name} = 0 " in sheet
    assert f"THEN {name} = 7540 + 0.4 * (income - 50270) " in sheet


def test_places_round_the_amount_and_not_the_rates():
    rows = [["income", "rate"], ["< 100", 0.0825], [">= 100", 0.125]]
    model = rulegen.train(build_policy({"table": rows, "places": 2}))
    assert model.classify({"income": 101}) == 8.38


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"table": [["income", "rate"], ["0-10", 0.1], ["20+", 0.2]], "default": 0}, "leave a gap"),
        ({"table": [["income", "rate"], ["0-30", 0.1], ["20+", 0.2]]}, "overlap"),
        ({"table": [["income", "rate"], ["0-30", 0.1]], "default": 0}, "above this last bracket"),
        ({"table": [WRITTEN[0], *WRITTEN[2:]]}, "has a gap"),
        ({"table": [["income", "rate %"], ["0-30", 10], ["30+", 20]]}, "per: 100"),
        ({"table": [["income", "rate"], ["0-30", 10], ["30+", "20%"]]}, "percentage or a fraction"),
        ({"table": [["income", "rate"], ["0-999", 0], ["1000+", 0.2]]}, "lower_limit: boundary"),
        (
            {"table": [["income", "rate"], ["First 30", 0.1], ["Next 50", 0.2], ["80+", 0.3]]},
            "`First 30` in `income` is not a bracket",
        ),
        ({"table": WRITTEN, "per": 100}, "would divide them twice"),
        ({**FORMS["first units"], "lower_limit": None}, "lower_limit: first_unit"),
        ({"table": [["income", "rate"], [0, 0], [500, 0.2]]}, "income=from:income"),
        ({"table": [["lo", "hi", "rate"], [0, 50, 0], [50, 90, 0.2]]}, "income=from:lo,below:hi"),
    ],
)
def test_doubtful_brackets_are_refused(keys, expected):
    with pytest.raises(RulegenError, match=expected):
        rulegen.train(build_policy(keys))


def test_bracket_shared_by_all_cases_accrues_in_each():
    rows = [
        ["status", "income", "rate"],
        ["-", "0-100", 0.1],
        ["single", "> 100", 0.5],
        ["joint", "(100..200]", 0.2],
        ["joint", "> 200", 0.5],
    ]
    model = rulegen.train(build_policy({"table": rows}))
    assert [model.classify({"status": s, "income": 300}) for s in ("single", "joint")] == [110, 80]


def test_shared_bracket_above_different_ones_is_refused():
    rows = [
        ["status", "income", "rate"],
        ["a", "0-100", 0.1],
        ["b", "0-100", 0.2],
        ["-", "> 100", 1],
    ]
    with pytest.raises(RulegenError, match="differ by case"):
        rulegen.train(build_policy({"table": rows}))


@pytest.mark.slow
def test_trend_is_proved_through_brackets():
    require = [{"higher": "income", "never_lowers": "tax"}]
    assert rulegen.train(
        build_policy({"table": WRITTEN, "places": 2}, require=require)
    ).requirements
    with pytest.raises(FindingsError):
        rulegen.train(build_policy({"table": [*WRITTEN[:3], ["50271+", "-1%"]]}, require=require))


@pytest.mark.parametrize(("keys", "expected"), [({}, 0.73), ({"per": 365}, 0.002)])
def test_unit_of_dates_is_a_day(keys, expected, tmp_path):
    spec = keys | {
        "name": "accrued",
        "attributes": {"day": {"type": "date", "min": "2030-01-01"}},
        "table": [["since", "rate"], ["2030-01-01", "7.3%"], ["2030-07-01", "3.65%"]],
        "ranges": {"day": {"from": "since"}},
        "marginal": "day",
    }
    assert rulegen.train(spec).classify({"day": date(2030, 1, 11)}) == expected
    rulegen.build(spec, tmp_path, targets=["html"])
    sheet = (tmp_path / "accrued.rules.html").read_text(encoding="utf-8")
    assert ("Each rate is for one day" in sheet) == (not keys)


@pytest.mark.parametrize("template", ["${}/kWh", "{}p", "{}p per kWh", "{} ¢/kWh", "{}円／kWh"])
def test_rates_are_read_as_tariffs_print_them(template):
    rows = [["0-100", template.format(24.5)], ["> 100", template.format(30)]]
    model = rulegen.train(build_policy({"table": [["income", "rate"], *rows]}))
    assert model.classify({"income": 110}) == 2750


@pytest.mark.parametrize("rate", ["£0.30", "30p/1000 kWh", "30p/month", "30% per unit"])
def test_rate_in_another_unit_is_refused(rate):
    rows = [["income", "rate"], ["0-100", "24.5p"], ["> 100", rate]]
    with pytest.raises(RulegenError, match=r"different units|is not a rate"):
        rulegen.train(build_policy({"table": rows}))


@pytest.mark.slow
def test_interest_over_rate_periods():
    starts = [date(2010, 1, 1) + timedelta(91 * index) for index in range(52)]
    rates = [Fraction(100 + 25 * (index * 7 % 13), 100) for index in range(52)]
    accrued = {
        "parameters": {"day": {"type": "date", "min": "2010-01-01"}},
        "table": [
            ["since", "rate"],
            *([str(s), f"{float(r)}%"] for s, r in zip(starts, rates, strict=True)),
        ],
        "ranges": {"day": {"from": "since"}},
        "marginal": "day",
        "per": 365,
    }
    day = {"type": "date", "min": "2010-01-01"}
    model = rulegen.train(
        {
            "attributes": {"start": day, "end": day},
            "functions": {"accrued": accrued},
            "decisions": {"interest": "round(10000 * (accrued(end) - accrued(start)), 2)"},
        }
    )
    start, end = date(2010, 3, 5), date(2024, 2, 29)
    days = (start + timedelta(offset) for offset in range((end - start).days))
    expected = sum(rates[min((day - starts[0]).days // 91, 51)] for day in days) * 100 / 365
    assert model.classify({"start": start, "end": end}) == float(round(expected, 2))


def test_brackets_for_each_item():
    rows = [["units", "price"], ["1-10", 5], ["11+", 3]]
    model = rulegen.train(
        {
            "attributes": {
                "lines": {"items": {"fields": {"units": {"type": "integer", "min": 0}}}}
            },
            "decisions": {"cost": {"for_each": "lines", "table": rows, "marginal": "units"}},
        }
    )
    assert model.classify({"lines": [{"units": n} for n in (0, 10, 11)]}) == (0, 50, 53)


@pytest.mark.parametrize("form", ["words", "lower limits", "default below"])
@pytest.mark.parametrize(
    ("target", "file"), [("table", "tax.table.yaml"), ("xlsx", "tax.rules.xlsx")]
)
def test_export_keeps_rates_and_fingerprint(tmp_path, form, target, file):
    spec = build_policy(FORMS[form])
    rulegen.build(spec | {"targets": [target]}, tmp_path)
    exported = rulegen.train(tmp_path / file)
    assert exported.fingerprint == rulegen.train(spec).fingerprint
    assert exported.rulesets[0].origin.source_layout.marginal.name == "income"


@pytest.mark.parametrize("language", ["en", "ja", "zh"])
def test_sheet_has_a_worked_case(tmp_path, language):
    rulegen.build(build_policy({"table": WRITTEN}, language=language, targets=["html"]), tmp_path)
    sheet = (tmp_path / "tax.rules.html").read_text(encoding="utf-8")
    assert "12570 × 0 + 37700 × 0.2 + 9730 × 0.4 = 11432" in sheet
    assert "12571-50270" in sheet
    assert ("For example, if income" in sheet) == (language == "en")
