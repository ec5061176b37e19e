"""Writes hand-written inputs for the scaling benchmark: policies, and tables in each layout."""

import csv
import random
import sys
from pathlib import Path

import yaml

from tests.benchmarks import policies


def write_policies(directory, size, rng):
    """Ten decisions, some cases for them, and a copy in which one row is edited."""
    decisions = policies.generate_policy(10, size, rng)
    for name in ("old", "new"):
        (directory / name).mkdir()
        spec = policies.write_policy(decisions, directory / name)
        decisions["f1"][2][0][-1] = "d"
    keys = yaml.safe_load(spec.read_text())
    numbers = [name for name in keys["attributes"] if name != "segment"]
    cases = (
        [rng.choice(policies.GRADES), *(rng.randrange(1001) for _ in numbers)]
        for _ in range(100 * size)
    )
    save(directory / "cases.csv", [["segment", *numbers], *cases])


def write_rate_tables(directory, size, rng):
    """One rate card as rows, as columns and as a matrix. The price rises with the weight."""
    zones, bands = [f"z{i}" for i in range(20)], policies.generate_bands(size // 20, 100_000, rng)
    prices = [[f"{10 * i + rng.random() * 9:.2f}" for _ in zones] for i in range(len(bands))]
    lines = list(zip(bands, prices, strict=True))
    save(directory / "matrix.csv", [["weight", *zones], *([band, *row] for band, row in lines)])
    rows = [["weight", "zone", "price"]]
    rows += ([band, *cell] for band, row in lines for cell in zip(zones, row, strict=True))
    save(directory / "rows.csv", rows)
    save(directory / "columns.csv", zip(*rows, strict=True))
    save(
        directory / "edited.csv",
        [[*row[:2], "0.01"] if i % 100 == 1 else row for i, row in enumerate(rows)],
    )
    require = [{"higher": "weight", "never_lowers": "price"}]
    require += [{"when": {"zone": zone}, "then": {"price": ">= 0"}} for zone in zones[:9]]
    (directory / "required.yaml").write_text(
        yaml.safe_dump({"table": "rows.csv", "require": require})
    )


def save(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    (directory := Path(sys.argv[1])).mkdir()
    for make in (write_policies, write_rate_tables):
        make(directory, int(sys.argv[2]), random.Random(sys.argv[3]))
