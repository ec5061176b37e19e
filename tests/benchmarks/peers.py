"""The peers' scripts, each run as a whole process: `python -m tests.benchmarks.peers NAME ...`."""

import pickle
import sys
from pathlib import Path

import pandas as pd


def fit_sklearn_tree(path, **settings):
    from sklearn.tree import DecisionTreeClassifier

    table = pd.read_csv(path, sep="\t")
    encoded = pd.get_dummies(table.iloc[:, :-1])
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0, **settings)
    return tree.fit(encoded, table.iloc[:, -1])


def build_with_sklearn(path, out):
    """Fit a depth-10 tree, and write its code and its text."""
    import m2cgen
    from sklearn.tree import export_text

    tree = fit_sklearn_tree(path, max_depth=10)
    Path(f"{out}.py").write_text(m2cgen.export_to_python(tree))
    Path(f"{out}.txt").write_text(export_text(tree, feature_names=list(tree.feature_names_in_)))


def train_lightgbm_tree(table, **more):
    import lightgbm

    settings = {"objective": "binary", "max_depth": 10, "num_leaves": 1024, "verbose": -1}
    data = lightgbm.Dataset(table.iloc[:, :-1], table.iloc[:, -1].cat.codes)
    return lightgbm.train(settings | more, data, num_boost_round=1)


def with_categories(path):
    table = pd.read_csv(path, sep="\t")
    texts = table.select_dtypes(exclude="number").columns
    return table.astype(dict.fromkeys(texts, "category"))


def build_with_lightgbm(path):
    """Read the table, and train one depth-10 tree."""
    train_lightgbm_tree(with_categories(path))


def save_sklearn_tree(path, out):
    Path(out).write_bytes(pickle.dumps(fit_sklearn_tree(path, max_depth=10)))


def classify_with_sklearn(saved, path, out):
    """Add a saved tree's predictions to each row of a file."""
    tree, table = pickle.loads(Path(saved).read_bytes()), pd.read_csv(path, sep="\t")
    encoded = pd.get_dummies(table.iloc[:, :-1])
    table["decided"] = tree.predict(encoded.reindex(columns=tree.feature_names_in_, fill_value=0))
    table.to_csv(out, sep="\t", index=False)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
