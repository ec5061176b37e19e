"""`max_values`, for trees and lists."""

import json
import random

import pytest

import rulegen
from rulegen.datatypes.formatting import count_named_values


def make_flights(count, noise, seed=1):
    generator, rows = random.Random(seed), []
    for _ in range(count):
        airline, airport = generator.randrange(60), generator.randrange(24)
        is_late = (airline % 2 == 0 and airport % 2 == 0) != (generator.random() < noise)
        rows.append({"airline": f"a{airline}", "airport": f"p{airport}", "late": is_late})
    return rows


def list_counts(model):
    conditions = (*rule.conditions for rule in model.rules)
    return [count_named_values(test.attribute, test.values) for test in conditions]


@pytest.mark.parametrize("method", ["pruned", "compact"])
@pytest.mark.parametrize("max_values", [None, 15])
@pytest.mark.slow
def test_noisy_methods_split_long_conditions_and_keep_their_accuracy(method, max_values):
    keys = {"method": method, "keep": ["airline", "airport"]}
    rows, test_rows = make_flights(4000, 0.05), make_flights(1000, 0, seed=2)
    assert max(list_counts(rulegen.train(rows, max_values=99, **keys))) > 15
    model = rulegen.train(rows, max_values=max_values, **keys)
    assert max(list_counts(model)) <= (max_values or 8)
    assert rulegen.evaluate(model, test_rows).accuracy > 0.98


@pytest.mark.parametrize("method", ["id3", "exact"])
@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("max_values", [1, 3])
def test_exact_methods_use_more_rules(method, is_open, max_values):
    generator, grades = random.Random(max_values), [f"g{index}" for index in range(6)]
    rows = [
        {"city": city, "grade": grade, "action": generator.choice("aaabbc")}
        for city in [None, *(f"c{index}" for index in range(14))]
        for grade in grades
    ]
    attributes = {"city": {"type": "category"}, "grade": {"type": "ordered", "values": grades}}
    if is_open:
        attributes["city"] = {"values": [f"c{index}" for index in range(13)], "open": True}
    model = rulegen.train(rows, method=method, attributes=attributes, max_values=max_values)
    assert max(list_counts(model)) <= max_values
    assert [model.classify(row) for row in rows] == [row["action"] for row in rows]


@pytest.mark.slow
def test_the_other_limits_still_hold():
    keys = {"max_rules": 4, "max_depth": 2, "min_examples": 20, "keep": ["airline", "airport"]}
    model = rulegen.train(make_flights(2000, 0.05), max_values=4, evaluate=True, **keys)
    assert 1 < len(model.rules) <= 4
    assert max(list_counts(model)) <= 4
    assert min(rule.support for rule in model.rules) >= 20


@pytest.mark.slow
def test_the_reported_size_counts_the_values(cli, tmp_path):
    lines = [f"c{index},{index < 3}" for index in range(10)] * 20
    (tmp_path / "cities.csv").write_text("\n".join(["city,open", *lines]))
    assert "Size in conditions: 1. Values that they name: 3." in cli("build", "cities.csv").out
    size = json.loads(cli("build", "cities.csv", "--json").out)["size"]
    assert size == {"rules": 2, "conditions": 1, "values": 3}
