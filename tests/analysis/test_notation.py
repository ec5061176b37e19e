"""`rulegen show` states every limit of a row, also one at the input's `min` or `max`."""

import json
from pathlib import Path

import pytest

import rulegen

RATES = """
attributes:
  day: {type: date, min: 2028-01-01, max: 2030-12-31}
decisions:
  rate:
    ranges: {day: [from, to]}
    table:
      - [from, to, rate]
      - [any, 2028-12-31, 81]
      - [2029-01-01, 2029-12-31, 84]
      - [2030-01-01, 2030-12-31, 88]
"""


def get_conditions(cli, source):
    output = json.loads(cli("show", source, "--json").out)
    (decision,) = output.get("decisions", [output])
    return [rule["conditions"] for rule in decision["rules"]]


def test_a_range_in_two_columns_keeps_its_end_in_a_spec_and_in_a_model_file(cli):
    Path("rates.yaml").write_text(RATES)
    rulegen.build("rates.yaml", "out", targets=["text"])
    for source in ("rates.yaml", "out/rates.model.json"):
        assert "IF   day is from 2030-01-01 to 2030-12-31" in cli("show", source).out
        assert get_conditions(cli, source)[0] == ["day is on or before 2028-12-31"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("[0..18)", "from 0 to below 18"),
        ("(65..120]", "above 65 and at most 120"),
        ("65..150", "from 65 to 150"),
        ("0..120", "from 0 to 120"),
        (">= 0", "at least 0"),
        ("0..5, 100..120, blank", "from 0 to 5, or from 100 to 120, or blank"),
        ("< 18", "below 18"),
    ],
)
def test_a_cell_keeps_its_limits(cli, cell, expected):
    spec = {
        "attributes": {"age": {"type": "integer", "min": 0, "max": 120, "optional": True}},
        "table": [["age", "job", "fee"], [cell, "a", 1], ["3", "b", 2]],
        "default": 3,
    }
    Path("fee.yaml").write_text(json.dumps(spec))
    assert get_conditions(cli, "fee.yaml")[0] == [f"age is {expected}", "job is a"]


def test_a_formula_cell_keeps_its_words(cli):
    Path("fee.yaml").write_text(
        "attributes: {a: {min: 0, max: 9}, b: {min: 0, max: 9}}\n"
        "decisions: {fee: {default: 0, table: [[a, b, fee], ['<= b', '0..5', 1], [9, 9, 2]]}}\n"
    )
    assert get_conditions(cli, "fee.yaml")[0] == ["a is at most b", "b is from 0 to 5"]
