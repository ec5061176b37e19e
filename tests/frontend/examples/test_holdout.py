"""A column of many sparse values is tested only if it predicts the outcome for unseen values."""

import datetime as dt
import itertools
import random

import pandas as pd
import pytest

import rulegen
from rulegen.sklearn import RuleClassifier
from tests.data.reading import expect_error, list_notes, list_offered_attributes, read_attributes
from tests.frontend.examples.test_screening import make_tennis_rows
from tests.learn.tables import make_noisy_loans, measure_accuracy

KEYS = {
    "name": lambda i: f"Customer {i}",
    "number": lambda i: 40_000_000 + i * 79_193,
    "fraction": lambda i: i * 1.37,
    "date": lambda i: dt.date(2025, 1, 6) + dt.timedelta(i),
}


def make_panel(make_key, key_count=80, sizes=(12, 12), seed=0):
    """Return rows whose outcome depends on their key alone, with 5% noise."""
    rng, rows = random.Random(seed), []
    for index in range(key_count):
        is_bad = rng.random() < 0.3
        for _ in range(rng.randint(*sizes)):
            outcome = "yes" if is_bad != (rng.random() < 0.05) else "no"
            rows.append({"key": make_key(index), "balance": rng.randrange(2000), "y": outcome})
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize(
    ("key_count", "sizes"), [(80, (12, 12)), (30, (40, 40)), (300, (2, 6)), (200, (20, 120))]
)
def test_a_panel_key_is_excluded_and_validation_is_suggested(kind, key_count, sizes):
    rows = make_panel(KEYS[kind], key_count, sizes)
    assert list_offered_attributes(rows) == ["balance"]
    assert f"--validate {'time' if kind == 'date' else 'group'}=key" in list_notes(rows)[-1]
    assert "key" in list_offered_attributes(rows, "--keep=key")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["name", "number"])
def test_no_learner_tests_a_panel_key(kind):
    rows = make_panel(KEYS[kind], 30)
    for keys in [*({"method": m} for m in ("id3", "exact", "pruned", "compact")), {"risk": "yes"}]:
        assert "key" not in rulegen.train(rows, **keys).by_name
    frame = pd.DataFrame(rows)
    with pytest.warns(UserWarning, match="Left out 'key'"):
        fitted = RuleClassifier().fit(frame[["key", "balance"]], frame["y"])
    assert "key" not in fitted.model_.by_name


def test_a_key_of_large_data_is_excluded(tmp_path):
    pd.DataFrame(make_panel(KEYS["number"], 6000, (5, 15))).to_parquet(tmp_path / "past.parquet")
    assert list_offered_attributes(tmp_path / "past.parquet") == ["balance"]


def test_grouped_counts_are_screened_as_their_rows():
    rows = [{"key": i * 7919, "a": "pq"[i % 2], "n": 12, "y": i * i % 13 < 4} for i in range(60)]
    random.Random(0).shuffle(outcomes := [row["y"] for row in rows])
    rows = [row | {"y": outcome} for row, outcome in zip(rows, outcomes, strict=True)]
    assert list_offered_attributes(rows, "--count=n", "--method=compact") == ["a"]


def test_copied_rows_do_not_make_a_measurement_a_key():
    assert list_offered_attributes(make_noisy_loans(400, noise=0.5) * 5) == [
        "score",
        "debt",
        "job",
        "region",
        "age",
    ]


def test_one_contradiction_among_copied_rows_does_not_make_a_measurement_a_key():
    rng = random.Random(0)
    rows = [
        {"size": rng.random(), "load": rng.random(), "y": rng.random() < 0.5} for _ in range(300)
    ]
    rows += rows[:100] * 2
    rows.append(rows[0] | {"y": not rows[0]["y"]})
    assert list_offered_attributes(rows) == ["size", "load"]


def test_days_that_fill_a_grid_are_not_tested():
    pairs = itertools.product(range(50), range(30))
    rows = [{"day": KEYS["date"](day), "items": n, "y": day % 8 == 3} for day, n in pairs]
    assert list_offered_attributes(rows) == ["items"]


def test_a_frequent_value_stays_and_the_names_beside_it_are_pooled():
    rows = make_panel(KEYS["name"], 30)
    rows += [{"key": "walk-in", "balance": i % 90, "y": "no"} for i in range(900)]
    assert read_attributes(rows)[0].values == ("walk-in",)


@pytest.mark.parametrize(
    "decide",
    [
        lambda age, other: age > 40,
        lambda age, other: age >= 66,
        lambda age, other: 30 <= age < 36,
        lambda age, other: age // 6 % 2 == 0,
        lambda age, other: (age > 43) != (other > 14),
    ],
)
def test_a_measurement_whose_order_matters_is_kept(decide):
    pairs = itertools.product(range(18, 70), range(30))
    rows = [{"age": age, "other": other, "y": decide(age, other)} for age, other in pairs]
    assert "age" in list_offered_attributes(rows)


def test_states_with_many_rows_each_are_kept():
    assert "key" in list_offered_attributes(make_panel(lambda i: f"State {i}", 50, (60, 140)))


def test_states_with_few_rows_each_are_excluded_with_a_remedy():
    rows = make_panel(lambda i: f"State {i}", 50, (20, 20))
    assert "Left out `key`" in (note := list_notes(rows)[0]) and "--keep" in note
    assert measure_accuracy(rulegen.train(rows, keep="key"), rows) > 0.9


def test_a_numeric_lookup_key_is_asked_about():
    rng = random.Random(0)
    zones = {code: rng.choice("abc") for code in rng.sample(range(10_000, 99_999), 40)}
    rows = [{"code": c, "size": s, "y": zones[c] + s} for c in zones for s in ("S", "M", "L")]
    assert "`code` could be the key of a lookup table" in expect_error(rulegen.train, rows).problem
    assert measure_accuracy(rulegen.train(rows, keep="code", method="exact"), rows) == 1


def test_a_serial_number_is_excluded_whatever_its_name():
    serials = random.Random(0).sample(range(10**6), 14)
    rows = [
        {"ticket": serial} | row for serial, row in zip(serials, make_tennis_rows(), strict=True)
    ]
    assert rulegen.train(rows).rules == rulegen.train(make_tennis_rows()).rules


def test_a_measurement_is_kept_whatever_its_name():
    rows = [{"paid_id": row.pop("score")} | row for row in make_noisy_loans(300)]
    assert "paid_id" in list_offered_attributes(rows)


def test_rare_values_in_many_columns_give_one_note():
    rng = random.Random(0)
    rows = [
        {f"c{j}": "rare" if i == j else rng.choice("ab") for j in range(24)} | {"y": i % 2}
        for i in range(200)
    ]
    (note,) = list_notes(rows)
    assert "24 rare values" in note and len(note) < 160
