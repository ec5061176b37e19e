"""`evaluate` gives a risk model's AUC, calibration and PSI as independent computations do."""

import json

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

import rulegen
from tests.driver.scorecards import draw_loans
from tests.helpers import train_table

POINTS = [["age", "debt", "points"], ["< 35", "-", 3], ["-", "> 30000", 4], ["< 25", "-", 1]]


@pytest.fixture(scope="module")
def model():
    return rulegen.train(draw_loans(0), risk="yes", flag={"share": "30%"})


def compute_delong_interval(points, is_bad, weights):
    """Return the interval from the matrix of all pairs, with Kish's effective sample sizes."""
    wins = np.sign(points[is_bad, None] - points[None, ~is_bad]) / 2 + 0.5
    bad, good = (weights[mask] / weights[mask].sum() for mask in (is_bad, ~is_bad))
    auc, variance = bad @ wins @ good, 0
    for shares, placements in (bad, wins @ good), (good, bad @ wins):
        variance += shares**2 @ (placements - auc) ** 2 / (1 - shares @ shares)
    return auc - 1.959964 * variance**0.5, auc + 1.959964 * variance**0.5


def compute_psi(old, new):
    old, new = (x.value_counts(normalize=True) for x in (old, new))
    return ((new - old) * np.log(new / old)).sum(skipna=False)


@pytest.mark.parametrize("weight", [None, "amount"])
def test_auc_and_its_interval_match_independent_computations(model, weight):
    rows = draw_loans(1).assign(amount=np.random.default_rng(0).lognormal(size=1500))
    scores = rulegen.evaluate(model, rows, weight=weight)
    points, is_bad = model.classify_table(rows).points.to_numpy(), (rows.bad == "yes").to_numpy()
    weights = rows.amount.to_numpy() if weight else np.ones(len(rows))
    assert len({*points}) < 100  # So there are ties.
    assert scores.auc == pytest.approx(roc_auc_score(is_bad, points, sample_weight=weights))
    assert scores.auc_interval == pytest.approx(compute_delong_interval(points, is_bad, weights))


def test_counts_give_the_figures_of_repeated_rows(model):
    rows = draw_loans(1, 400).assign(n=np.arange(400) % 4, amount=np.arange(400) % 7 + 1)
    counted = rulegen.evaluate(model, rows, count="n", weight="amount")
    repeated = rulegen.evaluate(model, rows.loc[rows.index.repeat(rows.n)], weight="amount")
    for name in "auc", "auc_interval", "psi", "input_psi":
        assert getattr(counted, name) == pytest.approx(getattr(repeated, name))
    assert counted.calibration[0].interval == pytest.approx(repeated.calibration[0].interval)


def test_calibration_and_psi_match_a_count_of_the_rows(model):
    old, new = (model.classify_table(x) for x in (draw_loans(0), draw_loans(1, 4000, age_shift=3)))
    scores = rulegen.evaluate(model, new)  # Its columns `risk` and `points` are no truths.
    assert scores.labels == ("no", "yes")
    for band in scores.calibration:
        rows = new[new.risk == band.stated]
        assert (band.rows, band.observed) == (len(rows), pytest.approx((rows.bad == "yes").mean()))
    assert scores.psi == pytest.approx(compute_psi(old.risk, new.risk))
    assert scores.input_psi["job"] == pytest.approx(compute_psi(old.job, new.job), rel=1e-4)


def test_psi_finds_the_input_that_moved_without_any_outcomes(model):
    scores = rulegen.evaluate(model, draw_loans(1, age_shift=20).drop(columns="bad"))
    assert scores.auc is None and scores.input_psi["age"] > 0.25 > 0.02 > scores.input_psi["debt"]
    assert rulegen.evaluate(model, draw_loans(0)).psi == pytest.approx(0)


