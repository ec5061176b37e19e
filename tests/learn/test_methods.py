"""What every method promises, on drawn tables, and what each does on tables with known answers."""

import itertools
import random
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.model import Leaf
from rulegen.model.rules.tree import walk
from rulegen.model.serialization.validation import validate_model
from rulegen.verify.prover import prove_rules
from tests.learn.tables import (
    count_conditions,
    get_tree,
    is_approved,
    list_rule_texts,
    make_noisy_loans,
    measure_accuracy,
)

METHODS = ["id3", "exact", "pruned", "compact"]
COLUMNS = {
    "number": ({"type": "number"}, st.sampled_from([None, -2.5, 0, 0.1, 0.3, 7, 1e9])),
    "whole": ({"type": "integer", "min": 0, "max": 9}, st.integers(0, 9)),
    "word": ({"values": list("pqrst")}, st.sampled_from([None, *"pqrs"])),
    "rank": ({"type": "ordered", "values": list("zyxw")}, st.sampled_from("zyxw")),
    "open": ({"type": "category", "open": True}, st.sampled_from("abc")),
    "flag": ({"type": "boolean"}, st.booleans()),
}


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4, unique=True))
    cells = {name: COLUMNS[name][1] for name in names} | {"y": st.sampled_from("abc")}
    rows = draw(
        st.lists(st.fixed_dictionaries(cells), min_size=draw(st.integers(1, 30)), max_size=40)
    )
    keys = {"attributes": {name: COLUMNS[name][0] for name in names}, "outcome": "y"}
    keys["attributes"]["y"] = ["a", "b", "c"]
    return rows, keys | {"unknown": draw(st.sampled_from(["error", "blank"])), "kind": "examples"}


LIMITS = st.fixed_dictionaries(
    {},
    optional={
        "max_rules": st.integers(1, 5),
        "max_depth": st.integers(1, 3),
        "min_examples": st.integers(1, 6),
        "costs": st.just("balanced"),
    },
)


@pytest.mark.slow
@settings(max_examples=150)
@given(tables(), st.sampled_from(METHODS), LIMITS)
def test_a_model_is_sound_keeps_its_limits_and_counts_truly(table, method, limits):
    rows, keys = table
    model = rulegen.train(rows, method=method, **keys, **limits)
    validate_model(model)
    assert prove_rules(model) is None
    decided = [model.explain(row).rule for row in rows]
    for rule in model.rules:
        labels = [row["y"] for row, id in zip(rows, decided, strict=True) if id == rule.id]
        assert (rule.support, rule.correct) == (len(labels), labels.count(rule.outcome))
        if labels and len(model.rules) > 1:
            assert rule.support >= limits.get("min_examples", 1)
        assert all(c.attribute.is_enumerated or len(c.values.edges) <= 2 for c in rule.conditions)
        assert len(rule.conditions) <= limits.get("max_depth", 9)
    assert model.origin.missed == round(len(rows) * (1 - measure_accuracy(model, rows)))
    assert len(model.rules) <= limits.get("max_rules", 99)
    assert max(v.depth for v in walk(get_tree(model), model.domain)) <= limits.get("max_depth", 99)


@pytest.mark.slow
@settings(max_examples=60)
@given(tables(), st.sampled_from(["id3", "exact"]))
def test_id3_and_exact_miss_only_what_contradictions_force(table, method):
    rows, keys = table
    labels = defaultdict(Counter)
    for row in rows:
        labels[tuple(row[name] for name in keys["attributes"] if name != "y")][row["y"]] += 1
    model = rulegen.train(rows, method=method, **keys)
    assert model.origin.missed == sum(c.total() - max(c.values()) for c in labels.values())
    for node, region, *_ in walk(get_tree(model), model.domain):
        assert not isinstance(node, Leaf) or len(node.list_branches(region)) == 1


@pytest.mark.slow
@settings(max_examples=8)
@given(tables(), st.sampled_from(METHODS), st.randoms(use_true_random=False))
def test_order_does_not_matter(table, method, random):
    rows, keys = table
    weighted = [row | {"n": random.randint(1, 3)} for row in rows]
    repeated = [row for row in weighted for _ in range(row["n"])]
    for table_rows, role in ((weighted, "weight"), (weighted, "count"), (repeated, "ignore")):
        shuffled = [dict(reversed(row.items())) for row in table_rows]
        random.shuffle(shuffled)
        one, other = (
            rulegen.train(source, method=method, evaluate=True, **{role: "n"}, **keys)
            for source in (table_rows, shuffled)
        )
        assert (one.rules, one.origin) == (other.rules, other.origin)


def make_grid(size=3):
    combinations = itertools.product("pqr"[:size], "pqr", "pqr", "pqr")
    return [
        dict(zip("abcdy", (*c, c[0] == c[1] or c[2] == "p"), strict=True)) for c in combinations
    ]


