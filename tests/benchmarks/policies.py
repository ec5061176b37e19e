"""Times the build of made-up policies, their module beside zen-engine, and some requirements.

python -m tests.benchmarks.policies [--seed N]
"""

import argparse
import json
import random
import shutil
import tempfile
from itertools import pairwise, product
from pathlib import Path

import yaml

import rulegen
from tests.benchmarks.harness import RULEGEN, run_alternately
from tests.benchmarks.in_process import measure_per_record
from tests.helpers import RULES, import_file

GRADES = ["a", "b", "c", "d"]


def generate_bands(count, top, rng):
    """Return cells that cover every number, with their limits between 0 and `top`."""
    cuts = sorted(rng.sample(range(1, top), count - 1))
    return [f"< {cuts[0]}", *(f"[{a}..{b})" for a, b in pairwise(cuts)), f">= {cuts[-1]}"]


def generate_policy(decisions, rows, rng):
    """Return groups of five decisions: a ratio, a grade, points, reasons and another grade.

    Each group's tables have about a quarter of its rows each, and test what earlier ones give.
    """
    entries, size, previous_grade = {}, rows * 5 // decisions // 4, "segment"
    for group in range(decisions // 5):
        x, y, z, w = (f"x{4 * group + i}" for i in range(4))
        ratio, grade, points, reasons, final = (f"{prefix}{group}" for prefix in "rgpwf")
        entries[ratio] = f"100 * {x} / ({x} + {y} + 1)"
        grid = product(
            generate_bands(4, 100, rng), generate_bands(-(-size // 16), 1000, rng), GRADES
        )
        entries[grade] = (
            "any",
            [ratio, z, previous_grade],
            [[*row, GRADES[(i + i // 4) % 4]] for i, row in enumerate(grid)],
        )
        scales = [
            (i, cell) for i in range(3) for cell in generate_bands((size - 4) // 3, 1000, rng)
        ]
        scored = [["-"] * i + [cell] + ["-"] * (3 - i) + [rng.randrange(10)] for i, cell in scales]
        scored += [["-", "-", "-", value, 3 * i] for i, value in enumerate(GRADES)]
        entries[points] = "sum", [x, y, w, grade], scored
        limits = ((rng.randrange(900), rng.randrange(900)) for _ in range(size))
        flagged = [
            [f"[{a}..{a + 99}]", f"> {b}", rng.choice(GRADES), f"why{a % 9}"] for a, b in limits
        ]
        entries[reasons] = "collect", [z, w, grade], flagged
        grid = product(["< 15", "[15..20)", ">= 20"], generate_bands(-(-size // 3), 1000, rng))
        last = [[*row, GRADES[i % 4]] for i, row in enumerate(grid)]
        entries[previous_grade := final] = "any", [points, z], last
    return entries


def write_policy(decisions, directory):
    entries = {}
    for name, decision in decisions.items():
        entries[name] = decision
        if not isinstance(decision, str):
            hit_policy, columns, rows = decision
            lines = ("\t".join(map(str, row)) + "\n" for row in [[*columns, name], *rows])
            (directory / f"{name}.tsv").write_text("".join(lines))
            entries[name] = {"table": f"{name}.tsv", "hit_policy": hit_policy}
    inputs = {
        f"x{i}": {"type": "integer", "min": 0, "max": 1000} for i in range(len(decisions) * 4 // 5)
    }
    spec = {"attributes": inputs | {"segment": GRADES}, "decisions": entries}
    (path := directory / "made_up.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    return path


def build_zen_graph(decisions):
    """Return the same decisions as a chain of zen-engine's nodes, each passing on what it got."""
    nodes = [{"type": "inputNode"}]

    def add_formula(name, text):
        content = {"passThrough": True, "expressions": [{"id": name, "key": name, "value": text}]}
        nodes.append({"type": "expressionNode", "content": content})

    def quote_cell(cell):
        return "" if cell == "-" else json.dumps(cell) if str(cell)[0].isalpha() else str(cell)

    for name, decision in decisions.items():
        if isinstance(decision, str):
            add_formula(name, decision)
            continue
        hit_policy, columns, rows = decision
        *inputs, output = (
            {"id": column, "name": column, "field": column} for column in [*columns, name]
        )
        rules = [
            {"_id": str(i), **dict(zip([*columns, name], map(quote_cell, row), strict=True))}
            for i, row in enumerate(rows)
        ]
        content = {"passThrough": True, "inputs": inputs, "outputs": [output], "rules": rules}
        content |= (
            {"hitPolicy": "first"}
            if hit_policy == "any"
            else {"hitPolicy": "collect", "outputPath": f"{name}s"}
        )
        nodes.append({"type": "decisionTableNode", "content": content})
        if hit_policy == "sum":
            add_formula(name, f"sum(map({name}s, #.{name}))")
    nodes = [
        {"id": str(i), "name": f"n{i}", **n} for i, n in enumerate([*nodes, {"type": "outputNode"}])
    ]
    edges = [{"id": a["id"], "sourceId": a["id"], "targetId": b["id"]} for a, b in pairwise(nodes)]
    return json.dumps({"nodes": nodes, "edges": edges})


def compare_with_zen(decisions, subject, rng):
    import zen

    graph = zen.ZenEngine().create_decision(build_zen_graph(decisions))

    def classify(record):
        return graph.evaluate(record)["result"]

    records = [
        {
            "segment": rng.choice(GRADES),
            **{f"x{i}": rng.randrange(1001) for i in range(len(decisions) * 4 // 5)},
        }
        for _ in range(200)
    ]
    for record in records:
        theirs = classify(record)
        for name, ours in subject.classify(record)._asdict().items():
            listed = isinstance(ours, tuple)
            assert ours == (tuple(x[name] for x in theirs[f"{name}s"]) if listed else theirs[name])
    return measure_per_record(subject.classify, classify, records)


def measure_lending():
    with tempfile.TemporaryDirectory() as directory:
        spec = yaml.load((RULES / "lending.yaml").read_text("utf-8"), yaml.BaseLoader)
        shutil.copytree(RULES / "lending", Path(directory, "lending"))
        Path(directory, "with.yaml").write_text(yaml.dump(spec, sort_keys=False), "utf-8")
        count = len(spec.pop("require"))
        Path(directory, "without.yaml").write_text(yaml.dump(spec, sort_keys=False), "utf-8")
        builds = [[*RULEGEN, "build", Path(directory, f"{n}.yaml")] for n in ("with", "without")]
        proving, plain = run_alternately(builds, 5)
        print(f"build the lending example with {count} requirements: {proving}; without: {plain}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = random.Random(parser.parse_args().seed)
    measure_lending()
    for count, rows in ((20, 1000), (200, 10_000), (20, 10_000)):
        with tempfile.TemporaryDirectory() as directory:
            decisions = generate_policy(count, rows, rng)
            (cost,) = run_alternately(
                [[*RULEGEN, "build", write_policy(decisions, Path(directory))]], 3
            )
            rows = sum(
                len(decision[2]) for decision in decisions.values() if not isinstance(decision, str)
            )
            print(f"build {count} decisions and {rows:,} rows: {cost}", flush=True)
            if rows < 2000:
                module = import_file(Path(directory, "generated", "made_up.py"))
                model = rulegen.load(Path(directory, "generated", "made_up.model.json"))
                for name, subject in {"module": module, "model": model}.items():
                    ours, theirs = compare_with_zen(decisions, subject, rng)
                    print(f"{name}: {ours * 1e6:.1f} µs, {theirs / ours:.1f} times zen's speed")


if __name__ == "__main__":
    main()
