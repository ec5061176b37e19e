"""Simulated loans, and a scorecard that is learned from them and then edited."""

import numpy as np
import pandas as pd


def draw_loans(seed, size=1500, age_shift=0):
    generator = np.random.default_rng(seed)
    age = generator.uniform(18, 80, size).round(1) + age_shift
    debt = generator.integers(0, 50_000, size)
    job = generator.choice(["none", "retired", "salaried"], size)
    log_odds = -2.5 - (age - 45) / 20 + (debt - 25_000) / 15_000 + 1.5 * (job == "none")
    bad = np.where(generator.random(size) < 1 / (1 + np.exp(-log_odds)), "yes", "no")
    return pd.DataFrame({"age": age, "debt": debt, "job": job, "bad": bad})


def edit_table(path, rule, column, cell):
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    table.loc[table.id == rule, column] = cell
    table.to_csv(path, sep="\t", index=False)