def test_default_methods():
    def get_method(rows):
        return rulegen.train(rows).origin.method

    assert get_method(make_noisy_loans(50)) == "id3"
    assert get_method(make_noisy_loans(51)) == "compact"
    assert get_method(make_grid()) == get_method(make_grid()[10:]) == "exact"
    assert get_method([*make_grid(), make_grid()[0] | {"y": False}]) == "compact"
    assert get_method(make_grid()[::3] * 2 + make_grid()[1:3] * 4) == "compact"


def test_exact_finds_a_short_list():
    model = rulegen.train(make_grid())
    assert (measure_accuracy(model, make_grid()), len(model.rules), count_conditions(model)) == (
        1,
        5,
        7,
    )


def test_look_ahead_sees_what_gain_cannot():
    bits = itertools.product([False, True], repeat=6)
    rows = [dict(zip("abcdefy", (*b, b[4] != b[5]), strict=True)) for b in bits]
    assert [attribute.name for attribute in rulegen.train(rows).attributes] == ["e", "f"]


@pytest.mark.parametrize("method", ["pruned", "compact"])
def test_a_policy_is_found_under_noise(method):
    model = rulegen.train(make_noisy_loans(3000), method=method)
    assert measure_accuracy(model, make_noisy_loans(2000, seed=1, noise=0)) > 0.99
    assert count_conditions(model) <= 5
    assert set(model.origin.importance) == {"score", "debt", "job"}


def test_binning_does_not_blur_a_threshold():
    model = rulegen.train(make_noisy_loans(6000, noise=0))
    assert model.origin.missed == 0
    assert {"score is at least 700", "score is below 700"} & {
        w for r in list_rule_texts(model) for w in r
    }


@pytest.mark.parametrize("method", ["id3", "exact"])
def test_any_two_of_very_many_values_are_told_apart(method):
    x = np.arange(70_000) / 7
    model = rulegen.train(pa.table({"x": x, "y": x == x[66_001]}), method=method)
    assert model.origin.missed == 0


@pytest.mark.slow
def test_large_data_is_sampled_without_losing_a_rare_outcome():
    rng = np.random.default_rng(0)
    a, b, c = rng.random((3, 130_000))
    y = np.where((a > 0.6) != (rng.random(len(a)) < 0.05), "high", "low")
    y[(b > 0.97) & (c > 0.97)] = "rare"
    model = rulegen.train(pa.table({"a": a, "b": b, "c": c, "y": y}), evaluate=True)
    assert count_conditions(model) == 3
    assert model.classify({"a": 0.5, "b": 0.99, "c": 0.99}) == "rare"
    assert model.origin.evaluation.accuracy == pytest.approx(0.95, abs=0.005)
    assert "held-out" in model.origin.evaluation.method


def test_a_category_of_many_values_is_used_only_if_it_matters():
    rng = random.Random(0)
    rows = [{"shop": f"s{rng.randrange(400)}"} | row for row in make_noisy_loans(3000)]
    assert "shop" not in rulegen.train(rows, keep="shop").by_name
    for row in rows:
        row["shop"] = f"s{rng.randrange(100)}"
        row["loan"] = (row["shop"][-1] in "135") != (rng.random() < 0.1)
    assert list(rulegen.train(rows, keep="shop").by_name) == ["shop"]


@pytest.mark.slow
def test_costs_buy_rules_for_a_rare_outcome():
    rng = random.Random(0)
    rows = [
        r | {"loan": rng.random() < (0.13 if is_approved(r) and r["score"] >= 700 else 0.01)}
        for r in make_noisy_loans(3000)
    ]
    assert len(rulegen.train(rows).rules) == 1
    for costs in ("balanced", {True: 20}):
        model = rulegen.train(rows, costs=costs, evaluate=True)
        assert model.origin.evaluation.balanced_accuracy > 0.72
        assert count_conditions(model) <= 4


@pytest.mark.parametrize("method", METHODS)
def test_max_rules_keeps_the_rules_that_matter(method):
    model = rulegen.train(make_noisy_loans(500), method=method, max_rules=3)
    assert measure_accuracy(model, make_noisy_loans(1000, seed=1, noise=0)) > 0.95


def test_a_few_much_copied_rows_do_not_cost_the_others_their_rules():
    rows = make_noisy_loans(800)
    model = rulegen.train(rows + rows[:2] * 200)
    assert measure_accuracy(model, make_noisy_loans(1000, seed=1, noise=0)) > 0.95


def test_the_scale_of_weights_does_not_matter():
    def learn_rules(weight):
        return list_rule_texts(
            rulegen.train([row | {"n": weight} for row in make_noisy_loans(500)], weight="n")
        )

    assert learn_rules(0.001) == learn_rules(1) == learn_rules(1000)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("low", "high"), [(0.2, 0.3), (0.7, 0.8), (0.3, 0.4), (1.1, 1.2)])
def test_a_limit_parts_float32_examples_as_they_print_too(method, low, high):
    table = pa.table({"x": np.array([low, high] * 5, np.float32), "y": ["low", "high"] * 5})
    model = rulegen.train(table, method=method)
    for x, y in ((low, "low"), (high, "high")):
        assert model.classify({"x": x}) == model.classify({"x": np.float32(x)}) == y
