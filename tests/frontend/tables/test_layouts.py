"""A table decides the same in every layout, and its suggested fixes use that layout."""

import csv
import datetime as dt
import io

import pytest

import rulegen
from rulegen import FindingsError
from tests.data import saving
from tests.data.reading import expect_error

MATRIX = {"rows": "weight", "columns": "zone", "cells": "price"}
RATES = [
    ["weight", "Zone 1", "Zone 2", "Zone 3"],
    ["<= 1", 9, 10, 11],
    ["(1..2]", 12, 13, 14],
    ["> 2", 15, 16, 17],
]
BOXES = [
    ["Item", "glass", "glass", "cloth"],
    ["Count", "<5", ">=5", "-"],
    ["Box", "small", "big", "small"],
]
CLASSIC = [
    ["Conditions", "Rule 1", "Rule 2", "Rule 3"],
    ["Member?", "Y", "Y", "N"],
    ["Large order", "Y", "N", "-"],
    ["Actions", "", "", ""],
    ["Discount", "X", "", ""],
    ["Voucher", "", "x", ""],
    ["Nothing", "", "", "X"],
]
FEES = [
    ["F", "Age", "Day", "Fee"],
    ["", "[0..120]", "weekday, weekend, holiday", "free, half, full"],
    ["E-1", "< 12", "-", "free"],
    ["E-2", "-", "weekday", "half"],
    ["E-3", "-", "-", "full"],
]
TARIFF = [
    ["valid from", "valid to", "rate"],
    ["", "2023-12-31", 19],
    ["2024-01-01", "2024-06-30", 20],
    ["2024-07-01", "", 21],
]
RANGES = {"day": ["valid from", "valid to"]}
forms = pytest.mark.parametrize("save", saving.FORMS.values(), ids=saving.FORMS)


@pytest.fixture(autouse=True)
def _use_empty_directory(cli):
    pass


def collect_findings(*arguments, **keys):
    with pytest.raises(FindingsError) as caught:
        rulegen.train(*arguments, **keys)
    return caught.value.findings


def parse_suggested_rows(finding, outcome):
    text = finding.remedy.split(":\n", 1)[1].replace("?", outcome)
    return [row or [""] for row in csv.reader(io.StringIO(text + "\n"))]


@forms
def test_a_matrix(save, cli):
    file = save(RATES)
    assert "--matrix" in cli("build", file).err
    assert "--matrix" in cli("build", file, "--as", "table", "--default", "0").err
    assert cli("build", file, "--matrix", "rows=weight,columns=zone,cells=price").status == 0
    model = rulegen.load("generated/t.model.json")
    prices = [model.classify({"weight": w, "zone": z}) for w in (1, 2, 3) for z in RATES[0][1:]]
    assert prices == [*range(9, 18)]


def test_repeated_matrix_part_keeps_every_name(tmp_path, cli):
    file = tmp_path / "prices.csv"
    file.write_text("size,speed,A,B\nsmall,low,1,2\nsmall,high,3,4\nbig,low,5,6\nbig,high,7,8\n")
    parts = "rows=size,rows=speed,columns=zone,cells=price"
    assert cli("build", file, "--matrix", parts, "-o", tmp_path).status == 0
    model = rulegen.load(tmp_path / "prices.model.json")
    assert model.classify({"size": "big", "speed": "low", "zone": "B"}) == 6


def test_repeated_range_name_is_refused(tmp_path, cli):
    file = tmp_path / "prices.csv"
    file.write_text("low,high,price\n0,2,5\n2,5,8\n")
    result = cli("build", file, "--ranges", "kg=from:low", "--ranges", "kg=below:high")
    assert result.status == 2
    assert "Invalid value for '--ranges'" in result.err


def test_a_matrix_with_two_names_on_each_edge():
    rows = [
        ["Rates", "", "", "", "", ""],
        ["", "", "home", "", "abroad", ""],
        ["kind", "weight", "slow", "fast", "slow", "fast"],
        ["letter", "<= 1", 1, 2, 3, 4],
        ["letter", "> 1", 5, 6, 7, 8],
        ["parcel", "-", 9, 10, 11, 12],
    ]
    matrix = {"rows": ["kind", "weight"], "columns": ["zone", "speed"], "cells": "price"}
    merged = ["A1:F1", "C2:D2", "E2:F2", "A4:A5"]
    for source in (saving.write_xlsx(rows, merged=merged), saving.FORMS["csv"](rows), rows):
        model = rulegen.train(source, matrix=matrix)
        assert (
            model.classify({"kind": "letter", "weight": 2, "zone": "abroad", "speed": "fast"}) == 8
        )


def test_a_heading_over_the_top_edge_is_skipped_and_a_hole_in_it_is_not():
    headed = [["weight", "Zone", "", ""], ["", *RATES[0][1:]], *RATES[1:]]
    model = rulegen.train(saving.write_xlsx(headed, merged=["A1:A2", "B1:D1"]), matrix=MATRIX)
    assert model.classify({"weight": 1, "zone": "Zone 2"}) == 10
    holed = [["weight", "Zone 1", "", "Zone 3"], *RATES[1:]]
    assert (
        "top edge" in expect_error(rulegen.train, saving.write_xlsx(holed), matrix=MATRIX).problem
    )


