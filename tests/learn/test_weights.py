"""`weight` says how much a row matters, and `count` says how many cases it stands for."""

import json
import random
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from msgspec.structs import replace

import rulegen
from rulegen.sklearn import RuleClassifier
from tests.data.reading import expect_error
from tests.learn.tables import list_rule_texts


def make_loans(row_count, seed=0):
    """Return loans whose outcome follows the score 70% of the time, whatever the exposure."""
    rng = random.Random(seed)
    return [
        {
            "score": (score := rng.randrange(400, 800, 10)),
            "exposure": round(rng.lognormvariate(8, 0.7)),
            "y": "bad" if (score < 600) == (rng.random() < 0.7) else "good",
        }
        for _ in range(row_count)
    ]


def make_groups():
    """Return 4,000 rows of few distinct values, and the result of grouping them."""
    rng = random.Random(0)
    pairs = [(rng.choice("pqr"), rng.choice("uv")) for _ in range(4000)]
    cases = [(a, b, "yes" if (a == "p") != (rng.random() < 0.2) else "no") for a, b in pairs]
    rows = [{"a": a, "b": b, "y": y} for a, b, y in cases]
    return rows, [{"a": a, "b": b, "n": n, "y": y} for (a, b, y), n in Counter(cases).items()]


def compute_kish_size(weights):
    return sum(weights) ** 2 / sum(weight**2 for weight in weights)


def test_an_amount_is_one_observation():
    rows = make_loans(200)
    model = rulegen.train(rows, weight="exposure", evaluate=True)
    evaluation = model.origin.evaluation
    assert model.origin.examples == 200
    assert sum(rule.support for rule in model.rules) == pytest.approx(200)
    assert evaluation.events == round(compute_kish_size([row["exposure"] for row in rows]))
    low, high = evaluation.interval
    assert low < rulegen.evaluate(model, make_loans(5000, 1), weight="exposure").accuracy < high


def test_a_heavy_row_is_held_out_whole_even_if_others_have_its_inputs():
    rows = [{"a": "pq"[i % 2], "w": 1, "y": "xz"[i % 2]} for i in range(400)]
    rows.append({"a": "p", "w": 3600, "y": "z"})
    rows.append({"a": "p", "w": 1, "y": "z"})
    model = rulegen.train(rows, weight="w", method="exact", evaluate=True)
    assert model.origin.missed < 0.1 * model.origin.examples
    assert model.origin.evaluation.accuracy < 0.11


def test_a_weight_decides_between_contradicting_rows():
    rows = [{"a": "p", "w": 1, "y": "x"}] * 2 + [{"a": "p", "w": 5, "y": "z"}]
    rows.append({"a": "q", "w": 1, "y": "x"})
    assert rulegen.train(rows, weight="w").classify({"a": "p"}) == "z"
    assert rulegen.train(rows, ignore="w").classify({"a": "p"}) == "x"


@pytest.mark.parametrize("method", ["id3", "exact", "pruned", "compact"])
def test_counts_learn_and_score_as_the_grouped_rows_do(method):
    rows, groups = make_groups()
    expected = rulegen.train(rows, method=method, evaluate=True)
    actual = rulegen.train(groups, count="n", method=method, evaluate=True)
    assert (actual.rules, replace(actual.origin, count="")) == (expected.rules, expected.origin)
    assert rulegen.evaluate(actual, groups, count="n").interval == pytest.approx(
        rulegen.evaluate(actual, rows).interval
    )


def test_weight_and_count_combine():
    rows, groups = make_groups()
    rows, groups = (
        [row | {"w": 2.5 if row["b"] == "u" else 0.5} for row in table] for table in (rows, groups)
    )
    expected = rulegen.train(rows, weight="w", evaluate=True)
    actual = rulegen.train(groups, weight="w", count="n", evaluate=True)
    assert (actual.rules, replace(actual.origin, count="")) == (expected.rules, expected.origin)
    scores = rulegen.evaluate(actual, groups, weight="w", count="n")
    assert scores.case_count == 4000
    assert scores.events == pytest.approx(compute_kish_size([row["w"] for row in rows]), abs=0.01)


