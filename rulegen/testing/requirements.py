"""Draws cases for a requirement, and tests whether a module's answers to them satisfy it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import isclose
from typing import Any

from hypothesis import strategies as st

from rulegen.datatypes import Attribute
from rulegen.datatypes.shapes import MAX_ITEM_COUNT
from rulegen.datatypes.types import NUMBER
from rulegen.expr.arithmetic import QUOTIENT_TOLERANCE
from rulegen.expr.interpreter import evaluate
from rulegen.expr.scopes.iteration import Iteration, resolve_item_name
from rulegen.model import Model
from rulegen.model.quality.precision import has_arithmetic
from rulegen.model.requirement import Implication, Requirement, Trend
from rulegen.testing.documents import Record, RecordDrawer, Strategies, copy_value, list_slots
from rulegen.testing.records import draw_accepted, draw_boundary_scalars
from rulegen.testing.values import is_valid, list_boundaries, make_value_strategy, shorten_number

_TYPICAL_NUMBERS = 1, 2, 3, 7, 19.99, 40, 250, 1000
"""An amount whose only limit is a `min` of 0 would otherwise always be 0."""


def answer(function: Callable[[Record], Any], record: Record) -> Any:
    """Return `function(record)`, or the class ValueError if it raises one."""
    try:
        return function(record)
    except ValueError:
        return ValueError


def results(model: Model, explanation: Any) -> dict[str, Any]:
    """Return what each decision gave, also by the name of each of several columns."""
    values: dict[str, Any] = {}
    for name, step in explanation.steps.items():
        values |= model.decisions[name].unpack_outcome(step.outcome)
    # A table of labels gives its dates and times as text.
    for name in values.keys() & model.variables.keys():
        values[name] = model.variables[name].type.from_json(values[name])
    return values


def requirement_cases(model: Model, requirement: Requirement) -> st.SearchStrategy[list[Record]]:
    """Draw a record biased toward `requirement.when`, or for a trend two that differ in one value.

    If `model` does arithmetic, its numbers have few digits, as only those are covered by the proof.
    """
    scalar_choices = draw_boundary_scalars(model).map(_compile_bias(model, requirement))
    drawer = RecordDrawer(model, MAX_ITEM_COUNT if requirement.up_to is None else requirement.up_to)
    records = draw_accepted(model, scalar_choices, drawer)
    if isinstance(requirement, Implication):
        return records.map(lambda record: [record])

    @st.composite
    def draw_pair(draw: st.DrawFn) -> list[Record]:
        name, other = requirement.higher.name, copy_value(record := draw(records))
        if slots := list_slots(model, other).get(name):
            container, key, _ = draw(st.sampled_from(slots))
            container[key] = draw(draw(scalar_choices)[name])
        return [record, other]

    return draw_pair()


def _compile_bias(model: Model, requirement: Requirement) -> Callable[[Strategies], Strategies]:
    """Return a function that adapts the boundary values of each input to `requirement`."""
    inputs, is_rounded = model.collect_inputs([requirement]), has_arithmetic(model)
    overrides = {n: make_value_strategy(a) for n, a in inputs.items() if n not in model.by_name}
    if isinstance(requirement, Implication):
        for test in requirement.when:
            if (name := resolve_item_name(requirement.iterations, test.attribute.name)) in inputs:
                boundaries = list_boundaries(inputs[name], [test.values], test.values)
                overrides[name] = st.sampled_from(boundaries)
    typical = {
        name: st.sampled_from(numbers)
        for name, attribute in inputs.items()
        if (numbers := [number for number in _TYPICAL_NUMBERS if is_valid(attribute, number)])
    }

    def bias_scalars(scalars: Strategies) -> Strategies:
        biased = {n: x | typical[n] if n in typical else x for n, x in scalars.items()} | overrides
        if not is_rounded:
            return biased
        return {name: x.map(partial(shorten_number, inputs[name])) for name, x in biased.items()}

    return bias_scalars


def keeps(
    model: Model, requirement: Requirement, explain: Callable[[Record], Any], records: list[Record]
) -> bool:
    """Whether the results of `explain` on `records` satisfy `requirement`."""
    explanations = [answer(explain, record) for record in records]
    if ValueError in explanations:
        return True
    unused = [a for n, a in model.collect_inputs([requirement]).items() if n not in model.by_name]
    cases = [
        model.read_inputs(record)
        | {attribute.name: attribute.validate(record[attribute.name]) for attribute in unused}
        | results(model, explanation)
        for record, explanation in zip(records, explanations, strict=True)
    ]
    if requirement.up_to is not None and _measure_longest_list(model, cases[0]) > requirement.up_to:
        return True
    if isinstance(requirement, Trend):
        return _satisfies_trend(requirement, *cases) and _satisfies_trend(
            requirement, *reversed(cases)
        )
    when, then = requirement.terms
    scopes = _iter_scopes(requirement.iterations, cases[0])
    return all(not evaluate(when, scope) or evaluate(then, scope) for scope in scopes)


def _satisfies_trend(trend: Trend, first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    if not _has_increase(trend.higher, first, second):
        return True
    before, after = (second, first) if trend.rising else (first, second)
    return not _has_increase(trend.result, before, after)


def _has_increase(
    attribute: Attribute, first: Mapping[str, Any], second: Mapping[str, Any]
) -> bool:
    """Whether `attribute`, or any item of it, is more in `second`, beyond rounding error."""
    tolerance = QUOTIENT_TOLERANCE if attribute.type is NUMBER else 0
    codes = (map(attribute.to_code, _iter_scalars(x[attribute.name])) for x in (first, second))
    return any(
        low is not None and high is not None and low < high
        for low, high in zip(*codes, strict=False)
        if not isclose(low or 0, high or 0, rel_tol=tolerance)
    )


def _iter_scalars(value: Any) -> Iterator[Any]:
    return (*_iter_scalars(item) for item in value) if isinstance(value, tuple) else iter([value])


def _iter_scopes(iterations: Sequence[Iteration], values: Record) -> Iterator[Record]:
    if not iterations:
        yield values
        return
    for scope in iterations[0].iter_scopes(values):
        yield from _iter_scopes(iterations[1:], scope)


def _measure_longest_list(model: Model, values: Record) -> int:
    def measure(value: Any) -> int:
        return max(len(value), *map(measure, value), 0) if isinstance(value, tuple) else 0

    return max((measure(values[name]) for name in model.input_columns), default=0)
