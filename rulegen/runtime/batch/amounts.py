"""Summarizes the errors of numeric outcomes, for which a confusion matrix says nothing."""

from collections.abc import Iterator, Mapping

import numpy as np

from rulegen.model import Model, SingleHit
from rulegen.model.quality.evidence import LearnedOrigin
from rulegen.model.quality.measurement import AmountErrors
from rulegen.runtime.batch.labels import Pair

_MAX_GRADE_COUNT = 20


def is_amount(model: Model, name: str) -> bool:
    """Whether the result `name` is a quantity. Classes that are numbered in a row are none."""
    type = model.static_types.get(name)
    if type is None or type.is_list or not model.variables[name].type.is_numeric:
        return False
    owner = model.owners[name]
    if not (isinstance(owner, SingleHit) and owner.has_only_labels):
        return True
    if isinstance(owner.origin, LearnedOrigin) and not owner.origin.ranking:
        return False
    labels = {*owner.outcomes[owner.results.index(model.variables[name])].values}
    count = min(len(labels), _MAX_GRADE_COUNT)
    return not any(labels <= {*x} for x in (range(count), range(1, count + 1), (-1, 0, 1)))


def compute_amount_errors(
    model: Model, columns: Mapping[str, str], pairs: Mapping[Pair, float]
) -> Iterator[AmountErrors]:
    """Yield the errors of each of `columns` that holds amounts."""
    weights = np.array([*pairs.values()]) / sum(pairs.values())
    for index, (heading, name) in enumerate(columns.items()):
        if not is_amount(model, name):
            continue
        labels = [(truth.labels[index], decided.labels[index]) for truth, decided in pairs]
        exact = float(weights[[truth == decided for truth, decided in labels]].sum())
        errors = np.array([_to_number(decided) - _to_number(truth) for truth, decided in labels])
        is_known = np.isfinite(errors) & (weights > 0)
        if not is_known.any():
            yield AmountErrors(heading, exact, None, None, None, None)
            continue
        errors, shares = errors[is_known], weights[is_known] / weights[is_known].sum()
        largest = float(np.abs(errors).max())
        root_mean_square = largest * float(shares @ (errors / (largest or 1)) ** 2) ** 0.5
        means = float(shares @ errors), float(shares @ np.abs(errors))
        yield AmountErrors(heading, exact, *means, root_mean_square, largest)


def _to_number(label: object) -> float:
    return float(label) if isinstance(label, int | float) else np.nan
