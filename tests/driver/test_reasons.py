"""Reasons are the points lost against the lowest total that a points table can give."""

import itertools
import random

import pandas as pd
import pytest

import rulegen

INTEGER = {"type": "integer", "min": 0, "max": 100}


def build_table(header, *rows, attribute=INTEGER):
    return rulegen.train(
        [[*header, "points"], *rows],
        kind="table",
        hit_policy="sum",
        attributes=dict.fromkeys(header, attribute),
    )


def list_reasons(model, **record):
    return [str(reason) for reason in model.explain(record).reasons]


def test_a_missed_credit_outranks_a_smaller_penalty():
    model = build_table(
        ["income", "tenure", "debts"], ["-", "-", "> 0", 1], ["> 40", "> 2", "-", -8]
    )
    assert list_reasons(model, income=12, tenure=0, debts=1) == [
        "R2 (+8): income is at most 40, or tenure is at most 2",
        "R1 (+1): debts is above 0",
    ]
    assert list_reasons(model, income=50, tenure=3, debts=0) == []


@pytest.mark.parametrize("offset", [0, -20, 0.1])
def test_exclusive_bins_lose_only_the_difference_to_the_best_bin(offset):
    bins = [("< 25", 10), ("[25..40]", 5), ("> 40", 2)]
    model = build_table(["age"], *([cell, points + offset] for cell, points in bins))
    losses = [[r.points for r in model.explain({"age": age}).reasons] for age in (20, 30, 50)]
    assert losses == [[8], [3], []]


def test_an_unscored_blank_is_not_the_best_case():
    model = build_table(["age"], ["< 25", 10], [">= 25", 2], attribute=INTEGER | {"optional": True})
    assert list_reasons(model, age=20) == ["R1 (+8): age is below 25"]
    assert list_reasons(model, age=30) == list_reasons(model, age=None) == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_reasons_sum_to_the_excess_over_the_minimum_and_the_batch_path_agrees(seed):
    generator, names = random.Random(seed), ["a", "b", "c", "d"]
    cells = ["< 1", "< 2", "> 0", "> 1", "1"]
    rows = []
    for _ in range(generator.randint(1, 8)):
        tested = generator.sample(names, generator.randint(1, 2))
        conditions = [generator.choice(cells) if name in tested else "-" for name in names]
        rows.append([*conditions, generator.randint(-9, 9)])
    model = build_table(names, *rows, attribute=INTEGER | {"max": 2})
    records = pd.DataFrame(itertools.product(range(3), repeat=4), columns=names)
    explanations = [model.explain(record) for record in records.to_dict("records")]
    minimum = min(explanation.outcome for explanation in explanations)
    batch = model.classify_table(records, reasons=3).filter(like="reason ")
    for explanation, row in zip(explanations, batch.to_numpy(), strict=True):
        losses = [reason.points for reason in explanation.reasons]
        assert sum(losses) == explanation.outcome - minimum
        assert losses == sorted(losses, reverse=True)
        assert [cell for cell in row if isinstance(cell, str)] == [
            str(reason) for reason in explanation.reasons[:3]
        ]
    assert model.classify_table(records[:0], reasons=3).empty
