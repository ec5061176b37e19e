"""Writes specs and cases for the scaling benchmark, each of which grows in one direction.

python -m tests.benchmarks.specs DIRECTORY SCALE SEED
"""

import json
import random
import sys
from datetime import date, timedelta
from pathlib import Path

import yaml

from tests.benchmarks import documents, json_lines
from tests.benchmarks.written import save

COUNT = {"type": "integer", "min": 0, "max": 1000}


def save_spec(path, **keys):
    path.write_text(yaml.safe_dump(keys, sort_keys=False, default_flow_style=None))


def save_json_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_lookups(directory, scale, rng):
    """Scattered keys with an outcome each, and a copy in which one row is edited."""
    keys = rng.sample(range(10**8), 2000 * scale)
    rows = [["code", "bank"], *([f"{key:08}", f"BANK{i}"] for i, key in enumerate(keys))]
    save(directory / "keys.csv", rows)
    save(directory / "edited_keys.csv", [*rows[:-1], [rows[-1][0], "other"]])


def write_rates(directory, scale, rng):
    """Prices by effective date for each product, and ten marginal brackets for each region."""
    days = [date(2020, 1, 1) + timedelta(30 * month) for month in range(20)]
    prices = ([f"p{i}", d, rng.randrange(9999) / 100] for i in range(25 * scale) for d in days)
    save(directory / "dated.csv", [["product", "effective", "price"], *prices])
    ranges = {"day": {"from": "effective"}}
    save_spec(directory / "dated.yaml", table="dated.csv", ranges=ranges, gaps="allow")
    brackets = [["region", "income", "rate"]]
    for region in range(10 * scale):
        ends = sorted(rng.sample(range(1, 500_000), 9))
        cells = [*(f"[{a}..{b})" for a, b in zip([0, *ends], ends, strict=False)), f">= {ends[-1]}"]
        brackets += ([f"r{region}", cell, f"{4 * i}%"] for i, cell in enumerate(cells))
    save_spec(
        directory / "brackets.yaml",
        attributes={"income": {"type": "number", "min": 0, "places": 2}},
        decisions={"tax": {"marginal": "income", "places": 2, "table": brackets}},
    )


def write_chain(directory, scale, rng):
    """Formulas and small tables, each of which uses the one before, and a copy with one edit."""
    decisions = {"d0": "x + y"}
    for i in range(1, 100 * scale):
        previous, limit = f"d{i - 1}", rng.randrange(2, 1000)
        table = [[previous, f"d{i}"], [f"< {limit}", 1], [f">= {limit}", 2000]]
        decisions[f"d{i}"] = (
            f"if {previous} > {limit} then x + 1 else y" if i % 3 else {"table": table}
        )
    inputs = {"x": COUNT, "y": dict(COUNT)}
    save_spec(directory / "chain.yaml", attributes=inputs, decisions=decisions)
    edited = decisions | {f"d{len(decisions) - 2}": "x"}
    save_spec(directory / "edited_chain.yaml", attributes=inputs, decisions=edited)
    (directory / "chain.json").write_text(json.dumps({"x": 400, "y": 700}))


def write_wide_policy(directory, scale, rng):
    """A record of many fields, with a function and a decision for each field."""
    names = [f"f{i}" for i in range(30 * scale)]
    functions = {
        f"scale_{name}": {"parameters": {"v": "number"}, "formula": f"v * {rng.randrange(2, 99)}"}
        for name in names
    }
    decisions = {f"scaled_{name}": f"scale_{name}(form.{name})" for name in names}
    save_spec(
        directory / "wide.yaml",
        attributes={"form": {"fields": {name: dict(COUNT) for name in names}}},
        functions=functions,
        decisions=decisions,
        outcome=[*decisions],
    )


def write_documents(directory, scale, rng):
    """Many short orders, one long order, and a list that is grouped by many distinct values."""
    lines = documents.SPEC["attributes"]["lines"] | {"max_items": 100_000}
    attributes = documents.SPEC["attributes"] | {"lines": lines}
    save_spec(directory / "order.yaml", **documents.SPEC | {"attributes": attributes})
    orders = [json_lines.generate_order(index, rng) for index in range(20_000 * scale)]
    save_json_lines(directory / "orders.jsonl", orders)
    cases = (order | {"total": documents.decide_by_hand(order)} for order in orders[: 1000 * scale])
    save_json_lines(directory / "cases.jsonl", cases)
    items = [documents.generate_line(rng) for _ in range(1000 * scale)]
    (directory / "order.json").write_text(
        json.dumps({"customer": {"tier": "basic"}, "lines": items})
    )
    largest = "max(for p in distinct values(lines.price) return sum(lines[price = p].quantity))"
    save_spec(directory / "groups.yaml", attributes=attributes, decisions={"largest": largest})


if __name__ == "__main__":
    (directory := Path(sys.argv[1])).mkdir()
    for write in (write_lookups, write_rates, write_chain, write_wide_policy, write_documents):
        write(directory, int(sys.argv[2]), random.Random(sys.argv[3]))
