"""Small data: examples that cover every valid input, and repeated folds for the others."""

import itertools
import random
from pathlib import Path
from statistics import fmean

import pytest

import rulegen
from tests.helpers import DATA

LENSES = Path(__file__).parents[2] / "rules" / "lenses.yaml"
COVERED = "The examples cover every valid input, and all are reproduced."


def make_grid(levels=(1, 2, 3)):
    pairs = itertools.product("pq", levels)
    return [{"a": a, "n": n, "y": "x" if a == "p" and n == 2 else "z"} for a, n in pairs]


def test_complete_examples_get_no_forecast_and_no_warning(cli):
    output = cli("build", LENSES, "-o", ".").out
    sheets = [Path(f"lenses.rules.{suffix}").read_text() for suffix in ("txt", "md", "html")]
    for text in (output, *sheets):
        assert COVERED in " ".join(text.split())
        for phrase in ("new cases", "Warning", "warning:", "held-out", "few examples", "interval"):
            assert phrase not in text
    assert rulegen.load("lenses.model.json").origin.evaluation.interval == (1, 1)


def test_complete_examples_that_are_missed_get_the_exact_share(cli):
    output = cli("build", LENSES, "-o", ".", "--max-rules", "1").out
    assert "cover every valid input, and 62.5% of them are reproduced" in output
    sheet = Path("lenses.rules.txt").read_text()
    assert "Warning: For some valid inputs" in sheet and "new cases" not in sheet


BOUNDED = {"type": "integer", "min": 1, "max": 3}


@pytest.mark.parametrize(
    ("rows", "attributes", "expected"),
    [
        (make_grid(), {"n": BOUNDED}, True),
        (make_grid() * 3, {"n": BOUNDED}, True),
        (make_grid((1, 2, 3, None)), {"n": BOUNDED | {"optional": True}}, True),
        (make_grid((1.9, 2, 2.1)), {"n": {"min": 1.9, "max": 2.1, "places": 1}}, True),
        (make_grid(), {}, False),
        (make_grid()[1:], {"n": BOUNDED}, False),
        (make_grid(), {"n": BOUNDED | {"max": 4}}, False),
        (make_grid(), {"n": BOUNDED | {"type": "number"}}, False),
        (make_grid(), {"n": BOUNDED | {"optional": True}}, False),
        (make_grid(), {"n": BOUNDED, "a": ["p", "q", "r"]}, False),
        (make_grid(), {"n": BOUNDED, "a": {"open": True}}, False),
        ([*make_grid(), {"a": "p", "n": 1, "y": "x"}], {"n": BOUNDED}, False),
    ],
)
def test_coverage_needs_every_valid_input_and_no_contradiction(rows, attributes, expected):
    assert rulegen.train(rows, attributes=attributes).origin.covers_all_inputs is expected


@pytest.mark.slow
def test_repeated_folds_estimate_the_mean_over_partitions():
    header, *rows = (line.split("\t") for line in (DATA / "tennis.tsv").read_text().splitlines())
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    attributes = dict.fromkeys(header, "category") | {"outlook": ["overcast", "rainy", "sunny"]}
    hits = []
    for seed in range(30):
        order = sorted(random.Random(seed).sample(rows, len(rows)), key=lambda row: row["play"])
        for fold in range(5):
            held_out = order[fold::5]
            model = rulegen.train([r for r in rows if r not in held_out], attributes=attributes)
            hits += [model.classify(row) == row["play"] for row in held_out]
    evaluation = rulegen.train(DATA / "tennis.tsv", evaluate=True).origin.evaluation
    assert evaluation.method == "5-fold cross-validation, repeated 16 times"
    assert evaluation.accuracy == pytest.approx(fmean(hits), abs=0.07)
    low, high = evaluation.interval
    assert evaluation.total == 14 and high - low > 0.3, "repeats add no observations"
