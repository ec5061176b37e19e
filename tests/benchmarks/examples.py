"""Writes a made-up table: half numbers and half categories, labelled by a random tree, 5% noise.

python -m tests.benchmarks.examples PATH ROWS COLUMNS VALUES OUTCOMES SEED
"""

import sys

import numpy as np
import pandas as pd

NOISE = 0.05


def generate_examples(rows, columns=20, values=8, outcomes=2, seed=0):
    """Return the table. The tree depends on the seed and the shape, not on the number of rows."""
    rng, tree_rng = np.random.default_rng([seed, rows]), np.random.default_rng(seed)
    numbers = {f"n{i}": rng.normal(50, 15, rows).round(2) for i in range(columns // 2)}
    codes = {f"c{i}": rng.integers(values, size=rows) for i in range(columns - columns // 2)}
    depth = max(6, outcomes.bit_length())
    leaves = np.zeros(rows, int)
    for level in range(depth):
        passed = np.zeros(rows, bool)
        for node in range(2**level):
            at_node = leaves == node
            if tree_rng.random() < 0.5:
                column = numbers[tree_rng.choice(list(numbers))]
                passed[at_node] = column[at_node] > tree_rng.normal(50, 6)
            else:
                column = codes[tree_rng.choice(list(codes))]
                passed[at_node] = (tree_rng.permutation(values) % 2 == 0)[column[at_node]]
        leaves = 2 * leaves + passed
    labels = (tree_rng.permutation(2**depth) % outcomes)[leaves]
    noisy = rng.random(rows) < NOISE
    labels[noisy] = (labels[noisy] + rng.integers(1, outcomes, noisy.sum())) % outcomes

    def make_categorical(prefix, indexes, count):
        return pd.Categorical.from_codes(indexes, [f"{prefix}{i}" for i in range(count)])

    categories = {name: make_categorical("value", column, values) for name, column in codes.items()}
    return pd.DataFrame(
        {**numbers, **categories, "outcome": make_categorical("class", labels, outcomes)}
    )


def write_table(table, path):
    if path.endswith(".parquet"):
        table.to_parquet(path)
    elif path.endswith(".xlsx"):
        table.to_excel(path, index=False)
    elif path.endswith(".yaml"):
        lines = table.to_csv(index=False).splitlines()
        with open(path, "w") as file:
            file.writelines(["examples:\n", *(f"- [{line}]\n" for line in lines)])
    else:
        import polars

        separator = "\t" if ".tsv" in path else ","
        compression = "gzip" if path.endswith(".gz") else "uncompressed"
        polars.from_pandas(table).write_csv(path, separator=separator, compression=compression)


if __name__ == "__main__":
    write_table(generate_examples(*map(int, sys.argv[2:])), sys.argv[1])
