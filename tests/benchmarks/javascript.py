"""python -m tests.benchmarks.javascript table|order SEED

Prints the seconds per call of the JavaScript module, and of zen-engine's Node package, which must
be on the NODE_PATH. The models are those on which the Python module meets zen-engine.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import rulegen
from tests.benchmarks import documents, in_process


def prepare_table(directory, seed):
    graph, records = in_process.prepare_zen_table(path := directory / "fifty.tsv")
    return rulegen.train(path, kind="table"), graph, records


def prepare_order(directory, seed):
    orders = documents.generate_orders(200, random.Random(seed))
    return rulegen.train(documents.SPEC), documents.build_zen_graph(), orders


if __name__ == "__main__":
    prepare = {"table": prepare_table, "order": prepare_order}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as scratch:
        model, graph, records = prepare(Path(scratch), int(sys.argv[2]))
        files = rulegen.build(model, Path(scratch, "built"), targets=["javascript"]).files
        module = next(path for path in files if path.suffix == ".mjs")
        race = {"graph": json.loads(graph), "records": records, "outcome": model.final[0]}
        command = ["node", Path(__file__).with_name("race.mjs"), module.as_uri()]
        subprocess.run(command, input=json.dumps(race), text=True, check=True)