def test_the_faults_of_a_matrix_point_to_its_cells():
    rows = [row[:] for row in RATES]
    rows[2][2] = ""
    (gap,) = collect_findings(saving.write_xlsx(rows), matrix=MATRIX)
    assert "t.xlsx:3 (cell C3)" in gap.remedy
    rows[2][:3] = "[1..2]", 12, 13
    assert (
        "t.xlsx:2 (cell B2) and t.xlsx:3 (cell B3)"
        in collect_findings(saving.write_xlsx(rows), matrix=MATRIX)[0].message
    )
    rows[3][0] = "=> 2"
    assert (
        str(expect_error(rulegen.train, saving.FORMS["csv"](rows), matrix=MATRIX).place)
        == "t.csv:4 (column 1)"
    )


def test_what_is_offered_for_a_matrix_closes_its_gaps():
    save, zones = saving.FORMS["csv"], {"zone": [*RATES[0][1:]]}
    (gap,) = collect_findings(save(RATES[:-1]), matrix=MATRIX)
    assert (
        rulegen.train(save(RATES[:-1] + parse_suggested_rows(gap, "1")), matrix=MATRIX)
        .rules[-1]
        .outcome
        == 1
    )
    narrow = [row[:-1] for row in RATES]
    (gap,) = collect_findings(save(narrow), matrix=MATRIX, attributes=zones)
    wider = [a + b for a, b in zip(narrow, parse_suggested_rows(gap, "1"), strict=True)]
    assert len(rulegen.train(save(wider), matrix=MATRIX, attributes=zones).rules) == 9


@pytest.mark.slow
@forms
def test_rules_as_columns(save, cli):
    file = save(BOXES)
    for more in ([], ["--as", "table"]):
        assert "--layout columns" in cli("build", file, *more).err
    model = rulegen.train(file, layout="columns")
    boxes = [model.classify({"Item": i, "Count": n}) for i in ("glass", "cloth") for n in (4, 5)]
    assert boxes == ["small", "big", "small", "small"]


@forms
def test_the_classic_form(save, cli):
    file = save(CLASSIC)
    assert "--layout columns" in cli("build", file, "--as", "table").err
    explanation = rulegen.train(file, layout="columns").explain(
        {"Member?": True, "Large order": False}
    )
    assert (explanation.outcome, explanation.rule) == ("Voucher", "Rule 2")


def test_several_marks_in_a_column_give_an_outcome_for_each_action():
    rows = [["If", *CLASSIC[1]], ["", *CLASSIC[2]], ["Then", "Discount", "X", "", ""]]
    rows.append(["", "Voucher", "X", "X", "-"])
    model = rulegen.train(saving.write_xlsx(rows, merged=["A1:A2", "A3:A4"]), layout="columns")
    assert model.classify({"Member?": True, "Large order": False}) == (False, True)
    error = expect_error(rulegen.train, "t.xlsx", layout="columns", outcome="gift")
    assert "marks `Discount` and `Voucher`" in error.problem


def test_an_x_among_conditions_is_not_guessed():
    rows = [CLASSIC[1], ["Large order", "Y", "N", "X"], *CLASSIC[4:]]
    assert "could mean yes, or any" in expect_error(rulegen.train, rows, layout="columns").problem


def test_the_column_that_is_offered_closes_the_gap():
    save, short = saving.FORMS["csv"], [row[:-1] for row in CLASSIC[:-1]]
    (gap,) = collect_findings(save(short), layout="columns")
    column = parse_suggested_rows(gap, "")
    assert column == [[""], ["N"], ["-"], [""], [""], [""]]
    column[-1] = ["X"]
    whole = [a + b for a, b in zip(short, column, strict=True)]
    model = rulegen.train(save(whole), layout="columns")
    assert model.classify({"Member?": False, "Large order": True}) == "Voucher"


def test_the_faults_of_columns_point_to_them():
    rows = [BOXES[0], ["Count", "<=5", ">=5", "-"], BOXES[2]]
    (conflict,) = collect_findings(saving.write_xlsx(rows), layout="columns")
    assert conflict.message.startswith("t.xlsx:1 (column B) and t.xlsx:1 (column C) disagree")
    rows[1][2] = "5 or so"
    assert str(
        expect_error(rulegen.train, saving.write_xlsx(rows), layout="columns").place
    ).endswith("C2)")


@pytest.mark.slow
@forms
def test_the_corner_and_the_allowed_values_of_dmn(save):
    model = rulegen.train(save(FEES), kind="table")
    explanation = model.explain({"Age": 30, "Day": "holiday"})
    assert (model.rulesets[0].hit_policy, explanation.rule, explanation.outcome) == (
        "first",
        "E-3",
        "full",
    )
    assert (model.by_name["Age"].max, model.outcomes[0].values) == (120, ("free", "half", "full"))