def test_a_model_without_stored_shares_says_so(model):
    points = model.decisions["points"]
    points = replace(points, origin=replace(points.origin, input_shares={}))
    older = replace(model, decisions=model.decisions | {"points": points})
    scores = rulegen.evaluate(older, draw_loans(1))
    assert scores.psi < 0.1 and not scores.input_psi and "lacks their shares" in scores.notes[0]


def test_rows_of_one_outcome_have_no_auc(model):
    scores = rulegen.evaluate(model, draw_loans(1, 50).assign(bad="no"))
    assert scores.auc is None and "ROC AUC needs" in scores._repr_html_()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_written_table_ranks_the_column_that_against_names(sign):
    table = [POINTS[0], *([*row[:2], sign * row[2]] for row in POINTS[1:])]
    card = train_table(table, {"age": "number", "debt": "number"}, hit_policy="sum")
    rows = draw_loans(1)
    scores = rulegen.evaluate(card, rows, against={"bad": "yes"})
    points = sign * card.classify_table(rows).points
    assert scores.auc == pytest.approx(roc_auc_score(rows.bad == "yes", points))
    assert scores.ranking.descending == (sign < 0) and scores.psi is None
    assert sum(band.rows for band in scores.calibration) == len(rows)
    for labels, label in ((rows.bad == "yes"), True), ((rows.bad == "yes") * 1.0, 1):
        assert (
            rulegen.evaluate(card, rows.assign(bad=labels), against={"bad": label}).auc
            == scores.auc
        )


@pytest.mark.slow
def test_the_command_leads_with_the_auc_and_does_not_judge_by_the_baseline(cli, model):
    rulegen.build(model, "out")
    draw_loans(1).to_csv("new.csv", index=False)
    output = cli("evaluate", "out/rules.model.json", "new.csv").out
    scores = json.loads(cli("evaluate", "out/rules.model.json", "new.csv", "--json").out)
    assert scores["accuracy"] < scores["baseline"] and "do not beat" not in output
    assert output.splitlines()[1].startswith(f"ROC AUC is {scores['auc']:.3f} (95% interval")
    assert scores["input_psi"].keys() == {"age", "debt", "job"} and scores["calibration"]


def test_amounts_get_errors_instead_of_a_confusion_matrix():
    fees = train_table([["x", "fee"], ["< 5", 10], [">= 5", 25]], {"x": "number"})
    scores = rulegen.evaluate(fees, pd.DataFrame({"x": [1, 2, 7, 8], "fee": [10, 14, 25, 23]}))
    assert scores.to_frame("amounts").iloc[0].tolist() == pytest.approx(
        ["fee", 0.5, -0.5, 1.5, 5**0.5, 4]
    )
    assert not scores.by_label and "Confusion" not in scores._repr_html_()
    grades = train_table([["x", "grade"], ["< 5", 1], [">= 5", 2]], {"x": "number"})
    assert rulegen.evaluate(grades, [{"x": 1, "grade": 2}]).labels == (1, 2)


def test_results_and_rules_convert_to_frames_and_escape_their_text(model):
    scores = rulegen.evaluate(model, draw_loans(1))
    assert scores.to_frame().rule.tolist() == model.rules.to_frame().rule.tolist()
    assert (
        scores.to_frame("calibration").stated.tolist()
        == model.decisions["risk"].rules.to_frame().outcome.tolist()
    )
    assert {*model.decisions["points"].rules.to_frame().decision} == {"points"}
    table = train_table([["x", "y"], ["< 5", "a<i>"], [">= 5", "b"]], {"x": "number"})
    for view in table.rules, rulegen.evaluate(table, [{"x": 1, "y": "a<i>"}], by="y"):
        assert "a&lt;i&gt;" in view._repr_html_() and "<i>" not in view._repr_html_()


def test_psi_counts_the_rows_that_have_no_outcome(model):
    rows = draw_loans(1)
    is_accepted = model.classify_table(rows.drop(columns="bad")).bad == "no"
    scores = rulegen.evaluate(model, rows.assign(bad=rows.bad.where(is_accepted)))
    expected = rulegen.evaluate(model, rows)
    assert scores.psi == pytest.approx(expected.psi)
    assert scores.input_psi == pytest.approx(expected.input_psi)
    assert scores.auc == rulegen.evaluate(model, rows[is_accepted]).auc


