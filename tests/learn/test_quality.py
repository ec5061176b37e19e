"""A floor under the accuracy of learned rules, and a ceiling on their size, on public tables.

Learning is deterministic, so each bound lies just beside today's figure in docs/learning.md.
"""

from statistics import fmean, geometric_mean

import pytest

import rulegen
from rulegen.learn.size_limits import ALPHA_SAMPLE_SIZE
from tests.benchmarks.examples import NOISE, generate_examples
from tests.benchmarks.quality import measure
from tests.benchmarks.quality_tables import MAIN

pytestmark = pytest.mark.slow


def test_the_default_method_keeps_its_accuracy_and_its_brevity():
    results = [measure(*table(), "compact", seed=0) for table in MAIN.values()]
    accuracies, balanced, _, conditions, _ = zip(*results, strict=True)
    assert fmean(accuracies) > 0.838
    assert fmean(balanced) > 0.781
    assert geometric_mean(max(count, 1) for count in conditions) < 19.3


def test_a_planted_tree_is_found_in_more_rows_than_alpha_is_chosen_on():
    """A sampled row stands for several, but is one observation, and must stay in one fold."""
    table = generate_examples(6 * ALPHA_SAMPLE_SIZE, columns=10, seed=2)
    model = rulegen.train(table, evaluate=True)
    assert len(model.rules) <= 64
    assert model.origin.evaluation.accuracy > 1 - NOISE - 0.01
