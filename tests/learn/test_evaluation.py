"""The accuracy on a sheet must be what new rows will show, however the examples are arranged."""

import itertools
import json
import random
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from sklearn import metrics

import rulegen
from rulegen.cli import progress
from tests.helpers import DATA
from tests.learn.tables import list_rule_texts, make_noisy_loans, measure_accuracy


def test_train_alone_does_not_evaluate():
    assert rulegen.train(make_noisy_loans(30)).origin.evaluation is None


@pytest.mark.slow
@pytest.mark.parametrize("method", ["id3", "compact"])
@pytest.mark.parametrize("copies", [1, 5])
def test_noise_scores_no_better_than_chance_even_if_rows_are_copied(method, copies):
    model = rulegen.train(make_noisy_loans(400, noise=0.5) * copies, method=method, evaluate=True)
    assert model.origin.evaluation.total == 400 * copies
    assert model.origin.evaluation.accuracy < 0.58


def test_the_interval_holds_the_accuracy_on_new_rows():
    model = rulegen.train(make_noisy_loans(1500), evaluate=True)
    low, high = model.origin.evaluation.interval
    assert low < measure_accuracy(model, make_noisy_loans(5000, seed=1)) < high


def test_grouped_counts_are_scored_as_the_rows_that_they_stand_for():
    rng = random.Random(0)
    pairs = [(rng.choice("pqr"), rng.choice("uv")) for _ in range(4000)]
    counts = Counter((a, b, (a + b in {"pu", "qv"}) != (rng.random() < 0.2)) for a, b in pairs)
    rows = [{"a": a, "b": b, "n": n, "y": y} for (a, b, y), n in counts.items()]
    model = rulegen.train(rows, count="n", evaluate=True)
    assert model.origin.evaluation.accuracy == pytest.approx(0.8, abs=0.02)


@pytest.mark.slow
def test_the_trade_off_says_what_max_rules_would_give():
    rows, new = make_noisy_loans(1500), make_noisy_loans(3000, seed=1)
    sizes = rulegen.train(rows, evaluate=True).origin.sizes
    assert [size.rules for size in sizes][:3] == [1, 2, 3]
    for size in sizes:
        limited = rulegen.train(rows, max_rules=size.rules)
        assert size.accuracy == pytest.approx(measure_accuracy(limited, new), abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{"method": "id3"}, {"method": "compact"}, {"risk": "yes"}])
def test_progress_adds_up(keys, tmp_path):
    shares = []
    listener = SimpleNamespace(advance=shares.append)
    rulegen.build(make_noisy_loans(60), tmp_path, name="loan", progress=listener, **keys)
    assert len(shares) >= 6 and sum(shares) == pytest.approx(1)


@pytest.mark.parametrize("terminal", [False, True])
def test_any_long_work_shows_a_bar_but_only_on_a_terminal(terminal, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_DISPLAY_DELAY_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress.show_progress() as bar:
        if terminal:
            bar._timer.join()
        for share in (0.5, 0.5, 0.25):  # A policy's second decision starts the bar again.
            bar.advance(share)
    stderr = capsys.readouterr().err
    assert [word in stderr for word in ("Working", "Learning", "25%")] == [terminal] * 3


def test_evaluate_agrees_with_scikit_learn():
    model = rulegen.train(make_noisy_loans(50), unknown="blank")
    rows = [row | {"n": 1 + i % 3} for i, row in enumerate(make_noisy_loans(300, seed=1))]
    truth, predicted = [row["loan"] for row in rows], list(map(model.classify, rows))
    weights = {"sample_weight": [row["n"] for row in rows]}
    scores = rulegen.evaluate(model, pd.DataFrame(rows), weight="n")
    assert (metrics.confusion_matrix(truth, predicted, **weights) == scores.confusion).all()
    assert scores.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted, **weights)
    )