def test_a_corner_ranks_by_its_allowed_values_and_may_stand_by_columns():
    rows = [["P", *FEES[0][1:]], FEES[1], *reversed(FEES[2:])]
    case = {"Age": 5, "Day": "weekday"}
    assert rulegen.train(rows, kind="table").classify(case) == "free"
    turned = [[*column] for column in zip(*rows, strict=True)]
    assert rulegen.train([*turned[1:], turned[0]], layout="columns").classify(case) == "free"


def test_a_letter_that_heads_a_condition_stays_one():
    lettered = [["A", "B", "out"], [1, "x", "u"], [2, "y", "v"]]
    assert rulegen.train(lettered, kind="table", default="w").inputs == ("A", "B")
    unclear = [["U", "Age", "Fee"], ["child", "< 12", 0], ["adult", ">= 12", 9]]
    assert "--keep" in expect_error(rulegen.train, unclear, kind="table").remedy
    assert rulegen.train(unclear, kind="table", keep="U", default=1).inputs == ("U", "Age")


@pytest.mark.slow
@forms
def test_two_columns_hold_a_range(save, cli):
    file = save(TARIFF)
    assert "--ranges 'day=from:valid from,to:valid to'" in cli("build", file, "--as", "table").err
    assert cli("build", file, "--ranges", "day=valid from,valid to").status == 0
    model = rulegen.load("generated/t.model.json")
    days = [(2023, 12, 31), (2024, 1, 1), (2024, 6, 30), (2024, 7, 1)]
    assert [model.classify({"day": dt.date(*day)}) for day in days] == [19, 20, 20, 21]


def test_the_row_that_is_offered_has_both_ends():
    save, short = saving.FORMS["csv"], [TARIFF[0], TARIFF[1], TARIFF[3]]
    (gap,) = collect_findings(save(short), ranges=RANGES)
    assert parse_suggested_rows(gap, "20") == [[*map(str, TARIFF[2])]]
    bands, ranges = [["from", "to", "band"], ["", 10, "a"], [11, "", "b"]], {"x": ["from", "to"]}
    assert (
        "declare the `places` or the type of `x`"
        in collect_findings(bands, ranges=ranges)[0].remedy
    )
    assert (
        rulegen.train(bands, ranges=ranges, attributes={"x": "integer"}).classify({"x": 11}) == "b"
    )


GROUPED = [
    ["Age", "Day", "Fee", "Gift"],
    ["< 12", "-", 0, "toy"],
    [">= 12", "weekday", 5, "pen"],
    [">= 12", "weekend", 8, "pen"],
]


@pytest.mark.parametrize(
    ("top", "merged"),
    [
        (["Conditions", "", "Actions", ""], ["A1:B1", "C1:D1"]),
        (["Input", "Input", "Output", "Output"], []),
    ],
)
def test_a_heading_above_the_header_says_which_columns_are_outcomes(top, merged):
    for file in (
        saving.write_xlsx([top, *GROUPED], merged=merged),
        saving.FORMS["csv"]([top, *GROUPED]),
    ):
        assert rulegen.train(file, kind="table").classify({"Age": 20, "Day": "weekend"}) == (
            8,
            "pen",
        )


def test_names_of_full_height_beside_a_heading_that_says_nothing():
    rows = [["Age", "Day", "Charges", ""], ["", "", "Fee", "Gift"], *GROUPED[1:]]
    for file in (
        saving.write_xlsx(rows, merged=["A1:A2", "B1:B2", "C1:D1"]),
        saving.FORMS["csv"](rows),
    ):
        assert "--outcome" in expect_error(rulegen.train, file, kind="table").remedy
        model = rulegen.train(file, kind="table", outcome="Fee,Gift")
        assert model.classify({"Age": 2, "Day": "weekend"}) == (0, "toy")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "keys"),
    [(RATES, {"matrix": MATRIX}), (CLASSIC, {"layout": "columns"}), (FEES, {"kind": "table"})],
)
def test_init_keeps_the_layout(rows, keys, cli):
    flags = {
        "matrix": "--matrix=rows=weight,columns=zone,cells=price",
        "layout": "--layout=columns",
    }
    assert cli("init", saving.write_xlsx(rows), flags.get(*keys, "--as=table")).status == 0
    assert rulegen.train("t.yaml").fingerprint == rulegen.train("t.xlsx", **keys).fingerprint


def test_a_row_is_offered_in_markdown_as_markdown():
    (gap,) = collect_findings(
        saving.write_markdown([["n", "size"], ["< 5", "small"]]), kind="table"
    )
    assert gap.remedy.endswith("\n| >= 5 | ? |")


@pytest.mark.slow
def test_a_rate_card_may_have_more_prices_than_there_may_be_outcomes_to_learn():
    zones = [f"z{i}" for i in range(40)]
    rows = [["weight", *zones], *([f"w{w}", *range(40 * w, 40 * w + 40)] for w in range(30))]
    assert rulegen.train(rows, matrix=MATRIX).classify({"weight": "w29", "zone": "z39"}) == 1199
