"""An imported scikit-learn tree must decide as the estimator does."""

import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import rulegen
from rulegen.sklearn import import_tree


def classify_rows(classify, frame):
    return [classify(row) for row in frame.to_dict("records")]


def draw_samples(size, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "rate": rng.normal(size=size).round(2),
            "amount": rng.lognormal(12, 3, size),
            "count": rng.integers(0, 6, size),
            "sparse": np.where(rng.random(size) < 0.3, np.nan, rng.random(size)),
            "member": rng.random(size) < 0.5,
        }
    )
    score = frame.rate + frame["sparse"].isna() + frame.member + rng.normal(size=size)
    return frame, pd.Series(np.digitize(score, [0, 1.5]) * 10, name="grade")


@pytest.mark.parametrize("has_samples", [True, False])
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
def test_the_shipped_module_decides_as_the_estimator_at_every_threshold(
    kind, has_samples, tmp_path
):
    X, y = draw_samples(200)
    X = X if has_samples else X.astype({"member": int})
    estimator = kind(random_state=0, class_weight={0: 2}).fit(X, y)
    model = import_tree(estimator, X, y) if has_samples else import_tree(estimator)
    rulegen.build(model, tmp_path, targets=["python", "text"])
    probes, paths = [X], estimator.decision_path(X).tocsc()
    for node, (feature, threshold) in enumerate(
        zip(estimator.tree_.feature, estimator.tree_.threshold, strict=True)
    ):
        if 0 <= feature < 4 and np.isfinite(threshold):
            near = np.float32(threshold)
            near = [np.nextafter(near, np.float32(end)) for end in (-np.inf, near, np.inf)]
            values = [*map(float, near), *(float(str(value)) for value in near), np.nan]
            rows = X.iloc[[paths[:, node].indices[0]] * len(values)]
            probes.append(rows.assign(**{X.columns[feature]: values}))
    probes = pd.concat(probes)
    expected = estimator.predict(probes).tolist()
    assert classify_rows(runpy.run_path(tmp_path / "tree_rules.py")["classify"], probes) == expected
    assert (
        classify_rows(rulegen.load(tmp_path / "tree_rules.model.json").classify, probes) == expected
    )


def test_limits_are_short_and_rules_count_the_samples():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X = X[["petal length (cm)"]]
    estimator = DecisionTreeClassifier(max_depth=3).fit(X, y)
    assert estimator.tree_.threshold[0] != 2.45
    model = import_tree(estimator, X, y)
    assert model.rules[0].condition_texts == ("petal length (cm) is below 2.45",)
    assert len(model.rules) == 3 < estimator.get_n_leaves()
    assert sum(rule.correct for rule in model.rules) == (estimator.predict(X) == y).sum()
    assert [(r.support, r.correct) for r in import_tree(estimator).rules] == [
        (r.support, r.correct) for r in model.rules
    ]


def test_a_sample_between_two_float32_values_keeps_its_side():
    X = np.array([[1 + step * 2.0**-26] for step in range(80)])
    estimator = DecisionTreeClassifier().fit(X, X[:, 0] > X[40, 0])
    model = import_tree(estimator, X)
    assert [model.classify({"x0": x}) for (x,) in X] == estimator.predict(X).tolist()


def test_categorical_features_keep_their_values_and_the_route_of_unseen_ones(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"job": rng.choice(["a", "A", " b", "c"], 300), "zone": rng.choice([3, 7, 9], 300)}
    )
    y = X.job.isin(["A", "c"]) ^ (X.zone == 7)
    estimator = DecisionTreeClassifier(categorical_features=["job", "zone"]).fit(X, y)
    rulegen.build(import_tree(estimator), tmp_path, targets=["python"])
    grid = pd.MultiIndex.from_product(
        [["a", "A", " b", "b", "c", np.nan], [3, 5, 7, 9]], names=X.columns
    )
    rows = grid.to_frame(index=False)
    classify = runpy.run_path(tmp_path / "tree_rules.py")["classify"]
    assert classify_rows(classify, rows) == estimator.predict(rows).tolist()


def test_other_estimators_are_refused():
    X, y = draw_samples(30)
    for estimator in (RandomForestClassifier(2).fit(X, y), DecisionTreeRegressor().fit(X, y)):
        with pytest.raises(TypeError, match="DecisionTreeClassifier"):
            import_tree(estimator)
    with pytest.raises(NotFittedError):
        import_tree(DecisionTreeClassifier())
    with pytest.raises(ValueError, match="2 outputs"):
        import_tree(DecisionTreeClassifier().fit(X, np.c_[y, y]))
    with pytest.raises(ValueError, match="not a class"):
        import_tree(DecisionTreeClassifier().fit(X, y), X, y + 1)


@pytest.mark.slow
@pytest.mark.parametrize("labels", [(" <=50K", " >50K"), ("", "high")])
@pytest.mark.parametrize(("target", "file"), [("table", "t.table.yaml"), ("xlsx", "t.rules.xlsx")])
def test_an_export_keeps_padded_and_empty_classes(labels, target, file, tmp_path):
    X = pd.DataFrame({"age": [20, 60]})
    model = import_tree(DecisionTreeClassifier().fit(X, labels))
    rulegen.build(model, out=tmp_path, name="t", targets=[target])
    assert classify_rows(rulegen.train(tmp_path / file).classify, X) == [*labels]


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_frame_names_the_features_of_a_tree_that_was_fitted_on_its_array():
    X, y = pd.DataFrame({"age": [20, 60]}), ["low", "high"]
    model = import_tree(DecisionTreeClassifier().fit(X.to_numpy(), y), X, y)
    assert classify_rows(model.classify, X) == y


def test_unseen_values_of_a_scaled_feature_go_the_same_way():
    """Each odd number is at a threshold, where its rounding to a float32 decides."""
    scaled = pd.DataFrame({"x": (np.arange(200) - 71.3) / 57.9})
    X, y = scaled[::2], np.arange(100) % 2
    estimator = DecisionTreeClassifier().fit(X, y)
    model = import_tree(estimator, X, y)
    assert classify_rows(model.classify, scaled) == [*estimator.predict(scaled)]


@pytest.mark.parametrize("dtype", [object, "boolean"])
def test_a_boolean_feature_may_start_with_a_blank(dtype):
    paid = pd.Series([None, True, False, True, False, None], dtype=dtype)
    X = pd.DataFrame({"paid": paid, "age": 1})
    y = ["b", "a", "b", "a", "b", "b"]
    model = import_tree(DecisionTreeClassifier(random_state=0).fit(X, y), X, y)
    assert [model.classify({"paid": x}) for x in (None, True, False)] == ["b", "a", "b"]
