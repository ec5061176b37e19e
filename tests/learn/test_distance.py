"""Ordered outcomes, and `costs: distance`."""

import json
import random
from pathlib import Path
from statistics import fmean

import pandas as pd
import pytest

import rulegen
from rulegen.sklearn import RuleClassifier

GRADES = ["low", "fair", "good", "high", "top"]
ORDERED = {"grade": {"type": "ordered", "values": GRADES}}
# In each group, the commonest grade is not the median.
SHARES = {"a": [35, 10, 25, 15, 15], "b": [10, 10, 15, 30, 35], "c": [38, 34, 8, 10, 10]}


def make_rows(count, seed=1):
    generator, rows = random.Random(seed), []
    for _ in range(count):
        group = generator.choice("abc")
        (grade,) = generator.choices(GRADES, SHARES[group])
        amount, noise = generator.randint(1, 3), generator.randrange(3)
        rows.append({"group": group, "noise": noise, "amount": amount, "grade": grade})
    return rows


def compute_distance(row, grade):
    return abs(GRADES.index(row["grade"]) - GRADES.index(grade))


@pytest.mark.parametrize("method", ["id3", "exact", "pruned", "compact"])
def test_each_case_gets_the_weighted_median(method):
    rows = make_rows(3000)
    keys = {"attributes": ORDERED, "weight": "amount", "ignore": "noise", "method": method}
    model = rulegen.train(rows, costs="distance", **keys)
    for group in SHARES:
        members = [row for row in rows if row["group"] == group]
        costs = {
            x: sum(compute_distance(row, x) * row["amount"] for row in members) for x in GRADES
        }
        assert model.classify({"group": group}) == min(costs, key=costs.get)
    assert [model.classify({"group": group}) for group in SHARES] == ["good", "high", "fair"]


@pytest.mark.slow
def test_the_mean_distance_is_reported(tmp_path):
    rows, new_rows = make_rows(1500), make_rows(500, seed=2)
    rulegen.build(rows, out=tmp_path, attributes=ORDERED, costs="distance")
    model = rulegen.load(tmp_path / "rules.model.json")
    scores = rulegen.evaluate(model, new_rows)
    distance = fmean(compute_distance(row, model.classify(row)) for row in new_rows)
    baseline = min(fmean(compute_distance(row, x) for row in new_rows) for x in GRADES)
    assert (scores.mean_distance, scores.baseline_distance) == pytest.approx((distance, baseline))
    held_out = model.rulesets[0].origin.evaluation.mean_distance
    assert held_out == pytest.approx(distance, abs=0.15)
    sheet = next(tmp_path.glob("*.html")).read_text()
    assert f"The mean distance from the true grade is {held_out:.3f}" in sheet


def test_numbers_are_grades_and_categories_are_not():
    rows = [{"x": 1, "stars": stars} for stars in (1, 1, 3, 4, 5)] + [{"x": 2, "stars": 5}]
    assert rulegen.train(rows, costs="distance").classify({"x": 1}) == 3
    with pytest.raises(rulegen.RulegenError, match="`grade` have no order"):
        rulegen.train(make_rows(60), costs="distance")


@pytest.mark.slow
def test_an_ordered_categorical_keeps_its_order(tmp_path, cli):
    frame = pd.DataFrame({"x": range(100), "grade": [GRADES[x // 20] for x in range(100)]})
    frame["grade"] = pd.Categorical(frame["grade"], GRADES, ordered=True)
    decisions = {"grade": {"examples": frame}, "passes": 'grade >= "good"'}
    require = [{"higher": "x", "never_lowers": "grade"}]
    policy = rulegen.train({"decisions": decisions, "require": require})
    assert [policy.classify({"x": x}) for x in (10, 30, 50, 90)] == [False, False, True, True]
    frame.to_parquet(tmp_path / "marks.parquet")
    declaration = "grade: {type: ordered, values: [low, fair, good, high, top]}"
    assert declaration in cli("init", "marks.parquet", "-o", "-").out


@pytest.mark.slow
def test_the_estimator_takes_the_order_of_y():
    frame = pd.DataFrame(make_rows(3000))
    y = frame["grade"].astype(pd.CategoricalDtype(GRADES, ordered=True))
    estimator = RuleClassifier(costs="distance").fit(frame[["group"]], y)
    assert [*estimator.predict(pd.DataFrame({"group": [*SHARES]}))] == ["good", "high", "fair"]
    assert estimator.model_.outcomes[0].values == (*GRADES,)


@pytest.mark.slow
def test_shorter_lists_are_compared_by_distance(cli):
    pd.DataFrame(make_rows(1500)).to_csv("past.csv", index=False)
    spec = {"examples": "past.csv", "attributes": ORDERED, "costs": "distance"}
    Path("grades.yaml").write_text(json.dumps(spec))
    output = cli("build", "grades.yaml", "--target", "table")
    assert "Size against estimated mean distance" in output.out
    assert "--costs balanced" not in output.out + output.err
    origin = rulegen.load("generated/grades.model.json").origin
    shortest, *_, longest = (size.mean_distance for size in origin.sizes)
    assert longest == pytest.approx(origin.evaluation.mean_distance, abs=1e-4)
    assert shortest == pytest.approx(origin.evaluation.baseline_distance, abs=1e-4)
    learned, exported = (
        rulegen.evaluate(f"generated/grades.{suffix}", "past.csv").mean_distance
        for suffix in ("model.json", "table.yaml")
    )
    assert exported == learned > 0