@pytest.mark.parametrize("against", [None, {"bad": "yes"}])
def test_outcomes_in_another_coding_are_refused(model, against):
    rows = draw_loans(1, 100)
    with pytest.raises(rulegen.RulegenError, match="but never `yes`"):
        rulegen.evaluate(model, rows.assign(bad=(rows.bad == "yes") * 1), against=against)


@pytest.mark.slow
def test_a_scorecard_in_a_policy_ranks_the_column_of_its_examples(tmp_path):
    draw_loans(0).to_csv(past := tmp_path / "past.csv", index=False)
    arrears = {"examples": str(past), "outcome": "bad", "risk": "yes"}
    spec = {"decisions": {"arrears": arrears, "refer": 'arrears = "yes" or arrears risk > 0.2'}}
    learned = rulegen.build(spec, tmp_path / "out", name="policy", targets=["table"]).model
    rows = draw_loans(1)
    exported = rulegen.build(tmp_path / "out/policy.table.yaml", measure=rows, targets=["text"])
    points = learned.classify_table(rows, steps=True)["arrears points"]
    expected = pytest.approx(roc_auc_score(rows.bad == "yes", points))
    assert exported.model.measurement.ranking.auc == expected
    for model in learned, exported.model:
        for against in None, {"bad": "yes"}:
            scores = rulegen.evaluate(model, rows, against=against)
            assert scores.auc == expected and scores.calibration[0].stated


@pytest.mark.slow
def test_against_picks_one_of_several_scorecards(tmp_path):
    decisions, tables = {}, {}
    for name, column, seed in ("arrears", "bad", 0), ("churn", "left", 2):
        tables[column] = draw_loans(seed, 500 + 200 * seed).rename(columns={"bad": column})
        tables[column].to_csv(past := tmp_path / f"{name}.csv", index=False)
        decisions[name] = {"examples": str(past), "outcome": column, "risk": "yes"}
    spec = {"decisions": decisions | {"refer": 'arrears = "yes" or churn risk > 0.5'}}
    model = rulegen.build(spec, tmp_path / "out", name="policy", targets=["table"]).model
    for name, (column, rows) in zip(decisions, tables.items(), strict=True):
        points = model.classify_table(rows, steps=True)[f"{name} points"]
        expected = pytest.approx(roc_auc_score(rows[column] == "yes", points))
        scores = rulegen.evaluate(model, rows, against={column: "yes"})
        assert scores.auc == expected and max(scores.input_psi.values()) < 1e-6
        assert (scores.psi is None) == (name == "arrears")  # The policy drops its unused bands.
        against = {name: "yes"}  # An export without the line has only the decision's name.
        keys = {"measure": rows.rename(columns={column: name}), "against": against}
        exported = rulegen.build(tmp_path / "out/policy.table.yaml", targets=["html"], **keys)
        assert exported.model.measurement.ranking.auc == expected


@pytest.mark.slow
def test_a_policy_that_uses_only_the_rate_ranks_the_column_of_its_examples(tmp_path):
    rows = draw_loans(0).assign(bad=lambda rows: rows.bad == "yes")
    rows.to_csv(past := tmp_path / "past.csv", index=False)
    arrears = {"examples": str(past), "outcome": "bad", "risk": True}
    spec = {"decisions": {"arrears": arrears, "refer": "arrears risk > 0.2"}}
    model = rulegen.load(rulegen.build(spec, tmp_path, name="policy", targets=["text"]).files[-1])
    points = model.classify_table(rows, steps=True)["arrears points"]
    for against in None, {"bad": True}, {"bad": False}:
        scores = rulegen.evaluate(model, rows, against=against)
        assert scores.auc == pytest.approx(roc_auc_score(rows.bad, points))
        assert (scores.calibration[0].stated is None) == (against == {"bad": False})
