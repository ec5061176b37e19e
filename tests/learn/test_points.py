"""A scorecard must find planted rules, tell the truth about new rows, and retrain calmly."""

import datetime as dt
import itertools
import math
import random
import re
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import rulegen
from rulegen.errors import RulegenError
from rulegen.frontend import read_spec
from rulegen.learn.dataset.collapsing import collapse_examples
from rulegen.learn.dataset.holdout import Fold
from rulegen.learn.engine import Engine
from rulegen.learn.points import logistic, sample
from rulegen.learn.points.bands import build_bands
from rulegen.learn.points.intervals import DesignEffects
from rulegen.learn.points.scorecard import learn_scorecard
from rulegen.learn.points.table import Constraints
from rulegen.learn.points.validation import ScoreHistogram
from rulegen.model.quality.evidence import FlagTarget

JOBS = ("none", "salaried", "self", "student")


def compute_log_odds(row):
    in_debt = row["debt"] is None or row["debt"] >= 0.6
    young_and_idle = row["age"] < 40 and row["job"] == "none"
    return -3 + 2 * (row["score"] < 500) + 1.5 * in_debt + 3 * young_and_idle


def make_loans(size, seed=0, truth=compute_log_odds, jobs=JOBS):
    rng, rows = random.Random(seed), []
    for _ in range(size):
        row = {
            "score": rng.randrange(300, 900),
            "debt": None if rng.random() < 0.1 else round(rng.random(), 3),
            "job": rng.choice(jobs),
            "region": rng.choice("NESW"),
            "age": rng.randrange(18, 80),
        }
        bad = rng.random() < 1 / (1 + math.exp(-truth(row)))
        rows.append(row | {"loan": "bad" if bad else "good"})
    return rows


def make_cases(rows, **keys):
    spec = read_spec(rows, kind="examples", outcome="loan", **keys)
    return collapse_examples(spec, spec.data, Engine())[0]


def learn(rows, constraints=None, **options):
    return learn_scorecard(make_cases(rows), "bad", constraints, **options)


def sum_points(card, row):
    """Add up a row's points one rule at a time, as a reader of the sheet would."""
    return sum(
        rule.points
        for rule in card.table.rules
        if all(c.attribute.encode(row[c.attribute.name]) in c.values for c in rule.conditions)
    )


def score_rows(card, rows):
    bad = np.array([row["loan"] == "bad" for row in rows])
    return np.array([sum_points(card, row) for row in rows]), bad


def list_rule_texts(card):
    """Return the rules that give points."""
    return [(r.id, *map(str, r.conditions), r.points) for r in card.table.rules if r.points]


def learn_from_previous(card, rows, constraints=None, **options):
    return learn(
        rows, constraints, previous=card.table, previous_cutoff=card.cutoff.line, **options
    )


TRAIN_ROWS, TEST_ROWS = make_loans(4000), make_loans(8000, seed=1)


@cache
def get_default_scorecard():
    return learn(TRAIN_ROWS)


def test_planted_rules_are_found_with_round_limits_and_points_in_proportion():
    learned = {
        tuple(texts): points for _, *texts, points in list_rule_texts(get_default_scorecard())
    }
    planted = {
        ("debt is at least 0.6, or blank",): 1.5,
        ("score is at most 500",): 2,
        ("age is below 40", "job is none"): 3,
    }
    assert learned.keys() == planted.keys()
    scale = sum(learned.values()) / sum(planted.values())
    assert {k: points / scale for k, points in learned.items()} == pytest.approx(planted, abs=0.3)


def compute_smooth(row):
    return (600 - row["score"]) / 150 + (row["debt"] or 0) * 2 - row["age"] / 25


