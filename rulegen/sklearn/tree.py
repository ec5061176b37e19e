"""Imports a fitted scikit-learn tree, with the names and the counts of its samples."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from rulegen.datatypes.attribute import to_builtin
from rulegen.driver.public_model import PublicModel
from rulegen.runtime.vector.row_routing import Array
from rulegen.sklearn.samples import make_unique_name, to_label
from rulegen.sklearn.tree_nodes import TreeImporter


def import_tree(estimator: Any, X: Any = None, y: Any = None) -> PublicModel:
    """Return a Model that decides as the fitted scikit-learn tree `estimator` does.

    `X` and `y` are its training samples. Without them, the rules count samples by their weights.
    """
    if not isinstance(estimator, DecisionTreeClassifier):
        raise TypeError(
            f"estimator must be a DecisionTreeClassifier, not {type(estimator).__name__}"
        )
    check_is_fitted(estimator)
    if estimator.n_outputs_ > 1:
        raise ValueError(f"estimator has {estimator.n_outputs_} outputs, and must have one")
    default_names = [f"x{i}" for i in range(estimator.n_features_in_)]
    if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
        default_names = [*X.columns]  # The estimator may have been fitted on the array of `X`.
    names = [*map(str, getattr(estimator, "feature_names_in_", default_names))]
    tree, labels = estimator.tree_, [*map(to_label, estimator.classes_)]
    scale = tree.n_node_samples[0] / tree.weighted_n_node_samples[0]
    counts = (tree.value[:, 0] * tree.weighted_n_node_samples[:, None] * scale).round(6)
    columns, paths = {}, None
    if X is not None:
        leaves, paths = estimator.apply(X), estimator.decision_path(X).tocsc()
        cells = [X[name] for name in X.columns] if hasattr(X, "columns") else np.asarray(X).T
        columns = dict(zip(names, map(_read_column, cells), strict=True))
    if X is not None and y is not None:
        check_consistent_length(X, y)
        given, indexes = np.unique(column_or_1d(y), return_inverse=True)
        if unknown := [label for label in map(to_label, given) if label not in labels]:
            raise ValueError(f"y has {unknown[0]!r}, which is not a class of estimator")
        counts[:] = 0
        classes = np.array([labels.index(to_label(label)) for label in given])
        np.add.at(counts, (leaves, classes[indexes]), 1)
    outcome = y.name if isinstance(getattr(y, "name", None), str) else "outcome"
    importer = TreeImporter(estimator, names, columns, counts, paths)
    model = importer.build_model("tree_rules", make_unique_name(outcome, names), labels)
    return PublicModel.from_model(model)


def _read_column(cells: Any) -> Array:
    """Return `cells` as an array. One of objects has None for each blank."""
    column = np.asarray(cells)
    return np.array([*map(to_builtin, column)], object) if column.dtype == object else column
