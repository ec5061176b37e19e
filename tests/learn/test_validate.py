"""`validate` holds rows out by group or by time, and the build says what is suspect."""

import datetime as dt
import random
from collections import Counter

import numpy as np
import pytest

import rulegen
from rulegen.learn.dataset.collapsing import collapse_examples
from rulegen.learn.dataset.holdout import estimate_effective_size
from rulegen.learn.engine import Engine
from rulegen.learn.evaluation import make_folds


def make_visits(seed=1):
    """Each patient's outcome is chance, and their measurements all but name them."""
    rng, rows = random.Random(seed), []
    for patient in range(60):
        ill = rng.random() < 0.5
        rows += (
            {"patient_id": f"p{patient}", "pitch": patient + rng.random() / 2, "ill": ill}
            for _ in range(8)
        )
    return rows


def evaluate_method(rows, **keys):
    return rulegen.train(rows, evaluate=True, **keys).origin.evaluation


@pytest.mark.slow
def test_rules_that_memorise_patients_score_no_better_than_chance_by_patient(tmp_path):
    by_patient, *others = (
        evaluate_method(make_visits(seed), validate={"group": "patient_id"}) for seed in range(1, 9)
    )
    assert evaluate_method(make_visits()).accuracy > 0.85
    # One sample of 60 patients has a standard error of 6.5 points.
    assert np.mean([x.accuracy for x in (by_patient, *others)]) == pytest.approx(0.5, abs=0.05)
    assert "patient_id" in by_patient.method and by_patient.total == 480
    assert 30 < by_patient.events < 120, "the rows of one patient are about one observation"
    notes = rulegen.build(make_visits(), tmp_path).notes
    assert any("--validate group=patient_id" in note for note in notes)


def test_rules_that_change_over_time_score_worse_on_later_rows(tmp_path):
    start, rng = dt.date(2020, 1, 1), random.Random(2)
    rows = [
        {
            "day": start + dt.timedelta(i // 2),
            "x": (x := rng.randrange(10)),
            "y": (x > 4) == (i < 300),
        }
        for i in range(400)
    ]
    later = evaluate_method(rows, validate={"time": "day"})
    assert later.total == 200 and later.accuracy == 0.5 < evaluate_method(rows).accuracy
    assert any("--validate time=day" in note for note in rulegen.build(rows, tmp_path).notes)


@pytest.mark.parametrize("by", ["group", "time"])
def test_each_fold_holds_just_the_rows_that_it_should_in_any_order(by, monkeypatch):
    rng, specs = random.Random(3), []
    rows = [
        {"at": rng.randrange(30), "x": rng.randrange(4), "y": rng.choice("ab")} for _ in range(200)
    ]
    monkeypatch.setattr(
        "rulegen.learn.learner.collapse_examples",
        lambda *arguments: specs.append(arguments[0]) or collapse_examples(*arguments),
    )
    model = rulegen.train(rows, evaluate=True, validate={by: "at"})
    examples = specs[0].data
    cases, _ = collapse_examples(specs[0], examples, Engine())
    for fold in make_folds(cases, examples.validation):
        test_rows = [row for row, tested in zip(rows, fold.test_rows, strict=True) if tested]
        times = {row["at"] for row in test_rows}
        train_rows = [
            r for r in rows if (r["at"] < min(times) if by == "time" else r["at"] not in times)
        ]
        assert test_rows == [row for row in rows if row["at"] in times]
        for part, counts in ((test_rows, fold.test_counts), (train_rows, fold.train_counts)):
            triples = zip(cases.columns["x"], cases.labels, counts, strict=True)
            assert Counter((row["x"], row["y"]) for row in part) == {
                (x, cases.outcomes[label]): count for x, label, count in triples if count
            }
    assert "at" not in model.inputs
    assert evaluate_method(rows[::-1], validate={by: "at"}) == model.origin.evaluation


def test_groups_of_one_row_are_worth_their_rows():
    right = np.arange(100) < 70
    assert estimate_effective_size(np.arange(100), np.ones(100), right) == pytest.approx(99)


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("time=name", "does not put the rows in order"),
        ("time=at", "data.csv:3: this row has no `at`"),
        ("group=one", "only one value"),
        ("group=nmae", "`name`"),
        ("group=y --outcome y", "both"),
        ("name", "group=COLUMN"),
    ],
)
def test_a_column_that_cannot_part_the_rows_is_refused(cli, tmp_path, flag, expected):
    (tmp_path / "data.csv").write_text("name,at,one,x,y\nal,1,k,1,a\nbo,,k,2,b\n")
    result = cli("build", "data.csv", "--validate", *flag.split())
    assert result.status == 2 and expected in result.err