def test_evaluate_a_table_with_several_outcomes():
    table = [{"x": "< 5", "a": "p", "b": "u"}, {"x": ">= 5", "a": "q", "b": "v"}]
    model = rulegen.train(table, kind="table", outcome=["a", "b"])
    scores = rulegen.evaluate(model, [{"x": 1, "a": "p", "b": "u"}, {"x": 9, "a": "q", "b": "u"}])
    assert (scores.accuracy, scores.labels) == (0.5, ("p, u", "q, u", "q, v"))


def test_the_command_reports_odd_rows(cli, tmp_path):
    lines = ["outlook,humidity,windy,play", "overcast,high,true,yes", "sunny,high,true,maybe"]
    (tmp_path / "new.csv").write_text("\n".join([*lines, "foggy,high,true,no", "rainy,high,true,"]))
    refused = cli("evaluate", DATA / "tennis.tsv", "new.csv")
    assert refused.status == 2
    assert "new.csv:4: `outlook` must be" in refused.err and "--invalid skip" in refused.err
    scored = cli("evaluate", DATA / "tennis.tsv", "new.csv", "--invalid", "skip")
    for text in [
        "Accuracy is 50.0%",
        "1 row with no outcome",
        "1 row that the rules",
        "decide maybe",
    ]:
        assert text in scored.out
    result = json.loads(
        cli("evaluate", DATA / "tennis.tsv", "new.csv", "--invalid=skip", "--json").out
    )
    assert (result["ok"], result["accuracy"], result["total"]) == (True, 0.5, 2)


def test_the_command_needs_rows_and_their_inputs(cli, tmp_path):
    for text, problem in [
        ("outlook,humidity,windy,play", "no rows"),
        ("outlook,humidity,play", "windy"),
    ]:
        (tmp_path / "new.csv").write_text(text + "\n")
        result = cli("evaluate", DATA / "tennis.tsv", "new.csv")
        assert result.status == 2 and problem in result.err


@pytest.mark.slow
@pytest.mark.parametrize("method", ["pruned", "compact"])
def test_huge_data_is_learned_once_and_tested_on_the_rows_that_it_spared(monkeypatch, method):
    monkeypatch.setattr("rulegen.learn.size_limits.MAX_REFIT_ROWS", 1000)
    rng = random.Random(0).random
    rows = [{"x": (x := rng()), "z": rng(), "y": (x > 0.5) != (rng() < 0.1)} for _ in range(8000)]
    model = rulegen.train(rows, method=method, evaluate=True)
    assert model.rules == rulegen.train(rows[::-1], method=method).rules
    assert sum(rule.support for rule in model.rules) == 8000
    assert model.origin.missed == sum(model.classify(row) != row["y"] for row in rows)
    assert model.origin.evaluation.total == 400
    assert model.origin.evaluation.accuracy == pytest.approx(0.9, abs=0.04)


def make_coin_flips(rows, columns):
    rng = random.Random(columns)
    return [{name: rng.choice("ab") for name in "cdefghijkly"[-columns - 1 :]} for _ in range(rows)]


@pytest.mark.slow
@pytest.mark.parametrize(("size", "columns"), [(200, 8), (200, 10), (40, 10)])
@pytest.mark.parametrize("weights", [(5, 5), (2, 2), (1, 9), (50, 500)])
def test_weighted_coin_flips_score_as_new_ones_would(size, columns, weights):
    rng = random.Random(1).randint
    rows = [{"n": rng(*weights)} | row for row in make_coin_flips(size, columns)]
    evaluation = rulegen.train(rows, weight="n", evaluate=True).origin.evaluation
    low, high = evaluation.interval
    assert low < 0.56 and high - low > 0.1


@pytest.mark.slow
def test_copies_get_a_figure_for_cases_seen_and_one_for_combinations_never_seen(cli):
    output = cli("build", DATA / "faults" / "coin_flips_x5.csv", "-o", ".", "--method", "id3").out
    evaluation = rulegen.load("coin_flips_x5.model.json").origin.evaluation
    assert evaluation.seen > 0.85 and max(evaluation.unseen, evaluation.accuracy) < 0.6
    for text in (output, Path("coin_flips_x5.rules.txt").read_text()):
        assert "on cases like those seen" in text and "on combinations never seen" in text


