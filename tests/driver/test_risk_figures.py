"""The figures of a flag's line and of the bands, against rows from a known distribution."""

import pandas as pd
import pytest

import rulegen
from rulegen.learn import size_limits
from tests.benchmarks.flagging import draw_rows, run_simulation
from tests.building import build_text

pytestmark = pytest.mark.slow


def get_flagging(model):
    return model.decisions["status"].origin.ranking.flagging


def render_sheet(model):
    return " ".join(build_text(model, "text").split())


@pytest.mark.parametrize(
    ("measure", "target", "min_met_count"),
    [("precision", 0.4, 1), ("precision", 0.25, 20), ("recall", 0.7, 20)],
)
def test_stated_figures_and_verdicts_hold_on_fresh_rows(measure, target, min_met_count):
    runs = run_simulation(measure, target, run_count=40)
    assert runs.stated.mean() == pytest.approx(runs.true.mean(), abs=0.03)
    assert runs.covered.mean() >= 0.85
    assert runs.met.sum() >= min_met_count
    assert (runs.true[runs.met] < target).sum() <= 1


@pytest.mark.parametrize("seed", range(4))
def test_a_target_is_met_only_if_the_whole_interval_reaches_it(seed):
    model = rulegen.train(draw_rows(1500, seed)[0], risk="bad", flag={"precision": "40%"})
    flagging, sheet = get_flagging(model), render_sheet(model)
    low, high = flagging.intervals["precision"]
    assert low < flagging.precision < high
    assert f"precision {low:.1%} to {high:.1%}" in sheet
    assert flagging.met == (low >= 0.4) == ("which it meets" in sheet) == (not model.warnings)


def test_a_single_fold_still_measures_the_line(monkeypatch):
    monkeypatch.setattr(size_limits, "MAX_CROSS_VALIDATED_ROWS", 1000)
    model = rulegen.train(draw_rows(8000, 0)[0], risk="bad", flag={"precision": "25%"})
    fresh, probabilities = draw_rows(20_000, 1)
    flagged = model.classify_table(fresh.drop(columns="status")).status == "bad"
    low, high = get_flagging(model).intervals["precision"]
    assert low < probabilities[flagged].mean() < high


def test_rows_of_one_group_do_not_narrow_the_interval():
    customers = draw_rows(400, 0)[0].assign(customer=range(400))
    rows = customers.loc[customers.index.repeat(8)].assign(visit=[*range(8)] * 400)
    model = rulegen.train(
        rows, outcome="status", risk="bad", flag={"share": "30%"}, validate={"group": "customer"}
    )
    flagging = get_flagging(model)
    low, high = flagging.intervals["recall"]
    variance = flagging.recall * (1 - flagging.recall) / (customers.status == "bad").sum()
    assert high - low == pytest.approx(2 * 1.96 * variance**0.5, rel=0.15)


@pytest.mark.parametrize("blocked_days", [range(0, 300, 3), range(3700, 4000, 3)])
def test_a_band_that_always_defaults_has_its_own_rate(blocked_days):
    rows = draw_rows(4000, 0)[0].assign(day=range(4000))
    rows["blocked"] = rows.day.isin(blocked_days)
    rows.loc[rows.blocked, "status"] = "bad"
    model = rulegen.train(rows, outcome="status", risk="bad", validate={"time": "day"})
    bands = model.decisions["risk"].rules
    assert bands[0].confidence > 0.97
    assert bands[0].outcome == pytest.approx(bands[0].confidence, abs=0.03)


def test_the_accuracy_of_a_line_has_its_baseline():
    rows = draw_rows(1500, 0)[0]
    baseline = pd.Series(rows.status == "good").mean()
    sheet = render_sheet(rulegen.train(rows, risk="bad"))
    assert f"Always giving the commonest outcome scores {baseline:.1%}" in sheet
