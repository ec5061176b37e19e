"""python -m tests.benchmarks.compiled LANGUAGE loan|order|tree [TABLE]"""

import json
import random
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pandas as pd

import rulegen
from rulegen.render.sheets.custom_context import build_template_context
from tests.benchmarks import peers
from tests.benchmarks.compiled import LANGUAGES
from tests.benchmarks.documents import SPEC as ORDER_SPEC
from tests.benchmarks.documents import generate_orders
from tests.helpers import RULES

DOCUMENT_COUNT = 2000


def time_tree(language, directory, path):
    """The peer has as many leaves. It checks nothing, and takes only the columns in use."""
    model = rulegen.build(path, directory, name="learned", targets=[language.TARGET]).model
    statements = build_template_context(model)["statements"]
    table = pd.read_csv(path, sep="\t")
    table = table[[*(name for name in table.columns if name in model.by_name), table.columns[-1]]]
    table.to_csv(used := directory / "used.tsv", sep="\t", index=False)
    tree = peers.fit_sklearn_tree(used, max_leaf_nodes=sum(x.kind == "return" for x in statements))
    features = [(*name.split("_"), None)[:2] for name in tree.feature_names_in_]
    table.head(DOCUMENT_COUNT).to_json(directory / "documents.json", orient="records")
    return language.time_tree(tree, features, directory)


def time_loan(language, directory):
    rulegen.build(RULES / "loan.yaml", directory, targets=[language.TARGET])
    generator = random.Random(0)
    documents = [
        {
            "fraud": generator.random() < 0.05,
            "age": generator.randint(16, 80),
            "score": generator.randint(400, 850) if generator.random() < 0.9 else None,
            "debt": generator.randint(0, 60) / 100,
            "job": generator.choice(["salaried", "self-employed", "retired", "none"]),
        }
        for _ in range(DOCUMENT_COUNT)
    ]
    (directory / "documents.json").write_text(json.dumps(documents))
    return language.time_loan(directory)


def time_order(language, directory):
    rulegen.build(ORDER_SPEC, directory, targets=[language.TARGET])
    (directory / "documents.json").write_text(json.dumps(generate_orders(100, random.Random(0))))
    return language.time_order(directory)


if __name__ == "__main__":
    module = import_module(f"{__package__}.{LANGUAGES[sys.argv[1]]}")
    measure = {"loan": time_loan, "order": time_order, "tree": time_tree}[sys.argv[2]]
    with tempfile.TemporaryDirectory() as scratch:
        print(*measure(module, Path(scratch), *sys.argv[3:]))
