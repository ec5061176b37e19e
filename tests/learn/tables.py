"""Small made-up tables, as lists of rows that `rulegen.train` takes."""

import random


def make_noisy_loans(rows, seed=0, noise=0.1):
    """Loans that follow a two-rule policy, with blanks, columns that do not matter and noise."""
    rng = random.Random(seed)
    table = []
    for _ in range(rows):
        row = {
            "score": rng.randrange(300, 900),
            "debt": None if rng.random() < 0.1 else round(rng.random(), 3),
            "job": rng.choice(["salaried", "self", "student", "none"]),
            "region": rng.choice("NESW"),
            "age": rng.randrange(18, 80),
        }
        table.append(row | {"loan": "yes" if is_approved(row) != (rng.random() < noise) else "no"})
    return table


def is_approved(row):
    low_debt = row["debt"] is not None and row["debt"] <= 0.5
    return row["score"] >= 700 or (low_debt and row["job"] in {"salaried", "self"})


def measure_accuracy(model, rows):
    name = model.outcomes[0].name
    return sum(model.classify(row) == row[name] for row in rows) / len(rows)


def get_tree(model):
    (decision,) = model.decisions.values()
    return decision.tree


def count_conditions(model):
    return sum(len(rule.conditions) for rule in model.rules)


def list_rule_texts(model):
    return [(*map(str, rule.conditions), rule.outcome) for rule in model.rules]
