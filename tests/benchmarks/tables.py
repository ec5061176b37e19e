"""Times whole `rulegen build`, `diff` and `consult` processes on made-up tables.

python -m tests.benchmarks.tables [--rows 1500 15000] [--shapes grid nested ...]
"""

import argparse
import random
import tempfile
from collections import deque
from itertools import combinations, product
from math import prod
from pathlib import Path

from tests.benchmarks.harness import RULEGEN, run

OUTCOMES = ["approve", "refer", "decline", "hold"]
COLUMNS = 7
TOP = 100_000


def format_span(low, high):
    if low == 0:
        return "-" if high == TOP else f"< {high}"
    return f">= {low}" if high == TOP else f"[{low}..{high})"


def generate_grid(rows, rng):
    """Every combination of bands and categories, shuffled."""
    sizes = [2, 2, 3, 5, 5, 5, max(round(rows / 1500), 1)]
    axes = [
        [f"v{i}" for i in range(size)]
        if column % 2
        else [format_span(TOP * i // size, TOP * (i + 1) // size) for i in range(size)]
        for column, size in enumerate(sizes)
    ]
    return rng.sample(list(product(*axes)), prod(sizes)), []


def generate_nested(rows, rng):
    """Disjoint rows that cover everything, each cut at limits of its own, shuffled."""
    boxes = deque([[(0, TOP)] * COLUMNS])
    while len(boxes) < rows:
        box, column = boxes.popleft(), rng.randrange(COLUMNS)
        low, high = box[column]
        cut = low + round((high - low) * rng.uniform(0.3, 0.7))
        parts = [(low, cut), (cut, high)] if low < cut < high else [(low, high)]
        boxes += ([*box[:column], part, *box[column + 1 :]] for part in parts)
    return [[format_span(*side) for side in box] for box in rng.sample(list(boxes), rows)], []


def generate_sparse(rows, rng):
    """Scattered combinations of categories, and a default."""
    cases = {tuple(f"v{rng.randrange(8)}" for _ in range(COLUMNS)): None for _ in range(rows)}
    return list(cases), ["--default", "other"]


def generate_lookup(rows, rng):
    """A row for each value of one column."""
    return [[f"K{i}", *["-"] * (COLUMNS - 1)] for i in range(rows)], []


def generate_keys(rows, rng):
    """Scattered codes with leading zeros. `measure` gives each an outcome of its own."""
    return [[f"{number:08}"] for number in rng.sample(range(10**8), rows)], []


def generate_ladder(rows, rng):
    """First match: rising limits on one column, each with an exception above it."""
    steps = ([f"< {i // 2}", "-" if i % 2 else f"> {rng.randrange(50)}"] for i in range(rows))
    table = [[*step, *["-"] * (COLUMNS - 2)] for step in steps]
    return table, ["--hit-policy", "first", "--default", "other"]


def generate_overlapping(rows, rng):
    """First match: rows that each test five columns, with ranges that overlap at random."""

    def generate_row():
        tested = rng.sample(range(COLUMNS), 5)
        starts = (rng.randrange(1, 90) * TOP // 100 for _ in range(COLUMNS))
        return [
            format_span(low, low + rng.randrange(5, 10) * TOP // 100) if column in tested else "-"
            for column, low in enumerate(starts)
        ]

    return [generate_row() for _ in range(rows)], ["--hit-policy", "first", "--default", "other"]


def generate_pigeonholes(rows, rng):
    """Twelve pigeons in eleven holes: complete, but too hard to prove so. It must be refused."""
    table = [
        [f"h{hole}" if pigeon in pair else "-" for pigeon in range(12)]
        for hole in range(11)
        for pair in combinations(range(12), 2)
    ]
    return table, ["--hit-policy", "first"]


SHAPES = {
    "grid": generate_grid,
    "nested": generate_nested,
    "sparse": generate_sparse,
    "lookup": generate_lookup,
    "ladder": generate_ladder,
    "overlapping": generate_overlapping,
}
FIXED_SHAPES = {"keys": generate_keys, "pigeonholes": generate_pigeonholes}
"""Those that are timed at one size, whatever `--rows` says."""
KEY_COUNT = 100_000


def write_table(path, table, outcomes):
    header = [*(f"c{i}" for i in range(len(table[0]))), "decision"]
    lines = [header, *([*row, outcome] for row, outcome in zip(table, outcomes, strict=True))]
    path.write_text("".join("\t".join(line) + "\n" for line in lines))
    return path


def measure_command(*arguments, stdin="", statuses=(0,)):
    return f"{run([*RULEGEN, *arguments], stdin, statuses)!s:24}"


def measure(name, rows, directory):
    rng = random.Random(rows)
    table, flags = {**SHAPES, **FIXED_SHAPES}[name](rows, rng)
    outcomes = rng.choices(OUTCOMES, k=len(table))
    if name == "keys":
        outcomes = [f"BANK{index}" for index in range(rows)]
    edited = [outcome if rng.random() > 0.01 else "review" for outcome in outcomes]
    files = (
        write_table(directory / "old.tsv", table, outcomes),
        write_table(directory / "new.tsv", table, edited),
    )
    models = [directory / "generated" / f"{file.stem}.model.json" for file in files]
    report = [
        f"{name:12}{len(table):7,}",
        measure_command("build", files[0], "--as", "table", *flags, statuses=(0, 2)),
    ]
    if models[0].exists():
        measure_command("build", files[1], "--as", "table", "--target", "text", *flags)
        report += [
            measure_command("diff", *models, statuses=(1,)),
            measure_command("consult", models[0], stdin="1\n?\n" * COLUMNS),
        ]
    print("   ".join(report), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1500, 15000])
    parser.add_argument("--shapes", nargs="+", choices=[*SHAPES, *FIXED_SHAPES])
    arguments = parser.parse_args()
    print(f"{'shape':12}{'rows':>7}   {'build':24}   {'diff, 1% edited':24}   consult")
    for name in arguments.shapes or [*SHAPES, *FIXED_SHAPES]:
        for rows in arguments.rows if name in SHAPES else [KEY_COUNT]:
            with tempfile.TemporaryDirectory() as directory:
                measure(name, rows, Path(directory))


if __name__ == "__main__":
    main()