def test_a_default_row_that_many_cases_share_is_not_held_out_whole():
    rng = random.Random(0).random
    rows = [{"x": (x := rng()), "z": rng(), "y": x < 0.2} for _ in range(700)]
    rows += [{"x": -1, "z": -1, "y": False}] * 300
    assert rulegen.train(rows, evaluate=True).origin.evaluation.accuracy > 0.97


@pytest.mark.parametrize("sizes", [(30, 1), (4, 4), (12, 9)])
def test_a_group_by_that_covers_every_combination_scores_right(sizes):
    rng = random.Random(0)
    pairs = itertools.product(*map(range, sizes))
    rows = [{"a": f"a{a}", "b": f"b{b}", "n": 100, "y": rng.choice("pq")} for a, b in pairs]
    model = rulegen.train(rows, count="n", method="exact", evaluate=True)
    assert model.origin.evaluation.accuracy == 1


def test_a_few_kinds_of_case_are_no_copies():
    model = rulegen.train(DATA / "faults" / "names.csv", evaluate=True)
    assert model.origin.evaluation.accuracy == pytest.approx(0.93, abs=0.03)


def test_costs_and_weights_are_on_the_sheet_and_in_the_verdict(tmp_path):
    rng = random.Random(0).random
    rows = [
        {"x": (x := round(rng(), 3)), "n": 1, "y": "bad" if rng() < x * x / 2 else "good"}
        for _ in range(1500)
    ]
    built = rulegen.build(rows, tmp_path, costs={"bad": 5}, weight="n", targets=["text"])
    sheet, origin = built.files[0].read_text(), built.model.origin
    assert origin.evaluation.accuracy < origin.evaluation.baseline and "do not beat" not in sheet
    assert "costs 5 for bad and 1 for good" in sheet and "weighted by its n" in sheet
    assert origin.sizes[-1].accuracy == pytest.approx(
        origin.evaluation.cost_weighted.accuracy, abs=1e-4
    )
    truth, predicted = [row["y"] for row in rows], [*map(built.model.classify, rows)]
    by_cost = metrics.accuracy_score(
        truth, predicted, sample_weight=[5 if y == "bad" else 1 for y in truth]
    )
    assert rulegen.evaluate(built.model, rows).cost_weighted.accuracy == pytest.approx(by_cost)


@pytest.mark.slow
def test_tiny_weights_change_nothing(tmp_path):
    one, tiny = ([row | {"n": n} for row in make_noisy_loans(60)] for n in (1, 1e-160))
    first, second = (rulegen.build(rows, tmp_path, weight="n").model for rows in (one, tiny))
    assert list_rule_texts(first) == list_rule_texts(second)
    assert first.origin.evaluation.interval == pytest.approx(second.origin.evaluation.interval)
    assert rulegen.evaluate(second, tiny, weight="n").interval[0] > 0.5


@pytest.mark.parametrize("digits", [None, 2])
def test_a_few_very_heavy_rows_are_not_tested_on_themselves(digits):
    rng = random.Random(0)
    rows = [
        {"x": rng.random(), "n": round(1 + 20 * rng.lognormvariate(0, 1.5), digits)} | row
        for row in make_coin_flips(300, 2)
    ]
    assert rulegen.train(rows, weight="n", evaluate=True).origin.evaluation.accuracy < 0.65


def test_shares_count_unlabelled_rows_and_hit_rates_do_not():
    model = rulegen.train([{"x": x, "y": y} for x, y in ("ap", "bq")] * 20)
    rows = [{"x": "a", "y": "p"}, {"x": "b", "y": None}] * 100
    uses = rulegen.evaluate(model, rows).rules
    assert [(use.share, use.hit_rate, use.shifts) for use in uses] == [
        (0.5, 1, ()),
        (0.5, None, ()),
    ]
