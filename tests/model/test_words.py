"""The wording of conditions and of valid values, and the identifiers made from names."""

import inspect

import pytest

import rulegen
from tests import shapes
from tests.helpers import import_file, train_table

NUMBER = {"type": "number", "optional": True}
JOB = list("abcdefg")
CODES = [f"v{i}" for i in range(50)]
OPEN = {"values": ["a", "b"], "optional": True, "open": True}


def train_one_rule(declaration, cell):
    return train_table([["x", "y"], [cell, "in"]], {"x": declaration}, default="out")


@pytest.mark.parametrize(
    ("declaration", "cell", "expected"),
    [
        (NUMBER, "[640..680)", "from 640 to below 680"),
        (NUMBER, "(0.3..0.35]", "above 0.3 and at most 0.35"),
        (NUMBER, f"<= {0.1 + 0.2}, blank", "at most 0.30000000000000004, or blank"),
        (NUMBER, "= 5", "5"),
        (NUMBER, "blank", "blank"),
        (NUMBER, "not blank", "not blank"),
        ("date", "<= 2024-02-29", "on or before 2024-02-29"),
        (JOB, "a, c, d", "a, c or d"),
        (JOB, "b, c, d, e, f, g", "not a"),
        (OPEN, "not a", "neither a nor blank"),
        (OPEN, "not(a), blank", "not a, or is blank"),
    ],
)
def test_phrases(declaration, cell, expected):
    (condition,) = train_one_rule(declaration, cell).rules[0].conditions
    assert str(condition) == f"x is {expected}"


@pytest.mark.parametrize("text", ["blank", "a or b", "a, b", "not a"])
def test_a_value_that_reads_as_wording_is_quoted(text):
    (condition,) = train_one_rule([text, "c", "d"], f'"{text}"').rules[0].conditions
    assert str(condition) == f'x is "{text}"'


def test_a_padded_value_is_quoted():
    model = shapes.build_verbatim_model("x", [" a", "c", "d"], title="Padded")
    assert str(model.rules[0].conditions[0]) == 'x is " a"'


@pytest.mark.parametrize(
    ("declaration", "cell", "expected"),
    [
        ({"type": "integer", "min": 0, "max": 9}, "< 5", "a whole number from 0 to 9"),
        (NUMBER, "< 5", "a number, or blank"),
        (CODES, "v0", f"{', '.join(CODES[:20])} or one of 30 more"),
    ],
)
def test_an_error_lists_the_valid_values(declaration, cell, expected):
    with pytest.raises(ValueError) as caught:
        train_one_rule(declaration, cell).classify({"x": "z"})
    assert str(caught.value) == f"x must be {expected}, not 'z'"


def test_identifiers_never_collide(tmp_path):
    names = ["tear rate", "tear_rate", "class", "2nd", "µ", "μ", "__debug__", "年齢", "?", "int"]
    rows = [[*names, "y"], [*["true"] * len(names), "in"]]
    model = train_table(rows, dict.fromkeys(names, "boolean"), default="out")
    rulegen.build(model, tmp_path, targets=["python"])
    assert list(inspect.signature(import_file(tmp_path / "rules.py").decide).parameters) == [
        *("tear_rate_2", "tear_rate", "class_", "value_2nd", "μ_2", "μ"),
        *("debug", "年齢", "value", "int_"),
    ]