def test_the_build_names_a_neglected_outcome_a_leak_and_noise_once(tmp_path):
    rng = random.Random(4)
    rows = [
        {"x": rng.randrange(20), "y": "bad" if rng.random() < 0.1 else "ok"} for _ in range(600)
    ]
    notes = rulegen.build(rows, tmp_path).notes
    assert [note for note in notes if "no example of bad" in note]
    assert len([note for note in notes if "contradict" in note]) == 1
    assert not [note for note in notes if "away" in note]
    leaky = [{"written off": (row["y"] == "bad") * rng.random(), **row} for row in rows]
    notes = rulegen.build(leaky, tmp_path, force=True).notes
    assert [note for note in notes if "`written off` all but gives the outcome away" in note]


@pytest.mark.parametrize("value", [0, 7])
def test_one_whole_number_is_named(value, tmp_path):
    rows = [{"n": i % 12, "y": "hit" if i % 12 == value else "miss"} for i in range(120)]
    model = rulegen.build(rows, tmp_path, method="compact").model
    assert [model.classify(row) for row in rows] == [row["y"] for row in rows]
    assert model.rules[0].condition_texts == (f"n is {value}",)


def test_a_sheet_says_once_where_blanks_go_that_no_example_had(tmp_path):
    rows = [{"a": i % 10, "b": i % 7 or None, "y": i % 10 < 8 and i % 7 < 5} for i in range(280)]
    model = rulegen.build(rows, tmp_path, unknown="blank", method="compact").model
    sheet = (tmp_path / "rules.rules.txt").read_text("utf-8")
    tests = [
        line for line in sheet.splitlines() if " a is " in line and ("IF" in line or "AND" in line)
    ]
    assert tests and not [line for line in tests if "blank" in line]
    assert model.origin.never_blank == ("a",)
    (passing,) = (rule.id for rule in model.rules if "a" in rule.region and rule.region["a"].blank)
    assert f"Such a blank passes only these tests: a in {passing}." in " ".join(sheet.split())


@pytest.mark.parametrize("by", ["group", "time"])
def test_validate_prunes_what_only_related_rows_support(by):
    generator, rows = np.random.default_rng(5), []
    for customer in range(120):
        income, *traits = generator.random(5).round(3).tolist()
        is_bad = (income < 0.4) != (generator.random() < 0.2)
        profile = {"customer": customer, "income": income, **dict(zip("abcd", traits, strict=True))}
        rows += ({**profile, "visit": visit, "bad": bool(is_bad)} for visit in range(10))
    keys = {"method": "pruned", "keep": ["income", *"abcd"]}
    memorised = rulegen.train(rows, ignore="customer", **keys)
    validated = rulegen.train(rows, validate={by: "customer"}, **keys)
    assert len(validated.rules) <= 4 < 10 <= len(memorised.rules)
    assert "income" in validated.by_name


def test_dates_with_blanks_are_not_suggested_for_validation(tmp_path):
    days = [dt.date(2030, 1, 1) + dt.timedelta(3 * i) for i in range(60)]
    rows = [
        {"closed": day if i else None, "opened": day, "x": i % 3, "y": i % 3 > 0}
        for i, day in enumerate(days)
    ]
    notes = rulegen.build(rows, tmp_path, name="claims", targets=["python"]).notes
    assert any("--validate time=opened" in note for note in notes)