def test_a_case_takes_one_band_of_each_attribute_and_the_sheet_groups_them(tmp_path):
    rows = make_loans(1000, truth=compute_smooth)
    rulegen.build(rows, tmp_path, risk="bad", name="loans", targets=["text"])
    model = rulegen.load(tmp_path / "loans.model.json")
    rules = model.decisions["points"].rules
    names = {r.id: r.conditions[0].attribute.name for r in rules if len(r.conditions) == 1}
    groups = [name for name, _ in itertools.groupby(names.values())]
    assert len(groups) == len({*groups}) >= 3
    assert sum(len(rule.conditions) for rule in rules if rule.outcome) <= 20
    for row in TEST_ROWS[:300]:
        assert [
            names[id] for id in model.explain(row).steps["points"].rules if id in names
        ] == groups
    sheet = (tmp_path / "loans.rules.txt").read_text()
    assert [line[1:-1] for line in sheet.splitlines() if line[1:-1] in groups] == groups
    first = [row["loan"] for row in rows if "R1" in model.explain(row).steps["points"].rules]
    rate = first.count("bad") / len(first)
    assert f"share {len(first) / 1000:.1%}, rate {rate:.1%} ({first.count('bad')} of" in sheet


@pytest.mark.slow
def test_smooth_effects_are_ranked_nearly_as_well_as_by_their_true_form():
    gaps = []
    for seed in range(5):
        card = learn(make_loans(400, seed, compute_smooth), folds=())
        rows = make_loans(2000, 99, compute_smooth)
        totals, bad = score_rows(card, rows)
        gaps.append(roc_auc_score(bad, [*map(compute_smooth, rows)]) - roc_auc_score(bad, totals))
    assert np.mean(gaps) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("unknown", ["error", "blank"])
@pytest.mark.parametrize(("count", "max_values"), [(60, None), (60, 3), (14, None), (7, 1)])
def test_no_condition_names_over_max_values(count, max_values, unknown):
    jobs = [f"job{index:02}" for index in range(count)]

    def compute_by_job(row):
        return (
            4 * jobs.index(row["job"]) / count - 2 + 2 * (row["job"] < "job30" and row["age"] < 40)
        )

    rows = make_loans(6000, truth=compute_by_job, jobs=jobs)
    model = rulegen.train(rows, risk="bad", max_values=max_values, unknown=unknown)
    texts = [text for rule in model.decisions["points"].rules for text in rule.condition_texts]
    counts = [len(re.findall(r"job\d", text)) for text in texts]
    assert max(counts) <= (max_values or 8)
    assert sum(counts) > (max_values or 8)


def test_rules_count_their_examples():
    points = rulegen.train(TRAIN_ROWS, risk="bad").decisions["points"]
    rule = next(rule for rule in points.rules if len(rule.conditions) == 2)
    matched = [row["loan"] for row in TRAIN_ROWS if row["age"] < 40 and row["job"] == "none"]
    assert (rule.support, rule.correct) == (len(matched), matched.count("bad"))


def test_the_regression_agrees_with_scikit_learn_on_a_rare_outcome():
    rng = np.random.RandomState(0)
    features, weights = (rng.rand(4, 2000) < 0.03) * 1.0, rng.randint(1, 4, 2000) * 1.0
    risky = (rng.rand(2000) < 0.002 + 0.8 * features[0]) * 1.0
    theirs = LogisticRegression(alpha=logistic.RIDGE, tol=1e-9).fit(features.T, risky, weights)
    ours = logistic.fit_logistic(features, risky, weights).coefficients
    assert ours == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], abs=0.05)


