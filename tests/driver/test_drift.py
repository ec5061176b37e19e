"""`evaluate` gives a line for each rule and each group, as counting row by row does."""

import json
import random

import pandas
import pytest

import rulegen
from tests.helpers import RULES


def draw_rows(seed, size=2000, top=100, noise=0.1):
    generator = random.Random(seed)
    rows = [{"x": generator.randrange(top), "region": generator.choice("NS")} for _ in range(size)]
    return [
        row | {"y": "yes" if (row["x"] > 60) != (generator.random() < noise) else "no"}
        for row in rows
    ]


@pytest.fixture(scope="module")
def model():
    return rulegen.train(draw_rows(0))


def test_each_rule_and_group_has_the_figures_of_its_rows(model):
    rows = pandas.DataFrame(draw_rows(1))
    scores = rulegen.evaluate(model, rows, by="region")
    rows["rule"] = [model.explain(row).rule for row in draw_rows(1)]
    rows["given"] = [model.classify(row) for row in draw_rows(1)]
    rows["right"] = rows.y == rows.given
    for use, rule in zip(scores.rules, model.rules, strict=True):
        selected = rows[rows.rule == rule.id]
        assert (use.rows, use.share, use.hit_rate) == (
            len(selected),
            len(selected) / 2000,
            selected.right.mean(),
        )
        assert (use.trained_share, use.trained_hit_rate) == (rule.support / 2000, rule.confidence)
    assert {group.name for group in scores.groups} == {"N", "S"}
    for group in scores.groups:
        selected = rows[rows.region == group.name]
        assert group.decided == pytest.approx(selected.given.value_counts(normalize=True).to_dict())
        assert group.missed == pytest.approx((~selected.right).groupby(selected.y).mean().to_dict())
        assert (group.rows, group.wrong) == (
            len(selected),
            pytest.approx(1 - selected.right.mean()),
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "shifts"), [({}, set()), ({"top": 200}, {"share"}), ({"noise": 0.3}, {"hit_rate"})]
)
def test_only_a_real_shift_is_marked(model, change, shifts):
    for seed in range(1, 6):
        scores = rulegen.evaluate(model, draw_rows(seed, **change))
        assert {shift for use in scores.rules for shift in use.shifts} == shifts


@pytest.mark.slow
def test_rows_with_no_outcomes_show_drift_and_claim_no_accuracy(cli, model):
    rulegen.build(model, "out")
    pandas.DataFrame(draw_rows(1, top=200)).drop(columns="y").to_csv("new.csv", index=False)
    result = cli("evaluate", "out/rules.model.json", "new.csv", "--by", "region")
    assert result.status == 0 and "shifted" in result.out and "decided yes" in result.out
    assert "no column `y`" in result.out and "ccuracy" not in result.out
    scores = json.loads(cli("evaluate", "out/rules.model.json", "new.csv", "--json").out)
    assert "accuracy" not in scores and scores["rules"][0]["hit_rate"] is None


def test_each_row_of_a_points_table_is_counted():
    signs = {"breaths": 16, "oxygen": 98, "pulse": 70, "temperature": 36.8, "alert": True}
    rows = [signs, signs | {"alert": False}]
    model = rulegen.load(RULES / "generated" / "warning_score.model.json")
    steps = [model.explain(row).steps for row in rows]
    for use in rulegen.evaluate(model, rows).rules:
        assert use.rows == sum(use.rule in case_steps[use.decision].rules for case_steps in steps)


@pytest.mark.slow
def test_an_unknown_value_is_reported_once_with_its_count():
    day = {"outlook": "foggy", "humidity": "high", "windy": False}
    with pytest.raises(rulegen.RulegenError, match="`unknown: blank`") as error:
        rulegen.evaluate(RULES / "tennis.tsv", [day | {"play": "no"}] * 300)
    assert str(error.value).count("foggy") == 1 and "(300 rows)" in str(error.value)


@pytest.mark.slow
def test_points_and_bands_have_the_rate_of_the_risky_outcome():
    model, rows = rulegen.train(draw_rows(0), risk="yes"), draw_rows(1)
    scores, steps = rulegen.evaluate(model, rows), [model.explain(row).steps for row in rows]
    assert not scores.notes and not [use for use in scores.rules if use.shifts]
    for use in (use for use in scores.rules if use.decision != "y" and use.rows):
        selected = [
            r
            for r, case_steps in zip(rows, steps, strict=True)
            if use.rule in case_steps[use.decision].rules
        ]
        assert use.hit_rate == sum(row["y"] == "yes" for row in selected) / len(selected)
