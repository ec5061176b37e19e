"""Compares the stated figures of a flag's line with its true ones, on simulated rows.

python -m tests.benchmarks.flagging [--runs N]
"""

import argparse

import numpy as np
import pandas as pd

import rulegen

TARGETS = [("precision", 0.4), ("precision", 0.25), ("recall", 0.7)]


def draw_rows(row_count, seed):
    """Return a table of which about 10% is bad, and each row's true probability of that."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(generator.normal(size=(row_count, 6)).round(2), columns=list("abcdef"))
    log_odds = -2.9 + table.a + 0.8 * table.b + 0.5 * table.c
    probabilities = (1 / (1 + np.exp(-log_odds))).to_numpy()
    status = np.where(generator.random(row_count) < probabilities, "bad", "good")
    return table.assign(status=status), probabilities


def run_simulation(measure, target, run_count):
    """Return the stated and the true `measure` of models that each learn from 1,500 rows."""
    fresh, probabilities = draw_rows(20_000, seed=10**6)
    runs = []
    for seed in range(run_count):
        model = rulegen.train(draw_rows(1500, seed)[0], risk="bad", flag={measure: target})
        flagging = model.decisions["status"].origin.ranking.flagging
        flagged = (model.classify_table(fresh.drop(columns="status")).status == "bad").to_numpy()
        size = flagged.sum() if measure == "precision" else probabilities.sum()
        true = probabilities[flagged].sum() / size
        low, high = flagging.intervals[measure]
        runs.append((getattr(flagging, measure), true, low <= true <= high, flagging.met))
    return pd.DataFrame(runs, columns=["stated", "true", "covered", "met"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    run_count = parser.parse_args().runs
    for measure, target in TARGETS:
        runs = run_simulation(measure, target, run_count)
        print(
            f"{measure} {target:.0%}: stated {runs.stated.mean():.1%}, "
            f"true {runs.true.mean():.1%}, "
            f"covered {runs.covered.sum()}, said to be met {runs.met.sum()}, "
            f"of which missed {(runs.true[runs.met] < target).sum()}",
            flush=True,
        )


if __name__ == "__main__":
    main()