def test_bands_cover_the_totals_and_their_rates_hold_on_new_rows():
    card, (known, _), (new, bad) = (
        get_default_scorecard(),
        score_rows(get_default_scorecard(), TRAIN_ROWS),
        score_rows(get_default_scorecard(), TEST_ROWS),
    )
    assert card.auc == pytest.approx(roc_auc_score(bad, new), abs=0.02)
    assert [t for b in card.bands for t in range(b.low, b.high + 1)] == list(card.table.span)
    assert all(a.rate < b.rate for a, b in itertools.pairwise(card.bands))
    assert card.cutoff.line in [band.low for band in card.bands]
    for band in card.bands:
        count = ((band.low <= known) & (known <= band.high)).sum()
        assert band.share == pytest.approx(count / len(known))
        rate = bad[(band.low <= new) & (new <= band.high)].mean()
        assert band.rate == pytest.approx(rate, abs=3 * math.sqrt(rate * (1 - rate) / count))
        assert band.recall == pytest.approx((new[bad] >= band.low).mean(), abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("copies", [1, 4])
def test_noise_is_not_reported_as_skill(copies):
    rng = random.Random(0)
    rows = [{f"x{i}": rng.random() for i in range(15)} for _ in range(300)]
    card = learn([row | {"loan": rng.choice(["bad", "good"])} for row in rows] * copies)
    assert card.auc < 0.58
    assert all(0.3 < band.rate < 0.7 for band in card.bands if band.share > 0.1)


@pytest.mark.slow
@pytest.mark.parametrize("cost", [1, 8])
def test_the_costs_draw_the_line(cost):
    card = learn_scorecard(make_cases(TRAIN_ROWS, costs={"bad": cost, "good": 1}), "bad")
    totals, bad = score_rows(card, TEST_ROWS)
    paid = {t: cost * (bad & (totals < t)).sum() + (~bad & (totals >= t)).sum() for t in range(99)}
    assert paid[card.cutoff.line] <= 1.03 * min(paid.values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "value"), [("share", 0.25), ("precision", 0.6), ("recall", 0.8)]
)
def test_a_target_is_met_on_new_rows_and_not_by_more_than_is_needed(measure, value):
    card = learn(TRAIN_ROWS, target=FlagTarget(measure, value))
    totals, bad = score_rows(card, TEST_ROWS)

    def compute_slack(flagged):
        figures = {"precision": bad[flagged].mean(), "recall": flagged[bad].mean()}
        return value - flagged.mean() if measure == "share" else figures[measure] - value

    line = card.cutoff.line
    beyond = totals > totals[totals >= line].min()
    if measure != "recall":
        beyond = totals >= totals[totals < line].max()
    assert card.cutoff.met
    assert compute_slack(totals >= line) > -0.02
    assert compute_slack(beyond) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("target", [FlagTarget("precision", 0.999), FlagTarget("share", 0.0001)])
def test_a_target_out_of_reach_is_said_to_be(target):
    card = learn(TRAIN_ROWS, Constraints(max_rules=2), target=target)
    assert not card.cutoff.met
    top = max(score_rows(card, TRAIN_ROWS)[0])
    assert (card.cutoff.line > top) == (target.measure == "share")


def test_folds_by_time_show_that_a_pattern_has_turned_round():
    rows = [row | {"year": 1} for row in make_loans(1500)]
    rows += [
        row | {"year": 2} for row in make_loans(500, 1, lambda row: -2 - compute_log_odds(row))
    ]
    cases = make_cases(rows)
    late = cases.counts * (cases.columns["year"] == 2)
    card = learn_scorecard(cases, "bad", folds=[Fold(cases.counts - late, late)])
    assert card.folds == 1 and card.auc < 0.3


@pytest.mark.slow
@pytest.mark.parametrize("rules", [0, 1, 2])
def test_max_rules_bounds_the_table_even_from_an_earlier_one(rules):
    limit = Constraints(max_rules=rules)
    assert len(learn(TRAIN_ROWS, limit, folds=()).table.rules) == rules
    assert (
        len(learn_from_previous(get_default_scorecard(), TRAIN_ROWS, limit, folds=()).table.rules)
        == rules
    )