@pytest.mark.slow
def test_the_risk_learner_finds_no_points_in_weighted_noise():
    rng = random.Random(0)
    rows = [row | {"y": rng.choice(["bad", "good"])} for row in make_loans(200)]
    weighted = rulegen.train(rows, weight="exposure", risk="bad").decisions["points"]
    assert sum(bool(rule.outcome) for rule in weighted.rules) <= 1
    assert weighted.origin.ranking.auc < 0.62
    assert (weighted.origin.examples, weighted.origin.weight) == (200, "exposure")
    counted = rulegen.train(rows, count="exposure", risk="bad").decisions["points"]
    assert counted.origin.examples == sum(row["exposure"] for row in rows)


@pytest.mark.slow
def test_the_estimator_takes_sample_weight_and_sample_count():
    rows = make_loans(200)
    frame = pd.DataFrame(rows)
    for key in ("weight", "count"):
        options = {f"sample_{key}": frame["exposure"]}
        fitted = RuleClassifier().fit(frame[["score"]], frame["y"], **options)
        expected = rulegen.train(rows, unknown="blank", **{key: "exposure"})
        assert list_rule_texts(fitted.model_) == list_rule_texts(expected)
        assert fitted.model_.origin.examples == expected.origin.examples


@pytest.mark.slow
def test_the_commands_and_the_sheet_say_which_was_used(cli):
    pd.DataFrame(make_loans(60)).to_csv("loans.csv", index=False)
    assert "from 60 examples" in cli("build", "loans.csv", "--weight", "exposure", "-o", "w").out
    assert "weighted by its exposure" in Path("w/loans.rules.txt").read_text()
    scored = cli("evaluate", "w/loans.model.json", "loans.csv", "--weight", "exposure").out
    assert "Scored 60 rows, with a total weight of" in scored
    built = cli("build", "loans.csv", "--count", "exposure", "-o", "c").out
    assert "as many times as its exposure says" in built


def test_the_stored_key_weight_still_means_a_count(tmp_path):
    rulegen.build(make_groups()[1], tmp_path, name="m", count="n")
    assert '"weight": "n"' in json.dumps(json.loads((tmp_path / "m.model.json").read_text()))
    origin = rulegen.load(tmp_path / "m.model.json").origin
    assert (origin.count, origin.weight) == ("n", "")


@pytest.mark.parametrize("count", [1.5, -1, None, 10**13])
def test_an_invalid_count_is_refused(count):
    rows = [{"a": "p", "n": count, "y": "x"}, {"a": "q", "n": 2, "y": "z"}]
    assert "name it as `weight`" in str(expect_error(rulegen.train, rows, count="n"))
    model = rulegen.train(rows, ignore="n")
    assert "name it as `weight`" in str(expect_error(rulegen.evaluate, model, rows, count="n"))


def test_one_column_cannot_be_both():
    error = expect_error(rulegen.train, make_groups()[1], weight="n", count="n")
    assert "both `weight` and `count`" in error.problem


def make_case_control_sample(risky_weight, other_weight):
    """Return 600 loans whose weight depends only on the outcome."""
    weights = {"bad": risky_weight, "good": other_weight}
    return [row | {"exposure": weights[row["y"]]} for row in make_loans(600)]


def test_an_oversampled_outcome_keeps_its_effective_sample_size():
    rows = make_case_control_sample(1, 200)
    model = rulegen.train(rows, weight="exposure", risk="bad")
    assert model.decisions["points"].origin.ranking.auc > 0.65
    low, high = (model.classify({"score": score}).risk for score in (700, 500))
    assert low == pytest.approx(0.3 / (0.3 + 0.7 * 200), rel=0.4)
    assert high == pytest.approx(0.7 / (0.7 + 0.3 * 200), rel=0.4)


@pytest.mark.parametrize("weights", [(1, 200), (200, 1)])
def test_the_interval_of_recall_is_that_of_the_risky_rows(weights):
    rows = make_case_control_sample(*weights)
    model = rulegen.train(rows, weight="exposure", risk="bad", flag={"recall": 0.5})
    flagging = model.decisions["y"].origin.ranking.flagging
    low, high = flagging.intervals["recall"]
    variance = flagging.recall * (1 - flagging.recall) / sum(row["y"] == "bad" for row in rows)
    assert high - low == pytest.approx(2 * 1.96 * variance**0.5, rel=0.3)
