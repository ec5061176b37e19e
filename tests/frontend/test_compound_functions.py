"""A function that has several decisions."""

import pytest

import rulegen

FEE = {
    "parameters": {"amount": "number"},
    "decisions": {
        "rate": {"table": [["amount", "rate"], ["< 100", 0.5], [">= 100", 0.25]]},
        "due": "amount * rate",
    },
    "outcome": ["rate", "due"],
}


def train_model(function):
    keys = {"attributes": {"x": "number"}, "decisions": {"y": "fee(x).due + fee(200).rate"}}
    return rulegen.train(keys | {"functions": {"fee": function}})


def test_a_function_has_decisions_and_cases():
    assert train_model(FEE | {"expect": [{"amount": 100, "due": 25}]}).classify({"x": 8}) == 4.25
    with pytest.raises(rulegen.FindingsError):
        train_model(FEE | {"expect": [{"amount": 100, "due": 50}]})


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        ({"decisions": FEE["decisions"]}, "no `parameters`"),
        (FEE | {"formula": "1"}, "`formula` belongs to one decision"),
        (FEE | {"parameters": ["total"]}, "reads `amount`, which is not one of its parameters"),
    ],
)
def test_an_invalid_function_is_refused(function, problem):
    with pytest.raises(rulegen.RulegenError, match=problem):
        train_model(function)