@pytest.mark.slow
@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize(("age", "score"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_monotone_constraints_hold_for_every_input(age, score, warm):
    def compute_nonmonotone(row):
        return -1 + 2 * (35 < row["age"] < 60) + 2 * ((row["score"] > 600) == (row["debt"] is None))

    rows = make_loans(1500, truth=compute_nonmonotone)
    earlier = learn(rows, folds=()).table if warm else None
    card = learn(
        rows, Constraints(monotone={"age": age, "score": score}), folds=(), previous=earlier
    )
    axes = {"age": range(10, 90), "score": range(290, 910), "job": range(4), "region": range(4)}
    axes["debt"] = [math.nan, 0.0, 0.5, 1.0]
    grid = np.meshgrid(*axes.values(), indexing="ij", sparse=True)
    totals = np.zeros([len(axis) for axis in axes.values()], np.int16)
    for rule in card.table.rules:
        matched = np.int16(rule.points)
        for name, values in rule.region.items():
            inside = [(None if code != code else code) in values for code in axes[name]]
            matched = matched * np.reshape(inside, grid[list(axes).index(name)].shape)
        totals += matched
    assert (age * np.diff(totals, axis=0)).min() == 0 < (age * np.diff(totals, axis=0)).max()
    assert (score * np.diff(totals, axis=1)).min() == 0


@pytest.mark.slow
def test_a_few_more_rows_change_nothing():
    rows = make_loans(2040, truth=compute_smooth)
    first = learn(rows[:2000])
    second = learn_from_previous(first, rows)
    assert len(first.table.rules) > 5
    assert list_rule_texts(second) == list_rule_texts(first)
    assert second.cutoff.line == first.cutoff.line and second.cutoff.kept


def test_drift_is_followed_and_the_other_rules_keep_their_ids():
    def compute_drifted(row):
        return compute_log_odds(row | {"debt": 0}) + 2 * (row["region"] == "N")

    before, after = (
        list_rule_texts(get_default_scorecard()),
        list_rule_texts(
            learn_from_previous(get_default_scorecard(), make_loans(4000, 2, compute_drifted))
        ),
    )
    assert after.pop(1)[:2] == ("R7", "region is N")
    assert after == [rule for rule in before if "debt" not in rule[1]]


def test_a_rule_that_has_grown_stronger_gets_more_points():
    rows = make_loans(4000, 2, lambda row: compute_log_odds(row) + 2 * (row["score"] < 500))
    before, after = (
        list_rule_texts(get_default_scorecard()),
        list_rule_texts(learn_from_previous(get_default_scorecard(), rows)),
    )
    assert [rule[:-1] for rule in after] == [rule[:-1] for rule in before]
    assert [a[1] for a, b in zip(after, before, strict=True) if a[-1] > b[-1]] == [before[0][1]]


def test_earlier_rules_survive_a_new_category_and_a_lost_column():
    rows = make_loans(4000, 2, jobs=("apprentice", *JOBS))
    assert list_rule_texts(
        learn_from_previous(get_default_scorecard(), rows, folds=())
    ) == list_rule_texts(get_default_scorecard())
    rows = [{name: value for name, value in row.items() if name != "debt"} for row in rows]
    assert list_rule_texts(learn_from_previous(get_default_scorecard(), rows, folds=())) == [
        rule for rule in list_rule_texts(get_default_scorecard()) if "debt" not in rule[1]
    ]


@pytest.mark.slow
def test_the_order_of_rows_and_columns_does_not_matter():
    rows = [row | {"twin": row["score"]} for row in make_loans(600)]
    shuffled = [dict(reversed(row.items())) for row in random.Random(0).sample(rows, len(rows))]
    assert learn(shuffled) == learn(rows)


@pytest.mark.slow
def test_the_last_bits_of_linear_algebra_do_not_matter(monkeypatch):
    cases = make_cases([row | {"twin": -row["score"]} for row in make_loans(600)])
    expected, rng = learn_scorecard(cases, "bad"), np.random.RandomState(0)
    for name in ("inv", "solve"):

        def add_jitter(*matrices, exact=getattr(np.linalg, name)):  # noqa: B008
            result = exact(*matrices)
            return result * (1 + 1e-13 * rng.randn(*result.shape))

        monkeypatch.setattr(np.linalg, name, add_jitter)
    assert learn_scorecard(cases, "bad") == expected


def test_weights_count_as_the_rows_that_they_stand_for():
    rows = [
        {"job": row["job"], "young": row["age"] < 40, "loan": row["loan"]} for row in TRAIN_ROWS
    ]
    distinct = {tuple(row.values()): row for row in rows}.values()
    weighted = make_cases([row | {"n": rows.count(row)} for row in distinct], count="n")
    assert learn_scorecard(weighted, "bad") == learn(rows)


@pytest.mark.slow
def test_a_sample_of_many_rows_keeps_the_true_rates(monkeypatch):
    monkeypatch.setattr(sample, "_ROWS_PER_OUTCOME", 1000)
    card = learn(TEST_ROWS)
    totals, bad = score_rows(card, TEST_ROWS)
    assert card.auc > get_default_scorecard().auc - 0.02
    assert card.bands[0].rate == pytest.approx(bad[totals <= card.bands[0].high].mean(), abs=0.01)


def test_blank_is_named_only_where_the_examples_had_one():
    cases = make_cases(TRAIN_ROWS)
    optional = {
        name: replace(attribute, optional=True) for name, attribute in cases.attributes.items()
    }
    rules = learn_scorecard(replace(cases, attributes=optional), "bad", folds=()).table.rules
    assert {c.attribute.name for r in rules for c in r.conditions if c.values.blank} == {"debt"}


def test_dates_and_ordered_values_get_limits_and_other_outcomes_are_pooled():
    rng, grades, rows = random.Random(0), ["low", "fair", "high", "top"], []
    for _ in range(1500):
        day, grade = dt.date(2019, 1, 1) + dt.timedelta(rng.randrange(900)), rng.choice(grades)
        bad = rng.random() < 0.03 + 0.45 * (day.year > 2019) + 0.45 * (grade in grades[:2])
        rows.append({"day": day, "grade": grade, "loan": "bad" if bad else rng.choice("AB")})
    attributes = {"day": {"type": "date"}, "grade": {"type": "ordered", "values": grades}}
    card = learn_scorecard(make_cases(rows, attributes=attributes), "bad", folds=())
    texts = {rule[1] for rule in list_rule_texts(card)}
    assert "grade is low or fair" in texts
    assert any(re.match("day is (from|on or after) 2020-01-01", text) for text in texts)


@pytest.mark.parametrize("size", [2, 3, 12])
def test_tiny_tables_give_a_whole_scorecard(size):
    card = learn([{"x": i, "loan": "bad" if i == 0 else "good"} for i in range(size)])
    assert all(round(band.share * size, 6) in range(1, size + 1) for band in card.bands)
    assert all(0 < band.rate < 1 for band in card.bands)


def test_a_perfect_rule_is_given_once_and_a_column_of_blanks_can_be_one():
    rows = [{"x": None if i % 3 else 1.5, "loan": "bad" if i % 3 else "good"} for i in range(900)]
    first = learn(rows)
    assert (
        list_rule_texts(first)
        == list_rule_texts(learn_from_previous(first, rows))
        == [("R2", "x is blank", 1)]
    )


def test_what_cannot_be_learned_is_refused():
    cases = make_cases(make_loans(50))
    with pytest.raises(RulegenError, match="no example has the outcome"):
        learn_scorecard(cases, "fraud")
    with pytest.raises(RulegenError, match="job has no order"):
        learn_scorecard(cases, "bad", Constraints(monotone={"job": 1}))
    with pytest.raises(RulegenError, match="from 0% to 100%"):
        learn_scorecard(cases, "bad", target=FlagTarget("share", 5))


def test_a_band_without_a_risky_example_is_corrected_by_held_out_cases():
    totals, counts = np.arange(2), np.array([500, 500])
    final = ScoreHistogram(totals, counts, np.array([0.0, 250]), np.array([500.0, 250]))
    held_out = ScoreHistogram(totals, counts, np.array([6.0, 244]), np.array([494.0, 256]))
    low, high = build_bands(final, [held_out], 1, 1.0, DesignEffects())
    assert (low.rate, high.rate) == pytest.approx((0.00625, 0.5), abs=0.001)
