"""RuleClassifier, held to scikit-learn's own checks and used as its users would."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import rulegen
from rulegen.sklearn import RuleClassifier
from tests.helpers import import_file


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": np.where(rng.random(600) < 0.1, np.nan, rng.integers(10, 90, 600)),
            "job": rng.choice(["salaried", "self", "none", None], 600),
            "branch": rng.choice(["007", "7", "12"], 600),
            "owner": rng.random(600) < 0.5,
        }
    )
    good = (X.income > 40) & X.job.isin(["salaried", "self"])
    return X, pd.Series(np.where(good, "approve", "refer"), name="decision")


@pytest.mark.slow
def test_passes_scikit_learns_checks():
    results = check_estimator(RuleClassifier(), on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert len(results) > 50


def test_text_and_blanks_need_no_encoding(loans):
    X, y = loans
    fitted = RuleClassifier().fit(X, y)
    assert (fitted.predict(X) == y).all()
    assert [fitted.model_.classify(row) for row in X.to_dict("records")] == list(y)
    assert fitted.model_.outcomes[0].name == "decision"
    assert (fitted.feature_importances_ > 0).tolist() == [True, True, False, False]
    assert fitted.feature_importances_.sum() == pytest.approx(1)


def test_the_model_builds(loans, tmp_path):
    X, y = loans
    built = rulegen.build(RuleClassifier(name="loans").fit(X, y).model_, tmp_path)
    module = import_file(built.files[0])
    assert [module.classify(row) for row in X.to_dict("records")] == list(y)


def test_every_kind_of_table_gives_the_same_rules(loans):
    X, y = loans
    expected = RuleClassifier().fit(X, y).predict(X)
    for table in (X.to_numpy(), X.to_numpy().tolist(), pl.from_pandas(X), X.convert_dtypes()):
        assert (RuleClassifier().fit(table, y).predict(table) == expected).all()


def test_an_unseen_category_is_blank_unless_refused(loans):
    X, y = loans
    new = X.head(1).assign(job="retired", income=80.0)
    assert RuleClassifier().fit(X, y).predict(new) == ["refer"]
    with pytest.raises(ValueError, match="retired"):
        RuleClassifier(unknown="error").fit(X, y).predict(new)


def test_labels_come_back_as_they_were_given(loans):
    X, y = loans
    for labels in (y.map({"approve": "1", "refer": "01"}), y == "refer", (y == "refer") * 7):
        fitted = RuleClassifier().fit(X, labels)
        assert fitted.predict(X).tolist() == labels.tolist()
        assert fitted.model_.classify(X.iloc[0].to_dict()) == labels[0]


def test_probabilities_are_the_shares_behind_a_rule():
    X, y = [["a"]] * 100 + [["b"]] * 100, ["y"] * 80 + ["n"] * 110 + ["y"] * 10
    shares = RuleClassifier().fit(X, y).predict_proba([["a"], ["b"]])
    assert shares == pytest.approx(np.array([[0.2, 0.8], [0.9, 0.1]]), abs=0.01)
    costly = RuleClassifier(costs={"n": 9}).fit(X, y)
    assert costly.predict([["a"]]) == ["n"]
    assert costly.predict_proba([["a"]]).argmax() == 0


def test_works_in_a_pipeline_and_a_grid_search(loans):
    X, y = loans
    pipeline = make_pipeline(FunctionTransformer(), RuleClassifier())
    search = GridSearchCV(pipeline, {"ruleclassifier__max_rules": np.array([1, 4])}, cv=2).fit(X, y)
    assert search.best_params_ == {"ruleclassifier__max_rules": 4}
    assert (pickle.loads(pickle.dumps(search)).predict(X) == y).all()
    assert cross_val_score(RuleClassifier(), X, y, cv=2, scoring="roc_auc").min() > 0.95


@pytest.mark.parametrize("costs", [None, "balanced", {"bad": 10}])
def test_the_estimator_learns_what_train_does(costs):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(
        {"x": rng.random(2000), "mail": [f"p{i // 2}@example.com" for i in range(2000)]}
    )
    y = pd.Series(np.where(rng.random(2000) < X.x**2 / 4, "bad", "good"), name="y")
    trained = rulegen.train(X.assign(y=y), costs=costs, unknown="blank")
    with pytest.warns(UserWarning, match="Left out 'mail'"):
        assert RuleClassifier(costs=costs).fit(X, y).model_.rules == trained.rules
    assert (len(trained.rules) > 1) == bool(costs)


def test_a_cost_must_be_that_of_a_class(loans):
    with pytest.raises(ValueError, match="Did you mean `refer`"):
        RuleClassifier(costs={"refr": 10}).fit(*loans)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([" gold", "gold ", "tin", "tin"]),
        pd.Series(["Gold", "gold", "TIN", "tin"]),
        pd.Series(["e\u0301", "e\u0301", "a", "a"]),
        pd.Series([1.0, 1.0, 2.5, 2.5], dtype="category"),
        pd.Series(pd.to_datetime(["2024-01-01"] * 2 + ["2024-02-01"] * 2), dtype="category"),
        pd.cut(pd.Series([1, 2, 8, 9]), [0, 5, 10]),
        pl.Series(["lo", "lo", "hi", "hi"], dtype=pl.Enum(["lo", "hi"])),
        pl.Series(["lo", "lo", "hi", "hi"], dtype=pl.Categorical),
    ],
)
def test_predict_reads_a_column_as_fit_does(column):
    X = (pl if isinstance(column, pl.Series) else pd).DataFrame({"x": column})
    y = ["a", "a", "b", "b"]
    assert RuleClassifier().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("risk", [None, "bad"])
def test_derive_and_require(risk):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"debt": random.uniform(0, 90, 400), "income": random.uniform(10, 99, 400)})
    y = pd.Series(np.where(X.debt / X.income > 0.8, "bad", "good"), name="loan")
    require = [{"when": {"debt": "< 1"}, "then": {"loan": "bad"}}]
    estimator = RuleClassifier(derive={"ratio": "debt / income"}, require=require, risk=risk)
    predicted = estimator.fit(X, y).predict(X)
    assert (predicted == y.where(X.debt >= 1, "bad")).mean() > 0.97
    assert {*predicted[X.debt < 1]} == {"bad"}
    assert "ratio" in estimator.model_.decisions
    assert estimator.feature_importances_.sum() == pytest.approx(1)
    assert estimator.predict_proba(X).shape == (400, 2)
