"""Finds the smallest change to a record's inputs that meets a goal."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rulegen.analysis.compile.flattening import Flattener
from rulegen.analysis.consult.consultation import Consultation
from rulegen.analysis.consult.counterfactual import (
    MAX_SUBSET_COUNT,
    find_counterfactual,
    get_search_places,
)
from rulegen.analysis.consult.region_search import RegionSearch
from rulegen.analysis.consult.results import Counterfactual
from rulegen.analysis.explain.goals import Goal
from rulegen.analysis.reachability import list_refusing_decisions
from rulegen.datatypes import Attribute, Value, ValueSet
from rulegen.datatypes.types import NUMBER
from rulegen.model import Model

_SUBSET_BUDGET = 60_000
"""Trying one set of inputs takes time that grows with the square of the number of values."""


class InputChange(NamedTuple):
    attribute: Attribute
    """It is named by its path, as in `lines[0].price`."""
    old: Value
    new: Value
    range: ValueSet | None
    """Values around `new` that do as well, if those are known."""


class Change(NamedTuple):
    inputs: list[InputChange]
    row: dict[str, Any]
    """The whole record after the change."""
    is_smallest: bool
    """Whether it is proved that fewer inputs do not suffice, and that these can be no nearer."""


def find_change(model: Model, row: Mapping[str, Any], goal: Goal) -> Change | None:
    """Return a change of the scalars in `row` that meets `goal`, or None if there is none.

    Each list keeps its length. Raise StepLimitExceededError if the search is inconclusive.
    """
    case = Consultation(model).with_values(row)
    answers = case.scalar_answers
    if (found := _search(case.model, answers, goal)) is None:
        return None
    inputs = []
    for name in found.changed:
        attribute, values = case.model.by_name[name], found.region and found.region[name]
        old = attribute.validate(answers[name])
        new = _select_nearest(attribute, values, old) if values else found.record[name]
        inputs.append(InputChange(attribute, old, new, values or None))
    record = answers | {change.attribute.name: change.new for change in inputs}
    return Change(inputs, case.unrolling.nest_record(record), found.is_smallest)


def _search(model: Model, answers: Mapping[str, Value], goal: Goal) -> Counterfactual | None:
    """Search by regions if one table of the inputs gives `goal`, and otherwise by the solver."""
    refusing = [decision.name for decision in list_refusing_decisions(model)]
    if table := Flattener(model, [goal.name], model.by_name, refusing).source_table:
        to_value = model.static_types[goal.name].type.from_json
        search = RegionSearch(model, table, answers)
        return search.find_counterfactual(lambda result: to_value(result.outcome) == goal.value)
    subset_count = min(MAX_SUBSET_COUNT, _SUBSET_BUDGET // (len(answers) ** 2 + 1) + 1)
    return find_counterfactual(model, answers, goal.build_term(model), subset_count)


def _select_nearest(attribute: Attribute, values: ValueSet, old: Value) -> Value:
    """Return the member of `values` that is nearest to `old`, which is no member."""
    start = attribute.encode(old)
    if start is None or not (attribute.type.is_ordered and values.edges):
        return attribute.generate_example(values)
    ends = (attribute.step_down(x) if i % 2 else x for i, x in enumerate(values.edges))
    code = min(ends, key=lambda end: abs(end - start))
    if attribute.type is NUMBER and code != float(f"{code:.15g}"):
        # The limit itself is excluded, and the next double has too many digits to show.
        direction = 1 if code > start else -1
        for places in range(get_search_places(attribute, start), 16):
            if (candidate := round(code + direction / 10**places, places)) in values:
                return attribute.decode(candidate)
    return attribute.decode(code)
