"""Ranges with named ends, thresholds, scorecards and `cell_range`, and the remedies for them."""

import json
import re
import shlex
from datetime import date, time

import pytest
import yaml

import rulegen
from rulegen.cli import run
from rulegen.errors import FindingsError, RulegenError

COURIER = "kg_from,kg_to,price\n0,2,5\n2,5,8\n5,20,14\n"
DELIVERY = "basket (and above),delivery\n0,6.5\n40,3.5\n90,0\n"
POINTS = """Variable,Bin,Points
tenure,"(-inf, 2.50)",11
tenure,"[2.50, 8.00)",19
tenure,"[8.00, inf)",30
tenure,Missing,15
balance,"(-inf, 400.00)",25
balance,"[400.00, inf)",9
"""


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="rates.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_file


def classify_all(model, name, values, **others):
    return [model.classify({name: value, **others}) for value in values]


def get_error_text(source, **keys):
    with pytest.raises(RulegenError) as caught:
        rulegen.train(source, **keys)
    return str(caught.value)


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ({"from": "kg_from", "below": "kg_to"}, [5, 5, 8, 14, None]),
        ({"above": "kg_from", "to": "kg_to"}, [None, 5, 5, 8, 14]),
        ({"above": "kg_from", "below": "kg_to"}, [None, 5, None, None, None]),
    ],
)
def test_each_end_says_whether_it_is_included(write, ends, expected):
    model = rulegen.train(write(COURIER), ranges={"kg": ends}, gaps="blank")
    assert classify_all(model, "kg", [0, 1, 2, 5, 20]) == expected


