import datetime as dt

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rulegen import RulegenError
from rulegen.datatypes import Attribute, ValueSet, types
from rulegen.datatypes.cell_syntax import format_cell, parse_cell
from tests.helpers import train_table
from tests.strategies import attributes, texts, value_sets

NUMBER = {"type": "number", "optional": True}
COLOUR = {"values": ["red", "green", "a, b", '5" pipe'], "optional": True}
SIZE = {"type": "ordered", "values": ["s", "m", "l", "xl"], "optional": False}
NUMBERS = [None, -1, 1, 3, 5, 7]
READERS = {
    "number": float,
    "integer": float,
    "date": dt.date.fromisoformat,
    "boolean": {"true": True, "false": False}.get,
}


def parse(attribute, text):
    return parse_cell(attribute, text, READERS.get(attribute.type.name, str))


def train_cell(declaration, cell):
    return train_table([["x", "y"], [cell, "in"]], {"x": declaration}, default="out")


def list_members(declaration, cell):
    model = train_cell(declaration, cell)
    blank = [None] if declaration.get("optional") else []
    values = [*blank, *declaration["values"]] if "values" in declaration else NUMBERS
    return [value for value in values if model.classify({"x": value}) == "in"]


@pytest.mark.parametrize(
    ("declaration", "cells", "expected"),
    [
        (NUMBER, ["-", "*", "any", "Any", "", "–"], NUMBERS),
        (NUMBER, ["<5", "< 5", "<= 3", "≤ 3", "not >= 5"], [-1, 1, 3]),
        (NUMBER, [">5", ">= 7", "≥7"], [7]),
        (NUMBER, ["5", "= 5", "=5", "[5..5]", '"5"'], [5]),
        (NUMBER, ["!= 5", "≠ 5", "not 5", "not(5)", "<5, >5"], [-1, 1, 3, 7]),
        (NUMBER, ["[1..5)", "[ 1 .. 5 )", "1, 3"], [1, 3]),
        (NUMBER, ["(1..5]"], [3, 5]),
        (NUMBER, ["[1..5]", "1..5", "(-1..7)", "1.0..5.0"], [1, 3, 5]),
        (NUMBER, ["not(1..5)", "not [1..5]", "not([1..5], blank)"], [-1, 7]),
        (NUMBER, ["blank", "Blank", "= blank"], [None]),
        (NUMBER, ["< 1, blank", "blank, -1", "not(>= 1), blank"], [None, -1]),
        (NUMBER, ["not blank", "!= blank"], NUMBERS[1:]),
        (COLOUR, ["red, green", "green,red", '"red", "green"'], ["red", "green"]),
        (COLOUR, ['"a, b"', "a, b"], ["a, b"]),
        (COLOUR, ['5" pipe', '"5"" pipe"'], ['5" pipe']),
        (COLOUR, ["not(red, green)", "not (red, green)"], ["a, b", '5" pipe']),
        (COLOUR, ["not red", "!= red"], ["green", "a, b", '5" pipe']),
        (SIZE, [">= l", "> m", "l..xl", "(m..xl]"], ["l", "xl"]),
    ],
)
def test_each_form_means_what_it_says(declaration, cells, expected):
    members = {cell: list_members(declaration, cell) for cell in cells}
    assert members == dict.fromkeys(cells, expected)


@pytest.mark.parametrize(
    "cell",
    [
        *("=<5", "=>5", "<>5", "==5", "!5", "<", "[5..1]", "[5..5)", "[1..5", "1..5]", "1...5"),
        *("..5", "5..", "[1,5]", "(1,5)", "]1..5[", "1,", ",1", "1,,2", "1, -", "not 1, 2"),
        *("!= 1, != 2", "1, not 2", "not (1..5)", "not()", '"5', "“5”", "< 1..5", ">= 1, < 5"),
    ],
)
def test_a_mistyped_cell_is_refused(cell):
    with pytest.raises(RulegenError):
        train_cell(NUMBER, cell)


@pytest.mark.parametrize(
    ("declaration", "cell", "words"),
    [
        (NUMBER, "=<500", "Did you mean `<=`"),
        (COLOUR, "gren", "Did you mean `green`"),
        (COLOUR, "< red", "type: ordered"),
        (SIZE, "blank", "optional: true"),
        (SIZE, "l..s", "lower end first"),
    ],
)
def test_a_refusal_says_what_to_do(declaration, cell, words):
    with pytest.raises(RulegenError, match=words):
        train_cell(declaration, cell)


def test_a_declared_value_that_reads_as_syntax_is_that_value():
    band = {"values": ["<18", "sure", "not sure", "any"]}
    assert list_members(band, "<18") == ["<18"]
    assert list_members(band, "not sure") == ["not sure"]
    assert list_members(band, "any") == band["values"]


@pytest.mark.parametrize(
    "cell", ["<= 17", "< 18", "(0.3..0.35]", "not 5", "< 1, [3..4), blank", "not blank", "-", "5"]
)
def test_limits_keep_their_spelling(cell):
    attribute = Attribute("x", types.NUMBER if "." in cell else types.INTEGER, optional=True)
    assert format_cell(attribute, parse(attribute, cell)) == cell


SYNTAX = ["not", " ", "(", ")", "[", "]", "..", ".", ",", '"', "a", "b", "blank", "<", "-", "any"]
syntax_like = st.lists(st.sampled_from(SYNTAX), min_size=1, max_size=4).map("".join)


@pytest.mark.slow
@given(
    attributes("x", text=texts | syntax_like).flatmap(
        lambda a: st.tuples(st.just(a), value_sets(a))
    )
)
@example(
    (Attribute("x", types.CATEGORY, ("a", "b", "c", "d", "e", "not a")), ValueSet.from_span(1, 6))
)
@example((Attribute("x", types.CATEGORY, ("a", "b", "a, b")), ValueSet.from_span(0, 2)))
@example((Attribute("x", types.CATEGORY, ("a", "b", '"a"')), ValueSet.from_span(2, 3)))
def test_any_set_survives_being_written_and_read(case):
    attribute, values = case
    assert parse(attribute, format_cell(attribute, values)) == values
