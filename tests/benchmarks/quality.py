"""Accuracy and size of learned rules on public tables, by five-fold cross-validation.

python -m tests.benchmarks.quality [--further] [--method M] [--seed N] [--undeclared] [TABLE ...]
"""

import argparse
import random
from statistics import fmean, geometric_mean

import rulegen
from rulegen.render.sheets.sections.quality import measure_size
from tests.benchmarks.quality_tables import FURTHER, MAIN

FOLDS = 5


def split_folds(labels, seed):
    """Shuffle the rows, sort them by label, and deal them in turn."""
    order = list(range(len(labels)))
    random.Random(seed).shuffle(order)
    order.sort(key=labels.__getitem__)
    return [set(order[fold::FOLDS]) for fold in range(FOLDS)]


def measure(kinds, rows, method, seed, declared=True):
    """Return the folds' mean accuracy, balanced accuracy, rules, conditions and named values."""
    types = {f"a{i:02}": {"n": "number", "c": "category"}[kind] for i, kind in enumerate(kinds)}
    records = [
        {
            name: float(cell) if cell and type == "number" else cell
            for (name, type), cell in zip(types.items(), row, strict=False)
        }
        | {"outcome": f"is {row[-1]}"}
        for row in rows
    ]
    keys = {"attributes": {name: {"type": type} for name, type in types.items()}}
    if not declared:  # The columns are screened. The prefix keeps numeric codes categorical.
        keys = {}
        for record in records:
            for name, type in types.items():
                if type == "category" and record[name] is not None:
                    record[name] = f"is {record[name]}"
    results = []
    for test_indexes in split_folds([row[-1] for row in rows], seed):
        train_records = [record for i, record in enumerate(records) if i not in test_indexes]
        model = rulegen.train(
            train_records, kind="examples", method=method, unknown="blank", **keys
        )
        scores = rulegen.evaluate(model, [records[i] for i in test_indexes])
        size = measure_size(model.rulesets[0])
        results.append((scores.accuracy, scores.balanced_accuracy, *size.values()))
    return [fmean(column) for column in zip(*results, strict=True)]


def show(name, accuracy, balanced, rules, conditions, values):
    size = f"{rules:9.1f}{conditions:12.1f}{values:9.1f}"
    print(f"{name:14}{accuracy:9.2%}{balanced:10.2%}{size}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--further", action="store_true", help="the second set of tables")
    parser.add_argument("--method", default="compact")
    parser.add_argument("--seed", type=int, default=0, help="of the shuffle before dealing folds")
    parser.add_argument("--undeclared", action="store_true", help="declare no attribute")
    options = parser.parse_args()
    print(f"{'table':14}{'accuracy':>9}{'balanced':>10}{'rules':>9}{'conditions':>12}{'values':>9}")
    results = []
    for name in options.tables or sorted(FURTHER if options.further else MAIN):
        kinds, rows = (MAIN | FURTHER)[name]()
        results.append(measure(kinds, rows, options.method, options.seed, not options.undeclared))
        show(name, *results[-1])
    accuracies, balanced, *sizes = zip(*results, strict=True)
    typical = (geometric_mean(max(size, 1) for size in column) for column in sizes)
    show("mean", fmean(accuracies), fmean(balanced), *typical)


if __name__ == "__main__":
    main()
