"""The ways in which people vary a layout, and ordinary tables that only resemble one."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

import rulegen
from rulegen import FindingsError
from tests.data import saving
from tests.data.reading import expect_error

MATRIX = {"rows": "weight", "columns": "zone", "cells": "price"}
QUESTIONS = "member,Y,Y,N\nlarge,Y,N,-\n"
HEADED = f"Conditions,R1,R2,R3\n{QUESTIONS}Actions,,,\n"
MARKED = f"{HEADED}ship,X,,\nhold,,X,X\n"


@pytest.fixture(autouse=True)
def _use_empty_directory(cli):
    pass


def train(content, **keys):
    return rulegen.train(saving.write("t.csv", content), **keys)


def classify_cases(model):
    cases = [(True, True), (True, False), (False, True)]
    return [model.classify({"member": member, "large": large}) for member, large in cases]


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADED}ship,✓,X,X\nhold,X,✓,✓\n",
        f"{HEADED}ship,✅,❌,❌\nhold,❌,✔️,✔️\n",
        f"{HEADED}ship,Yes,,\nhold,,Yes,Yes\n",
        f"{HEADED}ship,$\\checkmark$,,\nhold,,$\\checkmark$,$\\checkmark$\n",
        f"Conditions,R1,R2,R3\n{QUESTIONS}Expected,ship,hold,hold\n",
        f"Conditions,Gold,Silver,Other\n{QUESTIONS}Effects,,,\nship,X,,\nhold,,X,X\n",
        "member,✓,✓,✗\nlarge,✓,✗,-\nship,X,,\nhold,,X,X\n",
        "ID,Conditions,1,2,3\nC1,member,Y,Y,N\nC2,large,Y,N,-\nA1,ship,X,,\nA2,hold,,X,X\n",
    ],
)
def test_variants_of_the_classic_form(content):
    assert classify_cases(train(content, layout="columns")) == ["ship", "hold", "hold"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"{HEADED}ship,✓,,\nhold,,X,X\n", "could mean yes, or no"),
        (f"{QUESTIONS}ship,Y,,\nhold,,Y,Y\n", "could be a condition, or an action"),
        ("member,✓,✓,\nlarge,✓,,\nfee,1,2,3\n", "could be a condition, or an action"),
    ],
)
def test_unclear_marks_are_refused(content, words):
    assert words in expect_error(train, content, layout="columns").problem


@pytest.mark.parametrize("legend", ["X = do it,,,\n", "Key\nY = yes\nN = no\n"])
def test_a_legend_is_not_an_action(legend):
    table = f"{HEADED}ship,X,,\nhold,,X,X\n"
    assert (
        "could be a footnote" in expect_error(train, f"{table}\n{legend}", layout="columns").problem
    )
    assert classify_cases(train(table, layout="columns")) == ["ship", "hold", "hold"]
    for unused in ("\ncall,-,-,-\n", "call,,,\n"):
        model = train(table + unused, layout="columns", outcome="ship,hold,call")
        assert [outcome[2] for outcome in classify_cases(model)] == [False] * 3


def test_values_that_look_like_the_classic_form_stay_values():
    model = train("sex,F,F\nage,<5,>=5\nfee,1,2\n", layout="columns")
    assert model.by_name["sex"].values == ("F",)
    assert train("road,R1,R2\ntoll,1,2\n", layout="columns").inputs == ("road",)
    floors = train(",1,2\nfloor,1,2\nfee,4,5\n", layout="columns", default=0)
    assert floors.inputs == ("floor",)


def test_an_action_never_becomes_a_condition():
    both = train(MARKED, layout="columns", outcome="ship,hold")
    assert classify_cases(both) == [(True, False), (False, True), (False, True)]
    assert "`ignore`" in expect_error(train, MARKED, layout="columns", outcome="ship").remedy
    one = train(MARKED, layout="columns", outcome="ship", ignore="hold")
    assert classify_cases(one) == [True, False, False]


@pytest.mark.parametrize(
    "top",
    [",home,,world", ",Zone,,\n,home,,world", "Rates,2024,GBP,net\nweight,home,near,world"],
)
def test_no_other_line_passes_for_the_top_edge(top):
    content = f"{top}\nlight,1,2,3\nheavy,4,5,6\n"
    assert "top edge" in expect_error(train, content, matrix=MATRIX, default=0).problem


@pytest.mark.slow
def test_the_index_of_a_data_frame_is_its_left_edge():
    frame = pd.DataFrame({"home": [1, 2], "world": [3, 4]}, index=["light", "heavy"])
    frame.to_parquet("t.parquet")
    named = frame.rename_axis("weight")
    for source in (frame, named, named.reset_index(), named.reset_index().iloc[::-1], "t.parquet"):
        assert (
            rulegen.train(source, matrix=MATRIX).classify({"weight": "heavy", "zone": "home"}) == 2
        )
    turned = pd.DataFrame([["Y", "N"], ["a", "b"]], index=["member", "gift"])
    assert rulegen.train(turned, layout="columns").classify({"member": False}) == "b"


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        ("Conditions,Rule 1,Rule 2\nOrder > $5,No,Yes\n20% off,on,off\n", "--layout columns"),
        ("Chance \\ Harm,1,2\n1,a,b\n2,b,c\n", "--matrix"),
        ("size,Zone A,Zone B\nsmall,1,2\nlarge,3,4\n", "--matrix"),
    ],
)
def test_a_header_that_shows_a_layout_is_not_learned_from_unasked(content, flag):
    assert flag in expect_error(train, content).remedy
    assert flag in expect_error(train, content, kind="table", default=0).remedy
    assert train(content, kind="examples").rules


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("row,a,b,out\n0,x,x,x\n1,x,y,y\n2,y,x,y\n3,y,y,x\n", {}),
        ("id,Q1,Q2,Q3\n1,yes,no,yes\n2,no,no,no\n", {"default": "no"}),
        ("size,width,depth,price\nS,10,5,3\nM,20,8,5\n", {"default": 0}),
        (
            "kind,fur,fly,pet\ndog,yes,no,yes\nbat,yes,yes,no\nowl,no,yes,no\n",
            {"gaps": "allow"},
        ),
        ("Discounts,v2,\nage,member,off\n<18,-,10\n>=18,yes,5\n>=18,no,0\n", {}),
    ],
)
def test_an_ordinary_table_is_not_taken_for_another_layout(content, keys):
    assert train(content, kind="table", **keys).rules


def test_a_corner_over_ids_that_skip_one_is_asked_about():
    content = "U,x,fee\n1,<12,0\n2,[12..60),3\n4,>=60,5\n"
    assert "rule id" in expect_error(train, content, kind="table", default=0).remedy
    assert train(content.replace("\n4,", "\n3,"), kind="table").inputs == ("x",)


def test_a_row_under_the_corner_may_say_which_columns_are_outcomes():
    model = train("U,age,fee,gift\n,i,o,o\n1,<12,0,toy\n2,>=12,5,pen\n", kind="table")
    assert model.classify({"age": 3}) == (0, "toy")


def get_suggested_lines(file, **keys):
    with pytest.raises(FindingsError) as caught:
        rulegen.train(file, **keys)
    (gap,) = caught.value.findings
    return gap.remedy.split(":\n", 1)[1].replace("?", "7").split("\n")


TEXT_FORMS = ["csv", "semicolons and a BOM", "csv with a title", "csv from B2", "markdown"]


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_the_row_that_is_offered_for_a_matrix_can_be_pasted_as_it_is(form):
    file = saving.FORMS[form]([["weight", "home", "world"], ["<= 1", 1, 2], ["(1..5]", 3, 4]])
    lines = Path(file).read_text("utf-8").split("\n")
    last = max(index for index, line in enumerate(lines) if "(1..5]" in line)
    lines[last + 1 : last + 1] = get_suggested_lines(file, matrix=MATRIX)
    saving.write(file, "\n".join(lines))
    assert rulegen.train(file, matrix=MATRIX).classify({"weight": 9, "zone": "world"}) == 7


@pytest.mark.slow
@pytest.mark.parametrize("save", saving.FORMS.values(), ids=saving.FORMS)
def test_the_column_that_is_offered_has_a_cell_for_each_line(save):
    rows = [*csv.reader(io.StringIO("If,R1,R2\nmember,Y,Y\nlarge,Y,N\nThen,,\nfee,1,2\n"))]
    column = get_suggested_lines(save(rows), layout="columns")
    whole = [[*row, cell] for row, cell in zip(rows, column, strict=True)]
    assert classify_cases(rulegen.train(save(whole), layout="columns")) == [1, 2, 7]
