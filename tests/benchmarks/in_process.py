"""The races that are run inside one process. Each prints rulegen's seconds and the peer's."""

import csv
import json
import math
import random
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import rulegen
from rulegen.frontend import read_spec
from rulegen.learn.dataset.bins import bin_cases
from rulegen.learn.dataset.collapsing import collapse_examples
from rulegen.learn.engine import Engine
from rulegen.learn.trees.grower import Grower, make_unpruned_params
from rulegen.render.sheets.custom_context import build_template_context
from rulegen.threads import get_thread_count
from tests.benchmarks import documents, peers, tables
from tests.helpers import import_file


def compare_calls(ours, theirs, repeats):
    """Return the median time of each of two calls, made in turn."""
    times = [], []
    for _ in range(repeats + 1):
        for call, durations in zip((ours, theirs), times, strict=True):
            start = time.perf_counter()
            call()
            durations.append(time.perf_counter() - start)
    return [sorted(durations[1:])[repeats // 2] for durations in times]


def measure_per_record(ours, theirs, records):
    calls = (lambda f=f: list(map(f, records)) for f in (ours, theirs))
    return [seconds / len(records) for seconds in compare_calls(*calls, repeats=21)]


def build_module(path, **keys):
    built = rulegen.build(path, Path(path).with_suffix(""), targets=["python"], **keys)
    return built.model, import_file(built.files[0])


def compare_growth(path):
    """Both sides start from typed columns in memory, and have every core and as many bins."""
    spec = read_spec(path, max_depth=10)
    engine, table = Engine(get_thread_count()), peers.with_categories(path)

    def grow_tree():
        cases, _ = collapse_examples(spec, spec.data, engine)
        bins = bin_cases(cases, engine, exact=False)
        Grower(bins, engine).grow(cases.rows, make_unpruned_params(bins, spec.settings))

    return compare_calls(grow_tree, lambda: peers.train_lightgbm_tree(table, max_bin=63), repeats=5)


def compare_with_m2cgen(path, encoding):
    """The peer checks nothing. It one-hot encodes by comparing, or by the quicker lookup."""
    import m2cgen

    model, module = build_module(path)
    leaves = sum(
        statement.kind == "return" for statement in build_template_context(model)["statements"]
    )
    tree, table = peers.fit_sklearn_tree(path, max_leaf_nodes=leaves), pd.read_csv(path, sep="\t")
    position = {name: i for i, name in enumerate(tree.feature_names_in_)}
    numbers = [name for name in table.columns[:-1] if name in position]
    slots = {
        name: {value: position[f"{name}_{value}"] for value in table[name].unique()}
        for name in table.columns[:-1]
        if name not in position
    }
    compared = encoding == "comparing"
    hot = [f"row[{n!r}] == {v!r}" if compared else "0.0" for n in slots for v in sorted(slots[n])]
    cells = [f"row[{name!r}]" for name in numbers] + hot
    names = {"LABELS": list(tree.classes_), **{f"SLOTS_{name}": slots[name] for name in slots}}
    source = [
        m2cgen.export_to_python(tree),
        "def classify(row):",
        f"    x = [{', '.join(cells)}]",
        *(f"    x[SLOTS_{name}[row[{name!r}]]] = 1.0" for name in slots if not compared),
        "    scores = score(x)",
        "    return LABELS[scores.index(max(scores))]",
    ]
    exec("\n".join(source), names)
    records = json.loads(table.head(2000).to_json(orient="records"))
    assert list(map(names["classify"], records)) == list(
        tree.predict(pd.get_dummies(table.iloc[:, :-1]).head(2000))
    )
    return measure_per_record(module.classify, names["classify"], records)


def compare_audit_with_zen(module, graph, records):
    """Time `decide_json` beside zen-engine with its trace on, which names the rules as well.

    Each side discards its result, as a service does once it has sent it.
    """

    def decide_json(record):
        module.decide_json(record)

    def evaluate_with_trace(record):
        graph.evaluate(record, {"trace": True})

    assert graph.evaluate(records[0], {"trace": True})["trace"]
    return measure_per_record(decide_json, evaluate_with_trace, records)


def prepare_zen_table(path):
    """Write a table of 50 rows to `path`. Return it as zen-engine's graph, and some records."""
    rng = random.Random(0)
    rows, _ = tables.generate_nested(50, rng)
    tables.write_table(Path(path), rows, [rng.choice(tables.OUTCOMES) for _ in rows])
    header, *rows = csv.reader(Path(path).read_text().splitlines(), delimiter="\t")
    fields = [{"id": name, "name": name, "field": name} for name in header]
    rules = [
        {"_id": str(i), **{n: "" if c == "-" else c for n, c in zip(header, row, strict=True)}}
        | {header[-1]: f'"{row[-1]}"'}
        for i, row in enumerate(rows)
    ]
    content = {"hitPolicy": "first", "inputs": fields[:-1], "outputs": fields[-1:], "rules": rules}
    kinds = {"in": "inputNode", "table": "decisionTableNode", "out": "outputNode"}
    nodes = [{"id": name, "name": name, "type": kind} for name, kind in kinds.items()]
    nodes[1]["content"] = content
    links = [("in", "table"), ("table", "out")]
    edges = [{"id": a, "sourceId": a, "targetId": b} for a, b in links]
    records = [{name: rng.randrange(tables.TOP) for name in header[:-1]} for _ in range(500)]
    return json.dumps({"nodes": nodes, "edges": edges}), records


def compare_table_with_zen(path, function="classify"):
    import zen

    graph, records = prepare_zen_table(path)
    model, module = build_module(path, kind="table")
    decision, outcome = zen.ZenEngine().create_decision(graph), model.final[0]

    def classify(record):
        return decision.evaluate(record)["result"][outcome]

    assert list(map(classify, records)) == list(map(module.classify, records))
    if function == "decide_json":
        return compare_audit_with_zen(module, decision, records)
    return measure_per_record(module.classify, classify, records)


def compare_policy_with_zen(seed):
    from tests.benchmarks import policies

    rng = random.Random(int(seed))
    decisions = policies.generate_policy(20, 1000, rng)
    with tempfile.TemporaryDirectory() as directory:
        model = rulegen.train(policies.write_policy(decisions, Path(directory)))
    return policies.compare_with_zen(decisions, model, rng)


def compare_order(peer, seed):
    return measure_per_record(*documents.prepare_race(peer, int(seed)))


def compare_order_audit(seed):
    import zen

    graph = zen.ZenEngine().create_decision(documents.build_zen_graph())
    module = documents.build_module()
    orders = documents.generate_orders(200, random.Random(int(seed)))
    for order in orders:
        total = module.decide_json(order)["outcome"]["total"]
        assert math.isclose(total, graph.evaluate(order)["result"]["total"], abs_tol=1e-9)
    return compare_audit_with_zen(module, graph, orders)


if __name__ == "__main__":
    print(*globals()[sys.argv[1]](*sys.argv[2:]))
