"""A rule list satisfies a requirement, and a warm start changes it only as far as needed."""

import random

import pandas
import pytest

import rulegen
from tests.helpers import RULES


def make_loans(size, seed=0, limit=50):
    rng, rows = random.Random(seed), []
    for _ in range(size):
        row = {
            "age": rng.randrange(16, 80),
            "debt": rng.randrange(100),
            "job": rng.choice("abc"),
        }
        good = row["debt"] < limit or (row["job"] == "a" and row["age"] > 60)
        rows.append(row | {"ok": "yes" if good != (rng.random() < 0.15) else "no"})
    return rows


def measure_disagreement(old, new, rows):
    return sum(old.classify(row) != new.classify(row) for row in rows) / len(rows)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["id3", "exact", "pruned", "compact"])
def test_the_rest_is_learned_around_a_requirement(method, tmp_path):
    rows, minors = make_loans(300), {"when": {"age": "< 21"}, "then": {"ok": "no"}}
    model = rulegen.build(rows, tmp_path, method=method, require=[minors]).model
    adults = rulegen.train([row for row in rows if row["age"] >= 21], method=method)
    assert (model.rules[0].id, model.rules[0].condition_texts) == ("Q1", ("age is below 21",))
    assert model.rules[0].support == sum(row["age"] < 21 for row in rows)
    assert measure_disagreement(model, adults, [row for row in rows if row["age"] >= 21]) < 0.02
    assert {model.classify(row | {"age": 20}) for row in rows} == {"no"}


def test_a_rule_that_a_requirement_hides_is_left_out():
    overcast = {"when": {"outlook": "overcast"}, "then": {"play": "yes"}}
    model = rulegen.train(RULES / "tennis.tsv", require=[overcast])
    assert len(model.rules) == 5 and not rulegen.diff(model, RULES / "tennis.tsv")


def test_a_requirement_that_a_list_cannot_learn_says_so_when_it_fails():
    with pytest.raises(rulegen.FindingsError, match="Learning keeps only to"):
        rulegen.train(make_loans(300), require=[{"when": {"ok": "yes"}, "then": {"age": ">= 21"}}])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_few_more_rows_change_nothing_and_real_drift_is_followed(seed):
    rows, unseen = make_loans(1020, seed), make_loans(1000, 9)
    old = rulegen.train(rows[:1000])
    warm = rulegen.train(rows, start=old)
    assert [rule.id for rule in warm.rules] == [rule.id for rule in old.rules]
    assert (
        measure_disagreement(old, warm, unseen) == 0
        and sum(rule.support for rule in warm.rules) == 1020
    )

    drifted = make_loans(1000, seed, limit=25)
    moved = rulegen.train(drifted, start=old)
    assert (
        measure_disagreement(moved, rulegen.train(drifted), unseen)
        < 0.05
        < measure_disagreement(moved, old, unseen)
    )
    before = {rule.id: (rule.condition_texts, rule.outcome) for rule in old.rules}
    assert all(
        before.get(r.id, (r.condition_texts, r.outcome)) == (r.condition_texts, r.outcome)
        for r in moved.rules
    )


def test_an_exact_list_still_reproduces_every_example():
    old = rulegen.train(RULES / "tennis.tsv", method="exact")
    rows = pandas.read_csv(RULES / "tennis.tsv", sep="\t").assign(play=[*"yn"] * 7)
    assert rulegen.train(rows, method="exact", start=old).origin.missed == 0


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["examples: a.csv", "decisions: {ok: {examples: a.csv}}"])
def test_check_repeats_a_build_whose_start_it_replaced(cli, tmp_path, spec):
    (tmp_path / "a.yaml").write_text(spec)
    pandas.DataFrame(make_loans(400)).to_csv("a.csv", index=False)
    cli("build", "a.yaml")
    old = rulegen.load("generated/a.model.json")
    pandas.DataFrame(make_loans(440)).to_csv("a.csv", index=False)
    result = cli("build", "a.yaml", "--from", "generated/a.model.json")
    assert f"Kept {len(old.rules)} of the earlier {len(old.rules)} rules" in result.out
    assert cli("check", "a.yaml").status == 0


def test_an_unrelated_start_gives_the_fresh_rules():
    started = rulegen.train(make_loans(500), start=RULES / "generated" / "lenses.model.json")
    fresh = rulegen.train(make_loans(500))
    assert [rule.condition_texts for rule in started.rules] == [
        rule.condition_texts for rule in fresh.rules
    ]
