"""The learner as a scikit-learn classifier, which takes text columns and blanks as they are."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self, cast

import numpy as np
import pyarrow as pa
from msgspec.structs import replace
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rulegen.data.cells.scalars import to_text
from rulegen.data.columns.declaration import ColumnDeclaration
from rulegen.data.read_options import ReadOptions
from rulegen.data.sources.dispatch import open_memory_rows
from rulegen.datatypes import Label, Outcome
from rulegen.datatypes.attribute import to_builtin
from rulegen.datatypes.formatting import format_truncated
from rulegen.datatypes.types import CATEGORY, ORDERED
from rulegen.driver.models import analyze_spec, compile_spec
from rulegen.errors import RulegenError, suggest_match
from rulegen.frontend.passes.infer import TypedSpec
from rulegen.frontend.rule_set_spec import Examples
from rulegen.model import Model, RuleSet
from rulegen.model.quality.evidence import POINTS, Flagging, LearnedOrigin, Ranking
from rulegen.runtime.batch.classification import classify_batches
from rulegen.runtime.batch.execution import read_inputs
from rulegen.runtime.vector.results import BatchResult
from rulegen.runtime.vector.row_routing import Array
from rulegen.sklearn.samples import (
    check_sample_values,
    declare_column,
    is_text,
    make_unique_name,
    to_arrow,
    to_label,
)


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A short list of IF-THEN rules, of which the first to match decides.

    With `risk`, one of two classes, it is a table of points with bands and a line instead.

    The parameters are the spec keys of the same names. `unknown` is "blank" here, because a fold or
    a test set often holds a category or a blank that the training rows lack.

    After `fit`, `model_` is the rulegen Model, and `classes_`, `feature_importances_`,
    `n_features_in_` and `feature_names_in_` are as scikit-learn has them.
    """

    def __init__(
        self,
        *,
        method: str | None = None,
        max_depth: int | None = None,
        max_rules: int | None = None,
        max_values: int | None = None,
        min_examples: int | None = None,
        costs: str | Mapping[Any, float] | None = None,
        risk: Any = None,
        flag: Mapping[str, float | str] | None = None,
        derive: Mapping[str, Any] | None = None,
        require: Sequence[Mapping[str, Any]] | None = None,
        attributes: Mapping[str, Any] | None = None,
        unknown: str = "blank",
        name: str = "rules",
    ) -> None:
        self.method = method
        self.max_depth = max_depth
        self.max_rules = max_rules
        self.max_values = max_values
        self.min_examples = min_examples
        self.costs = costs
        self.risk = risk
        self.flag = flag
        self.derive = derive
        self.require = require
        self.attributes = attributes
        self.unknown = unknown
        self.name = name

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sample_count: Any = None) -> Self:
        """Learn rules from the samples `X` and their classes `y`.

        `sample_weight` is how much each sample matters, as the spec's `weight` is. `sample_count`
        is how many cases each sample stands for, as the spec's `count` is.
        """
        if y is None:
            raise ValueError("RuleClassifier requires y to be passed, but the target y is None")
        columns = self._read_columns(X, reset=True)
        features = [*columns]
        outcome = make_unique_name(
            y.name if isinstance(getattr(y, "name", None), str) else "outcome", columns
        )
        dtype = getattr(y, "dtype", None)
        order = [*getattr(dtype, "categories", ())] if getattr(dtype, "ordered", False) else []
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        check_consistent_length(X, y)
        self.classes_, labels = np.unique(y, return_inverse=True)

        # Classes may be any objects, so each is read as its position and gets its name later.
        indexes = [*range(len(self.classes_))]
        if order:
            indexes.sort(key=lambda index: order.index(self.classes_[index]))
        named = Outcome(outcome, tuple(to_label(self.classes_[index]) for index in indexes))
        if order and named.type is CATEGORY:
            named = replace(named, stated_type=ORDERED)
        keys: dict[str, Any] = {key: to_builtin(value) for key, value in self.get_params().items()}
        keys["attributes"] = {
            name: declaration for name, c in columns.items() if (declaration := declare_column(c))
        }
        keys["attributes"] |= self.attributes or {}
        keys["attributes"][outcome] = {
            "type": "ordered" if named.type.is_ordered else "category",
            "values": [*map(str, indexes)],
        }
        keys["costs"], keys["risk"] = self._encode_costs(), self._encode_risk()
        # Text stays text, even if it looks like numbers.
        pairs = enumerate(columns.items())
        texts = {i: ColumnDeclaration(n, CATEGORY) for i, (n, c) in pairs if is_text(c)}
        for key, values in (("weight", sample_weight), ("count", sample_count)):
            if values is not None:
                keys[key] = make_unique_name(key, {outcome, *columns})
                columns[keys[key]] = check_sample_values(values, key, len(y))
        table = pa.table(columns | {outcome: labels})
        rows = replace(open_memory_rows(table, ReadOptions()), declared=texts)
        spec = analyze_spec(rows, keys | {"outcome": outcome}, evaluate=False)
        (typed,) = spec.examples.values()
        examples = cast(Examples, typed.data)
        if withheld := [*map(repr, examples.excluded_columns)]:
            advice = (
                "as rules could only memorise such a column. To keep one, list it in `attributes`"
            )
            warnings.warn(f"Left out {format_truncated(withheld, 10)}, {advice}.", stacklevel=2)
        risky = None if self.risk is None else to_label(self.classes_[int(keys["risk"])])
        compiled = compile_spec(_name_classes(spec, named, risky), evaluate=False)
        for finding in compiled.warnings:
            prefix = "`flag`: " if finding.kind == "target" else ""
            warnings.warn(f"{prefix}{finding.message}.", stacklevel=2)
        self.model_ = compiled.model
        deciding = self.model_.rulesets[-1]
        self._decisions = np.take(
            indexes, [named.values.index(rule.outcome) for rule in deciding.rules]
        )
        if risky is None:
            is_example = examples.row_mask
            self._fit_list(
                table if is_example is None else table.filter(is_example), examples, indexes
            )
        else:
            self._fit_scorecard(int(keys["risk"]))
        self.feature_importances_ = _compute_importance(self.model_, features)
        return self

    def _get_class_index(self, label: Any, key: str) -> str:
        """Return the position in `classes_` of a class that a parameter names."""
        indexes = {to_label(value): str(i) for i, value in enumerate(self.classes_)}
        if to_label(label) not in indexes:
            names = [str(value) for value in indexes]
            raise RulegenError(
                f"`{key}` has {label!r}, which is not a class of y",
                f"{suggest_match(str(label), names)}The classes are {format_truncated(names, 20)}.",
            )
        return indexes[to_label(label)]

    def _encode_risk(self) -> str | None:
        if self.risk is None:
            return None
        if len(self.classes_) != 2:
            raise ValueError(
                "Only binary classification is supported with `risk`, and y has "
                f"{len(self.classes_)} {'classes' if len(self.classes_) > 1 else 'class'}"
            )
        return self._get_class_index(self.risk, "risk")

    def _encode_costs(self) -> str | dict[str, Any] | None:
        """Return `costs` with each class as its position in `classes_`."""
        if not isinstance(self.costs, Mapping):
            return self.costs
        return {
            self._get_class_index(label, "costs"): to_builtin(cost)
            for label, cost in self.costs.items()
        }

    def _fit_list(self, table: pa.Table, examples: Examples, indexes: Sequence[int]) -> None:
        """Compute each rule's class shares from `examples`, which are the rows of `table`.

        `indexes` has the index in `classes_` of each of their labels.
        """
        (ruleset,) = self.model_.rulesets
        weights = np.ones(len(examples.labels)) if examples.weights is None else examples.weights
        smoothing = weights.min()
        if examples.counts is not None:
            weights = weights * examples.counts
        costs = np.array(cast(LearnedOrigin, ruleset.origin).costs or [1.0] * len(self.classes_))
        class_weights = np.zeros((len(ruleset.rules), len(self.classes_)))
        rules = np.concatenate([run.hits[ruleset.name].rules for run in self._run_table(table)])
        classes = np.take(indexes, examples.labels)
        np.add.at(class_weights, (rules, classes), weights * costs[examples.labels])
        self._shares = _compute_class_shares(class_weights, self._decisions, min(smoothing, 1))
        self._share_decision, self._rule_offset = ruleset.name, 0

    def _fit_scorecard(self, risky: int) -> None:
        """Read the rates and the cutoff of the model. `risky` is an index into `classes_`."""
        points, bands, line = self.model_.rulesets
        rates = np.array([rule.outcome for rule in bands.rules])
        self._shares = np.column_stack([1 - rates, rates] if risky else [rates, 1 - rates])
        self._share_decision, self._rule_offset = bands.name, len(points.rules)
        flagging = cast(Flagging, cast(Ranking, line.ranking).flagging)
        self._boundary, self._sign = flagging.line - 0.5, 1 if risky else -1

    def predict(self, X: Any) -> Array:
        """Return the outcome of each sample's rule."""
        rules = self._find_rules(X)
        predicted: Array = self.classes_[self._decisions[rules]]
        return predicted

    def predict_proba(self, X: Any) -> Array:
        """Return each class's share, costs included, of the examples behind each sample's rule.

        With `risk`, it is the held-out rate of the sample's band, which costs do not change.
        """
        rules = self._find_rules(X, banded=True)
        shares: Array = self._shares[rules]
        return shares

    def apply(self, X: Any) -> Array:
        """Return the position in `model_.rules` of each sample's rule: with `risk`, its band."""
        return self._find_rules(X, banded=True) + self._rule_offset

    @available_if(lambda self: self.risk is not None)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """Return how far each sample's points are from the line, towards `classes_[1]`.

        A sample that `require` gives the other class is half a point from the line, on that side.
        """
        runs = [*self._run_model(X)]
        points = np.concatenate([run.columns[POINTS] for run in runs])
        rules = np.concatenate([run.hits[self.model_.final[0]].rules for run in runs])
        distances, sides = self._sign * (points - self._boundary), self._decisions[rules] - 0.5
        return np.where(distances * sides > 0, distances, sides)

    def _find_rules(self, X: Any, banded: bool = False) -> Array:
        """Return each sample's rule of the outcome, or its band if there are any to give."""
        runs = self._run_model(X)
        name = self._share_decision if banded else self.model_.final[0]
        return np.concatenate([run.hits[name].rules for run in runs])

    def _run_model(self, X: Any) -> Iterator[BatchResult]:
        check_is_fitted(self)
        return self._run_table(pa.table(self._read_columns(X, reset=False)))

    def _run_table(self, rows: pa.Table) -> Iterator[BatchResult]:
        records = read_inputs(self.model_, rows, ReadOptions())
        batches = classify_batches(self.model_, records, "error")
        return (batch.result for batch in batches)

    def _read_columns(self, X: Any, reset: bool) -> dict[str, pa.Array]:
        """Check X as scikit-learn does, and return its columns by name."""
        if hasattr(X, "columns") and min(X.shape):
            cells = (
                [series for _, series in X.items()] if hasattr(X, "iloc") else pa.table(X).columns
            )
        else:
            # NumPy would make text of the numbers in a list that has both.
            mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US"
            X = check_array(
                np.array(X, object) if mixed else X, dtype=None, ensure_all_finite=False
            )
            cells = list(X.T)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(cells))])
        return dict(zip(names, map(to_arrow, cells), strict=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = self.risk is None
        return tags


def _name_classes(spec: TypedSpec, outcome: Outcome, risky: Label | None) -> TypedSpec:
    """Return `spec`, whose labels are indexes into the values of `outcome`, with those values."""
    ((decision, rows),) = spec.examples.items()
    declaration = ColumnDeclaration(outcome.name, outcome.stated_type)
    keys = decision.spec.keys.copy()
    if risky is not None:
        keys.values["risk"] = to_text(risky)
    named = replace(
        decision, spec=replace(decision.spec, keys=keys), declarations={decision.name: declaration}
    )
    decisions = [named if other is decision else other for other in spec.decisions]
    return replace(spec, decisions=decisions, examples={named: rows._replace(outcomes=(outcome,))})


def _compute_importance(model: Model, features: Sequence[str]) -> Array:
    """Return the share of each of `features`. A formula's share is divided among its inputs."""
    ruleset, totals = model.rulesets[0], dict.fromkeys(features, 0.0)
    origin = cast(LearnedOrigin, ruleset.origin)
    for name, amount in (_sum_deviations(ruleset) if origin.ranking else origin.importance).items():
        inputs = totals.keys() & model.collect_dependencies([name])
        for feature in inputs:
            totals[feature] += amount / len(inputs)
    shares: Array = np.array([*totals.values()]) / (sum(totals.values()) or 1)
    return shares


def _sum_deviations(points: RuleSet) -> dict[str, float]:
    """Return the standard deviations of the rules' points, added up by attribute."""
    sums, examples = dict.fromkeys(points.by_name, 0.0), cast(LearnedOrigin, points.origin).examples
    for rule in points.rules:
        share = (rule.support or 0) / examples
        for name in rule.region:
            sums[name] += abs(rule.outcome) * (share * (1 - share)) ** 0.5 / len(rule.region)
    return sums


def _compute_class_shares(class_weights: Array, results: Array, smoothing: float) -> Array:
    """Return each rule's class shares, as if it had one more example, made of all the classes.

    A rule's own outcome always leads, so that the likeliest class is the one predicted.
    """
    class_weights = class_weights + smoothing * class_weights.sum(axis=0) / class_weights.sum()
    class_weights[range(len(class_weights)), results] = class_weights.max(axis=1) * (1 + 1e-9)
    shares: Array = class_weights / class_weights.sum(axis=1, keepdims=True)
    return shares