@pytest.mark.parametrize(
    ("end", "expected"),
    [
        ("from", [None, 1, 1, 2, 3, 3]),
        ("above", [None, None, 1, 1, 2, 3]),
        ("to", [1, 1, 2, 2, 3, None]),
        ("below", [1, 2, 2, 3, None, None]),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_threshold_reaches_to_the_next(end, expected, step):
    rows = [["limit", "price"], *[[10, 1], [20, 2], [30, 3]][::step]]
    model = rulegen.train({"table": rows, "ranges": {"x": {end: "limit"}}, "gaps": "blank"})
    assert classify_all(model, "x", [9, 10, 15, 20, 30, 31]) == expected


@pytest.mark.parametrize("word", ["", "-", "inf", "and above", "No limit", "or more", "Over 5 kg"])
def test_open_ends(write, word):
    path = write(f'up to,price\nUp to 2 kg,$5.00\n5 kg,$8.00\n{word},"$1,400.50"\n')
    model = rulegen.train(path, ranges={"kg": {"to": "up to"}})
    assert classify_all(model, "kg", [2, 2.01, 5, 5.01]) == [5, 8, 8, 1400.5]


@pytest.mark.parametrize(
    ("cells", "problem"),
    [(("500 g", "2 kg"), "different units"), (("5k", "10k"), "not a threshold")],
)
def test_multipliers_and_mixed_units_are_refused(cells, problem):
    rows = [["limit", "price"], [cells[0], 1], [cells[1], 2]]
    assert problem in get_error_text({"table": rows, "ranges": {"x": {"to": "limit"}}})


def test_all_faults_of_a_policy_are_found_in_one_run():
    steps = [["x", "a"], [0, 1], [50, 2], [20, 3], [70, 4], [70, 5]]
    spans = [["low", "high", "b"], [0, 5, 1], [9, 5, 2]]
    decisions = {
        "a": {"table": steps, "ranges": {"x": {"from": "x"}}},
        "b": {"table": spans, "ranges": {"y": {"from": "low", "below": "high"}}},
    }
    with pytest.raises(FindingsError) as caught:
        rulegen.train({"decisions": decisions})
    assert sorted(f.kind for f in caught.value.findings) == ["repeated", "reversed", "unordered"]


def test_empty_cell_of_a_matrix_is_a_gap_among_thresholds(write):
    path = write("Prices\nkg up to,0,100\n1,3,4\n2,,6\n5,7,9\nAll prices include tax\n")
    matrix = {"rows": "kg", "columns": "km", "cells": "price"}
    ranges = {"kg": {"to": "kg"}, "km": {"from": "km"}}
    model = rulegen.train(path, matrix=matrix, ranges=ranges, gaps="blank")
    assert classify_all(model, "kg", [1, 1.5, 2.5], km=99) == [3, None, 7]
    assert classify_all(model, "kg", [1, 1.5, 2.5], km=100) == [4, 6, 9]


def test_thresholds_of_rules_as_columns(write):
    path = write("Conditions,R1,R2,R3\nbasket,0,40,90\nfee,6,3,0\n")
    model = rulegen.train(
        path, layout="columns", ranges={"basket": {"from": "basket"}}, gaps="allow"
    )
    assert classify_all(model, "basket", [39, 40, 90]) == [6, 3, 0]


def test_later_date_replaces_a_scale_with_other_limits():
    rows = [
        ["since", "weight", "price"],
        *(["2024-01-01", *row] for row in ([0, 1], [10, 2], [50, 3])),
        *(["2025-01-01", *row] for row in ([0, 4], [20, 5])),
    ]
    ranges = {"day": {"from": "since"}, "kg": {"from": "weight"}}
    model = rulegen.train({"table": rows, "ranges": ranges, "gaps": "blank"})
    assert classify_all(model, "kg", [0, 10, 60], day=date(2024, 12, 31)) == [1, 2, 3]
    assert classify_all(model, "kg", [0, 10, 60], day=date(2025, 1, 1)) == [4, 4, 5]
    assert model.classify({"kg": 1, "day": date(2023, 12, 31)}) is None


def test_scorecard_in_long_form(write):
    model = rulegen.train(write(POINTS), layout="scorecard")
    assert classify_all(model, "tenure", [2.49, 3, 8, None], balance=100) == [36, 44, 55, 40]


def test_scorecard_with_base_points_categories_and_special_codes(write):
    text = """variable,bin,points
basepoints,,400
age,"[-inf,26.0)%,%missing",-5
,"[26.0,inf)",7
,Special,1
home,"own%,%rent, furnished",3
home,free,-2
"""
    assert "--special none" in get_error_text(write(text), layout="scorecard")
    model = rulegen.train(write(text), layout="scorecard", special=[-9])
    scores = classify_all(model, "age", [None, -10, -9, 26], home="rent, furnished")
    assert scores == [398, 398, 404, 410]


def test_shared_ends_never_get_a_hit_policy_as_remedy(write):
    text = get_error_text(write(COURIER), ranges={"kg": ["kg_from", "kg_to"]})
    assert "kg=from:kg_from,below:kg_to" in text
    assert "kg=above:kg_from,to:kg_to" in text
    assert "hit_policy" not in text


def test_scorecard_does_not_count_a_shared_end_twice(write):
    path = write("attribute,bin,points\nage,18-25,1\nage,25-40,2\nage,40+,3\n")
    assert "bin=from:bin,below:bin" in get_error_text(path, layout="scorecard")
    ranges = {"bin": {"from": "bin", "below": "bin"}}
    model = rulegen.train(path, layout="scorecard", ranges=ranges, gaps="allow")
    assert classify_all(model, "age", [24, 25, 40]) == [1, 2, 3]


REMEDY_CASES = {
    "shared ends": (COURIER, {"kg": 2}, 8),
    "thresholds": (DELIVERY, {"basket": 50}, 3.5),
    "upper limits": ("Weight up to,Price\n1,£3\n2,£4.50\n10,£9\n", {"weight": 2}, 4.5),
    "effective dates": (
        "effective date,rate\n2020-01-01,16\n2021-01-01,19\n2023-07-01,20\n",
        {"day": date(2023, 6, 30)},
        19,
    ),
    "scorecard": (POINTS, {"tenure": 3, "balance": 100}, 44),
    "scorecard with two ends": (
        "attribute,lower,upper,points\nage,,25,1\nage,25,,2\ndebt,,5,10\ndebt,5,,20\n",
        {"age": 25, "debt": 4},
        12,
    ),
    "bands in words": (
        'Band,Taxable income,Tax rate\nFree,"Up to £9,000",0%\nLow,"£9,001 to £40,000",15%\n'
        'High,"Over £40,000",35%\n* Rates for the current year\n',
        {"taxable income": 40000},
        0.15,
    ),
    "rate first": (
        'Rate,"Over","But not over"\n10%,$0,"$8,000"\n12%,"$8,000","$30,000"\n22%,"$30,000",\n',
        {"value": 8000},
        0.1,
    ),
    "stacked": ("size,fee\n< 5,1\n>= 5,2\n\nage,price\n< 9,3\n>= 9,4\n", {"size": 5}, 2),
    "adjacent": ("size,fee,,age,price\n< 5,1,,< 9,3\n>= 5,2,,>= 9,4\n", {"size": 5}, 2),
}


@pytest.mark.parametrize(("text", "record", "expected"), REMEDY_CASES.values(), ids=REMEDY_CASES)
@pytest.mark.parametrize("kind", [[], ["--as", "table"]], ids=["bare", "table"])
def test_first_remedy_leads_to_a_build(write, tmp_path, capsys, text, record, expected, kind):
    arguments = ["build", str(write(text)), "-o", str(tmp_path / "out"), "--json", *kind]
    for _ in range(3):
        if run(arguments) == 0:
            break
        arguments += shlex.split(
            re.search("`(--.*?)`", json.loads(capsys.readouterr().out)["error"]["remedy"])[1]
        )
    assert rulegen.load(tmp_path / "out" / "rates.model.json").classify(record) == expected


def test_remedy_can_be_pasted_as_a_key(write):
    path = write('"kg: from","kg, to",price\n0,2,5\n2,5,8\n5,20,14\n')
    keys = yaml.safe_load(re.search("`(ranges: .*?)`", get_error_text(path))[1])
    assert rulegen.train(path, gaps="allow", **keys).classify({"kg": 2}) == 8


def test_cell_range_keeps_locations(write):
    path = write("size,fee,,age,price\n< 5,1,,< 9,3\n>= 5,2,,<= 9,4\n")
    assert "rates.csv:2 and" in get_error_text(path, kind="table", cell_range="D1:E3")
    assert "holds no cells" in get_error_text(path, kind="table", cell_range="G1:H3")


def test_next_effective_date_is_the_only_edit(write, capsys):
    spec = "ranges: {day: {from: since}}\ngaps: allow\ntable:\n  - [since, rate]\n"
    spec += "  - [2020-01-01, 16]\n  - [2021-01-01, 19]\n"
    old, new = write(spec, "old.yaml"), write(f"{spec}  - [2027-01-01, 21]\n", "new.yaml")
    run(["diff", str(old), str(new)])
    regions, edits = capsys.readouterr().out.split("What was edited:")
    assert "1 region" in regions
    assert "day is on or after 2027-01-01: 19 → 21" in regions
    assert re.findall(r"(?m)^ +([-+]) ", edits) == ["+"]


def test_sheet_states_which_end_is_included(write, tmp_path):
    ranges = {"kg": {"above": "kg_from", "to": "kg_to"}}
    rulegen.build(write(COURIER), tmp_path / "out", ranges=ranges, gaps="allow", targets=["html"])
    sheet = (tmp_path / "out" / "rates.rules.html").read_text(encoding="utf-8")
    assert "A range of kg includes its upper end, but not its lower end." in sheet


@pytest.mark.parametrize(
    "rows",
    [
        [["07:00", "23:00", 30], ["23:00", "07:00", 12]],
        [["00:00", "07:00", 12], ["07:00", "23:00", 30], ["23:00", "24:00", 12]],
        [["00:00", "07:00", 12], ["07:00", "23:00", 30], ["23:00", "00:00", 12]],
    ],
)
def test_range_of_times_may_reach_or_span_midnight(rows):
    model = rulegen.train(
        {
            "attributes": {"at": "time"},
            "table": [["start", "end", "price"], *rows],
            "ranges": {"at": {"from": "start", "below": "end"}},
        }
    )
    times = time(0), time(6, 59, 59), time(7), time(22, 59, 59), time(23), time(23, 59, 59)
    assert [model.classify({"at": at}) for at in times] == [12, 12, 30, 30, 12, 12]
