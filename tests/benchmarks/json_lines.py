"""JSON Lines to classify, flat and with lists, and the Python loop that `classify` is raced with.

python -m tests.benchmarks.json_lines write_inputs KIND PATH ROW_COUNT SEED
python -m tests.benchmarks.json_lines classify_in_loop MODULE SOURCE TARGET
"""

import json
import random
import runpy
import sys
from pathlib import Path

lazy import rulegen
lazy from tests.benchmarks import documents
lazy from tests.helpers import RULES


def generate_application(number, rng):
    return {
        "id": f"A{number:07}",
        "fraud": rng.random() < 0.02,
        "age": rng.randint(16, 90),
        "score": rng.randint(300, 850) if rng.random() < 0.9 else None,
        "debt": rng.randrange(1000) / 1000,
        "job": rng.choice(["salaried", "self-employed", "retired", "none"]),
    }


def generate_order(number, rng):
    lines = [documents.generate_line(rng) for _ in range(rng.randint(1, 9))]
    return {"id": number, "customer": {"tier": rng.choice(["basic", "gold"])}, "lines": lines}


def write_inputs(kind, path, row_count, seed):
    """Write rows of the `kind` "loan" or "order" to `path`, and build their model beside it."""
    rng = random.Random(int(seed))
    spec, generate_row = {
        "loan": (RULES / "loan.yaml", generate_application),
        "order": (documents.SPEC, generate_order),
    }[kind]
    rulegen.build(spec, Path(path).parent, targets=["python"])
    with open(path, "w") as file:
        file.writelines(json.dumps(generate_row(n, rng)) + "\n" for n in range(int(row_count)))


def classify_in_loop(module, source, target):
    classify = runpy.run_path(module)["classify"]
    with open(source) as lines, open(target, "w") as file:
        for line in lines:
            row = json.loads(line)
            row["outcome"] = classify(row)
            file.write(json.dumps(row) + "\n")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
